//! The threads that listen to stdin, to the host and to signals, and the one queue that they fill.

use parking_lot::{Condvar, Mutex};
use std::io::{self, BufReader};
use std::net::Shutdown;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::outgoing::Outgoing;
use crate::gate::{Command, Prefix};
use crate::model::Key;
use crate::sys::signals::{self, Signal, Watch};
use crate::sys::socket::LocalStream;
use crate::sys::tty;
use crate::term::{CANCEL, Decoder, Modes, Scanner};
use crate::wire::frames::{self, Frame, ToHost, ToTerminal};

const READ_BYTES: usize = 16 << 10;

/// Events that may wait. Beyond that the host's side stops sending its updates.
const QUEUED: usize = 64;

pub enum Event {
    Host(ToTerminal),
    HostGone,
    /// The person has pressed keys since the last ping, and perhaps those that detach.
    Typed {
        detaches: bool,
    },
    Signal(Signal),
}

/// Whether stdin may be read. While it is the shell's, a read would take the person's keys.
pub struct Input {
    /// None once it will never be again.
    open: Mutex<Option<bool>>,
    opened: Condvar,
}

impl Input {
    /// No read is under way once this has returned.
    pub fn set_open(&self, open: bool) {
        self.open.lock().iter_mut().for_each(|state| *state = open);
        self.opened.notify_one();
    }

    /// Waits for input, and for the right to read it. None at its end.
    fn read(&self, buffer: &mut [u8]) -> Option<usize> {
        tty::input_ready(None);
        let mut open = self.open.lock();
        self.opened.wait_while(&mut open, |open| *open == Some(false));
        (*open)?;
        if tty::input_ready(Some(Duration::ZERO)) { tty::read(buffer) } else { Some(0) }
    }
}

pub fn spawn<T: Send + 'static>(name: &str, work: impl FnOnce() -> T + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(work).map(drop)
}

/// The main thread's view of the others. Nothing here but [`Self::next`] blocks, so a signal is
/// acted on even while the host takes no input.
pub struct Events {
    events: Receiver<Event>,
    outgoing: Arc<Outgoing>,
    input: Arc<Input>,
    line: LocalStream,
    /// It changes at every prompt, so it wakes nobody.
    undo: Arc<Mutex<Undo>>,
    host_gone: bool,
    _signals: Watch,
}

/// What would put the terminal's modes at rest.
#[derive(Default)]
struct Undo {
    /// As the host last said, where it writes the output itself.
    told: String,
    /// Where we do.
    scanner: Scanner,
    modes: Modes,
    /// Whether a host that wrote the output itself has gone without a word, perhaps within a sequence.
    is_cut: bool,
}

impl Drop for Events {
    /// Lets the threads end, for a program that goes on.
    fn drop(&mut self) {
        *self.input.open.lock() = None;
        self.input.opened.notify_one();
        self.outgoing.close();
        let _ = self.line.shutdown(Shutdown::Both);
    }
}

impl Events {
    /// There is a `prefix` if stdin is a terminal, whose end is a hang-up.
    pub fn start(line: LocalStream, prefix: Option<Key>) -> io::Result<Self> {
        let (event, events) = mpsc::sync_channel(QUEUED);
        let input = Arc::new(Input { open: Mutex::new(Some(false)), opened: Condvar::new() });
        let outgoing = Outgoing::start(line.try_clone()?)?;

        let signalled = event.clone();
        let _signals = signals::watch(move |signal| drop(signalled.try_send(Event::Signal(signal))))?;

        let (heard, mut reader) = (event.clone(), BufReader::new(line.try_clone()?));
        let undo = Arc::new(Mutex::new(Undo::default()));
        let latest = Arc::clone(&undo);
        spawn("host", move || {
            while let Ok(frame) = frames::read(&mut reader) {
                match frame {
                    Frame::Bytes(bytes) => {
                        let mut undo = latest.lock();
                        let Undo { scanner, modes, .. } = &mut *undo;
                        scanner.feed(&bytes, |token| modes.apply(token));
                        drop(undo);
                        if tty::write(&bytes).is_err() {
                            heard.send(Event::Signal(Signal::Quit(signals::HUNG_UP)))?;
                            break;
                        }
                    }
                    Frame::Message(ToTerminal::Undo(undo)) => latest.lock().told = undo,
                    Frame::Message(message) => heard.send(Event::Host(message))?,
                }
            }
            heard.send(Event::HostGone)
        })?;

        let (stdin, sender) = (Arc::clone(&input), Arc::clone(&outgoing));
        spawn("stdin", move || {
            let mut buffer = vec![0; READ_BYTES];
            let (mut decoder, mut prefix) = (Decoder::default(), prefix.map(|key| Prefix::new(key, false)));
            while let Some(count) = stdin.read(&mut buffer) {
                let is_first = sender.send_keys(&buffer[..count], prefix.is_some())?;
                let Some(prefix) = &mut prefix else { continue };
                let mut detaches = false;
                decoder.feed(&buffer[..count], &mut |unit, bytes: &[u8]| {
                    detaches |= prefix.take(unit, bytes, &mut Vec::new()) == Some(Command::Detach);
                });
                let _ = (is_first || detaches).then(|| event.try_send(Event::Typed { detaches }));
            }
            match prefix {
                Some(_) => drop(event.send(Event::Signal(Signal::Quit(signals::HUNG_UP)))),
                None => sender.send(Frame::Message(ToHost::EndOfInput)),
            }
            io::Result::Ok(())
        })?;
        Ok(Self { events, outgoing, input, line, undo, host_gone: false, _signals })
    }

    pub fn input(&self) -> Arc<Input> {
        Arc::clone(&self.input)
    }

    pub fn note_cut(&self) {
        self.undo.lock().is_cut = tty::output_is_terminal();
    }

    /// The bytes that put the terminal at rest, which it is then taken to be.
    pub fn take_undo(&self) -> String {
        let mut undo = self.undo.lock();
        let (scanner, mut modes) = (std::mem::take(&mut undo.scanner), std::mem::take(&mut undo.modes));
        modes.fit(super::size().rows);
        format!("{}{}{}", if scanner.at_rest() && !undo.is_cut { "" } else { CANCEL }, modes.undo(), undo.told)
    }

    /// The next event; None if `deadline` passes first.
    pub fn next(&mut self, deadline: Option<Instant>) -> Option<Event> {
        if self.host_gone {
            return Some(Event::HostGone);
        }
        let max_wait = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        self.events.recv_timeout(max_wait).ok().inspect(|event| self.host_gone = matches!(event, Event::HostGone))
    }

    /// Waits for the host to leave, unless `max_wait` runs out first or we are told to quit.
    pub fn wait_for_host(&mut self, max_wait: Duration) {
        let deadline = Instant::now() + max_wait;
        while !matches!(self.next(Some(deadline)), None | Some(Event::HostGone | Event::Signal(Signal::Quit(_)))) {}
    }

    pub fn send(&self, message: ToHost) {
        // If the host has gone, an event says so.
        self.outgoing.send(Frame::Message(message));
    }

    pub fn ping(&self) {
        self.outgoing.ping();
    }

    pub fn note_pong(&self) {
        self.outgoing.note_pong();
    }

    /// Tells the host that the terminal has closed. Its last messages still arrive.
    pub fn hang_up(&self) {
        let _ = self.line.shutdown(Shutdown::Write);
    }
}
