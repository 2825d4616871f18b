//! The way to one terminal, and what waits for it.

use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

use crate::sys::socket;
use crate::sys::socket::LocalStream;
use crate::sys::tty::{Output, Settings};
use crate::wire::frames;
use crate::wire::frames::ToTerminal;

/// Output that may wait for one terminal: at first, and then what it has been seen to take in [`LAG`], within
/// bounds. With more, it is repainted once it has taken that.
const WAITING_BYTES: usize = 128 << 10;
const WAITING_BOUNDS: (usize, usize) = (16 << 10, 1 << 20);
const LAG: Duration = Duration::from_millis(500);

/// The longest frame of output, which is the least that must be sent once it is begun.
const FRAME_BYTES: usize = 16 << 10;

/// `wrap`'s terminal has stalled once it has taken nothing for this long.
const STALL: Duration = Duration::from_millis(250);

/// The first and the longest pause before a terminal that took nothing is tried again.
const RETRY: Duration = Duration::from_millis(1);
const RETRY_MAX: Duration = Duration::from_millis(250);

/// Shells switch bracketed paste at every prompt, and a flood its colours in every read. Turning either off once more
/// does no harm, so `wrap` isn't woken each time to be told.
const HARMLESS: [&str; 2] = ["\x1b[?2004l", "\x1b[m"];

pub struct TerminalWriter {
    line: LocalStream,
    /// `wrap`'s terminal, which is written to directly. Any other gets frames on its line.
    direct: Option<Output>,
    /// Those that its tty had before `wrap`.
    settings: Option<Settings>,
    waiting: VecDeque<u8>,
    /// What is left of each frame in that.
    frames: VecDeque<usize>,
    limit: usize,
    /// Since when output has been waiting, and how much has been taken since.
    behind: Option<(Instant, usize)>,
    /// How much of that is a repaint, which may be of any size.
    excused: usize,
    pause: Duration,
    due: Instant,
    undo_sent: String,
    /// When `wrap`'s terminal was last written to, and whether it is known to be another program's by now.
    written: Instant,
    is_left: bool,
    /// Whether a write has failed, so that it has gone for good.
    pub broken: bool,
}

impl TerminalWriter {
    pub fn new(line: LocalStream, direct: Option<Output>) -> Self {
        let (waiting, due, undo_sent) = (VecDeque::new(), Instant::now(), String::new());
        socket::shrink_send_buffer(&line);
        Self {
            line,
            direct,
            settings: None,
            waiting,
            frames: VecDeque::new(),
            limit: WAITING_BYTES,
            behind: None,
            excused: 0,
            pause: RETRY,
            due,
            undo_sent,
            written: due,
            is_left: false,
            broken: false,
        }
    }

    pub fn restoring(self, settings: Option<Settings>) -> Self {
        Self { settings, ..self }
    }

    /// Does for a `wrap` that was killed what it would have done itself.
    pub fn restore_for_wrap(&mut self, undo: &str) {
        self.direct.iter().zip(&self.settings).for_each(|(output, settings)| output.leave_raw(settings));
        (self.is_left, self.written) = (self.is_left && self.settings.is_none(), Instant::now());
        self.write(undo.as_bytes(), &|| false);
        self.broken = true;
    }

    pub fn is_direct(&self) -> bool {
        self.direct.is_some()
    }

    pub fn is_clear(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.waiting.len() > self.limit + self.excused
    }

    /// How much it takes without keeping its person waiting.
    pub fn capacity(&self) -> usize {
        self.limit
    }

    /// When to call [`Self::flush`].
    pub fn due(&self) -> Option<Instant> {
        (!self.is_clear()).then_some(self.due)
    }

    /// Writes `bytes`, or leaves them waiting. `wrap`'s terminal is waited for, as a program's own terminal
    /// would be, unless it has stalled and we are not `patient`.
    pub fn write(&mut self, mut bytes: &[u8], patient: &dyn Fn() -> bool) {
        if self.broken || bytes.is_empty() {
            return;
        }
        let Some(output) = &self.direct else {
            bytes.chunks(FRAME_BYTES).for_each(|piece| self.queue(|waiting| frames::write_bytes(waiting, piece)));
            return self.flush();
        };
        // While the host was stopped, the person may have left it.
        if std::mem::replace(&mut self.written, Instant::now()).elapsed() > STALL {
            self.is_left = socket::peer_closed(&self.line);
        }
        if self.is_left {
            return;
        }
        while self.waiting.is_empty() && !bytes.is_empty() {
            match output.try_write(bytes) {
                Ok(0) if !output.wait_writable(STALL) && !patient() => break,
                Ok(taken) => bytes = &bytes[taken..],
                Err(_) => return self.broken = true,
            }
        }
        self.waiting.extend(bytes);
        self.flush();
        while !self.is_clear() && patient() {
            self.direct.iter().for_each(|output| _ = output.wait_writable(STALL));
            self.flush();
        }
    }

    fn queue(&mut self, frame: impl FnOnce(&mut VecDeque<u8>) -> io::Result<()>) {
        let before = self.waiting.len();
        let _ = frame(&mut self.waiting);
        self.frames.push_back(self.waiting.len() - before);
    }

    /// Drops what is waiting, but for the frame that may have been begun.
    pub fn drop_waiting(&mut self) {
        self.frames.truncate(1);
        self.waiting.truncate(self.frames.iter().sum());
    }

    fn took(&mut self, mut count: usize) {
        self.waiting.drain(..count);
        (self.pause, self.excused) = (RETRY, self.excused.saturating_sub(count));
        self.behind.iter_mut().for_each(|(_, taken)| *taken += count);
        while let Some(&left) = self.frames.front().filter(|&&left| left <= count) {
            count -= left;
            self.frames.pop_front();
        }
        self.frames.front_mut().into_iter().for_each(|left| *left -= count);
    }

    /// Writes a repaint.
    pub fn paint(&mut self, bytes: &str, patient: &dyn Fn() -> bool) {
        self.write(bytes.as_bytes(), patient);
        self.excused = self.waiting.len();
    }

    /// Writes as much of what waits as is taken at once.
    pub fn flush(&mut self) {
        while !self.waiting.is_empty() {
            match self.try_write(self.waiting.as_slices().0) {
                Ok(0) => {
                    self.behind.get_or_insert((Instant::now(), 0));
                    (self.due, self.pause) = (Instant::now() + self.pause, RETRY_MAX.min(2 * self.pause));
                    return;
                }
                Ok(taken) => self.took(taken),
                Err(_) => (self.waiting, self.broken) = (VecDeque::new(), true),
            }
        }
        self.waiting.shrink_to(64 << 10);
        if let Some((since, taken)) = self.behind.take().filter(|(_, taken)| *taken > FRAME_BYTES) {
            let in_lag = taken as f64 * LAG.as_secs_f64() / since.elapsed().as_secs_f64();
            self.limit = (in_lag as usize).clamp(WAITING_BOUNDS.0, WAITING_BOUNDS.1);
        }
    }

    fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        match &self.direct {
            Some(output) => output.try_write(bytes),
            None => socket::try_write(&self.line, bytes),
        }
    }

    /// Sends a message, after all that was written. What `wrap`'s terminal hasn't taken by now is dropped.
    pub fn tell(&mut self, message: &ToTerminal) {
        if self.is_direct() {
            self.waiting.clear();
            let _ = frames::write_message(&self.line, message);
        } else {
            self.queue(|waiting| frames::write_message(waiting, message));
            self.flush();
        }
    }

    pub fn pong(&mut self) {
        match self.is_direct() {
            true if socket::has_room(&self.line) => drop(frames::write_message(&self.line, &ToTerminal::Pong)),
            true => {}
            false => self.tell(&ToTerminal::Pong),
        }
    }

    /// Leaves the terminal alone from now on.
    pub fn release(&mut self) {
        (self.is_left, self.settings) = (true, None);
    }

    /// Tells `wrap` what would put its terminal at rest, unless that needs a wait. False if it is still owed.
    pub fn offer_undo(&mut self, undo: String) -> bool {
        let needless = HARMLESS.into_iter().filter(|harmless| !undo.contains(harmless));
        let known = undo == needless.fold(self.undo_sent.clone(), |sent, harmless| sent.replace(harmless, ""));
        known || (socket::has_room(&self.line) && self.send_undo(undo))
    }

    /// False if `wrap` has gone.
    pub fn send_undo(&mut self, undo: String) -> bool {
        self.undo_sent.clone_from(&undo);
        frames::write_message(&self.line, &ToTerminal::Undo(undo)).is_ok()
    }

    /// Ends the line, and with that the thread that listens to it.
    pub fn close(&self) {
        let _ = self.line.shutdown(std::net::Shutdown::Read);
    }
}
