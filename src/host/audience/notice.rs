//! When a notice is on the person's screen. The emulator says what bytes paint and erase it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use super::{Seat, Stage};
use crate::term::Overlay;

/// How long a notice stays, unless a key is pressed.
const LIFE: Duration = Duration::from_secs(4);

/// Output erases it; it is drawn again this much later, so that it costs a flood little.
const REDRAW: Duration = Duration::from_millis(20);

/// How long drawing may wait for the emulator to show what the terminal does.
const CATCH_UP: Duration = Duration::from_millis(10);

/// One notice.
pub struct Notice {
    text: String,
    only_for: Option<Seat>,
    until: Instant,
    state: State,
}

enum State {
    /// To be drawn at this time.
    Due(Instant),
    /// On the screen, with the bytes that erase it.
    Shown(String),
}

impl Notice {
    pub fn new(text: String) -> Self {
        let now = Instant::now();
        Self { text, only_for: None, until: now + LIFE, state: State::Due(now) }
    }

    pub fn only_for(seat: Seat, text: String) -> Self {
        Self { only_for: Some(seat), ..Self::new(text) }
    }

    pub fn is_for(&self, seat: Seat) -> bool {
        self.only_for.is_none_or(|only| only == seat)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// When it next needs attention.
    pub fn due(&self) -> Instant {
        if let State::Due(time) = self.state { time.min(self.until) } else { self.until }
    }

    pub fn expired(&self, now: Instant) -> bool {
        now >= self.until
    }

    /// The bytes that erase it, if it is on the screen. They must be written before any other.
    pub fn erase(&mut self) -> Option<String> {
        let State::Shown(erase) = &mut self.state else { return None };
        let erase = std::mem::take(erase);
        self.state = State::Due(Instant::now() + REDRAW);
        Some(erase)
    }

    /// The bytes that draw it, if that is due and the output is between sequences.
    pub fn draw(&mut self, Stage { session, at_rest, .. }: Stage<'_>, now: Instant) -> Option<String> {
        if !matches!(self.state, State::Due(time) if time <= now) {
            return None;
        }
        self.state = State::Due(now + REDRAW);
        if !at_rest || !session.feed.wait_drawn(CATCH_UP) {
            return None;
        }
        let overlay = catch_unwind(AssertUnwindSafe(|| session.record.lock().emulator.overlay(&self.text)));
        let Overlay { draw, erase } = overlay.ok()?;
        self.state = State::Shown(erase);
        Some(draw)
    }
}
