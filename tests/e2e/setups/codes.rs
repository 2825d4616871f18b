//! A run gives its own output and code.

use std::time::Duration;

use serde_json::json;

use super::Setup;
use crate::harness::{Agent, SSH, Sshd, Terminal, World, holds, until};

fn tells_the_truth(terminal: &Terminal, agent: &mut Agent) {
    let rows = [
        ("false", "exit 1", ""),
        ("true", "exit 0", ""),
        ("cd sub", "exit 0", ""),
        ("sh -c 'echo out; exit 7'", "exit 7", "out"),
        ("echo https://a.example/x; echo two", "exit 0", "https://a.example/x\ntwo"),
        ("printf 'no newline'", "exit 0", "no newline"),
        ("echo one\necho two\nfalse", "exit 1", "one\ntwo"),
    ];
    for (command, status, output) in rows {
        assert_eq!(agent.output(command, status), output, "{command}");
    }
    assert_eq!(agent.run("echo hi").whole, "hi\n[exit 0]");

    terminal.press("sh -c 'exit 3'\r");
    until("the person's code", || {
        let status = agent.status();
        let mut commands = status["commands"].as_array().into_iter().flatten();
        holds(commands.any(|command| command["command"] == "sh -c 'exit 3'" && command["exit_code"] == 3), &status)
    });
    agent.leave_running("sh -c 'echo started; exec sleep 99'");
    terminal.press("\x03");
    agent.go_on().expect("exit 130");
    assert_eq!(agent.output("echo after", "exit 0"), "after");
}

fn check(world: &World, words: &[&str], first: &str) {
    let (terminal, mut agent) = (world.wrap(words), world.agent(&[]));
    agent.sees("prompt");
    // Beyond ssh a theme's prompt may not look like a shell's.
    let first = agent.call("run", json!({"command": first, "as": "shell"}));
    assert!(first.status().starts_with("exit"), "{first:?}");
    tells_the_truth(&terminal, &mut agent);
}

pub fn hooked_at_start(setup: Setup) {
    let world = World::new();
    setup.install(&world, true).into_iter().for_each(|()| check(&world, &[setup.shell], "true"));
}

pub fn hooked_by_typing(setup: Setup) {
    let world = World::new();
    setup.install(&world, true).into_iter().for_each(|()| check(&world, &["env", setup.shell], "true"));
}

pub fn hooked_over_a_slow_link(setup: Setup) {
    let world = World::new();
    let _link = Sshd::behind_relay(&world, setup.shell, Duration::from_millis(75));
    setup.install(&world, true).into_iter().for_each(|()| check(&world, SSH, "true"));
}

pub fn loaded_later(setup: Setup) {
    let world = World::new();
    setup.install(&world, false).into_iter().for_each(|()| check(&world, &[setup.shell], "source ~/setup"));
}
