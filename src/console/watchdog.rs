//! Notices that the host no longer answers the person's keys, so that they can be told and can leave.

use std::time::{Duration, Instant};

/// How long after a key the host is asked for a sign of life. Sooner, the question could delay the key's echo.
const PING_AFTER: Duration = Duration::from_millis(250);

/// How many waits of this length it gets to answer. If this process is paused too, that costs one of them.
const WAIT: Duration = Duration::from_secs(1);
const WAITS: u32 = 3;

/// What is to be done now.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Ping,
    Warn,
    Leave,
}

#[derive(Default)]
pub struct Watchdog {
    /// Whether the host has ever answered, and so knows the question.
    is_known: bool,
    ping_at: Option<Instant>,
    answer_by: Option<Instant>,
    waited: u32,
    is_stuck: bool,
    /// Whether the person has asked to detach since the host last answered.
    wants_out: bool,
}

impl Watchdog {
    pub fn typed(&mut self, detaches: bool, now: Instant) {
        self.wants_out |= detaches;
        self.ping_at.get_or_insert(now + PING_AFTER);
    }

    pub fn answered(&mut self) {
        *self = Self { is_known: true, ping_at: self.ping_at, ..Self::default() };
    }

    pub fn due(&self, now: Instant) -> Option<Instant> {
        match self.is_stuck {
            true => self.wants_out.then_some(now),
            false => self.answer_by.or(self.ping_at).filter(|_| self.is_known),
        }
    }

    /// To be called once it is due. `is_backed_up` says that the terminal takes no output, which holds the host up.
    pub fn step(&mut self, is_backed_up: impl FnOnce() -> bool, now: Instant) -> Option<Step> {
        if self.is_stuck {
            Some(Step::Leave)
        } else if self.answer_by.is_none() {
            (self.ping_at, self.answer_by) = (None, Some(now + WAIT));
            Some(Step::Ping)
        } else if is_backed_up() {
            (self.answer_by, self.waited) = (Some(now + WAIT), 0);
            None
        } else if self.waited + 1 < WAITS {
            (self.answer_by, self.waited) = (Some(now + WAIT), self.waited + 1);
            None
        } else {
            self.is_stuck = true;
            Some(if self.wants_out { Step::Leave } else { Step::Warn })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_of_this_process_is_not_blamed_on_the_host() {
        let (mut watchdog, start) = (Watchdog::default(), Instant::now());
        watchdog.answered();
        watchdog.typed(false, start);
        assert_eq!(watchdog.step(|| false, start + PING_AFTER), Some(Step::Ping));
        assert_eq!(watchdog.step(|| false, start + 60 * WAIT), None);
        let mut when_due = || watchdog.step(|| false, watchdog.due(start).unwrap());
        assert_eq!([when_due(), when_due()], [None, Some(Step::Warn)]);
    }
}
