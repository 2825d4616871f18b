//! The home folder. `sock/` is the list of sessions, and a held lock in `lock/` proves one alive.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{Address, Code, Error, Name, Result};
use crate::sys;

const FOLDERS: [&str; 4] = ["sock", "lock", "log", "ended"];

/// A client that tidies up after a dead host holds its lock for a moment, so a host tries again.
const CLAIM_TRIES: u32 = 3;
const CLAIM_PAUSE: Duration = Duration::from_millis(10);

/// A home folder that no other user can tamper with.
#[derive(Clone, Debug)]
pub struct Home {
    path: PathBuf,
    /// The tmux server whose panes the names of panes stand for.
    server: u32,
}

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

/// `name` as a part of a file's name, on this system.
pub(super) fn file(name: &Name) -> String {
    sys::fs::file_name(&name.file())
}

fn name_of_socket(socket: &str) -> Option<Name> {
    let stem = socket.strip_suffix(".sock")?;
    sys::fs::name_in(stem).parse().ok().filter(|name| file(name) == stem)
}

impl Home {
    /// Opens the folder, making what is missing.
    pub fn open(path: &Path) -> Result<Self> {
        for folder in [path.to_owned()].into_iter().chain(FOLDERS.map(|folder| path.join(folder))) {
            let shown = folder.display();
            let exposure = sys::fs::make_private_folder(&folder).and_then(|()| sys::fs::exposure(&folder));
            let exposure = exposure.map_err(|error| {
                Error::failed(
                    format_args!("use the folder {shown}"),
                    format_args!("{error}; choose another with --home"),
                )
            })?;
            if let Some(exposure) = exposure {
                let message = format!(
                    "the folder {shown} {exposure}; make it yours alone ({}), or choose another with --home",
                    sys::fs::MAKE_PRIVATE
                );
                return Err(Error::new(Code::Denied, message));
            }
        }
        Ok(Self { path: path.into(), server: 0 })
    }

    pub fn with_server(self, server: u32) -> Self {
        Self { server, ..self }
    }

    /// What the files of `name` are called. Those of a terminal that is only offered are no session's name, so a client
    /// that isn't offered it doesn't list it.
    fn stem(&self, name: &Name) -> String {
        let server = if name.pane().is_some() { self.server } else { 0 };
        if name.is_offered() { format!("{}@{server:x}", file(name)) } else { file(name) }
    }

    /// The offered terminals that have a socket, each with the folder as it is for its server. Some may be dead.
    pub fn offered(&self) -> Vec<(Name, Self)> {
        let one = |file: &str| {
            let (name, server) = file.strip_suffix(".sock")?.rsplit_once('@')?;
            let name = Name::of_session(&name.replace('@', ":")).ok().filter(Name::is_offered)?;
            Some((name, self.clone().with_server(u32::from_str_radix(server, 16).ok()?)))
        };
        fs::read_dir(self.sockets())
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| one(entry.file_name().to_str()?))
            .collect()
    }

    /// Where a host keeps what lasts no longer than it does.
    pub fn scratch(&self) -> PathBuf {
        self.path.join("lock")
    }

    pub fn sockets(&self) -> PathBuf {
        self.path.join("sock")
    }

    pub fn socket(&self, name: &Name) -> PathBuf {
        self.sockets().join(format!("{}.sock", self.stem(name)))
    }

    pub fn address(&self, name: &Name) -> Address {
        Address::Unix(self.socket(name))
    }

    /// The name whose socket `address` is, if it is one's.
    pub fn name_at(&self, address: &Address) -> Option<Name> {
        let Address::Unix(path) = address else { return None };
        name_of_socket(path.strip_prefix(self.sockets()).ok()?.to_str()?)
    }

    /// A folder that is made when it is first needed.
    pub(super) fn folder(&self, name: &str) -> io::Result<PathBuf> {
        let folder = self.path.join(name);
        sys::fs::make_private_folder(&folder)?;
        match sys::fs::exposure(&folder)? {
            Some(exposure) => Err(io::Error::other(format!("{} {exposure}", folder.display()))),
            None => Ok(folder),
        }
    }

    /// Makes the folder `startup/` hold the files `names`, each with `text`, and returns that folder.
    pub fn startup_files(&self, names: &[&str], text: &str) -> io::Result<PathBuf> {
        let folder = self.folder("startup")?;
        for path in names.iter().map(|name| folder.join(name)) {
            if !fs::read_to_string(&path).is_ok_and(|found| found == text) {
                sys::fs::replace_private(&path, text.as_bytes())?;
            }
        }
        Ok(folder)
    }

    pub(super) fn logs(&self) -> PathBuf {
        self.path.join("log")
    }

    pub(super) fn ended(&self, name: &Name) -> PathBuf {
        self.path.join("ended").join(format!("{}.json", self.stem(name)))
    }

    fn lock(&self, name: &Name) -> PathBuf {
        self.path.join("lock").join(format!("{}.lock", self.stem(name)))
    }

    fn spawn_note(&self, name: &Name) -> PathBuf {
        self.path.join("lock").join(format!("{}.spawned", self.stem(name)))
    }

    /// The newest log of a session called `name`.
    pub fn latest_log(&self, name: &Name) -> Option<PathBuf> {
        let is_ours = |file: &String| {
            let time = file.strip_prefix(&self::file(name)).and_then(|rest| rest.strip_suffix(".log"));
            time.is_some_and(|time| time.replace(|c: char| c.is_ascii_digit(), "0") == "-00000000-000000")
        };
        let entries = fs::read_dir(self.logs()).ok()?.flatten();
        entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(is_ours)
            .max()
            .map(|file| self.logs().join(file))
    }

    /// The names that have a socket, in order. Some may be dead.
    pub fn names(&self) -> Vec<Name> {
        let entries = fs::read_dir(self.sockets()).into_iter().flatten().flatten();
        let mut names: Vec<Name> = entries.filter_map(|entry| name_of_socket(entry.file_name().to_str()?)).collect();
        names.sort();
        names
    }

    /// Whether a host holds `name`. If none does, what a killed one left is removed.
    pub fn is_alive(&self, name: &Name) -> bool {
        matches!(self.try_claim(name), Ok(None))
    }

    /// Takes `name`, if it is free.
    pub fn claim(&self, name: &Name) -> Result<Option<Claim>> {
        let failed = |error| Error::failed(format_args!("lock {}", self.lock(name).display()), error);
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
        claim.map_err(|error| Error::failed(format_args!("lock a name in {}", self.path.display()), error))
    }

    fn try_claim(&self, name: &Name) -> io::Result<Option<Claim>> {
        let path = self.lock(name);
        loop {
            let lock = sys::fs::open_private(&path, false)?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
                // Its last holder removed it between our opening and our locking.
                Ok(()) if !sys::fs::is_at(&lock, &path) => {}
                Ok(()) => {
                    let _ = fs::remove_file(self.socket(name));
                    let _ = fs::remove_file(self.spawn_note(name));
                    return Ok(Some(Claim { name: name.clone(), home: self.clone(), _lock: lock }));
                }
            }
        }
    }
}

impl Claim {
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Counts this session among the `most` that agents may spawn, and returns those that are like it.
    pub fn count_as_spawned(&self, spawned: &Spawned, most: u64) -> Result<Vec<Name>> {
        let home = &self.home;
        let failed = |error| Error::failed("count the sessions that agents have spawned", error);
        // One host at a time counts and adds itself.
        let turn = sys::fs::open_private(&home.path.join("spawn.lock"), false).map_err(failed)?;
        turn.lock().map_err(failed)?;
        let noted = |name: Name| Some((fs::read(home.spawn_note(&name)).ok()?, name));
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
        sys::fs::replace_private(&home.spawn_note(&self.name), &note).map_err(failed)?;
        Ok(others.into_iter().filter(|(other, _)| *other == note).map(|(_, name)| name).collect())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.home.socket(&self.name));
        let _ = fs::remove_file(self.home.spawn_note(&self.name));
        let _ = fs::remove_file(self.home.lock(&self.name));
    }
}
