//! Takes a wait through successive snapshots, so that it sees every line once, even in a flood.

use std::ops::ControlFlow;

use super::Snapshot;
use crate::model::{Found, LineNo, Result, Span, Wait};
use crate::term::{Live, Pattern, Watch};

/// One wait's way through a transcript.
#[derive(Debug)]
pub struct Search {
    watch: Watch,
    next: LineNo,
    scanned: bool,
    /// Lines that were gone before they could be searched.
    pub unsearched: Option<Span>,
}

impl Search {
    /// The search that `wait` asks for, if any, in a transcript that now ends with `live`.
    pub fn new(wait: Wait, live: &Live) -> Result<Option<Self>> {
        Ok(Watch::new(wait, live)?.map(|watch| Self { next: watch.start(), watch, scanned: false, unsearched: None }))
    }

    /// The first line that it has yet to see for good.
    pub fn next(&self) -> LineNo {
        self.next
    }

    /// Searches what is new in `snapshot`, unless `give_up` says so first.
    pub fn scan(&mut self, snapshot: &Snapshot, give_up: &dyn Fn() -> bool) -> Option<Found> {
        let old = !std::mem::replace(&mut self.scanned, true) && !self.watch.after_input();
        let on_screen = snapshot.full_screen().and_then(|screen| self.watch.screen(screen));
        // The lines behind a full-screen program count only if the input itself printed them.
        let hidden = snapshot.screen.full_screen && !self.watch.after_input();
        let found = on_screen.or_else(|| if hidden { None } else { self.scan_lines(snapshot, give_up) });
        found.map(|found| Found { old, ..found })
    }

    fn scan_lines(&mut self, snapshot: &Snapshot, give_up: &dyn Fn() -> bool) -> Option<Found> {
        let (mut found, mut given_up) = (None, None);
        let missing = snapshot.blocks(self.next, snapshot.live.first, |block| {
            found = block.lines().find_map(|(number, line)| self.watch.committed(number, line));
            given_up = Span::between(block.end(), snapshot.live.first).filter(|_| found.is_none() && give_up());
            if found.is_some() || given_up.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        for gap in [missing, given_up].into_iter().flatten() {
            self.unsearched.get_or_insert(gap).last = gap.last;
        }
        self.next = self.next.max(snapshot.live.first);
        found.or_else(|| self.watch.live(&snapshot.live))
    }
}

/// The lines that have a pattern.
pub struct Matches {
    pub first: Option<(LineNo, String)>,
    pub count: u64,
    /// Where to go on. The cursor's line is searched again, unless it has matched.
    pub next: LineNo,
}

/// Searches the lines from `from` up to the cursor's.
pub fn count_matches(snapshot: &Snapshot, from: LineNo, pattern: &Pattern) -> Matches {
    let Live { first, lines, cursor_line, .. } = &snapshot.live;
    let mut matches = Matches { first: None, count: 0, next: from.max(*cursor_line) };
    let mut take = |number: LineNo, line: &str| {
        if pattern.find(line).is_some() {
            matches.first.get_or_insert_with(|| (number, line.into()));
            (matches.count, matches.next) = (matches.count + 1, matches.next.max(number + 1));
        }
    };
    snapshot.blocks(from, *first, |block| {
        block.lines().for_each(|(number, line)| take(number, line));
        ControlFlow::Continue(())
    });
    let live = lines.iter().zip(0..).map(|(line, at)| (*first + at, line));
    live.filter(|(number, _)| (from..=*cursor_line).contains(number)).for_each(|(number, line)| take(number, line));
    matches
}
