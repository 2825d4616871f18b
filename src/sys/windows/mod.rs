//! Windows 10 1809 and later.

mod clipboard;
pub mod clock;
pub mod fs;
mod inspect;
mod job;
mod keys;
mod line;
pub mod pane;
mod pipe;
pub mod process;
mod programs;
pub mod pty;
pub mod putty;
mod queue;
pub mod serial;
pub mod signals;
pub mod socket;
mod start;
pub mod tty;
mod user;

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::time::Duration;

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{INFINITE, WaitForSingleObject};
use windows_sys::core::BOOL;

/// `text` as Windows takes it, with a NUL at its end.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// The outcome of a call that returns 0 when it fails.
fn check(done: BOOL) -> io::Result<()> {
    if done == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn is_error(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code as i32)
}

/// The outcome of a call that returns a handle.
///
/// # Safety
/// That call must be the last one made, and the handle must have no other owner.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it is open, and the caller vouches that it is ours.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// Waits until `object` is signalled, or has failed. False if `timeout` passed first.
fn signalled(object: &impl AsRawHandle, timeout: Option<Duration>) -> bool {
    let milliseconds = timeout.and_then(|timeout| timeout.as_millis().try_into().ok()).unwrap_or(INFINITE);
    // SAFETY: it touches no memory of ours.
    unsafe { WaitForSingleObject(object.as_raw_handle(), milliseconds) != WAIT_TIMEOUT }
}

fn thread(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(work).map(drop)
}
