//! The person's key that stops all agents, and what their Ctrl-C takes back.

use serde_json::{Value, json};

use crate::harness::{Agent, BASH, Lab, PAIRTTY, Pane, Reply, SSH, Sshd, Terminal, World, holds, until};

/// It has the terminal by the time it prints, so no Ctrl-C can come too early for it.
const LONG: &str = "sh -c 'echo started; exec sleep 600'";

#[track_caller]
fn call_in(agent: &mut Agent, session: &str, tool: &str, mut arguments: Value) -> Reply {
    arguments["session"] = session.into();
    agent.call(tool, arguments)
}

#[track_caller]
fn leave_running(agent: &mut Agent, session: &str) {
    call_in(agent, session, "run", json!({"command": LONG, "wait_for": "^started"})).expect("matched");
}

fn wrap_as(world: &World, name: &str, words: &[&str]) -> Terminal {
    let terminal = Terminal::start(world, &[&[PAIRTTY, "wrap", "-n", name], words].concat());
    terminal.shows("$ ");
    terminal
}

fn modes(agent: &mut Agent) -> String {
    let modes = agent.sessions().into_iter().map(|session| format!("{}={}", session["name"], session["mode"]));
    modes.collect::<Vec<_>>().join(" ").replace('"', "")
}

#[test]
fn one_key_stops_agents_in_every_session_and_spares_servers_and_the_persons_commands() {
    let world = World::new();
    let (pane, mut agent) = (Pane::start(&world, BASH), world.agent(&[]));
    let (own, asked) = (wrap_as(&world, "own", BASH), wrap_as(&world, "asked", &[&["--mode", "ask"], BASH].concat()));
    for (name, command) in [("server", "echo up; cat"), ("shell", "PS1='up$ ' exec bash --norc")] {
        agent.call("spawn", json!({"name": name, "command": command, "wait_for": "^up"})).expect("matched");
    }
    ["s", "shell"].into_iter().for_each(|session| leave_running(&mut agent, session));
    call_in(&mut agent, "server", "send", json!({"text": "hello", "wait_for": "hello"})).expect("matched");
    own.press("sh -c 'echo mi$0; cat; echo sur$1' ne vived\r");
    own.shows("mine");
    call_in(&mut agent, "own", "send", json!({"text": "armed", "after": "^now", "timeout_ms": 600_000})).expect("ok");
    let mut other = world.agent(&[]);
    let request = other.begin("run", json!({"session": "asked", "command": "touch harm"}));
    asked.shows("asks to run");

    own.press("\x1ds");
    assert!(other.finish(request).error("denied").contains("stopped all agents"));
    for session in ["s", "shell"] {
        call_in(&mut agent, session, "run", json!({})).expect("exit 130").notes("stopped all agents");
    }
    own.press("\x1ds");
    for session in ["s", "shell", "asked", "server"] {
        call_in(&mut agent, session, "send", json!({"text": "touch harm"})).error("denied");
    }
    agent.call("spawn", json!({"command": "touch harm"})).error("denied");
    let later = wrap_as(&world, "later", BASH);
    later.shows("you have stopped all agents");
    assert_eq!(modes(&mut agent), "asked=deny later=deny own=deny s=deny server=deny shell=deny");
    assert_eq!(world.cli(&["mode", "shell", "deny"]).0, 0);

    // A host tells of its stops and their ends in their order.
    own.press("\x1da");
    let resumed = "asked=ask later=guard own=guard s=guard server=allow shell=deny";
    until("the modes as they were", || holds(modes(&mut agent) == resumed, modes(&mut agent)));
    own.press("now\r\x04");
    let rest = call_in(&mut agent, "own", "read", json!({"wait_for": "^survived"})).expect("matched");
    assert!(rest.has_note("stopped all agents") && !rest.text().contains("armed"), "{rest:?}");
    call_in(&mut agent, "server", "send", json!({"text": "again", "wait_for": "again"})).expect("matched");
    agent.run("test -e harm").expect("exit 1");
    drop(pane);
}

#[test]
fn a_stop_ends_a_transfer_and_a_panes_mode_resumes() {
    let world = World::new();
    let (_pane, own) = (Pane::start(&world, BASH), wrap_as(&world, "own", BASH));
    let mut agent = world.agent(&[]);
    // The far side gets no further than its first block.
    world.stand_in("head", r#"case $2 in ????*) touch ~/begun; exec sleep 600;; esac; exec /usr/bin/head "$@""#);
    let local = world.write("large", std::iter::repeat_with(|| fastrand::u8(..)).take(1 << 20).collect::<Vec<_>>());
    let copy = agent.begin("copy_file", json!({"session": "own", "path": "copy", "local": local, "direction": "put"}));
    world.file_has("begun", "");
    world.cli(&["stop"]);
    assert!(agent.finish(copy).error("denied").contains("stopped all agents"));
    assert!(!world.path("copy").exists());
    own.press("echo ba$((1+1))ck\r");
    own.shows("ba2ck");

    let tmux = ["tmux", "-S", "pane0", "set", "-p", "-t", "%0", "@pairtty-mode", "review"];
    assert!(world.command(&tmux).status().unwrap().success());
    agent.run("ls large").expect("exit 0");
    until("the end of the stop", || holds(modes(&mut agent) == "own=guard s=review", modes(&mut agent)));
}

#[test]
fn within_an_agents_ssh_only_the_agents_own_line_is_interrupted() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (terminal, mut agent) = world.shell(BASH);
    agent.enter(&SSH.join(" "));
    terminal.press("sh -c 'echo mi$0; cat; echo sur$1' ne vived\r");
    terminal.shows("mine");
    assert_eq!(world.cli(&["stop"]).1, "pairtty: agents stopped in 1 session\n");
    terminal.press("\x1da\x04");
    agent.read_until(r"^survived");
    until("the prompt", || holds(agent.call("screen", json!({})).text().trim_end().ends_with("far$"), ()));
    agent.send_until(LONG, "^started");
    assert_eq!(world.cli(&["stop"]).1, "pairtty: agents stopped in 1 session, 1 command interrupted\n");
    agent.read_until(r"far\$ $");
}

#[test]
fn a_stop_holds_for_another_machines_sessions() {
    let lab = Lab::new(1);
    let mut agent = lab.agent_with_shells();
    leave_running(&mut agent, "m1/s");
    let waiting = agent.begin("run", json!({"session": "m1/s"}));
    agent.only_waits(waiting, Some("m1/s"));
    lab.desk.cli(&["stop"]);
    agent.finish(waiting).expect("exit 130");
    call_in(&mut agent, "m1/s", "run", json!({"command": "true"})).error("denied");
    agent.call("spawn", json!({"name": "m1/t"})).error("denied");
}

#[test]
fn ctrl_c_on_an_agents_command_refuses_the_calls_that_were_waiting() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    // Each waits a moment for the command to end, and keeps the next behind it. In a long stall all of them give up.
    let is_declined = |_| {
        agent.leave_running(LONG);
        let queued = [(); 8].map(|()| agent.begin("run", json!({"command": "touch harm"})));
        agent.ping();
        terminal.press("\x03");
        let replies = queued.map(|call| agent.finish(call));
        assert!(replies.iter().all(|reply| reply.is_error), "{replies:?}");
        agent.go_on().expect("exit 130");
        replies[7].whole.starts_with("declined: the person pressed ctrl-c")
    };
    assert!((0..5).any(is_declined));
    agent.run("test -e harm").expect("exit 1");
}
