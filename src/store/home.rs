//! The home folder. `sock/` is the list of sessions.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::log::names::session_of;
use crate::model::{Address, Code, Error, Name, Result};
use crate::sys;

const FOLDERS: [&str; 4] = ["sock", "lock", "log", "ended"];

/// A home folder that no other user can tamper with.
#[derive(Clone, Debug)]
pub struct Home {
    path: PathBuf,
    /// The tmux server whose panes the names of panes stand for.
    server: u32,
    /// Whether names stand for terminals on standby, which no listing has.
    is_standby: bool,
}

/// `name` as a part of a file's name, on this system.
pub(super) fn file(name: &Name) -> String {
    sys::fs::file_name(&name.file())
}

fn name_of_socket(socket: &str) -> Option<Name> {
    let stem = socket.strip_suffix(".sock")?;
    sys::fs::name_in(stem).parse().ok().filter(|name| file(name) == stem)
}

/// It follows no link.
fn bytes_in(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| {
        entry.metadata().map_or(0, |found| if found.is_dir() { bytes_in(&entry.path()) } else { found.len() })
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(size).sum()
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
        let settings = path.join("config.toml");
        if sys::fs::others_can_write(&settings) {
            let message = format!(
                "{} can be written by other users; make it yours alone (chmod 600), or its folder ({})",
                settings.display(),
                sys::fs::MAKE_PRIVATE
            );
            return Err(Error::new(Code::Denied, message));
        }
        Ok(Self { path: path.into(), server: 0, is_standby: false })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn on_standby(self) -> Self {
        Self { is_standby: true, ..self }
    }

    pub fn server(&self) -> u32 {
        self.server
    }

    pub fn with_server(self, server: u32) -> Self {
        Self { server, ..self }
    }

    /// What the files of `name` are called. Those of a terminal that is only offered are no session's name, so a client
    /// that isn't offered it doesn't list it.
    pub(super) fn stem(&self, name: &Name) -> String {
        if self.is_standby {
            return format!("{}@", file(name));
        }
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

    /// The sockets at which `pairtty events` listens. Those of processes that have gone are removed.
    pub fn listeners(&self) -> Vec<PathBuf> {
        let pid = |path: &Path| path.file_name()?.to_str()?.split_once('-')?.0.parse::<u32>().ok();
        let paths = fs::read_dir(self.path.join("events")).into_iter().flatten().flatten().map(|entry| entry.path());
        let (live, dead): (Vec<_>, Vec<_>) =
            paths.filter(|path| pid(path).is_some()).partition(|path| pid(path).is_some_and(sys::process::is_running));
        dead.iter().for_each(|path| drop(fs::remove_file(path)));
        live
    }

    /// The path for one more of those, of this process.
    pub fn new_listener(&self) -> io::Result<PathBuf> {
        Ok(self.folder("events")?.join(format!("{}-{:x}.sock", std::process::id(), sys::random() as u32)))
    }

    pub(super) fn logs(&self) -> PathBuf {
        self.path.join("log")
    }

    pub(super) fn records(&self) -> PathBuf {
        self.path.join("ended")
    }

    pub(super) fn ended(&self, name: &Name) -> PathBuf {
        self.records().join(format!("{}.json", self.stem(name)))
    }

    /// The newest log of a session called `name`.
    pub fn latest_log(&self, name: &Name) -> Option<PathBuf> {
        self.newest_log(&file(name)).map(|file| self.logs().join(file))
    }

    /// Its file's name, for a name as files have it.
    pub(super) fn newest_log(&self, name: &str) -> Option<String> {
        let is_ours = |file: &String| file.ends_with(".log") && session_of(file).is_some_and(|(of, _)| of == name);
        fs::read_dir(self.logs())
            .ok()?
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
            .filter(is_ours)
            .max()
    }

    /// The size of all its files.
    pub fn bytes(&self) -> u64 {
        bytes_in(&self.path)
    }

    /// The names that have a socket, in order. Some may be dead.
    pub fn names(&self) -> Vec<Name> {
        let entries = fs::read_dir(self.sockets()).into_iter().flatten().flatten();
        let mut names: Vec<Name> = entries.filter_map(|entry| name_of_socket(entry.file_name().to_str()?)).collect();
        names.sort();
        names
    }
}
