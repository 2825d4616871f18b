//! The one way by which bytes reach the link. No write blocks, so reading never waits on writing.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::gate::Gate;
use crate::host::output::hook_filter::HookFilter;
use crate::host::output::queue::EventQueue;
use crate::link::Link;
use crate::model::{Code, Encoding, Error, Mode, Result, Stroke, Who, timers};
use crate::session::{Cleanup, Keys};

/// The person's input that may wait for a program that isn't reading. Until it is full their keys
/// are still decoded, so the prefix works.
const BACKLOG_BYTES: usize = 1 << 20;

/// An agent's input is written in pieces of this size, and the gate is asked before each.
pub const PIECE_BYTES: usize = 1 << 10;

/// The most of the person's input that waits for an agent to finish.
const HOLD_BYTES: usize = 64 << 10;

/// An agent has the keyboard, and the person's keys wait.
#[derive(Default)]
struct Hold {
    bytes: Vec<u8>,
    strokes: Vec<Stroke>,
    /// When the first of those keys was pressed.
    since: Option<Instant>,
    /// What must be written first if the agent stops here, lest the person's keys join its input.
    cleanup: Vec<u8>,
    /// The transfer that has it, beyond any turn.
    kept_for: Option<u32>,
    /// Whether nothing but that transfer ends it. Ctrl-C, or too many keys, then only ask it to stop.
    is_firm: bool,
    stop_asked: Option<Instant>,
}

/// What may be read at any time.
struct Control {
    gate: Gate,
    hold: Option<Hold>,
}

/// What is locked for the length of a write, which in a pane waits for tmux.
#[derive(Default)]
struct Writer {
    /// What must be written, ahead of any agent's input.
    backlog: VecDeque<u8>,
    /// The start of a character that is yet to be encoded.
    partial: Vec<u8>,
    /// Whether the link has refused a write since it was last seen to take one.
    blocked: bool,
    /// How many times the person has pressed keys.
    presses: u64,
    /// Whether the far side of a transfer is reading.
    is_transferring: bool,
    closed: bool,
}

/// The gate, and the writing behind it.
pub struct Keyboard {
    link: Arc<dyn Link>,
    events: Arc<EventQueue>,
    hook_filter: Arc<HookFilter>,
    /// What the link takes, unless that is UTF-8.
    encoding: Option<Encoding>,
    /// It is locked first, also for any change of the mode or the hold.
    writer: Mutex<Writer>,
    control: Mutex<Control>,
    changed: Condvar,
    /// Signalled when an agent's write that was not taken is worth trying again.
    pub writable: Notify,
}

fn taken_back() -> Error {
    Error::new(Code::PersonTyping, "the person needed the keyboard; read, and try again")
}

fn no_more_input(error: std::io::Error) -> Error {
    let ended = |error| Error::new(Code::Ended, format!("the terminal takes no more input: {error}"));
    error.downcast().unwrap_or_else(ended)
}

impl Keyboard {
    pub fn new(
        link: Arc<dyn Link>,
        events: Arc<EventQueue>,
        hook_filter: Arc<HookFilter>,
        mode: Mode,
        encoding: Option<Encoding>,
    ) -> Self {
        let (writer, changed, writable) = Default::default();
        let control = Mutex::new(Control { gate: Gate::new(mode), hold: None });
        Self { link, events, hook_filter, encoding, writer, control, changed, writable }
    }

    /// It waits for no write.
    pub fn with_gate<T>(&self, act: impl FnOnce(&mut Gate) -> T) -> T {
        act(&mut self.control.lock().gate)
    }

    /// The same, for a change after which no write may be under way.
    pub fn switch_gate<T>(&self, act: impl FnOnce(&mut Gate) -> T) -> T {
        let _no_write = self.writer.lock();
        self.with_gate(act)
    }

    /// Writes the person's input: now, or as soon as an agent's is in and the program reads.
    pub fn write_for_person(&self, bytes: &[u8], strokes: Vec<Stroke>) {
        let (mut writer, mut control) = (self.writer.lock(), self.control.lock());
        let Some(hold) = &mut control.hold else {
            drop(control);
            return self.pass(&mut writer, bytes, strokes);
        };
        let urgent = strokes.contains(&Stroke::Interrupt) || hold.bytes.len() > HOLD_BYTES;
        if urgent && hold.is_firm {
            hold.stop_asked.get_or_insert_with(Instant::now);
            // As a tty does, Ctrl-C drops what was typed ahead of it.
            if let Some(at) = strokes.iter().rposition(|stroke| *stroke == Stroke::Interrupt) {
                let rest = memchr::memrchr(0x03, bytes).map_or(&[][..], |at| &bytes[at + 1..]);
                hold.bytes = rest.into();
                hold.strokes = if rest.is_empty() { Vec::new() } else { strokes[at + 1..].into() };
                return;
            } else if hold.bytes.len() < BACKLOG_BYTES {
                hold.bytes.extend(bytes);
                hold.strokes.extend(strokes);
                return;
            }
        }
        if !strokes.is_empty() && hold.since.is_none() {
            hold.since = Some(Instant::now());
            self.changed.notify_all();
        }
        hold.bytes.extend(bytes);
        hold.strokes.extend(strokes);
        drop(control);
        if urgent {
            self.end_hold(&mut writer);
        }
    }

    fn pass(&self, writer: &mut Writer, bytes: &[u8], strokes: Vec<Stroke>) {
        if !strokes.is_empty() {
            writer.presses += 1;
            let (tty, presses) = (self.link.discipline(), writer.presses);
            self.events.typed(bytes, Some(Keys { by: Who::Person, strokes, tty, presses }));
        }
        self.write(writer, bytes);
    }

    fn write(&self, writer: &mut Writer, bytes: &[u8]) {
        self.with_gate(|gate| gate.wrote(bytes));
        match self.encoding {
            Some(encoding) => {
                writer.partial.extend(bytes);
                writer.backlog.extend(encoding.encode_from(&mut writer.partial));
            }
            None => writer.backlog.extend(bytes),
        }
        self.flush(writer);
    }

    /// Writes the terminal's answer to a query. It never waits for an agent, whose shell may be waiting for it, but
    /// it does for a transfer, which would take it for data.
    pub fn answer(&self, bytes: &[u8]) {
        let mut writer = self.writer.lock();
        if let Some(hold) = self.control.lock().hold.as_mut().filter(|hold| hold.is_firm && writer.is_transferring) {
            return hold.bytes.extend(bytes.iter().take(HOLD_BYTES.saturating_sub(hold.bytes.len())));
        }
        writer.backlog.extend(bytes);
        self.flush(&mut writer);
    }

    /// Writes bytes of our own, unless the program is not reading anyway. Says whether it did.
    pub fn write_if_clear(&self, bytes: &[u8]) -> bool {
        let clear = self.backlog() == 0;
        if clear {
            self.answer(bytes);
        }
        clear
    }

    /// Gives an agent the keyboard, if the person has pressed keys just `presses` times.
    pub fn hold(&self, presses: u64) -> bool {
        let writer = self.writer.lock();
        if self.is_kept() {
            return false;
        }
        self.control.lock().hold = (writer.presses == presses).then(Hold::default);
        writer.presses == presses
    }

    /// Whether the person has pressed a key during the hold, or has ended it.
    pub fn person_waits(&self) -> bool {
        self.control.lock().hold.as_ref().is_none_or(|hold| hold.since.is_some())
    }

    /// Fails if the person has taken the keyboard back.
    pub fn check_hold(&self) -> Result<()> {
        self.control.lock().hold.as_ref().map(drop).ok_or_else(taken_back)
    }

    /// When the keys that wait for an agent will have waited long enough.
    pub fn hold_ends(&self) -> Option<Instant> {
        Some(self.control.lock().hold.as_ref().filter(|hold| !hold.is_firm)?.since? + timers::KEY_HOLD)
    }

    /// Says what must be written if the agent stops here.
    pub fn set_cleanup(&self, cleanup: Vec<u8>) {
        if let Some(hold) = &mut self.control.lock().hold {
            hold.cleanup = cleanup;
        }
    }

    /// Takes the keyboard back from the agent, and writes the keys that have waited.
    pub fn release(&self) {
        let writer = &mut self.writer.lock();
        if !self.is_kept() {
            self.end_hold(writer);
        }
    }

    /// Has the hold outlast its turn, for the transfer `id`.
    pub fn keep(&self, id: u32, is_firm: bool) {
        if let Some(hold) = &mut self.control.lock().hold {
            (hold.kept_for, hold.is_firm, hold.cleanup) = (Some(id), hold.is_firm || is_firm, Vec::new());
        }
    }

    pub fn is_kept(&self) -> bool {
        self.control.lock().hold.as_ref().is_some_and(|hold| hold.kept_for.is_some())
    }

    /// Gives the transfer `id` a firm hold, now that its far side is reading. False if another has the keyboard.
    pub fn seize(&self, id: u32) -> bool {
        let (mut writer, mut control) = (self.writer.lock(), self.control.lock());
        let hold = control.hold.get_or_insert_with(|| Hold { kept_for: Some(id), ..Hold::default() });
        if hold.kept_for == Some(id) {
            (hold.is_firm, writer.is_transferring) = (true, true);
        }
        hold.kept_for == Some(id)
    }

    /// Ends the hold of the transfer `id` for a password, unless its far side is reading by now.
    pub fn lend(&self, id: u32) {
        let mut writer = self.writer.lock();
        let is_soft = self.control.lock().hold.as_ref().is_some_and(|hold| hold.kept_for == Some(id) && !hold.is_firm);
        if is_soft {
            self.end_hold(&mut writer);
        }
    }

    pub fn is_kept_for(&self, id: u32) -> bool {
        self.control.lock().hold.as_ref().is_some_and(|hold| hold.kept_for == Some(id))
    }

    /// When the person asked the transfer `id` to stop.
    pub fn stop_asked(&self, id: u32) -> Option<Instant> {
        self.control.lock().hold.as_ref().filter(|hold| hold.kept_for == Some(id))?.stop_asked
    }

    /// Ends the hold of the transfer `id`, and writes `cleanup` and then the keys that have waited. If it `drops` those,
    /// it says whether there were any.
    pub fn give_back(&self, id: u32, cleanup: &[u8], drops: bool) -> bool {
        let (mut writer, mut control) = (self.writer.lock(), self.control.lock());
        let Some(hold) = control.hold.as_mut().filter(|hold| hold.kept_for == Some(id)) else { return false };
        let has_dropped = drops && !hold.strokes.is_empty();
        if drops {
            (hold.bytes, hold.strokes) = Default::default();
        }
        hold.cleanup = cleanup.into();
        drop(control);
        self.end_hold(&mut writer);
        has_dropped
    }

    /// Writes a transfer's `bytes` as they are, and says how many were taken within `max_wait`. The gate is asked in the
    /// same step, unless nothing is `granted` since they only end the transfer.
    pub fn write_for_transfer(&self, granted: Option<Mode>, bytes: &[u8], max_wait: Duration) -> Result<usize> {
        let mut writer = self.writer.lock();
        granted.map_or(Ok(()), |granted| self.with_gate(|gate| gate.admit_up_to(granted)))?;
        let piece = &bytes[..bytes.len().min(self.link.room())];
        let taken = if writer.backlog.is_empty() && !piece.is_empty() { self.link.try_write(piece) } else { Ok(0) };
        let taken = taken.map_err(no_more_input)?;
        // Waiting here spares two switches between threads for each few kilobytes.
        let is_clear = writer.backlog.is_empty();
        if taken == 0 && !(is_clear && MutexGuard::unlocked(&mut writer, || self.link.wait_for_room(max_wait))) {
            writer.blocked = true;
            self.changed.notify_all();
            self.changed.wait_while_for(&mut writer, |writer| writer.blocked && !writer.closed, max_wait);
        }
        Ok(taken)
    }

    fn end_hold(&self, writer: &mut Writer) {
        let Some(hold) = self.control.lock().hold.take() else { return };
        writer.is_transferring = false;
        self.hook_filter.reveal(0, &[]);
        self.write(writer, &hold.cleanup);
        self.pass(writer, &hold.bytes, hold.strokes);
        self.writable.notify_one();
    }

    /// Asks the gate and writes, in one step. Returns how much of an agent's `piece` was taken.
    pub fn write_for_agent(&self, granted: Mode, piece: &[u8], cleanup: Cleanup) -> Result<usize> {
        let writer = &mut *self.writer.lock();
        self.with_gate(|gate| gate.admit_up_to(granted))?;
        self.check_hold()?;
        let piece = &piece[..piece.len().min(self.link.room())];
        let mut unfinished = piece.to_vec();
        let encoded = self.encoding.map(|encoding| encoding.encode_from(&mut unfinished));
        let is_clear = writer.backlog.is_empty() && !piece.is_empty();
        let taken = if is_clear { self.link.try_write(encoded.as_deref().unwrap_or(piece)) } else { Ok(0) };
        let taken = taken.map_err(no_more_input)?;
        // Once it is encoded, a piece can't be counted in parts, so the rest of one that was begun follows.
        let taken = encoded.filter(|_| taken > 0).map_or(taken, |encoded| {
            writer.backlog.extend(&encoded[taken..]);
            piece.len() - unfinished.len()
        });
        self.with_gate(|gate| gate.wrote(&piece[..taken]));
        if taken > 0 {
            self.set_cleanup(cleanup(taken));
        }
        if taken == 0 || !writer.backlog.is_empty() {
            writer.blocked = true;
            self.changed.notify_all();
        }
        Ok(taken)
    }

    /// How much of the person's input is waiting for the program.
    pub fn backlog(&self) -> usize {
        self.writer.lock().backlog.len()
    }

    /// Waits until the backlog has room. False if `max_wait` ran out first.
    pub fn wait_for_room(&self, max_wait: Duration) -> bool {
        let is_full = |writer: &mut Writer| writer.backlog.len() >= BACKLOG_BYTES;
        !self.changed.wait_while_for(&mut self.writer.lock(), is_full, max_wait).timed_out()
    }

    fn flush(&self, writer: &mut Writer) {
        while !writer.backlog.is_empty() {
            match self.link.try_write(writer.backlog.as_slices().0) {
                Ok(0) => {
                    writer.blocked = true;
                    self.changed.notify_all();
                    return;
                }
                Ok(taken) => drop(writer.backlog.drain(..taken)),
                Err(_) => writer.backlog.clear(),
            }
        }
        writer.backlog.shrink_to(PIECE_BYTES);
    }

    /// Lets [`Self::attend`] return.
    pub fn close(&self) {
        let mut writer = self.writer.lock();
        writer.closed = true;
        writer.backlog.clear();
        self.changed.notify_all();
    }

    /// Ends a hold that has kept the person waiting, and writes the backlog whenever the link takes
    /// input again. It is a thread's whole job.
    pub fn attend(&self) {
        let mut writer = self.writer.lock();
        while !writer.closed {
            match self.hold_ends().map(|end| end.saturating_duration_since(Instant::now())) {
                Some(Duration::ZERO) => self.end_hold(&mut writer),
                _ if writer.blocked => {
                    let open = MutexGuard::unlocked(&mut writer, || self.link.wait_writable());
                    writer.blocked = false;
                    if !open {
                        writer.backlog.clear();
                        self.with_gate(Gate::end);
                    }
                    self.flush(&mut writer);
                    self.changed.notify_all();
                    self.writable.notify_one();
                }
                Some(left) => _ = self.changed.wait_for(&mut writer, left),
                None => self.changed.wait(&mut writer),
            }
        }
    }
}
