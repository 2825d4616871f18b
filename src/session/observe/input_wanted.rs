//! Decides when to look at a session for a program that wants input, and when to believe what it sees.

use std::ops::Range;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::situation::Situation;
use crate::model::timers;
use crate::session::changes::Changes;
use crate::session::owner::Session;
use crate::shell::{Class, Classification};

/// The longest pause between looks. A process gives no sign when it begins to read, so a call that waits for a local one
/// must look again.
const LONGEST_PAUSE: Duration = Duration::from_millis(400);

/// Looks at a session whenever it has gone quiet, and again for as long as that could show more.
pub struct InputWatcher<'a> {
    changes: Changes<'a>,
    /// The event that the last look followed, and when to look next unless there is another.
    after: Option<Instant>,
    due: Option<Instant>,
    /// The class that every look since that event has had.
    seen: Option<Lasting<Class>>,
    /// The program's stay on the alternate screen.
    stay: Option<Lasting<u64>>,
    /// The last look of a link that is polled.
    polled: Option<Instant>,
}

/// One look.
pub struct Look {
    pub situation: Situation,
    /// The classification, once it has lasted. Processes are ahead of the screen, so one look proves nothing.
    pub sure: Option<Classification>,
}

/// What several looks in a row have seen. A look can stall at any point, so it is known to have lasted only from the
/// end of the first look until the start of the latest.
#[derive(Clone, Copy)]
struct Lasting<T> {
    what: T,
    since: Instant,
    until: Instant,
}

impl<T: PartialEq> Lasting<T> {
    fn after(before: Option<Self>, what: T, look: Range<Instant>) -> Self {
        let since = before.filter(|before| before.what == what).map_or(look.end, |before| before.since);
        Self { what, since, until: look.start }
    }

    fn has_lasted(&self, time: Duration) -> bool {
        self.since + time <= self.until
    }
}

impl<'a> InputWatcher<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self { changes: session.changes(), after: None, due: None, seen: None, stay: None, polled: None }
    }

    /// Waits for the next look. It can be dropped and called again.
    pub async fn next(&mut self, session: &Session) -> Look {
        loop {
            self.changes.mark_unchanged();
            let polled = session.state().shells.looks.as_ref().map(|looks| looks.seen);
            // Nothing is known of the time since the link's own look.
            if polled.is_some() {
                if std::mem::replace(&mut self.polled, polled) != polled {
                    let situation = Situation::of(session);
                    return Look {
                        sure: situation.classified.filter(|classified| situation.quiet >= classified.quiet),
                        situation,
                    };
                }
                self.changes.changed().await;
                continue;
            }
            let (last_event, full_screen) = {
                let state = session.state();
                (state.last_output.max(state.shells.last_input), state.emulator.full_screen())
            };
            let (stay, now) = (session.output.stay().filter(|_| full_screen), Instant::now());
            self.stay = stay.map(|stay| Lasting::after(self.stay, stay, now..now));
            if self.after != Some(last_event) {
                (self.after, self.due, self.seen) = (Some(last_event), Some(last_event + timers::OUTPUT_PAUSE), None);
            }
            let restless = self.stay.map(|stay| stay.since + timers::RESTLESS).filter(|_| self.due.is_some());
            match self.due.into_iter().chain(restless).min() {
                Some(due) if due <= Instant::now() => return self.look(session, restless == Some(due)),
                // Output would only put this look off, so there is no need to wake for it.
                Some(due) if due <= Instant::now() + timers::OUTPUT_PAUSE => sleep_until(due).await,
                Some(due) => tokio::select! {
                biased;
                                    () = sleep_until(due) => {}
                                    () = self.changes.changed() => {}
                                },
                None => self.changes.changed().await,
            }
        }
    }

    fn look(&mut self, session: &Session, restless: bool) -> Look {
        let (start, mut situation, now) = (Instant::now(), Situation::of(session), Instant::now());
        // htop and Textual take the screen long before they draw on it.
        let is_undrawn = situation.class() == Some(Class::FullScreen) && session.state().emulator.is_blank();
        let at_work = if situation.evidence.is_busy() { situation.quiet } else { Duration::ZERO };
        situation
            .classified
            .iter_mut()
            .filter(|_| is_undrawn)
            .for_each(|seen| seen.quiet = timers::BLANK_SCREEN + at_work);
        self.seen =
            situation.class().filter(|_| !situation.behind).map(|class| Lasting::after(self.seen, class, start..now));
        let seen = situation.classified.zip(self.seen);
        let has_lasted = seen.is_some_and(|(classified, seen)| seen.has_lasted(classified.quiet));
        let unchanged = self.after == Some(situation.last_event);
        let is_sure = (unchanged && has_lasted) || (restless && situation.evidence.caret.full_screen && !is_undrawn);
        let pause = situation.quiet.clamp(timers::OUTPUT_PAUSE, LONGEST_PAUSE);
        let is_visible = !situation.evidence.is_far() && !situation.evidence.caret.full_screen;
        let may_change = is_visible || situation.quiet < timers::TEXT_SETTLED;
        self.due = match seen {
            Some((classified, seen)) if !is_sure => Some((seen.since + classified.quiet).min(now + pause)),
            _ => (may_change && situation.line.is_none() && !(is_sure && is_visible)).then_some(now + pause),
        };
        self.stay.take_if(|_| restless);
        Look { sure: situation.classified.filter(|_| is_sure), situation }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_for_which_a_look_stalls_proves_nothing() {
        let epoch = Instant::now();
        let at = |ms| epoch + Duration::from_millis(ms);
        let lasts = |looks: &[(char, Range<u64>)]| {
            let next = |seen, (what, ms): &(_, Range<_>)| Some(Lasting::after(seen, *what, at(ms.start)..at(ms.end)));
            looks.iter().fold(None, next).unwrap().has_lasted(Duration::from_millis(100))
        };
        assert!(lasts(&[('a', 0..1), ('a', 20..200), ('a', 201..202)]));
        assert!(!lasts(&[('a', 0..1), ('a', 20..200)]));
        assert!(!lasts(&[('a', 0..200), ('a', 220..221)]));
        assert!(!lasts(&[('a', 0..1), ('b', 200..201)]));
    }
}
