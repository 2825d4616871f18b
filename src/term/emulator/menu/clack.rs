//! A step of clack, as in `npm create vite`. Only the one that is being asked has a filled diamond and a foot.
//!
//! ```text
//! ◆  Select a framework:
//! │  ● Vanilla
//! │  ○ Vue
//! └
//! ```

use super::{Found, Place, View};
use crate::model::{Attribute, MenuKind};

/// How far a step's text is from its bar.
const INDENT: usize = 3;

/// How many rows a complaint about an answer may take, from the foot on.
const FOOT_ROWS: usize = 3;

pub(super) fn find(view: &View<'_>) -> Option<Found> {
    // Its closing message has a foot too, but shows the cursor and leaves a blank row.
    let last = view.last_written().filter(|last| view.is_cursor_hidden && (*last..=last + 1).contains(&view.row))?;
    let (left, text) = (view.columns.start, view.columns.start + INDENT);
    let is_indented = |row: &usize| view.char(*row, left) == ' ';
    let foot = (view.rows.start..=last).rev().take(FOOT_ROWS).find(|row| !is_indented(row))?;
    let is_body =
        |row: usize| view.char(row, left) == '│' || (row > 0 && view.emulator.goes_on(row - 1, &view.columns));
    let top = (view.rows.start..foot).rfind(|&row| !is_body(row) || matches!(view.char(row, left), '◆' | '▲'))?;
    if view.char(foot, left) != '└' || !matches!(view.char(top, left), '◆' | '▲') {
        return None;
    }
    let marked = |marks: &'static [char]| {
        let mark = move |row| Some((row, (text..view.columns.end).find(|&at| marks.contains(&view.char(row, at)))?));
        let is_option = |&(row, at): &(usize, usize)| {
            view.char(row, at + 1) == ' '
                && (view.text(row, text).trim_start_matches(['│', '└', ' '])).starts_with(['●', '○', '◻', '◼'])
        };
        (top + 1..foot).filter_map(mark).filter(is_option)
    };
    let is_lit = |&(row, at): &(usize, usize)| !view.style(row, at + 2).has(Attribute::Dim);
    let item = match (marked(&['●']).next(), &marked(&['◻', '◼']).filter(is_lit).collect::<Vec<_>>()[..]) {
        (Some((row, at)), _) => Some(label(view, row, at + 2)),
        (None, &[(row, at)]) => Some(view.rest(row, at)),
        _ => None,
    };
    let kind = if marked(&['●', '○', '◻', '◼']).next().is_some() { MenuKind::List } else { MenuKind::Entry };
    let mut found = Found::plain(kind, view.rest(top, text), item);
    if view.char(top, left) == '▲' {
        found.question.push(view.rest(foot, text));
    }
    Some(found)
}

/// A confirmation has both answers in one row: `● Yes / ○ No`.
fn label(view: &View<'_>, row: usize, start: usize) -> Place {
    let (_, columns) = view.rest(row, start);
    let other = columns.clone().find(|&at| view.char(row, at) == '/' && view.char(row, at + 2) == '○');
    (row, start..other.unwrap_or(columns.end))
}
