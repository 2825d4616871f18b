//! Edits one line from the person's keys, in whichever encoding the program has switched on.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::decode::Unit;
use super::encode::{PASTE_END, PASTE_START};
use super::scan::{Csi, whole_csi};
use crate::model::limits::MESSAGE_CHARS;
use crate::model::{KeyCode, visible};

/// How much of a paste is kept: more than fills the line.
const PASTE_BYTES: usize = 4 * MESSAGE_CHARS + 64;

/// kitty's numbers for the keypad, from its 0 on.
const KITTY_KEYPAD: (u32, &str) = (57399, "0123456789./*-+\r=,");

/// What a key means to a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EditKey {
    Enter,
    Escape,
    Tab,
    /// Perhaps only some bytes of a character.
    Text(Vec<u8>),
    /// Half of a character that Windows sends as two keys.
    Surrogate(u16),
    /// Each takes the cursor that far, and the second erases what it passes.
    Move(Reach),
    Erase(Reach),
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Start,
    WordBack,
    Back,
    Forward,
    WordForward,
    End,
}

impl EditKey {
    pub fn of(unit: Unit, bytes: &[u8]) -> Self {
        let (key, base) = if let Unit::Key { key, base, .. } = unit { (key, base) } else { return Self::Other };
        let csi = whole_csi(bytes);
        if let Some(known) = csi.and_then(Self::of_sequence) {
            return known;
        }
        // With Ctrl, another layout's letter stands for the one on its key.
        let Some(key) = base.filter(|base| base.modifiers.ctrl).or(key) else {
            return match bytes {
                b"\x1b" => Self::Escape,
                b"\x1bb" => Self::Move(Reach::WordBack),
                b"\x1bf" => Self::Move(Reach::WordForward),
                b"\x1bOM" => Self::Enter,
                [0x1b, b'O', last] => arrow(*last, false).map_or(Self::Other, Self::Move),
                [0x80..=0xff, ..] => Self::Text(bytes.into()),
                _ => Self::Other,
            };
        };
        match (key.code, key.modifiers.ctrl, key.modifiers.alt) {
            (KeyCode::Enter, ..) | (KeyCode::Char('j' | 'm'), true, false) => Self::Enter,
            (KeyCode::Escape, ..) | (KeyCode::Char('c' | '['), true, false) => Self::Escape,
            (KeyCode::Tab, ..) => Self::Tab,
            (KeyCode::Backspace, false, false) | (KeyCode::Char('h'), true, false) => Self::Erase(Reach::Back),
            (KeyCode::Backspace, ..) | (KeyCode::Char('w'), true, false) => Self::Erase(Reach::WordBack),
            (KeyCode::Char('u'), true, false) => Self::Erase(Reach::Start),
            (KeyCode::Char('k'), true, false) => Self::Erase(Reach::End),
            (KeyCode::Char('d'), true, false) => Self::Erase(Reach::Forward),
            (KeyCode::Char('a'), true, false) => Self::Move(Reach::Start),
            (KeyCode::Char('e'), true, false) => Self::Move(Reach::End),
            (KeyCode::Char('b'), true, false) => Self::Move(Reach::Back),
            (KeyCode::Char('f'), true, false) => Self::Move(Reach::Forward),
            (KeyCode::Char('b'), false, true) => Self::Move(Reach::WordBack),
            (KeyCode::Char('f'), false, true) => Self::Move(Reach::WordForward),
            (KeyCode::Char(c), false, false) if !('\u{e000}'..='\u{f8ff}').contains(&c) => {
                // Unless asked for the text, kitty reports the key, and Caps Lock as a modifier.
                let is_locked =
                    csi.is_some_and(|csi| csi.function() == (0, 0, b'u') && csi.param(1).saturating_sub(1) & 64 != 0);
                let is_capital = key.modifiers.shift || is_locked;
                Self::Text(if is_capital { c.to_uppercase().to_string() } else { c.to_string() }.into())
            }
            _ => Self::Other,
        }
    }

    /// What the decoder has no name for.
    fn of_sequence(csi: Csi<'_>) -> Option<Self> {
        let text = |text: String| Some(Self::Text(text.into())).filter(|key| *key != Self::Text(Vec::new()));
        match (csi.function(), csi.param(0)) {
            ((0, 0, b'u'), _) if csi.param(2) >= 0x20 => {
                text((0..).map(|at| csi.part(2, at)).take_while(|&code| code != 0).filter_map(char::from_u32).collect())
            }
            ((0, 0, b'u'), code) => match KITTY_KEYPAD.1.chars().nth(code.checked_sub(KITTY_KEYPAD.0)? as usize)? {
                '\r' => Some(Self::Enter),
                c => text(c.into()),
            },
            ((0, 0, b'_'), _) if (0xd800..=0xdfff).contains(&csi.param(2)) => {
                Some(Self::Surrogate(csi.param(2) as u16))
            }
            ((0, 0, b'_'), _) if csi.param(2) >= 0x80 => text(char::from_u32(csi.param(2))?.into()),
            ((0, 0, b'~'), 1 | 7) | ((0, 0, b'_'), 0x24) => Some(Self::Move(Reach::Start)),
            ((0, 0, b'~'), 4 | 8) | ((0, 0, b'_'), 0x23) => Some(Self::Move(Reach::End)),
            ((0, 0, b'~'), 3) | ((0, 0, b'_'), 0x2e) => Some(Self::Erase(Reach::Forward)),
            ((0, 0, b'_'), 0x25) => Some(Self::Move(Reach::Back)),
            ((0, 0, b'_'), 0x27) => Some(Self::Move(Reach::Forward)),
            ((0, 0, last), _) => arrow(last, csi.param(1).saturating_sub(1) & 0b110 != 0).map(Self::Move),
            _ => None,
        }
    }
}

fn arrow(last: u8, by_word: bool) -> Option<Reach> {
    match last {
        b'D' => Some(if by_word { Reach::WordBack } else { Reach::Back }),
        b'C' => Some(if by_word { Reach::WordForward } else { Reach::Forward }),
        b'H' => Some(Reach::Start),
        b'F' => Some(Reach::End),
        _ => None,
    }
}

/// One line that is being written.
#[derive(Debug, Default)]
pub struct LineEditor {
    line: Vec<char>,
    cursor: usize,
    /// The start of a character or of a paste, until its rest has come.
    partial: Vec<u8>,
    surrogate: Option<u16>,
    paste: Vec<u8>,
    /// Whether the last text that was typed or pasted didn't fit.
    pub is_full: bool,
}

impl LineEditor {
    pub fn text(&self) -> String {
        self.line.iter().collect()
    }

    /// Takes a unit that types, and gives its key if that is not for the line itself.
    pub fn press(&mut self, unit: Unit, bytes: &[u8]) -> Option<EditKey> {
        if unit == Unit::Paste {
            self.paste.extend(bytes);
            let end = self.paste.len().saturating_sub(PASTE_END.len());
            self.paste.drain(PASTE_BYTES.min(end)..end);
            self.paste.ends_with(PASTE_END.as_bytes()).then(|| self.end_paste());
            return None;
        }
        self.end_paste();
        match EditKey::of(unit, bytes) {
            EditKey::Text(bytes) => {
                self.partial.extend(bytes);
                if !str::from_utf8(&self.partial).is_err_and(|error| error.error_len().is_none()) {
                    let whole = std::mem::take(&mut self.partial);
                    self.insert(&String::from_utf8_lossy(&whole));
                }
            }
            EditKey::Surrogate(half) => match self.surrogate.take() {
                Some(first) => self.insert(&String::from_utf16_lossy(&[first, half])),
                None => self.surrogate = Some(half),
            },
            EditKey::Move(reach) => self.cursor = self.reach(reach),
            EditKey::Erase(reach) => {
                let other = self.reach(reach);
                self.line.drain(self.cursor.min(other)..self.cursor.max(other));
                (self.cursor, self.is_full) = (self.cursor.min(other), false);
            }
            key => return Some(key),
        }
        None
    }

    fn end_paste(&mut self) {
        if !self.paste.is_empty() {
            let paste = String::from_utf8_lossy(&std::mem::take(&mut self.paste)).replace("\r\n", "\n");
            let text = paste.strip_prefix(PASTE_START).unwrap_or(&paste);
            self.insert(&text.strip_suffix(PASTE_END).unwrap_or(text).replace(['\r', '\n', '\t'], " "));
        }
    }

    fn insert(&mut self, text: &str) {
        let (count, room) = (text.chars().count(), MESSAGE_CHARS - self.line.len());
        self.line.splice(self.cursor..self.cursor, text.chars().take(room));
        (self.cursor, self.is_full) = (self.cursor + count.min(room), count > room);
    }

    /// Where the cursor would be. An accent goes with its letter.
    fn reach(&self, reach: Reach) -> usize {
        let (before, after) = self.line.split_at(self.cursor);
        let has_cell = |c: &char| c.width() != Some(0);
        match reach {
            Reach::Start => 0,
            Reach::End => self.line.len(),
            Reach::Back => before.iter().rposition(has_cell).unwrap_or(0),
            Reach::Forward => {
                after.iter().skip(1).position(has_cell).map_or(self.line.len(), |at| self.cursor + 1 + at)
            }
            Reach::WordBack => before.windows(2).rposition(|two| two[0] == ' ' && two[1] != ' ').map_or(0, |at| at + 1),
            Reach::WordForward => {
                let end = after.windows(2).position(|two| two[0] != ' ' && two[1] == ' ');
                end.map_or(self.line.len(), |at| self.cursor + at + 1)
            }
        }
    }

    /// What fits in so many `cells` of the line around its cursor, which is drawn as `|`.
    pub fn shown(&self, cells: usize) -> String {
        let fitting = |chars: &mut dyn Iterator<Item = &char>, mut room: usize| {
            let spelt = chars.map(|c| visible(c.encode_utf8(&mut [0; 4])));
            spelt.take_while(|c| room.checked_sub(c.width()).map(|left| room = left).is_some()).collect::<Vec<_>>()
        };
        let (before, after) = self.line.split_at(self.cursor);
        let room = cells.saturating_sub(1);
        let ahead = fitting(&mut after.iter(), room / 4).concat().width();
        let before: String = fitting(&mut before.iter().rev(), room - ahead).into_iter().rev().collect();
        let after = fitting(&mut after.iter(), room.saturating_sub(before.width())).concat();
        format!("{before}|{after}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::term::Decoder;

    /// The editor after `keys`, whose line must not depend on how they are split.
    fn edited(keys: &str) -> LineEditor {
        let by = |size: usize| {
            let (mut decoder, mut editor) = (Decoder::default(), LineEditor::default());
            for piece in keys.as_bytes().chunks(size) {
                decoder.feed(piece, |unit, bytes| _ = unit.types().then(|| editor.press(unit, bytes)));
            }
            editor
        };
        assert_eq!(by(1).text(), by(usize::MAX).text());
        by(1)
    }

    #[test]
    fn each_encoding_writes_and_edits_the_same_line() {
        let win32 = |keys: &[(u32, u32)]| -> String {
            keys.iter().map(|(key, c)| format!("\x1b[{key};0;{c};1;0;1_\x1b[{key};0;{c};0;0;1_")).collect()
        };
        let windows =
            [(0, 0x6f22), (0, 0xd83d), (0, 0xde00), (88, 120), (8, 8), (0x24, 0), (65, 65), (0x27, 0), (0, 233)];
        for keys in [
            "漢😀e\u{301}\x7f\x01A\x1b[Cé",
            "one two\x17\x15A漢😀 rest\x1bb\x1bOD\x0b\x1b[D\x1b[Dx\x02\x1b[3~\x06é",
            "\x1b[0;1;28450:128512u\x1b[120u\x1b[120;1:3u\x1b[127u\x1b[1092::97;5u\x1b[97;65u\x1b[1;1:2C\x1b[233u",
            "\x1b[27;2;65~\x1b[200~漢é😀\r\n\x1b[201~\x08",
            &win32(&windows),
        ] {
            assert_eq!(edited(keys).text(), "A漢é😀", "{keys:?}");
        }
    }

    #[test]
    fn a_paste_is_one_line_and_what_does_not_fit_is_known() {
        assert_eq!(edited("\x1b[200~a\r\nb\rc\x1b[2J\x1b[201~").shown(40), "a b c<Esc>[2J|");
        let full = edited(&format!("\x1b[200~{}\x1b[201~", "😀".repeat(3 * MESSAGE_CHARS)));
        assert!(full.is_full && full.text() == "😀".repeat(MESSAGE_CHARS));
        assert_eq!(full.shown(8), "😀😀😀|");
        assert_eq!(edited("abcdefghijklmnop\x1b[H").shown(9), "|abcdefgh");
    }
}
