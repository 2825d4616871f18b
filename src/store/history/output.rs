//! Searches the files of a log as they are, which takes no index and no host.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use regex::bytes::{Regex, RegexBuilder};

use crate::model::{Error, LineNo, Result};
use crate::store::grep::suits_blocks;
use crate::term::regex;

/// A file is read in pieces that stay in the processor's cache.
const PIECE: usize = 128 << 10;

/// How much of a line is shown, around its match.
const SHOWN_BYTES: usize = 200;

/// One thread's pattern and buffer.
#[derive(Clone)]
pub(super) struct Searcher {
    regex: Regex,
    suits_blocks: bool,
    buffer: Vec<u8>,
}

impl Searcher {
    pub fn new(pattern: &str) -> Result<Self> {
        regex("grep", pattern)?;
        let regex = RegexBuilder::new(pattern).multi_line(true).build();
        let regex = regex.map_err(|error| Error::failed("compile grep", error))?;
        Ok(Self { regex, suits_blocks: suits_blocks(pattern), buffer: Vec::new() })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text.as_bytes())
    }

    /// False only if none of these lines matches.
    pub fn may_be_in(&self, lines: &[u8]) -> bool {
        !self.suits_blocks || self.regex.is_match(lines)
    }

    /// Gives `found` each line that matches, and a way to its text. The file starts with the line `first`.
    pub fn search(
        &mut self,
        path: &Path,
        mut first: LineNo,
        give_up: &dyn Fn() -> bool,
        found: &mut dyn FnMut(LineNo, &dyn Fn() -> String),
    ) -> io::Result<()> {
        let (mut file, mut filled) = (File::open(path)?, 0);
        loop {
            // One line may take many pieces.
            if filled == self.buffer.len() {
                self.buffer.resize(filled + PIECE, 0);
            }
            let count = file.read(&mut self.buffer[filled..])?;
            filled += count;
            if count > 0 && filled < self.buffer.len() {
                continue;
            }
            let last_newline = || memchr::memrchr(b'\n', &self.buffer[..filled]).map_or(0, |at| at + 1);
            let whole = if count == 0 { filled } else { last_newline() };
            let counted = self.search_block(&self.buffer[..whole], &mut first, found);
            if count == 0 {
                return Ok(());
            } else if give_up() {
                return Err(io::ErrorKind::TimedOut.into());
            }
            first += memchr::memchr_iter(b'\n', &self.buffer[counted..whole]).count() as u64;
            self.buffer.copy_within(whole..filled, 0);
            filled -= whole;
        }
    }

    /// Moves `line` on as far as it has had to count, and returns the offset of that.
    fn search_block(
        &self,
        block: &[u8],
        line: &mut LineNo,
        found: &mut dyn FnMut(LineNo, &dyn Fn() -> String),
    ) -> usize {
        let mut at = 0;
        while at < block.len() {
            let hit = if self.suits_blocks { self.regex.find_at(block, at).map(|hit| hit.start()) } else { Some(at) };
            let Some(hit) = hit else { break };
            let start = memchr::memrchr(b'\n', &block[at..hit]).map_or(at, |newline| at + newline + 1);
            if start == block.len() {
                break;
            }
            let end = memchr::memchr(b'\n', &block[hit..]).map_or(block.len(), |newline| hit + newline);
            *line += memchr::memchr_iter(b'\n', &block[at..start]).count() as u64;
            if let Some(own) = self.regex.find(&block[start..end]) {
                found(*line, &|| shown(&block[start..end], own.start()));
            }
            (*line, at) = (*line + 1, block.len().min(end + 1));
        }
        at
    }
}

/// The part of `line` around the byte `found`.
fn shown(line: &[u8], found: usize) -> String {
    let text = String::from_utf8_lossy(line);
    let start =
        text.floor_char_boundary(if text.len() > SHOWN_BYTES { found.saturating_sub(SHOWN_BYTES / 4) } else { 0 });
    let end = text.floor_char_boundary(start + SHOWN_BYTES);
    let [before, after] = [start > 0, end < text.len()].map(|is_cut| if is_cut { "…" } else { "" });
    format!("{before}{}{after}", &text[start..end])
}
