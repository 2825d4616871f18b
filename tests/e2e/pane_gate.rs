//! The gate of a pane, where the person's keys aren't seen: drafts, the mode's option, private and popups.

use serde_json::json;

use crate::harness::{Agent, SSH, Server, Sshd, Tmux, World, holds, until, with_each_tmux};

#[track_caller]
fn is_refused(agent: &mut Agent) {
    agent.sees("person_typing");
    for (tool, argument) in [("run", "command"), ("send", "text")] {
        agent.call(tool, json!({argument: "echo mixed", "timeout_ms": 1})).error("person_typing");
    }
}

#[test]
fn a_draft_is_found_on_the_screen_before_the_hook_and_after_it() {
    let ssh = SSH.join(" ");
    let shells =
        ["bash --norc", "env PS1='➜  x ' bash --norc", "zsh -f", "fish --no-config", "dash", "busybox ash", &ssh];
    for shell in shells {
        let world = World::new();
        world.write("gate", World::GATE);
        let (_sshd, server) = (shell.starts_with("ssh").then(|| Sshd::start(&world)), Server::start(&world));
        let tmux = &server.tmux;
        tmux.enter(&format!("clear; PS1='$ ' exec {shell}"));
        until("its prompt", || {
            holds(!tmux.screen().contains("clear") && tmux.screen().contains(['$', '#', '>', '➜']), tmux.screen())
        });
        tmux.press(&["-l", "echo first"]);
        tmux.shows("first");
        let mut agent = server.share(&[]);
        is_refused(&mut agent);
        for (draft, written) in
            [("", "first"), ("echo HALF ", "HALF"), (&format!("echo {} ", "x".repeat(90)), &"x".repeat(90))]
        {
            tmux.press(&["-l", draft]);
            is_refused(&mut agent);
            tmux.enter(" >draft");
            world.file_has("draft", format!("{written}\n"));
            agent.sees("prompt");
            assert_eq!(agent.output("echo agent", "exit 0"), "agent", "{shell}");
        }
        tmux.enter("echo 'open");
        is_refused(&mut agent);
        world.is_at_rest();
        tmux.press(&["C-c"]);
        agent.sees("prompt");
        if shell != "dash" {
            agent.leave_running("echo started; sh gate");
            tmux.press(&["-l", "echo AHEAD "]);
            tmux.shows("AHEAD");
            world.open_gate();
            agent.go_on().expect("exit 0");
            agent.call("run", json!({"command": "echo mixed", "timeout_ms": 500})).error("person_typing");
            tmux.press(&["C-c"]);
        }
        agent.sees("prompt");
        agent.call("send", json!({"text": "echo mine", "enter": false})).expect("ok");
        tmux.shows("echo mine");
        tmux.press(&["-l", " theirs"]);
        is_refused(&mut agent);
        assert!(!tmux.screen().contains("mixed"));
    }
}

#[test]
fn a_paste_that_ends_with_a_newline_is_a_draft_under_each_default_terminal() {
    with_each_tmux(|server| {
        let mut agent = server.share(&[]);
        server.tmux.enter("clear; PS1='new$ '");
        until("a new prompt", || holds(server.tmux.screen().trim_end() == "new$", ()));
        agent.read_until(r"^new\$ $");
        server.tmux.press(&["-l", "\x1b[200~first\nsecond\n\x1b[201~"]);
        agent.read_until("second");
        is_refused(&mut agent);
    });
}

#[test]
fn the_persons_commands_are_tracked_by_their_marks() {
    for shell in ["bash --norc", "dash"] {
        let world = World::new();
        let server = Server::start(&world);
        server.tmux.enter(&format!("PS1='$ ' {shell}"));
        let mut agent = server.share(&[]);
        agent.leave_running("echo started; sleep 99");
        server.tmux.press(&["C-c"]);
        agent.go_on().expect("exit 130").notes("the person pressed ctrl-c");
        server.tmux.enter("cd /usr; (exit 9)");
        until(shell, || {
            let last = agent.status()["commands"].as_array().unwrap().last().unwrap().clone();
            holds(last["by"] == "person" && last["exit_code"] == 9 && last["command"] == "cd /usr; (exit 9)", last)
        });
        agent.run("true").error("changed");
    }
}

#[test]
fn the_option_counts_from_the_very_next_input_and_what_is_no_mode_denies() {
    with_each_tmux(|server| {
        server.tmux.run(&["set", "-g", "@pairtty-mode", "deny"]);
        let mut agent = server.share(&[]);
        agent.run("touch ran").error("denied");
        for (value, code) in [
            ("deny", "denied"),
            ("private", "private"),
            ("off", "denied"),
            ("Allow", "denied"),
            ("allow,#{x}", "denied"),
        ] {
            server.set_mode("allow");
            agent.run("true").expect("exit 0");
            server.set_mode(value);
            agent.run("touch ran").error(code);
            agent.call("send_key", json!({"key": "ctrl-d"})).error(code);
        }
        server.set_mode("ask");
        agent
            .call("run", json!({"command": "touch ran", "timeout_ms": 50}))
            .needs("approval")
            .notes("nobody is attached");
        server.try_share(&["--stop", "s"]);
        assert!(server.try_share(&["tmux:%0"]).1.contains("mode ask") && !server.path("ran").exists());
    });
}

#[test]
fn the_option_stops_input_that_is_under_way() {
    with_each_tmux(|server| {
        server.tmux.enter("stty raw -echo; echo rea''dy; head -c1 >got; sleep 99");
        server.tmux.shows("ready");
        let mut agent = server.share(&[]);
        let call = agent.begin("send", json!({"text": "x".repeat(500_000)}));
        server.world.file_has("got", "x");
        server.set_mode("deny");
        assert!(agent.finish(call).error("denied").contains("only the first"));
    });
}

#[test]
fn a_private_stretch_stays_out_of_the_history_the_screen_and_a_later_sharing() {
    for piped in [false, true] {
        with_each_tmux(|server| {
            let tmux = &server.tmux;
            if piped && server.is_oldest() {
                return;
            }
            piped.then(|| tmux.run(&["pipe-pane", "cat >/dev/null"]));
            let mut agent = server.share(&[]);
            agent.run("echo before").expect("exit 0");
            server
                .world
                .write("flood", "seq 30000 | sed s/^/hush/; printf '\\033]2;hush\\007'; echo hushed; cat >/dev/null");
            tmux.run(&["set", "-p", "@pairtty-mode", "private", ";", "send-keys", "sh flood # hush", "Enter"]);
            tmux.shows("hushed");
            tmux.run(&["set", "-p", "@pairtty-mode", "allow", ";", "send-keys", "C-d"]);
            agent.sees("prompt");
            tmux.run(&["resize-window", "-y", "50"]);
            let mut seen = String::new();
            for again in [false, true] {
                if again {
                    server.try_share(&["--stop", "s"]);
                    seen += &server.offer(&[]).call("list_sessions", json!({})).whole;
                    agent = server.share(&[]);
                    assert!(agent.run("true").error("not_ready").contains("press Enter"));
                    tmux.press(&["Enter"]);
                }
                assert_eq!(agent.output("echo after", "exit 0"), "after");
                for (tool, arguments) in
                    [("screen", json!({})), ("status", json!({})), ("read", json!({"from_line": 1}))]
                {
                    seen += &agent.call(tool, arguments).whole;
                }
            }
            server.try_share(&["--stop", "s"]);
            let all = seen + &server.world.stored();
            assert!(!all.contains("hush") && all.contains("before") && tmux.screen().contains("hushed"), "{all:.3000}");
        });
    }
}

#[test]
fn a_prompt_that_comes_just_as_private_ends_is_not_missed() {
    with_each_tmux(|server| {
        let (tmux, mut agent) = (&server.tmux, server.share(&[]));
        agent.run("true").expect("exit 0");
        server.world.write("wait", "echo round $1; cat");
        for round in 10..30 {
            let command = format!("sh wait {round}");
            tmux.run(&["set", "-p", "@pairtty-mode", "private", ";", "send-keys", &command, "Enter"]);
            tmux.shows(&format!("round {round}"));
            agent.is_in("private");
            tmux.run(&["set", "-p", "@pairtty-mode", "allow", ";", "send-keys", "C-d"]);
            agent.sees("prompt");
        }
    });
}

/// Presses `keys` whenever the person's screen has `text`, until it no longer does.
fn answer(person: &Tmux<'_>, text: &str, keys: &[&str]) {
    person.shows(text);
    until("the answer", || {
        let screen = person.screen();
        screen.contains(text).then(|| person.press(keys));
        holds(!screen.contains(text), screen)
    });
}

#[test]
fn a_popup_takes_no_key_that_was_meant_for_something_else_and_comes_back() {
    with_each_tmux(|server| {
        server.tmux.run(&["split-window", "-h", "cat >typed"]);
        let (person, mut agent) = (server.attach_within(), server.share(&["--mode", "ask"]));
        let call = agent.begin("run", json!({"command": "echo '#{pid} #[fg=red]' >ran"}));
        let notice = "test asks to run: echo '#{pid} #[fg=red]' >ran  [ctrl-] y/n]";
        person.shows(notice);
        person.press(&["-l", "yes\r"]);
        server.world.file_has("typed", "yes\n");
        until("the popup's end", || holds(!person.screen().contains(notice), ()));
        person.shows(notice);
        person.press(&["C-b"]);
        until("tmux's prefix", || {
            holds(server.tmux.run(&["list-clients", "-F", "#{client_prefix}"]).contains('1'), ())
        });
        person.press(&["Escape"]);
        assert!(!server.path("ran").exists());
        until("the popup's end", || holds(!person.screen().contains(notice), ()));
        answer(&person, notice, &["C-]", "y"]);
        agent.finish(call).expect("exit 0");
        server.world.file_has("ran", "#{pid} #[fg=red]\n");
        assert_eq!(server.show("#{pane_active}"), "0");
    });
}

#[test]
fn the_panes_go_on_under_a_popup_and_its_last_column_is_shown() {
    with_each_tmux(|server| {
        server.tmux.run(&["split-window", "-d", &format!("{}; echo meanwhile; cat", World::GATE)]);
        let (person, mut agent) = (server.attach_within(), server.share(&["--mode", "ask"]));
        let call = agent.begin("run", json!({"command": format!(": {}", "Q".repeat(400))}));
        person.shows("y shows all");
        server.world.open_gate();
        person.shows("meanwhile");
        person.press(&["C-]", "y"]);
        until("all of the command", || holds(person.screen().matches('Q').count() == 400, person.screen()));
        answer(&person, "│", &["y"]);
        agent.finish(call).expect("exit 0");
    });
}

#[test]
fn a_person_in_copy_mode_is_told_of_a_request_in_the_status_line() {
    with_each_tmux(|server| {
        server.tmux.run(&["set", "-g", "display-time", "0"]);
        let (person, mut agent) = (server.attach_within(), server.share(&["--mode", "ask"]));
        person.press(&["C-b", "["]);
        server.comes_to("#{pane_in_mode}", "1");
        agent.begin("run", json!({"command": "true"}));
        person.shows("pause to see it");
    });
}

#[test]
fn keys_that_a_popup_got_as_its_request_was_withdrawn_still_count() {
    // A popup starts with `stty`. This one keeps it opening until a key has come.
    const STTY: &str = r#"#!/bin/sh
        PATH=${PATH#*:} stty "$@" && rm "$0" && : >~/opening &&
        exec perl -e 'vec($keys, 0, 1) = 1; select $keys, undef, undef, undef'"#;
    with_each_tmux(|server| {
        let world = server.world;
        server.tmux.run(&["split-window", "-h", "cat >typed"]);
        let (person, mut agent) = (server.attach_within(), server.share(&["--mode", "ask"]));
        world.write("bin/stty", STTY);
        assert!(world.command(&["chmod", "+x", "bin/stty"]).status().unwrap().success());
        let call = agent.begin("run", json!({"command": "touch cancelled"}));
        until("the popup", || holds(server.path("opening").exists(), ()));
        agent.cancel(call);
        until("the withdrawal", || holds(world.stored().contains("was cancelled"), ()));
        person.press(&["-l", "\x1dy\x1dakept\r"]);
        world.file_has("typed", "kept\n");
        agent.is_in("deny");
        assert!(!server.path("cancelled").exists());
    });
}

#[test]
fn a_long_request_is_paged_in_a_larger_popup_and_one_that_is_withdrawn_goes() {
    with_each_tmux(|server| {
        let (person, mut agent) = (server.attach_within(), server.share(&["--mode", "ask"]));
        let call = agent.begin("run", json!({"command": "touch cancelled"}));
        person.shows("touch cancelled");
        agent.cancel(call);
        until("the screen as it was", || holds(person.screen().trim_end() == "$", person.screen()));

        let command = (1..=30).map(|n| format!(": line{n}\n")).collect::<String>() + "echo last";
        let call = agent.begin("run", json!({"command": command}));
        person.shows("y shows all");
        person.press(&["C-]", "y"]);
        person.shows("page 1 of 2");
        person.press(&["Space"]);
        person.shows(": line30<Enter>");
        assert!(!server.tmux.screen().contains("line"));
        answer(&person, "page 2 of 2", &["y"]);
        assert_eq!(agent.finish(call).expect("exit 0").text(), "last");
    });
}
