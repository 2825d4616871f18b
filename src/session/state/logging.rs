//! Hands the transcript's new lines to the log's writer, and has drawing wait while that is far behind.

use std::time::Duration;

use tokio::time::{Instant, timeout, timeout_at};

use super::screen::{Backlog, ToLog};
use crate::model::LineNo;
use crate::session::owner::Session;
use crate::store::LogView;

/// The log's last lines are brought up to date this long after they change.
const LOG_LAG: Duration = Duration::from_millis(250);

/// Committed lines are written sooner once there are so many bytes of them.
const LOG_BATCH: usize = 256 << 10;

/// With the log so far behind, drawing waits for it.
const LOG_BEHIND: usize = 2 << 20;

/// The clock goes on while the whole host is stopped, which is no fault of the disk's. So the wait for it is made in so
/// many steps, and a pause of any length costs one.
const STEPS: u32 = 4;

impl Session {
    /// Keeps the lines that have scrolled off, and notes that the log lacks them and the screen.
    pub fn commit(&self) {
        let mut state = self.state();
        let committed = state.emulator.take_committed();
        let bytes = committed.as_ref().map_or(0, |chunk| chunk.text.len());
        if let Some(chunk) = committed {
            state.recent.push(chunk);
            state.trim();
        }
        let Some(backlog) = &mut state.backlog else { return };
        if backlog.since.is_none() || (backlog.bytes..=backlog.bytes + bytes).contains(&LOG_BATCH) {
            self.log_changed.notify();
        }
        backlog.since.get_or_insert_with(Instant::now);
        backlog.bytes += bytes;
    }

    pub(super) fn is_log_behind(&self) -> bool {
        self.state().backlog.as_ref().is_some_and(|log| log.bytes > LOG_BEHIND && !log.stuck)
    }

    /// Waits until drawing may go on.
    pub async fn wait_for_log(&self) {
        let step = self.state().backlog.as_ref().map_or(Duration::ZERO, |backlog| backlog.max_wait / STEPS);
        for _ in 0..STEPS {
            if timeout(step, self.log_changed.subscribe().wait_for(|| !self.is_log_behind())).await.is_ok() {
                return;
            }
        }
        self.state().backlog.iter_mut().for_each(|backlog| backlog.stuck = true);
    }

    /// Waits until there is something to write to the log, which has the lines before `from`.
    pub async fn to_log(&self, from: LineNo) -> Option<ToLog> {
        let mut changes = self.log_changed.subscribe();
        loop {
            let due = {
                let state = &mut *self.state();
                // A run's supervisor ends its command without any event.
                self.record_start(state);
                state.record_commands(&self.masker);
                let backlog = state.backlog.as_mut()?;
                if !state.record.unrecorded.commands.is_empty() {
                    backlog.since.get_or_insert_with(Instant::now);
                }
                let due = backlog.since.map(|since| since + LOG_LAG);
                let is_due = backlog.closing
                    || backlog.flushes > backlog.flushed
                    || due.is_some_and(|due| due <= Instant::now());
                if is_due || backlog.bytes >= LOG_BATCH {
                    backlog.since.take_if(|_| is_due);
                    let (flushes, last, bytes) = (backlog.flushes, backlog.closing, backlog.bytes);
                    let (chunks, live) = (state.recent.from(from), is_due.then(|| state.emulator.live()));
                    if is_due {
                        // A run in a multiplexer adds lines without any event, and a flood's last prompt is still unseen.
                        state.record.reach(state.emulator.cursor_line(), state.last_output);
                        state.look_for_prompt();
                        state.record_commands(&self.masker);
                    }
                    let record = state.record.take(state.emulator.bookmark().line, state.last_output);
                    return Some(ToLog { chunks, live, record, flushes, last, bytes });
                }
                due
            };
            match due {
                Some(due) => _ = timeout_at(due, changes.changed()).await,
                None => changes.changed().await,
            }
        }
    }

    /// Notes that `work` is done, or that it has failed and must be tried again. A failure `is_hopeless` if the file
    /// has a limit.
    pub fn logged(&self, work: &ToLog, view: LogView, has_failed: bool, is_hopeless: bool) {
        let mut state = self.state();
        state.log = Some(view);
        state.backlog.take_if(|_| work.last);
        if let Some(backlog) = &mut state.backlog {
            (backlog.bytes, backlog.stuck, backlog.is_hopeless) = (backlog.bytes - work.bytes, false, is_hopeless);
            (backlog.has_failed, backlog.flushed) = (has_failed, work.flushes);
            backlog.since = backlog.since.or(has_failed.then(Instant::now));
        }
        state.trim();
        self.log_changed.notify();
    }

    /// Has the writer bring the log and the record up to date now, and waits until it has tried.
    pub async fn flush(&self) {
        let ask = |backlog: &mut Backlog| {
            backlog.flushes += 1;
            backlog.flushes
        };
        let Some(asked) = self.state().backlog.as_mut().map(ask) else { return };
        self.log_changed.notify();
        let is_done = || self.state().backlog.as_ref().is_none_or(|backlog| backlog.flushed >= asked);
        self.log_changed.subscribe().wait_for(is_done).await;
    }

    /// Has the writer write everything, and finish.
    pub fn close_log(&self) {
        self.state().backlog.iter_mut().for_each(|backlog| backlog.closing = true);
        self.log_changed.notify();
    }
}
