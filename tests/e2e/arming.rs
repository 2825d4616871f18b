//! `after`.

use serde_json::json;

use crate::harness::{Agent, Board, Terminal, World, holds, until};

/// Each time that the gate is opened it prints `boot`, and then says what it has been given.
fn booting(world: &World, flags: &[&str]) -> (Terminal, Agent) {
    let script =
        format!("echo old boot; while {}; do echo boot; read -r line; echo \"got <$line>\"; done", World::GATE);
    let (terminal, mut agent) = (world.wrap(&[flags, &["bash", "-c", &script]].concat()), world.agent(&[]));
    agent.read_until("old boot");
    (terminal, agent)
}

fn arm(agent: &mut Agent, text: &str) {
    assert_eq!(agent.call("send", json!({"text": text, "after": "boot$"})).whole, "[ok; armed]");
}

#[track_caller]
fn is_told(agent: &mut Agent, note: &str) {
    until(note, || {
        let reply = agent.call("read", json!({"from_line": 1}));
        holds(reply.has_note(note), reply)
    });
}

#[test]
fn it_is_typed_once_at_later_output_unless_it_is_replaced_or_has_expired() {
    let world = World::new();
    let (_terminal, mut agent) = booting(&world, &[]);
    agent.call("send", json!({"text": "a", "after": "boot", "wait_for": "got"})).error("bad_argument");
    agent.call("send_key", json!({"key": "x enter", "after": "boot", "timeout_ms": 50})).expect("ok");
    is_told(&mut agent, "has expired");
    arm(&mut agent, "replaced");
    arm(&mut agent, "stop");
    world.open_gate();
    assert!(agent.read_until("got").text().ends_with("boot\nstop\ngot <stop>"));
    world.open_gate();
    agent.read_until("^boot");
    agent.send_until("later", "got <later>");
}

#[test]
fn it_passes_the_gate_when_it_is_armed_and_again_when_it_fires() {
    let world = World::new();
    world.configure("[policy]\ndeny = ['^erase']\n");
    let (_terminal, mut agent) = booting(&world, &[]);
    agent.call("send", json!({"text": "erase all", "after": "boot"})).error("policy");
    arm(&mut agent, "unasked");
    world.cli(&["mode", "s", "ask"]);
    world.open_gate();
    is_told(&mut agent, "failed, denied");
    assert!(!agent.call("read", json!({"from_line": 1})).text().contains("unasked"));
}

#[test]
fn one_approval_covers_it_unless_the_mode_has_become_deny() {
    for denies in [false, true] {
        let world = World::new();
        let (terminal, mut agent) = booting(&world, &["--mode", "ask"]);
        let asking = agent.begin("send", json!({"text": "stop", "after": "boot$"}));
        terminal.answer(&world, "after \"boot$\": stop", 'y');
        agent.finish(asking).notes("armed");
        denies.then(|| world.cli(&["mode", "s", "deny"]));
        world.open_gate();
        is_told(&mut agent, if denies { "failed, denied" } else { "was typed" });
        assert_eq!(agent.call("read", json!({"from_line": 1, "idle_ms": 200})).text().contains("got <stop>"), !denies);
    }
}

#[test]
fn a_key_that_stops_a_countdown_leaves_no_unfinished_line() {
    for key in ["space", "x"] {
        let world = World::new();
        let board = Board::plug(&world);
        let mut agent = world.serial(&["tty"]);
        agent.call("send_key", json!({"key": key, "after": "stop autoboot"})).expect("ok");
        board.print("Hit any key to stop autoboot");
        board.has_received(key.replace("space", " "));
        board.print(":  2 ");
        agent.read_until(":  2");
        board.print("\x08\x08\x08 0 \r\n");
        board.boot(&world, &["sh", "-c", "while printf '=> ' && read line; do echo got $line; done"]);
        agent.read_until("^=>");
        assert_eq!(agent.output("version", "prompt"), "got version");
    }
}
