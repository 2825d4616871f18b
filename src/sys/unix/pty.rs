//! A program on a pseudo-terminal.
//!
//! A host that is a process leads the pty's session, and the program is its foreground job, just as it
//! would be a shell's. Where the program must lead instead, the kernel discards its SIGTSTP (its group is
//! orphaned), and Ctrl-Z does nothing to it.

use parking_lot::Mutex;
use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Winsize};

use super::{jobs, os, signals};
use crate::model::{Discipline, Foreground, Process, Size};
pub use crate::sys::setup::Setup;

const OPEN: OFlags = OFlags::RDWR.union(OFlags::NOCTTY).union(OFlags::CLOEXEC);

/// The controlling side of a pty, and the program on its other side.
pub struct Pty {
    master: OwnedFd,
    /// Held while the program runs, so that reads don't fail if it closes its own for a while.
    slave: Mutex<Option<OwnedFd>>,
    /// A byte written to the second ends a wait on the first.
    wake: (OwnedFd, OwnedFd),
    pid: Pid,
    /// Whether this process leads the session.
    leads: bool,
    path: PathBuf,
}

impl Setup<'_> {
    /// The command for `program`, to which its arguments are added.
    pub fn command(&self, program: &OsStr) -> Command {
        if !self.held {
            return Command::new(program);
        }
        // It stops, and becomes the program once it is continued.
        let mut holder = Command::new("/bin/sh");
        holder.args(["-c", "kill -STOP $$ && exec \"$@\"", "pairtty"]).arg(program);
        holder
    }
}

/// What has become of a program.
pub enum Fate {
    /// By its terminal's keys or by itself, rather than by SIGSTOP.
    Suspended,
    Stopped,
    Ended(i32),
}

impl Pty {
    /// Starts `command`, with each of `tty_variables` set to the name of its tty.
    pub fn spawn(
        mut command: Command,
        tty_variables: &[String],
        Setup { size, settings, leads, afresh, .. }: Setup<'_>,
    ) -> io::Result<Self> {
        let master = rustix::fs::open("/dev/ptmx", OPEN | OFlags::NONBLOCK, Mode::empty())?;
        let (reader, writer) = io::pipe()?;
        let wake = (OwnedFd::from(reader), OwnedFd::from(writer));
        rustix::io::ioctl_fionbio(&wake.0, true)?;
        rustix::io::ioctl_fionbio(&wake.1, true)?;
        rustix::pty::grantpt(&master)?;
        rustix::pty::unlockpt(&master)?;
        let path = PathBuf::from(rustix::pty::ptsname(&master, Vec::new())?.to_string_lossy().into_owned());
        let slave = rustix::fs::open(&path, OPEN, Mode::empty())?;
        match settings {
            Some(settings) => settings.apply(&slave)?,
            None => {
                // So that Backspace takes a whole character.
                let mut usual = termios::tcgetattr(&slave)?;
                usual.input_modes |= InputModes::IUTF8;
                termios::tcsetattr(&slave, OptionalActions::Now, &usual)?;
            }
        }
        termios::tcsetwinsize(&master, window(size))?;
        if leads {
            rustix::process::ioctl_tiocsctty(&slave)?;
            os::adopt_orphans();
        }

        command.envs(tty_variables.iter().map(|variable| (variable, &path)));
        command.stdin(slave.try_clone()?).stdout(slave.try_clone()?).stderr(slave.try_clone()?);
        // SAFETY: the closure runs between fork and exec, and makes only async-signal-safe calls.
        unsafe {
            command.pre_exec(move || {
                if afresh {
                    signals::reset();
                }
                if leads { take_foreground() } else { take_terminal() }
            })
        };
        match command.spawn() {
            Ok(child) => {
                Ok(Self { master, slave: Mutex::new(Some(slave)), wake, pid: Pid::from_child(&child), leads, path })
            }
            Err(error) => {
                // Closing our own terminal would hang us up before we could report the error.
                std::mem::forget(leads.then_some(master));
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
        let wanted = [(self.master.as_fd(), PollFlags::IN), (self.wake.0.as_fd(), PollFlags::IN)];
        loop {
            match rustix::io::read(&self.master, &mut *buffer) {
                Err(Errno::AGAIN | Errno::INTR) => {}
                Ok(0) | Err(_) => return None,
                Ok(count) => return Some(count),
            }
            let [output, woken] = os::wait(wanted, timeout).ok()?;
            if output.is_empty() || !woken.is_empty() {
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

    /// How many bytes of input its program could read now.
    pub fn unread(&self) -> usize {
        self.slave().as_ref().map_or(0, unread)
    }

    /// Drops that input, and says whether it could.
    pub fn discard_input(&self) -> bool {
        self.slave().as_ref().is_some_and(discard_input)
    }

    /// Waits until the pty takes input again. False if it never will.
    pub fn wait_writable(&self) -> bool {
        os::wait([(self.master.as_fd(), PollFlags::OUT)], None).is_ok_and(|[events]| events == PollFlags::OUT)
    }

    /// The same for at most `max_wait`. False if it never will.
    pub fn wait_for_room(&self, max_wait: Duration) -> bool {
        let waited = os::wait([(self.master.as_fd(), PollFlags::OUT)], Some(max_wait));
        waited.is_ok_and(|[events]| PollFlags::OUT.contains(events))
    }

    pub fn resize(&self, size: Size) {
        let _ = from_background(|| termios::tcsetwinsize(&self.master, window(size)));
    }

    pub fn discipline(&self) -> Option<Discipline> {
        discipline(&self.master)
    }

    /// The id of the foreground job.
    pub fn job(&self) -> Option<u32> {
        termios::tcgetpgrp(&self.master).ok().map(|group| group.as_raw_pid() as u32)
    }

    pub fn has_job(&self, job: u32) -> bool {
        has_job(job)
    }

    pub fn foreground(&self) -> Foreground {
        self.job().map_or_else(Foreground::default, |job| jobs::foreground(self.pid(), job, &self.path))
    }

    pub fn processes(&self) -> Vec<Process> {
        jobs::processes(if self.leads { std::process::id() } else { self.pid() }, std::process::id(), self.job())
    }

    /// The current folder of the foreground job.
    pub fn folder(&self) -> Option<String> {
        jobs::folder(self.job()?)
    }

    /// Waits until the program stops or ends. The orphans that end meanwhile are reaped.
    pub fn wait(&self) -> io::Result<Fate> {
        let next = || match self.leads {
            true => rustix::process::wait(WaitOptions::UNTRACED),
            false => rustix::process::waitpid(Some(self.pid), WaitOptions::UNTRACED),
        };
        let changed = loop {
            match rustix::io::retry_on_intr(next) {
                Ok(Some((pid, status))) if pid == self.pid => break Ok(status),
                Ok(_) => {}
                Err(error) => break Err(error),
            }
        };
        if let Some(signal) = changed.ok().and_then(|status| status.stopping_signal()) {
            return Ok(if signal == libc::SIGTSTP { Fate::Suspended } else { Fate::Stopped });
        }
        let slave = self.slave().take();
        slave.into_iter().for_each(os::close_slave);
        let status = changed?.exit_status().or_else(|| Some(128 + changed.ok()?.terminating_signal()?));
        status.map(Fate::Ended).ok_or_else(|| io::Error::other("the program's status is unknown"))
    }

    fn slave(&self) -> parking_lot::MutexGuard<'_, Option<OwnedFd>> {
        self.slave.lock()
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

pub(super) fn discipline(tty: impl AsFd) -> Option<Discipline> {
    let settings = termios::tcgetattr(tty).ok()?;
    Some(Discipline {
        line_limit: settings.local_modes.contains(LocalModes::ICANON).then_some(os::LINE_LIMIT),
        echo: settings.local_modes.contains(LocalModes::ECHO),
        signals: settings.local_modes.contains(LocalModes::ISIG),
        eof: settings.special_codes[SpecialCodeIndex::VEOF],
    })
}

pub(super) fn unread(tty: impl AsFd) -> usize {
    // Linux passes input on from a worker thread, and a poll waits for that (n_tty_poll).
    super::ready(&tty, PollFlags::IN, Some(Duration::ZERO));
    rustix::io::ioctl_fionread(&tty).map_or(0, |count| count as usize)
}

pub(super) fn discard_input(tty: impl AsFd) -> bool {
    from_background(|| termios::tcflush(tty, termios::QueueSelector::IFlush)).is_ok()
}

/// Calls `change` with SIGTTOU blocked. A host is a background job of its own pty, which it could otherwise not flush
/// (tcflush(3p)), nor resize on macOS, even through the master (`ttioctl_locked` in XNU).
fn from_background<T>(change: impl FnOnce() -> T) -> T {
    // SAFETY: both sets are initialised before they are read, and the second call puts back this thread's mask.
    unsafe {
        let (mut blocked, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigemptyset(&mut blocked);
        libc::sigaddset(&mut blocked, libc::SIGTTOU);
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
        let outcome = change();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        outcome
    }
}

pub(super) fn has_job(job: u32) -> bool {
    let group = i32::try_from(job).ok().filter(|&job| job > 1).and_then(Pid::from_raw);
    group.is_some_and(|group| rustix::process::test_kill_process_group(group) != Err(Errno::SRCH))
}

fn window(size: Size) -> Winsize {
    Winsize { ws_col: size.cols, ws_row: size.rows, ws_xpixel: size.width, ws_ypixel: size.height }
}

/// In the child: leads a session whose terminal is its stdin.
fn take_terminal() -> io::Result<()> {
    rustix::process::setsid()?;
    Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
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
