//! Turns an agent's text and keys into the bytes that a terminal would send in the current modes.
//! The sequences are those of xterm's ctlseqs, "PC-Style Function Keys".

use super::{Modes, mouse};
use crate::model::{Error, Input, Key, KeyCode, Modifiers, Result};

/// Starts a bracketed paste.
pub const PASTE_START: &str = "\x1b[200~";

/// Ends a bracketed paste.
pub const PASTE_END: &str = "\x1b[201~";

/// What the rules are shown for a click, which is a key that no program is known to have, and for the wheel, which is
/// Page Down. The reports themselves depend on the screen, and come from [`mouse`].
const CLICK: &str = "\x1b[99~";
const WHEEL: &str = "\x1b[6~";

/// Ctrl-Break in win32-input-mode. It has no other code.
pub const CTRL_BREAK: &str = "\x1b[3;70;0;1;8;1_\x1b[3;70;0;0;8;1_";

/// The keys whose old codes are also the start of a sequence: Escape, and Alt with some characters. Each has its virtual
/// key, and its held keys as win32-input-mode gives them (2 is Alt, and 16 is Shift).
const OPENERS: [(&str, u8, u8); 8] = [
    ("\x1b", 0x1b, 0),
    ("\x1b[", 0xdb, 2),
    ("\x1b]", 0xdd, 2),
    ("\x1bO", b'O', 18),
    ("\x1bP", b'P', 18),
    ("\x1bX", b'X', 18),
    ("\x1b^", b'6', 18),
    ("\x1b_", 0xbd, 18),
];

/// Input, ready to be written.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Keystrokes {
    /// Each is written by itself, a moment after the one before.
    pub writes: Vec<String>,
    /// Whether the first write starts with a bracketed paste.
    pub pasted: bool,
    /// The text that a line editor would echo.
    pub text: String,
    /// Whether the last key is Enter.
    pub enter: bool,
}

/// Encodes `input` for a program that has set `modes`, and that `pastes` says takes a bracketed paste.
pub fn encode(input: &Input, modes: &Modes, pastes: bool) -> Result<Keystrokes> {
    match input {
        Input::Text { text, enter, verbatim, paste } => {
            encode_text(text, *enter, modes, pastes && !verbatim && (*paste || is_pasted(text)))
        }
        Input::Keys(keys) => encode_keys(keys, modes),
        Input::Click { .. } => Ok(Keystrokes { writes: vec![CLICK.into()], ..Keystrokes::default() }),
    }
}

/// Gives a key at the end of `write` a code that a Windows console doesn't take for an unfinished sequence. Once it has had
/// one key in win32-input-mode, it waits for the rest of those (`StateMachine::ProcessString` in microsoft/terminal).
pub fn finish_last_key(write: &mut String, modes: &Modes) {
    let opener = OPENERS.iter().find(|(old, ..)| modes.win32_keys() && write.ends_with(old));
    if let Some((old, key, held)) = opener {
        let character = old.as_bytes()[old.len() - 1];
        write.truncate(write.len() - old.len());
        write.extend([1, 0].map(|down| format!("\x1b[{key};0;{character};{down};{held};1_")));
    }
}

/// Whether a line editor would take some of `text` as keys.
fn is_pasted(text: &str) -> bool {
    let body = ["\r\n", "\r", "\n"].iter().find_map(|end| text.strip_suffix(end)).unwrap_or(text);
    body.contains(['\r', '\n', '\t'])
}

fn encode_text(text: &str, enter: bool, modes: &Modes, pasted: bool) -> Result<Keystrokes> {
    let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
    let ends_line = text.ends_with('\n');
    if ends_line {
        text.pop();
    }
    let enter = enter || ends_line;
    let mut body = if pasted {
        // ESC could end the paste, and Ctrl-C makes the tty drop its start. The rest would then run.
        if let Some(control) = text.chars().find(|c| c.is_control() && !matches!(c, '\n' | '\t')) {
            return Err(Error::bad_argument(format!(
                "this text is pasted, and the control character U+{:04X} in it could end \
                 the paste; leave it out, or press it with send_key",
                u32::from(control)
            )));
        }
        format!("{PASTE_START}{text}{PASTE_END}")
    } else {
        text.replace('\n', "\r")
    };
    let mut writes = Vec::new();
    if enter && modes.interactive() && !body.is_empty() {
        // Such programs may take a CR right after a burst as part of a paste.
        writes.push(std::mem::take(&mut body));
    }
    if enter {
        body.push('\r');
    }
    writes.push(body);
    Ok(Keystrokes { writes, pasted, text, enter })
}

fn encode_keys(keys: &[Key], modes: &Modes) -> Result<Keystrokes> {
    let mut strokes = Keystrokes::default();
    let mut write = String::new();
    for &key in keys {
        let bytes = encode_key(key, modes)?;
        strokes.enter = bytes == "\r";
        // A key right after Escape would be read as Alt and that key.
        let after_text = write.ends_with(|c: char| !c.is_control()) && !strokes.text.is_empty();
        if write.ends_with('\x1b') || (strokes.enter && after_text && modes.interactive()) {
            strokes.writes.push(std::mem::take(&mut write));
        }
        if strokes.enter || !bytes.starts_with(char::is_control) {
            strokes.text.push_str(&bytes);
        }
        write.push_str(&bytes);
    }
    strokes.writes.push(write);
    Ok(strokes)
}

fn encode_key(key: Key, modes: &Modes) -> Result<String> {
    let held = key.modifiers.parameter();
    let cursor = |last: char, application: bool| match held {
        1 if application => format!("\x1bO{last}"),
        1 => format!("\x1b[{last}"),
        _ => format!("\x1b[1;{held}{last}"),
    };
    let tilde = |number: u8| if held == 1 { format!("\x1b[{number}~") } else { format!("\x1b[{number};{held}~") };
    Ok(match key.code {
        KeyCode::Up => cursor('A', modes.app_cursor()),
        KeyCode::Down => cursor('B', modes.app_cursor()),
        KeyCode::Right => cursor('C', modes.app_cursor()),
        KeyCode::Left => cursor('D', modes.app_cursor()),
        KeyCode::Home => cursor('H', modes.app_cursor()),
        KeyCode::End => cursor('F', modes.app_cursor()),
        KeyCode::Function(n @ 1..=4) => cursor(char::from(b'O' + n), true),
        KeyCode::Function(5) => tilde(15),
        KeyCode::Function(n @ 6..=10) => tilde(n + 11),
        KeyCode::Function(n) => tilde(n + 12),
        KeyCode::Insert => tilde(2),
        KeyCode::Delete => tilde(3),
        KeyCode::PageUp => tilde(5),
        KeyCode::PageDown => tilde(6),
        KeyCode::WheelUp | KeyCode::WheelDown => {
            mouse::arrow_for(key, modes).map_or(Ok(WHEEL.into()), |arrow| encode_key(arrow, modes))?
        }
        KeyCode::Enter => character(key, '\r', modes)?,
        KeyCode::Tab => character(key, '\t', modes)?,
        KeyCode::Escape => character(key, '\x1b', modes)?,
        KeyCode::Backspace => character(key, '\x7f', modes)?,
        KeyCode::Char(c) => character(key, c, modes)?,
    })
}

/// Encodes a key that has a character. The old encoding is used wherever it can say the key: every
/// program reads it, and Ctrl-C must work even when a crashed one has left a newer encoding on.
fn character(key: Key, c: char, modes: &Modes) -> Result<String> {
    let Modifiers { shift, alt, ctrl } = key.modifiers;
    let old = match (key.code, shift, ctrl) {
        (_, false, false) => Some(c.to_string()),
        (KeyCode::Tab, true, false) => Some("\x1b[Z".into()),
        (KeyCode::Char(c), true, false) if c.is_alphabetic() => Some(c.to_uppercase().collect()),
        (KeyCode::Backspace, false, true) => Some("\x08".into()),
        (_, false, true) => key.control_byte().map(|byte| char::from(byte).into()),
        _ => None,
    };
    let (code, held) = (u32::from(c), key.modifiers.parameter());
    match old {
        Some(old) => Ok(if alt { format!("\x1b{old}") } else { old }),
        None if modes.kitty_keys() => Ok(format!("\x1b[{code};{held}u")),
        None if modes.modify_other_keys() => Ok(format!("\x1b[27;{held};{code}~")),
        None => Err(Error::bad_argument(format!(
            "key {key} has no code of its own in this program's keyboard mode; press the key that it stands for"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(text: &str, enter: bool, modes: &str) -> Result<Vec<String>> {
        Ok(encode(
            &Input::Text { text: text.into(), enter, verbatim: false, paste: false },
            &Modes::after(modes),
            Modes::after(modes).bracketed_paste(),
        )?
        .writes)
    }

    fn keys(keys: &str, modes: &str) -> Result<Vec<String>> {
        Ok(encode(&Input::Keys(Key::parse_list(keys)?), &Modes::after(modes), false)?.writes)
    }

    #[test]
    fn a_last_newline_is_the_enter() {
        for line in ["reload", "reload\n", "reload\r\n", "reload\r"] {
            assert_eq!(text(line, true, "").unwrap(), ["reload\r"]);
        }
        assert_eq!(text("a\n\n", true, "").unwrap(), ["a\r\r"]);
        assert_eq!(text("a", false, "").unwrap(), ["a"]);
        assert_eq!(text("a\n", false, "\x1b[?2004h").unwrap(), ["a\r"]);
    }

    #[test]
    fn a_full_screen_program_gets_enter_in_a_write_of_its_own() {
        assert_eq!(text(":q", true, "\x1b[?1049h").unwrap(), [":q", "\r"]);
        assert_eq!(text("", true, "\x1b[?1049h").unwrap(), ["\r"]);
        assert_eq!(keys("down enter", "\x1b[?1049h").unwrap(), ["\x1b[B\r"]);
    }

    #[test]
    fn lines_and_tabs_are_pasted_only_where_the_program_asked() {
        assert_eq!(text("a\n\tb", true, "\x1b[?2004h").unwrap(), ["\x1b[200~a\n\tb\x1b[201~\r"]);
        assert_eq!(text("a\n\tb", true, "").unwrap(), ["a\r\tb\r"]);
        assert!(text("a\x1b[201~\nrm x", true, "\x1b[?2004h").unwrap_err().message.contains("U+001B"));
    }

    #[test]
    fn a_windows_console_gets_no_key_that_it_would_hold() {
        let finished = |write: &str, modes: &str| {
            let mut write = write.into();
            finish_last_key(&mut write, &Modes::after(modes));
            write
        };
        assert_eq!(finished("a\x1b", "\x1b[?9001h"), "a\x1b[27;0;27;1;0;1_\x1b[27;0;27;0;0;1_");
        assert_eq!(finished("\x1b[", "\x1b[?9001h"), "\x1b[219;0;91;1;2;1_\x1b[219;0;91;0;2;1_");
        assert_eq!([finished("\x1bOP", "\x1b[?9001h"), finished("\x1b", "")], ["\x1bOP", "\x1b"]);
    }

    #[test]
    fn keys_follow_the_programs_modes() {
        assert_eq!(keys("down", "").unwrap(), ["\x1b[B"]);
        assert_eq!(keys("down ctrl-left", "\x1b[?1h").unwrap(), ["\x1bOB\x1b[1;5D"]);
        assert_eq!(keys("f1 f5 f6 f10 f11 f12", "").unwrap(), ["\x1bOP\x1b[15~\x1b[17~\x1b[21~\x1b[23~\x1b[24~"]);
        assert_eq!(keys("ctrl-c alt-f shift-tab shift-a", "\x1b[>1u").unwrap(), ["\x03\x1bf\x1b[ZA"]);
        assert_eq!(keys("shift-enter", "\x1b[>1u").unwrap(), ["\x1b[13;2u"]);
        assert_eq!(keys("ctrl-enter", "\x1b[>4;2m").unwrap(), ["\x1b[27;5;13~"]);
        assert!(keys("shift-enter", "").is_err());
        assert_eq!(keys("escape x", "").unwrap(), ["\x1b", "x"]);
    }
}
