//! What the gate says to `spawn`, `resize`, `signal` and `close`, in a session of the agent's own.

use serde_json::json;

use crate::harness::{World, holds, until};

/// bash would drop a signal that comes while the trap for the last one is running.
const SIZES: &str = r#"exec dash -c "trap 'stty size' WINCH; echo ready; while :; do sleep 0.01; done""#;

#[test]
fn spawn_and_close_wait_for_the_person_too() {
    let world = World::new();
    world.configure("mode = 'ask'\n");
    let mut agent = world.agent(&[]);
    agent
        .call("spawn", json!({"name": "s", "command": "touch ran; echo up; cat"}))
        .needs("approval")
        .notes("pairtty attach s");
    agent.call("signal", json!({"signal": "CONT"})).error("busy");
    let terminal = world.attach(&[]);
    terminal.shows("asks to start");
    assert!(!world.path("ran").exists());
    terminal.answer(&world, "asks to start: touch ran; echo up; cat", 'y');
    agent.read_until("^up");
    let call = agent.begin("close", json!({}));
    terminal.answer(&world, "asks to close", 'y');
    agent.finish(call).expect("ok");

    assert_eq!(world.cli(&["spawn", "-n", "s", "--mode", "allow", "touch never"]).0, 124);
    world.attach(&[]).answer(&world, "touch never", 'n');
    until("its end", || holds(world.cli(&["log", "s"]).1.contains("never started: declined"), ()));
    assert!(!world.path("never").exists());
}

#[test]
fn an_agent_resizes_only_while_no_terminal_sets_the_size() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    agent.spawn(SIZES, "ready");
    assert_eq!(agent.call("resize", json!({"cols": 100, "rows": 30})).whole, "[ok; 100x30]");
    agent.read_until("^30 100");
    let _watcher = world.attach(&["--read-only"]);
    agent.call("resize", json!({"rows": 10})).expect("ok");
    agent.read_until("^10 100");
    agent.call("resize", json!({})).error("bad_argument");
    agent.call("resize", json!({"cols": 1001})).error("too_large");

    let mut person = world.attach(&[]);
    agent.read_until("^24 80");
    assert!(agent.call("resize", json!({"cols": 90})).error("denied").contains("80x24"));
    person.press("\x1dd");
    person.exit_code();
    agent.call("resize", json!({"cols": 90})).notes("90x24");
}

#[test]
fn its_own_session_can_be_signalled_whole_until_the_person_says_no() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    agent.spawn("echo ready; exec sleep 99", "ready");
    let mut person = world.attach(&[]);
    person.press("\x1da\x1dd");
    person.exit_code();
    for (tool, arguments) in
        [("signal", json!({"signal": "TERM"})), ("close", json!({})), ("resize", json!({"cols": 9}))]
    {
        agent.call(tool, arguments).error("denied");
    }
    let mut person = world.attach(&[]);
    person.press("\x1da\x1dd");
    person.exit_code();
    agent.call("signal", json!({"signal": "TERM"})).expect("ok");
    agent.call("read", json!({"wait_for": "never"})).expect("ended 143");
}
