//! `pairtty mcp`.

use clap::Command;

use crate::client::Client;
use crate::config::Settings;
use crate::mcp;
use crate::model::Result;
use crate::store::Home;
use crate::verbs::Agent;

pub const NAME: &str = "mcp";

pub fn command() -> Command {
    Command::new(NAME).about("Serve the shared terminals to an agent, over MCP on stdio")
}

pub fn run(settings: Settings) -> Result<()> {
    mcp::serve(Agent::new(Client::new(Home::open(&settings.home)?), settings.reader))
}
