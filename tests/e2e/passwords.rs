//! Password prompts are the person's.

use serde_json::json;

use crate::harness::{BASH, SSH, Sshd, World, holds, until};

const ASK: &str = "read -s -p Password: x; echo; echo got ${#x}";

#[test]
fn the_agent_is_refused_the_person_is_called_and_the_wait_carries_on() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (terminal, mut agent) = world.shell(BASH);
    let address = format!("unix:{}", world.path(".pairtty/sock/s.sock").display());
    for (calls, far) in [(1, false), (3, true)] {
        agent.run(ASK).needs("password");
        terminal.shows_times("\x07\x1b]9;pairtty s: the agent waits for you to type the password", calls);
        agent.call("send", json!({"text": "guess1"})).error("password_prompt");
        agent.call("send_key", json!({"key": "g u e s s enter"})).error("password_prompt");
        agent.run("guess2").error("not_ready");
        assert!(world.cli(&["send", "s", "guess3"]).2.contains("password_prompt"));
        let written =
            world.agent(&["--dialect", "socket-pty"]).call("write", json!({"address": address, "action": "guess4\r"}));
        assert!(written.whole.contains("password_prompt"));
        let waiting = agent.begin("read", json!({"idle_ms": 50}));
        agent.is_waiting(waiting);
        terminal.press("hunter\r");
        assert!(agent.finish(waiting).text().contains("got 6"));

        // Nothing waits for this one.
        agent.call("send", json!({"text": ASK})).expect("ok");
        terminal.shows_times("]9;pairtty s: the agent waits", calls + 1);
        agent.call("send_key", json!({"key": "ctrl-c", "wait_for": r"\$ $"})).expect("matched");
        assert_eq!(agent.output("echo Change the password:; echo", "exit 0"), "Change the password:\n");
        if !far {
            agent.enter(&SSH.join(" "));
        }
    }
    until("the audit", || holds(world.stored().matches("password_prompt").count() == 8, ()));
    assert!(!["guess", "g u e", "hunter"].iter().any(|secret| world.stored().contains(secret)));
}

#[test]
fn where_agents_may_type_one_it_is_still_stored_nowhere() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (terminal, mut agent) = world.shell(&[&["--agent-passwords"], SSH].concat());
    agent.call("spawn", json!({"name": "own", "command": "bash --norc", "wait_for": "[$#] $"})).expect("matched");
    for session in ["s", "own"] {
        agent.call("run", json!({"session": session, "command": ASK})).needs("password").notes("send it");
        assert!(world.cli(&["send", session, "swordfish", "--reader", "r", "--wait-for", "got"]).1.contains("got 9"));
    }
    until("the audit", || holds(world.stored().matches("at a password prompt").count() == 2, ()));
    assert!(!world.stored().contains("swordfish") && !terminal.text().contains("]9;"));
}

#[test]
fn a_prompt_that_was_printed_in_private_is_still_the_persons() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (terminal, mut agent) = world.shell(SSH);
    terminal.press("\x1dpread -s -p $'Pass\\x77ord: ' x\r");
    terminal.shows("Password: ");
    terminal.press("\x1dp");
    until("the mode", || holds(agent.sessions()[0]["mode"] == "guard", ()));
    agent.call("send", json!({"text": "ls"})).error("password_prompt");
}

#[test]
fn beyond_ssh_a_prompt_in_another_language_or_for_a_second_factor_is_the_persons() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (terminal, mut agent) = world.shell(SSH);
    for prompt in
        ["[sudo] me 的密码：", "[sudo] пароль для me: ", "Enter MFA code: ", "Master password: [input is hidden] "]
    {
        world.write("prompt", prompt);
        agent.run("read -s -p \"$(cat ~/prompt)\" x; echo").needs("password");
        agent.call("send", json!({"text": "guess"})).error("password_prompt");
        terminal.press("\r");
        agent.go_on().expect("exit 0");
    }
}

#[test]
fn input_that_is_not_echoed_is_stored_nowhere_whatever_the_prompt() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    world.configure("[policy]\ndeny = ['refused']\n");
    let (mut terminal, mut agent) = world.shell(&[&["--record"], SSH].concat());
    world.write(
        "ask",
        "read -p 'Name: ' a; read -s -p 'Magic word: ' b; echo; read -s -p 'And: ' c; echo got ${#b} ${#c}",
    );
    agent.run("bash ~/ask").expect("needs_input");
    agent.send_until("echoed", "Magic");
    agent.call("send", json!({"text": "refused1"})).error("policy");
    agent.call("send", json!({"text": "armed2", "after": "never"}));
    assert_eq!(world.cli(&["send", "s", "swordfish", "--wait-for", "And"]).0, 0);
    agent.call("read", json!({}));
    agent.call("send_key", json!({"key": "Q Z J enter", "wait_for": "got 9 3"})).expect("matched");
    terminal.press("exit\r");
    terminal.exit_code();
    let audit = until("the end's entry", || {
        let audit = world.cli(&["log", "--audit", "s"]).1;
        holds(audit.contains("ended"), &audit).map(|()| audit)
    });
    let texts =
        ["bash ~/ask", "send echoed<Enter>", "send …<Enter>", "keys … enter", "ended"].map(|text| audit.find(text));
    assert!(texts[0].is_some() && texts.is_sorted(), "{audit}");
    assert!(!["refused1", "armed2", "swordfish", "Q Z"].iter().any(|text| world.stored().contains(text)), "{audit}");
}
