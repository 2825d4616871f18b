//! `spawn` with `beside`: a second terminal where a session is.

use std::ffi::OsString;

use super::note::quote;
use super::program;
use crate::client::{Client, Target};
use crate::model::{Code, Error, Name, Result, Route};
use crate::shell::login;
use crate::shell::route::{self, Errand};
use crate::sys::process;
use crate::wire::start::{Beside, Program};

/// A server that forces a command of its own ignores ours.
pub const UNCONFIRMED: &str = "its folder is not confirmed until it prints where it is";

/// What the name of a session beside `other` is made from.
pub fn name_for(other: &str) -> Name {
    Name::for_command(&[other.replace(":%", "-")])
}

/// The way to a session's place.
pub struct Way {
    pub beside: Beside,
    route: Route,
    /// Its hops, masked.
    shown: String,
}

impl Way {
    /// It `is_bare` if it leads to a shell, and not to a command.
    pub async fn to(client: &Client, other: &str, is_bare: bool) -> Result<Self> {
        let name = Name::of_session(other).map_err(|_| client.no_session(other))?;
        let mut session = client.open(&Target::Name(name)).await?;
        let (route, shown) = session.route().await?;
        let (name, by) = (session.name().clone(), Some(format!(", by {shown}")).filter(|_| !shown.is_empty()));
        let folder = route.folder.as_ref().map(|folder| format!(", in {folder}"));
        let beside = Beside {
            place: format!("beside {name}{}{}", folder.unwrap_or_default(), by.unwrap_or_default()),
            name,
            id: session.id().into(),
            server: client.home().server(),
            connection: route.connection,
            uses_sudo: route.hops.iter().any(|hop| hop.uses_sudo),
            is_bare,
        };
        Ok(Self { beside, route, shown })
    }

    /// It may block.
    pub fn program(&self, line: Option<&str>, cwd: Option<&str>, variables: &[(String, String)]) -> Result<Program> {
        let needs_folder = cwd.map_or(line.is_some(), |cwd| !cwd.starts_with(['/', '~']));
        if needs_folder && self.route.folder.is_none() {
            let message = format!("the folder of {} can't be seen; give cwd, from / or ~", self.beside.name);
            return Err(Error::new(Code::NotReady, message));
        }
        let Some(connection) = self.route.connection else {
            let folder = program::folder_from(self.route.folder.as_deref().unwrap_or_default(), cwd)?;
            return program::program(line, &folder, variables);
        };
        // The person's ssh has their agent's socket, and their kubectl their cluster. sudo's own can't be read.
        let pids = [connection.pid, connection.ppid];
        let theirs = pids.into_iter().map(process::environment).find(|variables| !variables.is_empty());
        let ours = std::env::vars_os().filter(|_| theirs.is_some()).map(|(name, _)| (name, None));
        let all = ours.chain(theirs.iter().flatten().map(|(name, value)| (name.clone(), Some(value.clone()))));
        let words = route::command(&self.route, &Errand { cwd, exports: &login::exports(variables), line });
        let program = Program {
            words: words.into_iter().map(OsString::from).collect(),
            shown: vec![line.unwrap_or(&self.shown).into()],
            variables: all.filter(|(name, _)| !program::is_ours(&name.to_string_lossy())).collect(),
            ..Program::default()
        };
        Ok(program::spawned(program, pids.into_iter().find_map(process::folder).map(OsString::from), &[]))
    }

    /// What the agent must know of where it is.
    pub fn notes(&self, cwd: Option<&str>) -> Vec<String> {
        let Self { beside: Beside { name, .. }, route, shown } = self;
        let by = if shown.is_empty() { String::new() } else { format!(" by {}", quote(shown)) };
        let folder = match route.folder.as_deref().or(cwd) {
            None => Some(format!("the folder of {name} can't be seen, so this one isn't in it")),
            Some(_) if shown.is_empty() => None,
            Some(_) => Some(UNCONFIRMED.into()),
        };
        let user = route.switched_by.as_ref().map(|program| format!("{name} is under {program}, and this one is not"));
        [Some(format!("beside {name}{by}, and it ends with that")), folder, user].into_iter().flatten().collect()
    }
}
