//! The public library. Its calls go through the table of verbs, and its types are its own, so that
//! nothing behind them is promised.

mod results;
mod serving;
mod session;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

pub use results::{Error, Reply, SessionInfo, Status};
pub use serving::{Mcp, Wrap};
pub use session::{Call, Session, Spawn};

use crate::client::{self, Client, Launcher};
use crate::config::{SETTINGS, Settings};
use crate::store::Home;
use crate::verbs::{self, Agent, Reader, VERBS};
use crate::{host, model};

/// How many of the person's messages may wait for a `Reply`.
const UNDELIVERED: usize = 100;

/// The sessions of one home folder, as one agent sees them. Clones share their read positions.
#[derive(Clone)]
pub struct Pairtty(Arc<Shared>);

struct Shared {
    agent: Arc<Agent>,
    launcher: Launcher,
    settings: Settings,
    runtime: Handle,
    undelivered: Mutex<Vec<verbs::Received>>,
    /// Dropping it ends the runtime's thread.
    _running: oneshot::Sender<()>,
}

/// Sets a [`Pairtty`] up. What it isn't told comes from the environment and `config.toml`, as for the program.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    settings: Vec<(String, OsString)>,
    host_program: Option<PathBuf>,
}

impl Builder {
    /// The home folder, in place of `~/.pairtty`. A test should have one of its own.
    pub fn home(self, folder: impl Into<PathBuf>) -> Self {
        self.setting("home", folder.into())
    }

    /// Any setting, by its flag's name and as the flag takes it: `setting("read-max", "64KiB")`.
    pub fn setting(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.settings.push((name.trim_start_matches('-').replace('_', "-"), value.into()));
        self
    }

    /// Has new sessions hosted by this `pairtty` program, so that they can outlive yours. A bare name is
    /// sought in `PATH`. Without one, they are hosted on threads of yours, and end when your program does.
    pub fn host_program(self, program: impl Into<PathBuf>) -> Self {
        Self { host_program: Some(program.into()), ..self }
    }

    /// Checks the settings, and opens the home folder.
    pub fn build(self) -> Result<Pairtty, Error> {
        let known = |(name, value): (String, OsString)| {
            let names = || SETTINGS.iter().map(|setting| setting.name);
            let unknown =
                || format!("{name:?} is not a setting; there are: {}", names().collect::<Vec<_>>().join(", "));
            Ok((names().find(|known| *known == name).ok_or_else(|| model::Error::bad_argument(unknown()))?, value))
        };
        let flags: model::Result<HashMap<_, _>> = self.settings.into_iter().map(known).collect();
        let settings = flags.and_then(|flags| Settings::load(&flags, &crate::sys::process::variable)).map_err(Error)?;
        let launcher = self.host_program.map_or(Launcher::Thread(host::on_thread), Launcher::Program);
        let client = Client::new(Home::open(&settings.home).map_err(Error)?);
        let agent = Agent::new(client, launcher.clone(), settings.clone().without_ceiling(), Reader::Process).into();
        let (_running, stopped) = oneshot::channel();
        Ok(Pairtty(Arc::new(Shared {
            agent,
            launcher,
            settings,
            runtime: start_runtime(stopped)?,
            undelivered: Mutex::default(),
            _running,
        })))
    }
}

/// A runtime on a thread of its own, so that calls work whether or not the caller is in one.
fn start_runtime(stopped: oneshot::Receiver<()>) -> Result<Handle, Error> {
    let (started, handle) = mpsc::channel();
    let run = move || client::block_on(async { Ok((started.send(Handle::current()), stopped.await)) }).is_ok();
    let thread = std::thread::Builder::new().name("pairtty".into()).spawn(run);
    thread
        .ok()
        .and_then(|_| handle.recv().ok())
        .ok_or_else(|| Error(model::Error::failed("start", "no thread could be made")))
}

impl Pairtty {
    /// With the user's own home folder and settings.
    pub fn new() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// For another home folder, other settings, or sessions that outlive this program.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The live sessions, by name.
    pub fn sessions(&self) -> Result<Vec<SessionInfo>, Error> {
        let listing = self.call_for_json("list_sessions", Map::new())?;
        Ok(listing["sessions"].as_array().into_iter().flatten().cloned().map(SessionInfo::of).collect())
    }

    /// The session with this name or id, live or ended.
    pub fn session(&self, name: &str) -> Result<Session, Error> {
        let session = Session::new(self, name.into());
        session.status().map(|_| session)
    }

    /// Several sessions, as a glob or a list like `web*` or `db1,db2`, for `run`, `read`, `send`, `send_key` and `close`.
    pub fn group(&self, sessions: &str) -> Session {
        Session::new(self, sessions.into())
    }

    /// The past commands of every session, live or ended, one a line. It takes `session`, `since`, `until`, `grep`, `failed`
    /// and `max_bytes`: `history().with("since", "2h").with("failed", true)`.
    pub fn history(&self) -> Call<'_> {
        Call::new(self, "history")
    }

    /// Starts a session that runs a shell line, or for `""` the user's shell.
    pub fn spawn(&self, command: &str) -> Spawn<'_> {
        Spawn::new(self, command)
    }

    /// Runs a command in this program's terminal, shared with agents, as `pairtty wrap` does. With no
    /// words it is the user's shell.
    pub fn wrap(&self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Wrap<'_> {
        Wrap::new(self, words.into_iter().map(Into::into).collect())
    }

    /// Serves MCP on this program's stdin and stdout, as `pairtty mcp` does.
    pub fn mcp(&self) -> Mcp<'_> {
        Mcp::new(self)
    }

    fn call(&self, verb: &str, arguments: Map<String, Value>) -> Result<verbs::Answer, Error> {
        let failed = |cause| Error(model::Error::failed(format_args!("carry out {verb}"), cause));
        let verb = VERBS.iter().find(|known| known.name == verb).ok_or_else(|| failed("there is no such verb"))?;
        let (agent, (done, reply)) = (Arc::clone(&self.0.agent), mpsc::channel());
        self.0.runtime.spawn(async move { done.send(verb.call(&agent, arguments).await).is_ok() });
        let mut answer = reply.recv().map_err(|_| failed("it panicked"))?;
        // Only a `Reply` has a place for messages, so those of any other result wait for the next.
        let mut undelivered = self.0.undelivered.lock();
        undelivered.append(&mut answer.messages);
        match &answer.outcome {
            Ok(verbs::Reply::Text { session: None, .. }) => answer.messages = std::mem::take(&mut undelivered),
            _ => {
                let excess = undelivered.len().saturating_sub(UNDELIVERED);
                undelivered.drain(..excess);
            }
        }
        Ok(answer)
    }

    fn call_for_json(&self, verb: &str, arguments: Map<String, Value>) -> Result<Value, Error> {
        match self.call(verb, arguments)?.outcome.map_err(Error)? {
            verbs::Reply::Json(value) => Ok(value),
            other => Err(Error(model::Error::failed(format_args!("read the result of {verb}"), other))),
        }
    }
}

impl fmt::Debug for Pairtty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pairtty").field("home", &self.0.settings.home).finish_non_exhaustive()
    }
}
