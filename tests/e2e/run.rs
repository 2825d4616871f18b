//! `run` at a hooked shell: what it returns, and that it belongs to the session.

use serde_json::json;

use crate::harness::{BASH, SSH, Sshd, World};

#[test]
fn the_result_is_the_output_and_the_code_and_a_read_does_not_repeat_it() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    agent.go_on().error("bad_argument");
    agent.run("true").notes("now ");
    assert_eq!(agent.run("echo hi").whole, "hi\n[exit 0]");
    assert_eq!(agent.run("false").whole, "[exit 1]");
    assert_eq!(agent.run("for i in $(seq 2000); do printf '\\r%d%%' $i; done; echo").whole, "2000%\n[exit 0]");
    assert_eq!(agent.output("echo a; clear; echo b", "exit 0"), "a\nb");
    assert_eq!(agent.call("read", json!({})).notes("at a prompt").text(), "$ ");
    for arguments in [json!({"command": "a\0"}), json!({"as": "router"}), json!({"command": "x", "prompt": "("})] {
        agent.call("run", arguments).error("bad_argument");
    }
}

#[test]
fn a_flood_gives_its_start_its_end_and_where_the_rest_is() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(&[&["--buffer-size", "4K"], BASH].concat());
    let flood = agent.run("seq 200000").expect("exit 0").notes("lines 2-200001");
    assert!(flood.whole.len() < 8192 && flood.text().starts_with("1\n2\n") && flood.text().ends_with("\n200000"));
    agent.run("seq 100000").expect("exit 0");
    assert_eq!(agent.call("read", json!({"from_line": 1001, "to_line": 1001})).text(), "1000");
    assert!(agent.call("run", json!({"max_bytes": 1000})).expect("exit 0").text().ends_with("\n100000"));
}

#[test]
fn each_call_gives_what_is_new_and_a_finished_run_can_be_had_again_by_anyone() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    world.write("gate", World::GATE);
    let first = agent.call("run", json!({"command": "echo ready; sh gate; echo more; (exit 3)", "wait_for": "ready"}));
    assert_eq!(first.expect("matched").text(), "ready");
    let abandoned = agent.begin("run", json!({}));
    agent.is_waiting(abandoned);
    agent.cancel(abandoned);
    world.open_gate();
    assert_eq!(agent.go_on().expect("exit 3").text(), "more");
    terminal.press("seq 50\r");
    terminal.shows("50\r\n");
    assert_eq!(agent.go_on().expect("exit 3").text(), "ready\nmore");
    assert_eq!(world.agent(&[]).go_on().expect("exit 3").notes("earlier run").text(), "ready\nmore");
}

#[test]
fn a_call_that_is_cancelled_leaves_its_command_to_the_next() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let call = agent.begin("run", json!({"command": format!("{}; echo ok | tee -a once", World::GATE)}));
    agent.only_waits(call, None);
    agent.cancel(call);
    world.open_gate();
    assert_eq!(agent.go_on().expect("exit 0").text(), "ok");
    world.file_has("once", "ok\n");
}

#[test]
fn agents_that_run_at_once_each_get_their_own_result_or_busy() {
    let world = World::new();
    let (_terminal, first) = world.shell(BASH);
    let (mut agents, mut results) = ([first, world.agent(&[]), world.agent(&[])], 0);
    for round in 0..15 {
        let calls =
            [0, 1, 2].map(|n| agents[n].begin("run", json!({"command": format!("echo {round}-{n}; (exit {n})")})));
        for (n, call) in calls.into_iter().enumerate() {
            let reply = agents[n].finish(call);
            if reply.is_error {
                reply.error("busy");
            } else {
                assert_eq!(reply.expect(&format!("exit {n}")).text(), format!("{round}-{n}"));
                results += 1;
            }
        }
    }
    assert!(results >= 15);
}

#[test]
fn each_need_is_reported_once_locally_and_beyond_ssh() {
    for shell in [BASH, SSH] {
        let world = World::new();
        let _sshd = Sshd::start(&world);
        let (terminal, mut agent) = world.shell(shell);
        agent.run("read -s -p Password: x; echo; read -p 'Sure? ' y; echo ${#x}$y").needs("password");
        assert_eq!(agent.sessions()[0]["state"], "password");
        agent.run("echo typed").error("not_ready");
        let next = agent.begin("run", json!({}));
        agent.is_waiting(next);
        terminal.press("hunter2\r");
        agent.finish(next).needs("question");
        agent.call("run", json!({"timeout_ms": 300})).expect("running");
        agent.call("send", json!({"text": "y", "wait_for": "never"})).expect("exit 0");
        assert!(agent.go_on().expect("exit 0").text().ends_with("\n7y") && !world.log().contains("hunter2"));
        assert_eq!(agent.output("echo Change your password:; sleep 0.4", "exit 0"), "Change your password:");
    }
}

#[test]
fn a_local_program_is_known_to_read_or_not_whatever_it_has_printed() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    assert_eq!(agent.output("printf 'Go on? '; sleep 0.4; printf '\\n$ '; sleep 0.4", "exit 0"), "Go on?\n$ ");
    agent.run("sleep 0.2; cat").needs("question");
    agent.press("ctrl-d");
    agent.go_on().expect("exit 0");
    agent.run("seq 200 | more").needs("pager");
}

#[test]
fn a_question_that_ends_with_its_default_is_reported_though_node_is_not_seen_to_read() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let ask =
        "r = readline.createInterface(process.stdin, process.stdout); r.question('name: (shop) ', _ => r.close())";
    agent.run(&format!("node -e \"{ask}\"")).needs("question");
    agent.call("send", json!({"text": ""}));
    agent.go_on().expect("exit 0");
}

#[test]
fn the_end_of_the_session_ends_the_run() {
    let world = World::new();
    let (mut terminal, mut agent) = world.shell(BASH);
    agent.run("exit 7").expect("ended 7");
    assert_eq!(terminal.exit_code(), Some(7));
    agent.run("true").error("ended");
}

#[test]
fn a_background_jobs_output_does_not_hide_the_prompt() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.run(&format!("({}; echo la''te) & disown", World::GATE)).expect("exit 0");
    world.open_gate();
    terminal.shows("late\r\n");
    assert_eq!(agent.output("echo next", "exit 0"), "next");
}

#[test]
fn a_denied_agent_runs_nothing_and_hooks_nothing() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(&["--mode", "deny", "dash"]);
    agent.run("touch ran").error("denied");
    assert_eq!(terminal.text(), "$ ");
}

#[test]
fn a_program_that_draws_in_place_on_the_main_screen_is_full_screen() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.run("TERM=vt100 vim -u NONE -n -i NONE").needs("full-screen");
    terminal.press("\x07");
    terminal.shows("No lines");
    agent.call("send", json!({"text": ":q"})).expect("ok");
    agent.go_on().expect("exit 0").notes("isn't whole");
}

#[test]
fn a_full_screen_program_that_never_pauses_is_reported() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    agent.run(r"printf '\e[?1049h'; while sleep 0.01; do printf '\r%s' $RANDOM; done").needs("full-screen");
}

#[test]
fn output_without_a_last_newline_is_not_spoilt_by_the_next_command() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    agent.run("printf unended").expect("exit 0");
    assert_eq!(agent.output("echo a command of some length", "exit 0"), "a command of some length");
    // bash clears its row for a line that is handed to it, so that gets a new one.
    let lines = agent.call("read", json!({"from_line": 2, "to_line": 3}));
    assert_eq!(lines.text(), "unended$\n$ echo a command of some length");
}
