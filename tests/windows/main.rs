//! The real `pairtty.exe`, on ConPTY and named pipes, with cmd.exe and real PuTTY. `scripts/windows` runs it under Wine.
//!
//! A test with `under_wine` in its name needs Linux beside it. One that Wine can't run is ignored unless asked for.

#![cfg(windows)]

mod console;
mod harness;
mod home;
mod pipes;
mod putty;
mod putty_dialect;
mod putty_sessions;
mod serial;
mod spawn;
