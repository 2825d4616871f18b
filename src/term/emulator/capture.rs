//! Gives the screen as text.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::TermMode;

use super::Emulator;
use super::cells;
use crate::model::Screen;
use crate::term::mask::Context;

impl Emulator {
    pub fn screen(&self) -> Screen {
        let (grid, rows) = (self.term.grid(), self.rows());
        let highlights = self.highlights(&rows);
        Screen {
            size: self.size(),
            rows,
            cursor_row: self.row() as u16 + 1,
            cursor_col: grid.cursor.point.column.0 as u16 + 1,
            cursor_hidden: !self.term.mode().contains(TermMode::SHOW_CURSOR),
            highlights,
            full_screen: self.full_screen(),
            sketch: false,
        }
    }

    /// What the lines above the top row mean for its masking.
    pub(super) fn context_at_top(&self) -> Context {
        match self.full_screen() {
            true if self.key_shown => Context::within_key(),
            true => Context::default(),
            false => self.transcript.context(),
        }
    }

    /// The rows of each line on the screen. A full-screen program breaks its lines by itself.
    pub(super) fn screen_lines(&self) -> impl Iterator<Item = Range<usize>> {
        let (grid, mut first) = (self.term.grid(), 0);
        let goes_on = move |row: usize| {
            let cells = &grid[Line(row as i32)][..];
            cells::wraps(cells) || (self.full_screen() && cells::used(cells) == grid.columns())
        };
        let lasts = (0..grid.screen_lines()).filter(move |&row| !goes_on(row) || row + 1 == grid.screen_lines());
        lasts.map(move |last| std::mem::replace(&mut first, last + 1)..last + 1)
    }

    /// The text of each row. Rows are masked as the lines that they belong to.
    pub(super) fn rows(&self) -> Vec<String> {
        let (mut rows, mut context) = (self.rows_with_panes_masked(), self.context_at_top());
        for line in self.screen_lines() {
            let lead = if line.start == 0 && !self.full_screen() { self.transcript.open_line().1 } else { "" };
            let is_open = line.contains(&self.row());
            self.transcript.masker.pieces(lead, &mut rows[line], is_open, &mut context);
        }
        rows.iter_mut().for_each(|row| row.truncate(row.trim_end_matches(' ').len()));
        rows
    }

    /// Whether the screen has no text.
    pub fn is_blank(&self) -> bool {
        (0..self.term.screen_lines()).all(|row| self.row_cells(row).iter().all(|cell| cell.c <= ' '))
    }

    /// Changes with the screen's text and with each line that leaves it, but not with colours.
    pub fn text_hash(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.scrolls, self.transcript.open_line().0).hash(&mut hasher);
        let cells = (0..self.term.screen_lines()).flat_map(|row| self.row_cells(row));
        cells.for_each(|cell| cell.c.hash(&mut hasher));
        hasher.finish()
    }
}
