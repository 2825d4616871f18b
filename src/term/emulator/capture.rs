//! Gives the screen as text, and finds what stands out on it.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{Color, NamedColor};

use super::Emulator;
use super::cells::{self, Tabs};
use crate::model::{Highlight, Screen};
use crate::term::mask::KeyBlock;

/// Most highlights that are reported.
const HIGHLIGHTS: usize = 6;

/// A background that covers more than one part in so many of the screen is a backdrop.
const BACKDROP: usize = 3;

/// The colour that the person sees behind a cell.
fn background(cell: &Cell) -> Color {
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

    /// Whether a private key may go on in the top row.
    pub(super) fn block_at_top(&self) -> KeyBlock {
        match self.full_screen() {
            true if self.key_shown => KeyBlock::unanchored(),
            true => KeyBlock::default(),
            false => self.transcript.block(),
        }
    }

    /// The text of each row. Rows are masked as the lines that they belong to.
    fn rows(&self) -> Vec<String> {
        let grid = self.term.grid();
        let row_of = |row: usize| &grid[Line(row as i32)][..];
        let text_of = |row| {
            let mut text = String::new();
            cells::append_text(row_of(row), Tabs::Spaces, &mut text);
            text
        };
        let mut rows: Vec<String> = (0..grid.screen_lines()).map(text_of).collect();
        // A full-screen program breaks its lines by itself.
        let goes_on =
            |row| cells::wraps(row_of(row)) || (self.full_screen() && cells::used(row_of(row)) == grid.columns());
        let (mut block, mut first) = (self.block_at_top(), 0);
        for last in (0..grid.screen_lines()).filter(|&row| !goes_on(row) || row + 1 == grid.screen_lines()) {
            let lead = if first == 0 && !self.full_screen() { self.transcript.open_line().1 } else { "" };
            self.transcript.masker.pieces(
                lead,
                &mut rows[first..=last],
                (first..=last).contains(&self.row()),
                &mut block,
            );
            first = last + 1;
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
