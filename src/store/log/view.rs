//! Reads a log's committed lines by their numbers.

use parking_lot::Mutex;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{LineNo, Span, stable_hash};
use crate::store::block::Block;

/// The log is read in pieces that stay in the processor's cache.
const PIECE: u64 = 64 << 10;

/// So many of the last committed bytes show whether a file is still the one that was written.
const CHECKED_BYTES: usize = 64;

/// The size and the hash of those bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Checksum(usize, u64);

impl Checksum {
    pub(super) fn of(committed: &[u8]) -> Self {
        let last = &committed[committed.len().saturating_sub(CHECKED_BYTES)..];
        Self(last.len(), stable_hash(last))
    }
}

/// Where a log's committed lines are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LogView {
    /// Not stored, so that a home folder can be moved.
    #[serde(skip)]
    pub(super) folder: PathBuf,
    pub(super) file: String,
    /// The file's first line, and the line after its last committed one.
    #[serde(default)]
    pub(super) first: LineNo,
    pub(super) end: LineNo,
    /// The size of its committed lines, and how many more bytes the transcript has before their end.
    pub(super) bytes: u64,
    #[serde(default)]
    pub(super) lead: u64,
    pub(super) checksum: Option<Checksum>,
    /// Some lines, each with its offset in the file. All views of a file share it.
    pub(super) index: Arc<Mutex<Vec<(LineNo, u64)>>>,
    /// Lines that were not stored. The file has a notice and empty lines in their place.
    pub(super) holes: Vec<Span>,
    /// The rolling parts that follow it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) parts: Vec<LogView>,
}

fn read_at(mut file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(buffer))
}

impl LogView {
    /// The view of a `log` that no host has described, with its rolling `parts`. It takes one pass over the files.
    pub(in crate::store) fn of_files(log: &Path, parts: &[u64]) -> Self {
        let mut view = Self::of_file(log, LineNo::FIRST, parts.first().copied().map(LineNo));
        for (at, &first) in parts.iter().enumerate() {
            let (path, next) = (log.with_added_extension(first.to_string()), parts.get(at + 1).copied().map(LineNo));
            view.parts.push(Self { lead: view.size(), ..Self::of_file(&path, LineNo(first), next) });
        }
        view
    }

    /// Of one file, whose lines end where the `next` file's begin, if not before.
    fn of_file(path: &Path, first: LineNo, next: Option<LineNo>) -> Self {
        let (folder, file) = (path.parent().unwrap_or(path).into(), path.file_name().unwrap_or_default());
        let mut view = Self { folder, file: file.to_string_lossy().into(), first, end: first, ..Self::default() };
        let (Ok(mut file), mut piece, mut offset) = (File::open(path), vec![0; PIECE as usize], 0) else { return view };
        while let Ok(count @ 1..) = file.read(&mut piece) {
            view.index.lock().push((view.end, view.bytes));
            let room = next.map_or(usize::MAX, |next| next.since(view.end) as usize);
            for newline in memchr::memchr_iter(b'\n', &piece[..count]).take(room) {
                (view.end, view.bytes) = (view.end + 1, offset + newline as u64 + 1);
            }
            offset += count as u64;
        }
        view
    }

    /// The transcript's size up to its end.
    pub(in crate::store) fn size(&self) -> u64 {
        let last = self.parts.last().unwrap_or(self);
        last.lead + last.bytes
    }

    pub(in crate::store) fn path(&self) -> PathBuf {
        self.folder.join(&self.file)
    }

    pub(in crate::store) fn move_to(&mut self, folder: &Path) {
        self.folder = folder.into();
        self.parts.iter_mut().for_each(|part| part.move_to(folder));
    }

    fn files(&self) -> impl DoubleEndedIterator<Item = &Self> {
        std::iter::once(self).chain(&self.parts)
    }

    /// The line after the last committed one.
    pub fn end(&self) -> LineNo {
        self.parts.last().unwrap_or(self).end
    }

    /// Whether each line's offset in the transcript is known.
    pub(in crate::store) fn has_offsets(&self) -> bool {
        self.files().all(|file| file.holes.is_empty())
    }

    /// A line that starts at the transcript's byte `offset`, or not long before.
    pub(in crate::store) fn line_before(&self, offset: u64) -> LineNo {
        let file = self.files().rfind(|file| file.lead <= offset).unwrap_or(self);
        file.indexed(|_, at| file.lead + at <= offset).0
    }

    /// The last line in the index that is `early` enough, with its offset.
    pub(super) fn indexed(&self, early: impl Fn(LineNo, u64) -> bool) -> (LineNo, u64) {
        let index = self.index.lock();
        let count = index.partition_point(|&(line, offset)| line <= self.end && early(line, offset));
        index[..count].last().copied().unwrap_or((self.first, 0))
    }

    /// Whether the lines of `file` are where they were written. One that was emptied just before a write starts with NULs.
    pub(super) fn describes(&self, file: &File) -> bool {
        let size = self.checksum.map_or(1, |checksum| checksum.0.min(CHECKED_BYTES));
        let (mut first, mut last) = ([0], vec![0; size]);
        self.bytes == 0
            || (read_at(file, 0, &mut first).is_ok_and(|()| first != [0])
                && read_at(file, self.bytes.saturating_sub(size as u64), &mut last).is_ok()
                && self.checksum.is_none_or(|checksum| checksum == Checksum::of(&last)))
    }

    /// Gives `visit` the lines from about `from` on. It gives none of a file that is gone, cut or rewritten.
    pub(in crate::store) fn blocks(
        &self,
        from: LineNo,
        mut visit: impl FnMut(Block<'_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.files().filter(|file| from < file.end).try_for_each(|file| file.own_blocks(from, &mut visit))
    }

    fn own_blocks(&self, from: LineNo, visit: &mut impl FnMut(Block<'_>) -> ControlFlow<()>) -> ControlFlow<()> {
        let (mut first, mut offset) = self.indexed(|line, _| line <= from);
        let Ok(file) = File::open(self.path()) else { return ControlFlow::Continue(()) };
        let (mut buffer, mut filled) = (Vec::new(), 0);
        loop {
            // One line may take many pieces.
            buffer.resize(if filled < buffer.len() { buffer.len() } else { filled + PIECE as usize }, 0);
            let at = offset + filled as u64;
            let room = ((buffer.len() - filled) as u64).min(self.bytes.saturating_sub(at)) as usize;
            if room == 0 || read_at(&file, at, &mut buffer[filled..filled + room]).is_err() || !self.describes(&file) {
                return ControlFlow::Continue(());
            }
            filled += room;
            let Some(whole) = memchr::memrchr(b'\n', &buffer[..filled]).map(|at| at + 1) else { continue };
            let lines = &buffer[..whole];
            let text = simdutf8::basic::from_utf8(lines).map_or_else(|_| String::from_utf8_lossy(lines), Into::into);
            let count = memchr::memchr_iter(b'\n', lines).count() as u64;
            let block = Block { first, count, offset: self.lead + offset, text: &text };
            let mut rest = block;
            for hole in &self.holes {
                visit(rest.before(hole.first))?;
                rest = rest.from(hole.last + 1);
            }
            visit(rest)?;
            (first, offset) = (block.end(), offset + whole as u64);
            buffer.copy_within(whole..filled, 0);
            filled -= whole;
        }
    }
}
