//! The copies that have been made of a window's text, where output doesn't stream.

use tokio::time::Instant;

use crate::model::{Error, Result, timers};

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
        Self { seen: now.checked_sub(timers::COPY_FRESH).unwrap_or(now), failure: None }
    }

    pub fn add(&mut self, at: Instant, failure: Option<Error>) {
        self.seen = if failure.is_none() { at } else { self.seen };
        self.failure = failure.map(|error| (at, error));
    }

    pub fn is_stale(&self) -> bool {
        self.seen.elapsed() >= timers::COPY_FRESH
    }

    /// What came of a look that began at `time` or later, if one did.
    pub fn since(&self, time: Instant) -> Option<Result<()>> {
        let failure = self.failure.clone().filter(|(at, _)| *at >= time);
        if self.seen >= time { Some(Ok(())) } else { failure.map(|(_, error)| Err(error)) }
    }
}
