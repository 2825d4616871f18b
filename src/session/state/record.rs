//! The commands and the lines' times that are yet to be stored.

use std::collections::{BTreeMap, VecDeque};

use tokio::time::Instant;

use crate::model::LineNo;
use crate::shell::Sighting;
use crate::store::{Ending, Recorded};

/// How many times, and how many bytes of commands, may wait for the disk.
const TIMES: usize = 1 << 16;
const COMMAND_BYTES: usize = 4 << 20;

/// A command, and when it began. The host turns that into the time of day.
pub type Dated = (Instant, Recorded);

/// What the record's writer is given at once.
#[derive(Default)]
pub struct Unrecorded {
    /// By their numbers.
    pub commands: BTreeMap<u64, Dated>,
    /// Each line that the cursor has come to, and when, if that is known.
    pub times: Vec<(LineNo, Option<Instant>)>,
    /// The first line that may yet change.
    pub live: LineNo,
    /// When the last output came, if there has been any since the last time.
    pub output: Option<Instant>,
    bytes: usize,
}

/// All that a new record of a command could differ in: its ending, its lines, whether it is on the alternate screen, and
/// the first of its own lines that was never typed.
type Stage = (Ending, LineNo, Option<LineNo>, bool, Option<u64>);

/// A command of the tracker's, as it was last recorded.
#[derive(Default)]
pub struct Noted {
    pub state: Option<Stage>,
    /// Whether it was typed in a multiplexer, where its own line is only a row.
    pub in_pane: bool,
    pub recorded: Option<Dated>,
}

#[derive(Default)]
pub struct Record {
    pub unrecorded: Unrecorded,
    /// The cursor's line, and the last output that the writer has been told of.
    line: LineNo,
    told_output: Option<Instant>,
    /// Whether what is drawn is from before the session began.
    pub is_of_the_past: bool,
    /// Whether the session has ended, and when a key was last pressed.
    pub is_over: bool,
    pub last_key: Option<Instant>,
    count: u64,
    /// By the tracker's ids.
    pub noted: BTreeMap<u64, Noted>,
    /// The latest commands at prompts without marks, each with its number.
    pub sighted: VecDeque<(Sighting, u64)>,
    /// The session's own program, where that counts as a command, and whether it has been recorded.
    pub program: Option<(Dated, bool)>,
}

impl Record {
    pub fn next_number(&mut self) -> u64 {
        self.count += 1;
        self.count
    }

    pub fn add(&mut self, (began, mut command): Dated) {
        let Unrecorded { commands, bytes, .. } = &mut self.unrecorded;
        if *bytes > COMMAND_BYTES {
            if commands.last_key_value().is_some_and(|(_, (_, last))| last.ending == Ending::Lost) {
                return;
            }
            let text = "the disk was too slow".into();
            command = Recorded { number: self.count + 1, ending: Ending::Lost, text, ..Recorded::default() };
        }
        *bytes += size_of::<Dated>() + command.text.len() + command.place.len();
        commands.insert(command.number, (began, command));
    }

    /// Notes that the cursor is on `line`, as of `at`.
    pub fn reach(&mut self, line: LineNo, at: Instant) {
        let times = &mut self.unrecorded.times;
        if std::mem::replace(&mut self.line, line) != line {
            let is_full = times.len() == TIMES && times.pop().is_some();
            times.push((line, Some(at).filter(|_| !is_full && !self.is_of_the_past)));
        }
    }

    /// Starts after a standby, in which no times were kept of the lines before the `cursor`'s. Returns the commands that were
    /// sighted from the line `first` on, to be recorded again.
    pub fn begin_late(&mut self, first: LineNo, cursor: LineNo) -> Vec<Sighting> {
        self.unrecorded.times = vec![(cursor, None)];
        self.line = cursor;
        let is_kept = |sighting: &&Sighting| sighting.lines.is_some_and(|(line, _)| line >= first);
        self.sighted.iter().map(|(sighting, _)| sighting).filter(is_kept).cloned().collect()
    }

    pub fn take(&mut self, live: LineNo, last_output: Instant) -> Unrecorded {
        let output = Some(last_output).filter(|&last| self.told_output.replace(last) != Some(last));
        Unrecorded { live, output, ..std::mem::take(&mut self.unrecorded) }
    }
}
