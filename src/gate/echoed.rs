//! Compares a line that is being typed with its echo. A device that is sent more than it can take drops characters,
//! and what is left of `rm -r /a/b` is another command.

use crate::shell::text;
use crate::term::{Scanner, Token};

/// What has come back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Echoed {
    Whole,
    Nothing,
    /// Not all of it, or not yet.
    Otherwise,
}

/// `line` up to where a message of the kernel's or the device's own cuts in, if one does.
pub(super) fn before_log(line: &str) -> Option<&str> {
    let is_log = |&at: &usize| text::is_log(&line[at..line.floor_char_boundary(at + 80)]);
    line.match_indices(['[', '*', '%']).map(|(at, _)| at).find(is_log).map(|at| &line[..at])
}

/// Judges what was `heard` since the first character of `typed` was sent.
pub fn echoed(typed: &str, heard: &[u8]) -> Echoed {
    let (mut plain, mut redrawn) = (Vec::new(), false);
    Scanner::default().feed(heard, |token| match token {
        Token::Text(text) => plain.extend(text),
        _ => redrawn = true,
    });
    let (plain, has_logs) = (String::from_utf8_lossy(&plain), before_log(typed).is_none());
    let shown: String =
        plain.split_inclusive('\n').map(|line| before_log(line).filter(|_| has_logs).unwrap_or(line)).collect();
    // A line editor prints some of it again, and adds blanks and breaks at the right edge.
    let mut rest = shown.chars();
    let is_within = typed.chars().all(|c| rest.any(|echo| echo == c));
    match (redrawn || shown.contains(char::is_control), shown.trim().is_empty()) {
        (true, _) if is_within => Echoed::Whole,
        (false, _) if shown == typed => Echoed::Whole,
        (_, true) => Echoed::Nothing,
        _ => Echoed::Otherwise,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_changed_or_added_character_shows_and_a_redraw_or_a_kernels_message_does_not_matter() {
        let judge = |heard: &str| echoed("rm /a/b c", heard.as_bytes());
        let whole = ["rm /a/b c", "r\x08\x1b[1mrm /a \r/b c", "rm /[ 1.5] usb\r\na/b c", "rm /a/b c[ 1.5] us"];
        assert_eq!(whole.map(judge), [Echoed::Whole; 4]);
        let damaged = ["rm /a/ c", "rm /a/bc", "rm /a/x c", "rm / a/b c", "rm /a/[ 1.5] usb\r\n c", "rm /a"];
        assert_eq!(damaged.map(judge), [Echoed::Otherwise; 6]);
        assert_eq!(["", "\r\n", "[ 1.5] rm /a/b c\r\n"].map(judge), [Echoed::Nothing; 3]);
        assert_eq!(echoed("grep '[ 1.5] x'", b"grep '[ 1.5] x'"), Echoed::Whole);
    }
}
