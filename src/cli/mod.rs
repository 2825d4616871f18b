//! The command line: its arguments, a file for each command, and the exit codes.

mod attach;
mod audit;
mod completions;
mod cotty;
mod doctor;
mod events;
mod files;
mod help;
mod history;
mod hook;
mod init;
mod judge;
mod log;
mod ls;
mod markdown;
mod mask;
mod mcp;
mod mode;
mod prune;
#[cfg(test)]
mod reference;
mod remote;
mod serial;
mod serve;
mod setup;
mod share;
mod stop;
mod undo;
mod verb;
mod web;
mod wrap;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use clap_complete::ArgValueCandidates;

use crate::client::Client;
use crate::config::{LISTS, SETTINGS, Setting, Settings};
use crate::host;
use crate::model::{Code, Error, Name, Result};
use crate::relay;
use crate::store::Home;
use crate::sys::process;
use crate::tmux::Server;
use crate::verbs::VERBS;
use crate::wire;
use crate::wire::start::{HOST_COMMAND, SPAWNED};

const BAD_USAGE: u8 = 2;
const NOT_FINISHED: u8 = 124;
const FAILED: u8 = 125;
const CANNOT_START: u8 = 127;

fn flag(setting: &Setting) -> Arg {
    let flag = Arg::new(setting.name).long(setting.name).global(true).help_heading("Settings");
    let flag = flag.value_parser(value_parser!(OsString));
    let flag = if LISTS.contains(&setting.name) { flag.action(ArgAction::Append) } else { flag };
    match setting.value {
        Some(value) => flag.value_name(value).allow_hyphen_values(true).help(match setting.default {
            "" => setting.help.into(),
            default => format!("{} [default: {default}]", setting.help),
        }),
        None => flag.num_args(0).default_missing_value("true").help(setting.help),
    }
}

fn switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
}

/// The name of a session that exists.
fn session() -> Arg {
    let name = Arg::new("session").value_name("NAME").required(true).help("The session");
    name.add(ArgValueCandidates::new(completions::sessions))
}

/// The name of one that is to be started.
fn new_name() -> Arg {
    let name = Arg::new("name").short('n').long("name").value_name("NAME").allow_hyphen_values(true);
    name.help("The session's name [default: made from the command]")
}

/// The command of one that is to be started.
fn words() -> Arg {
    let words = Arg::new("command").value_name("CMD").num_args(1..).trailing_var_arg(true);
    words
        .value_parser(value_parser!(OsString))
        .help("The command and its arguments, passed as they are [default: your shell]")
}

/// The session that a command of the person's names, and their client for it.
fn persons_session(matches: &ArgMatches, settings: &Settings) -> Result<(Name, Client)> {
    let (name, home) = (Name::of_session(text(matches, "session").unwrap_or_default())?, Home::open(&settings.home)?);
    let client = Client::for_person_at(home, &name, Server::find(settings.tmux_socket.as_deref()).key());
    Ok((name, client))
}

/// Refuses to `act` for the person where an agent could be typing.
fn check_is_person(act: &str) -> Result<()> {
    if process::lineage(std::process::id()).iter().any(|&pid| process::has_variable(pid, SPAWNED)) {
        let message =
            format!("you can't {act} from within a session that an agent spawned; use a terminal of your own");
        return Err(Error::new(Code::Denied, message));
    }
    Ok(())
}

fn text<'a>(matches: &'a ArgMatches, id: &str) -> Option<&'a str> {
    matches.get_raw(id)?.next_back()?.to_str()
}

/// Prints to stdout. A reader that has had enough is no failure.
fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()).and_then(|()| std::io::stdout().flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(Error::failed("print", error)),
        _ => Ok(()),
    }
}

fn without_subcommands() -> Command {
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
}

fn command() -> Command {
    without_subcommands()
        .subcommands([wrap::command(), serial::command(), share::command(), attach::command(), web::command()])
        .subcommand(mcp::command())
        .subcommand(setup::command())
        .subcommands(VERBS.iter().map(verb::command))
        .subcommands([
            undo::command(),
            mode::command(),
            stop::command(),
            judge::command(),
            events::command(),
            log::command(),
            mask::command(),
            prune::command(),
            doctor::command(),
        ])
        .subcommands([serve::command(), hook::command(), init::command(), completions::command()])
        .subcommand(
            Command::new(wire::relay::COMMAND).about("Serve this machine's sessions to --remote, on stdio").hide(true),
        )
}

fn settings(matches: &ArgMatches) -> Result<Settings> {
    // Only a list can have several values.
    let given =
        |setting: &Setting| Some((setting.name, matches.get_raw(setting.name)?.collect::<Vec<_>>().join(",".as_ref())));
    let flags: HashMap<_, _> = SETTINGS.iter().filter_map(given).collect();
    Settings::load(&flags, &crate::sys::process::variable)
}

fn run(matches: &ArgMatches) -> Result<u8> {
    let Some((name, matches)) = matches.subcommand() else { return Ok(BAD_USAGE) };
    let for_sessions = match name {
        attach::NAME => Some((attach::command(), "session")),
        log::NAME => Some((log::command(), "session")),
        mode::NAME => Some((mode::command(), "session")),
        share::NAME => Some((share::command(), "target")),
        _ => None,
    };
    if let Some((command, id)) = for_sessions
        && let Some(code) = remote::forward(&command, matches, id, &settings(matches)?)?
    {
        return Ok(code);
    }
    match name {
        wire::relay::COMMAND => relay::serve(settings(matches)?).map(|()| 0),
        wrap::NAME => wrap::run(matches, settings(matches)),
        serial::NAME => serial::run(matches, settings(matches)?),
        share::NAME => share::run(matches, &settings(matches)?).map(|()| 0),
        attach::NAME => attach::run(matches, &settings(matches)?),
        web::NAME => web::run(matches, &settings(matches)?).map(|()| 0),
        mcp::NAME => mcp::run(matches, settings(matches)?).map(|()| 0),
        setup::NAME => setup::run(matches, &settings(matches)?),
        log::NAME => log::run(matches, &settings(matches)?).map(|()| 0),
        events::NAME => events::run(matches, settings(matches)?).map(|()| 0),
        mask::NAME => mask::run(&settings(matches)?).map(|()| 0),
        judge::NAME => judge::run(matches, &settings(matches)?).map(|()| 0),
        mode::NAME => mode::run(matches, &settings(matches)?),
        stop::NAME => stop::run(matches.get_flag("quiet"), &settings(matches)?),
        undo::NAME => undo::run(matches, settings(matches)?),
        prune::NAME => prune::run(matches, &settings(matches)?),
        doctor::NAME => doctor::run(settings(matches)),
        serve::NAME => serve::run(matches, settings(matches)?),
        hook::NAME => hook::run(matches).map(|()| 0),
        init::NAME => init::run(matches).map(|()| 0),
        completions::NAME => completions::run(matches).map(|()| 0),
        _ => verb::run(name, matches, settings(matches)),
    }
}

/// Says what went wrong, and gives the exit code for it.
fn report(error: &Error) -> u8 {
    let _ = writeln!(std::io::stderr(), "pairtty: {error}");
    if error.code == Code::BadArgument { BAD_USAGE } else { FAILED }
}

pub fn main() -> ExitCode {
    // A host has no use for the parser, which would only cost it time and memory.
    let outcome = if std::env::args_os().nth(1).is_some_and(|first| first == HOST_COMMAND) {
        host::run().map(|()| 0)
    } else if let Some(outcome) = init::answer().map(|printed| printed.map(|()| 0)).or_else(wrap::answer) {
        outcome
    } else if completions::answer(command) {
        Ok(0)
    } else {
        // Declaring the other commands would be a good part of the server's start.
        let is_server = std::env::args_os().nth(1).is_some_and(|first| first == mcp::NAME);
        let parser = if is_server { without_subcommands().subcommand(mcp::command()) } else { command() };
        parser.try_get_matches().map_or_else(
            |usage| {
                let usage = help::in_full(usage, command);
                let _ = usage.print();
                Ok(if usage.use_stderr() { BAD_USAGE } else { 0 })
            },
            |matches| run(&matches),
        )
    };
    let code = outcome.unwrap_or_else(|error| match report(&error) {
        _ if error.code == Code::CannotStart => CANNOT_START,
        code => code,
    });
    code.into()
}
