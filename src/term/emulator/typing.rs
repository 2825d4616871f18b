//! Follows the echo of what is being typed, for one purpose.
//!
//! busybox's line editor breaks a long command with CR LF at the right edge, exactly as a program
//! ends a line that fills the row. Only the input tells them apart: no Enter was typed there.

use std::collections::VecDeque;

/// Longer than any line that busybox takes.
const PENDING_BYTES: usize = 4 << 10;

/// Input that is not echoed yet. It is dropped at the first output that differs from it.
#[derive(Debug, Default)]
pub struct Typing {
    pending: VecDeque<u8>,
    /// Whether the last thing printed was echo.
    echoing: bool,
    /// Whether the cursor's line is one that a line editor echoes unseen keys on.
    pub assumed: bool,
}

impl Typing {
    pub fn expect(&mut self, bytes: &[u8]) {
        let editing = bytes.iter().any(|byte| byte.is_ascii_control() && !matches!(byte, b'\r' | b'\n'));
        if editing || self.pending.len() + bytes.len() > PENDING_BYTES {
            self.pending.clear();
        } else {
            self.pending.extend(bytes);
        }
    }

    pub fn is_expected(&self) -> bool {
        self.assumed || !self.pending.is_empty()
    }

    pub fn printed(&mut self, text: &[u8]) {
        self.echoing = text.iter().all(|&byte| self.pending.pop_front() == Some(byte));
        if !self.echoing {
            self.pending.clear();
        }
    }

    /// Follows a line feed, and says whether it came in the middle of the typed line.
    pub fn line_ended(&mut self, from_edge: bool) -> bool {
        self.assumed &= from_edge;
        if self.assumed && self.pending.is_empty() {
            return true;
        }
        let entered = matches!(self.pending.front(), Some(b'\r' | b'\n'));
        let wrapped = std::mem::take(&mut self.echoing) && !entered;
        if entered {
            self.pending.pop_front();
        } else if !wrapped {
            self.pending.clear();
        }
        wrapped
    }
}
