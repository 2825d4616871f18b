//! The modes that a program has switched on in its terminal, and how to switch them off again.
//!
//! This is apart from the emulator, so that the person's terminal is restored and keys are encoded
//! rightly even if the emulator has fallen behind or failed.

use std::fmt::Write;

use super::scan::{Csi, Token, number};

const APP_CURSOR: u32 = 1;
const CURSOR: u32 = 25;
const ORIGIN: u32 = 6;
const AUTOWRAP: u32 = 7;
const SIDE_MARGINS: u32 = 69;
const FOCUS: u32 = 1004;
const ALTERNATE_SCROLL: u32 = 1007;
const PASTE: u32 = 2004;
const SYNCHRONIZED: u32 = 2026;
const WIN32_INPUT: u32 = 9001;

/// The DEC private modes that would trouble the next program, each with its value at rest.
/// Numbers are from xterm's ctlseqs; 2026 and up are from kitty, contour and Windows Terminal.
const PRIVATE: [(u32, bool); 21] = [
    (SYNCHRONIZED, false), // first, since it holds back the rest
    (APP_CURSOR, false),
    (5, false), // reverse video
    (ORIGIN, false),
    (AUTOWRAP, true),
    (9, false), // mouse: presses
    (CURSOR, true),
    (66, false), // application keypad
    (SIDE_MARGINS, false),
    (1000, false), // mouse: buttons
    (1002, false), // mouse: drags
    (1003, false), // mouse: all motion
    (FOCUS, false),
    (1005, false), // mouse encodings
    (1006, false),
    (1015, false),
    (1016, false),
    (PASTE, false),
    (2031, false), // colour scheme reports
    (2048, false), // size reports
    (WIN32_INPUT, false),
];

/// Deeper than any terminal's own stack of keyboard flags.
const KITTY_DEPTH: usize = 64;

/// The state of one screen's kitty keyboard protocol.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Kitty {
    /// Flags set with nothing pushed.
    base: u32,
    pushed: Vec<u32>,
}

impl Kitty {
    fn flags(&mut self) -> &mut u32 {
        self.pushed.last_mut().unwrap_or(&mut self.base)
    }

    fn undo(&self, out: &mut String) {
        if !self.pushed.is_empty() {
            let _ = write!(out, "\x1b[<{}u", self.pushed.len());
        }
        if self.base != 0 {
            out.push_str("\x1b[=0u");
        }
    }

    fn redo(&self, out: &mut String) {
        if self.base != 0 {
            let _ = write!(out, "\x1b[={}u", self.base);
        }
        for flags in &self.pushed {
            let _ = write!(out, "\x1b[>{flags}u");
        }
    }
}

/// What differs from a terminal at rest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Modes {
    flipped: [bool; PRIVATE.len()],
    /// The mode by which the alternate screen was entered.
    alternate: Option<u32>,
    /// For the main screen and the alternate one.
    kitty: [Kitty; 2],
    modify_other_keys: u32,
    keypad: bool,
    insert: bool,
    cursor_style: u32,
    margins: Option<(u32, u32)>,
    /// A bit for each kind of text attribute that is set.
    pen: u8,
    line_drawing: bool,
    /// It is never undone, since many terminals have it on at rest.
    alternate_scroll: bool,
}

impl Modes {
    /// Follows one token of output.
    pub fn apply(&mut self, token: Token<'_>) {
        match token {
            Token::Csi(csi) => self.control(csi),
            Token::Escape(b"\x1b=") => self.keypad = true,
            Token::Escape(b"\x1b>") => self.keypad = false,
            Token::Escape([_, b'(', set]) => self.line_drawing = *set != b'B',
            Token::Escape(b"\x1bc") => *self = Self::default(),
            _ => {}
        }
    }

    fn control(&mut self, csi: Csi<'_>) {
        let kitty = &mut self.kitty[usize::from(self.alternate.is_some())];
        match csi.function() {
            (0, 0, b'm') => self.style(csi),
            (b'?', 0, last @ (b'h' | b'l')) => csi.params().for_each(|mode| self.set(mode, last == b'h')),
            (0, 0, last @ (b'h' | b'l')) if csi.params().any(|mode| mode == 4) => self.insert = last == b'h',
            (0, 0, b'r') => self.margins = Some((csi.param(0), csi.param(1))).filter(|m| m.0 > 1 || m.1 > 0),
            (0, b' ', b'q') => self.cursor_style = csi.param(0),
            (b'>', 0, b'm') if matches!(csi.param(0), 0 | 4) => self.modify_other_keys = csi.param(1),
            (b'>', 0, b'u') if kitty.pushed.len() < KITTY_DEPTH => kitty.pushed.push(csi.param(0)),
            (b'<', 0, b'u') => match kitty.pushed.len().checked_sub(csi.count()) {
                Some(left) => kitty.pushed.truncate(left),
                None => *kitty = Kitty::default(),
            },
            (b'=', 0, b'u') => match csi.param(1) {
                2 => *kitty.flags() |= csi.param(0),
                3 => *kitty.flags() &= !csi.param(0),
                _ => *kitty.flags() = csi.param(0),
            },
            _ => {}
        }
    }

    fn style(&mut self, csi: Csi<'_>) {
        let mut fields = csi.fields();
        while let Some(field) = fields.next() {
            let code = number(field);
            let (bit, on) = match code {
                0 => (u8::MAX, false),
                1 | 2 | 22 => (1, code < 20),
                3 | 23 => (2, code < 20),
                4 | 24 => (4, code < 20 && field != b"4:0"),
                7 | 27 => (8, code < 20),
                30..=39 | 90..=97 => (16, code != 39),
                40..=49 | 100..=107 => (32, code != 49),
                8 | 28 => (64, code < 20),
                5 | 9 | 25 | 29 => (128, code < 20),
                _ => (0, false),
            };
            self.pen = if on { self.pen | bit } else { self.pen & !bit };
            if matches!(field, b"38" | b"48" | b"58") {
                // The colour follows: 5 and an index, or 2 and three components.
                let components = if fields.next() == Some(b"2") { 3 } else { 1 };
                fields.nth(components - 1);
            }
        }
    }

    fn set(&mut self, mode: u32, on: bool) {
        if matches!(mode, 47 | 1047 | 1049) {
            self.alternate = on.then_some(mode);
        } else if mode == ALTERNATE_SCROLL {
            self.alternate_scroll = on;
        } else if let Some(index) = PRIVATE.iter().position(|(number, _)| *number == mode) {
            self.flipped[index] = on != PRIVATE[index].1;
        }
    }

    /// Each private mode that is not at rest, with its value at rest.
    fn changed(&self) -> impl Iterator<Item = (u32, bool)> {
        PRIVATE.into_iter().zip(self.flipped).filter_map(|(mode, flipped)| flipped.then_some(mode))
    }

    pub(super) fn is_on(&self, mode: u32) -> bool {
        self.changed().any(|(number, _)| number == mode)
    }

    /// Forgets margins that span a window of `rows` rows, which is how many programs reset them.
    pub fn fit(&mut self, rows: u16) {
        self.margins = self.margins.filter(|&(top, bottom)| top > 1 || bottom < rows.into());
    }

    pub fn full_screen(&self) -> bool {
        self.alternate.is_some()
    }

    pub fn app_cursor(&self) -> bool {
        self.is_on(APP_CURSOR)
    }

    pub fn bracketed_paste(&self) -> bool {
        self.is_on(PASTE)
    }

    pub fn shows_cursor(&self) -> bool {
        !self.changed().any(|(mode, _)| mode == CURSOR)
    }

    /// Whether the program has asked for arrows when the wheel turns.
    pub fn alternate_scroll(&self) -> bool {
        self.alternate_scroll && self.full_screen()
    }

    pub fn kitty_keys(&self) -> bool {
        let kitty = &self.kitty[usize::from(self.full_screen())];
        *kitty.pushed.last().unwrap_or(&kitty.base) != 0
    }

    /// Whether a Windows console has asked for keys as its own events (win32-input-mode).
    pub fn win32_keys(&self) -> bool {
        self.is_on(WIN32_INPUT)
    }

    pub fn modify_other_keys(&self) -> bool {
        self.modify_other_keys != 0
    }

    /// Whether the program draws its own interface. Some do that on the main screen (Codex, Claude
    /// Code), and give themselves away by the reports that they ask for.
    pub fn interactive(&self) -> bool {
        self.full_screen() || self.kitty_keys() || self.is_on(FOCUS)
    }

    /// The bytes that put the terminal at rest; empty if it is.
    pub fn undo(&self) -> String {
        let mut out = String::new();
        // Resetting the margins or the origin moves the cursor home. The program is leaving, so
        // its saved-cursor slot is free; on the alternate screen, leaving restores the cursor.
        let keep_cursor = self.alternate != Some(1049);
        let (save, restore) = if keep_cursor { ("\x1b7", "\x1b8") } else { ("", "") };
        if self.margins.is_some() {
            let _ = write!(out, "{save}\x1b[r{restore}");
        }
        for (mode, at_rest) in self.changed() {
            let _ = write!(out, "\x1b[?{mode}{}", if at_rest { 'h' } else { 'l' });
        }
        // Restoring the cursor would restore origin mode too, so it goes below all that was drawn.
        if keep_cursor && self.is_on(ORIGIN) {
            out.push_str("\x1b[999B");
        }
        if let Some(mode) = self.alternate {
            self.kitty[1].undo(&mut out);
            let _ = write!(out, "\x1b[?{mode}l");
        }
        self.kitty[0].undo(&mut out);
        for (on, off) in [
            (self.modify_other_keys(), "\x1b[>4m"),
            (self.keypad, "\x1b>"),
            (self.insert, "\x1b[4l"),
            (self.cursor_style != 0, "\x1b[0 q"),
            (self.pen != 0, "\x1b[m"),
            (self.line_drawing, "\x1b(B"),
        ] {
            if on {
                out.push_str(off);
            }
        }
        out
    }

    /// The bytes that switch the screen and the keyboard back after [`Self::undo`].
    pub fn redo(&self) -> String {
        let mut out = String::new();
        self.kitty[0].redo(&mut out);
        if let Some(mode) = self.alternate {
            let _ = write!(out, "\x1b[?{mode}h");
            self.kitty[1].redo(&mut out);
        }
        if let Some((top, bottom)) = self.margins {
            let _ = write!(out, "\x1b7\x1b[{top};{bottom}r\x1b8");
        }
        for (mode, at_rest) in self.changed() {
            let _ = write!(out, "\x1b[?{mode}{}", if at_rest { 'l' } else { 'h' });
        }
        if self.modify_other_keys() {
            let _ = write!(out, "\x1b[>4;{}m", self.modify_other_keys);
        }
        if self.cursor_style != 0 {
            let _ = write!(out, "\x1b[{} q", self.cursor_style);
        }
        for (on, set) in [(self.keypad, "\x1b="), (self.insert, "\x1b[4h"), (self.line_drawing, "\x1b(0")] {
            if on {
                out.push_str(set);
            }
        }
        out
    }

    /// The bytes that set kitty's flags for the main screen, while that is up.
    pub fn keys_of_main_screen(&self) -> String {
        Self { kitty: [self.kitty[0].clone(), Kitty::default()], ..Self::default() }.redo()
    }

    /// The same for the alternate screen; none unless that is up.
    pub fn keys_of_alternate_screen(&self) -> String {
        let mut out = String::new();
        self.alternate.iter().for_each(|_| self.kitty[1].redo(&mut out));
        out
    }

    /// The modes that belong to neither screen, and don't bear on where or how text is drawn.
    pub fn beyond_drawing(&self) -> Self {
        let Self { flipped, modify_other_keys, keypad, cursor_style, alternate_scroll, .. } = *self;
        let mut modes = Self { flipped, modify_other_keys, keypad, cursor_style, alternate_scroll, ..Self::default() };
        for (mode, at_rest) in [(SYNCHRONIZED, false), (ORIGIN, false), (AUTOWRAP, true), (SIDE_MARGINS, false)] {
            modes.set(mode, at_rest);
        }
        modes
    }

    /// Whether text is drawn as at rest, in a window of `rows` rows.
    pub fn leaves_drawing_alone(&self, rows: u16) -> bool {
        let mut modes = self.clone();
        modes.fit(rows);
        modes == self.for_keys()
    }

    /// What a terminal needs so that its keys are right, whichever screen it has up.
    pub fn for_keys(&self) -> Self {
        let kitty = [self.kitty[usize::from(self.full_screen())].clone(), Kitty::default()];
        Self { kitty, ..self.beyond_drawing() }
    }

    /// Follows output in which no sequence is cut short.
    pub fn follow(&mut self, output: &str) {
        super::Scanner::default().feed(output.as_bytes(), |token| self.apply(token));
    }

    /// The modes after `output`, for tests.
    #[cfg(test)]
    pub fn after(output: &str) -> Self {
        let mut modes = Self::default();
        modes.follow(output);
        modes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUSY: &str = "\x1b[>1u\x1b[?1049h\x1b[=5u\x1b[?1;1003;1006;2004h\x1b[?25l\x1b[>4;2m\x1b=\x1b[3;9r\x1b[5 q";

    #[test]
    fn undo_puts_every_mode_at_rest_and_redo_brings_it_back() {
        let modes = Modes::after(BUSY);
        assert_eq!(Modes::after(&format!("{BUSY}{}", modes.undo())), Modes::default());
        assert_eq!(Modes::after(&modes.redo()), modes);
    }

    #[test]
    fn undo_leaves_the_cursor_below_what_was_drawn_in_origin_mode() {
        let (mut emulator, output) = (crate::term::Emulator::new(crate::model::Size::new(9, 6)), "a\x1b[3;5r\x1b[?6hb");
        emulator.feed((output.to_owned() + &Modes::after(output).undo() + "$").as_bytes());
        assert_eq!(emulator.screen().rows, ["a", "", "b", "", "", "$"]);
    }

    #[test]
    fn a_program_that_tidied_up_leaves_nothing_to_undo() {
        let mut modes = Modes::after("\x1b[?1049h\x1b[>1u\x1b[1;38;5;7m\x1b[1;24r\x1b[39;22m\x1b[<u\x1b[?1049l");
        modes.fit(24);
        assert_eq!(modes.undo(), "");
    }
}
