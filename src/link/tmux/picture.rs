//! What tmux holds of a pane, as the bytes that would bring a new terminal to the same state.

use std::collections::HashMap;
use std::fmt::Write;

use crate::model::Size;
use crate::tmux::{HIDDEN, Words, words};

const FACTS: &str = "pane_width pane_height pane_pipe history_size cursor_x cursor_y alternate_on alternate_saved_x \
                     alternate_saved_y scroll_region_upper scroll_region_lower insert_flag keypad_flag";

/// The formats for DEC's private modes. Not every version has each.
const MODES: [(&str, u32); 9] = [
    ("keypad_cursor_flag", 1),
    ("wrap_flag", 7),
    ("cursor_flag", 25),
    ("mouse_standard_flag", 1000),
    ("mouse_button_flag", 1002),
    ("mouse_all_flag", 1003),
    ("mouse_utf8_flag", 1005),
    ("mouse_sgr_flag", 1006),
    ("bracket_paste_flag", 2004),
];

fn names() -> impl Iterator<Item = &'static str> {
    FACTS.split(' ').chain(MODES.map(|(name, _)| name))
}

pub struct Picture {
    pub size: Size,
    pub paint: Vec<u8>,
    /// Whether the pane had a pipe, and whether it has ever been private.
    pub piped: bool,
    pub hidden: bool,
    /// How many rows of history it has, shown or not.
    pub history: u32,
}

impl Picture {
    /// The commands that take one, with up to `history` rows from above the screen.
    pub fn commands(pane: &str, history: u32) -> Vec<Words> {
        let facts: String = names().map(|name| format!("#{{{name}}} ")).collect();
        let facts = format!("{facts}#{{!=:#{{{HIDDEN}}},}} #{{?#{{==:#{{pane_title}},#{{host}}}},,#{{pane_title}}}}");
        let capture = |more: &[&str]| words(&[&["capture-pane", "-p", "-t", pane], more].concat());
        vec![
            words(&["display-message", "-p", "-t", pane, &facts]),
            capture(&["-eJ", "-S", &format!("-{history}")]),
            capture(&["-J"]),
            capture(&["-eJaq"]),
            capture(&["-P"]),
        ]
    }

    /// Reads what they have printed.
    pub fn of(blocks: &[Vec<u8>]) -> Option<Self> {
        let [facts, all, visible, main, unfinished, ..] = blocks else { return None };
        let facts = String::from_utf8_lossy(facts);
        let mut values = facts.splitn(names().count() + 2, ' ');
        let known: HashMap<&str, u32> =
            names().zip(&mut values).filter_map(|(name, value)| Some((name, value.parse().ok()?))).collect();
        let (hidden, title) = (values.next()? == "1", values.next()?.replace(char::is_control, ""));
        let fact = |name| known.get(name).copied().unwrap_or(0);
        let cursor =
            |column, row| format!("\x1b[m\x0f\x1b[{};{}H", fact(row).saturating_add(1), fact(column).saturating_add(1));

        let lines = |text| <[u8]>::split(text, |&byte| byte == b'\n');
        let mut all: Vec<&[u8]> = lines(all).collect();
        // Lines are drawn in the second character set.
        let mut paint = b"\x1b)0".to_vec();
        if fact("alternate_on") == 1 {
            let alternate = all.split_off(all.len().saturating_sub(lines(visible).count()));
            all.extend(lines(main));
            paint.extend(all.join(&b"\r\n"[..]));
            paint.extend((cursor("alternate_saved_x", "alternate_saved_y") + "\x1b[?1049h\x1b[H").bytes());
            all = alternate;
        }
        paint.extend(all.join(&b"\r\n"[..]));

        let size = Size::new(fact("pane_width").try_into().ok()?, fact("pane_height").try_into().ok()?);
        let (top, bottom) = (fact("scroll_region_upper") + 1, fact("scroll_region_lower") + 1);
        let mut state =
            if (top, bottom) == (1, size.rows.into()) { String::new() } else { format!("\x1b[{top};{bottom}r") };
        state += &cursor("cursor_x", "cursor_y");
        for (on, mode) in MODES.iter().filter_map(|(name, mode)| Some((known.get(name)?, mode))) {
            let _ = write!(state, "\x1b[?{mode}{}", if *on == 1 { 'h' } else { 'l' });
        }
        let set = [("insert_flag", "\x1b[4h"), ("keypad_flag", "\x1b=")];
        state.extend(set.iter().filter(|(name, _)| fact(name) == 1).map(|(_, bytes)| *bytes));
        let _ = write!(state, "\x1b)B\x1b]2;{title}\x07");
        paint.extend(state.bytes().chain(unfinished.iter().copied()));
        Some(Self { size, paint, piped: fact("pane_pipe") == 1, hidden, history: fact("history_size") })
    }
}
