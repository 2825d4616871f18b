use super::*;
use crate::model::{Discipline, Size};
use crate::term::{Emulator, expect_echo};

const RAW: Discipline = Discipline { line_limit: None, echo: false, signals: true, eof: 4 };
const COOKED: Discipline = Discipline { line_limit: Some(4095), echo: true, signals: true, eof: 4 };
const SILENT: Discipline = Discipline { echo: false, ..COOKED };

/// Types `text` and Enter after `before`, then feeds `after` a byte at a time. Returns the part of
/// `after` that had been fed when `pattern` first matched.
fn first_match<'a>(before: &str, tty: Discipline, text: &str, after: &'a str, pattern: &str) -> Option<&'a str> {
    let mut emulator = Emulator::new(Size::new(30, 6));
    emulator.feed(before.as_bytes());
    emulator.take_committed();
    let (live, screen) = (emulator.live(), Some(emulator.screen()).filter(|screen| screen.full_screen));
    let wait = Wait {
        scope: Scope::AfterInput(live.position(screen.as_ref().map_or(&[], |screen| &screen.rows))),
        echoes: expect_echo(text, true, Some(tty), &live, screen.as_ref()).into_iter().collect(),
        until: Some(Until::Pattern(pattern.into())),
        idle_ms: None,
        timeout_ms: 0,
        own: None,
    };
    let mut watch = Watch::new(wait, &live).unwrap().unwrap();
    (0..after.len()).find_map(|at| {
        emulator.feed(&after.as_bytes()[at..=at]);
        let chunk = emulator.take_committed().unwrap_or_default();
        let found =
            (chunk.first.0..).zip(chunk.text.lines()).find_map(|(number, line)| watch.committed(LineNo(number), line));
        let on_screen = || emulator.full_screen().then(|| watch.screen(&emulator.screen())).flatten();
        found.or_else(on_screen).or_else(|| watch.live(&emulator.live())).map(|_| &after[..=at])
    })
}

#[test]
fn the_echo_never_matches_however_it_is_drawn() {
    let typed = "sleep 2; echo done; true and a tail that wraps";
    for (before, tty, echo) in [
        ("done\r\n$ ", RAW, format!("{typed}\r\n")),
        ("$ ", COOKED, format!("{typed}\r\n")),
        ("$ ", RAW, format!("\x1b[7m{typed}\x1b[m\x1b[A\r\x1b[J$ \x1b[32m{typed}\x1b[m\r\n")),
        ("~/src\r\nλ ", RAW, format!("{typed}\x1b[2A\r\x1b[J❯ {typed}\r\n")),
        ("dir git:(main) ", RAW, format!("{typed}\x1b[2A\r\x1b[Jdir git:(main) {typed}\r\n")),
        ("$ ", RAW, "sleep 2; echo done; tr\r\x1b[Kecho done; true and a ta <\r\n".into()),
        ("tick", COOKED, format!("{typed}\r\ntock\r\nme@web1:~$ {typed}\r\n")),
        ("", RAW, format!("{typed}\r\nWelcome\r\n$ {typed}\r\n")),
        ("\x1b[?1049hdone\r\n$ ", RAW, format!("{typed}\r\n")),
    ] {
        let after = format!("{echo}done");
        assert_eq!(first_match(before, tty, typed, &after, "done"), Some(after.as_str()), "{before:?}");
    }
}

#[test]
fn output_that_repeats_the_input_matches() {
    assert_eq!(first_match("", COOKED, "hello", "hello\r\nhello\r\n", "hello"), Some("hello\r\nhello"));
    assert_eq!(first_match("", SILENT, "hello", "hello\r\n", "hello"), Some("hello"));
    assert_eq!(first_match("", RAW, "hello", "got hello\r\n", "got hello"), Some("got hello"));
    assert_eq!(first_match("Name: ", RAW, "x", "ready\r\n", "^ready"), Some("ready"));
}

#[test]
fn every_line_of_a_paste_is_echo() {
    let after = "cat <<E\r\n> done\r\n> E\r\ndone";
    assert_eq!(first_match("$ ", RAW, "cat <<E\ndone\nE", after, "done"), Some(after));
}

#[test]
fn only_a_new_prompt_matches() {
    assert_eq!(first_match("$ ", RAW, "ls", "ls\r\na\r\n$ ", r"\$ $"), Some("ls\r\na\r\n$ "));
    assert_eq!(first_match("$ ", RAW, "", "\r\n$ ", r"\$ $"), Some("\r\n$ "));
}

#[test]
fn a_pattern_is_found_as_plain_text_too() {
    for text in ["[sudo] password", "a (b", "1+1=2?"] {
        assert_eq!(
            first_match("", SILENT, "", text, text).map(|fed| fed.len() + 1 >= text.len()),
            Some(true),
            "{text}"
        );
    }
}
