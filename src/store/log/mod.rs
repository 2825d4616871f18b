//! A session's log: plain text, in which line N is line N of the transcript. Past its size, the latest lines go to two
//! rolling parts beside it, each named for its first line.
//!
//! `file` writes one of those files, `view` reads them, and `names` says what they are called.

mod file;
pub(super) mod names;
mod view;

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};

use self::file::LogFile;
pub(super) use self::file::mark_abandoned;
use self::names::{CHANGED, PARTS, part_bytes, part_path};
pub use self::view::LogView;
use super::Home;
use super::block::Block;
use crate::model::{Error, LineNo, Name, Result, Span};
use crate::sys;
use crate::term::{Chunk, Live};

/// Writes a log.
#[derive(Debug)]
pub struct Log {
    home: Home,
    main: LogFile,
    max: u64,
    /// Whether `main` has reached that size, and the parts that have followed it.
    is_full: bool,
    parts: Vec<LogFile>,
    /// The lines before this one are not to be written again, and why they or any others are missing.
    floor: LineNo,
    cause: Option<String>,
}

impl Log {
    /// Makes `log/NAME-YYYYMMDD-HHMMSS.log`, which will stop at `max` bytes.
    pub fn create(home: &Home, name: &Name, max: u64) -> Result<Self> {
        let now = Timestamp::now();
        let mut time = now + SignedDuration::from_secs(sys::clock::utc_offset(now.as_second()).into());
        loop {
            let file = format!("{}-{}.log", super::home::file(name), time.strftime("%Y%m%d-%H%M%S"));
            match LogFile::open(&home.logs().join(file), LineNo::FIRST, true) {
                Ok(main) => {
                    let (home, floor) = (home.clone(), LineNo::FIRST);
                    return Ok(Self { home, main, max, is_full: false, parts: Vec::new(), floor, cause: None });
                }
                // An earlier session of this name started within the same second.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => time += SignedDuration::from_secs(1),
                Err(error) => {
                    let act = format!("make a log in {}", home.logs().display());
                    return Err(Error::failed(act, format_args!("{error}; fix that, or start with --no-log")));
                }
            }
        }
    }

    /// Gives the `cause`, should the first lines that it is given not be the transcript's first.
    pub fn starting_late(self, cause: &str) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    pub fn path(&self) -> PathBuf {
        self.main.view.path()
    }

    pub fn view(&self) -> LogView {
        LogView { parts: self.parts.iter().map(|part| part.view.clone()).collect(), ..self.main.view.clone() }
    }

    /// The first line that it is still to be given.
    pub fn end(&self) -> LineNo {
        self.floor.max(self.parts.last().unwrap_or(&self.main).view.end)
    }

    /// The lines between the file and its rolling parts.
    pub fn rolled_away(&self) -> Option<Span> {
        Span::between(self.main.view.end, self.parts.first()?.view.first)
    }

    pub fn is_rolling(&self) -> bool {
        self.is_full
    }

    /// Starts its file afresh if that has been removed, emptied or rewritten, and says whether it had to.
    pub fn repair(&mut self) -> io::Result<bool> {
        let (end, path) = (self.end(), self.path());
        if self.is_full {
            self.floor = end;
            return Ok(self.parts.pop_if(|part| !part.is_intact()).is_some());
        } else if self.main.is_intact() {
            return Ok(false);
        }
        self.home.folder("log")?;
        if file::has_text(&path) {
            std::fs::rename(&path, part_path(&path, format_args!("{CHANGED}{end}")))?;
        }
        (self.main, self.floor) = (LogFile::open(&path, LineNo::FIRST, false)?, end);
        self.cause = Some("the file was removed or changed".into());
        Ok(true)
    }

    /// Appends the lines of `chunk` that the log lacks. After an error, call [`Self::pause`], and try again later.
    pub fn append(&mut self, chunk: &Chunk) -> io::Result<()> {
        let mut block = Block::of(chunk).from(self.end());
        if !self.is_full && block.count > 0 {
            block = self.main.append(block, self.max, self.cause.as_deref())?;
            self.cause = None;
            if block.count > 0 {
                let name = self.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
                self.main.stop(&format!(
                    "it has reached --log-max ({} bytes); the latest lines are in {name}.*",
                    self.max
                ))?;
                self.is_full = true;
            }
        }
        let size = part_bytes(self.max);
        // What the same chunk would push out again is never written.
        let needless =
            block.text.len().saturating_sub(usize::try_from(size).unwrap_or(usize::MAX).saturating_mul(PARTS));
        let skipped = memchr::memchr_iter(b'\n', &block.text.as_bytes()[..needless]).count() as u64;
        block = block.from(block.first + skipped);
        while block.count > 0 {
            if let Some(part) = self.parts.last_mut() {
                block = part.append(block, size, self.cause.as_deref())?;
                self.cause = None;
            }
            if block.count > 0 {
                self.roll(block.first)?;
            }
        }
        Ok(())
    }

    /// Starts a part at the line `first`, and removes the oldest.
    fn roll(&mut self, first: LineNo) -> io::Result<()> {
        self.home.folder("log")?;
        self.parts.last_mut().map_or(Ok(()), |last| last.show("", 0))?;
        // A part that has held only live lines is replaced.
        let unused = self.parts.pop_if(|last| last.view.end == last.view.first);
        let oldest = (self.parts.len() == PARTS).then(|| self.parts.remove(0));
        unused.into_iter().chain(oldest).for_each(|part| _ = std::fs::remove_file(part.view.path()));
        self.parts.push(LogFile::open(&part_path(&self.path(), first), first, false)?);
        Ok(())
    }

    /// Makes the log end with `live`, which must follow the last chunk appended.
    pub fn show(&mut self, live: &Live) -> io::Result<()> {
        let text: String = live.lines.iter().flat_map(|line| [line.trim_end_matches(' '), "\n"]).collect();
        if !self.is_full {
            self.main.skip_to(live.first, live.offset, self.max, self.cause.as_deref())?;
            self.cause = None;
            let room = if self.main.view.end == live.first { self.max } else { 0 };
            return self.main.show(&text, room);
        } else if self.parts.last().is_none_or(|last| last.view.end != live.first) {
            self.roll(live.first)?;
        }
        self.parts.last_mut().map_or(Ok(()), |last| last.show(&text, u64::MAX))
    }

    /// Ends the log with a line that says why it has stopped, until more is appended.
    pub fn pause(&mut self, cause: &io::Error) {
        let file = if self.is_full { self.parts.last_mut() } else { Some(&mut self.main) };
        file.filter(|file| file.is_intact()).map(|file| file.stop(&cause.to_string()));
        self.cause.get_or_insert(format!("the log couldn't be written: {cause}"));
    }

    /// Removes the log and the recording of a session that never started.
    pub fn discard(self) {
        let _ = std::fs::remove_file(self.path().with_extension(super::cast::EXTENSION));
        let _ = std::fs::remove_file(self.path());
    }
}
