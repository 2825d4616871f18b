//! One reader, and the steps of its calls.
//!
//! A call types, then waits, then looks. It holds the session's seat while it types and while it
//! looks, and seats are given in order of arrival, so inputs keep their order and no text is given
//! twice. It doesn't hold it while it waits, so a Ctrl-C can overtake a wait.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::args::Args;
use super::memory::{Held, Memory};
use super::wording::Sizes;
use crate::client::{Client, Launcher, Session, Target};
use crate::config::Settings;
use crate::model::{Code, Error, Input, Name, Own, Result, Scope, Typed, Until, Wait, Waited};
use crate::term::Pattern;

pub const RENEWED: &str = "this is a new session of that name";

/// Who reads.
pub enum Reader {
    /// This process alone.
    Process,
    /// One command of a script, which may finish a line that another has begun.
    Command,
    /// Every command that gives this name.
    Named(Name),
}

/// One agent's view of the sessions.
pub struct Agent {
    pub(super) client: Client,
    pub(super) launcher: Launcher,
    pub(super) settings: Settings,
    /// The name by which hosts tell its input from other agents'.
    pub(super) reader: String,
    stored_as: Option<Name>,
    seats: Mutex<HashMap<Target, Seat>>,
}

/// When a call's time is up, and a note if that is sooner than it asked.
pub struct Deadline(Instant, Option<String>);

#[derive(Clone, Default)]
struct Seat {
    memory: Arc<tokio::sync::Mutex<Memory>>,
    /// Signalled just before each input.
    typing: watch::Sender<()>,
}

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
    seat: Seat,
    held: Option<Held>,
    deadline: Instant,
}

impl Agent {
    pub fn new(client: Client, launcher: Launcher, settings: Settings, reader: Reader) -> Self {
        let unique = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        let (reader, stored_as) = match reader {
            Reader::Process => (unique, None),
            Reader::Command => (format!("command/{unique}"), None),
            Reader::Named(name) => (format!("reader {name}"), Some(name)),
        };
        Self { client, launcher, settings, reader, stored_as, seats: Mutex::default() }
    }

    pub(super) fn deadline(&self, args: &Args) -> Deadline {
        self.deadline_for(args.count("timeout_ms"))
    }

    pub(super) fn deadline_for(&self, asked_ms: Option<u64>) -> Deadline {
        let (asked, ceiling) = (asked_ms.map(Duration::from_millis), self.settings.reader.max_timeout);
        let cut =
            asked.filter(|&asked| asked > ceiling).map(|_| format!("timeout_ms was cut to {}", ceiling.as_millis()));
        Deadline(Instant::now() + asked.unwrap_or(self.settings.reader.timeout).min(ceiling), cut)
    }

    /// Takes its place in the session's queue, before it first yields, and connects.
    pub(super) async fn begin(&self, args: &Args) -> Result<Call<'_>> {
        let name = args.text("session").unwrap_or_default();
        let name = name.parse().map_err(|_| self.client.no_session(name))?;
        self.begin_at(Target::Name(name), self.deadline(args)).await
    }

    pub(super) async fn begin_at(&self, target: Target, Deadline(deadline, cut): Deadline) -> Result<Call<'_>> {
        let seats = || self.seats.lock().unwrap_or_else(PoisonError::into_inner);
        let seat = seats().entry(target.clone()).or_default().clone();
        let busy = |_| {
            Error::new(Code::Busy, "an earlier call of yours is still typing or searching in this session; try again")
        };
        let memory = timeout_at(deadline, Arc::clone(&seat.memory).lock_owned()).await.map_err(busy)?;
        let session = self.client.open(&target).await.inspect_err(|error| {
            if error.code == Code::NoSession {
                seats().remove(&target);
            }
        })?;
        let held = Held::new(memory, self.client.home(), self.stored_as.as_ref(), session.name());
        let mut memory = timeout_at(deadline, held).await.map_err(busy)??;
        let mut notes: Vec<String> = cut.into_iter().collect();
        if memory.session != session.id() {
            notes.extend((!memory.session.is_empty()).then(|| RENEWED.into()));
            *memory = Memory::of(session.id());
        }
        Ok(Call { agent: self, session, notes, seat, held: Some(memory), deadline })
    }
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
                Held::new(memory, agent.client.home(), agent.stored_as.as_ref(), self.session.name()).await?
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
        Sizes::new(read_max, max_bytes)
    }

    pub async fn type_in(&mut self, input: Input) -> Result<Typed> {
        self.seat.typing.send_replace(());
        let typed = self.session.input(&self.agent.reader, input, self.time_left()).await?;
        self.memory().await?.typed(&typed);
        Ok(typed)
    }

    /// Waits. If this reader types meanwhile, it starts over, so as to know that input's echo too.
    pub async fn wait(&mut self, scope: Scope, waits: &Waits) -> Result<Waited> {
        let mut restarted = false;
        loop {
            let reader = &self.agent.reader;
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
