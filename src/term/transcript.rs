//! Rows in, numbered logical lines out. It knows text only, not cells or escape sequences.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::mask::{AROUND_BYTES, Context, Masker};
use super::seen;
use crate::model::limits::LINE_BYTES;
use crate::model::{LineNo, Position};

/// The most that is committed between two calls of [`Transcript::take`]. Seven bytes can fill a screen and clear it.
const FRESH_BYTES: usize = 4 << 20;
const OVERFLOW: &str = "[pairtty: screens were filled and cleared too fast to be recorded]";

/// Committed lines, which never change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chunk {
    pub first: LineNo,
    /// Bytes of the transcript before `first`.
    pub offset: u64,
    pub count: u64,
    /// Each line ends with a newline.
    pub text: String,
}

impl Chunk {
    /// The line after its last.
    pub fn end(&self) -> LineNo {
        self.first + self.count
    }
}

/// The lines that are still on the screen, and may yet change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Live {
    pub first: LineNo,
    /// Bytes of the transcript before `first`.
    pub offset: u64,
    /// Without trailing blanks, but for the last one, which keeps those up to the cursor.
    pub lines: Vec<String>,
    /// The cursor's line, which is the one after the last if it is empty.
    pub cursor_line: LineNo,
    /// The cursor's place in that line, in bytes.
    pub cursor_byte: usize,
}

impl Live {
    /// The line after the transcript's last.
    pub fn end(&self) -> LineNo {
        self.first + self.lines.len() as u64
    }

    /// The cursor's line up to the cursor.
    pub fn before_cursor(&self) -> &str {
        let line = self.lines.get(self.cursor_line.since(self.first) as usize);
        line.map_or("", |line| &line[..line.floor_char_boundary(self.cursor_byte)])
    }

    /// The position of a reader that has seen all of this, and the `rows` of a full-screen program.
    pub fn position(&self, rows: &[String]) -> Position {
        Position {
            base: self.first,
            marks: self.lines.iter().map(|line| seen::mark(line)).collect(),
            rows: rows.iter().map(|row| seen::row_hash(row)).collect(),
            given: Vec::new(),
        }
    }
}

/// Joins rows into lines.
#[derive(Default)]
pub struct Transcript {
    /// Lines committed since the last [`Self::take`].
    fresh: Chunk,
    /// The start of a line whose first rows have scrolled off.
    open: String,
    pub masker: Masker,
    /// How many bytes of `fresh` are masked, which is done in bulk, and what those have begun.
    masked: usize,
    context: Context,
    full: bool,
}

impl Transcript {
    /// Whether rows are being dropped, which its last line then says.
    pub fn is_full(&mut self) -> bool {
        if self.fresh.text.len() > FRESH_BYTES && !std::mem::replace(&mut self.full, true) {
            self.close();
            push_line(&mut self.fresh, OVERFLOW);
        }
        self.full
    }

    /// Adds a row that has left the screen. A `wrapped` one is continued by the next.
    pub fn commit(&mut self, row: &str, wrapped: bool) {
        if self.is_full() {
            return;
        } else if self.open.is_empty() && !wrapped {
            return push_line(&mut self.fresh, row);
        }
        self.open.push_str(row);
        self.cut_open(false);
        if !wrapped {
            self.close();
        }
    }

    fn cut_open(&mut self, is_whole: bool) {
        while let Some(cut) = next_cut(&self.open, is_whole, &self.masker) {
            push_line(&mut self.fresh, &self.open[..cut]);
            self.open.drain(..cut);
        }
    }

    /// Adds `count` whole lines, which have no trailing blanks, while none is open.
    pub fn commit_lines(&mut self, lines: &str, count: usize) {
        if !self.is_full() {
            self.fresh.text.push_str(lines);
            self.fresh.count += count as u64;
        }
    }

    /// Ends the line that is open, if one is.
    pub fn close(&mut self) {
        self.cut_open(true);
        if !self.open.is_empty() {
            push_line(&mut self.fresh, &self.open);
            self.open.clear();
            self.open.shrink_to(4 << 10);
        }
    }

    /// Masks the lines that were committed since the last call. What follows needs that done.
    pub fn settle(&mut self) {
        if let Cow::Owned(masked) = self.masker.lines(&self.fresh.text[self.masked..], &mut self.context) {
            self.fresh.text.replace_range(self.masked.., &masked);
        }
        self.masked = self.fresh.text.len();
    }

    /// What the committed lines mean for the masking of those below.
    pub fn context(&self) -> Context {
        self.context.clone()
    }

    /// Tells of the terminal's width, for the lines from now on.
    pub fn set_width(&mut self, width: u16) {
        self.settle();
        self.context.width = width.into();
    }

    /// Hands over the lines committed since the last call.
    pub fn take(&mut self) -> Option<Chunk> {
        self.settle();
        (self.masked, self.full) = (0, false);
        let next = Chunk { first: self.fresh.end(), offset: self.offset(), ..Chunk::default() };
        (self.fresh.count > 0).then(|| std::mem::replace(&mut self.fresh, next))
    }

    /// The number of the first line that isn't committed, and the end of what has scrolled off of it.
    pub fn open_line(&self) -> (LineNo, &str) {
        const SHOWN_BYTES: usize = 4 << 10;
        (self.fresh.end(), &self.open[self.open.ceil_char_boundary(self.open.len().saturating_sub(SHOWN_BYTES))..])
    }

    /// Whether the open line can grow by `bytes` without being cut.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.open.len() + bytes <= LINE_BYTES
    }

    fn offset(&self) -> u64 {
        self.fresh.offset + self.fresh.text.len() as u64
    }

    /// Starts the live lines, to which the screen's rows are then added.
    pub fn live(&self) -> LiveRows<'_> {
        let first = self.fresh.end();
        LiveRows {
            live: Live { first, offset: self.offset(), cursor_line: first, ..Live::default() },
            open: self.open.clone(),
            masker: &self.masker,
            context: self.context(),
        }
    }
}

/// Where a `line` that is too long is cut. Until it `is_whole`, enough of it must be there to see a secret at that place.
fn next_cut(line: &str, is_whole: bool, masker: &Masker) -> Option<usize> {
    (line.len() > LINE_BYTES + if is_whole { 0 } else { AROUND_BYTES }).then(|| masker.cut(line, LINE_BYTES))
}

fn push_line(chunk: &mut Chunk, line: &str) {
    chunk.text.push_str(line.trim_end_matches(' '));
    chunk.text.push('\n');
    chunk.count += 1;
}

/// Builds [`Live`] from a screen's rows, joining them as [`Transcript::commit`] will.
pub struct LiveRows<'a> {
    live: Live,
    open: String,
    masker: &'a Masker,
    context: Context,
}

impl LiveRows<'_> {
    /// Adds a row; `cursor` is the cursor's byte in it, if it is there.
    pub fn push(&mut self, row: &str, wrapped: bool, cursor: Option<usize>) {
        if let Some(byte) = cursor {
            (self.live.cursor_line, self.live.cursor_byte) = (self.live.end(), self.open.len() + byte);
        }
        self.open.push_str(row);
        while let Some(cut) = next_cut(&self.open, true, self.masker) {
            if self.live.cursor_line == self.live.end() && self.live.cursor_byte > cut {
                self.live.cursor_line += 1;
                self.live.cursor_byte -= cut;
            }
            self.live.lines.push(self.open.drain(..cut).collect());
        }
        if !wrapped {
            self.live.lines.push(std::mem::take(&mut self.open));
        }
    }

    pub fn cursor_line(&self) -> LineNo {
        self.live.cursor_line
    }

    pub fn finish(mut self) -> Live {
        if !self.open.is_empty() {
            self.live.lines.push(self.open);
        }
        let mut live = self.live;
        let cursor = live.cursor_line.since(live.first) as usize;
        for (at, line) in live.lines.iter_mut().enumerate() {
            line.truncate(line.trim_end_matches(' ').len());
            self.masker.line(line, at == cursor, &mut self.context, (at == cursor).then_some(&mut live.cursor_byte));
        }
        while live.lines.len() > cursor && live.lines.last().is_some_and(String::is_empty) {
            live.lines.pop();
        }
        if let Some([last]) = live.lines.get_mut(cursor..) {
            last.extend(std::iter::repeat_n(' ', live.cursor_byte.saturating_sub(last.len())));
        }
        live
    }
}
