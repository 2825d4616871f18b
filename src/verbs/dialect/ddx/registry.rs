//! The terminals: the windows of the one tmux session, each with an id that tmux or the broker keeps.

use super::failure::{Failure, MAX_TERMINALS, Outcome, SESSION_NOT_FOUND, TERMINAL_NOT_FOUND};
use super::setup::Setup;
use crate::client::{Client, offload};
use crate::model::{Code, Error, Name, Result, Size};
use crate::tmux::{self, Pane, Server, TERMINAL, Words, words};
use crate::verbs::agent::Agent;
use crate::verbs::program;

/// The session's option with the last number that was given out, so that an old id never leads to a new terminal.
const LAST: &str = "@pairtty-last-terminal";

pub struct Terminal {
    pub id: String,
    /// The pane that is read and typed to, and all of them.
    pub pane: Pane,
    pub panes: Vec<Pane>,
}

pub struct Registry<'a> {
    client: &'a Client,
    pub setup: &'a Setup,
}

/// Gives each window of the session that has no id one: its name if it was given a fit one, or else the next number.
fn name_windows(server: &Server, session: &str, default: &str) -> Result<Vec<Pane>> {
    let panes: Vec<Pane> = server.panes()?.into_iter().filter(|pane| pane.session == session).collect();
    let mut ids: Vec<String> = panes.iter().map(|pane| pane.terminal.clone()).collect();
    let (mut commands, mut last) = (Vec::new(), None);
    for pane in panes.iter().filter(|pane| pane.active && pane.terminal.is_empty()) {
        let is_fit = pane.named && pane.window.parse::<Name>().is_ok() && !ids.contains(&pane.window);
        let id =
            if is_fit { pane.window.clone() } else { next_id(server, &pane.session_id, &ids, default, &mut last)? };
        commands.push(words(&["set-option", "-w", "-t", &pane.window_id, TERMINAL, &id]));
        commands.extend(last.map(|last| words(&["set-option", "-t", &pane.session_id, LAST, &last.to_string()])));
        ids.push(id);
    }
    if commands.is_empty() {
        return Ok(panes);
    }
    server.run(&commands, false)?;
    Ok(server.panes()?.into_iter().filter(|pane| pane.session == session).collect())
}

/// The next of `t01`, `t02` and so on. The first window that nobody has named is the `default` terminal.
fn next_id(server: &Server, session: &str, taken: &[String], default: &str, last: &mut Option<u64>) -> Result<String> {
    let stored = || server.run(&[words(&["show-options", "-qv", "-t", session, LAST])], false);
    let mut number = match *last {
        Some(number) => number,
        None => stored()?.trim().parse().unwrap_or(0),
    };
    if number == 0 && taken.iter().all(String::is_empty) {
        return Ok(default.into());
    }
    loop {
        number += 1;
        let id = format!("t{number:02}");
        if id != default && !taken.contains(&id) {
            *last = Some(number);
            return Ok(id);
        }
    }
}

/// Opens a window for the terminal `name`, or for the next number, unless another server just has. Gives its id.
fn open_window(server: &Server, session: &str, default: &str, name: Option<String>, folder: &str) -> Result<String> {
    let panes = name_windows(server, session, default)?;
    let session_id = &panes
        .first()
        .ok_or_else(|| Error::new(Code::NoSession, format!("the tmux session {session} has just ended; try again")))?
        .session_id;
    let (taken, mut last): (Vec<String>, _) = (panes.iter().map(|pane| pane.terminal.clone()).collect(), None);
    let id = name.map_or_else(|| next_id(server, session_id, &taken, default, &mut last), Ok)?;
    if !taken.contains(&id) {
        let new = words(&[
            "new-window",
            "-d",
            "-t",
            &format!("{session_id}:"),
            "-n",
            &id,
            "-c",
            &tmux::unformatted(folder),
            "-PF",
            "#{window_id}",
        ]);
        let window = server.run(&[new], false)?;
        let count = last.map(|last| words(&["set-option", "-t", session_id, LAST, &last.to_string()]));
        let commands: Vec<Words> =
            [words(&["set-option", "-w", "-t", window.trim(), TERMINAL, &id])].into_iter().chain(count).collect();
        server.run(&commands, false)?;
    }
    Ok(id)
}

impl<'a> Registry<'a> {
    pub fn of(agent: &'a Agent) -> Result<Self> {
        let setup =
            agent.ddx.as_ref().ok_or_else(|| Error::failed("find the terminals", "the dialect wasn't set up"))?;
        Ok(Self { client: &agent.client, setup })
    }

    /// Changes something in tmux, while no other pairtty does.
    async fn change<T: Send + 'static>(
        &self,
        act: impl FnOnce(&Server, &str, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (server, session, default) =
            (self.setup.server.clone(), self.setup.session.clone(), self.setup.default.clone());
        offload(move || {
            let _alone = server.alone();
            act(&server, &session, &default)
        })
        .await
    }

    /// The session's panes. It is made if it is missing.
    async fn panes(&self) -> Outcome<Vec<Pane>> {
        let Setup { session, broker, .. } = self.setup;
        let mut panes = match self.client.panes().await {
            Err(error) if error.code == Code::NoSession => Vec::new(),
            Err(error) if error.code == Code::Denied => return Err(Failure(SESSION_NOT_FOUND, error.to_string())),
            panes => panes?,
        };
        panes.retain(|pane| pane.session == *session);
        let names = broker.is_none();
        let lacks_ids = names && panes.iter().any(|pane| pane.terminal.is_empty());
        if !panes.is_empty() && !lacks_ids {
            return Ok(panes);
        }
        let folder = program::folder(None).unwrap_or_else(|_| "/".into());
        let made = self.change(move |server, session, default| {
            let found = || {
                server.panes().map(|panes| panes.into_iter().filter(|pane| pane.session == session).collect::<Vec<_>>())
            };
            if found().unwrap_or_default().is_empty() {
                let [name, folder] = [session, &folder.to_string_lossy()].map(tmux::unformatted);
                let [cols, rows] = [Size::SPAWNED.cols, Size::SPAWNED.rows].map(|side| side.to_string());
                let mut new = words(&["new-session", "-d", "-s", &name, "-c", &folder, "-x", &cols, "-y", &rows]);
                new.extend(names.then(|| words(&["-n", default])).into_iter().flatten());
                server.run(&[new], true)?;
            }
            if names { name_windows(server, session, default) } else { found() }
        });
        match made.await {
            Err(error) if panes.is_empty() && error.code != Code::Unreachable => {
                Err(Failure(SESSION_NOT_FOUND, format!("the tmux session {session} can't be made: {}", error.message)))
            }
            made => Ok(made?),
        }
    }

    async fn look(&self) -> Outcome<Vec<Terminal>> {
        let panes = self.panes().await?;
        let ids: Vec<(String, String)> = match &self.setup.broker {
            Some(broker) => {
                broker.list().await?.into_iter().map(|entry| (entry.terminal_id, entry.window_id)).collect()
            }
            None => panes
                .iter()
                .filter(|pane| pane.active)
                .map(|pane| (pane.terminal.clone(), pane.window_id.clone()))
                .collect(),
        };
        let terminal = |(id, window): (String, String)| {
            let panes: Vec<Pane> = panes.iter().filter(|pane| pane.window_id == window).cloned().collect();
            let offered = |pane: &&Pane| !self.client.runs_in(pane) && self.client.shows(&Name::of_pane(pane.id));
            let pane = panes.iter().filter(offered).rev().max_by_key(|pane| pane.active)?.clone();
            Some(Terminal { id, pane, panes })
        };
        Ok(ids.into_iter().filter_map(terminal).collect())
    }

    async fn open(&self, name: Option<&str>, cwd: Option<&str>) -> Outcome<String> {
        let (folder, name) = (program::folder(cwd)?.to_string_lossy().into_owned(), name.map(String::from));
        Ok(match &self.setup.broker {
            Some(broker) => broker.create(name.as_deref(), cwd.map(|_| folder.as_str())).await?.terminal_id,
            None => {
                self.change(move |server, session, default| open_window(server, session, default, name, &folder))
                    .await?
            }
        })
    }

    async fn with_default(&self) -> Outcome<Vec<Terminal>> {
        let terminals = self.look().await?;
        if terminals.iter().any(|terminal| terminal.id == self.setup.default) {
            return Ok(terminals);
        }
        self.open(Some(&self.setup.default), None).await?;
        self.look().await
    }

    /// Every terminal. The default one is made if it is missing.
    pub async fn all(&self) -> Outcome<Vec<Terminal>> {
        let _turn = self.setup.turn.lock().await;
        self.with_default().await
    }

    pub async fn find(&self, id: Option<&str>) -> Outcome<Terminal> {
        pick(self.all().await?, id.unwrap_or(&self.setup.default))
    }

    /// The terminal, and whether it is new.
    pub async fn create(
        &self,
        name: Option<&str>,
        cwd: Option<&str>,
        may_open: Result<()>,
    ) -> Outcome<(Terminal, bool)> {
        name.map(str::parse::<Name>).transpose()?;
        let _turn = self.setup.turn.lock().await;
        let (terminals, most) = (self.with_default().await?, self.setup.max_terminals);
        if let Some(name) = name.filter(|&name| terminals.iter().any(|terminal| terminal.id == name)) {
            return Ok((pick(terminals, name)?, false));
        } else if terminals.len() as u64 >= most {
            return Err(Failure(MAX_TERMINALS, format!("there may be {most} terminals; close one with term_destroy")));
        }
        may_open?;
        let id = self.open(name, cwd).await?;
        Ok((pick(self.look().await?, &id)?, true))
    }
}

fn pick(mut terminals: Vec<Terminal>, id: &str) -> Outcome<Terminal> {
    match terminals.iter().position(|terminal| terminal.id == id) {
        Some(at) => Ok(terminals.swap_remove(at)),
        None => {
            let ids: Vec<&str> = terminals.iter().map(|terminal| terminal.id.as_str()).collect();
            Err(Failure(TERMINAL_NOT_FOUND, format!("no terminal has the id {id:.64?}; there are: {}", ids.join(", "))))
        }
    }
}
