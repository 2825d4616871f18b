//! Gives the screen as text, and finds what stands out on it.

use std::ops::Range;

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{Color, NamedColor};

use super::Emulator;
use super::cells::{self, Tabs};
use crate::model::{Highlight, Screen};
use crate::term::mask::Context;

/// Most highlights that are reported.
const HIGHLIGHTS: usize = 6;

/// A background that covers more than one part in so many of the screen is a backdrop.
const BACKDROP: usize = 3;

/// The colour that the person sees behind a cell.
pub(super) fn background(cell: &Cell) -> Color {
    if cell.flags.contains(Flags::INVERSE) { cell.fg } else { cell.bg }
}

impl Emulator {
    pub fn screen(&self) -> Screen {
        let (grid, rows) = (self.term.grid(), self.rows());
        let mut highlights = self.highlights();
        // Masking a part by itself would miss what only the whole shows.
        highlights.retain(|found| {
            let row = rows[usize::from(found.row) - 1].split_whitespace().collect::<Vec<_>>().join(" ");
            !found.text.is_empty() && row.contains(&found.text)
        });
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
    fn rows(&self) -> Vec<String> {
        let (mut rows, mut context) = (self.rows_with_panes_masked(), self.context_at_top());
        for line in self.screen_lines() {
            let lead = if line.start == 0 && !self.full_screen() { self.transcript.open_line().1 } else { "" };
            let is_open = line.contains(&self.row());
            self.transcript.masker.pieces(lead, &mut rows[line], is_open, &mut context);
        }
        rows.iter_mut().for_each(|row| row.truncate(row.trim_end_matches(' ').len()));
        rows
    }

    /// The text on the rarest backgrounds: a menu's chosen entry has one to itself.
    fn highlights(&self) -> Vec<Highlight> {
        // Bounds the work on a screen that is a picture, where nothing stands out anyway.
        const COLOURS: usize = 32;
        let grid = self.term.grid();
        let mut areas: Vec<(Color, usize)> = Vec::new();
        let mut runs = Vec::new();
        for row in 0..grid.screen_lines() {
            for run in grid[Line(row as i32)][..].chunk_by(|a, b| background(a) == background(b)) {
                let colour = background(&run[0]);
                if colour == Color::Named(NamedColor::Background) {
                    continue;
                }
                let known = areas.iter().position(|(known, _)| *known == colour).unwrap_or(areas.len());
                if known == COLOURS {
                    return Vec::new();
                } else if known == areas.len() {
                    areas.push((colour, 0));
                }
                areas[known].1 += run.len();
                if run.iter().any(|cell| cell.c > ' ') {
                    runs.push((known, row, run));
                }
            }
        }
        runs.retain(|&(colour, ..)| areas[colour].1 * BACKDROP <= grid.columns() * grid.screen_lines());
        runs.sort_by_key(|&(colour, ..)| areas[colour].1);
        runs.truncate(HIGHLIGHTS);
        runs.sort_by_key(|&(_, row, _)| row);
        let highlight = |(_, row, run): (usize, usize, &[Cell])| {
            let mut text = String::new();
            cells::append(run, Tabs::Spaces, &mut text);
            Highlight { row: row as u16 + 1, text: text.split_whitespace().collect::<Vec<_>>().join(" ") }
        };
        runs.into_iter().map(highlight).collect()
    }
}
