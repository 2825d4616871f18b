//! Passes the end of piped input on. A pty has no end, only a key that means one, and the kernel forgets that key if the
//! program changes modes before reading it. So it is typed again, ever more rarely, while the program might be waiting.

use std::time::{Duration, Instant};

use crate::host::shared::Host;
use crate::model::Discipline;

/// The first and the longest pause before it is typed.
const PAUSE: Duration = Duration::from_millis(100);
const PAUSE_MAX: Duration = Duration::from_secs(5);

pub struct Eof {
    pub due: Option<Instant>,
    pause: Duration,
}

impl Eof {
    pub fn new() -> Self {
        Self { due: Some(Instant::now() + PAUSE), pause: PAUSE }
    }

    /// After output, the program may be reading again.
    pub fn renew(&mut self) {
        self.due.get_or_insert(Instant::now() + self.pause);
    }

    /// Types it, if that is due.
    pub fn tick(&mut self, host: &Host, full_screen: bool) {
        let now = Instant::now();
        if self.due.is_none_or(|due| due > now) {
            return;
        }
        let tty = host.link.discipline().filter(|_| !full_screen);
        let owed = tty.is_some_and(|tty| !host.keyboard.write_if_clear(&[tty.eof]));
        if !owed {
            self.pause = PAUSE_MAX.min(self.pause * 2);
        }
        let again = tty.is_some_and(Discipline::is_line_mode) && self.pause < PAUSE_MAX;
        self.due = (owed || again).then(|| now + self.pause);
    }
}
