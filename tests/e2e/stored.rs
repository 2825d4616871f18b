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
fn a_run_that_ends_in_time_takes_one_call_and_any_other_is_followed() {
    let world = World::new();
    let (terminal, _agent) = world.shell(BASH);
    let mut socket = UnixStream::connect(world.path(".pairtty/sock/s.sock")).unwrap();
    let mut lines = BufReader::new(socket.try_clone().unwrap()).lines().skip(1);
    let mut call = |method: &str, params: Value| {
        writeln!(socket, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).unwrap();
        serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["result"].take()
    };
    let wanted = |ms: u64| json!({"reader": "r", "whole_bytes": 100, "cut_bytes": 100, "timeout_ms": ms});
    let run =
        |command: &str, ms| json!({"reader": "r", "command": command, "timeout_ms": 60_000, "result": wanted(ms)});

    let result = call("run", run("echo $((6 * 7)); false", 60_000))["typed"]["result"].take();
    assert_eq!((&result["excerpt"]["text"], &result["outcome"]), (&json!("42\n"), &json!({"exit": 1})));

    let typed = call("run", run("echo asking; read answer", 1))["typed"].take();
    assert!(typed["id"].is_u64() && typed.get("result").is_none(), "{typed}");
    until("the question", || holds(terminal.text().contains("\rasking"), terminal.text()));
    terminal.press("y\r");
    assert_eq!(call("follow", wanted(60_000))["outcome"], json!({"exit": 0}));
}

#[test]
fn a_host_of_another_release_is_listed_and_gets_no_input() {
    let world = World::new();
    assert_eq!(world.cli(&["ls"]).0, 0);
    let listener = UnixListener::bind(world.path(".pairtty/sock/s.sock")).unwrap();
    let lock = std::fs::File::create(world.path(".pairtty/lock/s.lock")).unwrap();
    lock.lock().unwrap();
    // One connection for each of the commands below.
    let host = std::thread::spawn(move || {
        let ((mut hello, calls), mut methods) = (conversation(), Vec::new());
        hello["params"]["pid"] = i32::MAX.into();
        for mut socket in listener.incoming().take(3).map(Result::unwrap) {
            writeln!(socket, "{hello}").unwrap();
            for line in BufReader::new(socket.try_clone().unwrap()).lines().map_while(Result::ok) {
                methods.push(serde_json::from_str::<Value>(&line).unwrap()["method"].take());
                writeln!(socket, "{}", calls[0].1).unwrap();
            }
        }
        methods
    });
    assert!(world.cli(&["ls"]).1.contains("bash --norc"));
    for words in [["run", "s", "true"], ["send", "s", "y"]] {
        let (code, _, error) = world.cli(&words);
        assert!(code == 125 && error.starts_with("pairtty: unsupported") && error.contains("started again"), "{error}");
    }
    assert_eq!(host.join().unwrap(), ["info"]);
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

#[test]
fn an_undo_copy_of_the_first_format_still_restores_its_file() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let (path, id) = (world.write("conf", "port = 8080\n"), agent.sessions()[0]["id"].as_str().unwrap().to_owned());
    let machine = agent.output("uname -n", "exit 0");
    let record = sample("undo-1/1.json").replace("/etc/app.conf", path.canonicalize().unwrap().to_str().unwrap());
    let record = record.replace("web1", &machine);
    world.write(&format!(".pairtty/undo/{id}/1.old"), sample("undo-1/1.old"));
    world.write(&format!(".pairtty/undo/{id}/1.json"), record.replace(r#""format":1"#, r#""format":2"#));
    assert!(world.cli(&["undo", "s"]).2.contains("a newer pairtty"));
    world.write(&format!(".pairtty/undo/{id}/1.json"), record);
    assert_eq!(world.cli(&["undo", "s"]).0, 0);
    world.file_has("conf", "port = 80\n");
}
