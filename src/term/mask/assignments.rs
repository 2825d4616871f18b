//! Finds the value that goes with a name, in the syntaxes of settings, source code, headers and command lines.

use std::ops::Range;

use super::names::{Meaning, Strength, meaning};
use super::randomness::{Randomness, is_listed, is_mostly_words};
use super::secret::Secret;
use super::tables::names::{ENCODINGS, MODIFIERS, SCHEMES, STATEMENTS, VALUE_NAMES};
use super::values::{JUDGED_BYTES, LONG, Syntax, is_reference, is_secret};

/// No name is longer, and no more than this is looked at before one, or between it and its value.
const NEAR: usize = 120;

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// What a name that has no value on its line leaves to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// The value itself, after `password:` or `password: |`.
    Value(Meaning),
    /// A `value:`, after `name: DB_PASSWORD`.
    Pair(Meaning),
}

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

fn blanks(text: &str) -> usize {
    text.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

fn first_word(text: &str) -> &str {
    text.split(|c| c <= ' ').next().unwrap_or_default()
}

/// How a name is joined to its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sign {
    /// `=`, with no blank beside it.
    Tight,
    /// ` = `, `: `, `=>`, `:=` and the like.
    Spaced,
    /// `(` or `,`, which only a string can follow.
    Call,
    /// The end of an XML tag.
    Tag,
    /// Blanks, or the border of a table's cell.
    Blank,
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
        let Some(name) = meaning(&self.text[start..end]).filter(|_| !is_folder) else { return };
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
            if is_listed(VALUE_NAMES, word) && !is_closing && self.assigned(at..at + word.len(), name, secrets) {
                return;
            } else if is_listed("name valuefrom variable", word) && !is_closing {
                return;
            }
            at = self.text.ceil_char_boundary(at + word.len() + 1);
        }
        if from + near.len() == self.text.len() && !near.contains('}') {
            self.awaited = self.awaited.or(Some(Awaited::Pair(name)));
        }
    }

    /// Adds the value that is all of this line, and says whether it is one.
    pub fn continued(&mut self, name: Meaning, secrets: &mut Vec<Secret>) -> bool {
        let (start, found) = (blanks(self.text), secrets.len());
        let word = first_word(&self.text[start..]);
        if start > 0 && start + word.len() == self.text.len() && !word.ends_with(':') {
            self.value(start..start, start, Sign::Blank, name, secrets);
        }
        secrets.len() > found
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
            [b'=', b'=', b' ' | b'=', ..] | [b'=', b'~', b' ', ..] | [b'!', b'=', ..] => None,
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
        if is_assigned && ["", "|", "|-", "|+", ">", ">-", "\\"].contains(&&self.text[start..]) {
            self.awaited = Some(Awaited::Value(meaning)).filter(|_| !meaning.is_bare_key);
            return true;
        }
        // `password encrypted 7 …` and `Authorization: Bearer …`
        for _ in 0..5 {
            let word = first_word(head(&self.text[start..], 2 * LONG));
            let next = start + word.len() + blanks(&self.text[start + word.len()..]);
            let is_encoding = sign == Sign::Blank && is_listed(ENCODINGS, word.trim_start_matches('-'));
            let is_scheme = sign == Sign::Spaced && is_listed(SCHEMES, word);
            let is_modifier = sign == Sign::Blank && (is_listed(MODIFIERS, word) || word.parse::<u8>().is_ok());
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
        let lead = self.lead(name.start);
        let judge = |end: usize| {
            let line = Line { text: &self.text[..end], is_open: self.is_open, awaited: None, done: 0 };
            line.extent(lead, &name, start, sign, meaning)
        };
        // A long line of names without secrets must not be read to its end for each of them.
        let near = self.text.floor_char_boundary(start + JUDGED_BYTES + NEAR);
        let found = judge(near).and_then(|secret| {
            if secret.end + NEAR < near { Some(secret) } else { judge(self.text.len()).or(Some(secret)) }
        });
        let Some(secret) = found else { return };
        self.done = secret.end;
        secrets.push((secret.clone(), meaning.kind));
        // Terraform's `"old" -> "new"`.
        if let Some(arrow) = ["\" -> ", " -> "].into_iter().find(|arrow| self.text[secret.end..].starts_with(arrow)) {
            let new = self.extent(lead, &name, secret.end + arrow.len(), Sign::Call, meaning);
            secrets.extend(new.map(|new| (new, meaning.kind)));
        }
    }

    /// The secret at `start`, if there is one.
    fn extent(
        &self,
        lead: &str,
        name: &Range<usize>,
        start: usize,
        sign: Sign,
        meaning: Meaning,
    ) -> Option<Range<usize>> {
        let (name_text, rest) = (&self.text[name.clone()], &self.text[start..]);
        let judged = |value: Range<usize>, syntax: Syntax| {
            let may_grow = self.is_open && value.end == self.text.len();
            Some(value).filter(|value| is_secret(&self.text[value.clone()], meaning, syntax, may_grow))
        };
        if sign == Sign::Tag {
            let (skipped, end) = if rest.starts_with("<![CDATA[") { (9, "]]>") } else { (0, "</") };
            let length = rest.find(end).unwrap_or(first_word(rest).len()).max(skipped);
            return judged(start + skipped..start + length, Syntax::Literal);
        }
        // The name's own quote, if that is still open: `-e "PASSWORD=…"`.
        let is_open =
            |quote: &char| lead.matches(*quote).count() % 2 == 1 && !self.text[name.end..start].contains(*quote);
        let outer = ['"', '\''].into_iter().filter(is_open).max_by_key(|&quote| lead.rfind(quote));
        let is_statement = is_statement(lead);
        if let Some(inner) = quoted(rest).filter(|_| outer.is_none_or(|quote| !rest.starts_with(quote))) {
            if sign == Sign::Blank && rest.starts_with('`') {
                return None;
            }
            let text = &rest[inner.clone()];
            let scheme =
                text.split_once(' ').filter(|(word, _)| is_listed(SCHEMES, word)).map_or(0, |(word, _)| word.len() + 1);
            let is_sentence = sign == Sign::Blank && !is_statement && !name_text.starts_with('-');
            let is_sure =
                meaning.is_variable || !(is_sentence || sign == Sign::Call || (sign == Sign::Spaced && is_prose(lead)));
            let syntax = match (is_sure, sign) {
                (true, _) => Syntax::Literal,
                (false, Sign::Call) => Syntax::Argument,
                (false, _) => Syntax::Loose,
            };
            return judged(start + inner.start + scheme..start + inner.end, syntax);
        } else if sign == Sign::Call {
            return None;
        }
        // A list of one, as Go prints a header.
        let start = start + usize::from(rest.starts_with('[') && lead.contains("map["));
        let (rest, word) = (&self.text[start..], first_word(&self.text[start..]));
        // A type, or a name that is given a value itself.
        if sign != Sign::Tight && rest[word.len()..].starts_with(" = ") {
            return None;
        }
        let is_alone = is_statement && ends_statement(&rest[word.len()..]);
        let is_random = word.len() >= LONG && !is_mostly_words(head(word, JUDGED_BYTES));
        let is_variable = meaning.is_variable && is_statement && outer.is_none();
        let syntax = match sign {
            Sign::Tight => Syntax::Setting,
            Sign::Spaced if is_alone && (is_random || !(word.ends_with([',', ';']) || is_member(name_text))) => {
                Syntax::Setting
            }
            Sign::Blank if is_alone || name_text.starts_with('-') => Syntax::Argument,
            _ => Syntax::Loose,
        };
        // `env` quotes nothing, so its values may have spaces.
        if sign == Sign::Tight
            && is_variable
            && name.start == 0
            && Randomness::of(word) == Randomness::Words
            && !is_reference(word, Randomness::Words)
        {
            return judged(start..self.text.len(), syntax);
        }
        let is_one_field = is_variable || (sign == Sign::Spaced && syntax == Syntax::Setting);
        let field = &word[..if is_one_field { word.len() } else { field_end(rest, word.len(), outer, lead) }];
        let is_delimited = field.len() < word.len() || (is_alone && is_random && sign != Sign::Blank);
        judged(start..start + if is_delimited { field.len() } else { without_closers(field) }, syntax)
    }
}

fn is_closing_tag(text: &str) -> bool {
    let name = text.strip_prefix("</").and_then(|text| head(text, 20).split_once('>'));
    name.is_some_and(|(name, _)| is_listed("a b i p em tt td li dd dt pre code span div strong string value", name))
}

fn is_member(name: &str) -> bool {
    name.starts_with("self.") || name.starts_with("this.")
}

/// The length of the type and the `=` in `: &str = "…"` or `[] = "…"`.
fn declared_type(rest: &str) -> Option<usize> {
    let (declared, value) = head(rest, 40).split_once(" = ")?;
    let is_type = declared.bytes().all(|byte| is_name(byte) || b": &'[]<>?".contains(&byte));
    (is_type && declared.split_whitespace().count() <= 3 && quoted(value).is_some()).then_some(declared.len() + 2)
}

/// Whether a name after `lead` starts a statement. A comment's sign, a line's number or a file's name may come first.
fn is_statement(lead: &str) -> bool {
    let is_margin = |word: &str| {
        !word.contains(char::is_alphabetic) || is_listed(STATEMENTS, word) || word.ends_with([':', '$', '#', '-'])
    };
    lead.len() < NEAR - 4 && lead.split_whitespace().all(is_margin) && !lead.ends_with(['(', '?', '&'])
}

/// Whether the name is the last word of a phrase, as in `Unexpected token: 'foo123'`.
fn is_prose(lead: &str) -> bool {
    lead.strip_suffix(' ').is_some_and(|words| words.ends_with(char::is_alphabetic)) && !is_statement(lead)
}

/// Whether only a comment or the like is left.
fn ends_statement(rest: &str) -> bool {
    let rest = &rest[blanks(rest)..];
    rest.is_empty() || ["#", ";", "//", "\\", "|", "│"].iter().any(|start| rest.starts_with(start))
}

/// What is within the quotes with which `text` starts.
fn quoted(text: &str) -> Option<Range<usize>> {
    let prefix = text.bytes().take(2).take_while(|byte| b"brufN@\\".contains(byte)).count();
    let quote = text[prefix..].chars().next().filter(|c| QUOTES.contains(c))?;
    let (start, is_escaped) = (prefix + 1, text[..prefix].ends_with('\\'));
    let mut escapes = false;
    let closes = |c: char| {
        let was_escaped = escapes;
        escapes = c == '\\' && !was_escaped;
        c == quote && was_escaped == is_escaped
    };
    let end = text[start..].find(closes).map(|at| start + at);
    let word = first_word(text).len();
    match end {
        // A password that only happens to start with a quote.
        Some(end)
            if end + 1 < word
                && !text[end + 1..].starts_with([',', ';', ')', ']', '}', '/', '>', '"', '\'', '\\', '.', ':']) =>
        {
            (word < LONG).then_some(start..end)
        }
        Some(end) => Some(start..end - usize::from(is_escaped)),
        None => {
            (prefix == 0 && word < text.len()).then_some(start..text.len()).or((prefix == 0).then_some(start..word))
        }
    }
}

/// Where a value ends within its word, of `length` bytes: at an `outer` quote, or where the next field starts.
fn field_end(rest: &str, length: usize, outer: Option<char>, lead: &str) -> usize {
    let is_in_query = lead.ends_with(['?', '&']);
    let starts_field = |after: &str| {
        let name = head(after, 40).split_once('=').map_or("", |(name, _)| name);
        let is_name =
            name.bytes().all(|byte| is_name(byte) || byte == b' ') && Randomness::of(name) == Randomness::Words;
        is_listed("uid pwd db ssl tls", name) || (is_name && is_mostly_words(name) && !name.is_empty())
    };
    let ends = |&(at, c): &(usize, char)| match c {
        '&' | '#' | '"' | '\'' | '<' | '>' | ')' if is_in_query => true,
        ';' | '&' | ',' => starts_field(&rest[at + 1..]),
        ']' => lead.contains("map["),
        '<' => is_closing_tag(&rest[at..]),
        '}' => lead.ends_with("${"),
        '\\' => outer.is_some() && rest[at + 1..].starts_with(['"', 'n']),
        _ => Some(c) == outer && !rest[at + 1..].starts_with(|c: char| c.is_alphanumeric()),
    };
    rest[..length].char_indices().find(ends).map_or(length, |(at, _)| at)
}

/// The length of `value` without the signs that end a statement, unless it has such signs throughout.
fn without_closers(value: &str) -> usize {
    let bare = value.trim_end_matches([',', ';', ')', '}', ']', '.', ':']);
    let is_signs = bare.contains(|c: char| c.is_ascii_punctuation() && !"_-./+=:$".contains(c));
    if is_signs || Randomness::of(bare) < Randomness::Random && value.contains(['(', '[']) {
        value.len()
    } else {
        bare.len()
    }
}
