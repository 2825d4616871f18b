//! A flag that any thread can set, and tasks can wait for.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Notify;

#[derive(Default)]
pub struct Flag {
    is_set: AtomicBool,
    raised: Notify,
}

impl Flag {
    pub fn is_set(&self) -> bool {
        self.is_set.load(Ordering::Acquire)
    }

    /// Says whether that has changed it.
    pub fn set(&self, value: bool) -> bool {
        let was_set = self.is_set.swap(value, Ordering::AcqRel);
        if value {
            self.raised.notify_waiters();
        }
        was_set != value
    }

    /// Waits until it is set, or has been since this began.
    pub async fn wait(&self) {
        let raised = self.raised.notified();
        if !self.is_set() {
            raised.await;
        }
    }
}
