//! Other machines' sessions, over real ssh.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::{Agent, Lab, PAIRTTY, Reply, Terminal, Tmux, World, holds, until};

fn on(agent: &mut Agent, session: &str, tool: &str, mut arguments: serde_json::Value) -> Reply {
    arguments["session"] = session.into();
    agent.call(tool, arguments)
}

fn names(agent: &mut Agent) -> Vec<String> {
    agent.sessions().iter().map(|session| session["name"].as_str().unwrap().into()).collect()
}

#[test]
fn five_machines_take_one_connection_each_and_each_has_its_own_gate() {
    let lab = Lab::new(5);
    lab.machines[1].world.configure("[policy]\ndeny = ['^uptime']\n");
    let mut idle = lab.desk.agent(&[]);
    assert_eq!((idle.tools().len(), lab.machines[0].logins()), (16, 0));
    let mut agent = lab.agent_with_shells();
    assert_eq!(names(&mut agent), ["m1/s", "m2/s", "m3/s", "m4/s", "m5/s"]);
    assert_eq!(on(&mut agent, "m5/s", "run", json!({"command": "echo $MACHINE"})).expect("exit 0").text(), "m5");
    assert_eq!(on(&mut agent, "m5/s", "status", json!({})).json()["name"], "m5/s");

    let all = on(&mut agent, "*/s", "run", json!({"command": "uptime >/dev/null; test $MACHINE != m4 && echo up"}))
        .expect("partial");
    let heads: Vec<&str> =
        all.lines().into_iter().filter_map(|line| line.strip_prefix("== ")?.split([';', ']']).next()).collect();
    assert_eq!(heads, ["m2/s [policy", "m4/s [exit 1", "m{1,3,5}/s (3) [exit 0"], "{all:?}");
    assert!(lab.machines[1].world.stored().contains(r#""decision":"policy""#) && !lab.desk.stored().contains("uptime"));

    on(&mut agent, "m{1,2}/s", "close", json!({})).expect("ok");
    assert!(on(&mut agent, "m1/s", "read", json!({"grep": "^up$"})).text().ends_with(": up"));
    assert!(on(&mut agent, "m1/x", "read", json!({})).error("no_session").starts_with("on m1: "));
    let mut limited = lab.desk.agent(&["--only", "m[34]/*", "--only", "*"]);
    assert_eq!(names(&mut limited), ["m3/s", "m4/s"]);
    until("one login for each server", || {
        let logins: Vec<usize> = lab.machines.iter().map(|machine| machine.logins()).collect();
        holds(logins == [2; 5], logins)
    });
    drop(limited);
    on(&mut agent, "*/*", "close", json!({})).expect("ok").notes("3 sessions");
    drop((agent, idle));
    lab.machines.iter().for_each(|machine| {
        until("no relay", || {
            holds(
                machine.world.files("sock").is_empty() && machine.world.processes().len() <= 2,
                machine.world.processes(),
            )
        })
    });
}

#[test]
fn a_cut_connection_loses_nothing_and_types_nothing_twice() {
    let lab = Lab::new(1);
    let (machine, mut agent) = (&lab.machines[0], lab.agent_with_shells());
    let command = format!("echo once >>ran; echo first; {}; echo second", World::GATE);
    assert_eq!(on(&mut agent, "m1/s", "run", json!({"command": command, "wait_for": "^first"})).text(), "first");
    // Each cut has a call of its own, since a call connects again only once, and a login can take any time.
    machine.cut();
    assert_eq!(on(&mut agent, "m1/s", "status", json!({})).json()["name"], "m1/s");
    let waiting = agent.begin("run", json!({"session": "m1/s"}));
    agent.only_waits(waiting, Some("m1/s"));
    machine.cut();
    machine.world.open_gate();
    assert_eq!(agent.finish(waiting).expect("exit 0").text(), "second");

    on(&mut agent, "m1/s", "read", json!({}));
    let text = format!("echo twice >>ran; {}; echo do$((1))ne", World::GATE);
    let waiting = agent.begin("send", json!({"session": "m1/s", "text": text, "wait_for": "^do1ne"}));
    machine.world.file_has("ran", "once\ntwice\n");
    agent.only_waits(waiting, Some("m1/s"));
    machine.cut();
    machine.world.open_gate();
    assert!(!agent.finish(waiting).expect("matched").text().contains("second"));

    // In the middle of the typing itself.
    on(&mut agent, "m1/s", "run", json!({"command": "stty raw; echo started; sleep 600", "wait_for": "started"}));
    let typing = agent.begin("send", json!({"session": "m1/s", "text": "x".repeat(500_000)}));
    until("its start", || holds(machine.world.cli(&["screen", "s"]).1.contains("xxx"), ()));
    machine.cut();
    assert!(agent.finish(typing).error("unreachable").contains("whether the input was typed is unknown"));
    until("the audit", || holds(machine.world.stored().matches(r#""decision":"cancelled""#).count() == 1, ()));
    machine.world.file_has("ran", "once\ntwice\n");
}

#[test]
fn a_machine_that_stops_answering_fails_no_other_and_is_reached_again() {
    let lab = Lab::new(2);
    let mut agent = lab.agent_with_shells();
    lab.machines[1].fall_silent();
    let stuck = agent.begin("send", json!({"session": "m2/s", "text": "touch typed", "timeout_ms": 1000}));
    assert_eq!(on(&mut agent, "m1/s", "run", json!({"command": "echo hi"})).text(), "hi");
    assert!(agent.unclaimed.iter().all(|message| message["id"] != stuck));
    let listing = agent.call("list_sessions", json!({})).json();
    assert!(
        listing["sessions"][0]["name"] == "m1/s" && listing["remote_note"].as_str().unwrap().contains("m2 "),
        "{listing}"
    );
    let all = on(&mut agent, "*/s", "run", json!({"command": "echo hi"}));
    assert!(all.text().contains("== m1/s") && all.text().contains("== m2/"), "{all:?}");
    lab.machines[1].come_back();
    let stuck = agent.finish(stuck);
    until("its return", || holds(names(&mut agent).len() == 2, ()));
    on(&mut agent, "m2/s", "run", json!({"command": "true"})).expect("exit 0");
    assert_eq!(lab.machines[1].world.path("typed").exists(), !stuck.is_error, "{stuck:?}");
}

#[test]
fn each_way_to_fail_has_its_own_message_and_no_name_becomes_syntax() {
    let lab = Lab::new(1);
    let (desk, machine) = (&lab.desk, &lab.machines[0]);
    let fails = |words: &[&str], part: &str| {
        let (code, _, error) = desk.cli(words);
        assert!(code != 0 && error.contains(part), "{error}");
    };
    fails(&["read", "m9/s"], "not a machine that the person has named with --remote; these are: m1");
    for name in ["-oProxyCommand=touch x/s", "m1/$(touch x)", "m1/a;b", "m1/m1/s"] {
        fails(&["read", "--", name], "no_session: ");
        fails(&["spawn", &format!("--name={name}")], "bad_argument: ");
    }
    fails(&["ls", "--remote=-oProxyCommand=x"], "--remote: ");
    assert_eq!(machine.logins(), 0);
    fails(&["log", "m1/$(touch x)"], "is not a session name");
    assert!(!machine.world.path("x").exists() && !desk.path("x").exists());

    fails(&["read", "off/s", "--remote", "m1", "--remote", "off"], "Connection refused");
    fails(&["read", "m1/s", "--ssh-command", "no-such-ssh"], "--ssh-command");
    fails(&["read", "m1/s", "--remote-program", "~/nowhere/pairtty"], "install pairtty there");
    for (script, part) in [
        (r#"echo; echo '{"pairtty_relay":999,"version":"9.0.0"}'; cat"#, "unsupported: m1 has pairtty 9.0.0"),
        (r#"echo "error: unrecognized subcommand 'relay'" >&2; exit 2"#, "unrecognized subcommand 'relay'"),
    ] {
        let other = machine.world.write("bin/other", format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(other, PermissionsExt::from_mode(0o755)).unwrap();
        fails(&["read", "m1/s", "--remote-program", "other"], part);
    }
    assert!(
        desk.command(&["ssh-keygen", "-q", "-p", "-N", "a passphrase", "-f", "user_key"])
            .output()
            .unwrap()
            .status
            .success()
    );
    fails(&["read", "m1/s"], "no ssh agent is in reach");
    desk.write("known_hosts", "");
    // With a terminal, on which ssh would ask.
    let mut terminal = Terminal::start(desk, &[PAIRTTY, "read", "m1/s"]);
    assert_eq!(terminal.exit_code(), Some(125));
    terminal.shows("a host key that isn't known");
}

#[test]
fn the_person_attaches_approves_and_tightens_from_afar_and_panes_are_offered() {
    let lab = Lab::new(2);
    let (desk, mut agent) = (&lab.desk, lab.agent_with_shells());
    let (code, said, _) = desk.cli(&["mode", "m*/s", "ask"]);
    assert!(
        code == 0
            && ["m1/", "m2/"]
                .iter()
                .all(|host| said.lines().any(|line| line.starts_with(host) && line.ends_with("s: ask"))),
        "{said}"
    );
    let mut terminal = Terminal::start(desk, &[PAIRTTY, "attach", "m2/s"]);
    terminal.shows("$ ");
    let asking = agent.begin("run", json!({"session": "m2/s", "command": "echo on-$MACHINE"}));
    terminal.answer(&lab.machines[1].world, "echo on-$MACHINE", 'y');
    assert_eq!(agent.finish(asking).text(), "on-m2");
    terminal.press("\x1dd");
    assert_eq!(terminal.exit_code(), Some(0));
    until("the log", || holds(desk.cli(&["log", "m2/s"]).1.contains("\non-m2\n"), ()));
    let within = agent.call("spawn", json!({"command": "pairtty attach m1/s", "wait_for": "denied"}));
    within.expect("matched");

    let far = &lab.machines[0].world;
    let tmux = Tmux::at(far, "tmux");
    tmux.run(&["-f", "/dev/null", "new-session", "-d", "bash --norc"]);
    far.configure(&format!("tmux-socket = '{}'\n", far.path("tmux").display()));
    on(&mut agent, "m1/tmux:%0", "read", json!({})).error("no_session");
    let socket = desk.path("no-tmux").display().to_string();
    let mut agent = desk.agent(&["--tmux", "--tmux-socket", &socket, "--remote", "m1"]);
    assert_eq!(names(&mut agent), ["m1/s", "m1/tmux:%0"]);
    assert_eq!(on(&mut agent, "m1/tmux:%0", "run", json!({"command": "echo in a pane"})).text(), "in a pane");
}
