//! `readers/READER/NAME.json`: what a reader of the command line remembers of a session between two commands.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Home;
use super::home::file;
use crate::model::{Error, Name, Result};
use crate::sys;

/// The version of this file's format. Fields may be added without raising it.
const FORMAT: u32 = 1;

/// What stands for `READER` without `--reader`. No name has a `+`.
pub(super) const UNNAMED: &str = "+default";

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    #[serde(flatten)]
    memory: T,
}

/// The sole right to one such file, until it is dropped.
pub struct ReaderFile {
    path: PathBuf,
    _lock: File,
}

impl ReaderFile {
    /// The file of `reader`, or of the commands that name none. None while another command of that reader has it.
    pub fn try_open(home: &Home, reader: Option<&Name>, session: &Name) -> Result<Option<Self>> {
        let (reader, session) = (reader.map_or(UNNAMED.into(), file), file(session));
        let failed = |error| Error::failed(format_args!("keep the position of reader {reader}"), error);
        let folder = home.folder("readers").and_then(|_| home.folder(&format!("readers/{reader}"))).map_err(failed)?;
        let lock = sys::fs::open_private(&folder.join(format!("{session}.lock")), false).map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { path: folder.join(format!("{session}.json")), _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }

    /// What that file has now, without taking it or making it. None if there is none that can be read.
    pub fn peek<T: DeserializeOwned>(home: &Home, reader: Option<&Name>, session: &Name) -> Option<T> {
        let path = format!("readers/{}/{}.json", reader.map_or(UNNAMED.into(), file), file(session));
        serde_json::from_slice::<Stored<T>>(&fs::read(home.path().join(path)).ok()?).ok().map(|stored| stored.memory)
    }

    pub fn load<T: DeserializeOwned + Default>(&self) -> Result<T> {
        let bytes = fs::read(&self.path).and_then(|bytes| super::format::check_format(&bytes, FORMAT).map(|()| bytes));
        match bytes.and_then(|bytes| Ok(serde_json::from_slice::<Stored<T>>(&bytes)?)) {
            Ok(stored) => Ok(stored.memory),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
            Err(error) => Err(Error::failed(
                format_args!("read {}", self.path.display()),
                format_args!("{error}; remove it to start afresh"),
            )),
        }
    }

    /// If this fails, the reader is given some text again.
    pub fn save(&self, memory: &impl Serialize) {
        if let Ok(bytes) = serde_json::to_vec(&Stored { format: FORMAT, memory }) {
            let _ = sys::fs::replace_private(&self.path, &bytes);
        }
    }
}
