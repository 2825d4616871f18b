//! The names of a log, an audit and their rolling parts.

use std::path::{Path, PathBuf};

/// How many rolling parts a log or an audit has, and the least size of one.
pub const PARTS: usize = 2;
const PART_BYTES: u64 = 2 << 10;

/// What a log is renamed to end with, before a line number, when something else has rewritten it.
pub const CHANGED: &str = "changed-";

/// The size of each rolling part of a file that stops at `max`.
pub fn part_bytes(max: u64) -> u64 {
    PART_BYTES.max(max / PARTS as u64)
}

/// The name of a file and the number that follows it, if it is a rolling part.
fn split_number(file: &str) -> Option<(&str, u64)> {
    file.rsplit_once('.').and_then(|(whole, number)| Some((whole, number.parse().ok()?)))
}

/// For the name of a log, an audit, a part of either or a recording: its session's name, and what they all start with.
pub fn session_of(file: &str) -> Option<(&str, &str)> {
    let changed = file.rsplit_once('.').filter(|(_, end)| end.starts_with(CHANGED)).map(|(whole, _)| whole);
    let file = changed.or(split_number(file).map(|(whole, _)| whole)).unwrap_or(file);
    let stem = [".log", ".audit.jsonl", ".cast"].iter().find_map(|extension| file.strip_suffix(extension))?;
    Some((name_in_stem(stem)?, stem))
}

/// The session's name in what its files start with.
pub fn name_in_stem(stem: &str) -> Option<&str> {
    const TIME: &str = "-00000000-000000";
    let (name, time) = stem.split_at_checked(stem.len().checked_sub(TIME.len())?)?;
    let fits = |(byte, wanted): (u8, u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
    time.bytes().zip(TIME.bytes()).all(fits).then_some(name)
}

/// The path of the rolling part `number` of the log or audit at `path`.
pub fn part_path(path: &Path, number: impl std::fmt::Display) -> PathBuf {
    path.with_added_extension(number.to_string())
}

/// The rolling parts of the log or audit at `path`, each with its number, in order.
pub fn parts_of(path: &Path) -> Vec<(u64, PathBuf)> {
    let files = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let part = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let (whole, number) = split_number(&name)?;
        (path.file_name()? == whole).then(|| (number, entry.path()))
    };
    let mut parts: Vec<_> = files.filter_map(part).collect();
    parts.sort();
    parts
}
