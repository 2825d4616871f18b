//! Starts a session in this terminal.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use super::outer::{Outer, after_standby};
use super::{Console, Exit, host_killed, say, say_abandoned, say_detached, size};
use crate::client::Launcher;
use crate::config::Settings;
use crate::model::{Error, Name, Result, Serial};
use crate::store::Home;
use crate::sys::process::{self, Inherited};
use crate::sys::tty;
use crate::wire::REVISION;
use crate::wire::start::{Begun, Origin, Program, Start};

/// After the end, how long the host gets to finish its log and leave.
const LEAVING: Duration = Duration::from_secs(5);

/// Variables that mean "my terminal". `SSH_TTY` means the login's, so it isn't one.
const TTY_VARIABLES: [&str; 2] = ["GPG_TTY", "TTY"];

/// What to share.
#[derive(Default)]
pub struct Wrap {
    pub name: Option<Name>,
    /// Empty for the user's shell.
    pub command: Vec<OsString>,
    /// In its place, a serial line, and the name for that if none is given.
    pub line: Option<(Serial, Name)>,
    pub quiet: bool,
    /// Whether it outlives the terminal.
    pub keep: bool,
    /// Whether it waits, unlisted, until the person shares it.
    pub standby: bool,
    /// Closed once the command has its copies.
    pub inherited: Option<Inherited>,
}

/// Runs a command in this terminal as a session, and returns its exit status; 0 if it was detached.
pub fn wrap(wrap: Wrap, launcher: &Launcher, settings: Settings) -> Result<i32> {
    let failed = |error| Error::failed("start the session's host", error);
    tty::check_wrappable()?;
    let tty = tty::Settings::of_input();
    let (has_keys, mode, prefix) = (tty.is_some(), settings.session.mode, settings.session.prefix);
    let program = Program::of(if wrap.command.is_empty() { vec![process::default_shell()] } else { wrap.command });
    let names_ours = |name: &&str| std::env::var_os(name).is_some_and(|value| tty::is_input(value.as_ref()));
    let program =
        Program { tty_variables: TTY_VARIABLES.into_iter().filter(names_ours).map(String::from).collect(), ..program };
    let (made, program) = wrap.line.map_or((program.name(), program), |(line, name)| (name, Program::on(line)));
    let quits = if program.line.is_some() { format!(", {prefix} q quits") } else { String::new() };
    let start = Start {
        revision: REVISION,
        home: settings.home.clone().into(),
        numbered: wrap.name.is_none(),
        name: wrap.name.unwrap_or(made),
        program,
        size: size(),
        origin: Origin::Wrap { tty, screen: tty::output_is_terminal(), keep: wrap.keep, standby: wrap.standby },
        settings: settings.session,
    };
    let (line, Begun { name, .. }) = launcher.start(&start, Some(tty::Output::open().map_err(failed)?))?;
    drop(wrap.inherited);
    let home = Home::open(&settings.home)?;
    let outer = Outer::find(&home, &name);
    let mut console = Console::new(line, &name, prefix, has_keys, outer).map_err(failed)?;
    if !wrap.quiet && !wrap.standby {
        let twice = console.around.as_ref().map_or_else(String::new, |_| format!("{prefix} "));
        let help = if has_keys { format!("; {twice}{prefix} ? for help{quits}") } else { String::new() };
        say(&format!("pairtty: sharing {name} (mode {mode}){help}"));
        home.is_stopped().then(|| say(&format!("pairtty: you have stopped all agents; {twice}{prefix} a resumes")));
    }

    let exit = console.run();
    if let Exit::Ended(_) = exit {
        // Whoever started us may count on the log being whole, and the name free, once we exit.
        let max_wait = console.quit.map_or(LEAVING, |(_, deadline)| deadline.saturating_duration_since(Instant::now()));
        console.events.wait_for_host(max_wait);
    }
    let (home, name) = match exit {
        Exit::Detached | Exit::HostGone if wrap.standby => after_standby(&home, name),
        _ => (home, name),
    };
    match (console.quit, exit) {
        (Some((status, _)), _) | (None, Exit::Ended(status)) => Ok(status),
        (None, Exit::Detached) => {
            say_detached(&name);
            Ok(0)
        }
        (None, Exit::Abandoned) => {
            say_abandoned(&name);
            Ok(0)
        }
        (None, Exit::HostGone) => {
            // Taking its name cleans up after it.
            drop(home.claim(&name));
            Err(host_killed(&name))
        }
    }
}
