//! Makes entries of a session's audit.

use std::fs::File;
use std::io::{BufRead, BufReader};

use super::catalog::Stored;
use crate::model::{HistoryEntry, Who};
use crate::store::Home;
use crate::store::audit::{Entry, audit_path};

fn entry(line: &[u8]) -> Option<HistoryEntry> {
    let Entry { time, event, by, kind, text, decision, note, exit_code, mode, file, .. } =
        serde_json::from_slice::<Entry>(line).ok().filter(|entry| !entry.is_too_new())?;
    let is_persons = |by: &str| by == HistoryEntry::PERSON && !["input", "exit", "file", "talk"].contains(&&*event);
    Some(HistoryEntry {
        time_ms: time.parse::<jiff::Timestamp>().ok()?.as_millisecond(),
        by: by.map(|by| if is_persons(&by) { by } else { Who::Agent(by).in_history() }),
        kind: event,
        tool: kind,
        text: text.or(mode.map(|mode| mode.to_string())),
        diff: file.and_then(|file| file.diff),
        decision,
        note,
        exit_code,
        ..HistoryEntry::default()
    })
}

/// Every entry of its audit, in order, and how many lines of that can't be read.
pub(super) fn events(home: &Home, session: &Stored) -> (Vec<HistoryEntry>, usize) {
    let (mut events, mut unread) = (Vec::new(), 0);
    if session.has_audit || !session.audit_parts.is_empty() {
        let path = audit_path(&session.log(home));
        let parts = session.audit_parts.iter().map(|part| path.with_added_extension(part.to_string()));
        let files = [path.clone()].into_iter().chain(parts).filter_map(|path| File::open(path).ok());
        for line in files.flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok)) {
            match entry(&line) {
                Some(event) => events.push(event),
                None => unread += 1,
            }
        }
    }
    (events, unread)
}

fn is_run(event: &HistoryEntry) -> bool {
    event.kind == "input" && matches!(event.tool.as_deref(), Some("run" | "spawn"))
}

/// Whether it says what no command and no other event does.
pub(super) fn is_news(event: &HistoryEntry) -> bool {
    let is_for_file = event.kind == "input" && event.tool.as_deref().is_some_and(|tool| tool.ends_with("_file"));
    event.kind != "exit" && !((is_run(event) || is_for_file) && event.decision.as_deref() == Some("allowed"))
}

/// The agents' commands, for a session that has no record of them.
pub(super) fn commands_among(events: &[HistoryEntry]) -> Vec<HistoryEntry> {
    let (mut commands, mut open) = (Vec::<HistoryEntry>::new(), None::<usize>);
    for event in events {
        let command = || HistoryEntry {
            kind: HistoryEntry::COMMAND.into(),
            time_ms: event.time_ms,
            by: event.by.clone(),
            command: event.text.clone(),
            exit_code: event.exit_code,
            ..HistoryEntry::default()
        };
        if is_run(event) && matches!(event.decision.as_deref(), Some("allowed" | "approved")) {
            open = Some(commands.len());
            commands.push(command());
        } else if event.kind == "exit" {
            // The audit has only the start of a long command's text at its end.
            let start = event.text.as_deref().unwrap_or_default().trim_end_matches('…');
            let is_its = |run: &HistoryEntry| run.command.as_deref().is_some_and(|text| text.starts_with(start));
            match open.take().filter(|&at| commands[at].by == event.by && is_its(&commands[at])) {
                Some(at) => commands[at].exit_code = event.exit_code,
                None => commands.push(command()),
            }
        }
    }
    commands
}
