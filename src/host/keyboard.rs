//! The one way by which bytes reach the link. No write blocks, so reading never waits on writing.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;

use super::lock;
use crate::gate::Gate;
use crate::link::Link;
use crate::model::{Code, Error, Result};

/// The person's input that may wait for a program that isn't reading. Until it is full their keys
/// are still decoded, so the prefix works.
const BACKLOG_BYTES: usize = 1 << 20;

/// An agent's input is written in pieces of this size, and the gate is asked before each.
const PIECE_BYTES: usize = 1 << 10;

struct State {
    gate: Gate,
    /// What must be written, ahead of any agent's input.
    backlog: VecDeque<u8>,
    /// Whether the link has refused a write since it was last seen to take one.
    blocked: bool,
}

/// The gate, and the writing behind it.
pub struct Keyboard {
    state: Mutex<State>,
    changed: Condvar,
    /// Signalled when an agent's write that was not taken is worth trying again.
    pub writable: Notify,
}

impl Keyboard {
    pub fn new(gate: Gate) -> Self {
        let state = State { gate, backlog: VecDeque::new(), blocked: false };
        Self { state: Mutex::new(state), changed: Condvar::new(), writable: Notify::new() }
    }

    pub fn with_gate<T>(&self, act: impl FnOnce(&mut Gate) -> T) -> T {
        act(&mut lock(&self.state).gate)
    }

    /// Writes the person's bytes, now or as soon as the program reads.
    pub fn write(&self, link: &dyn Link, bytes: &[u8]) {
        let mut state = lock(&self.state);
        state.gate.wrote(bytes);
        state.backlog.extend(bytes);
        self.flush(link, &mut state);
    }

    /// Writes bytes of our own, unless the program is not reading anyway. Says whether it did.
    pub fn write_if_clear(&self, link: &dyn Link, bytes: &[u8]) -> bool {
        let clear = lock(&self.state).backlog.is_empty();
        if clear {
            self.write(link, bytes);
        }
        clear
    }

    /// Asks the gate and writes, in one step. Returns how much of an agent's `bytes` was taken.
    pub fn write_for_agent(&self, link: &dyn Link, bytes: &[u8]) -> Result<usize> {
        let mut state = lock(&self.state);
        state.gate.admit()?;
        let piece = &bytes[..bytes.len().min(PIECE_BYTES)];
        let taken = if state.backlog.is_empty() { link.try_write(piece) } else { Ok(0) };
        let taken =
            taken.map_err(|error| Error::new(Code::Ended, format!("the terminal takes no more input: {error}")))?;
        state.gate.wrote(&piece[..taken]);
        if taken == 0 {
            state.blocked = true;
            self.changed.notify_all();
        }
        Ok(taken)
    }

    /// Waits until the backlog has room. False if `patience` ran out first.
    pub fn wait_for_room(&self, patience: Duration) -> bool {
        let waited =
            self.changed.wait_timeout_while(lock(&self.state), patience, |state| state.backlog.len() >= BACKLOG_BYTES);
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    fn flush(&self, link: &dyn Link, state: &mut State) {
        while !state.backlog.is_empty() {
            match link.try_write(state.backlog.as_slices().0) {
                Ok(0) => {
                    state.blocked = true;
                    return self.changed.notify_all();
                }
                Ok(taken) => drop(state.backlog.drain(..taken)),
                Err(_) => state.backlog.clear(),
            }
        }
        state.backlog.shrink_to(PIECE_BYTES);
    }

    /// Writes the backlog whenever the link takes input again. It is a thread's whole job.
    pub fn drain(&self, link: &dyn Link) {
        loop {
            drop(self.changed.wait_while(lock(&self.state), |state| !state.blocked));
            let open = link.wait_writable();
            let mut state = lock(&self.state);
            state.blocked = false;
            if !open {
                state.backlog.clear();
                state.gate.end();
            }
            self.flush(link, &mut state);
            self.changed.notify_all();
            self.writable.notify_one();
        }
    }
}
