//! Decides whether the terminal is somewhere else than a reader believes, and not by its own doing.

use std::collections::VecDeque;

use crate::model::{Place, Whereabouts, Who};

/// How many parties are remembered. Only the latest few can matter: one other is enough.
const PARTIES: usize = 4;

/// Who has entered lines, and in what order.
#[derive(Debug, Default)]
pub struct Moves {
    entered: u64,
    /// Each party with the number of its last line, the latest first.
    parties: VecDeque<(Who, u64)>,
    /// Whether the last line asked to leave a shell or a REPL.
    leaving: bool,
}

impl Moves {
    pub fn count(&self) -> u64 {
        self.entered
    }

    /// Follows a line, or Ctrl-D.
    pub fn enter(&mut self, by: &Who, leaving: bool) {
        (self.entered, self.leaving) = (self.entered + 1, leaving);
        self.parties.retain(|(party, _)| party != by);
        self.parties.truncate(PARTIES - 1);
        self.parties.push_front((by.clone(), self.entered));
    }

    /// Whether anyone but `reader` has entered a line after the first `count`.
    pub fn by_others(&self, reader: &Who, count: u64) -> bool {
        self.parties.iter().any(|(party, last)| party != reader && *last > count)
    }

    /// Whether `reader` would be surprised to be at `place`. `gone` says that what it was typing to has ended.
    pub fn surprises(&self, reader: &Who, believed: &Whereabouts, place: &Place, gone: bool) -> bool {
        let same = believed.place == *place && (!gone || matches!(place, Place::Shell(_)));
        let acted = believed.running || self.entered > believed.entered;
        !same && (self.by_others(reader, believed.entered) || !acted || (gone && !self.leaving))
    }
}
