//! A program on a pseudo-terminal.
//!
//! The caller leads the pty's session, and the program is its foreground job, just as it would be
//! a shell's. Were the program the leader, the kernel would discard its SIGTSTP (its group would be
//! orphaned), and Ctrl-Z would do nothing to vim.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, FdFlags};
use rustix::process::{Pid, Signal, WaitOptions};
use rustix::pty::OpenptFlags;
use rustix::termios::{self, LocalModes, SpecialCodeIndex, Winsize};

use super::{jobs, os, tty};
use crate::model::{Discipline, Foreground, Process, Size};

/// The controlling side of a pty, and the program on its other side.
pub struct Pty {
    master: OwnedFd,
    /// Held while the program runs, so that reads don't fail if it closes its own for a while.
    slave: Mutex<Option<OwnedFd>>,
    /// A byte written to the second ends a wait on the first.
    wake: (OwnedFd, OwnedFd),
    pid: Pid,
    path: PathBuf,
}

impl Pty {
    /// Starts `command`. The caller must lead a session that has no terminal yet.
    pub fn spawn(mut command: Command, size: Size, settings: Option<&tty::Settings>) -> io::Result<Self> {
        let master = rustix::pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        let wake = rustix::pipe::pipe()?;
        for fd in [&master, &wake.0, &wake.1] {
            rustix::io::fcntl_setfd(fd, FdFlags::CLOEXEC)?;
            rustix::io::ioctl_fionbio(fd, true)?;
        }
        rustix::pty::grantpt(&master)?;
        rustix::pty::unlockpt(&master)?;
        let path = PathBuf::from(rustix::pty::ptsname(&master, Vec::new())?.to_string_lossy().into_owned());
        let slave = rustix::fs::open(&path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        if let Some(settings) = settings {
            settings.apply(&slave)?;
        }
        termios::tcsetwinsize(&master, window(size))?;
        rustix::process::ioctl_tiocsctty(&slave)?;

        command.stdin(slave.try_clone()?).stdout(slave.try_clone()?).stderr(slave.try_clone()?);
        // SAFETY: the closure runs between fork and exec, and makes only async-signal-safe calls.
        unsafe { command.pre_exec(take_foreground) };
        match command.spawn() {
            Ok(child) => Ok(Self { master, slave: Mutex::new(Some(slave)), wake, pid: Pid::from_child(&child), path }),
            Err(error) => {
                // Closing our own terminal would hang us up before we could report the error.
                std::mem::forget(master);
                Err(error)
            }
        }
    }

    pub fn pid(&self) -> u32 {
        self.pid.as_raw_pid() as u32
    }

    /// Reads output. 0 means that [`Self::wake`] was called or `timeout` passed, and None that no
    /// program has the pty open any more.
    pub fn read(&self, buffer: &mut [u8], timeout: Option<Duration>) -> Option<usize> {
        let mut fds = [PollFd::new(&self.master, PollFlags::IN), PollFd::new(&self.wake.0, PollFlags::IN)];
        loop {
            match rustix::io::read(&self.master, &mut *buffer) {
                Err(Errno::AGAIN | Errno::INTR) => {}
                Ok(0) | Err(_) => return None,
                Ok(count) => return Some(count),
            }
            if !super::poll(&mut fds, timeout).ok()? || !fds[1].revents().is_empty() {
                let _ = rustix::io::read(&self.wake.0, buffer);
                return Some(0);
            }
        }
    }

    pub fn wake(&self) {
        let _ = rustix::io::write(&self.wake.1, &[0]);
    }

    /// Writes as much as the pty takes at once, which may be nothing.
    pub fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        match rustix::io::write(&self.master, bytes) {
            Err(Errno::AGAIN | Errno::INTR) => Ok(0),
            result => Ok(result?),
        }
    }

    /// Waits until the pty takes input again. False if it never will.
    pub fn wait_writable(&self) -> bool {
        let mut fds = [PollFd::new(&self.master, PollFlags::OUT)];
        super::poll(&mut fds, None).is_ok() && fds[0].revents() == PollFlags::OUT
    }

    pub fn resize(&self, size: Size) {
        let _ = termios::tcsetwinsize(&self.master, window(size));
    }

    pub fn discipline(&self) -> Option<Discipline> {
        let settings = termios::tcgetattr(&self.master).ok()?;
        Some(Discipline {
            line_limit: settings.local_modes.contains(LocalModes::ICANON).then_some(os::LINE_LIMIT),
            echo: settings.local_modes.contains(LocalModes::ECHO),
            signals: settings.local_modes.contains(LocalModes::ISIG),
            eof: settings.special_codes[SpecialCodeIndex::VEOF],
        })
    }

    /// The id of the foreground job.
    pub fn job(&self) -> Option<u32> {
        termios::tcgetpgrp(&self.master).ok().map(|group| group.as_raw_pid() as u32)
    }

    pub fn has_job(&self, job: u32) -> bool {
        let group = i32::try_from(job).ok().filter(|&job| job > 1).and_then(Pid::from_raw);
        group.is_some_and(|group| rustix::process::test_kill_process_group(group) != Err(Errno::SRCH))
    }

    pub fn foreground(&self) -> Foreground {
        self.job().map_or_else(Foreground::default, |job| jobs::foreground(self.pid(), job, &self.path))
    }

    pub fn processes(&self) -> Vec<Process> {
        jobs::processes(self.pid(), self.job())
    }

    /// The current folder of the foreground job.
    pub fn folder(&self) -> Option<String> {
        jobs::folder(self.job()?)
    }

    /// Waits until the program stops, which gives None, or ends, which gives its status.
    pub fn wait(&self) -> io::Result<Option<i32>> {
        let changed = rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(self.pid), WaitOptions::UNTRACED));
        if matches!(changed, Ok(Some((_, status))) if status.stopped()) {
            return Ok(None);
        }
        self.slave().take();
        let status =
            changed?.and_then(|(_, status)| status.exit_status().or_else(|| Some(128 + status.terminating_signal()?)));
        status.map(Some).ok_or_else(|| io::Error::other("the program's status is unknown"))
    }

    fn slave(&self) -> std::sync::MutexGuard<'_, Option<OwnedFd>> {
        self.slave.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Continues the program after a stop.
    pub fn resume(&self) {
        self.signal(self.pid, Signal::CONT);
    }

    /// Signals the program and the foreground job as a terminal that closes does.
    pub fn hang_up(&self) {
        let foreground = termios::tcgetpgrp(&self.master).ok();
        // The program first: bash can miss the signal while it returns to its prompt.
        for group in [self.pid].into_iter().chain(foreground.filter(|&group| group != self.pid)) {
            self.signal(group, Signal::HUP);
            self.signal(group, Signal::CONT);
        }
    }

    fn signal(&self, group: Pid, signal: Signal) {
        // Once the program is gone, its id may be another's.
        if self.slave().is_some() {
            let _ = rustix::process::kill_process_group(group, signal);
        }
    }
}

fn window(size: Size) -> Winsize {
    Winsize { ws_col: size.cols, ws_row: size.rows, ws_xpixel: size.width, ws_ypixel: size.height }
}

/// In the child: becomes a job of its own, in the foreground of its stdin.
fn take_foreground() -> io::Result<()> {
    rustix::process::setpgid(None, None)?;
    // SAFETY: signal is async-signal-safe, and the second call puts back what the first returned.
    // SIGTTOU would otherwise stop us, since we aren't in the foreground yet.
    unsafe {
        let before = libc::signal(libc::SIGTTOU, libc::SIG_IGN);
        let taken = termios::tcsetpgrp(rustix::stdio::stdin(), rustix::process::getpid());
        libc::signal(libc::SIGTTOU, before);
        Ok(taken?)
    }
}
