//! Gives the cursor's line, and the lines of whichever screen is up.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::TermMode;

use super::Emulator;
use super::cells::{self, Tabs};
use super::print::CELL_BYTES;
use crate::model::{Caret, LineNo};
use crate::term::mask::Context;

impl Emulator {
    /// The cursor's line. It costs a look at each row's last cell, and the text of that one line.
    pub fn caret(&self) -> Caret {
        let (grid, columns) = (self.term.grid(), self.pane_columns());
        let row_of = |row: usize| &grid[Line(row as i32)][..][columns.clone()];
        let (row, offset) = (self.row(), self.offset_within(&columns) - columns.start);
        let top = match self.full_screen() {
            true if columns.len() < grid.columns() => self.rows_above(&columns).start,
            true => 0,
            false => self.live_rows().start,
        };
        let first = (top..row).rfind(|&row| !self.goes_on(row, &columns)).map_or(top, |row| row + 1);
        let (base, open) = self.transcript.open_line();
        let (line, open) = match self.full_screen() {
            true => (LineNo(first as u64 + 1), ""),
            // Nothing is committed meanwhile, so all of it happens on one line.
            false if self.private => (base, ""),
            false => {
                let wrapped = (top..row).filter(|&row| cells::wraps(row_of(row))).count();
                // Only the text can tell where a line is cut, and few screens could hold so long a one.
                match self.transcript.has_room_for((wrapped + 1) * grid.columns() * CELL_BYTES) {
                    true => (base + (top..row).len().saturating_sub(wrapped) as u64, open),
                    false => (self.joined_rows().cursor_line(), open),
                }
            }
        };
        let mut before = String::from(if first == top { open } else { "" });
        (first..row).for_each(|row| cells::append_text(row_of(row), Tabs::Keep, &mut before));
        cells::append(&row_of(row)[..offset], Tabs::Keep, &mut before);
        let mut after = String::new();
        cells::append(&row_of(row)[offset..cells::used(row_of(row)).max(offset)], Tabs::Keep, &mut after);
        after.truncate(after.trim_end_matches(' ').len());
        let mut parts = [before, after];
        self.transcript.masker.pieces("", &mut parts, true, &mut Context::default());
        let [before, after] = parts;
        // A line editor may ask for the cursor keys and clear the screen too, but then asks for pastes.
        let in_place = self.addressed && self.term.mode().contains(TermMode::APP_CURSOR) && !self.pastes();
        Caret { line, before, after, room: columns.len() - offset, full_screen: self.full_screen(), in_place }
    }

    /// The transcript's line that has the main screen's cursor. It costs only a look at each row's last cell.
    pub fn cursor_line(&self) -> LineNo {
        let (grid, base) = (self.main_grid(), self.transcript.open_line().0);
        let above = self.live_rows().start..super::cursor_row(grid);
        let wrapped = above.clone().filter(|&row| cells::wraps(&grid[Line(row as i32)][..])).count();
        match self.transcript.has_room_for((wrapped + 1) * grid.columns() * CELL_BYTES) {
            _ if self.private => base,
            true => base + (above.len() - wrapped) as u64,
            false => self.joined_rows().cursor_line(),
        }
    }

    /// Whether bracketed paste is on.
    pub fn pastes(&self) -> bool {
        self.term.mode().contains(TermMode::BRACKETED_PASTE)
    }

    /// The lines above the cursor's in its pane, with soft wraps joined.
    pub fn lines_above(&self) -> Vec<String> {
        let (mut lines, mut line, columns) = (Vec::new(), String::new(), self.pane_columns());
        for row in self.rows_above(&columns) {
            cells::append_text(&self.row_cells(row)[columns.clone()], Tabs::Keep, &mut line);
            if !self.goes_on(row, &columns) {
                lines.push(std::mem::take(&mut line).trim_end_matches(' ').to_owned());
            }
        }
        let mut context = self.context_at_top();
        lines.iter_mut().for_each(|line| self.transcript.masker.line(line, false, &mut context, None));
        lines
    }
}
