//! Withholds output from the person's screen and from the transcript while a shell is being hooked.

use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Notify;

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

#[derive(Default)]
pub struct Curtain {
    /// Spares the pump the lock.
    drawn: AtomicBool,
    held: Mutex<Held>,
    /// Signalled when more is withheld, and when the curtain is lifted.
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
    /// False if the last one's output has yet to be passed on.
    pub fn draw(&self, steps_aside: bool) -> bool {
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

    /// The whole sequences and the text withheld so far. None once the curtain is lifted.
    pub fn withheld(&self) -> Option<Vec<u8>> {
        let held = self.held.lock();
        (self.drawn.load(Ordering::Acquire) && !held.lifted).then(|| held.bytes[..held.rest].into())
    }

    /// What [`Self::lift`] would show, for where that must be printed.
    pub fn in_place(&self, dropped: usize, shown: &[u8]) -> Vec<u8> {
        [shown, self.withheld().unwrap_or_default().get(dropped..).unwrap_or_default()].concat()
    }

    /// Lifts it, with `shown` in place of the first `dropped` bytes. True if it was drawn, and
    /// the pump must now be told.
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
