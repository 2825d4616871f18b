//! `pairtty completions`, and the answers that its scripts ask this program for.

use std::collections::HashMap;

use clap::{Arg, ArgMatches, Command};
use clap_complete::env::Shells;
use clap_complete::{CompleteEnv, CompletionCandidate};

use crate::config::Settings;
use crate::model::{Error, Result};
use crate::store::Home;

pub const NAME: &str = "completions";

/// Set when a shell asks.
const VARIABLE: &str = "PAIRTTY_COMPLETE";

pub fn command() -> Command {
    let shells: Vec<&str> = Shells::builtins().0.iter().map(|shell| shell.name()).collect();
    Command::new(NAME)
        .about("Print the script that completes commands, flags and session names")
        .after_help(
            "In ~/.bashrc:                   source <(pairtty completions bash)\n\
             In ~/.zshrc, after compinit:    source <(pairtty completions zsh)\n\
             In ~/.config/fish/config.fish:  pairtty completions fish | source",
        )
        .arg(Arg::new("shell").value_name("SHELL").required(true).value_parser(shells))
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let (shells, mut script) = (Shells::builtins(), Vec::new());
    let shell = shells.completer(super::text(matches, "shell").unwrap_or_default());
    let written = shell.map(|shell| shell.write_registration(VARIABLE, "pairtty", "pairtty", "pairtty", &mut script));
    written.transpose().map_err(|error| Error::failed("write the script", error))?;
    super::print(&String::from_utf8_lossy(&script))
}

/// Prints the completions, if a shell is asking for them. Says whether one is.
pub fn answer(command: fn() -> Command) -> bool {
    let folder = std::env::current_dir().ok();
    CompleteEnv::with_factory(command)
        .var(VARIABLE)
        .try_complete(std::env::args_os(), folder.as_deref())
        .unwrap_or(true)
}

/// The sessions of the home folder that the line being completed names, or else of the usual one.
pub fn sessions() -> Vec<CompletionCandidate> {
    let given = std::env::args_os().skip_while(|word| word != "--home").nth(1);
    let flags: HashMap<_, _> = given.map(|home| ("home", home)).into_iter().collect();
    let settings = Settings::load(&flags, &crate::sys::process::variable).ok();
    let home = settings.filter(|settings| settings.home.is_dir()).and_then(|settings| Home::open(&settings.home).ok());
    let live = |home: Home| home.names().into_iter().filter(move |name| home.is_alive(name));
    home.into_iter().flat_map(live).map(|name| CompletionCandidate::new(name.as_str())).collect()
}
