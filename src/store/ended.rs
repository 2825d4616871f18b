//! What a session leaves, so that it can be read: by its name in `ended/NAME.json`, until that is used again, and with a
//! log also by its id, in `history/`.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::excerpt::page;
use super::history_names::{HISTORY, ended_name, stem_of};
use super::{Home, LogView, Snapshot};
use crate::model::{CommandInfo, End, Error, Info, Message, Name, Result, Resume, Screen, Size};
use crate::sys;
use crate::sys::process::Identity;
use crate::term::Live;

/// The version of this file's format. Fields may be added without raising it.
const FORMAT: u32 = 1;

/// How much of a log's end stands in for a screen that was never stored.
const SCREEN_BYTES: usize = 16 << 10;

/// An ended session.
#[derive(Debug, Serialize, Deserialize)]
pub struct Ended {
    format: u32,
    pub info: Info,
    #[serde(default)]
    pub commands: Vec<CommandInfo>,
    /// The processes that a spawned session's program has left running.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<Identity>,
    /// Whether its host has also stored it by its id. Those of 0.1.0 didn't.
    #[serde(default)]
    is_lasting: bool,
    /// The person's messages, which agents may have yet to get.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message>,
    /// Its status, last screen and log, and the lines that the log lacks.
    #[serde(flatten)]
    pub snapshot: Snapshot,
}

impl Ended {
    pub fn new(info: Info, commands: Vec<CommandInfo>, left: Vec<Identity>, snapshot: Snapshot) -> Self {
        Self { format: FORMAT, info, commands, left, is_lasting: false, messages: Vec::new(), snapshot }
    }

    pub fn with_messages(self, messages: Vec<Message>) -> Self {
        Self { messages, ..self }
    }

    /// A session of which only a `log` is left, with its rolling `parts`. Its last lines stand in for its screen.
    pub(super) fn of_log(info: Info, log: &Path, parts: &[u64]) -> Self {
        let (log, size) = (LogView::of_files(log, parts), Size::FALLBACK);
        let end = log.end();
        let mut snapshot = Snapshot {
            end: Some(End { exit_code: None }),
            screen: Screen { sketch: true, ..Screen::blank(size) },
            live: Live { first: end, offset: log.size(), cursor_line: end, ..Live::default() },
            log: Some(log),
            recent: Vec::new(),
            withheld: 0,
            undecoded: None,
            times: None,
        };
        let last = page(&snapshot, Resume { line: end.back(size.rows.into()), byte: 0 }, end, SCREEN_BYTES);
        snapshot.screen.rows = last.text.lines().map(String::from).collect();
        Self::new(info, Vec::new(), Vec::new(), snapshot)
    }

    pub(super) fn log(&self) -> Option<PathBuf> {
        self.snapshot.log.as_ref().map(LogView::path)
    }

    /// Where it is kept by its id, having ended at that time. Without a log it isn't.
    fn lasting_path(&self, home: &Home, ended: jiff::Timestamp) -> Option<PathBuf> {
        let name = ended_name(stem_of(&self.log()?), &self.info.id, ended.as_millisecond());
        crate::model::is_id(&self.info.id).then(|| Some(home.folder(HISTORY).ok()?.join(name)))?
    }

    /// Writes the files, each whole or not at all.
    pub fn save(&mut self, home: &Home) -> io::Result<()> {
        self.is_lasting = true;
        let json = serde_json::to_vec(self)?;
        let by_name = sys::fs::replace_private(&home.ended(&self.info.name), &json);
        by_name.and(
            self.lasting_path(home, jiff::Timestamp::now())
                .map_or(Ok(()), |path| sys::fs::replace_private(&path, &json)),
        )
    }

    pub fn load(home: &Home, name: &Name) -> Result<Option<Self>> {
        Self::load_at(home, &home.ended(name))
    }

    /// Those in `ended/` that had no log, each with when it ended. It opens only those that `may_be`, by their name and that time.
    pub fn without_logs(home: &Home, may_be: impl Fn(&Name, i64) -> bool) -> Vec<(Self, i64)> {
        let load = |file: fs::DirEntry| {
            let ended_ms = jiff::Timestamp::try_from(file.metadata().ok()?.modified().ok()?).ok()?.as_millisecond();
            let name = sys::fs::name_in(file.file_name().to_str()?.strip_suffix(".json")?).parse();
            name.ok().is_none_or(|name| may_be(&name, ended_ms)).then_some(())?;
            Self::load_at(home, &file.path()).ok()?.filter(|ended| ended.log().is_none()).map(|ended| (ended, ended_ms))
        };
        fs::read_dir(home.records()).into_iter().flatten().flatten().filter_map(load).collect()
    }

    /// The one in `ended/` that has `id`.
    pub fn find(home: &Home, id: &str) -> Option<Self> {
        let files = fs::read_dir(home.records()).ok()?.flatten();
        files.filter_map(|file| Self::load_at(home, &file.path()).ok()?).find(|ended| ended.info.id == id)
    }

    pub(super) fn load_at(home: &Home, path: &Path) -> Result<Option<Self>> {
        let loaded = fs::read(path).and_then(|bytes| {
            super::format::check_format(&bytes, FORMAT)?;
            Ok(serde_json::from_slice::<Self>(&bytes)?)
        });
        match loaded {
            Ok(mut ended) => {
                if let Some(log) = &mut ended.snapshot.log {
                    log.move_to(&home.logs());
                }
                Ok(Some(ended))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::failed(
                format_args!("read {}", path.display()),
                format_args!("{error}; the session's log, if it had one, is in {}", home.logs().display()),
            )),
        }
    }

    /// Forgets the last session that had `name`. It can still be read by its id, if it had a log.
    pub fn forget(home: &Home, name: &Name) {
        let path = home.ended(name);
        let lasting = || {
            let ended = Self::load(home, name).ok()?.filter(|ended| !ended.is_lasting)?;
            ended.lasting_path(home, fs::metadata(&path).ok()?.modified().ok()?.try_into().ok()?)
        };
        let _ = lasting().map_or_else(|| fs::remove_file(&path), |lasting| fs::rename(&path, lasting));
    }
}
