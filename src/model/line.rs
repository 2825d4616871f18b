//! Places in a transcript.

use std::fmt;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

/// The number of a transcript line, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LineNo(pub u64);

impl LineNo {
    pub const FIRST: Self = Self(1);

    /// The line `count` before this one, or the first.
    pub fn back(self, count: u64) -> Self {
        Self(self.0.saturating_sub(count).max(1))
    }

    /// How many lines after `earlier` this one is; 0 if it isn't later.
    pub fn since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl Default for LineNo {
    fn default() -> Self {
        Self::FIRST
    }
}

impl Add<u64> for LineNo {
    type Output = Self;

    fn add(self, count: u64) -> Self {
        Self(self.0.saturating_add(count))
    }
}

impl AddAssign<u64> for LineNo {
    fn add_assign(&mut self, count: u64) {
        *self = *self + count;
    }
}

impl fmt::Display for LineNo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A run of lines, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub first: LineNo,
    pub last: LineNo,
}

impl Span {
    /// The lines from `first` up to, but without, `end`, if there are any.
    pub fn between(first: LineNo, end: LineNo) -> Option<Self> {
        (first < end).then(|| Self { first, last: end.back(1) })
    }

    /// Grows `span` to end at `line`, or starts it there.
    pub fn extend(span: &mut Option<Self>, line: LineNo) {
        span.get_or_insert(Self { first: line, last: line }).last = line;
    }

    pub fn contains(self, line: LineNo) -> bool {
        (self.first..=self.last).contains(&line)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.first, self.last)
    }
}

/// What a reader remembers of a line that could still change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// Bytes of the line, without its trailing blanks.
    pub len: usize,
    /// The trailing blanks that were given with it.
    pub blanks: usize,
    /// Hash of the first `len` bytes.
    pub hash: u32,
}

/// What a reader has seen. The reader keeps it, so a host needs no memory of its readers, and a
/// call that is cancelled moves nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The first line that was still live; all before it were committed, and seen.
    pub base: LineNo,
    /// The live lines, from `base` on.
    pub marks: Vec<Mark>,
    /// Hashes of the rows of a full-screen program, if one was up.
    pub rows: Vec<u32>,
    /// The later lines that runs have given it, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub given: Vec<Given>,
}

/// Lines that a reader has had out of order: those from `from` on that a reader at `until` has seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Given {
    pub from: LineNo,
    pub until: Position,
}

impl Position {
    /// The position of a reader that has seen nothing from `line` on.
    pub fn before(line: LineNo) -> Self {
        Self { base: line, ..Self::default() }
    }

    /// The same, for a reader that is concerned with nothing before `line`.
    pub fn starting_at(mut self, line: LineNo) -> Self {
        self.marks.drain(..self.marks.len().min(line.since(self.base) as usize));
        Self { base: self.base.max(line), ..self }
    }

    /// The first line that the reader has never seen.
    pub fn end(&self) -> LineNo {
        self.base + self.marks.len() as u64
    }
}
