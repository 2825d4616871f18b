//! Everything that understands a terminal's bytes. It is pure: no OS, runtime or clock.
//!
//! Output: `scan` cuts the stream into tokens, `modes` follows what the program switches on, and
//! `emulator` draws it and yields the transcript, from which `mask` takes the secrets. `recording` takes them from
//! the stream itself. `mirror` makes such a stream from copies of a window's text.
//! Input: `encode` turns keys and text into bytes, `mouse` its clicks, `decode` the person's bytes into keys, and
//! `strokes` says what those do to a line. `line_editor` keeps a line of our own from them.
//! Reading: `seen` compares lines with what a reader has had, `echo` tells an input's echo from
//! output, and `watch` decides whether a line ends a wait. `picture` draws a screen as a PNG.

mod decode;
mod echo;
mod emulator;
mod encode;
mod line_editor;
mod mask;
mod mirror;
mod modes;
pub mod mouse;
mod picture;
mod recording;
mod scan;
mod seen;
mod strokes;
#[cfg(test)]
pub mod testing;
mod transcript;
mod watch;

pub use decode::{Action, Decoder, Unit};
pub use echo::{expect_echo, is_echoed};
pub use emulator::{Bookmark, Emulator, Overlay, SLICE_BYTES};
pub use encode::{CTRL_BREAK, PASTE_END, PASTE_START, encode, finish_last_key};
pub use line_editor::{EditKey, LineEditor};
pub use mask::{AROUND_BYTES, Context, MaskRules, Masker, mask_in};
pub use mirror::{Looks, Mirror, Update};
pub use modes::Modes;
pub use picture::{Picture, picture};
pub use recording::RecordingMasker;
pub use scan::{CANCEL, Scanner, Token};
pub use seen::{Change, change, row_hash};
pub use strokes::{add_stroke, join_strokes, strokes};
pub use transcript::{Chunk, Live};
pub use watch::{Pattern, Watch, regex, script};
