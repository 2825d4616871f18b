//! Finds the secrets that are known by their own shape, or by the shape of their line.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::randomness::Randomness;
use super::secret::{Kind, Secret};
use super::values::is_stand_in;

/// The tokens of one vendor.
pub struct Token {
    /// What they start with, separated by `|`.
    pub prefixes: &'static str,
    /// How many characters follow at least, and which signs may be among them.
    pub least: usize,
    pub signs: &'static str,
    /// `{N}` is so many random letters and digits, `{Nx}` hexadecimal digits and `{NU}` capitals.
    #[cfg_attr(not(test), expect(dead_code))]
    pub example: &'static str,
}

impl Token {
    /// The token whose prefix is at `prefix`. One at the end of an `open` line needn't be whole.
    pub fn at(&self, line: &str, prefix: Range<usize>, open: bool) -> Option<Range<usize>> {
        // A token may follow an escape like `%3D` or `\n`.
        let lead = &line.as_bytes()[..prefix.start];
        let is_in_word =
            lead.last().is_some_and(u8::is_ascii_alphanumeric) && !matches!(lead, [.., b'%', _, _] | [.., b'\\', _]);
        if is_in_word || !self.prefixes.split('|').any(|known| known == &line[prefix.clone()]) {
            return None;
        }
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || self.signs.as_bytes().contains(byte);
        let length = |most: usize| line.as_bytes()[prefix.end..].iter().take(most).take_while(is_part).count();
        let start = &line[prefix.end..prefix.end + length(self.least.max(64))];
        let is_long = start.len() >= self.least || (open && prefix.end + start.len() == line.len());
        // `ASIA` and the like also start words in capitals.
        let is_in_case =
            prefix.len() != 4 || !line[prefix.clone()].ends_with("IA") || !start.contains(char::is_lowercase);
        (is_long && is_in_case && is_random(start) && !start.contains("xxxx") && !start.contains("XXXX"))
            .then(|| prefix.start..prefix.end + line[prefix.end..][..length(usize::MAX)].trim_end_matches('.').len())
    }
}

/// Slack's tokens start with long numbers.
fn is_random(body: &str) -> bool {
    Randomness::of(body.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-')) == Randomness::Random
}

/// One shape of line.
pub struct Pattern {
    /// A line is looked at only if it has one of these, in any letter case. They are separated by `|`.
    pub words: &'static str,
    pub kind: Kind,
    /// It is ASCII, and its groups are what is masked.
    pub regex: &'static str,
    /// `«…»` is a secret, and may have what [`Token::example`] has.
    #[cfg_attr(not(test), expect(dead_code))]
    pub example: &'static str,
    pub compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub const fn new(words: &'static str, kind: Kind, regex: &'static str, example: &'static str) -> Self {
        Self { words, kind, regex, example, compiled: OnceLock::new() }
    }

    /// Adds the secrets in `line`.
    pub fn find(&self, line: &str, secrets: &mut Vec<Secret>) {
        let regex = self.compiled.get_or_init(|| RegexBuilder::new(self.regex).unicode(false).build().ok());
        for found in regex.iter().flat_map(|regex| regex.captures_iter(line.as_bytes())) {
            for group in found.iter().skip(1).flatten() {
                let (start, end) = (line.floor_char_boundary(group.start()), line.ceil_char_boundary(group.end()));
                let is_quoted =
                    |quote| end - start > 2 && line[start..end].starts_with(quote) && line[..end].ends_with(quote);
                let quotes = usize::from(is_quoted('"') || is_quoted('\''));
                let value = start + quotes..end - quotes;
                secrets.extend((!is_stand_in(&line[value.clone()])).then_some((value, self.kind)));
            }
        }
    }
}
