use std::collections::HashMap;
use std::time::Duration;

use super::table::HOME;
use super::*;
use crate::model::{Mode, Result};

fn load(flags: &[(&'static str, &str)], variables: &[(&str, &str)], file: &[u8]) -> Result<Settings> {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("config.toml"), file).unwrap();
    let mut flags: HashMap<_, _> = flags.iter().map(|(name, value)| (*name, value.into())).collect();
    flags.insert(HOME, home.path().into());
    Settings::load(&flags, &|name| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.into()))
}

#[test]
fn each_source_yields_to_the_one_before() {
    let variables = [("PAIRTTY_TAIL_LINES", "2"), ("COTTY_TAIL_LINES", "3")];
    let lines = |flags, variables, file: &str| load(flags, variables, file.as_bytes()).unwrap().reader.tail_lines;
    assert_eq!(lines(&[("tail-lines", "1")], &variables, "tail_lines = 4"), 1);
    assert_eq!(lines(&[], &variables, "tail_lines = 4"), 2);
    assert_eq!(lines(&[], &variables[1..], "tail_lines = 4"), 3);
    assert_eq!(lines(&[], &[], "tail-lines = 4"), 4);
    assert_eq!(lines(&[], &[], ""), 50);
}

#[test]
fn sizes_and_durations_are_read_in_every_spelling() {
    assert_eq!(super::values::duration("0.5d"), Ok(Duration::from_secs(12 * 3600)));
    for (text, bytes) in [("512", 512), ("2B", 2), ("2k", 2048), ("2KB", 2048), ("1.5 MiB", 3 << 19), ("1gib", 1 << 30)]
    {
        assert_eq!(load(&[("log-max", text)], &[], b"").unwrap().session.log_max, Some(bytes));
    }
    for (text, ms) in [("500ms", 500), ("30s", 30_000), ("1m30s", 90_000), ("1h", 3_600_000), ("1.5s", 1500)] {
        assert_eq!(load(&[("timeout", text)], &[], b"").unwrap().reader.timeout.as_millis(), ms);
    }
}

#[test]
fn output_waits_100_ms_for_the_log_by_default_and_at_least_for_an_agent() {
    let default = load(&[], &[], b"").unwrap().session.log_wait;
    let agents = load(&[("log-wait", "1ms")], &[], b"").unwrap().no_looser_than_file().unwrap().session.log_wait;
    assert_eq!([default, agents], [Duration::from_millis(100); 2]);
}

#[test]
fn a_bad_value_is_named_with_its_source() {
    for (name, text) in [
        ("buffer-size", "1X"),
        ("buffer-size", "0"),
        ("buffer-size", "1.5"),
        ("read-max", "99G"),
        ("timeout", "30"),
        ("timeout", "-1s"),
        ("max-timeout", "99999999999999999999h"),
        ("log-wait", "0s"),
        ("tail-lines", "many"),
        ("prefix", "x"),
        ("prefix", "ctrl-m"),
        ("mode", "maybe"),
    ] {
        let error = load(&[(name, text)], &[], b"").unwrap_err();
        assert!(error.message.starts_with(&format!("--{name}: {text:?} is not")), "{error}");
    }
    assert!(load(&[], &[("COTTY_TIMEOUT", "soon")], b"").unwrap_err().message.starts_with("COTTY_TIMEOUT:"));
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    for line in ["timeout = 30s", "timeout = 30", "tiemout = \"1s\"", "[wrap]", "mode = [\"deny\"]", "home = \"/x\""] {
        let error = load(&[], &[], format!("# note\n{line}\n").as_bytes()).unwrap_err();
        assert!(error.message.contains("config.toml, line 2"), "{error}");
    }
}

#[test]
fn a_file_saved_on_windows_gives_the_same_settings() {
    let text = "\u{feff}# für mich\r\nmode = \"deny\"\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in [text.as_bytes(), &utf16, b"# f\xfcr mich\nmode = \"deny\""] {
        assert_eq!(load(&[], &[], file).unwrap().session.mode, Mode::Deny);
    }
}

#[test]
fn a_bad_rule_is_refused_with_its_line_and_its_cause() {
    for (lines, cause) in [
        ("[policy]\ndeny = ['(']", "unclosed group"),
        ("[policy]\ndeny = [\"^rm\\b\"]", "single quotes"),
        ("[policy]\ndeny = '^rm'", "a list"),
        ("[policy]\ndeny = [5]", "a list"),
        ("[policy]\ndeny = ['']", "from 1"),
        ("[policy]\ndenny = ['x']", "not part of a policy"),
        ("[policy]\nmode = 'ask'", "settings go above"),
        ("[policy.'db*']\nask = { x = 1 }", "a list"),
        ("\n[policy.'[a']", "not a pattern for names"),
        ("\n[[policy]]", "must be a table"),
        ("[profile.a]\nprompt = '('", "unclosed group"),
        ("[profile.a]\nprompt = '.*'", "matches an empty line"),
        ("[profile.a]\nprompt = 5", "a pattern in single quotes"),
        ("[profile.a]\nerror = \"\\bno\"", "single quotes"),
        ("[profile.a]\npromt = 'a>'", "unknown field `promt`"),
        ("\n[profile.a]\nerror = 'no'", "prompt is missing"),
        ("[profile.a]\nexamples.prompt = ['b>']\nprompt = 'a>'", "no pattern of prompt matches"),
        ("[profile]\nprompt = 'a>'", "must be a table"),
        ("[mask]\npattern = ['x']", "takes patterns"),
    ] {
        let error = load(&[], &[], lines.as_bytes()).unwrap_err();
        assert!(error.message.contains("config.toml, line 2") && error.message.contains(cause), "{error}");
    }
}
