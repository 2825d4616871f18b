//! Compares a line with what a reader has had of it.

use crate::model::{Given, LineNo, Mark, Position};

/// How a line differs from what the reader has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    None,
    /// The reader has it up to this byte.
    Grew(usize),
    Rewritten,
    New,
}

/// FNV-1a. Positions cross the socket between releases, so the hash must never change, which the
/// standard library's does not promise.
fn hash(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// What to remember of `line`.
pub fn mark(line: &str) -> Mark {
    let text = line.trim_end_matches(' ');
    Mark { len: text.len(), blanks: line.len() - text.len(), hash: hash(text.as_bytes()) }
}

/// What to remember of a full-screen program's row.
pub fn row_hash(row: &str) -> u32 {
    mark(row).hash
}

/// How line `number`, which now reads `line`, has changed since `position`.
pub fn change(position: &Position, number: LineNo, line: &str) -> Change {
    let has_it = |given: &Given| number >= given.from && change(&given.until, number, line) == Change::None;
    if number < position.base || position.given.iter().any(has_it) {
        return Change::None;
    }
    let Some(mark) = position.marks.get(number.since(position.base) as usize) else {
        return Change::New;
    };
    let Some((_, rest)) = line.split_at_checked(mark.len).filter(|(had, _)| hash(had.as_bytes()) == mark.hash) else {
        return Change::Rewritten;
    };
    match rest.find(|c| c != ' ') {
        None => Change::None,
        // Text where the reader was given a blank, or on a line that it saw empty.
        Some(blanks) if blanks < mark.blanks || mark.len == 0 => Change::Rewritten,
        Some(_) => Change::Grew(mark.len + mark.blanks),
    }
}
