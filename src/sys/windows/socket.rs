//! Local connections: a session's named pipe, a loopback port, and the line between a terminal and its host.
//!
//! Where Unix has a socket, there is a file that holds the pipe's name.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Ipv4Addr;
use std::os::windows::io::AsSocket;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, mpsc};
use tokio_util::either::Either;
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;

pub use super::line::LocalStream;
use super::pipe::{self, Event, Pipe};
use super::{fs, is_error, thread};
use crate::model::Address;

/// How many clients may have connected and not been accepted.
const BACKLOG: usize = 128;

/// The pause while a host has no end ready for another client, and after it has failed to make one.
const BUSY_PAUSE: Duration = Duration::from_millis(1);
const FAILED_PAUSE: Duration = Duration::from_millis(100);

/// A connection between a client and a host.
pub type Stream = Either<LocalStream, TcpStream>;

/// Accepts connections: at a path from this user alone, and at a port from anyone on this machine.
pub struct Listener(Either<Endpoint, TcpListener>);

struct Endpoint {
    clients: Mutex<mpsc::Receiver<LocalStream>>,
    stop: Arc<Event>,
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        self.clients.get_mut().close();
        self.stop.set();
    }
}

fn line(pipe: Pipe, serving: bool) -> io::Result<LocalStream> {
    let (peer, pipe) = (pipe.checked_peer(serving)?, Arc::new(pipe));
    LocalStream::new(Arc::clone(&pipe), pipe, Some(peer))
}

/// Hands over this user's clients until `stop`. The next end is made first, so that the name is never free.
fn admit(name: &str, mut pipe: Pipe, stop: &Event, clients: &mpsc::Sender<LocalStream>) {
    while !clients.is_closed() {
        let accepted = pipe.accept(stop);
        let Ok(next) = Pipe::create(name, false) else {
            std::thread::sleep(FAILED_PAUSE);
            continue;
        };
        let taken = std::mem::replace(&mut pipe, next);
        if let Ok(line) = accepted.and_then(|()| line(taken, true)) {
            let _ = clients.blocking_send(line);
        }
    }
}

/// The pipe that the file at `path` names.
fn named_at(path: &Path) -> io::Result<String> {
    let mut name = String::new();
    File::open(path)?.take(256).read_to_string(&mut name)?;
    if pipe::is_name(&name) {
        Ok(name)
    } else {
        Err(io::Error::new(ErrorKind::InvalidData, "it names no session's pipe"))
    }
}

impl Endpoint {
    fn open(path: &Path) -> io::Result<Self> {
        if named_at(path).is_ok_and(|old| Pipe::open(&old).is_err_and(|error| error.kind() == ErrorKind::NotFound)) {
            std::fs::remove_file(path)?;
        }
        let (name, stop) = (pipe::new_name(), Arc::new(Event::new()?));
        let first = Pipe::create(&name, true)?;
        let in_use = |error: io::Error| if path.exists() { ErrorKind::AddrInUse.into() } else { error };
        fs::open_private(path, true).map_err(in_use)?.write_all(name.as_bytes())?;
        let ((admitted, clients), stopped) = (mpsc::channel(BACKLOG), Arc::clone(&stop));
        thread("door", move || admit(&name, first, &stopped, &admitted))?;
        Ok(Self { clients: Mutex::new(clients), stop })
    }
}

impl Listener {
    /// Must be called inside a runtime.
    pub fn bind(address: &Address) -> io::Result<Self> {
        match address {
            Address::Unix(path) => Ok(Self(Either::Left(Endpoint::open(path)?))),
            Address::Tcp(port) => Ok(Self(Either::Right(crate::sys::port::listen(*port)?))),
        }
    }

    /// The same for other programs than ours, which can't follow a path to its pipe.
    pub fn bind_for_all(address: &Address) -> io::Result<Self> {
        match address {
            Address::Unix(_) => Err(io::Error::new(ErrorKind::Unsupported, "on Windows only a port can be served")),
            Address::Tcp(_) => Self::bind(address),
        }
    }

    pub fn port(&self) -> Option<u16> {
        let Either::Right(listener) = &self.0 else { return None };
        listener.local_addr().ok().map(|address| address.port())
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        match &self.0 {
            Either::Left(endpoint) => {
                Ok(Either::Left(endpoint.clients.lock().await.recv().await.ok_or(ErrorKind::BrokenPipe)?))
            }
            Either::Right(listener) => undelayed(listener.accept().await?.0),
        }
    }
}

fn undelayed(stream: TcpStream) -> io::Result<Stream> {
    stream.set_nodelay(true).map(|()| Either::Right(stream))
}

/// Connects to a port, or to a listener of this user's.
pub async fn connect(address: &Address) -> io::Result<Stream> {
    let name = match address {
        Address::Unix(path) => named_at(path)?,
        Address::Tcp(port) => return undelayed(TcpStream::connect((Ipv4Addr::LOCALHOST, *port)).await?),
    };
    loop {
        match Pipe::open(&name) {
            Err(error) if is_error(&error, ERROR_PIPE_BUSY) => tokio::time::sleep(BUSY_PAUSE).await,
            pipe => return line(pipe?, false).map(Either::Left),
        }
    }
}

/// The process at the other end, where the system tells.
pub fn peer(stream: &Stream) -> Option<u32> {
    let Either::Left(line) = stream else { return None };
    line.peer()
}

/// Whether a connection that was left idle is still open.
pub fn is_idle(stream: &Stream) -> bool {
    match stream {
        Either::Left(line) => line.incoming().is_idle() && line.is_connected(),
        Either::Right(stream) => {
            let peeked = stream.as_socket().try_clone_to_owned().map(std::net::TcpStream::from);
            let peeked = peeked.and_then(|copy| copy.set_nonblocking(true).and_then(|()| copy.peek(&mut [0])));
            peeked.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
        }
    }
}

/// Makes a connection a terminal's line.
pub fn into_line(stream: Stream) -> io::Result<LocalStream> {
    let Either::Left(line) = stream else { return Err(ErrorKind::Unsupported.into()) };
    Ok(line)
}

/// Writes as much as the line takes at once, which may be nothing.
pub fn try_write(line: &LocalStream, bytes: &[u8]) -> io::Result<usize> {
    line.outgoing().put(bytes)
}

/// Every pipe is made to hold little.
pub fn shrink_send_buffer(_: &LocalStream) {}

/// Whether a short message can be written without waiting.
pub fn has_room(line: &LocalStream) -> bool {
    line.outgoing().wait_for_room(Some(Duration::ZERO)) || !line.is_connected()
}

/// Whether the other end has closed, though what it sent may still be unread.
pub fn peer_closed(line: &LocalStream) -> bool {
    !line.is_connected()
}
