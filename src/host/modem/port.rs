//! The serial line, byte by byte, from the start of the far side's program until the text that says it has ended.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::bytes::Regex;

use crate::host::transfer::line::{Halt, Line};
use crate::link::serial::RawLine;
use crate::model::{Code, Error, Result, timers};

pub(super) const CAN: u8 = 0x18;

/// Stops each of the protocols, and does nothing at a prompt.
const CANCEL: [u8; 10] = [CAN; 10];

/// How often a wait looks whether the transfer is to stop. Waits are counted in these, so that a pause of the whole host
/// costs only one.
const LOOK: Duration = Duration::from_millis(50);

/// How often one packet may fail.
const TRIES: usize = 20;

/// Within the time that so many bytes take, a packet is whole.
const PACKET_BYTES: u32 = 2 << 10;

/// More than a kernel's message has.
const LINE_BYTES: usize = 1 << 10;

static KERNEL_MESSAGE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[ *[0-9]+\.[0-9]{6}\][ -~]*\r?\n$").expect("a valid pattern"));

const GIVEN_UP: &str = "the far side has given the transfer up";

pub fn given_up() -> Error {
    Error::new(Code::Failed, format!("{GIVEN_UP}; see that it has room, and if the line loses bytes, try --char-delay"))
}

/// Whether the far side has ended the transfer, so that another try may do better.
pub fn is_given_up(halt: &Halt) -> bool {
    matches!(halt, Halt::Failed(error) if error.message.starts_with(GIVEN_UP))
}

/// Takes a file's next bytes.
pub type Sink<'a> = &'a mut dyn FnMut(&mut Line, &[u8]) -> Result<(), Halt>;

/// When the far side's program is told to stop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cancel {
    /// None is running.
    Never,
    /// It should end by itself, unless it has missed our last word.
    Later,
    Now,
}

impl Cancel {
    pub fn after(protocol: &Result<(), Halt>) -> Self {
        if protocol.is_ok() { Self::Later } else { Self::Now }
    }
}

pub struct Port<'a> {
    pub line: &'a mut Line,
    raw: RawLine<'a>,
    /// How long one byte takes.
    char_time: Duration,
    /// Whether the file comes from the far side. Nothing that comes can then be shown.
    is_receiving: bool,
    arrived: Vec<u8>,
    read: usize,
    /// What follows the far side's program, and how much of it has just been read.
    ending: Vec<u8>,
    matched: usize,
    /// The line of text that is being read.
    text: Vec<u8>,
    /// How much of the last packet is unsent.
    owed: usize,
    /// The time waited and the packets that have failed, since the last that was good.
    waited: Duration,
    failures: usize,
    pub done: u64,
    total: u64,
}

impl<'a> Port<'a> {
    /// For a file of `total` bytes. The far side prints `ending` after its program.
    pub fn new(line: &'a mut Line, raw: RawLine<'a>, ending: &[u8], total: u64, is_receiving: bool) -> Self {
        line.advance(0, total);
        Self {
            line,
            char_time: raw.char_time(),
            raw,
            is_receiving,
            arrived: Vec::new(),
            read: 0,
            ending: ending.into(),
            matched: 0,
            text: Vec::new(),
            owed: 0,
            waited: Duration::ZERO,
            failures: 0,
            done: 0,
            total,
        }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.matched == self.ending.len()
    }

    /// Waits for more, for one look at most, and says how long that took.
    fn fill(&mut self, max_wait: Duration) -> Result<Duration> {
        let start = Instant::now();
        self.arrived.drain(..std::mem::take(&mut self.read));
        self.raw.read(&mut self.arrived, max_wait.min(LOOK))?;
        Ok(start.elapsed().min(LOOK))
    }

    /// The next byte that has arrived, up to the end of the ending.
    fn pop(&mut self) -> Option<u8> {
        let byte = *self.arrived.get(self.read).filter(|_| !self.has_ended())?;
        self.read += 1;
        self.matched =
            if byte == self.ending[self.matched] { self.matched + 1 } else { usize::from(byte == self.ending[0]) };
        if !self.is_receiving {
            self.text.extend((self.text.len() < LINE_BYTES).then_some(byte));
            if byte == b'\n' {
                KERNEL_MESSAGE.find(&self.text).inspect(|message| self.raw.show(message.as_bytes()));
                self.text.clear();
            }
        }
        Some(byte)
    }

    /// The next byte, unless none comes within `max_wait`. It fails once the far side's program has ended.
    pub(super) fn byte(&mut self, max_wait: Duration) -> Result<Option<u8>> {
        let (mut waited, mut has_looked) = (Duration::ZERO, false);
        loop {
            if let Some(byte) = self.pop() {
                return Ok(Some(byte));
            } else if self.has_ended() {
                return Err(given_up());
            } else if has_looked && waited >= max_wait {
                return Ok(None);
            } else if self.waited > timers::TRANSFER_SILENCE + self.char_time * PACKET_BYTES {
                return Err(Error::new(Code::Unreachable, "the far side has stopped answering; see screen"));
            }
            self.line.check_leave()?;
            self.line.check_far_side()?;
            let time = self.fill(max_wait.saturating_sub(waited))?;
            (waited, self.waited, has_looked) = (waited + time, self.waited + time, true);
        }
    }

    /// How long the far side must be silent to have said all.
    pub(super) fn pause(&self) -> Duration {
        timers::MODEM_PAUSE + 4 * self.char_time
    }

    /// Passes over all that comes, up to a silence of `pause`.
    pub(super) fn skip(&mut self, pause: Duration) -> Result<()> {
        while self.byte(pause)?.is_some() {}
        Ok(())
    }

    pub(super) fn write(&mut self, packet: &[u8]) -> Result<()> {
        // It fails if the device has been away.
        self.fill(Duration::ZERO)?;
        let owed = &mut self.owed;
        self.line.write(packet, |done| {
            *owed = packet.len() - done;
            Ok(())
        })
    }

    /// Notes a good packet, with `bytes` more of the file.
    pub(super) fn advance(&mut self, bytes: usize) {
        (self.done, self.waited, self.failures) = (self.done + bytes as u64, Duration::ZERO, 0);
        self.line.advance(self.done.min(self.total), self.total);
    }

    /// Notes a packet that has failed.
    pub(super) fn retry(&mut self) -> Result<()> {
        self.failures += 1;
        let message = "bytes keep getting lost or changed on the way; try --char-delay, or a lower rate";
        if self.failures > TRIES { Err(Error::new(Code::Unreachable, message)) } else { Ok(()) }
    }

    fn is_ending_unread(&self) -> bool {
        memchr::memmem::find(&self.arrived[self.read..], &self.ending).is_some()
    }

    /// Waits for the ending. It cancels again and again: lrzsz takes nothing until the line has been
    /// silent for a second, and busybox stops only at its tenth error.
    pub fn wait_for_ending(&mut self, cancel: Cancel) -> Result<()> {
        let (mut waited, mut due) = (Duration::ZERO, Duration::ZERO);
        // Meanwhile the person sees nothing, but a sender that goes on would show them the file.
        let is_brief = cancel == Cancel::Now && !self.is_receiving;
        let max_wait = if is_brief { timers::TRANSFER_STOP } else { timers::TRANSFER_SILENCE };
        loop {
            let has_spoken = std::iter::from_fn(|| self.pop()).count() > 0;
            if self.has_ended() {
                return Ok(());
            } else if waited > max_wait + self.char_time * PACKET_BYTES || !self.line.host.keyboard.is_kept() {
                return Err(Error::new(Code::Unreachable, "the far side's program hasn't ended; see screen"));
            }
            let time = self.fill(LOOK);
            if time.is_err() && self.is_receiving {
                // It would go on sending the file, to the screen.
                self.raw.send_when_back(&CANCEL);
            }
            waited += time?;
            due = if has_spoken { due.min(waited + self.pause()) } else { due };
            let cancels = cancel == Cancel::Now || (cancel == Cancel::Later && waited > timers::SHELL_ANSWER);
            if cancels && waited >= due && !self.is_ending_unread() {
                let rest = vec![CAN; std::mem::take(&mut self.owed)];
                self.line.write_last(&[&rest[..], &CANCEL].concat())?;
                due = waited + timers::MODEM_BYTE;
            }
        }
    }

    /// Reads on past the ending if `byte` follows it, and says whether it does.
    pub fn pass_ending(&mut self, byte: u8) -> Result<bool> {
        let mut waited = Duration::ZERO;
        while self.read == self.arrived.len() && waited < timers::TRANSFER_SILENCE {
            waited += self.fill(LOOK)?;
        }
        if self.arrived.get(self.read) == Some(&byte) {
            (self.read, self.matched) = (self.read + 1, 0);
        }
        Ok(!self.has_ended())
    }

    /// Passes over the bell that ends the helper's question, and gives that its `answer`.
    pub fn start(&mut self, answer: &[u8]) -> Result<()> {
        self.byte(timers::MODEM_ANSWER)?;
        self.write(answer)
    }

    /// Gives the line back. The ending and what follows it are shown, if it has come.
    pub fn give_back(self) {
        if self.has_ended() {
            self.raw.give_back(&[&self.ending, &self.arrived[self.read..]].concat());
        }
    }
}
