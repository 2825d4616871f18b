//! Where a host listens: at its socket in the home folder, and at the address that `serve` was given or that
//! its pane is offered at.

use std::io;
use std::sync::Arc;

use crate::model::{Address, Code, Error, Name, Result};
use crate::store::{Home, Served};
use crate::sys::socket::{Listener, Stream};
use crate::wire::start::Origin;

pub struct Listeners {
    main: (Listener, Address),
    other: Option<Listener>,
    served: Option<Served>,
}

fn listen(address: &Address) -> Result<Listener> {
    Listener::bind(address).map_err(|error| match error.kind() {
        io::ErrorKind::AddrInUse => Error::new(Code::NameTaken, format!("{address} is in use; choose another address")),
        _ => Error::failed(format_args!("listen on {address}"), error),
    })
}

impl Listeners {
    pub fn open(home: &Home, name: &Name, id: &str, origin: &Origin) -> Result<Self> {
        let mut listeners = Self { main: Self::bind(home, name)?, other: None, served: None };
        if let Origin::Serve(address) = origin
            && *address != listeners.main.1
        {
            let listener = listen(address)?;
            let address = listener.port().map_or_else(|| address.clone(), Address::Tcp);
            let served = Served::create(home, address, name.clone(), id.into());
            (listeners.other, listeners.served) =
                (Some(listener), Some(served.map_err(|error| Error::failed("note the address", error))?));
        } else if let Origin::Share { terminal, .. } = origin
            && !name.is_offered()
        {
            listeners.other = Some(listen(&home.address(&terminal.offered_as().0))?);
        }
        Ok(listeners)
    }

    pub fn bind(home: &Home, name: &Name) -> Result<(Listener, Address)> {
        let address = home.address(name);
        Ok((listen(&address)?, address))
    }

    /// For a terminal that was on standby, whose programs still know only its first socket.
    pub fn make_main(&mut self, main: (Listener, Address)) {
        self.other = Some(std::mem::replace(&mut self.main, main).0);
    }

    pub fn address(&self) -> Address {
        self.served.as_ref().map_or(&self.main.1, |served| &served.address).clone()
    }

    /// The next connection, and the token that it must give.
    pub async fn accept(&self) -> io::Result<(Stream, Option<Arc<str>>)> {
        let Some(other) = &self.other else { return Ok((self.main.0.accept().await?, None)) };
        tokio::select! {
            stream = self.main.0.accept() => Ok((stream?, None)),
            stream = other.accept() => Ok((stream?, self.served.as_ref().and_then(|served| served.token.as_deref()).map(Arc::from))),
        }
    }
}

impl Drop for Listeners {
    fn drop(&mut self) {
        if let Some(Served { address: Address::Unix(path), .. }) = &self.served {
            let _ = std::fs::remove_file(path);
        }
    }
}
