//! All platform code and all `unsafe`. Each platform gives the same names, and this file picks one.

#[cfg(not(any(target_os = "linux", target_os = "macos", all(windows, target_pointer_width = "64"))))]
compile_error!("pairtty runs on Linux, macOS and 64-bit Windows");

#[cfg(not(target_os = "linux"))]
mod capitals;
#[cfg(unix)]
mod unix;
mod window;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::{clock, fs, pane, process, pty, putty, serial, signals, socket, tty};
#[cfg(windows)]
pub use windows::{clock, fs, pane, process, pty, putty, serial, signals, socket, tty};
