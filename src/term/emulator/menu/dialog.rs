//! A box of dialog or whiptail, with the cursor in it. What has the focus has a background of its own.
//!
//! ```text
//! ┌──────────────────┐
//! │ Pick             │
//! │   a Apple        │
//! │  <Ok>  <Cancel>  │
//! └──────────────────┘
//! ```

use std::ops::Range;

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::term::cell::Cell;

use super::{Found, Place, View};
use crate::model::MenuKind;
use crate::term::emulator::highlights::{background, is_text};
use crate::term::emulator::panes::is_border;

/// The columns within the frame, if `cells` has only buttons there.
fn buttons(cells: &[Cell]) -> Option<Range<usize>> {
    let first = cells.iter().position(|cell| cell.c == '<')?;
    let left = cells[..first].iter().rposition(|cell| cell.c != ' ').filter(|&at| is_border(&cells[at]))?;
    let right = first + cells[first..].iter().position(is_border)?;
    let text: String = cells[first..right].iter().map(|cell| cell.c).collect();
    let is_button = |part: &str| part.trim_start().starts_with('<') && part.contains(char::is_alphabetic);
    text.trim_end().strip_suffix('>')?.split('>').all(is_button).then_some(left + 1..right)
}

pub(super) fn find(view: &View<'_>) -> Option<Found> {
    // A box has borders and backgrounds of its own, so it doesn't lie within what passes for a pane.
    let (emulator, height) = (view.emulator, view.emulator.term.screen_lines());
    let (foot, columns) = (view.row..height).find_map(|row| Some((row, buttons(emulator.row_cells(row))?)))?;
    let is_side = |row: usize| view.cell(row, columns.start - 1).is_some_and(is_border);
    let top = (0..foot).rfind(|&row| !is_side(row))?;
    if top >= view.row || !columns.contains(&view.column) {
        return None;
    }
    let body = background(view.cell(foot, columns.start)?);
    let lit = |row: usize| {
        let cells = columns.clone().filter_map(move |at| Some((at, view.cell(row, at)?)));
        cells.filter(move |(_, cell)| background(cell) != body)
    };
    let has_text = |&row: &usize| columns.clone().any(|at| view.cell(row, at).is_some_and(is_text));
    let lit_rows: Vec<usize> = (top + 1..foot).filter(|&row| lit(row).any(|(_, cell)| is_text(cell))).collect();
    let inner = |row: usize| -> Option<Place> {
        let at = columns.clone().find(|&at| view.cell(row, at).is_some_and(is_text))?;
        let is_end = |&at: &usize| view.cell(row, at).is_some_and(|cell| is_border(cell) || "─↑↓▮▒".contains(cell.c));
        Some((row, at..(at..columns.end).find(is_end).unwrap_or(columns.end)))
    };
    if view.row < foot && !view.is_cursor_hidden && is_field(view, &lit_rows) {
        let is_unreadable =
            |at: usize| !view.cell(view.row, at).is_some_and(is_text) || "_*".contains(view.char(view.row, at));
        let above = (top + 1..view.row).rev().skip_while(|row| !has_text(row));
        let mut question: Vec<Place> = above.take_while(has_text).filter_map(inner).collect();
        question.reverse();
        let found = Found { question, ..Found::plain(MenuKind::Field, (top, 0..0), None) };
        return columns.clone().all(is_unreadable).then_some(found);
    }
    // whiptail lights every row of a checklist, and keeps its hidden cursor on the one that has the focus.
    let row = match lit_rows[..] {
        [row] => Some(row),
        _ => Some(view.row).filter(|row| lit_rows.contains(row)),
    };
    let label: Vec<usize> = lit(foot).filter(|(_, cell)| !matches!(cell.c, '<' | '>')).map(|(at, _)| at).collect();
    let button = label.first().zip(label.last()).map(|(&first, &last)| (foot, first..last + 1));
    let text = (top + 1..foot).find(has_text).filter(|&first| Some(first) != row);
    let question = [top].into_iter().chain(text).filter_map(inner).collect();
    Some(Found { question, button, ..Found::plain(MenuKind::Dialog, (top, 0..0), row.and_then(inner)) })
}

/// Whether the cursor is in a field for text. whiptail fills one with underscores, and dialog doesn't light it.
fn is_field(view: &View<'_>, lit_rows: &[usize]) -> bool {
    view.char(view.row, view.column) == '_' || !lit_rows.contains(&view.row)
}
