//! The main job: a session through real ssh.

use serde_json::json;

use crate::harness::{PAIRTTY, SSH, Sshd, Terminal, World};

#[test]
fn a_person_and_an_agent_share_an_ssh_login() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let mut terminal = Terminal::start(&world, &[&[PAIRTTY, "wrap"], SSH].concat());
    terminal.shows("far$ ");
    let mut agent = world.agent(&[]);
    assert_eq!(agent.sessions()[0]["name"], "web1");

    terminal.press("echo person ${SSH_CONNECTION%% *}\r");
    agent.call("read", json!({"session": "web1", "wait_for": "^person 127.0.0.1$"})).expect("matched");
    let call = agent
        .begin("send", json!({"session": "web1", "text": format!("{}; echo done", World::GATE), "wait_for": "done"}));
    agent.is_waiting(call);
    world.open_gate();
    agent.finish(call).expect("matched");
    terminal.shows("done\r\n");

    terminal.resize(100, 30);
    terminal.press("until [ \"$(stty size)\" = '30 100' ]; do :; done; exit 9\r");
    assert_eq!(terminal.exit_code(), Some(9));
    assert!(terminal.is_restored() && world.log().contains("\nperson 127.0.0.1\n"));
}

#[test]
fn what_ssh_would_swallow_or_the_far_side_cut_is_refused() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (_terminal, mut agent) = world.shell(SSH);
    for text in ["~.", "cat <<E\n~~~\nE", "cat <<E\n~.\nE"] {
        agent.call("send", json!({"text": text})).error("bad_argument");
    }
    agent.call("send_key", json!({"key": "enter ~ ."})).error("bad_argument");
    assert_eq!(agent.command("cat <<E\n~/x\nE").lines()[3], "~/x");
    assert_eq!(agent.command(&format!("echo {} | wc -c", "x".repeat(5000))).lines()[1], "5001");
    agent.send_until("echo ready; head -n1 | wc -c", "^ready");
    agent.call("send", json!({"text": "x".repeat(5000)})).error("too_large");
    assert_eq!(agent.command("abc").lines()[1], "4");
}
