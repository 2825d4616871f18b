//! After an input to a full-screen program, gives the rows that have changed in place of the whole screen.

use serde::{Deserialize, Serialize};

use super::note::Note;
use super::wording::{self, Redraw, Sizes};
use crate::model::{Excerpt, Highlight, Screen, Size, stable_hash};
use crate::term::row_hash;

/// What a reader has been given of a full-screen program. It is stored, so it has only hashes of text.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shown {
    size: Size,
    rows: Vec<u32>,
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
            rows: screen.rows.iter().map(|row| row_hash(row)).collect(),
            // A menu's selection is given in their place.
            highlights: screen.highlights.iter().filter(|_| excerpt.menu.is_none()).map(highlight_hash).collect(),
            cursor: (!screen.cursor_hidden).then_some((screen.cursor_row, screen.cursor_col)),
            before_input: None,
        })
    }
}

/// Brings `shown` up to date with `excerpt`. If the reader has typed since its last look, and most of the screen is as
/// that showed it, this gives the rest.
pub fn redraw(shown: &mut Option<Shown>, excerpt: &Excerpt, sizes: Sizes) -> Option<Redraw> {
    let then = std::mem::replace(shown, Shown::of(excerpt, sizes))?;
    let (now, screen) = (shown.as_mut().filter(|now| now.size == then.size)?, excerpt.screen.as_ref()?);
    let before = then.before_input.as_ref().filter(|before| before.len() == now.rows.len())?;
    // What a program such as htop has redrawn by itself meanwhile would be most of each result, and is only counted.
    let differing = (0..now.rows.len()).filter(|&row| then.rows.get(row) != Some(&now.rows[row]));
    let (earlier, changed): (Vec<usize>, Vec<usize>) = differing.partition(|&row| before[row] == now.rows[row]);
    let text: String = changed.iter().map(|&row| format!("{}: {}\n", row + 1, screen.rows[row])).collect();
    if 2 * text.len() > bytes_of(screen) {
        return None;
    }
    let mut notes = vec![Note::from(if changed.is_empty() {
        "full-screen, no text changed"
    } else {
        "full-screen, only the rows that changed"
    })];
    if now.cursor != then.cursor {
        notes.push(wording::cursor_note(screen));
    }
    if excerpt.menu.is_none() {
        let is_new = |highlight: &&Highlight| !then.highlights.contains(&highlight_hash(highlight));
        let new: Vec<Note> = screen.highlights.iter().filter(is_new).map(wording::highlight_note).collect();
        match (new.is_empty(), now.highlights == then.highlights) {
            (false, _) => notes.extend(new),
            (true, true) => notes.extend((!now.highlights.is_empty()).then(|| "same highlights".into())),
            (true, false) if now.highlights.is_empty() => notes.push("nothing is highlighted now".into()),
            (true, false) => notes.extend(screen.highlights.iter().map(wording::highlight_note)),
        }
    }
    if !earlier.is_empty() {
        let rows = if earlier.len() == 1 { "1 other row".into() } else { format!("{} other rows", earlier.len()) };
        notes.push(format!("{rows} had changed before your input, see screen").into());
    }
    for row in earlier {
        now.rows[row] = then.rows.get(row).copied().unwrap_or_default();
    }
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
        shown.iter_mut().for_each(|shown| shown.before_input = Shown::of(before, SIZES).map(|before| before.rows));
        let Redraw { text, notes } = redraw(shown, after, SIZES)?;
        Some(notes.iter().fold(text, |all, note| format!("{all}|{note}")))
    }

    #[test]
    fn a_row_that_changed_by_itself_is_counted_until_it_has_been_given() {
        let (first, ticked, moved) = (excerpt("1", "", 2), excerpt("2", "", 2), excerpt("2", "ok", 3));
        let mut shown = None;
        assert_eq!(press(&mut shown, &first, &first), None);
        let stale = "|1 other row had changed before your input, see screen";
        let wanted = format!("4: ok\n|full-screen, only the rows that changed|highlighted row 3 \"item\"{stale}");
        assert_eq!(press(&mut shown, &ticked, &moved), Some(wanted));
        assert_eq!(
            press(&mut shown, &moved, &moved),
            Some(format!("|full-screen, no text changed|same highlights{stale}"))
        );
        assert!(press(&mut shown, &moved, &excerpt("3", "ok", 3)).unwrap().ends_with("same highlights"));
        assert_eq!(press(&mut shown, &moved, &excerpt("3", &"x".repeat(99), 3)), None);
    }
}
