//! Plain lines that would scroll off within the same piece of output go to the transcript without being drawn.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::StandardCharset;
use unicode_width::UnicodeWidthChar;

use super::{Emulator, cells};

/// Whether each character takes a cell or two, and so reads back as it was printed.
fn is_plain(line: &str) -> bool {
    let unusual = line.bytes().fold(false, |unusual, byte| unusual | (byte.wrapping_sub(b' ') > b'~' - b' '));
    !unusual || line.chars().all(|c| c.width().is_some_and(|width| width > 0))
}

impl Emulator {
    /// Whether the cursor is at the start of an empty last row, and text would be drawn as it is.
    fn takes_lines(&mut self) -> bool {
        let (rows, cursor, mode) = (self.term.screen_lines(), &self.term.grid().cursor, self.term.mode());
        self.row() + 1 == rows
            && cursor.point.column == 0
            && cursor.charsets[self.charset()] == StandardCharset::Ascii
            && mode.contains(TermMode::LINE_WRAP)
            && !mode.contains(TermMode::INSERT)
            && self.region == (0..rows)
            && !(self.full_screen() || self.private || self.margin > 0 || self.typing.is_expected())
            && cells::used(self.cells(rows - 1)) == 0
    }

    /// Commits the screen and the plain lines that `bytes` starts with, but for a screenful, which must then be drawn.
    /// Returns how many bytes that took, and how many it has looked at.
    pub(super) fn pass_lines(&mut self, bytes: &[u8]) -> (usize, usize) {
        let rows = self.term.screen_lines();
        if bytes.len() < 4 * rows || !self.takes_lines() {
            return (0, 0);
        }
        let (mut lines, mut start) = (Vec::new(), 0);
        for end in memchr::memchr_iter(b'\n', bytes) {
            let line = bytes[start..end].strip_suffix(b"\r").and_then(|line| str::from_utf8(line).ok());
            let Some(line) = line.filter(|line| is_plain(line)) else { break };
            lines.push(line);
            start = end + 1;
        }
        if lines.len() < 2 * rows {
            return (0, start);
        }
        lines.truncate(lines.len() - (rows - 1));
        (0..rows - 1).for_each(|row| self.commit_row(row));
        lines.iter().for_each(|line| self.transcript.commit(line, false));
        self.term.grid_mut().reset_region(..);
        self.place(0, 0);
        (lines.iter().map(|line| line.len() + 2).sum(), start)
    }
}
