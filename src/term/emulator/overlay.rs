//! Paints a notice over some rows of the person's terminal, and paints those back.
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

/// With fewer rows than this, a notice of several makes more.
const LEAST_ROWS: usize = 3;

/// The bytes that show a notice, and those that take it away if nothing was drawn in between.
#[derive(Debug)]
pub struct Overlay {
    pub draw: String,
    pub erase: String,
}

impl Emulator {
    /// A notice that shows as much of `lines` as fits. Where rows are short, the last has all that are left.
    pub fn overlay(&self, lines: &[String]) -> Overlay {
        let (mut rows, mut room, count) = (self.notice_rows(lines.len()), String::new(), lines.len());
        // A session that has just begun knows of no rows but its first. Line feeds make more, as its output will.
        if count > 1
            && rows.len() < count.min(LEAST_ROWS)
            && self.region == (0..self.term.screen_lines())
            && self.row() + count < self.region.end
        {
            rows = self.row() + 1..self.row() + 1 + count;
            room = self.visit(self.row(), &format!("{}\x1b[{count}A", "\x1bD".repeat(count)));
        }
        let text = |at: usize| {
            if at + 1 == rows.len() {
                lines[at..].iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("  ")
            } else {
                lines[at].clone()
            }
        };
        let (draw, erase): (String, String) =
            rows.clone().enumerate().map(|(at, row)| self.cover(row, &text(at))).unzip();
        Overlay { draw: room + &draw, erase }
    }

    /// The same, but a single line on the main screen takes the place of the cursor's row, and so hides no output.
    pub fn overlay_at_cursor(&self, lines: &[String]) -> Overlay {
        let ([line], false) = (lines, self.full_screen()) else { return self.overlay(lines) };
        let (draw, erase) = self.cover(self.row(), &format!("{line}{}", " ".repeat(self.term.columns())));
        Overlay { draw, erase }
    }

    /// The bytes that put `text` over `row`, and those that paint that back.
    fn cover(&self, row: usize, text: &str) -> (String, String) {
        let under = &self.term.grid()[Line(row as i32)][..];
        let (shown, width) = banner(text, under.len());
        // A wide character that the notice cuts in half is painted back whole.
        let covered = &under[..width + usize::from(under[width].flags.contains(Flags::WIDE_CHAR_SPACER))];
        let mut restored = format!("\x1b[0m\x1b[{width}X");
        paint(trimmed(covered), &mut restored);
        (self.visit(row, &shown), self.visit(row, &restored))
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

    /// Up to `count` rows that are least in the way, of those that are surely on the person's screen.
    fn notice_rows(&self, count: usize) -> std::ops::Range<usize> {
        let (row, bottom) = (self.row(), self.term.screen_lines() - 1);
        let (below, above) = if self.full_screen() {
            (bottom - row, row)
        } else {
            let inside = |other: &usize| self.region.contains(other) == self.region.contains(&row);
            (
                (row + 1..=self.reach.min(bottom)).take_while(inside).count(),
                (self.margin..row).rev().take_while(inside).count(),
            )
        };
        match (below.min(count), above.min(count)) {
            (0, 0) => row..row + count.min(1),
            (below, above) if below < above => row - above..row,
            (below, _) if self.full_screen() => bottom + 1 - below..bottom + 1,
            (below, _) => row + 1..row + 1 + below,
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
            write!(out, "\r\x1b[{0}{there}{content}\r\x1b[{0}{back}", row.abs_diff(home))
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
