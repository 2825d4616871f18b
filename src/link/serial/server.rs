//! A connection to a console server: raw, by telnet, or by RFC 2217.

use parking_lot::Mutex;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use super::Connection;
use super::telnet::{self, Telnet};
use crate::model::{Code, Error, Pin, Protocol, Result, Serial, visible};

/// How long a server may take to connect, and then to set its port up.
const MAX_WAIT: Duration = Duration::from_secs(5);

/// A server that has lost its power says nothing, so after this much quiet the system asks it.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

struct Server {
    stream: TcpStream,
    protocol: Protocol,
    telnet: Mutex<Telnet>,
    /// Held while writing, so that no command is cut in two.
    writing: Mutex<()>,
    /// Data that came while the port was being set up.
    early: Mutex<Vec<u8>>,
}

fn connect(address: &str) -> io::Result<TcpStream> {
    let mut outcome = Err(io::Error::other("it has no address"));
    for address in address.to_socket_addrs()? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, MAX_WAIT));
    }
    let stream = outcome?;
    let keep_alive = socket2::TcpKeepalive::new().with_time(KEEP_ALIVE).with_interval(MAX_WAIT);
    socket2::SockRef::from(&stream).set_tcp_keepalive(&keep_alive)?;
    stream.set_nodelay(true).map(|()| stream)
}

pub fn open(protocol: Protocol, address: &str, line: &Serial) -> Result<impl Connection + use<>> {
    let refused = |why: String| Error::new(Code::Unreachable, format!("{} {why}", line.device));
    let stream = connect(address)
        .map_err(|error| refused(format!("can't be reached ({error}); check the address, and that its server runs")))?;
    let (telnet, hello) = Telnet::new(protocol == Protocol::Rfc2217);
    let server = Server { stream, protocol, telnet: telnet.into(), writing: Mutex::default(), early: Mutex::default() };
    let lost = |error| {
        let said: String = String::from_utf8_lossy(&server.early.lock()).trim().chars().take(200).collect();
        let said = if said.is_empty() { said } else { format!(", saying \"{}\"", visible(&said)) };
        refused(format!("closed the connection ({error}){said}; its port may be in use"))
    };
    if protocol != Protocol::Tcp {
        server.send(&hello).map_err(lost)?;
    }
    if protocol == Protocol::Rfc2217 {
        if server.wait_for(Telnet::has_com_port).map_err(lost)? != Some(true) {
            return Err(refused("doesn't speak RFC 2217; turn that on there, or use tcp:// or telnet://".into()));
        }
        server.send(&telnet::set_up(line)).map_err(lost)?;
        match server.wait_for(|telnet| telnet.baud).map_err(lost)? {
            Some(baud) if baud == line.baud => {}
            Some(baud) => return Err(refused(format!("has {baud} baud and not {}; choose another", line.baud))),
            None => return Err(refused("doesn't say that it has set its port up; try telnet://".into())),
        }
    }
    Ok(server)
}

impl Server {
    fn send(&self, bytes: &[u8]) -> io::Result<()> {
        let _alone = self.writing.lock();
        (&self.stream).write_all(bytes)
    }

    /// Reads once, and adds the data that came to `data`. False at the end.
    fn receive(&self, buffer: &mut [u8], data: &mut Vec<u8>) -> io::Result<bool> {
        let (count, mut answers) = ((&self.stream).read(buffer)?, Vec::new());
        self.telnet.lock().receive(&buffer[..count], data, &mut answers);
        if !answers.is_empty() {
            self.send(&answers)?;
        }
        Ok(count > 0)
    }

    /// Waits until the server has said what `find` looks for.
    fn wait_for<T>(&self, find: impl Fn(&Telnet) -> Option<T>) -> io::Result<Option<T>> {
        let deadline = Instant::now() + MAX_WAIT;
        self.stream.set_read_timeout(Some(MAX_WAIT))?;
        while find(&self.telnet.lock()).is_none() && Instant::now() < deadline && self.early.lock().len() < 1 << 20 {
            match self.receive(&mut [0; 1024], &mut self.early.lock()) {
                Ok(false) => return Err(ErrorKind::UnexpectedEof.into()),
                Err(error) if !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                    return Err(error);
                }
                _ => {}
            }
        }
        self.stream.set_read_timeout(None).map(|()| find(&self.telnet.lock()))
    }
}

impl Connection for Server {
    fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.protocol == Protocol::Tcp {
            return (&self.stream).read(buffer);
        }
        let mut data = self.early.lock();
        while data.is_empty() && self.receive(buffer, &mut data)? {}
        let count = data.len().min(buffer.len());
        buffer[..count].copy_from_slice(data.drain(..count).as_slice());
        Ok(count)
    }

    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let encoded = (self.protocol != Protocol::Tcp).then(|| self.telnet.lock().encode(bytes));
        self.send(encoded.as_deref().unwrap_or(bytes))
    }

    fn set(&self, pin: Pin, on: bool) -> io::Result<()> {
        match (self.protocol, pin) {
            (Protocol::Rfc2217, _) => self.send(&telnet::set(pin, on)),
            (Protocol::Telnet, Pin::Break) => self.send(if on { &telnet::BREAK } else { &[] }),
            _ => Err(io::Error::other("that takes rfc2217://")),
        }
    }

    fn interrupt(&self) {
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}
