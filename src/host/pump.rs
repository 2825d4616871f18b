//! Moves the program's output to the person's terminal, byte for byte, and only then to the feed.
//! It is the only writer to that terminal, which is why notices go through it.

use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::feed::Event;
use super::lock;
use super::notice::Notice;
use super::session::Session;
use crate::model::End;
use crate::shell::Filter;
use crate::sys::socket::{self, Line};
use crate::sys::tty;
use crate::term::{Modes, Scanner};
use crate::wire::frames::{self, ToTerminal};

const READ_BYTES: usize = 32 << 10;

/// After the program has ended or stopped, its background jobs may keep the pty open. Output is then
/// passed on until it pauses, or until more has come than the pty could have been holding.
const DRAIN_PAUSE: Duration = Duration::from_millis(30);
const DRAIN_BYTES: usize = 256 << 10;
const DRAIN_TIME: Duration = Duration::from_millis(300);

/// How long a program gets to end after a hang-up. One that ignores it lives on, as under any terminal.
const HANG_UP_GRACE: Duration = Duration::from_millis(500);

/// The first and the longest pause before the end of input is typed.
const EOF_PAUSE: Duration = Duration::from_millis(100);
const EOF_PAUSE_MAX: Duration = Duration::from_secs(5);

/// Shells switch bracketed paste at every prompt. Turning it off once more does no harm, so the
/// terminal's side isn't woken each time to be told.
const PASTE_OFF: &str = "\x1b[?2004l";

/// What the other threads ask of the pump.
pub enum Order {
    Attach,
    /// Stop writing to the terminal, perhaps because the program has `stopped`.
    Release {
        stopped: bool,
    },
    Notice(String),
    Dismiss,
    /// Pass on what is to be shown from behind the curtain.
    Lift,
    EndOfInput,
    HangUp,
    End(End),
}

/// Passes the end of piped input on. A pty has no end, only a key that means one, and the kernel
/// forgets that key if the program changes modes before reading it. So it is typed again, ever more
/// rarely, while the program might be waiting for it.
struct Eof {
    due: Option<Instant>,
    pause: Duration,
}

struct Pump<'a> {
    session: &'a Session,
    line: Line,
    buffer: Vec<u8>,
    scanner: Scanner,
    filter: Filter,
    modes: Modes,
    /// Whether the terminal's side has yet to be told how to undo `modes`.
    undo_owed: bool,
    undo_sent: String,
    /// Whether the terminal is ours to write to; None before it first is.
    attached: Option<bool>,
    /// Whether it has gone for good.
    lost: bool,
    notice: Option<Notice>,
    eof: Option<Eof>,
    give_up: Option<Instant>,
    end: Option<End>,
}

/// Pumps until the session ends.
pub fn run(session: &Session, orders: Receiver<Order>, line: Line) -> End {
    let mut pump = Pump {
        session,
        line,
        buffer: vec![0; READ_BYTES],
        scanner: Scanner::default(),
        filter: Filter::new(session.token),
        modes: Modes::default(),
        undo_owed: false,
        undo_sent: String::new(),
        attached: None,
        lost: false,
        notice: None,
        eof: None,
        give_up: None,
        end: None,
    };
    let mut open = true;
    let end = loop {
        orders.try_iter().for_each(|order| pump.obey(order));
        // Output that can't be shown yet is left in the pty, so that none of it is lost.
        let flowing = pump.attached == Some(true) || pump.give_up.is_some();
        if let Some(end) = pump.end.filter(|_| flowing) {
            pump.drain(DRAIN_PAUSE);
            break end;
        }
        if pump.give_up.is_some_and(|time| time <= Instant::now()) {
            break End { exit_code: None };
        }
        let timeout = pump.next_timer().map(|time| time.saturating_duration_since(Instant::now()));
        if flowing && open {
            open = pump.pass(timeout).is_some();
            pump.tick();
        } else if let Ok(order) = orders.recv_timeout(pump.give_up.map_or(Duration::MAX, |time| time - Instant::now()))
        {
            pump.obey(order);
        }
    };
    session.curtain.lift(0, &[]);
    pump.forward(&[]);
    let rest = pump.filter.finish();
    pump.write(&rest);
    pump.hand_back(&ToTerminal::Ended(end));
    end
}

impl Pump<'_> {
    fn obey(&mut self, order: Order) {
        let session = self.session;
        match order {
            Order::Attach => {
                if self.attached.replace(true) == Some(false) {
                    if session.has_screen {
                        self.write(self.modes.redo().as_bytes());
                        session.feed.push(Event::Displaced);
                    }
                    session.keyboard.with_gate(|gate| gate.set_suspended(false));
                    session.link.resume();
                }
            }
            Order::Release { stopped } if self.give_up.is_none() => {
                session.keyboard.with_gate(|gate| gate.set_suspended(true));
                if self.attached == Some(true) {
                    self.drain(Duration::ZERO);
                }
                // A stop that comes while the terminal is away needs no answer: coming back ends it.
                if self.attached != Some(false) {
                    self.hand_back(&ToTerminal::Released { stopped });
                }
            }
            Order::Release { .. } => {}
            Order::Notice(text) => {
                self.erase_notice();
                self.notice = session.has_screen.then(|| Notice::new(text));
            }
            Order::Dismiss => {
                self.erase_notice();
                self.notice = None;
            }
            Order::Lift => self.forward(&[]),
            Order::EndOfInput => self.eof = Some(Eof { due: Some(Instant::now() + EOF_PAUSE), pause: EOF_PAUSE }),
            Order::HangUp => {
                self.give_up.get_or_insert(Instant::now() + HANG_UP_GRACE);
                // A terminal's side that was killed can't undo the modes, so that is done for it.
                if !self.send_undo(self.undo()) {
                    self.erase_notice();
                    self.write(self.undo().as_bytes());
                    self.lost = true;
                }
            }
            Order::End(end) => self.end = Some(end),
        }
    }

    /// Passes on one read's output, and returns its size. None if there will be no more.
    fn pass(&mut self, timeout: Option<Duration>) -> Option<usize> {
        let mut buffer = std::mem::take(&mut self.buffer);
        let count = self.session.link.read(&mut buffer, timeout);
        if let Some(bytes) = count.filter(|&count| count > 0).map(|count| &buffer[..count]) {
            self.forward(bytes);
            if let Some(eof) = &mut self.eof {
                eof.due.get_or_insert(Instant::now() + eof.pause);
            }
        }
        self.buffer = buffer;
        count
    }

    /// Gives output to the terminal, without our marks, and then to the feed, with them.
    fn forward(&mut self, bytes: &[u8]) {
        let sifted = self.session.curtain.sift(bytes);
        let bytes = sifted.as_deref().unwrap_or(bytes);
        if bytes.is_empty() {
            return;
        }
        self.erase_notice();
        self.follow_modes(bytes);
        let mut marks = Vec::new();
        if !self.session.marked.load(Ordering::Acquire) || self.filter.ignores(bytes) {
            self.write(bytes);
        } else {
            let mut shown = Vec::with_capacity(bytes.len());
            self.filter.feed(bytes, &mut shown, &mut marks);
            self.write(&shown);
        }
        self.session.feed.output(bytes, &marks, self.modes.full_screen());
    }

    fn drain(&mut self, pause: Duration) {
        let (mut bytes, mut waited) = (0, Duration::ZERO);
        while bytes < DRAIN_BYTES && waited < DRAIN_TIME {
            // Only time spent waiting counts, so that a slow terminal still gets everything.
            let start = Instant::now();
            match self.pass(Some(Duration::ZERO)) {
                None => return,
                Some(0) => match self.pass(Some(pause)) {
                    Some(0) if start.elapsed() >= pause => return,
                    None => return,
                    Some(count) => (bytes, waited) = (bytes + count, waited + start.elapsed().min(pause)),
                },
                Some(count) => bytes += count,
            }
        }
    }

    fn follow_modes(&mut self, bytes: &[u8]) {
        if self.scanner.at_rest() && bytes.is_ascii() && memchr::memchr(0x1b, bytes).is_none() {
            return;
        }
        self.scanner.feed(bytes, |token| self.modes.apply(token));
        let mut shared = lock(&self.session.modes);
        if *shared != self.modes {
            shared.clone_from(&self.modes);
            self.undo_owed = self.session.has_screen;
        }
        drop(shared);
        // It is sent before the modes take effect, but never waited for.
        if self.undo_owed {
            let undo = self.undo();
            let known = undo == self.undo_sent || (undo.is_empty() && self.undo_sent == PASTE_OFF);
            self.undo_owed = !known && !socket::has_room(&self.line);
            if !known && !self.undo_owed {
                self.send_undo(undo);
            }
        }
    }

    /// False if the terminal's side has gone.
    fn send_undo(&mut self, undo: String) -> bool {
        self.undo_sent.clone_from(&undo);
        frames::write_message(&self.line, &ToTerminal::Undo(undo)).is_ok()
    }

    fn undo(&self) -> String {
        let mut modes = self.modes.clone();
        modes.fit(self.session.rows.load(Ordering::Relaxed));
        if self.session.has_screen { modes.undo() } else { String::new() }
    }

    fn write(&mut self, bytes: &[u8]) {
        if self.attached == Some(true) && !self.lost && tty::write(bytes).is_err() {
            self.lost = true;
            self.session.hang_up();
        }
    }

    /// Stops writing to the terminal, and tells its side so with `message`.
    fn hand_back(&mut self, message: &ToTerminal) {
        self.erase_notice();
        (self.notice, self.attached) = (None, Some(false));
        self.send_undo(self.undo());
        let _ = frames::write_message(&self.line, message);
    }

    fn erase_notice(&mut self) {
        if let Some(erase) = self.notice.as_mut().and_then(Notice::erase) {
            self.write(erase.as_bytes());
        }
    }

    fn next_timer(&self) -> Option<Instant> {
        let eof = self.eof.as_ref().and_then(|eof| eof.due);
        [self.notice.as_ref().map(Notice::due), eof, self.give_up].into_iter().flatten().min()
    }

    /// Does what has become due.
    fn tick(&mut self) {
        if self.next_timer().is_none() {
            return;
        }
        let (session, now) = (self.session, Instant::now());
        if self.notice.as_ref().is_some_and(|notice| notice.expired(now)) {
            self.obey(Order::Dismiss);
        }
        let at_rest = self.scanner.at_rest();
        if let Some(draw) = self.notice.as_mut().and_then(|notice| notice.draw(session, now, at_rest)) {
            self.write(draw.as_bytes());
        }
        if let Some(eof) = self.eof.as_mut().filter(|eof| eof.due.is_some_and(|due| due <= now)) {
            let tty = session.link.discipline().filter(|_| !self.modes.full_screen());
            let owed = tty.is_some_and(|tty| !session.keyboard.write_if_clear(&*session.link, &[tty.eof]));
            if !owed {
                eof.pause = EOF_PAUSE_MAX.min(eof.pause * 2);
            }
            let again = tty.is_some_and(|tty| tty.line_limit.is_some()) && eof.pause < EOF_PAUSE_MAX;
            eof.due = (owed || again).then(|| now + eof.pause);
        }
    }
}
