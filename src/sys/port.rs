//! A loopback port, which is the same on any system.

use std::io;
use std::net::Ipv4Addr;

use tokio::net::TcpListener;

/// Must be called inside a runtime.
pub fn listen(port: u16) -> io::Result<TcpListener> {
    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}
