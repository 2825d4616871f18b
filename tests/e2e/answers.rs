//! An answer goes to the very question or program that its sender saw, and pairtty presses no key on a guess.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{BASH, SSH, Sshd, Tmux, World, holds, signal, until};

const ASKS_TWICE: &str = "for n in 1 2; do printf 'Delete it? '; read answer; echo $n$answer >>answers; done";

#[test]
fn an_answer_is_not_given_to_the_question_after_the_one_that_was_seen() {
    for shell in [BASH, SSH, &["dash"]] {
        let world = World::new();
        let _sshd = Sshd::start(&world);
        world.write("asks", ASKS_TWICE);
        let (terminal, mut agent) = world.shell(shell);
        agent.run("sh asks").needs("question");
        terminal.press("n\r");
        terminal.shows_times("Delete it? ", 2);
        assert!(agent.call("send", json!({"text": "y"})).error("changed").contains("no longer up"));
        agent.call("send_key", json!({"key": "y enter"})).error("changed");
        agent.call("screen", json!({}));
        agent.call("send", json!({"text": "n"})).expect("ok");
        world.file_has("answers", "1n\n2n\n");
    }
}

#[test]
fn an_agents_own_answers_follow_one_another_and_so_does_its_next_command() {
    for shell in [BASH, SSH] {
        let world = World::new();
        let _sshd = Sshd::start(&world);
        world.write("asks", ASKS_TWICE);
        let (_terminal, mut agent) = world.shell(shell);
        agent.run("sh asks").needs("question");
        ["a", "b"].iter().for_each(|text| drop(agent.call("send", json!({"text": text})).expect("ok")));
        agent.sees("prompt");
        agent.call("send", json!({"text": "echo c >>answers"})).expect("ok");
        world.file_has("answers", "1a\n2b\nc\n");
    }
}

#[test]
fn a_question_that_has_timed_out_takes_no_answer() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.run("bash -c 'read -t 2 -p \"Keep it? \"; read -p \"Delete it? \"'").needs("question");
    terminal.shows_times("Delete it? ", 2);
    // In a pane, text after a question counts as the person's.
    let code = if crate::OVER_TMUX { "person_typing" } else { "changed" };
    agent.call("send", json!({"text": "y", "timeout_ms": 1000})).error(code);
}

#[test]
fn what_is_meant_for_a_program_that_has_died_does_not_reach_the_shell() {
    for (command, program) in [("cat", "cat"), ("sqlite3", "sqlite3"), ("vim -u NONE -n", "vim")] {
        let world = World::new();
        let (_terminal, mut agent) = world.shell(BASH);
        agent.run(command).expect("needs_input");
        agent.call("send", json!({"text": ""})).expect("ok");
        signal(world.process(program), Signal::TERM);
        until("its end", || holds(agent.sessions()[0]["last_line"].as_str().unwrap().ends_with('$'), command));
        agent.call("send", json!({"text": "touch harm"})).error("changed");
        assert!(!world.path("harm").exists());
    }
}

#[test]
fn a_line_that_a_command_is_not_reading_is_not_left_for_the_shell() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    agent.leave_running("sh -c 'echo started; exec sleep 99'");
    assert!(agent.call("send", json!({"text": "touch harm"})).error("not_ready").contains("isn't reading"));
    signal(world.process("sleep"), Signal::TERM);
    agent.go_on().expect("exit 143");
    agent.run("test -e harm").expect("exit 1");
}

#[test]
fn the_lines_after_the_last_that_a_command_reads_are_held_back() {
    for (shell, command) in [(BASH, "head -n1"), (BASH, "read line"), (&["dash"], "head -n1")] {
        let world = World::new();
        let (_terminal, mut agent) = world.shell(shell);
        agent.run(command).needs("question");
        let reply = agent.call("send", json!({"text": "one\ntouch harm"}));
        assert!(reply.error("changed").contains("only the first 4 of"), "{reply:?}");
        agent.go_on().expect("exit 0");
        agent.run("test -e harm").expect("exit 1");
    }
}

#[test]
fn text_that_ends_the_program_or_answers_by_itself_gets_no_enter() {
    for shell in [BASH, SSH] {
        let world = World::new();
        let _sshd = Sshd::start(&world);
        world.write("asks", "read -n1 -p 'Go on? '; echo; read -p 'Delete it? ' answer; echo \"[$answer]\"");
        let (_terminal, mut agent) = world.shell(shell);
        agent.run("seq 99 | less; read answer; echo \"[$answer]\"").expect("needs_input");
        agent.call("send", json!({"text": "q"})).expect("ok").notes("Enter wasn't pressed");
        agent.call("send", json!({"text": "first"})).expect("ok");
        assert!(agent.go_on().expect("exit 0").text().ends_with("[first]"));

        agent.run("bash asks").needs("question");
        agent.call("send", json!({"text": "y"})).expect("ok").notes("Enter wasn't pressed");
        agent.call("send", json!({"text": "no"})).expect("ok");
        assert!(agent.go_on().expect("exit 0").text().ends_with("[no]"));
    }
}

#[test]
fn an_editor_gets_keys_unless_a_paste_is_asked_for_and_its_shell_gets_none() {
    for shell in [BASH, SSH] {
        let world = World::new();
        let _sshd = Sshd::start(&world);
        world.write("file", "a\n");
        let (_terminal, mut agent) = world.shell(shell);
        agent.run("vim -N -u NONE -n file").needs("full-screen");
        agent.call("send", json!({"text": ":%s/a/b/\n:wq"})).expect("ok");
        agent.go_on().expect("exit 0");
        world.file_has("file", "b\n");

        agent.run("vim -N -u NONE -n file").needs("full-screen");
        agent.call("send", json!({"text": ":one\n:two", "paste": true, "enter": false})).expect("ok");
        let reply = agent.call("send", json!({"text": ":wq\ntouch harm\ntouch harm"}));
        // vim may read the further lines as it ends.
        assert!(reply.whole.contains("the rest was held back") || reply.has_note("Enter wasn't pressed"), "{reply:?}");
        agent.go_on().expect("exit 0");
        assert_eq!(agent.output("ls harm 2>/dev/null; cat file", "exit 0"), ":one\n:twob");
    }
}

#[test]
fn the_persons_editor_is_named_as_theirs_and_takes_no_key_that_was_meant_for_the_shell() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    terminal.press("vim -N -u NONE -n\r");
    agent.sees("full-screen");
    let refusal = agent.run("true");
    assert!(
        refusal.error("not_ready").contains("the person has") && !refusal.whole.contains("send_key"),
        "{refusal:?}"
    );
    agent.call("send_key", json!({"key": "escape : q ! enter"})).error("changed");
}

#[test]
fn a_question_that_starts_like_a_pager_is_not_paged() {
    for shell in [BASH, SSH] {
        let world = World::new();
        let _sshd = Sshd::start(&world);
        let (_terminal, mut agent) = world.shell(shell);
        agent.run("read -n1 -p '-- More files remain. Delete them too? ' key; echo \"[$key]\"").needs("question");
        agent.press("n");
        assert!(agent.go_on().expect("exit 0").text().ends_with("[n]"));
    }
}

#[test]
fn exec_spares_the_login_unless_it_redirects_or_starts_a_shell() {
    for shell in [BASH, &["dash"], &["fish", "--no-config"]] {
        let world = World::new();
        let (_terminal, mut agent) = world.shell(shell);
        assert_eq!(agent.run("exec echo hi").expect("exit 0").notes("subshell").text(), "hi");
        if shell[0] != "fish" {
            agent.run("exec 7>kept").expect("exit 0");
            agent.run("echo open >&7").expect("exit 0");
        }
        agent.run("exec bash --norc").needs("new prompt");
    }
}

#[test]
fn a_move_is_a_change_before_the_person_is_asked() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(&[&["--mode", "ask"], BASH].concat());
    terminal.press("cd /; echo moved$?\r");
    terminal.shows("moved0");
    agent.run("touch harm").error("changed");
    agent.call("send", json!({"text": "touch harm"})).error("changed");
    assert!(!terminal.text().contains("harm") && !world.stored().contains(r#""decision":"asked""#));
}

#[test]
fn what_only_the_agent_has_done_in_a_picker_is_no_change() {
    for keys in ["down enter", "escape", "x y z enter"] {
        let world = World::new();
        let tmux = Tmux::start(&world, "tmux");
        tmux.enter("pairtty wrap -n s bash --norc");
        let mut agent = world.agent(&[]);
        until("the session", || holds(agent.sessions().len() == 1, ()));
        agent.run("seq 5 | fzf --height 10").expect("needs_input");
        agent.press(keys);
        until("its end", || holds(agent.sessions()[0]["last_line"] == "$", keys));
        agent.run("true").expect("exit 0");
    }
}

#[test]
fn the_agents_ctrl_c_in_a_far_tmux_is_no_change() {
    let world = World::new();
    let (_sshd, _tmux) = (Sshd::start(&world), Tmux::at(&world, "inner"));
    let (_terminal, mut agent) = world.shell(SSH);
    agent
        .run(&format!("tmux -S {} -f /dev/null new 'bash --norc'", world.path("inner").display()))
        .needs("full-screen");
    agent.call("screen", json!({"wait_for": "[$#] $"})).expect("matched");
    agent.leave_running("sh -c 'echo started; exec sleep 99'");
    agent.press("ctrl-c");
    assert!(!agent.go_on().is_error);
    agent.run("true").expect("exit 0");
}

#[test]
fn the_persons_commands_in_the_same_place_are_no_change() {
    for shell in [BASH, SSH, &["dash"]] {
        let world = World::new();
        let _sshd = Sshd::start(&world);
        let (terminal, mut agent) = world.shell(shell);
        for (tool, argument) in [("send", "text"), ("run", "command"), ("send", "text"), ("run", "command")] {
            agent.call("read", json!({"idle_ms": 100}));
            terminal.press("echo >>theirs\r");
            until("their command", || holds(std::fs::remove_file(world.path("theirs")).is_ok(), ()));
            agent.sees("prompt");
            let reply = agent.call(tool, json!({argument: "true"}));
            assert!(!reply.is_error, "{reply:?}");
        }
    }
}
