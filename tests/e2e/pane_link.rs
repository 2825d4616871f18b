//! The link to a pane: what reaches it, what is read of it, and what happens to it meanwhile.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Agent, SSH, Server, Sshd, World, holds, signal, until, with_each_tmux};

/// Runs `test` on a pane that has no pipe, and on one that has the person's own.
fn with_each_source(test: impl Fn(&Server<'_>, bool)) {
    with_each_tmux(|server| test(server, false));
    with_each_tmux(|server| {
        server.tmux.run(&["pipe-pane", &format!("cat >{}", server.path("own.log").display())]);
        if server.is_oldest() {
            let (code, _, error) = server.try_share(&["tmux:%0"]);
            assert!(code == 125 && error.contains("close any other with tmux pipe-pane"), "{error}");
            return server.comes_to("#{pane_pipe}#{@pairtty-mode}#{@pairtty-name} #{session_attached}", "1 0");
        }
        test(server, true);
    });
}

#[track_caller]
fn has_tmuxs_screen(server: &Server<'_>, agent: &mut Agent) {
    until("the same screen", || {
        let (ours, theirs) = (agent.call("screen", json!({})), server.tmux.run(&["capture-pane", "-p", "-t", "%0"]));
        holds(
            ours.text() == theirs.trim_end() && ours.has_note(&server.show("#{pane_width}x#{pane_height}")),
            (ours, theirs),
        )
    });
}

#[test]
fn the_transcript_starts_with_the_history_and_goes_on_without_a_seam() {
    with_each_source(|server, piped| {
        server.tmux.enter("printf '%0200d\\n' 0; i=0; while [ ! -e stop ]; do echo n$((i+=1)); ((i%20)) || sleep 0.02; done; echo en''d");
        until("some history", || holds(server.show("#{history_size}").len() > 1, ()));
        let mut agent = server.share(&[]);
        let at = server.show("#{history_size}").parse::<u32>().unwrap();
        // It may be far beyond that line by the first read, which gives only the last ones.
        let later = json!({"grep": format!("^n{}$", at + 100)});
        until("a line from after the start", || holds(agent.call("read", later.clone()).has_note("1 match"), ()));
        server.world.write("stop", "");
        agent.read_until("^end");
        let all = agent.call("read", json!({"from_line": 2}));
        let numbers: Vec<String> = (1..all.lines().len() - 2).map(|n| format!("n{n}")).collect();
        assert_eq!(all.lines()[0], "0".repeat(200));
        assert_eq!(all.lines()[1..=numbers.len()], numbers);

        assert!(agent.run("seq 100000").expect("exit 0").text().ends_with("\n100000"));
        agent.call("read", json!({}));
        assert_eq!(agent.command("echo more").lines(), ["echo more", "more", "$ "]);
        assert!(agent.call("read", json!({"grep": "^77777$"})).has_note("1 match"));
        server.try_share(&["--stop", "s"]);
        assert_eq!(server.show("#{pane_pipe}") == "1", piped);
        assert!(!piped || std::fs::read_to_string(server.path("own.log")).unwrap().contains("\n77777\r\n"));
    });
}

#[test]
fn a_full_screen_program_that_is_up_already_is_seen_and_so_is_what_is_behind_it() {
    with_each_tmux(|server| {
        server.world.write("file", "inside\nsecond\n");
        server.tmux.enter("seq 40; vim -u NONE -N -n -i NONE file");
        server.tmux.shows("inside");
        let mut agent = server.share(&["--mode", "allow"]);
        assert_eq!(agent.call("read", json!({})).notes("full-screen").lines()[..3], ["inside", "second", "~"]);
        agent.call("send_key", json!({"key": "down d d", "wait_for": "^~"}));
        agent.command(":x");
        server.world.file_has("file", "inside\n");
        let all = agent.call("read", json!({"from_line": 1}));
        assert_eq!((all.lines().len(), &all.lines()[39..]), (42, &["39", "40", "$ "][..]), "{all:?}");
    });
}

#[test]
fn text_arrives_byte_for_byte_also_past_copy_mode_and_synchronized_panes() {
    with_each_tmux(|server| {
        let tmux = &server.tmux;
        tmux.run(&["split-window", "stty raw -echo; echo ready; cat >other", ";", "set-buffer", "mine"]);
        tmux.shows("ready");
        tmux.run(&["send-keys", "-t", "%0", "stty raw -echo; printf 'rea''dy\\033[6n'; cat >got", "Enter"]);
        server.world.file_has("got", "\x1b[2;6R");
        let (mut agent, mut sent) = (server.share(&[]), String::from("\x1b[2;6R"));
        // Only tmux answers.
        std::fs::write(server.show("#{pane_tty}"), "\x1b[6n").unwrap();
        sent += "\x1b[2;6R";
        server.world.file_has("got", &sent);
        for setup in [
            &["select-pane", "-t", "%1"][..],
            &["copy-mode", "-t", "%0"],
            &["copy-mode", "-q", "-t", "%0", ";", "set", "-w", "synchronize-panes", "on"],
        ] {
            tmux.run(setup);
            let state = "#{pane_in_mode} #{pane_active} #{window_layout}";
            let before = server.show(state);
            for text in [
                "select 1;",
                "--help",
                "#{pane_id} $HOME ~ \\ \" ' %1 {a} é漢\t\x01\x7f",
                &"0123456789".repeat(2000),
                "Enter",
            ] {
                agent.call("send", json!({"text": text})).expect("ok");
                sent += &format!("{text}\r");
            }
            server.world.file_has("got", &sent);
            assert_eq!(server.show(state), before);
        }
        agent.call("send_key", json!({"key": "ctrl-space"})).error("unsupported");
        tmux.run(&["set", "-w", "synchronize-panes", "off"]);
        agent.press("ctrl-space");
        tmux.run(&["select-pane", "-d", "-t", "%0"]);
        agent.call("send", json!({"text": "dropped"})).error("denied");
        server.world.file_has("got", sent + "\0");
        server.world.file_has("other", "");
        assert_eq!(tmux.run(&["list-buffers", "-F", "#{buffer_sample}"]), "mine\n");
    });
}

#[test]
fn the_link_changes_nothing_of_the_persons_and_a_call_starts_no_process() {
    with_each_tmux(|server| {
        let tmux = &server.tmux;
        let person = server.attach(&[]);
        person.resize(100, 30);
        server.comes_to("#{window_width}", "100");
        tmux.run(&[
            "new-window",
            ";",
            "split-window",
            ";",
            "copy-mode",
            ";",
            "set-environment",
            "SSH_AUTH_SOCK",
            "/mine",
        ]);
        let state = || {
            tmux.run(&[
                "list-panes",
                "-a",
                "-F",
                "#{window_layout} #{window_active} #{pane_active} #{pane_in_mode}",
                ";",
                "show-environment",
            ])
        };
        let (before, mut agent) = (state(), server.offer(&[]));
        let call = |agent: &mut Agent, tool, mut arguments: serde_json::Value| {
            arguments["session"] = "tmux:%0".into();
            agent.call(tool, arguments)
        };
        call(&mut agent, "run", json!({"command": "true"})).expect("exit 0");
        call(&mut agent, "resize", json!({"cols": 50})).error("denied");
        call(&mut agent, "close", json!({})).error("denied");
        assert_eq!(state(), before);

        // From here on, a tmux that is started only leaves a file.
        let _ = std::fs::remove_file(server.path("bin/tmux"));
        let stand_in = server.world.write("bin/tmux", format!("#!/bin/sh\n>{}", server.path("started").display()));
        std::fs::set_permissions(stand_in, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
        assert_eq!(call(&mut agent, "run", json!({"command": "echo hi"})).whole, "hi\n[exit 0]");
        call(&mut agent, "screen", json!({})).expect("ok");
        assert_eq!(
            (agent.sessions().len(), call(&mut agent, "status", json!({})).json()["attached"].clone()),
            (3, json!(true))
        );
        assert!(!server.path("started").exists());
    });
}

#[test]
fn a_person_with_a_real_client_or_with_cc_and_the_agent_see_each_others_typing() {
    with_each_tmux(|server| {
        let (person, iterm, mut agent) = (server.attach(&[]), server.attach(&["-CC"]), server.share(&[]));
        assert_eq!(agent.output("echo agent$((6*7))", "exit 0"), "agent42");
        [&person, &iterm].iter().for_each(|terminal| terminal.shows("agent42"));
        person.press("echo person$((7*7))\r");
        agent.read_until("^person49");
        iterm.press("send-keys -t %0 'echo iterm$((8*8))' Enter\n");
        agent.read_until("^iterm64");

        let attached = server.world.attach(&[]);
        attached.resize(60, 10);
        attached.press("echo attached$((9*9))\r");
        person.shows("attached81");
        attached.shows("attached81");
        attached.press("\x1da");
        server.comes_to("#{@pairtty-mode} #{pane_width}", "deny 80");
    });
}

#[test]
fn a_pane_can_be_split_resized_moved_and_have_its_clients_detached() {
    with_each_source(|server, _| {
        let mut agent = server.share(&[]);
        for change in [
            "split-window -h -t %0 yes",
            "kill-pane -t %1",
            "resize-window -t %0 -x 50 -y 10",
            "resize-window -t %0 -x 120 -y 40",
            "new-session -d -s other ; new-window -d -t 0: ; join-pane -s %0 -t other:",
            "detach-client -s other",
            "move-window -s %0 -t 0:9",
            "kill-session -t 0",
        ] {
            agent.run("seq 60; printf '%0150d\\n' 0").expect("exit 0");
            server.tmux.run(&change.split(' ').collect::<Vec<_>>());
            if change.starts_with("kill-session") {
                break;
            }
            has_tmuxs_screen(server, &mut agent);
            // tmux tells the tty of a second resize only after a pause.
            until(change, || {
                let size = agent.output("stty size", "exit 0");
                holds(size == server.show("#{pane_height} #{pane_width}"), size)
            });
            assert_eq!(server.tmux.run(&["list-clients", "-F", "#{session_id}"]).trim(), server.show("#{session_id}"));
        }
        agent.call("read", json!({"wait_for": "never"})).expect("ended");
    });
}

#[test]
fn the_end_of_the_pane_or_of_the_server_ends_the_session_and_a_wait() {
    for end in ["kill-pane -t %0", "respawn-pane -k -t %0", "kill-server", "killed"] {
        with_each_tmux(|server| {
            server.tmux.run(&["new-window", "-d"]);
            let mut agent = server.share(&[]);
            agent.leave_running("echo started; sleep 99");
            let waiting = agent.begin("run", json!({}));
            match end {
                "killed" => signal(server.show("#{pid}").parse().unwrap(), Signal::KILL),
                _ => drop(server.tmux.run(&end.split(' ').collect::<Vec<_>>())),
            }
            let reply = agent.finish(waiting);
            assert!(reply.whole.contains("ended"), "{end}: {reply:?}");
            until("the host's end", || {
                holds(server.world.files("sock").is_empty() && server.world.files("lock").is_empty(), ())
            });
            assert!(
                agent
                    .call("read", json!({"tail_lines": 5}))
                    .expect("ended")
                    .notes("unknown")
                    .text()
                    .contains("started")
            );
        });
    }
}

#[test]
fn a_server_that_has_stopped_is_unreachable_and_nothing_is_typed_later() {
    let world = World::new();
    let server = Server::start(&world);
    let (mut agent, pid) = (server.share(&[]), server.show("#{pid}").parse().unwrap());
    agent.run("true").expect("exit 0");
    signal(pid, Signal::STOP);
    agent.run("touch late").error("unreachable");
    signal(pid, Signal::CONT);
    assert_eq!(agent.output("ls late 2>/dev/null", "exit 2"), "");
}

#[test]
fn a_pipe_that_the_person_opens_later_is_theirs_and_the_gap_is_marked() {
    with_each_tmux(|server| {
        let mut agent = server.share(&[]);
        agent.run("true").expect("exit 0");
        server.tmux.run(&["pipe-pane", &format!("cat >{}", server.path("own.log").display())]);
        if server.is_oldest() {
            let last = agent.call("read", json!({"wait_for": "never"})).expect("ended");
            assert!(last.text().contains("only through the pane's one pipe"), "{last:?}");
            server.tmux.enter("echo $((6*7))");
            let own = || std::fs::read_to_string(server.path("own.log")).unwrap_or_default();
            return until("the person's log", || holds(own().contains("42"), own()));
        }
        agent.read_until("pipe was closed");
        assert_eq!(agent.output("echo $((6*7))", "exit 0"), "42");
        server.try_share(&["--stop", "s"]);
        assert!(
            server.show("#{pane_pipe}") == "1"
                && std::fs::read_to_string(server.path("own.log")).unwrap().contains("42")
        );
    });
}

#[test]
fn a_host_that_is_stopped_or_killed_holds_the_pane_up_in_no_way() {
    with_each_source(|server, _| {
        let mut agent = server.share(&[]);
        agent.run("true").expect("exit 0");
        let is_host =
            |pid: &u32| std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.ends_with(b"__host\0"));
        let (host, _person) = (server.world.processes().into_iter().find(is_host).unwrap(), server.attach(&[]));
        for (sent, text) in [(Signal::STOP, "stopped"), (Signal::KILL, "killed")] {
            signal(host, sent);
            server.tmux.enter(&format!("seq 100000; echo {text}$?"));
            server.tmux.shows(&format!("{text}0"));
        }
        assert_eq!(server.share(&[]).output("echo again", "exit 0"), "again");
    });
}

#[test]
fn many_hosts_come_and_go_at_once_and_the_server_survives() {
    with_each_tmux(|server| {
        (1..4).for_each(|_| drop(server.tmux.run(&["new-window", "-d"])));
        std::thread::scope(|scope| {
            for pane in (0..4).map(|id| format!("tmux:%{id}")) {
                let flags = [&[][..], &["--stop"]].into_iter().cycle().take(30);
                scope.spawn(move || {
                    flags.for_each(|flags| assert_eq!(server.try_share(&[flags, &[&pane]].concat()).2, ""))
                });
            }
        });
        server.comes_to("#{session_attached}", "0");
    });
}

#[test]
fn hooking_leaves_nothing_behind_in_any_shell_with_or_without_an_alternate_screen() {
    let ssh = SSH.join(" ");
    for shell in ["bash --norc", "zsh -f", "fish --no-config", "dash", "busybox ash", "mksh", &ssh] {
        for alternate in ["on", "off"] {
            let world = World::new();
            let (_sshd, server) = (shell.starts_with("ssh").then(|| Sshd::start(&world)), Server::start(&world));
            server.tmux.run(&["set", "-gw", "alternate-screen", alternate]);
            server.tmux.enter(&format!("clear; seq 3; PS1='$ ' exec {shell}"));
            let mut agent = server.share(&[]);
            until("its prompt", || holds(server.tmux.screen().starts_with("1\n2\n3\n"), ()));
            agent.sees("prompt");
            agent.call("screen", json!({"idle_ms": 200}));
            let before = server.tmux.screen().trim_end().to_owned();
            assert_eq!(agent.output("echo hi; false", "exit 1"), "hi", "{shell}");
            let expected =
                format!("{before} echo hi; false\nhi\n{}", before.lines().last().unwrap().trim_end_matches('#'));
            until(shell, || {
                let all = server.tmux.screen();
                let is_tidy = all.trim_end().starts_with(expected.split('~').next().unwrap())
                    && all.trim_end().lines().count() == before.lines().count() + 2;
                holds(is_tidy && !all.contains("\\[") && !world.log().contains("__pt"), (alternate, all))
            });
        }
    }
}

#[test]
fn a_pane_that_dies_in_silence_and_remains_on_exit_ends_its_session_in_whichever_window() {
    for moves in [false, true] {
        with_each_tmux(|server| {
            // A window that is renamed for its dead pane would give the news away.
            server.tmux.run(&["set", "-g", "remain-on-exit", "on", ";", "set", "-g", "automatic-rename", "off"]);
            server.tmux.run(&["split-window", "-d"]);
            let mut agent = server.share(&[]);
            if moves {
                server.tmux.run(&["break-pane", "-d", "-s", "%0"]);
            }
            agent.run("true").expect("exit 0");
            // The host learns of this from tmux's next round of subscriptions, after which tmux has no more to tell.
            server.set_mode("deny");
            until("the mode in the audit", || holds(server.world.stored().contains(r#""mode":"deny""#), ()));
            signal(server.show("#{pane_pid}").parse().unwrap(), Signal::KILL);
            until("the host's end", || holds(server.world.files("sock").is_empty(), ()));
            agent.call("read", json!({})).expect(if server.is_oldest() { "ended" } else { "ended 137" });
        });
    }
}
