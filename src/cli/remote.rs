//! The person's commands for another machine's sessions, which ssh runs there.

use std::process::Stdio;

use clap::{ArgMatches, Command};

use super::{FAILED, print, report, text};
use crate::client::{self, ssh};
use crate::config::{Remote, Settings};
use crate::model::{Error, Result, visible};
use crate::shell::login;
use crate::sys::tty;

/// What ssh ends with when it has failed itself, and what a shell does for a program that it lacks.
const NOT_RUN: [i32; 3] = [255, 126, 127];

/// The words of `command` as they were given, but with `local` for its argument `id`.
fn words(command: &Command, matches: &ArgMatches, id: &str, local: &str, settings: &Settings) -> Vec<String> {
    let mut words = vec![command.get_name().to_owned()];
    // Unless it is given, the other machine's own setting counts.
    words.extend(text(matches, "mode").map(|_| format!("--mode={}", settings.session.mode)));
    for flag in command.get_arguments() {
        let (name, takes_value) = (flag.get_id().as_str(), flag.get_action().takes_values());
        words.extend(flag.get_long().and_then(|long| match takes_value {
            true => text(matches, name).map(|value| format!("--{long}={value}")),
            false => matches.get_flag(name).then(|| format!("--{long}")),
        }));
    }
    words.push("--".into());
    let given = |name: &str| if name == id { Some(local) } else { text(matches, name) };
    words.extend(command.get_positionals().filter_map(|place| given(place.get_id().as_str())).map(String::from));
    words.iter().map(|word| login::word(word)).collect()
}

/// Runs it on one machine, and gives its exit code. With `labelled`, each line that it prints starts with the host.
fn run_on(remote: &Remote, host: &str, words: &[String], terminal: bool, labelled: bool) -> Result<u8> {
    let mut ssh = ssh::command(remote, host, words, terminal);
    if !terminal {
        ssh.stdin(Stdio::null()).stderr(Stdio::piped()).stdout(if labelled {
            Stdio::piped()
        } else {
            Stdio::inherit()
        });
    }
    let output = ssh.spawn().and_then(|ssh| ssh.wait_with_output()).map_err(|error| ssh::cannot_run(remote, error))?;
    let (code, said) = (output.status.code(), String::from_utf8_lossy(&output.stderr));
    if !terminal && code.is_none_or(|code| NOT_RUN.contains(&code)) {
        return Err(ssh::failure(remote, host, code, &said));
    }
    print(
        &String::from_utf8_lossy(&output.stdout)
            .lines()
            .map(|line| format!("{host}/{}\n", visible(line)))
            .collect::<String>(),
    )?;
    said.lines().for_each(|line| eprintln!("{host}: {}", visible(line)));
    Ok(code.and_then(|code| code.try_into().ok()).unwrap_or(FAILED))
}

/// Runs `command` on the machines that its argument `id` names before a slash. None if it names none.
pub fn forward(command: &Command, matches: &ArgMatches, id: &str, settings: &Settings) -> Result<Option<u8>> {
    let Some((hosts, local)) =
        text(matches, id).and_then(|given| given.split_once('/')).filter(|(host, _)| !host.starts_with("tmux:"))
    else {
        return Ok(None);
    };
    let (remote, name, pattern) = (&settings.remote, command.get_name(), client::pattern(hosts)?);
    let named = || remote.hosts.iter().map(String::as_str);
    let chosen: Vec<&str> =
        named().filter(|&host| host == hosts || (name == super::mode::NAME && pattern.matches(host))).collect();
    if chosen.is_empty() {
        return Err(Remote::unnamed(hosts, named()));
    } else if name == super::attach::NAME || name == super::share::NAME {
        // The other machine can't see where this runs.
        super::check_is_person(name)?;
    }
    let terminal = name == super::attach::NAME;
    if terminal && (tty::Settings::of_input().is_none() || !tty::output_is_terminal()) {
        return Err(Error::bad_argument("attach needs a terminal; `pairtty log -f` follows the output without one"));
    }
    let words = &words(command, matches, id, local, settings);
    let run =
        |host| run_on(remote, host, words, terminal, name == super::mode::NAME).unwrap_or_else(|error| report(&error));
    Ok(std::thread::scope(|scope| {
        let runs: Vec<_> = chosen.into_iter().map(|host| scope.spawn(move || run(host))).collect();
        runs.into_iter().map(|run| run.join().unwrap_or(FAILED)).max()
    }))
}
