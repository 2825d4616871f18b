//! Lines that would scroll off within the same piece of output go to the transcript without being drawn.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::StandardCharset;
use simdutf8::compat::from_utf8;
use unicode_width::UnicodeWidthChar;

use super::{Emulator, cells, printable};
use crate::model::limits::LINE_BYTES;
use crate::term::scan::whole_csi;

/// With less output than this for each row, too little would scroll off.
const ROW_BYTES: usize = 4;

/// A sequence that only sets how text looks, or that erases the rest of a row that is still empty, as grep and gcc do
/// after each colour.
fn looks(bytes: &[u8]) -> Option<&[u8]> {
    let csi = whole_csi(bytes)?;
    (csi.function() == (0, 0, b'm') || csi.0 == b"\x1b[K").then_some(csi.0)
}

/// Appends to `text` the lines that `output` starts with, for as long as they would read back as they were printed. A line
/// with tabs must end before the column `tabs_end`. Returns how many lines that is, and their size in `output`.
fn plain_lines(output: &str, tabs_end: usize, text: &mut String) -> (usize, usize) {
    let (mut count, mut size, mut line_start, mut tabs) = (0, 0, text.len(), 0);
    let mut rest = output;
    loop {
        let mut run = printable(rest.as_bytes());
        if rest.as_bytes().get(run).is_some_and(|byte| !byte.is_ascii()) {
            let takes_cells = |c: char| c.width().is_some_and(|width| width > 0);
            run += rest[run..].find(|c| !takes_cells(c)).unwrap_or(rest.len() - run);
        }
        let (run, after) = rest.split_at(run);
        text.push_str(run);
        rest = &after[match after.as_bytes() {
            [b'\r', b'\n', ..] if tabs == 0 || text.len() - line_start + tabs * cells::TAB_WIDTH < tabs_end => {
                text.truncate(text.trim_end_matches(' ').len());
                text.push('\n');
                (count, size, line_start, tabs) = (count + 1, output.len() - after.len() + 2, text.len(), 0);
                2
            }
            [b'\t', ..] => {
                text.push('\t');
                tabs += 1;
                1
            }
            other => match looks(other) {
                Some(sequence) => sequence.len(),
                None => break,
            },
        }..];
    }
    text.truncate(line_start);
    (count, size)
}

/// The size of `lines` without the last `count` of them.
fn without_last(lines: &str, count: usize) -> usize {
    memchr::memrchr_iter(b'\n', lines.as_bytes()).nth(count).map_or(0, |end| end + 1)
}

impl Emulator {
    /// Gives `draw` all of `output` that must be drawn.
    pub(super) fn spare(&mut self, output: &[u8], mut draw: impl FnMut(&mut Self, &[u8])) {
        let least = ROW_BYTES * self.term.screen_lines();
        // It may start within a character.
        let first_line = memchr::memchr(b'\n', output).filter(|_| output.len() >= least && output.len() <= LINE_BYTES);
        let (head, body) = output.split_at(first_line.filter(|_| !self.full_screen()).unwrap_or(output.len()));
        draw(self, head);
        let valid = from_utf8(body).or_else(|error| from_utf8(&body[..error.valid_up_to()])).unwrap_or_default();
        let (mut done, mut seen) = (0, 0);
        while let Some(end) = memchr::memchr(b'\n', &valid.as_bytes()[seen..]).filter(|_| valid.len() - seen >= least) {
            let start = seen + end + 1;
            draw(self, &body[done..start]);
            let (taken, plain) = if self.takes_lines() { self.pass_lines(&valid[start..]) } else { (0, 0) };
            (done, seen) = (start + taken, start + plain);
        }
        draw(self, &body[done..]);
    }

    /// Whether the cursor is at the start of an empty last row, and text would be drawn as it is.
    fn takes_lines(&mut self) -> bool {
        let (rows, cursor, mode) = (self.term.screen_lines(), &self.term.grid().cursor, self.term.mode());
        self.row() + 1 == rows
            && cursor.point.column == 0
            && cursor.charsets[self.charset()] == StandardCharset::Ascii
            && mode.contains(TermMode::LINE_WRAP)
            && !mode.contains(TermMode::INSERT)
            && self.region == (0..rows)
            && self.scanner.at_rest()
            && !(self.full_screen() || self.private || self.margin > 0 || self.typing.is_expected())
            && cells::used(self.cells(rows - 1)) == 0
            && !cells::wraps(self.cells(rows - 2))
    }

    /// Commits the screen and the plain lines that `output` starts with, but for a screenful, which must then be drawn.
    /// Returns how many bytes that took, and how many are plain.
    fn pass_lines(&mut self, output: &str) -> (usize, usize) {
        let above = self.term.screen_lines() - 1;
        let mut text = std::mem::take(&mut self.flood_text);
        text.clear();
        let (count, size) = plain_lines(output, if self.tabs_moved { 0 } else { self.term.columns() }, &mut text);
        let taken = if count > 2 * above { without_last(&output[..size], above) } else { 0 };
        if taken > 0 {
            (0..above).for_each(|row| self.commit_row(row));
            self.transcript.commit_lines(&text[..without_last(&text, above)], count - above);
            self.take_pen(&output.as_bytes()[..taken]);
            self.term.grid_mut().reset_region(..);
            self.margin = above;
        }
        self.flood_text = text;
        (taken, size)
    }

    /// Acts on the colours in `lines`, from their last reset on.
    fn take_pen(&mut self, lines: &[u8]) {
        let sequences = |from| memchr::memchr_iter(0x1b, &lines[from..]).map(move |at| from + at);
        let resets = |&at: &usize| matches!(looks(&lines[at..]), Some(b"\x1b[m" | b"\x1b[0m" | b"\x1b[00m"));
        for at in sequences(sequences(0).rfind(resets).unwrap_or(0)) {
            self.pass(looks(&lines[at..]).unwrap_or_default());
        }
    }
}
