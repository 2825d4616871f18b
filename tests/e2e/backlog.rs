//! The person's keys while the emulator is far behind.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::harness::{Agent, BASH, ROOT, Terminal, World, exit_of};

/// A key and its echo are three events, so these overfill the queue.
const KEYS: usize = 500;

/// Presses `key` again and again, and then does `more`, while the core's thread, which is the host's first, is stopped.
fn type_while_stalled(world: &World, terminal: &Terminal, agent: &mut Agent, key: &str, more: impl FnOnce()) {
    let mut stall = world.command(&["python3", &format!("{ROOT}/tests/e2e/stall.py")]);
    world.is_at_rest();
    let mut stall = stall.arg(agent.host().to_string()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let stopped = BufReader::new(stall.stdout.take().unwrap()).lines().next().is_some();
    assert!(stopped, "this test needs to be root, or to be allowed to trace its own processes");
    for count in 1..=KEYS {
        terminal.press(key);
        terminal.shows_times(key, count);
    }
    more();
    drop(stall.stdin.take());
    exit_of(&mut stall);
}

#[test]
fn a_line_that_was_entered_counts_and_leaves_the_turn_to_the_agent() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.output("true", "exit 0");
    type_while_stalled(&world, &terminal, &mut agent, "#", || {
        terminal.press("\rcd /; echo moved$?\r");
        terminal.shows("moved0");
    });
    agent.run("pwd").error("changed");
    assert_eq!(agent.output("pwd", "exit 0"), "/");
}

#[test]
fn a_line_that_was_left_unfinished_keeps_the_turn_with_the_person() {
    let world = World::new();
    let (terminal, mut agent) = (world.script("printf ready; cat >/dev/null"), world.agent(&[]));
    agent.read_until("ready");
    type_while_stalled(&world, &terminal, &mut agent, "\r", || {
        terminal.press("half");
        terminal.shows("half");
    });
    agent.read_until("half");
    agent.sees("person_typing");
    agent.call("send", json!({"text": "ours", "timeout_ms": 500})).error("person_typing");
    terminal.press("\r");
    agent.call("send", json!({"text": "ours"})).expect("ok");
}
