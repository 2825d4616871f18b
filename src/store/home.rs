//! The home folder. `sock/` is the list of sessions, and a held lock in `lock/` proves one alive.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::model::{Code, Error, Name, Result};
use crate::sys;

const FOLDERS: [&str; 4] = ["sock", "lock", "log", "ended"];

/// A client that tidies up after a dead host holds its lock for a moment, so a host tries again.
const CLAIM_TRIES: u32 = 3;
const CLAIM_PAUSE: Duration = Duration::from_millis(10);

/// A home folder that no other user can tamper with.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

/// The sole right to a name, until it is dropped or its process ends.
#[derive(Debug)]
pub struct Claim {
    name: Name,
    home: Home,
    _lock: File,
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
                    "the folder {shown} {exposure}; make it yours alone (chmod 700), or choose another with --home"
                );
                return Err(Error::new(Code::Denied, message));
            }
        }
        Ok(Self(path.into()))
    }

    pub fn sockets(&self) -> PathBuf {
        self.0.join("sock")
    }

    pub fn socket(&self, name: &Name) -> PathBuf {
        self.sockets().join(format!("{name}.sock"))
    }

    /// Makes the folder `startup/` hold the files `names`, each with `text`, and returns that folder.
    pub fn startup_files(&self, names: &[&str], text: &str) -> io::Result<PathBuf> {
        let folder = self.0.join("startup");
        sys::fs::make_private_folder(&folder)?;
        if sys::fs::exposure(&folder)?.is_some() {
            return Err(ErrorKind::PermissionDenied.into());
        }
        for path in names.iter().map(|name| folder.join(name)) {
            if !fs::read_to_string(&path).is_ok_and(|found| found == text) {
                sys::fs::replace_private(&path, text.as_bytes())?;
            }
        }
        Ok(folder)
    }

    pub(super) fn logs(&self) -> PathBuf {
        self.0.join("log")
    }

    pub(super) fn ended(&self, name: &Name) -> PathBuf {
        self.0.join("ended").join(format!("{name}.json"))
    }

    fn lock(&self, name: &Name) -> PathBuf {
        self.0.join("lock").join(format!("{name}.lock"))
    }

    /// The names that have a socket, in order. Some may be dead.
    pub fn names(&self) -> Vec<Name> {
        let entries = fs::read_dir(self.sockets()).into_iter().flatten().flatten();
        let mut names: Vec<Name> =
            entries.filter_map(|entry| entry.file_name().to_str()?.strip_suffix(".sock")?.parse().ok()).collect();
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
        claim.map_err(|error| Error::failed(format_args!("lock a name in {}", self.0.display()), error))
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
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.home.socket(&self.name));
        let _ = fs::remove_file(self.home.lock(&self.name));
    }
}
