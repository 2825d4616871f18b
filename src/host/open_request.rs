//! The requests that are before the person: one of the session's own, and those that other sessions show here.
//! The oldest is the open one.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use super::output::orders::{Order, Orders};
use crate::gate::{Answer, Request};
use crate::model::{Code, Error, Result, visible};
use crate::wire::rpc::Decision;

/// A page that has looked within this time is still open.
const WATCHING: Duration = Duration::from_secs(3);

/// How many requests may wait, and how many answers to fleets are kept for their sessions that ask late.
const WAITING: usize = 2048;
const DECIDED: usize = 16;

pub type Answered = oneshot::Receiver<Result<Answer>>;

/// The answer of a person who declines with `reason`, which may be empty.
pub fn declined(reason: &str) -> Result<Answer> {
    match reason.trim() {
        "" => Ok(Answer::No),
        reason => {
            Err(Error::new(Code::Declined, format!("the person said no, and gave this reason: {}", visible(reason))))
        }
    }
}

struct Waiting {
    id: u64,
    request: Arc<Request>,
    answer: oneshot::Sender<Result<Answer>>,
}

impl Waiting {
    fn is_own(&self) -> bool {
        self.request.session.is_none()
    }
}

#[derive(Default)]
struct Requests {
    waiting: VecDeque<Waiting>,
    last_id: u64,
    /// When each was first on a screen.
    appeared: HashMap<u64, Instant>,
    watched: Option<Instant>,
    /// The session's own request, if another session shows it.
    shown_elsewhere: Option<u64>,
    decided: VecDeque<Decision>,
    /// The person's answer to a fleet, until its other sessions are told.
    unannounced: Option<Decision>,
}

pub struct OpenRequest {
    state: Mutex<Requests>,
    orders: Orders,
    /// Notified when a request comes or goes.
    pub changed: Notify,
}

impl OpenRequest {
    /// The pump is told of each request that comes or goes.
    pub fn new(orders: Orders) -> Self {
        Self { state: Mutex::default(), orders, changed: Notify::new() }
    }

    fn tell(&self) {
        self.orders.send(Order::OpenRequest);
        self.changed.notify_waiters();
    }

    /// Puts `request` before the person. An error comes in place of their answer if it is withdrawn.
    pub fn post(&self, request: Request) -> Result<(u64, Answered)> {
        let (mut state, (answer, answered)) = (self.state.lock(), oneshot::channel());
        state.last_id += 1;
        let waiting = Waiting { id: state.last_id, request: request.into(), answer };
        if let Some(decided) = state.decided.iter().find(|decided| decided.request.is_same(&waiting.request)) {
            let _ = waiting.answer.send(decided.answer.clone());
            return Ok((waiting.id, answered));
        } else if state.waiting.len() >= WAITING || (waiting.is_own() && state.waiting.iter().any(Waiting::is_own)) {
            return Err(Error::new(
                Code::Busy,
                "the person has yet to answer another agent's request; try again later",
            ));
        }
        state.waiting.push_back(waiting);
        self.tell();
        Ok((state.last_id, answered))
    }

    fn first(&self, wanted: impl Fn(&Waiting) -> bool) -> Option<(u64, Arc<Request>)> {
        let state = self.state.lock();
        state.waiting.iter().find(|waiting| wanted(waiting)).map(|waiting| (waiting.id, Arc::clone(&waiting.request)))
    }

    /// The one that terminals show.
    pub fn open(&self) -> Option<(u64, Arc<Request>)> {
        self.first(|_| true)
    }

    pub fn own(&self) -> Option<(u64, Arc<Request>)> {
        self.first(Waiting::is_own)
    }

    /// The one that a page shows with this session. It shows those of this machine's other sessions with those.
    pub fn for_page(&self) -> Option<(u64, Arc<Request>)> {
        self.first(|waiting| waiting.request.session.as_ref().is_none_or(|session| session.contains('/')))
    }

    /// Notes that request `id` is on a screen.
    pub fn appeared(&self, id: u64) {
        let mut state = self.state.lock();
        if state.waiting.iter().any(|waiting| waiting.id == id) {
            state.appeared.entry(id).or_insert_with(Instant::now);
        }
    }

    /// How long ago request `id` first was. None if it never has been.
    pub fn shown_for(&self, id: u64) -> Option<Duration> {
        self.state.lock().appeared.get(&id).map(Instant::elapsed)
    }

    /// Notes that a page from which requests can be answered has looked.
    pub fn watch(&self) {
        self.state.lock().watched = Some(Instant::now());
    }

    pub fn is_watched(&self) -> bool {
        self.state.lock().watched.is_some_and(|time| time.elapsed() < WATCHING)
    }

    pub fn note_shown_elsewhere(&self, id: u64) {
        self.state.lock().shown_elsewhere = Some(id);
    }

    pub fn is_shown_elsewhere(&self) -> bool {
        self.own().is_some_and(|(id, _)| self.state.lock().shown_elsewhere == Some(id))
    }

    /// Ends the requests that are `chosen` with `answer`, and says whether there were any.
    fn end(&self, state: &mut Requests, chosen: impl Fn(&Waiting) -> bool, answer: &Result<Answer>) -> bool {
        let ended: VecDeque<Waiting>;
        (ended, state.waiting) = std::mem::take(&mut state.waiting).into_iter().partition(chosen);
        let has_any = !ended.is_empty();
        for waiting in ended {
            state.appeared.remove(&waiting.id);
            let _ = waiting.answer.send(answer.clone());
        }
        has_any.then(|| self.tell()).is_some()
    }

    /// Takes the person's answer to request `id`, if that is still up. Says whether it was.
    pub fn answer(&self, id: u64, answer: Result<Answer>) -> bool {
        let Some((_, request)) = self.first(|waiting| waiting.id == id) else { return false };
        let decision = Decision { request: (*request).clone(), answer };
        if request.intent.fleet.is_some() {
            self.state.lock().unannounced = Some(decision.clone());
        }
        self.decide(decision)
    }

    /// Takes an answer that the person has given here or elsewhere, and says whether a request was waiting for it.
    pub fn decide(&self, decision: Decision) -> bool {
        let mut state = self.state.lock();
        let has_any = self.end(&mut state, |waiting| waiting.request.is_same(&decision.request), &decision.answer);
        if decision.request.intent.fleet.is_some() {
            state.decided.truncate(DECIDED - 1);
            state.decided.push_front(decision);
        }
        has_any
    }

    pub fn take_unannounced(&self) -> Option<Decision> {
        self.state.lock().unannounced.take()
    }

    /// Withdraws request `id` if it is still up, and says whether it was.
    pub fn withdraw(&self, id: u64, why: Error) -> bool {
        self.end(&mut self.state.lock(), |waiting| waiting.id == id, &Err(why))
    }

    /// Withdraws the session's own request, whichever it is.
    pub fn withdraw_own(&self, why: Error) {
        self.end(&mut self.state.lock(), Waiting::is_own, &Err(why));
    }
}
