//! The signals that `wrap` and a host act on.

use std::io;

use libc::{
    SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTOU, SIGUSR1, SIGUSR2, SIGWINCH, SIGXFSZ, c_int,
};

/// What a signal asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Resized,
    Suspend,
    Continued,
    /// End, with this exit status.
    Quit(i32),
}

/// The exit status of a process that lost its terminal.
pub const HUNG_UP: i32 = 128 + SIGHUP;

/// Sets a signal's action, or with None only asks, and returns the action before.
fn swap_action(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: all zeroes is a valid sigaction, and both pointers are valid or null.
    unsafe {
        let mut old = std::mem::zeroed();
        libc::sigaction(signal, new.map_or(std::ptr::null(), |new| new), &mut old);
        old
    }
}

/// Calls `handle` on a thread of its own for each signal. One that we were started ignoring, as
/// under `nohup`, stays ignored, for us and for the programs that we start.
pub fn watch(mut handle: impl FnMut(Signal) + Send + 'static) -> io::Result<()> {
    let wanted = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH, SIGXFSZ];
    let wanted = wanted.into_iter().filter(|&signal| swap_action(signal, None).sa_sigaction != libc::SIG_IGN);
    let mut signals = signal_hook::iterator::Signals::new(wanted)?;
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        for signal in &mut signals {
            match signal {
                SIGWINCH => handle(Signal::Resized),
                SIGTSTP => handle(Signal::Suspend),
                SIGCONT => handle(Signal::Continued),
                // Caught only so that a log past `ulimit -f` is a failed write, not our death.
                SIGXFSZ => {}
                _ => handle(Signal::Quit(128 + signal)),
            }
        }
    })?;
    Ok(())
}

/// Stops as Ctrl-Z would, and returns when continued. With `whole_job`, so do the other processes
/// of our job, such as a script that is waiting for us. Must be called on the main thread, which
/// is the one that the kernel picks for the signal.
pub fn suspend(whole_job: bool) {
    let mut default = swap_action(SIGTSTP, None);
    (default.sa_sigaction, default.sa_flags) = (libc::SIG_DFL, 0);
    let ours = swap_action(SIGTSTP, Some(&default));
    let _ = match whole_job {
        true => rustix::process::kill_current_process_group(rustix::process::Signal::TSTP).map_err(io::Error::from),
        false => signal_hook::low_level::raise(SIGTSTP),
    };
    swap_action(SIGTSTP, Some(&ours));
}

/// Stops as a background job does that needs its terminal, and returns when continued.
pub fn stop_for_terminal() {
    let _ = signal_hook::low_level::raise(SIGTTOU);
}
