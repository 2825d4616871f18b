//! Brings a session up to date with a terminal that is another program's, and has a window's text copied for as long as
//! a call needs that. For any other terminal, none of this does anything.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::model::{Code, Error, Mode, Result, timers};
use crate::session::owner::Session;

/// How often it asks whether the output so far has been read.
const POLL: Duration = Duration::from_millis(1);

/// Brings the mode and the output up to date, before an agent's call is answered.
pub async fn catch_up(session: &Session) -> Result<()> {
    if session.link.owns_terminal {
        return Ok(());
    }
    session.output.follow_mode().await?;
    look(session).await?;
    let start = Instant::now();
    // A command's output would be hidden with the rest of a private stretch that is over.
    let is_ending = || session.state().emulator.is_private() && !session.output.is_hidden();
    // In a flood the output is never all read.
    let is_patient =
        || start.elapsed() < 3 * timers::CATCH_UP || (start.elapsed() < timers::PRIVATE_END && is_ending());
    while !session.output.is_read() && is_patient() && session.state().end.is_none() {
        sleep(POLL).await;
    }
    Ok(())
}

/// Looks now, unless the session is private or over.
pub async fn look(session: &Session) -> Result<()> {
    if session.link.streams {
        return Ok(());
    }
    let (asked, mut changes) = (Instant::now(), session.changes());
    session.output.copy_soon();
    let outcome = || {
        let is_private = session.keyboard.gate().mode() == Mode::Private;
        let state = session.state();
        let outcome = state.shells.looks.as_ref().and_then(|looks| looks.since(asked));
        // A window that has closed is about to end its session.
        let outcome = outcome.filter(|outcome| !matches!(outcome, Err(Error { code: Code::Ended, .. })));
        outcome.or((is_private || state.end.is_some()).then_some(Ok(())))
    };
    let _ = tokio::time::timeout(timers::WINDOW_COPY, changes.wait_for(|| outcome().is_some())).await;
    let slow = || Error::new(Code::Busy, "the window or the clipboard is busy, so it couldn't be read; try again");
    outcome().unwrap_or_else(|| Err(slow()))
}

/// While this lives, the terminal is looked at again and again.
pub struct Watch<'a> {
    session: &'a Session,
    has_looked: bool,
}

impl<'a> Watch<'a> {
    pub fn new(session: &'a Session) -> Self {
        session.output.watch(true);
        Self { session, has_looked: false }
    }

    /// For a wait that has found nothing. If it `is_over` or the connection has gone, this takes one last look, and says
    /// that it has. After that, a connection that has gone is an error.
    pub async fn must_look(&mut self, is_over: bool) -> Result<bool> {
        if self.session.link.streams {
            return Ok(false);
        }
        let trouble = self.session.tty.trouble();
        let is_last = is_over || trouble.is_some();
        if !std::mem::replace(&mut self.has_looked, is_last) && is_last {
            look(self.session).await?;
            // So that who waits for that look has acted on it.
            tokio::task::yield_now().await;
            return Ok(true);
        }
        let last_lines = |error: Error| format!("{}. Its last lines:\n{}", error.message, self.session.last_lines());
        trouble.map_or(Ok(false), |error| Err(Error::new(error.code, last_lines(error))))
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.session.output.watch(false);
    }
}
