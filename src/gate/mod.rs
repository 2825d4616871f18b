//! Decides whether an agent's input may be written. It is pure: the host asks and writes under one
//! lock. `intact` says whether the bytes would arrive as they were sent, `turns` whether someone has
//! an unfinished line, and `moves` whether the terminal is still where a reader left it. `prefix` picks
//! the person's commands out of their keys.

mod intact;
mod moves;
mod prefix;
mod turns;

pub use intact::Receiver;
pub use moves::Moves;
pub use prefix::{Command, Prefix};
pub use turns::{EmptyPrompt, Turns};

use crate::model::{Code, Error, Mode, Result};

/// One session's gate.
#[derive(Clone, Debug)]
pub struct Gate {
    mode: Mode,
    suspended: bool,
    ended: bool,
    line: intact::Line,
}

impl Gate {
    pub fn new(mode: Mode) -> Self {
        Self { mode, suspended: false, ended: false, line: intact::Line::default() }
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The person's `a` key.
    pub fn toggle_deny(&mut self) -> Mode {
        self.mode = if self.mode == Mode::Deny { Mode::Allow } else { Mode::Deny };
        self.mode
    }

    pub fn suspended(&self) -> bool {
        self.suspended
    }

    pub fn set_suspended(&mut self, suspended: bool) {
        self.suspended = suspended;
    }

    pub fn end(&mut self) {
        self.ended = true;
    }

    /// Whether an agent may type now. It is asked again before every write.
    pub fn admit(&self) -> Result<()> {
        if self.ended {
            Err(Error::new(Code::Ended, "the session has ended; read still gives its output"))
        } else if self.mode != Mode::Allow {
            Err(Error::new(
                Code::Denied,
                "the person has turned agent input off; you can still read, and ask them to turn it on",
            ))
        } else if self.suspended {
            // The input would wait in the pty, and run when nobody expects it.
            Err(Error::new(Code::NotReady, "the person has suspended this session; ask them to resume it with fg"))
        } else {
            Ok(())
        }
    }

    /// Whether all of `text` would reach `receiver` as it is.
    pub fn check_intact(&self, text: &str, receiver: &Receiver<'_>) -> Result<()> {
        self.line.check(text.as_bytes(), receiver)
    }

    /// Follows what was written, by anyone.
    pub fn wrote(&mut self, bytes: &[u8]) {
        self.line.advance(bytes);
    }
}
