//! Masks a terminal's output for a recording. Each character of a secret becomes a star, so that all else is drawn where
//! and when it was.
//!
//! Output is held back until its line has ended, and is searched twice. The stream's text, without its escape
//! sequences, has all that was printed. The screen has what a line editor or a full-screen program drew in pieces.

use std::collections::HashMap;
use std::ops::Range;

use unicode_width::UnicodeWidthChar;

use super::emulator::{Emulator, PLACES};
use super::mask::{AROUND_BYTES, Context, Masker};
use super::scan::{Scanner, Token};
use crate::model::Size;

/// No more than this is held back.
const HELD_BYTES: usize = 256 << 10;

/// Of output that has more lines than so many screens, only the end is drawn.
const SCREENS: usize = 2;

/// The output so far. Places count its bytes.
pub struct RecordingMasker {
    masker: Masker,
    scanner: Scanner,
    /// The output that is held back, and the place of its start.
    held: String,
    start: usize,
    /// The place up to which lines have ended.
    ended: usize,
    /// The stream's text that is still to be searched, and for each stretch of it where that starts and its place.
    text: String,
    stretches: Vec<(usize, usize)>,
    context: Context,
    screen: Emulator,
    /// For a character that was drawn over itself, its place the time before.
    earlier: HashMap<usize, usize>,
    secrets: Vec<Range<usize>>,
}

fn stars(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(|c| match c.width() {
        Some(width) => std::iter::repeat_n('*', width),
        None => std::iter::repeat_n(c, 1),
    })
}

impl RecordingMasker {
    pub fn new(masker: Masker, size: Size) -> Self {
        let mut masking = Self {
            screen: Emulator::new(size).masking(masker.clone()),
            masker,
            scanner: Scanner::default(),
            held: String::new(),
            start: 0,
            ended: 0,
            text: String::new(),
            stretches: Vec::new(),
            context: Context::default(),
            earlier: HashMap::new(),
            secrets: Vec::new(),
        };
        masking.resize(size);
        masking
    }

    pub fn resize(&mut self, size: Size) {
        self.screen.resize(size);
        self.context.width = size.cols.into();
    }

    /// The place of the output's end.
    pub fn end(&self) -> usize {
        self.start + self.held.len()
    }

    /// The place up to which output can be taken.
    pub fn ready(&self) -> usize {
        self.ended
    }

    /// In a `flood`, so much output is known to follow that these lines will leave the screen unread.
    pub fn feed(&mut self, bytes: &[u8], flood: bool) {
        let drawn =
            if flood && !self.screen.full_screen() { 0 } else { SCREENS * usize::from(self.screen.size().rows) };
        let mut undrawn = memchr::memchr_iter(b'\n', bytes).count().saturating_sub(drawn);
        // The line that is open ends among those that aren't drawn.
        if undrawn > 0 {
            self.screen.draw_from(Token::Text(b"\r\n"), 0, |_, _| {});
        }
        let mut scanner = std::mem::take(&mut self.scanner);
        scanner.feed(bytes, |token| self.add(token, &mut undrawn));
        self.scanner = scanner;
    }

    /// Adds `token`, and draws it unless it is within the next `undrawn` lines.
    fn add(&mut self, token: Token<'_>, undrawn: &mut usize) {
        let (from, place) = (self.held.len(), self.end());
        let (drawn, at) = match token {
            Token::Text(bytes) => {
                self.held += &String::from_utf8_lossy(bytes);
                self.stretches.push((self.text.len(), place));
                self.text += &self.held[from..];
                let text = &self.held.as_bytes()[from..];
                let ends = memchr::memchr_iter(b'\n', text).take(*undrawn).inspect(|_| *undrawn -= 1).last();
                let skipped = if *undrawn > 0 { text.len() } else { ends.map_or(0, |end| end + 1) };
                (Token::Text(&text[skipped..]), place + skipped)
            }
            // A string's terminator. The string has one of its own, or is left out.
            Token::Escape(b"\x1b\\") => return,
            Token::Escape(sequence) => {
                self.held += &String::from_utf8_lossy(sequence);
                (token, place)
            }
            Token::Csi(csi) => {
                self.held += &String::from_utf8_lossy(csi.0);
                // What is printed elsewhere is another line.
                if matches!(csi.function(), (0, 0, b'A' | b'B' | b'H' | b'f' | b'd' | b'J')) {
                    self.stretches.push((self.text.len(), usize::MAX));
                    self.text.push('\n');
                }
                (token, place)
            }
            // OSC 52 is for the clipboard, in base64.
            Token::Osc(string) if !string.starts_with(b"52;") => {
                let string = String::from_utf8_lossy(string);
                let fields: Vec<_> = string.splitn(2, ';').map(|field| self.masker.command(field)).collect();
                return self.held += &format!("\x1b]{}\x07", fields.join(";"));
            }
            Token::Osc(_) | Token::Lost(_) => return,
        };
        let (earlier, start, end) = (&mut self.earlier, self.start, self.start + self.held.len());
        self.screen.draw_from(drawn, at, |old, new| {
            earlier.extend(widen(old, end).filter(|&old| old >= start).map(|old| (new, old)));
        });
    }

    /// Finds the secrets in what has been fed. With `all`, a line that hasn't ended is made ready too.
    pub fn search(&mut self, all: bool) {
        let whole = self.text.rfind('\n').map_or(0, |end| end + 1);
        let all = all || self.end() - self.ended > HELD_BYTES;
        let mut found = self.masker.in_lines(&self.text[..whole], &mut self.context);
        if all {
            let open = self.masker.in_line(&self.text[whole..], true, &mut self.context.clone());
            found.extend(open.into_iter().map(|(secret, kind)| (whole + secret.start..whole + secret.end, kind)));
        }
        found.into_iter().for_each(|(secret, _)| self.hide_text(secret));
        for (c, place) in self.screen.secret_origins() {
            let is_there = |place: &usize| self.held.get(place - self.start..).is_some_and(|text| text.starts_with(c));
            let place = widen(place, self.end()).filter(|&place| place >= self.start).filter(is_there);
            let places = std::iter::successors(place, |place| self.earlier.remove(place));
            self.secrets.extend(places.map(|place| place..place + c.len_utf8()));
        }
        let last_feed = memchr::memrchr(b'\n', &self.held.as_bytes()[self.ended - self.start..]);
        self.ended = if all { self.end() } else { last_feed.map_or(self.ended, |at| self.ended + at + 1) };
        // The start of a line that has been made ready still says what its rest is.
        let kept = if all { self.text.ceil_char_boundary(self.text.len().saturating_sub(AROUND_BYTES)) } else { 0 };
        self.forget_text(whole.max(kept));
    }

    fn hide_text(&mut self, secret: Range<usize>) {
        let first = self.stretches.partition_point(|&(start, _)| start <= secret.start).saturating_sub(1);
        let ends = self.stretches[first..].iter().skip(1).map(|&(start, _)| start).chain([usize::MAX]);
        for (&(start, place), end) in self.stretches[first..].iter().zip(ends) {
            if start >= secret.end {
                break;
            } else if place != usize::MAX {
                self.secrets.push(place + secret.start.saturating_sub(start)..place + secret.end.min(end) - start);
            }
        }
    }

    fn forget_text(&mut self, bytes: usize) {
        self.text.drain(..bytes);
        let first = self.stretches.partition_point(|&(start, _)| start <= bytes).saturating_sub(1);
        self.stretches.drain(..first);
        for (start, place) in &mut self.stretches {
            (*start, *place) = (start.saturating_sub(bytes), place.saturating_add(bytes.saturating_sub(*start)));
        }
    }

    /// Takes the output up to each of the `ends`, which are in order and ready.
    pub fn take(&mut self, ends: impl IntoIterator<Item = usize>) -> Vec<String> {
        self.secrets.sort_unstable_by_key(|secret| secret.start);
        let (mut pieces, mut done, mut next) = (Vec::new(), self.start, 0);
        let held =
            |range: Range<usize>| self.held.get(range.start - self.start..range.end - self.start).unwrap_or_default();
        for end in ends {
            let mut piece = String::new();
            while let Some(secret) = self.secrets.get(next).filter(|secret| secret.start < end) {
                let part = secret.start.max(done)..secret.end.clamp(done, end);
                piece += held(done..part.start);
                piece.extend(stars(held(part.clone())));
                done = part.end;
                if secret.end > end {
                    break;
                }
                next += 1;
            }
            pieces.push(piece + held(done..end));
            done = end;
        }
        self.held.drain(..done - self.start);
        self.start = done;
        self.secrets.retain(|secret| secret.end > done);
        self.secrets.dedup();
        self.earlier.retain(|_, earlier| *earlier >= done);
        pieces
    }
}

/// The latest place before `end` whose low bits are `place`.
fn widen(place: usize, end: usize) -> Option<usize> {
    end.checked_sub(end.wrapping_sub(place) % PLACES)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::term::MaskRules;
    use crate::term::testing::config;

    /// What is recorded of output that comes in these `reads`.
    fn recorded<'a>(reads: impl IntoIterator<Item = &'a [u8]>) -> String {
        recorded_in(false, reads)
    }

    fn recorded_in<'a>(flood: bool, reads: impl IntoIterator<Item = &'a [u8]>) -> String {
        let (mut masking, mut all) =
            (RecordingMasker::new(MaskRules::new(Vec::new()).masker(), Size::new(30, 6)), String::new());
        for read in reads {
            masking.feed(read, flood);
            masking.search(false);
            all += &masking.take([masking.ready()]).concat();
        }
        masking.search(true);
        all + &masking.take([masking.ready()]).concat()
    }

    #[test]
    fn a_line_editor_that_draws_each_key_again_shows_none() {
        let typed = "API_TOKEN=k9Lm2xQ7zAb4";
        let again = |count: usize| format!("{}\x1b[32m{}\x1b[m", "\x08".repeat(count), &typed[..=count]);
        let reads: Vec<String> = (0..typed.len()).map(again).chain(["\r\n".into()]).collect();
        let shown = recorded(reads.iter().map(String::as_bytes));
        assert!(shown.ends_with("API_TOKEN=************\x1b[m\r\n") && !shown.contains("=k"), "{shown:?}");
        assert_eq!(shown.len(), reads.concat().len());
    }

    #[test]
    fn a_value_that_is_typed_into_a_full_screen_program_is_masked() {
        let reads =
            ["\x1b[?1049h\x1b[2Hpassword: \x1b[6H-- INSERT --", "\x1b[2;11Hk9Lm", "\x1b[6;20H2,15\x1b[2;15H2xQ7z"];
        let expected = reads.concat().replace("k9Lm", "****").replace("2xQ7z", "*****");
        assert_eq!(recorded(reads.map(str::as_bytes)), expected);
    }

    #[test]
    fn a_title_is_masked_and_the_clipboard_is_left_out() {
        let shown = recorded([&b"\x1b]2;PGPASSWORD=hunter2 psql\x07a\x1b]52;c;aHVudGVyMg==\x1b\\b"[..]]);
        assert_eq!(shown, "\x1b]2;PGPASSWORD=[masked: password] psql\x07ab");
    }

    proptest! {
        #![proptest_config(config(100))]

        #[test]
        fn however_output_is_split_only_its_secrets_change(step in 1..400usize, lines in 0..40usize, flood: bool) {
            let output = |secret: &str, wide: &str| {
                let filler = "plain \x1b[1mé\x1b[m\r\n".repeat(lines);
                let (one, two) = secret.split_at(5);
                format!("{filler}password = \"\x1b[31m{one}\x1b[m{two}\"\r\n{filler}PASSWD={wide}\r\nsaid {secret}.\r\n{filler}$ ")
            };
            let shown = recorded_in(flood, output("k9Lm2xQ7zAb4", "密码12").as_bytes().chunks(step));
            prop_assert_eq!(shown, output("************", "******"));
        }
    }
}
