//! Withholds output from the person's screen and from the transcript while a shell is being hooked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::orders::{Order, Orders};
use crate::link::{Keeper, Link};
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
    lifted: bool,
    /// Where the person sees the output itself, on the alternate screen: the switch that is to come next. All between
    /// the two switches is withheld, and nothing else.
    awaited: Option<&'static [u8]>,
}

const ASIDE: &[u8] = b"\x1b[?1049h";
const BACK: &[u8] = b"\x1b[?1049l";

pub struct Curtain {
    link: Arc<dyn Link>,
    orders: Orders,
    /// Whether the output may have marks of ours in it.
    marked: AtomicBool,
    /// Spares the pump the lock.
    drawn: AtomicBool,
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

impl Curtain {
    pub fn new(link: Arc<dyn Link>, orders: Orders, marked: bool) -> Self {
        Self {
            link,
            orders,
            marked: marked.into(),
            drawn: false.into(),
            held: Mutex::default(),
            changed: Notify::new(),
        }
    }

    pub fn has_marks(&self) -> bool {
        self.marked.load(Ordering::Acquire)
    }

    /// Starts to withhold output for a hook. False if the person would see it all the same.
    pub fn withhold(&self) -> Result<bool> {
        self.marked.store(true, Ordering::Release);
        let keeper = self.link.keeper();
        if !self.draw(keeper.is_some()) {
            return Err(Error::new(Code::Busy, "another run is hooking this shell; try again"));
        }
        let is_hidden = keeper.is_none_or(Keeper::step_aside);
        if !is_hidden {
            self.lift(0, &[]);
        }
        Ok(is_hidden)
    }

    /// Ends that if it is going on, with `shown` in place of the first `dropped` bytes.
    pub fn reveal(&self, dropped: usize, shown: &[u8]) {
        if let Some(keeper) = self.link.keeper() {
            keeper.come_back(&[shown, self.withheld().unwrap_or_default().get(dropped..).unwrap_or_default()].concat());
        } else if self.lift(dropped, shown) {
            self.orders.send(Order::Lift);
        }
    }

    /// Moves the cursor to a new row, ahead of whatever the program prints next.
    pub fn break_row(&self) {
        match self.link.keeper() {
            Some(keeper) => keeper.print(b"\r\n"),
            None if self.draw(false) => self.reveal(0, b"\r\n"),
            None => {}
        }
    }

    /// False if what was withheld last has yet to be passed on.
    fn draw(&self, steps_aside: bool) -> bool {
        let mut held = self.held.lock();
        let was_drawn = self.drawn.swap(true, Ordering::AcqRel);
        if !was_drawn {
            held.awaited = steps_aside.then_some(ASIDE);
        }
        !was_drawn
    }

    /// The pump's side: what to pass on in place of `bytes`, unless that is just `bytes`.
    pub fn sift(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        if !self.drawn.load(Ordering::Acquire) {
            return None;
        }
        let mut held = self.held.lock();
        self.changed.notify_one();
        if held.lifted || held.bytes.len() > HELD_BYTES {
            self.drawn.store(false, Ordering::Release);
            return Some([&std::mem::take(&mut *held).bytes, bytes].concat());
        }
        let (held, mut passed) = (&mut *held, Vec::new());
        for (at, &byte) in bytes.iter().enumerate() {
            held.bytes.push(byte);
            held.scanner.feed(&[byte], |token| held.passes |= must_pass(token));
            if held.scanner.at_rest() {
                if held.awaited.is_some() && held.bytes[held.rest..] == *BACK {
                    self.drawn.store(false, Ordering::Release);
                    *held = Held::default();
                    return Some([&passed, &bytes[at + 1..]].concat());
                } else if held.awaited == Some(ASIDE) && held.bytes == ASIDE {
                    (held.bytes, held.awaited) = (Vec::new(), Some(BACK));
                } else if std::mem::take(&mut held.passes) || held.awaited == Some(ASIDE) {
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
        (self.drawn.load(Ordering::Acquire) && !held.lifted).then(|| held.bytes[..held.rest].into())
    }

    /// The same as [`Self::reveal`], for the pump's stream alone. True if anything was being withheld, and the pump must
    /// now be told.
    pub fn lift(&self, dropped: usize, shown: &[u8]) -> bool {
        let mut held = self.held.lock();
        let drawn = self.drawn.load(Ordering::Acquire) && !held.lifted;
        if drawn {
            held.bytes.splice(..dropped, shown.iter().copied());
            held.lifted = true;
            self.changed.notify_one();
        }
        drawn
    }
}
