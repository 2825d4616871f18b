//! The steps of one call to one session.
//!
//! A call types, then waits, then looks. It holds the session's seat while it types and while it
//! looks, and seats are given in order of arrival, so inputs keep their order and no text is given
//! twice. It doesn't hold it while it waits, so a Ctrl-C can overtake a wait.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;

use super::{Agent, Reader, Seat};
use crate::client::Session;
use crate::model::{
    Code, Done, Error, Excerpt, Input, Own, Read, Result, Scope, Ties, Typed, Until, Wait, Waited, Whereabouts,
};
use crate::term::Pattern;
use crate::verbs::args::Args;
use crate::verbs::belief::{CallId, Moment};
use crate::verbs::memory::{Held, Memory};
use crate::verbs::wording::Sizes;
use crate::verbs::{run, typing};
use crate::wire::rpc::Caller;

/// An input keeps this reader's later calls behind it for this long, which is longer than its wait for a turn.
const IN_ORDER: Duration = Duration::from_secs(6);

/// What a call waits for.
pub struct Waits {
    pub until: Option<Until>,
    pub idle_ms: Option<u64>,
    /// Whether `wait_for` is not valid as a regular expression.
    pub plain: bool,
    /// Whether the reader's own command ends the wait, and whether the session's program counts as that.
    pub own: bool,
    pub program: bool,
}

impl Waits {
    pub fn of(args: &Args) -> Result<Self> {
        Self::new(args.text("wait_for"), args.count("idle_ms"))
    }

    pub fn new(pattern: Option<&str>, idle_ms: Option<u64>) -> Result<Self> {
        let plain = pattern.map(Pattern::new).transpose()?.is_some_and(|pattern| !pattern.is_regex());
        Ok(Self {
            until: pattern.map(|pattern| Until::Pattern(pattern.into())),
            idle_ms,
            plain,
            own: true,
            program: false,
        })
    }

    pub fn any(&self) -> bool {
        self.until.is_some() || self.idle_ms.is_some()
    }
}

/// One call to one session.
pub struct Call<'a> {
    pub agent: &'a Agent,
    pub session: Session,
    pub notes: Vec<String>,
    pub(super) seat: Seat,
    pub(super) held: Option<Held>,
    pub(super) deadline: Instant,
    pub(super) made: Moment,
    /// The input that it is for.
    pub(super) input: Option<CallId>,
}

impl Call<'_> {
    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// The reader's memory, which stays this call's until it waits or ends.
    pub async fn memory(&mut self) -> Result<&mut Memory> {
        let memory = match self.held.take() {
            Some(memory) => memory,
            None => {
                let (memory, agent) = (Arc::clone(&self.seat.memory).lock_owned().await, self.agent);
                Held::new(memory, agent.client.home(), &agent.kind, self.session.name()).await?
            }
        };
        if memory.session != self.session.id() {
            return Err(Error::new(
                Code::Ended,
                "the session ended during this call, and a new one has its name; read that one",
            ));
        }
        Ok(self.held.insert(memory))
    }

    /// Lets this reader's other calls go on while this one waits.
    pub fn step_aside(&mut self) {
        self.held = None;
    }

    /// How much text the result may hold.
    pub fn sizes(&mut self, max_bytes: Option<u64>) -> Sizes {
        let read_max = self.agent.settings.reader.read_max;
        if max_bytes.is_some_and(|bytes| bytes > read_max as u64) {
            self.notes.push(format!("max_bytes was cut to {read_max}"));
        }
        let lines = max_bytes.is_none().then_some(self.agent.settings.reader.tail_lines);
        Sizes { lines, ..Sizes::new(read_max, max_bytes) }
    }

    pub async fn type_in(&mut self, input: Input) -> Result<Typed> {
        self.seat.typing.send_replace(());
        let (reader, time) = (self.agent.reader(), self.time_left());
        let seen = self.ties(&input).await?.seen;
        let typed = self.act(async |session| session.input(reader, input, seen, time).await).await?;
        self.memory().await?.typed(&typed);
        Ok(typed)
    }

    /// What `input`, which this call is about to send, is tied to.
    pub async fn ties(&mut self, input: &impl Serialize) -> Result<Ties> {
        let (id, made) = (*self.input.insert(CallId::of(input)), self.made);
        Ok(self.memory().await?.belief.ties(id, made))
    }

    /// Notes that this call's input is refused, with the terminal as `here`.
    pub async fn was_refused(&mut self, here: Whereabouts) -> Result<()> {
        let input = self.input.unwrap_or_default();
        self.memory().await.map(|memory| memory.belief.was_refused(input, here))
    }

    /// Notes that this call's result shows the terminal as `here`.
    pub async fn saw(&mut self, here: Option<Whereabouts>) -> Result<()> {
        let (made, Some(here)) = (self.made, here) else { return Ok(()) };
        self.memory().await.map(|memory| memory.belief.looked(here, made))
    }

    pub async fn read(&mut self, read: Read) -> Result<Excerpt> {
        let mut excerpt = self.session.read(read).await?;
        self.saw(excerpt.here.take()).await.map(|()| excerpt)
    }

    pub async fn screen(&mut self) -> Result<Excerpt> {
        let mut excerpt = self.session.screen().await?;
        self.saw(excerpt.here.take()).await.map(|()| excerpt)
    }

    pub fn caller(&self) -> Caller {
        Caller { reader: self.agent.reader().into(), timeout_ms: self.time_left().as_millis() as u64 }
    }

    /// Makes a call that the person may have to approve. If that takes a while, this reader's other calls go on.
    pub async fn act<T>(&mut self, act: impl AsyncFnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let done = {
            let mut acting = std::pin::pin!(act(&mut self.session));
            match tokio::time::timeout(IN_ORDER, &mut acting).await {
                Ok(done) => done,
                Err(_) => {
                    self.held = None;
                    acting.await
                }
            }
        };
        let awaiting = done.as_ref().is_err_and(|error| error.code == Code::Approval);
        if let Some(here) = done.as_ref().err().and_then(|error| error.here.clone()) {
            self.was_refused(*here).await?;
        }
        let (asked, memory) = (self.input.filter(|_| awaiting), self.memory().await?);
        (memory.awaiting, memory.belief.asked) = (awaiting, asked);
        done
    }

    /// Before a wait: sees this reader's request through, if an earlier call has left one.
    pub async fn carry_on(&mut self) -> Result<()> {
        // What the command before this one has left may not have been stored.
        if !self.memory().await?.awaiting && !matches!(self.agent.kind, Reader::Command) {
            return Ok(());
        }
        let caller = self.caller();
        self.input = self.memory().await?.belief.asked;
        self.step_aside();
        match self.act(async |session| session.carry_on(caller).await).await? {
            Done::Input(typed) => {
                self.notes.push("the person approved your input".into());
                self.notes.extend(typing::shortfall(&typed)?);
                self.memory().await?.typed(&typed);
            }
            Done::Run(started) => drop(run::note_start(self, started).await?),
            Done::Armed => self.notes.push("the person approved your input, and it was armed".into()),
            Done::Signal(_) => self.notes.push("the person approved the signal".into()),
            _ => {}
        }
        Ok(())
    }

    /// Waits. If this reader types meanwhile, it starts over, so as to know that input's echo too.
    pub async fn wait(&mut self, scope: Scope, waits: &Waits) -> Result<Waited> {
        let mut restarted = false;
        loop {
            let reader = self.agent.reader();
            let memory = self.memory().await?;
            let (echoes, own) =
                (memory.echoes.clone(), waits.own.then(|| Own { program: waits.program, ..memory.own(reader) }));
            let mut typing = self.seat.typing.subscribe();
            self.step_aside();
            let timeout_ms = self.time_left().as_micros().div_ceil(1000) as u64;
            let wait = Wait {
                scope: scope.clone(),
                echoes,
                until: waits.until.clone(),
                idle_ms: waits.idle_ms,
                timeout_ms,
                own,
            };
            tokio::select! {
                biased;
                _ = typing.changed() => restarted = true,
                waited = self.session.wait(wait) => {
                    let mut waited = waited?;
                    waited.found.iter_mut().for_each(|found| found.old &= !restarted);
                    return Ok(waited);
                }
            }
        }
    }
}
