//! What macOS does its own way, mostly through libproc and sysctl.

use std::ffi::{CStr, CString, c_int};
use std::fs::{self, DirBuilder};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use rustix::event::{FdSetElement, FdSetIter, PollFlags, Timespec, fd_set_insert, fd_set_num_elements};
use rustix::io::Errno;
use rustix::termios;

use super::{Stat, Wanted};
pub use crate::sys::capitals::{mark as file_name, unmark as name_in};

/// A locale that every release has.
pub const UTF8_LOCALE: &str = "en_US.UTF-8";

/// The most bytes that a tty in line mode keeps of one line: `MAX_CANON`, less the newline.
pub const LINE_LIMIT: usize = 1023;

/// The poll event for a peer that has closed, even with its data still unread.
pub const PEER_CLOSED: PollFlags = PollFlags::HUP;

/// Nothing names a program whose file has gone, so then `PATH` must.
pub const OWN_PROGRAM: &str = "pairtty";

/// Apple's own bash doesn't read `$ENV` in POSIX mode (`run_startup_files` in its shell.c).
pub const BASH_WITHOUT_ENV: Option<&str> = Some("/bin/bash");

/// `serialport` sets a rate with `IOSSIOSPEED`, which a pty refuses.
pub const PTYS_HAVE_RATES: bool = false;

/// Waits as [`super::poll`] does. poll and kqueue don't work on all ttys here, so reads and writes use select.
pub fn wait<const N: usize>(wanted: Wanted<'_, N>, timeout: Option<Duration>) -> io::Result<[PollFlags; N]> {
    if wanted.iter().any(|(_, events)| ![PollFlags::IN, PollFlags::OUT].contains(events)) {
        return super::poll(wanted, timeout);
    }
    // It refuses a time of more than some years.
    const LONGEST: Duration = Duration::from_secs(100_000_000);
    let timeout = timeout.filter(|&timeout| timeout < LONGEST).and_then(|timeout| Timespec::try_from(timeout).ok());
    let bound = wanted.iter().map(|(fd, _)| fd.as_raw_fd() + 1).max().unwrap_or(0);
    let sets = rustix::io::retry_on_intr(|| {
        let mut sets = [(); 2].map(|()| vec![FdSetElement::default(); fd_set_num_elements(N, bound)]);
        for (fd, events) in wanted {
            fd_set_insert(&mut sets[usize::from(events == PollFlags::OUT)], fd.as_raw_fd());
        }
        let [reads, writes] = &mut sets;
        // SAFETY: the sets hold only descriptors that are borrowed, and so open.
        unsafe { rustix::event::select(bound, Some(reads), Some(writes), None, timeout.as_ref()) }.map(|_| sets)
    })?;
    Ok(wanted.map(|(fd, events)| {
        let is_ready =
            FdSetIter::new(&sets[usize::from(events == PollFlags::OUT)]).any(|ready| ready == fd.as_raw_fd());
        if is_ready { events } else { PollFlags::empty() }
    }))
}

/// macOS has no way to, so orphans are known only for as long as they stay in the session.
pub const ADOPTS_ORPHANS: bool = false;

pub fn adopt_orphans() {}

/// libproc doesn't say which signals a process handles.
pub fn handles_only(_pid: u32, _own: i32, _other: i32) -> bool {
    false
}

/// What the kernel has under `name`, which is at most `room` bytes.
fn sysctl(name: &mut [c_int], room: usize) -> Option<Vec<u8>> {
    let (mut bytes, mut size) = (vec![0_u8; room], room);
    // SAFETY: it reads `name` and writes within `bytes`, and is told the length of each.
    let failed = unsafe {
        libc::sysctl(name.as_mut_ptr(), name.len() as _, bytes.as_mut_ptr().cast(), &mut size, null_mut(), 0)
    };
    bytes.truncate(size);
    (failed == 0).then_some(bytes)
}

/// A process's birth is a time of day here, so it differs from one boot to the next by itself.
pub fn boot_id() -> String {
    String::new()
}

/// The words and the variables that a process was started with, each ended by a NUL.
pub fn start_of(pid: u32) -> Option<(Vec<u8>, Vec<u8>)> {
    let most = sysctl(&mut [libc::CTL_KERN, libc::KERN_ARGMAX], size_of::<c_int>())?;
    let most = c_int::from_ne_bytes(most.try_into().ok()?).try_into().ok()?;
    let all = sysctl(&mut [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.try_into().ok()?], most)?;
    // The count of words, the program's path, and NULs come first.
    let (count, rest) = all.split_first_chunk()?;
    let rest = &rest[rest.iter().position(|&byte| byte == 0)?..];
    let rest = &rest[rest.iter().position(|&byte| byte != 0)?..];
    let words = rest.split_inclusive(|&byte| byte == 0).take(c_int::from_ne_bytes(*count).try_into().ok()?);
    let (words, variables) = rest.split_at(words.map(<[u8]>::len).sum());
    Some((words.into(), variables.into()))
}

/// The variables that a process was started with, each ended by a NUL.
pub fn environment(pid: u32) -> Vec<u8> {
    start_of(pid).unwrap_or_default().1
}

/// Calls `use_path` with a name for `path` that fits a socket address, however deep its folder is. That goes
/// through a link, in a folder that is ours alone.
pub fn with_short_path<T>(path: &Path, use_path: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    const SUN_PATH: usize = 103;
    let (Some(folder), Some(name), true) = (path.parent(), path.file_name(), path.as_os_str().len() > SUN_PATH) else {
        return use_path(path);
    };
    let place = PathBuf::from(format!("/tmp/pairtty-{}", &crate::sys::secret()[..16]));
    DirBuilder::new().mode(0o700).create(&place)?;
    let link = place.join("l");
    let linked = std::path::absolute(folder).and_then(|folder| std::os::unix::fs::symlink(folder, &link));
    let outcome = linked.and_then(|()| use_path(&link.join(name)));
    let _ = (fs::remove_file(&link), fs::remove_dir(&place));
    outcome
}

/// Writes as much as a blocking socket takes at once. `MSG_DONTWAIT` doesn't keep a send from blocking here, but
/// a socket that is ready has room for so many bytes, its `SO_SNDLOWAT`.
pub fn send(socket: BorrowedFd<'_>, bytes: &[u8]) -> rustix::io::Result<usize> {
    const LOW_WATER: usize = 2048;
    if !super::ready(socket, PollFlags::OUT, Some(Duration::ZERO)) {
        return Err(Errno::AGAIN);
    }
    rustix::io::write(socket, &bytes[..bytes.len().min(LOW_WATER)])
}

/// The name by which `tty` can be opened again, for any process to write to. An open `/dev/tty` won't do: here it
/// leads to the terminal of whichever process uses it.
pub fn tty_name(tty: BorrowedFd<'_>) -> rustix::io::Result<CString> {
    let name = termios::ttyname(tty, Vec::new())?;
    if name.as_c_str() != c"/dev/tty" {
        return Ok(name);
    }
    let ours = info::<libc::proc_bsdinfo>(std::process::id(), libc::PROC_PIDTBSDINFO).ok_or(Errno::NOTTY)?;
    // SAFETY: it gives null or a C string in memory of its own, which is copied at once. Nothing else calls it.
    let device = unsafe {
        let name = libc::devname(ours.e_tdev as _, libc::S_IFCHR);
        (!name.is_null()).then(|| CStr::from_ptr(name))
    };
    CString::new([b"/dev/", device.ok_or(Errno::NOTTY)?.to_bytes()].concat()).map_err(|_| Errno::INVAL)
}

/// Waits until the other side of `tty` has closed. False if `timeout` passed first. That gives no event here,
/// but it ends the session's leader, and then the tty is taken from all who have it open.
pub fn wait_hung_up(tty: BorrowedFd<'_>, timeout: Option<Duration>) -> bool {
    const LOOK: Duration = Duration::from_millis(50);
    let start = Instant::now();
    while termios::isatty(tty) {
        match timeout.map_or(LOOK, |timeout| timeout.saturating_sub(start.elapsed())) {
            Duration::ZERO => return false,
            left => std::thread::sleep(left.min(LOOK)),
        }
    }
    true
}

/// Closes our copy of a pty's slave, once its output has been read. The last close drops what is still unread after
/// 0.6 s (`ptsclose` in XNU), which a slow terminal can cause. Output that Ctrl-S has stopped may never be read.
pub fn close_slave(slave: OwnedFd) {
    const LONGEST: Duration = Duration::from_secs(10);
    const LOOK: Duration = Duration::from_millis(2);
    let (start, mut unread): (_, c_int) = (Instant::now(), 0);
    // SAFETY: it writes one int.
    while unsafe { libc::ioctl(slave.as_raw_fd(), libc::TIOCOUTQ, &raw mut unread) } == 0 && unread > 0 {
        if start.elapsed() > LONGEST {
            return;
        }
        std::thread::sleep(LOOK);
    }
}

/// One of libproc's records, which hold nothing but numbers.
pub trait Record {}
impl Record for libc::proc_bsdinfo {}
impl Record for libc::proc_bsdshortinfo {}
impl Record for libc::proc_taskinfo {}
impl Record for libc::proc_vnodepathinfo {}

/// The record of this `flavor`. A zombie has none, and another user's process only the short one.
pub fn info<T: Record>(pid: u32, flavor: c_int) -> Option<T> {
    let (pid, size) = (pid.try_into().ok()?, size_of::<T>() as c_int);
    // SAFETY: any bits are a valid record, and it writes no more than the size that it is told.
    unsafe {
        let mut record = std::mem::zeroed::<T>();
        (libc::proc_pidinfo(pid, flavor, 0, (&raw mut record).cast(), size) == size).then_some(record)
    }
}

/// The text in a record's field.
pub fn text(field: &[libc::c_char]) -> String {
    let bytes: Vec<u8> = field.iter().map(|&byte| byte as u8).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into()
}

pub fn task(pid: u32) -> Option<libc::proc_taskinfo> {
    info(pid, libc::PROC_PIDTASKINFO)
}

pub fn stat(pid: u32) -> Option<Stat> {
    let short = info::<libc::proc_bsdshortinfo>(pid, libc::PROC_PIDT_SHORTBSDINFO)?;
    let full = info::<libc::proc_bsdinfo>(pid, libc::PROC_PIDTBSDINFO);
    let session = rustix::process::getsid(Some(rustix::process::Pid::from_raw(pid as i32)?));
    // The short record has only the first 15 bytes of it.
    let long_name = full.map(|full| text(&full.pbi_name)).filter(|name| !name.is_empty());
    Some(Stat {
        name: long_name.unwrap_or_else(|| text(&short.pbsi_comm)),
        state: match short.pbsi_status {
            libc::SZOMB => 'Z',
            libc::SSTOP => 'T',
            _ if task(pid).is_some_and(|task| task.pti_numrunning > 0) => 'R',
            _ => 'S',
        },
        dead: short.pbsi_status == libc::SZOMB,
        parent: short.pbsi_ppid,
        group: short.pbsi_pgid,
        session: session.map_or(0, |session| session.as_raw_pid() as u32),
        foreground: full.map(|full| full.e_tpgid).filter(|&job| job != 0),
        born: full.map_or(0, |full| full.pbi_start_tvsec * 1_000_000 + full.pbi_start_tvusec),
    })
}

pub fn parent_of(pid: u32) -> Option<u32> {
    let short = info::<libc::proc_bsdshortinfo>(pid, libc::PROC_PIDT_SHORTBSDINFO)?;
    Some(short.pbsi_ppid).filter(|&parent| parent != 0)
}
