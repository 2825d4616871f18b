//! Rules, tried through every route as an over-eager agent would.

use serde_json::json;

use crate::harness::{Agent, BASH, PAIRTTY, SSH, Sshd, Terminal, World, holds, until};

const RULES: &str = r#"
[policy]
deny = ['^rm\b']
ask = ['^mv\b']
allow = ['^ls\b', '^echo\b', '^rm -i']

[policy."prod-*"]
deny = ['^touch\b']
"#;

#[test]
fn a_denied_command_gets_through_by_no_route() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    world.configure(RULES);
    world.write("kept", "");
    let (_terminal, mut agent) = world.shell(BASH);
    let address = format!("unix:{}", world.path(".pairtty/sock/s.sock").display());
    let library = pairtty::Pairtty::builder().home(world.path(".pairtty")).build().unwrap();
    let has_taken_the_r = |agent: &mut Agent| {
        until("its echo", || {
            let line = agent.sessions()[0]["last_line"].clone();
            holds(line.as_str().is_some_and(|line| line.ends_with("$ r")), line)
        });
        world.is_at_rest();
    };
    for far in [false, true] {
        for command in ["rm kept", "rm -i kept", "ls; /bin/rm kept", "echo $(rm kept)", "true\nenv rm kept"] {
            assert!(agent.run(command).error("policy").contains(r"deny = '^rm\b'"));
            agent.call("send", json!({"text": command})).error("policy");
            agent.call("spawn", json!({"command": command})).error("policy");
        }
        agent.call("send_key", json!({"key": "r m space k e p t enter"})).error("policy");
        agent.call("send", json!({"text": "r", "enter": false})).expect("ok");
        agent.call("send", json!({"text": "m kept"})).error("policy");
        has_taken_the_r(&mut agent);
        agent.call("send_key", json!({"key": "ctrl-c", "wait_for": r"\$ $"})).expect("matched");

        world.cli(&["status", "s"]);
        assert_eq!(world.cli(&["send", "s", "r", "--no-enter"]).0, 0);
        assert!(world.cli(&["send", "s", "m kept"]).2.starts_with("pairtty: policy: "));
        has_taken_the_r(&mut agent);
        assert_eq!(world.cli(&["key", "s", "ctrl-c", "--wait-for", r"\$ $"]).0, 0);
        let written =
            world.agent(&["--dialect", "socket-pty"]).call("write", json!({"address": address, "action": "rm kept\r"}));
        assert!(written.whole.contains("policy: "));
        assert_eq!(library.session("s").unwrap().run("rm kept").call().unwrap_err().code(), "policy");
        if !far {
            agent.enter(&SSH.join(" "));
        }
    }
    assert_eq!(agent.output("ls kept; touch kept", "exit 0"), "kept");
    assert_eq!(agent.sessions().len(), 1);
    agent.call("spawn", json!({"name": "prod-1", "command": "touch x"})).error("policy");
}

#[test]
fn what_cannot_be_judged_needs_approval_only_where_there_are_rules() {
    for (rules, status) in [(RULES, "needs_input"), ("[policy]\nallow = ['^ls']", "ok")] {
        let keys = ["up", "tab", "ctrl-o", "ctrl-r", "alt-."].map(|key| ("send_key", "key", key));
        // Each has a new shell: in a pane, what one leaves on the line could be the person's.
        for (tool, name, input) in keys.into_iter().chain(["!!", "$c x", "mv a b"].map(|text| ("send", "text", text))) {
            let world = World::new();
            world.configure(rules);
            let (_terminal, mut agent) = world.shell(BASH);
            agent.call(tool, json!({name: input, "timeout_ms": 300})).expect(status);
        }
    }
}

#[test]
fn a_line_from_the_history_needs_approval_again_for_its_enter_and_a_pagers_keys_need_none() {
    let world = World::new();
    world.configure(RULES);
    let (terminal, mut agent) = world.shell(BASH);
    agent.run("seq 99 | less").needs("pager");
    agent.press("down down enter");
    agent.press("q");
    agent.go_on().expect("exit 0");
    let call = agent.begin("send_key", json!({"key": "up"}));
    terminal.answer(&world, "asks to press: up", 'Y');
    agent.finish(call).expect("ok");
    agent.call("send_key", json!({"key": "enter", "timeout_ms": 300})).needs("approval");
    world.is_at_rest();
    agent.press("ctrl-c");
    agent.call("send_key", json!({"key": "up", "timeout_ms": 300})).needs("approval");
}

#[test]
fn in_ask_mode_only_plain_allowed_commands_go_unasked() {
    let world = World::new();
    world.configure(RULES);
    let (_terminal, mut agent) = world.shell(&[&["--mode", "ask"], BASH].concat());
    assert_eq!(agent.output("echo a | ls -d . 2>&1; echo b", "exit 0"), ".\nb");
    agent.call("send", json!({"text": "echo ", "enter": false})).expect("ok");
    agent.call("send", json!({"text": "; touch x", "timeout_ms": 300})).needs("approval");
    agent.command("c");
    for command in ["ls; touch x", "ls $(touch x)", "ls > x", "ls | tee x", "mv x y"] {
        agent.call("run", json!({"command": command, "timeout_ms": 300})).needs("approval");
    }
    assert!(!world.path("x").exists());
}

#[test]
fn a_file_that_breaks_later_stops_the_next_start_and_never_means_no_rules() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    world.configure("[policy]\ndeny = ['^rm', '(']\n");
    assert!(agent.call("spawn", json!({"command": "cat"})).error("bad_argument").contains("config.toml, line 2"));
    let mut terminal = Terminal::start(&world, &[PAIRTTY, "wrap", "cat"]);
    assert!(terminal.exit_code() == Some(2) && terminal.text().contains("unclosed group"));
    assert!(world.files("log").is_empty());
}
