//! One start of the helper: its hello, its steps and its end.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::tools::{Sum, Tools};
use crate::host::transfer::line::{Halt, Line};
use crate::model::{Code, Error, Result, timers, visible};
use crate::shell::files::{RESUME, step};

/// How often a step or an answer that didn't arrive whole is sent.
pub const TRIES: usize = 6;

/// More than any step is answered with.
const ANSWER_BYTES: usize = 24 << 20;

/// The far side hashes or flushes at least so many bytes a second. A slower one is taken to have stopped.
const SLOWEST_BYTES: u64 = 1 << 20;

/// A pane gets so many bytes in one piece, and the person's keys only between two.
const PANE_PIECE_BYTES: usize = 1 << 10;

/// On a serial line bytes get lost, so the helper gives up sooner on the rest of a step, and as often as makes no difference.
const FOR_SERIAL: &str = "stty time 20;idle=40;";

const LEAVE: &str = "ok=1;exit";

/// One thing that the helper is to do.
#[derive(Default)]
pub struct Step {
    pub script: String,
    /// What the script reads, and else what it has of the file's encoded bytes.
    pub input: Option<Arc<[u8]>>,
    pub encoded: Option<Arc<[u8]>>,
    /// How many bytes it goes through without a word.
    pub work: u64,
    /// The progress that it starts from, its own share, and the total.
    pub progress: Option<(u64, u64, u64)>,
    /// Whether it changes the file. Nothing then stops it once it has been sent, and the helper leaves after it.
    pub commits: bool,
}

/// A step that has yet to be answered, and when it began.
pub struct Sent {
    step: Step,
    framed: String,
    pub at: Instant,
}

/// Encoded text, and the checksum of that or another value.
pub type Part = (Vec<u8>, String);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// It waits for its script.
    New,
    Idle,
    Working,
    /// It has been told to leave, or has said that it will once it has passed over what is on its way.
    Leaving,
    Stopped,
}

pub struct Helper<'a> {
    pub line: &'a mut Line,
    tools: Option<Tools>,
    phase: Phase,
    /// The number of the last step. A late answer has another.
    number: u64,
    /// Frames, one a line, and how many bytes of them have been read.
    arrived: Vec<u8>,
    read: usize,
    /// Whether the last step that commits may have been carried out, though no answer says so.
    pub is_in_doubt: bool,
}

/// Has `work` use the helper, which is then seen out, whatever has happened.
pub fn with_helper<T>(line: &mut Line, work: impl FnOnce(&mut Helper<'_>) -> Result<T, Halt>) -> Result<T, Halt> {
    let mut helper =
        Helper { line, tools: None, phase: Phase::New, number: 0, arrived: Vec::new(), read: 0, is_in_doubt: false };
    let outcome = helper.greet().map_err(Halt::from).and_then(|()| work(&mut helper));
    let has_left = helper.leave().is_ok();
    helper.line.signals.has_left.store(has_left, Ordering::Release);
    outcome
}

pub fn garbled() -> Error {
    Error::new(Code::Unreachable, "bytes keep getting lost or changed on the way; on a serial line, try --char-delay")
}

impl Helper<'_> {
    /// They are known once a step has been answered.
    pub fn tools(&self) -> Result<&Tools> {
        self.tools.as_ref().ok_or_else(garbled)
    }

    /// Whether bytes may get lost, or be joined by the person's. Blocks are then small, and each is checked.
    pub fn is_careful(&self) -> bool {
        self.is_slow() || !self.line.host.capabilities.sees_keys
    }

    pub fn is_slow(&self) -> bool {
        self.line.host.capabilities.noisy
    }

    /// The next frame's kind and text.
    fn frame(&mut self, max_wait: Duration, ending: bool) -> Result<(u8, &[u8])> {
        loop {
            if let Some(length) = memchr::memchr(b'\n', &self.arrived[self.read..]) {
                let start = self.read;
                self.read += length + 1;
                return Ok((self.arrived[start], &self.arrived[start + length.min(1)..start + length]));
            }
            self.arrived.drain(..std::mem::take(&mut self.read));
            self.line.read(&mut self.arrived, max_wait, ending)?;
        }
    }

    fn greet(&mut self) -> Result<()> {
        // The person may take their time over a password, and sudo has a limit of its own.
        let max_wait = if self.line.act.helper.sudo { Duration::MAX } else { timers::TRANSFER_SILENCE };
        while self.frame(max_wait, false)?.0 != b'H' {}
        self.line.begin()
    }

    fn framed(&self, script: &str) -> String {
        let sums = self.tools.as_ref().map_or(Sum::ALL.into(), |tools| vec![tools.sum]);
        step(script, &sums.iter().map(|sum| sum.of(script.as_bytes())).collect::<Vec<_>>())
    }

    /// The bytes that `part` encodes, if they have the checksum that came with them.
    pub fn checked(&self, (text, sum): &Part) -> Option<Vec<u8>> {
        self.tools.as_ref().filter(|tools| tools.sum.of(text) == *sum)?.decode(text)
    }

    /// Has `step` carried out, and returns what it has sent.
    pub fn step(&mut self, step: Step) -> Result<Vec<Part>> {
        let sent = self.begin(step)?;
        self.end(&sent)
    }

    /// Sends `step`. Other work can be done before its [`Self::end`], but no other step.
    pub fn begin(&mut self, step: Step) -> Result<Sent> {
        let is_new = std::mem::replace(&mut self.phase, Phase::Working) == Phase::New;
        let first = if is_new && self.is_slow() { FOR_SERIAL } else { "" };
        let last = if step.commits { format!(";say K$q;{LEAVE}") } else { String::new() };
        self.number += 1;
        let framed = self.framed(&format!("q={};{first}{}{last}", self.number, step.script));
        self.line.host.tap.expect_no_echo_of(step.input.clone().or(step.encoded.clone()).or(Some(Arc::default())));
        if is_new {
            self.line.write(self.line.act.helper.script().as_bytes(), |_| Ok(()))?;
        }
        let sent = Sent { step, framed, at: Instant::now() };
        self.write(&sent).map(|()| sent)
    }

    fn write(&mut self, Sent { step, framed, .. }: &Sent) -> Result<()> {
        self.line.write(framed.as_bytes(), |_| Ok(()))?;
        self.is_in_doubt = step.commits;
        step.input.iter().try_for_each(|input| self.send(input, step.progress))
    }

    /// Waits for the answer to a step, which is sent again if it didn't arrive whole.
    pub fn end(&mut self, sent: &Sent) -> Result<Vec<Part>> {
        for _ in 0..TRIES {
            if let Some(parts) = self.answer(&sent.step)? {
                self.phase = if sent.step.commits { Phase::Leaving } else { Phase::Idle };
                self.line.signals.is_owed.store(false, Ordering::Release);
                self.line.host.tap.expect_no_echo_of(None);
                return Ok(parts);
            }
            self.resume(sent.framed.as_bytes())?;
            self.write(sent)?;
        }
        Err(garbled())
    }

    /// Writes a step's `input`, or as much of it as goes before the helper has something to say.
    fn send(&mut self, input: &[u8], progress: Option<(u64, u64, u64)>) -> Result<()> {
        let (line, arrived, mut has_spoken) = (&*self.line, &mut self.arrived, false);
        let written = line.write(input, |done| {
            progress.inspect(|(start, share, total)| {
                line.advance(start + share * done as u64 / input.len() as u64, *total)
            });
            has_spoken = line.inbox.take(arrived, Duration::ZERO);
            if has_spoken { Err(garbled()) } else { Ok(()) }
        });
        if has_spoken { Ok(()) } else { written }
    }

    /// None if something has arrived that was no whole step.
    fn answer(&mut self, step: &Step) -> Result<Option<Vec<Part>>> {
        let max_wait = timers::TRANSFER_SILENCE + Duration::from_secs(step.work / SLOWEST_BYTES);
        let (mut parts, mut text, mut size, number) = (Vec::<Part>::new(), Vec::new(), 0, self.number.to_string());
        loop {
            let (kind, frame) = self.frame(max_wait, step.commits)?;
            size += frame.len();
            match kind {
                _ if size > ANSWER_BYTES => return Err(garbled()),
                b'D' => text.extend(frame),
                b'V' => parts.push((std::mem::take(&mut text), String::from_utf8_lossy(frame).into())),
                b'T' => self.tools = Some(Tools::listed(&String::from_utf8_lossy(frame))?),
                b'J' => {
                    let early = self.tools()?.decode(&std::mem::take(&mut text)).unwrap_or_default();
                    // It may be a terminal's answer, or after sudo the password once more.
                    let keys = if self.line.act.helper.sudo { vec![0] } else { early.clone() };
                    self.line
                        .signals
                        .stray_keys
                        .lock()
                        .extend(keys.into_iter().filter(|_| !early.starts_with(b"\x1b")));
                }
                b'K' if frame == number.as_bytes() => {
                    self.is_in_doubt = false;
                    return Ok(Some(parts));
                }
                b'K' => (parts, text) = Default::default(),
                b'B' => return Ok(None),
                b'F' => {
                    let (cause, said) = (frame.first().copied(), parts.last().and_then(|part| self.checked(part)));
                    // Only a failed read leaves it going.
                    self.phase = if matches!(cause, Some(b'r' | b'b')) { self.phase } else { Phase::Leaving };
                    self.is_in_doubt = cause == Some(b'p');
                    return Err(failure(
                        cause,
                        &String::from_utf8_lossy(&said.unwrap_or_default()),
                        self.line.act.helper.sudo,
                    ));
                }
                b'S' => {
                    // Once it has begun to commit, it stops only after it has said why, which a serial line may have lost.
                    self.is_in_doubt &= self.is_slow();
                    return Err(self.stopped());
                }
                _ => {}
            }
        }
    }

    /// Has the helper pass over the rest of a step that was `sent`, and keeps what the person has typed into that.
    fn resume(&mut self, sent: &[u8]) -> Result<()> {
        self.line.write_last(RESUME)?;
        loop {
            match self.frame(timers::TRANSFER_SILENCE, false)?.0 {
                b'R' => break,
                b'S' => return Err(self.stopped()),
                _ => {}
            }
        }
        if self.line.host.capabilities.sees_keys {
            return Ok(());
        }
        let fetch = self.framed(&format!(r#"q={};give "$(printf %s "$bad"|enc)""#, self.number));
        self.line.write(fetch.as_bytes(), |_| Ok(()))?;
        let Some(parts) = self.answer(&Step::default())? else {
            // More keys have come, and the first are gone.
            self.line.signals.stray_keys.lock().push(0);
            return self.resume(fetch.as_bytes());
        };
        let read = parts.first().and_then(|part| self.checked(part)).unwrap_or_default();
        self.line.signals.stray_keys.lock().extend(inserted(sent, read.strip_suffix(RESUME).unwrap_or(&read)));
        Ok(())
    }

    fn stopped(&mut self) -> Error {
        self.phase = Phase::Stopped;
        Error::new(Code::Declined, "it was stopped on the far side, as by the person's ctrl-c")
    }

    /// Presses Ctrl-C until the helper says that it stops. A shell misses one that comes just as it starts a program.
    fn interrupt(&mut self) -> Result<()> {
        let has_stopped = |frames: &[u8]| frames.split(|&byte| byte == b'\n').any(|frame| matches!(frame, b"S" | b"Z"));
        let mut waited = Duration::ZERO;
        while !has_stopped(&self.arrived[self.read..]) && waited < timers::TRANSFER_STOP {
            if waited.is_zero() || self.line.host.keyboard.is_kept() {
                self.line.interrupt()?;
            }
            while !has_stopped(&self.arrived[self.read..])
                && self.arrived.len() < ANSWER_BYTES
                && self.line.read(&mut self.arrived, timers::ECHO, true).is_ok()
            {}
            waited += timers::ECHO;
        }
        Ok(())
    }

    /// Ends the helper, and waits until it has put the tty back.
    fn leave(&mut self) -> Result<()> {
        for _ in 0..TRIES {
            let leave = self.framed(LEAVE);
            match self.phase {
                Phase::New => return self.line.write_last(b"\x03").and(Err(garbled())),
                Phase::Idle => self.line.write_last(leave.as_bytes())?,
                Phase::Working => self.interrupt()?,
                Phase::Stopped => self.line.write_last(RESUME)?,
                Phase::Leaving => {}
            }
            let start = Instant::now();
            loop {
                let (kind, phase) = (self.frame(timers::TRANSFER_SILENCE, true)?.0, self.phase);
                match kind {
                    b'Z' => return Ok(()),
                    b'S' => break self.phase = Phase::Stopped,
                    b'B' if phase == Phase::Idle => break self.resume(leave.as_bytes())?,
                    _ if start.elapsed() > 4 * timers::TRANSFER_SILENCE => return Err(garbled()),
                    _ => {}
                }
            }
        }
        self.line.write_last(b"\x03").and(Err(garbled()))
    }
}

/// What `read` has between the pieces of `sent`. If those aren't all there, it ends with a NUL.
fn inserted(sent: &[u8], mut read: &[u8]) -> Vec<u8> {
    let mut keys = Vec::new();
    for piece in sent.chunks(PANE_PIECE_BYTES) {
        let Some(at) = memchr::memmem::find(read, piece) else { return [&keys[..], &[0]].concat() };
        keys.extend(&read[..at]);
        read = &read[at + piece.len()..];
    }
    [&keys, read].concat()
}

/// The error for the helper's `cause`, with what a program has `said`.
fn failure(cause: Option<u8>, said: &str, sudo: bool) -> Error {
    let first = said.lines().find(|line| !line.is_empty()).unwrap_or_default();
    let reason = visible(&first.rsplit(": ").next().unwrap_or_default().chars().take(200).collect::<String>());
    let (code, message) = match cause {
        Some(b'r') => (Code::Failed, "the far side cannot read the file".into()),
        Some(b'b') => (Code::TooLarge, "the file has no size, and more than 8 MiB; cp it there first".into()),
        Some(b'w') if reason.contains("denied") && !sudo => {
            (Code::Failed, format!("cannot write there: {reason}; it takes sudo"))
        }
        Some(b'w') => (Code::Failed, format!("cannot write there: {reason}")),
        Some(b's') => (Code::Failed, "what arrived doesn't have the checksum of what was sent; try again".into()),
        Some(b'c') => (Code::Changed, "something else has changed the file meanwhile; read it again".into()),
        Some(b'l') => (Code::Failed, "it is a link to a file that isn't there; name that file".into()),
        Some(b'p') => (
            Code::Failed,
            format!("writing into the file failed, and it may be damaged; its new contents are in {said:?}"),
        ),
        _ => return garbled(),
    };
    Error::new(code, message)
}
