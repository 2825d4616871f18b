//! What the system shows of processes: Linux in `/proc`, and macOS through ps.

use std::fs;
use std::process::Command;
use std::sync::Arc;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT};

const HAS_PROC: bool = cfg!(target_os = "linux");

fn ps(flags: &[&str]) -> String {
    String::from_utf8_lossy(&Command::new("ps").args(flags).output().unwrap().stdout).into()
}

/// Under `nohup`, or in a script's background, this process ignores some signals, and so would all that it starts, so that
/// Ctrl-C would end nothing. A signal that it catches and drops is not passed on like that.
pub fn keep_ignored_signals_to_ourselves() {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = mask.map_or(0, |mask| u64::from_str_radix(mask.trim(), 16).unwrap());
    for signal in [SIGHUP, SIGINT, SIGQUIT].into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 1) {
        signal_hook::flag::register(signal, Arc::default()).unwrap();
    }
}

/// A process's state for `field` 0, and its parent for 1.
pub fn stat(pid: u32, field: usize) -> Option<String> {
    if !HAS_PROC {
        let found = ps(&["-o", ["state=", "ppid="][field], "-p", &pid.to_string()]);
        return found.trim().get(..if field == 0 { 1 } else { found.trim().len() }).map(String::from);
    }
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(stat.rsplit_once(") ")?.1.split(' ').nth(field)?.into())
}

/// The processes that were started with `variable`, which is `NAME=VALUE`.
pub fn having(variable: &str) -> Vec<u32> {
    if !HAS_PROC {
        let all = ps(&["-axEww", "-o", "pid=,command="]);
        let ours = all.lines().filter(|line| line.split(' ').any(|word| word == variable));
        return ours.filter_map(|line| line.split_whitespace().next()?.parse().ok()).collect();
    }
    let pids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let ours = |pid: &u32| {
        fs::read(format!("/proc/{pid}/environ"))
            .is_ok_and(|all| all.split(|&byte| byte == 0).any(|one| one == variable.as_bytes()))
    };
    pids.filter(ours).collect()
}
