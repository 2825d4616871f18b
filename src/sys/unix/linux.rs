//! What Linux does its own way, mostly through `/proc`.

use std::ffi::CString;
use std::fs;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::fs::{Mode, OFlags};
use rustix::net::SendFlags;
use rustix::termios;

pub(super) use super::poll as wait;

use super::Stat;

/// A locale that every system has.
pub const UTF8_LOCALE: &str = "C.UTF-8";

/// The most bytes that a tty in line mode keeps of one line (termios(3)).
pub const LINE_LIMIT: usize = 4095;

/// The poll event for a peer that has closed, even with its data still unread.
pub const PEER_CLOSED: PollFlags = PollFlags::RDHUP;

/// Names this process's program, whatever has become of its file.
pub const OWN_PROGRAM: &str = "/proc/self/exe";

/// A bash that doesn't read `$ENV` in POSIX mode.
pub const BASH_WITHOUT_ENV: Option<&str> = None;

/// Whether a pty can be given any rate, as a serial port can.
pub const PTYS_HAVE_RATES: bool = true;

/// Whether [`adopt_orphans`] works.
pub const ADOPTS_ORPHANS: bool = true;

/// Makes this process the parent of its descendants' orphans, so that they stay its descendants.
pub fn adopt_orphans() {
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Differs from one boot to the next.
pub fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().into()
}

/// The variables that a process was started with, each ended by a NUL.
pub fn environment(pid: u32) -> Vec<u8> {
    fs::read(format!("/proc/{pid}/environ")).unwrap_or_default()
}

/// Whether a process has a handler for `own`, which `other` would kill it before it could run.
pub fn handles_only(pid: u32, own: i32, other: i32) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let has = |field: &str, signal: i32| {
        let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix(field)?.trim(), 16).ok());
        mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
    };
    has("SigCgt:", own) && !has("SigCgt:", other) && !has("SigIgn:", other)
}

/// Calls `use_path` with a name for `path` that fits a socket address, however deep its folder is.
pub fn with_short_path<T>(path: &Path, use_path: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    const SUN_PATH: usize = 107;
    let (Some(folder), Some(name), true) = (path.parent(), path.file_name(), path.as_os_str().len() > SUN_PATH) else {
        return use_path(path);
    };
    let folder: OwnedFd = rustix::fs::open(folder, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    use_path(&PathBuf::from(format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name))
}

/// Writes as much as a blocking socket takes at once.
pub fn send(socket: BorrowedFd<'_>, bytes: &[u8]) -> rustix::io::Result<usize> {
    rustix::net::send(socket, bytes, SendFlags::DONTWAIT | SendFlags::NOSIGNAL)
}

/// The name by which `tty` can be opened again, for any process to write to.
pub fn tty_name(tty: BorrowedFd<'_>) -> rustix::io::Result<CString> {
    match termios::tcgetsid(tty) {
        Ok(_) => Ok(c"/dev/tty".into()),
        Err(_) => termios::ttyname(tty, Vec::new()),
    }
}

/// Waits until the other side of `tty` has closed. False if `timeout` passed first.
pub fn wait_hung_up(tty: BorrowedFd<'_>, timeout: Option<Duration>) -> bool {
    super::ready(tty, PollFlags::empty(), timeout)
}

/// Closes our copy of a pty's slave. What has been written to it can still be read.
pub fn close_slave(_slave: OwnedFd) {}

/// What stands for `name` in a file's name.
pub fn file_name(name: &str) -> String {
    name.into()
}

/// The name that [`file_name`] was given.
pub fn name_in(file: &str) -> String {
    file.into()
}

pub fn stat(pid: u32) -> Option<Stat> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    let mut numbers = rest.split_whitespace().skip(1).map(str::parse);
    Some(Stat {
        name: name.into(),
        state: rest.trim_start().chars().next()?,
        dead: rest.starts_with(" Z"),
        parent: numbers.next()?.ok()?,
        group: numbers.next()?.ok()?,
        session: numbers.next()?.ok()?,
        foreground: numbers.nth(1)?.ok().filter(|&job| job != 0),
        born: rest.split_whitespace().nth(19)?.parse().ok()?,
    })
}

pub fn parent_of(pid: u32) -> Option<u32> {
    stat(pid).map(|stat| stat.parent).filter(|&parent| parent != 0)
}
