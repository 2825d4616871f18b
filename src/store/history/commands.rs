//! `history/STEM.ID.commands`: a line of JSON about the session, and then a record of each command.
//!
//! A record is the byte 0x1E, a line of fields with tabs between them, and the command's own lines as they are, so that one
//! pass of a regular expression over the file tells whether any command can match. A command that changes is added again.

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::LineNo;
use crate::store::Home;
use crate::store::format::check_format;
use crate::store::history_names::{HISTORY, commands_name, stem_of};
use crate::sys;

/// The version of this file's format. Fields may be added, after the others, without raising it.
const FORMAT: u32 = 1;

const SEPARATOR: char = '\x1e';

/// How much may wait for a disk that is full.
const UNWRITTEN_BYTES: usize = 1 << 20;

/// The file may always grow to this size, however small the log must stay.
const LEAST_BYTES: u64 = 64 << 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Header {
    format: u32,
    pub command: Vec<String>,
    pub kind: String,
    pub spawned: bool,
}

impl Header {
    pub(super) fn of(path: &Path) -> Option<Self> {
        serde_json::from_str(&BufReader::new(File::open(path).ok()?).lines().next()?.ok()?).ok()
    }
}

/// What has become of a command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Running,
    Exit(i32),
    Unknown,
    SyntaxError,
    Suspended,
    /// It may never have run.
    Unconfirmed,
    /// It has started a file tool, whose outcome is in the audit.
    File,
    /// It has turned out to be no command.
    Withdrawn,
    /// The record stands for commands that couldn't be stored.
    Lost,
}

const WORDS: [(&str, Ending); 8] = [
    ("running", Ending::Running),
    ("unknown", Ending::Unknown),
    ("syntax_error", Ending::SyntaxError),
    ("suspended", Ending::Suspended),
    ("unconfirmed", Ending::Unconfirmed),
    ("file", Ending::File),
    ("withdrawn", Ending::Withdrawn),
    ("lost", Ending::Lost),
];

impl Ending {
    fn named(word: &str) -> Self {
        let known = || WORDS.iter().find(|(known, _)| *known == word).map_or(Self::Unknown, |(_, ending)| *ending);
        word.parse().map_or_else(|_| known(), Self::Exit)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit(code) => code.fmt(f),
            _ => f.write_str(WORDS.iter().find(|(_, ending)| ending == self).map_or("", |(word, _)| word)),
        }
    }
}

/// One command, with its text as `S`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recorded<S = String> {
    /// Tells it from the session's others.
    pub number: u64,
    pub time_ms: i64,
    pub duration_ms: Option<u64>,
    pub ending: Ending,
    /// The line on which it was typed, the first of its output, and the one after the last.
    pub line: Option<LineNo>,
    pub from: Option<LineNo>,
    pub until: Option<LineNo>,
    pub by: S,
    pub place: S,
    pub text: S,
}

impl Recorded {
    fn write(&self, out: &mut String) {
        let number = |number: Option<u64>| number.map(|number| number.to_string()).unwrap_or_default();
        let [line, from, until] = [self.line, self.from, self.until].map(|line| number(line.map(|line| line.0)));
        let [by, place] = [&self.by, &self.place].map(|field| field.replace(char::is_control, " "));
        let (duration, text) = (number(self.duration_ms), self.text.replace(SEPARATOR, "<^^>"));
        let Self { number, time_ms, ending, .. } = self;
        let _ = write!(out, "{SEPARATOR}{number}\t{time_ms}\t{duration}\t{ending}\t");
        let _ = writeln!(out, "{line}\t{from}\t{until}\t{by}\t{place}\n{text}");
    }
}

/// None for one that is damaged, or is still being written.
fn record(text: &str) -> Option<Recorded<&str>> {
    let (fields, text) = text.strip_suffix('\n')?.split_once('\n')?;
    let mut fields = fields.split('\t');
    let mut next = || fields.next();
    let line = |field: &str| field.parse().ok().map(LineNo);
    Some(Recorded {
        number: next()?.parse().ok()?,
        time_ms: next()?.parse().ok().filter(|ms: &i64| ms >> 47 == 0)?,
        duration_ms: next()?.parse().ok(),
        ending: Ending::named(next()?),
        line: line(next()?),
        from: line(next()?),
        until: line(next()?),
        by: next()?,
        place: next()?,
        text,
    })
}

/// Refuses a file that only a later release can read.
pub(super) fn check(file: &[u8]) -> io::Result<()> {
    match memchr::memchr(b'\n', file) {
        _ if file.starts_with(b"{\"format\":1,") => Ok(()),
        Some(end) => check_format(&file[..end], FORMAT),
        None => Ok(()),
    }
}

/// The commands in the text of a file, each as it was last recorded, in their order. Also how many records are damaged.
pub(super) fn commands_in(file: &str) -> (Vec<Recorded<&str>>, usize) {
    let (mut commands, mut damaged) = (Vec::new(), 0);
    let mut texts = file.split(SEPARATOR).skip(1).peekable();
    while let Some(text) = texts.next() {
        match record(text) {
            Some(command) => commands.push(command),
            None => damaged += usize::from(texts.peek().is_some()),
        }
    }
    commands.sort_by_key(|command| command.number);
    commands.dedup_by(|later, earlier| {
        let is_same = later.number == earlier.number && later.ending != Ending::Lost && earlier.ending != Ending::Lost;
        if is_same {
            // The clock may have been set since.
            *earlier = Recorded { time_ms: earlier.time_ms, ..*later };
        }
        is_same
    });
    commands.retain(|command| command.ending != Ending::Withdrawn);
    (commands, damaged)
}

/// Writes the file.
pub struct CommandsFile {
    home: Home,
    path: PathBuf,
    header: String,
    max: u64,
    file: Option<File>,
    bytes: u64,
    unwritten: String,
    /// Whether commands are being left out, which its last record says.
    is_losing: bool,
}

impl CommandsFile {
    /// For the session `id`, which has this `log` of at most `max` bytes.
    pub fn new(home: &Home, log: &Path, max: u64, id: &str, command: &[String], kind: &str, spawned: bool) -> Self {
        let header = Header { format: FORMAT, command: command.into(), kind: kind.into(), spawned };
        Self {
            home: home.clone(),
            path: home.path().join(HISTORY).join(commands_name(stem_of(log), id)),
            header: serde_json::to_string(&header).unwrap_or_default() + "\n",
            max: max.max(LEAST_BYTES),
            file: None,
            bytes: 0,
            unwritten: String::new(),
            is_losing: false,
        }
    }

    pub fn add(&mut self, command: &Recorded) {
        let cause = match self.unwritten.len() {
            waiting if self.bytes + waiting as u64 > self.max => Some("their file has reached --log-max"),
            UNWRITTEN_BYTES.. => Some("their file couldn't be written"),
            _ => None,
        };
        match (cause, std::mem::replace(&mut self.is_losing, cause.is_some())) {
            (None, _) => command.write(&mut self.unwritten),
            (Some(cause), false) => {
                let (number, time_ms, ending, text) = (command.number, command.time_ms, Ending::Lost, cause.into());
                Recorded { number, time_ms, ending, text, ..Recorded::default() }.write(&mut self.unwritten);
            }
            (Some(_), true) => {}
        }
    }

    /// Writes what has been added, and makes the file if it isn't there. After an error it can be tried again.
    pub fn write(&mut self) -> io::Result<()> {
        if self.unwritten.is_empty() && self.bytes > 0 {
            return Ok(());
        }
        let is_intact =
            |file: &File| sys::fs::is_at(file, &self.path) && file.metadata().is_ok_and(|now| now.len() == self.bytes);
        let mut file = match self.file.take().filter(is_intact) {
            Some(file) => file,
            None => {
                self.home.folder(HISTORY)?;
                sys::fs::open_private(&self.path, false)?
            }
        };
        self.bytes = file.seek(SeekFrom::End(0))?;
        let text = format!("{}{}", if self.bytes == 0 { self.header.as_str() } else { "" }, self.unwritten);
        file.write_all(text.as_bytes()).inspect_err(|_| drop(file.set_len(self.bytes)))?;
        (self.file, self.bytes, self.unwritten) = (Some(file), self.bytes + text.len() as u64, String::new());
        Ok(())
    }
}
