//! Gives the screen as text, and finds what stands out on it.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{Color, NamedColor};

use super::Emulator;
use super::cells::{self, Tabs};
use crate::model::{Highlight, Screen};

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
        let grid = self.term.grid();
        let rows = (0..grid.screen_lines()).map(|row| {
            let mut text = String::new();
            cells::append_text(&grid[Line(row as i32)][..], Tabs::Spaces, &mut text);
            text.truncate(text.trim_end_matches(' ').len());
            text
        });
        Screen {
            size: self.size(),
            rows: rows.collect(),
            cursor_row: self.row() as u16 + 1,
            cursor_col: grid.cursor.point.column.0 as u16 + 1,
            cursor_hidden: !self.term.mode().contains(TermMode::SHOW_CURSOR),
            highlights: self.highlights(),
            full_screen: self.full_screen(),
        }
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
