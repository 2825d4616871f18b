//! What holds for a spawned session on another machine, and how its requests and a fleet's reach the person.

use serde_json::json;

use crate::harness::{Agent, BASH, Lab, PAIRTTY, Reply, SSH, Sshd, Terminal, Tmux, World, holds, until};

fn run_in(agent: &mut Agent, session: &str, command: &str) -> u64 {
    agent.begin("run", json!({"session": session, "command": command}))
}

#[track_caller]
fn ran_in(agent: &mut Agent, session: &str, command: &str) -> Reply {
    let call = run_in(agent, session, command);
    agent.finish(call)
}

/// Presses the prefix and `key` until the call has its answer.
#[track_caller]
fn answer(terminal: &Terminal, shown: &str, key: char, agent: &mut Agent, call: u64) -> Reply {
    terminal.shows(shown);
    until("the answer", || {
        terminal.press(format!("\x1d{key}"));
        agent.ping();
        holds(agent.unclaimed.iter().any(|message| message["id"] == call), terminal.text())
    });
    agent.finish(call)
}

fn spawn(agent: &mut Agent, name: &str, command: &str) -> Reply {
    agent.call("spawn", json!({"name": name, "command": command, "wait_for": r"\$ $"}))
}

#[test]
fn a_spawned_session_is_guarded_on_another_machine_and_asks_in_the_persons_terminal() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let ((terminal, mut agent), ssh) = (world.shell(BASH), SSH.join(" "));
    spawn(&mut agent, "own", "PS1='$ ' bash --norc").expect("matched");
    ran_in(&mut agent, "own", "touch a b; rm a").expect("exit 0");

    let call = run_in(&mut agent, "own", &format!("{ssh} rm b"));
    answer(&terminal, "asks to run in own: ssh", 'n', &mut agent, call).error("declined");
    ran_in(&mut agent, "own", &ssh).expect("needs_input");
    assert_eq!(ran_in(&mut agent, "own", "ls b").text(), "b");
    assert_eq!(agent.call("status", json!({"session": "own"})).json()["mode"], "guard");
    let call = run_in(&mut agent, "own", "rm b");
    answer(&terminal, "asks to run in own: rm b", 'y', &mut agent, call).expect("exit 0");
    assert!(!world.path("b").exists());

    ran_in(&mut agent, "own", "exit");
    ran_in(&mut agent, "own", "rm -f b").expect("exit 0");
    agent.call("spawn", json!({"name": "once", "command": format!("{ssh} rm -f b")})).needs("approval");
    terminal.shows("asks to start in once");
}

#[test]
fn it_is_never_looser_than_the_persons_own_session_there() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    world.configure("[policy.s]\ndeny = ['^uptime']\n");
    let ((terminal, mut agent), ssh) = (world.shell(SSH), SSH.join(" "));
    spawn(&mut agent, "own", &ssh).expect("matched");
    spawn(&mut agent, "here", "PS1='$ ' bash --norc").expect("matched");
    ran_in(&mut agent, "own", "uptime").error("policy");
    ran_in(&mut agent, "own", "touch a").expect("exit 0");

    world.cli(&["mode", "s", "review"]);
    ran_in(&mut agent, "own", "ls a").expect("exit 0");
    let call = run_in(&mut agent, "own", "touch b");
    answer(&terminal, "in own: touch b", 'n', &mut agent, call).error("declined");

    world.cli(&["mode", "s", "deny"]);
    ran_in(&mut agent, "own", "ls a").error("denied");
    ran_in(&mut agent, "here", &format!("{ssh} ls")).error("denied");
    spawn(&mut agent, "again", &ssh).error("denied");
    ran_in(&mut agent, "here", "uptime; rm a").expect("exit 0");
    agent.call("close", json!({"session": "own"})).expect("ok");
}

#[test]
fn a_fleets_call_is_one_request_wherever_the_person_answers_it() {
    let world = World::new();
    world.configure("mode = 'guard'\nnotify-command = 'echo \"$PAIRTTY_NOTIFY_PLACE\" >>~/told'\n");
    let (terminal, mut agent) = world.shell(BASH);
    let other = Terminal::start(&world, &[&[PAIRTTY, "wrap", "-n", "t"], BASH].concat());
    other.shows("$ ");
    spawn(&mut agent, "w{1..3}", "PS1='$ ' bash --norc").expect("ok");

    let call = run_in(&mut agent, "w*", "rm -f a; echo ran");
    let reply = answer(&terminal, "asks to run in 3 sessions: rm -f a", 'y', &mut agent, call);
    assert!(reply.text().contains("w{1..3} (3) [exit 0"), "{reply:?}");
    world.file_has("told", "3 sessions: w1, w2, w3\n");

    let call = run_in(&mut agent, "s,t,w1", "rm -f b");
    other.shows("in 3 sessions: rm -f b");
    let reply = answer(&terminal, "in 3 sessions: rm -f b", 'y', &mut agent, call);
    assert!(reply.text().contains("(3) [exit 0"), "{reply:?}");
    let call = agent.begin("spawn", json!({"name": "r,m", "command": "rm -f {name}; echo up", "wait_for": "up"}));
    let reply = answer(&terminal, "start in 2 sessions: rm -f {name}; echo up", 'y', &mut agent, call);
    assert!(reply.text().contains("(2)"), "{reply:?}");
    // The answer was for that call alone.
    agent.call("run", json!({"session": "w2", "command": "rm -f b", "timeout_ms": 300})).needs("approval");
}

#[test]
fn a_relayed_session_is_guarded_and_its_fleet_asks_once_at_the_persons_desk() {
    let lab = Lab::new(2);
    lab.machines[0].world.configure("mode = 'allow'");
    let terminal = lab.desk.wrap(BASH);
    terminal.shows("$ ");
    let mut agent = lab.agent_with_shells();
    ran_in(&mut agent, "m*/s", "touch a").expect("ok");
    let call = run_in(&mut agent, "m1/s", "rm a");
    answer(&terminal, "asks to run in m1/s: rm a", 'n', &mut agent, call).error("declined");
    let call = run_in(&mut agent, "m*/s", "rm a");
    answer(&terminal, "asks to run in 2 sessions: rm a", 'y', &mut agent, call).expect("ok");
    assert!(lab.machines.iter().all(|machine| !machine.world.path("a").exists()));
}

#[test]
fn a_request_and_the_help_take_several_rows_and_leave_none_behind() {
    let world = World::new();
    let tmux = Tmux::start(&world, "tmux");
    tmux.enter("clear; pairtty wrap --quiet -n s bash --norc");
    let mut agent = world.agent(&[]);
    until("the session", || holds(agent.sessions().len() == 1, ()));
    agent.run("seq 30").expect("exit 0");
    let call = agent.begin("run", json!({"command": "rm x", "why": "to tidy"}));
    tmux.shows("asked since: it removes files (rm)\n the agent says: \"to tidy\"\n$");
    tmux.press(&["C-]", "n"]);
    agent.finish(call).error("declined");
    until("the screen as it was", || holds(tmux.screen().contains("\n25\n26\n27\n28\n29\n30\n$"), tmux.screen()));

    tmux.press(&["C-]", "?"]);
    ["v review", "g guard", "u allow", "w: decline", "l: approve", "d detach"].iter().for_each(|key| tmux.shows(key));
    tmux.press(&["C-]", "?"]);
    tmux.shows("any key closes this");
    tmux.press(&["echo back", "Enter"]);
    tmux.shows("$ echo back\nback\n");
    for (key, mode) in [("v", "review"), ("c", "ask"), ("c", "review"), ("v", "guard"), ("u", "allow"), ("g", "guard")]
    {
        tmux.press(&["C-]", key]);
        agent.is_in(mode);
    }
}
