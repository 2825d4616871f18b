//! What `/proc` shows of a session's processes (proc(5)).

use std::fs;
use std::path::{Path, PathBuf};

use libc::c_long;

use super::os::stat;
use super::{Stat, numbered};
use crate::model::Waiting;

/// So many processes of a session are looked at, and so many threads of each.
const PROCESSES: usize = 1024;
const THREADS: usize = 64;

/// Calls in which a thread waits for another process, or for a signal.
const PASSIVE: &[c_long] = &[libc::SYS_wait4, libc::SYS_waitid, libc::SYS_rt_sigsuspend, libc::SYS_write];

/// Calls in which a thread can't be waiting for input.
const SLEEPS: &[c_long] = &[libc::SYS_nanosleep, libc::SYS_clock_nanosleep, libc::SYS_futex, libc::SYS_accept4];

fn threads(pid: u32) -> impl Iterator<Item = PathBuf> {
    let threads = numbered(&format!("/proc/{pid}/task")).into_iter().take(THREADS);
    threads.map(move |thread| format!("/proc/{pid}/task/{thread}").into())
}

pub fn everyone() -> Vec<u32> {
    numbered("/proc")
}

/// `root` and the processes that descend from it, parents first.
pub fn descendants(root: u32) -> Vec<u32> {
    // Without this file, the kernel tells only each process's parent.
    let listed = Path::new("/proc/thread-self/children").exists();
    let everyone = if listed { Vec::new() } else { numbered("/proc") };
    let parents: Vec<(u32, u32)> = everyone.into_iter().filter_map(|pid| Some((pid, stat(pid)?.parent))).collect();
    let (mut tree, mut next) = (vec![root], 0);
    while let Some(&pid) = tree.get(next).filter(|_| tree.len() < PROCESSES) {
        for list in threads(pid).filter_map(|thread| fs::read_to_string(thread.join("children")).ok()) {
            tree.extend(list.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        tree.extend(parents.iter().filter(|(_, parent)| *parent == pid).map(|(child, _)| child));
        next += 1;
    }
    tree
}

pub fn names(pid: u32, stat: &Stat) -> impl Iterator<Item = String> + use<> {
    let file = fs::read_link(format!("/proc/{pid}/exe")).ok();
    let file = file.and_then(|file| Some(file.file_name()?.to_str()?.to_owned()));
    [stat.name.split(':').next().unwrap_or_default().to_owned()].into_iter().chain(file)
}

pub fn words(pid: u32) -> Vec<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line).split_terminator('\0').map(String::from).collect()
}

/// What one thread is doing about the terminal `tty`; None if it only waits for other processes.
fn thread_waits(thread: &Path, tty: &Path) -> Option<Waiting> {
    let Ok(call) = fs::read_to_string(thread.join("syscall")) else {
        return thread.exists().then_some(Waiting::Perhaps);
    };
    let mut fields = call.split_whitespace();
    // "running", for one that is.
    let Some(number) = fields.next().and_then(|number| number.parse().ok()) else { return Some(Waiting::Busy) };
    let first = fields.next().and_then(|first| u64::from_str_radix(first.strip_prefix("0x")?, 16).ok());
    match number {
        libc::SYS_read | libc::SYS_readv => match fs::read_link(thread.join(format!("fd/{}", first?))) {
            Ok(file) if file == tty || file == Path::new("/dev/tty") => Some(Waiting::Reading),
            Ok(file) if file.to_str().is_some_and(|name| name.starts_with("pipe:")) => None,
            Ok(_) => Some(Waiting::Busy),
            Err(_) => Some(Waiting::Perhaps),
        },
        libc::SYS_pselect6 if first == Some(0) => Some(Waiting::Busy),
        // -1 is for one that is blocked outside any call, as by a page fault.
        -1 | libc::SYS_close | libc::SYS_exit_group => Some(Waiting::Busy),
        _ if PASSIVE.contains(&number) => None,
        _ if SLEEPS.contains(&number) => Some(Waiting::Busy),
        _ => Some(Waiting::Perhaps),
    }
}

/// What each thread of `pid` is doing about the terminal `tty`, but for those that only wait for other processes.
pub fn waits(pid: u32, tty: &Path) -> impl Iterator<Item = Waiting> {
    threads(pid).filter_map(|thread| thread_waits(&thread, tty))
}

pub fn folder(pid: u32) -> Option<String> {
    Some(fs::read_link(format!("/proc/{pid}/cwd")).ok()?.to_string_lossy().into())
}
