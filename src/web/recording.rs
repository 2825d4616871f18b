//! Gives a page's player a recording, piece by piece.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use serde::Serialize;

/// Even in JSON a second time, a piece fits a frame.
const PIECE_BYTES: u64 = 512 << 10;

/// No line of a recording is longer than half of this.
const END_BYTES: u64 = 8 << 10;

#[derive(Serialize)]
pub struct Piece {
    /// Whole lines, and none at the end of what has been recorded.
    text: String,
    /// Where the next piece starts.
    next: u64,
    /// The time of the recording's last event, in seconds.
    duration: f64,
}

/// The lines that end within `bytes` from `start`.
fn lines(mut file: &File, start: u64, bytes: u64) -> io::Result<Vec<u8>> {
    let mut lines = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.take(bytes).read_to_end(&mut lines)?;
    lines.truncate(memchr::memrchr(b'\n', &lines).map_or(0, |at| at + 1));
    Ok(lines)
}

pub fn piece(path: &Path, start: u64) -> io::Result<Piece> {
    let file = File::open(path)?;
    let text = lines(&file, start, PIECE_BYTES)?;
    let end = lines(&file, file.metadata()?.len().saturating_sub(END_BYTES), END_BYTES)?;
    let time = |line| serde_json::from_slice::<(f64, String, String)>(line).ok().map(|(time, ..)| time);
    let duration = end.rsplit(|&byte| byte == b'\n').find_map(time).unwrap_or_default();
    Ok(Piece { next: start + text.len() as u64, text: String::from_utf8_lossy(&text).into(), duration })
}
