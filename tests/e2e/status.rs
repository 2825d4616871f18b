//! `status`, and the state in listings and notes.

use serde_json::{Value, json};

use crate::harness::{Agent, BASH, SSH, Sshd, World, holds, until};

/// Waits until the last command is `text` and has ended, and returns it.
#[track_caller]
fn last_command(agent: &mut Agent, text: &str) -> Value {
    until(text, || {
        let status = agent.status();
        let last = status["commands"].as_array().and_then(|commands| commands.last()).cloned().unwrap_or_default();
        holds(last["command"] == text && last["running"] == false, status).map(|()| last)
    })
}

#[test]
fn why_the_persons_last_command_failed_is_one_look_up_from_the_first_prompt_on() {
    for shell in [BASH, &["zsh", "-f"], &["fish", "--no-config"]] {
        let world = World::new();
        let (mut terminal, mut agent) = world.shell(shell);
        let command = "sh -c 'seq 40; echo why; exit 9'";
        terminal.press(format!("{command}\r"));
        let last = last_command(&mut agent, command);
        assert_eq!((&last["by"], &last["exit_code"]), (&json!("person"), &json!(9)));
        let output = agent.call("read", json!({"from_line": last["from_line"], "to_line": last["to_line"]}));
        assert_eq!((output.lines().len(), output.lines()[0], output.lines()[40]), (41, "1", "why"), "{shell:?}");

        agent.sees("prompt");
        terminal.press("\r");
        agent.run("cd /usr").expect("exit 0");
        let status = agent.status();
        let facts = ["running", "exit_code", "cols", "rows", "cwd"].map(|name| status[name].clone());
        assert_eq!(facts, [json!(true), Value::Null, json!(80), json!(24), json!("/usr")]);
        assert_eq!((status["commands"][1]["by"].as_str(), status["commands"].get(2)), (Some("agent"), None));

        agent.run("exit 3").expect("ended 3");
        terminal.exit_code();
        let ended = agent.status();
        assert_eq!((&ended["running"], &ended["exit_code"], &ended["commands"][0]), (&json!(false), &json!(3), &last));
    }
}

#[test]
fn beyond_ssh_only_what_the_far_shell_has_said_is_given() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (_terminal, mut agent) = world.shell(SSH);
    let status = agent.status();
    assert!(status["cwd"].is_null() && status["commands"].is_string() && status["processes_note"].is_string());
    assert_eq!(status["processes"][0]["command"], SSH.join(" "));
    agent.run("cd /usr");
    assert_eq!(agent.status()["cwd"], "/usr");
}

#[test]
fn a_shells_own_marks_count() {
    let world = World::new();
    world.write("rc", r"PS1='\[\e]133;D;$?\a\e]133;A\a\]$ \[\e]133;B\a\]' PS0='\e]133;C\a'");
    let (terminal, mut agent) = world.shell(&["--no-hook", "bash", "--rcfile", "rc"]);
    terminal.press("(exit 4)\r");
    assert_eq!(last_command(&mut agent, "(exit 4)")["exit_code"], 4);
    assert_eq!(agent.output("echo hi; (exit 5)", "exit 5"), "hi");
    terminal.shows("\x1b]133;D;5\x07");
}

#[test]
fn the_state_says_what_has_the_keyboard() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    for (keys, state, note, leave) in [
        ("ls", "person_typing", "the person is typing", "\x15"),
        ("sleep 99\r", "running", "running", "\x03"),
        ("read -s x\r", "password", "password", "\r"),
        ("read -n1 -p 'Go: '\r", "question", "question", "y"),
        ("seq 99 | less -X\r", "pager", "pager", "q"),
        ("vim -u NONE -n -i NONE\r", "full-screen", "full-screen", ":q\r"),
    ] {
        terminal.press(keys);
        agent.sees(state);
        agent.call("read", json!({})).notes(note);
        if state == "running" {
            let is_sleep = |process: &Value| process["command"] == "sleep 99" && process["foreground"] == true;
            until("sleep", || holds(agent.status()["processes"].as_array().unwrap().iter().any(is_sleep), ()));
        }
        terminal.press(leave);
        agent.sees("prompt");
    }
}
