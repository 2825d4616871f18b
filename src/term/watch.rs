//! Decides whether a line ends a wait.

use regex::{Regex, RegexBuilder};

use super::echo::Progress;
use super::seen::{Change, change, mark};
use super::transcript::Live;
use crate::model::limits::PATTERN_BYTES;
use crate::model::{Code, Echo, Error, Found, LineNo, Position, Result, Scope, Screen, Until, Wait};

/// Memory that one compiled pattern may take.
const COMPILED_BYTES: usize = 2 << 20;

/// How often a pattern that looks around may go back within one line.
const STEPS: usize = 100_000;

/// How much of the matching line is reported, and how much of that precedes the match.
const QUOTED_BYTES: usize = 200;
const QUOTED_LEAD: usize = 30;

/// How far back a wait goes to follow an echo that began before the reader's position.
const ECHO_REACH: u64 = 10_000;

fn check(argument: &str, pattern: &str) -> Result<()> {
    if pattern.len() > PATTERN_BYTES {
        let message =
            format!("{argument} has {} bytes, and a pattern may have {PATTERN_BYTES}; shorten it", pattern.len());
        return Err(Error::new(Code::TooLarge, message));
    }
    if pattern.contains(['\n', '\r']) {
        let message = format!("{argument} has a line break, but is matched within one line; use $ for a line's end");
        return Err(Error::bad_argument(message));
    }
    Ok(())
}

/// Compiles the regular expression given as `argument`. `^` and `$` match at each line.
pub fn regex(argument: &str, pattern: &str) -> Result<Regex> {
    check(argument, pattern)?;
    RegexBuilder::new(pattern).multi_line(true).size_limit(COMPILED_BYTES).build().map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::bad_argument(format!(
            "{argument} is not a valid regular expression ({cause}); put \\ before a character that is meant literally"
        ))
    })
}

/// Compiles a regular expression that was written for JavaScript. A match that takes too many steps is an error.
pub fn script(argument: &str, pattern: &str) -> Result<fancy_regex::Regex> {
    check(argument, pattern)?;
    let (mut ours, mut chars, mut in_class) = (String::new(), pattern.chars().peekable(), false);
    while let Some(c) = chars.next() {
        match (c, chars.peek()) {
            // To JavaScript these are plain characters.
            ('\\', Some('<' | '>')) => {}
            ('\\', _) => ours.extend([Some(c), chars.next()].into_iter().flatten()),
            ('[' | '&' | '~', _) if in_class => ours.extend(['\\', c]),
            _ => {
                in_class = c == '[' || (in_class && c != ']');
                ours.push(c);
            }
        }
    }
    let built =
        fancy_regex::RegexBuilder::new(&ours).backtrack_limit(STEPS).delegate_size_limit(COMPILED_BYTES).build();
    built.map_err(|error| Error::bad_argument(format!("{argument} is not a valid regular expression ({error})")))
}

/// A `wait_for` pattern, which is found as a regular expression or as plain text.
#[derive(Clone, Debug)]
pub struct Pattern {
    plain: String,
    /// In place of the others, for JavaScript's syntax.
    script: Option<fancy_regex::Regex>,
    /// None if it isn't valid as one, or means the same either way.
    regex: Option<Regex>,
    is_regex: bool,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self> {
        Self::named("wait_for", pattern)
    }

    /// The same for another `argument`.
    pub fn named(argument: &str, pattern: &str) -> Result<Self> {
        check(argument, pattern)?;
        let is_literal = !pattern.contains(['\\', '.', '+', '*', '?', '(', ')', '|', '[', '{', '^', '$']);
        let regex = (!is_literal).then(|| regex(argument, pattern).ok()).flatten();
        Ok(Self { plain: pattern.into(), script: None, is_regex: is_literal || regex.is_some(), regex })
    }

    pub fn script(pattern: &str) -> Result<Self> {
        Ok(Self { plain: String::new(), script: Some(script("pattern", pattern)?), regex: None, is_regex: true })
    }

    /// Whether it is valid as a regular expression too.
    pub fn is_regex(&self) -> bool {
        self.is_regex
    }

    pub fn find(&self, text: &str) -> Option<usize> {
        if let Some(script) = &self.script {
            return script.find(text).ok()?.map(|found| found.start());
        }
        let by_regex = self.regex.as_ref().and_then(|regex| regex.find(text)).map(|found| found.start());
        by_regex.or_else(|| text.find(&self.plain))
    }
}

/// One wait's search through the lines, in order.
#[derive(Debug)]
pub struct Watch {
    /// None stands for any text.
    pattern: Option<Pattern>,
    since: Position,
    after_input: bool,
    echoes: Vec<Echo>,
    progress: Vec<Progress>,
}

impl Watch {
    /// The search that `wait` asks for, if any, in a transcript that now ends with `live`.
    pub fn new(wait: Wait, live: &Live) -> Result<Option<Self>> {
        let pattern = match &wait.until {
            None => return Ok(None),
            Some(Until::AnyText) => None,
            Some(Until::Script(pattern)) => Some(Pattern::script(pattern)?),
            Some(Until::Pattern(pattern)) => Some(Pattern::new(pattern)?),
        };
        let after_input = matches!(wait.scope, Scope::AfterInput(_));
        let mut since = match wait.scope {
            Scope::AfterInput(position) | Scope::Unread(position) => position,
            Scope::Tail(lines) => Position::before(live.end().back(lines)),
            Scope::Screen => Position::before(live.first),
        };
        if pattern.is_some() && !after_input {
            // A read returns the whole of a full-screen program's screen, so all of it counts.
            since.rows.clear();
        }
        let progress = vec![Progress::default(); wait.echoes.len()];
        Ok(Some(Self { pattern, since, after_input, echoes: wait.echoes, progress }))
    }

    /// Whether only what has followed an input counts.
    pub fn after_input(&self) -> bool {
        self.after_input
    }

    /// The first line that must be looked at.
    pub fn start(&self) -> LineNo {
        let echoes = self.echoes.iter().filter(|echo| !echo.full_screen).map(|echo| echo.line);
        echoes.filter(|&line| self.since.base.since(line) < ECHO_REACH).fold(self.since.base, LineNo::min)
    }

    /// Looks at the next committed line.
    pub fn committed(&mut self, number: LineNo, line: &str) -> Option<Found> {
        let mut progress = std::mem::take(&mut self.progress);
        let found = self.judge(&mut progress, WatchedLine::of(&self.since, number, line, false));
        self.progress = progress;
        found
    }

    /// Looks at the live lines, which follow the committed ones and will be looked at again.
    pub fn live(&self, live: &Live) -> Option<Found> {
        let mut progress = self.progress.clone();
        live.lines.iter().zip(live.first.0..).find_map(|(line, number)| {
            let number = LineNo(number);
            self.judge(&mut progress, WatchedLine::of(&self.since, number, line, number >= live.cursor_line))
        })
    }

    /// Looks at the screen of a full-screen program. A row that has only moved is not new.
    pub fn screen(&mut self, screen: &Screen) -> Option<Found> {
        let mut progress = vec![Progress::default(); self.echoes.len()];
        let mut old = std::mem::take(&mut self.since.rows);
        let mut found = None;
        for (row, number) in screen.rows.iter().zip(1..) {
            let kept = old.iter().position(|&hash| hash == mark(row).hash).map(|at| old.swap_remove(at));
            // Only rows that are still there stay old: one that goes and comes back was drawn anew.
            self.since.rows.extend(kept);
            let open = number == screen.cursor_row;
            let width = if open { usize::from(screen.cursor_col) - 1 } else { 0 };
            let line = WatchedLine {
                number: LineNo(number.into()),
                text: &format!("{row:width$}"),
                change: if kept.is_some() { Change::None } else { Change::New },
                open,
                full_screen: true,
            };
            found = found.or_else(|| self.judge(&mut progress, line));
        }
        found
    }

    fn judge(&self, progress: &mut [Progress], line: WatchedLine<'_>) -> Option<Found> {
        let had = match line.change {
            Change::None => None,
            Change::Grew(had) => Some(had),
            Change::Rewritten | Change::New => Some(0),
        };
        // Nearly every line of a flood is decided here, without a look at the echoes.
        let candidate = had.filter(|&had| self.find(line.text, had).is_some());
        let mut echoed = 0;
        for (echo, progress) in self.echoes.iter().zip(progress) {
            let own_line = line.number == echo.line;
            let wanted = candidate.is_some() || line.full_screen || progress.looks_at(echo, line.number);
            if echo.full_screen == line.full_screen && wanted {
                echoed = echoed.max(progress.skip(echo, line.number, line.text, line.open));
                if own_line && echoed > 0 && echoed < line.text.len() {
                    // What follows an echo on its line is looked at by itself, so `^` matches there.
                    return self.found(line, self.find_in(line.text, echoed.max(had?))?);
                }
            }
        }
        let had = candidate?;
        let at = if echoed > 0 { self.find_in(line.text, echoed.max(had)) } else { self.find(line.text, had) };
        self.found(line, at?)
    }

    /// A match in the part of `text` that follows the `had` bytes that were there before.
    fn find(&self, text: &str, had: usize) -> Option<usize> {
        // A word that a read cut in two still counts, unless an input came in between.
        let straddles = || {
            let pattern = self.pattern.as_ref().filter(|_| had > 0 && !self.after_input)?;
            pattern.find(text).filter(|_| pattern.find(&text[..had]).is_none())
        };
        self.find_in(text, had).or_else(straddles)
    }

    fn find_in(&self, text: &str, start: usize) -> Option<usize> {
        let rest = text.get(start..).filter(|rest| start == 0 || !rest.is_empty())?;
        let at = match &self.pattern {
            Some(pattern) => pattern.find(rest),
            None => rest.find(|c| c != ' '),
        };
        at.map(|at| start + at)
    }

    fn found(&self, line: WatchedLine<'_>, at: usize) -> Option<Found> {
        let had = if let Change::Grew(had) = line.change { had } else { 0 };
        let text = &line.text[line.text.floor_char_boundary(at.saturating_sub(QUOTED_LEAD).max(had))..];
        Some(Found {
            line: (!line.full_screen).then_some(line.number),
            text: text[..text.floor_char_boundary(QUOTED_BYTES)].into(),
            old: false,
        })
    }
}

/// A line, or a row of a full-screen program.
#[derive(Clone, Copy)]
struct WatchedLine<'a> {
    number: LineNo,
    text: &'a str,
    change: Change,
    /// Whether the program may still be writing it.
    open: bool,
    full_screen: bool,
}

impl<'a> WatchedLine<'a> {
    fn of(since: &Position, number: LineNo, text: &'a str, open: bool) -> Self {
        Self { number, text, change: change(since, number, text), open, full_screen: false }
    }
}

#[cfg(test)]
mod tests;
