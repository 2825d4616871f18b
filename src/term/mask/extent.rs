//! Says where a name's value ends, and how surely it is that name's.

use std::ops::Range;

use super::names::Meaning;
use super::randomness::{Randomness, is_listed, is_mostly_words};
use super::tables::names::{SCHEMES, STATEMENTS};
use super::values::{JUDGED_BYTES, LONG, Syntax, is_reference, is_secret};

/// No name is longer, and no more than this is looked at before one, or between it and its value.
pub const NEAR: usize = 120;

pub const QUOTES: [char; 3] = ['"', '\'', '`'];

pub fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

pub fn blanks(text: &str) -> usize {
    text.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub fn first_word(text: &str) -> &str {
    text.split(|c| c <= ' ').next().unwrap_or_default()
}

/// How a name is joined to its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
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

/// A secret's name in a line.
#[derive(Clone)]
pub struct Named<'a> {
    pub text: &'a str,
    /// Whether the line is still being written.
    pub is_open: bool,
    /// What stands just before the name.
    pub lead: &'a str,
    pub name: Range<usize>,
    pub meaning: Meaning,
}

impl Named<'_> {
    /// The secret at `start`, if there is one. A long line is read only as far as that goes, since it may have many names.
    pub fn secret(&self, start: usize, sign: Sign) -> Option<Range<usize>> {
        let (mut size, mut found) = (JUDGED_BYTES + NEAR, None);
        loop {
            let near = Self { text: head(self.text, start + size), ..self.clone() };
            let Some(secret) = near.value(start, sign) else { return found };
            if secret.end + NEAR < near.text.len() || near.text.len() == self.text.len() {
                return Some(secret);
            }
            (size, found) = (size * 4, Some(secret));
        }
    }

    fn value(&self, start: usize, sign: Sign) -> Option<Range<usize>> {
        let (lead, name, meaning) = (self.lead, &self.name, self.meaning);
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
        // A type, a name that is given a value itself, or a declaration's expression.
        let is_declared = ["let ", "let mut ", "const ", "var "].iter().any(|keyword| lead.ends_with(keyword));
        if sign != Sign::Tight && (is_declared || rest[word.len()..].starts_with(" = ")) {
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

/// Whether a name after `lead` starts a statement. A comment's sign, a line's number or a file's name may come first.
pub fn is_statement(lead: &str) -> bool {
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
pub fn quoted(text: &str) -> Option<Range<usize>> {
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
