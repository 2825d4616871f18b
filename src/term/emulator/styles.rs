//! Gives the masked text of the screen its styles and its columns.
//!
//! The text comes only from the masked rows. A cell lends its style only where the row still reads as that cell does,
//! and a private cell has none, so neither colours nor a picture can show what the text doesn't.

use std::ops::Range;

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::Color;

use super::Emulator;
use super::cells::{self, PRIVATE, Tabs};
use crate::model::{Attribute, Colour, Style, Styled};

const ATTRIBUTES: [(Flags, Attribute); 7] = [
    (Flags::BOLD, Attribute::Bold),
    (Flags::DIM, Attribute::Dim),
    (Flags::ITALIC, Attribute::Italic),
    (Flags::ALL_UNDERLINES, Attribute::Underline),
    (Flags::STRIKEOUT, Attribute::Strikethrough),
    (Flags::INVERSE, Attribute::Reverse),
    (Flags::HIDDEN, Attribute::Hidden),
];

/// One character of a masked row.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub c: char,
    /// Counted from 0. All from a row's first mask to its last has the column at which that starts, and no style.
    pub column: usize,
    pub is_masked: bool,
    style: Style,
}

pub(super) fn style_of(cell: &Cell) -> Style {
    let colour = |colour| match colour {
        Color::Named(name) => u8::try_from(name as usize).ok().map(Colour::Indexed),
        Color::Indexed(index) => Some(Colour::Indexed(index)),
        Color::Spec(rgb) => Some(Colour::Rgb([rgb.r, rgb.g, rgb.b])),
    };
    if cell.flags.contains(PRIVATE) {
        return Style::default();
    }
    let set = ATTRIBUTES.iter().filter(|(flags, _)| cell.flags.intersects(*flags));
    Style { fg: colour(cell.fg), bg: colour(cell.bg), attributes: set.map(|(_, attribute)| attribute.bit()).sum() }
}

impl Emulator {
    /// The characters of `masked`, which is the text of `row`, and the blanks that follow it.
    pub(super) fn placed(&self, row: usize, masked: &str) -> Vec<Placed> {
        let (mut all, mut text) = (Vec::new(), String::new());
        for (column, cell) in self.row_cells(row).iter().enumerate() {
            text.clear();
            cells::append(std::slice::from_ref(cell), Tabs::Spaces, &mut text);
            let style = if self.private { Style::default() } else { style_of(cell) };
            all.extend(text.chars().map(|c| Placed { c, column, is_masked: false, style }));
        }
        let (masked, end): (Vec<char>, _) =
            (masked.chars().collect(), all.iter().rposition(|placed| placed.c != ' ').map_or(0, |last| last + 1));
        let is_same = |(placed, c): &(&Placed, &char)| placed.c == **c;
        let head = all[..end].iter().zip(&masked).take_while(is_same).count();
        let tail = all[head..end].iter().rev().zip(masked[head..].iter().rev()).take_while(is_same).count();
        let column = all.get(head).map_or(0, |placed| placed.column);
        let mask = |&c: &char| Placed { c, column, is_masked: true, style: Style::default() };
        all.splice(head..end - tail, masked[head..masked.len() - tail].iter().map(mask));
        all
    }

    /// What `masked`, which is the text of `row`, has in some `columns`, with each run of blanks as one.
    pub(super) fn words_in(&self, row: usize, masked: &str, columns: &Range<usize>) -> String {
        let within = self.placed(row, masked).into_iter().filter(|placed| columns.contains(&placed.column));
        within.map(|placed| placed.c).collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Each of the screen's masked `rows`, in stretches of one style.
    pub fn styles(&self, rows: &[String]) -> Vec<Vec<Styled>> {
        let stretch = |same: &[Placed]| Styled {
            col: same[0].column as u16 + 1,
            text: same.iter().map(|placed| placed.c).collect(),
            style: same[0].style,
        };
        let row = |(row, text): (usize, &String)| {
            self.placed(row, text).chunk_by(|one, next| one.style == next.style).map(stretch).collect()
        };
        rows.iter().enumerate().map(row).collect()
    }

    /// The middle of each place that shows `text`, as a row and a column counted from 1. A run of blanks counts as one.
    /// If some of the places are whole words, only those are given.
    pub fn places_of(&self, text: &str) -> Vec<(u16, u16)> {
        let wanted: Vec<char> = text.split_whitespace().collect::<Vec<_>>().join(" ").chars().collect();
        let (mut words, mut parts) = (Vec::new(), Vec::new());
        for (row, masked) in self.rows().iter().enumerate().filter(|_| !wanted.is_empty()) {
            let mut placed = self.placed(row, masked);
            placed.iter_mut().filter(|placed| placed.c.is_whitespace()).for_each(|placed| placed.c = ' ');
            placed.dedup_by(|next, last| next.c == ' ' && last.c == ' ');
            let joins = |at: usize| {
                at > 0 && at < placed.len() && placed[at - 1..=at].iter().all(|placed| placed.c.is_alphanumeric())
            };
            for (at, found) in placed.windows(wanted.len()).enumerate() {
                let is_it = found.iter().zip(&wanted).all(|(placed, &c)| placed.c == c);
                let mut from_middle = found[(found.len() - 1) / 2..].iter().chain(found);
                if is_it && let Some(middle) = from_middle.find(|placed| placed.c != ' ' && !placed.is_masked) {
                    let places = if joins(at) || joins(at + wanted.len()) { &mut parts } else { &mut words };
                    places.push((row as u16 + 1, middle.column as u16 + 1));
                }
            }
        }
        if words.is_empty() { parts } else { words }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Size;
    use crate::term::MaskRules;

    fn showing(output: &str) -> Emulator {
        let mut emulator = Emulator::new(Size::new(60, 4)).masking(MaskRules::new(Vec::new()).masker());
        emulator.feed(output.as_bytes());
        emulator
    }

    fn named(emulator: &Emulator, row: usize) -> Vec<(u16, String, String)> {
        let stretches = emulator.styles(&emulator.screen().rows).swap_remove(row);
        stretches.into_iter().map(|each| (each.col, each.text.trim().into(), each.style.name())).collect()
    }

    #[test]
    fn a_secret_loses_its_text_and_its_colours_and_what_is_around_it_keeps_both() {
        let emulator = showing("\x1b[1m漢 \x1b[m--password=\x1b[31mq7R8\x1b[34ms9T0u1\x1b[m \x1b[32mup");
        let wanted =
            [(1, "漢", "bold"), (4, "--password=[masked: password]", "plain"), (26, "up", "green"), (28, "", "plain")];
        assert_eq!(named(&emulator, 0), wanted.map(|(col, text, style)| (col, text.into(), style.into())));
        assert_eq!(emulator.places_of("up"), [(1, 26)]);
        assert_eq!([emulator.places_of("q7R8"), emulator.places_of("masked")].concat(), []);
    }

    #[test]
    fn private_cells_have_no_colours_even_where_they_were_only_erased() {
        let mut emulator = showing("");
        emulator.set_private(true);
        emulator.feed(b"\x1b[41m  \x1b[42mhush\x1b[43m\x1b[K\x1b[m\r\n");
        emulator.set_private(false);
        assert_eq!(named(&emulator, 0), [(1, String::new(), "plain".into())]);
    }

    #[test]
    fn text_is_found_as_whole_words_first_and_whatever_its_blanks() {
        let emulator = showing("Item 1   Item 10\r\nb    Banana  OK\r\nOK");
        assert_eq!(emulator.places_of("Item 1"), [(1, 3)]);
        assert_eq!(emulator.places_of("b Banana"), [(2, 7)]);
        assert_eq!(emulator.places_of("Bana"), [(2, 7)]);
        assert_eq!(emulator.places_of("OK"), [(2, 14), (3, 1)]);
    }
}
