//! One reader: its name, its settings, and what it remembers of each session.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::args::Args;
use super::belief::Moment;
use super::dialect::ddx::Setup;
use super::memory::{Memory, Reader};
use super::note::Note;
use crate::client::{Client, Launcher, Target};
use crate::config::Settings;
use crate::model::Who;
use crate::tmux::Server;

/// One agent's view of the sessions.
pub struct Agent {
    pub(super) client: Client,
    pub(super) launcher: Launcher,
    pub(super) settings: Settings,
    /// Is told how many of a call's sessions are done, and of how many.
    pub progress: Option<fn(usize, usize)>,
    pub(super) ddx: Option<Arc<Setup>>,
    /// The name by which hosts tell its input from other agents'.
    reader: OnceLock<String>,
    /// The longest wait, where the client gives up before `max-timeout`.
    client_wait: OnceLock<Duration>,
    pub(super) kind: Reader,
    pub(super) sessions: Mutex<HashMap<Target, Shared>>,
}

/// When a call's time is up, a note if that is sooner than it asked, and when it was made.
pub struct Deadline(pub(super) Instant, pub(super) Option<Note>, pub(super) Moment);

/// What the calls to one session share.
#[derive(Clone, Default)]
pub struct Shared {
    pub memory: Arc<tokio::sync::Mutex<Memory>>,
    /// Signalled just before each input.
    pub typing: watch::Sender<()>,
    /// The id of the person's latest message as the host has last given it, and of the last that the memory has.
    pub latest_message: Arc<AtomicU64>,
    pub had_message: Arc<AtomicU64>,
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
            client_wait: OnceLock::new(),
            kind: reader,
            sessions: Mutex::default(),
        };
        if agent.settings.putty { agent.offering_windows() } else { agent }
    }

    /// A new reader of the same sessions, which shares this one's connections.
    pub fn another(&self) -> Self {
        Self {
            client: self.client.clone(),
            launcher: self.launcher.clone(),
            settings: self.settings.clone(),
            progress: None,
            ddx: self.ddx.clone(),
            reader: OnceLock::new(),
            client_wait: OnceLock::new(),
            kind: Reader::Process,
            sessions: Mutex::default(),
        }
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

    /// Cuts waits to what the client sits through, unless the person has set a limit.
    pub fn wait_at_most(&self, client_wait: Duration) {
        if !self.settings.reader.is_max_timeout_set {
            let _ = self.client_wait.set(client_wait);
        }
    }

    pub fn longest_wait(&self) -> Duration {
        self.client_wait.get().copied().unwrap_or(Duration::MAX).min(self.settings.reader.max_timeout)
    }

    pub(super) fn deadline_for(&self, asked_ms: Option<u64>) -> Deadline {
        let (asked, ceiling) = (asked_ms.map(Duration::from_millis), self.longest_wait());
        let why = if ceiling < self.settings.reader.max_timeout { ", before your client gives up" } else { "" };
        let cut = asked.filter(|&asked| asked > ceiling).map(|_| Note::Cut(ceiling, why));
        Deadline(Instant::now() + asked.unwrap_or(self.settings.reader.timeout).min(ceiling), cut, Moment::now())
    }
}
