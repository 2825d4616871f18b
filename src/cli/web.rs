//! `pairtty web`.

use std::io::Write;

use clap::{Arg, ArgMatches, Command, value_parser};

use super::{check_is_person, print, switch};
use crate::config::Settings;
use crate::model::Result;
use crate::store::Home;
use crate::web;

pub const NAME: &str = "web";

pub fn command() -> Command {
    let port = Arg::new("port").long("port").value_name("PORT").value_parser(value_parser!(u16));
    Command::new(NAME)
        .about("Watch, type and approve in a browser")
        .after_help("It listens on 127.0.0.1 only. Whoever has the address that it prints acts as you.")
        .arg(port.help("The port [default: a free one]"))
        .arg(switch("read-only", "Serve a page that can only watch"))
        .arg(switch("stdio", "Serve this machine's sessions to another's page, on stdio").hide(true))
}

pub fn run(matches: &ArgMatches, settings: &Settings) -> Result<()> {
    check_is_person("serve the page")?;
    let (home, read_only) = (Home::open(&settings.home)?, matches.get_flag("read-only"));
    if matches.get_flag("stdio") {
        return web::serve_stdio(home, read_only);
    }
    let port = matches.get_one("port").copied().unwrap_or(0);
    web::serve(home, settings.remote.clone(), port, read_only, |address| {
        let _ = writeln!(std::io::stderr(), "Open this in a browser, and keep it to yourself. Ctrl-C stops the page.");
        print(&format!("{address}\n"))
    })
}
