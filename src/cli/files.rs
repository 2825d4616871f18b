//! What `cat`, `edit` and `cp` have beyond their tools' arguments.

use std::io::{IsTerminal, Write};

use clap::{Arg, ArgMatches};
use serde_json::{Map, Value};

use super::text;
use crate::model::{Error, NO_LAST_NEWLINE, Name, Progress, Result, visible};
use crate::verbs::{Agent, Verb};

/// A copy is waited for until it ends, unless it is given a time.
const YEAR_MS: u64 = 365 * 24 * 3600 * 1000;

const BAR_CELLS: usize = 30;

/// The words of `cp`, which stand for its tool's required arguments.
pub fn own_arguments(verb: &Verb) -> Vec<Arg> {
    let word = |name, help| Arg::new(name).required(true).help(help);
    match verb.name {
        "copy_file" => {
            vec![word("FROM", "A file of this machine, or NAME:PATH in a session"), word("TO", "The other of those")]
        }
        _ => Vec::new(),
    }
}

/// The session and the path, if `word` has them. A pane's or a window's name has a colon of its own, and `C:\` is a drive.
fn in_session(word: &str) -> Option<(&str, &str)> {
    let split = |(at, _)| Some((&word[..at], &word[at + 1..])).filter(|(name, _)| Name::of_session(name).is_ok());
    let (name, path) = word.match_indices(':').take(2).filter_map(split).last()?;
    let is_local = word.starts_with(['.', '/']) || (name.len() == 1 && path.starts_with('\\'));
    (!is_local).then_some((name, path))
}

/// Shows a copy's bytes so far on stderr. A total of 0 erases that.
fn show_progress(done: usize, total: usize) {
    let filled = (BAR_CELLS * done).checked_div(total).map(|cells| cells.min(BAR_CELLS));
    let progress = Progress { done: done as u64, total: if total > 1 { total as u64 } else { 0 } };
    let bar = filled.map(|cells| format!("[{}{}] {progress}", "#".repeat(cells), " ".repeat(BAR_CELLS - cells)));
    let _ = write!(std::io::stderr(), "\r{}\x1b[K", bar.unwrap_or_default());
}

/// Adds what a file tool's command line gives in its own way.
pub fn complete(
    verb: &Verb,
    matches: &ArgMatches,
    mut arguments: Map<String, Value>,
    agent: &mut Agent,
) -> Result<Map<String, Value>> {
    if verb.name.ends_with("_file") {
        agent.progress = agent.progress.map(|_| show_progress as fn(usize, usize));
    }
    if verb.name == "copy_file" {
        let [from, to] = ["FROM", "TO"].map(|id| text(matches, id).unwrap_or_default());
        let ((session, path), local, direction) = match (in_session(from), in_session(to)) {
            (None, Some(far)) => (far, from, "put"),
            (Some(far), None) => (far, to, "get"),
            _ => {
                return Err(Error::bad_argument(
                    "give one file as NAME:PATH, and one of this machine; start that with ./ if it has a colon",
                ));
            }
        };
        let path = if path.is_empty() { "." } else { path };
        let given = [("session", session), ("path", path), ("local", local), ("direction", direction)];
        arguments.extend(given.map(|(name, value)| (name.into(), value.into())));
        arguments.entry("timeout_ms").or_insert(YEAR_MS.into());
    }
    Ok(arguments)
}

/// A result's `text` as it is printed. A pipe gets a file's very bytes, and a terminal nothing that would act on it.
pub fn as_printed(verb: &Verb, text: &str, notes: &[impl ToString]) -> String {
    match verb.name {
        "read_file" if std::io::stdout().is_terminal() => {
            text.lines().map(|line| line.split('\t').map(visible).collect::<Vec<_>>().join("\t") + "\n").collect()
        }
        "read_file" if notes.iter().any(|note| note.to_string() == NO_LAST_NEWLINE) => {
            text.trim_end_matches('\n').into()
        }
        _ => text.into(),
    }
}
