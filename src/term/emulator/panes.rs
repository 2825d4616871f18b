//! Masks each pane of a split screen by itself, since tmux and vim fold a pane's lines at its border.

use std::collections::BTreeMap;
use std::ops::Range;

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::Cell;

use super::Emulator;
use super::cells::{self, Tabs};

/// A border is at least so many rows high, or as high as the screen but for a status line.
const BORDER_ROWS: usize = 4;

/// No pane is narrower.
const PANE_COLUMNS: usize = 8;

pub(super) fn is_border(cell: &Cell) -> bool {
    matches!(cell.c, '│' | '┃' | '║' | '├' | '┤' | '┼' | '┣' | '┫' | '╋' | '╠' | '╣' | '╬' | '|')
}

/// Some rows, one below the other, that are one line of a pane or of the screen.
pub(super) struct PaneLine {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    /// Whether it is its pane's first.
    pub is_first: bool,
}

impl Emulator {
    pub(super) fn row_cells(&self, row: usize) -> &[Cell] {
        &self.term.grid()[Line(row as i32)][..]
    }

    /// The stretches of `row` between its borders. None if it has no border.
    pub(super) fn between_borders(&self, row: usize) -> Vec<Range<usize>> {
        let (height, cells) = (self.term.screen_lines(), self.row_cells(row));
        let is_high = |column: usize| {
            let has = |other: &usize| is_border(&self.row_cells(*other)[column]);
            let above = (0..row).rev().take(BORDER_ROWS).take_while(has).count();
            above + (row..height).take(BORDER_ROWS).take_while(has).count() >= BORDER_ROWS.min(height - 1).max(2)
        };
        let borders: Vec<usize> =
            (0..cells.len()).filter(|&column| is_border(&cells[column]) && is_high(column)).collect();
        let starts = [0].into_iter().chain(borders.iter().map(|border| border + 1));
        let ends = borders.iter().copied().chain((!borders.is_empty()).then_some(cells.len()));
        starts.zip(ends).map(|(start, end)| start..end).filter(|columns| columns.len() >= PANE_COLUMNS).collect()
    }

    /// The lines of each pane, from its top. A row that reaches its border is taken to go on in the next.
    pub(super) fn pane_lines(&self) -> Vec<PaneLine> {
        let mut panes: BTreeMap<(usize, usize), Vec<PaneLine>> = BTreeMap::new();
        for row in (0..self.term.screen_lines()).filter(|_| self.full_screen()) {
            for columns in self.between_borders(row) {
                let lines = panes.entry((columns.start, columns.end)).or_default();
                let last = lines.last_mut().filter(|last| last.rows.end == row);
                let is_first = last.is_none();
                match last.filter(|_| self.row_cells(row - 1)[columns.end - 1].c > ' ') {
                    Some(last) => last.rows.end += 1,
                    None => lines.push(PaneLine { rows: row..row + 1, columns, is_first }),
                }
            }
        }
        panes.into_values().flatten().collect()
    }

    /// Whether the cursor is on `line`.
    pub(super) fn is_open(&self, line: &PaneLine) -> bool {
        line.rows.contains(&self.row()) && line.columns.contains(&self.term.grid().cursor.point.column.0)
    }

    /// The text of each row, with the secrets of each pane masked.
    pub(super) fn rows_with_panes_masked(&self) -> Vec<String> {
        let mut masked: Vec<Vec<(Range<usize>, String)>> = vec![Vec::new(); self.term.screen_lines()];
        let text_of = |cells: &[Cell]| {
            let mut text = String::new();
            cells::append(cells, Tabs::Spaces, &mut text);
            text
        };
        let mut context = self.context_at_top();
        for line in self.pane_lines() {
            if line.is_first {
                context = self.context_at_top();
            }
            let plain: Vec<String> =
                line.rows.clone().map(|row| text_of(&self.row_cells(row)[line.columns.clone()])).collect();
            let mut pieces = plain.clone();
            self.transcript.masker.pieces("", &mut pieces, self.is_open(&line), &mut context);
            for ((row, piece), _) in
                line.rows.clone().zip(pieces).zip(&plain).filter(|((_, piece), plain)| piece != *plain)
            {
                masked[row].push((line.columns.clone(), format!("{:1$}", piece.trim_end(), line.columns.len())));
            }
        }
        let row_text = |(row, parts): (usize, Vec<(Range<usize>, String)>)| {
            let (cells, mut text, mut done) = (self.row_cells(row), String::new(), 0);
            for (columns, part) in parts {
                text += &(text_of(&cells[done..columns.start]) + &part);
                done = columns.end;
            }
            text + &text_of(&cells[done..cells::used(cells).max(done)])
        };
        masked.into_iter().enumerate().map(row_text).collect()
    }
}
