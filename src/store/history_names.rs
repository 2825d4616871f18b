//! The names of the files in `history/` and `times/`. Each starts with its log's, so that one listing of the folders tells
//! every session's name, id, start and end, and no file has to be opened for that.

use std::path::{Path, PathBuf};

use super::log::names::name_in_stem;
use crate::model::is_id;

pub const HISTORY: &str = "history";
pub const TIMES: &str = "times";

/// What the files of the session whose `log` this is start with.
pub fn stem_of(log: &Path) -> &str {
    log.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

pub fn commands_name(stem: &str, id: &str) -> String {
    format!("{stem}.{id}.commands")
}

pub fn ended_name(stem: &str, id: &str, ended_ms: i64) -> String {
    format!("{stem}.{id}.{ended_ms:x}.json")
}

pub fn times_path(log: &Path) -> PathBuf {
    log.parent().unwrap_or(log).with_file_name(TIMES).join(format!("{}.{TIMES}", stem_of(log)))
}

/// For a file in `history/`: its stem, its session's id, and for an ended session's record, when that ended.
pub fn in_history(file: &str) -> Option<(&str, &str, Option<i64>)> {
    let (rest, ended_ms) = match file.strip_suffix(".commands") {
        Some(rest) => (rest, None),
        None => {
            let (rest, ended) = file.strip_suffix(".json")?.rsplit_once('.')?;
            (rest, Some(u64::from_str_radix(ended, 16).ok().filter(|ms| ms >> 47 == 0)? as i64))
        }
    };
    let (stem, id) = rest.rsplit_once('.')?;
    (is_id(id) && name_in_stem(stem).is_some()).then_some((stem, id, ended_ms))
}

/// The stem of a file in `times/`.
pub fn in_times(file: &str) -> Option<&str> {
    file.strip_suffix(".times").filter(|stem| name_in_stem(stem).is_some())
}
