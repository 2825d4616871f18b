//! Sorts a command's words into options and operands.

use super::shell::Word;
use super::table::Program;

/// A command's arguments.
#[derive(Clone, Default)]
pub struct Arguments<'a> {
    pub words: &'a [Word],
    /// Each with its place among the words.
    pub operands: Vec<(usize, &'a Word)>,
    pub options: Vec<(String, Option<Word>)>,
    /// Whether some word is a variable or the like, and so may be any operand, and whether one may be an option.
    pub has_opaque: bool,
    pub may_hide_option: bool,
    /// The first operand that follows an option at once, and so may be that option's value.
    pub may_be_value: Option<usize>,
}

impl<'a> Arguments<'a> {
    /// Of a language that has no options.
    pub fn plain(words: &'a [Word]) -> Self {
        Self { words, operands: words.iter().enumerate().collect(), ..Self::default() }
    }

    pub fn of(program: Program, words: &'a [Word]) -> Self {
        let (values, is_long) = (program.property("values").unwrap_or_default(), program.property("long").is_some());
        let ends = program.property("ends").and_then(|count| count.parse().ok()).unwrap_or(usize::MAX);
        let takes = |name: &str| values.split(' ').any(|known| known == name);
        let may_take = |name: &str| values.split(' ').any(|known| known.strip_suffix('?') == Some(name));
        let (mut sorted, mut rest) = (Self { words, ..Self::default() }, words.iter().enumerate());
        let (mut has_ended, mut follows_option) = (false, false);
        while let Some((at, word)) = rest.next() {
            let (text, followed) = (word.text.as_str(), std::mem::take(&mut follows_option));
            let part = |text: &str| Word::new(text);
            if at == 0 && !text.starts_with('-') && !word.is_opaque && program.property("bundled").is_some() {
                for name in text.chars().map(|letter| format!("-{letter}")) {
                    let value = takes(&name).then(|| rest.next()).flatten();
                    sorted.options.push((name, value.map(|(_, value)| value.clone())));
                }
            } else if has_ended || text.len() < 2 || !text.starts_with('-') {
                sorted.has_opaque |= word.is_opaque;
                sorted.may_hide_option |= word.is_opaque && !has_ended;
                sorted.may_be_value = sorted.may_be_value.or(followed.then_some(sorted.operands.len()));
                sorted.operands.push((at, word));
                has_ended |= sorted.operands.len() > ends;
            } else if text == "--" {
                has_ended = true;
            } else if is_long || text.starts_with("--") {
                let (name, value) = match text.split_once('=') {
                    Some((name, value)) => (name, Some(part(value))),
                    None => (text, takes(text).then(|| rest.next()).flatten().map(|(_, value)| value.clone())),
                };
                sorted.may_hide_option |= word.expands && name.contains(['$', '`']);
                follows_option = value.is_none();
                sorted.options.push((name.into(), value));
            } else {
                for (start, letter) in text.char_indices().skip(1) {
                    let (name, tail) = (format!("-{letter}"), &text[start + letter.len_utf8()..]);
                    let value = match takes(&name) {
                        true if tail.is_empty() => rest.next().map(|(_, value)| value.clone()),
                        takes => (takes || may_take(&name)).then(|| part(tail)),
                    };
                    sorted.may_hide_option |= word.expands && matches!(letter, '$' | '`');
                    follows_option = value.is_none();
                    sorted.options.push((name, value));
                    if !follows_option {
                        break;
                    }
                }
            }
        }
        sorted
    }
}
