//! Local connections: a session's socket, a loopback port, and the line between a terminal and its host.

use std::fs::{self, Permissions};
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::io::Errno;
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio_util::either::Either;

use super::os;
use crate::model::Address;

/// A connection between a client and a host.
pub type Stream = Either<UnixStream, TcpStream>;

/// A blocking connection between a terminal and a host.
pub type LocalStream = std::os::unix::net::UnixStream;

/// Accepts connections: at a path from this user alone, and at a port from anyone on this machine.
pub struct Listener(Either<UnixListener, TcpListener>, Admits);

#[derive(PartialEq)]
enum Admits {
    Owner,
    All,
}

impl Listener {
    /// Must be called inside a runtime.
    pub fn bind(address: &Address) -> io::Result<Self> {
        match address {
            Address::Unix(path) => {
                let is_socket = fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket());
                if is_socket && connect_path(path).is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
                {
                    fs::remove_file(path)?;
                }
                let listener = os::with_short_path(path, |path| UnixListener::bind(path))?;
                fs::set_permissions(path, Permissions::from_mode(0o600))?;
                Ok(Self(Either::Left(listener), Admits::Owner))
            }
            Address::Tcp(port) => Ok(Self(Either::Right(crate::sys::port::listen(*port)?), Admits::All)),
        }
    }

    /// The same, but a path too admits anyone who can reach it, so the caller must ask for a token.
    pub fn bind_for_all(address: &Address) -> io::Result<Self> {
        let Self(listener, _) = Self::bind(address)?;
        if let Address::Unix(path) = address {
            fs::set_permissions(path, Permissions::from_mode(0o666))?;
        }
        Ok(Self(listener, Admits::All))
    }

    pub fn port(&self) -> Option<u16> {
        let Either::Right(listener) = &self.0 else { return None };
        listener.local_addr().ok().map(|address| address.port())
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        match &self.0 {
            Either::Left(listener) => loop {
                let (stream, _) = listener.accept().await?;
                if self.1 == Admits::All || same_user(&stream).is_ok() {
                    return Ok(Either::Left(stream));
                }
            },
            Either::Right(listener) => undelayed(listener.accept().await?.0),
        }
    }
}

fn undelayed(stream: TcpStream) -> io::Result<Stream> {
    stream.set_nodelay(true).map(|()| Either::Right(stream))
}

/// Connects to a port, or to a listener of this user's.
pub async fn connect(address: &Address) -> io::Result<Stream> {
    match address {
        Address::Unix(path) => connect_path(path).map(Either::Left),
        Address::Tcp(port) => undelayed(TcpStream::connect((Ipv4Addr::LOCALHOST, *port)).await?),
    }
}

/// It never waits, even for a listener whose backlog is full.
fn connect_path(path: &Path) -> io::Result<UnixStream> {
    use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};

    let socket = rustix::net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?;
    rustix::io::fcntl_setfd(&socket, rustix::io::FdFlags::CLOEXEC)?;
    rustix::io::ioctl_fionbio(&socket, true)?;
    os::with_short_path(path, |path| Ok(rustix::net::connect(&socket, &SocketAddrUnix::new(path)?)?))?;
    let stream = UnixStream::from_std(socket.into())?;
    same_user(&stream)?;
    Ok(stream)
}

fn same_user(stream: &UnixStream) -> io::Result<()> {
    if stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw() {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "its other end is another user's"))
}

/// The process at the other end, where the system tells.
pub fn peer(stream: &Stream) -> Option<u32> {
    let Either::Left(stream) = stream else { return None };
    stream.peer_cred().ok()?.pid().and_then(|pid| u32::try_from(pid).ok()).filter(|&pid| pid != 0)
}

/// Whether a connection that was left idle is still open.
pub fn is_idle(stream: &Stream) -> bool {
    let fd = match stream {
        Either::Left(stream) => stream.as_fd(),
        Either::Right(stream) => stream.as_fd(),
    };
    !super::ready(fd, PollFlags::IN, Some(Duration::ZERO))
}

/// Makes a connection a terminal's line.
pub fn into_line(stream: Stream) -> io::Result<LocalStream> {
    let Either::Left(stream) = stream else { return Err(io::ErrorKind::Unsupported.into()) };
    let line = stream.into_std()?;
    line.set_nonblocking(false).map(|()| line)
}

/// Writes as much as the line takes at once, which may be nothing.
pub fn try_write(line: &LocalStream, bytes: &[u8]) -> io::Result<usize> {
    match os::send(line.as_fd(), bytes) {
        Err(Errno::AGAIN | Errno::INTR) => Ok(0),
        result => Ok(result?),
    }
}

/// Has the kernel hold little of what is written, since that can't be taken back.
pub fn shrink_send_buffer(line: &LocalStream) {
    let _ = rustix::net::sockopt::set_socket_send_buffer_size(line, 32 << 10);
}

/// Whether a short message can be written without waiting.
pub fn has_room(line: &LocalStream) -> bool {
    super::ready(line, PollFlags::OUT, Some(Duration::ZERO))
}

/// Whether the other end has closed, though what it sent may still be unread.
pub fn peer_closed(line: &LocalStream) -> bool {
    super::ready(line, os::PEER_CLOSED, Some(Duration::ZERO))
}
