//! Finds a secret's name, and the sign that gives it a value, in the syntaxes of settings, source code, headers and
//! command lines.

use std::ops::Range;

use super::extent::{NEAR, Named, QUOTES, Sign, blanks, first_word, head, is_name, is_statement, quoted};
use super::names::{Meaning, Strength, meaning};
use super::randomness::{Randomness, is_listed, parts};
use super::secret::Secret;
use super::tables::names::{
    ABOUT_A_SECRET, ENCODINGS, KINDS_OF_KEY, MODIFIERS, NOT_SECRET_BEFORE, SCHEMES, VALUE_NAMES,
};
use super::values::{JUDGED_BYTES, LONG};

/// What a name that has no value on its line leaves to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// The value itself, or a block of them, after `password: |` or `tokens {` at this indentation.
    Block(Meaning, usize),
    /// A `value:`, after `name: DB_PASSWORD`.
    Pair(Meaning),
}

/// One line, in which names are looked at from left to right.
pub struct Line<'a> {
    pub text: &'a str,
    /// Whether it is still being written.
    pub is_open: bool,
    pub awaited: Option<Awaited>,
    /// The end of the last name or secret.
    done: usize,
}

impl<'a> Line<'a> {
    pub fn new(text: &'a str, is_open: bool) -> Self {
        Self { text, is_open, awaited: None, done: 0 }
    }

    /// Adds the value of the name that has a telling word at `word`.
    pub fn find(&mut self, word: Range<usize>, secrets: &mut Vec<Secret>) {
        if word.end <= self.done {
            return;
        }
        let (bytes, at) = (self.text.as_bytes(), word.start + 1);
        let start = at - bytes[..at].iter().rev().take(NEAR).take_while(|&&byte| is_name(byte)).count();
        let end = at + bytes[at..].iter().take(NEAR).take_while(|&&byte| is_name(byte)).count();
        self.done = end;
        // The shell's folder, unless it is a field of a connection string.
        let is_folder = ["PWD", "OLDPWD"].contains(&&self.text[start..end]) && !self.text[..start].ends_with(';');
        let Some(mut name) = meaning(&self.text[start..end]).filter(|_| !is_folder) else { return };
        // `API key: …`, and a query's `?key=…`.
        let before = self.lead(start).strip_suffix(' ').and_then(|lead| lead.rsplit(' ').next());
        if name.is_bare_key
            && (before.is_some_and(|word| is_listed(KINDS_OF_KEY, word)) || self.text[..start].ends_with(['?', '&']))
        {
            name.is_bare_key = false;
        }
        if !self.assigned(start..end, name, secrets) && name.strength > Strength::Vague && self.is_label(start..end) {
            self.paired(end, name, secrets);
        }
    }

    /// What stands before `at`, as far as that is looked at.
    fn lead(&self, at: usize) -> &'a str {
        &self.text[self.text.ceil_char_boundary(at.saturating_sub(NEAR))..at]
    }

    /// Whether the name is itself a value or in quotes, as in `name: DB_PASSWORD` and `variable "db_password"`.
    fn is_label(&self, name: Range<usize>) -> bool {
        let lead = self.lead(name.start).trim_end_matches(|c: char| c == '/' || (c.is_ascii() && is_name(c as u8)));
        let lead = lead.trim_end_matches([' ', '"', '\'', '\\', ':', '=', '>']).to_ascii_lowercase();
        ["name", "key", "variable", "output"].iter().any(|label| lead.ends_with(label))
    }

    fn is_first_argument(&self, name: usize) -> bool {
        self.lead(name).trim_end_matches(['"', '\'', ' ']).ends_with('(')
    }

    /// Whether the name is an XML element's, or is in its last attribute, as in `<entry key="password">`.
    fn is_tag(&self, name: &Range<usize>, is_attribute: bool) -> bool {
        let lead = self.lead(name.start).trim_end_matches(|c: char| c == ':' || c.is_ascii_alphanumeric());
        let rest = head(&self.text[name.end..], JUDGED_BYTES);
        let is_closed = || rest.contains(&format!("{}>", &self.text[name.clone()])) || rest.len() == JUDGED_BYTES;
        match is_attribute {
            true => self.is_label(name.clone()),
            false => lead.ends_with('<') && (is_closed() || (lead.trim() == "<" && !rest.contains(' '))),
        }
    }

    /// Adds the secret that a `value` after `from` has, or leaves that to the next lines.
    pub fn paired(&mut self, from: usize, name: Meaning, secrets: &mut Vec<Secret>) {
        let (near, mut at) = (head(&self.text[from..], NEAR), from);
        for word in near.split(|c: char| !c.is_ascii_alphanumeric()) {
            let is_closing = self.text[..at].ends_with('/');
            let is_value =
                !is_closing && is_listed(VALUE_NAMES, word) && self.assigned(at..at + word.len(), name, secrets);
            if is_value || (!is_closing && is_listed("name valuefrom variable", word)) {
                return;
            }
            at = self.text.ceil_char_boundary(at + word.len() + 1);
        }
        if from + near.len() == self.text.len() && !near.contains('}') {
            self.awaited = self.awaited.or(Some(Awaited::Pair(name)));
        }
    }

    /// Adds the secret that this line has as a part of the block of `name`. False if it is no deeper than its `indent`.
    pub fn in_block(&mut self, name: Meaning, indent: usize, secrets: &mut Vec<Secret>) -> bool {
        let start = self.text.len() - self.text.trim_start_matches([' ', '\t', '-']).len();
        if start <= indent {
            return false;
        }
        let key = start + usize::from(self.text[start..].starts_with(QUOTES));
        let key = key..key + self.text[key..].bytes().take(NEAR).take_while(|&byte| is_name(byte)).count();
        let (text, after) = (&self.text[key.clone()], &self.text[key.end..]);
        let vague = Meaning { strength: Strength::Vague, is_variable: false, ..name };
        if is_listed(VALUE_NAMES, text) {
            self.assigned(key, name, secrets);
        } else if !self.text[start..].contains(' ') && !self.text.ends_with(':') {
            // A lone value, or `user:password`.
            let has_user = name.strength == Strength::Chosen
                && after.starts_with(':')
                && Randomness::of(text) == Randomness::Words;
            let name = if self.text[..start].contains('-') { vague } else { name };
            self.value(start..start, if has_user { key.end + 1 } else { start }, Sign::Blank, name, secrets);
        } else if name.strength > Strength::Vague
            && !parts(text).any(|word| is_listed(ABOUT_A_SECRET, word) || is_listed(NOT_SECRET_BEFORE, word))
        {
            self.assigned(key, vague, secrets);
        }
        // A block within it is a part of it.
        self.awaited = None;
        true
    }

    /// The sign that follows `name`, and where its value starts.
    fn sign(&self, name: &Range<usize>) -> Option<(Sign, usize)> {
        let after = &self.text[name.end..];
        let closers = after.bytes().take(4).take_while(|byte| b"\\\"']".contains(byte)).count();
        let is_quoted = after[..closers].contains(QUOTES);
        let gap = blanks(&after[closers..]);
        let (at, rest) = (name.end + closers + gap, &after[closers + gap..]);
        let past = |sign: Sign, length: usize| Some((sign, at + length + blanks(&rest[length..])));
        if let Some(length) = declared_type(rest).filter(|_| !is_quoted) {
            return past(Sign::Call, length);
        }
        match rest.as_bytes() {
            [b'=', b'=', b' ', ..] | [b'=', b'=', b'=', b' ', ..] | [b'=', b'~', b' ', ..] | [b'!', b'=', ..] => None,
            [b'=', b' ' | b'\t', ..] if at == name.end => past(Sign::Call, 1),
            [b'=', b'>', b' ' | b'"' | b'\'', ..] | [b':' | b'?', b'=', b' ' | b'"', ..] | [b'<', b'-', b' ', ..] => {
                past(Sign::Spaced, 2)
            }
            [b'=', ..] if at == name.end => Some((Sign::Tight, at + 1)),
            // LDIF's, before base64.
            [b':', b':', b' ', ..] => past(Sign::Spaced, 2),
            [b':', b':' | b'/', ..] if at == name.end => None,
            // A default, in `${PASSWORD:-value}`.
            [b':', b'-' | b'=', ..] if self.text[..name.start].ends_with("${") => past(Sign::Tight, 2),
            [b'=' | b':', ..] if gap == 0 || rest[1..].starts_with([' ', '\t']) || rest.starts_with('=') => {
                past(Sign::Spaced, 1)
            }
            // A default, in `env.SECRET || "value"`.
            [b'|', b'|', b' ', ..] | [b'?', b'?', b' ', ..] => past(Sign::Call, 2),
            [b',', ..] if is_quoted && self.is_first_argument(name.start) => past(Sign::Call, 1),
            [b'(', ..] if at == name.end => past(Sign::Call, 1),
            [b'>', ..] if gap == 0 && self.is_tag(name, is_quoted) => past(Sign::Tag, 1),
            // The end of a sentence, of a path or of an attribute.
            _ if gap == 0 || self.text[..name.end].ends_with('.') || self.text[..name.start].ends_with('/') => None,
            _ if is_quoted && first_word(head(rest, NEAR)).contains("=\"") => None,
            [b'|', b' ', ..] => past(Sign::Blank, 1),
            _ => past(Sign::Blank, if rest.starts_with("│ ") { "│".len() } else { 0 }),
        }
    }

    /// Adds the value that `name` is given, and says whether a sign gives it any.
    pub fn assigned(&mut self, name: Range<usize>, mut meaning: Meaning, secrets: &mut Vec<Secret>) -> bool {
        let Some((mut sign, mut start)) = self.sign(&name) else { return false };
        let is_assigned = matches!(sign, Sign::Tight | Sign::Spaced | Sign::Tag);
        // It is a verb, and a test's result.
        let (text, joint) = (&self.text[name.clone()], &self.text[name.end..start]);
        if text.eq_ignore_ascii_case("pass") && !joint.contains('=') && (sign == Sign::Blank || text != "pass") {
            return false;
        }
        let rest = &self.text[start..];
        if rest == "{" || (is_assigned && ["", "|", "|-", "|+", ">", ">-", "\\", "["].contains(&rest)) {
            // In source code, a type's name or a condition comes before a block too.
            let is_type = sign == Sign::Blank && text.contains(char::is_uppercase);
            let opens = !meaning.is_bare_key && !is_type && is_statement(self.lead(name.start));
            self.awaited = Some(Awaited::Block(meaning, blanks(self.text))).filter(|_| opens);
            return opens || is_assigned;
        }
        // `password encrypted 7 …` and `Authorization: Bearer …`
        for _ in 0..5 {
            let word = first_word(head(&self.text[start..], 2 * LONG));
            let next = start + word.len() + blanks(&self.text[start + word.len()..]);
            let is_encoding = sign == Sign::Blank && is_listed(ENCODINGS, word.trim_start_matches('-'));
            let is_scheme = sign == Sign::Spaced && is_listed(SCHEMES, word);
            let is_modifier =
                sign == Sign::Blank && (is_listed(MODIFIERS, word) || word.trim_end_matches(':').parse::<u8>().is_ok());
            if next == self.text.len() || next == start + word.len() || !(is_encoding || is_scheme || is_modifier) {
                break;
            } else if is_encoding || is_scheme {
                let least = if is_scheme { Strength::Generated } else { Strength::Chosen };
                (meaning.strength, meaning.is_bare_key) = (meaning.strength.max(least), false);
                meaning.is_variable = false;
            }
            (start, sign) = (next, if is_scheme { Sign::Blank } else { sign });
        }
        let found = secrets.len();
        self.value(name, start, sign, meaning, secrets);
        is_assigned || secrets.len() > found
    }

    /// Adds the value at `start`, if it is a secret.
    fn value(&mut self, name: Range<usize>, start: usize, sign: Sign, meaning: Meaning, secrets: &mut Vec<Secret>) {
        let named = Named { text: self.text, is_open: self.is_open, lead: self.lead(name.start), name, meaning };
        let Some(secret) = named.secret(start, sign) else { return };
        self.done = secret.end;
        secrets.push((secret.clone(), meaning.kind));
        // Terraform's `"old" -> "new"`.
        if let Some(arrow) = ["\" -> ", " -> "].into_iter().find(|arrow| self.text[secret.end..].starts_with(arrow)) {
            let new = named.secret(secret.end + arrow.len(), Sign::Call);
            secrets.extend(new.map(|new| (new, meaning.kind)));
        }
    }
}

/// The length of the type and the `=` in `: &str = "…"` or `[] = "…"`.
fn declared_type(rest: &str) -> Option<usize> {
    let (declared, value) = head(rest, 40).split_once(" = ")?;
    let is_type = declared.bytes().all(|byte| is_name(byte) || b": &'[]<>?".contains(&byte));
    (is_type && declared.split_whitespace().count() <= 3 && quoted(value).is_some()).then_some(declared.len() + 2)
}
