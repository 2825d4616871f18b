//! The lists and questions of inquirer, questionary and prompts, and the lists that programs draw by themselves.
//!
//! ```text
//! ? Pick (Use arrow keys)
//! ❯ Apple
//!   Banana
//! ```

use super::{Found, POINTERS, Place, View};
use crate::model::{Attribute, Certainty, MenuKind};

/// How many rows a question may take above its list, and a description and the keys below it.
const QUESTION_ROWS: usize = 3;
const FOOT_ROWS: usize = 5;

const CHECKBOXES: [char; 6] = ['◯', '◉', '○', '●', '◻', '◼'];

/// Words by which a list tells how to move in it, and words by which it asks for a choice.
const KEYS: [&str; 7] = ["↑", "↓", "arrow key", "arrow-key", "arrows", "up/down", "j/k"];
const CHOICES: [&str; 3] = ["select", "choose", "pick"];

fn has_any(view: &View<'_>, row: usize, words: &[&str]) -> bool {
    let text = view.text(row, view.columns.start).to_lowercase();
    words.iter().any(|word| text.contains(word))
}

/// The question in `row`, if that starts with a library's mark for one. An answer or a hint may follow it.
fn question(view: &View<'_>, row: usize) -> Option<Place> {
    let left = view.columns.start;
    let (mark, start) = match [0, 1, 2].map(|at| view.char(row, left + at)) {
        ['?', ' ', _] => (left, left + 2),
        ['[', '?', ']'] => (left + 1, left + 4),
        _ => return None,
    };
    let is_bold = |at: usize| view.style(row, at).has(Attribute::Bold);
    let is_colon = |&at: &usize| view.char(row, at) == ':' && view.char(row, at + 1) == ' ';
    let mut rest = start..view.columns.end;
    let end = match is_bold(start) {
        true => rest.find(|&at| view.style(row, at) != view.style(row, start) && view.char(row, at) != ' '),
        false => rest.find(is_colon),
    };
    (is_bold(start) || view.style(row, mark).fg.is_some()).then_some((row, start..end.unwrap_or(view.columns.end)))
}

/// The columns of the pointer and of its item, if `row` starts with one.
fn pointer(view: &View<'_>, row: usize) -> Option<(usize, usize)> {
    let at = view.start(row).filter(|&at| POINTERS.contains(&view.char(row, at)))?;
    let item = view.next(row, at + 1).filter(|&item| item > at + 1 || CHECKBOXES.contains(&view.char(row, item)))?;
    // A compiler points at a numbered line of source.
    let is_source = view.text(row, item).split_once(" |").is_some_and(|(number, _)| number.parse::<u32>().is_ok());
    (!is_source).then_some((at, item))
}

pub(super) fn find_list(view: &View<'_>) -> Option<Found> {
    let last = view.last_written().filter(|last| view.row <= last + 1)?;
    let (row, (at, item)) = (view.rows.start..=last).rev().find_map(|row| Some((row, pointer(view, row)?)))?;
    let is_item = |row: &usize| view.start(*row).is_some_and(|start| start > at);
    let first = (view.rows.start..row).rev().take_while(is_item).last().unwrap_or(row);
    let end = (row + 1..=last).take_while(is_item).last().unwrap_or(row) + 1;
    let above = || (view.rows.start..first).rev().take(QUESTION_ROWS);
    let (marked, heading) =
        (above().find_map(|row| question(view, row)), above().find(|&row| view.start(row).is_some()));
    let has_others = (first..end).any(|other| other != row && view.start(other) == Some(item));
    let has_foot = end <= last;
    // A prompt with its cursor may follow a list that has been left on the screen, or start with a pointer itself.
    let is_cursor_its = match view.row {
        row if row < first => marked.as_ref().is_some_and(|(top, _)| *top <= row),
        row if row < end => view.is_cursor_hidden,
        row if row <= last => has_any(view, row, &KEYS),
        _ => !has_foot || view.is_cursor_hidden || has_any(view, last, &KEYS),
    };
    let is_pointed_twice = first > view.rows.start && pointer(view, first - 1).is_some();
    if !is_cursor_its || last >= end + FOOT_ROWS || is_pointed_twice || !(has_others || marked.is_some()) {
        return None;
    }
    let asks = heading.is_some_and(|row| {
        view.text(row, view.columns.start).trim_end().ends_with(['?', ':']) || has_any(view, row, &CHOICES)
    });
    let names_keys = above().chain(end..=last).any(|row| has_any(view, row, &KEYS));
    let certainty = match (asks, view.is_cursor_hidden) {
        _ if marked.is_some() || names_keys => Certainty::Plain,
        (true, true) => Certainty::Plain,
        (true, false) | (false, true) => Certainty::Likely,
        (false, false) => Certainty::Possible,
    };
    let question = marked.or(heading.map(|row| view.rest(row, view.columns.start))).unwrap_or((first, 0..0));
    Some(Found { certainty, ..Found::plain(MenuKind::List, question, Some(view.rest(row, item))) })
}

/// A question whose answer is typed after it.
pub(super) fn find_entry(view: &View<'_>) -> Option<Found> {
    let question = question(view, view.row).filter(|(_, columns)| view.column > columns.start)?;
    Some(Found::plain(MenuKind::Entry, question, None))
}
