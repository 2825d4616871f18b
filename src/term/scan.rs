//! Cuts a program's output into text and escape sequences, the same way however it was split.
//!
//! It follows the DEC parser's states (vt100.net/emu/dec_ansi_parser). What it keeps of a sequence
//! is bounded, and text comes out in whole characters; the emulator's own parser does neither.
//!
//! Terminals differ on what they show of a string that is never ended, so that comes out as text after all.

use crate::model::limits::SEQUENCE_BYTES;

const BEL: u8 = 0x07;
const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;
const ESC: u8 = 0x1b;

/// Ends whatever sequence a terminal's output was cut off in.
pub const CANCEL: &str = "\x18\x1b\\";

/// One piece of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// Text and control characters, in whole characters but not always valid UTF-8.
    Text(&'a [u8]),
    /// A whole sequence that starts with ESC and is neither of the next two.
    Escape(&'a [u8]),
    Csi(Csi<'a>),
    /// What stands between `ESC ]` and its terminator.
    Osc(&'a [u8]),
    /// So many bytes of a string that was never ended were not kept.
    Lost(usize),
}

/// A whole control sequence, from `ESC [` to its final byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Csi<'a>(pub &'a [u8]);

impl<'a> Csi<'a> {
    /// What identifies the function: the private marker, the intermediate (0 for none) and the
    /// final byte.
    pub fn function(self) -> (u8, u8, u8) {
        let bytes = self.0;
        let marker = Some(bytes[2]).filter(|byte| (b'<'..=b'?').contains(byte));
        let intermediate = Some(bytes[bytes.len() - 2]).filter(|byte| (b' '..=b'/').contains(byte));
        (marker.unwrap_or(0), intermediate.unwrap_or(0), bytes[bytes.len() - 1])
    }

    /// The parameters as they are written.
    pub fn fields(self) -> impl Iterator<Item = &'a [u8]> {
        let start = 2 + usize::from(self.function().0 != 0);
        self.0[start..self.0.len() - 1].split(|&byte| byte == b';')
    }

    /// The parameters; an empty one is 0.
    pub fn params(self) -> impl Iterator<Item = u32> {
        self.fields().map(number)
    }

    pub fn param(self, index: usize) -> u32 {
        self.part(index, 0)
    }

    /// One of the colon-separated parts of a parameter; 0 if it is absent.
    pub fn part(self, index: usize, part: usize) -> u32 {
        self.fields().nth(index).and_then(|field| field.split(|&byte| byte == b':').nth(part)).map_or(0, number)
    }

    /// The first parameter as a count, where 0 means 1.
    pub fn count(self) -> usize {
        self.param(0).clamp(1, u16::MAX.into()) as usize
    }
}

/// The control sequence that `bytes` starts with, if it is all there, and nothing has cut into it.
pub fn whole_csi(bytes: &[u8]) -> Option<Csi<'_>> {
    let [ESC, b'[', rest @ ..] = bytes else { return None };
    let last = 2 + rest.iter().position(|byte| !(b' '..b'@').contains(byte))?;
    ((b'@'..0x7f).contains(&bytes[last]) && last < SEQUENCE_BYTES).then(|| Csi(&bytes[..=last]))
}

/// The number with which a parameter starts.
pub fn number(field: &[u8]) -> u32 {
    let digits = field.iter().take_while(|byte| byte.is_ascii_digit());
    digits.fold(0, |sum: u32, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum ScanState {
    #[default]
    Ground,
    /// Inside a character that the last piece of output cut short.
    Character,
    Escape,
    Csi,
    /// Inside a string, and after an ESC there, which may begin its terminator.
    String(Kind),
    StringEscape(Kind),
}

/// What a string is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Osc,
    Dcs,
    /// APC, PM or SOS, which some terminals don't know.
    Message,
    /// `ESC k`, the window name that screen and tmux take. Other terminals print it.
    Name,
}

/// The tokenizer.
#[derive(Debug, Default)]
pub struct Scanner {
    state: ScanState,
    /// The unfinished character or sequence.
    held: Vec<u8>,
    /// How long the open string is, of which `held` is the start, and whether it has a line feed.
    string_len: usize,
    multiline: bool,
}

impl Scanner {
    /// Whether the stream is between tokens, so that bytes of ours could go here.
    pub fn at_rest(&self) -> bool {
        self.state == ScanState::Ground
    }

    /// How many bytes are in an open string that some terminal would show. Terminals agree on the first line of an OSC
    /// or a DCS, and programs do cut those short: tmux's passthrough starts with `ESC P tmux; ESC ESC`.
    pub fn withheld(&self) -> usize {
        let (ScanState::String(kind) | ScanState::StringEscape(kind)) = self.state else { return 0 };
        // Under `set -v`, bash's hook opens a mark in order to hide its own lines.
        let hides = || self.held.starts_with(b"7770;") && memchr::memmem::find(&self.held, b";V\r\n").is_some();
        if (self.multiline && !hides()) || matches!(kind, Kind::Message | Kind::Name) { self.string_len } else { 0 }
    }

    /// Forgets what an open string has had so far, so that none of it can come out as text.
    pub fn forget_string(&mut self) {
        if matches!(self.state, ScanState::String(_) | ScanState::StringEscape(_)) {
            self.enter(self.state, b"");
        }
    }

    /// Gives `sink` each token that `bytes` completes.
    pub fn feed(&mut self, mut bytes: &[u8], mut sink: impl FnMut(Token<'_>)) {
        while !bytes.is_empty() {
            let used = match self.state {
                ScanState::Ground => self.text(bytes, &mut sink),
                ScanState::Character => self.character(bytes[0], &mut sink),
                ScanState::Escape | ScanState::Csi => self.sequence(bytes, &mut sink),
                ScanState::String(kind) => self.string(kind, bytes, &mut sink),
                ScanState::StringEscape(kind) => self.string_escape(kind, bytes[0], &mut sink),
            };
            bytes = &bytes[used..];
        }
    }

    fn enter(&mut self, state: ScanState, held: &[u8]) {
        (self.state, self.string_len, self.multiline) = (state, 0, false);
        self.held.clear();
        self.held.extend_from_slice(held);
    }

    fn text(&mut self, bytes: &[u8], sink: &mut impl FnMut(Token<'_>)) -> usize {
        let escape = if bytes[0] == ESC { Some(0) } else { memchr::memchr(ESC, bytes) };
        let whole = escape.unwrap_or_else(|| bytes.len() - unfinished(bytes));
        if whole > 0 {
            sink(Token::Text(&bytes[..whole]));
        }
        if let Some(csi) = whole_csi(&bytes[whole..]) {
            sink(Token::Csi(csi));
            return whole + csi.0.len();
        }
        if escape.is_some() {
            self.enter(ScanState::Escape, &[ESC]);
            return whole + 1;
        }
        if whole < bytes.len() {
            self.enter(ScanState::Character, &bytes[whole..]);
        }
        bytes.len()
    }

    fn character(&mut self, byte: u8, sink: &mut impl FnMut(Token<'_>)) -> usize {
        let continues = byte & 0xc0 == 0x80;
        if continues {
            self.held.push(byte);
        }
        if !continues || unfinished(&self.held) == 0 {
            sink(Token::Text(&self.held));
            self.state = ScanState::Ground;
        }
        usize::from(continues)
    }

    fn sequence(&mut self, bytes: &[u8], sink: &mut impl FnMut(Token<'_>)) -> usize {
        for (at, &byte) in bytes.iter().enumerate() {
            let first = self.held.len() == 1;
            match byte {
                ESC => self.enter(ScanState::Escape, &[ESC]),
                CAN | SUB => self.state = ScanState::Ground,
                // A control character acts at once, even in the middle of a sequence.
                0..0x20 => sink(Token::Text(&[byte])),
                0x7f.. => {}
                b'[' if first => self.enter(ScanState::Csi, b"\x1b["),
                b']' if first => self.enter(ScanState::String(Kind::Osc), b""),
                b'P' if first => self.enter(ScanState::String(Kind::Dcs), b""),
                b'X' | b'^' | b'_' if first => self.enter(ScanState::String(Kind::Message), b""),
                b'k' if first => self.enter(ScanState::String(Kind::Name), b""),
                _ => {
                    let fits = self.held.len() < SEQUENCE_BYTES;
                    if fits {
                        self.held.push(byte);
                    }
                    let csi = self.state == ScanState::Csi;
                    if byte >= if csi { b'@' } else { b'0' } {
                        self.state = ScanState::Ground;
                        if fits {
                            sink(if csi { Token::Csi(Csi(&self.held)) } else { Token::Escape(&self.held) });
                        }
                    }
                }
            }
            if !matches!(self.state, ScanState::Escape | ScanState::Csi) {
                return at + 1;
            }
        }
        bytes.len()
    }

    fn string(&mut self, kind: Kind, bytes: &[u8], sink: &mut impl FnMut(Token<'_>)) -> usize {
        let room = SEQUENCE_BYTES - self.held.len();
        let ends = |(at, &byte): (usize, &u8)| match kind {
            _ if matches!(byte, ESC | CAN | SUB) => true,
            Kind::Osc => byte == BEL,
            Kind::Name => matches!(byte, b'\r' | b'\n') || at == room,
            Kind::Dcs | Kind::Message => false,
        };
        let body = &bytes[..bytes.iter().enumerate().position(ends).unwrap_or(bytes.len())];
        self.held.extend_from_slice(&body[..body.len().min(room)]);
        self.string_len = self.string_len.saturating_add(body.len());
        self.multiline = self.multiline || body.contains(&b'\n');
        match bytes.get(body.len()) {
            None => return body.len(),
            Some(&ESC) => self.state = ScanState::StringEscape(kind),
            Some(&(CAN | SUB)) => {
                self.release(kind, sink);
                self.state = ScanState::Ground;
            }
            Some(_) if kind == Kind::Osc => {
                self.dispatch(kind, sink);
                self.state = ScanState::Ground;
            }
            // It was no name, and the text goes on.
            Some(_) => {
                let text = std::mem::take(&mut self.held);
                self.state = ScanState::Ground;
                if !text.is_empty() {
                    self.text(&text, sink);
                }
                return body.len();
            }
        }
        body.len() + 1
    }

    fn string_escape(&mut self, kind: Kind, byte: u8, sink: &mut impl FnMut(Token<'_>)) -> usize {
        // Within tmux's passthrough each ESC is doubled.
        if byte == ESC {
            return 1;
        }
        if byte == b'\\' || self.withheld() == 0 {
            self.dispatch(kind, sink);
        } else {
            self.release(kind, sink);
        }
        self.enter(ScanState::Escape, &[ESC]);
        0
    }

    /// Gives out a string that has ended, if it is one that we follow.
    fn dispatch(&self, kind: Kind, sink: &mut impl FnMut(Token<'_>)) {
        if kind == Kind::Osc && self.string_len <= SEQUENCE_BYTES {
            sink(Token::Osc(&self.held));
        }
    }

    /// Gives out as text a string that something else has cut into. What was meant for the clipboard stays out.
    fn release(&self, kind: Kind, sink: &mut impl FnMut(Token<'_>)) {
        let (withheld, is_clipboard) = (self.withheld(), kind == Kind::Osc && self.held.starts_with(b"52;"));
        let cut_short = if withheld > self.held.len() { unfinished(&self.held) } else { 0 };
        let kept = if is_clipboard { 0 } else { withheld.min(self.held.len() - cut_short) };
        if kept > 0 {
            sink(Token::Text(&self.held[..kept]));
        }
        if withheld > kept {
            sink(Token::Lost(withheld - kept));
        }
    }
}

/// How many bytes at the end are the start of a character that more bytes could complete.
fn unfinished(bytes: &[u8]) -> usize {
    let cut_short = |len: &usize| {
        std::str::from_utf8(&bytes[bytes.len() - len..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (1..=bytes.len().min(3)).find(cut_short).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The sequences in `pieces`, each with the text before it.
    fn sequences<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> Vec<(Vec<u8>, String)> {
        let (mut scanner, mut text, mut found) = (Scanner::default(), Vec::new(), Vec::new());
        for piece in pieces {
            scanner.feed(piece, |token| match token {
                Token::Text(more) => text.extend(more),
                sequence => found.push((std::mem::take(&mut text), format!("{sequence:?}"))),
            });
        }
        found
    }

    proptest! {
        #![proptest_config(crate::term::testing::config(1000))]

        #[test]
        fn a_sequence_that_comes_whole_is_the_one_that_its_single_bytes_give(
            stream in "(\x1b\\[[0-9;?: \x7f\r]{0,5}|\x1b\\[1{4092,4095}|[@m~é\x18\x1b]){0,12}",
        ) {
            let stream = stream.as_bytes();
            prop_assert_eq!(sequences([stream].into_iter()), sequences(stream.chunks(1)));
        }
    }

    #[test]
    fn an_endless_sequence_is_dropped_and_takes_no_memory() {
        for (start, end) in [("\x1b]0;", "\x07"), ("\x1b[", "m"), ("\x1bP", "\x18")] {
            let mut scanner = Scanner::default();
            let mut tokens = Vec::new();
            let stream = format!("{start}{}{end}ok", "1".repeat(1 << 20));
            scanner.feed(stream.as_bytes(), |token| tokens.push(format!("{token:?}")));
            assert_eq!(tokens, [format!("{:?}", Token::Text(b"ok"))]);
            assert!(scanner.held.capacity() <= 4 * SEQUENCE_BYTES);
        }
    }

    #[test]
    fn a_string_that_is_never_ended_comes_out_as_text_however_it_is_split() {
        let long = "é".repeat(SEQUENCE_BYTES);
        for (stream, expected) in [
            ("a\x1bkb\r\nc", "ab\r\nc"),
            ("a\x1bkb\x1b[mc", "abc"),
            ("a\x1b]0;b\nc\x1b[md", "a0;b\ncd"),
            ("a\x1bPb\nc\x18d", "ab\ncd"),
            ("a\x1b_b\x1b]0;t\x07c", "abc"),
            (&format!("\x1bkx{long}"), &format!("x{long}")),
            (&format!("\x1bP\n{long}\x1b[m"), &format!("\n{}<4098 lost>", &long[..4094])),
            ("a\x1b]52;c;QUJD\nREVG\x1b[mb", "a<14 lost>b"),
            ("a\x1bkname\x1b\\b", "ab"),
            ("a\x1b]0;b\nc\x07d", "ad"),
            ("a\x1bPq#0\n#1\x1b\\b", "ab"),
            ("a\x1b]0;title\x1b[mb", "ab"),
            ("a\x1bPtmux;\x1b\x1b_Ga=d\x1b\x1b\\\x1b\\b", "ab"),
        ] {
            for size in [1, 3, stream.len()] {
                let (mut scanner, mut text) = (Scanner::default(), String::new());
                for piece in stream.as_bytes().chunks(size) {
                    scanner.feed(piece, |token| match token {
                        Token::Text(more) => text += str::from_utf8(more).unwrap(),
                        Token::Lost(bytes) => text += &format!("<{bytes} lost>"),
                        _ => {}
                    });
                }
                assert_eq!(text, expected, "{stream:?} in pieces of {size}");
            }
        }
    }

    #[test]
    fn the_stream_is_not_at_rest_inside_a_character_or_a_sequence() {
        for token in ["─", "\x1b[1;2m", "\x1b]0;title\x1b\\", "\x1b(B", "\x1bPq#0\x1b\\"] {
            let mut scanner = Scanner::default();
            for (at, byte) in token.bytes().enumerate() {
                scanner.feed(&[byte], |_| {});
                assert_eq!(scanner.at_rest(), at + 1 == token.len(), "{token:?} at {at}");
            }
        }
    }
}
