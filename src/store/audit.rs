//! The audit file beside a log: JSON Lines, one for each thing that an agent did and for each change of mode.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Home;
use super::log::names::{PARTS, part_bytes, part_path};
use crate::model::Mode;
use crate::sys;

/// The version of this file's format. Fields and events may be added without raising it.
const FORMAT: u32 = 1;

/// The audit file that belongs to `log`.
pub fn audit_path(log: &Path) -> PathBuf {
    log.with_extension("audit.jsonl")
}

/// The time that was so long `ago`, as RFC 3339 in UTC.
pub fn now_in_seconds(ago: Duration) -> String {
    (jiff::Timestamp::now() - ago).strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// One line. Every field but the first three is left out where it doesn't apply.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub format: u32,
    /// RFC 3339, in UTC.
    pub time: String,
    /// `input`, `exit`, `file`, `message`, `talk`, `mode`, `end` or `lost`.
    pub event: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// `run`, `send`, `keys`, `signal`, `resize`, `close`, `spawn`, or a file tool's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Masked. It is left out at a password prompt, and `…` stands for what wasn't echoed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// `allowed`, `asked`, `approved`, `edited`, or the code of the refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<FileFacts>,
}

/// What a file tool has found and done. Its entry's `text` is the path.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FileFacts {
    /// A copy's file on this machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local: Option<String>,
    /// What was read or replaced, and what was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Contents>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Contents>,
    /// What an edit has changed: a unified diff, masked, and cut if it is long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

/// Some bytes, by their number and their hash. Those that were replaced unread have no hash.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents {
    pub size: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

impl Entry {
    /// Whether only a later release knows what it means.
    pub fn is_too_new(&self) -> bool {
        self.format > FORMAT
    }

    /// An entry for `event`, which happens now.
    pub fn now(event: &str) -> Self {
        Self { event: event.into(), ..Self::default() }.stamped(Duration::ZERO)
    }

    /// The same entry, as of `age` ago.
    pub fn stamped(self, age: Duration) -> Self {
        let time = (jiff::Timestamp::now() - age).strftime("%Y-%m-%dT%H:%M:%S%.3fZ").to_string();
        Self { format: FORMAT, time, ..self }
    }

    /// An entry that says which others are missing.
    pub fn lost(note: String) -> Self {
        Self { note: Some(note), ..Self::now("lost") }
    }
}

/// Writes an audit, in whole lines. Past its size it goes on in rolling parts, which are numbered from 1.
pub struct AuditFile {
    home: Home,
    path: PathBuf,
    max: u64,
    part: u64,
    file: Option<File>,
    /// How many bytes and entries the file has been given.
    bytes: u64,
    entries: u64,
}

impl AuditFile {
    /// The audit of `log`. No file is made before its first entry.
    pub fn new(home: &Home, log: &Path, max: u64) -> Self {
        Self { home: home.clone(), path: audit_path(log), max, part: 0, file: None, bytes: 0, entries: 0 }
    }

    fn current(&self) -> PathBuf {
        if self.part == 0 { self.path.clone() } else { part_path(&self.path, self.part) }
    }

    /// After an error the same entry can be tried again.
    pub fn append(&mut self, entry: &Entry) -> io::Result<()> {
        self.repair()?;
        if self.bytes > if self.part == 0 { self.max } else { part_bytes(self.max) } {
            if self.part == 0 {
                self.write(&Entry::lost("the file stops here, at --log-max; the latest entries are beside it".into()))?;
            }
            (self.part, self.file, self.bytes, self.entries) = (self.part + 1, None, 0, 0);
            let _ = std::fs::remove_file(part_path(&self.path, self.part.saturating_sub(PARTS as u64)));
            self.repair()?;
        }
        self.write(entry)
    }

    /// Opens the file if it isn't open, or is no longer as it was left, and then says what has gone.
    fn repair(&mut self) -> io::Result<()> {
        let path = self.current();
        if self
            .file
            .as_ref()
            .is_some_and(|file| sys::fs::is_at(file, &path) && file.metadata().is_ok_and(|now| now.len() == self.bytes))
        {
            return Ok(());
        }
        self.home.folder("log")?;
        let mut file = sys::fs::open_private(&path, false)?;
        if file.seek(SeekFrom::End(0))? > 0 && !ends_line(&path)? {
            file.write_all(b"\n")?;
        }
        (self.bytes, self.file) = (file.stream_position()?, Some(file));
        if self.entries > 0 {
            let note = format!("the file was removed or changed, and had {} entries", self.entries);
            self.write(&Entry::lost(note)).inspect_err(|_| self.file = None)?;
            self.entries = 1;
        }
        Ok(())
    }

    fn write(&mut self, entry: &Entry) -> io::Result<()> {
        let (line, mut file) =
            (serde_json::to_string(entry)? + "\n", self.file.as_ref().ok_or(io::ErrorKind::NotFound)?);
        file.seek(SeekFrom::Start(self.bytes))?;
        file.write_all(line.as_bytes()).inspect_err(|_| drop(file.set_len(self.bytes)))?;
        (self.bytes, self.entries) = (self.bytes + line.len() as u64, self.entries + 1);
        Ok(())
    }
}

fn ends_line(path: &Path) -> io::Result<bool> {
    let (mut file, mut last) = (File::open(path)?, [0]);
    file.seek(SeekFrom::End(-1))?;
    io::Read::read_exact(&mut file, &mut last).map(|()| last == *b"\n")
}
