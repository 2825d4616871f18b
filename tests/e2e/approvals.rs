//! `ask` mode: what the person is shown, and what is typed.

use serde_json::json;

use crate::harness::{Agent, BASH, SSH, Sshd, Terminal, Tmux, World, holds, until};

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
fn the_next_wait_carries_on_whoever_waits_and_says_when_nobody_is_attached() {
    let world = World::new();
    let (mut terminal, mut agent) = asking(&world, BASH);
    ask(&mut agent, "echo one");
    agent.call("run", json!({"timeout_ms": 50})).needs("approval");
    world.agent(&[]).call("send", json!({"text": "other"})).error("busy");
    terminal.answer(&world, "run: echo one", 'y');
    assert_eq!(agent.go_on().expect("exit 0").text(), "one");

    terminal.press("\x1dd");
    terminal.exit_code();
    let (code, _, status) = world.cli(&["send", "s", "echo $((1+1))", "--timeout-ms", "50"]);
    assert!(code == 124 && status.starts_with("[needs_input; approval; nobody is attached"), "{status}");
    world.attach(&[]).answer(&world, "command line asks to type: echo $((1+1))<Enter>", 'y');
    assert_eq!(world.cli(&["read", "s", "--wait-for", "^2$"]).0, 0);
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
    terminal.shows("no agent is asking");

    ask(&mut agent, "touch denied");
    terminal.press("\x1da\x1da");
    agent.go_on().error("denied");
    ask(&mut agent, "touch replaced");
    ask(&mut agent, "echo last");
    terminal.answer(&world, "run: echo last", 'y');
    assert_eq!(agent.go_on().text(), "last");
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
        agent.call(tool, json!({argument: format!("touch ~/{tool}"), "timeout_ms": 50})).needs("approval");
        terminal.press(meanwhile);
        terminal.shows(shown);
        terminal.answer(&world, &format!("touch ~/{tool}"), 'y');
        agent.call("read", json!({"idle_ms": 10})).error("changed");
    }
    terminal.press("\x03");
    agent.sees("prompt");
    ask(&mut agent, "touch ~/draft");
    terminal.press("half");
    terminal.shows("touch ~/draft");
    until("the refusal", || {
        terminal.press("\x1dy");
        holds(terminal.text().contains("no agent is asking"), ())
    });
    agent.go_on().error("person_typing");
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
    agent.call("send_key", json!({"key": "ctrl-c", "timeout_ms": 50})).needs("approval");
}

#[test]
fn after_an_edit_run_says_what_really_ran() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    for (words, command, edit, ran, status) in [
        (BASH, "echo ab", "\x7fc; false\r", "echo ac; false", "exit 1"),
        (&["zsh", "-f"], "echo ab", "\x7fc\r", "echo ac", "exit 0"),
        (BASH, "echo ab", "\x15", "echo ac", "exit 0"),
        (&["dash"], "echo ab", "\x7fc\r", "echo ac", "exit 0"),
        (SSH, "echo ab", "\x7fc\r", "echo ac", "exit 0"),
        (&["python3", "-q"], "print('ab')", "\x7f\x7f\x7fc')\r", "print('ac')", "prompt"),
    ] {
        let (mut terminal, mut agent) = asking(&world, words);
        let call = agent.begin("run", json!({"command": command}));
        terminal.shows("asks to run");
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
        assert_eq!(
            agent.finish(call).expect(status).notes(&format!("and ran {}", json!(ran)).replace(';', "\\u003b")).text(),
            "ac"
        );

        let call = agent.begin("run", json!({"command": "dropped"}));
        terminal.shows("run: dropped");
        terminal.press("\x1de");
        looker.read_until("dropped");
        terminal.press("\x03");
        assert!(agent.finish(call).error("declined").contains("nothing ran"));
        crate::harness::signal(terminal.child.id(), rustix::process::Signal::TERM);
        terminal.exit_code();
        until("the end", || holds(world.files("sock").is_empty(), ()));
    }
}

fn approve_in(tmux: &Tmux<'_>, keys: &[&str], until_shown: impl Fn(&str) -> bool) {
    until("the approval", || {
        let screen = tmux.screen();
        let done = until_shown(&screen);
        if !done {
            tmux.press(keys);
        }
        holds(done, screen.lines().collect::<Vec<_>>())
    });
}

#[test]
fn a_long_request_is_opened_page_by_page_and_leaves_no_trace_in_a_shell_or_in_vim() {
    for (program, ready) in [("env PS1='in$ ' bash --norc", "in$"), ("vim -u NONE -N -n -i NONE +'set ruler'", "0,0-1")]
    {
        let world = World::new();
        let tmux = Tmux::start(&world, "tmux");
        tmux.enter(&format!("seq 5; pairtty wrap -n s --mode ask {program}"));
        tmux.shows(ready);
        let (mut agent, before) = (world.agent(&[]), tmux.visible_state());
        let text = format!("i=0 #{}", (1..=30).map(|n| format!("line{n}\n#")).collect::<String>());
        agent.call("send", json!({"text": text, "timeout_ms": 50})).needs("approval");
        tmux.shows("y shows all");
        tmux.press(&["C-]", "y"]);
        tmux.shows("page 1 of 2");
        tmux.press(&["q"]);
        tmux.shows("y shows all");
        tmux.press(&["C-]", "n"]);
        until("the screen as it was", || holds(tmux.visible_state() == before, (tmux.visible_state(), &before)));

        agent.call("send", json!({"text": text, "timeout_ms": 50})).needs("approval");
        approve_in(&tmux, &["C-]", "y"], |screen| screen.contains("page 2 of 2"));
        assert!(tmux.screen().contains("#line30<Enter>") && !world.stored().contains("\"approved\""));
        approve_in(&tmux, &["C-]", "y"], |screen| !screen.contains("page 2 of 2"));
        agent.call("screen", json!({"idle_ms": 100})).notes("the person approved");
        tmux.press(&["x"]);
        tmux.shows("#line30\n");
    }
}

#[test]
fn a_request_can_be_seen_and_approved_during_a_flood_and_spoils_none_of_it() {
    let world = World::new();
    let tmux = Tmux::start(&world, "tmux");
    tmux.enter("clear; pairtty wrap --quiet -n s --mode ask sh -c 'yes flood & read line; kill $!; sleep 0.1; echo got $line; echo; cat'");
    tmux.shows("flood");
    let mut agent = world.agent(&[]);
    let call = agent.begin("send", json!({"text": "stop"}));
    tmux.shows("test asks to type: stop<Enter>");
    approve_in(&tmux, &["C-]", "y"], |screen| screen.contains("got stop"));
    agent.finish(call).expect("ok");
    let history = tmux.run(&["capture-pane", "-p", "-S", "-", "-E", "-1"]);
    assert!(history.matches("flood").count() > 100 && !history.contains("ask") && !history.contains(']'), "{history}");
}

#[test]
fn spawn_and_close_wait_for_the_person_too() {
    let world = World::new();
    world.configure("mode = 'ask'\n");
    let mut agent = world.agent(&[]);
    agent
        .call("spawn", json!({"name": "s", "command": "touch ran; echo up; cat"}))
        .needs("approval")
        .notes("pairtty attach s");
    agent.call("signal", json!({"signal": "CONT"})).error("busy");
    let terminal = world.attach(&[]);
    terminal.shows("asks to start");
    assert!(!world.path("ran").exists());
    terminal.answer(&world, "asks to start: touch ran; echo up; cat", 'y');
    agent.read_until("^up");
    let call = agent.begin("close", json!({}));
    terminal.answer(&world, "asks to close", 'y');
    agent.finish(call).expect("ok");

    assert_eq!(world.cli(&["spawn", "-n", "s", "--mode", "allow", "touch never"]).0, 124);
    world.attach(&[]).answer(&world, "touch never", 'n');
    until("its end", || holds(world.cli(&["log", "s"]).1.contains("never started: declined"), ()));
    assert!(!world.path("never").exists());
}
