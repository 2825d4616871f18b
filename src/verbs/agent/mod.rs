//! One reader: its name, and its seat in each session. A `call` begins here.

mod call;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use parking_lot::Mutex;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

pub use call::{Call, Waits};

use super::args::Args;
use super::belief::Moment;
use super::dialect::ddx;
use super::memory::{Held, Memory};
use crate::client::{Client, Launcher, Target};
use crate::config::Settings;
use crate::model::{Code, Error, Name, Result, Who};
use crate::tmux::Server;

pub const RENEWED: &str = "this is a new session of that name";

/// Who reads.
pub enum Reader {
    /// This process alone.
    Process,
    /// Every command that gives no name. It keeps no read position, so each read gives the last lines.
    Command,
    /// Every command that gives this name.
    Named(Name),
}

/// One agent's view of the sessions.
pub struct Agent {
    pub(super) client: Client,
    pub(super) launcher: Launcher,
    pub(super) settings: Settings,
    /// Is told how many of a call's sessions are done, and of how many.
    pub progress: Option<fn(usize, usize)>,
    pub(super) ddx: Option<ddx::Setup>,
    /// The name by which hosts tell its input from other agents'.
    reader: OnceLock<String>,
    kind: Reader,
    seats: Mutex<HashMap<Target, Seat>>,
}

/// When a call's time is up, a note if that is sooner than it asked, and when it was made.
pub struct Deadline(pub(super) Instant, Option<String>, Moment);

#[derive(Clone, Default)]
struct Seat {
    memory: Arc<tokio::sync::Mutex<Memory>>,
    /// Signalled just before each input.
    typing: watch::Sender<()>,
}

impl Agent {
    pub fn new(client: Client, launcher: Launcher, settings: Settings, reader: Reader) -> Self {
        let client = client.with_machines(&settings);
        let client = match settings.tmux {
            true => client.offering(Server::find(settings.tmux_socket.as_deref()), &launcher, &settings),
            false => client,
        };
        let agent = Self {
            client,
            launcher,
            settings,
            progress: None,
            ddx: None,
            reader: OnceLock::new(),
            kind: reader,
            seats: Mutex::default(),
        };
        if agent.settings.putty { agent.offering_windows() } else { agent }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub(super) fn offering_windows(self) -> Self {
        Self { client: self.client.offering_windows(&self.launcher, &self.settings), ..self }
    }

    /// Its name, which begins with the `label` that it is first given. The person sees that when it asks.
    pub fn reader_as(&self, label: impl FnOnce() -> Option<String>) -> &str {
        let unique = || format!("{:016x}", crate::sys::random());
        self.reader.get_or_init(|| match &self.kind {
            Reader::Process => {
                format!("{}#{}", Who::Agent(label().unwrap_or_default().replace(['/', '#'], "-")).label(), unique())
            }
            Reader::Command => "command line".into(),
            Reader::Named(name) => format!("reader {name}"),
        })
    }

    pub(super) fn reader(&self) -> &str {
        self.reader_as(|| Some(std::env::current_exe().ok()?.file_name()?.to_string_lossy().into()))
    }

    pub(super) fn keeps_position(&self) -> bool {
        !matches!(self.kind, Reader::Command)
    }

    pub(super) fn deadline(&self, args: &Args) -> Deadline {
        self.deadline_for(args.count("timeout_ms"))
    }

    pub(super) fn deadline_for(&self, asked_ms: Option<u64>) -> Deadline {
        let (asked, ceiling) = (asked_ms.map(Duration::from_millis), self.settings.reader.max_timeout);
        let cut =
            asked.filter(|&asked| asked > ceiling).map(|_| format!("timeout_ms was cut to {}", ceiling.as_millis()));
        Deadline(Instant::now() + asked.unwrap_or(self.settings.reader.timeout).min(ceiling), cut, Moment::now())
    }

    /// Takes its place in the session's queue, before it first yields, and connects.
    pub(super) async fn begin(&self, args: &Args) -> Result<Call<'_>> {
        let name = args.text("session").unwrap_or_default();
        let name = Name::of_session(name).map_err(|_| self.client.no_session(name))?;
        self.begin_at(Target::Name(name), self.deadline(args)).await
    }

    pub(super) async fn begin_at(&self, target: Target, Deadline(deadline, cut, made): Deadline) -> Result<Call<'_>> {
        let seats = || self.seats.lock();
        let seat = seats().entry(target.clone()).or_default().clone();
        let busy = |_| {
            Error::new(Code::Busy, "an earlier call of yours is still typing or searching in this session; try again")
        };
        let memory = timeout_at(deadline, Arc::clone(&seat.memory).lock_owned()).await.map_err(busy)?;
        let session = self.client.open(&target).await.inspect_err(|error| {
            if error.code == Code::NoSession {
                seats().remove(&target);
            }
        })?;
        let held = Held::new(memory, self.client.home(), &self.kind, session.name());
        let mut memory = timeout_at(deadline, held).await.map_err(busy)??;
        let mut notes: Vec<String> = cut.into_iter().collect();
        if memory.session != session.id() {
            notes.extend((!memory.session.is_empty()).then(|| RENEWED.into()));
            *memory = Memory::of(session.id());
        }
        memory.belief.begin(made);
        Ok(Call { agent: self, session, notes, seat, held: Some(memory), deadline, made, input: None })
    }
}
