//! What each release has stored or said stays in `tests/stored`, and every later one must take it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};

use serde_json::{Value, json};

use crate::harness::{BASH, ROOT, World, holds, until};

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/tests/stored/{name}")).unwrap()
}

fn first_formats() -> World {
    let world = World::new();
    for (path, name) in [
        ("ended/s.json", "ended-1.json"),
        ("log/s-20261225-080000.log", "log-1.log"),
        ("readers/r/s.json", "reader-1.json"),
        ("address/tcp-38491.json", "address-1.json"),
    ] {
        world.write(&format!(".pairtty/{path}"), sample(name));
    }
    for folder in ["", "ended", "log", "readers", "readers/r", "address"] {
        std::fs::set_permissions(world.path(".pairtty").join(folder), PermissionsExt::from_mode(0o700)).unwrap();
    }
    world
}

#[test]
fn a_session_that_the_first_formats_stored_is_still_read() {
    let world = first_formats();
    let all = world.agent(&[]).call("read", json!({})).expect("ended 3");
    assert_eq!(all.lines(), (1..=30).map(|n| n.to_string()).collect::<Vec<_>>());
    assert_eq!(world.cli(&["read", "s", "--reader", "r"]).1, "26\n27\n28\n29\n30\n");
    let served = world.agent(&["--dialect", "socket-pty"]).call("status", json!({"address": "tcp:127.0.0.1:38491"}));
    assert_eq!(served.json()["exitCode"], 3);
}

#[test]
fn a_later_format_is_refused_by_its_number_and_left_as_it_is() {
    let later = |name| sample(name).replace(r#""format":1"#, r#""format":2"#);
    for (path, text, words) in [
        ("ended/s.json", later("ended-1.json"), &["read", "s"][..]),
        ("readers/r/s.json", later("reader-1.json"), &["read", "s", "--reader", "r"]),
        ("log/s-20261225-080000.audit.jsonl", later("audit-1.jsonl"), &["log", "--audit", "s"]),
        ("config.toml", "colour = 1\nformat = 2\n".into(), &["ls"]),
    ] {
        let world = first_formats();
        let path = world.write(&format!(".pairtty/{path}"), &text);
        let (_, printed, error) = world.cli(words);
        assert!(printed.contains("a newer pairtty") || error.contains("upgrade"), "{path:?}: {printed}{error}");
        assert_eq!(std::fs::read_to_string(path).unwrap(), text);
    }
}

#[test]
fn settings_of_the_first_format_still_mean_what_they_did() {
    for text in [sample("config-1.toml"), sample("config-1.toml").replace("format = 1\n", "")] {
        let world = World::new();
        world.configure(&text);
        let (terminal, mut agent) = world.shell(BASH);
        assert_eq!(agent.sessions()[0]["mode"], "ask");
        assert_eq!(agent.output("echo acme_0123", "exit 0"), "[masked: custom]");
        assert!(agent.run("reboot").error("policy").contains("^reboot"));
        assert_eq!(world.agent(&[]).call("read", json!({})).lines().len(), 2);
        terminal.press("\x07a");
        agent.is_in("deny");
        assert!(world.cli(&["serial", "--detach", "board"]).2.contains("no-such-port"));
    }
}

/// The host's first message, and then each call with its answer.
fn conversation() -> (Value, Vec<(Value, Value)>) {
    let lines: Vec<Value> =
        sample("protocol-2.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    (lines[0].clone(), lines[1..].chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect())
}

/// Asserts that `now` has each field that `then` had, with a value of the same type.
fn assert_covers(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => then.iter().for_each(|(name, then)| {
            let place = format!("{place}.{name}");
            assert_covers(now.get(name).expect(&place), then, &place);
        }),
        (Value::Array(now), Value::Array(then)) => {
            now.iter().zip(then).for_each(|(now, then)| assert_covers(now, then, place))
        }
        (Value::Null, _) | (_, Value::Null) => {}
        _ => assert_eq!(std::mem::discriminant(now), std::mem::discriminant(then), "{place}"),
    }
}

#[test]
fn a_host_still_answers_a_client_of_protocol_2() {
    let (world, (hello, calls)) = (World::new(), conversation());
    let (_terminal, mut agent) = world.shell(BASH);
    let mut socket = UnixStream::connect(world.path(".pairtty/sock/s.sock")).unwrap();
    let mut lines = BufReader::new(socket.try_clone().unwrap()).lines();
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();
    assert_covers(&next(), &hello, "hello");
    for (call, answer) in calls {
        agent.sees("prompt");
        writeln!(socket, "{call}").unwrap();
        assert_covers(&next(), &answer, call["method"].as_str().unwrap());
    }
    until("both commands", || holds(world.log().contains("\n42\n") && world.log().contains("\nsent\n"), world.log()));
}

#[test]
fn a_client_still_understands_a_host_of_protocol_2() {
    let world = World::new();
    assert_eq!(world.cli(&["ls"]).0, 0);
    let listener = UnixListener::bind(world.path(".pairtty/sock/s.sock")).unwrap();
    let lock = std::fs::File::create(world.path(".pairtty/lock/s.lock")).unwrap();
    lock.lock().unwrap();
    // One connection for each of the commands below.
    let host = std::thread::spawn(move || {
        let (mut hello, mut calls) = conversation();
        hello["params"]["pid"] = i32::MAX.into();
        for mut socket in listener.incoming().take(6).map(Result::unwrap) {
            writeln!(socket, "{hello}").unwrap();
            for line in BufReader::new(socket.try_clone().unwrap()).lines().map_while(Result::ok) {
                let (call, answer) = calls.remove(0);
                assert_covers(&serde_json::from_str(&line).unwrap(), &call, call["method"].as_str().unwrap());
                writeln!(socket, "{answer}").unwrap();
            }
        }
        calls.len()
    });
    for (words, printed) in [
        (&["ls"][..], "bash --norc"),
        (&["run", "s", "echo $((6 * 7))"], "42\n"),
        (&["status", "s"], r#""exit_code": 0"#),
        (&["send", "s", "echo sent", "--wait-for", "^sent"], "\nsent\n"),
        (&["screen", "s"], "$ echo sent\nsent\n"),
        (&["read", "s", "--grep", "^42"], "2: 42\n"),
    ] {
        let (code, text, error) = world.cli(words);
        assert!(code == 0 && text.contains(printed), "{words:?}: {text}{error}");
    }
    assert_eq!(host.join().unwrap(), 0);
}

#[test]
fn a_log_and_an_audit_with_rolling_parts_are_still_read() {
    let world = first_formats();
    std::fs::remove_file(world.path(".pairtty/log/s-20261225-080000.log")).unwrap();
    for entry in std::fs::read_dir(format!("{ROOT}/tests/stored/parts-1")).unwrap().flatten() {
        let name = entry.file_name().into_string().unwrap();
        world.write(
            &format!(".pairtty/{}/{name}", if name == "s.json" { "ended" } else { "log" }),
            sample(&format!("parts-1/{name}")),
        );
    }
    let found = world.agent(&[]).call("read", json!({"grep": "^(7|900|1700)$"})).notes("no longer kept");
    assert_eq!(found.lines(), ["7: 7", "1700: 1700"]);
    let audit = world.cli(&["log", "--audit", "s"]).1;
    assert!(audit.contains("at --log-max") && audit.ends_with("ended 0\n"), "{audit}");
}
