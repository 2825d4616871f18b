//! `history`.

use super::agent::Agent;
use super::args::Args;
use super::fleet;
use super::moment::moment;
use super::note::Note;
use super::reply::{Reply, Status};
use super::wording::Sizes;
use crate::model::{Cursor, Error, History, HistoryEntry, MatchedLine, Query, Result, shortened, visible};
use crate::store::utc;

/// How many notes on missing sessions a result has, and how long each may be.
const NOTES: usize = 3;
const NOTE_BYTES: usize = 200;

/// A match that has come so long after its entry began is given with its own time.
const LATER_MS: i64 = 10_000;

const UNJUDGED: &str = "commands with no code, as at a REPL or a device, are left out: try grep";

/// What the call asks for, whatever its size.
pub(super) fn query(agent: &Agent, args: &Args) -> Result<Query> {
    let now = jiff::Timestamp::now();
    let [since, until] = ["since", "until"].map(|name| args.text(name).map(|text| moment(name, text, now)).transpose());
    let (since, until) = (since?.map(|since| since.0), until?);
    if since.zip(until).is_some_and(|(since, until)| until.0 < since) {
        return Err(Error::bad_argument("until is before since; swap them"));
    }
    Ok(Query {
        sessions: args.text("session").map_or(Ok(Vec::new()), fleet::expand)?,
        since,
        until,
        grep: args.text("grep").map(String::from),
        failed: args.flag("failed").unwrap_or(false),
        events: false,
        max_bytes: args.count("max_bytes").map(|bytes| bytes as usize),
        timeout_ms: agent.settings.reader.timeout.min(agent.longest_wait()).as_millis() as u64,
    })
}

fn duration(ms: u64) -> String {
    match ms / 1000 {
        0 => format!("{ms}ms"),
        1..60 => format!("{:.1}s", ms as f64 / 1000.0),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// What became of an entry, how long it took and where its output is. None of it is a terminal's text.
pub fn facts(entry: &HistoryEntry) -> Vec<String> {
    let word = |word: &String| word.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "?");
    let outcome = match (entry.exit_code, entry.state.as_deref()) {
        (Some(code), _) => Some(format!("exit {code}")),
        _ if entry.decision.is_some() => entry.decision.as_ref().map(word),
        (_, Some("unknown")) => Some("no code".into()),
        (_, Some("unconfirmed")) => Some("may not have run".into()),
        (_, Some("file")) => Some("outcome unknown".into()),
        _ => entry.state.as_ref().map(word),
    };
    let lines = entry.from_line.map(|from| match entry.to_line {
        Some(to) => format!("lines {from}-{to}"),
        None => format!("lines from {from}"),
    });
    let matches =
        entry.match_count.filter(|&count| count > entry.matches.len() as u64).map(|count| format!("{count} matches"));
    let untimed = entry.untimed.then(|| "at some time after this".into());
    [outcome, entry.duration_ms.map(duration), lines, matches, untimed].into_iter().flatten().collect()
}

/// A line that was found in the output of `entry`, with its own time if that is much later.
pub fn match_text(entry: &HistoryEntry, found: &MatchedLine) -> String {
    let later = found.time_ms.filter(|time_ms| time_ms.saturating_sub(entry.time_ms) >= LATER_MS);
    format!(
        "{}{}: {}",
        found.line,
        later.map(|time_ms| format!(" at {}", utc(time_ms))).unwrap_or_default(),
        found.text
    )
}

/// An entry as a result has it: one line, and under that, indented, its command's further lines and its matches.
pub fn entry_text(entry: &HistoryEntry) -> String {
    let HistoryEntry { time, session, id, by, place, .. } = entry;
    let kind = Some(&entry.kind).filter(|kind| *kind != HistoryEntry::COMMAND);
    let words = [Some(time), Some(session), Some(id), by.as_ref(), place.as_ref(), kind, entry.tool.as_ref()];
    let mut text = words
        .into_iter()
        .flatten()
        .map(|word| visible(&shortened(word, HistoryEntry::SHOWN_BYTES)) + " ")
        .collect::<String>();
    let facts = facts(entry);
    text.extend((!facts.is_empty()).then(|| format!("[{}] ", facts.join("; "))));
    let own =
        shortened(entry.command.as_ref().or(entry.text.as_ref()).map_or("", String::as_str), HistoryEntry::SHOWN_BYTES);
    let shown = |line: &str| visible(&line.replace('\t', " "));
    text += &own.split('\n').map(shown).collect::<Vec<_>>().join("\n  > ");
    text.truncate(text.trim_end().len());
    text.extend(entry.note.iter().map(|note| format!(" ({})", shown(&shortened(note, NOTE_BYTES)))));
    text.extend(entry.matches.iter().map(|found| format!("\n  {}", shown(&match_text(entry, found)))));
    text + "\n"
}

/// Says how to get the entries that were left out, if any were.
pub fn earlier_note(history: &History) -> Option<String> {
    let Cursor(time_ms, order) = history.earlier_until?;
    let until = if order == 0 { utc(time_ms) } else { utc(time_ms).replace('Z', &format!("{order:06}Z")) };
    Some(format!("earlier ones with until {until}"))
}

/// The reply that has the latest of `history` that fit.
fn reply(mut history: History, sizes: Sizes) -> Reply {
    let more = history.notes.len().checked_sub(NOTES + 1).map(|more| format!("{} more such notes", more + 1));
    let missing = history.notes.iter().take(NOTES).map(|note| shortened(&visible(note), NOTE_BYTES.min(sizes.cut / 8)));
    let missing: Vec<String> = missing.chain(more).collect();
    let (size, for_notes) =
        (|entry: &HistoryEntry| entry_text(entry).len(), missing.iter().map(|note| note.len() + 2).sum());
    let all = history.entries.iter().map(size).sum::<usize>() + for_notes + "[ok; 1000000 entries]".len();
    let room = if all <= sizes.whole && history.earlier_until.is_none() {
        sizes.whole
    } else {
        sizes.cut.saturating_sub(for_notes)
    };
    history.keep_latest(room, size);
    let mut text: String = history.entries.iter().map(entry_text).collect();
    let count = match history.entries.len() {
        _ if text.len() > room => {
            text = shortened(&text, room.saturating_sub("…\n".len())) + "\n";
            "cut short, so narrow it or raise max_bytes".into()
        }
        0 => "no entries".into(),
        1 => "1 entry".into(),
        count => format!("{count} entries"),
    };
    Reply::text(
        text,
        Status::Ok,
        [count].into_iter().chain(earlier_note(&history)).chain(missing).map(Note::from).collect(),
    )
}

pub async fn history(agent: &Agent, args: Args) -> Result<Reply> {
    let sizes = Sizes::new(agent.settings.reader.read_max, args.count("max_bytes"));
    let query = Query { max_bytes: Some(sizes.whole), ..query(agent, &args)? };
    let mut history = agent.client.history(&query).await?;
    history.notes.extend(query.failed.then(|| UNJUDGED.into()));
    Ok(reply(history, sizes))
}
