//! `resize`, `signal`, and what the gate says to them and to `close`.

use serde_json::json;

use crate::harness::{BASH, SSH, Sshd, World};

const SIZES: &str = "trap 'stty size' WINCH; echo ready; while :; do sleep 0.01; done";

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
fn a_signal_reaches_the_foreground_job_or_a_process_of_the_session_and_no_other() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.leave_running("sh -c 'echo started; exec sleep 99' | cat");
    agent.call("signal", json!({"signal": "sigterm"})).expect("ok").notes("TERM sent to").notes("and 1 more");
    agent.go_on().expect("exit 143");

    let orphan: u32 = agent.output("(setsid sleep 99 & echo $!)", "exit 0").parse().unwrap();
    agent.call("signal", json!({"signal": 9, "pid": orphan})).notes(&format!("KILL sent to {orphan}"));
    agent.output(&format!("while kill -0 {orphan} 2>/dev/null; do sleep 0.01; done"), "exit 0");

    let (shell, host) = (agent.sessions()[0]["pid"].take(), agent.host());
    for pid in [json!(null), shell, json!(host), json!(terminal.child.id()), json!(agent.child.id()), json!(1e12)] {
        agent.call("signal", json!({"signal": "WINCH", "pid": pid})).error("denied");
    }
    assert!(agent.call("signal", json!({"signal": "NOPE"})).error("bad_argument").contains("INT, TERM"));
    agent.call("close", json!({})).error("denied");
    agent.call("resize", json!({"cols": 50})).error("denied");
    agent.output("true", "exit 0");
}

#[test]
fn the_persons_ssh_is_not_signalled() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (_terminal, mut agent) = world.shell(BASH);
    agent.enter(&SSH.join(" "));
    let ssh = agent.status()["processes"][0]["pid"].take();
    for pid in [json!(null), ssh] {
        assert!(agent.call("signal", json!({"signal": "INT", "pid": pid})).error("denied").contains("\"ssh\""));
    }
    assert_eq!(agent.output("echo $PS1 | grep -o far", "exit 0"), "far");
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
