//! Cuts what the person's terminal sends into keys, pastes and reports, keeping every byte.
//!
//! It reads the old encoding, xterm's modifyOtherKeys, kitty's keyboard protocol
//! (sw.kovidgoyal.net/kitty/keyboard-protocol) and Windows Terminal's win32-input-mode.

use super::encode::PASTE_END;
use super::scan::Csi;
use crate::model::{Key, KeyCode, Modifiers};

const ESC: u8 = 0x1b;

/// Longer than any key's or report's control sequence.
const LONGEST: usize = 256;

/// kitty's numbers for the lock keys, and for Shift, Ctrl and the like.
const KITTY_LOCKS: std::ops::RangeInclusive<u32> = 57358..=57360;
const KITTY_MODIFIERS: std::ops::RangeInclusive<u32> = 57441..=57454;

/// What happened to a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Press,
    Repeat,
    Release,
}

/// The meaning of a run of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Key {
        /// None for a key that we have no use for by name.
        key: Option<Key>,
        /// The same key on a US layout, where the terminal tells.
        base: Option<Key>,
        action: Action,
        /// Pairs a release with its press.
        id: u32,
    },
    /// Part of a bracketed paste, its brackets included.
    Paste,
    /// The answer to a cursor position query, with the row counted from 1. Old terminals send the
    /// same for F3 with a modifier.
    CursorReport(u32),
    /// The answer to any other query.
    Answer,
    /// Focus, the mouse, or a modifier by itself: nothing that types.
    Event,
}

impl Unit {
    const OTHER_KEY: Self = Self::Key { key: None, base: None, action: Action::Press, id: 0 };

    /// Whether it is the person typing, and not their terminal reporting.
    pub fn types(self) -> bool {
        matches!(self, Self::Paste | Self::Key { action: Action::Press | Action::Repeat, .. })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum DecodeState {
    #[default]
    Ground,
    /// After ESC, in a control sequence or after `ESC O`.
    Sequence,
    /// In an answer that is a string.
    String,
    /// Before the last so many bytes of an old-style mouse report.
    Mouse(u8),
    /// In a paste, after so many bytes of its end.
    Paste(usize),
}

/// The decoder.
#[derive(Debug, Default)]
pub struct Decoder {
    state: DecodeState,
    /// The unfinished sequence.
    held: Vec<u8>,
    /// How much of it was already passed on.
    passed: usize,
}

impl Decoder {
    /// Gives `sink` each unit that `bytes` completes, with its bytes.
    pub fn feed(&mut self, mut bytes: &[u8], mut sink: impl FnMut(Unit, &[u8])) {
        while let Some(&byte) = bytes.first() {
            let (unit, used) = match self.state {
                DecodeState::Sequence => {
                    bytes = &bytes[self.sequence(byte, &mut sink)..];
                    continue;
                }
                DecodeState::Ground if byte == ESC => {
                    (self.state, self.held, self.passed) = (DecodeState::Sequence, vec![ESC], 0);
                    bytes = &bytes[1..];
                    continue;
                }
                DecodeState::Ground => (plain(byte), 1),
                DecodeState::String => (Unit::Answer, self.string(bytes)),
                DecodeState::Mouse(left) => {
                    self.state = if left > 1 { DecodeState::Mouse(left - 1) } else { DecodeState::Ground };
                    (Unit::Event, 1)
                }
                DecodeState::Paste(matched) => (Unit::Paste, self.paste(matched, bytes)),
            };
            if used > 0 {
                sink(unit, &bytes[..used]);
            }
            bytes = &bytes[used..];
        }
    }

    /// The bytes held back because they may be the start of a key.
    pub fn held(&self) -> &[u8] {
        if self.state == DecodeState::Sequence { &self.held[self.passed..] } else { &[] }
    }

    pub fn in_paste(&self) -> bool {
        matches!(self.state, DecodeState::Paste(_))
    }

    /// Passes on what is held, but still recognises the sequence if its rest follows.
    pub fn pass_held(&mut self, mut sink: impl FnMut(Unit, &[u8])) {
        if !self.held().is_empty() {
            sink(Unit::OTHER_KEY, self.held());
            self.passed = self.held.len();
        }
    }

    /// Forgets an unfinished unit, after a pause too long for its rest to be on the way.
    pub fn reset(&mut self, sink: impl FnMut(Unit, &[u8])) {
        self.pass_held(sink);
        self.state = DecodeState::Ground;
    }

    /// Takes the next byte of a sequence, and returns 0 if it turned out not to belong to it.
    fn sequence(&mut self, byte: u8, sink: &mut impl FnMut(Unit, &[u8])) -> usize {
        // Escape that was passed on by itself was the key, unless a control sequence follows.
        let was_a_key = self.held.len() == 1 && self.passed == 1 && byte != b'[';
        if !(b' '..=b'~').contains(&byte) || was_a_key || self.held.len() == LONGEST {
            self.reset(sink);
            return 0;
        }
        self.held.push(byte);
        let (unit, next) = match self.held[1..] {
            [b'[' | b'O'] => return 1,
            [b']' | b'P' | b'_'] => (Unit::Answer, DecodeState::String),
            [b'\\'] => (Unit::Answer, DecodeState::Ground),
            [b'[', b'M'] => (Unit::Event, DecodeState::Mouse(3)),
            [b'[', b'2', b'0', b'0', b'~'] => (Unit::Paste, DecodeState::Paste(0)),
            [b'[', .., b' '..=b'?'] => return 1,
            [b'[', ..] => (control(Csi(&self.held)), DecodeState::Ground),
            _ => (Unit::OTHER_KEY, DecodeState::Ground),
        };
        self.state = next;
        sink(unit, &self.held[self.passed..]);
        1
    }

    /// Any control character ends a string: if it began with Alt-] it was no string at all.
    fn string(&mut self, bytes: &[u8]) -> usize {
        let Some(end) = bytes.iter().position(|&byte| byte < b' ') else { return bytes.len() };
        self.state = DecodeState::Ground;
        end + usize::from(bytes[end] == 0x07)
    }

    fn paste(&mut self, mut matched: usize, bytes: &[u8]) -> usize {
        for (at, &byte) in bytes.iter().enumerate() {
            matched = if byte == PASTE_END.as_bytes()[matched] { matched + 1 } else { usize::from(byte == ESC) };
            if matched == PASTE_END.len() {
                self.state = DecodeState::Ground;
                return at + 1;
            }
        }
        self.state = DecodeState::Paste(matched);
        bytes.len()
    }
}

fn key(code: u32, modifiers: Modifiers) -> Option<Key> {
    let code = match char::from_u32(code)? {
        '\0' => return None,
        '\r' => KeyCode::Enter,
        '\t' => KeyCode::Tab,
        '\x1b' => KeyCode::Escape,
        '\x7f' => KeyCode::Backspace,
        c => KeyCode::Char(c),
    };
    Some(Key { code, modifiers })
}

/// A key that is one byte. Each byte of a character beyond ASCII counts as a key without a name.
fn plain(byte: u8) -> Unit {
    let ctrl = Modifiers { ctrl: true, ..Modifiers::default() };
    let key = match byte {
        b'\r' | b'\t' | b' '..0x80 => key(byte.into(), Modifiers::default()),
        0..b' ' => key((byte + b'@').to_ascii_lowercase().into(), ctrl),
        0x80.. => None,
    };
    Unit::Key { key, base: None, action: Action::Press, id: byte.into() }
}

/// The modifiers in an xterm or kitty parameter, apart from Caps Lock and Num Lock. None if Super,
/// Hyper or Meta is held.
fn modifiers(parameter: u32) -> Option<Modifiers> {
    let bits = parameter.saturating_sub(1);
    (bits & 0b11_1000 == 0).then_some(Modifiers { shift: bits & 1 != 0, alt: bits & 2 != 0, ctrl: bits & 4 != 0 })
}

fn control(csi: Csi<'_>) -> Unit {
    let action = match csi.part(1, 1) {
        2 => Action::Repeat,
        3 => Action::Release,
        _ => Action::Press,
    };
    let held = modifiers(csi.param(1));
    match csi.function() {
        (0, 0, b'u') if KITTY_LOCKS.contains(&csi.param(0)) || KITTY_MODIFIERS.contains(&csi.param(0)) => Unit::Event,
        (0, 0, b'u') => {
            let (id, shifted, text) = (csi.param(0), csi.part(0, 1), csi.param(2));
            let code = [text, shifted].into_iter().find(|&code| code != 0).unwrap_or(id);
            let base = held.and_then(|held| key(csi.part(0, 2), held));
            Unit::Key { key: held.and_then(|held| key(code, held)), base, action, id }
        }
        (0, 0, b'~') if csi.param(0) == 27 => {
            Unit::Key { key: held.and_then(|held| key(csi.param(2), held)), base: None, action, id: csi.param(2) }
        }
        (0, 0, b'_') => win32(csi),
        (0, 0, b'R') => Unit::CursorReport(csi.param(0)),
        (0, 0, b'I' | b'O' | b'M') | (b'<', 0, _) => Unit::Event,
        (b'?' | b'>', _, _) | (0, _, b'n' | b't' | b'y') => Unit::Answer,
        _ => Unit::Key { key: None, base: None, action, id: 0 },
    }
}

/// `ESC [ virtual key ; scan code ; character ; down ; control keys ; repeats _`
fn win32(csi: Csi<'_>) -> Unit {
    /// Shift, Ctrl, Alt, Caps Lock, the two Windows keys, Num Lock and Scroll Lock.
    const MODIFIERS: [u32; 8] = [0x10, 0x11, 0x12, 0x14, 0x5b, 0x5c, 0x90, 0x91];
    const ALT_KEYS: u32 = 0b11;
    const CTRL_KEYS: u32 = 0b1100;
    let id = csi.param(0);
    let action = if csi.param(3) == 0 { Action::Release } else { Action::Press };
    let pressed = match u8::try_from(csi.param(2)).ok().filter(|byte| (1..0x80).contains(byte)).map(plain) {
        _ if MODIFIERS.contains(&id) => return Unit::Event,
        Some(Unit::Key { key, .. }) => key,
        _ => key(csi.param(2), Modifiers::default()),
    };
    // With Ctrl it is AltGr, which only chooses the character.
    let alt = csi.param(4) & ALT_KEYS != 0 && csi.param(4) & CTRL_KEYS == 0;
    let key = pressed.map(|key| Key { modifiers: Modifiers { alt, ..key.modifiers }, ..key });
    Unit::Key { key, base: None, action, id }
}
