//! Withholds output from the person's screen and from the transcript while a shell is being hooked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::orders::{Order, Orders};
use crate::link::{ExternalTerminal, Link};
use crate::model::{Code, Error, Result};
use crate::term::{Scanner, Token};

/// More than any shell prints for the hook. Beyond it something else is printing, and all is shown.
const HELD_BYTES: usize = 256 << 10;

#[derive(Default)]
struct Held {
    scanner: Scanner,
    bytes: Vec<u8>,
    /// Where the unfinished sequence starts, and whether it must be let through.
    rest: usize,
    passes: bool,
    /// Whether `bytes` is now what is to be shown.
    revealed: bool,
    /// Where the person sees the output itself, on the alternate screen: the switch that is to come next. All between
    /// the two switches is withheld, and nothing else.
    awaited: Option<&'static [u8]>,
}

const ENTER_ALTERNATE: &[u8] = b"\x1b[?1049h";
const LEAVE_ALTERNATE: &[u8] = b"\x1b[?1049l";

pub struct HookFilter {
    link: Arc<dyn Link>,
    orders: Orders,
    /// Whether the output may have marks of ours in it.
    marked: AtomicBool,
    /// The same for the reports of a pane's shell.
    has_reports: AtomicBool,
    /// Spares the pump the lock.
    active: AtomicBool,
    held: Mutex<Held>,
    /// Signalled when more is withheld, and when that ends.
    pub changed: Notify,
}

/// Queries need their answers, and changes of the keyboard's modes come in pairs. Neither draws.
fn must_pass(token: Token<'_>) -> bool {
    match token {
        Token::Csi(csi) => match csi.function() {
            (b'?', 0, b'h' | b'l') => !csi.params().any(|mode| matches!(mode, 47 | 1047..=1049)),
            (_, _, b'c' | b'n' | b't') | (1.., _, b'u' | b'm' | b'q') | (_, b'$', b'p') => true,
            _ => false,
        },
        Token::Escape(sequence) => matches!(sequence, b"\x1b=" | b"\x1b>"),
        Token::Osc(string) => string.ends_with(b";?"),
        _ => false,
    }
}

impl HookFilter {
    pub fn new(link: Arc<dyn Link>, orders: Orders, marked: bool) -> Self {
        Self {
            link,
            orders,
            marked: marked.into(),
            has_reports: false.into(),
            active: false.into(),
            held: Mutex::default(),
            changed: Notify::new(),
        }
    }

    pub fn has_marks(&self) -> bool {
        self.marked.load(Ordering::Acquire)
    }

    pub fn expect_reports(&self) {
        self.has_reports.store(true, Ordering::Release);
    }

    pub fn has_reports(&self) -> bool {
        self.has_reports.load(Ordering::Acquire)
    }

    /// Starts to withhold output for a hook. False if the person would see it all the same.
    pub fn withhold(&self) -> Result<bool> {
        self.marked.store(true, Ordering::Release);
        let external = self.link.external();
        if !self.start(external.is_some()) {
            return Err(Error::new(Code::Busy, "another run is hooking this shell; try again"));
        }
        let is_hidden = external.is_none_or(ExternalTerminal::enter_alternate_screen);
        if !is_hidden {
            self.stop_withholding(0, &[]);
        }
        Ok(is_hidden)
    }

    /// Ends that if it is going on, with `shown` in place of the first `dropped` bytes.
    pub fn reveal(&self, dropped: usize, shown: &[u8]) {
        if let Some(external) = self.link.external() {
            external.leave_alternate_screen(
                &[shown, self.withheld().unwrap_or_default().get(dropped..).unwrap_or_default()].concat(),
            );
        } else if self.stop_withholding(dropped, shown) {
            self.orders.send(Order::Reveal);
        }
    }

    /// Moves the cursor to a new row, ahead of whatever the program prints next.
    pub fn break_row(&self) {
        match self.link.external() {
            Some(external) => external.print(b"\r\n"),
            None if self.start(false) => self.reveal(0, b"\r\n"),
            None => {}
        }
    }

    /// False if what was withheld last has yet to be passed on.
    fn start(&self, uses_alternate_screen: bool) -> bool {
        let mut held = self.held.lock();
        let was_active = self.active.swap(true, Ordering::AcqRel);
        if !was_active {
            held.awaited = uses_alternate_screen.then_some(ENTER_ALTERNATE);
        }
        !was_active
    }

    /// The pump's side: what to pass on in place of `bytes`, unless that is just `bytes`.
    pub fn filter(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        if !self.active.load(Ordering::Acquire) {
            return None;
        }
        let mut held = self.held.lock();
        self.changed.notify_one();
        if held.revealed || held.bytes.len() > HELD_BYTES {
            self.active.store(false, Ordering::Release);
            return Some([&std::mem::take(&mut *held).bytes, bytes].concat());
        }
        let (held, mut passed) = (&mut *held, Vec::new());
        for (at, &byte) in bytes.iter().enumerate() {
            held.bytes.push(byte);
            held.scanner.feed(&[byte], |token| held.passes |= must_pass(token));
            if held.scanner.at_rest() {
                if held.awaited.is_some() && held.bytes[held.rest..] == *LEAVE_ALTERNATE {
                    self.active.store(false, Ordering::Release);
                    *held = Held::default();
                    return Some([&passed, &bytes[at + 1..]].concat());
                } else if held.awaited == Some(ENTER_ALTERNATE) && held.bytes == ENTER_ALTERNATE {
                    (held.bytes, held.awaited) = (Vec::new(), Some(LEAVE_ALTERNATE));
                } else if std::mem::take(&mut held.passes) || held.awaited == Some(ENTER_ALTERNATE) {
                    passed.extend(held.bytes.drain(held.rest..));
                }
                held.rest = held.bytes.len();
            }
        }
        Some(passed)
    }

    /// The whole sequences and the text withheld so far. None once that has ended.
    pub fn withheld(&self) -> Option<Vec<u8>> {
        let held = self.held.lock();
        (self.active.load(Ordering::Acquire) && !held.revealed).then(|| held.bytes[..held.rest].into())
    }

    /// The same as [`Self::reveal`], for the pump's stream alone. True if anything was being withheld, and the pump must
    /// now be told.
    pub fn stop_withholding(&self, dropped: usize, shown: &[u8]) -> bool {
        let mut held = self.held.lock();
        let active = self.active.load(Ordering::Acquire) && !held.revealed;
        if active {
            held.bytes.splice(..dropped, shown.iter().copied());
            held.revealed = true;
            self.changed.notify_one();
        }
        active
    }
}
