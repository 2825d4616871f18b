//! Decides how a command is typed: as it was given where that is safe, so that the person sees it and
//! has it in their history, and otherwise quoted, so that it runs as it would in a script.

use super::Kind;
use super::hook::START;
use super::split::split;
use crate::model::Encoding;

/// The longest command that is typed as it was given.
const GIVEN_BYTES: usize = 1000;

/// Without bracketed paste a line has about this many bytes: the least that any tty or editor takes is 255.
const LINE_BYTES: usize = 200;

/// What is known of whatever reads the line.
#[derive(Clone, Copy, Debug)]
pub struct Editor {
    pub kind: Kind,
    pub hooked: bool,
    /// Whether it takes a bracketed paste.
    pub pastes: bool,
    /// The cells left in the row, if the command must stay within it to be told from its output.
    pub room: Option<usize>,
    /// Whether the command's start must be marked, since other lines may be waiting before it.
    pub crowded: bool,
    pub encoding: Option<Encoding>,
}

/// How to type one command.
#[derive(Debug, PartialEq, Eq)]
pub struct Plan {
    /// Each is followed by Enter, and all but the last by a continuation prompt.
    pub lines: Vec<String>,
    pub quoted: bool,
    pub subshell: bool,
}

pub fn plan(command: &str, editor: Editor) -> Plan {
    let Editor { kind, hooked, pastes, .. } = editor;
    if let Kind::Other(dialect) = kind {
        return (dialect.plan)(command, editor);
    }
    let parts = split(command, kind);
    let subshell = parts.endangers(kind);
    let limit = if kind == Kind::Sh { LINE_BYTES.min(editor.room.unwrap_or(usize::MAX)) } else { GIVEN_BYTES };
    // In the C locale readline takes a typed byte beyond ASCII as Meta and a key.
    let special = |c: char| c.is_control() || c == '!' || (c == '#' && kind == Kind::Zsh) || !(c.is_ascii() || pastes);
    let as_given = command.len() <= limit
        && !command.contains(special)
        && !command.starts_with('^')
        && (!command.starts_with('~') || command.starts_with("~/"))
        // For a comment, a shell would report the code of the command before.
        && !parts.commands.is_empty()
        // So would zsh for a line that it can't parse.
        && !(parts.stray && matches!(kind, Kind::Zsh | Kind::Fish))
        && !(subshell || editor.crowded || (kind == Kind::Fish && parts.open_in_fish()));
    if as_given {
        return Plan { lines: vec![command.into()], quoted: false, subshell };
    }
    let word = quote(command, kind, pastes, editor.encoding);
    let text = match (kind, subshell) {
        // Without `command`, an error in `eval` would make these shells skip the rest of the line.
        (Kind::Sh, false) if hooked => format!("{START}&&:;command eval {word}"),
        (Kind::Sh, true) if hooked => format!("{START}&&:;{}", evaluate(&word, kind, subshell)),
        _ => evaluate(&word, kind, subshell),
    };
    Plan { lines: lines(text, pastes), quoted: true, subshell }
}

/// The command that runs the quoted `word`.
pub(super) fn evaluate(word: &str, kind: Kind, subshell: bool) -> String {
    match (kind, subshell) {
        (Kind::Fish, true) if word.contains("exec") => format!("env (status fish-path) -c {word}"),
        // fish has no subshell, but `exit` in a sourced file ends only that file.
        (Kind::Fish, true) => format!("source (printf %s {word} | psub)"),
        (_, true) => format!("(eval {word})"),
        (_, false) => format!("eval {word}"),
    }
}

pub(super) fn lines(text: String, pastes: bool) -> Vec<String> {
    if pastes { vec![text] } else { text.split('\n').map(String::from).collect() }
}

/// `text` as one word.
pub(super) fn quote(text: &str, kind: Kind, pastes: bool, encoding: Option<Encoding>) -> String {
    let typeable = |c: char| if pastes { !c.is_control() || c == '\t' } else { c.is_ascii() && !c.is_control() };
    // POSIX sh has no $'…'.
    let through_printf = kind == Kind::Sh && text.contains(|c| c != '\n' && !typeable(c));
    let mut word = String::from("'");
    let mut line_start = 0;
    for c in text.chars() {
        if !pastes && kind != Kind::Fish && word.len() - line_start >= LINE_BYTES {
            word.push_str("'\\\n'");
            line_start = word.len();
        }
        let encoded = || encoding.and_then(|encoding| encoding.encode(c)).unwrap_or_else(|| c.to_string().into());
        let bytes = |each: fn(u8) -> String| encoded().into_iter().map(each).collect::<String>();
        match (c, kind) {
            ('\'' | '\\', Kind::Fish) => word.extend(['\\', c]),
            ('\n', Kind::Fish) if !pastes => word.push_str(r"'\n'"),
            ('\n', _) => {
                word.push(c);
                line_start = word.len();
            }
            ('\'', _) => word.push_str(r"'\''"),
            // It drops a tab even from a paste.
            (_, Kind::Fish) if c.is_control() => word += &format!(r"'\u{:04x}'", u32::from(c)),
            // At the start of a line, even in quotes, ssh takes `~` as its escape and bash rewrites `^`.
            ('~' | '^', _) if word.ends_with('\n') => word.extend(['\'', '\'', c]),
            (_, Kind::Fish) => word.push(c),
            _ if through_printf && (!typeable(c) || c == '!' || c == '\\') => {
                word += &bytes(|byte| format!(r"\0{byte:03o}"))
            }
            // Before 5.0, bash forgets on each new line that it is within quotes.
            ('!', _) if line_start > 0 => word.push_str(r"'\!'"),
            _ if !typeable(c) => word += &format!("'$'{}''", bytes(|byte| format!(r"\x{byte:02x}"))),
            _ => word.push(c),
        }
    }
    word.push('\'');
    if through_printf { format!("\"$(printf %b {word})\"") } else { word }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(command: &str, kind: Kind, pastes: bool) -> Vec<String> {
        plan(command, Editor { kind, hooked: true, pastes, room: Some(30), crowded: false, encoding: None }).lines
    }

    #[test]
    fn a_simple_command_is_typed_as_given() {
        for kind in [Kind::Bash, Kind::Zsh, Kind::Fish, Kind::Sh] {
            assert_eq!(typed("~/x 'a b' | wc -l", kind, false), ["~/x 'a b' | wc -l"]);
        }
    }

    #[test]
    fn no_line_is_long_or_starts_with_what_ssh_or_bash_would_take() {
        let command = format!("~.\n^a^b\n{}\n\t\x03é", "~".repeat(5000));
        for kind in [Kind::Bash, Kind::Zsh, Kind::Sh] {
            for line in typed(&command, kind, false) {
                assert!(line.len() < 255 && !line.starts_with(['~', '^']), "{line}");
                assert!(line.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{line}");
            }
        }
    }
}
