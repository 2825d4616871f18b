//! Draws the output, and follows the keys and marks in their place among it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use tokio::time::Instant;

use super::screen::SessionState;
use super::shell::ShellState;
use crate::model::{Discipline, timers};
use crate::session::event::{Arrival, Event, FLOOD_BYTES};
use crate::session::owner::Session;
use crate::term::Emulator;

/// So many events are drawn at most before the other tasks get their turn.
const BATCH: usize = 1024;

impl Session {
    /// Draws the events that are waiting, up to the first slice of a flood. Says whether more output is likely soon.
    pub fn draw(&self) -> bool {
        let mut floods = false;
        for _ in 0..BATCH {
            let Some(arrival) = (!floods && !self.is_log_behind()).then(|| self.output.next_event()).flatten() else {
                break;
            };
            self.follow(&arrival);
            if let Event::Output(bytes) = arrival.event
                && bytes.len() >= FLOOD_BYTES
            {
                floods = true;
                self.output.recycle(bytes);
            }
        }
        // Typing that is paced waits for each echo.
        floods || (self.state().shells.awaits_mark() && self.link.pace.is_none())
    }

    /// Draws what has been passed on, so that an agent isn't shown less than the person. In a flood there is no such
    /// moment, and the output then counts as not having paused.
    pub fn catch_up(&self) {
        let give_up = Instant::now() + timers::CATCH_UP;
        loop {
            let before = self.state().drawn;
            self.draw();
            if self.state().drawn == before || Instant::now() >= give_up {
                return;
            }
        }
    }

    fn follow(&self, Arrival { event, first, last }: &Arrival) {
        if let Event::Report(report) = event {
            self.state().take_report(report);
        }
        let (answers, exits, prompted) = {
            let SessionState { emulator, shells, panes, last_output, drawn, .. } = &mut *self.state();
            let (quiet, now) = (first.saturating_duration_since(*last_output), shells.time(*last));
            // What a run's supervisor has ended meanwhile did so with the last output.
            shells.tracker.stamp(None, shells.time(*last_output));
            if let Some(bytes) = event.output_bytes() {
                (*last_output, *drawn) = (*last, *drawn + bytes);
            }
            let full_screen = || self.output.modes().full_screen();
            survive(emulator, full_screen, |emulator| {
                apply(self, emulator, shells, event, quiet, *last);
                match event {
                    Event::Output(bytes) => panes.observe(bytes.len(), || self.output.stay(), emulator),
                    Event::Keys(keys) => panes.keys(keys, emulator),
                    _ => {}
                }
            });
            shells.tracker.stamp(Some(now), now);
            (emulator.take_answers(), std::mem::take(&mut shells.exits), std::mem::take(&mut shells.prompted))
        };
        self.commit();
        self.state().record_event(event, *last, &self.masker);
        exits.into_iter().for_each(|entry| self.audit(entry));
        if !answers.is_empty() && self.link.owns_terminal {
            self.keyboard.answer_queries(answers.as_bytes());
        }
        if prompted {
            self.reached.notify();
        }
        self.changed.notify();
    }
}

/// `event` has arrived `at` that time, after so much `quiet`.
fn apply(
    session: &Session,
    emulator: &mut Emulator,
    shells: &mut ShellState,
    event: &Event,
    quiet: Duration,
    at: Instant,
) {
    let now = shells.time(at);
    let mut draw = |emulator: &mut Emulator, bytes: &[u8]| {
        let before = shells.before_output(emulator, bytes, quiet, now, || {
            session.tty.discipline().is_some_and(Discipline::is_line_mode)
        });
        emulator.draw(bytes, |emulator, string| shells.osc(string, emulator, || session.tty.job()));
        shells.observe(emulator);
        before.into_iter().for_each(|before| shells.after_output(emulator, bytes, before, || session.tty.job()));
    };
    match event {
        Event::Output(bytes) => draw(emulator, bytes),
        Event::Keys(keys) => shells.keys(keys, at, emulator),
        Event::Typed(bytes) => {
            emulator.typed(bytes);
            shells.host_typed(emulator, bytes, now);
        }
        Event::Repainted => shells.tracker.repainted(&emulator.caret()),
        Event::Looked(at, failure) => shells.looks.iter_mut().for_each(|looks| looks.add(*at, failure.clone())),
        Event::Resize(size) => emulator.resize(*size),
        Event::CursorReport(row, terminal) => {
            if emulator.cursor_reported(*row) {
                session.output.shifted(*terminal);
            }
        }
        Event::Displaced => emulator.displaced(),
        Event::Private(private) => shells.set_private(*private, emulator),
        Event::Report(_) => {}
        Event::Note(note) => emulator.gap(note, false),
        Event::Gap { bytes, marks, full_screen } => {
            emulator.gap(&format!("{bytes} bytes of output came too fast to be recorded"), *full_screen);
            draw(emulator, marks);
        }
    }
}

/// Runs `act`. If it panics, the transcript says so and the emulator starts afresh.
fn survive(emulator: &mut Emulator, full_screen: impl Fn() -> bool, act: impl FnOnce(&mut Emulator)) {
    const REASON: &str = "the emulator failed here, and some output was not recorded";
    if catch_unwind(AssertUnwindSafe(|| act(emulator))).is_err()
        && catch_unwind(AssertUnwindSafe(|| emulator.gap(REASON, full_screen()))).is_err()
    {
        emulator.restart(REASON, full_screen());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Size;

    #[test]
    fn a_panic_in_the_emulator_leaves_a_marked_gap_and_a_working_emulator() {
        let mut emulator = Emulator::new(Size::FALLBACK);
        emulator.feed(b"before\r\n");
        survive(&mut emulator, || false, |_| panic!("on purpose"));
        emulator.feed(b"after");
        let committed = emulator.take_committed().unwrap().text;
        assert!(committed.starts_with("before\n[pairtty: the emulator failed"), "{committed}");
        assert_eq!(emulator.live().lines, ["after"]);
    }
}
