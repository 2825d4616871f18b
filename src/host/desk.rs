//! The one request that is before the person, and what agents have yet to collect of earlier ones.

use std::collections::VecDeque;
use std::sync::Arc;
use parking_lot::Mutex;
use std::time::{Duration, Instant};

use tokio::sync::{oneshot, watch};
use tokio::task::AbortHandle;

use crate::gate::{Answer, Request};
use crate::model::{Code, Done, Error, Result, Who};

/// A request can't be approved sooner after it has appeared: the key was meant for something else.
pub const TOO_SOON: Duration = Duration::from_millis(500);

/// A page that has looked within this time is still open.
const WATCHING: Duration = Duration::from_secs(3);

/// How many outcomes are kept, and how many texts that the person has approved for good.
const TICKETS: usize = 16;
const TRUSTED: usize = 256;

struct Open {
    id: u64,
    who: Who,
    request: Arc<Request>,
    appeared: Option<Instant>,
    answer: oneshot::Sender<Result<Answer>>,
}

/// An agent's hold on its request.
#[derive(Clone)]
pub struct Ticket {
    pub id: u64,
    pub who: Who,
    pub outcome: watch::Receiver<Option<Result<Done>>>,
    pub task: AbortHandle,
}

#[derive(Default)]
struct State {
    open: Option<Open>,
    last_id: u64,
    tickets: VecDeque<Ticket>,
    trusted: VecDeque<String>,
    watched: Option<Instant>,
}

#[derive(Default)]
pub struct Desk(Mutex<State>);

impl Desk {
    /// Puts `request` before the person. An error comes in place of their answer if it is withdrawn.
    pub fn post(&self, who: &Who, request: Request) -> Result<(u64, oneshot::Receiver<Result<Answer>>)> {
        let mut state = self.0.lock();
        if state.open.is_some() {
            return Err(Error::new(
                Code::Busy,
                "the person has yet to answer another agent's request; try again later",
            ));
        }
        let (answer, answered) = oneshot::channel();
        state.last_id += 1;
        state.open =
            Some(Open { id: state.last_id, who: who.clone(), request: request.into(), appeared: None, answer });
        Ok((state.last_id, answered))
    }

    pub fn open(&self) -> Option<(u64, Arc<Request>)> {
        self.0.lock().open.as_ref().map(|open| (open.id, Arc::clone(&open.request)))
    }

    /// Notes that request `id` is on a screen.
    pub fn appeared(&self, id: u64) {
        if let Some(open) = self.0.lock().open.as_mut().filter(|open| open.id == id) {
            open.appeared.get_or_insert_with(Instant::now);
        }
    }

    /// Notes that a page from which requests can be answered has looked.
    pub fn watch(&self) {
        self.0.lock().watched = Some(Instant::now());
    }

    pub fn is_watched(&self) -> bool {
        self.0.lock().watched.is_some_and(|time| time.elapsed() < WATCHING)
    }

    /// How long ago the open request first was. None if it never has been.
    pub fn shown_for(&self) -> Option<Duration> {
        self.0.lock().open.as_ref()?.appeared.map(|time| time.elapsed())
    }

    /// Ends request `id` with the person's answer or with an error, if it is still open. Says whether it was.
    pub fn settle(&self, id: u64, answer: Result<Answer>) -> bool {
        self.0.lock().open.take_if(|open| open.id == id).is_some_and(|open| open.answer.send(answer).is_ok())
    }

    /// Withdraws the open request if it is of `who`'s party, or with None whoever's it is.
    pub fn withdraw(&self, who: Option<&Who>, why: Error) {
        let mut state = self.0.lock();
        state.tickets.retain(|ticket| who.is_none_or(|who| !ticket.who.is_with(who)));
        if let Some(open) = state.open.take_if(|open| who.is_none_or(|who| open.who.is_with(who))) {
            let _ = open.answer.send(Err(why));
        }
    }

    pub fn keep(&self, ticket: Ticket) {
        let tickets = &mut self.0.lock().tickets;
        tickets.truncate(TICKETS - 1);
        tickets.push_front(ticket);
    }

    pub fn ticket(&self, who: &Who) -> Option<Ticket> {
        self.0.lock().tickets.iter().find(|ticket| ticket.who.is_with(who)).cloned()
    }

    pub fn forget(&self, id: u64) {
        self.0.lock().tickets.retain(|ticket| ticket.id != id);
    }

    pub fn trust(&self, key: String) {
        let trusted = &mut self.0.lock().trusted;
        trusted.truncate(TRUSTED - 1);
        trusted.push_front(key);
    }

    pub fn trusts(&self, key: &str) -> bool {
        self.0.lock().trusted.iter().any(|trusted| trusted == key)
    }
}
