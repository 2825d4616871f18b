//! Answers a read: picks the lines, and fits them into the size allowed.

use std::collections::VecDeque;
use std::ops::ControlFlow::{Break, Continue};

use super::{Snapshot, grep};
use crate::model::{Excerpt, Given, LeftOut, LineNo, Position, Read, Result, Resume, Select, Span};
use crate::term::{Change, change};

/// With more runs of unchanged lines than this, naming them would cost more than giving them.
const UNCHANGED_RUNS: usize = 3;

/// The line that stands for the middle of a flood.
pub fn left_out_line(lines: Span) -> String {
    format!("[… lines {lines} left out …]")
}

/// Answers `read`. A search stops early once `give_up` says so.
pub fn excerpt(snapshot: &Snapshot, read: &Read, give_up: &dyn Fn() -> bool) -> Result<Excerpt> {
    let timed = read.times.then(|| snapshot.timed());
    let (snapshot, end) = (timed.as_ref().unwrap_or(snapshot), snapshot.live.end());
    let (total, last_is_whole) = (end.since(LineNo::FIRST), snapshot.live.cursor_line >= end);
    let mut out = Excerpt { total, last_is_whole, end: snapshot.end, ..Excerpt::default() };
    let rows = snapshot.full_screen().map_or(&[][..], |screen| &screen.rows);
    let all_seen = snapshot.live.position(rows);
    let at = |line| Resume { line, byte: 0 };

    let since = match &read.select {
        Select::Since(position) => Some(position.clone()),
        Select::First { tail, include, given } => {
            Some(Position { given: given.clone(), ..Position::before(end.back(*tail).min(include.unwrap_or(end))) })
        }
        Select::Tail(_) | Select::Range { .. } => None,
    };
    // An ended session's lines would otherwise stay behind its last screen for ever.
    if let Some(since) = since.as_ref().filter(|_| snapshot.screen.full_screen && snapshot.end.is_none()) {
        let position = Some(Position { rows: all_seen.rows, ..since.clone() });
        return Ok(Excerpt { total, last_is_whole, position, ..snapshot.screen_excerpt() });
    }
    let (from, to) = match (&read.select, &since) {
        (Select::Range { from, to }, _) => (*from, to.map_or(end, |to| end.min(to + 1))),
        (Select::Tail(lines), _) => (at(end.back(*lines)), end),
        (_, since) => (since.as_ref().map_or(at(end), |since| compare(snapshot, since, &mut out)), end),
    };
    let paging = matches!(read.select, Select::Range { .. });
    match &read.filter {
        Some(filter) => {
            (out.continued, out.rewritten, out.unchanged) = (false, None, Vec::new());
            grep::grep(snapshot, from.line..to, filter, read, give_up, &mut out)?;
        }
        None if paging => {
            out = Excerpt { total, last_is_whole, end: out.end, ..page(snapshot, from, to, read.whole_bytes) }
        }
        None => {
            let given = since.as_ref().map_or(Vec::new(), |since| given_lines(snapshot, since));
            whole_or_ends(snapshot, from, &given, read, &mut out);
        }
    }
    out.withheld = if to == end && out.next.is_none() { snapshot.withheld } else { 0 };
    out.undecoded = out.lines.is_some_and(|lines| snapshot.shows_undecoded(lines.first, &out.text));
    out.position = (!paging).then(|| keep_given_blanks(all_seen, since.as_ref(), &out));
    Ok(out)
}

/// Blanks that a line has gained at its end are no news, so the reader doesn't have them yet.
fn keep_given_blanks(mut now: Position, before: Option<&Position>, out: &Excerpt) -> Position {
    let Some(before) = before else { return now };
    for (mark, line) in now.marks.iter_mut().zip((now.base.0..).map(LineNo)) {
        let given = out.lines.is_some_and(|lines| lines.contains(line))
            && !out.unchanged.iter().any(|lines| lines.contains(line));
        let old = before.marks.get(line.since(before.base) as usize).filter(|_| !given && line >= before.base);
        mark.blanks = old.filter(|old| old.hash == mark.hash).map_or(mark.blanks, |old| old.blanks);
    }
    now
}

/// Finds where the news for a reader at `position` starts, and notes how it relates to what they have.
fn compare(snapshot: &Snapshot, position: &Position, out: &mut Excerpt) -> Resume {
    let end = snapshot.live.end();
    let mut start = None;
    let mut same: Option<Span> = None;
    let missing = snapshot.blocks(position.base, position.end(), |block| {
        for (line, text) in block.lines() {
            match (change(position, line, text), start) {
                (Change::None, None) => {}
                (Change::None, Some(_)) => Span::extend(&mut same, line),
                (Change::Grew(byte), None) => start = Some(Resume { line, byte }),
                _ => {
                    start.get_or_insert(Resume { line, byte: 0 });
                    Span::extend(&mut out.rewritten, line);
                    out.unchanged.extend(same.take());
                }
            }
        }
        Continue(())
    });
    if let Some(missing) = missing {
        (out.rewritten, out.unchanged) = (None, Vec::new());
        return Resume { line: start.map_or(missing.first, |start| start.line.min(missing.first)), byte: 0 };
    }
    if out.unchanged.len() >= UNCHANGED_RUNS {
        out.unchanged.clear();
    }
    out.unchanged.extend(same);
    out.erased = Span::between(end.max(position.base), position.end());
    out.continued = start.is_some_and(|start| start.byte > 0);
    start.unwrap_or(Resume { line: position.end(), byte: 0 })
}

/// The lines that runs have given a reader at `position`, and that are still as they were then.
fn given_lines(snapshot: &Snapshot, position: &Position) -> Vec<Span> {
    let mut spans = Vec::new();
    for Given { from, until } in &position.given {
        let mut same = Span::between(*from, until.base);
        snapshot.blocks(until.base.max(*from), until.end(), |block| {
            for (line, text) in block.lines() {
                match change(until, line, text) {
                    Change::None => Span::extend(&mut same, line),
                    _ => spans.extend(same.take()),
                }
            }
            Continue(())
        });
        spans.extend(same);
    }
    spans
}

/// The runs of lines from `from` up to `end` that are in none of `skip`.
fn without(mut from: LineNo, end: LineNo, skip: &[Span]) -> Vec<Span> {
    let (mut skip, mut spans) = (skip.to_vec(), Vec::new());
    skip.sort_by_key(|span| span.first);
    for span in skip {
        spans.extend(Span::between(from, span.first.min(end)));
        from = from.max(span.last + 1);
    }
    spans.extend(Span::between(from, end));
    spans
}

/// The lines that lie between `spans`.
fn gaps(spans: &[Span]) -> impl Iterator<Item = Span> {
    spans.windows(2).filter_map(|pair| Span::between(pair[0].last + 1, pair[1].first))
}

/// A line, or part of one, with its place in the transcript.
struct Piece {
    line: LineNo,
    offset: u64,
    text: String,
    whole: bool,
}

fn join<'a>(snapshot: &Snapshot, pieces: impl IntoIterator<Item = &'a Piece>) -> String {
    pieces.into_iter().fold(String::new(), |text, piece| text + &snapshot.stamp(piece.line) + &piece.text + "\n")
}

/// The first lines of `wanted` that fit in `room` bytes, newlines between them included, with the line of `from` taken
/// from its byte. A line that could never fit is cut. It stops at lines that are missing after the first piece.
fn head(snapshot: &Snapshot, from: Resume, wanted: &[Span], room: usize) -> Head {
    let (mut head, mut used) = (Head { pieces: Vec::new(), next: None, missing: None }, 0);
    let (stamp, room) = (snapshot.stamp_bytes(), room.saturating_sub(snapshot.stamp_bytes()));
    for span in wanted {
        let mut expected = span.first;
        let missing = snapshot.blocks(span.first, span.last + 1, |block| {
            if block.first > expected && !head.pieces.is_empty() {
                head.next = Some(Resume { line: expected, byte: 0 });
                return Break(());
            }
            expected = block.end();
            let mut offset = block.offset;
            for (line, full) in block.lines() {
                let byte = if line == from.line { full.floor_char_boundary(from.byte) } else { 0 };
                let (text, start) = (&full[byte..], offset + byte as u64);
                offset += full.len() as u64 + 1;
                if used + text.len() > room {
                    let least = if used == 0 { text.ceil_char_boundary(1) } else { 0 };
                    let cut = if text.len() > room {
                        text.floor_char_boundary(room.saturating_sub(used)).max(least)
                    } else {
                        0
                    };
                    head.pieces.extend((cut > 0).then(|| Piece {
                        line,
                        offset: start,
                        text: text[..cut].into(),
                        whole: false,
                    }));
                    head.next = Some(Resume { line, byte: byte + cut });
                    return Break(());
                }
                used += stamp + text.len() + 1;
                head.pieces.push(Piece { line, offset: start, text: text.into(), whole: true });
            }
            Continue(())
        });
        head.missing = head.missing.or(missing);
        if head.next.is_some() {
            break;
        }
    }
    head
}

struct Head {
    pieces: Vec<Piece>,
    /// Where it stopped, if before the end.
    next: Option<Resume>,
    missing: Option<Span>,
}

impl Head {
    fn lines(&self) -> Option<Span> {
        Some(Span { first: self.pieces.first()?.line, last: self.pieces.last()?.line })
    }
}

/// The last `count` lines of `spans`.
fn last_of(spans: &[Span], mut count: u64) -> Vec<Span> {
    let shorten = |span: &Span| {
        let first = span.first.max((span.last + 1).back(count));
        count -= (span.last + 1).since(first);
        Span::between(first, span.last + 1)
    };
    let mut last: Vec<Span> = spans.iter().rev().map_while(shorten).collect();
    last.reverse();
    last
}

/// The last lines of `wanted` that fit in `room` bytes, the earliest of them cut if it is long.
fn tail(snapshot: &Snapshot, wanted: &[Span], room: usize) -> VecDeque<Piece> {
    let (mut pieces, mut used, stamp) = (VecDeque::new(), 0, snapshot.stamp_bytes());
    // Each line takes a byte at least, and of the transcript's own end more is known.
    let mut wanted = last_of(wanted, room as u64 + 1);
    let (enough, end) = (snapshot.line_before_last(room), snapshot.live.end());
    if wanted.last().is_some_and(|last| last.first < enough && last.last + 1 == end) {
        wanted = Vec::from_iter(Span::between(enough, end));
    }
    for span in wanted {
        let mut expected = span.first;
        snapshot.blocks(span.first, span.last + 1, |block| {
            if std::mem::replace(&mut expected, block.end()) < block.first {
                (pieces, used) = (VecDeque::new(), 0);
            }
            let mut offset = block.offset;
            for (line, text) in block.lines() {
                pieces.push_back(Piece { line, offset, text: text.into(), whole: true });
                offset += text.len() as u64 + 1;
                used += stamp + text.len() + 1;
                while let Some(first) = pieces.front_mut().filter(|_| used > room) {
                    let cut = first.text.ceil_char_boundary(used - room);
                    // Of a line that could never fit, the end is worth more than nothing.
                    if (stamp + first.text.len() >= room || !first.whole) && cut < first.text.len() {
                        first.text = first.text[cut..].into();
                        (first.offset, first.whole, used) = (first.offset + cut as u64, false, used - cut);
                    } else {
                        used -= stamp + first.text.len() + 1;
                        pieces.pop_front();
                    }
                }
            }
            Continue(())
        });
    }
    pieces
}

/// The lines from `from` up to `end`, as far as they fit in `room` bytes.
pub fn page(snapshot: &Snapshot, from: Resume, end: LineNo, room: usize) -> Excerpt {
    let head = head(snapshot, from, Span::between(from.line, end).as_slice(), room);
    let (text, lines) = (join(snapshot, &head.pieces), head.lines());
    let continued = from.byte > 0 && lines.is_some_and(|lines| lines.first == from.line);
    Excerpt { text, lines, continued, next: head.next, missing: head.missing, ..Excerpt::default() }
}

/// All the lines from `from` on but those that were `given`, if they fit, and otherwise their start and their end.
fn whole_or_ends(snapshot: &Snapshot, from: Resume, given: &[Span], read: &Read, out: &mut Excerpt) {
    let end = snapshot.live.end();
    let news = without(from.line, end, &[given, &out.unchanged].concat());
    let all = head(snapshot, from, &news, read.whole_bytes);
    if all.next.is_none() && all.missing.is_none() {
        (out.text, out.lines, out.unchanged) = (join(snapshot, &all.pieces), all.lines(), gaps(&news).collect());
        return;
    }
    // The end of a flood tends to matter more: it has the errors and the prompt.
    let room = read.cut_bytes.saturating_sub(left_out_line(Span { first: end, last: end }).len() + 2);
    let lines = read.cut_lines.map_or(end.0, |lines| lines.clamp(1, end.0));
    let wanted = without(from.line, end, given);
    let top = wanted.first().map_or(from.line, |first| first.first);
    let opening = without(top, end.min(top + (2 * lines).div_ceil(5)), given);
    let mut start = head(snapshot, from, &opening, room / 3).pieces;
    if start.first().is_some_and(|first| first.line > top) {
        start.clear();
    }
    let mut text = join(snapshot, &start);
    let first = start.last().map_or(top, |last| last.line + u64::from(last.whole));
    let rest = tail(snapshot, &last_of(&without(first, end, given), lines), room.saturating_sub(text.len()));
    let last = rest.front().map_or(end.back(1), |next| next.line.back(u64::from(next.whole)));
    if !without(first, last + 1, given).is_empty() {
        let exact = snapshot.log.as_ref().is_none_or(|log| log.has_offsets());
        let gap = start.last().zip(rest.front()).filter(|_| exact);
        let bytes = gap.map(|(a, b)| b.offset.saturating_sub(a.offset + a.text.len() as u64 + u64::from(a.whole)));
        out.left_out = Some(LeftOut { lines: Span { first, last }, bytes });
        text += &(left_out_line(Span { first, last }) + "\n");
    }
    out.text = text + &join(snapshot, &rest);
    out.lines = Span::between(top, wanted.last().map_or(top, |last| last.last + 1));
    out.missing = all.missing;
    let is_left_out =
        |gap: &Span| out.left_out.is_some_and(|left| left.lines.contains(gap.first) && left.lines.contains(gap.last));
    out.unchanged = gaps(&wanted).filter(|gap| !is_left_out(gap)).collect();
}
