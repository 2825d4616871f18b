//! Draws text and control characters, and scrolls.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Column;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vte::ansi::{CharsetIndex, Handler, StandardCharset};
use unicode_width::UnicodeWidthChar;

use super::{Emulator, Last, cells, cursor_offset};

/// Most combining marks on one cell. Unicode's stream-safe format allows 30.
const MARKS: usize = 30;

/// The most text that one cell holds.
pub const CELL_BYTES: usize = 4 * (1 + MARKS);

/// How many bytes at the start are printable ASCII. It looks at eight at a time.
pub fn printable(bytes: &[u8]) -> usize {
    const EACH: u64 = u64::MAX / 0xff;
    let mut count = 0;
    while let Some(&eight) = bytes[count..].first_chunk() {
        // The top bit is set in the first byte that is below a space or above a tilde, and in none before it.
        let eight = u64::from_le_bytes(eight);
        let others = (eight.wrapping_sub(EACH * 0x20) | eight.wrapping_add(EACH)) & (EACH * 0x80);
        if others != 0 {
            return count + others.trailing_zeros() as usize / 8;
        }
        count += 8;
    }
    count + bytes[count..].iter().take_while(|byte| (b' '..=b'~').contains(byte)).count()
}

impl Emulator {
    pub(super) fn text(&mut self, mut bytes: &[u8]) {
        while let Some(&first) = bytes.first() {
            let (run, rest) = bytes.split_at(match first {
                b' '..=b'~' => printable(bytes),
                0x80.. => bytes.iter().position(u8::is_ascii).unwrap_or(bytes.len()),
                _ => 1,
            });
            if !first.is_ascii_control() {
                self.note_printing();
            }
            match first {
                b' '..=b'~' => self.print_ascii(run),
                0x80.. => self.print_utf8(run),
                _ => self.control(first),
            }
            if !first.is_ascii_control() {
                self.typing.printed(run);
            }
            bytes = rest;
        }
    }

    fn print_utf8(&mut self, bytes: &[u8]) {
        for chunk in bytes.utf8_chunks() {
            chunk.valid().chars().for_each(|c| self.print(c));
            if !chunk.invalid().is_empty() {
                self.print(char::REPLACEMENT_CHARACTER);
                // The rows above may be fewer lines, but counting those would slow a flood of binary data.
                let line = self.transcript.open_line().0 + self.row() as u64;
                self.undecoded = self.undecoded.max(Some(line));
            }
        }
    }

    fn control(&mut self, byte: u8) {
        let last = std::mem::replace(&mut self.last, Last::Other);
        match byte {
            b'\r' => {
                let from_edge = match last {
                    Last::Return { from_edge } => from_edge,
                    _ => self.term.grid().cursor.input_needs_wrap,
                };
                self.last = Last::Return { from_edge };
                self.term.carriage_return();
            }
            b'\n' | 0x0b | 0x0c => {
                let from_edge = last == (Last::Return { from_edge: true });
                let wrapped = self.typing.line_ended(from_edge);
                if from_edge {
                    let row = self.row();
                    cells::set_wraps(self.cells(row), wrapped);
                }
                self.line_feed();
                if self.term.mode().contains(TermMode::LINE_FEED_NEW_LINE) {
                    self.term.carriage_return();
                }
            }
            b'\t' => self.tab(),
            0x08 => self.term.backspace(),
            0x0e | 0x0f => {
                self.shifted = byte == 0x0e;
                self.term.set_active_charset(self.charset());
            }
            _ => self.last = last,
        }
    }

    pub(super) fn charset(&self) -> CharsetIndex {
        if self.shifted { CharsetIndex::G1 } else { CharsetIndex::G0 }
    }

    /// Gives the same cells as [`Self::print`] would, a row at a time.
    fn print_ascii(&mut self, mut text: &[u8]) {
        let plain = self.term.grid().cursor.charsets[self.charset()] == StandardCharset::Ascii
            && !self.term.mode().contains(TermMode::INSERT);
        let last_column = self.term.columns() - 1;
        let last = text.last().map_or(self.last, |&byte| Last::Printed(byte.into()));
        while let Some(&first) = text.first() {
            let grid = self.term.grid_mut();
            let (point, pen) = (grid.cursor.point, grid.cursor.template.clone());
            // The last column, and the cells of wide characters, are left to the plain path.
            let room = if plain && !grid.cursor.input_needs_wrap { last_column - point.column.0 } else { 0 };
            let mut done = 0;
            for (cell, &byte) in
                grid[point.line][point.column..point.column + room.min(text.len())].iter_mut().zip(text)
            {
                if cell.flags.intersects(Flags::WIDE_CHAR | Flags::WIDE_CHAR_SPACER) {
                    break;
                }
                cells::overwrite(cell, byte.into(), &pen);
                done += 1;
            }
            grid.cursor.point.column += done;
            if done == 0 {
                self.print(first.into());
            }
            text = &text[done.max(1)..];
        }
        self.last = last;
    }

    pub(super) fn print(&mut self, c: char) {
        let Some(width) = c.width().map(|width| width.min(2)) else { return };
        if width == 0 {
            return self.add_combining(c);
        }
        self.last = Last::Printed(c);
        // The crate would wrap by itself, but might scroll a row away before we have it.
        let columns = self.term.columns();
        if cursor_offset(self.term.grid()) + width > columns && self.term.mode().contains(TermMode::LINE_WRAP) {
            if !self.term.grid().cursor.input_needs_wrap {
                self.term.input(' ');
                self.term.grid_mut().cursor_cell().flags.insert(Flags::LEADING_WIDE_CHAR_SPACER);
            }
            let row = self.row();
            cells::set_wraps(self.cells(row), true);
            self.line_feed();
            self.note_printing();
            self.term.carriage_return();
        }
        if self.term.grid().cursor.point.column.0 + width < columns {
            return self.term.input(c);
        }
        self.keeping_wrap(|emulator| emulator.term.input(c));
    }

    /// Edits the cursor's row without changing whether it goes on in the next. The crate keeps
    /// that in the last cell, where a line editor that rewrites or shifts it would lose it.
    pub(super) fn keeping_wrap(&mut self, edit: impl FnOnce(&mut Self)) {
        let row = self.row();
        let wrapped = cells::wraps(self.cells(row));
        cells::set_wraps(self.cells(row), false);
        edit(self);
        cells::set_wraps(self.cells(row), wrapped);
    }

    /// Adds something without width to the cell before the cursor.
    fn add_combining(&mut self, c: char) {
        let (row, column) = (self.row(), cursor_offset(self.term.grid()).saturating_sub(1));
        let mark_private = self.term.grid().cursor.template.flags & cells::PRIVATE;
        let cells = self.cells(row);
        let spacer = column > 0 && cells[column].flags.contains(Flags::WIDE_CHAR_SPACER);
        let cell = &mut cells[column - usize::from(spacer)];
        if cell.zerowidth().map_or(0, <[char]>::len) < MARKS {
            cell.push_zerowidth(c);
            cell.flags |= mark_private;
        }
    }

    pub(super) fn tab(&mut self) {
        let (row, from) = (self.row(), self.term.grid().cursor.point.column.0);
        if from + 1 == self.term.columns() {
            return self.add_combining('\t');
        }
        self.term.move_forward_tabs(1);
        let to = self.term.grid().cursor.point.column.0;
        let jumped = &mut self.cells(row)[from..to];
        // Over text, a tab is only a way to move the cursor.
        let blank = jumped.iter().all(|cell| cell.c <= ' ' && !cell.flags.intersects(cells::SPACERS));
        if blank && jumped.len() <= cells::TAB_WIDTH {
            cells::put_tab(jumped);
        }
    }

    pub(super) fn line_feed(&mut self) {
        if self.row() + 1 == self.region.end {
            return self.scroll_up(1);
        }
        self.term.linefeed();
        if !self.full_screen() {
            self.reach = self.reach.max(self.row());
        }
    }

    pub(super) fn scroll_up(&mut self, count: usize) {
        for _ in 0..count.min(self.region.len()) {
            let top = self.region.start;
            if self.full_screen() {
                self.note_scrolling();
            } else if top < self.margin && cells::is_empty(self.cells(top)) {
                self.margin -= 1;
            } else {
                self.margin = self.margin.min(top);
                self.commit_row(top);
            }
            self.term.scroll_up(1);
            self.scrolls += 1;
        }
    }

    /// Puts the cursor at a row and column of the screen, whatever the origin.
    pub(super) fn place(&mut self, row: usize, column: usize) {
        let cursor = &mut self.term.grid_mut().cursor;
        cursor.point.line = row.into();
        cursor.point.column = Column(column);
        cursor.input_needs_wrap = false;
    }
}
