//! Listens to the person's terminal: their keys, their commands and their window's size.

use std::io::{BufRead, BufReader, ErrorKind};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::feed::Event;
use super::pump::Order;
use super::session::Session;
use crate::gate::{Command, Gate, Prefix};
use crate::model::{Mode, Size};
use crate::sys::socket::{self, Line};
use crate::term::{Decoder, Unit, add_stroke, strokes};
use crate::wire::frames::{self, Frame, ToHost};

/// How long the start of a key is held back for its rest. A lone Escape is held only while the
/// prefix itself may begin with one, and then too briefly to be felt.
const HOLD: Duration = Duration::from_millis(50);
const HOLD_ESCAPE: Duration = Duration::from_millis(10);

/// After these pauses, an unfinished sequence or paste is given up, lest it hide the prefix.
const SEQUENCE_PAUSE: Duration = Duration::from_millis(500);
const PASTE_PAUSE: Duration = Duration::from_secs(3);

/// While the program isn't reading and the backlog is full, how often to see if the terminal is there.
const JAM_CHECK: Duration = Duration::from_millis(200);

/// Acts on the terminal's frames until it has gone, and then hangs up.
pub fn listen(session: &Session, line: Line) {
    let mut keys = Keys {
        session,
        decoder: Decoder::default(),
        prefix: Prefix::new(session.prefix),
        last: Instant::now(),
        noticed: false,
    };
    let mut line = BufReader::new(line);
    loop {
        if !keys.decoder.held().is_empty() && !arrives(&mut line, keys.hold()) {
            keys.sort(|decoder, sink| decoder.pass_held(sink));
        }
        match frames::read(&mut line) {
            Ok(Frame::Bytes(bytes)) if session.has_keys => keys.take(&bytes),
            Ok(Frame::Bytes(bytes)) => session.keyboard.write_for_person(session, &bytes, strokes(&bytes)),
            Ok(Frame::Message(message)) => obey(session, message),
            Err(_) => return session.hang_up(),
        }
        while !session.keyboard.wait_for_room(JAM_CHECK) {
            if socket::peer_closed(line.get_ref()) {
                return session.hang_up();
            }
        }
    }
}

/// Whether more arrives, or the line ends, within `time`.
fn arrives(line: &mut BufReader<Line>, time: Duration) -> bool {
    if time.is_zero() || line.get_ref().set_read_timeout(Some(time)).is_err() {
        return !line.buffer().is_empty();
    }
    let timed_out =
        line.fill_buf().is_err_and(|error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut));
    let _ = line.get_ref().set_read_timeout(None);
    !timed_out
}

fn obey(session: &Session, message: ToHost) {
    let resize = |size: Size| {
        // The emulator must have the new size before the program redraws for it.
        session.feed.push(Event::Resize(size));
        session.rows.store(size.rows, Ordering::Relaxed);
        session.link.resize(size);
    };
    match message {
        ToHost::Attach(size) => {
            resize(size);
            session.order(Order::Attach);
        }
        ToHost::Resize(size) => {
            session.order(Order::Dismiss);
            resize(size);
        }
        ToHost::Release => session.order(Order::Release { stopped: false }),
        ToHost::EndOfInput => session.order(Order::EndOfInput),
        ToHost::Start(_) => {}
    }
}

/// The person's keys on their way to the program.
struct Keys<'a> {
    session: &'a Session,
    decoder: Decoder,
    prefix: Prefix,
    last: Instant,
    /// Whether a notice may be up, which the next key takes away.
    noticed: bool,
}

impl Keys<'_> {
    fn hold(&self) -> Duration {
        let modes = self.session.modes();
        match self.decoder.held() {
            b"\x1b" if modes.kitty_keys() || modes.modify_other_keys() => HOLD_ESCAPE,
            b"\x1b" => Duration::ZERO,
            _ => HOLD,
        }
    }

    fn take(&mut self, bytes: &[u8]) {
        let pause = std::mem::replace(&mut self.last, Instant::now()).elapsed();
        self.sort(|decoder, sink| {
            if pause > if decoder.in_paste() { PASTE_PAUSE } else { SEQUENCE_PAUSE } {
                decoder.reset(&mut *sink);
            }
            decoder.feed(bytes, sink);
        });
    }

    /// Runs `decode`, obeys the commands among its units and writes the rest.
    fn sort(&mut self, decode: impl FnOnce(&mut Decoder, &mut dyn FnMut(Unit, &[u8]))) {
        let session = self.session;
        let (mut out, mut strokes, mut only_answers) = (Vec::new(), Vec::new(), true);
        decode(&mut self.decoder, &mut |unit, bytes| {
            let before = out.len();
            match unit {
                // With no screen of theirs to ask, the emulator has answered already.
                Unit::Answer | Unit::CursorReport(_) if !session.attached() => return,
                Unit::CursorReport(row) => session.feed.push(Event::CursorReport(row)),
                _ => {}
            }
            if let Some(command) = self.prefix.take(unit, bytes, &mut out) {
                session.order(Order::Notice(carry_out(session, command)));
                self.noticed = true;
            } else if out.len() > before {
                add_stroke(&mut strokes, unit, bytes);
                only_answers &= matches!(unit, Unit::Answer | Unit::CursorReport(_));
                if unit.types() && std::mem::take(&mut self.noticed) {
                    session.order(Order::Dismiss);
                }
            }
        });
        match only_answers {
            _ if out.is_empty() => {}
            true => session.keyboard.answer(&*session.link, &out),
            false => session.keyboard.write_for_person(session, &out, strokes),
        }
    }
}

/// Carries out one of the person's commands, and returns the notice for it.
fn carry_out(session: &Session, command: Command) -> String {
    let Session { name, prefix, keyboard, .. } = session;
    match command {
        Command::ToggleDeny => {
            let mode = keyboard.with_gate(Gate::toggle_deny);
            // An agent whose input is waiting for the program learns at once.
            keyboard.writable.notify_one();
            let (meaning, undo) = if mode == Mode::Allow { ("on", "off") } else { ("off", "on") };
            format!("pairtty {name}: {mode}, agent input is {meaning} ({prefix} a turns it {undo})")
        }
        Command::Help => {
            let mode = keyboard.with_gate(|gate| gate.mode());
            format!("pairtty {name}: {mode} | {prefix} then a: agent on/off, {prefix}: itself, ?: help")
        }
    }
}
