//! Values that are named as secrets, told from source code that only handles them.

use std::ops::Range;

use super::{PASSWORD, SECRET, Secret, TOKEN};

/// Words that, after a secret's, name something else: `TOKEN_FILE`, `PASSWORD_MIN_LENGTH`.
const HARMLESS: &str = "file path dir url uri endpoint name id arn type length len size limit count min max ttl expiry \
                        expires expiration lifetime timeout days age enabled required policy prompt header field command \
                        cmd helper store method authentication encryption prefix pattern regex";

/// Values that hide nothing.
const EMPTY: &str = "true false yes no on off none null nil undefined 0 1";

/// What `name` is the name of, if of a secret.
fn kind(name: &str) -> Option<&'static str> {
    // camelCase counts as camel_case.
    let mut spaced = String::new();
    for (before, c) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        spaced.extend((before.is_ascii_lowercase() && c.is_ascii_uppercase()).then_some('_'));
        spaced.push(c.to_ascii_lowercase());
    }
    let words: Vec<&str> = spaced.split(['_', '-', '.']).map(|word| word.trim_end_matches(char::is_numeric)).collect();
    let of = |(at, word): (usize, &&str)| {
        let before = at.checked_sub(1).map_or("", |at| words[at]);
        let kind = match *word {
            _ if ["password", "passwd", "passphrase"].iter().any(|end| word.ends_with(end)) => PASSWORD,
            "pass" | "pwd" if !before.is_empty() && at + 1 == words.len() => PASSWORD,
            "sshpass" => PASSWORD,
            // In a connection string. `PWD` is the folder.
            "pwd" if name == "Pwd" => PASSWORD,
            _ if word.ends_with("secret") => SECRET,
            _ if word.ends_with("token") || word.ends_with("apikey") => TOKEN,
            "key"
                if [
                    "api",
                    "access",
                    "private",
                    "encryption",
                    "signing",
                    "master",
                    "app",
                    "auth",
                    "client",
                    "preshared",
                ]
                .contains(&before) =>
            {
                SECRET
            }
            _ => return None,
        };
        let is_harmless = |word: &&str| HARMLESS.split_whitespace().any(|known| known == *word);
        (!words[at + 1..].iter().any(is_harmless)).then_some(kind)
    };
    words.iter().enumerate().find_map(of)
}

fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Whether a value only says where the secret is: `$NAME`, `${…}`, `$(…)`, `{{ … }}`, `<…>`, `%s`.
fn refers(value: &str) -> bool {
    let variable =
        value.strip_prefix('$').is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
    let enclosed = |open: &str, close: char| value.starts_with(open) && value.contains(close);
    variable
        || ["${", "$(", "{{", "%s", "%r", "%("].iter().any(|start| value.starts_with(start))
        || enclosed("{", '}')
        || enclosed("<", '>')
        || value.starts_with('`')
        || value.chars().all(|c| c == '*')
        || EMPTY.split(' ').any(|empty| value.eq_ignore_ascii_case(empty))
}

/// Whether an unquoted value reads as an expression: a call, an index, or a name in a list of arguments.
fn is_code(value: &str, in_capitals: bool) -> bool {
    let name =
        value.find(|c: char| !(c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | ':'))).unwrap_or(value.len());
    let (name, rest) = value.split_at(name);
    let is_word = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    let is_argument = rest.starts_with(')') || (!rest.is_empty() && !name.contains(char::is_numeric));
    let calls = rest.starts_with(['(', '['])
        && (rest.len() == 1 || rest.contains([')', ']', '"', '\'']) || rest.ends_with(','));
    is_word && (calls || (!in_capitals && is_argument && rest.chars().all(|c| ",):".contains(c))))
}

/// One sign that may give a name a value.
struct Assignment<'a> {
    line: &'a str,
    name: Range<usize>,
    value: usize,
    /// Whether it is `NAME=value`, with no space or quote between them.
    tight: bool,
}

impl Assignment<'_> {
    fn secret(&self, open: bool) -> Option<Range<usize>> {
        let (line, start) = (self.line, self.value);
        let (lead, rest) = (line[..self.name.start].trim_start(), &line[start..]);
        let starts_line = ["", "export ", "- ", "+", "-"].contains(&lead);
        if let Some(quote) = rest.chars().next().filter(|c| matches!(c, '"' | '\'')) {
            let mut escaped = false;
            let closes = |c: char| !std::mem::replace(&mut escaped, c == '\\') && c == quote;
            let end = rest[1..].find(closes).map(|at| start + 1 + at);
            // `"?token=" + token` closes a string, and opens none.
            let closes_one = lead.matches(quote).count() % 2 == 1 && !line[self.name.end..].starts_with(quote);
            let value = start + 1..end.unwrap_or(line.len());
            let text = &line[value.clone()];
            return (!closes_one && (!refers(text) || (quote == '\'' && text.starts_with('$')))).then_some(value);
        }
        let word = rest.split_whitespace().next().filter(|word| rest.starts_with(word) && !refers(word))?;
        let in_capitals = !line[self.name.clone()].contains(char::is_lowercase);
        if is_code(word, in_capitals) || (self.name.start > 0 && lead.is_empty() && word == &line[self.name.clone()]) {
            return None;
        }
        if !self.tight {
            // A setting, `password = hunter2`, is told from `token = next_token` only by its value.
            let is_plain = word.chars().all(|c| c.is_ascii_alphabetic() || "_.:&*?|[]".contains(c))
                || (word.contains('.') && word.split('.').all(is_identifier))
                || word.len() < 6
                || (word.contains('<') && word.ends_with('>'));
            let is_setting = starts_line && word == rest && !word.ends_with([';', ',', '{', ':', '(']);
            return (is_setting && (open || !is_plain)).then_some(start..line.len());
        }
        // `env` quotes nothing, so its values may have spaces.
        if self.name.start == 0 && in_capitals {
            return Some(start..line.len());
        }
        let stops: &[char] = match lead.chars().next_back() {
            Some('?' | '&') => &['&', '"', '\'', '#'],
            _ if starts_line => &[],
            _ => &['"', '\'', ';'],
        };
        let value = word.split(stops).next().filter(|value| !refers(value))?;
        Some(start..start + value.len())
    }
}

/// Adds the values in `line` whose names say that they are secrets.
pub fn find(line: &str, open: bool, secrets: &mut Vec<Secret>) {
    let mut done = 0;
    for (at, sign) in line.match_indices(['=', ':']) {
        let (before, after) = (&line[..at], &line[at + 1..]);
        // `==`, `=>`, `=~`, `:=` and `::` give no value.
        if at < done || after.starts_with(['=', '>', '~', ':']) {
            continue;
        }
        let named = before.strip_suffix(' ').unwrap_or(before).trim_end_matches(['"', '\'']);
        // No name is longer, and so a line of signs costs no more than its length.
        let length = named.bytes().rev().take(100).take_while(|&byte| is_name(byte.into())).count();
        let name = named.len() - length..named.len();
        let Some(kind) = kind(&line[name.clone()]) else { continue };
        let value =
            line.len() - if sign == ":" || before.ends_with(' ') { after.trim_start().len() } else { after.len() };
        let tight = sign == "=" && name.end == at;
        if let Some(secret) = (Assignment { line, name, value, tight }).secret(open) {
            done = secret.end;
            secrets.push((secret, kind));
        }
    }
}
