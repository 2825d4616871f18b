//! Lists of names, as agents give them and get them: `db,web{1..6,8..100}`.

use std::collections::BTreeMap;

use crate::model::{Code, Error, Result};

/// The most sessions of one call.
pub const MOST: usize = 10_000;

/// No name or glob is longer, even with its machine's. Ten thousand of any length would fill the memory.
const NAME_BYTES: usize = 512;

pub fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Whether `text` is meant for several sessions.
pub fn is_list(text: &str) -> bool {
    is_glob(text) || text.contains([',', '{'])
}

pub fn too_many() -> Error {
    Error::new(Code::TooLarge, format!("one call can be for {MOST} sessions; make several"))
}

fn check_length(bytes: usize) -> Result<()> {
    let message = || format!("a name in the list has more than {NAME_BYTES} bytes; separate names with commas");
    if bytes > NAME_BYTES { Err(Error::new(Code::TooLarge, message())) } else { Ok(()) }
}

/// The words that stand between two braces.
fn choices(within: &str) -> Result<Vec<String>> {
    let mut choices = Vec::new();
    for choice in within.split(',').map(str::trim) {
        check_length(choice.len())?;
        let Some((first, last)) = choice.split_once("..") else {
            choices.push(choice.into());
            continue;
        };
        let range = first.parse::<u32>().ok().zip(last.parse::<u32>().ok()).filter(|(first, last)| first <= last);
        let (from, to) = range.ok_or_else(|| Error::bad_argument(format!("{choice:?} is not a range like 1..20")))?;
        if (to - from) as usize + choices.len() >= MOST {
            return Err(too_many());
        }
        let width = if first.starts_with('0') { first.len() } else { 0 };
        choices.extend((from..=to).map(|number| format!("{number:0width$}")));
    }
    Ok(choices)
}

/// Each name or glob of a list.
pub fn expand(list: &str) -> Result<Vec<String>> {
    let (mut done, mut open, mut rest) = (Vec::new(), vec![String::new()], list);
    loop {
        let (text, after) = rest.split_at(rest.find([',', '{']).unwrap_or(rest.len()));
        check_length(open.iter().map(String::len).max().unwrap_or(0) + text.trim().len())?;
        open.iter_mut().for_each(|name| name.push_str(text.trim()));
        if let Some(after) = after.strip_prefix('{') {
            let unclosed = || Error::bad_argument("a brace isn't closed; write a list like db,web{1..20}");
            let (within, after) = after.split_once('}').ok_or_else(unclosed)?;
            let choices = choices(within)?;
            if done.len() + open.len() * choices.len() > MOST {
                return Err(too_many());
            }
            (open, rest) = (
                open.iter().flat_map(|name| choices.iter().map(move |choice| format!("{name}{choice}"))).collect(),
                after,
            );
            continue;
        }
        done.extend(std::mem::replace(&mut open, vec![String::new()]).into_iter().filter(|name| !name.is_empty()));
        match after.strip_prefix(',') {
            _ if done.len() > MOST => return Err(too_many()),
            Some(after) => rest = after,
            None => return Ok(done),
        }
    }
}

/// `name` around its first or its last number.
fn around(name: &str, last: bool) -> Option<(&str, &str, &str)> {
    let is_digit = |c: char| c.is_ascii_digit();
    let start =
        name[..if last { name.rfind(is_digit)? } else { name.find(is_digit)? }].trim_end_matches(is_digit).len();
    let end = name.len() - name[start..].trim_start_matches(is_digit).len();
    (end - start < 10).then(|| (&name[..start], &name[start..end], &name[end..]))
}

fn fold_by(names: &[&str], last: bool) -> String {
    let mut families = BTreeMap::<_, Vec<&str>>::new();
    for name in names {
        let (before, number, after) = around(name, last).unwrap_or((name, "", ""));
        families.entry((before, after, number.is_empty())).or_default().push(number);
    }
    let family = |((before, after, _), mut numbers): ((&str, &str, bool), Vec<&str>)| {
        numbers.sort_by_key(|number| (number.len(), *number));
        let follows = |one: &&str, next: &&str| {
            let width = if one.starts_with('0') { one.len() } else { 0 };
            one.parse().is_ok_and(|number: u32| format!("{:0width$}", number + 1) == *next)
        };
        let run =
            |run: &[&str]| if run.len() > 2 { format!("{}..{}", run[0], run[run.len() - 1]) } else { run.join(",") };
        match numbers[..] {
            [only] => format!("{before}{only}{after}"),
            _ => format!("{before}{{{}}}{after}", numbers.chunk_by(follows).map(run).collect::<Vec<_>>().join(",")),
        }
    };
    families.into_iter().map(family).collect::<Vec<_>>().join(",")
}

/// A short list that stands for just these names.
pub fn fold(names: &[&str]) -> String {
    std::cmp::min_by_key(fold_by(names, true), fold_by(names, false), String::len)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn lists_are_expanded_and_folded() {
        assert_eq!(
            expand("a, b{08..10,x}.{1,2}*,").unwrap().join(" "),
            "a b08.1* b08.2* b09.1* b09.2* b10.1* b10.2* bx.1* bx.2*"
        );
        assert_eq!(fold(&["web10", "db", "web9", "web8", "web1", "web2"]), "db,web{1,2,8..10}");
        assert_eq!(fold(&["lab1/web1", "lab2/web1", "lab3/web1"]), "lab{1..3}/web1");
        for (list, code) in [
            ("a{1..", Code::BadArgument),
            ("a{3..1}", Code::BadArgument),
            ("{0..4000000000}", Code::TooLarge),
            ("{1..200}{1..200}", Code::TooLarge),
        ] {
            assert_eq!(expand(list).unwrap_err().code, code);
        }
    }

    proptest! {
        #![proptest_config(crate::term::testing::config(500))]

        #[test]
        fn a_folded_list_expands_to_the_same_names(names in prop::collection::btree_set("[ab]?(0|00|1)?[0-9]?[ab/][0-2]?", 1..60)) {
            let folded = fold(&names.iter().map(String::as_str).collect::<Vec<_>>());
            prop_assert_eq!(expand(&folded).unwrap().into_iter().collect::<BTreeSet<_>>(), names, "{}", folded);
        }
    }
}
