//! A session's recording, in asciicast v2.
//!
//! A process that is killed in the middle of a write leaves whole pages, and a player stops at a line that is cut.
//! So no line crosses a page's edge: output is split there, and a line that ends just short of one is padded.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use serde_json::json;

use crate::model::Size;
use crate::sys;

pub(super) const EXTENSION: &str = "cast";

const PAGE: usize = 4096;

/// A line leaves at least this much of its page to the next one, or nothing.
const LEAST_ROOM: usize = 64;

/// The most that a marker says, and that the header says of the terminal's type.
const LABEL_BYTES: usize = 200;

/// Writes a recording.
pub struct Cast {
    file: File,
    written: u64,
    max: u64,
    pending: Vec<u8>,
    /// The start of a character whose rest is yet to come.
    unfinished: Vec<u8>,
}

/// As much of `text` as takes at most `room` bytes in JSON.
fn fitting(text: &str, room: usize) -> &str {
    let mut size = 0;
    let is_over = |byte: u8| {
        size += match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 8 | 12 => 2,
            ..0x20 => 6,
            _ => 1,
        };
        size > room
    };
    &text[..text.bytes().position(is_over).map_or(text.len(), |at| text.floor_char_boundary(at))]
}

impl Cast {
    /// Makes the recording that goes with `log`, which will stop at `max` bytes.
    pub fn create(log: &Path, max: u64) -> io::Result<Self> {
        let file = sys::fs::open_private(&log.with_extension(EXTENSION), true)?;
        Ok(Self { file, written: 0, max, pending: Vec::new(), unfinished: Vec::new() })
    }

    /// Adds the header, which comes first. The events' times count from `age` ago.
    pub fn begin(&mut self, size: Size, age: Duration) {
        let term = std::env::var("TERM").unwrap_or_default();
        let (env, start) = (json!({"TERM": fitting(&term, LABEL_BYTES)}), jiff::Timestamp::now() - age);
        // Whole seconds are too coarse to find a command by its time.
        let (seconds, ms) = (start.as_second(), start.as_millisecond());
        let header = json!({
            "version": 2, "width": size.cols, "height": size.rows, "timestamp": seconds, "timestamp_ms": ms, "env": env
        });
        let _ = writeln!(self.pending, "{header}");
    }

    fn room(&self) -> usize {
        PAGE - ((self.written + self.pending.len() as u64) % PAGE as u64) as usize
    }

    /// Adds an event with as much of `text` as its page has room for, and returns the size of that.
    fn line(&mut self, time: Duration, kind: char, text: &str, fills_page: bool) -> usize {
        let _ = write!(self.pending, "[{}.{:06},\"{kind}\",", time.as_secs(), time.subsec_micros());
        let text = fitting(text, self.room() - "\"\"]\n".len());
        let _ = serde_json::to_writer(&mut self.pending, text);
        let left = self.room() - "]\n".len();
        let padding = if fills_page || left < LEAST_ROOM { left } else { 0 };
        self.pending.extend(std::iter::repeat_n(b' ', padding).chain(*b"]\n"));
        text.len()
    }

    fn whole(&mut self, time: Duration, kind: char, text: &str) {
        if self.room() < LABEL_BYTES + LEAST_ROOM {
            self.line(time, 'o', "", true);
        }
        self.line(time, kind, fitting(text, LABEL_BYTES), false);
    }

    pub fn output(&mut self, time: Duration, bytes: &[u8]) {
        let mut all = std::mem::take(&mut self.unfinished);
        all.extend(bytes);
        let end = all[all.len().saturating_sub(3)..].utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let may_go_on = str::from_utf8(end).is_err_and(|error| error.error_len().is_none());
        self.unfinished = all.split_off(all.len() - if may_go_on { end.len() } else { 0 });
        let text = str::from_utf8(&all).map_or_else(|_| String::from_utf8_lossy(&all), Into::into);
        let mut done = 0;
        while done < text.len() {
            done += self.line(time, 'o', &text[done..], false);
        }
    }

    pub fn resize(&mut self, time: Duration, size: Size) {
        self.whole(time, 'r', &size.to_string());
    }

    pub fn marker(&mut self, time: Duration, label: &str) {
        self.whole(time, 'm', label);
    }

    /// Writes what has been added. After an error the file has whole lines, and must be left alone.
    pub fn flush(&mut self) -> io::Result<()> {
        let room = usize::try_from(self.max.saturating_sub(self.written)).unwrap_or(usize::MAX).min(self.pending.len());
        let lines = memchr::memrchr(b'\n', &self.pending[..room]).map_or(0, |at| at + 1);
        self.file.write_all(&self.pending[..lines]).inspect_err(|_| _ = self.file.set_len(self.written))?;
        self.written += lines as u64;
        let is_cut = lines < self.pending.len();
        self.pending.clear();
        if is_cut { Err(io::Error::other(format!("it has reached --log-max ({} bytes)", self.max))) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_has_all_the_output_and_can_be_cut_at_any_page() {
        let folder = tempfile::tempdir().unwrap();
        let mut cast = Cast::create(&folder.path().join("s.1-2.log"), u64::MAX).unwrap();
        cast.begin(Size::FALLBACK, Duration::ZERO);
        let text = "plain \"é漢😀\\\x1b[m\x08\x7f\r\n".repeat(4000);
        let (mut rest, mut markers) = (text.as_bytes(), 0);
        for size in (1..).map(|step| step * step % 5003) {
            let Some((piece, later)) = rest.split_at_checked(size.min(rest.len())).filter(|_| !rest.is_empty()) else {
                break;
            };
            cast.output(Duration::from_millis(markers), piece);
            cast.marker(Duration::from_millis(markers), &"\"".repeat(100));
            cast.flush().unwrap();
            (rest, markers) = (later, markers + 1);
        }
        let file = std::fs::read_to_string(folder.path().join("s.1-2.cast")).unwrap();
        assert!(file.as_bytes().chunks_exact(PAGE).all(|page| page.ends_with(b"\n")));
        let events: Vec<(f64, String, String)> =
            file.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
        let of = |wanted: &str| -> String {
            events.iter().filter(|(_, kind, _)| kind == wanted).map(|(.., text)| text.as_str()).collect()
        };
        assert_eq!(of("o"), text);
        assert_eq!(of("m"), "\"".repeat(100 * markers as usize));
    }
}
