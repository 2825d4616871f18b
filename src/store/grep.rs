//! Gives the lines that match a regular expression, as `NUMBER: text`, and their neighbours as
//! `NUMBER- text`.

use std::collections::VecDeque;
use std::fmt::Write;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;

use regex::Regex;

use super::Snapshot;
use super::block::Block;
use crate::model::{Excerpt, Filter, LineNo, Read, Result, Resume, Span};
use crate::term::regex;

/// A longer line is shown only around its match.
const SHOWN_BYTES: usize = 2000;

/// Most lines of context on each side.
const CONTEXT_LINES: u64 = 1000;

/// How many lines of `text` are our own, and stand for output that the transcript lacks.
fn gaps(text: &str) -> u64 {
    let is_gap = |&at: &usize| {
        let line = text[at..].split('\n').next().unwrap_or_default();
        let words = ["recorded", "not kept", "lost", "missed", "missing"];
        (at == 0 || text[..at].ends_with('\n')) && words.iter().any(|word| line.contains(word))
    };
    memchr::memmem::find_iter(text.as_bytes(), "[pairtty: ").filter(is_gap).count() as u64
}

/// One line of the answer, with a mark wherever part of it is left out.
fn show(line: LineNo, text: &str, found: Option<usize>, room: usize, stamp: &str) -> String {
    let lead = if text.len() > room { found.unwrap_or(0).saturating_sub(room / 4) } else { 0 };
    let start = text.floor_char_boundary(lead);
    let end = text.floor_char_boundary(start + room);
    let mut shown = format!("{line}{} {stamp}", if found.is_some() { ':' } else { '-' });
    for (left_out, then) in [(start, &text[start..end]), (text.len() - end, "\n")] {
        if left_out > 0 {
            let _ = write!(shown, "[… {left_out} bytes left out …]");
        }
        shown.push_str(then);
    }
    shown
}

/// The lines of `block` that may match, with `context` lines around each of them and at each of its ends. One search
/// of the whole block is far quicker than one of each line. Without a `regex`, it gives all.
fn candidates<'a>(block: Block<'a>, regex: Option<&Regex>, context: usize) -> impl Iterator<Item = (LineNo, &'a str)> {
    let (text, bytes) = (block.text, block.text.as_bytes());
    let (mut line, mut at, mut owed) = (block.first, 0, 0);
    // From the first line of context before the next match, to just beyond that.
    let mut wanted = if regex.is_some() { 0..0 } else { 0..usize::MAX };
    std::iter::from_fn(move || {
        if at >= wanted.end {
            let found = regex?.find_at(text, at).map_or(text.len()..text.len(), |found| found.range());
            let before = memchr::memrchr_iter(b'\n', &bytes[at..found.start]).nth(context);
            (wanted, owed) = (before.map_or(at, |newline| at + newline + 1)..found.end + 1, context);
        }
        if owed == 0 && at < wanted.start {
            // Most blocks have no match, and their lines are counted already.
            let is_last = wanted.start == text.len();
            line += if is_last { 0 } else { memchr::memchr_iter(b'\n', &bytes[at..wanted.start]).count() as u64 };
            at = wanted.start;
        }
        let end = at + memchr::memchr(b'\n', &bytes[at..])?;
        let given = (line, &text[at..end]);
        (line, at, owed) = (line + 1, end + 1, owed.saturating_sub(1));
        Some(given)
    })
}

/// Whether `pattern` matches in a block of lines wherever it does in one of them. Some anchors don't.
pub(super) fn suits_blocks(pattern: &str) -> bool {
    let mut flags = pattern.split("(?").skip(1).map(|group| group.split([':', ')']).next().unwrap_or_default());
    !["\\A", "\\z"].iter().any(|anchor| pattern.contains(anchor)) && !flags.any(|flags| flags.contains('-'))
}

/// Searches `lines`. If the matches don't fit, it gives the first ones and says where to go on.
pub fn grep(
    snapshot: &Snapshot,
    lines: Range<LineNo>,
    filter: &Filter,
    read: &Read,
    give_up: &dyn Fn() -> bool,
    out: &mut Excerpt,
) -> Result<()> {
    let regex = regex("grep", &filter.pattern)?;
    let context = filter.context.min(CONTEXT_LINES) as usize;
    let room = SHOWN_BYTES.min(read.cut_bytes / 2);
    let by_block = Some(&regex).filter(|_| suits_blocks(&filter.pattern));
    let show = |line, text: &str, found, room| show(line, text, found, room, &snapshot.stamp(line));

    let mut before = VecDeque::with_capacity(context);
    let (mut after, mut matches) = (0, 0);
    // Where the answer ends if it turns out not to fit: its size, its matches and the next line.
    let mut cut = None;
    let mut stopped = None;
    out.missing = snapshot.blocks(lines.start, lines.end, |block| {
        out.gaps += gaps(block.text);
        for (line, text) in candidates(block, by_block, context) {
            let found = regex.find(text).map(|found| found.start());
            if found.is_none() && after == 0 {
                if context > 0 {
                    before.truncate(context - 1);
                    before.push_front(show(line, text, None, room));
                }
                continue;
            }
            let size = out.text.len();
            out.text.extend(before.drain(..).rev());
            out.text.push_str(&show(line, text, found, room));
            if size == 0 && out.text.len() > read.cut_bytes {
                // So much context leaves no room for the match, which must be given to get anywhere.
                out.text = show(line, text, found, room);
            } else if out.text.len() > read.cut_bytes {
                cut = cut.or(Some((size, matches, line)));
            }
            if let Some((size, kept, line)) = cut.filter(|_| out.text.len() > read.whole_bytes) {
                out.text.truncate(size);
                (matches, stopped) = (kept, Some(line));
                return Break(());
            }
            matches += u64::from(found.is_some());
            after = if found.is_some() { context } else { after - 1 };
        }
        stopped = Some(block.end()).filter(|&next| next < lines.end && give_up());
        if stopped.is_some() { Break(()) } else { Continue(()) }
    });
    out.matches = Some(matches);
    out.lines = Span::between(lines.start, stopped.unwrap_or(lines.end));
    out.next = stopped.map(|line| Resume { line, byte: 0 });
    Ok(())
}
