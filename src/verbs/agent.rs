//! One reader: what it has seen and typed in each session, and the steps of its calls.
//!
//! A call types, then waits, then looks. It holds the session's seat while it types and while it
//! looks, and seats are given in order of arrival, so inputs keep their order and no text is given
//! twice. It doesn't hold it while it waits, so a Ctrl-C can overtake a wait.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedMutexGuard, watch};
use tokio::time::{Instant, timeout_at};

use super::args::Args;
use super::wording::Sizes;
use crate::client::{Client, Session};
use crate::config::ReaderSettings;
use crate::model::{
    Code, Echo, Error, Input, LineNo, Name, Need, Outcome, Own, Position, Result, Scope, Typed, Until, Wait, Waited,
    Whereabouts,
};
use crate::term::Pattern;

/// How many of a reader's latest inputs may still have an echo to come.
const ECHOES: usize = 4;

/// One agent's view of the sessions.
pub struct Agent {
    pub(super) client: Client,
    pub(super) settings: ReaderSettings,
    /// The name by which hosts tell its input from other agents'.
    pub(super) reader: String,
    seats: Mutex<HashMap<Name, Seat>>,
}

#[derive(Clone, Default)]
struct Seat {
    memory: Arc<tokio::sync::Mutex<Memory>>,
    /// Signalled just before each input.
    typing: watch::Sender<()>,
}

/// What a reader remembers of one session.
#[derive(Default)]
pub struct Memory {
    session: String,
    /// None before its first read.
    pub position: Option<Position>,
    /// Where its last input was typed, if that was after its last read.
    pub input: Option<Position>,
    /// Whether it has looked at the screen since that input.
    pub screen_seen: bool,
    echoes: Vec<Echo>,
    /// Where it believes that its next command will run, and the login that it was last told of.
    pub believed: Option<Whereabouts>,
    pub login: Option<String>,
    pub run: Option<LastRun>,
    /// The last of its commands whose end it knows, and what it knows that a later one needs.
    ended: u64,
    pub told: Option<Need>,
}

/// The run that a reader last started or followed.
#[derive(Clone, Default)]
pub struct LastRun {
    pub id: u64,
    /// What it has had of the output, and whether it knows the end.
    pub position: Option<Position>,
    pub finished: bool,
    /// Whether it had read all that came before, so that this output counts as read too.
    pub moves_reads: bool,
}

impl Memory {
    pub fn own(&self, reader: &str) -> Option<Own> {
        Some(Own { reader: reader.into(), ended: self.ended, told: self.told.clone() })
    }

    /// Notes that the reader is told `outcome` of its command `id`.
    pub fn learn(&mut self, id: u64, outcome: Option<&Outcome>, finished: bool) {
        if finished {
            (self.ended, self.told) = (self.ended.max(id), None);
        } else if let Some(Outcome::Needs(need)) = outcome {
            self.told = Some(need.clone());
        }
    }

    /// The line at which its unanswered input was typed.
    pub fn input_line(&self) -> Option<LineNo> {
        self.input.as_ref().map(|at| at.end().back(1).max(at.base))
    }
}

/// What a call waits for.
pub struct Waits {
    pub until: Option<Until>,
    pub idle_ms: Option<u64>,
    /// Whether `wait_for` is not valid as a regular expression.
    pub plain: bool,
}

impl Waits {
    pub fn of(args: &Args) -> Result<Self> {
        let pattern = args.text("wait_for");
        let plain = pattern.map(Pattern::new).transpose()?.is_some_and(|pattern| !pattern.is_regex());
        Ok(Self { until: pattern.map(|pattern| Until::Pattern(pattern.into())), idle_ms: args.count("idle_ms"), plain })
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
    held: Option<OwnedMutexGuard<Memory>>,
    deadline: Instant,
}

impl Agent {
    pub fn new(client: Client, settings: ReaderSettings) -> Self {
        let reader = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        Self { client, settings, reader, seats: Mutex::default() }
    }

    /// Takes its place in the session's queue, before it first yields, and connects.
    pub(super) async fn begin(&self, args: &Args) -> Result<Call<'_>> {
        let asked = args.count("timeout_ms").map(Duration::from_millis);
        let ceiling = self.settings.max_timeout;
        let deadline = Instant::now() + asked.unwrap_or(self.settings.timeout).min(ceiling);
        let cut =
            asked.filter(|&asked| asked > ceiling).map(|_| format!("timeout_ms was cut to {}", ceiling.as_millis()));

        let name = args.text("session").unwrap_or_default();
        let name: Name = name.parse().map_err(|_| self.client.no_session(name))?;
        let seats = || self.seats.lock().unwrap_or_else(PoisonError::into_inner);
        let seat = seats().entry(name.clone()).or_default().clone();
        let busy = |_| {
            Error::new(Code::Busy, "an earlier call of yours is still typing or searching in this session; try again")
        };
        let mut memory = timeout_at(deadline, Arc::clone(&seat.memory).lock_owned()).await.map_err(busy)?;
        let session = self.client.open(&name).await.inspect_err(|error| {
            if error.code == Code::NoSession {
                seats().remove(&name);
            }
        })?;
        let mut notes: Vec<String> = cut.into_iter().collect();
        if memory.session != session.id() {
            notes.extend((!memory.session.is_empty()).then(|| "this is a new session of that name".into()));
            *memory = Memory { session: session.id().into(), ..Memory::default() };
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
            None => Arc::clone(&self.seat.memory).lock_owned().await,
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
        let read_max = self.agent.settings.read_max;
        if max_bytes.is_some_and(|bytes| bytes > read_max as u64) {
            self.notes.push(format!("max_bytes was cut to {read_max}"));
        }
        Sizes::new(read_max, max_bytes)
    }

    pub async fn type_in(&mut self, input: Input) -> Result<Typed> {
        self.seat.typing.send_replace(());
        let mut typed = self.session.input(&self.agent.reader, input, self.time_left()).await?;
        let memory = self.memory().await?;
        if typed.earlier > memory.ended {
            memory.learn(typed.earlier, None, true);
        }
        // An input that was read, and ended with Enter, has had its echo.
        if memory.input.is_none() {
            memory.echoes.retain(|echo| !echo.enter);
        }
        memory.echoes.drain(..memory.echoes.len().saturating_sub(ECHOES - 1));
        memory.echoes.extend(typed.echo.take());
        (memory.input, memory.screen_seen) = (Some(typed.at.clone()), false);
        Ok(typed)
    }

    /// Waits. If this reader types meanwhile, it starts over, so as to know that input's echo too.
    pub async fn wait(&mut self, scope: Scope, waits: &Waits) -> Result<Waited> {
        let mut restarted = false;
        loop {
            let reader = &self.agent.reader;
            let memory = self.memory().await?;
            let (echoes, own) = (memory.echoes.clone(), memory.own(reader));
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
