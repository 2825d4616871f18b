//! `lock/`: a held lock proves a session alive. Whoever takes a dead one's lock cleans up after it.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Home, log};
use crate::model::{Code, Error, Name, Result};
use crate::sys;

/// A client that cleans up after a dead host holds its lock for a moment, so a host tries again.
const CLAIM_TRIES: u32 = 3;
const CLAIM_PAUSE: Duration = Duration::from_millis(10);

/// Beside a lock: what an agent spawned the session with, and the name of its log for as long as that is being written.
const SPAWNED: &str = "spawned";
const WRITING: &str = "writing";
const LOCK: &str = "lock";

/// What an agent spawned a session with.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spawned {
    pub command: Vec<String>,
    pub folder: String,
}

/// The sole right to a name, until it is dropped or its process ends.
#[derive(Debug)]
pub struct Claim {
    name: Name,
    home: Home,
    _lock: File,
}

impl Home {
    fn lock_file(&self, name: &Name, extension: &str) -> PathBuf {
        self.scratch().join(format!("{}.{extension}", self.stem(name)))
    }

    /// The log that the note at `path` names.
    fn noted_log(path: &Path) -> Option<String> {
        fs::read_to_string(path)
            .ok()
            .filter(|file| log::names::session_of(file).is_some() && !file.contains(['/', '\\']))
    }

    /// The newest log of the session that the lock or note at `path` is for.
    fn likely_log(&self, path: &Path) -> Option<String> {
        let stem = path.file_stem()?.to_str()?;
        self.newest_log(stem.rsplit_once('@').map_or(stem, |(offered, _)| offered))
    }

    /// Whether a host holds `name`. If none does, what a killed one left is removed.
    pub fn is_alive(&self, name: &Name) -> bool {
        matches!(self.try_claim(name), Ok(None))
    }

    /// The names of the logs that hosts may be writing. For a host that has left no note, it is the newest of its name.
    pub(super) fn live_logs(&self) -> Vec<String> {
        let paths = fs::read_dir(self.scratch()).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_free = |path: &PathBuf| File::open(path).is_ok_and(|lock| lock.try_lock().is_ok());
        let held = paths.filter(|path| path.extension().is_some_and(|extension| extension == LOCK) && !is_free(path));
        held.filter_map(|lock| Self::noted_log(&lock.with_extension(WRITING)).or_else(|| self.likely_log(&lock)))
            .collect()
    }

    pub fn is_spawned(&self, name: &Name) -> bool {
        self.lock_file(name, SPAWNED).exists()
    }

    /// Takes `name`, if it is free.
    pub fn claim(&self, name: &Name) -> Result<Option<Claim>> {
        let failed = |error| Error::failed(format_args!("lock {}", self.lock_file(name, LOCK).display()), error);
        for _ in 1..CLAIM_TRIES {
            match self.try_claim(name).map_err(failed)? {
                None => std::thread::sleep(CLAIM_PAUSE),
                claim => return Ok(claim),
            }
        }
        self.try_claim(name).map_err(failed)
    }

    /// Takes the first of `name`, `name-2`, `name-3` and so on that is free.
    pub fn claim_like(&self, name: &Name) -> Result<Claim> {
        let claim = (1..u32::MAX).find_map(|n| self.try_claim(&name.numbered(n)).transpose());
        let claim = claim.unwrap_or_else(|| Err(ErrorKind::AlreadyExists.into()));
        claim.map_err(|error| Error::failed(format_args!("lock a name in {}", self.path().display()), error))
    }

    fn try_claim(&self, name: &Name) -> io::Result<Option<Claim>> {
        let path = self.lock_file(name, LOCK);
        loop {
            let lock = sys::fs::open_private(&path, false)?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
                // Its last holder removed it between our opening and our locking.
                Ok(()) if !sys::fs::is_at(&lock, &path) => {}
                Ok(()) => {
                    let note = self.lock_file(name, WRITING);
                    if note.exists()
                        && let Some(file) = Self::noted_log(&note).or_else(|| self.likely_log(&note))
                    {
                        let _ = log::mark_abandoned(&self.logs().join(file));
                    }
                    let claim = Claim { name: name.clone(), home: self.clone(), _lock: lock };
                    claim.remove_traces();
                    return Ok(Some(claim));
                }
            }
        }
    }
}

impl Claim {
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Notes that this session writes `log`, so that it isn't pruned, and gets a last line if the host is killed.
    pub fn note_log(&self, log: &Path) {
        let file = log.file_name().unwrap_or_default().as_encoded_bytes();
        let note = self.home.lock_file(&self.name, WRITING);
        // A full disk still takes an empty note, which stands for the newest log.
        let _ = sys::fs::replace_private(&note, file).or_else(|_| sys::fs::open_private(&note, false).map(drop));
    }

    /// Counts this session among the `most` that agents may spawn, and returns those that are like it.
    pub fn count_as_spawned(&self, spawned: &Spawned, most: u64) -> Result<Vec<Name>> {
        let home = &self.home;
        let failed = |error| Error::failed("count the sessions that agents have spawned", error);
        // One host at a time counts and adds itself.
        let turn = sys::fs::open_private(&home.path().join("spawn.lock"), false).map_err(failed)?;
        turn.lock().map_err(failed)?;
        let noted = |name: Name| Some((fs::read(home.lock_file(&name, SPAWNED)).ok()?, name));
        let mut others: Vec<_> = home.names().into_iter().filter_map(noted).collect();
        let note = serde_json::to_vec(spawned).map_err(|error| failed(error.into()))?;
        let is_full = others.len() as u64 >= most;
        others.retain(|(other, name)| !(is_full || *other == note) || home.is_alive(name));
        if others.len() as u64 >= most {
            let message = format!(
                "agents may have {most} spawned sessions at a time; close one that you no longer need, or ask the \
                 person to raise max-spawned"
            );
            return Err(Error::new(Code::TooLarge, message));
        }
        sys::fs::replace_private(&home.lock_file(&self.name, SPAWNED), &note).map_err(failed)?;
        Ok(others.into_iter().filter(|(other, _)| *other == note).map(|(_, name)| name).collect())
    }

    /// Removes all but the lock.
    pub fn remove_traces(&self) {
        let notes = [SPAWNED, WRITING].map(|note| self.home.lock_file(&self.name, note));
        [self.home.socket(&self.name)].into_iter().chain(notes).for_each(|path| drop(fs::remove_file(path)));
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.remove_traces();
        let _ = fs::remove_file(self.home.lock_file(&self.name, LOCK));
    }
}
