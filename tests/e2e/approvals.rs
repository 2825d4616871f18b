//! `ask` mode: what the person is shown, and what is typed.

use serde_json::json;

use crate::harness::{Agent, BASH, SSH, Sshd, Terminal, World, holds, until};

fn asking(world: &World, words: &[&str]) -> (Terminal, Agent) {
    world.shell(&[&["--mode", "ask"], words].concat())
}

/// Leaves a request up.
#[track_caller]
fn ask(agent: &mut Agent, command: &str) {
    agent.call("run", json!({"command": command, "timeout_ms": 50})).needs("approval");
}

#[test]
fn a_request_rings_shows_who_asks_and_is_typed_only_once_approved() {
    let world = World::new();
    let (terminal, mut agent) = asking(&world, &["dash"]);
    let call = agent.begin("run", json!({"command": "echo $((6*7)) | tee ran"}));
    terminal.shows("\x07\x1b]9;pairtty s: test asks for your approval\x1b\\");
    agent.is_waiting(call);
    assert!(!world.path("ran").exists() && world.log().trim() == "$");
    terminal.answer(&world, "test asks to run: echo $((6*7)) | tee ran  [ctrl-] y/n]", 'y');
    assert_eq!(agent.finish(call).expect("exit 0").text(), "42");

    let call = agent.begin("send", json!({"text": "touch \u{202e}no\u{200b}"}));
    terminal.answer(&world, "asks to type: touch <U+202E>no<U+200B><Enter>", 'n');
    agent.finish(call).error("declined");
    agent.call("send", json!({"text": "x ".repeat(9000)})).error("too_large");
    assert!(!world.log().contains("touch"));
}

#[test]
fn a_key_that_was_on_its_way_approves_nothing() {
    let world = World::new();
    let (terminal, mut agent) = asking(&world, BASH);
    // The clock can only make this wait longer, so the audit's own times are compared.
    let call = agent.begin("run", json!({"command": "true"}));
    terminal.answer(&world, "", 'y');
    agent.finish(call).expect("exit 0");
    let stored = world.stored();
    let time = |decision: &str| {
        let line = stored.lines().find(|line| line.contains(decision)).unwrap();
        line[line.find("\"time\":\"").unwrap() + 8..][..24].parse::<jiff::Timestamp>().unwrap()
    };
    assert!(time("\"approved\"").duration_since(time("\"asked\"")).as_millis() >= 499);
}

#[test]
fn the_next_wait_carries_on_and_another_agent_must_wait() {
    let world = World::new();
    let (terminal, mut agent) = asking(&world, BASH);
    ask(&mut agent, "echo one");
    agent.call("run", json!({"timeout_ms": 50})).needs("approval");
    world.agent(&[]).call("send", json!({"text": "other"})).error("busy");
    terminal.answer(&world, "run: echo one", 'y');
    assert_eq!(agent.go_on().expect("exit 0").text(), "one");
}

#[test]
fn a_cancelled_replaced_expired_or_denied_request_is_never_typed() {
    let world = World::new();
    let (terminal, mut agent) = asking(&world, BASH);
    let call = agent.begin("run", json!({"command": "touch cancelled"}));
    terminal.shows("touch cancelled");
    agent.cancel(call);
    until("the withdrawal", || holds(world.stored().contains("was cancelled"), ()));
    terminal.press("\x1dy");

    ask(&mut agent, "touch replaced");
    ask(&mut agent, "echo last");
    terminal.answer(&world, "run: echo last", 'y');
    assert_eq!(agent.go_on().text(), "last");
    ask(&mut agent, "touch denied");
    terminal.shows("touch denied");
    terminal.takes_answers(&world);
    terminal.press("\x1da");
    agent.go_on().error("denied");
    assert!(
        !world.log().contains("touch")
            && ["cancelled", "denied", "replaced"].iter().all(|file| !world.path(file).exists())
    );

    let other = World::new();
    let (_terminal, mut agent) = asking(&other, &[&["--ask-timeout", "100ms"], BASH].concat());
    agent.run("touch expired").error("no_answer");
    assert!(!other.path("expired").exists());
}

#[test]
fn the_terminal_is_checked_again_on_approval() {
    let world = World::new();
    let (terminal, mut agent) = asking(&world, BASH);
    for (tool, argument, meanwhile, shown) in
        [("run", "command", "cd /; echo a$?\r", "a0"), ("send", "text", "echo b$?; cat\r", "b0")]
    {
        agent.status();
        agent.call(tool, json!({argument: format!("touch ~/{tool}"), "timeout_ms": 50})).needs("approval");
        terminal.press(meanwhile);
        terminal.shows(shown);
        terminal.answer(&world, &format!("touch ~/{tool}"), 'y');
        agent.call("read", json!({"idle_ms": 10})).error("changed");
    }
    terminal.press("\x03");
    agent.sees("prompt");
    agent.status();
    ask(&mut agent, "touch ~/draft");
    terminal.press("half");
    terminal.shows("touch ~/draft");
    terminal.takes_answers(&world);
    let answered = until("the answer", || {
        terminal.press("\x1dy");
        let reply = agent.call("run", json!({"timeout_ms": 50}));
        holds(!reply.whole.contains("has been asked"), &reply).map(|()| reply)
    });
    if answered.is_error { answered } else { agent.go_on() }.error("person_typing");
    terminal.shows("not done, since you have an unfinished line");
    assert!(!world.log().contains("touch"));
}

#[test]
fn always_covers_that_exact_text_and_ctrl_c_on_its_own_command_is_free() {
    let world = World::new();
    let (terminal, mut agent) = asking(&world, BASH);
    let command = "echo started; sleep 99";
    ask(&mut agent, command);
    terminal.answer(&world, command, 'Y');
    agent.call("run", json!({"wait_for": "started"})).expect("matched");
    agent.press("ctrl-c");
    agent.go_on().expect("exit 130");
    agent.leave_running(command);
    let call = agent.begin("signal", json!({"signal": "KILL"}));
    terminal.answer(&world, "asks to signal: KILL to the foreground job", 'y');
    agent.finish(call).expect("ok");
    agent.go_on().expect("exit 137");
    ask(&mut agent, &format!("{command}9"));

    terminal.press("echo mine$?; sleep 99\r");
    terminal.shows("mine137");
    agent.call("send_key", json!({"key": "ctrl-c", "timeout_ms": 50})).error("changed");
    agent.call("send_key", json!({"key": "ctrl-c", "timeout_ms": 50})).needs("approval");
}

#[test]
fn after_an_edit_run_says_what_really_ran() {
    for (words, command, edit, ran, status) in [
        (BASH, "echo ab", "\x7fc; false\r", "echo ac; false", "exit 1"),
        (&["zsh", "-f"], "echo ab", "\x7fc\r", "echo ac", "exit 0"),
        (BASH, "echo ab", "\x15", "echo ac", "exit 0"),
        (&["dash"], "echo ab", "\x7fc\r", "echo ac", "exit 0"),
        (SSH, "echo ab", "\x7fc\r", "echo ac", "exit 0"),
        (&["python3", "-q"], "print('ab')", "\x7f\x7f\x7fc')\r", "print('ac')", "prompt"),
    ] {
        let world = World::new();
        let _sshd = Sshd::start(&world);
        let (terminal, mut agent) = asking(&world, words);
        let call = agent.begin("run", json!({"command": command}));
        terminal.shows("asks to run");
        terminal.takes_answers(&world);
        terminal.press("\x1de");
        let mut looker = world.agent(&[]);
        looker.read_until(&command.replace('(', r"\(").replace(')', r"\)"));
        looker.run("true").error("person_typing");
        terminal.press(edit);
        // An empty line is not yet a refusal.
        if edit == "\x15" {
            looker.sees("prompt");
            terminal.press(format!("{ran}\r"));
        }
        assert_eq!(agent.finish(call).expect(status).notes(&format!("and ran {}", json!(ran))).text(), "ac");

        let call = agent.begin("run", json!({"command": "dropped"}));
        terminal.shows("run: dropped");
        terminal.press("\x1de");
        looker.read_until("dropped");
        world.is_at_rest();
        terminal.press("\x03");
        assert!(agent.finish(call).error("declined").contains("nothing ran"));
    }
}
