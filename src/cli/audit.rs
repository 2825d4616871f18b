//! What `pairtty log --audit` prints.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use crate::model::{Code, Error, Name, Result, Who, visible};
use crate::store::{Contents, Entry, audit_path, parts_of};

/// The sizes and hashes of a file tool's entry.
fn sizes(entry: &Entry) -> String {
    let one = |label, contents: &Option<Contents>| {
        let Some(Contents { size, sha256 }) = contents else { return String::new() };
        let hash = sha256.as_deref().map(|hash| format!(", sha256 {}", visible(hash.get(..12).unwrap_or(hash))));
        format!("; {label} {size} bytes{}", hash.unwrap_or_default())
    };
    entry.file.iter().map(|file| one("found", &file.before) + &one("new", &file.after)).collect()
}

fn readable(entry: &Entry) -> String {
    let said = |field: &Option<String>| visible(field.as_deref().unwrap_or_default());
    let (text, code) = (said(&entry.text), entry.exit_code.map_or("unknown".into(), |code| code.to_string()));
    let (what, more) = match entry.event.as_str() {
        "input" => (said(&entry.decision), format!("{} {text}", said(&entry.kind))),
        "exit" => (format!("exit {code}"), text),
        "file" => (said(&entry.decision), format!("{} {text}{}", said(&entry.kind), sizes(entry))),
        "end" => (format!("ended {code}"), String::new()),
        "mode" => ("mode".into(), entry.mode.map(|mode| mode.to_string()).unwrap_or_default()),
        other => (visible(other), text),
    };
    let by = entry.by.clone().map(|by| Who::Agent(by).label()).unwrap_or_default();
    let time = visible(entry.time.get(..19).unwrap_or(&entry.time)).replace('T', " ");
    let note = entry.note.as_deref().map(|note| format!("  ({})", visible(note))).unwrap_or_default();
    format!("{time}Z  {by:<14}  {what:<9}  {}{note}", more.trim_end()).trim_end().to_owned() + "\n"
}

/// Prints the audit that goes with the `log` of the session `name`. The outer error is ours, and the inner one stdout's.
pub fn show(log: Option<PathBuf>, name: &Name) -> Result<io::Result<()>> {
    let no_log =
        || Error::new(Code::NoSession, format!("no session named {name} has a log, and so none has an audit file"));
    let path = audit_path(&log.ok_or_else(no_log)?);
    let parts = parts_of(&path);
    if parts.is_empty() && !path.exists() {
        return Ok(writeln!(io::stderr(), "No agent has acted in {name}."));
    }
    let mut next = 0;
    for (number, path) in Some((0, path)).filter(|(_, path)| path.exists()).into_iter().chain(parts) {
        let is_after_gap = std::mem::replace(&mut next, number + 1) < number;
        let gap = if is_after_gap { "[pairtty: entries that are no longer kept are missing here]\n" } else { "" };
        let printed = print_file(&path, gap)?;
        if printed.is_err() {
            return Ok(printed);
        }
    }
    Ok(Ok(()))
}

/// Prints `lead`, and one file's entries.
fn print_file(path: &Path, lead: &str) -> Result<io::Result<()>> {
    let failed = |error| Error::failed(format_args!("read {}", path.display()), error);
    let file = File::open(path).map_err(failed)?;
    if let Err(error) = io::stdout().write_all(lead.as_bytes()) {
        return Ok(Err(error));
    }
    for (line, number) in BufReader::new(file).split(b'\n').zip(1..) {
        let shown = match serde_json::from_slice::<Entry>(&line.map_err(failed)?) {
            Ok(entry) if entry.is_too_new() => format!("[pairtty: line {number} takes a newer pairtty]\n"),
            Ok(entry) => readable(&entry),
            Err(_) => format!("[pairtty: line {number} is damaged]\n"),
        };
        if let Err(error) = io::stdout().write_all(shown.as_bytes()) {
            return Ok(Err(error));
        }
    }
    Ok(Ok(()))
}
