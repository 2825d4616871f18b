//! Tells the echo of an input from output.
//!
//! It looks at drawn lines, not at bytes, so it doesn't matter how a shell colours or repaints what
//! was typed. White space is ignored throughout. Where a line could be either, it counts as echo: a
//! wait that runs on is better than one that claims a match.

use std::cell::Cell;

use super::transcript::Live;
use crate::model::{Discipline, Echo, LineNo, Screen};

/// How much of a typed line, or of the prompt before it, is enough to know it by.
const KEPT_BYTES: usize = 256;

/// So many characters in common with the typed text are no coincidence.
const TELLING: usize = 8;

/// The first echo is looked for in so many lines, beyond those that the input itself fills.
const MAX_WAIT: u64 = 1000;

/// Typed-ahead lines are echoed again when a shell gets to them; so many are recognised then.
const REPEATS: usize = 64;

/// One line's echo is looked for so far beyond that of the line before.
const NEAR_BYTES: usize = 8 << 10;

const PROMPT_ENDS: &[char] = &['$', '#', '%', '>', '❯', '➜', '»', 'λ', '✗'];

/// Describes the echo to expect of `text`, typed at the cursor. None if there will be none.
pub fn expect_echo(
    text: &str,
    enter: bool,
    tty: Option<Discipline>,
    live: &Live,
    full_screen: Option<&Screen>,
) -> Option<Echo> {
    if tty.is_some_and(|tty| tty.is_line_mode() && !tty.echo) {
        return None;
    }
    let (line, before) = match full_screen {
        Some(screen) => {
            let row = screen.rows.get(usize::from(screen.cursor_row) - 1).map_or("", String::as_str);
            (LineNo(screen.cursor_row.into()), row.chars().take(usize::from(screen.cursor_col) - 1).collect())
        }
        None => (live.cursor_line, live.before_cursor().to_owned()),
    };
    let start = |text: &str| {
        let mut text = squeeze(text);
        text.truncate(text.floor_char_boundary(KEPT_BYTES));
        text
    };
    let before = squeeze(&before);
    Some(Echo {
        lines: text.split(['\r', '\n']).map(start).filter(|line| !line.is_empty()).collect(),
        enter,
        certain: tty.is_some_and(|tty| tty.echo),
        full_screen: full_screen.is_some(),
        line,
        before: before[before.ceil_char_boundary(before.len().saturating_sub(KEPT_BYTES))..].into(),
        is_overdue: false,
    })
}

/// Gives a test of whether a typed line is among `lines`. It was typed in the one at `first`, after the text `before`.
/// A short one counts only where an echo would stand, since output may have it by chance.
pub fn is_echoed(lines: &[&str], first: usize, before: &str) -> impl Fn(&str) -> bool + use<> {
    let lines: Vec<String> = lines.iter().map(|line| squeeze(line)).collect();
    let own = lines.get(first).and_then(|line| line.strip_prefix(&squeeze(before))).unwrap_or_default().to_owned();
    let ends: Vec<usize> =
        lines.iter().scan(0, |end, line| Some(std::mem::replace(end, *end + line.len()) + line.len())).collect();
    let (all, from) = (lines.concat(), Cell::new(0));
    move |typed| {
        let typed = squeeze(typed);
        let fits = |&at: &usize| {
            typed.len() >= 2 * TELLING || (typed.len() > 1 && ends.binary_search(&(at + typed.len())).is_ok())
        };
        // Lines are echoed in their order, so that a long input isn't searched for from the start each time.
        let after = &all.as_bytes()[from.get()..];
        let near = &after[..after.len().min(typed.len() + NEAR_BYTES)];
        let found = memchr::memmem::find_iter(near, &typed).map(|at| from.get() + at).find(fits);
        found.inspect(|&at| from.set(at)).is_some() || own.starts_with(&typed)
    }
}

fn shown(c: char) -> bool {
    !c.is_whitespace() && !c.is_control()
}

fn squeeze(text: &str) -> String {
    text.chars().filter(|&c| shown(c)).collect()
}

/// The byte of `line` that follows the first `squeezed` bytes of its squeezed form.
fn unsqueeze(line: &str, squeezed: usize) -> usize {
    let mut left = squeezed;
    let end = line.char_indices().find(|&(_, c)| {
        let done = left == 0;
        left = left.saturating_sub(if shown(c) { c.len_utf8() } else { 0 });
        done
    });
    end.map_or(line.len(), |(at, _)| at)
}

fn shares_a_stretch(line: &str, typed: &str) -> bool {
    typed.as_bytes().windows(TELLING).any(|stretch| memchr::memmem::find(line.as_bytes(), stretch).is_some())
}

/// How far the echo of one input has been followed through successive lines.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// Typed lines whose first echo has been seen.
    seen: usize,
    /// Whether the last row was echo that may go on in the next.
    wrapping: bool,
}

impl Progress {
    /// Whether line `number` must be shown to [`Self::skip`] even if it can't match.
    pub fn looks_at(&self, echo: &Echo, number: LineNo) -> bool {
        let awaited = self.seen < echo.lines.len() || number == echo.line;
        awaited && number >= echo.line && number.since(echo.line) < MAX_WAIT + 2 * echo.lines.len() as u64
    }

    /// How many bytes at the start of `line` are prompt and echo. `open` says that the cursor is
    /// on it, so that an echo may be only half there.
    pub fn skip(&mut self, echo: &Echo, number: LineNo, line: &str, open: bool) -> usize {
        let text = squeeze(line);
        let wrapping = std::mem::take(&mut self.wrapping);
        // tmux and editors break a long line into rows of their own.
        let continued = |typed: &&String| wrapping && !text.is_empty() && typed.contains(&text);
        if let Some(typed) = echo.lines.iter().take(REPEATS).find(continued) {
            self.wrapping = !typed.ends_with(&text);
            return line.len();
        }
        let first = self.looks_at(echo, number).then(|| self.first(echo, number, &text, open)).flatten();
        let end =
            first.or_else(|| echo.lines.iter().take(REPEATS).find_map(|typed| at_a_prompt(echo, &text, typed, open)));
        match end {
            None => 0,
            Some(end)
                if !echo.enter && end < text.len() && echo.lines.iter().all(|typed| typed.len() < KEPT_BYTES - 3) =>
            {
                unsqueeze(line, end)
            }
            // After Enter, whatever else is on the line is a right prompt or a suggestion.
            Some(_) => {
                self.wrapping = echo.full_screen && !echo.lines.iter().take(REPEATS).any(|typed| text.contains(typed));
                line.len()
            }
        }
    }

    /// Where the first echo of the next typed line ends in `text`, if it is there.
    fn first(&mut self, echo: &Echo, number: LineNo, text: &str, open: bool) -> Option<usize> {
        let own_line = number == echo.line;
        let typed = echo.lines.get(self.seen).map_or("", String::as_str);
        let after_prompt = text.find(&echo.before).filter(|_| own_line).map(|at| at + echo.before.len());
        let start = after_prompt.unwrap_or(0);
        let new = &text[start..];
        let redrawn = own_line && after_prompt.is_none();

        if let Some(at) = new.find(typed).filter(|_| !typed.is_empty()) {
            // Text that only quotes the input ("got hello") is output, unless an echo is due.
            let due = echo.certain || self.seen > 0 || redrawn || typed.len() >= 2 * TELLING;
            if (at == 0 || due) && (own_line || !echo.full_screen) {
                self.seen += 1;
                return Some(start + at + typed.len());
            }
        }
        let half_there = (open || echo.full_screen) && !new.is_empty() && typed.starts_with(new);
        // mksh scrolls a long line sideways, and fish expands abbreviations and shortens prompts.
        let altered = own_line && (shares_a_stretch(new, typed) && !new.contains(typed))
            || redrawn && (shares_a_stretch(text, &echo.before) || echo.before.starts_with(text));
        if altered && !open {
            self.seen += 1;
        }
        (half_there || altered).then_some(text.len())
    }
}

/// Where `typed` ends in `text`, if it stands there after a prompt, as when a shell draws again what
/// was typed ahead.
fn at_a_prompt(echo: &Echo, text: &str, typed: &str, open: bool) -> Option<usize> {
    let prompts = text.match_indices(PROMPT_ENDS).map(|(at, end)| at + end.len());
    let own = (!echo.before.is_empty() && text.starts_with(&echo.before)).then_some(echo.before.len());
    own.into_iter().chain(prompts).find_map(|start| {
        let rest = &text[start..];
        let half_there = (open || echo.full_screen) && !rest.is_empty() && typed.starts_with(rest);
        (rest.starts_with(typed) || half_there).then(|| start + typed.len().min(rest.len()))
    })
}
