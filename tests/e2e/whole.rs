//! Nothing that the person saw is missing from a result without a word, and nothing comes twice.

use std::time::Duration;

use serde_json::json;

use crate::harness::{BASH, FLOOD_MS, SSH, Sshd, World};

fn numbers(last: u32) -> String {
    (1..=last).map(|n| n.to_string()).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_runs_after_a_line_that_was_cut_have_their_own_output() {
    for (bytes, end) in [((1 << 20) + 5, "echo"), ((1 << 20) + 5, "true"), (1 << 20, "echo"), ((2 << 20) + 900, "echo")]
    {
        let world = World::new();
        let (_terminal, mut agent) = world.shell(BASH);
        let long =
            agent.run(&format!(r"head -c {} /dev/zero | tr '\0' x; printf yz; {end}", bytes - 2)).expect("exit 0");
        assert!(long.text().ends_with("xyz") || long.text().ends_with("xyz\n"), "{bytes} {end}");
        assert_eq!(agent.output("echo hello", "exit 0"), "hello", "{bytes} {end}");
        // The cut now scrolls off the screen.
        assert_eq!(agent.output("seq 40", "exit 0"), numbers(40), "{bytes} {end}");
    }
}

#[test]
fn a_string_sequence_that_is_never_ended_hides_no_lines() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    for start in ["k", "]", "P", "_", "^", "X"] {
        let command = format!(r"printf 'one\n\033{start}two\n'; seq 3");
        assert_eq!(agent.output(&command, "exit 0"), "one\ntwo\n1\n2\n3", "ESC {start}");
    }
    assert_eq!(agent.output(r"printf 'one \033ktwo'", "exit 0"), "one two");
    assert_eq!(agent.output(r"printf '\033k'; seq 2000", "exit 0"), numbers(2000));
    let long = agent.output(r"printf '\033P'; seq 2000", "exit 0");
    assert!(long.starts_with("1\n2\n") && long.ends_with("in an escape sequence that was never ended]"), "{long}");
}

#[test]
fn a_string_sequence_that_is_still_open_is_noted() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    let command = format!(r"printf 'one\n\033]0;two\n'; {}", World::GATE);
    agent.call("run", json!({"command": command, "wait_for": "^one"})).expect("matched");
    terminal.shows("0;two\r\n");
    for (tool, arguments) in [("run", json!({"timeout_ms": 50})), ("read", json!({})), ("screen", json!({}))] {
        agent.call(tool, arguments).notes("an unfinished escape sequence hides the last 7 bytes");
    }
    world.open_gate();
    assert_eq!(agent.go_on().whole, "0;two\n[exit 0]");
}

#[test]
fn a_string_sequence_that_is_ended_stays_out() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(&[&["env", "TERM=screen"], BASH].concat());
    for string in
        [r"ktitle\033\\", r"]0;two\nlines\007", r"]52;c;QUJD\nREVG\033\\", r"Ptmux;\033\033_Ga=d\033\033\\\033\\"]
    {
        assert_eq!(agent.output(&format!(r"printf 'one\n\033{string}two\n'"), "exit 0"), "one\ntwo", "{string}");
    }
}

#[test]
fn grep_with_a_timeout_searches_the_whole_log() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    agent.output("seq 300", "exit 0");
    for _ in 0..2 {
        let found = agent.call("read", json!({"grep": "^7$", "timeout_ms": 5000})).expect("ok").notes("1 match");
        assert_eq!(found.text(), "8: 7");
    }
}

#[test]
fn bytes_that_are_not_utf8_get_a_note_that_names_the_setting() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let (gbk, mark) = (r"printf '\272\272\327\326\n'", r"printf '\357\277\275\n'");
    assert!(!agent.run(mark).has_note("--encoding"));
    assert_eq!(agent.run(gbk).notes("--encoding").text(), "����");
    assert_eq!(agent.run("echo hi").whole, "hi\n[exit 0]");
    assert_eq!(agent.run(mark).whole, "�\n[exit 0]");
    agent.command(gbk).notes("--encoding");
    agent.call("screen", json!({})).notes("--encoding");
    agent.call("read", json!({"tail_lines": 3})).notes("--encoding");
    assert!(!agent.call("read", json!({"tail_lines": 1})).has_note("--encoding"));
    agent.run("exit").expect("ended 0");
    agent.call("read", json!({"from_line": 1})).notes("--encoding");
}

#[test]
fn a_session_that_has_an_encoding_is_not_told_to_get_one() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(&[&["--encoding", "gbk", "env", "LANG=C"], BASH].concat());
    let reply = agent.run(r"printf '\377\n'");
    assert!(reply.text() == "�" && !reply.has_note("--encoding"), "{reply:?}");
}

#[test]
fn a_read_skips_what_runs_have_given_and_keeps_what_the_person_ran() {
    // The second is more than a result holds.
    for theirs in ["echo theirs$?", "seq -f theirs%g 9000 -1 0"] {
        let world = World::new();
        let (terminal, mut agent) = world.shell(BASH);
        terminal.press(format!("{theirs}\r"));
        terminal.shows("theirs0\r\n");
        assert_eq!(agent.output("seq 300", "exit 0"), numbers(300));
        agent.run("seq -f page%g 99 | less").needs("pager");
        let new = agent.call("send_key", json!({"key": "q", "wait_for": r"^\$ $"})).notes("you have those between");
        assert!(new.text().ends_with("theirs0\n$ seq -f page%g 99 | less\n$ "), "{}", new.whole);
        agent.call("read", json!({})).notes("nothing new");
    }
}

#[test]
fn a_wait_does_not_match_what_a_run_has_given() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    terminal.press("echo theirs$?\r");
    terminal.shows("theirs0\r\n");
    agent.output("echo passed", "exit 0");
    let new = agent.call("read", json!({"wait_for": "passed", "timeout_ms": 100})).expect("timeout");
    assert_eq!(new.text(), "echo theirs$?\ntheirs0\n$ ");
}

#[test]
fn the_wait_of_a_reader_that_has_only_run_commands_skips_their_output() {
    let world = World::new();
    let (_terminal, _) = world.shell(BASH);
    let mut agent = world.agent(&[]);
    agent.output("seq 300", "exit 0");
    assert_eq!(agent.command("echo new").text(), "$ echo new\nnew\n$ ");
}

#[test]
fn a_script_of_a_megabyte_arrives_whole_here_and_beyond_ssh() {
    let text: String =
        (0..19_000).map(|n| format!("{n:05} 'é漢' \"$x\" `y` \\ * ! ;)=7\t~ trailing blank \n\n")).collect();
    assert!(text.len() > 1_000_000);
    for (shell, is_far) in [("bash", false), ("bash", true), ("zsh", false), ("zsh", true)] {
        let world = World::new();
        [".bashrc", ".zshrc"].iter().for_each(|name| drop(world.write(name, "PS1='far$ '")));
        let _link = is_far.then(|| Sshd::behind_relay(&world, shell, Duration::ZERO));
        let (_terminal, mut agent) = world.shell(if is_far { SSH } else { std::slice::from_ref(&shell) });
        let command = format!("cat >got <<'E'\n{text}E\nkept=yes; {}; echo end; (exit 3)", World::GATE);
        let call = agent.begin("run", json!({"command": command, "as": "shell", "timeout_ms": FLOOD_MS}));
        world.file_has("got", &text);
        // On a busy machine the script's echo may leave a gap, which must be over before its output.
        agent.call("screen", json!({"idle_ms": 200, "timeout_ms": FLOOD_MS})).expect("idle");
        world.open_gate();
        let reply = agent.finish(call).expect("exit 3");
        assert!(reply.text().ends_with("end") && !reply.text().contains("blank"), "{shell}: {:.300}", reply.whole);
        assert_eq!(agent.output("echo $kept", "exit 0"), "yes", "{shell}");
    }
}
