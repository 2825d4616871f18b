//! What agents have yet to collect of their requests, and what the person has approved for good.

use std::cell::RefCell;
use std::collections::VecDeque;

use tokio::sync::watch;
use tokio::task::AbortHandle;

use crate::model::{Done, Result, Who};

/// How many of each are kept.
const TICKETS: usize = 16;
const TRUSTED: usize = 256;

/// An agent's hold on its request.
#[derive(Clone)]
pub struct Ticket {
    pub id: u64,
    pub who: Who,
    pub outcome: watch::Receiver<Option<Result<Done>>>,
    pub task: AbortHandle,
}

#[derive(Default)]
pub struct Approvals {
    tickets: RefCell<VecDeque<Ticket>>,
    trusted: RefCell<VecDeque<String>>,
}

impl Approvals {
    pub fn keep(&self, ticket: Ticket) {
        let mut tickets = self.tickets.borrow_mut();
        tickets.truncate(TICKETS - 1);
        tickets.push_front(ticket);
    }

    /// That of `who`'s party.
    pub fn ticket(&self, who: &Who) -> Option<Ticket> {
        self.tickets.borrow().iter().find(|ticket| ticket.who.is_with(who)).cloned()
    }

    pub fn forget(&self, id: u64) {
        self.tickets.borrow_mut().retain(|ticket| ticket.id != id);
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
