//! All platform code and all `unsafe`. Each platform gives the same names, and this file picks one.

#[cfg(not(any(target_os = "linux", target_os = "macos", all(windows, target_pointer_width = "64"))))]
compile_error!("pairtty runs on Linux, macOS and 64-bit Windows");

#[cfg(not(target_os = "linux"))]
mod capitals;
mod port;
mod setup;
#[cfg(unix)]
mod unix;
mod window;
#[cfg(windows)]
mod windows;

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(unix)]
pub use unix::{clock, fs, pane, process, pty, putty, serial, signals, socket, tty};
#[cfg(windows)]
pub use windows::{clock, fs, pane, process, pty, putty, serial, signals, socket, tty};

/// Locks, even after a panic: the person's terminal must go on.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// 128 bits that nobody can guess, in hex.
pub fn secret() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
