//! Reads a command just well enough to see whether it is whole, and whether it could end its shell.

use crate::shell::{Kind, Plan};

/// The longest command that is typed as it was given.
const GIVEN_BYTES: usize = 1000;

/// A string or a comment: how it opens, how it closes, and what escapes the next character within it.
pub struct Quote(pub &'static str, pub &'static str, pub Option<char>);

/// How a shell quotes.
pub struct Syntax {
    /// The first that fits counts. One that opens with `#` does so only at the start of a word.
    pub quotes: &'static [Quote],
    /// What escapes the next character outside them.
    pub escape: Option<char>,
}

impl Syntax {
    /// `command` with `_` for each string, and without comments. None if a quote or a bracket is unmatched.
    pub fn bare(&self, command: &str) -> Option<String> {
        let (mut bare, mut closers, mut chars) = (String::new(), Vec::new(), command.chars());
        loop {
            let (rest, in_word) = (chars.as_str(), bare.ends_with(|c: char| !c.is_whitespace() && c != ';'));
            let opens = |quote: &&Quote| rest.starts_with(quote.0) && !(in_word && quote.0 == "#");
            if let Some(&Quote(open, close, escape)) = self.quotes.iter().find(opens) {
                chars = rest[open.len()..].chars();
                let is_comment = close == "\n";
                while !(chars.as_str().starts_with(close) || (is_comment && chars.as_str().is_empty())) {
                    if Some(chars.next()?) == escape {
                        chars.next();
                    }
                }
                if !is_comment {
                    chars = chars.as_str()[close.len()..].chars();
                    bare.push('_');
                }
                continue;
            }
            let Some(c) = chars.next() else { return closers.is_empty().then_some(bare) };
            match c {
                _ if Some(c) == self.escape => {
                    bare.push(Some(chars.next()?).filter(|c| c.is_alphanumeric()).unwrap_or('_'));
                    continue;
                }
                '(' => closers.push(')'),
                '[' => closers.push(']'),
                '{' => closers.push('}'),
                ')' | ']' | '}' if closers.pop() != Some(c) => return None,
                _ => {}
            }
            bare.push(c);
        }
    }

    /// Whether `command` has one of the words that end a shell, without being just that or `exec` of another shell.
    /// Strings count too where they can't be told, or where one of the `evaluators` could run them.
    pub fn endangers(&self, command: &str, enders: &[&str], evaluators: &[&str]) -> bool {
        let words: Vec<String> = command.split_whitespace().map(String::from).collect();
        let is_meant = match words.split_first() {
            _ if command.trim().contains(['\n', ';', '&', '|', '(', '{']) => false,
            Some((name, rest)) if name == "exec" => Kind::interactive(rest).is_some(),
            Some((name, rest)) => rest.len() <= 1 && enders.iter().any(|ender| ender.eq_ignore_ascii_case(name)),
            None => false,
        };
        if is_meant {
            return false;
        }
        match self.bare(command).filter(|bare| !has_word(bare, evaluators)) {
            Some(bare) => calls(&bare, enders),
            None => has_word(command, enders),
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"-_$./".contains(c)).filter(|word| !word.is_empty())
}

/// Whether one of `wanted` stands anywhere in `text`, in any case.
pub fn has_word(text: &str, wanted: &[&str]) -> bool {
    words(text).any(|word| wanted.iter().any(|wanted| wanted.eq_ignore_ascii_case(word)))
}

/// Whether one of `names` stands where a command's name may.
pub fn calls(bare: &str, names: &[&str]) -> bool {
    let bare = bare.replace(" and ", ";").replace(" or ", ";");
    let first = |command| words(command).find(|word| !["then", "else"].contains(word));
    bare.split(['\n', ';', '|', '&', '(', ')', '{', '}', '=', ':']).filter_map(first).any(|name| has_word(name, names))
}

/// Whether any editor takes `command` as text, and ssh takes none of it as its escape.
pub fn is_typeable(command: &str) -> bool {
    command.len() <= GIVEN_BYTES
        && command.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && (!command.starts_with('~') || command.starts_with("~/"))
}

/// The same for a paste, which may be long, and have any text and several lines.
pub fn is_pasteable(command: &str) -> bool {
    !command.contains(|c: char| c.is_control() && c != '\n' && c != '\t')
        && command.lines().all(|line| !line.starts_with('~') || line.starts_with("~/"))
}

/// `text` as printable ASCII in double quotes, with backslashes. `code` writes any other character, and `!`.
pub fn double_quoted(text: &str, code: fn(u32) -> String) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => r"\n".into(),
        ' '..='~' if c != '!' => c.into(),
        _ => code(c.into()),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

pub fn as_given(command: &str) -> Plan {
    Plan { lines: vec![command.into()], quoted: false, subshell: false }
}

pub fn quoted(line: String, subshell: bool) -> Plan {
    Plan { lines: vec![line], quoted: true, subshell }
}
