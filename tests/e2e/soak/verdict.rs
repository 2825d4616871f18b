//! What must hold of a session, whatever has happened to it.

use std::collections::BTreeMap;
use std::fs;

use regex::Regex;

use super::Ground;

/// What the sender of an input was told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Typed,
    Refused,
    /// That only some was typed, or that this isn't known; or nothing, since its server was killed.
    Doubtful,
}

fn numbers(pattern: &str, text: &str) -> Vec<u64> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].parse().unwrap()).collect()
}

pub fn read_is_in_order(reply: &str) {
    // The last line may be unfinished.
    let lines = numbers(r"line (\d+)\n", reply.rsplit_once('\n').map_or("", |(text, _)| text));
    assert!(lines.is_sorted_by(|a, b| a < b), "{reply}");
}

/// Returns the last line's number.
pub fn shown_once_and_in_order(shown: &str, is_whole: bool) -> u64 {
    let tags = numbers("\x1b]999;(\\d+)\x07", shown);
    let stray = tags.iter().zip(1..).find(|&(&tag, expected)| tag != expected);
    let before = |(tag, _): (&u64, u64)| {
        let end = shown.rfind(&format!("999;{tag}\x07")).unwrap();
        &shown[shown.floor_char_boundary(end.saturating_sub(400))..end]
    };
    assert!(
        stray.is_none() && !tags.is_empty(),
        "a line is out of its place: {stray:?}, after {:?}",
        stray.map(before)
    );
    assert!(numbers(r"line (\d+)\r\n", shown).is_sorted_by(|a, b| a < b), "the terminal got a line's text twice");
    assert!(!is_whole || shown.contains(&format!("last {}", tags.len())), "the terminal lacks the last lines");
    tags.len() as u64
}

/// Checks that the log has each line before `last`, or says in its place that some are missing, and then removes it.
pub fn logged_or_stated(ground: &Ground, name: &str, last: u64, was_full: bool) {
    let files: Vec<String> =
        ground.world.files("log").into_iter().filter(|file| file.starts_with(&format!("{name}-"))).collect();
    let path = |file: &String| ground.world.path(".pairtty/log").join(file);
    let log = fs::read_to_string(path(files.iter().find(|file| file.ends_with(".log")).unwrap())).unwrap();
    let (mut next, mut is_stated, mut logged) = (1, false, 0);
    let mut lines = log.lines().filter(|line| !line.is_empty()).peekable();
    while let Some(line) = lines.next() {
        let is_notice = |line: &str| line.starts_with("[pairtty: ");
        match line.strip_prefix("line ").and_then(|number| number.parse::<u64>().ok()) {
            _ if is_notice(line) => is_stated = true,
            Some(number) if number == next || (is_stated && number > next) => {
                (next, is_stated, logged) = (number + 1, false, logged + 1);
            }
            // A gap, or the end, may fall within a line.
            _ => {
                assert!(is_stated || lines.peek().is_none_or(|&after| is_notice(after)), "{name}: {line:?} for {next}")
            }
        }
    }
    // A file without one block has no room to say anything.
    assert!(next >= last || is_stated || (was_full && log.is_empty()), "{name}: the log ends before {next}, of {last}");
    ground.count("lines logged", logged);
    ground.count("logs with a stated gap", log.contains("[pairtty: ").into());
    ground.count("logs left empty by a full disk", log.is_empty().into());
    files.iter().for_each(|file| fs::remove_file(path(file)).unwrap());
    let _ = fs::remove_file(ground.world.path(&format!(".pairtty/ended/{name}.json")));
}

pub fn typed_once_and_whole(ground: &Ground, got: &str, inputs: &BTreeMap<u64, (usize, Fate)>) {
    let mut arrived = BTreeMap::new();
    for found in Regex::new(r"\((\d+):(x*)(\)?)").unwrap().captures_iter(got) {
        let id: u64 = found[1].parse().unwrap();
        let is_whole = (found[2].len(), &found[3]) == (inputs[&id].0, ")");
        assert!(arrived.insert(id, is_whole).is_none(), "input {id} was typed twice");
    }
    for (id, (_, fate)) in inputs {
        let outcome = match (fate, arrived.get(id)) {
            (Fate::Typed, Some(true)) => "inputs typed",
            (Fate::Refused, None) => "inputs refused",
            (Fate::Doubtful, Some(false)) => "inputs cut, and not said to be whole",
            (Fate::Doubtful, _) => "inputs without a sure answer, whole or absent",
            (told, whole) => panic!("input {id} was said to be {told:?}, and its being whole is {whole:?}"),
        };
        ground.count(outcome, 1);
    }
}
