//! Finds a menu or a wizard's step at the cursor, by its looks. Whether a program is waiting there is for `shell::menu`.
//!
//! Each file knows one family: `clack`, `fzf`, the `dialog` boxes, and the `pointer` lists of inquirer and the like. They
//! look at cells, and name places. The words are then read from the masked rows.

mod clack;
mod dialog;
mod fzf;
mod pointer;

use std::ops::Range;

use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Cell;

use super::Emulator;
use super::cells::{self, PRIVATE};
use super::panes::is_border;
use super::styles::style_of;
use crate::model::{Certainty, Menu, MenuKind, Style};

/// What marks the chosen item of a list.
const POINTERS: [char; 10] = ['>', '❯', '›', '»', '▶', '▸', '►', '➜', '→', '➤'];

/// Some columns of a row.
type Place = (usize, Range<usize>);

/// A menu, by the places of its parts.
struct Found {
    kind: MenuKind,
    certainty: Certainty,
    /// The row on which it starts.
    top: usize,
    question: Vec<Place>,
    item: Option<Place>,
    button: Option<Place>,
}

impl Found {
    fn plain(kind: MenuKind, question: Place, item: Option<Place>) -> Self {
        Self { kind, certainty: Certainty::Plain, top: question.0, question: vec![question], item, button: None }
    }
}

/// The part of the screen that has the cursor: all of it, or a multiplexer's pane.
struct View<'a> {
    emulator: &'a Emulator,
    rows: Range<usize>,
    columns: Range<usize>,
    /// The cursor's row and column.
    row: usize,
    column: usize,
    is_cursor_hidden: bool,
}

impl View<'_> {
    fn cell(&self, row: usize, column: usize) -> Option<&Cell> {
        self.emulator.row_cells(row).get(column).filter(|cell| !cell.flags.contains(PRIVATE))
    }

    fn char(&self, row: usize, column: usize) -> char {
        self.cell(row, column).map_or(' ', cells::glyph)
    }

    fn style(&self, row: usize, column: usize) -> Style {
        self.cell(row, column).map(style_of).unwrap_or_default()
    }

    /// One character for each column of `row`, from `column` on. It is not masked.
    fn text(&self, row: usize, column: usize) -> String {
        (column..self.columns.end).map(|column| self.char(row, column)).collect()
    }

    /// The first column from `column` on that isn't blank.
    fn next(&self, row: usize, column: usize) -> Option<usize> {
        (column..self.columns.end).find(|&column| self.char(row, column) != ' ')
    }

    fn start(&self, row: usize) -> Option<usize> {
        self.next(row, self.columns.start)
    }

    fn last_written(&self) -> Option<usize> {
        self.rows.clone().rfind(|&row| self.start(row).is_some())
    }

    /// `row` from `column` up to a frame, or else to its end.
    fn rest(&self, row: usize, column: usize) -> Place {
        let is_frame = |&column: &usize| self.cell(row, column).is_some_and(|cell| is_border(cell) && cell.c != '|');
        (row, column..(column..self.columns.end).find(is_frame).unwrap_or(self.columns.end))
    }
}

impl Emulator {
    pub fn menu(&self) -> Option<Menu> {
        let columns = self.pane_columns();
        let view = View {
            emulator: self,
            rows: self.rows_above(&columns).start..self.rows_below(&columns).end,
            columns,
            row: self.row(),
            column: self.term.grid().cursor.point.column.0,
            is_cursor_hidden: !self.term.mode().contains(TermMode::SHOW_CURSOR),
        };
        let finders = [clack::find, fzf::find, dialog::find, pointer::find_list, pointer::find_entry];
        let Found { kind, certainty, top, question, item, button } = finders.iter().find_map(|find| find(&view))?;
        let rows = self.rows();
        let words = |(row, columns): Place| Some(self.words_in(row, &rows[row], &columns)).filter(|w| !w.is_empty());
        let lines_up = (top..view.row).filter(|&row| !self.goes_on(row, &view.columns)).count();
        Some(Menu {
            kind,
            certainty,
            question: question.into_iter().filter_map(words).collect::<Vec<_>>().join(" "),
            line: self.caret().line.back(lines_up as u64),
            item: item.and_then(words),
            button: button.and_then(words),
        })
    }
}

#[cfg(test)]
mod tests;
