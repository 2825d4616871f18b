//! `pairtty judge`.

use std::io::{BufRead, BufReader, Read};

use clap::{Arg, ArgMatches, Command};

use super::{print, text};
use crate::config::{self, Policy, Settings};
use crate::gate::Ruling;
use crate::judge::Language;
use crate::model::limits::INPUT_BYTES;
use crate::model::{Error, Name, Result, visible};

pub const NAME: &str = "judge";

pub fn command() -> Command {
    let prompt = Arg::new("prompt").long("prompt").value_name("KIND").default_value("shell").ignore_case(true);
    let session = Arg::new("session").long("session").value_name("NAME");
    let command = Arg::new("command").value_name("COMMAND").num_args(1..).trailing_var_arg(true);
    Command::new(NAME)
        .about("Say whether a command reads, changes, destroys or can't be told, and why. Nothing is run")
        .after_help("Your rules come first: deny and ask count as destroys, and allow as reads.")
        .arg(prompt.value_parser(Language::NAMED.map(|(name, _)| name)).help("What it would be typed at"))
        .arg(session.help("Also apply the rules for the session of this name"))
        .arg(command.help("The command [default: each line of standard input]"))
}

fn verdict(command: &str, language: Language, policy: &Policy) -> String {
    match command.len() {
        0..=INPUT_BYTES => visible(&Ruling::of(command, language, policy).summary()) + "\n",
        _ => format!("unknown: is longer than the {INPUT_BYTES} bytes that one call may type\n"),
    }
}

pub fn run(matches: &ArgMatches, settings: &Settings) -> Result<()> {
    let named =
        |(name, _): &(&str, Language)| text(matches, "prompt").is_some_and(|given| given.eq_ignore_ascii_case(name));
    let language = Language::NAMED.into_iter().find(named).map_or(Language::Shell, |(_, language)| language);
    let (rules, name) = (config::rules(&settings.home)?, text(matches, "session").map(Name::of_session).transpose()?);
    let policy = name.map_or_else(|| rules.general_policy(), |name| rules.policy(&name));
    if let Some(words) = matches.get_many::<String>("command") {
        let words: Vec<&str> = words.map(String::as_str).collect();
        return print(&verdict(&words.join(" "), language, &policy));
    }
    let (mut input, mut verdicts) = (BufReader::new(std::io::stdin()), String::new());
    let unreadable = |error| Error::failed("read standard input", error);
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(INPUT_BYTES as u64 + 3).read_until(b'\n', &mut line).map_err(unreadable)? == 0 {
            return print(&verdicts);
        } else if !line.ends_with(b"\n") && line.len() > INPUT_BYTES {
            input.skip_until(b'\n').map_err(unreadable)?;
        } else if line.contains(&0) {
            print(&verdicts)?;
            return Err(Error::bad_argument("standard input has a NUL byte, as UTF-16 does; save it as UTF-8"));
        }
        let line = String::from_utf8_lossy(&line);
        let commands = line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).split('\r');
        verdicts.extend(commands.map(|command| verdict(command, language, &policy)));
        // A program that waits for each answer gets it at once.
        if !input.buffer().contains(&b'\n') {
            print(&std::mem::take(&mut verdicts))?;
        }
    }
}
