//! The notices that wait to be shown in an external terminal.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::host::terminals::notice::Notice;

/// How many notices may wait.
const NOTICES: usize = 4;

#[derive(Default)]
pub struct Pending {
    /// Each text, with the bytes that ring for it.
    pub notices: VecDeque<(String, Option<String>)>,
    changed: bool,
    pub closed: bool,
}

#[derive(Default)]
pub struct NoticeQueue {
    pending: Mutex<Pending>,
    given: Condvar,
}

impl NoticeQueue {
    fn change(&self, act: impl FnOnce(&mut Pending)) {
        let mut pending = self.pending.lock();
        pending.changed = true;
        act(&mut pending);
        self.given.notify_one();
    }

    pub fn post(&self, notice: &Notice) {
        let Some(notice) = notice.for_all() else { return };
        self.change(|pending| {
            pending.notices.push_back(notice);
            pending.notices.drain(..pending.notices.len().saturating_sub(NOTICES));
        });
    }

    /// Says that a request has come or gone.
    pub fn wake(&self) {
        self.change(|_| {});
    }

    pub fn close(&self) {
        self.change(|pending| pending.closed = true);
    }

    /// Waits for a change, and takes what is pending.
    pub fn take(&self, timeout: Duration) -> Pending {
        let mut pending = self.pending.lock();
        self.given.wait_while_for(&mut pending, |pending| !pending.changed, timeout);
        std::mem::take(&mut *pending)
    }
}
