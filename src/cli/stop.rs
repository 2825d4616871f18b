//! `pairtty stop`.

use clap::Command;

use super::{FAILED, print, switch};
use crate::client::{self, Client};
use crate::config::Settings;
use crate::model::Result;
use crate::store::Home;

pub const NAME: &str = "stop";

pub fn command() -> Command {
    Command::new(NAME)
        .about("Interrupt all agents and turn their input off, in every session")
        .after_help("Only the person ends that, with ctrl-] a in any session's terminal, or by setting a pane's mode.")
        .arg(switch("quiet", "Print nothing, unless a session doesn't answer").short('q'))
}

pub fn run(is_quiet: bool, settings: &Settings) -> Result<u8> {
    let client = Client::for_person(Home::open(&settings.home)?);
    let told = client::block_on(client.stop_agents())?;
    if !is_quiet || !told.missed.is_empty() {
        print(&format!("pairtty: agents stopped in {told}\n"))?;
    }
    Ok(if told.missed.is_empty() { 0 } else { FAILED })
}
