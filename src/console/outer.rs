//! The session in whose terminal this one is shown, if there is one. It is told, so that it stands back meanwhile.

use std::io::Read;
use std::net::Shutdown;
use std::time::Duration;

use crate::client::{self, Client, Target};
use crate::model::{Code, Error, Name, Result};
use crate::store::Home;
use crate::sys::process;
use crate::sys::socket::LocalStream;
use crate::tmux::Server;
use crate::wire::start::STANDBY;

/// How long the outer host gets to take its terminal's output back.
const LEAVING: Duration = Duration::from_secs(3);

/// How many sessions are followed in search of a circle.
const DEPTH: usize = 16;

/// The sessions that this process may be running in.
pub struct Outer(Vec<(Home, Name)>);

/// While this lives, the outer session leaves the terminal to the inner one.
pub struct Nested(LocalStream);

impl Drop for Nested {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Write).and_then(|()| self.0.set_read_timeout(Some(LEAVING)));
        let _ = self.0.read(&mut [0]);
    }
}

/// The session that has been on standby as `stand_in`: under its own name, if it has been shared.
pub fn after_standby(home: &Home, stand_in: Name) -> (Home, Name) {
    let unlisted = home.clone().on_standby();
    let (client, target) = (Client::for_person(unlisted.clone()), Target::Name(stand_in.clone()));
    match client::block_on(async { client.open(&target).await?.info().await }) {
        Ok(info) => (home.clone(), info.name),
        Err(_) => (unlisted, stand_in),
    }
}

impl Outer {
    pub fn find(home: &Home, inner: &Name) -> Self {
        let named = std::env::var("PAIRTTY_SESSION").ok().and_then(|name| Some((home.clone(), name.parse().ok()?)));
        let pane = Server::own_pane().map(|(server, id)| (home.clone().with_server(server.key()), Name::of_pane(id)));
        let standby = std::env::var(STANDBY).ok().and_then(|name| Some(after_standby(home, name.parse().ok()?)));
        let live = named
            .into_iter()
            .chain(standby)
            .chain(pane)
            .filter(|(home, name)| name != inner && home.socket(name).exists());
        Self(live.collect())
    }

    /// Has each of them stand back whose terminal this is. `has_keys` says that `inner` gets the person's keys.
    pub fn nest(&self, inner: &Name, has_keys: bool) -> Vec<Nested> {
        let nest = |(home, name): &(Home, Name)| {
            let client = Client::for_person(home.clone());
            client::block_on(async { client.open(&Target::Name(name.clone())).await?.nest(inner, has_keys).await })
        };
        self.0.iter().filter_map(|outer| nest(outer).ok().map(Nested)).collect()
    }

    /// The session of `wrap`'s that this process descends from. Unless it stands back, it sees the prefix first, and the output.
    pub fn around(&self) -> Option<Name> {
        let (home, name) = self.0.iter().find(|(_, name)| name.pane().is_none())?;
        let host = client::block_on(async {
            Ok(Client::for_person(home.clone()).open(&Target::Name(name.clone())).await?.host())
        });
        process::lineage(std::process::id()).contains(&host.ok()??).then(|| name.clone())
    }

    /// Refuses to show `inner` here if it shows this terminal, since keys and output would go round for ever.
    pub fn check_no_circle(&self, home: &Home, inner: &Name) -> Result<()> {
        let mut shown = Some(inner.clone()).filter(|_| !self.0.is_empty());
        for _ in 0..DEPTH {
            let Some(name) = shown else { break };
            // A client keeps its connections, which end with their runtime.
            let client = Client::for_person(home.clone());
            shown = client::block_on(async { client.open(&Target::Name(name)).await?.info().await })
                .ok()
                .and_then(|info| info.inner);
            if let Some((_, outer)) = self.0.iter().find(|(_, outer)| shown.as_ref() == Some(outer)) {
                let message =
                    format!("{inner} is showing {outer}, which is this terminal; detach from one of them first");
                return Err(Error::new(Code::Denied, message));
            }
        }
        Ok(())
    }
}
