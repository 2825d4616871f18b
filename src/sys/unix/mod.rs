//! Unix. What only one of them has is in that one's file.

pub mod clock;
pub mod fs;
#[cfg(target_os = "linux")]
#[path = "linux_jobs.rs"]
mod jobs;
#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod os;
pub mod pane;
pub mod process;
pub mod pty;
pub mod signals;
pub mod socket;
pub mod tty;

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};

/// Waits until one of `fds` is ready. False if `timeout` passed first.
fn poll(fds: &mut [PollFd<'_>], timeout: Option<Duration>) -> io::Result<bool> {
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    Ok(rustix::io::retry_on_intr(|| rustix::event::poll(fds, timeout.as_ref()))? > 0)
}

/// Waits until `fd` is ready for `events`, or has failed. False if `timeout` passed first.
fn ready(fd: impl AsFd, events: PollFlags, timeout: Option<Duration>) -> bool {
    poll(&mut [PollFd::new(&fd, events)], timeout).unwrap_or(true)
}
