//! The panes of a tmux server as sessions. Each gets a host when it is first used.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use super::{Client, Launcher, Listed, Session};
use crate::config::{self, SessionSettings, Settings};
use crate::model::{Code, Error, Info, Mode, Name, Result, Size, State};
use crate::term::Masker;
use crate::tmux::{Pane, Server};
use crate::wire::rpc::PROTOCOL;
use crate::wire::start::{Open, Origin, Program, Start};

/// How often a host that another client is starting, or that is leaving, is tried.
const TRIES: u32 = 100;
const TRY_AGAIN: Duration = Duration::from_millis(50);

/// How many panes an error names.
const NAMED: usize = 30;

pub struct Offered {
    server: Server,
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
    Start { protocol: PROTOCOL, home, name, numbered, program, size: Size::FALLBACK, origin, settings }
}

/// Runs what blocks off the runtime's thread.
pub async fn aside<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::failed("finish", error))?
}

impl Client {
    /// Also offers every pane of `server`.
    pub fn offering(self, server: Server, launcher: &Launcher, settings: &Settings) -> Self {
        let home = self.home.with_server(server.key());
        let offered = Offered {
            server,
            launcher: launcher.clone(),
            home: settings.home.clone().into(),
            settings: settings.session.clone(),
        };
        Self { home, offered: Some(Arc::new(offered)), ..self }
    }

    /// Whether this process runs in `pane`.
    pub fn runs_in(&self, pane: &Pane) -> bool {
        self.ancestors.contains(&pane.pid)
    }

    /// The offered server's panes. A host that is there already is asked, which takes no process.
    pub async fn panes(&self) -> Result<Vec<Pane>> {
        let Some(offered) = self.offered.clone() else { return Ok(Vec::new()) };
        let is_ours = |(name, home): &(Name, crate::store::Home)| {
            name.pane().is_some() && home.socket(name) == self.home.socket(name)
        };
        for (name, _) in self.home.offered().into_iter().filter(is_ours).take(2) {
            if let Ok(Some(mut session)) = self.connect(&name).await
                && let Ok(panes) = session.panes().await
            {
                return Ok(panes);
            }
        }
        aside(move || offered.server.panes()).await
    }

    /// Masks what is shown of a pane without its host.
    pub fn masker(&self) -> Result<Masker> {
        match self.offered.as_ref().filter(|offered| offered.settings.mask) {
            Some(offered) => Ok(Masker::new(config::rules(offered.home.as_ref())?.masks)),
            None => Ok(Masker::default()),
        }
    }

    /// The mode that `pane` has, or will have once it has a host.
    pub fn mode_of(&self, pane: &Pane) -> Mode {
        let first = self.offered.as_ref().map_or(Mode::Allow, |offered| offered.settings.mode);
        let is_hosted = self.home.socket(&Name::of_pane(pane.id)).exists();
        pane.mode.map_or(first, |mode| if is_hosted { mode } else { mode.max(first) })
    }

    async fn visible_panes(&self) -> Result<Vec<Pane>> {
        let mut panes = self.panes().await?;
        panes.retain(|pane| !pane.dead && !self.runs_in(pane));
        panes.sort_by_key(|pane| pane.id);
        panes.dedup_by_key(|pane| pane.id);
        Ok(panes)
    }

    /// Adds the panes to a listing of the sessions that have names.
    pub(super) async fn list_panes(&self, listed: &mut Vec<Listed>) -> Result<()> {
        let (panes, mut masker) = (self.visible_panes().await?, None);
        for pane in panes {
            let name = Name::of_pane(pane.id);
            let is_it =
                |entry: &Listed| matches!(entry, Listed::Live(info) if info.pid == pane.pid && info.kind == "tmux");
            if !listed.iter().any(is_it) && self.shows(&name) {
                let hosted = self.describe(name.clone()).await;
                let masker = match &masker {
                    Some(masker) => masker,
                    None => masker.insert(self.masker()?),
                };
                listed.push(hosted.unwrap_or_else(|| Listed::Live(self.unhosted(name, &pane, masker).into())));
            }
            if let Some(Listed::Live(info)) = listed.iter_mut().find(|entry| is_it(entry)) {
                info.place = Some(pane.place);
            }
        }
        Ok(())
    }

    fn unhosted(&self, name: Name, pane: &Pane, masker: &Masker) -> Info {
        let mode = self.mode_of(pane);
        let shown = |text: &str| Some(masker.command(text)).filter(|_| mode != Mode::Private);
        Info {
            name,
            id: String::new(),
            command: shown(&pane.command).into_iter().collect(),
            pid: pane.pid,
            started_at: String::new(),
            agent_input: mode <= Mode::Ask,
            mode,
            kind: "tmux".into(),
            state: State::Unknown,
            attached: pane.attached,
            title: shown(&pane.title).filter(|_| !pane.hidden).unwrap_or_default(),
            last_line: String::new(),
            spawned: false,
            place: None,
        }
    }

    /// Starts the host of the pane `name`, which has none. The inner error is for when there is no such pane.
    pub(super) async fn host_pane(&self, name: &Name) -> Result<Result<Session>> {
        let (Some(offered), Some(id)) = (self.offered.clone(), name.pane()) else {
            return Ok(Err(self.no_session(name.as_str())));
        };
        let panes = match self.panes().await {
            Err(error) if error.code == Code::NoSession => return Ok(Err(error)),
            panes => panes?,
        };
        match panes.iter().find(|pane| pane.id == id && !pane.dead) {
            Some(pane) if self.runs_in(pane) => return Err(super::own_session(name)),
            Some(_) => {}
            None => {
                let names = self.visible_panes().await?.into_iter().map(|pane| Name::of_pane(pane.id));
                let names: Vec<String> = names.filter(|name| self.shows(name)).take(NAMED).map(String::from).collect();
                let others = if names.is_empty() {
                    "it has no other for you".into()
                } else {
                    format!("there are: {}", names.join(", "))
                };
                return Ok(Err(Error::new(Code::NoSession, format!("tmux has no pane %{id}; {others}"))));
            }
        }
        for _ in 0..TRIES {
            let (offered, terminal) = (Arc::clone(&offered), Open::Pane { server: offered.server.clone(), id });
            let start = start_for(terminal, None, false, offered.home.clone(), offered.settings.clone());
            match aside(move || offered.launcher.start(&start, None)).await {
                Err(error) if error.code == Code::NameTaken => tokio::time::sleep(TRY_AGAIN).await,
                started => drop(started?),
            }
            if let Ok(Some(session)) = self.connect(name).await {
                return Ok(Ok(session));
            }
        }
        Err(super::unreachable(name, "its host neither starts nor leaves"))
    }
}
