//! Resizes the main screen by typing its cells again at the new size. The crate's own reflow
//! damages wide characters, and would push rows into a history that we don't keep.

use alacritty_terminal::grid::{Dimensions, Grid};
use alacritty_terminal::index::Line;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{Handler, NamedMode, NamedPrivateMode};

use super::{Emulator, Last, cells, cursor_offset, cursor_row};
use crate::model::Size;

/// A place in the text that is being typed again.
#[derive(Clone, Copy)]
struct Place {
    /// Rows below the first one typed, whether or not they have scrolled since.
    row: usize,
    offset: usize,
}

impl Emulator {
    pub fn resize(&mut self, size: Size) {
        let size = size.clamped();
        if size == self.size() {
            return;
        }
        let main = (!self.full_screen()).then(|| self.term.grid().clone());
        // Emptied first, the main screen gives the crate's reflow nothing to work on.
        if main.is_some() {
            self.term.grid_mut().reset_region(..);
        }
        self.term.resize(size);
        self.transcript.set_width(size.cols);
        self.region = 0..size.rows.into();
        if let Some(main) = main {
            self.restore(main);
        }
    }

    /// Puts `old` on the main screen, whose size may have changed since.
    pub(super) fn restore(&mut self, old: Grid<Cell>) {
        if (old.columns(), old.screen_lines()) == (self.term.columns(), self.term.screen_lines()) {
            let saved = self.term.grid().saved_cursor.clone();
            *self.term.grid_mut() = old;
            self.term.grid_mut().saved_cursor = saved;
            return;
        }
        let (mode, last) = (*self.term.mode(), self.last);
        let region = std::mem::replace(&mut self.region, 0..self.term.screen_lines());
        self.term.set_scrolling_region(1, None);
        self.set_typing_modes(TermMode::LINE_WRAP);
        self.term.grid_mut().cursor = Default::default();
        self.term.grid_mut().reset_region(..);

        let (cursor, end) = self.retype(&old, matches!(last, Last::Return { .. }));
        let row = self.row().saturating_sub(end.row - cursor.row);

        self.term.set_scrolling_region(region.start + 1, Some(region.end));
        self.set_typing_modes(mode);
        let columns = self.term.columns();
        self.term.grid_mut().cursor = old.cursor;
        self.place(row, cursor.offset.min(columns - 1));
        self.term.grid_mut().cursor.input_needs_wrap = cursor.offset == columns;
        // Terminals differ in what they bring back from their history when they grow.
        (self.region, self.last, self.reach) = (region, last, row);
    }

    fn set_typing_modes(&mut self, mode: TermMode) {
        match mode.contains(TermMode::LINE_WRAP) {
            true => self.term.set_private_mode(NamedPrivateMode::LineWrap.into()),
            false => self.term.unset_private_mode(NamedPrivateMode::LineWrap.into()),
        }
        match mode.contains(TermMode::INSERT) {
            true => self.term.set_mode(NamedMode::Insert.into()),
            false => self.term.unset_mode(NamedMode::Insert.into()),
        }
    }

    /// Types the rows of `old`, and returns where its cursor and its end now are. `returned` says
    /// that the cursor has just done a CR, and so belongs in its line's last row, ready for the LF.
    fn retype(&mut self, old: &Grid<Cell>, returned: bool) -> (Place, Place) {
        let row_of = |row: usize| &old[Line(row as i32)][..];
        let last =
            (cursor_row(old)..old.screen_lines()).rfind(|&row| cells::used(row_of(row)) > 0).unwrap_or(cursor_row(old));
        let mut here = Place { row: 0, offset: 0 };
        let mut cursor = here;
        for row in 0..=last {
            let cells = row_of(row);
            let used = cells::used(cells);
            let split = (row == cursor_row(old)).then(|| cursor_offset(old));
            match split {
                Some(_) if returned && !cells::wraps(cells) => {
                    self.type_cells(&cells[..used], &mut here);
                    cursor = Place { offset: 0, ..here };
                }
                Some(split) => {
                    // Half a tab would no longer read as one.
                    let tab = (split.saturating_sub(cells::TAB_WIDTH)..split)
                        .find(|&at| cells::tab_at(&cells[at..]).is_some_and(|width| at + width > split));
                    let split = tab.unwrap_or(split);
                    self.type_cells(&cells[..split], &mut here);
                    let full = here.offset == self.term.columns() && used > split;
                    cursor = if full { Place { row: here.row + 1, offset: 0 } } else { here };
                    self.type_cells(&cells[split..used.max(split)], &mut here);
                }
                None => self.type_cells(&cells[..used], &mut here),
            }
            if row < last && !cells::wraps(cells) {
                self.term.grid_mut().cursor.template = Cell::default();
                self.line_feed();
                self.term.carriage_return();
                here = Place { row: here.row + 1, offset: 0 };
            }
        }
        (Place { row: cursor.row.min(here.row), ..cursor }, here)
    }

    fn type_cells(&mut self, mut cells: &[Cell], here: &mut Place) {
        while let Some(cell) = cells.first() {
            let tab = cells::tab_at(cells);
            let (taken, rest) = cells.split_at(tab.unwrap_or(1));
            if tab.is_some() {
                self.tab();
            } else if !cell.flags.intersects(cells::SPACERS) {
                let pen = Cell { flags: cell.flags - cells::LAYOUT, fg: cell.fg, bg: cell.bg, ..Cell::default() };
                self.term.grid_mut().cursor.template = pen;
                let wide = usize::from(cell.flags.contains(Flags::WIDE_CHAR));
                here.row += usize::from(here.offset + wide >= self.term.columns());
                self.print(cells::glyph(cell));
            }
            for &rider in taken.last().and_then(Cell::zerowidth).unwrap_or_default() {
                if rider == '\t' { self.tab() } else { self.print(rider) }
            }
            here.offset = cursor_offset(self.term.grid());
            cells = rest;
        }
    }
}
