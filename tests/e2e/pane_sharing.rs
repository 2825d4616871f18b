//! Which panes an agent is given, and that sharing leaves a pane as it was.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::{Server, World, holds, until, with_each_tmux};

const UNTOUCHED: &str = "#{pane_pipe}#{@pairtty-mode}#{@pairtty-name} #{session_attached}";

#[test]
fn a_pane_is_shared_from_within_and_is_left_as_it_was() {
    with_each_tmux(|server| {
        let (tmux, mut agent) = (&server.tmux, server.world.agent(&[]));
        assert!(agent.sessions().is_empty());
        assert!(agent.call("read", json!({"session": "tmux:%0"})).error("no_session").contains("pairtty share"));
        tmux.enter("kept=yes; pairtty share; pairtty ls; pairtty share -n other; echo done$?");
        tmux.shows("done125");
        let screen = tmux.screen();
        assert!(
            screen.contains("sharing 0:0.0 as bash, mode guard") && screen.contains("other than the one"),
            "{screen}"
        );
        assert_eq!(agent.sessions()[0]["kind"], "tmux");
        assert_eq!(
            agent.call("run", json!({"session": "bash", "command": "echo $kept"})).expect("exit 0").text(),
            "yes"
        );
        assert_eq!(server.show("#{@pairtty-name} #{@pairtty-mode}"), "bash guard");

        tmux.enter("pairtty share --stop");
        tmux.shows("bash is no longer shared");
        server.comes_to(UNTOUCHED, "0 0");
        tmux.enter("echo later$kept");
        tmux.shows("lateryes");
        let last = agent.call("read", json!({"session": "bash"})).expect("ended");
        assert!(
            last.text().ends_with("the terminal itself goes on]") && !server.world.stored().contains("later"),
            "{last:?}"
        );
        assert_eq!(server.try_share(&["--stop", "tmux:%0"]).0, 125);
        until("nothing of the host", || {
            holds(server.world.files("sock").is_empty() && server.world.files("lock").is_empty(), ())
        });
    });
}

#[test]
fn a_target_is_taken_as_tmux_takes_it_and_a_wrong_one_shares_nothing() {
    with_each_tmux(|server| {
        server.tmux.run(&["new-window", "-d", "-n", "logs", "echo up; cat"]);
        until("cat", || holds(server.tmux.run(&["capture-pane", "-p", "-t", "%1"]).contains("up"), ()));
        for (target, code) in [("tmux:%9", 125), ("tmux:nowhere:1", 125), ("tmux:0:7", 125), ("%0", 2), ("tmux:", 2)] {
            assert_eq!(server.try_share(&[target]).0, code, "{target}");
        }
        assert!(server.try_share(&[]).2.contains("not a tmux pane") && server.world.files("sock").is_empty());
        assert!(server.try_share(&["--mode", "ask", "tmux:0:logs"]).1.contains("sharing 0:1.0 as cat, mode ask"));
        assert!(server.try_share(&["tmux:%1"]).1.contains("as cat, mode ask"));

        let mut agent = server.world.agent(&[]);
        agent.spawn(&format!("pairtty share --tmux-socket {} tmux:%0; cat", server.socket), "denied: ");
        assert_eq!(server.try_share(&["--stop", "s"]).0, 125);
        assert_eq!((server.try_share(&["--stop", "cat"]).0, agent.sessions().len()), (0, 1));
    });
}

#[test]
fn every_pane_is_offered_on_request_and_gets_one_host_when_it_is_first_used() {
    with_each_tmux(|server| {
        server.tmux.run(&["split-window", "-d", ";", "new-session", "-d", "-s", "work"]);
        server.tmux.run(&["select-pane", "-t", "%1", "-T", "TOKEN=hunter2\n"]);
        let (mut agent, mut other) = (server.offer(&[]), server.offer(&[]));
        let listed: Vec<String> =
            agent.sessions().iter().map(|pane| format!("{} {}", pane["name"], pane["place"])).collect();
        assert_eq!(listed, [r#""tmux:%0" "0:0.0""#, r#""tmux:%1" "0:0.1""#, r#""tmux:%2" "work:0.0""#]);
        assert!(server.world.files("sock").is_empty() && server.show(UNTOUCHED) == "0 0");

        let calls = [&mut agent, &mut other]
            .map(|agent| (agent.begin("read", json!({"session": "tmux:%2", "wait_for": r"\$ $"})), agent));
        calls.into_iter().for_each(|(call, agent)| drop(agent.finish(call).expect("matched")));
        assert_eq!(agent.call("run", json!({"session": "tmux:%2", "command": "echo $TMUX_PANE"})).text(), "%2");
        assert!(
            agent.call("read", json!({"session": "tmux:%7"})).error("no_session").contains("tmux:%0, tmux:%1, tmux:%2")
        );
        let [socket] = &server.world.files("sock")[..] else { panic!() };

        let mut plain = server.world.agent(&[]);
        assert!(plain.sessions().is_empty());
        plain.call("read", json!({"session": "tmux:%2"})).error("no_session");
        let address = format!("unix:{}", server.path(".pairtty/sock").join(socket).display());
        server.world.agent(&["--dialect", "socket-pty"]).call("read", json!({"address": address})).error("no_session");
        assert_eq!(server.offer(&["--only", "tmux:%1"]).sessions().len(), 1);
        assert!(server.world.cli(&["log", "tmux:%2"]).1.contains("\n%2\n"));
        assert_eq!(server.world.cli(&["mode", "*", "ask"]).1, "tmux:%2: ask\n");

        assert!(server.try_share(&["-n", "s", "tmux:work:"]).1.contains("as s, mode ask"));
        assert_eq!(
            agent.sessions().iter().map(|pane| pane["name"].as_str().unwrap()).collect::<Vec<_>>(),
            ["s", "tmux:%0", "tmux:%1"]
        );
        assert_eq!(agent.call("status", json!({"session": "tmux:%2"})).json()["name"], "s");
        assert_eq!(server.world.cli(&["mode", "*", "deny"]).1, "s: deny\n");
    });
}

#[test]
fn a_server_is_never_offered_the_pane_that_it_runs_in() {
    let world = World::new();
    let server = Server::start(&world);
    server.tmux.run(&["new-window", "-d"]);
    server.tmux.enter("pairtty ls --tmux --json >listed; pairtty read --tmux tmux:%0; echo code$?");
    server.tmux.shows("code125");
    let listed = std::fs::read_to_string(world.path("listed")).unwrap();
    assert!(
        listed.contains("tmux:%1")
            && !listed.contains("tmux:%0")
            && server.tmux.screen().contains("you are running in")
    );
}

#[test]
fn an_offered_panes_host_leaves_when_no_agent_is_there_unless_its_mode_was_changed() {
    let world = World::new();
    let server = Server::start(&world);
    server.tmux.run(&["new-window", "-d"]);
    let mut agent = server.offer(&["--leave-after", "50ms"]);
    for pane in ["tmux:%1", "tmux:%0"] {
        agent.call("read", json!({"session": pane})).expect("ok");
    }
    server.tmux.run(&["set", "-p", "-t", "%1", "@pairtty-mode", "ask"]);
    agent.child.kill().and_then(|()| agent.child.wait()).unwrap();
    server.comes_to(UNTOUCHED, "0 1");
    until("one host", || {
        holds(world.files("sock").len() == 1 && world.files("sock")[0].contains("%1"), world.files("sock"))
    });
}

#[test]
fn a_missing_or_old_tmux_and_a_missing_server_are_each_named() {
    let world = World::new();
    let socket = world.path("none").display().to_string();
    let share = ["share", "--tmux-socket", &socket, "tmux:%0"];
    assert!(world.cli(&share).2.contains("no tmux server is running at") && !world.path("none").exists());
    let listing = world.agent(&["--tmux", "--tmux-socket", &socket]).call("list_sessions", json!({})).json();
    assert!(listing["tmux_note"].as_str().unwrap().contains("no tmux server"));

    let without =
        world.command(&[&[crate::harness::PAIRTTY], &share[..]].concat()).env("PATH", "/nowhere").output().unwrap();
    assert!(String::from_utf8(without.stderr).unwrap().contains("unsupported: tmux is not in PATH"));
    let old = world.write(
        "bin/tmux",
        "#!/bin/sh\n[ \"$1\" = -V ] && exec echo tmux 3.1c\necho 'tmux: unknown option -- N' >&2; exit 1",
    );
    std::fs::set_permissions(old, PermissionsExt::from_mode(0o700)).unwrap();
    assert!(world.cli(&share).2.contains("this is tmux 3.1, and panes can be shared from 3.2 on"));
}

#[test]
fn the_lines_of_tmux_conf_in_the_manual_work() {
    with_each_tmux(|server| {
        let manual = include_str!("../../docs/tmux.md");
        let lines = manual.split("```tmux\n").nth(1).unwrap().split("```").next().unwrap();
        server.tmux.run(&[
            "source-file",
            &server.world.write("keys.conf", lines).display().to_string(),
            ";",
            "set",
            "-g",
            "status",
            "on",
        ]);
        server.tmux.run(&["split-window"]);
        let (person, mut agent) = (server.attach_within(), server.world.agent(&[]));
        person.press(&["C-b", "A", "s"]);
        until("the sharing", || holds(agent.sessions().len() == 1, ()));
        assert_eq!(
            agent.sessions()[0]["pid"].to_string(),
            server.tmux.run(&["display", "-p", "-t", "%1", "#{pane_pid}"]).trim()
        );
        for (key, mode) in [("c", "ask"), ("a", "deny"), ("p", "private"), ("o", "allow")] {
            person.press(&["C-b", "A", key]);
            agent.is_in(mode);
            person.shows(&format!("[bash: {mode}]"));
        }
        person.press(&["C-b", "A", "x"]);
        until("its end", || holds(agent.sessions().is_empty(), ()));
        assert_eq!(server.tmux.run(&["display", "-p", "-t", "%1", "#{pane_in_mode}"]), "0\n");
    });
}
