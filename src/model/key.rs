//! Keys, and the names by which agents and settings spell them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Error;
use super::limits::PATTERN_BYTES;

/// A key without its modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyCode {
    Char(char),
    Enter,
    Tab,
    Escape,
    Backspace,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    Insert,
    Delete,
    /// F1 to F12.
    Function(u8),
    /// One notch of the mouse's wheel.
    WheelUp,
    WheelDown,
}

/// Each key's spellings, ours first and tmux's among the rest.
const NAMES: &[(KeyCode, &[&str])] = &[
    (KeyCode::Enter, &["enter", "return", "cr"]),
    (KeyCode::Tab, &["tab"]),
    (KeyCode::Escape, &["escape", "esc"]),
    (KeyCode::Backspace, &["backspace", "bspace", "bs"]),
    (KeyCode::Char(' '), &["space"]),
    (KeyCode::Up, &["up", "arrowup"]),
    (KeyCode::Down, &["down", "arrowdown"]),
    (KeyCode::Left, &["left", "arrowleft"]),
    (KeyCode::Right, &["right", "arrowright"]),
    (KeyCode::Home, &["home"]),
    (KeyCode::End, &["end"]),
    (KeyCode::PageUp, &["pageup", "pgup", "ppage"]),
    (KeyCode::PageDown, &["pagedown", "pgdn", "pgdown", "npage"]),
    (KeyCode::Insert, &["insert", "ins", "ic"]),
    (KeyCode::Delete, &["delete", "del", "dc"]),
    (KeyCode::WheelUp, &["wheel-up", "wheelup", "scrollup"]),
    (KeyCode::WheelDown, &["wheel-down", "wheeldown", "scrolldown"]),
];

/// The modifiers held with a key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    pub shift: bool,
    pub alt: bool,
    pub ctrl: bool,
}

impl Modifiers {
    /// The parameter by which xterm and kitty report these: 1 means none.
    pub fn parameter(self) -> u8 {
        1 + u8::from(self.shift) + 2 * u8::from(self.alt) + 4 * u8::from(self.ctrl)
    }
}

/// One key press.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: Modifiers,
}

impl Key {
    /// The ASCII control character that this key is, if it is Ctrl and a character that has one.
    pub fn control_byte(self) -> Option<u8> {
        match self.code {
            KeyCode::Char(c) if self.modifiers.ctrl => match c {
                'a'..='z' | '@'..='_' => Some(c as u8 & 0x1f),
                ' ' | '2' => Some(0),
                '3'..='7' => Some(c as u8 - b'3' + 0x1b),
                '/' | '-' => Some(0x1f),
                '?' | '8' => Some(0x7f),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn is_wheel(self) -> bool {
        matches!(self.code, KeyCode::WheelUp | KeyCode::WheelDown)
    }

    /// Parses keys separated by spaces.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, Error> {
        text.split_whitespace().map(str::parse).collect()
    }
}

fn named(name: &str) -> Option<KeyCode> {
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    let function = name.strip_prefix('f').and_then(|n| n.parse().ok()).filter(|n| (1..=12).contains(n));
    function
        .map(KeyCode::Function)
        .or_else(|| NAMES.iter().find(|(_, names)| names.contains(&name.as_str())).map(|(code, _)| *code))
}

impl FromStr for Key {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut modifiers = Modifiers::default();
        let mut rest = text;
        if let Some(after) = rest.strip_prefix('^').filter(|after| !after.is_empty()) {
            (modifiers.ctrl, rest) = (true, after);
        }
        while let Some((head, after)) = rest.split_once(['-', '+']).filter(|(_, after)| !after.is_empty()) {
            match head.to_ascii_lowercase().as_str() {
                "ctrl" | "control" | "c" => modifiers.ctrl = true,
                "alt" | "meta" | "m" => modifiers.alt = true,
                "shift" | "s" => modifiers.shift = true,
                _ => break,
            }
            rest = after;
        }
        let mut chars = rest.chars();
        let code = match (chars.next(), chars.next()) {
            (Some(c), None) if modifiers.ctrl && !c.is_control() => KeyCode::Char(c.to_ascii_lowercase()),
            (Some(c), None) if !c.is_control() => KeyCode::Char(c),
            _ if rest.eq_ignore_ascii_case("btab") => {
                modifiers.shift = true;
                KeyCode::Tab
            }
            _ => named(rest).ok_or_else(|| {
                let names: Vec<&str> = NAMES.iter().map(|(_, names)| names[0]).collect();
                Error::bad_argument(format!(
                    "{text:?} is not a key: use one character, f1 to f12, or {}, \
                     each with any of ctrl-, alt- and shift- in front",
                    names.join(", ")
                ))
            })?,
        };
        Ok(Self { code, modifiers })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Modifiers { shift, alt, ctrl } = self.modifiers;
        for (held, name) in [(ctrl, "ctrl-"), (alt, "alt-"), (shift, "shift-")] {
            if held {
                f.write_str(name)?;
            }
        }
        match (NAMES.iter().find(|(code, _)| *code == self.code), self.code) {
            (Some((_, names)), _) => f.write_str(names[0]),
            (None, KeyCode::Char(c)) => write!(f, "{c}"),
            (None, KeyCode::Function(n)) => write!(f, "f{n}"),
            (None, _) => Err(fmt::Error),
        }
    }
}

impl TryFrom<String> for Key {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        key.to_string()
    }
}

/// Where to click.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Click {
    /// On this text, which the screen must have once.
    Text(String),
    /// Counted from 1.
    At { row: u16, col: u16 },
}

impl FromStr for Click {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number = |text: &str| text.trim().parse().ok();
        match text.split_once(',').and_then(|(row, col)| number(row).zip(number(col))) {
            Some((row, col)) => Ok(Self::At { row, col }),
            None if text.trim().is_empty() || text.contains('\n') || text.len() > PATTERN_BYTES => {
                Err(Error::bad_argument("click must be text from one row of the screen, or ROW,COL like 3,12"))
            }
            None => Ok(Self::Text(text.into())),
        }
    }
}

impl fmt::Display for Click {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::At { row, col } => write!(f, "{row},{col}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_key() {
        for (spellings, ours) in [
            ("ctrl-c C-c CTRL-C Ctrl+C ^C", "ctrl-c"),
            ("shift-tab BTab S-Tab", "shift-tab"),
            ("pagedown NPage Page_Down page-down", "pagedown"),
            ("alt-f M-f", "alt-f"),
            ("C-M-Left alt-ctrl-left", "ctrl-alt-left"),
            ("F5", "f5"),
            ("wheel-up WheelUp scroll_up", "wheel-up"),
            ("Q", "Q"),
            ("-", "-"),
            ("^", "^"),
            ("alt--", "alt--"),
        ] {
            for key in Key::parse_list(spellings).unwrap() {
                assert_eq!(key.to_string(), ours);
            }
        }
    }

    #[test]
    fn an_unknown_key_is_named_in_the_error() {
        for name in ["ctrl-", "f13", "hello", "hyper-x", "\u{3}"] {
            assert!(name.parse::<Key>().unwrap_err().message.starts_with(&format!("{name:?}")));
        }
    }
}
