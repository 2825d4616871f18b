//! A turn that has been taken. Dropping it types nothing more but what cancels a line that was cut short.

use std::time::Duration;

use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, timeout_at};

use super::target::Target;
use crate::model::{Code, Error, Mode, timers};
use crate::session::observe::external::{self, Watch};
use crate::session::owner::Session;
use crate::session::state::screen::SessionState;

/// While it waits, how often it looks at what gives no signal: the clock, the tty and the processes.
pub const LOOK: Duration = Duration::from_millis(25);

pub struct Turn<'a> {
    pub session: &'a Session,
    pub(super) _permit: SemaphorePermit<'a>,
    pub deadline: Instant,
    pub granted: Mode,
    pub target: Target,
    /// For the echoes, once it has the keyboard.
    pub(super) watch: Option<Watch<'a>>,
}

pub fn not_read() -> Error {
    Error::new(Code::NotReady, "the prompt stopped taking input, so the line was cancelled and did not run; read")
}

impl Turn<'_> {
    /// How long the program may go without reading.
    pub(super) fn reading_time(&self) -> Duration {
        let left = self.deadline.saturating_duration_since(Instant::now());
        timers::READING + if self.target.is_awaited { left } else { Duration::ZERO }
    }

    /// Waits until the screen or the marks are as `wanted`, for as long as an echo may take.
    pub async fn wait_for_echo(&self, wanted: impl Fn(&SessionState) -> bool) -> bool {
        self.wait_up_to(timers::ECHO, wanted).await
    }

    pub async fn wait_up_to(&self, max_wait: Duration, wanted: impl Fn(&SessionState) -> bool) -> bool {
        let (start, mut changes) = (Instant::now(), self.session.changes());
        loop {
            changes.mark_unchanged();
            if wanted(&self.session.state()) {
                return true;
            }
            let max_wait = if self.session.keyboard.person_waits() { timers::ECHO_HURRIED } else { max_wait };
            if start.elapsed() >= max_wait {
                // The time may have passed in a stall of the host's own, with the output waiting.
                if self.session.link.streams {
                    let _ = external::catch_up(self.session).await;
                    self.session.catch_up();
                }
                return wanted(&self.session.state());
            }
            let _ = timeout_at(Instant::now() + LOOK, changes.changed()).await;
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.session.keyboard.release();
    }
}
