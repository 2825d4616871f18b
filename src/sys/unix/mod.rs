//! Unix. What only one of them has is in that one's files.

pub mod clock;
pub mod fs;
mod jobs;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod os;
#[cfg_attr(target_os = "linux", path = "linux_jobs.rs")]
#[cfg_attr(target_os = "macos", path = "macos_jobs.rs")]
mod os_jobs;
pub mod pane;
pub mod process;
pub mod pty;
pub mod putty;
pub mod serial;
pub mod signals;
pub mod socket;
pub mod tty;

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};

/// What the system says of a process.
pub struct Stat {
    pub name: String,
    pub state: char,
    pub dead: bool,
    pub parent: u32,
    pub group: u32,
    pub session: u32,
    /// The foreground job of its terminal.
    pub foreground: Option<u32>,
    /// In the system's own unit. With the id, it tells a process from every other.
    pub born: u64,
}

/// Descriptors, each with the events that it is waited for.
type Wanted<'a, const N: usize> = [(BorrowedFd<'a>, PollFlags); N];

/// Waits until one of them is ready, and returns the events of each. There are none if `timeout` passed first.
fn poll<const N: usize>(wanted: Wanted<'_, N>, timeout: Option<Duration>) -> io::Result<[PollFlags; N]> {
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    let mut fds = wanted.map(|(fd, events)| PollFd::from_borrowed_fd(fd, events));
    rustix::io::retry_on_intr(|| rustix::event::poll(&mut fds, timeout.as_ref()))?;
    Ok(fds.map(|fd| fd.revents()))
}

/// Waits until `fd` is ready for `events`, or has failed. False if `timeout` passed first.
fn ready(fd: impl AsFd, events: PollFlags, timeout: Option<Duration>) -> bool {
    !os::wait([(fd.as_fd(), events)], timeout).is_ok_and(|[events]| events.is_empty())
}

/// The entries of a folder that are numbers.
fn numbered(folder: &str) -> Vec<u32> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}
