//! A question about the past, and its answer.

use serde::{Deserialize, Serialize};

use super::{LineNo, Name};

/// Which entries are wanted. Times are milliseconds since 1970.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Query {
    /// Names, ids and globs, perhaps after `HOST/`. Without any, it is for every session of every machine.
    pub sessions: Vec<String>,
    /// The entries from `since` on, and before `until`.
    pub since: Option<i64>,
    pub until: Option<i64>,
    /// A regular expression for the commands, their output, and the text of events.
    pub grep: Option<String>,
    pub failed: bool,
    /// Whether the audit's events are wanted too: inputs, approvals, refusals, edits, messages and changes of mode.
    pub events: bool,
    /// Only the latest entries are wanted, whose [`HistoryEntry::least_bytes`] add up to this.
    pub max_bytes: Option<usize>,
    pub timeout_ms: u64,
}

impl Query {
    pub fn covers(&self, time_ms: i64) -> bool {
        self.since.is_none_or(|since| since <= time_ms) && self.until.is_none_or(|until| time_ms < until)
    }
}

/// A line of output that a search has found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MatchedLine {
    pub line: LineNo,
    /// In milliseconds since 1970.
    pub time_ms: Option<i64>,
    pub text: String,
}

/// One thing that happened in a session.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HistoryEntry {
    /// Its session's name and id, each after `HOST/` for another machine's.
    pub session: String,
    pub id: String,
    /// RFC 3339, in UTC, and the same in milliseconds since 1970.
    pub time: String,
    pub time_ms: i64,
    /// Whether its own time was never stored, so that this is its session's start.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub untimed: bool,
    /// `command`, `output` for matches that are no listed command's, or the audit's name for an event.
    pub kind: String,
    /// `person`, or an agent's name.
    pub by: Option<String>,
    /// `user@host:folder`, or the prompt.
    pub place: Option<String>,
    pub command: Option<String>,
    pub exit_code: Option<i32>,
    /// Why a command has no code: `running`, `unknown`, `syntax_error`, `suspended`, `unconfirmed`, or `file` for a file tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    pub duration_ms: Option<u64>,
    /// Its output. It has no last line while it runs, or if its host was killed meanwhile.
    pub from_line: Option<LineNo>,
    pub to_line: Option<LineNo>,
    /// Of an event, as the audit has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// How many lines a search has found in its output, and the first few.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub match_count: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub matches: Vec<MatchedLine>,
}

impl HistoryEntry {
    pub const COMMAND: &str = "command";
    pub const OUTPUT: &str = "output";
    pub const PERSON: &str = "person";

    /// How much of a command a result that is short of room shows.
    pub const SHOWN_BYTES: usize = 500;

    /// No form of it takes less room than this.
    pub fn least_bytes(&self) -> usize {
        let texts = [&self.by, &self.place, &self.command, &self.text, &self.diff].into_iter().flatten();
        let matches = self.matches.iter().map(|found| &found.text);
        let own = texts.chain(matches).map(|text| text.len().min(Self::SHOWN_BYTES));
        self.session.len() + self.id.len() + self.time.len() + own.sum::<usize>()
    }
}

/// The answer to a [`Query`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// The oldest first.
    pub entries: Vec<HistoryEntry>,
    /// If earlier entries may have been left out: the `until` that gives them.
    pub earlier_until: Option<i64>,
    /// What is missing, and why.
    pub notes: Vec<String>,
}

impl History {
    /// Adds another's entries. [`Self::keep_latest`] must follow.
    pub fn join(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.notes.extend(other.notes);
        self.earlier_until = self.earlier_until.max(other.earlier_until);
    }

    /// Puts the entries in order, and keeps the latest whose `size`s fit in `room`. Those of one millisecond stay together,
    /// and the last always stay, so that each `until` gets further.
    pub fn keep_latest(&mut self, room: usize, size: impl Fn(&HistoryEntry) -> usize) {
        self.entries.sort_by_key(|entry| entry.time_ms);
        let (mut used, last) = (0_usize, self.entries.last().map(|entry| entry.time_ms));
        let over = self.entries.iter().rfind(|entry| {
            used = used.saturating_add(size(entry));
            used > room && Some(entry.time_ms) != last
        });
        self.earlier_until = self.earlier_until.max(over.map(|entry| entry.time_ms + 1));
        let until = self.earlier_until.unwrap_or(i64::MIN);
        self.entries.retain(|entry| entry.time_ms >= until);
    }
}

/// A session that has ended, and has left a log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PastSession {
    pub name: Name,
    pub id: String,
    /// Empty where that wasn't stored.
    pub command: Vec<String>,
    /// RFC 3339, in UTC. A recording's clock starts with its session.
    pub started_at: String,
    pub ended_at: String,
    pub exit_code: Option<i32>,
    pub spawned: bool,
    pub last_line: String,
    /// Whether it has a recording.
    pub recorded: bool,
}
