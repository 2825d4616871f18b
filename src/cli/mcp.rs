//! `pairtty mcp`.

use clap::{Arg, ArgAction, ArgMatches, Command};

use super::switch;
use crate::client::Launcher;
use crate::config::Settings;
use crate::mcp::{self, Offer};
use crate::model::Result;
use crate::verbs::DIALECTS;

pub const NAME: &str = "mcp";

pub fn command() -> Command {
    let dialects: Vec<&str> = DIALECTS.iter().map(|dialect| dialect.name).collect();
    Command::new(NAME).about("Serve the shared terminals to an agent, over MCP on stdio").args([
        switch("read-only", "Serve only the tools that look"),
        switch("no-spawn", "Leave out spawn and copy_file, which reach this machine"),
        Arg::new("only")
            .long("only")
            .value_name("GLOB")
            .action(ArgAction::Append)
            .help("Hide the sessions whose names don't fit this, like 'web*'; can be given again"),
        Arg::new("dialect")
            .long("dialect")
            .value_name("TOOL")
            .value_parser(dialects)
            .help("Serve another tool's names and shapes"),
    ])
}

pub fn run(matches: &ArgMatches, settings: Settings) -> Result<()> {
    let offer = Offer {
        dialect: matches.get_one("dialect").cloned(),
        read_only: matches.get_flag("read-only"),
        no_spawn: matches.get_flag("no-spawn"),
        only: matches.get_many("only").into_iter().flatten().cloned().collect(),
    };
    mcp::serve(&offer, Launcher::Itself, settings)
}
