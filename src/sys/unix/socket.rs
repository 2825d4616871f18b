//! Local connections: a session's socket, and the line between `wrap` and its host.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use rustix::event::PollFlags;
use tokio::net::UnixListener;

use super::os;

/// A connection between a client and a host.
pub type Stream = tokio::net::UnixStream;

/// A blocking connection between a terminal and a host.
pub type Line = std::os::unix::net::UnixStream;

/// Accepts connections from this user alone.
pub struct Listener(UnixListener);

impl Listener {
    /// Must be called inside a runtime.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let listener = os::with_short_path(path, |path| UnixListener::bind(path))?;
        fs::set_permissions(path, Permissions::from_mode(0o600))?;
        Ok(Self(listener))
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        loop {
            let (stream, _) = self.0.accept().await?;
            if same_user(&stream).is_ok() {
                return Ok(stream);
            }
        }
    }
}

/// Connects to a listener of this user's. It never waits, even for one whose backlog is full.
pub fn connect(path: &Path) -> io::Result<Stream> {
    use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};

    let socket = rustix::net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?;
    rustix::io::fcntl_setfd(&socket, rustix::io::FdFlags::CLOEXEC)?;
    rustix::io::ioctl_fionbio(&socket, true)?;
    os::with_short_path(path, |path| Ok(rustix::net::connect(&socket, &SocketAddrUnix::new(path)?)?))?;
    let stream = Stream::from_std(socket.into())?;
    same_user(&stream)?;
    Ok(stream)
}

fn same_user(stream: &Stream) -> io::Result<()> {
    if stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw() {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "its other end is another user's"))
}

/// Whether a short message can be written without waiting.
pub fn has_room(line: &Line) -> bool {
    super::ready(line, PollFlags::OUT, Some(Duration::ZERO))
}

/// Whether the other end has closed, though what it sent may still be unread.
pub fn peer_closed(line: &Line) -> bool {
    super::ready(line, os::PEER_CLOSED, Some(Duration::ZERO))
}
