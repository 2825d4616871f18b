//! Taking turns: an agent's input is never joined with the person's, or with another agent's.

use serde_json::json;

use crate::harness::{BASH, SSH, Sshd, World, holds, until};

#[test]
fn time_alone_never_ends_a_draft_and_its_end_lets_a_waiting_agent_in() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    terminal.press("touch HALF ");
    terminal.shows("HALF ");
    agent.run("echo agent").error("person_typing");
    agent.call("send", json!({"text": "echo agent"})).error("person_typing");
    agent.call("send_key", json!({"key": "ctrl-c", "timeout_ms": 1})).error("person_typing");
    let waiting = agent.begin("run", json!({"command": "echo agent"}));
    agent.is_waiting(waiting);
    terminal.press("WHOLE\r");
    assert_eq!(agent.finish(waiting).expect("exit 0").text(), "agent");
    assert!(world.path("HALF").exists() && world.path("WHOLE").exists() && !world.path("agent").exists());
}

#[test]
fn a_draft_is_known_without_marks_however_it_got_there() {
    let drafts = [
        "touch HALF ",
        "touch HALF\x01",
        "\x1b[A",
        "\x12tru",
        "echo $ ",
        "touch HALF \x0c",
        "\x1b[200~a\nb\n\x1b[201~",
        "for i in 1; do\r",
        "sleep 0.1; seq 40\rtouch HALF ",
        "ls /usr/\t\t",
    ];
    for shell in [&[&["--no-hook"], BASH].concat(), SSH] {
        let world = World::new();
        let _sshd = Sshd::start(&world);
        let (terminal, mut agent) = world.shell(shell);
        agent.command("true");
        for draft in drafts {
            terminal.press(draft);
            until(draft, || holds(agent.sessions()[0]["state"] == "person_typing", (shell, agent.sessions())));
            agent.call("screen", json!({"idle_ms": 300}));
            let refused = agent.call("send", json!({"text": "echo agent", "timeout_ms": 1}));
            assert!(refused.whole.starts_with("person_typing"), "{shell:?}, {draft:?}: {refused:?}");
            // One of the drafts ends as a prompt does, so the state alone doesn't show that the shell has begun anew.
            let interrupts = terminal.text().matches("^C").count();
            terminal.press("\x03");
            terminal.shows_times("^C", interrupts + 1);
            until("a new prompt", || {
                let session = agent.sessions().remove(0);
                let is_new = ["$", "far$"].contains(&session["last_line"].as_str().unwrap());
                holds(is_new && session["state"] == "prompt", session)
            });
        }
    }
}

#[test]
fn keys_that_leave_no_draft_let_the_agent_go_ahead() {
    for shell in [BASH, SSH] {
        let world = World::new();
        let _sshd = Sshd::start(&world);
        let (terminal, mut agent) = world.shell(shell);
        let steps: [&[(&str, &str)]; 5] = [
            &[("\x1b[I\x1b[O\x1b[D\x0c", "prompt")],
            &[("seq 99 | less -X\r", "pager"), (" j", "pager"), ("q", "prompt")],
            &[("seq 99 | less\r", "less"), ("q", "prompt")],
            &[("read -n1 -p 'Go? '; echo\r", "question"), ("y", "prompt")],
            &[("abc", "person_typing"), ("\x01\x0b", "prompt")],
        ];
        for steps in steps {
            for &(keys, state) in steps {
                terminal.press(keys);
                if state == "less" { terminal.shows("\x1b[?1049h") } else { agent.sees(state) }
            }
            // Beyond ssh this is before the hook, since `send` puts none in.
            assert!(agent.send_until("echo $((6*7))", "^42").lines().contains(&"42"), "{shell:?}, {steps:?}");
            agent.sees("prompt");
        }
    }
}

#[test]
fn an_editor_in_command_mode_is_not_given_the_command_as_keys() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.run("set -o vi; bind 'set enable-bracketed-paste off'").expect("exit 0");
    terminal.press("x");
    agent.sees("person_typing");
    terminal.press("\x1bx");
    agent.sees("prompt");
    assert_eq!(agent.output("echo agent", "exit 0"), "agent");
}

#[test]
fn in_a_full_screen_program_the_agent_waits_for_a_pause() {
    let world = World::new();
    world.configure("mode = 'allow'");
    let terminal = world.wrap(&["vim", "-u", "NONE", "-n", "-i", "NONE", "file"]);
    let mut agent = world.agent(&[]);
    agent.sees("full-screen");
    terminal.press("iperson");
    terminal.shows("person");
    let refused = until("a refusal", || {
        terminal.press(" \x7f");
        let reply = agent.call("send_key", json!({"key": "ctrl-g u", "timeout_ms": 1}));
        holds(reply.is_error, &reply).map(|()| reply)
    });
    refused.error("person_typing");
    agent.call("send", json!({"text": " agent", "enter": false})).expect("ok");
    agent.press("escape Z Z");
    world.file_has("file", "person agent\n");
}

#[test]
fn another_agents_unfinished_line_is_its_own() {
    let world = World::new();
    let (terminal, mut first) = world.shell(BASH);
    let mut second = world.agent(&[]);
    first.call("send", json!({"text": "echo ha", "enter": false})).expect("ok");
    second.run("echo other").error("busy");
    second.call("send", json!({"text": "echo other"})).error("busy");
    first.run("echo again").error("not_ready");
    assert!(first.command("lf").lines().contains(&"half"));

    first.call("send", json!({"text": "echo abandoned", "enter": false})).expect("ok");
    terminal.shows("echo abandoned");
    world.is_at_rest();
    second.press("ctrl-c");
    assert_eq!(second.output("echo other", "exit 0"), "other");
}

#[test]
fn the_space_that_tests_a_prompt_is_erased_though_a_line_was_entered_just_before_it() {
    let world = World::new();
    // The next space acts as if it had come right behind a command and its Enter.
    world.write("keys", "ahead() { bind ' '=auto-insert; sleep 0.1; }; bind -m ' '='ahead^M^V '");
    let (terminal, mut agent) = world.shell(&["mksh"]);
    agent.output("true", "exit 0");
    terminal.press(". ./keys; echo $((6*7))\r");
    agent.read_until("^42");
    assert_eq!(agent.output("echo agent", "exit 0"), "agent");
    terminal.shows("ahead");
}

#[test]
fn the_ttys_echo_is_not_taken_for_that_of_a_shell_that_has_just_accepted_a_line() {
    let world = World::new();
    // A line is entered by a key that isn't Enter, and the shell stops before it marks the command's start.
    world.write("keys", format!(r#"bind '"\C-t": "true\C-m"'; PS0='$(echo >held; {})'"#, World::GATE));
    let (_terminal, mut agent) = world.shell(BASH);
    agent.output(". ./keys", "exit 0");
    agent.press("ctrl-t");
    world.file_has("held", "\n");
    agent.run("touch typed").error("not_ready");
}
