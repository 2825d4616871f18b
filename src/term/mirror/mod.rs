//! Turns successive copies of a window's text into the output that would draw them.
//!
//! A copy has the scrollback and the screen, with wrapped lines joined, and neither trailing blanks nor a cursor. Lines
//! leave its top once the scrollback is full or cleared, and those at its bottom can be drawn over.

use std::collections::{HashSet, VecDeque};
use std::fmt::Write;

use unicode_width::UnicodeWidthChar;

use crate::model::Size;

/// By how many lines the old text must match the new more than it doesn't, to count as having moved up.
const EVIDENCE: isize = 3;

/// How much of the end of an entered line is compared with its echo.
const TYPED_BYTES: usize = 64;

const LOST: &str =
    "the window was cleared, or more was printed than its scrollback holds, so output may be missing here";
const REDRAWN: &str = "the window was drawn over further up, and goes on from there";

/// What only the look of the last line can tell.
#[derive(Clone, Copy)]
pub struct Looks {
    /// Whether it is a prompt that has lost its last blank.
    pub lacks_blank: fn(&str) -> bool,
    pub is_prompt: fn(&str) -> bool,
}

/// What brings the screen up to date.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Update {
    /// If there is a reason, the output is for an empty screen.
    pub gap: Option<&'static str>,
    pub output: String,
}

#[derive(Clone)]
struct CopiedLine {
    text: String,
    /// Whether it came in private, and so is never drawn again.
    hidden: bool,
}

/// The line that was last ended with Enter.
struct Entered {
    text: String,
    /// The last line on which its echo can be.
    until: usize,
}

pub struct Mirror {
    looks: Looks,
    lines: Vec<CopiedLine>,
    /// How many lines have come before those.
    gone: usize,
    /// The rows of each of the last lines that are wholly on the screen.
    rows: VecDeque<usize>,
    /// The last line as it was drawn, and whether the cursor has left it.
    drawn: String,
    below: bool,
    typed: String,
    entered: Option<Entered>,
}

/// How many rows a line fills.
fn rows_of(line: &str) -> usize {
    let widths = line.chars().map(|c| c.width().unwrap_or(0));
    let wrap = |(rows, column), width| match column + width > usize::from(Mirror::SIZE.cols) {
        true => (rows + 1, width),
        false => (rows, column + width),
    };
    widths.fold((1, 0), wrap).0
}

/// For each place in `text`, and its end, for how long it agrees with the start of `pattern` (the Z algorithm).
fn agreements(pattern: &[&str], text: &[&str]) -> Vec<usize> {
    let all: Vec<Option<&str>> =
        pattern.iter().copied().map(Some).chain([None]).chain(text.iter().copied().map(Some)).collect();
    let (mut runs, mut left, mut right) = (vec![0; all.len() + 1], 0, 0);
    for at in 1..all.len() {
        let mut run = if at < right { runs[at - left].min(right - at) } else { 0 };
        while at + run < all.len() && all[run] == all[at + run] {
            run += 1;
        }
        if at + run > right {
            (left, right) = (at, at + run);
        }
        runs[at] = run;
    }
    runs.split_off(pattern.len() + 1)
}

/// How many of the `old` lines have left the top, and how many after those are the same. None if nothing is.
fn align(old: &[&str], new: &[&str]) -> Option<(usize, usize)> {
    let Some((first, rest)) = new.split_first() else { return old.is_empty().then_some((0, 0)) };
    let (runs, blank) = (agreements(rest, old), new.iter().take_while(|line| line.is_empty()).count());
    let candidate = |gone: usize| {
        // The first rows of a wrapped line leave before its others.
        let starts = old[gone] == *first || (!first.is_empty() && old[gone].ends_with(first) && runs[gone + 1] > 0);
        let same = 1 + runs[gone + 1];
        let score = same as isize - (old.len() - gone - same) as isize;
        let is_the_end = same == new.len() && gone + same == old.len();
        (starts && (same > blank || same + 1 >= old.len()) && (gone == 0 || score >= EVIDENCE || is_the_end))
            .then_some((-score, gone, same))
    };
    let is_edited = matches!(old, [only] if first.starts_with(only) || only.starts_with(first));
    let best = (0..old.len()).filter_map(candidate).min().map(|(_, gone, same)| (gone, same));
    best.or((old.is_empty() || is_edited).then_some((0, 0)))
}

impl Mirror {
    /// The screen that the output is for. It is taller than windows are, since what is on it can still be drawn over.
    pub const SIZE: Size = Size::new(200, 120);

    pub fn new(looks: Looks) -> Self {
        let (drawn, typed) = Default::default();
        Self { looks, lines: Vec::new(), gone: 0, rows: VecDeque::new(), drawn, below: false, typed, entered: None }
    }

    pub fn lines(&self) -> usize {
        self.lines.len()
    }

    /// The number of the last line, counted from the very first.
    fn last(&self) -> usize {
        self.gone + self.lines.len()
    }

    /// Learns of input, since nothing else shows that a line was entered.
    pub fn typed(&mut self, text: &str) {
        for c in text.chars() {
            match c {
                '\r' => {
                    let until = self.entered.as_ref().map_or(0, |entered| entered.until + 1).max(self.last());
                    self.entered = Some(Entered { text: std::mem::take(&mut self.typed).trim_end().into(), until });
                }
                _ if c.is_control() => self.typed.clear(),
                _ => self.typed.push(c),
            }
        }
        self.typed.drain(..self.typed.floor_char_boundary(self.typed.len().saturating_sub(TYPED_BYTES)));
    }

    /// Takes the next copy. What is new in it may be `private`, and the screen then hides what is drawn.
    pub fn update(&mut self, copy: &str, private: bool) -> Update {
        let copy: String = copy.chars().map(|c| if c.is_control() && c != '\n' { '\u{fffd}' } else { c }).collect();
        let new: Vec<&str> = copy.trim_end_matches('\n').lines().collect();
        let aligned = align(&self.lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>(), &new);
        let (gone, same) = aligned.unwrap_or((self.lines.len(), 0));
        let replaced = self.lines.split_off(gone + same);
        let left: Vec<CopiedLine> = self.lines.drain(..gone).collect();
        self.gone += gone;
        if let Some(first) = self.lines.first_mut() {
            new[0].clone_into(&mut first.text);
        }

        let earlier = if aligned.is_some() { &replaced } else { &left };
        let secrets: HashSet<&str> = earlier.iter().filter(|line| line.hidden).map(|line| line.text.as_str()).collect();
        self.lines.extend(new[same..].iter().enumerate().map(|(at, &text)| CopiedLine {
            text: text.into(),
            hidden: private || secrets.contains(text) || (at == 0 && replaced.first().is_some_and(|line| line.hidden)),
        }));
        let (last, text) = (self.last(), self.lines.last().map_or("", |line| &line.text));
        self.entered.take_if(|entered| entered.until < last);
        let is_echo = |entered: &Entered| match entered.text.is_empty() {
            true => !(self.looks.is_prompt)(text),
            false => text.ends_with(&entered.text),
        };
        let below = !text.is_empty() && self.entered.as_ref().is_some_and(is_echo);
        self.draw(same, replaced.len(), below, aligned.is_none().then_some(LOST), private)
    }

    /// Draws the lines from `from` on, in place of the last `replaced` that were drawn.
    fn draw(
        &mut self,
        mut from: usize,
        mut replaced: usize,
        below: bool,
        mut gap: Option<&'static str>,
        private: bool,
    ) -> Update {
        let mut output = String::new();
        if from == self.lines.len() && from > 0 && (replaced > 0 || (self.below && !below)) {
            (from, replaced) = (from - 1, replaced + 1);
        }
        let grows = |line: &&CopiedLine| replaced == 1 && !self.below && line.text.starts_with(self.drawn.trim_end());
        let kept = self.lines.get(from).filter(grows).map(|line| match line.text.starts_with(&self.drawn) {
            true => self.drawn.len(),
            false => {
                output.push('\x08');
                self.drawn.trim_end().len()
            }
        });
        gap = gap.or((kept.is_none() && replaced > self.rows.len()).then_some(REDRAWN));
        let erased: usize = self.rows.drain(self.rows.len().saturating_sub(replaced)..).sum();
        let mut at_start = self.below || (replaced == 0 && from == 0) || kept.is_some();
        if gap.is_some() {
            (self.rows, at_start) = (VecDeque::new(), true);
        } else if replaced > 0 && kept.is_none() {
            match erased + usize::from(self.below) - 1 {
                0 => output.push_str("\r\x1b[J"),
                up => _ = write!(output, "\x1b[{up}A\r\x1b[J"),
            }
            at_start = true;
        }
        for (index, line) in self.lines.iter().enumerate().skip(from) {
            if !std::mem::take(&mut at_start) {
                output.push_str("\r\n");
            }
            let kept = kept.filter(|_| index == from);
            let is_blanked = line.hidden && kept.is_none() && !private;
            self.drawn.clone_from(&line.text);
            if index + 1 == self.lines.len() && !below && (self.looks.lacks_blank)(&line.text) {
                self.drawn.push(' ');
            }
            let shown = &self.drawn[kept.unwrap_or(0)..];
            match is_blanked {
                true => output.extend(shown.chars().flat_map(|c| std::iter::repeat_n(' ', c.width().unwrap_or(0)))),
                false => output.push_str(shown),
            }
            self.rows.push_back(rows_of(&self.drawn));
        }
        if below && !at_start {
            output.push_str("\r\n");
        }
        self.below = below;
        let mut rows = self.rows.iter().sum::<usize>() + usize::from(below);
        while rows > usize::from(Self::SIZE.rows) {
            rows -= self.rows.pop_front().unwrap_or(rows);
        }
        Update { gap, output }
    }
}

#[cfg(test)]
mod tests;
