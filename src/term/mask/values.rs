//! Judges whether the value that follows a secret's name is the secret, or only a word, a number, a path, a
//! reference or source code.

use super::names::{Meaning, Strength};
use super::randomness::{Randomness, has_rare_pairs, has_sign, is_listed, is_mostly_words, parts};
use super::tables::names::{EXTENSIONS, FOLDERS, NOT_VALUES, STEMS};

/// A random value of this length is a secret after any name that may be one's.
pub const LONG: usize = 12;

/// The shortest that is generated.
const SHORT: usize = 6;

/// So much of a value is enough to judge it by.
pub const JUDGED_BYTES: usize = 256;

/// How surely the syntax gives a name its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `NAME=value`, or a line that is nothing but a setting.
    Setting,
    /// The value is in quotes.
    Literal,
    /// `--name value`, or a row of a table. A word there is usually its description.
    Argument,
    /// It could be a sentence, or source code.
    Loose,
}

fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn has_digit(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit())
}

fn has_stem(value: &str) -> bool {
    let is_stem = |word: &str, stem: &str| word == stem || (stem.len() > 3 && word.contains(stem));
    parts(value).map(str::to_ascii_lowercase).any(|word| STEMS.split(' ').any(|stem| is_stem(&word, stem)))
}

/// `$NAME`, `${…}`, `$(…)`, `{{ … }}`, `<…>`, `%s` and their like.
pub fn is_reference(value: &str, randomness: Randomness) -> bool {
    let enclosed = |open: &str, close: &str| value.strip_prefix(open)?.rsplit_once(close);
    let is_plain = |name: &str| {
        let is_constant = !name.contains(|c: char| c.is_ascii_lowercase());
        let randomness = Randomness::of(name);
        randomness == Randomness::Words || name.len() < 5 || has_stem(name) || (is_constant && name.len() < LONG)
    };
    let variable = value.strip_prefix(['$', '@', '%', ':']).map(|name| name.trim_end_matches('%'));
    let brackets = [("${", "}"), ("$(", ")"), ("{", "}"), ("<", ">"), ("[", "]"), ("(", ")"), ("%(", ")"), ("%{", "}")];
    let others = [("#{", "}"), ("`", "`"), ("__", "__"), ("@", "@"), ("ENC[", "]"), ("ENC(", ")")];
    let is_whole =
        |(open, close)| enclosed(open, close).is_some_and(|(name, after)| after.len() <= 1 && is_plain(name));
    let is_word = |text: &str| parts(text).next().is_none_or(is_plain) && randomness < Randomness::Random;
    variable.is_some_and(|name| is_identifier(name) && is_plain(name))
        || brackets.into_iter().chain(others).any(is_whole)
        || (value.starts_with(['$', '%', '{', '<', '[', '(', '`', '\\', '#', '&', '*', '!', '@'])
            && is_word(&value[1..])
            && (value.len() < LONG || value.contains(' ') || has_stem(value) || is_in_words(value)))
        || (value.contains("${") && value.contains('}') && randomness < Randomness::Random)
        || ["{{ ", "<%= ", "${{ ", "$(cat", "&lt;", "&#x3C;", "file:", "env:"]
            .iter()
            .any(|start| value.starts_with(start))
        || (value.len() < SHORT && !value.contains(|c: char| c.is_alphanumeric()))
}

/// Whether it has only words between its signs.
fn is_in_words(value: &str) -> bool {
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    let letters = runs.clone().filter(|run| run.len() >= 3).map(str::len).sum::<usize>();
    letters * 2 > value.len()
        && runs.clone().any(|run| run.len() >= 4)
        && runs.all(|run| Randomness::of(run) == Randomness::Words && (has_stem(run) || !has_rare_pairs(run)))
}

/// `****`, `xxxxxxxx`, `abc...`: what stands where a secret was left out.
fn is_elided(value: &str) -> bool {
    let is_filler = |c: char| "*.-_•#?".contains(c) || (value.len() > 1 && "xX".contains(c));
    value.chars().all(is_filler)
        || ["xxxxxx", "XXXXXX", "*****", "…"].iter().any(|run| value.contains(run))
        || (value.contains("...") && !has_sign(value))
}

fn is_path_or_address(value: &str, randomness: Randomness) -> bool {
    let is_spelt_so = value.chars().all(|c| c.is_alphanumeric() || "/\\._-~:@${}*+% ".contains(c));
    let first = value.strip_prefix('/').and_then(|path| path.split('/').next());
    let is_file = value.rsplit_once('.').is_some_and(|(_, extension)| is_listed(EXTENSIONS, extension));
    let has_slash = value.starts_with(['/', '~', '.']) || value.contains(":\\") || value.matches('/').count() > 1;
    let is_scheme = |scheme: &str| scheme.chars().all(|c| c.is_ascii_lowercase() || c == '+') && scheme.len() > 1;
    value.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme))
        || value.starts_with("arn:")
        || (is_spelt_so && first.is_some_and(|folder| is_listed(FOLDERS, folder)))
        || (is_spelt_so && randomness < Randomness::Random && is_file)
        || (is_spelt_so && has_slash && value.contains(['/', '\\']) && is_in_words(value))
}

/// `17`, `0.231`, `12.5ms`, `0x80`, `^9.0.2`, `2026-01-01T10:00:00Z`.
fn is_number(value: &str) -> bool {
    let bare = value.trim_start_matches(['^', '~', '>', '<', '=', 'v', '+', '-', ' ']);
    let (digits, unit) =
        bare.split_at(bare.find(|c: char| !c.is_ascii_digit() && !".,:_-/".contains(c)).unwrap_or(bare.len()));
    let unit = if is_listed("u32 i32 u64 i64", unit) { "" } else { unit };
    let is_hex = digits == "0" && unit.starts_with('x') && unit.len() <= 9;
    let is_version =
        digits.matches('.').count() >= 2 && digits.split('.').take(2).all(|part| part.parse::<u16>().is_ok());
    let is_time = digits.len() == 10 && digits.matches('-').count() == 2 && unit.starts_with('T');
    let is_unit = value.len() < LONG && (unit == "%" || (unit.len() <= 3 && unit.chars().all(char::is_alphabetic)));
    digits.starts_with(|c: char| c.is_ascii_digit()) && (unit.is_empty() || is_unit || is_hex || is_version || is_time)
}

/// A call, an index, a member or a type.
fn is_code(value: &str, randomness: Randomness) -> bool {
    let bare = value.trim_start_matches(['&', '*', '!', '(']);
    let name = bare.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(bare.len());
    let (name, rest) = bare.split_at(name);
    let goes_on = ["(", "[", "<", "::", "->", "!(", "?", ")", "|", "{"].iter().any(|sign| rest.starts_with(sign));
    let is_member =
        rest.strip_prefix('.').is_some_and(|member| member.starts_with(|c: char| c.is_alphabetic() || c == '_'));
    let is_plain = match value.len() < LONG {
        true => Randomness::of(name) == Randomness::Words || has_stem(name) || rest.starts_with("()"),
        false => is_in_words(value) || (randomness < Randomness::Random && (has_stem(value) || is_long_word(name))),
    };
    let is_typed = is_listed("token option vec box", name) && (rest.starts_with("![") || rest.starts_with('<'));
    is_typed || (name.starts_with(|c: char| c.is_alphabetic() || c == '_') && (goes_on || is_member) && is_plain)
}

fn is_long_word(name: &str) -> bool {
    name.len() >= SHORT && Randomness::of(name) == Randomness::Words
}

/// A status, a type or a placeholder.
fn is_known_word(value: &str) -> bool {
    let word = value.trim_matches(|c: char| c.is_ascii_punctuation() && value.len() < 2 * LONG);
    let mut words = parts(word);
    let is_placeholder =
        words.next().is_some_and(|first| is_listed("your enter insert replace", first)) && has_stem(word);
    (word.len() + 2 >= value.len() && is_listed(NOT_VALUES, word)) || (is_placeholder && is_in_words(word))
}

/// Whether `value` only stands for a secret, wherever it is.
pub fn is_stand_in(value: &str) -> bool {
    let value = &value[..value.floor_char_boundary(JUDGED_BYTES)];
    is_elided(value) || is_known_word(value) || is_reference(value, Randomness::of(value))
}

/// Whether `value` is the secret that its name stands for. One that `may_grow` is still being written.
pub fn is_secret(value: &str, name: Meaning, syntax: Syntax, may_grow: bool) -> bool {
    let value = &value[..value.floor_char_boundary(JUDGED_BYTES)];
    let randomness = Randomness::of(value);
    let is_long = |least: usize| value.len() >= least || (may_grow && syntax != Syntax::Loose);
    let is_generated = randomness == Randomness::Random && is_long(LONG);
    let is_digits = value.bytes().all(|byte| byte.is_ascii_digit());
    let has_spaces = value.contains(' ');
    // Among other words, much that isn't a secret looks random too.
    let is_hyphenated = value.contains('-') && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    let stands_out = || is_generated && !has_spaces && !is_hyphenated && !is_mostly_words(value) && !is_syntax(value);
    let fits = match (name.strength, syntax) {
        (Strength::Chosen, Syntax::Setting | Syntax::Literal | Syntax::Argument) if is_digits => {
            return value.len() >= SHORT && !is_elided(value);
        }
        (Strength::Chosen, Syntax::Setting) if name.is_variable => true,
        (Strength::Chosen, Syntax::Literal) if name.is_variable && !has_stem(value) => true,
        (Strength::Chosen, Syntax::Setting | Syntax::Literal) => is_chosen(value, randomness, syntax),
        (Strength::Chosen, Syntax::Argument) => randomness > Randomness::Words && is_long(4) && !is_name(value),
        (Strength::Chosen, Syntax::Loose) => stands_out() || is_chosen_among_words(value, randomness),
        (Strength::Generated, Syntax::Setting | Syntax::Literal | Syntax::Argument) if !has_spaces => {
            let is_camel_run = is_mixed_case(value) && value.bytes().all(|byte| byte.is_ascii_alphabetic());
            let is_odd = match is_long(LONG) {
                true => randomness > Randomness::Words || has_rare_pairs(value) || has_sign(value) || is_camel_run,
                false => randomness > Randomness::Words && is_long(SHORT) && has_digit(value),
            };
            is_generated || (is_odd && !is_name(value))
        }
        (Strength::Vague, _) if name.is_bare_key => is_long(16) && is_mixed_case(value) && stands_out(),
        (Strength::Generated | Strength::Vague, _) => stands_out(),
    };
    let is_expression = || is_reference(value, randomness) || (syntax != Syntax::Literal && is_code(value, randomness));
    fits && !is_elided(value)
        && !is_known_word(value)
        && !is_path_or_address(value, randomness)
        && !is_number(value)
        && ((syntax != Syntax::Loose && !may_grow && is_jumble(value)) || !is_expression())
}

/// Whether a long value's signs stand as no program or template has them.
fn is_jumble(value: &str) -> bool {
    let mut open = Vec::new();
    let is_nested = value.replace("->", "").replace("=>", "").bytes().all(|byte| match byte {
        b'(' | b'[' | b'{' | b'<' => {
            open.push(byte);
            true
        }
        b')' => open.pop().is_none_or(|last| last == b'('),
        b']' | b'}' | b'>' => open.pop().is_none_or(|last| last + 2 == byte),
        _ => true,
    });
    let is_closed = open.is_empty() || value.ends_with([',', '(', '[', '{']) || is_mostly_words(value);
    let is_plain = has_stem(value)
        || is_mostly_words(value)
        || value.starts_with("${")
        || !(value.contains(['~', '^', '|', '%', '+', '?']) || value.ends_with('!'));
    value.len() >= LONG && !value.contains(' ') && !(is_nested && is_closed && is_plain)
}

/// Something in brackets, a constant, a flag or markup.
fn is_syntax(value: &str) -> bool {
    let is_enclosed = [('<', '>'), ('[', ']'), ('(', ')')]
        .iter()
        .any(|&(open, close)| value.starts_with(open) && value.ends_with(close));
    let is_constant = value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_') && value.ends_with("KEY");
    let is_entity = value.starts_with('&')
        && value.split_once(';').is_some_and(|(name, _)| name[1..].bytes().all(|byte| byte.is_ascii_lowercase()));
    is_enclosed
        || is_entity
        || is_constant
        || value.starts_with("--")
        || value.contains("</")
        || value.starts_with("<code>")
}

fn is_mixed_case(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_lowercase()) && value.contains(|c: char| c.is_ascii_uppercase())
}

/// The name of a variable or a constant that holds a secret, such as `new_password2`.
fn is_name(value: &str) -> bool {
    let bare = value.trim_end_matches(|c: char| c.is_ascii_digit());
    value.len() - bare.len() <= 1 && has_stem(bare) && Randomness::of(bare) < Randomness::Random && {
        let is_word = |run: &str| !has_digit(run) || Randomness::of(run) == Randomness::Words;
        bare.split(['_', '-', '.']).all(|run| run.chars().all(|c| c.is_ascii_alphanumeric()) && is_word(run))
    }
}

/// Whether a setting's value may be a password that somebody chose, which can be a word or a few.
fn is_chosen(value: &str, randomness: Randomness, syntax: Syntax) -> bool {
    let is_lower = |c: char| c.is_ascii_lowercase();
    let is_status = ["ed", "ing", "able", "tion"].iter().any(|end| value.ends_with(end));
    match (randomness, syntax) {
        _ if is_name(value) => false,
        _ if value.contains(' ') => {
            let is_phrase = value.chars().all(|c| is_lower(c) || c == ' ') && value.len() >= 20 && !has_stem(value);
            is_phrase || randomness == Randomness::Random
        }
        _ if value.len() >= LONG && has_sign(value) => true,
        (Randomness::Words, Syntax::Literal) => value.len() >= 4 && value.is_ascii() && !is_status,
        (Randomness::Words, _) => {
            let is_numbered = has_digit(value) || value.matches('-').count() >= 2;
            let is_word = value.chars().all(is_lower) && !is_status;
            value.len() >= SHORT
                && (is_word || is_numbered || (value.len() >= LONG && !value.contains(['_', '.', ':'])))
        }
        _ => value.len() >= 4,
    }
}

/// In a sentence, a chosen password stands out by a digit in its word.
fn is_chosen_among_words(value: &str, randomness: Randomness) -> bool {
    randomness > Randomness::Words
        && value.len() > SHORT
        && has_digit(value)
        && !value.contains([' ', '(', '=', '_', '/', '-'])
        && !is_name(value)
}
