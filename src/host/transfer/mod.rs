//! Lends the link to a protocol that moves a file, whichever that is.
//!
//! A `job` is one call's work, and outlives that call. Its `driver` has the act authorized and entered, keeps the person's
//! keys waiting, shows the progress and tidies up. The protocol runs on a thread of its own, and has a `line`: that writes
//! through the gate, and reads what the `tap` has taken out of the output before the screen, the emulator or the log got it.
//! `local` is the file on this machine, and `secrets` looks for those in it.

pub mod driver;
pub mod job;
pub mod line;
pub mod local;
pub mod secrets;
pub mod tap;
