//! The one request that is before the person.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::output::orders::{Order, Orders};
use crate::gate::{Answer, Request};
use crate::model::{Code, Error, Result};

/// A page that has looked within this time is still open.
const WATCHING: Duration = Duration::from_secs(3);

struct Open {
    id: u64,
    request: Arc<Request>,
    appeared: Option<Instant>,
    answer: oneshot::Sender<Result<Answer>>,
}

#[derive(Default)]
struct Requests {
    open: Option<Open>,
    last_id: u64,
    watched: Option<Instant>,
}

pub struct OpenRequest {
    state: Mutex<Requests>,
    orders: Orders,
}

impl OpenRequest {
    /// The pump is told of each request that comes or goes.
    pub fn new(orders: Orders) -> Self {
        Self { state: Mutex::default(), orders }
    }

    /// Puts `request` before the person. An error comes in place of their answer if it is withdrawn.
    pub fn post(&self, request: Request) -> Result<(u64, oneshot::Receiver<Result<Answer>>)> {
        let mut state = self.state.lock();
        if state.open.is_some() {
            return Err(Error::new(
                Code::Busy,
                "the person has yet to answer another agent's request; try again later",
            ));
        }
        let (answer, answered) = oneshot::channel();
        state.last_id += 1;
        state.open = Some(Open { id: state.last_id, request: request.into(), appeared: None, answer });
        self.orders.send(Order::OpenRequest);
        Ok((state.last_id, answered))
    }

    pub fn open(&self) -> Option<(u64, Arc<Request>)> {
        self.state.lock().open.as_ref().map(|open| (open.id, Arc::clone(&open.request)))
    }

    /// Notes that request `id` is on a screen.
    pub fn appeared(&self, id: u64) {
        if let Some(open) = self.state.lock().open.as_mut().filter(|open| open.id == id) {
            open.appeared.get_or_insert_with(Instant::now);
        }
    }

    /// Notes that a page from which requests can be answered has looked.
    pub fn watch(&self) {
        self.state.lock().watched = Some(Instant::now());
    }

    pub fn is_watched(&self) -> bool {
        self.state.lock().watched.is_some_and(|time| time.elapsed() < WATCHING)
    }

    /// How long ago the open request first was. None if it never has been.
    pub fn shown_for(&self) -> Option<Duration> {
        self.state.lock().open.as_ref()?.appeared.map(|time| time.elapsed())
    }

    /// Ends request `id` with the person's answer or with an error, if it is still open. Says whether it was.
    pub fn settle(&self, id: u64, answer: Result<Answer>) -> bool {
        let Some(open) = self.state.lock().open.take_if(|open| open.id == id) else { return false };
        self.orders.send(Order::OpenRequest);
        open.answer.send(answer).is_ok()
    }

    /// Withdraws the open request, whichever it is.
    pub fn withdraw(&self, why: Error) {
        if let Some((id, _)) = self.open() {
            self.settle(id, Err(why));
        }
    }
}
