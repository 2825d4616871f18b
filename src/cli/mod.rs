//! The command line: its arguments, a file for each command, and the exit codes.

mod hook;
mod mcp;
mod wrap;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, value_parser};

use crate::config::{SETTINGS, Setting, Settings};
use crate::console::HOST_COMMAND;
use crate::host;
use crate::model::{Code, Result};

const BAD_USAGE: u8 = 2;
const FAILED: u8 = 125;
const CANNOT_START: u8 = 127;

fn flag(setting: &Setting) -> Arg {
    let flag = Arg::new(setting.name).long(setting.name).global(true).help_heading("Settings");
    let flag = flag.value_parser(value_parser!(OsString));
    match setting.value {
        Some(value) => flag
            .value_name(value)
            .allow_hyphen_values(true)
            .help(format!("{} [default: {}]", setting.help, setting.default)),
        None => flag.num_args(0).default_missing_value("true").help(setting.help),
    }
}

fn command() -> Command {
    Command::new("pairtty")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .after_help(
            "Each setting can also be a variable (PAIRTTY_READ_MAX) or a line of config.toml in the home folder.",
        )
        .subcommand_required(true)
        .arg_required_else_help(true)
        .args_override_self(true)
        .args(SETTINGS.iter().map(flag))
        .subcommands([wrap::command(), mcp::command(), hook::command(), Command::new(HOST_COMMAND).hide(true)])
}

fn settings(matches: &ArgMatches) -> Result<Settings> {
    let given = |setting: &Setting| Some((setting.name, matches.get_one::<OsString>(setting.name)?.clone()));
    let flags: HashMap<_, _> = SETTINGS.iter().filter_map(given).collect();
    Settings::load(&flags, &|name| std::env::var_os(name))
}

fn run(matches: &ArgMatches) -> Result<u8> {
    match matches.subcommand() {
        Some((wrap::NAME, matches)) => wrap::run(matches, settings(matches)?),
        Some((mcp::NAME, matches)) => mcp::run(settings(matches)?).map(|()| 0),
        Some((hook::NAME, matches)) => hook::run(matches).map(|()| 0),
        _ => host::run().map(|()| 0),
    }
}

pub fn main() -> ExitCode {
    let code = match command().try_get_matches() {
        Err(usage) => {
            let _ = usage.print();
            if usage.use_stderr() { BAD_USAGE } else { 0 }
        }
        Ok(matches) => run(&matches).unwrap_or_else(|error| {
            let _ = writeln!(std::io::stderr(), "pairtty: {error}");
            match error.code {
                Code::BadArgument => BAD_USAGE,
                Code::CannotStart => CANNOT_START,
                _ => FAILED,
            }
        }),
    };
    code.into()
}
