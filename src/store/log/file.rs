//! Writes one file of a log. Committed lines are appended. The live lines follow them, and are rewritten in place.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::view::{Checksum, LogView};
use crate::model::{LineNo, Span};
use crate::store::block::Block;
use crate::sys;

/// The index has a line about every so many bytes.
const STRIDE: u64 = 64 << 10;

/// How the last line of a log starts if lines are missing after it.
const STOPS: &str = "[pairtty: the log stops here: ";

/// How far back a log on a full disk may be cut, to make room for that line.
const GIVEN_UP_BYTES: u64 = 4 << 10;

/// The last bytes of the file at `path` before `end`, with their offset.
fn bytes_before(path: &Path, end: u64) -> io::Result<(u64, Vec<u8>)> {
    let (mut file, start, mut bytes) = (File::open(path)?, end.saturating_sub(GIVEN_UP_BYTES), Vec::new());
    file.seek(SeekFrom::Start(start))?;
    file.take(end - start).read_to_end(&mut bytes).map(|_| (start, bytes))
}

/// Writes the last line of a log at `end`, where a line starts. If the disk has no room for it, it takes the place of the
/// lines before. Returns how many lines and bytes that has cost.
fn write_stop(file: &mut File, path: &Path, end: u64, cause: &str) -> io::Result<(u64, u64)> {
    let line = format!("{STOPS}{cause}]\n");
    let mut write_at = |at| {
        file.seek(SeekFrom::Start(at))?;
        file.write_all(line.as_bytes()).and_then(|()| file.set_len(at + line.len() as u64))
    };
    let Err(error) = write_at(end) else { return Ok((0, 0)) };
    let (start, bytes) = bytes_before(path, end)?;
    let spare = bytes.len().checked_sub(line.len()).map(|spare| memchr::memrchr(b'\n', &bytes[..spare]));
    let Some(kept) = spare.and_then(|newline| newline.map(|at| at + 1).or((start == 0).then_some(0))) else {
        return file.set_len(end).and(Err(error));
    };
    write_at(start + kept as u64)?;
    Ok((memchr::memchr_iter(b'\n', &bytes[kept..]).count() as u64, (bytes.len() - kept) as u64))
}

/// Ends the log of a host that was killed with a line that says so, after its last whole one.
pub fn mark_abandoned(log: &Path) -> io::Result<()> {
    let path = &super::names::parts_of(log).pop().map_or(log.into(), |(_, part)| part);
    let mut file = File::options().write(true).open(path)?;
    let (start, bytes) = bytes_before(path, file.metadata()?.len())?;
    let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1);
    if bytes[..whole]
        .split_inclusive(|&byte| byte == b'\n')
        .next_back()
        .is_some_and(|last| last.starts_with(STOPS.as_bytes()))
    {
        return Ok(());
    }
    let mut end = start + bytes.len() as u64;
    if whole < bytes.len() {
        // Without room for the newline, the line that was cut goes.
        end =
            file.seek(SeekFrom::End(0)).and_then(|_| file.write_all(b"\n")).map_or(start + whole as u64, |()| end + 1);
    }
    write_stop(&mut file, path, end, "its host was killed, and the last lines may be missing").map(drop)
}

/// Whether there is a file at `path` with anything in it that someone may want.
pub(super) fn has_text(path: &Path) -> bool {
    let mut first = [0];
    File::open(path).and_then(|mut file| file.read_exact(&mut first)).is_ok_and(|()| first != [0])
}

#[derive(Debug)]
pub(super) struct LogFile {
    file: File,
    pub view: LogView,
}

impl LogFile {
    /// Starts the file at `path`, which must be `new` or is emptied, for the lines from `first` on.
    pub fn open(path: &Path, first: LineNo, new: bool) -> io::Result<Self> {
        let file = sys::fs::open_private(path, new)?;
        file.set_len(0)?;
        let (folder, name) = (path.parent().unwrap_or(path).into(), path.file_name().unwrap_or_default());
        Ok(Self {
            file,
            view: LogView { folder, file: name.to_string_lossy().into(), first, end: first, ..LogView::default() },
        })
    }

    /// Whether its path still leads to it, and nothing else has moved its lines.
    pub fn is_intact(&self) -> bool {
        let path = self.view.path();
        sys::fs::is_at(&self.file, &path) && File::open(path).is_ok_and(|named| self.view.describes(&named))
    }

    /// Appends as much of `block` as keeps the file within `max` bytes, and returns the rest. Lines that are missing before it
    /// get a notice, which gives the `cause` unless that is a slow disk.
    pub fn append<'a>(&mut self, block: Block<'a>, max: u64, cause: Option<&str>) -> io::Result<Block<'a>> {
        if !self.skip_to(block.first, block.offset, max, cause)? {
            return Ok(block);
        }
        // A rolling part takes a line of any length.
        let is_new_part = self.view.bytes == 0 && self.view.first != LineNo::FIRST;
        let least = if is_new_part { block.text.find('\n').map_or(0, |at| at as u64 + 1) } else { 0 };
        self.commit(block.text, max.max(least))?;
        Ok(block.from(self.view.end))
    }

    /// Fills the file up to `line`, which is at the transcript's byte `offset`. False if that doesn't fit.
    pub fn skip_to(&mut self, line: LineNo, offset: u64, max: u64, cause: Option<&str>) -> io::Result<bool> {
        if let Some(hole) = Span::between(self.view.end, line) {
            let cause = cause.unwrap_or("the disk was too slow");
            let notice = format!("[pairtty: lines {hole} are missing, since {cause}]\n");
            if self.view.bytes + notice.len() as u64 + line.since(hole.first) > max {
                return Ok(false);
            }
            self.view.holes.retain(|earlier| earlier.first < hole.first);
            self.view.holes.push(hole);
            self.commit(&notice, max)?;
            while self.view.end < line {
                self.commit(&"\n".repeat(line.since(self.view.end).min(STRIDE) as usize), max)?;
            }
        }
        self.view.lead = offset.saturating_sub(self.view.bytes);
        Ok(true)
    }

    fn commit(&mut self, text: &str, max: u64) -> io::Result<()> {
        let lines = &text.as_bytes()[..self.write(text, max)?];
        let view = &mut self.view;
        if view.bytes >= view.indexed(|_, _| true).1 + STRIDE {
            view.index.lock().push((view.end, view.bytes));
        }
        view.end += memchr::memchr_iter(b'\n', lines).count() as u64;
        view.bytes += lines.len() as u64;
        view.checksum = if lines.is_empty() { view.checksum } else { Some(Checksum::of(lines)) };
        Ok(())
    }

    /// Writes as many lines of `text` after the committed ones as fit in `max`, and returns their size.
    fn write(&mut self, text: &str, max: u64) -> io::Result<usize> {
        let room = usize::try_from(max.saturating_sub(self.view.bytes)).unwrap_or(usize::MAX).min(text.len());
        let lines = memchr::memrchr(b'\n', &text.as_bytes()[..room]).map_or(0, |at| at + 1);
        self.file.seek(SeekFrom::Start(self.view.bytes))?;
        self.file.write_all(&text.as_bytes()[..lines])?;
        Ok(lines)
    }

    /// Makes the file end with the `live` lines, as far as they fit in `max`.
    pub fn show(&mut self, live: &str, max: u64) -> io::Result<()> {
        let lines = self.write(live, max)?;
        self.file.set_len(self.view.bytes + lines as u64)
    }

    /// Ends the file with a line that gives `cause`.
    pub fn stop(&mut self, cause: &str) -> io::Result<()> {
        let (path, view) = (self.view.path(), &mut self.view);
        let (lines, bytes) = write_stop(&mut self.file, &path, view.bytes, cause)?;
        if bytes > 0 {
            (view.end, view.bytes, view.checksum) = (view.end.back(lines), view.bytes - bytes, None);
            view.index.lock().retain(|&(line, _)| line <= view.end);
            view.checksum = Some(Checksum::of(&bytes_before(&path, view.bytes)?.1));
        }
        Ok(())
    }
}
