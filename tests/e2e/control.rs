//! `signal`, and what else an agent may not do to a session of the person's.

use serde_json::json;

use crate::harness::{BASH, SSH, Sshd, World};

#[test]
fn a_signal_reaches_the_foreground_job_or_a_process_of_the_session_and_no_other() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.leave_running("sh -c 'echo started; exec sleep 99' | cat");
    agent.call("signal", json!({"signal": "sigterm"})).expect("ok").notes("TERM sent to").notes("and 1 more");
    agent.go_on().expect("exit 143");

    let job: u32 = agent.output("(sleep 99 & echo $!)", "exit 0").parse().unwrap();
    agent.call("signal", json!({"signal": 9, "pid": job})).notes(&format!("KILL sent to {job}"));
    agent.output(&format!("while grep -qs '(sleep) [^Z]' /proc/{job}/stat; do sleep 0.01; done"), "exit 0");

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
