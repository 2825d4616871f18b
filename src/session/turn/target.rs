//! What had the terminal when a turn began, and what has been written to it since.

use crate::model::{Recipient, Whereabouts};
use crate::session::observe::place;
use crate::session::observe::situation::Situation;
use crate::session::owner::Session;

/// So many of a line's last characters are sought in its echo.
pub const TAIL_CHARS: usize = 8;

#[derive(Default)]
pub struct Target {
    pub here: Whereabouts,
    pub is_far: bool,
    /// Whether it is a local job that may end and leave the terminal to a shell, and whether it reads key by key.
    pub(super) may_end: bool,
    pub(super) is_raw: bool,
    /// Whether it is a local command that reads whole lines, with a shell behind it.
    pub(super) reads_lines: bool,
    /// Whether the tty held no input then, so that whatever it holds later is the turn's own.
    pub(super) was_clear: bool,
    /// What has been written since the last Enter, and how much output had been drawn by then.
    pub(super) pending: Vec<u8>,
    pub(super) drawn: u64,
    /// Whether the job is known to have read that.
    pub(super) is_read: bool,
    /// How many spaces have tested the prompt and are still there, before the probe.
    pub spaces: usize,
    /// Whether a shell has said that it waits for what is written, so that only slowness can hold that up. zellij works through
    /// a kilobyte for seconds before it reads the next.
    pub is_awaited: bool,
    /// Whether a line has been entered.
    pub has_entered: bool,
    /// Whether its last text is known not to have been read by it.
    pub has_missed: bool,
}

impl Target {
    pub(super) async fn of(session: &Session, situation: &Situation) -> Self {
        let here = place::of(session, situation);
        let is_far = here.connection.is_some() || situation.evidence.is_far();
        let is_root = here.job == Some(session.pid) && here.connection.is_none();
        let may_end = here.job.is_some() && !is_root && (is_far || here.recipient != Recipient::Shell);
        let is_raw = may_end && (is_far || (!situation.evidence.line_mode() && here.recipient != Recipient::Unknown));
        let is_command = matches!(here.recipient, Recipient::Repl | Recipient::Question | Recipient::Program);
        let reads_lines = is_command && !is_far && situation.evidence.line_mode() && (may_end || here.within.is_some());
        let was_clear = is_raw && session.tty.unread().await == 0;
        Self { here, is_far, may_end, is_raw, reads_lines, was_clear, ..Self::default() }
    }

    /// As much of `bytes` as may be written before it is looked at again.
    pub(super) fn piece<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        let line_end = |from: usize| memchr::memchr2(b'\r', b'\n', &bytes[from..]).map_or(bytes.len(), |at| at + 1);
        if self.is_raw {
            // An Enter goes with the text of the line after it.
            &bytes[..line_end(1)]
        } else if self.reads_lines {
            &bytes[..line_end(0)]
        } else {
            bytes
        }
    }

    pub(super) fn wrote(&mut self, session: &Session, bytes: &[u8]) {
        let end = memchr::memrchr2(b'\r', b'\n', bytes);
        if end.is_some() {
            (self.has_entered, self.pending) = (true, Vec::new());
        }
        self.pending.extend(&bytes[end.map_or(0, |at| at + 1)..]);
        self.is_read = false;
        if self.is_far {
            self.drawn = session.state().drawn;
        }
    }

    /// The end of the pending text, as it would show on a prompt.
    pub(super) fn tail(&self, chars: usize) -> String {
        let text = String::from_utf8_lossy(&self.pending[self.pending.len().saturating_sub(8 * TAIL_CHARS)..])
            .replace(crate::term::PASTE_END, "");
        let last = text.rsplit(char::is_control).find(|part| !part.trim().is_empty()).unwrap_or_default().trim();
        last[last.char_indices().nth_back(chars - 1).map_or(0, |(at, _)| at)..].into()
    }
}
