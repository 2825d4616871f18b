//! `pairtty wrap`.

use std::collections::HashMap;
use std::ffi::OsString;

use clap::{ArgMatches, Command};

use super::{cotty, new_name, switch, text, words};
use crate::client::Launcher;
use crate::config::Settings;
use crate::console::{self, Wrap};
use crate::model::Result;
use crate::sys::process::{self, Inherited};

pub const NAME: &str = "wrap";

pub const KEYS: &str = "\
Keys, after the prefix (ctrl-]):
  s       stop all agents, in every session; a resumes
  a       deny the agent's input; again, go back to the mode before
  c       confirm each input (ask mode), on or off
  v       review all but what only looks, on or off
  g, u    guard against what destroys; allow everything, on or off
  y, n    approve or decline what the agent asks
  Y, e    approve that exact text from now on; put it on the prompt to edit
  l, w    approve commands like it from now on; decline with a reason
  p       private, on or off: agents see nothing, and nothing is stored
  d       detach, and leave the session running
  ?       help
  ctrl-]  send ctrl-] itself";

pub fn command() -> Command {
    let command =
        Command::new(NAME).about("Run a command in this terminal, shared with agents").after_help(KEYS).args([
            new_name(),
            switch("quiet", "Don't print the first line").short('q'),
            switch("keep", "Leave the session running when this terminal closes"),
            switch("standby", "Share nothing and store nothing until ctrl-] p or m; see pairtty init")
                .conflicts_with("keep"),
            words(),
        ]);
    command.args(cotty::arguments())
}

pub fn run(matches: &ArgMatches, settings: Result<Settings>) -> Result<u8> {
    let settings = settings.and_then(|mut settings| cotty::apply(matches, &mut settings.session).map(|()| settings));
    let wrap = Wrap {
        name: text(matches, "name").map(str::parse).transpose()?,
        command: matches.get_many("command").into_iter().flatten().cloned().collect(),
        quiet: matches.get_flag("quiet"),
        keep: matches.get_flag("keep"),
        standby: matches.get_flag("standby"),
        line: None,
        inherited: Some(Inherited::take()),
    };
    let status =
        if wrap.standby { console::standby(wrap, settings) } else { console::wrap(wrap, &Launcher::Itself, settings?) };
    status.map(process::exit_status)
}

/// Does that if this program was called just as `pairtty init` has it called. It spares each shell's start the parser of
/// all other commands.
pub fn answer() -> Option<Result<u8>> {
    let words: Vec<OsString> = std::env::args_os().skip(1).collect();
    words.starts_with(&[NAME, "--standby", "--"].map(OsString::from)).then_some(())?;
    let matches = command().try_get_matches_from(words).ok()?;
    Some(run(&matches, Settings::load(&HashMap::new(), &process::variable)))
}
