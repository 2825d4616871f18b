//! The one way by which bytes reach the link. No write blocks, so reading never waits on writing.

use std::collections::VecDeque;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::activity::Keys;
use super::session::Session;
use crate::gate::Gate;
use crate::link::Link;
use crate::model::{Code, Encoding, Error, Mode, Result, Stroke, Who};

/// The person's input that may wait for a program that isn't reading. Until it is full their keys
/// are still decoded, so the prefix works.
const BACKLOG_BYTES: usize = 1 << 20;

/// An agent's input is written in pieces of this size, and the gate is asked before each.
const PIECE_BYTES: usize = 1 << 10;

/// The longest that a key of the person's waits for an agent to finish, and the most that may wait.
const HOLD: Duration = Duration::from_secs(2);
const HOLD_BYTES: usize = 64 << 10;

/// An agent has the keyboard, and the person's keys wait.
#[derive(Default)]
struct Hold {
    bytes: Vec<u8>,
    strokes: Vec<Stroke>,
    /// When the first of those keys was pressed.
    since: Option<Instant>,
    /// What must be written first if the agent stops here, lest the person's keys join its input.
    tidy: Vec<u8>,
}

struct State {
    gate: Gate,
    /// What must be written, ahead of any agent's input.
    backlog: VecDeque<u8>,
    /// Unless that is UTF-8, what the link takes, and the start of a character that is yet to be encoded.
    encoding: Option<Encoding>,
    partial: Vec<u8>,
    /// Whether the link has refused a write since it was last seen to take one.
    blocked: bool,
    hold: Option<Hold>,
    /// How many times the person has pressed keys.
    presses: u64,
    closed: bool,
}

/// The gate, and the writing behind it.
pub struct Keyboard {
    state: Mutex<State>,
    changed: Condvar,
    /// Signalled when an agent's write that was not taken is worth trying again.
    pub writable: Notify,
}

fn taken_back() -> Error {
    Error::new(Code::PersonTyping, "the person needed the keyboard; read, and try again")
}

impl Keyboard {
    pub fn new(gate: Gate, encoding: Option<Encoding>) -> Self {
        let state = State {
            gate,
            backlog: VecDeque::new(),
            encoding,
            partial: Vec::new(),
            blocked: false,
            hold: None,
            presses: 0,
            closed: false,
        };
        Self { state: Mutex::new(state), changed: Condvar::new(), writable: Notify::new() }
    }

    pub fn with_gate<T>(&self, act: impl FnOnce(&mut Gate) -> T) -> T {
        act(&mut self.state.lock().gate)
    }

    /// Writes the person's input: now, or as soon as an agent's is in and the program reads.
    pub fn write_for_person(&self, session: &Session, bytes: &[u8], strokes: Vec<Stroke>) {
        let mut state = self.state.lock();
        let Some(hold) = &mut state.hold else { return self.pass(session, &mut state, bytes, strokes) };
        let urgent = strokes.contains(&Stroke::Interrupt) || hold.bytes.len() > HOLD_BYTES;
        if !strokes.is_empty() && hold.since.is_none() {
            hold.since = Some(Instant::now());
            self.changed.notify_all();
        }
        hold.bytes.extend(bytes);
        hold.strokes.extend(strokes);
        if urgent {
            self.end_hold(session, &mut state);
        }
    }

    fn pass(&self, session: &Session, state: &mut State, bytes: &[u8], strokes: Vec<Stroke>) {
        if !strokes.is_empty() {
            state.presses += 1;
            let (tty, presses) = (session.link.discipline(), state.presses);
            session.feed.typed(bytes, Some(Keys { by: Who::Person, strokes, tty, at: Instant::now(), presses }));
        }
        self.write(&*session.link, state, bytes);
    }

    fn write(&self, link: &dyn Link, state: &mut State, bytes: &[u8]) {
        state.gate.wrote(bytes);
        match state.encoding {
            Some(encoding) => {
                state.partial.extend(bytes);
                state.backlog.extend(encoding.encode_from(&mut state.partial));
            }
            None => state.backlog.extend(bytes),
        }
        self.flush(link, state);
    }

    /// Writes the terminal's answer to a query. It never waits for an agent, whose shell may be waiting for it.
    pub fn answer(&self, link: &dyn Link, bytes: &[u8]) {
        let mut state = self.state.lock();
        state.backlog.extend(bytes);
        self.flush(link, &mut state);
    }

    /// Writes bytes of our own, unless the program is not reading anyway. Says whether it did.
    pub fn write_if_clear(&self, link: &dyn Link, bytes: &[u8]) -> bool {
        let clear = self.state.lock().backlog.is_empty();
        if clear {
            self.answer(link, bytes);
        }
        clear
    }

    /// Gives an agent the keyboard, if the person has pressed keys just `presses` times.
    pub fn hold(&self, presses: u64) -> bool {
        let mut state = self.state.lock();
        state.hold = (state.presses == presses).then(Hold::default);
        state.hold.is_some()
    }

    /// Whether the person has pressed a key during the hold, or has ended it.
    pub fn person_waits(&self) -> bool {
        self.state.lock().hold.as_ref().is_none_or(|hold| hold.since.is_some())
    }

    /// Fails if the person has taken the keyboard back.
    pub fn check_hold(&self) -> Result<()> {
        self.state.lock().hold.as_ref().map(drop).ok_or_else(taken_back)
    }

    /// Says what must be written if the agent stops here.
    pub fn set_tidy(&self, tidy: &[u8]) {
        self.state.lock().hold.iter_mut().for_each(|hold| hold.tidy = tidy.into());
    }

    /// Takes the keyboard back from the agent, and writes the keys that have waited.
    pub fn release(&self, session: &Session) {
        self.end_hold(session, &mut self.state.lock());
    }

    fn end_hold(&self, session: &Session, state: &mut State) {
        if let Some(hold) = state.hold.take() {
            session.lift_curtain(0, &[]);
            self.write(&*session.link, state, &hold.tidy);
            self.pass(session, state, &hold.bytes, hold.strokes);
            self.writable.notify_one();
        }
    }

    /// Asks the gate and writes, in one step. Returns how much of an agent's `bytes` was taken, and
    /// asks `tidy` what must be written if it stops after that much.
    pub fn write_for_agent(
        &self,
        link: &dyn Link,
        granted: Mode,
        bytes: &[u8],
        tidy: impl FnOnce(usize) -> Vec<u8>,
    ) -> Result<usize> {
        let state = &mut *self.state.lock();
        state.gate.admit_up_to(granted)?;
        let hold = state.hold.as_mut().ok_or_else(taken_back)?;
        let piece = &bytes[..bytes.len().min(PIECE_BYTES).min(link.room())];
        let mut unfinished = piece.to_vec();
        let encoded = state.encoding.map(|encoding| encoding.encode_from(&mut unfinished));
        let is_clear = state.backlog.is_empty() && !piece.is_empty();
        let taken = if is_clear { link.try_write(encoded.as_deref().unwrap_or(piece)) } else { Ok(0) };
        let ended = |error| Error::new(Code::Ended, format!("the terminal takes no more input: {error}"));
        let taken = taken.map_err(|error| error.downcast().unwrap_or_else(ended))?;
        // Once it is encoded, a piece can't be counted in parts, so the rest of one that was begun follows.
        let taken = encoded.filter(|_| taken > 0).map_or(taken, |encoded| {
            state.backlog.extend(&encoded[taken..]);
            piece.len() - unfinished.len()
        });
        state.gate.wrote(&piece[..taken]);
        if taken > 0 {
            hold.tidy = tidy(taken);
        }
        if taken == 0 || !state.backlog.is_empty() {
            state.blocked = true;
            self.changed.notify_all();
        }
        Ok(taken)
    }

    /// How much of the person's input is waiting for the program.
    pub fn backlog(&self) -> usize {
        self.state.lock().backlog.len()
    }

    /// Waits until the backlog has room. False if `patience` ran out first.
    pub fn wait_for_room(&self, patience: Duration) -> bool {
        let is_full = |state: &mut State| state.backlog.len() >= BACKLOG_BYTES;
 !self.changed.wait_while_for(&mut self.state.lock(), is_full, patience).timed_out()
    }

    fn flush(&self, link: &dyn Link, state: &mut State) {
        while !state.backlog.is_empty() {
            match link.try_write(state.backlog.as_slices().0) {
                Ok(0) => {
                    state.blocked = true;
                    self.changed.notify_all();
return;
                }
                Ok(taken) => drop(state.backlog.drain(..taken)),
                Err(_) => state.backlog.clear(),
            }
        }
        state.backlog.shrink_to(PIECE_BYTES);
    }

    /// Lets [`Self::attend`] return.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        state.backlog.clear();
        self.changed.notify_all();
    }

    /// Ends a hold that has kept the person waiting, and writes the backlog whenever the link takes
    /// input again. It is a thread's whole job.
    pub fn attend(&self, session: &Session) {
        let mut state = self.state.lock();
        while !state.closed {
            let left =
                state.hold.as_ref().and_then(|hold| hold.since).map(|since| HOLD.saturating_sub(since.elapsed()));
            match left {
                Some(Duration::ZERO) => self.end_hold(session, &mut state),
                _ if state.blocked => {
                    let open = MutexGuard::unlocked(&mut state, || session.link.wait_writable());
                    state.blocked = false;
                    if !open {
                        state.backlog.clear();
                        state.gate.end();
                    }
                    self.flush(&*session.link, &mut state);
                    self.changed.notify_all();
                    self.writable.notify_one();
                }
                Some(left) => _ = self.changed.wait_for(&mut state, left),
                None => self.changed.wait(&mut state),
            }
        }
    }
}
