//! Moves the program's output to the terminals, byte for byte, and only then to the core.

use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::orders::{Order, TerminalEvent};
use crate::host::input::eof::Eof;
use crate::host::modes;
use crate::host::shared::Host;
use crate::host::sinks::recorder::CastEvent;
use crate::host::terminals::list::Terminals;
use crate::host::terminals::point::OutputPoint;
use crate::host::terminals::presence::Attachment;
use crate::link;
use crate::model::{Code, End, Error, visible};
use crate::session::Event;
use crate::shell::Filter;
use crate::shell::multiplexer::ReportReader;
use crate::term::{CANCEL, Modes, Scanner, Token};
use crate::wire::frames::ToTerminal;

const READ_BYTES: usize = 32 << 10;

/// After the program has ended or stopped, its background jobs may keep the pty open. Output is then
/// passed on until it pauses, or until more has come than the pty could have been holding.
const DRAIN_PAUSE: Duration = Duration::from_millis(30);
const DRAIN_BYTES: usize = 256 << 10;
const DRAIN_TIME: Duration = Duration::from_millis(300);

/// How long a program gets to end after a hang-up. One that ignores it lives on, as under any terminal.
const HANG_UP_GRACE: Duration = Duration::from_millis(500);

/// What the output has come to.
struct Progress<'a> {
    host: &'a Host,
    scanner: Scanner,
    modes: Modes,
    /// Whether the output that is being passed on asks where the cursor is.
    has_asked: bool,
}

impl Progress<'_> {
    fn point(&self) -> OutputPoint<'_> {
        OutputPoint { host: self.host, modes: &self.modes, at_rest: self.scanner.at_rest() }
    }

    /// Says whether `bytes` have changed the modes.
    fn follow(&mut self, bytes: &[u8]) -> bool {
        self.scanner.feed(bytes, |token| {
            if matches!(token, Token::Csi(csi) if csi.function() == (0, 0, b'n') && csi.params().eq([6])) {
                self.host.presence.cursor_asked();
                self.has_asked = true;
            }
            let was_full_screen = self.modes.full_screen();
            self.modes.apply(token);
            if self.modes.full_screen() && !was_full_screen {
                self.host.stays.fetch_add(1, Ordering::Relaxed);
            }
        });
        let mut shared = self.host.modes.lock();
        let switched = *shared != self.modes;
        if switched {
            shared.clone_from(&self.modes);
        }
        switched
    }
}

/// Turns a session's own encoding into UTF-8.
type Decoder = Box<dyn FnMut(&[u8]) -> String>;

pub struct Pump<'a> {
    host: &'a Host,
    progress: Progress<'a>,
    terminals: Terminals,
    buffer: Vec<u8>,
    decoder: Option<Decoder>,
    /// Whether the last output ended a line.
    at_line_start: bool,
    filter: Filter,
    reports: ReportReader,
    /// Whether the emulator has been told that output is private.
    private: bool,
    /// Whether the external terminal has said that it is.
    external_private: bool,
    /// The modes that the recording has, while it is paused for that.
    recorded_modes: Modes,
    eof: Option<Eof>,
    give_up: Option<Instant>,
    end: Option<End>,
}

/// Pumps until the session ends. `private` is what the emulator has been told so far.
pub fn run(host: &Host, orders: Receiver<Order>, private: bool) -> End {
    let mut pump = Pump::new(host, private);
    let mut open = true;
    let end = loop {
        orders.try_iter().for_each(|order| pump.handle(order));
        pump.tick();
        let flowing = pump.terminals.takes_output() || pump.give_up.is_some();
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
        } else if let Ok(order) = orders.recv_timeout(timeout.unwrap_or(Duration::MAX)) {
            pump.handle(order);
        }
    };
    host.hook_filter.stop_withholding(0, &[]);
    let rest = pump.reports.finish();
    pump.forward(&rest);
    let rest = pump.filter.finish();
    pump.show(&rest, false);
    pump.terminals.finish(end, pump.progress.point());
    end
}

impl<'a> Pump<'a> {
    pub fn new(host: &'a Host, private: bool) -> Self {
        Self {
            host,
            progress: Progress { host, scanner: Scanner::default(), modes: Modes::default(), has_asked: false },
            terminals: Terminals::default(),
            buffer: vec![0; READ_BYTES],
            decoder: host.encoding.map(|encoding| Box::new(encoding.decoder()) as Decoder),
            at_line_start: true,
            filter: Filter::new(host.token),
            reports: ReportReader::new(host.token),
            private,
            external_private: false,
            recorded_modes: Modes::default(),
            eof: None,
            give_up: None,
            end: None,
        }
    }

    pub fn handle(&mut self, order: Order) {
        let (host, point) = (self.host, self.progress.point());
        match order {
            Order::Terminal(attachment, TerminalEvent::Released, _) if attachment.is_own() => self.suspend(false),
            Order::Terminal(attachment, event, _done) => {
                let was_released = self.terminals.own_is_released() == Some(true);
                self.terminals.take_event(attachment, event, point);
                if was_released && self.terminals.own_is_released() != Some(true) {
                    host.keyboard.with_gate(|gate| gate.set_suspended(false));
                    host.link.resume();
                }
            }
            Order::Resize(size, done) if !host.presence.has_sizer() => {
                self.terminals.set_size(size, point);
                let _ = done.send(());
            }
            Order::Resize(..) => {}
            Order::Shifted(id) => self.terminals.repaint_all_but(id, point),
            Order::Stopped { .. } if self.terminals.own_is_released().is_some() => self.suspend(true),
            // Without `wrap` there is no shell in which to type `fg`.
            Order::Stopped { by_itself: true } => host.link.resume(),
            Order::Stopped { by_itself: false } => host.stopped.notify_one(),
            Order::Notice(notice) => {
                host.external_notices.post(&notice);
                self.terminals.post(notice, point);
            }
            Order::Dismiss => self.terminals.acknowledge(point),
            Order::Talk => self.terminals.show_talk(point),
            Order::OpenRequest => {
                host.external_notices.wake();
                self.terminals.show_open_request(point);
            }
            Order::Private(true) => self.set_private(true),
            Order::Private(false) => {
                // What is still in the pty was printed meanwhile.
                if host.capabilities.owns_terminal {
                    self.drain(Duration::ZERO);
                }
                self.set_private(false);
            }
            Order::Reveal => self.forward(&[]),
            Order::Print(bytes, drawn) if !host.events.is_ahead_of(drawn) => self.forward(&bytes),
            Order::Print(..) => {}
            Order::EndOfInput => self.eof = Some(Eof::new()),
            Order::HangUp => {
                self.give_up.get_or_insert(Instant::now() + HANG_UP_GRACE);
                self.terminals.settle_undo(point);
            }
            Order::End(end) => {
                self.end = Some(end);
                host.open_request.withdraw_own(Error::new(Code::Ended, "the session ended before the person answered"));
                self.terminals.show_open_request(point);
            }
        }
    }

    /// Output stays private for as long as the gate or the external terminal says that it is.
    fn set_private(&mut self, private: bool) {
        let private = private || self.external_private || self.host.private.is_set();
        if std::mem::replace(&mut self.private, private) != private {
            self.host.events.push(Event::Private(private));
            let Some(recorder) = self.host.recorder.get() else { return };
            let before = std::mem::replace(&mut self.recorded_modes, self.progress.modes.clone());
            if private {
                recorder.add(CastEvent::Marker("private".into()));
                recorder.output(if self.progress.scanner.at_rest() { b"" } else { CANCEL.as_bytes() });
            } else if before != self.recorded_modes {
                recorder.output((before.undo() + &self.recorded_modes.redo()).as_bytes());
            }
        }
    }

    /// The order to go private may be a moment behind the output.
    fn follow_privacy(&mut self) {
        if self.host.private.is_set() {
            self.set_private(true);
        }
    }

    fn show(&mut self, bytes: &[u8], switched: bool) {
        self.terminals.show(bytes, switched, self.progress.point());
        self.host.recorder.get().iter().filter(|_| !self.private).for_each(|recorder| recorder.output(bytes));
    }

    /// Gives `wrap` its terminal back, perhaps because the program has `stopped`.
    fn suspend(&mut self, stopped: bool) {
        // A stop that comes while the terminal is away needs no answer: coming back ends it.
        if self.give_up.is_none() && self.terminals.own_is_released() == Some(false) {
            self.host.keyboard.with_gate(|gate| gate.set_suspended(true));
            if self.terminals.takes_output() {
                self.drain(Duration::ZERO);
            }
            self.terminals.release(Attachment::OWN, &ToTerminal::Released { stopped }, self.progress.point());
            self.terminals.arrange(self.progress.point());
        }
    }

    fn follow_link_event(&mut self, event: link::Event) {
        let host = self.host;
        match event {
            link::Event::Resized(size) => self.terminals.set_size(size, self.progress.point()),
            link::Event::Private(private) => {
                self.external_private = private;
                self.set_private(private);
            }
            link::Event::Mode => drop(modes::follow_mode(host)),
            link::Event::Gap(reason) => {
                host.hook_filter.stop_withholding(0, &[]);
                self.forward(&[]);
                host.events.push(Event::Note(reason));
            }
            link::Event::Looked(at, failure) => host.events.push(Event::Looked(at.into(), failure)),
            link::Event::Said(said) => {
                host.hook_filter.stop_withholding(0, &[]);
                let Progress { scanner, modes, .. } = &self.progress;
                let lead =
                    [(!scanner.at_rest(), CANCEL), (modes.full_screen(), "\x1b[?1049l"), (!self.at_line_start, "\r\n")];
                let lead: String = lead.into_iter().filter_map(|(needed, bytes)| needed.then_some(bytes)).collect();
                self.forward(format!("{lead}[pairtty: {}]\r\n", visible(&said)).as_bytes());
            }
            link::Event::Repainted => host.events.push(Event::Repainted),
        }
    }

    /// Passes on one read's output, and returns its size. None if there will be no more.
    pub fn pass(&mut self, timeout: Option<Duration>) -> Option<usize> {
        let mut buffer = std::mem::take(&mut self.buffer);
        let count = self.host.link.read(&mut buffer, timeout);
        self.host.link.events().into_iter().for_each(|event| self.follow_link_event(event));
        let read = &buffer[..count.unwrap_or(0)];
        let left = self.host.tap.divert(read);
        if let Some(bytes) = Some(left.as_deref().unwrap_or(read)).filter(|bytes| !bytes.is_empty()) {
            let decoded = self.decoder.as_mut().map(|decode| decode(bytes));
            let bytes = decoded.as_ref().map_or(bytes, String::as_bytes);
            // A report may land within a sequence, so it is taken out before all else.
            let taken_out = self.host.hook_filter.has_reports().then(|| self.reports.feed(bytes)).flatten();
            let (rest, reports): (Option<Vec<u8>>, _) = taken_out.unzip();
            // A shell reports before it prints, and the core must never see what it has printed without the report.
            for report in reports.into_iter().flatten() {
                self.follow_privacy();
                self.host.events.push(Event::Report(report.into()));
            }
            self.forward(rest.as_deref().unwrap_or(bytes));
            if self.host.capabilities.pace.is_some() {
                self.host.capture.add(bytes);
            }
            self.eof.iter_mut().for_each(Eof::renew);
        }
        self.buffer = buffer;
        count
    }

    /// Gives output to the terminals, without our marks, and then to the core, with them.
    fn forward(&mut self, bytes: &[u8]) {
        let filtered = self.host.hook_filter.filter(bytes);
        let bytes = filtered.as_deref().unwrap_or(bytes);
        if bytes.is_empty() {
            return;
        }
        self.at_line_start = bytes.ends_with(b"\r\n");
        self.follow_privacy();
        self.terminals.prepare(self.progress.point());
        let switched = self.progress.follow(bytes);
        let mut marks = Vec::new();
        if !self.host.hook_filter.has_marks() || self.filter.ignores(bytes) {
            self.show(bytes, switched);
        } else {
            let mut shown = Vec::with_capacity(bytes.len());
            self.filter.feed(bytes, &mut shown, &mut marks);
            self.show(&shown, switched);
        }
        self.host.events.output(bytes, &marks, self.progress.modes.full_screen());
        if std::mem::take(&mut self.progress.has_asked) {
            self.host.presence.question_queued(|row, id| self.host.events.push(Event::CursorReport(row, id)));
        }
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

    fn next_timer(&self) -> Option<Instant> {
        let eof = self.eof.as_ref().and_then(|eof| eof.due);
        [self.terminals.due(), eof, self.give_up].into_iter().flatten().min()
    }

    /// Does what has become due.
    fn tick(&mut self) {
        let host = self.host;
        while let Some(attachment) = self.terminals.broken() {
            if attachment.is_own() && !host.outlives_wrap() && self.give_up.is_none() {
                host.hang_up();
            }
            self.handle(Order::Terminal(attachment, TerminalEvent::Lost, None));
        }
        if self.next_timer().is_none() {
            return;
        }
        self.terminals.tick(self.progress.point());
        if let Some(eof) = &mut self.eof {
            eof.tick(host, self.progress.modes.full_screen());
        }
    }
}
