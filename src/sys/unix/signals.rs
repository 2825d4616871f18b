//! The signals that `wrap` and a host act on, and those that they send.

use parking_lot::{Mutex, MutexGuard};
use std::io;

use libc::{
    SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTOU, SIGUSR1, SIGUSR2, SIGWINCH, SIGXFSZ, c_int,
};

use crate::model::{Error, Result};

/// What a signal asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Resized,
    Suspend,
    Continued,
    #[expect(dead_code, reason = "only Windows has Ctrl-Break")]
    Break,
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

type Handler = Box<dyn FnMut(Signal) + Send>;

/// Handlers can't be uninstalled, so one thread serves every [`watch`] of this process.
struct Watcher {
    started: bool,
    handler: Option<Handler>,
}

fn watcher() -> MutexGuard<'static, Watcher> {
    static WATCHER: Mutex<Watcher> = Mutex::new(Watcher { started: false, handler: None });
    WATCHER.lock()
}

/// Once this is dropped, signals do what they did before.
pub struct Watch(());

impl Drop for Watch {
    fn drop(&mut self) {
        watcher().handler = None;
    }
}

/// Calls `handle` on another thread for each signal. One that we were started ignoring, as
/// under `nohup`, stays ignored, for us and for the programs that we start.
pub fn watch(handle: impl FnMut(Signal) + Send + 'static) -> io::Result<Watch> {
    let mut state = watcher();
    if state.handler.is_some() {
        return Err(io::Error::other("this process has a session in its terminal already"));
    }
    if !state.started {
        let wanted = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH, SIGXFSZ];
        let having =
            |action| wanted.into_iter().filter(move |&signal| swap_action(signal, None).sa_sigaction == action);
        let (ignored, default): (Vec<_>, Vec<_>) = (having(libc::SIG_IGN).collect(), having(libc::SIG_DFL).collect());
        let mut signals =
            signal_hook::iterator::Signals::new(wanted.iter().filter(|signal| !ignored.contains(signal)))?;
        let serve = move || signals.forever().for_each(|signal| deliver(signal, default.contains(&signal)));
        std::thread::Builder::new().name("signals".into()).spawn(serve)?;
    }
    *state = Watcher { started: true, handler: Some(Box::new(handle)) };
    Ok(Watch(()))
}

fn deliver(signal: c_int, had_default: bool) {
    match (&mut watcher().handler, signal) {
        (None, _) if had_default => drop(signal_hook::low_level::emulate_default_handler(signal)),
        // Caught only so that a log past `ulimit -f` is a failed write, not our death.
        (None, _) | (_, SIGXFSZ) => {}
        (Some(handle), SIGWINCH) => handle(Signal::Resized),
        (Some(handle), SIGTSTP) => handle(Signal::Suspend),
        (Some(handle), SIGCONT) => handle(Signal::Continued),
        (Some(handle), _) => handle(Signal::Quit(128 + signal)),
    }
}

/// Gives every signal its default action. It may be called between fork and exec.
pub(super) fn reset() {
    for (_, signal) in SENDABLE {
        // SAFETY: signal is async-signal-safe, and the default action runs no code of ours.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

/// The signals that can be sent, by name.
const SENDABLE: [(&str, c_int); 16] = [
    ("INT", SIGINT),
    ("TERM", SIGTERM),
    ("KILL", libc::SIGKILL),
    ("HUP", SIGHUP),
    ("QUIT", SIGQUIT),
    ("TSTP", SIGTSTP),
    ("STOP", libc::SIGSTOP),
    ("CONT", SIGCONT),
    ("USR1", SIGUSR1),
    ("USR2", SIGUSR2),
    ("WINCH", SIGWINCH),
    ("ALRM", SIGALRM),
    ("ABRT", libc::SIGABRT),
    ("PIPE", libc::SIGPIPE),
    ("TTIN", libc::SIGTTIN),
    ("TTOU", SIGTTOU),
];

/// A signal that can be sent.
#[derive(Clone, Copy, Debug)]
pub struct Sendable {
    pub name: &'static str,
    number: c_int,
}

impl Sendable {
    pub const HANG_UP: Self = Self { name: "HUP", number: SIGHUP };
    pub const TERMINATE: Self = Self { name: "TERM", number: libc::SIGTERM };
    pub const CONTINUE: Self = Self { name: "CONT", number: SIGCONT };
    pub const KILL: Self = Self { name: "KILL", number: libc::SIGKILL };

    /// The signal with this name or number, as `kill` would take it.
    pub fn named(text: &str) -> Result<Self> {
        let text = text.trim().trim_start_matches('-').to_ascii_uppercase();
        let text = text.strip_prefix("SIG").unwrap_or(&text);
        let found = SENDABLE.into_iter().find(|(name, number)| text == *name || text.parse() == Ok(*number));
        let unknown =
            || Error::bad_argument(format!("signal must be one of {}", SENDABLE.map(|(name, _)| name).join(", ")));
        found.map(|(name, number)| Self { name, number }).ok_or_else(unknown)
    }

    /// Sends it to the process `id`, or to the whole `job` with that id.
    pub fn send(self, id: u32, job: bool) -> io::Result<()> {
        // 0 and -1 would mean our own job, and everyone.
        let id = c_int::try_from(id).ok().filter(|&id| id > 1).ok_or(io::ErrorKind::InvalidInput)?;
        // SAFETY: kill touches no memory.
        match unsafe { libc::kill(if job { -id } else { id }, self.number) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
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
