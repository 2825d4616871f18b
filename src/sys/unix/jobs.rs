//! A session's processes, and the job among them that has the keyboard.

use std::path::Path;

use super::os::{ADOPTS_ORPHANS, stat};
use super::os_jobs::{self, everyone, names, words};
pub use super::os_jobs::{descendants, folder};
use crate::model::{Foreground, Process, Waiting};

/// The processes of the session that `leader`, a child of `owner`, leads. If that is this process, it is left out.
fn tree(leader: u32, owner: u32) -> Vec<u32> {
    let (mut tree, is_ours) = (descendants(leader), leader == std::process::id());
    if is_ours && ADOPTS_ORPHANS {
        return tree.split_off(1);
    }
    let is_orphan = |pid: &u32| !tree.contains(pid) && stat(*pid).is_some_and(|stat| stat.session == leader);
    let orphans: Vec<u32> = everyone().into_iter().filter(is_orphan).collect();
    tree.extend(orphans);
    if is_ours {
        return tree.split_off(1);
    }
    // Once the leader has gone, its id may be another's.
    if stat(leader).is_some_and(|stat| stat.session != leader || stat.parent != owner) {
        tree.clear();
    }
    tree
}

/// The job `group`, among the processes under `root`, whose terminal is `tty`.
pub fn foreground(root: u32, group: u32, tty: &Path) -> Foreground {
    let mut job = Foreground::default();
    let members = descendants(root).into_iter().filter_map(|pid| Some((pid, stat(pid)?)));
    let members: Vec<_> = members.filter(|(_, stat)| stat.group == group && !stat.dead).collect();
    let mut waits = Vec::new();
    for (pid, stat) in &members {
        job.names.extend(names(*pid, stat));
        let own: Vec<Waiting> = os_jobs::waits(*pid, tty).collect();
        if members.len() == 1 || (*pid == group && own.iter().any(|&wait| wait != Waiting::Busy)) {
            job.words = words(*pid);
        }
        waits.extend(own);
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
