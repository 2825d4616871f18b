//! A session within another: the keys, modes, approvals and audit are those of the one that the person sees.

use serde_json::{Value, json};

use crate::harness::{Agent, BASH, Board, Terminal, World, holds, until, with_each_tmux};

const INNER: &str = "PS1='in$ ' pairtty wrap -n in bash --norc";

fn listed(agent: &mut Agent, name: &str) -> Value {
    agent.sessions().into_iter().find(|session| session["name"] == name).unwrap_or_default()
}

#[track_caller]
fn comes_to(agent: &mut Agent, name: &str, field: &str, value: Value) {
    until(field, || holds(listed(agent, name)[field] == value, listed(agent, name)));
}

fn nested(world: &World, command: &str) -> (Terminal, Agent) {
    let (terminal, mut agent) = world.shell(BASH);
    terminal.press(format!("{command}\r"));
    comes_to(&mut agent, "s", "inner", json!("in"));
    comes_to(&mut agent, "in", "attached", json!(true));
    (terminal, agent)
}

fn run_within(agent: &mut Agent, command: &str) -> u64 {
    agent.begin("run", json!({"session": "in", "command": command}))
}

#[test]
fn the_keys_act_on_the_innermost_and_the_outer_stands_back() {
    let world = World::new();
    let (terminal, mut agent) = nested(&world, INNER);
    terminal.press("\x1dp");
    terminal.shows("pairtty in: private");
    terminal.press("echo sec$((1+1))ret\r");
    terminal.shows("sec2ret");
    terminal.press("\x1dp\x1da");
    comes_to(&mut agent, "in", "mode", json!("deny"));
    assert_eq!(listed(&mut agent, "s")["mode"], "guard");
    for (tool, arguments) in
        [("send", json!({"text": "touch harm"})), ("run", json!({"command": "touch harm"})), ("screen", json!({}))]
    {
        assert!(agent.call(tool, arguments).error("private").contains("the session in"));
    }

    terminal.press("\x1dc");
    comes_to(&mut agent, "in", "mode", json!("ask"));
    let call = run_within(&mut agent, "echo inner$((1+1))");
    terminal.answer(&world, "asks to run: echo inner", 'y');
    assert_eq!(agent.finish(call).expect("exit 0").text(), "inner2");

    terminal.press("exit\r");
    comes_to(&mut agent, "s", "state", json!("prompt"));
    let all = agent.call("read", json!({"from_line": 1}));
    assert!(!all.whole.contains("inner") && all.text().ends_with("$ "), "{all:?}");
    agent.run("test -e harm").expect("exit 1");
    terminal.press("\x1da");
    comes_to(&mut agent, "s", "mode", json!("deny"));
    assert!(!world.stored().contains("sec2ret"));
    let audits = ["s", "in"].map(|name| world.cli(&["log", "--audit", name]).1.contains("echo inner"));
    assert_eq!(audits, [false, true]);
}

#[test]
fn attach_within_wrap_is_detached_first_and_never_goes_round() {
    let world = World::new();
    assert_eq!(world.cli(&["spawn", "-n", "in", "bash --norc"]).0, 0);
    let (terminal, mut agent) = nested(&world, "pairtty attach in");
    terminal.press("\x1dd");
    terminal.shows("`pairtty attach in` goes back");
    comes_to(&mut agent, "s", "state", json!("prompt"));
    assert_eq!(listed(&mut agent, "s")["attached"], true);

    let other = Terminal::start(&world, &[&["pairtty", "wrap", "-n", "other"], BASH].concat());
    other.shows("$ ");
    terminal.press("pairtty attach other\r");
    comes_to(&mut agent, "s", "inner", json!("other"));
    terminal.press("pairtty attach s\r");
    terminal.shows("s is showing other");
}

#[test]
fn serial_within_wrap_gets_its_own_keys() {
    let world = World::new();
    let _board = Board::plug(&world);
    let (terminal, mut agent) = nested(&world, "pairtty serial -n in tty");
    terminal.press("\x1dq");
    comes_to(&mut agent, "s", "state", json!("prompt"));
    agent.run("true").expect("exit 0");
}

#[test]
fn the_outer_is_back_while_the_inner_is_suspended_and_once_it_is_killed() {
    let world = World::new();
    let (terminal, mut agent) = nested(&world, "pairtty wrap -n in cat");
    terminal.press("\x1a");
    comes_to(&mut agent, "s", "state", json!("prompt"));
    terminal.press("fg\r");
    comes_to(&mut agent, "s", "inner", json!("in"));
    let host = crate::harness::parent(world.process("cat"));
    crate::harness::signal(crate::harness::parent(host), rustix::process::Signal::KILL);
    comes_to(&mut agent, "s", "inner", Value::Null);
    terminal.press("\x1da");
    comes_to(&mut agent, "s", "mode", json!("deny"));
}

#[test]
fn a_process_elsewhere_cannot_make_a_session_stand_back() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let other = Terminal::start(&world, &[&["env", "PAIRTTY_SESSION=s", "pairtty", "wrap", "-n", "in"], BASH].concat());
    other.shows("$ ");
    agent.run("true").expect("exit 0");
}

#[test]
fn a_pane_stands_back_whether_it_is_shared_before_during_or_after() {
    for moment in ["before", "during", "after"] {
        with_each_tmux(|server| {
            let (tmux, mut agent) = (&server.tmux, server.world.agent(&[]));
            let share_if = |now| (moment == now).then(|| server.share(&[]));
            share_if("before");
            tmux.enter(INNER);
            comes_to(&mut agent, "in", "state", json!("prompt"));
            tmux.press(&["C-]", "p"]);
            comes_to(&mut agent, "in", "mode", json!("private"));
            tmux.enter("echo sec$((1+1))ret");
            tmux.shows("sec2ret");
            share_if("during");
            if moment != "after" {
                agent.call("send", json!({"text": "touch harm"})).error("private");
            }
            tmux.enter("exit");
            comes_to(&mut agent, "in", "name", Value::Null);
            server.comes_to("#{@pairtty-hidden} #{pane_current_command}", "1 bash");
            share_if("after");
            until("the pane", || holds(!agent.call("read", json!({})).is_error, ()));
            tmux.enter("echo back$((1+1))");
            agent.read_until("^back2");
            let seen = ["read", "screen"].map(|tool| agent.call(tool, json!({})).whole).concat();
            assert!(!(seen + &server.world.stored()).contains("sec2ret"), "{moment}");
        });
    }
}

#[test]
fn with_a_tmux_between_the_inner_says_how_to_reach_it_and_that_the_outer_still_sees() {
    let world = World::new();
    let ((terminal, mut agent), _tmux) = (world.shell(BASH), crate::harness::Tmux::at(&world, "inner"));
    terminal.press("tmux -S inner -f /dev/null new 'pairtty wrap -n in bash --norc'\r");
    terminal.shows("ctrl-] ctrl-] ? for help");
    comes_to(&mut agent, "in", "state", json!("prompt"));
    terminal.press("\x1d\x1dp");
    terminal.shows("the outer session s has its own mode");
}
