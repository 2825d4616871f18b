//! All platform code and all `unsafe`. Each platform gives the same names, and this file picks one.

#[cfg(not(target_os = "linux"))]
compile_error!("pairtty runs on Linux only");

#[cfg(unix)]
mod unix;

#[cfg(unix)]
pub use unix::{clock, fs, pane, process, pty, signals, socket, tty};
