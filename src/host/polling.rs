//! Has a terminal looked at whose output doesn't flow, for as long as a call needs that. For any other, none of this
//! does anything.

use std::time::{Duration, Instant};

use super::session::Session;
use crate::model::{Code, Error, Mode, Result};

/// How long a look may take. A client waits two seconds for a host.
const PATIENCE: Duration = Duration::from_millis(1600);

/// What a look has shown is taken to hold for this long.
const FRESH: Duration = Duration::from_millis(500);

/// The looks so far.
#[derive(Debug)]
pub struct Looks {
    /// When the last one began that was a success.
    pub seen: Instant,
    failure: Option<(Instant, Error)>,
}

impl Looks {
    pub fn new() -> Self {
        let now = Instant::now();
        Self { seen: now.checked_sub(FRESH).unwrap_or(now), failure: None }
    }

    pub fn add(&mut self, at: Instant, failure: Option<Error>) {
        self.seen = if failure.is_none() { at } else { self.seen };
        self.failure = failure.map(|error| (at, error));
    }

    pub fn is_stale(&self) -> bool {
        self.seen.elapsed() >= FRESH
    }

    /// What came of a look that began at `time` or later, if one did.
    fn since(&self, time: Instant) -> Option<Result<()>> {
        let failure = self.failure.clone().filter(|(at, _)| *at >= time);
        if self.seen >= time { Some(Ok(())) } else { failure.map(|(_, error)| Err(error)) }
    }
}

/// Looks now, unless the session is private or over.
pub async fn look(session: &Session) -> Result<()> {
    let Some(polled) = session.link.polled() else { return Ok(()) };
    let (asked, mut changes) = (Instant::now(), session.record.changes());
    polled.look_soon();
    let outcome = || {
        let is_private = session.keyboard.with_gate(|gate| gate.mode()) == Mode::Private;
        let contents = session.record.lock();
        let outcome = contents.activity.looks.as_ref().and_then(|looks| looks.since(asked));
        // A window that has closed is about to end its session.
        let outcome = outcome.filter(|outcome| !matches!(outcome, Err(Error { code: Code::Ended, .. })));
        outcome.or((is_private || contents.end.is_some()).then_some(Ok(())))
    };
    let _ = tokio::time::timeout(PATIENCE, changes.wait_for(|()| outcome().is_some())).await;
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
        session.link.polled().inspect(|polled| polled.watch(true));
        Self { session, has_looked: false }
    }

    /// For a wait that has found nothing. If it `is_over` or the connection has gone, this takes one last look, and says
    /// that it has. After that, a connection that has gone is an error.
    pub async fn must_look(&mut self, is_over: bool) -> Result<bool> {
        if self.session.link.polled().is_none() {
            return Ok(false);
        }
        let trouble = self.session.link.trouble();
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
        self.session.link.polled().inspect(|polled| polled.watch(false));
    }
}
