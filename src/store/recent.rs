//! The latest committed lines, in memory.

use std::collections::VecDeque;
use std::sync::Arc;

use super::block::Block;
use crate::model::LineNo;
use crate::term::Chunk;

/// Smaller chunks are merged, so that a line at a time doesn't cost a chunk at a time.
const MERGED_BYTES: usize = 16 << 10;

/// How far memory may grow past its size for a wait that has fallen behind, or a log that can't be written.
const SLACK_BYTES: usize = 3 << 20;

/// The same for a log that is being written, whose thread may only lack the processor for a moment.
const WRITING_SLACK_BYTES: usize = 16 << 20;

/// The latest chunks of a transcript.
#[derive(Debug)]
pub struct Recent {
    chunks: VecDeque<Arc<Chunk>>,
    bytes: usize,
    size: usize,
}

impl Recent {
    /// Keeps about `size` bytes.
    pub fn new(size: usize) -> Self {
        Self { chunks: VecDeque::new(), bytes: 0, size }
    }

    pub fn push(&mut self, mut chunk: Chunk) {
        self.bytes += chunk.text.len();
        match self.chunks.back_mut() {
            Some(last) if last.text.len() + chunk.text.len() <= MERGED_BYTES.min(self.size) => {
                let last = Arc::make_mut(last);
                last.text.push_str(&chunk.text);
                last.count += chunk.count;
            }
            _ => {
                chunk.text.shrink_to_fit();
                self.chunks.push_back(Arc::new(chunk));
            }
        }
    }

    /// Drops the oldest chunks that are beyond its size. Those from line `needed` on, and from the one that the log is
    /// `writing`, are spared while the slack lasts.
    pub fn trim(&mut self, needed: Option<LineNo>, writing: Option<LineNo>) {
        while let Some(oldest) = self.chunks.front() {
            let slack = |from: Option<LineNo>, bytes| from.filter(|&from| oldest.end() > from).map_or(0, |_| bytes);
            let left = self.bytes - oldest.text.len();
            if left < self.size.max(slack(needed, SLACK_BYTES)).max(slack(writing, WRITING_SLACK_BYTES)) {
                break;
            }
            self.bytes = left;
            self.chunks.pop_front();
        }
    }

    /// Drops the chunks that have only lines before `line`.
    pub fn drop_before(&mut self, line: LineNo) {
        while self.chunks.front().is_some_and(|oldest| oldest.end() <= line) {
            self.bytes -= self.chunks.pop_front().map_or(0, |oldest| oldest.text.len());
        }
    }

    /// Drops every line before `line`.
    pub fn cut_before(&mut self, line: LineNo) {
        self.drop_before(line);
        if let Some(oldest) = self.chunks.front_mut() {
            let Block { first, count, offset, text } = Block::of(oldest).from(line);
            self.bytes -= oldest.text.len() - text.len();
            *oldest = Arc::new(Chunk { first, count, offset, text: text.into() });
        }
    }

    /// The chunks that hold lines from `line` on.
    pub fn from(&self, line: LineNo) -> Vec<Arc<Chunk>> {
        self.chunks.range(self.chunks.partition_point(|chunk| chunk.end() <= line)..).cloned().collect()
    }
}
