//! A session's log: plain text, in which line N is line N of the transcript.
//!
//! Committed lines are appended. The live lines follow them, and are rewritten in place.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Home;
use super::snapshot::Block;
use crate::model::{Error, LineNo, Name, Result, Span};
use crate::sys::{self, lock};
use crate::term::{Chunk, Live};

/// The index has a line about every so many bytes.
const STRIDE: u64 = 64 << 10;

/// The log is read in pieces that stay in the processor's cache.
const PIECE: u64 = 64 << 10;

/// A log with so many holes is given up.
const HOLES: usize = 64;

/// How the last line of a log starts if lines are missing after it.
const STOPS: &str = "[pairtty: the log stops here: ";

/// How far back a log on a full disk may be cut, to make room for that line.
const GIVEN_UP_BYTES: u64 = 4 << 10;

/// For the name of a log, an audit or a recording: its session's name, and the part that all three share.
pub(super) fn session_of(file: &str) -> Option<(&str, &str)> {
    const TIME: &str = "-00000000-000000";
    let stem = [".log", ".audit.jsonl", ".cast"].iter().find_map(|extension| file.strip_suffix(extension))?;
    let (name, time) = stem.split_at_checked(stem.len().checked_sub(TIME.len())?)?;
    (time.replace(|c: char| c.is_ascii_digit(), "0") == TIME).then_some((name, stem))
}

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
pub(super) fn mark_abandoned(path: &Path) -> io::Result<()> {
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

/// Where a log's committed lines are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LogView {
    /// Not stored, so that a home folder can be moved.
    #[serde(skip)]
    pub(super) folder: PathBuf,
    file: String,
    /// The line after its last committed one.
    pub end: LineNo,
    /// The size of its committed lines.
    bytes: u64,
    /// Some lines, each with its offset in the file. It only grows, so all views of a log share it.
    index: Arc<Mutex<Vec<(LineNo, u64)>>>,
    /// Lines that the disk was too slow for. The file has a notice and empty lines in their place.
    pub(super) holes: Vec<Span>,
}

impl LogView {
    /// The last line in the index that is `early` enough, with its offset.
    pub(super) fn indexed(&self, early: impl Fn(LineNo, u64) -> bool) -> (LineNo, u64) {
        let index = lock(&self.index);
        let count = index.partition_point(|&(line, offset)| line <= self.end && early(line, offset));
        index[..count].last().copied().unwrap_or_default()
    }

    /// Gives `visit` the lines from about `from` on. If the file is gone or cut, it gives fewer.
    pub(super) fn blocks(&self, from: LineNo, mut visit: impl FnMut(Block<'_>) -> ControlFlow<()>) -> ControlFlow<()> {
        let (mut first, mut offset) = self.indexed(|line, _| line <= from);
        let opened = File::open(self.folder.join(&self.file));
        let Ok(mut file) = opened.and_then(|mut file| file.seek(SeekFrom::Start(offset)).map(|_| file)) else {
            return ControlFlow::Continue(());
        };
        let mut left = self.bytes.saturating_sub(offset);
        let (mut buffer, mut filled) = (Vec::new(), 0);
        loop {
            // One line may take many pieces.
            buffer.resize(if filled < buffer.len() { buffer.len() } else { filled + PIECE as usize }, 0);
            let room = ((buffer.len() - filled) as u64).min(left) as usize;
            let Ok(read @ 1..) = file.read(&mut buffer[filled..filled + room]) else { break };
            (left, filled) = (left - read as u64, filled + read);
            let Some(whole) = memchr::memrchr(b'\n', &buffer[..filled]).map(|at| at + 1) else { continue };
            let lines = &buffer[..whole];
            let text = simdutf8::basic::from_utf8(lines).map_or_else(|_| String::from_utf8_lossy(lines), Into::into);
            let block = Block { first, count: memchr::memchr_iter(b'\n', lines).count() as u64, offset, text: &text };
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
        ControlFlow::Continue(())
    }
}

/// Writes a log.
#[derive(Debug)]
pub struct Log {
    file: File,
    view: LogView,
    max: u64,
}

impl Log {
    /// Makes `log/NAME-YYYYMMDD-HHMMSS.log`, which will stop at `max` bytes.
    pub fn create(home: &Home, name: &Name, max: u64) -> Result<Self> {
        let now = Timestamp::now();
        let mut time = now + SignedDuration::from_secs(sys::clock::utc_offset(now.as_second()).into());
        loop {
            let view = LogView {
                folder: home.logs(),
                file: format!("{}-{}.log", super::home::file(name), time.strftime("%Y%m%d-%H%M%S")),
                ..LogView::default()
            };
            match sys::fs::open_private(&view.folder.join(&view.file), true) {
                Ok(file) => return Ok(Self { file, view, max }),
                // An earlier session of this name started within the same second.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => time += SignedDuration::from_secs(1),
                Err(error) => {
                    let act = format_args!("make a log in {}", view.folder.display());
                    return Err(Error::failed(act, format_args!("{error}; mend that, or start with --no-log")));
                }
            }
        }
    }

    pub fn path(&self) -> PathBuf {
        self.view.folder.join(&self.view.file)
    }

    pub fn view(&self) -> &LogView {
        &self.view
    }

    /// Appends the lines of `chunk` that the log lacks. After an error, call only [`Self::stop`].
    pub fn append(&mut self, chunk: &Chunk) -> io::Result<()> {
        if let Some(hole) = Span::between(self.view.end, chunk.first) {
            if self.view.holes.len() == HOLES {
                return Err(io::Error::other("the disk is too slow"));
            }
            self.view.holes.push(hole);
            self.commit(&format!("[pairtty: lines {hole} were not stored, since the disk was too slow]\n"))?;
            while self.view.end < chunk.first {
                self.commit(&"\n".repeat(chunk.first.since(self.view.end).min(STRIDE) as usize))?;
            }
        }
        self.commit(Block::of(chunk).from(self.view.end).text)
    }

    fn commit(&mut self, text: &str) -> io::Result<()> {
        let lines = self.write(text)?;
        let view = &mut self.view;
        if view.bytes >= view.indexed(|_, _| true).1 + STRIDE {
            lock(&view.index).push((view.end, view.bytes));
        }
        view.end += memchr::memchr_iter(b'\n', &text.as_bytes()[..lines]).count() as u64;
        view.bytes += lines as u64;
        if lines < text.len() {
            return Err(io::Error::other(format!("it has reached --log-max ({} bytes)", self.max)));
        }
        Ok(())
    }

    /// Writes as many lines of `text` as fit after the committed ones, and returns their size.
    fn write(&mut self, text: &str) -> io::Result<usize> {
        let room = usize::try_from(self.max - self.view.bytes).unwrap_or(usize::MAX).min(text.len());
        let lines = memchr::memrchr(b'\n', &text.as_bytes()[..room]).map_or(0, |at| at + 1);
        self.file.seek(SeekFrom::Start(self.view.bytes))?;
        self.file.write_all(&text.as_bytes()[..lines])?;
        Ok(lines)
    }

    /// Makes the file end with `live`, which must follow the last chunk appended.
    pub fn show(&mut self, live: &Live) -> io::Result<()> {
        let text: String = live.lines.iter().flat_map(|line| [line.trim_end_matches(' '), "\n"]).collect();
        let lines = self.write(&text)?;
        self.file.set_len(self.view.bytes + lines as u64)
    }

    /// Ends the log with a line that says why. False if the disk has no room even for that.
    pub fn stop(&mut self, cause: &io::Error) -> bool {
        let path = self.path();
        let Ok((lines, bytes)) = write_stop(&mut self.file, &path, self.view.bytes, &cause.to_string()) else {
            return false;
        };
        (self.view.end, self.view.bytes) = (self.view.end.back(lines), self.view.bytes - bytes);
        true
    }

    /// Removes the log and the recording of a session that never started.
    pub fn discard(self) {
        let _ = std::fs::remove_file(self.path().with_extension(super::cast::EXTENSION));
        let _ = std::fs::remove_file(self.path());
    }
}
