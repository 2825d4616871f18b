//! Says how a second terminal would get to where this one is.

use tokio::time::{sleep, timeout};

use super::situation::Situation;
use super::{commands, place};
use crate::model::{Code, Connection, Error, Hop, Process, Result, Route, timers};
use crate::session::owner::Session;
use crate::session::state::prompt_lines::PromptLine;
use crate::shell::route::{self, Prompt, USER_SWITCHES};
use crate::shell::{Class, Shell, text};

/// How many connections one command may make, each in the command of the one before.
const NESTED_HOPS: usize = 8;

fn no_way(why: impl std::fmt::Display) -> Error {
    Error::new(Code::Unsupported, format!("{why}; use spawn with a command that leads there"))
}

fn switch_in(process: &Process) -> Option<&'static str> {
    USER_SWITCHES.into_iter().find(|known| process.names.iter().any(|name| name == known))
}

/// `process` and its ancestors among `all`.
fn lineage<'a>(all: &'a [Process], process: &'a Process) -> impl Iterator<Item = &'a Process> {
    std::iter::successors(Some(process), |child| all.iter().find(|parent| parent.pid == child.ppid)).take(all.len())
}

/// `arguments` gives a local process's words.
pub async fn route(session: &Session, arguments: &dyn Fn(u32) -> Vec<String>) -> Result<Route> {
    if let Some(relay) = session.link.relay {
        return Err(no_way(format_args!("there is no second way through {relay}")));
    }
    let (situation, all) = (Situation::of(session), session.tty.processes());
    let is_raw = situation.evidence.tty.is_some_and(|tty| !tty.signals);
    // git and rsync have an ssh of their own, which leads the terminal nowhere.
    let leads_to_job = |process: &Process| {
        let leader = all.iter().find(|leader| situation.job == Some(leader.pid));
        leader.is_some_and(|leader| lineage(&all, leader).any(|ancestor| ancestor.pid == process.pid))
    };
    let has_keys = |process: &&Process| match situation.evidence.tty {
        _ if leads_to_job(process) => true,
        Some(tty) if tty.signals => false,
        _ => lineage(&all, process).any(|process| process.foreground),
    };
    let found = all.iter().filter(has_keys).find_map(|process| Some((process, route::hop(&arguments(process.pid))?)));
    let Some((process, hop)) = found else { return here(session, &situation, &all) };
    let hop = hop.map_err(no_way)?;
    let connection = Some(Connection { pid: process.pid, ppid: process.ppid, is_raw });
    let switched_by = lineage(&all, process).skip(1).find_map(switch_in).map(String::from);
    if situation.evidence.tty.is_some() && !is_raw && hop.rest.is_empty() {
        return Err(Error::new(Code::NotReady, "it has yet to log in; wait with read, and try again"));
    }
    let mut route = Route { connection, switched_by, ..Route::default() };
    let is_sure = add_hop(&mut route, hop)?;
    let is_far = |shell: &Shell| !lineage(&all, process).any(|local| local.pid == shell.login.pid);
    let is_sure = is_sure && !situation.keys_unseen && !place::has_multiplexer(session, &situation);
    follow_logins(&mut route, &logins(session, &situation, is_far).await, is_sure).map(|()| route)
}

/// The route of a session among whose processes, `all`, none is known to make a connection.
fn here(session: &Session, situation: &Situation, all: &[Process]) -> Result<Route> {
    if place::has_multiplexer(session, situation) {
        return Err(no_way("where its multiplexer's pane is can't be seen"));
    }
    let switched_by = all.iter().filter(|process| process.foreground).find_map(switch_in).map(String::from);
    let login = situation.shell.as_ref().filter(|shell| shell.serial.is_some()).map(|shell| &shell.login);
    let has_far_prompt = {
        let shells = &session.state().shells;
        shells.prompt_lines.far(&shells.tracker).iter().any(|line| Prompt::of(&line.prompt).is_some())
    };
    let is_far_shell = login.is_some_and(|login| all.iter().all(|process| process.pid != login.pid));
    if is_far_shell
        || (has_far_prompt && switched_by.is_none() && situation.evidence.tty.is_some_and(|tty| !tty.signals))
    {
        return Err(no_way("it is beyond a program that pairtty doesn't know"));
    }
    let last_seen = login.map(|login| login.folder.clone());
    let is_current = situation.hooked().is_some() || switched_by.is_some();
    let folder = last_seen.clone().filter(|_| is_current).or_else(|| session.tty.folder()).or(last_seen);
    Ok(Route { folder, switched_by, ..Route::default() })
}

/// Adds `hop`, and those that its own command makes. Says whether that command leaves no doubt of the machine.
fn add_hop(route: &mut Route, mut hop: Hop) -> Result<bool> {
    for _ in 0..NESTED_HOPS {
        if let Some(program) = &route.switched_by {
            return Err(no_way(format_args!("its connection was made as another user, under {program}")));
        }
        let (command, further) = match hop.is_ssh {
            true => (hop.rest.join(" "), route::typed_hop(&hop.rest.join(" "))),
            false => (String::new(), route::hop(&hop.rest)),
        };
        route.hops.push(hop);
        let Some(further) = further else {
            route.switched_by = route::user_switch(&command).map(String::from);
            return Ok(command.is_empty());
        };
        hop = further.map_err(no_way)?;
    }
    Err(no_way("its command has too many hops"))
}

/// The logins beyond the first hop that haven't been left, from the outermost in, each with the line that it is running.
async fn logins(session: &Session, situation: &Situation, is_far: impl Fn(&Shell) -> bool) -> Vec<PromptLine> {
    let (mut lines, hooked) = {
        let shells = &session.state().shells;
        let hooked = shells.tracker.shells().iter().filter(|shell| shell.serial.is_some() && is_far(shell));
        let with_command =
            |shell: &Shell| (shell.clone(), shell.command.and_then(|id| shells.tracker.command(id)).cloned());
        (shells.prompt_lines.far(&shells.tracker), hooked.map(with_command).collect::<Vec<_>>())
    };
    for (Shell { prompt, login, .. }, command) in hooked {
        let typed = match command {
            Some(command) => commands::text_of(session, &command).await,
            None => None,
        };
        lines.push(PromptLine {
            line: prompt.line,
            prompt: prompt.before,
            typed,
            login: Some(login),
            ..PromptLine::default()
        });
    }
    lines.sort_by_key(|line| line.line);
    let caret = &situation.evidence.caret;
    let seen = if caret.full_screen { situation.within_multiplexer(false) } else { situation.classified };
    let is_at_prompt = seen.is_some_and(|seen| matches!(seen.class, Class::Prompt(_))) && situation.hooked().is_none();
    let prompt = match is_at_prompt {
        true => Some(situation.prompt.clone()),
        // In a pane only the screen tells of the person's line.
        false => (situation.keys_unseen && situation.hooked().is_none())
            .then(|| last_prompt(session, situation, &lines))
            .flatten(),
    };
    lines.extend(prompt.map(|prompt| PromptLine { prompt, ..PromptLine::default() }));
    let mut logins = Vec::new();
    for line in lines {
        let is_doubtful = line.is_doubtful;
        line.add_to(&mut logins);
        logins.last_mut().into_iter().for_each(|last| last.is_doubtful |= is_doubtful);
    }
    // The prompt behind a login that has been left may be yet to come.
    if logins.pop_if(|last| last.login.is_none() && last.typed.as_deref().is_some_and(text::leaves)).is_some() {
        logins.last_mut().into_iter().for_each(|last| last.typed = None);
    }
    logins
}

/// The last prompt on the screen that names its machine, if that has come after all `known` ones and the local shell's.
fn last_prompt(session: &Session, situation: &Situation, known: &[PromptLine]) -> Option<String> {
    let live = session.state().emulator.live();
    let after = known.last().map(|last| last.line).max(situation.shell.as_ref().map(|shell| shell.prompt.line));
    let later = live.lines.iter().skip(after.map_or(0, |line| (line + 1).since(live.first)) as usize);
    let parts = later.filter_map(|line| {
        line.match_indices("$ ").chain(line.match_indices("# ")).min().map(|(at, _)| line.split_at(at + 2))
    });
    let (prompt, typed) = parts.rev().find(|(prompt, _)| Prompt::of(prompt).is_some())?;
    route::typed_hop(typed).is_none().then(|| prompt.into())
}

fn host_of(login: &PromptLine) -> Option<&str> {
    let host =
        login.login.as_ref().map(|login| login.host.as_str()).or(Prompt::of(&login.prompt).map(|prompt| prompt.host));
    host.and_then(|host| host.split('.').next()).filter(|host| !host.is_empty())
}

/// `is_switched` says that its `~` isn't the one of the user who logs in.
fn folder_of(login: &PromptLine, is_switched: bool) -> Option<String> {
    if let Some(hooked) = &login.login {
        return Some(hooked.folder.clone()).filter(|folder| !folder.is_empty());
    }
    let Prompt { user, folder, .. } = Prompt::of(&login.prompt)?;
    let own = folder?.strip_prefix('~').filter(|rest| is_switched && (rest.is_empty() || rest.starts_with('/')));
    Some(own.map_or(folder?.into(), |rest| format!("~{user}{rest}")))
}

/// Adds the hops between `logins`. Unless it `is_sure` that all of those are seen, the machine must prove to be the last one's.
fn follow_logins(route: &mut Route, logins: &[PromptLine], mut is_sure: bool) -> Result<()> {
    for (at, login) in logins.iter().enumerate() {
        let (typed, folder) =
            (login.typed.as_deref().unwrap_or_default(), folder_of(login, route.switched_by.is_some()));
        if login.is_doubtful && login.login.is_none() {
            return Err(Error::new(
                Code::NotReady,
                "its prompts don't show whether a further connection is still open; run any command in it, and try again",
            ));
        } else if let Some(hop) = route::typed_hop(typed) {
            is_sure &= add_hop(route, Hop { folder, ..hop.map_err(no_way)? })?;
            (route.folder, route.host) = (None, None);
            continue;
        } else if let Some((from, to)) =
            host_of(login).zip(logins.get(at + 1).and_then(host_of)).filter(|(from, to)| from != to)
        {
            return Err(no_way(format_args!("how it got from {from} to {to} can't be seen")));
        }
        route.switched_by = route.switched_by.take().or(route::user_switch(typed).map(String::from));
        // A REPL or a shell with a bare prompt is where the shell that started it was.
        let is_checked = login.login.is_some() || !is_sure;
        route.host = host_of(login).filter(|_| is_checked).map(String::from).or(route.host.take());
        route.folder = folder
            .or(route.folder.take().filter(|_| Prompt::of(&login.prompt).is_none() && route.switched_by.is_none()));
    }
    Ok(())
}

/// Waits until `holds`, which may come to be a moment after any output. It doesn't wake while the terminal is quiet.
pub async fn until_after_output(session: &Session, holds: impl Fn() -> bool) {
    let mut changes = session.changes();
    loop {
        changes.mark_unchanged();
        sleep(timers::PAUSED).await;
        if holds() {
            return;
        } else if timeout(timers::SHELL_ANSWER, changes.changed()).await.is_err() {
            if holds() {
                return;
            }
            changes.changed().await;
        }
    }
}
