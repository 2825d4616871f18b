//! `pairtty wrap`.

use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::config::Settings;
use crate::console::{self, Wrap};
use crate::model::Result;

pub const NAME: &str = "wrap";

pub fn command() -> Command {
    Command::new(NAME)
        .about("Run a command in this terminal, shared with agents")
        .after_help("Keys, after the prefix (ctrl-]):\n  a       turn agent input off, or on again\n  ?       help\n  ctrl-]  send ctrl-] itself")
        .args([
            Arg::new("name")
                .short('n')
                .long("name")
                .value_name("NAME")
                .allow_hyphen_values(true)
                .help("The session's name [default: made from the command]"),
            Arg::new("quiet").short('q').long("quiet").action(ArgAction::SetTrue).help("Don't print the first line"),
            Arg::new("command")
                .value_name("CMD")
                .num_args(1..)
                .trailing_var_arg(true)
                .value_parser(value_parser!(OsString))
                .help("The command and its arguments, passed as they are [default: your shell]"),
        ])
}

pub fn run(matches: &ArgMatches, settings: Settings) -> Result<u8> {
    let wrap = Wrap {
        name: matches.get_one::<String>("name").map(|name| name.parse()).transpose()?,
        command: matches.get_many("command").into_iter().flatten().cloned().collect(),
        quiet: matches.get_flag("quiet"),
    };
    console::wrap(wrap, settings).map(|status| status as u8)
}
