//! The session at the point that its output has come to, and the way to its screen there.

use std::time::Duration;

use crate::host::output::queue::When;
use crate::host::shared::Host;
use crate::model::LineNo;
use crate::session::SessionState;
use crate::term::{Bookmark, Modes};

/// How long the emulator gets to draw all that has been passed on.
pub const DRAWN: Duration = Duration::from_millis(150);

/// How long it gets where the pump has better things to do than to wait.
pub const AT_ONCE: Duration = Duration::from_millis(10);

/// The session, at the point that its output has come to.
#[derive(Clone, Copy)]
pub struct OutputPoint<'a> {
    pub host: &'a Host,
    pub modes: &'a Modes,
    /// Whether the output is between two sequences.
    pub at_rest: bool,
}

impl OutputPoint<'_> {
    /// Runs `look` on the screen at this point. None if the emulator can't be brought there soon enough.
    pub fn inspect<T: Send + 'static>(self, look: impl FnOnce(&mut SessionState) -> T + Send + 'static) -> Option<T> {
        self.host.events.inspect(When::Drawn, DRAWN, look)
    }

    pub fn bookmark(self) -> Option<Bookmark> {
        self.inspect(|state| state.emulator.bookmark())
    }

    /// The line at the top of the screen, or an earlier one if the emulator is behind.
    pub fn top_line(self, bookmark: Option<Bookmark>) -> LineNo {
        bookmark.map_or_else(|| self.host.events.top_line(), |bookmark| bookmark.line)
    }
}
