//! Puts history's entries into the words of a page's timeline.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::visit::Visit;
use crate::client::offload;
use crate::model::{Code, Cursor, HistoryEntry, LineNo, Query, Result, Timed, visible};
use crate::store::Stored;

/// A page has a few hundred entries of the usual size.
const PAGE_BYTES: usize = 24 << 10;
const SEARCH_MS: u64 = 20_000;

/// An approval that is further from a command of the same text may be another run's, and stays an entry of its own.
const AUDITED_WITHIN_MS: u64 = 2000;

#[derive(Deserialize)]
pub struct Wanted {
    /// An id. Without one, it is for all sessions.
    session: Option<String>,
    /// Plain text, in any case.
    search: String,
    failed: bool,
    until: Option<Cursor>,
}

#[derive(Serialize)]
struct Entry {
    /// The same each time that it is given.
    key: String,
    session: String,
    name: String,
    cursor: Cursor,
    /// Whether its time is only its session's start.
    untimed: bool,
    by: String,
    verb: String,
    lines: Vec<String>,
    diff: Vec<String>,
    /// The first lines of its output that the search has found.
    matches: Vec<String>,
    place: String,
    note: String,
    outcome: String,
    has_failed: bool,
    duration_ms: Option<u64>,
    from_line: Option<LineNo>,
    to_line: Option<LineNo>,
    /// Only among all sessions. The news says it of the chosen one.
    is_recorded: bool,
}

/// The lines of `text`, with what can't be seen spelt out.
pub fn lines_of(text: &str) -> Vec<String> {
    text.split_terminator('\n').map(|line| visible(&line.replace('\t', "    "))).collect()
}

/// What has come of it, and whether that is a failure.
fn outcome(entry: &HistoryEntry) -> (String, bool) {
    let word = entry.decision.as_deref().or(entry.state.as_deref()).unwrap_or_default();
    match (entry.exit_code, word) {
        (Some(code), _) => (format!("exit {code}"), code != 0),
        (_, "unknown") => ("no code".into(), false),
        (_, "allowed") => (String::new(), false),
        _ => (visible(&word.replace('_', " ")), entry.has_failed() || matches!(word, "syntax_error" | "lost")),
    }
}

fn worded(entry: HistoryEntry, key: String) -> Entry {
    let ((outcome, has_failed), shown) = (outcome(&entry), |text: Option<String>| visible(&text.unwrap_or_default()));
    let cursor = entry.cursor();
    let verb = match entry.kind.as_str() {
        HistoryEntry::COMMAND => entry.tool,
        "mode" => Some("new mode".into()),
        "end" => Some("the session ends".into()),
        _ => entry.tool.or(Some(entry.kind)),
    };
    Entry {
        key,
        cursor,
        session: entry.id,
        name: entry.session,
        untimed: entry.untimed,
        by: shown(entry.by),
        verb: shown(verb),
        lines: lines_of(&entry.command.or(entry.text).unwrap_or_default()),
        diff: lines_of(&entry.diff.unwrap_or_default()),
        matches: entry.matches.iter().flat_map(|found| lines_of(&found.text)).collect(),
        place: shown(entry.place),
        note: shown(entry.note),
        outcome,
        has_failed,
        duration_ms: entry.duration_ms,
        from_line: entry.from_line,
        to_line: entry.to_line,
        is_recorded: false,
    }
}

/// Has each run that was approved say so itself, in place of the audit's entry beside it.
fn fold_approvals(entries: &mut Vec<HistoryEntry>) {
    for at in (0..entries.len()).rev() {
        let event = &entries[at];
        if (event.tool.as_deref(), event.decision.as_deref()) != (Some("run"), Some("approved")) {
            continue;
        }
        let is_its = |&other: &usize| {
            let HistoryEntry { id, by, command, tool, time_ms, .. } = &entries[other];
            let is_same = (id, by, command) == (&event.id, &event.by, &event.text) && command.is_some();
            is_same && tool.is_none() && time_ms.abs_diff(event.time_ms) < AUDITED_WITHIN_MS
        };
        let distance = |&other: &usize| entries[other].time_ms.abs_diff(event.time_ms);
        if let Some(command) = (0..entries.len()).filter(is_its).min_by_key(distance) {
            entries[command].tool = Some("approved".into());
            entries.remove(at);
        }
    }
}

/// The latest first. A request is left out once it has its answer, which says the same and more.
fn worded_all(mut entries: Vec<HistoryEntry>) -> Vec<Entry> {
    let (mut counts, mut later) = (HashMap::<String, usize>::new(), HashSet::new());
    entries.reverse();
    entries.retain(|entry| {
        let is_last = later.insert((entry.id.clone(), entry.tool.clone(), entry.text.clone()));
        is_last || entry.decision.as_deref() != Some("asked")
    });
    fold_approvals(&mut entries);
    let keyed = |entry: HistoryEntry| {
        let key = format!("{} {:?} {}", entry.id, entry.cursor(), entry.kind);
        let count = *counts.entry(key.clone()).and_modify(|count| *count += 1).or_default();
        worded(entry, format!("{key} {count}"))
    };
    let mut worded: Vec<Entry> = entries.into_iter().rev().map(keyed).collect();
    worded.reverse();
    worded
}

/// The last commands of a session that stores nothing, as its host remembers them.
async fn remembered(visit: &Visit, id: &str, wanted: &Wanted) -> Result<Vec<HistoryEntry>> {
    let (overview, search) = (visit.open(id).await?.overview(true, false).await?, wanted.search.to_lowercase());
    let entry = |Timed { command, duration_ms }| HistoryEntry {
        session: overview.info.name.to_string(),
        id: id.into(),
        untimed: true,
        kind: HistoryEntry::COMMAND.into(),
        by: Some(command.by),
        command: command.command,
        exit_code: command.exit_code,
        state: Some(if command.running { "running" } else { "unknown" }.into()),
        duration_ms,
        from_line: command.from_line,
        to_line: command.to_line,
        ..HistoryEntry::default()
    };
    let fits = |entry: &HistoryEntry| {
        let has_text = entry.command.as_deref().unwrap_or_default().to_lowercase().contains(&search);
        has_text && (!wanted.failed || outcome(entry).1)
    };
    Ok(overview.commands.into_iter().map(entry).filter(fits).collect())
}

pub async fn page(visit: &Visit, wanted: Wanted) -> Result<Value> {
    let query = Query {
        sessions: wanted.session.iter().cloned().collect(),
        since: None,
        until: wanted.until,
        grep: (!wanted.search.is_empty()).then(|| format!("(?i){}", regex::escape(&wanted.search))),
        failed: wanted.failed,
        events: true,
        max_bytes: Some(PAGE_BYTES),
        timeout_ms: SEARCH_MS,
    };
    let mut history = visit.client.history(&query).await?;
    if let Some(id) = wanted.session.as_deref().filter(|_| history.entries.is_empty())
        && visit.client.stored_session(id).await.is_err_and(|error| error.code == Code::NoSession)
    {
        history.entries = remembered(visit, id, &wanted).await.unwrap_or_default();
        history.notes =
            vec!["this session has no log, so only its last commands are known, and only while it lasts".into()];
    }
    let mut entries = worded_all(history.entries);
    if wanted.session.is_none() {
        let home = visit.client.home().clone();
        let stored = offload(move || Ok(Stored::all(&home))).await?;
        let recorded: HashSet<_> = stored.iter().filter(|it| it.has_recording).map(|it| &it.id).collect();
        entries.iter_mut().for_each(|entry| entry.is_recorded = recorded.contains(&entry.session));
    }
    Ok(json!({"entries": entries, "until": history.earlier_until, "notes": history.notes}))
}
