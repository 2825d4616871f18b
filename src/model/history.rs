//! A question about the past, and its answer.

use serde::{Deserialize, Serialize};

use super::{End, Info, LineNo, Name};

/// A place among the entries: a millisecond since 1970, and an order within that, which is written as nanoseconds. So a
/// result can end between two entries of the same time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cursor(pub i64, pub u32);

/// Which entries are wanted. Times are milliseconds since 1970.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Query {
    /// Names, ids and globs, perhaps after `HOST/`. Without any, it is for every session of every machine.
    pub sessions: Vec<String>,
    /// The entries from `since` on, and before `until`.
    pub since: Option<i64>,
    pub until: Option<Cursor>,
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
    pub fn covers(&self, place: Cursor) -> bool {
        self.since.is_none_or(|since| since <= place.0) && self.until.is_none_or(|until| place < until)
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
    /// Its place among the entries of that millisecond.
    pub order: u32,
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

    pub fn cursor(&self) -> Cursor {
        Cursor(self.time_ms, self.order)
    }

    /// Whether it is an act that was refused, or has gone wrong.
    pub(crate) fn has_failed(&self) -> bool {
        let fine = ["allowed", "asked", "approved", "edited", "done"];
        self.decision.as_deref().is_some_and(|decision| !fine.contains(&decision))
    }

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
    pub earlier_until: Option<Cursor>,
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

    /// Puts the entries in order, and keeps the latest whose `size`s fit in `room`. The last always stays, so that each
    /// `until` gets further.
    pub fn keep_latest(&mut self, room: usize, size: impl Fn(&HistoryEntry) -> usize) {
        self.entries.sort_by_key(HistoryEntry::cursor);
        let (mut used, last) = (0_usize, self.entries.last().map(HistoryEntry::cursor));
        let over = self.entries.iter().rposition(|entry| {
            used = used.saturating_add(size(entry));
            used > room && Some(entry.cursor()) != last
        });
        let after = |at: usize| match self.entries[at].cursor() {
            Cursor(time_ms, _) if time_ms < self.entries[at + 1].time_ms => Cursor(time_ms + 1, 0),
            Cursor(time_ms, order) => Cursor(time_ms, order + 1),
        };
        self.earlier_until = self.earlier_until.max(over.map(after));
        self.entries.retain(|entry| Some(entry.cursor()) >= self.earlier_until);
    }
}

/// A session that has ended.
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

impl PastSession {
    pub fn of(info: Info, end: Option<End>, ended_at: String) -> Self {
        let Info { name, id, command, started_at, spawned, last_line, .. } = info;
        let exit_code = end.and_then(|end| end.exit_code);
        Self { name, id, command, started_at, ended_at, exit_code, spawned, last_line, recorded: false }
    }
}
