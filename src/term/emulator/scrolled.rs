//! Keeps the rows that scroll off a multiplexer's screen, for as long as it is sure that none has been skipped.
//!
//! GNU screen passes every row on. tmux skips rows when they come fast, and then draws further up than it last did, or
//! scrolls past the last row that it has drawn.

use alacritty_terminal::grid::Dimensions;

use super::Emulator;
use super::cells::{self, Tabs};

const KEPT_BYTES: usize = 2 << 20;

/// So many rows at the bottom may be status lines, which are drawn at any time.
const STATUS_ROWS: usize = 2;

#[derive(Default)]
pub(super) struct Scrolled {
    /// A row that doesn't go on ends with a newline.
    text: String,
    /// The last row that was printed to, unless that has scrolled off.
    last_row: Option<usize>,
}

impl Emulator {
    /// Starts to keep them.
    pub fn keep_scrolled(&mut self) {
        self.scrolled = Some(Scrolled::default());
    }

    /// Ends that, and gives the lines from the first that was kept down to the cursor's. They are not masked.
    pub fn take_scrolled(&mut self) -> Option<Vec<String>> {
        let (mut text, columns) = (self.scrolled.take()?.text, self.pane_columns());
        (columns.len() == self.term.columns()).then_some(())?;
        (0..self.row()).for_each(|row| self.append_row(row, &mut text));
        Some(text.lines().map(|line| line.trim_end_matches(' ').into()).collect())
    }

    fn append_row(&self, row: usize, text: &mut String) {
        cells::append_text(self.row_cells(row), Tabs::Keep, text);
        text.extend((!cells::wraps(self.row_cells(row))).then_some('\n'));
    }

    /// Text is about to be printed at the cursor.
    pub(super) fn note_printing(&mut self) {
        if let Some(scrolled) = &mut self.scrolled {
            let row = super::cursor_row(self.term.grid()).min(self.term.screen_lines().saturating_sub(STATUS_ROWS + 1));
            if scrolled.last_row.replace(row).is_none_or(|last| row < last) {
                scrolled.text.clear();
            }
        }
    }

    /// The top row of the scrolling region is about to leave the alternate screen.
    pub(super) fn note_scrolling(&mut self) {
        let Some(Scrolled { mut text, last_row }) = self.scrolled.take() else { return };
        let last_row = last_row.and_then(|row| row.checked_sub(1));
        if last_row.is_some() && self.region.start == 0 && text.len() < KEPT_BYTES {
            self.append_row(0, &mut text);
        } else {
            text.clear();
        }
        self.scrolled = Some(Scrolled { text, last_row });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Size;

    fn first_kept(output: &str) -> String {
        let mut emulator = Emulator::new(Size::new(10, 6));
        emulator.feed(b"\x1b[?1049h\x1b[H");
        emulator.keep_scrolled();
        emulator.feed(format!("1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\r\n{output}").as_bytes());
        emulator.take_scrolled().unwrap().remove(0)
    }

    #[test]
    fn rows_are_kept_only_while_the_screen_is_just_added_to() {
        assert_eq!(first_kept("8\r\n\x1b7\x1b[6Hstatus\x1b8"), "1");
        assert_eq!(first_kept("\x1b[H90\r\n"), "90");
        assert_eq!(first_kept("\x1b[6S\x1b[H90\r\n"), "90");
    }
}
