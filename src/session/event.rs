//! What happens in a terminal, in the order of its stream.

use tokio::time::Instant;

use crate::model::{Discipline, Error, Size, Stroke, Who};
use crate::shell::multiplexer::Report;

/// After a slice of this size, a flood is likely.
pub const FLOOD_BYTES: usize = 1 << 10;

/// Keys that are about to be written.
#[derive(Debug, PartialEq, Eq)]
pub struct Keys {
    pub by: Who,
    pub strokes: Vec<Stroke>,
    pub tty: Option<Discipline>,
    /// How many times the person has pressed keys, this time included.
    pub presses: u64,
}

/// Something that the emulator must learn, in its place in the output.
#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    Output(Vec<u8>),
    Typed(Vec<u8>),
    Keys(Box<Keys>),
    Resize(Size),
    /// The row, and the terminal that says so.
    CursorReport(u32, u64),
    /// Others have written to the person's terminal.
    Displaced,
    /// The screen has been painted from the external terminal's.
    Repainted,
    Looked(Instant, Option<Error>),
    Private(bool),
    /// What a shell in a pane has sent past its tmux.
    Report(Box<Report>),
    /// A line of our own for the transcript.
    Note(String),
    /// So many bytes of output were left out, which had these marks.
    Gap {
        bytes: u64,
        marks: Vec<u8>,
        full_screen: bool,
    },
}

impl Event {
    /// How many bytes of output it stands for, if it is output.
    pub fn output_bytes(&self) -> Option<u64> {
        match self {
            Self::Output(bytes) => Some(bytes.len() as u64),
            Self::Gap { bytes, .. } => Some(*bytes),
            _ => None,
        }
    }
}

/// An event, and when it reached the host. Output may have come in several reads, from the `first` to the `last`.
#[derive(Debug)]
pub struct Arrival {
    pub event: Event,
    pub first: Instant,
    pub last: Instant,
}
