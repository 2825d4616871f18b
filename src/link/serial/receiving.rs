//! Reads the line, and opens it again when it has gone.

use std::time::{Duration, Instant};

use super::{Connection, LineState, SerialLine};
use crate::link::Event;
use crate::model::{Device, Flow, Newline};
use crate::shell::MarkRepair;

const READ_BYTES: usize = 32 << 10;

/// While data comes without a pause it is gathered, for as long as this much takes: half of what a tty holds.
const GATHERED_BYTES: u32 = 2 << 10;
const LONGEST_GATHERING: Duration = Duration::from_millis(10);

/// So much must have come in a row, so that an echo is never held up.
const FLOOD_BYTES: usize = 512;

/// What may wait for a terminal that is slow. Without flow control the rest is lost.
const WAITING_BYTES: usize = 16 << 20;

/// More than a boot loader says of a transfer.
const RECENT_BYTES: usize = 1 << 10;

/// The pause before it is opened again. For a server it doubles until a connection has lasted.
const AGAIN: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// Gives each line the end that a terminal needs. `last` is the byte before these.
fn map_newlines(bytes: &[u8], newline: Newline, last: &mut u8, out: &mut Vec<u8>) {
    if newline == Newline::Crlf {
        return out.extend(bytes);
    }
    for &byte in bytes {
        match (newline, std::mem::replace(last, byte), byte) {
            (Newline::Cr, b'\r', b'\n') => {}
            (Newline::Lf, b'\r', b'\n') => out.push(byte),
            (Newline::Cr, _, b'\r') | (_, _, b'\n') => out.extend(b"\r\n"),
            _ => out.push(byte),
        }
    }
}

/// What is kept of the output that has been passed on.
#[derive(Default)]
pub(super) struct Shown {
    last: u8,
    repair: MarkRepair,
    pub recent: Vec<u8>,
}

impl SerialLine {
    pub(super) fn show(&self, state: &mut LineState, bytes: &[u8]) {
        let (Shown { last, repair, recent }, mut mapped) = (&mut state.shown, Vec::with_capacity(bytes.len()));
        map_newlines(bytes, self.settings.receive_newline, last, &mut mapped);
        recent.extend(&mapped[mapped.len().saturating_sub(RECENT_BYTES)..]);
        recent.drain(..recent.len().saturating_sub(RECENT_BYTES));
        self.inbox.push(&repair.feed(&mapped));
    }

    /// Passes on what comes, until no more does.
    fn receive(&self, open: &dyn Connection) {
        let mut buffer = vec![0; READ_BYTES];
        self.state.lock().shown = Shown::default();
        let gathering = (self.settings.char_time() * GATHERED_BYTES).min(LONGEST_GATHERING);
        let is_port = matches!(self.settings.device, Device::Port(_));
        let (mut in_a_row, mut read_at, mut lost) = (0, Instant::now(), 0);
        while let Ok(count @ 1..) = open.read(&mut buffer) {
            let pause = std::mem::replace(&mut read_at, Instant::now()).elapsed();
            in_a_row = count + if pause < 2 * gathering { in_a_row } else { 0 };
            while (!is_port || self.settings.flow != Flow::None) && self.inbox.waiting() > WAITING_BYTES {
                if self.wait_while(AGAIN, |state| state.open.is_some()).open.is_none() {
                    break;
                }
            }
            if self.inbox.waiting() > WAITING_BYTES {
                lost += count;
                continue;
            } else if lost > 0 {
                let bytes = std::mem::take(&mut lost);
                self.inbox.push_event(Event::Said(format!("{bytes} bytes were lost, since the terminal took none")));
            }
            let mut state = self.state.lock();
            if let Some(taken) = &mut state.taken {
                taken.add(&buffer[..count]);
                self.changed.notify_all();
                continue;
            }
            self.show(&mut state, &buffer[..count]);
            drop(state);
            // With a full tty there is more already, and while something is typed its echo is waited for.
            if in_a_row >= FLOOD_BYTES && count < 3 * GATHERED_BYTES as usize / 2 && self.is_only_listening() {
                std::thread::sleep(gathering);
            }
        }
    }

    pub(super) fn keep_receiving(&self) {
        let mut pause = AGAIN;
        loop {
            let state = self.wait_while(Duration::MAX, |state| state.released.is_some() && !state.ended);
            if state.ended {
                return;
            }
            let (open, since) = (state.open.clone(), Instant::now());
            drop(state);
            if let Some(open) = open {
                self.receive(&*open);
                if self.state.lock().open.as_ref().is_some_and(|now| std::sync::Arc::ptr_eq(now, &open)) {
                    self.disconnect();
                    self.say("has gone, and is waited for");
                }
            }
            let is_port = matches!(self.settings.device, Device::Port(_));
            pause = if is_port || since.elapsed() > LONGEST_PAUSE { AGAIN } else { LONGEST_PAUSE.min(2 * pause) };
            let is_missed = |state: &mut LineState| state.open.is_none() && state.released.is_none() && !state.ended;
            drop(self.wait_while(pause, is_missed));
            let _alone = self.working.lock();
            if is_missed(&mut self.state.lock()) {
                let failure = self.connect(&self.stable, Some("is back; what it sent meanwhile is lost")).err();
                self.state.lock().failure = failure;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_line_end_becomes_one_however_it_is_split() {
        for (newline, given) in
            [(Newline::Lf, "a\nb\r\n\n"), (Newline::Cr, "a\rb\r\n\r"), (Newline::Crlf, "a\r\nb\r\n\r\n")]
        {
            let (mut last, mut out) = (0, Vec::new());
            given.bytes().for_each(|byte| map_newlines(&[byte], newline, &mut last, &mut out));
            assert_eq!(out, b"a\r\nb\r\n\r\n", "{newline:?}");
        }
    }
}
