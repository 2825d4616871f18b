//! Everything that understands a terminal's bytes. It is pure: no OS, runtime or clock.
//!
//! Output: `scan` cuts the stream into tokens, `modes` follows what the program switches on, and
//! `emulator` draws it and yields the transcript.
//! Input: `encode` turns keys and text into bytes, and `decode` the person's bytes into keys.
//! Reading: `seen` compares lines with what a reader has had, `echo` tells an input's echo from
//! output, and `watch` decides whether a line ends a wait.

mod decode;
mod echo;
mod emulator;
mod encode;
mod modes;
mod scan;
mod seen;
#[cfg(test)]
pub mod testing;
mod transcript;
mod watch;

pub use decode::{Action, Decoder, Unit};
pub use echo::expect_echo;
pub use emulator::{Emulator, Overlay};
pub use encode::{Keystrokes, PASTE_END, encode};
pub use modes::Modes;
pub use scan::Scanner;
pub use seen::{Change, change};
pub use transcript::{Chunk, Live};
pub use watch::{Pattern, Watch, regex};
