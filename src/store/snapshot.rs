//! A transcript at one moment, read as one run of lines from the log, memory and the screen.

use std::ops::ControlFlow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::LogView;
use super::block::Block;
use super::times::Times;
use crate::model::{End, Excerpt, LineNo, Screen, Span};
use crate::term::{Chunk, Emulator, Live};

/// Everything that can be read of a session.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub end: Option<End>,
    pub screen: Screen,
    pub log: Option<LogView>,
    /// The latest committed lines. They run up to the live ones, or beyond if those are from earlier.
    pub recent: Vec<Arc<Chunk>>,
    pub live: Live,
    /// How many of the output's last bytes are within an escape sequence that is still open.
    #[serde(default)]
    pub withheld: usize,
    /// The last line that may show bytes that aren't UTF-8.
    pub undecoded: Option<LineNo>,
    /// If it is there, each line that is read has its time before it.
    #[serde(skip)]
    pub times: Option<Arc<Times>>,
}

impl Snapshot {
    /// What is on the screen of `emulator`, after the lines in `log` and `recent`.
    pub fn of(emulator: &Emulator, log: Option<LogView>, recent: Vec<Arc<Chunk>>) -> Self {
        Self {
            end: None,
            screen: emulator.screen(),
            log,
            recent,
            live: emulator.live(),
            withheld: emulator.withheld(),
            undecoded: emulator.undecoded(),
            times: None,
        }
    }

    /// The same, with the times of its log.
    pub(super) fn timed(&self) -> Self {
        let times = self.log.as_ref().map(|log| Times::of(&log.path())).unwrap_or_default();
        Self { times: Some(times.into()), ..self.clone() }
    }

    /// What stands before `line` in a read, and the size of that.
    pub(super) fn stamp(&self, line: LineNo) -> String {
        self.times.as_ref().map(|times| times.stamp(line)).unwrap_or_default()
    }

    pub(super) fn stamp_bytes(&self) -> usize {
        self.times.as_ref().map_or(0, |_| Times::STAMP_BYTES)
    }

    /// The screen, if a full-screen program is up.
    pub fn full_screen(&self) -> Option<&Screen> {
        Some(&self.screen).filter(|screen| screen.full_screen)
    }

    /// The answer to a request for the screen.
    pub fn screen_excerpt(&self) -> Excerpt {
        let undecoded = self.screen.rows.iter().any(|row| self.shows_undecoded(self.live.first, row));
        Excerpt {
            screen: Some(self.screen.clone()),
            end: self.end,
            withheld: self.withheld,
            undecoded,
            ..Excerpt::default()
        }
    }

    /// Whether `text`, which starts at the line `from`, has replacement characters that the program didn't print as such.
    pub(super) fn shows_undecoded(&self, from: LineNo, text: &str) -> bool {
        self.undecoded.is_some_and(|last| from <= last) && text.contains(char::REPLACEMENT_CHARACTER)
    }

    /// Gives `visit` the lines from `from` up to `end`, in order, until it breaks. Lines that are
    /// held nowhere are skipped, and returned.
    pub(super) fn blocks(
        &self,
        from: LineNo,
        end: LineNo,
        mut visit: impl FnMut(Block<'_>) -> ControlFlow<()>,
    ) -> Option<Span> {
        let end = end.min(self.live.end());
        let (mut next, mut missing) = (from, None);
        let mut offer = |block: Block<'_>| {
            let block = block.from(next).before(end);
            if block.count > 0 {
                if let Some(gap) = Span::between(next, block.first) {
                    missing.get_or_insert(gap).last = gap.last;
                }
                next = block.end();
                visit(block)?;
            }
            if next >= end { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let in_memory = self.recent.first().map_or(self.live.first, |chunk| chunk.first);
        let mut offer_all = || {
            if let Some(log) = self.log.as_ref().filter(|log| from < in_memory.min(log.end())) {
                log.blocks(from, &mut |block: Block<'_>| offer(block.before(self.live.first)))?;
            }
            self.recent.iter().try_for_each(|chunk| offer(Block::of(chunk).before(self.live.first)))?;
            let text: String = self.live.lines.iter().flat_map(|line| [line, "\n"]).collect();
            offer(Block {
                first: self.live.first,
                count: self.live.lines.len() as u64,
                offset: self.live.offset,
                text: &text,
            })
        };
        if let (ControlFlow::Continue(()), Some(gap)) = (offer_all(), Span::between(next, end)) {
            missing.get_or_insert(gap).last = gap.last;
        }
        missing
    }

    /// A line from which at least the last `bytes` bytes can be read without reading much more.
    pub(super) fn line_before_last(&self, bytes: usize) -> LineNo {
        let wanted = self.live.offset.saturating_sub(bytes as u64);
        let in_memory = self.recent.iter().rfind(|chunk| chunk.offset <= wanted).map(|chunk| chunk.first);
        let in_log = || Some(self.log.as_ref()?.line_before(wanted));
        in_memory.or_else(in_log).unwrap_or(LineNo::FIRST)
    }
}
