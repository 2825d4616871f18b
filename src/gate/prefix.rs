//! Picks the person's commands out of their keys. Everything else is passed on as it came.

use serde::{Deserialize, Serialize};

use crate::model::{Key, KeyCode, LineAct, Mode, Modifiers, Pin};
use crate::term::{Action, Unit};

/// More keys than can be held down at once.
const HELD_KEYS: usize = 8;

/// What the person can ask for after the prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Toggle(Mode),
    Answer(Answer),
    /// Declines with a reason, which is typed next.
    Explain,
    /// Starts a message to the agents.
    Message,
    Detach,
    /// Stops all agents, in every session.
    Stop,
    Help,
    /// For a serial line alone. `Release` also stands for taking it again.
    Line(LineAct),
    Quit,
}

/// What the person can say to a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    Yes,
    /// To that exact text, from now on.
    Always,
    /// To commands like it, from now on.
    Alike,
    No,
    Edit,
}

impl Answer {
    pub fn of(key: char) -> Option<Self> {
        match key {
            'y' => Some(Self::Yes),
            'Y' => Some(Self::Always),
            'l' => Some(Self::Alike),
            'n' | 'N' => Some(Self::No),
            'e' | 'E' => Some(Self::Edit),
            _ => None,
        }
    }
}

/// Follows the prefix key.
#[derive(Debug)]
pub struct Prefix {
    byte: Option<u8>,
    has_line: bool,
    /// Whether `l` and `w` are commands. With no request they are a full-screen program's: in vim they follow a jump to a tag.
    pub takes_answers: bool,
    /// If there are any, all other commands are the program's keys.
    pub only: &'static [Command],
    /// The prefix as the terminal sent it, while the key after it is awaited.
    pending: Option<Vec<u8>>,
    /// Keys whose press the program didn't get, so that it must not get their release.
    swallowed: Vec<u32>,
}

impl Prefix {
    /// `has_line` says that the session is a serial line.
    pub fn new(key: Key, has_line: bool) -> Self {
        Self {
            byte: key.control_byte(),
            has_line,
            takes_answers: false,
            only: &[],
            pending: None,
            swallowed: Vec::new(),
        }
    }

    /// Whether the prefix has come, and the key after it hasn't.
    pub fn is_pending(&self) -> bool {
        self.pending.is_some()
    }

    /// Takes one unit of input, and adds to `out` what the program should get.
    pub fn take(&mut self, unit: Unit, bytes: &[u8], out: &mut Vec<u8>) -> Option<Command> {
        let Unit::Key { key, base, action, id } = unit else {
            if unit == Unit::Paste {
                out.extend(self.pending.take().unwrap_or_default());
            }
            out.extend(bytes);
            return None;
        };
        let swallowed = self.swallowed.contains(&id);
        if action != Action::Repeat {
            self.swallowed.retain(|&other| other != id);
        }
        if action != Action::Press {
            if !swallowed {
                out.extend(bytes);
            }
            return None;
        }

        let keys = [key, base].into_iter().flatten();
        let is_prefix = keys.clone().any(|key| !key.modifiers.alt && key.control_byte() == self.byte);
        let command =
            keys.into_iter().find_map(|key| command(key).or_else(|| line_command(key).filter(|_| self.has_line)));
        let command = command.filter(|command| {
            self.takes_answers || !matches!(command, Command::Explain | Command::Answer(Answer::Alike))
        });
        let command = command.filter(|command| self.only.is_empty() || self.only.contains(command));
        match (self.pending.take(), command) {
            (None, _) if is_prefix => self.pending = Some(bytes.into()),
            (Some(_), Some(_)) => {}
            (pending, _) => {
                // With a key that is no command, the program gets both: vim jumps to a tag.
                out.extend(pending.filter(|_| !is_prefix).unwrap_or_default());
                out.extend(bytes);
                return None;
            }
        }
        self.swallow(unit);
        command
    }

    /// Keeps the release of a key from the program, which hasn't had its press.
    pub fn swallow(&mut self, unit: Unit) {
        if let Unit::Key { id, action: Action::Press, .. } = unit {
            if self.swallowed.len() == HELD_KEYS {
                self.swallowed.remove(0);
            }
            self.swallowed.push(id);
        }
    }
}

fn command(key: Key) -> Option<Command> {
    let Modifiers { shift, alt: false, ctrl: false } = key.modifiers else { return None };
    match key.code {
        // Caps Lock must not keep the person from stopping an agent.
        KeyCode::Char('a' | 'A') => Some(Command::Toggle(Mode::Deny)),
        KeyCode::Char('c' | 'C') => Some(Command::Toggle(Mode::Ask)),
        KeyCode::Char('v' | 'V') => Some(Command::Toggle(Mode::Review)),
        KeyCode::Char('g' | 'G') => Some(Command::Toggle(Mode::Guard)),
        KeyCode::Char('u' | 'U') => Some(Command::Toggle(Mode::Allow)),
        KeyCode::Char('w' | 'W') => Some(Command::Explain),
        KeyCode::Char('p' | 'P') => Some(Command::Toggle(Mode::Private)),
        KeyCode::Char('m' | 'M') => Some(Command::Message),
        KeyCode::Char('s' | 'S') => Some(Command::Stop),
        KeyCode::Char('d' | 'D') => Some(Command::Detach),
        KeyCode::Char('?') => Some(Command::Help),
        // Unless asked for more, kitty reports only the unshifted key.
        KeyCode::Char('/') if shift => Some(Command::Help),
        KeyCode::Char(c) => Answer::of(if shift { c.to_ascii_uppercase() } else { c }).map(Command::Answer),
        _ => None,
    }
}

fn line_command(key: Key) -> Option<Command> {
    let (KeyCode::Char(c), Modifiers { shift, alt: false, ctrl: false }) = (key.code, key.modifiers) else {
        return None;
    };
    Some(Command::Line(match if shift { c.to_ascii_uppercase() } else { c } {
        'b' | 'B' => LineAct::Pulse(Pin::Break),
        't' => LineAct::Toggle(Pin::Dtr),
        'T' => LineAct::Pulse(Pin::Dtr),
        'r' => LineAct::Toggle(Pin::Rts),
        'R' => LineAct::Pulse(Pin::Rts),
        'o' | 'O' => LineAct::Release,
        'q' | 'Q' => return Some(Command::Quit),
        _ => return None,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::term::Decoder;

    /// The commands in `input` and what is left of it, which must not depend on how it is split.
    fn sort(input: &str) -> (Vec<Command>, String) {
        let by = |size: usize| {
            let (mut decoder, mut prefix) = (Decoder::default(), Prefix::new("ctrl-]".parse().unwrap(), false));
            let (mut commands, mut out) = (Vec::new(), Vec::new());
            for piece in input.as_bytes().chunks(size) {
                decoder.feed(piece, |unit, bytes| commands.extend(prefix.take(unit, bytes, &mut out)));
            }
            (commands, String::from_utf8(out).unwrap())
        };
        assert_eq!(by(1), by(usize::MAX));
        by(1)
    }

    const PREFIXES: &[&str] = &[
        "\x1d",
        "\x1b[93;5u",
        "\x1b[93;5:1u\x1b[93;5:2u\x1b[93;5:3u",
        "\x1b[93;69u",
        "\x1b[93;133:1u",
        "\x1b[1098::93;5u",
        "\x1b[27;5;93~",
        "\x1b[221;27;29;1;8;1_\x1b[221;27;29;0;8;1_",
    ];

    #[test]
    fn commands_work_in_every_encoding_and_reach_no_program() {
        for prefix in PREFIXES {
            for a in ["a", "A", "\x1b[97u", "\x1b[97;1:1;97u\x1b[97;1:3u", "\x1b[1092::97u", "\x1b[65;30;97;1;0;1_"] {
                assert_eq!(
                    sort(&format!("x{prefix}{a}y")),
                    (vec![Command::Toggle(Mode::Deny)], "xy".into()),
                    "{prefix:?}{a:?}"
                );
            }
            for help in ["?", "\x1b[47;2u", "\x1b[47:63;2u", "\x1b[223;2;63u", "\x1b[27;2;63~"] {
                assert_eq!(sort(&format!("{prefix}{help}")), (vec![Command::Help], String::new()));
            }
            assert_eq!(sort(&prefix.repeat(2)), (vec![], (*prefix).into()));
        }
    }

    #[test]
    fn reports_and_modifiers_between_the_two_keys_do_not_count() {
        for between in
            ["\x1b[57442;1:3u", "\x1b[I", "\x1b[<35;1;1M", "\x1b[Mabc", "\x1b[3;1R", "\x1b]11;rgb:a/a/a\x1b\\"]
        {
            assert_eq!(sort(&format!("\x1d{between}a")), (vec![Command::Toggle(Mode::Deny)], between.into()));
        }
    }

    #[test]
    fn everything_else_passes_untouched() {
        for input in [
            "\x1b[200~\x1da\x1b[93;5ua\x1b\x1b[201~",
            "\x1dx",
            "\x1dq",
            "\x1dl",
            "\x1dw",
            "\x1d漢",
            "\x1b[93;7ua",
            "\x1bOA\x1b[1;5Ca?",
        ] {
            assert_eq!(sort(input), (vec![], input.into()));
        }
    }

    #[test]
    fn the_prefix_works_after_escape_and_after_a_key_that_looks_like_a_string() {
        for before in ["\x1b", "\x1b]", "\x1bP", "\x1b["] {
            assert_eq!(sort(&format!("{before}\x1da")), (vec![Command::Toggle(Mode::Deny)], before.into()));
        }
    }
}
