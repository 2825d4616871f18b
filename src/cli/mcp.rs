//! `pairtty mcp`.

use std::io::Write;
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Command};

use super::{print, switch, text};
use crate::client::Launcher;
use crate::config::Settings;
use crate::mcp::{self, Offer};
use crate::model::{Address, Error, Result};
use crate::verbs::{self, DIALECTS};

pub const NAME: &str = "mcp";

pub fn command() -> Command {
    let dialects: Vec<&str> = DIALECTS.iter().map(|dialect| dialect.name).collect();
    Command::new(NAME).about("Serve the shared terminals to an agent, over MCP on stdio or HTTP").args([
        Arg::new("listen")
            .long("listen")
            .value_name("ADDRESS")
            .help("Serve HTTP at 127.0.0.1:PORT or unix:PATH, to whoever has the token; port 0 takes a free one"),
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

fn address(given: &str) -> Result<Address> {
    let given = given.trim();
    match given.parse().or_else(|_| format!("tcp:{given}").parse()) {
        Ok(Address::Unix(path)) => std::path::absolute(verbs::expanded(&path))
            .map(Address::Unix)
            .map_err(|error| Error::failed("find this folder", error)),
        Ok(port) => Ok(port),
        Err(_) => Err(Error::bad_argument(format!(
            "--listen: {given:?} is not 127.0.0.1:PORT or unix:PATH; from another machine, reach one of those through ssh"
        ))),
    }
}

fn announce(offer: &Offer, address: &Address, token: &Path) -> Result<()> {
    let mut advice = format!("Clients send the header Authorization: Bearer TOKEN, which is in {}\n", token.display());
    if !offer.read_only && !offer.no_spawn {
        advice += "Whoever has it can start programs and copy files here as you; --no-spawn leaves that out.\n";
    }
    let shown = match address {
        Address::Tcp(port) => format!("http://127.0.0.1:{port}/mcp"),
        Address::Unix(_) => {
            advice += "Through this socket they ask for http://localhost/mcp\n";
            address.to_string()
        }
    };
    let _ = std::io::stderr().write_all(advice.as_bytes());
    print(&format!("{shown}\n"))
}

pub fn run(matches: &ArgMatches, settings: Settings) -> Result<()> {
    let offer = Offer {
        dialect: matches.get_one("dialect").cloned(),
        read_only: matches.get_flag("read-only"),
        no_spawn: matches.get_flag("no-spawn"),
        only: matches.get_many("only").into_iter().flatten().cloned().collect(),
    };
    let Some(given) = text(matches, "listen") else { return mcp::serve(&offer, Launcher::Itself, settings) };
    mcp::listen(&offer, address(given)?, Launcher::Itself, settings, |address, token| announce(&offer, address, token))
}
