//! Consecutive lines of a transcript, wherever they are kept.

use crate::model::LineNo;
use crate::term::Chunk;

/// Each line ends with a newline.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub first: LineNo,
    pub count: u64,
    /// Bytes of the transcript before them.
    pub offset: u64,
    pub text: &'a str,
}

impl<'a> Block<'a> {
    pub fn of(chunk: &'a Chunk) -> Self {
        Self { first: chunk.first, count: chunk.count, offset: chunk.offset, text: &chunk.text }
    }

    pub fn end(self) -> LineNo {
        self.first + self.count
    }

    /// How many of its lines, and of its bytes, come before `line`.
    fn cut(self, line: LineNo) -> (u64, usize) {
        let count = line.since(self.first).min(self.count);
        let last = (count > 0 && count < self.count)
            .then(|| memchr::memchr_iter(b'\n', self.text.as_bytes()).nth(count as usize - 1))
            .flatten();
        (count, last.map_or(if count == 0 { 0 } else { self.text.len() }, |at| at + 1))
    }

    pub fn before(self, line: LineNo) -> Self {
        let (count, bytes) = self.cut(line);
        Self { count, text: &self.text[..bytes], ..self }
    }

    pub fn from(self, line: LineNo) -> Self {
        let (count, bytes) = self.cut(line);
        Self {
            first: self.first + count,
            count: self.count - count,
            offset: self.offset + bytes as u64,
            text: &self.text[bytes..],
        }
    }

    pub fn lines(self) -> impl Iterator<Item = (LineNo, &'a str)> {
        (self.first.0..).map(LineNo).zip(self.text.split_terminator('\n'))
    }
}
