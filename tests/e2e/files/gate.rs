//! What the file tools ask, and what the audit has of them.

use serde_json::json;

use super::*;
use crate::harness::{BASH, Terminal};

/// Has the person open the request, see `shown` in it, and press `key`.
#[track_caller]
fn answers(world: &World, terminal: &Terminal, shown: &str, key: &str) {
    let decided = || {
        world.stored().lines().filter(|line| line.contains(r#""approved""#) || line.contains(r#""declined""#)).count()
    };
    let (before, seen) = (decided(), terminal.text().matches(shown).count());
    terminal.press("\x1d?");
    terminal.shows_times(shown, seen + 1);
    until("the answer", || {
        let is_decided = decided() > before;
        if !is_decided {
            terminal.press(format!("\x1d{key}"));
        }
        holds(is_decided, terminal.text())
    });
}

/// Makes a call, and leaves its request up.
#[track_caller]
fn asks(agent: &mut Agent, tool: &str, arguments: Value) {
    let mut reply = agent.call(tool, with(arguments, json!({"timeout_ms": 50})));
    while reply.status() == "running" {
        reply = agent.call("run", json!({"timeout_ms": 50}));
    }
    reply.needs("approval");
}

#[test]
fn in_review_a_read_passes_and_an_edit_is_a_coloured_diff() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(&[&["--mode", "review"], BASH].concat());
    world.write("conf", "a = 1\nb = 1\n");
    read(&mut agent, "conf").expect("ok");
    asks(&mut agent, "edit_file", json!({"path": "conf", "content": "a = 1\nb = 2\x1b[2J\n", "why": "to see"}));
    answers(&world, &terminal, "\x1b[31m-b = 1\x1b[m", "n");
    assert!(terminal.text().contains("\x1b[32m+b = 2<Esc>[2J\x1b[m") && terminal.text().contains("to see"));
    agent.go_on().error("declined");
    has(&world, "conf", "a = 1\nb = 1\n");

    asks(&mut agent, "edit_file", json!({"path": "conf", "old": "b = 1", "new": "b = 3"}));
    answers(&world, &terminal, "\x1b[32m+b = 3\x1b[m", "y");
    agent.go_on().expect("ok");
    has(&world, "conf", "a = 1\nb = 3\n");
    let entries = world.stored();
    let entry: Value =
        serde_json::from_str(entries.lines().rfind(|line| line.contains(r#""event":"file""#)).unwrap()).unwrap();
    let sum = world.command(&["sha256sum", "conf"]).output().unwrap().stdout;
    assert_eq!(entry["file"]["after"], json!({"size": 12, "sha256": str::from_utf8(&sum[..64]).unwrap()}));
    assert!(entry["text"].as_str().unwrap().ends_with("/conf") && entry["file"]["before"]["size"] == 12, "{entry}");
}

#[test]
fn in_ask_nothing_is_typed_before_the_answer_and_in_deny_nothing_at_all() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(&[&["--mode", "ask"], BASH].concat());
    world.write("conf", "a = 1\n");
    asks(&mut agent, "read_file", json!({"path": "conf"}));
    asks(&mut agent, "edit_file", json!({"path": "conf", "old": "a = 1", "new": "a = 2"}));
    assert!(!world.log().contains("pairtty") && !terminal.text().contains("stty"));
    terminal.shows("asks to edit");
    answers(&world, &terminal, "\x1b[32m+a = 2\x1b[m", "y");
    agent.go_on().expect("ok");
    has(&world, "conf", "a = 2\n");
    assert_eq!(world.cli(&["mode", "s", "deny"]).0, 0);
    read(&mut agent, "conf").error("denied");
}

#[test]
fn in_guard_a_copy_asks_before_it_overwrites_or_moves_a_secret() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    world.write("plain", "new\n");
    world.write("taken", "old\n");
    // The secret is far into the file.
    world.write("secret", [&random(1, 600_000)[..], b"\nDB_PASSWORD=x7Kq9mPz2w\n"].concat());
    for (direction, from, onto) in [("put", "local", "path"), ("get", "path", "local")] {
        let copy = |source: &str, target: &str| json!({"direction": direction, from: source, onto: target});
        agent.call("copy_file", copy("plain", "taken")).error("bad_argument");
        asks(&mut agent, "copy_file", with(copy("plain", "taken"), json!({"overwrite": true})));
        answers(&world, &terminal, "page 1 of 1", "n");
        agent.go_on().error("declined");
        has(&world, "taken", "old\n");

        asks(&mut agent, "copy_file", copy("secret", direction));
        assert!(!world.path(direction).exists());
        has_no_draft(&world);
        answers(&world, &terminal, "page 1 of 1", "y");
        agent.call("run", json!({"timeout_ms": FLOOD_MS})).expect("ok");
        has(&world, direction, fs::read(world.path("secret")).unwrap());
    }
    terminal.shows("it moves a file that has a secret in it");
    terminal.shows("it overwrites a file, and keeps no copy");
}

#[test]
fn the_persons_rules_and_home_folder_hold_even_in_allow() {
    let world = World::new();
    world.configure("mode = 'allow'\n[policy]\ndeny = ['shadow', '^sudo ']\n");
    let (_terminal, mut agent) = world.shell(BASH);
    world.write("key", "DB_PASSWORD=x7Kq9mPz2w\n");
    world.write("taken", "old\n");
    agent.call("copy_file", with(copying("put", "taken", "key"), json!({"overwrite": true}))).expect("ok");
    has(&world, "taken", "DB_PASSWORD=x7Kq9mPz2w\n");
    read(&mut agent, "my shadow").error("policy");
    agent.call("read_file", json!({"path": "key", "sudo": true})).error("policy");
    agent
        .call("copy_file", with(copying("get", "key", ".pairtty/config.toml"), json!({"overwrite": true})))
        .error("denied");
    agent.call("copy_file", copying("put", "rules", ".pairtty/config.toml")).error("denied");
    for flag in ["--no-spawn", "--read-only"] {
        assert!(!world.agent(&[flag]).tools().contains(&"copy_file".into()));
    }
}
