//! Terminals that other programs keep, as sessions. Each gets a host when it is first used.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use super::{Client, Launcher, Session};
use crate::config::{self, SessionSettings, Settings};
use crate::model::{Code, Error, Mode, Name, Result, Size};
use crate::term::MaskRules;
use crate::tmux::Server;
use crate::wire::REVISION;
use crate::wire::start::{Open, Origin, Program, Start};

/// How often a host that another client is starting, or that is leaving, is tried.
const TRIES: u32 = 100;
const TRY_AGAIN: Duration = Duration::from_millis(50);

/// What their hosts are started with.
pub struct Hosting {
    launcher: Launcher,
    home: OsString,
    settings: SessionSettings,
}

/// What starts a host for a terminal that is open already.
pub fn start_for(
    terminal: Open,
    name: Option<(Name, bool)>,
    hook: bool,
    home: OsString,
    settings: SessionSettings,
) -> Start {
    let (name, numbered) = name.unwrap_or_else(|| (terminal.offered_as().0, false));
    let (program, origin) = (Program::default(), Origin::Share { terminal, hook });
    Start { revision: REVISION, home, name, numbered, program, size: Size::FALLBACK, origin, settings }
}

/// Runs what blocks off the runtime's thread.
pub async fn offload<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::failed("finish", error))?
}

impl Client {
    fn hosting(self, launcher: &Launcher, settings: &Settings) -> Self {
        let (home, settings) = (settings.home.clone().into(), settings.session.clone());
        Self { hosting: Some(Arc::new(Hosting { launcher: launcher.clone(), home, settings })), ..self }
    }

    /// Also offers every pane of `server`.
    pub fn offering(self, server: Server, launcher: &Launcher, settings: &Settings) -> Self {
        Self { home: self.home.with_server(server.key()), tmux: Some(server.into()), ..self }
            .hosting(launcher, settings)
    }

    /// Also offers every PuTTY window.
    pub fn offering_windows(self, launcher: &Launcher, settings: &Settings) -> Self {
        Self { putty: Some(settings.putty_programs.clone().into()), ..self }.hosting(launcher, settings)
    }

    /// Whether `name` stands for a terminal of a kind that this client isn't offered.
    pub(super) fn withholds(&self, name: &Name) -> bool {
        !self.is_person
            && ((name.pane().is_some() && self.tmux.is_none()) || (name.window().is_some() && self.putty.is_none()))
    }

    /// Masks what is shown of a terminal without its host.
    pub fn mask_rules(&self) -> Result<MaskRules> {
        match self.hosting.as_ref().filter(|hosting| hosting.settings.mask) {
            Some(hosting) => Ok(MaskRules::new(config::rules(hosting.home.as_ref())?.masks)),
            None => Ok(MaskRules::of(false, Vec::new())),
        }
    }

    /// The mode that a new host starts in.
    pub(super) fn first_mode(&self) -> Mode {
        self.hosting.as_ref().map_or(Mode::Guard, |hosting| hosting.settings.mode)
    }

    /// Starts the host of `name`, which has none. The inner error is for when there is no such terminal.
    pub(super) async fn host_offered(&self, name: &Name) -> Result<Result<Session>> {
        match (name.pane().zip(self.tmux.as_deref()), name.window().filter(|_| self.putty.is_some())) {
            (Some((id, server)), _) => self.host_pane(server, id).await,
            (_, Some(pid)) => self.host_window(pid).await,
            _ => Ok(Err(self.no_session(name.as_str()))),
        }
    }

    pub(super) async fn host(&self, terminal: Open) -> Result<Session> {
        let name = terminal.offered_as().0;
        for hosting in self.hosting.iter().cycle().take(TRIES as usize).cloned() {
            let start = start_for(terminal.clone(), None, false, hosting.home.clone(), hosting.settings.clone());
            match offload(move || hosting.launcher.start(&start, None)).await {
                Err(error) if error.code == Code::NameTaken => tokio::time::sleep(TRY_AGAIN).await,
                started => drop(started?),
            }
            if let Ok(Some(session)) = self.connect(&name).await {
                return Ok(session);
            }
        }
        Err(super::unreachable(&name, "its host neither starts nor leaves"))
    }
}
