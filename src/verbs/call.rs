//! The steps of one call to one session.
//!
//! A call types, then waits, then looks. It locks the reader's memory while it types and while it
//! looks, and gets that lock in order of arrival, so inputs keep their order and no text is given
//! twice. It doesn't hold it while it waits, so a Ctrl-C can overtake a wait.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::Serialize;
use tokio::time::{Instant, timeout_at};

use super::agent::{Agent, Deadline, Shared};
use super::args::Args;
use super::belief::{CallId, Moment};
use super::memory::{Memory, MemoryGuard, Reader};
use super::note::Note;
use super::progress::{self, Activity};
use super::waits::Waits;
use super::wording::Sizes;
use crate::client::{Session, Target};
use crate::model::{
    Code, Done, Error, Excerpt, Followed, Input, Intent, Name, Own, Read, Result, Scope, Started, Ties, Typed, Wait,
    Waited, Whereabouts,
};
use crate::wire::rpc::Caller;

/// An input keeps this reader's later calls behind it for this long, which is longer than its wait for a turn.
const IN_ORDER: Duration = Duration::from_secs(6);

/// One call to one session.
pub struct Call<'a> {
    pub agent: &'a Agent,
    pub session: Session,
    pub notes: Vec<Note>,
    shared: Shared,
    held: Option<MemoryGuard>,
    deadline: Instant,
    made: Moment,
    intent: Intent,
    /// The input that it is for.
    input: Option<CallId>,
}

/// Says how little was typed, if the program didn't take it all. It is an error if the gate stopped it.
pub fn shortfall(Typed { taken, total, stopped, .. }: &Typed) -> Result<Option<String>> {
    let part = format!("only the first {taken} of {total} bytes were typed");
    match stopped {
        Some(error) => Err(Error::new(error.code, format!("{part}, and then: {}", error.message))),
        None => {
            Ok((taken < total)
                .then(|| format!("{part}, since the program took no more in time. It may still read those")))
        }
    }
}

impl Agent {
    /// Takes its place in the session's queue, before it first yields, and connects.
    pub(super) async fn begin(&self, args: &Args) -> Result<Call<'_>> {
        let name = args.text("session").unwrap_or_default();
        let name = Name::of_session(name).map_err(|_| self.client.no_session(name))?;
        let deadline = self.deadline(args);
        // A live session has one memory, whether it is called by its name or by its id.
        let by_id = match name.as_id() {
            Some(_) => Some(self.client.open(&Target::Name(name.clone())).await?),
            None => None,
        };
        let (name, id) = by_id.map_or((name, None), |session| (session.name().clone(), Some(session.id().to_owned())));
        let call = self.begin_at(Target::Name(name), deadline).await?;
        if id.is_some_and(|id| id != call.session.id()) {
            return Err(Error::new(Code::Ended, "the session has just ended, and a new one has its name; call again"));
        }
        Ok(Call { intent: args.intent(), ..call })
    }

    pub(super) async fn begin_at(&self, target: Target, Deadline(deadline, cut, made): Deadline) -> Result<Call<'_>> {
        let sessions = || self.sessions.lock();
        let shared = sessions().entry(target.clone()).or_default().clone();
        let busy = |_| {
            Error::new(Code::Busy, "an earlier call of yours is still typing or searching in this session; try again")
        };
        let memory = timeout_at(deadline, Arc::clone(&shared.memory).lock_owned()).await.map_err(busy)?;
        let mut session = self.client.open(&target).await.inspect_err(|error| {
            if error.code == Code::NoSession {
                sessions().remove(&target);
            }
        })?;
        let held = MemoryGuard::new(memory, self.client.home(), &self.kind, session.name());
        let mut memory = timeout_at(deadline, held).await.map_err(busy)??;
        let mut notes = Vec::from_iter(cut);
        progress::note(Activity::In(target));
        if memory.session != session.id() {
            notes.extend((!memory.session.is_empty()).then_some(Note::Renewed));
            *memory = Memory::of(session.id());
        }
        memory.belief.begin(made);
        session.note_messages_in(&shared.latest_message);
        shared.had_message.store(memory.messages.after, Ordering::Relaxed);
        Ok(Call {
            agent: self,
            session,
            notes,
            shared,
            held: Some(memory),
            deadline,
            made,
            intent: Intent::default(),
            input: None,
        })
    }
}

impl Call<'_> {
    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Says that the call waits less than it asked, for a dialect's result, which has no notes.
    pub fn cut_note(&self) -> Option<&Note> {
        self.notes.iter().find(|note| note.is_of_the_wait())
    }

    /// How long something may last that outlives the call, and for which the client's limit so doesn't matter.
    pub fn lifetime_ms(&mut self, asked_ms: u64) -> u64 {
        let granted_ms = asked_ms.min(self.agent.settings.reader.max_timeout.as_millis() as u64);
        self.notes.retain(|note| !note.is_of_the_wait());
        self.notes.extend((granted_ms < asked_ms).then(|| format!("timeout_ms was cut to {granted_ms}").into()));
        granted_ms
    }

    /// The reader's memory, which stays this call's until it waits or ends.
    pub async fn memory(&mut self) -> Result<&mut Memory> {
        let memory = match self.held.take() {
            Some(memory) => memory,
            None => {
                let (memory, agent) = (Arc::clone(&self.shared.memory).lock_owned().await, self.agent);
                MemoryGuard::new(memory, agent.client.home(), &agent.kind, self.session.name()).await?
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
    pub fn unlock_memory(&mut self) {
        self.held = None;
    }

    /// Notes that the reader is given the person's messages up to the id `after`.
    pub async fn had_messages(&mut self, after: u64) -> Result<()> {
        let cursor = &mut self.memory().await?.messages;
        cursor.after = cursor.after.max(after);
        self.shared.had_message.fetch_max(after, Ordering::Relaxed);
        Ok(())
    }

    /// How much text the result may hold.
    pub fn sizes(&mut self, max_bytes: Option<u64>) -> Sizes {
        let read_max = self.agent.settings.reader.read_max;
        if max_bytes.is_some_and(|bytes| bytes > read_max as u64) {
            self.notes.push(format!("max_bytes was cut to {read_max}").into());
        }
        let lines = max_bytes.is_none().then_some(self.agent.settings.reader.tail_lines);
        Sizes { lines, ..Sizes::new(read_max, max_bytes) }
    }

    pub async fn type_in(&mut self, input: Input) -> Result<Typed> {
        self.shared.typing.send_replace(());
        let (caller, seen) = (self.caller(), self.ties(&input).await?.seen);
        let typed = self.act(async |session| session.input(input, seen, caller).await).await?;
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
        let timeout_ms = self.time_left().as_millis() as u64;
        let intent = Intent { made_us: Some(self.made.0), ..self.intent.clone() };
        Caller { reader: self.agent.reader().into(), timeout_ms, intent }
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

    /// Notes that a run has been typed, or says why it wasn't. It gives the result, if that has come too.
    pub async fn note_start(&mut self, started: Started) -> Result<Option<Box<Followed>>> {
        let memory = self.memory().await?;
        match started {
            Started::Typed { id, here, line, person_ran, result } => {
                memory.ran(id, line);
                memory.belief.file_job = None;
                memory.belief.typed(here.clone());
                (memory.belief.ties.believed, memory.told) = (Some(here), None);
                let plural = if person_ran == 1 { "" } else { "s" };
                self.notes.extend((person_ran > 0).then(|| {
                    format!("the person ran {person_ran} command{plural} since your last, see status").into()
                }));
                Ok(result)
            }
            Started::Moved { here, last_lines, why } => {
                self.was_refused(here).await?;
                let why = why.as_deref().unwrap_or("the terminal is no longer where you left it. Its last lines:");
                Err(Error::new(Code::Changed, format!("{why}\n{last_lines}")))
            }
        }
    }

    /// Before a wait: sees this reader's request through, if an earlier call has left one.
    pub async fn carry_on(&mut self) -> Result<()> {
        // What the command before this one has left may not have been stored.
        if !self.memory().await?.awaiting && !matches!(self.agent.kind, Reader::Command) {
            return Ok(());
        }
        let caller = self.caller();
        self.input = self.memory().await?.belief.asked;
        self.unlock_memory();
        match self.act(async |session| session.carry_on(caller).await).await? {
            Done::Input(typed) => {
                self.notes.push("the person approved your input".into());
                self.notes.extend(shortfall(&typed)?.map(Note::from));
                self.memory().await?.typed(&typed);
            }
            Done::Run(started) => drop(self.note_start(started).await?),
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
            let mut typing = self.shared.typing.subscribe();
            self.unlock_memory();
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
