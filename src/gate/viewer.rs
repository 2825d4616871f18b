//! Judges keys for a pager or a full-screen program, where text is no command.

use crate::judge::{Effect, Judgement, Language, judge};

/// The keys with which less, more and a device's `--More--` move, and those that begin a search.
const MOVES: &str = " \r\nbfdujkgGnNyz<>0123456789%\x02\x04\x06\x15";
const SEARCHES: [char; 2] = ['/', '?'];

/// What follows the escape of an arrow, Home, End, Page Up and Page Down.
const SEQUENCES: [&str; 16] =
    ["[A", "[B", "[C", "[D", "[H", "[F", "OA", "OB", "OC", "OD", "OH", "OF", "[1~", "[4~", "[5~", "[6~"];

/// Whether `keys` only move in a pager, search it or leave it.
pub fn only_moves(mut keys: &str) -> bool {
    loop {
        let sequence = |rest| SEQUENCES.iter().find_map(|sequence| str::strip_prefix(rest, sequence));
        keys = if ["", "q", "Q", "q\r", "\x03"].contains(&keys) {
            return true;
        } else if let Some(search) = keys.strip_prefix(SEARCHES) {
            // An unfinished search would take the next call's keys.
            match search.split_once('\r').filter(|(pattern, _)| !pattern.contains(char::is_control)) {
                Some((_, rest)) => rest,
                None => return false,
            }
        } else if let Some(rest) =
            keys.strip_prefix(|c| MOVES.contains(c)).or_else(|| sequence(keys.strip_prefix('\x1b')?))
        {
            rest
        } else {
            return false;
        };
    }
}

/// What destroys in the commands that `keys` may hand to a shell: after `!`, or after the keys that leave the program.
pub fn escapes(keys: &str) -> Judgement {
    let (mut found, mut has_left) = (Judgement::default(), false);
    for line in keys.split(['\r', '\n']) {
        let last = line.rsplit('\x1b').next().unwrap_or_default();
        let escape = last.trim_start_matches([':', '%', '.', 'r', 'w', ' ']).strip_prefix('!');
        let command = if has_left { Some(line) } else { escape.or_else(|| line.strip_prefix('q')) };
        found.add(judge(command.unwrap_or_default(), Language::Shell));
        has_left |= ["q", ":q", ":q!", ":wq", ":x", ":qa", ":qa!", "ZZ"].contains(&last);
    }
    found.findings.retain(|finding| finding.effect == Effect::Destroys);
    Judgement { findings: found.findings, ..Judgement::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moving_is_told_from_what_a_pager_can_do_besides() {
        for keys in [" ", "  q", "G", "/error\rnn", "\x1b[B\x1bOA\x1b[6~", "20j\r"] {
            assert!(only_moves(keys), "{keys:?}");
        }
        for keys in ["!ls\r", "v", "scopy\r", "|$sh\r", "qls\r", "/a", "/a\x03!ls\r", "\x1b", "-o", ":e x\r"] {
            assert!(!only_moves(keys), "{keys:?}");
        }
    }

    #[test]
    fn text_is_no_command_unless_a_shell_would_get_it() {
        for (keys, destroys) in
            [("irm -rf x\rreboot\x1b:w\r", false), ("\x1b:!rm x\r", true), ("qrm x\r", true), (":wq\rrm x\r", true)]
        {
            assert_eq!(escapes(keys).effect() == Effect::Destroys, destroys, "{keys:?}");
        }
    }
}
