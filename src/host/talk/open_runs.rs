//! The runs whose end no result has given yet.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Default)]
pub struct OpenRuns {
    /// For each, whether the call that started it is still waiting.
    runs: Mutex<HashMap<u64, bool>>,
    changed: Notify,
}

/// The call that waits for the run that it has started.
pub struct Following<'a>(&'a OpenRuns, u64);

impl Drop for Following<'_> {
    fn drop(&mut self) {
        self.0.runs.lock().entry(self.1).and_modify(|is_followed| *is_followed = false);
        self.0.changed.notify_waiters();
    }
}

impl OpenRuns {
    pub fn open(&self, id: u64) -> Following<'_> {
        self.runs.lock().insert(id, true);
        Following(self, id)
    }

    /// Notes that the end of the run `id` has been given, and says whether that is the first time.
    pub fn close(&self, id: u64) -> bool {
        self.runs.lock().remove(&id).is_some()
    }

    /// Waits until the call that started the run `id` has returned, and says whether that has left it open.
    pub async fn is_left(&self, id: u64) -> bool {
        loop {
            let (changed, is_followed) = (self.changed.notified(), self.runs.lock().get(&id).copied());
            match is_followed {
                Some(true) => changed.await,
                left => return left.is_some(),
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.lock().is_empty()
    }
}
