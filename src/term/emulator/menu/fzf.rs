//! fzf, in any layout. The cursor is in its query, and its count of matches is beside that.
//!
//! ```text
//!   two
//! > one
//!   2/2 ──────
//! >
//! ```

use super::{Found, POINTERS, View};
use crate::model::{Attribute, Certainty, MenuKind};

/// Later releases point with this, and draw it in another colour beside every other item.
const BAR: char = '▌';

/// How many matches there are, if `row` has a count like `3/10` at `column`, in colour or before a rule.
fn matches_at(view: &View<'_>, row: usize, column: usize) -> Option<u64> {
    let text = view.text(row, column);
    let (matches, total) = text.split(' ').next()?.split_once('/')?;
    let is_dressed = view.style(row, column).fg.is_some() || text.contains('─');
    total.parse::<u64>().ok().and(matches.parse().ok()).filter(|_| is_dressed)
}

pub(super) fn find(view: &View<'_>) -> Option<Found> {
    let start = view.start(view.row)?;
    let left = if view.char(view.row, start) == '│' { view.next(view.row, start + 1)? } else { start };
    if view.is_cursor_hidden || view.column <= left {
        return None;
    }
    let beside = [view.row.checked_sub(1), Some(view.row + 1)].into_iter().flatten();
    let mut beside = beside.filter(|row| view.rows.contains(row) && view.char(*row, left + 1) == ' ');
    let inline = || {
        let at = (view.column..view.columns.end).find(|&at| view.char(view.row, at) == '<')?;
        Some((view.row, matches_at(view, view.row, at + 2)?))
    };
    let (counted, matches) = beside.find_map(|row| Some((row, matches_at(view, row, left + 2)?))).or_else(inline)?;
    let above = (view.rows.start..counted).rev().filter(|_| counted <= view.row);
    let below = (counted + 1..view.rows.end).filter(|_| counted >= view.row);
    let is_pointed = |&row: &usize| view.char(row, left) == BAR || POINTERS.contains(&view.char(row, left));
    let pointed: Vec<usize> = below.chain(above).filter(is_pointed).collect();
    let is_bold =
        |row: &&usize| view.next(**row, left + 2).is_some_and(|at| view.style(**row, at).has(Attribute::Bold));
    let row = pointed.iter().find(is_bold).or(pointed.first().filter(|_| pointed.len() == 1));
    let item = row.filter(|_| matches > 0).map(|&row| view.rest(row, left + 2));
    // With no items it may have yet to read them.
    let certainty = if matches == 0 { Certainty::Likely } else { Certainty::Plain };
    (matches == 0 || !pointed.is_empty())
        .then(|| Found { certainty, ..Found::plain(MenuKind::List, (view.row, left..left), item) })
}
