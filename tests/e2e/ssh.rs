//! The main job: a session through real ssh.

use std::time::Duration;

use serde_json::json;

use crate::harness::{PAIRTTY, SSH, Sshd, Terminal, World, holds, until};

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

#[test]
fn several_lines_reach_a_far_sh_whose_continuation_prompt_has_lost_its_mark() {
    let world = World::new();
    let _link = Sshd::behind_relay(&world, "env PS1='far$ ' dash", Duration::ZERO);
    let (_terminal, mut agent) = world.shell(SSH);
    agent.run("PS2='more: '").expect("exit 0");
    assert_eq!(agent.output("echo one\n\necho two\n(exit 3)", "exit 3"), "one\ntwo");
}

/// A script that adds the numbers up to `count` to the file `got`, one with each line, and what that then has.
fn counting(count: usize) -> (String, String) {
    let lines: Vec<String> = (1..=count).map(|number| format!("echo 'line {number}' >>got")).collect();
    (lines.join("\n"), (1..=count).map(|number| format!("line {number}\n")).collect())
}

/// The round trips of runs of 300 lines, 300 lines and one line in a new login to `shell`.
fn round_trips(shell: &str) -> [usize; 3] {
    let world = World::new();
    world.write(".zshrc", "");
    world.write(".config/fish/config.fish", "set fish_greeting; function fish_prompt; echo 'far$ '; end");
    world.spare_fish_the_manuals();
    let (_sshd, relay) = Sshd::behind_relay(&world, &format!("env PS1='far$ ' {shell}"), Duration::from_millis(60));
    let (_terminal, mut agent) = world.shell(SSH);
    relay.take_turns();
    [300, 300, 1].map(|count| {
        let (script, expected) = counting(count);
        world.write("got", "");
        agent.call("screen", json!({"idle_ms": 300}));
        let before = relay.round_trips();
        let reply = agent.call("run", json!({"command": format!("{script}; echo done"), "as": "shell"}));
        let trips = relay.round_trips() - before;
        assert_eq!(reply.expect("exit 0").text(), "done");
        world.file_has("got", expected);
        trips
    })
}

#[test]
fn a_first_run_takes_five_round_trips_and_a_later_one_two_whatever_its_length() {
    // In a pane each run starts with a test of the prompt.
    for shell in ["bash --norc", "zsh", "fish", "dash", "busybox ash", "mksh"].into_iter().filter(|_| !crate::OVER_TMUX)
    {
        // A busy machine can make a pause where nothing is waited for, which only adds to the count.
        until(shell, || {
            let trips @ [first, long, short] = round_trips(shell);
            eprintln!("{shell}: {trips:?}");
            holds(first <= 5 && long <= 2 && short <= 2, trips)
        });
    }
}
