//! Finds the text that stands out by its background.

use std::ops::Range;

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{Color, NamedColor};

use super::Emulator;
use crate::model::Highlight;

/// Most highlights that are reported.
const HIGHLIGHTS: usize = 6;

/// A background that covers more than one part in so many of the screen is a backdrop.
const BACKDROP: usize = 3;

/// Bounds the work on a screen that is a picture, where nothing stands out anyway.
const COLOURS: usize = 32;

/// So many stretches of one colour in a row are a bar of keys or titles, like htop's.
const BAR: usize = 3;

/// The colour that the person sees behind a cell.
pub(super) fn background(cell: &Cell) -> Color {
    if cell.flags.contains(Flags::INVERSE) { cell.fg } else { cell.bg }
}

/// Whether it is text, and not a blank or a piece of a frame.
pub(super) fn is_text(cell: &Cell) -> bool {
    cell.c > ' ' && !('\u{2500}'..='\u{259f}').contains(&cell.c)
}

/// Text on one background, which is known by its place in a list of colours.
struct Stretch {
    colour: usize,
    row: usize,
    columns: Range<usize>,
    is_in_bar: bool,
}

impl Emulator {
    /// The text on the rarest backgrounds, out of the masked `rows`: a list's chosen entry has one nearly to itself.
    pub(super) fn highlights(&self, rows: &[String]) -> Vec<Highlight> {
        let (width, height) = (self.term.columns(), self.term.screen_lines());
        let mut areas: Vec<(Color, usize)> = Vec::new();
        let (mut stretches, mut counts) = (Vec::<Stretch>::new(), [0; COLOURS]);
        for row in 0..height {
            let (first, mut column, mut in_row) = (stretches.len(), 0, [0; COLOURS]);
            for cells in self.row_cells(row).chunk_by(|a, b| background(a) == background(b)) {
                let (shade, columns) = (background(&cells[0]), column..column + cells.len());
                column = columns.end;
                if shade == Color::Named(NamedColor::Background) {
                    continue;
                }
                let colour = areas.iter().position(|(known, _)| *known == shade).unwrap_or(areas.len());
                if colour == COLOURS {
                    return Vec::new();
                } else if colour == areas.len() {
                    areas.push((shade, 0));
                }
                areas[colour].1 += cells.len();
                // What runs up to a box's side is that box's body.
                let is_body = cells.iter().rfind(|cell| cell.c > ' ').is_some_and(|last| last.c == '│');
                if cells.iter().any(is_text) && !is_body {
                    stretches.push(Stretch { colour, row, columns, is_in_bar: false });
                    in_row[colour] += 1;
                }
            }
            for stretch in &mut stretches[first..] {
                stretch.is_in_bar = in_row[stretch.colour] + usize::from(row + 1 == height) >= BAR;
                counts[stretch.colour] += usize::from(!stretch.is_in_bar);
            }
        }
        stretches.retain(|stretch| areas[stretch.colour].1 * BACKDROP <= width * height);
        if stretches.iter().any(|stretch| !stretch.is_in_bar) {
            stretches.retain(|stretch| !stretch.is_in_bar);
        }
        stretches.sort_by_key(|stretch| (counts[stretch.colour], areas[stretch.colour].1));
        stretches.truncate(HIGHLIGHTS);
        stretches.sort_by_key(|stretch| (stretch.row, stretch.columns.start));
        let highlight = |Stretch { row, columns, .. }| Highlight {
            row: row as u16 + 1,
            text: self.words_in(row, &rows[row], &columns),
        };
        stretches.into_iter().map(highlight).filter(|highlight| !highlight.text.is_empty()).collect()
    }
}
