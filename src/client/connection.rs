//! Connections to hosts, which are kept for the next call.

use parking_lot::{Mutex, MutexGuard};
use std::collections::VecDeque;
use std::io;

use crate::model::Address;
use crate::sys;
use crate::wire::rpc::{Channel, Hello};

/// How many idle connections are kept.
const KEPT: usize = 128;

/// The way to one host.
#[derive(Clone)]
pub struct Endpoint {
    pub address: Address,
    pub token: Option<String>,
}

pub struct Connection {
    pub channel: Channel,
    pub hello: Hello,
}

impl Endpoint {
    pub async fn connect(&self) -> io::Result<Connection> {
        let mut channel = Channel::new(sys::socket::connect(&self.address).await?);
        channel.greeting(self.token.as_deref()).await.map(|hello| Connection { channel, hello })
    }
}

/// The idle connections, the latest first.
#[derive(Default)]
pub struct Pool(Mutex<VecDeque<(Address, Connection)>>);

impl Pool {
    fn idle(&self) -> MutexGuard<'_, VecDeque<(Address, Connection)>> {
        self.0.lock()
    }

    pub fn take(&self, endpoint: &Endpoint) -> Option<Connection> {
        let mut idle = self.idle();
        let at = idle.iter().position(|(address, _)| *address == endpoint.address)?;
        idle.remove(at).map(|(_, connection)| connection).filter(|connection| connection.channel.is_idle())
    }

    pub fn keep(&self, endpoint: &Endpoint, connection: Connection) {
        let mut idle = self.idle();
        idle.truncate(KEPT - 1);
        idle.push_front((endpoint.address.clone(), connection));
    }
}
