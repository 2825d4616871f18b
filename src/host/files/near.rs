//! Says where a file nearly has the text that an edit is to replace, or has it too often.

use crate::model::Error;

/// How many places an error shows, and how much of each.
pub const PLACES: usize = 5;
const LINES: usize = 6;
const LINE_CHARS: usize = 200;

/// So many lines are compared letter by letter.
const COMPARED: usize = 20_000;

fn numbered(lines: &[&str], first: usize, count: usize) -> String {
    let shown = lines.iter().enumerate().skip(first).take(count.min(LINES));
    shown.map(|(at, line)| format!("\n{}:{}", at + 1, line.chars().take(LINE_CHARS).collect::<String>())).collect()
}

/// The error for text that starts at each of `places`, and perhaps at more.
pub fn several(text: &str, places: &[usize]) -> Error {
    let lines: Vec<&str> = text.lines().collect();
    let mut firsts: Vec<usize> = places.iter().take(PLACES).map(|&at| text[..at].matches('\n').count()).collect();
    firsts.dedup();
    let count = if places.len() > PLACES { format!("more than {PLACES}") } else { places.len().to_string() };
    let shown: String = firsts.into_iter().map(|first| numbered(&lines, first, 1)).collect();
    Error::bad_argument(format!(
        "old occurs {count} times, and must occur once; give more of the text around it{shown}"
    ))
}

fn squeezed(line: &str) -> String {
    line.split_whitespace().collect()
}

/// The error for `old`, which `text` doesn't have.
pub fn not_found(text: &str, old: &str) -> Error {
    let (lines, wanted): (Vec<&str>, Vec<&str>) = (text.lines().collect(), old.lines().collect());
    let (tight, tight_wanted): (Vec<String>, Vec<String>) =
        (lines.iter().map(|line| squeezed(line)).collect(), wanted.iter().map(|line| squeezed(line)).collect());
    // The longest line says most about the place.
    let Some((offset, key)) =
        tight_wanted.iter().enumerate().rev().max_by_key(|(_, line)| line.len()).filter(|(_, key)| !key.is_empty())
    else {
        return Error::bad_argument("old isn't in the file; read it");
    };
    let mut places: Vec<usize> = (0..tight.len()).filter(|&at| tight[at].contains(key)).take(COMPARED).collect();
    let fits = |at: &usize| {
        let there = tight.iter().skip(at.saturating_sub(offset));
        there.zip(&tight_wanted).take(LINE_CHARS).filter(|(line, wanted)| line.contains(*wanted)).count()
    };
    places.sort_by_cached_key(|at| std::cmp::Reverse(fits(at)));
    let is_spacing = places.first().is_some_and(|at| fits(at) == wanted.len());
    if places.is_empty() && key.len() <= LINE_CHARS {
        let short: Vec<&str> =
            tight.iter().map(String::as_str).filter(|line| line.len() <= LINE_CHARS).take(COMPARED).collect();
        let close = similar::get_close_matches(key.as_str(), &short, PLACES, 0.5);
        places = close.into_iter().filter_map(|close| tight.iter().position(|line| line == close)).collect();
        places.dedup();
    }
    let shown: Vec<String> =
        places.iter().take(3).map(|at| numbered(&lines, at.saturating_sub(offset), wanted.len())).collect();
    let hint = match () {
        () if shown.is_empty() => "; read it",
        () if is_spacing => ", but with other spaces, tabs or line ends it is here",
        () => "; this is nearest",
    };
    Error::bad_argument(format!("old isn't in the file{hint}{}", shown.join("\n--")))
}
