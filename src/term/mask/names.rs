//! Says what a name, such as `DB_PASSWORD` or `clientSecret`, is the name of.

use super::randomness::{is_listed, parts};
use super::secret::Kind;
use super::tables::names::{ABOUT_A_SECRET, NAMES, NOT_SECRET_BEFORE, Place, THE_SECRET_ITSELF};

/// How much a name says about its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// It is also used for other things, so the value must be long and random.
    Vague,
    /// A secret that a program makes, which is never a word.
    Generated,
    /// A secret that people may choose.
    Chosen,
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Meaning {
    pub kind: Kind,
    pub strength: Strength,
    /// Whether it is in capitals, as an environment variable is.
    pub is_variable: bool,
    /// Whether it is the one word `key`, which is mostly a map's or a public one.
    pub is_bare_key: bool,
}

fn ends_with(word: &str, end: &str) -> bool {
    word.len() >= end.len() && word[word.len() - end.len()..].eq_ignore_ascii_case(end)
}

/// What `name` stands for, if for a secret.
pub fn meaning(name: &str) -> Option<Meaning> {
    let words: Vec<&str> = parts(name).filter(|part| !part.starts_with(|c: char| c.is_ascii_digit())).collect();
    let of = |at: usize| {
        let (word, before, after) = (words[at], at.checked_sub(1).map_or("", |at| words[at]), &words[at + 1..]);
        let row = NAMES.iter().find(|row| match row.place {
            Place::End => row.words.split(' ').any(|end| ends_with(word, end)),
            Place::Word => is_listed(row.words, word),
            Place::After(qualifiers) => is_listed(row.words, word) && is_listed(qualifiers, before),
        })?;
        if is_listed(NOT_SECRET_BEFORE, before)
            || after.len() > 2
            || after.iter().any(|word| is_listed(ABOUT_A_SECRET, word))
        {
            return None;
        }
        let is_variable = !name.contains(|c: char| c.is_ascii_lowercase());
        let strength = match row.strength {
            Strength::Generated if is_variable && after.is_empty() && ends_with(word, "secret") => Strength::Chosen,
            strength if after.iter().all(|word| is_listed(THE_SECRET_ITSELF, word)) => strength,
            Strength::Chosen => Strength::Generated,
            Strength::Generated => Strength::Vague,
            Strength::Vague => return None,
        };
        Some(Meaning { kind: row.kind, strength, is_variable, is_bare_key: name.eq_ignore_ascii_case("key") })
    };
    (0..words.len()).rev().filter_map(of).max_by_key(|meaning| meaning.strength)
}
