//! The file on this machine. Its path is the caller's alone.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use crate::model::limits::COPY_BYTES;
use crate::model::{Code, Error, Result, size_in_words};
use crate::store::Home;
use crate::sys;

/// Refuses a file of `size` bytes that is beyond `limit`.
pub fn check_size(size: u64, limit: u64, cure: &str) -> Result<()> {
    let message = || format!("the file has {}, and the limit is {}; {cure}", size_in_words(size), size_in_words(limit));
    if size > limit { Err(Error::new(Code::TooLarge, message())) } else { Ok(()) }
}

/// `path` without links. pairtty's own files are refused, since they hold the person's rules and unmasked copies.
fn resolved(path: &Path, home: Option<&Home>) -> Result<PathBuf> {
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let missing = || Error::bad_argument(format!("the folder of {path:?} isn't on this machine; make it first"));
    let real = path.canonicalize().ok().or_else(in_folder).filter(|_| path.is_absolute()).ok_or_else(missing)?;
    if home.and_then(|home| home.path().canonicalize().ok()).is_some_and(|home| real.starts_with(home)) {
        return Err(Error::new(
            Code::Denied,
            format!("{path:?} is in pairtty's home folder, which is the person's alone"),
        ));
    }
    Ok(real)
}

/// A file that is sent.
pub struct Source {
    file: File,
    opened: fs::Metadata,
    left: u64,
}

impl Source {
    pub fn open(path: &Path, home: Option<&Home>) -> Result<Self> {
        let real = resolved(path, home)?;
        let unreadable = |error| Error::bad_argument(format!("cannot read {path:?} on this machine: {error}"));
        // Opening a pipe would wait.
        if !fs::metadata(&real).map_err(unreadable)?.is_file() {
            return Err(Error::bad_argument(format!("{path:?} is no plain file; pack a folder with tar first")));
        }
        let file = File::open(&real).map_err(unreadable)?;
        let opened = file.metadata().map_err(unreadable)?;
        check_size(opened.len(), COPY_BYTES, "split it")?;
        Ok(Self { file, left: opened.len(), opened })
    }

    pub fn size(&self) -> u64 {
        self.opened.len()
    }

    /// Its permission bits.
    pub fn mode(&self) -> u32 {
        sys::fs::mode(&self.opened)
    }

    /// Up to `most` more bytes, and none at its end. It fails there if the file has changed since it was opened.
    pub fn next(&mut self, most: usize) -> Result<Vec<u8>> {
        let (mut bytes, failed) = (Vec::new(), |error| Error::failed("read the local file", error));
        let wanted = self.left.min(most as u64);
        bytes.reserve_exact(wanted as usize);
        self.left -= (&self.file).take(wanted).read_to_end(&mut bytes).map_err(failed)? as u64;
        if bytes.is_empty() {
            let (now, more) = (self.file.metadata().map_err(failed)?, self.file.read(&mut [0]).map_err(failed)?);
            if self.left > 0 || more > 0 || now.modified().ok() != self.opened.modified().ok() {
                return Err(Error::new(Code::Changed, "the local file changed while it was being sent; try again"));
            }
        }
        Ok(bytes)
    }
}

/// Where a file that is received will go.
pub struct Destination {
    path: PathBuf,
    /// What is there now.
    pub replaces: Option<fs::Metadata>,
}

impl Destination {
    /// Refuses a file that is there, unless it may `overwrite` that.
    pub fn check(path: &Path, overwrite: bool, home: Option<&Home>) -> Result<Self> {
        let real = resolved(path, home)?;
        match fs::symlink_metadata(&real).ok() {
            Some(found) if !found.is_file() => {
                Err(Error::bad_argument(format!("{path:?} is there, and is no plain file")))
            }
            Some(_) if !overwrite => Err(exists(path)),
            replaces => Ok(Self { path: real, replaces }),
        }
    }

    /// Starts a draft beside it, which only its owner can read.
    pub fn begin(self) -> Result<Draft> {
        let path = self.path.with_file_name(format!(".pairtty-{:016x}", sys::random()));
        let file = sys::fs::open_private(&path, true).map_err(cannot_write)?;
        Ok(Draft { file, path, destination: self })
    }
}

fn exists(path: &Path) -> Error {
    Error::bad_argument(format!("{path:?} is already on this machine; give overwrite to replace it"))
}

fn cannot_write(error: std::io::Error) -> Error {
    Error::failed("write the local file", error)
}

/// A file that is being received. Dropping it leaves nothing.
pub struct Draft {
    file: File,
    path: PathBuf,
    destination: Destination,
}

impl Draft {
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(cannot_write)
    }

    /// Gives it its name, and the mode of the file that it replaces.
    pub fn commit(self) -> Result<()> {
        let Destination { path, replaces } = &self.destination;
        self.file.sync_all().map_err(cannot_write)?;
        match replaces {
            Some(old) => self.file.set_permissions(old.permissions()).map_err(cannot_write)?,
            // Unlike a rename, a link replaces nothing that has come meanwhile. Not every disk has links.
            None => match fs::hard_link(&self.path, path) {
                Ok(()) => return Ok(()),
                Err(error) if error.kind() == ErrorKind::AlreadyExists || path.exists() => return Err(exists(path)),
                Err(_) => {}
            },
        }
        fs::rename(&self.path, path).map_err(cannot_write)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
