//! The thread that draws what is in the feed, and follows the keys and marks in their place among it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use super::activity::Activity;
use super::feed::{Event, FLOOD_BYTES};
use super::pump::Order;
use super::session::Session;
use crate::model::Discipline;
use crate::term::Emulator;

/// Draws the feed's events until it is closed.
pub fn draw(session: &Session) {
    // The first use builds its tables, which is better done while the program starts.
    session.masker.text(" ");
    let mut expects_more = false;
    while let Some(event) = session.feed.next(expects_more) {
        let (mut answers, mut exits) = (String::new(), Vec::new());
        session.record.update(|contents| {
            let quiet = contents.last_output.elapsed();
            // What a steward has ended meanwhile did so with the last output.
            contents.activity.tracker.stamp(None, contents.activity.time(contents.last_output));
            if let Some(bytes) = event.output_bytes() {
                contents.last_output = Instant::now();
                contents.drawn += bytes;
            }
            let activity = &mut contents.activity;
            survive(
                &mut contents.emulator,
                || session.modes().full_screen(),
                |emulator| apply(session, emulator, activity, &event, quiet),
            );
            let now = activity.time(if let Event::Keys(keys) = &event { keys.at } else { Instant::now() });
            activity.tracker.stamp(Some(now), now);
            // On a serial line, typing waits for each echo.
            expects_more = matches!(&event, Event::Output(bytes) if bytes.len() >= FLOOD_BYTES)
                || (activity.awaits_mark() && session.link.serial().is_none());
            (answers, exits) = (contents.emulator.take_answers(), std::mem::take(&mut contents.activity.exits));
        });
        exits.into_iter().for_each(|entry| session.audit.record(entry));
        if !answers.is_empty() && !session.presence.is_answered() && session.link.keeper().is_none() {
            session.keyboard.write_if_clear(&*session.link, answers.as_bytes());
        }
    }
}

fn apply(session: &Session, emulator: &mut Emulator, activity: &mut Activity, event: &Event, quiet: Duration) {
    let mut draw = |emulator: &mut Emulator, bytes: &[u8]| {
        let before = activity
            .before_output(emulator, bytes, quiet, || session.link.discipline().is_some_and(Discipline::is_line_mode));
        emulator.draw(bytes, |emulator, string| activity.osc(string, emulator, || session.link.job()));
        activity.observe(emulator);
        before.into_iter().for_each(|before| activity.after_output(emulator, bytes, before, || session.link.job()));
    };
    match event {
        Event::Output(bytes) => draw(emulator, bytes),
        Event::Keys(keys) => activity.keys(keys, emulator),
        Event::Typed(bytes) => {
            emulator.typed(bytes);
            activity.host_typed(emulator, bytes);
        }
        Event::Repainted => activity.tracker.repainted(&emulator.caret()),
        Event::Looked(at, failure) => activity.looks.iter_mut().for_each(|looks| looks.add(*at, failure.clone())),
        Event::Resize(size) => emulator.resize(*size),
        Event::CursorReport(row, terminal) => {
            if emulator.cursor_reported(*row) {
                session.order(Order::Shifted(*terminal));
            }
        }
        Event::Displaced => emulator.displaced(),
        Event::Private(private) => activity.set_private(*private, emulator),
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
