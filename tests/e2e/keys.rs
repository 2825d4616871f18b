//! The person's keys after the prefix, and the notices that answer them.

use serde_json::json;

use crate::harness::{BASH, Tmux, World, holds, until};

const RECORD: &str = "stty raw -echo; echo ready; cat >got";

#[test]
fn a_stops_the_agent_and_lets_it_go_on_in_every_encoding() {
    let world = World::new();
    let (terminal, mut agent) = (world.script(RECORD), world.agent(&[]));
    terminal.shows("ready");
    let encodings = ["\x1da", "\x1b[93;5ua", "\x1b[93;5:1u\x1b[93;5:3u\x1b[97;1:1u\x1b[97;1:3u", "\x1b[27;5;93~a"];
    for (round, keys) in encodings.iter().enumerate() {
        terminal.press(keys);
        until(keys, || holds(agent.sessions()[0]["agent_input"] == false, ()));
        assert_eq!(agent.sessions()[0]["mode"], "deny");
        agent.call("send", json!({"text": "no"})).error("denied");
        agent.call("send_key", json!({"key": "ctrl-c"})).error("denied");
        agent.call("read", json!({})).expect("ok");
        terminal.press(keys);
        until(keys, || holds(agent.sessions()[0]["agent_input"] == true, ()));
        agent.call("send", json!({"text": round, "enter": false})).expect("ok");
    }
    world.file_has("got", "0123");
}

#[test]
fn the_prefix_doubled_is_sent_and_in_a_paste_or_from_an_agent_it_is_no_command() {
    let world = World::new();
    let (terminal, mut agent) = (world.script(RECORD), world.agent(&[]));
    terminal.shows("ready");
    terminal.press("\x1d\x1d\x1b[93;5u\x1b[93;5u\x1b[200~\x1da\x1b[201~\x1b");
    let typed = "\x1d\x1b[93;5u\x1b[200~\x1da\x1b[201~\x1b";
    world.file_has("got", typed);
    agent.call("send_key", json!({"key": "ctrl-] a"})).expect("ok");
    world.file_has("got", format!("{typed}\x1da"));
    assert_eq!(agent.sessions()[0]["mode"], "guard");
}

#[test]
fn another_prefix_and_another_first_mode_can_be_set() {
    let world = World::new();
    let terminal = world.wrap(&["--prefix", "ctrl-g", "--mode", "deny", "sh", "-c", RECORD]);
    terminal.shows("ready");
    world.agent(&[]).call("send", json!({"text": "x"})).error("denied");
    terminal.press("\x1da\x07?");
    terminal.shows("pairtty s: deny | ctrl-g");
    world.file_has("got", "\x1da");
}

#[test]
fn a_stops_input_that_is_under_way() {
    let world = World::new();
    let (terminal, mut agent) = (world.script("stty raw -echo; echo ready; head -c1 >got; sleep 99"), world.agent(&[]));
    terminal.shows("ready");
    let call = agent.begin("send", json!({"text": "x".repeat(500_000)}));
    world.file_has("got", "x");
    terminal.press("\x1da");
    assert!(agent.finish(call).error("denied").contains("of 500001 bytes were typed"));
}

/// Shows the help, lets it time out, and finds everything as it was.
fn leaves_no_trace(tmux: &Tmux<'_>) {
    let before = tmux.state();
    tmux.press(&["C-]", "?"]);
    tmux.shows("pairtty s: guard");
    until("the screen as it was", || holds(tmux.state() == before, (tmux.state(), &before)));
}

#[test]
fn a_notice_leaves_no_trace_in_a_shell_that_started_halfway_down_the_screen() {
    let world = World::new();
    let tmux = Tmux::start(&world, "tmux");
    tmux.enter(r"seq 30; pairtty wrap -n s env PS1='\[\e[32m\]in\[\e[m\]$ ' bash --norc");
    tmux.shows("in$");
    tmux.enter(r"printf '\e[1;44m漢字\e[m\t%080d\n' 7");
    tmux.shows("7\nin$");
    tmux.press(&["half a line"]);
    tmux.shows("half a line");
    leaves_no_trace(&tmux);
    tmux.press(&["C-]", "a"]);
    tmux.shows("agent input is off");
    tmux.press(&["C-u", "seq 100; exit", "Enter"]);
    tmux.shows("100\nexit");
    assert!(!tmux.state().contains("agent input") && !world.log().contains("agent input"));
}

#[test]
fn a_notice_leaves_no_trace_in_vim() {
    let world = World::new();
    let tmux = Tmux::start(&world, "tmux");
    tmux.enter("pairtty wrap -n s vim -u NONE -N -n -i NONE +'set ruler showmode'");
    tmux.shows("~");
    tmux.press(&["ihello"]);
    tmux.shows("1,6");
    leaves_no_trace(&tmux);
}

#[test]
fn a_notice_never_scrolls_into_history_or_splits_a_sequence() {
    let world = World::new();
    let tmux = Tmux::start(&world, "tmux");
    world.write(
        "flood",
        r"for n in $(seq 300); do printf '\e[3'; sleep 0.002; printf '1m%d\e[m\n' $n; sleep 0.002; done; echo over",
    );
    tmux.enter(&format!("clear; pairtty wrap --quiet -n s {} flood", BASH[0]));
    tmux.shows("3\n");
    tmux.press(&["C-]", "?"]);
    tmux.shows("over\n$");
    let lines: Vec<String> = (1..=300).map(|n| n.to_string()).collect();
    assert_eq!(tmux.run(&["capture-pane", "-p", "-S", "-"]).trim_end(), lines.join("\n") + "\nover\n$");
}
