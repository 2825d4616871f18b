//! Private output. It is drawn, since the person's terminals are painted from these cells, but each cell is
//! flagged, reads as a blank for as long as it is on the screen, and is never committed.

use alacritty_terminal::grid::{Dimensions, Grid};
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::Cell;

use super::cells::{self, PRIVATE};
use super::{Emulator, Last, cursor_offset, cursor_row};

/// The one line that stands for a private stretch.
const GAP: &str = "[pairtty: private; what was printed here was not kept]";

pub(super) fn mark_private(grid: &mut Grid<Cell>) {
    for row in 0..grid.screen_lines() {
        grid[Line(row as i32)][..].iter_mut().for_each(|cell| cell.flags.insert(PRIVATE));
    }
}

impl Emulator {
    pub fn is_private(&self) -> bool {
        self.private
    }

    /// What is on the screen when it begins is committed and hidden too, so that the transcript can go on
    /// from the cursor's line when it ends.
    pub fn set_private(&mut self, private: bool) {
        if private && !self.private {
            self.commit_screen();
            self.transcript.commit(GAP, false);
            self.main.iter_mut().for_each(mark_private);
            mark_private(self.term.grid_mut());
        } else if self.private && !private {
            let grid = self.main_grid();
            let ends_a_line = |&row: &usize| !cells::wraps(&grid[Line(row as i32)][..]);
            self.margin = (0..cursor_row(grid)).rfind(ends_a_line).map_or(0, |row| row + 1);
            self.scanner.forget_string();
            self.main.iter_mut().for_each(mark_private);
            mark_private(self.term.grid_mut());
        }
        (self.private, self.last) = (private, Last::Other);
    }

    /// Runs `print` so that what it draws is private, if output is.
    pub(super) fn draw_marked_private(&mut self, print: impl FnOnce(&mut Self)) {
        self.term.grid_mut().cursor.template.flags.set(PRIVATE, self.private);
        print(self);
        self.term.grid_mut().cursor.template.flags.remove(PRIVATE);
    }

    /// The cursor's row up to the cursor, if some of that is hidden. It is only for deciding to refuse.
    pub fn hidden_before_cursor(&self) -> Option<String> {
        let cells = &self.term.grid()[Line(self.row() as i32)][..][..cursor_offset(self.term.grid())];
        cells
            .iter()
            .any(|cell| cell.c > ' ' && cell.flags.contains(PRIVATE))
            .then(|| cells.iter().map(cells::glyph).collect())
    }
}
