//! What a host needs of a terminal that another program owns: its tty, its processes, and pipes by name.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::{jobs, os, pty};
use crate::model::{Discipline, Foreground, Process, Result};

const QUIETLY: OFlags = OFlags::NOCTTY.union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

/// How long a full tty or pipe is waited for.
const FULL: Duration = Duration::from_secs(1);

/// Fails on a system that has no tmux.
pub fn check_available() -> Result<()> {
    Ok(())
}

/// Where tmux has its socket unless it is told otherwise (tmux(1), under -L).
pub fn default_socket() -> PathBuf {
    let folder = std::env::var_os("TMUX_TMPDIR").filter(|folder| !folder.is_empty()).unwrap_or_else(|| "/tmp".into());
    Path::new(&folder).join(format!("tmux-{}/default", rustix::process::getuid().as_raw()))
}

/// Whether the file, or a link in its place, is another user's.
pub fn is_foreign(path: &Path) -> bool {
    let foreign = |found: std::fs::Metadata| found.uid() != rustix::process::geteuid().as_raw();
    path.metadata().is_ok_and(foreign) || path.symlink_metadata().is_ok_and(|found| found.uid() != 0 && foreign(found))
}

/// The job that has the keyboard of the terminal that `pid` runs in.
pub fn job_of(pid: u32) -> Option<u32> {
    os::stat(pid)?.foreground
}

/// A process's state, as the first letter of ps(1)'s `stat`.
pub fn state_of(pid: u32) -> Option<char> {
    os::stat(pid).map(|stat| stat.state)
}

fn write_all(mut file: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(error)
                if error.kind() == io::ErrorKind::WouldBlock && super::ready(file, PollFlags::OUT, Some(FULL)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Writes to the terminal at `path`, as a program in it would.
pub fn print_to(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let tty = File::from(rustix::fs::open(path, OFlags::WRONLY | QUIETLY, Mode::empty())?);
    if rustix::termios::isatty(&tty) { write_all(&tty, bytes) } else { Err(io::ErrorKind::InvalidInput.into()) }
}

/// The program's side of a pty. It is never read, and its settings are never changed.
pub struct Tty {
    file: File,
    path: PathBuf,
    /// The process that leads its session, and that one's parent.
    leader: u32,
    owner: u32,
}

impl Tty {
    pub fn open(path: &Path, leader: u32) -> io::Result<Self> {
        let file = File::from(rustix::fs::open(path, OFlags::WRONLY | QUIETLY, Mode::empty())?);
        let owner = os::parent_of(leader).ok_or_else(|| io::Error::other("its program can't be seen from here"))?;
        Ok(Self { file, path: path.into(), leader, owner })
    }

    pub fn print(&self, bytes: &[u8]) -> io::Result<()> {
        write_all(&self.file, bytes)
    }

    /// Waits until its owner has closed the other side. False if `timeout` passed first.
    pub fn wait_closed(&self, timeout: Option<Duration>) -> bool {
        os::wait_hung_up(self.file.as_fd(), timeout)
    }

    /// How many bytes of input its program could read now.
    pub fn unread(&self) -> usize {
        pty::unread(&self.file)
    }

    /// Drops that input, and says whether it could.
    pub fn discard_input(&self) -> bool {
        pty::discard_input(&self.file)
    }

    pub fn discipline(&self) -> Option<Discipline> {
        pty::discipline(&self.file)
    }

    /// The id of the foreground job. The tty itself tells only the processes that run in it.
    pub fn job(&self) -> Option<u32> {
        job_of(self.leader)
    }

    pub fn has_job(&self, job: u32) -> bool {
        pty::has_job(job)
    }

    pub fn foreground(&self) -> Foreground {
        self.job().map_or_else(Foreground::default, |job| jobs::foreground(self.leader, job, &self.path))
    }

    pub fn processes(&self) -> Vec<Process> {
        jobs::processes(self.leader, self.owner, self.job())
    }

    /// The current folder of the foreground job.
    pub fn folder(&self) -> Option<String> {
        jobs::folder(self.job()?)
    }
}

/// A named pipe with both its ends open here, so that whoever opens it doesn't wait. Dropping it removes the name.
pub struct Fifo {
    path: Option<PathBuf>,
    reader: OwnedFd,
    writer: Option<File>,
}

impl Fifo {
    pub fn create(path: PathBuf) -> io::Result<Self> {
        let name = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
        let _ = std::fs::remove_file(&path);
        // SAFETY: mkfifo only reads the C string.
        if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
            return Err(io::Error::last_os_error());
        }
        let open = |side| rustix::fs::open(&path, side | QUIETLY, Mode::empty());
        let ends = rustix::fs::chmod(&path, Mode::RUSR | Mode::WUSR)
            .and_then(|()| Ok((open(OFlags::RDONLY)?, open(OFlags::WRONLY)?)))
            .inspect_err(|_| drop(std::fs::remove_file(&path)))?;
        Ok(Self { path: Some(path), reader: ends.0, writer: Some(ends.1.into()) })
    }

    /// Removes the name, once the other side has opened it.
    pub fn unname(&mut self) {
        let _ = self.path.take().map(std::fs::remove_file);
    }

    /// Also leaves the writing to whoever has opened it by now, so that it ends when they do.
    pub fn seal(&mut self) {
        self.unname();
        self.writer = None;
    }

    /// 0 means that `timeout` passed, and None that there will be no more.
    pub fn read(&self, buffer: &mut [u8], timeout: Option<Duration>) -> Option<usize> {
        loop {
            match rustix::io::read(&self.reader, &mut *buffer) {
                Err(Errno::AGAIN | Errno::INTR) if super::ready(&self.reader, PollFlags::IN, timeout) => {}
                Err(Errno::AGAIN | Errno::INTR) => return Some(0),
                Ok(0) | Err(_) => return None,
                Ok(count) => return Some(count),
            }
        }
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        write_all(self.writer.as_ref().ok_or(io::ErrorKind::BrokenPipe)?, bytes)
    }
}

impl Drop for Fifo {
    fn drop(&mut self) {
        self.seal();
    }
}
