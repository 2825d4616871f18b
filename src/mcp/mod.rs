//! The MCP server. `rmcp` gives the protocol's versions and lifecycle, and no other module knows it. `tools` serves the
//! table of verbs, to one client on `stdio` or to several over `http`. `clients` knows how long each waits.

mod clients;
mod http;
mod readers;
mod stdio;
mod tools;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::time::sleep;

use crate::client::{self, Client, Launcher};
use crate::config::Settings;
use crate::model::{Address, Error, Result};
use crate::store::Home;
use crate::verbs::{Agent, DIALECTS, Dialect, Reader, Verb};
use readers::Readers;
use tools::Tools;

/// Longest message that is read: the largest input, with every byte escaped in six, and to spare.
const MESSAGE_BYTES: usize = 16 << 20;

/// How long calls get to finish once stdin has ended. Clients kill a server after two seconds.
const LAST_CALLS: Duration = Duration::from_millis(400);

/// What a server offers.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    /// None for our own tools.
    pub dialect: Option<String>,
    pub read_only: bool,
    pub no_spawn: bool,
    /// Patterns for the names of the sessions that are shown; none for all.
    pub only: Vec<String>,
}

impl Offer {
    /// The tools, for the clients that `readers` makes of the first.
    fn tools(&self, launcher: Launcher, settings: Settings, readers: fn(Agent) -> Readers) -> Result<Tools> {
        let named = |dialect: &&Dialect| self.dialect.as_deref().is_none_or(|name| name == dialect.name);
        let dialect = DIALECTS.iter().find(named).ok_or_else(|| {
            let names: Vec<&str> = DIALECTS.iter().map(|dialect| dialect.name).collect();
            Error::bad_argument(format!("the dialect must be one of {}", names.join(", ")))
        })?;
        let client = Client::new(Home::open(&settings.home)?).only(&self.only)?;
        let client = dialect.max_wait.into_iter().fold(client, Client::with_max_wait);
        let offered = |verb: &&Verb| {
            (verb.read_only || !self.read_only)
                && !(self.no_spawn && ["spawn", "term_create", "copy_file"].contains(&verb.name))
        };
        Ok(Tools {
            readers: Arc::new(readers((dialect.prepare)(Agent::new(client, launcher, settings, Reader::Process))?)),
            verbs: dialect.verbs.iter().filter(offered).collect(),
            dialect,
            read_only: self.read_only,
        })
    }
}

/// Serves on stdin and stdout, until stdin ends.
pub fn serve(offer: &Offer, launcher: Launcher, settings: Settings) -> Result<()> {
    let tools = offer.tools(launcher, settings, Readers::one)?;
    let (transport, ended) = stdio::open().map_err(|error| Error::failed("start the server", error))?;
    // On one thread, calls start in the order in which they arrived.
    client::block_on(async {
        let serving = async {
            match tools.serve(transport).await {
                Ok(running) => running.waiting().await.map(drop).map_err(|error| Error::failed("serve MCP", error)),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(Error::failed("begin the MCP session", error)),
            }
        };
        let overdue = async {
            let _ = ended.await;
            sleep(LAST_CALLS).await;
        };
        tokio::select! {
            served = serving => served,
            () = overdue => Ok(()),
        }
    })
}

/// Serves over HTTP, until this process is ended. Once it listens, `announce` is told where, and the token's file.
pub fn listen(
    offer: &Offer,
    address: Address,
    launcher: Launcher,
    settings: Settings,
    announce: impl FnOnce(&Address, &Path) -> Result<()>,
) -> Result<()> {
    let home = Home::open(&settings.home)?;
    client::block_on(http::serve(offer.tools(launcher, settings, Readers::many)?, &home, address, announce))
}
