//! Tells a session's tasks that its state has changed. Unlike tokio's watch channel, it always wakes them in the same
//! order, so a simulated session is the same for the same seed.

use std::cell::Cell;

use tokio::sync::Notify;

#[derive(Default)]
pub struct Notifier {
    version: Cell<u64>,
    changed: Notify,
}

impl Notifier {
    pub fn notify(&self) {
        self.version.update(|version| version + 1);
        self.changed.notify_waiters();
    }

    pub fn subscribe(&self) -> Changes<'_> {
        Changes { notifier: self, seen: self.version.get() }
    }
}

/// One task's view of the changes.
pub struct Changes<'a> {
    notifier: &'a Notifier,
    seen: u64,
}

impl Changes<'_> {
    pub fn mark_unchanged(&mut self) {
        self.seen = self.notifier.version.get();
    }

    /// Waits for a change that it hasn't seen.
    pub async fn changed(&mut self) {
        if self.seen == self.notifier.version.get() {
            self.notifier.changed.notified().await;
        }
        self.mark_unchanged();
    }

    pub async fn wait_for(&mut self, holds: impl Fn() -> bool) {
        self.mark_unchanged();
        while !holds() {
            self.changed().await;
        }
    }
}
