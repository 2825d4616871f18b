//! What libproc shows of a session's processes. Unlike Linux, it doesn't say what one is waiting for.

use std::ffi::{c_int, c_void};
use std::path::Path;

use super::{Stat, os};
use crate::model::Waiting;

/// So many processes of a session are looked at, and so many of the machine.
const PROCESSES: usize = 1024;
const ALL_PROCESSES: usize = 32 << 10;

/// The ids that `list` writes, given a place and its size in bytes. It returns their count.
fn listed(most: usize, list: impl FnOnce(*mut c_void, c_int) -> c_int) -> Vec<u32> {
    let mut pids = vec![0_u32; most];
    let count = list(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as c_int);
    pids.into_iter().take(count.try_into().unwrap_or(0)).filter(|&pid| pid != 0).collect()
}

pub fn everyone() -> Vec<u32> {
    // SAFETY: it writes no more than the size that it is told.
    listed(ALL_PROCESSES, |place, size| unsafe { libc::proc_listallpids(place, size) })
}

/// `root` and the processes that descend from it, parents first.
pub fn descendants(root: u32) -> Vec<u32> {
    let (mut tree, mut next) = (vec![root], 0);
    while let Some(&pid) = tree.get(next).filter(|_| tree.len() < PROCESSES) {
        // SAFETY: it writes no more than the size that it is told.
        tree.extend(listed(PROCESSES, |place, size| unsafe { libc::proc_listchildpids(pid as _, place, size) }));
        next += 1;
    }
    tree
}

/// The name of a process is its file's, so its first word is what it was called as.
pub fn names(pid: u32, stat: &Stat) -> impl Iterator<Item = String> + use<> {
    let called = words(pid).into_iter().next().and_then(|first| {
        let file = Path::new(&first).file_name()?.to_str()?;
        Some(file.trim_start_matches('-').split(':').next()?.to_owned())
    });
    called.into_iter().chain([stat.name.clone()])
}

pub fn words(pid: u32) -> Vec<String> {
    let (line, _) = os::start_of(pid).unwrap_or_default();
    String::from_utf8_lossy(&line).split_terminator('\0').map(String::from).collect()
}

/// What `pid` is doing about its terminal. It is surely not reading only if all its threads are running.
pub fn waits(pid: u32, _tty: &Path) -> impl Iterator<Item = Waiting> {
    let is_busy = os::task(pid).is_some_and(|task| task.pti_numrunning == task.pti_threadnum);
    [if is_busy { Waiting::Busy } else { Waiting::Perhaps }].into_iter()
}

pub fn folder(pid: u32) -> Option<String> {
    let paths = os::info::<libc::proc_vnodepathinfo>(pid, libc::PROC_PIDVNODEPATHINFO)?;
    Some(os::text(paths.pvi_cdir.vip_path.as_flattened())).filter(|folder| !folder.is_empty())
}
