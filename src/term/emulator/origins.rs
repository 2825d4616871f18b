//! Says where in the output the secrets on the screen came from, for a recording.
//!
//! An emulator that is used for this shows nobody anything, so each cell's colour holds the place of its character.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::vte::ansi::{Color, Rgb};

use super::Emulator;
use super::cells::{self, SPACERS};
use super::panes::PaneLine;
use crate::term::mask::Context;
use crate::term::scan::Token;

/// Places are kept in so many bits.
pub const PLACES: usize = 1 << 24;

/// A character on the screen, and its place in the output.
pub type Origin = (char, usize);

fn origin(cell: &Cell) -> Option<Origin> {
    let Color::Spec(Rgb { r, g, b }) = cell.fg else { return None };
    Some((cell.c, u32::from_le_bytes([r, g, b, 0]) as usize))
}

impl Emulator {
    /// Draws `token`, which is at `place` in the output. `redrawn` gets the earlier place and the new one of each
    /// character that is drawn over itself, as line editors do.
    pub fn draw_from(&mut self, token: Token<'_>, place: usize, mut redrawn: impl FnMut(usize, usize)) {
        match token {
            Token::Text(text) => {
                for (at, c) in str::from_utf8(text).unwrap_or_default().char_indices() {
                    let [r, g, b, ..] = (place + at).to_le_bytes();
                    let grid = self.term.grid_mut();
                    if let Some((_, earlier)) = origin(&grid[grid.cursor.point]).filter(|&(old, _)| old == c) {
                        redrawn(earlier, place + at);
                    }
                    grid.cursor.template.fg = Color::Spec(Rgb { r, g, b });
                    self.text(&text[at..at + c.len_utf8()]);
                }
            }
            Token::Escape(sequence) => self.escape(sequence),
            Token::Csi(csi) if csi.function() != (0, 0, b'm') => self.csi(csi),
            _ => {}
        }
    }

    /// The characters of the secrets that are on the screen.
    pub fn secret_origins(&mut self) -> Vec<Origin> {
        self.transcript.take();
        let (grid, mut origins, mut context) = (self.term.grid(), Vec::new(), Context::default());
        let whole =
            self.screen_lines().map(|rows| PaneLine { is_first: rows.start == 0, rows, columns: 0..grid.columns() });
        for line in whole.chain(self.pane_lines()) {
            if line.is_first {
                context = self.context_at_top();
            }
            let rows = line.rows.clone().map(|row| &grid[Line(row as i32)][..][line.columns.clone()]);
            let cells = rows.flat_map(|row| &row[..cells::used(row)]).filter(|cell| !cell.flags.intersects(SPACERS));
            let text: String = cells.clone().map(cells::glyph).collect();
            let secrets = self.transcript.masker.in_line(&text, self.is_open(&line), &mut context);
            let mut placed = text.char_indices().zip(cells).peekable();
            for (secret, _) in secrets {
                while let Some(((at, _), cell)) = placed.next_if(|&((at, _), _)| at < secret.end) {
                    origins.extend(origin(cell).filter(|_| at >= secret.start));
                }
            }
        }
        origins
    }
}
