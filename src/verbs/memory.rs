//! What a reader remembers of a session. The command line's is stored, so fields are only ever added.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::OwnedMutexGuard;

use super::belief::Belief;
use super::redraw::Shown;
use crate::model::{Echo, Given, LineNo, MessageCursor, Name, Need, Outcome, Own, Position, Result, Scope, Typed};
use crate::store::{Home, ReaderFile, now_in_seconds};

/// How many of a reader's latest inputs may still have an echo to come.
const ECHOES: usize = 4;

/// What may be a password goes into no file.
fn without_overdue<S: serde::Serializer>(echoes: &[Echo], serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_seq(echoes.iter().filter(|echo| !echo.is_overdue))
}

/// How many separate stretches of its runs' output a reader keeps from being read again.
const STRETCHES: usize = 16;

/// How often to try for a file that another command of the same reader has.
const TRY_AGAIN: Duration = Duration::from_millis(5);

/// A reader that is new to a session gets the messages of this time even if another agent has had them.
const RECENT: Duration = Duration::from_secs(600);

/// Who reads.
pub enum Reader {
    /// This process alone.
    Process,
    /// Every command that gives no name. It keeps no read position, so each read gives the last lines.
    Command,
    /// Every command that gives this name.
    Named(Name),
}

/// What a reader remembers of one session.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// The session's id.
    pub session: String,
    /// None before its first read.
    pub position: Option<Position>,
    /// What runs have given it before then.
    pub given: Vec<Given>,
    /// Where its last input was typed, if that was after its last read.
    pub input: Option<Position>,
    /// What has followed its last input or run, read or not. Its waits cover that while it has no position.
    pub latest: Option<Scope>,
    /// Whether it has looked at the screen since that input.
    pub screen_seen: bool,
    /// What its last result has shown of a full-screen program.
    pub last_screen: Option<Shown>,
    #[serde(serialize_with = "without_overdue")]
    pub echoes: Vec<Echo>,
    #[serde(flatten)]
    pub belief: Belief,
    /// The login that it was last told of.
    pub login: Option<String>,
    pub run: Option<LastRun>,
    /// The last of its commands whose end it knows, and what it knows that a later one needs.
    ended: u64,
    pub told: Option<Need>,
    /// Whether the person has yet to answer its last input, as far as it knows.
    pub awaiting: bool,
    pub messages: MessageCursor,
    /// What it has typed since its last Enter, where a dialect's own list must judge that.
    #[serde(skip)]
    pub unentered: String,
}

/// The run that a reader last started or followed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LastRun {
    pub id: u64,
    /// What it has had of the output, and whether it knows the end.
    pub position: Option<Position>,
    pub finished: bool,
    /// The line of its prompt, unless that was in a full-screen program.
    pub line: Option<LineNo>,
}

impl Memory {
    pub fn own(&self, reader: &str) -> Own {
        Own { reader: reader.into(), ended: self.ended, told: self.told.clone(), program: false }
    }

    pub fn of(session: &str) -> Self {
        Self {
            session: session.into(),
            messages: MessageCursor { after: 0, since: now_in_seconds(RECENT) },
            ..Self::default()
        }
    }

    /// Notes an input.
    pub fn typed(&mut self, typed: &Typed) {
        if typed.earlier > self.ended {
            self.learn(typed.earlier, None, true);
        }
        typed.here.iter().for_each(|here| self.belief.typed(here.clone()));
        // An input that was read, and ended with Enter, has had its echo.
        if self.input.is_none() {
            self.echoes.retain(|echo| !echo.enter);
        }
        self.echoes.drain(..self.echoes.len().saturating_sub(ECHOES - 1));
        self.echoes.extend(typed.echo.clone());
        if let Some(shown) = &mut self.last_screen {
            shown.before_input.get_or_insert_with(|| typed.at.rows.clone());
        }
        (self.input, self.screen_seen) = (Some(typed.at.clone()), false);
        self.latest = Some(Scope::AfterInput(typed.at.clone()));
    }

    /// Notes a run that was typed on `line`. An input before it no longer says where a wait starts.
    pub fn ran(&mut self, id: u64, line: Option<LineNo>) {
        self.run = Some(LastRun { id, line, ..LastRun::default() });
        (self.screen_seen, self.last_screen) = (false, None);
        (self.input, self.latest) = (None, line.map(|line| Scope::Unread(Position::before(line + 1))));
    }

    /// Notes that a run has given the lines from `from` on, up to `until`, so that no read gives them again.
    pub fn was_given(&mut self, from: LineNo, until: Position) {
        if let Some(position) = self.position.as_mut().filter(|position| position.end() >= from) {
            if position.end() <= until.end() {
                (*position, self.input) = (until, None);
            }
            return;
        }
        let given = self.position.as_mut().map_or(&mut self.given, |position| &mut position.given);
        let from = given.pop_if(|last| last.until.end() >= from).map_or(from, |last| last.from.min(from));
        given.drain(..given.len().saturating_sub(STRETCHES - 1));
        given.push(Given { from, until });
    }

    /// Lets the next wait cover the whole screen, echoes included.
    pub fn forget_input(&mut self) {
        (self.input, self.latest, self.echoes) = (None, None, Vec::new());
    }

    /// Notes that the reader is told `outcome` of its command `id`.
    pub fn learn(&mut self, id: u64, outcome: Option<&Outcome>, finished: bool) {
        if finished {
            (self.ended, self.told) = (self.ended.max(id), None);
        } else if let Some(Outcome::Needs(need)) = outcome {
            self.told = Some(need.clone());
        }
    }

    /// The line after the last that a read or a run has given it.
    pub fn read_until(&self) -> Option<LineNo> {
        let given = self.position.as_ref().map_or(&self.given, |position| &position.given);
        self.position.iter().chain(given.iter().map(|given| &given.until)).map(Position::end).max()
    }

    /// The line at which its unanswered input was typed.
    pub fn input_line(&self) -> Option<LineNo> {
        self.input.as_ref().map(|at| at.end().back(1).max(at.base))
    }
}

/// A memory that is one call's for now. The command line's is stored when this is dropped.
pub struct MemoryGuard {
    memory: OwnedMutexGuard<Memory>,
    file: Option<ReaderFile>,
}

impl MemoryGuard {
    pub async fn new(
        mut memory: OwnedMutexGuard<Memory>,
        home: &Home,
        reader: &Reader,
        session: &Name,
    ) -> Result<Self> {
        let name = match reader {
            Reader::Process => return Ok(Self { memory, file: None }),
            Reader::Command => None,
            Reader::Named(name) => Some(name),
        };
        loop {
            match ReaderFile::try_open(home, name, session) {
                Ok(Some(file)) => {
                    *memory = file.load()?;
                    return Ok(Self { memory, file: Some(file) });
                }
                Ok(None) => tokio::time::sleep(TRY_AGAIN).await,
                // A full disk must not stop a command that didn't ask for anything to be kept.
                Err(_) if name.is_none() => return Ok(Self { memory, file: None }),
                Err(error) => return Err(error),
            }
        }
    }
}

impl Drop for MemoryGuard {
    fn drop(&mut self) {
        self.file.iter().for_each(|file| file.save(&*self.memory));
    }
}

impl Deref for MemoryGuard {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}

impl DerefMut for MemoryGuard {
    fn deref_mut(&mut self) -> &mut Memory {
        &mut self.memory
    }
}
