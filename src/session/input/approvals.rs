//! What agents have yet to collect of their requests, and what the person has approved for good.

use std::cell::RefCell;
use std::collections::VecDeque;

use tokio::sync::watch;
use tokio::task::AbortHandle;

use crate::model::{Done, Result, Who};

/// How many of each are kept.
const PENDING_REQUESTS: usize = 16;
const TRUSTED: usize = 256;

/// An agent's hold on its request.
#[derive(Clone)]
pub struct PendingRequest {
    pub id: u64,
    pub who: Who,
    pub outcome: watch::Receiver<Option<Result<Done>>>,
    pub task: AbortHandle,
}

#[derive(Default)]
pub struct Approvals {
    pending_requests: RefCell<VecDeque<PendingRequest>>,
    trusted: RefCell<VecDeque<String>>,
}

impl Approvals {
    pub fn keep(&self, pending: PendingRequest) {
        let mut pending_requests = self.pending_requests.borrow_mut();
        pending_requests.truncate(PENDING_REQUESTS - 1);
        pending_requests.push_front(pending);
    }

    /// That of `who`'s party.
    pub fn pending(&self, who: &Who) -> Option<PendingRequest> {
        self.pending_requests.borrow().iter().find(|pending| pending.who.is_with(who)).cloned()
    }

    pub fn forget(&self, id: u64) {
        self.pending_requests.borrow_mut().retain(|pending| pending.id != id);
    }

    pub fn trust(&self, key: String) {
        let mut trusted = self.trusted.borrow_mut();
        trusted.truncate(TRUSTED - 1);
        trusted.push_front(key);
    }

    pub fn trusts(&self, key: &str) -> bool {
        self.trusted.borrow().iter().any(|trusted| trusted == key)
    }
}
