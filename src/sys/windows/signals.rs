//! The console's events that `wrap` and a host act on, and the one signal that Windows can send.

use parking_lot::Mutex;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::time::Duration;

use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Threading::{PROCESS_TERMINATE, TerminateProcess};
use windows_sys::core::BOOL;

use super::{check, inspect, tty};
use crate::model::{Code, Error, Result};

/// What an event asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(dead_code, reason = "Windows has no job control, so nothing suspends or continues us")]
pub enum Signal {
    Resized,
    Suspend,
    Continued,
    /// Ctrl-Break, while the keys are a session's. No mode makes a console pass it on as a key.
    Break,
    /// End, with this exit status.
    Quit(i32),
}

/// The exit status of a process that lost its terminal, was interrupted or was killed. They are Unix's.
pub const HUNG_UP: i32 = 129;
const INTERRUPTED: i32 = 130;
const KILLED: i32 = 137;

/// When its window closes, a process is ended as soon as its handler returns, and after 5 s in any case.
const CLOSING: Duration = Duration::from_secs(4);

type Handler = Box<dyn FnMut(Signal) + Send>;

static HANDLER: Mutex<Option<Handler>> = Mutex::new(None);

/// Once this is dropped, events do what they did before.
pub struct Watch(());

impl Drop for Watch {
    fn drop(&mut self) {
        // SAFETY: it only takes our function off a list.
        unsafe { SetConsoleCtrlHandler(Some(on_event), 0) };
        *HANDLER.lock() = None;
    }
}

/// Calls `handle` on another thread for each event.
pub fn watch(handle: impl FnMut(Signal) + Send + 'static) -> io::Result<Watch> {
    let mut handler = HANDLER.lock();
    if handler.is_some() {
        return Err(io::Error::other("this process has a session in its terminal already"));
    }
    // SAFETY: the function has the signature that is asked for, and may be called on any thread.
    check(unsafe { SetConsoleCtrlHandler(Some(on_event), 1) })?;
    *handler = Some(Box::new(handle));
    Ok(Watch(()))
}

/// False if nobody watches.
pub(super) fn deliver(signal: Signal) -> bool {
    HANDLER.lock().as_mut().map(|handle| handle(signal)).is_some()
}

extern "system" fn on_event(event: u32) -> BOOL {
    let is_key = matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT);
    let handled = deliver(match event {
        CTRL_BREAK_EVENT if tty::is_raw() => Signal::Break,
        _ => Signal::Quit(if is_key { INTERRUPTED } else { HUNG_UP }),
    });
    if handled && !is_key {
        std::thread::sleep(CLOSING);
    }
    handled.into()
}

/// Lets Ctrl-C reach the programs that we start, even if we were started ignoring it.
pub(super) fn reset() {
    // SAFETY: it only clears a flag.
    unsafe { SetConsoleCtrlHandler(None, 0) };
}

pub(super) fn terminate(pid: u32, status: i32) -> io::Result<()> {
    let process = inspect::open(pid, PROCESS_TERMINATE)?;
    // SAFETY: it touches no memory of ours.
    check(unsafe { TerminateProcess(process.as_raw_handle(), status as u32) })
}

/// A signal that can be sent.
#[derive(Clone, Copy, Debug)]
pub struct Sendable {
    pub name: &'static str,
}

impl Sendable {
    /// The signal with this name or number, as `kill` would take it.
    pub fn named(text: &str) -> Result<Self> {
        let text = text.trim().trim_start_matches('-').to_ascii_uppercase();
        if ["KILL", "SIGKILL", "9"].contains(&text.as_str()) {
            return Ok(Self { name: "KILL" });
        }
        let message =
            "Windows has no signals but KILL, with a pid from status; to interrupt, press ctrl-c with send_key";
        Err(Error::new(Code::Unsupported, message))
    }

    /// Sends it to the process `id`. There is no `job` to send it to.
    pub fn send(self, id: u32, job: bool) -> io::Result<()> {
        if job { Err(io::ErrorKind::Unsupported.into()) } else { terminate(id, KILLED) }
    }
}

/// Returns at once, as if continued: a console has no job control.
pub fn suspend(_whole_job: bool) {}

/// The same.
pub fn stop_for_terminal() {}
