//! Listens to one of the person's terminals: their keys, their commands and their window's size.

use std::io::{BufRead, BufReader, ErrorKind};
use std::sync::mpsc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::answers::Answering;
use crate::gate::{Command, Prefix, brief_help};
use crate::host::output::orders::{Order, TerminalEvent};
use crate::host::shared::Host;
use crate::host::talk::composer::Composer;
use crate::host::terminals::notice::{HELP_LIFE, Notice};
use crate::host::terminals::presence::Attachment;
use crate::host::{modes, stop};
use crate::model::{Key, KeyCode, LineAct, Mode, Modifiers, Size, Stroke};
use crate::session::Event;
use crate::sys::socket;
use crate::sys::socket::LocalStream;
use crate::term::{CTRL_BREAK, Decoder, Unit, add_stroke, finish_last_key, strokes};
use crate::wire::frames;
use crate::wire::frames::{Frame, ToHost};

/// How long the start of a key is held back for its rest. A lone Escape is held only while the
/// prefix itself may begin with one or it would drop a message, and then too briefly to be felt.
const HOLD: Duration = Duration::from_millis(50);
const HOLD_ESCAPE: Duration = Duration::from_millis(10);

/// After these pauses, an unfinished sequence or paste is given up, lest it hide the prefix.
const SEQUENCE_PAUSE: Duration = Duration::from_millis(500);
const PASTE_PAUSE: Duration = Duration::from_secs(3);

/// While the program isn't reading and the backlog is full, how often to see if the terminal is there.
const FULL_CHECK: Duration = Duration::from_millis(200);

/// How long keys wait for the size that they bring with them.
const SIZING: Duration = Duration::from_millis(600);

/// Acts on a terminal's frames until it has gone.
pub fn listen(host: &Host, attachment: Attachment, line: LocalStream) {
    let mut keys = PersonKeys {
        host,
        attachment,
        size: host.size(),
        decoder: Decoder::default(),
        prefix: Prefix::new(host.prefix, host.link.serial().is_some()),
        last: Instant::now(),
        answering: Answering::at(host, attachment),
        composer: Composer::at(host, attachment),
        has_typed: false,
        detached: false,
        helped: None,
    };
    let (mut line, mut answered) = (BufReader::new(line), Instant::now());
    'frames: while !(keys.detached && attachment.is_own()) {
        if !keys.decoder.held().is_empty() && !arrives(&mut line, keys.hold()) {
            keys.sort(|decoder, sink| decoder.pass_held(sink));
        }
        match frames::read(&mut line) {
            Ok(Frame::Bytes(bytes)) if attachment.keys => keys.take(&bytes),
            Ok(Frame::Bytes(bytes)) => host.keyboard.write_for_person(&bytes, strokes(&bytes)),
            Ok(Frame::Message(message)) => keys.handle(message),
            Err(_) => break,
        }
        let mut waiting = host.keyboard.backlog();
        while !host.keyboard.wait_for_room(FULL_CHECK) {
            if socket::peer_closed(line.get_ref()) {
                break 'frames;
            } else if std::mem::replace(&mut waiting, host.keyboard.backlog()) > waiting {
                keys.report(TerminalEvent::Pinged);
            }
        }
        // A ping would be behind all of a long paste.
        if waiting > 0 && answered.elapsed() > FULL_CHECK {
            answered = Instant::now();
            keys.report(TerminalEvent::Pinged);
        }
    }
    if attachment.is_own() && !host.outlives_wrap() {
        return host.hang_up();
    }
    if keys.detached && socket::peer_closed(line.get_ref()) {
        keys.report(TerminalEvent::Left);
    }
    keys.report(if attachment.is_own() { TerminalEvent::Detached } else { TerminalEvent::Lost });
    host.presence.remove(attachment);
}

/// Whether more arrives, or the line ends, within `time`.
fn arrives(line: &mut BufReader<LocalStream>, time: Duration) -> bool {
    if time.is_zero() || line.get_ref().set_read_timeout(Some(time)).is_err() {
        return !line.buffer().is_empty();
    }
    let timed_out =
        line.fill_buf().is_err_and(|error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut));
    let _ = line.get_ref().set_read_timeout(None);
    !timed_out
}

/// The old code of a key that the help and a request's view act on. A terminal may be sending newer ones.
fn old_code(unit: Unit) -> Option<&'static [u8]> {
    let Unit::Key { key: Some(Key { code, modifiers }), .. } = unit else { return None };
    match code {
        _ if modifiers != Modifiers::default() => None,
        KeyCode::Escape => Some(b"\x1b"),
        KeyCode::Enter => Some(b"\r"),
        KeyCode::Char(' ') => Some(b" "),
        KeyCode::Char('q') => Some(b"q"),
        _ => None,
    }
}

/// The person's keys on their way to the program.
struct PersonKeys<'a> {
    host: &'a Host,
    attachment: Attachment,
    size: Size,
    decoder: Decoder,
    prefix: Prefix,
    last: Instant,
    answering: Answering<'a>,
    composer: Composer<'a>,
    has_typed: bool,
    detached: bool,
    /// When the brief help came up, unless a key has taken it away.
    helped: Option<Instant>,
}

impl PersonKeys<'_> {
    fn hold(&self) -> Duration {
        let modes = self.host.modes();
        match self.decoder.held() {
            b"\x1b" if modes.kitty_keys() || modes.modify_other_keys() || self.composer.is_open() => HOLD_ESCAPE,
            b"\x1b" if modes.win32_keys() => HOLD_ESCAPE,
            b"\x1b" => Duration::ZERO,
            _ => HOLD,
        }
    }

    fn take(&mut self, bytes: &[u8]) {
        let pause = std::mem::replace(&mut self.last, Instant::now()).elapsed();
        let bytes = &*self.composer.as_meant(bytes);
        self.sort(|decoder, sink| {
            if pause > if decoder.in_paste() { PASTE_PAUSE } else { SEQUENCE_PAUSE } {
                decoder.reset(&mut *sink);
            }
            decoder.feed(bytes, sink);
        });
    }

    fn report(&self, event: TerminalEvent) {
        self.host.orders.send(Order::Terminal(self.attachment, event, None));
    }

    /// Reports an event that may change the size, which the program must have before the keys that follow.
    fn report_first(&self, event: TerminalEvent) {
        let (done, acted_on) = mpsc::sync_channel(0);
        self.host.orders.send(Order::Terminal(self.attachment, event, Some(done)));
        let _ = acted_on.recv_timeout(SIZING);
    }

    fn handle(&mut self, message: ToHost) {
        match message {
            _ if self.detached => {}
            ToHost::Attach(size) => {
                self.size = size;
                self.report_first(TerminalEvent::Ready(size));
            }
            ToHost::Resize(size) => {
                self.size = size;
                self.report_first(TerminalEvent::Resized(size));
                self.answering.resized(size);
                self.composer.resized(size);
            }
            ToHost::Break if self.attachment.keys && self.host.modes().win32_keys() => self.take(CTRL_BREAK.as_bytes()),
            ToHost::Break => {}
            ToHost::Within(outer) => *self.host.seen_in.lock() = Some(outer),
            ToHost::Ping => self.report(TerminalEvent::Pinged),
            ToHost::Release => self.report(TerminalEvent::Released),
            ToHost::EndOfInput if self.attachment.is_own() => self.host.orders.send(Order::EndOfInput),
            ToHost::EndOfInput => {}
        }
    }

    /// Runs `decode`, obeys the commands among its units and writes the rest.
    fn sort(&mut self, decode: impl FnOnce(&mut Decoder, &mut dyn FnMut(Unit, &[u8]))) {
        let (host, attachment) = (self.host, self.attachment);
        let sizes = host.presence.sizes(attachment);
        let is_inners = !attachment.read_only
            && host.keyboard.with_gate(|gate| gate.inner.as_ref().is_some_and(|inner| inner.has_keys));
        let (mut out, mut strokes, mut only_answers) = (Vec::new(), Vec::new(), true);
        let (mut decoder, mut has_report) = (std::mem::take(&mut self.decoder), false);
        decode(&mut decoder, &mut |unit, bytes| {
            let before = out.len();
            match unit {
                _ if self.detached => return,
                // Another terminal or the emulator answers.
                Unit::Answer | Unit::CursorReport(_) if !(sizes && attachment.screen) => return,
                // In a preview, the mouse isn't where the program would take it to be.
                Unit::Event if !sizes && self.size != host.size() => return,
                Unit::CursorReport(row) => {
                    has_report = true;
                    host.presence
                        .queue_report(row, attachment.id, |row, id| host.events.push(Event::CursorReport(row, id)));
                }
                _ => {}
            }
            let command = if is_inners {
                out.extend(bytes);
                None
            } else {
                self.prefix.takes_answers =
                    self.prefix.is_pending() && (host.open_request.open().is_some() || !host.modes().full_screen());
                let is_stopped =
                    || self.prefix.is_pending() && host.home.as_ref().is_some_and(|home| home.is_stopped());
                self.prefix.only = host.standby.commands(is_stopped);
                self.prefix.take(unit, bytes, &mut out)
            };
            let plain = old_code(unit).unwrap_or(bytes);
            if let Some(command) = command {
                self.answering.close_help();
                self.composer.close_page();
                self.carry_out(command);
            } else if unit.types() && out.len() > before && self.answering.press_in_help(plain, self.size) {
                out.truncate(before);
            } else if unit.types() && self.answering.has_view() {
                let mut pressed = Vec::new();
                add_stroke(&mut pressed, unit, bytes);
                out.truncate(before);
                // A lone Escape closes it. A paste answers nothing.
                let stroke = if plain == b"\x1b" { Some(Stroke::Interrupt) } else { pressed.pop() };
                stroke.filter(|_| unit != Unit::Paste).inspect(|stroke| self.answering.press(stroke, self.size));
            } else if unit.types()
                && !is_inners
                && !self.prefix.is_pending()
                && self.composer.press(unit, bytes, self.size)
            {
                out.truncate(before);
                self.prefix.swallow(unit);
            } else if out.len() > before {
                add_stroke(&mut strokes, unit, bytes);
                // Another terminal may be sending win32-input-mode's keys, which this one doesn't know.
                if bytes == b"\x1b" && unit != Unit::Paste && out.ends_with(bytes) {
                    let mut escape = "\x1b".to_owned();
                    finish_last_key(&mut escape, &host.modes());
                    out.extend(&escape.as_bytes()[1..]);
                }
                self.helped.take_if(|_| unit.types());
                only_answers &= matches!(unit, Unit::Answer | Unit::CursorReport(_));
                if unit.types() && !attachment.read_only && host.presence.take_noticed() {
                    host.orders.send(Order::Dismiss);
                }
            }
        });
        self.decoder = decoder;
        self.composer.flush(self.size);
        match (attachment.read_only, strokes.is_empty()) {
            (true, true) => return,
            (true, false) => return self.answering.tell(&format!("read-only; {} d detaches", host.prefix)),
            (false, false) if host.link.serial().is_some() && host.link.trouble().is_some() => {
                return self.answering.tell(&format!("not connected; {0} o takes the port, {0} q quits", host.prefix));
            }
            (false, false) if !sizes && attachment.can_size() => self.report_first(TerminalEvent::Typed),
            // So that it keeps the size when another terminal comes.
            (false, false) if !std::mem::replace(&mut self.has_typed, true) => self.report(TerminalEvent::Typed),
            (false, _) => {}
        }
        match only_answers {
            _ if out.is_empty() => {}
            true => host.keyboard.answer(&out),
            false => host.keyboard.write_for_person(&out, strokes),
        }
        if has_report {
            host.presence.cursor_reported();
        }
    }

    /// Carries out one of the person's commands.
    fn carry_out(&mut self, command: Command) {
        let (host, prefix) = (self.host, self.host.prefix);
        match command {
            Command::Detach => {
                self.detached = true;
                if self.attachment.is_own() {
                    host.keep();
                } else {
                    self.report(TerminalEvent::Detached);
                }
            }
            _ if self.attachment.read_only => self.answering.tell(&format!("read-only; {prefix} d detaches")),
            Command::Toggle(Mode::Private) if host.standby.is_on() => _ = host.standby.share(),
            Command::Stop | Command::Toggle(_) if host.standby.is_on() => {
                modes::spread_stop(host, command == Command::Stop)
            }
            Command::Help if host.standby.is_on() => {
                host.orders
                    .notice(format!("pairtty: on standby; {prefix} then p shares, m writes to agents, s stops them"));
            }
            Command::Stop => stop::press(host),
            Command::Toggle(mode) => modes::toggle(host, mode),
            Command::Answer(answer) => self.answering.answer(answer, self.size),
            Command::Line(act) => _ = host.line_acts.get().map(|acts| acts.try_send(act)),
            Command::Message => self.composer.open(),
            Command::Quit => host.hang_up(),
            Command::Help if host.open_request.open().is_some() => self.answering.show(0, self.size),
            Command::Help if self.helped.take().is_some_and(|time| time.elapsed() < HELP_LIFE) => {
                host.orders.send(Order::Dismiss);
                self.answering.show_help(0, self.size);
            }
            Command::Help => {
                let (mode, has_line) = (host.keyboard.with_gate(|gate| gate.mode()), host.link.serial().is_some());
                let rows = brief_help(host.name.as_str(), mode, prefix, has_line);
                host.orders.send(Order::Notice(Notice::help(self.attachment, rows)));
                self.helped = Some(Instant::now());
            }
            Command::Explain => self.answering.explain(self.size),
        }
    }
}

/// Does what the person's keys ask of a serial line, which takes a while. It is a thread's whole job.
pub fn run_line_acts(host: &Host, acts: Receiver<LineAct>) {
    for (line, act) in host.link.serial().into_iter().cycle().zip(acts) {
        let act = if act == LineAct::Release && line.is_released() { LineAct::Take } else { act };
        let said = line.work(act, true).unwrap_or_else(|error| error.message);
        host.orders.notice(format!("pairtty {}: {said}", host.name));
    }
}
