//! After an input to a full-screen program, gives the rows that have changed in place of the whole screen.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::note::Note;
use super::wording::{self, Redraw, Sizes};
use crate::model::{Excerpt, Highlight, Screen, Size, stable_hash};
use crate::term::row_hash;

/// So many rows must have moved alike to count as scrolling.
const SCROLLED_ROWS: usize = 4;

/// Beside a highlight that has moved, new figures are given only up to this size. A key makes htop refresh.
const FIGURE_BYTES: usize = 160;

/// The hashes of a row, and of its words without figures and symbols.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Row(u32, u32);

impl Row {
    fn of(text: &str) -> Self {
        // A single letter is a unit or a state.
        let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| word.chars().nth(1).is_some());
        Self(row_hash(text), row_hash(&words.collect::<String>()))
    }
}

/// What a reader has been given of a full-screen program. It is stored, so it has only hashes of text.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shown {
    size: Size,
    rows: Vec<Row>,
    highlights: Vec<u64>,
    cursor: Option<(u16, u16)>,
    /// The rows just before the first input since then.
    pub before_input: Option<Vec<u32>>,
}

fn highlight_hash(highlight: &Highlight) -> u64 {
    stable_hash(format!("{} {}", highlight.row, highlight.text).as_bytes())
}

fn bytes_of(screen: &Screen) -> usize {
    screen.rows.iter().map(|row| row.len() + 1).sum()
}

impl Shown {
    /// What a reader has once it is given all of `excerpt` within `sizes`.
    pub fn of(excerpt: &Excerpt, sizes: Sizes) -> Option<Self> {
        let screen = excerpt.screen.as_ref().filter(|screen| screen.full_screen && bytes_of(screen) <= sizes.whole)?;
        Some(Self {
            size: screen.size,
            rows: screen.rows.iter().map(|row| Row::of(row)).collect(),
            // A menu's selection is given in their place.
            highlights: screen.highlights.iter().filter(|_| excerpt.menu.is_none()).map(highlight_hash).collect(),
            cursor: (!screen.cursor_hidden).then_some((screen.cursor_row, screen.cursor_col)),
            before_input: None,
        })
    }
}

/// The rows of `before` that have moved together, and the row at which they now start.
fn scrolled(before: &[u32], now: &[Row]) -> Option<(Range<usize>, usize)> {
    let (blank, height) = (row_hash(""), now.len() as isize);
    let moved_by = |shift: isize| {
        let has_moved = |&from: &usize| {
            let to = from.checked_add_signed(shift).filter(|&to| to < now.len());
            before[from] != blank && to.is_some_and(|to| now[to].0 == before[from] && now[to].0 != before[to])
        };
        ((0..now.len()).filter(has_moved).collect::<Vec<_>>(), shift)
    };
    let (rows, shift) = (1 - height..height).map(moved_by).max_by_key(|(rows, shift)| (rows.len(), -shift.abs()))?;
    let (first, last) = (*rows.first()?, *rows.last()?);
    (rows.len() >= SCROLLED_ROWS).then(|| (first..last + 1, first.saturating_add_signed(shift)))
}

/// Says how the highlights of `screen`, which are `now`, differ from those that the reader had `then`.
fn highlight_notes(screen: &Screen, then: &[u64], now: &[u64]) -> Vec<Note> {
    let is_new = |highlight: &&Highlight| !then.contains(&highlight_hash(highlight));
    let new: Vec<Note> = screen.highlights.iter().filter(is_new).map(wording::highlight_note).collect();
    match (new.is_empty(), now == then, now.is_empty()) {
        (false, ..) | (_, true, true) => new,
        (_, true, false) => vec!["same highlights".into()],
        (_, false, true) => vec!["nothing is highlighted now".into()],
        (_, false, false) => screen.highlights.iter().map(wording::highlight_note).collect(),
    }
}

fn other_rows(rows: &[usize], what: &str) -> Option<Note> {
    let plural = if rows.len() == 1 { "" } else { "s" };
    (!rows.is_empty()).then(|| format!("{} other row{plural} {what}, see screen", rows.len()).into())
}

/// Brings `shown` up to date with `excerpt`. If the reader has typed since its last look, and most of the screen is as
/// that showed it, this gives the rest.
pub fn redraw(shown: &mut Option<Shown>, excerpt: &Excerpt, sizes: Sizes) -> Option<Redraw> {
    let mut then = std::mem::replace(shown, Shown::of(excerpt, sizes))?;
    let (now, screen) = (shown.as_mut().filter(|now| now.size == then.size)?, excerpt.screen.as_ref()?);
    let mut before = then.before_input.filter(|before| [before.len(), then.rows.len()] == [now.rows.len(); 2])?;
    let scroll = scrolled(&before, &now.rows).map(|(rows, to)| {
        before.copy_within(rows.clone(), to);
        then.rows.copy_within(rows.clone(), to);
        let way = if to < rows.start { "up" } else { "down" };
        format!("rows {}-{} moved {way} by {}", rows.start + 1, rows.end, to.abs_diff(rows.start)).into()
    });
    // What a program such as htop has redrawn by itself would be most of each result, and is only counted.
    let differing = (0..now.rows.len()).filter(|&row| then.rows[row].0 != now.rows[row].0);
    let (earlier, mut changed): (Vec<usize>, Vec<usize>) = differing.partition(|&row| before[row] == now.rows[row].0);
    let mut figures: Vec<usize> = changed.iter().copied().filter(|&row| then.rows[row].1 == now.rows[row].1).collect();
    let has_moved = now.highlights.iter().any(|highlight| !then.highlights.contains(highlight));
    if !has_moved || figures.iter().map(|&row| screen.rows[row].len()).sum::<usize>() <= FIGURE_BYTES {
        figures.clear();
    }
    changed.retain(|row| !figures.contains(row));
    let text: String = changed.iter().map(|&row| format!("{}: {}\n", row + 1, screen.rows[row])).collect();
    if 2 * text.len() > bytes_of(screen) {
        return None;
    }
    let is_same = changed.is_empty() && figures.is_empty() && scroll.is_none();
    let mut notes =
        vec![Note::from(if is_same { "full-screen, no text changed" } else { "full-screen, only what changed" })];
    notes.extend(scroll.into_iter().chain((now.cursor != then.cursor).then(|| wording::cursor_note(screen))));
    if excerpt.menu.is_none() {
        notes.extend(highlight_notes(screen, &then.highlights, &now.highlights));
    }
    notes.extend(other_rows(&figures, "changed in figures or symbols"));
    notes.extend(other_rows(&earlier, "had changed before your input"));
    earlier.into_iter().chain(figures).for_each(|row| now.rows[row] = then.rows[row]);
    Some(Redraw { text, notes })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZES: Sizes = Sizes { whole: 999, cut: 999, lines: None };

    fn excerpt(clock: &str, last: &str, highlighted: u16) -> Excerpt {
        let rows = [clock, "the first of two long items", "the second of two long items", last].map(String::from);
        let highlights = vec![Highlight { row: highlighted, text: "item".into() }];
        let screen = Screen { rows: rows.into(), highlights, full_screen: true, ..Screen::blank(Size::FALLBACK) };
        Excerpt { screen: Some(screen), ..Excerpt::default() }
    }

    /// The result of an input that has found the screen as `before`, and left it as `after`.
    fn press(shown: &mut Option<Shown>, before: &Excerpt, after: &Excerpt) -> Option<String> {
        shown.iter_mut().for_each(|shown| {
            shown.before_input = Shown::of(before, SIZES).map(|before| before.rows.iter().map(|row| row.0).collect())
        });
        let Redraw { text, notes } = redraw(shown, after, SIZES)?;
        Some(notes.iter().fold(text, |all, note| format!("{all}|{note}")))
    }

    #[test]
    fn a_row_that_changed_by_itself_is_counted_until_it_has_been_given() {
        let (first, ticked, moved) = (excerpt("1", "", 2), excerpt("2", "", 2), excerpt("2", "ok", 3));
        let mut shown = None;
        assert_eq!(press(&mut shown, &first, &first), None);
        let stale = "|1 other row had changed before your input, see screen";
        let wanted = format!("4: ok\n|full-screen, only what changed|highlighted row 3 \"item\"{stale}");
        assert_eq!(press(&mut shown, &ticked, &moved), Some(wanted));
        assert_eq!(
            press(&mut shown, &moved, &moved),
            Some(format!("|full-screen, no text changed|same highlights{stale}"))
        );
        assert!(press(&mut shown, &moved, &excerpt("3", "ok", 3)).unwrap().ends_with("same highlights"));
        assert_eq!(press(&mut shown, &moved, &excerpt("3", &"x".repeat(99), 3)), None);
    }

    /// Ten rows of a list under a title, from the item `first` on, each with the same `figure`.
    fn list(first: usize, figure: u32, highlighted: u16) -> Excerpt {
        let item = |at: usize| {
            format!("{} is an item of the list {figure}", char::from(b'a' + at as u8).to_string().repeat(3))
        };
        let mut excerpt = excerpt("", "", highlighted);
        excerpt.screen.as_mut().unwrap().rows =
            ["title".into()].into_iter().chain((first..first + 10).map(item)).collect();
        excerpt
    }

    #[test]
    fn scrolling_is_named_and_many_new_figures_are_counted_only_beside_a_move() {
        let after = |then: Excerpt, now: Excerpt| press(&mut Shown::of(&then, SIZES), &then, &now);
        let up =
            "11: kkk is an item of the list 1\n|full-screen, only what changed|rows 3-11 moved up by 1|same highlights";
        assert_eq!(after(list(0, 1, 2), list(1, 1, 2)).unwrap(), up);
        assert!(
            after(list(2, 1, 2), list(0, 1, 2))
                .unwrap()
                .contains("3: bbb is an item of the list 1\n|full-screen, only what changed|rows 2-9 moved down by 2")
        );
        assert!(
            after(list(0, 1, 2), list(0, 2, 3))
                .unwrap()
                .ends_with("|10 other rows changed in figures or symbols, see screen")
        );
        assert_eq!(after(list(0, 1, 2), list(0, 2, 2)), None);
    }
}
