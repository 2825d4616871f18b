//! Each verb as a command, made from the table.

use std::io::{IsTerminal, Write};

use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::{Map, Value, json};

use super::{FAILED, NOT_FINISHED, files, history, ls, print, report, session, switch, text};
use crate::client::{self, Client, Launcher};
use crate::config::Settings;
use crate::model::{Error, Result};
use crate::shell::login;
use crate::store::Home;
use crate::verbs::{Agent, Answer, Kind, Param, Reader, Reply, Status, VERBS, Verb, status_line};

const EXIT_CODES: &str = "\
Text goes to stdout, and the status to stderr. Exit codes: 0 done, 124 not finished or timed out, 125 refused or \
failed, 2 bad usage. run exits with the command's own code.";

fn name(verb: &Verb) -> &'static str {
    match verb.name {
        "list_sessions" => "ls",
        "send_key" => "key",
        "read_file" => "cat",
        "edit_file" => "edit",
        "copy_file" => "cp",
        name => name,
    }
}

fn flag_name(param: &Param) -> String {
    param.name.replace('_', "-")
}

fn place_name(param: &Param) -> String {
    param.name.to_uppercase()
}

/// The flag for `param`, and its place among the words if it has one.
fn arguments(param: &Param) -> Vec<Arg> {
    if param.name == "session" {
        return vec![session()];
    }
    let flag = Arg::new(flag_name(param)).long(flag_name(param)).help(param.help).allow_hyphen_values(true);
    let flag = match param.kind {
        Kind::Count => flag.value_name("N"),
        Kind::Flag => flag
            .value_name("BOOL")
            .value_parser(["true", "false"])
            .hide_possible_values(true)
            .allow_hyphen_values(false),
        Kind::Text | Kind::Pattern => flag.value_name("TEXT"),
    };
    let place =
        Arg::new(place_name(param)).help(param.help).conflicts_with(flag_name(param)).allow_negative_numbers(true);
    match param.name {
        "name" => vec![flag.short('n')],
        // A model knows from its name what it is.
        "timeout_ms" if param.help.starts_with("Default") => vec![flag.help("Longest wait [default: --timeout]")],
        "env" => vec![flag.value_name("NAME=VALUE").help("A variable; can be given again").action(ArgAction::Append)],
        "enter" => {
            vec![flag.num_args(0..=1).default_missing_value("true"), switch("no-enter", "Don't press Enter after it")]
        }
        "image" => vec![Arg::new("png").long("png").value_name("FILE").help("Also write a picture of it to this file")],
        "failed" | "times" | "paste" | "style" | "sudo" | "undo" | "overwrite" | "wait" | "first" => {
            vec![flag.num_args(0..=1).require_equals(true).default_missing_value("true")]
        }
        "command" | "key" => vec![place.num_args(1..), flag.hide(true)],
        _ if param.positional => vec![place, flag.hide(true)],
        _ => vec![flag],
    }
}

pub fn command(verb: &Verb) -> Command {
    let about = verb.help.split_once(". ").map_or(verb.help.trim_end_matches('.'), |(first, _)| first);
    let reader = Arg::new("reader").long("reader").value_name("NAME");
    let command = Command::new(name(verb)).about(about).long_about(verb.help).after_help(EXIT_CODES);
    let own = files::own_arguments(verb);
    let params = verb.params.iter().filter(|param| own.is_empty() || !param.required);
    let command = command.args(params.flat_map(arguments)).args(&own).args([
        switch("json", "Print one JSON object"),
        reader.help("Be a reader of this name, with its own inputs and runs, and read only what is new"),
    ]);
    match verb.name {
        history::NAME => history::command(command),
        "list_sessions" => command.arg(switch("all", "Also list the sessions that have ended, with their ids")),
        _ => command,
    }
}

/// The tool's arguments that the command line gives.
fn given(verb: &Verb, matches: &ArgMatches) -> Map<String, Value> {
    let value = |param: &Param| {
        let words = matches.try_get_many::<String>(&place_name(param)).ok().flatten();
        let words: Vec<&str> = words.into_iter().flatten().map(String::as_str).collect();
        match (param.name, &words[..]) {
            ("enter", _) if matches.get_flag("no-enter") => Some("false".into()),
            ("env", _) => Some(matches.get_many::<String>("env")?.cloned().collect::<Vec<_>>().join("\n")),
            ("image", _) => text(matches, "png").map(|_| "true".into()),
            _ if verb.name == "copy_file" && param.required => None,
            (_, []) => text(matches, &flag_name(param)).map(String::from),
            // One word is a shell line. Several are a program and its arguments.
            ("command", [_, _, ..]) => Some(words.iter().map(|word| login::word(word)).collect::<Vec<_>>().join(" ")),
            _ => Some(words.join(" ")),
        }
    };
    verb.params.iter().filter_map(|param| Some((param.name.into(), value(param)?.into()))).collect()
}

fn show_progress(done: usize, total: usize) {
    let line = format!("{done} of {total} sessions are done");
    let _ = write!(std::io::stderr(), "\r{}\r", if done < total { line } else { " ".repeat(line.len()) });
}

fn call(verb: &Verb, matches: &ArgMatches, settings: Settings) -> Result<Answer> {
    if verb.name == history::NAME {
        let outcome = history::call(verb, given(verb, matches), matches, settings);
        return Ok(Answer { messages: Vec::new(), outcome });
    }
    let reader = text(matches, "reader").map_or(Ok(Reader::Command), |name| name.parse().map(Reader::Named));
    let reader = reader.map_err(|error| Error::bad_argument(format!("--reader: {}", error.message)))?;
    let settings = if verb.name == "spawn" { settings.no_looser_than_file()? } else { settings };
    let mut agent =
        Agent::new(Client::new(Home::open(&settings.home)?), Launcher::Itself, settings.without_ceiling(), reader);
    agent.progress = std::io::stderr().is_terminal().then_some(show_progress);
    let arguments = files::complete(verb, matches, given(verb, matches), &mut agent)?;
    let answer = client::block_on(async {
        let mut answer = verb.call(&agent, arguments).await;
        if let Ok(Reply::Json(listing)) = &mut answer.outcome
            && verb.name == "list_sessions"
            && matches.get_flag("all")
        {
            *listing = ls::with_ended(listing.take(), agent.client()).await?;
        }
        Ok(answer)
    })?;
    if let Some((png, file)) =
        answer.outcome.as_ref().ok().and_then(Reply::png).and_then(|png| Some((png, text(matches, "png")?)))
    {
        let failed =
            |error| Error::bad_argument(format!("--png: {file} can't be written ({error}); give another file"));
        std::fs::write(file, png).map_err(failed)?;
    }
    Ok(answer)
}

/// `sought` says that the call had a pattern to wait for.
fn exit_code(status: Status, is_run: bool, sought: bool) -> u8 {
    match status {
        Status::Ok | Status::Matched | Status::Idle | Status::Message => 0,
        Status::Timeout | Status::Running | Status::NeedsInput | Status::Suspended => NOT_FINISHED,
        Status::SyntaxError | Status::CutOff | Status::Partial { refused: true, .. } => FAILED,
        Status::Partial { unfinished: true, .. } => NOT_FINISHED,
        Status::Partial { .. } => 1,
        Status::Prompt if is_run => 0,
        _ if is_run => status.exit_code().and_then(|code| u8::try_from(code).ok()).unwrap_or(FAILED),
        // What it waited for can no longer come.
        Status::Exit(_) | Status::Ended(_) | Status::Prompt if sought => FAILED,
        Status::Exit(_) | Status::Ended(_) | Status::Prompt => 0,
    }
}

pub fn run(command: &str, matches: &ArgMatches, settings: Result<Settings>) -> Result<u8> {
    let verb =
        VERBS.iter().find(|verb| name(verb) == command).ok_or_else(|| Error::failed("find the command", command))?;
    let as_json = matches.get_flag("json");
    let answer = settings.and_then(|settings| call(verb, matches, settings)).unwrap_or_else(Answer::from);
    let messages = answer.json();
    let with_messages = |mut object: Value| {
        messages.iter().for_each(|messages| object["messages_from_the_person"] = messages.clone());
        format!("{object}\n")
    };
    match answer.outcome {
        _ if as_json => {}
        Ok(Reply::Text { status: Status::Message, .. }) => print(&answer.lead())?,
        // They are no part of a command's output, or of a file.
        _ => drop(write!(std::io::stderr(), "{}", answer.lead())),
    }
    match answer.outcome {
        Ok(Reply::Text { text, status, notes, session, groups, .. }) => {
            if as_json {
                let (text, word, code) = (text.strip_suffix('\n').unwrap_or(&text), status.word(), status.exit_code());
                let session = session.map(String::from).or(matches.try_get_one("session").ok().flatten().cloned());
                let mut object =
                    json!({"text": text, "status": word, "exit_code": code, "notes": notes, "session": session});
                if !groups.is_empty() {
                    object["groups"] = groups.into();
                }
                print(&with_messages(object))?;
            } else {
                print(&files::as_printed(verb, &text, &notes))?;
                let _ = writeln!(std::io::stderr(), "{}", status_line(status, &notes));
            }
            let sought = matches
                .try_get_one::<String>("wait-for")
                .is_ok_and(|pattern| pattern.is_some_and(|text| !text.is_empty()));
            Ok(exit_code(status, verb.name == "run", sought || verb.name == "talk"))
        }
        Ok(Reply::Json(listing)) if command == "ls" && !as_json => {
            ls::show(&listing, matches.get_flag("all")).map(|()| 0)
        }
        Ok(Reply::Json(value)) if !as_json => print(&format!("{value:#}\n")).map(|()| 0),
        Ok(Reply::Json(value)) => print(&with_messages(value)).map(|()| 0),
        Ok(reply) => print(&format!("{reply}\n")).map(|()| 0),
        Err(error) => {
            let Error { code, message, .. } = &error;
            let object = json!({"text": "", "status": "error", "exit_code": null, "code": code, "message": message});
            as_json.then(|| print(&with_messages(object))).transpose()?;
            Ok(report(&error))
        }
    }
}
