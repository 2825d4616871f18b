//! Starts a terminal on standby. Whatever goes wrong, the person gets their command.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

use super::say;
use super::wrap::{Wrap, wrap};
use crate::client::Launcher;
use crate::config::Settings;
use crate::model::{Code, Error, Result};
use crate::shell::Kind;
use crate::sys::{process, tty};
use crate::wire::start::{HOST_COMMAND, STANDBY};

/// Whether this process is within a session or another standby, which would get the prefix first.
pub fn is_nested() -> bool {
    // `su -` and `sudo -i` take the variables out.
    let is_host = |&pid: &u32| process::arguments(pid).get(1).is_some_and(|word| word == HOST_COMMAND);
    [STANDBY, "PAIRTTY_SESSION"].iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
        || process::lineage(std::process::id()).iter().any(is_host)
}

/// Runs the command on standby, and returns its exit status. Where that can't be, this process becomes the command.
pub fn standby(wanted: Wrap, settings: Result<Settings>) -> Result<i32> {
    let words = if wanted.command.is_empty() { vec![process::default_shell()] } else { wanted.command.clone() };
    if tty::Settings::of_input().is_some() && tty::output_is_terminal() && !is_nested() {
        let run = AssertUnwindSafe(|| wrap(wanted, &Launcher::Itself, settings?));
        let outcome = catch_unwind(run).unwrap_or_else(|_| Err(Error::new(Code::Unreachable, "it has panicked")));
        let is_shell =
            || Kind::interactive(&Vec::from_iter(words.iter().map(|word| word.to_string_lossy().into()))).is_some();
        match outcome {
            // The command may have run by then, and only a shell can run twice.
            Err(error) if error.code == Code::Unreachable && !is_shell() => return Err(error),
            Err(error) if error.code != Code::CannotStart => {
                say(&format!("pairtty: no standby here: {}", error.message))
            }
            outcome => return outcome,
        }
    }
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .env(STANDBY, std::env::var_os(STANDBY).filter(|outer| !outer.is_empty()).unwrap_or("off".into()));
    process::replace_with(command)
        .map_err(|error| Error::new(Code::CannotStart, format!("cannot start {:?}: {error}", words[0])))
}
