//! Paints a notice over one row of the person's terminal, and paints that row back.
//!
//! On the main screen our rows may be offset from theirs, so the cursor moves only relative to where
//! it is. The saved-cursor slot is the program's and is never used. The last column is left alone,
//! since erasing it makes terminals forget that the row wraps.

use std::fmt::Write;

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vte::ansi::{CharsetIndex, StandardCharset};

use super::Emulator;
use super::sgr::{banner, paint, style, trimmed};

/// The bytes that show a notice, and those that take it away if nothing was drawn in between.
#[derive(Debug)]
pub struct Overlay {
    pub draw: String,
    pub erase: String,
}

impl Emulator {
    /// A notice that shows as much of `text` as fits.
    pub fn overlay(&self, text: &str) -> Overlay {
        let row = self.notice_row();
        let under = &self.term.grid()[Line(row as i32)][..];
        let (shown, width) = banner(text, under.len());
        // A wide character that the notice cuts in half is painted back whole.
        let covered = &under[..width + usize::from(under[width].flags.contains(Flags::WIDE_CHAR_SPACER))];
        let mut restored = format!("\x1b[0m\x1b[{width}X");
        paint(trimmed(covered), &mut restored);
        Overlay { draw: self.visit(row, &shown), erase: self.visit(row, &restored) }
    }

    /// A notice at the right end of the cursor's row, where it hides nothing. None if there is no room there.
    pub fn corner(&self, text: &str) -> Option<Overlay> {
        let (row, under) = (self.row(), &self.term.grid()[Line(self.row() as i32)][..]);
        let (shown, width) = banner(text, under.len());
        let start = under.len() - 1 - width;
        let is_free = trimmed(under).len() < start && self.term.grid().cursor.point.column.0 + 1 < start;
        let at = |content: &str| self.visit(row, &format!("\x1b[{}G{content}", start + 1));
        is_free.then(|| Overlay { draw: at(&shown), erase: at(&format!("\x1b[0m\x1b[{width}X")) })
    }

    /// The row that is least in the way, of those that are surely on the person's screen.
    fn notice_row(&self) -> usize {
        let (row, bottom) = (self.row(), self.term.screen_lines() - 1);
        if self.full_screen() {
            return if row == bottom { bottom - 1 } else { bottom };
        }
        let inside = |other: usize| self.region.contains(&other) == self.region.contains(&row);
        if row < self.reach.min(bottom) && inside(row + 1) {
            row + 1
        } else if row > self.margin && inside(row - 1) {
            row - 1
        } else {
            row
        }
    }

    /// Writes `content` at the start of `row`, and leaves the cursor and the pen as they were.
    fn visit(&self, row: usize, content: &str) -> String {
        let grid = self.term.grid();
        let mode = *self.term.mode();
        let origin = mode.contains(TermMode::ORIGIN);
        let (home, mut column) = (self.row(), grid.cursor.point.column.0);
        let set_aside = [
            (mode.contains(TermMode::INSERT), "\x1b[4l", "\x1b[4h"),
            (grid.cursor.charsets[CharsetIndex::G0] != StandardCharset::Ascii, "\x1b(B", "\x1b(0"),
            (self.shifted, "\x0f", "\x0e"),
        ];
        let mut out: String = set_aside.iter().filter(|mode| mode.0).map(|mode| mode.1).collect();
        let _ = if origin {
            let back = home.saturating_sub(self.region.start) + 1;
            write!(out, "\x1b[?6l\x1b[{}H{content}\x1b[?6h\x1b[{back}H", row + 1)
        } else if self.full_screen() {
            write!(out, "\x1b[{}H{content}\x1b[{}H", row + 1, home + 1)
        } else if row == home {
            write!(out, "\r{content}")
        } else {
            let (there, back) = if row > home { ('B', 'A') } else { ('A', 'B') };
            write!(out, "\r\x1b[{there}{content}\r\x1b[{back}")
        };
        // Only printing in the last column leaves a wrap pending.
        let cells = &grid[Line(home as i32)][..];
        if grid.cursor.input_needs_wrap && cells[column].flags.contains(Flags::WIDE_CHAR_SPACER) {
            column -= 1;
        }
        let _ = write!(out, "\x1b[{}G", column + 1);
        if grid.cursor.input_needs_wrap {
            paint(&cells[column..], &mut out);
        }
        out.push_str(&style(&grid.cursor.template));
        out.extend(set_aside.iter().filter(|mode| mode.0).map(|mode| mode.2));
        out
    }
}
