//! Tries the pattern of a table's row on a command's arguments. `tables/README.md` describes the patterns.

use super::arguments::Arguments;

/// How many operands before a word that may stand anywhere are part of a command's kind.
const NAMED: usize = 4;

/// Whether `text` is as `shape`, in which `*` stands for anything.
pub fn fits(shape: &str, text: &str) -> bool {
    let Some((start, shape)) = shape.split_once('*') else { return shape == text };
    let (middle, end) = shape.rsplit_once('*').unwrap_or(("", shape));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

/// Whether `word` is one of `choices`, where `sh[ow]` may be cut short within its brackets.
pub fn is_among(choices: &str, word: &str) -> bool {
    choices.split('|').any(|choice| match choice.strip_suffix(']').and_then(|choice| choice.split_once('[')) {
        Some((least, rest)) => word.strip_prefix(least).is_some_and(|more| rest.starts_with(more)),
        None => fits(choice, word),
    })
}

/// Whether the option `name` is `known`. Many programs take the start of a long option for it, which `is_wary` allows for.
pub fn is_option(known: &str, name: &str, is_wary: bool) -> bool {
    fits(known, name) || (is_wary && name.len() > 2 && name.starts_with("--") && known.starts_with(name))
}

/// How a pattern fits.
#[derive(Debug, PartialEq, Eq)]
pub enum Fit {
    /// With the words that it names.
    Yes(String),
    /// Only if a variable has the right value.
    Maybe,
    No,
}

/// `line` is the start of the text that the command is part of.
pub fn fit(pattern: &str, arguments: &Arguments<'_>, line: &str, is_wary: bool) -> Fit {
    let (mut named, mut next, mut is_sure) = (String::new(), 0, true);
    for term in pattern.split(' ').filter(|term| !["", "*"].contains(term)) {
        let (is_negated, term) = term.strip_prefix('!').map_or((false, term), |term| (true, term));
        let (found, may_be): (Option<&str>, bool) = if term.starts_with('-') {
            (option(term, arguments, is_wary && !is_negated), arguments.may_hide_option)
        } else if let Some(choices) = term.strip_prefix('+') {
            let operands = || arguments.operands.iter().map(|(_, word)| word.text.as_str());
            let at = operands().position(|word| is_among(choices, word));
            // What leads up to it says what it is done to: `gcloud projects delete`.
            operands().take(at.unwrap_or(0).min(NAMED)).skip(next).for_each(|word| named.extend([" ", word]));
            (at.and_then(|at| operands().nth(at)), arguments.has_opaque)
        } else if let Some(text) = term.strip_prefix('~') {
            let words: Vec<&str> = arguments.words.iter().map(|word| word.text.as_str()).collect();
            (format!(" {} ", words.join(" ")).contains(&text.replace('_', " ")).then_some(""), false)
        } else if let Some(text) = term.strip_prefix('&') {
            (line.contains(&text.replace('_', " ")).then_some(""), false)
        } else if term == "." {
            ((arguments.operands.len() <= next).then_some(""), false)
        } else {
            let operand = arguments.operands.get(next).map(|(_, word)| *word);
            next += usize::from(!is_negated);
            match operand {
                Some(_) if term == "_" => (Some(""), false),
                Some(word) => (is_among(term, &word.text).then_some(word.text.as_str()), word.is_opaque),
                None => (None, arguments.has_opaque && term == "_"),
            }
        };
        match found {
            Some(_) if is_negated => return Fit::No,
            Some(word) if !word.is_empty() => named.extend([" ", word]),
            None if !is_negated && !may_be => return Fit::No,
            None if !is_negated => is_sure = false,
            _ => {}
        }
    }
    if is_sure { Fit::Yes(named) } else { Fit::Maybe }
}

/// The first of the options in `term` that is given.
fn option<'a>(term: &'a str, arguments: &Arguments<'_>, is_wary: bool) -> Option<&'a str> {
    term.split('|').find(|choice| {
        let (known, shape) = choice.split_once('=').map_or((*choice, None), |(known, shape)| (known, Some(shape)));
        arguments.options.iter().any(|(name, value)| {
            let has_value = |shape| value.as_ref().is_some_and(|value| fits(shape, &value.text));
            // `--dry-run=false` is as good as none.
            is_option(known, name, is_wary) && shape.map_or(is_wary || !has_value("false"), has_value)
        })
    })
}
