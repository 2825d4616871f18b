//! `pairtty attach`.

use clap::{ArgMatches, Command};

use super::{persons_session, session, switch, wrap};
use crate::config::Settings;
use crate::console;
use crate::model::Result;

pub const NAME: &str = "attach";

pub fn command() -> Command {
    Command::new(NAME)
        .about("Join a session from this terminal")
        .after_help(wrap::KEYS)
        .args([switch("read-only", "Only watch: type nothing, and leave the size alone").short('r'), session()])
}

pub fn run(matches: &ArgMatches, settings: &Settings) -> Result<u8> {
    let (name, client) = persons_session(matches, settings)?;
    console::attach(&client, &name, matches.get_flag("read-only"), settings.session.prefix)
        .map(crate::sys::process::exit_status)
}
