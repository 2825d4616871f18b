//! Finds what old sessions have left. Nothing else in pairtty deletes a log.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::history_names::{HISTORY, TIMES, in_history, in_times};
use super::log::names::session_of;
use super::reader::UNNAMED;
use super::undo::{Edit, Edits, UNDO};
use super::{Ended, Home};
use crate::sys;

/// With more logs than this, looking at each is worth doing only so often.
const MANY_FILES: usize = 1000;
const SELDOM: Duration = Duration::from_secs(3600);

/// Gives what the name of a session's file starts with, if it is one.
type StemOf = fn(&str) -> Option<&str>;

/// The files of one session, one record in `ended/`, or what the command line remembers of one session.
#[derive(Debug, Default)]
pub struct Old {
    pub files: Vec<PathBuf>,
    pub bytes: u64,
}

/// The plain files in `folder`, each with its name, its size and whether it was last written longer than `age` ago.
fn files(folder: &Path, age: Duration) -> impl Iterator<Item = (String, u64, bool)> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(move |entry| {
        let found = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        let is_old = found.modified().ok().and_then(|time| time.elapsed().ok()).is_some_and(|since| since > age);
        Some((entry.file_name().into_string().ok()?, found.len(), is_old))
    })
}

/// What sessions that have ended have left, and not written to within `age`. A log goes with its audit, its recording,
/// its commands and its times, and files that pairtty didn't name stay.
pub fn older_than(home: &Home, age: Duration) -> Vec<Old> {
    let mut sessions = BTreeMap::<String, Option<Old>>::new();
    let folders: [(PathBuf, StemOf); 3] = [
        (home.logs(), |file| Some(session_of(file)?.1)),
        (home.path().join(HISTORY), |file| Some(in_history(file)?.0)),
        (home.path().join(TIMES), in_times),
    ];
    for (folder, stem_of) in folders {
        for (file, bytes, is_old) in files(&folder, age) {
            let Some(stem) = stem_of(&file) else { continue };
            let session = sessions.entry(stem.into()).or_insert_with(|| Some(Old::default()));
            session.take_if(|_| !is_old);
            if let Some(old) = session {
                old.files.push(folder.join(&file));
                old.files.sort();
                old.bytes += bytes;
            }
        }
    }
    // Asked only now, so that a session that has started meanwhile counts.
    for log in home.live_logs() {
        session_of(&log).into_iter().for_each(|(_, stem)| drop(sessions.remove(stem)));
    }
    let folder = home.records();
    let is_record = |file: &str| file.ends_with(".json") && Ended::load_at(home, &folder.join(file)).is_ok();
    let records = files(&folder, age).filter(|(file, _, is_old)| *is_old && is_record(file));
    let records = records.map(|(file, bytes, _)| Old { files: vec![folder.join(file)], bytes });
    sessions.into_values().flatten().chain(records).chain(memories(home, age)).chain(undo_copies(home, age)).collect()
}

/// Removes all that, unless another host is at it, or has just been through a large folder.
pub fn keep_only(home: &Home, age: Duration) -> std::io::Result<()> {
    let mut turn = sys::fs::open_private(&home.path().join("prune.lock"), false)?;
    turn.try_lock()?;
    let last = turn.metadata()?;
    let is_recent = last.len() > 0 && last.modified()?.elapsed().is_ok_and(|since| since < SELDOM);
    if is_recent && fs::read_dir(home.logs())?.nth(MANY_FILES).is_some() {
        return Ok(());
    }
    older_than(home, age).iter().flat_map(|old| &old.files).for_each(|path| drop(fs::remove_file(path)));
    std::io::Write::write_all(&mut turn, b"\n")
}

/// The copies from before each edit, of sessions that are no longer listed.
fn undo_copies(home: &Home, age: Duration) -> Vec<Old> {
    let old = |folder: PathBuf| {
        let is_ours = |file: &str| matches!(file.split_once('.'), Some((number, "json" | "old")) if number.parse::<u64>().is_ok());
        let found: Vec<_> = files(&folder, age).filter(|(file, ..)| is_ours(file)).collect();
        let is_listed = |edit: &Edit| home.sockets().join(&edit.socket).exists();
        let is_over = !Edits::at(folder.clone()).all().ok()?.iter().any(is_listed);
        (is_over && !found.is_empty() && found.iter().all(|(.., is_old)| *is_old)).then(|| Old {
            files: found.iter().map(|(file, ..)| folder.join(file)).collect(),
            bytes: found.iter().map(|(_, bytes, _)| bytes).sum(),
        })
    };
    let folders = fs::read_dir(home.path().join(UNDO)).into_iter().flatten().flatten();
    folders
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .filter_map(|entry| old(entry.path()))
        .collect()
}

/// What the commands without `--reader` remember of sessions that are no longer listed.
fn memories(home: &Home, age: Duration) -> Vec<Old> {
    let folder = home.path().join("readers").join(UNNAMED);
    let old = |(file, bytes, is_old): (String, u64, bool)| {
        let stem = file.strip_suffix(".json").filter(|stem| is_old && folder.join(format!("{stem}.lock")).exists())?;
        let files = vec![folder.join(&file), folder.join(format!("{stem}.lock"))];
        (!home.sockets().join(format!("{stem}.sock")).exists()).then_some(Old { files, bytes })
    };
    files(&folder, age).filter_map(old).collect()
}
