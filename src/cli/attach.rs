//! `pairtty attach`.

use clap::{ArgMatches, Command};

use super::{session, switch, text, wrap};
use crate::client::Client;
use crate::config::Settings;
use crate::console;
use crate::model::Result;
use crate::store::Home;

pub const NAME: &str = "attach";

pub fn command() -> Command {
    Command::new(NAME)
        .about("Join a session from this terminal")
        .after_help(wrap::KEYS)
        .args([switch("read-only", "Only watch: type nothing, and leave the size alone").short('r'), session()])
}

pub fn run(matches: &ArgMatches, settings: &Settings) -> Result<u8> {
    let name = text(matches, "session").unwrap_or_default().parse()?;
    let client = Client::for_person(Home::open(&settings.home)?);
    console::attach(&client, &name, matches.get_flag("read-only")).map(|status| status as u8)
}
