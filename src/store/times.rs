//! `times/STEM.times`: when each line of a log ended.
//!
//! After a line that states the format comes a mark for each moment at which lines ended, so a flood costs a few bytes for
//! each read of the terminal. A mark is one or two LEB128 numbers, which tell how it differs from the one before. An odd
//! number `2t + 1` is one more line, `t` milliseconds later. An even number `2z` has the milliseconds as zigzag `z`, and the
//! number of lines follows it. The time 0 is unknown. As in the log, the marks of the lines on the screen are rewritten.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::Home;
use super::history_names::{TIMES, times_path};
use crate::model::{LineNo, Span};
use crate::sys;

const HEADER: &[u8] = b"pairtty times 1\n";

/// How many marks may wait for a disk that is full.
const UNWRITTEN: usize = 1 << 16;

/// The marks of lines that have rolled away are taken out whenever the file has doubled, and has grown by this much.
const GROWTH_BYTES: u64 = 64 << 10;

/// A time as results show it: RFC 3339 in UTC, with milliseconds.
pub fn utc(time_ms: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(time_ms).unwrap_or_default())
}

/// The lines from the last mark's `end` up to this one's ended at this time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Mark {
    end: LineNo,
    time_ms: i64,
}

fn push_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(9).position(|byte| *byte < 0x80)? + 1;
    Some(bytes.split_off(..length)?.iter().rfold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

impl Mark {
    /// Writes `marks`, which follow this one, and returns the last.
    fn encode(self, marks: &[Self], out: &mut Vec<u8>) -> Self {
        marks.iter().fold(self, |last, &mark| {
            match (mark.time_ms - last.time_ms, mark.end.since(last.end)) {
                (later @ 0.., 1) => push_number(out, (later as u64) << 1 | 1),
                (later, lines) => {
                    push_number(out, ((later << 1) ^ (later >> 63)) as u64 * 2);
                    push_number(out, lines);
                }
            }
            mark
        })
    }

    fn next(self, bytes: &mut &[u8]) -> Option<Self> {
        let first = take_number(bytes)?;
        let half = (first >> 1) as i64;
        let (later, lines) = if first & 1 == 1 { (half, 1) } else { ((half >> 1) ^ -(half & 1), take_number(bytes)?) };
        Some(Self { end: self.end + lines, time_ms: self.time_ms.checked_add(later).filter(|ms| ms >> 47 == 0)? })
    }
}

/// The times of one log. Asking for lines in their order takes one pass over them.
#[derive(Debug, Default)]
pub struct Times {
    marks: Vec<u8>,
    /// The first line of the last mark that was read, that mark, and the offset of the next.
    place: Mutex<(LineNo, Mark, usize)>,
}

impl Times {
    /// It has none if the file is missing, or of a later format.
    pub fn of(log: &Path) -> Self {
        let mut marks = std::fs::read(times_path(log)).ok().filter(|file| file.starts_with(HEADER)).unwrap_or_default();
        marks.drain(..HEADER.len().min(marks.len()));
        Self { marks, ..Self::default() }
    }

    /// In milliseconds since 1970.
    pub fn at(&self, line: LineNo) -> Option<i64> {
        let (first, mark, offset) = &mut *self.place.lock();
        if line < *first {
            (*first, *mark, *offset) = Default::default();
        }
        while mark.end <= line {
            let mut rest = &self.marks[*offset..];
            (*first, *mark) = (mark.end, mark.next(&mut rest)?);
            *offset = self.marks.len() - rest.len();
        }
        Some(mark.time_ms).filter(|&time_ms| time_ms != 0)
    }

    /// How many bytes [`Self::stamp`] gives.
    pub const STAMP_BYTES: usize = "2026-12-25T08:00:00.000Z ".len();

    /// What stands before a line whose time is asked for.
    pub fn stamp(&self, line: LineNo) -> String {
        format!("{:1$}", self.at(line).map_or("(time unknown)".into(), utc), Self::STAMP_BYTES)
    }
}

/// Writes the file.
pub struct TimesFile {
    home: Home,
    path: PathBuf,
    file: Option<File>,
    /// The size of the marks that no longer change, and the last of them.
    bytes: u64,
    last: Mark,
    /// That size when lines that had rolled away were last taken out.
    compacted: u64,
    later: Vec<Mark>,
}

impl TimesFile {
    pub fn new(home: &Home, log: &Path) -> Self {
        let (home, path) = (home.clone(), times_path(log));
        Self { home, path, file: None, bytes: 0, last: Mark::default(), compacted: 0, later: Vec::new() }
    }

    /// Learns that the cursor came to `line` at this time. Lines that it goes back to will end again.
    pub fn reach(&mut self, line: LineNo, time_ms: Option<i64>) {
        let mut mark = Mark { end: line, time_ms: time_ms.unwrap_or(0) };
        while let Some(beyond) = self.later.pop_if(|last| last.end > line) {
            mark.time_ms = beyond.time_ms;
        }
        match self.later.last_mut() {
            Some(last) if last.time_ms == mark.time_ms => last.end = line,
            last => {
                let is_new = last.map_or(self.last.end, |last| last.end) < line;
                self.later.extend(is_new.then_some(mark));
            }
        }
    }

    /// Writes the marks. The lines from `live` on may yet change, and `unfinished` has the end of those that the cursor
    /// hasn't left, with the time of the last output. The lines `gone` have rolled away.
    pub fn write(&mut self, live: LineNo, unfinished: Option<(LineNo, i64)>, gone: Option<Span>) -> io::Result<()> {
        let written = self.write_marks(live, unfinished);
        if self.later.len() > UNWRITTEN {
            self.later.drain(..UNWRITTEN / 2);
            self.later[0].time_ms = 0;
        }
        written?;
        gone.filter(|_| self.bytes > 2 * self.compacted + GROWTH_BYTES).map_or(Ok(()), |gone| self.compact(gone))
    }

    fn write_marks(&mut self, live: LineNo, unfinished: Option<(LineNo, i64)>) -> io::Result<()> {
        let reached = self.later.last().unwrap_or(&self.last).end;
        let unfinished = unfinished.filter(|(end, _)| *end > reached).map(|(end, time_ms)| Mark { end, time_ms });
        if self.file.is_none() && self.later.is_empty() && unfinished.is_none() {
            return Ok(());
        }
        let is_intact =
            |file: &File| sys::fs::is_at(file, &self.path) && file.metadata().is_ok_and(|now| now.len() >= self.bytes);
        let file = match self.file.take().filter(is_intact) {
            Some(file) => file,
            None => {
                self.home.folder(TIMES)?;
                let file = sys::fs::open_private(&self.path, false)?;
                let lost = Mark { time_ms: 0, ..std::mem::take(&mut self.last) };
                self.later.splice(..0, (lost.end > LineNo::FIRST).then_some(lost));
                self.bytes = 0;
                file
            }
        };
        let file = self.file.insert(file);
        let mut out = if self.bytes == 0 { HEADER.to_vec() } else { Vec::new() };
        let settled = self.later.partition_point(|mark| mark.end <= live);
        let last = self.last.encode(&self.later[..settled], &mut out);
        let size = out.len() as u64;
        last.encode(&self.later[settled..], &mut out).encode(unfinished.as_slice(), &mut out);
        file.seek(SeekFrom::Start(self.bytes))?;
        file.write_all(&out).inspect_err(|_| drop(file.set_len(self.bytes)))?;
        file.set_len(self.bytes + out.len() as u64)?;
        (self.bytes, self.last) = (self.bytes + size, last);
        self.later.drain(..settled);
        Ok(())
    }

    fn compact(&mut self, gone: Span) -> io::Result<()> {
        let old = std::fs::read(&self.path)?;
        let (settled, later) = old.split_at_checked(self.bytes as usize).ok_or(io::ErrorKind::InvalidData)?;
        let (mut rest, mut out) = (&settled[HEADER.len()..], HEADER.to_vec());
        let (mut read, mut kept) = (Mark::default(), Mark::default());
        while let Some(mark) = read.next(&mut rest) {
            if read.end < gone.first || mark.end > gone.last || rest.is_empty() {
                kept = kept.encode(&[mark], &mut out);
            }
            read = mark;
        }
        let size = out.len() as u64;
        out.extend(later);
        // Windows doesn't replace a file that is open.
        self.file = None;
        let replaced = sys::fs::replace_private(&self.path, &out);
        self.file = Some(sys::fs::open_private(&self.path, false)?);
        replaced.map(|()| (self.bytes, self.compacted) = (size, size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_has_the_time_at_which_the_cursor_last_left_it_and_keeps_that_when_others_roll_away() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::open(&folder.path().join("home")).unwrap();
        let log = home.logs().join("s-20261225-080000.log");
        let (mut file, mut wanted, mut random) = (TimesFile::new(&home, &log), Vec::new(), fastrand::Rng::with_seed(1));
        let (mut time_ms, mut live) = (1_800_000_000_000, 0);
        for _ in 0..300_000 {
            time_ms += random.i64(-50..5000);
            let ended = (wanted.len() + random.usize(..6)).saturating_sub(2).max(live);
            wanted.resize(ended, time_ms);
            file.reach(LineNo(ended as u64 + 1), Some(time_ms));
            live = live.max(ended.saturating_sub(24));
            if random.u8(..100) == 0 {
                file.write(LineNo(live as u64 + 1), None, Span::between(LineNo(101), LineNo(live as u64).back(100)))
                    .unwrap();
            }
        }
        let end = LineNo(wanted.len() as u64 + 2);
        file.write(LineNo(live as u64 + 1), Some((end, 7)), None).unwrap();
        wanted.push(7);
        let times = Times::of(&log);
        for at in (wanted.len() - 120..wanted.len()).chain(0..100) {
            assert_eq!(times.at(LineNo(at as u64 + 1)), Some(wanted[at]), "{at}");
        }
        assert_eq!(times.at(end), None);
        assert!(file.compacted > 0 && file.bytes < 2 * GROWTH_BYTES, "{} {}", file.compacted, file.bytes);
    }
}
