//! The copies from which edits are undone: `undo/SESSION/N.json` says what edit N was, and `N.old` has the file before it.

use std::io::Write;
use std::path::PathBuf;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::audit::Contents;
use super::format::check_format;
use super::home::Home;
use crate::sys;

pub(super) const UNDO: &str = "undo";

/// The version of the record's format.
const FORMAT: u32 = 1;

/// How many of a session's latest edits are kept, and how many bytes of copies.
const EDITS: usize = 1000;
const BYTES: u64 = 256 << 20;

/// One edit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Edit {
    pub format: u32,
    /// Counts the session's edits, from 1.
    pub number: u64,
    /// RFC 3339, in UTC.
    pub time: String,
    pub by: String,
    /// The name of its session's socket.
    pub socket: String,
    /// The file's machine, and its whole path there.
    pub machine: String,
    pub path: String,
    pub sudo: bool,
    /// None if the edit has made the file.
    pub before: Option<Contents>,
    pub after: Contents,
    pub undone: bool,
}

/// One session's edits.
pub struct Edits(PathBuf);

impl Edits {
    /// Those of the session with this `id`.
    pub fn of(home: &Home, id: &str) -> Self {
        Self(home.path().join(UNDO).join(id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")))
    }

    pub(super) fn at(folder: PathBuf) -> Self {
        Self(folder)
    }

    fn record(&self, number: u64) -> PathBuf {
        self.0.join(format!("{number}.json"))
    }

    /// Where the file is kept as it was before that edit.
    pub fn copy(&self, number: u64) -> PathBuf {
        self.0.join(format!("{number}.old"))
    }

    /// The oldest first.
    pub fn all(&self) -> io::Result<Vec<Edit>> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut numbers: Vec<u64> =
            files.filter_map(|file| file.file_name().to_str()?.strip_suffix(".json")?.parse().ok()).collect();
        numbers.sort_unstable();
        let load = |number| {
            let json = fs::read(self.record(number))?;
            check_format(&json, FORMAT)?;
            Ok(Edit { number, ..serde_json::from_slice(&json)? })
        };
        numbers.into_iter().map(load).collect()
    }

    /// Keeps `old`, which `edit` is about to replace, and returns that edit with its number.
    pub fn add(&self, home: &Home, edit: Edit, old: Option<&[u8]>) -> io::Result<Edit> {
        home.folder(UNDO).and_then(|_| sys::fs::make_private_folder(&self.0))?;
        let earlier = self.all()?;
        let time = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let edit = Edit { format: FORMAT, number: earlier.last().map_or(1, |last| last.number + 1), time, ..edit };
        let keep = |old| {
            let mut copy = sys::fs::open_private(&self.copy(edit.number), false)?;
            copy.set_len(0).and_then(|()| copy.write_all(old)).and_then(|()| copy.sync_all())
        };
        old.map_or(Ok(()), keep).and_then(|()| self.save(&edit)).inspect_err(|_| self.remove(edit.number))?;
        let mut bytes = old.map_or(0, |old| old.len() as u64);
        for (count, older) in (2..).zip(earlier.iter().rev()) {
            bytes += older.before.as_ref().map_or(0, |before| before.size);
            if count > EDITS || bytes > BYTES {
                self.remove(older.number);
            }
        }
        Ok(edit)
    }

    pub fn save(&self, edit: &Edit) -> io::Result<()> {
        sys::fs::replace_private(&self.record(edit.number), &serde_json::to_vec(edit)?)
    }

    pub fn remove(&self, number: u64) {
        let _ = (fs::remove_file(self.record(number)), fs::remove_file(self.copy(number)));
    }
}
