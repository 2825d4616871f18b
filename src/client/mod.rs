//! Finds sessions. `launch` starts one, `listing` lists them, `connection` reaches its host, and `session` has its calls.
//! `offered` adds the `panes` of a tmux server and PuTTY's `windows`, and `remote` other machines' sessions. `persons` asks
//! the person's own sessions on behalf of another, `stop` stops all agents, `news` reaches `pairtty events`, and
//! `history` looks back.

mod connection;
mod history;
mod launch;
mod listing;
mod news;
mod offered;
mod panes;
mod persons;
mod remote;
mod session;
mod stop;
mod windows;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};

pub use launch::Launcher;
pub use listing::Listed;
pub use news::{Subscription, publish};
pub use offered::{offload, start_for};
pub use remote::ssh;
pub use session::Session;
pub use windows::Shown;

use crate::model::limits::NAME_CHARS;
use crate::model::{Address, Code, Error, Name, Result};
use crate::store::{Ended, Home, Served};
use crate::sys;
use crate::tmux::Server;
use connection::{Connection, Endpoint, Pool};
use offered::Hosting;
use remote::Machine;

/// How long a host may take over what should be immediate, before it counts as not answering.
const MAX_WAIT: Duration = Duration::from_secs(2);

/// The pause before a host that has yet to listen is tried again.
const RETRY: Duration = Duration::from_millis(10);

/// The sessions of one home folder, as seen from this process.
#[derive(Clone)]
pub struct Client {
    home: Home,
    /// The session that this process runs in is never offered: an agent would type to itself. It is
    /// known by its variable, or, where the environment was stripped, by its host being an ancestor.
    own_name: Option<String>,
    ancestors: Arc<[u32]>,
    /// If there are any, only the sessions whose names fit one are offered.
    only: Arc<[glob::Pattern]>,
    /// The server whose panes are offered, and if PuTTY's windows are, the other programs that count.
    tmux: Option<Arc<Server>>,
    putty: Option<Arc<[String]>>,
    hosting: Option<Arc<Hosting>>,
    machines: Arc<[Arc<Machine>]>,
    /// Whether it is the person's, and so reaches any terminal that has a host.
    is_person: bool,
    max_wait: Duration,
    pool: Arc<Pool>,
}

/// How a session is asked for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Name(Name),
    At(Address),
}

pub fn pattern(text: &str) -> Result<glob::Pattern> {
    let refuse = |error| Error::bad_argument(format!("{text:?} is not a pattern like web* or db[12]: {error}"));
    glob::Pattern::new(text).map_err(refuse)
}

/// A star never stands for the slash after a machine's name.
pub fn fits(pattern: &glob::Pattern, name: &Name) -> bool {
    pattern.matches_with(
        name.as_str(),
        glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() },
    )
}

fn unreachable(name: &impl std::fmt::Display, cause: impl std::fmt::Display) -> Error {
    let message =
        format!("session {name} doesn't answer ({cause}); try again, or ask the person to look at its terminal");
    Error::new(Code::Unreachable, message)
}

fn own_session(name: &Name) -> Error {
    Error::new(
        Code::NoSession,
        format!("{name} is the session that you are running in, so it isn't offered; use another"),
    )
}

/// Runs `work` to its end, on a runtime of its own.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::failed("start", error))?;
    let done = runtime.block_on(work);
    runtime.shutdown_background();
    done
}

impl Client {
    pub fn new(home: Home) -> Self {
        Self { is_person: false, ..Self::for_person(home).but_its_own() }
    }

    /// Hides the session that this process runs in.
    pub fn but_its_own(self) -> Self {
        let ancestors = sys::process::lineage(std::process::id()).split_off(1).into();
        Self { own_name: std::env::var("PAIRTTY_SESSION").ok(), ancestors, ..self }
    }

    /// A client that is offered even the session that it runs in.
    pub fn for_person(home: Home) -> Self {
        Self {
            home,
            own_name: None,
            ancestors: [].into(),
            only: [].into(),
            tmux: None,
            putty: None,
            hosting: None,
            machines: [].into(),
            is_person: true,
            max_wait: MAX_WAIT,
            pool: Arc::default(),
        }
    }

    /// The person's client for the session `name`. A pane is sought on any server, if `server` has no host for it.
    pub fn for_person_at(home: Home, name: &Name, server: u32) -> Self {
        let home = home.with_server(server);
        let elsewhere = home.offered().into_iter().find(|(found, _)| found == name && !home.socket(name).exists());
        Self::for_person(elsewhere.map_or(home, |(_, home)| home))
    }

    /// Hides the sessions whose names fit none of `globs`, if there are any.
    pub fn only(self, globs: &[String]) -> Result<Self> {
        Ok(Self { only: globs.iter().map(|glob| pattern(glob)).collect::<Result<_>>()?, ..self })
    }

    pub fn with_max_wait(self, max_wait: Duration) -> Self {
        Self { max_wait, ..self }
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn shows(&self, name: &Name) -> bool {
        self.only.is_empty() || self.only.iter().any(|glob| fits(glob, name))
    }

    /// The patterns that names must fit, as text. None if any name will do.
    pub fn patterns(&self) -> Option<String> {
        (!self.only.is_empty()).then(|| self.only.iter().map(glob::Pattern::as_str).collect::<Vec<_>>().join(" or "))
    }

    /// The names that have a socket, and aren't hidden.
    pub fn names(&self) -> Vec<Name> {
        self.home.names().into_iter().filter(|name| self.shows(name)).collect()
    }

    /// The names that a host answers to, each with the client for it. A terminal that is shared by name has two.
    pub fn hosted(&self) -> Vec<(Name, Self)> {
        let named = self.names().into_iter().map(|name| (name, self.clone()));
        let offered = self.home.offered().into_iter().filter(|(name, _)| self.shows(name));
        let all = named.chain(offered.map(|(name, home)| (name, Self { home, ..self.clone() })));
        all.filter(|(name, client)| client.home.is_alive(name)).collect()
    }

    /// The session, live or ended.
    pub async fn open(&self, target: &Target) -> Result<Session> {
        match target {
            Target::Name(name) => self.open_named(name).await,
            Target::At(address) => match self.home.name_at(address) {
                Some(name) => self.open_named(&name).await,
                None => self.open_at(address).await,
            },
        }
    }

    async fn open_named(&self, name: &Name) -> Result<Session> {
        // A session may have been given a name that looks like an id.
        let is_taken = || self.home.socket(name).exists() || Ended::load(&self.home, name).is_ok_and(|it| it.is_some());
        if name.as_id().is_some() && !is_taken() {
            return match name.remote() {
                Some((host, id)) => self.open_remote_by_id(host, id).await,
                None => self.open_by_id(name).await,
            };
        }
        if !self.shows(name) || self.withholds(name) {
            return Err(self.no_session(name.as_str()));
        }
        if let Some((host, name)) = name.remote() {
            return self.open_remote(host, name).await;
        }
        let missing = match self.connect(name).await {
            Ok(Some(session)) => return Ok(session),
            Ok(None) => match self.host_offered(name).await? {
                Ok(session) => return Ok(session),
                Err(missing) => missing,
            },
            Err(error) => return Err(error),
        };
        Ended::load(&self.home, name)?.map(|ended| Session::ended(self, ended)).ok_or(missing)
    }

    async fn open_at(&self, address: &Address) -> Result<Session> {
        let nothing = || Error::new(Code::NoSession, format!("no session is at {address}; start one with spawn"));
        let served = Served::load(&self.home, address);
        let endpoint =
            Endpoint { address: address.clone(), token: served.as_ref().and_then(|served| served.token.clone()) };
        // Once its session has ended, a port may be anyone's.
        let is_live = served.as_ref().is_some_and(|served| self.home.is_alive(&served.name));
        let is_port = matches!(address, Address::Tcp(_));
        if is_live || !is_port {
            match self.reach(&endpoint).await {
                Ok(connection)
                    if !is_port || served.as_ref().is_some_and(|served| served.id == connection.hello.id) =>
                {
                    let name =
                        Some(connection.hello.name.clone()).filter(|name| self.shows(name)).ok_or_else(nothing)?;
                    return self.offer(name, endpoint, connection);
                }
                Err(error) if error.kind() == io::ErrorKind::TimedOut => return Err(unreachable(address, error)),
                _ => {}
            }
        }
        let served = served.filter(|served| self.shows(&served.name)).ok_or_else(nothing)?;
        let ended = Ended::load(&self.home, &served.name)?.filter(|ended| ended.info.id == served.id);
        Ok(Session::ended(self, ended.ok_or_else(nothing)?))
    }

    /// The error for a name that no session has.
    pub fn no_session(&self, name: &str) -> Error {
        let offered = |name: &Name| self.own_name.as_deref() != Some(name.as_str()) && self.home.is_alive(name);
        let names: Vec<String> = self.names().into_iter().filter(offered).map(|name| name.to_string()).collect();
        let name: String = name.chars().take(2 * NAME_CHARS).collect();
        let panes = match (name.starts_with("tmux:"), self.tmux.is_some()) {
            _ if name.starts_with("putty:") && self.putty.is_none() => {
                ". A PuTTY window is offered only once the person runs `pairtty share putty:PID`, or with --putty"
            }
            (true, false) => ". A tmux pane is offered only once the person runs `pairtty share` in it, or with --tmux",
            (_, true) => ". list_sessions has tmux's panes too, which are named like tmux:%3",
            _ if self.putty.is_some() => ". list_sessions has PuTTY's windows too, which are named like putty:4242",
            (false, false) => "",
        };
        let others = match names.is_empty() {
            true => "there are none; the person starts one with `pairtty wrap`".into(),
            false => format!("there are: {}", names.join(", ")),
        };
        let remote = if self.machines.is_empty() { "" } else { ". Another machine's is named HOST/NAME" };
        Error::new(Code::NoSession, format!("no session is named {name:?}; {others}{panes}{remote}"))
    }

    async fn reach(&self, endpoint: &Endpoint) -> io::Result<Connection> {
        match self.pool.take(endpoint) {
            Some(connection) => Ok(connection),
            None => timeout(self.max_wait, endpoint.connect()).await?,
        }
    }

    fn offer(&self, name: Name, endpoint: Endpoint, connection: Connection) -> Result<Session> {
        let root = connection.hello.root.unwrap_or(connection.hello.pid);
        if self.ancestors.contains(&root) || self.own_name.as_deref() == Some(name.as_str()) {
            return Err(own_session(&name));
        } else if self.withholds(&name) {
            return Err(self.no_session(name.as_str()));
        }
        // A terminal that the person has shared by name answers to both.
        let name = if name.is_offered() { connection.hello.name.clone() } else { name };
        Ok(Session::live(self, name, endpoint, connection))
    }

    /// Connects to the host of `name`, if there is one.
    async fn connect(&self, name: &Name) -> Result<Option<Session>> {
        let endpoint = Endpoint { address: self.home.address(name), token: None };
        let start = Instant::now();
        loop {
            let error = match self.reach(&endpoint).await {
                Ok(connection) => return self.offer(name.clone(), endpoint, connection).map(Some),
                Err(_) if !self.home.socket(name).exists() || !self.home.is_alive(name) => return Ok(None),
                Err(error) => error,
            };
            // A host that is starting has its socket a moment before it listens.
            let is_early = matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused);
            if !is_early || start.elapsed() >= self.max_wait {
                return Err(unreachable(name, error));
            }
            sleep(RETRY).await;
        }
    }
}
