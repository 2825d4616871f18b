//! What `/proc` shows of a session's processes (proc(5)).

use std::fs;
use std::path::{Path, PathBuf};

use libc::c_long;

use super::os::{Stat, numbered, stat};
use crate::model::{Foreground, Process, Waiting};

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

/// The processes of the session that `leader`, a child of `owner`, leads. If that is this process, they are its
/// descendants.
fn tree(leader: u32, owner: u32) -> Vec<u32> {
    if leader == std::process::id() {
        return descendants(leader).split_off(1);
    }
    let mut tree = descendants(leader);
    let is_orphan = |pid: &u32| !tree.contains(pid) && stat(*pid).is_some_and(|stat| stat.session == leader);
    let orphans: Vec<u32> = numbered("/proc").into_iter().filter(is_orphan).collect();
    tree.extend(orphans);
    // Once the leader has gone, its id may be another's.
    if stat(leader).is_some_and(|stat| stat.session != leader || stat.parent != owner) {
        tree.clear();
    }
    tree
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

fn names(pid: u32, stat: &Stat) -> impl Iterator<Item = String> + use<> {
    let file = fs::read_link(format!("/proc/{pid}/exe")).ok();
    let file = file.and_then(|file| Some(file.file_name()?.to_str()?.to_owned()));
    [stat.name.split(':').next().unwrap_or_default().to_owned()].into_iter().chain(file)
}

fn words(pid: u32) -> Vec<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line).split_terminator('\0').map(String::from).collect()
}

/// What one thread is doing about the terminal `tty`; None if it only waits for other processes.
fn thread_waits(thread: &Path, tty: &Path) -> Option<Waiting> {
    let Ok(call) = fs::read_to_string(thread.join("syscall")) else { return Some(Waiting::Perhaps) };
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
        _ if PASSIVE.contains(&number) => None,
        _ if SLEEPS.contains(&number) => Some(Waiting::Busy),
        _ => Some(Waiting::Perhaps),
    }
}

/// The job `group`, among the processes under `root`, whose terminal is `tty`.
pub fn foreground(root: u32, group: u32, tty: &Path) -> Foreground {
    let mut job = Foreground::default();
    let members = descendants(root).into_iter().filter_map(|pid| Some((pid, stat(pid)?)));
    let members: Vec<_> = members.filter(|(_, stat)| stat.group == group && !stat.dead).collect();
    let mut waits = Vec::new();
    for (pid, stat) in &members {
        job.names.extend(names(*pid, stat));
        waits.extend(threads(*pid).filter_map(|thread| thread_waits(&thread, tty)));
    }
    if let [(pid, _)] = members[..] {
        job.words = words(pid);
    }
    job.waiting = match waits[..] {
        _ if members.is_empty() => Waiting::Perhaps,
        _ if waits.iter().all(|&wait| wait == Waiting::Busy) => Waiting::Busy,
        _ if waits.iter().all(|&wait| wait == Waiting::Reading) => Waiting::Reading,
        _ => Waiting::Perhaps,
    };
    job
}

/// The processes of `leader`'s session, of which the job `group` is in the foreground.
pub fn processes(leader: u32, owner: u32, group: Option<u32>) -> Vec<Process> {
    let process = |pid| {
        let stat = stat(pid).filter(|stat| !stat.dead)?;
        let names = names(pid, &stat).collect();
        let command = Some(words(pid).join(" ")).filter(|line| !line.is_empty()).unwrap_or(stat.name);
        Some(Process { pid, ppid: stat.parent, command, foreground: Some(stat.group) == group, names })
    };
    tree(leader, owner).into_iter().filter_map(process).collect()
}

pub fn folder(pid: u32) -> Option<String> {
    Some(fs::read_link(format!("/proc/{pid}/cwd")).ok()?.to_string_lossy().into())
}
