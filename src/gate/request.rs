//! A request for approval, as the person is shown it.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::{Key, Size, visible};

/// One request.
#[derive(Clone, Debug)]
pub struct Request {
    pub who: String,
    /// Completes "asks to".
    pub verb: &'static str,
    /// Exactly what would be typed, with a newline for each Enter.
    pub text: String,
    /// Whether it can be put on the prompt to be edited.
    pub editable: bool,
}

/// `text` in rows of fewer than `columns` cells.
fn rows(text: &str, columns: usize) -> Vec<String> {
    let (mut rows, mut row, mut width) = (Vec::new(), String::new(), 0);
    for c in text.chars() {
        let more = c.width().unwrap_or(0);
        if width + more >= columns && width > 0 {
            rows.push(std::mem::take(&mut row));
            width = 0;
        }
        row.push(c);
        width += more;
    }
    rows.push(row);
    rows
}

impl Request {
    /// The notice for a terminal so many `columns` wide, and whether that shows all of it.
    pub fn notice(&self, columns: u16, prefix: Key) -> (String, bool) {
        // A notice has a space at each end, and leaves the last column alone.
        let (Self { who, verb, .. }, room) = (self, usize::from(columns).saturating_sub(3));
        let text = visible(&self.text);
        let whole = format!("{who} asks to {verb}: {text}  [{prefix} y/n]");
        // Terminals differ over the width of what isn't ASCII, and none is wider than two cells.
        if whole.chars().map(|c| if c.is_ascii() { 1 } else { 2 }).sum::<usize>() <= room {
            return (whole, true);
        }
        let start = format!("{who} asks to {verb} [{prefix} y shows all]: ");
        (format!("{start}{}…", rows(&text, room.saturating_sub(start.width()))[0]), false)
    }

    /// The bytes that paint each row of the view's `page`, and whether that is the last.
    pub fn page(&self, page: usize, size: Size) -> (Vec<String>, bool) {
        let (columns, height) = (usize::from(size.clamped().cols), usize::from(size.clamped().rows));
        let all: Vec<String> = self.text.split_inclusive('\n').flat_map(|line| rows(&visible(line), columns)).collect();
        let room = height.saturating_sub(2).max(1);
        let count = all.len().div_ceil(room).max(1);
        let (page, is_last) = (page.min(count - 1), page + 1 >= count);
        let edit = if self.editable { ", e edit" } else { "" };
        let keys = if is_last { format!("y approve, Y always{edit}") } else { "space more".into() };
        let bar = |text: String| format!("\x1b[7m{}\x1b[m", rows(&text, columns)[0]);
        let mut shown = vec![bar(format!(" {} asks to {}, page {} of {count}: ", self.who, self.verb, page + 1))];
        shown.truncate(height - 1 - room);
        shown.extend(all.into_iter().skip(page * room).chain(std::iter::repeat(String::new())).take(room));
        shown.push(bar(format!(" {keys}, n decline, b back, q close ")));
        (shown.iter().zip(1..).map(|(row, at)| format!("\x1b[{at}H\x1b[m\x1b[2K{row}")).collect(), is_last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::term::Emulator;

    #[test]
    fn every_character_is_shown_on_some_page_and_none_acts_on_the_terminal() {
        let text = format!("a\u{202e}b\u{200b}\x1b[2J\x03\u{9b}\t{}\nend", "漢x".repeat(30));
        let request = Request { who: "w".into(), verb: "type", text, editable: false };
        assert!(!request.notice(80, "ctrl-]".parse().unwrap()).1);
        let (size, mut seen) = (Size::new(20, 5), String::new());
        for page in 0.. {
            let (mut terminal, (rows, is_last)) = (Emulator::new(size), request.page(page, size));
            terminal.feed(rows.concat().as_bytes());
            seen += &terminal.screen().rows[1..4].concat();
            if is_last {
                break;
            }
        }
        assert_eq!(seen, format!("a<U+202E>b<U+200B><Esc>[2J<^C><U+009B><Tab>{}<Enter>end", "漢x".repeat(30)));
    }
}
