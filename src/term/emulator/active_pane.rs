//! Reads the pane that has the cursor, on the screen of a tmux, screen or zellij. Without borders that is the whole screen.

use std::ops::Range;

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::vte::ansi::{Color, NamedColor};

use super::cells::{self, Tabs};
use super::highlights::background;
use super::panes::is_border;
use super::private_cells::mark_private;
use super::{Emulator, cursor_offset, cursor_row};
use crate::model::{LineNo, MenuKind, Pane};

/// Where some text starts in the pane, and all from there to the cursor.
pub struct Located {
    /// How many rows above the cursor's that is, and in which of the pane's columns, counted from 0.
    pub rows_up: usize,
    pub column: usize,
    /// What stands before it in its row.
    pub lead: String,
    /// The rows are joined, with all their blanks.
    pub text: String,
}

fn text_of(cells: &[Cell]) -> String {
    let mut text = String::new();
    cells::append(cells, Tabs::Spaces, &mut text);
    text
}

impl Emulator {
    pub(super) fn pane_columns(&self) -> Range<usize> {
        let column = self.term.grid().cursor.point.column.0;
        let between = if self.full_screen() { self.between_borders(self.row()) } else { Vec::new() };
        let holds_cursor = |columns: &Range<usize>| (columns.start..=columns.end).contains(&column);
        between.into_iter().find(holds_cursor).unwrap_or(0..self.term.columns())
    }

    /// Whether `row` is beyond the pane with these `columns`: a border, a status line, or where its sides have ended.
    fn is_beyond(&self, row: usize, columns: &Range<usize>) -> bool {
        let (whole, is_line) = (self.row_cells(row), |cell: &&Cell| matches!(cell.c, '─' | '━' | '═'));
        let cells = &whole[columns.clone()];
        let sides = [columns.start.checked_sub(1), Some(columns.end)];
        sides.into_iter().filter_map(|side| whole.get(side?)).any(|side| !is_border(side))
            || (is_line(&&cells[0]) && 2 * cells.iter().filter(is_line).count() > cells.len())
            || cells.iter().all(|cell| background(cell) != Color::Named(NamedColor::Background))
    }

    /// The pane's rows above the cursor's.
    pub(super) fn rows_above(&self, columns: &Range<usize>) -> Range<usize> {
        let border = (0..self.row()).rfind(|&row| self.full_screen() && self.is_beyond(row, columns));
        border.map_or(0, |row| row + 1)..self.row()
    }

    /// The pane's rows below the cursor's.
    pub(super) fn rows_below(&self, columns: &Range<usize>) -> Range<usize> {
        let mut below = self.row() + 1..self.term.screen_lines();
        let end = below.end;
        self.row() + 1..below.find(|&row| self.full_screen() && self.is_beyond(row, columns)).unwrap_or(end)
    }

    /// The row and the column, counted from 1, in the middle of the program that has the cursor. One that has only a few
    /// rows, like `fzf --height`, has its cursor among them.
    pub fn middle(&self) -> (u16, u16) {
        let columns = self.pane_columns();
        let is_list = self.menu().is_some_and(|menu| menu.kind == MenuKind::List);
        let rows = if is_list || !(self.full_screen() || self.caret().in_place) {
            self.row()..self.row() + 1
        } else if columns.len() == self.term.columns() {
            0..self.term.screen_lines()
        } else {
            self.rows_above(&columns).start..self.rows_below(&columns).end
        };
        let middle = |range: Range<usize>| range.start.midpoint(range.end - 1) as u16 + 1;
        (middle(rows), middle(columns))
    }

    /// Whether the line in `row` goes on. Between borders, one that reaches the edge is taken to.
    pub(super) fn goes_on(&self, row: usize, columns: &Range<usize>) -> bool {
        let cells = self.row_cells(row);
        if columns.len() == cells.len() { cells::wraps(cells) } else { cells[columns.end - 1].c > ' ' }
    }

    pub fn pane(&self) -> Pane {
        let (columns, height) = (self.pane_columns(), self.term.screen_lines());
        let text = |row: usize| text_of(&self.row_cells(row)[columns.clone()]).trim_end().to_owned();
        let top = self.rows_above(&columns).start;
        let below = (self.row() + 1..height).take_while(|&row| !self.is_beyond(row, &columns));
        // The last row may be a status line without colour, but vim's has its mode between dashes.
        let is_clear = |row: usize| text(row).is_empty() || (row + 1 == height && !text(row).starts_with("-- "));
        Pane {
            corner: (top, columns.start),
            width: columns.len(),
            is_clear_below: below.clone().all(is_clear),
            top_row: text(top),
        }
    }

    /// The last place above the cursor's row at which the ASCII `text` starts. It is not masked.
    pub fn locate(&self, text: &str) -> Option<Located> {
        let columns = self.pane_columns();
        let cells: Vec<Cell> =
            self.rows_above(&columns).flat_map(|row| self.row_cells(row)[columns.clone()].to_vec()).collect();
        let starts_there = |cells: &[Cell]| cells.iter().map(|cell| cell.c).eq(text.chars());
        let at = cells.windows(text.len()).rposition(starts_there)?;
        let column = at % columns.len();
        Some(Located {
            rows_up: (cells.len() - at).div_ceil(columns.len()),
            column,
            lead: text_of(&cells[at - column..at]),
            text: text_of(&cells[at..]),
        })
    }

    /// Where the cursor stands within `columns`: after the last of them when a wrap is pending.
    pub(super) fn offset_within(&self, columns: &Range<usize>) -> usize {
        cursor_offset(self.term.grid()).min(columns.end)
    }

    /// Adds `lines` to the transcript while a multiplexer has the screen, and gives the line after them. The main screen is
    /// committed and hidden first, so that they follow it.
    pub fn commit_from_pane<'a>(&mut self, lines: impl IntoIterator<Item = &'a str>) -> Option<LineNo> {
        (self.full_screen() && !self.private).then_some(())?;
        self.commit_screen();
        self.main.iter_mut().for_each(mark_private);
        self.margin = cursor_row(self.main_grid());
        for line in lines {
            self.transcript.commit(line, true);
            self.transcript.commit("", false);
        }
        self.transcript.settle();
        Some(self.transcript.open_line().0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Size;

    fn split_screen() -> Emulator {
        let mut emulator = Emulator::new(Size::new(21, 7));
        emulator.feed(b"$ tmux\r\n\x1b[?1049h\x1b[H");
        let rows =
            ["left      │top", "          ├──────────", "          │$ echo abc", "          │def", "x         │$ "];
        emulator.feed(rows.join("\r\n").as_bytes());
        emulator.feed("\r\n          │\r\n\x1b[7m[0] 0:bash*          \x1b[m\x1b[5;14H".as_bytes());
        emulator
    }

    #[test]
    fn only_the_cursors_pane_is_read() {
        let emulator = split_screen();
        assert_eq!((emulator.caret().before, emulator.caret().after), ("$ ".into(), String::new()));
        assert_eq!(emulator.lines_above(), ["$ echo abcdef"]);
        let pane = emulator.pane();
        assert_eq!((pane.corner, pane.width, pane.is_clear_below), ((2, 11), 10, true));
        let Located { rows_up, column, lead, text } = emulator.locate("echo abcd").unwrap();
        assert_eq!((rows_up, column, &lead[..], text.trim_end()), (2, 2, "$ ", "echo abcdef"));
    }

    #[test]
    fn a_panes_lines_stand_once_between_what_came_before_and_after() {
        let mut emulator = split_screen();
        assert_eq!(emulator.commit_from_pane(["a", ""]), Some(LineNo::FIRST + 3));
        emulator.commit_from_pane(["b"]);
        emulator.feed(b"\x1b[?1049l[detached]\r\n$ ");
        assert_eq!(emulator.take_committed().unwrap().text, "$ tmux\na\n\nb\n");
        assert_eq!(emulator.live().lines, ["[detached]", "$ "]);
        assert_eq!(emulator.commit_from_pane(["c"]), None);
    }
}
