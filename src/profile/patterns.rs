//! A list of regular expressions, which is compiled when it is first needed.

use std::fmt;
use std::sync::OnceLock;

use regex::bytes::{RegexSet, RegexSetBuilder};
use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

use crate::model::limits::PATTERN_BYTES;

/// With `WHOLE`, a pattern must match all of a line.
#[derive(Debug, Default)]
pub struct Patterns<const WHOLE: bool> {
    sources: Vec<String>,
    set: OnceLock<Option<RegexSet>>,
}

/// Patterns of either kind.
pub(super) trait Test {
    fn accepts(&self, line: &str) -> bool;

    /// Compiles a person's patterns, which may have any letters, and need not have a prompt's last blank.
    fn compile(&self) -> Result<(), String>;

    /// The patterns that match none of `lines`.
    #[cfg(test)]
    fn unmatched(&self, lines: &[String]) -> Vec<&str>;
}

impl<const WHOLE: bool> Patterns<WHOLE> {
    pub(super) fn sources(&self) -> &[String] {
        &self.sources
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// The built-in ones are ASCII, which keeps them small and quick to compile.
    fn build(&self, is_persons: bool) -> Result<RegexSet, regex::Error> {
        let blank = if is_persons { " ?" } else { "" };
        let placed = |source: &String| if WHOLE { format!("^(?:{source}){blank}$") } else { source.clone() };
        RegexSetBuilder::new(self.sources.iter().map(placed)).unicode(is_persons).build()
    }

    fn set(&self) -> Option<&RegexSet> {
        self.set.get_or_init(|| (!self.is_empty()).then(|| self.build(false).ok()).flatten()).as_ref()
    }

    pub fn matches(&self, line: &str) -> bool {
        self.set().is_some_and(|set| set.is_match(line.as_bytes()))
    }

    /// The indexes of those that match.
    pub(super) fn matching(&self, line: &str) -> impl Iterator<Item = usize> + use<WHOLE> {
        self.set().map(|set| set.matches(line.as_bytes())).into_iter().flatten()
    }
}

impl<const WHOLE: bool> Test for Patterns<WHOLE> {
    fn accepts(&self, line: &str) -> bool {
        self.matches(line)
    }

    fn compile(&self) -> Result<(), String> {
        self.sources.iter().try_for_each(|source| check(source))?;
        let set = (!self.is_empty()).then(|| self.build(true)).transpose().map_err(|error| error.to_string())?;
        let _ = self.set.set(set);
        Ok(())
    }

    #[cfg(test)]
    fn unmatched(&self, lines: &[String]) -> Vec<&str> {
        let matched: Vec<usize> = lines.iter().flat_map(|line| self.matching(line)).collect();
        (0..).zip(&self.sources).filter(|(at, _)| !matched.contains(at)).map(|(_, source)| &source[..]).collect()
    }
}

/// Says what is wrong with a pattern of `config.toml`, if anything is.
pub fn check(text: &str) -> Result<(), String> {
    let problem = match regex::Regex::new(text) {
        // In double quotes, TOML takes `\b` for a backspace, and the pattern would never match.
        _ if text.contains(|c: char| c.is_control() && c != '\t') => {
            "has a control character; write it in single quotes".into()
        }
        _ if text.contains(char::REPLACEMENT_CHARACTER) => "is not UTF-8; save the file in that encoding".into(),
        _ if text.is_empty() || text.len() > PATTERN_BYTES => format!("must have from 1 to {PATTERN_BYTES} bytes"),
        Ok(_) => return Ok(()),
        Err(error) => format!(
            "is not a valid regular expression ({})",
            error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ")
        ),
    };
    Err(format!("{text:?} {problem}"))
}

impl<const WHOLE: bool> From<Vec<String>> for Patterns<WHOLE> {
    fn from(sources: Vec<String>) -> Self {
        Self { sources, set: OnceLock::new() }
    }
}

struct OneOrSeveral;

impl<'de> Visitor<'de> for OneOrSeveral {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a pattern in single quotes, or a list of them")
    }

    fn visit_str<E: Error>(self, source: &str) -> Result<Vec<String>, E> {
        Ok(vec![source.into()])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<String>, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect()
    }
}

impl<'de, const WHOLE: bool> Deserialize<'de> for Patterns<WHOLE> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrSeveral).map(Self::from)
    }
}
