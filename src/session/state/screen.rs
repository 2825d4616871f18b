//! The emulator, the transcript's latest lines, and what is known of the shells.

use std::cell::Cell;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::panes::Panes;
use super::record::{Record, Unrecorded};
use super::runs::Visible;
use super::shell::ShellState;
use crate::config::SessionSettings;
use crate::model::limits::STANDBY_LINES;
use crate::model::{End, LineNo};
use crate::store::{LogView, Recent};
use crate::term::{Chunk, Emulator, Live};

/// A session's state.
pub struct SessionState {
    pub emulator: Emulator,
    pub(in crate::session) shells: ShellState,
    pub(in crate::session) panes: Panes,
    /// When the last output that has been drawn arrived, and how many bytes have been drawn.
    pub last_output: Instant,
    pub drawn: u64,
    pub end: Option<End>,
    pub(in crate::session) recent: Recent,
    pub(in crate::session) record: Record,
    pub(in crate::session) pins: Vec<Weak<Cell<LineNo>>>,
    pub(in crate::session) log: Option<LogView>,
    /// Whether it keeps only its last lines, since it isn't shared yet.
    pub is_on_standby: bool,
    /// None when no log is being written.
    pub(in crate::session) backlog: Option<Backlog>,
}

/// What the log lacks.
#[derive(Default)]
pub struct Backlog {
    /// How long drawing waits for the log, which is less than the pump will wait for drawing. After that its lines wait
    /// in memory, and the person notices nothing.
    pub max_wait: Duration,
    /// When the transcript first changed since the log last showed all of it.
    pub since: Option<Instant>,
    pub bytes: usize,
    /// Whether drawing has given up waiting for the write that is under way.
    pub stuck: bool,
    pub has_failed: bool,
    /// Whether the file has a limit, so that lines aren't worth keeping for it.
    pub is_hopeless: bool,
    pub closing: bool,
    /// How often all has been asked to be written at once, and how often that has been done.
    pub flushes: u64,
    pub flushed: u64,
}

impl Backlog {
    /// The pump waits for drawing for `output_wait`.
    pub fn new(output_wait: Duration) -> Self {
        Self { max_wait: output_wait * 4 / 5, ..Self::default() }
    }
}

/// One turn's work for the log's writer.
pub struct ToLog {
    pub chunks: Vec<Arc<Chunk>>,
    pub live: Option<Live>,
    pub record: Unrecorded,
    pub flushes: u64,
    pub last: bool,
    pub bytes: usize,
}

/// Asks that the lines from a certain one on stay in memory, for as long as it lives.
pub struct Pin(pub Rc<Cell<LineNo>>);

impl Pin {
    pub fn set(&self, line: LineNo) {
        self.0.set(line);
    }
}

impl SessionState {
    pub(in crate::session) fn new(
        emulator: Emulator,
        shells: ShellState,
        settings: &SessionSettings,
        output_wait: Duration,
        log: Option<LogView>,
    ) -> Self {
        Self {
            emulator,
            shells,
            panes: Panes::default(),
            last_output: Instant::now(),
            drawn: 0,
            end: None,
            recent: Recent::new(settings.buffer_size),
            record: Record::default(),
            pins: Vec::new(),
            is_on_standby: false,
            backlog: log.as_ref().map(|_| Backlog::new(output_wait)),
            log,
        }
    }

    /// The last committed lines that memory has, none before `from`, and the number of the first.
    pub fn history(&self, from: Option<LineNo>, lines: usize, bytes: usize) -> (LineNo, String) {
        let end = self.emulator.bookmark().line;
        let wanted = from.map_or(lines, |from| lines.min(end.since(from) as usize));
        let chunks = self.recent.from(end.back(wanted as u64));
        let (mut kept, mut size) = (Vec::new(), 0);
        for line in chunks.iter().rev().flat_map(|chunk| chunk.text.split_inclusive('\n').rev()).take(wanted) {
            size += line.len();
            if size > bytes {
                break;
            }
            kept.push(line);
        }
        (end.back(kept.len() as u64), kept.into_iter().rev().collect())
    }

    /// The shell in which a run with visible markers has ended, if nothing has been entered or printed since.
    pub(in crate::session) fn unchanged_shell(&self) -> Option<&Visible> {
        let known = self.shells.memory.visible.as_ref();
        known.filter(|known| {
            known.entered == self.shells.key_history.count() && known.screen == self.emulator.lines_above()
        })
    }

    /// Ends the standby with just the last lines, which go to the `log` first. Says how many those are.
    pub fn end_standby(&mut self, log: Option<LogView>, output_wait: Duration) -> u64 {
        let live = self.emulator.live();
        let first = live.end().back(STANDBY_LINES);
        self.recent.cut_before(first);
        self.shells.unhooked.news.splice(..0, self.record.begin_late(first, live.cursor_line));
        self.backlog = log.as_ref().map(|_| Backlog { since: Some(Instant::now()), ..Backlog::new(output_wait) });
        (self.log, self.is_on_standby) = (log, false);
        live.end().since(self.recent.from(LineNo::FIRST).first().map_or(live.first, |chunk| chunk.first))
    }

    pub(super) fn trim(&mut self) {
        if self.is_on_standby {
            self.recent.drop_before(self.emulator.bookmark().line.back(STANDBY_LINES));
        }
        let pinned = self.pins.iter().filter_map(Weak::upgrade).map(|pin| pin.get());
        let unlogged = self
            .log
            .as_ref()
            .filter(|_| self.backlog.as_ref().is_some_and(|backlog| !backlog.is_hopeless))
            .map(LogView::end);
        let writing = unlogged.filter(|_| self.backlog.as_ref().is_some_and(|backlog| !backlog.has_failed));
        self.recent.trim(pinned.chain(unlogged).min(), writing);
    }
}
