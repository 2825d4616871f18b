//! Ends, orphans and lost sessions.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Agent, BASH, PAIRTTY, Terminal, World, exit_of, holds, signal, stopped, until};

#[test]
fn the_last_output_and_the_status_arrive_and_can_be_read_afterwards() {
    let world = World::new();
    let mut terminal = world.script(&format!("{}; printf %06000d 0; trap '' HUP; sleep 99 & exit 3", World::GATE));
    let mut agent = world.agent(&[]);
    let call = agent.begin("read", json!({"wait_for": "never"}));
    agent.is_waiting(call);
    world.open_gate();
    assert_eq!(agent.finish(call).expect("ended 3").text(), "0".repeat(6000));
    assert_eq!((terminal.exit_code(), terminal.text()), (Some(3), "0".repeat(6000)));

    assert_eq!(agent.call("read", json!({})).whole, "[ended 3; nothing new]");
    let mut late = world.agent(&[]);
    assert_eq!(late.call("read", json!({"wait_for": "never"})).expect("ended 3").text(), "0".repeat(6000));
    assert_eq!(late.call("screen", json!({})).expect("ended 3").lines().len(), 24);
    late.call("send", json!({"text": "x"})).error("ended");
    assert!(late.sessions().is_empty());

    let _again = world.script("echo again; sleep 99");
    let again = agent.read_until("again");
    assert!(again.text() == "again" && again.has_note("new session"), "{again:?}");
}

#[test]
fn a_stopped_agent_holds_nothing_up() {
    let world = World::new();
    let mut terminal = world.script(&format!("{}; seq 1000000", World::GATE));
    let mut agent = world.agent(&[]);
    let call = agent.begin("read", json!({"wait_for": "^500000$"}));
    agent.only_waits(call, None);
    signal(agent.child.id(), Signal::STOP);
    stopped(agent.child.id());
    world.open_gate();
    assert_eq!(terminal.exit_code(), Some(0));
    assert!(terminal.text() == (1..=1_000_000).map(|n| format!("{n}\r\n")).collect::<String>());
    signal(agent.child.id(), Signal::CONT);
    let late = agent.finish(call).expect("matched");
    assert!(late.text().ends_with("\n1000000") && late.has_note("ended 0"), "{late:?}");
}

#[test]
fn closing_the_terminal_and_the_servers_stdin_leaves_nothing() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.send_until("sleep 99 & sh -c 'echo running; sleep 99'", "^running");
    let call = agent.begin("read", json!({"wait_for": "never", "timeout_ms": 600_000}));
    agent.is_waiting(call);
    drop(agent.child.stdin.take());
    assert!(exit_of(&mut agent.child).success());
    assert_eq!(exit_of(&mut terminal.close()).code(), Some(129));
    world.is_left_empty();
    world.agent(&[]).call("read", json!({})).expect("ended 129");
}

#[test]
fn a_command_that_ignores_the_hang_up_has_no_status() {
    let world = World::new();
    let terminal = world.script("trap '' HUP; echo ready; sleep 99");
    terminal.shows("ready");
    exit_of(&mut terminal.close());
    until("the socket's removal", || holds(world.files("sock").is_empty(), ()));
    assert!(world.agent(&[]).call("read", json!({})).expect("ended").has_note("unknown"));
}

#[test]
fn a_killed_host_frees_its_name() {
    let world = World::new();
    let (mut terminal, mut agent) = world.shell(BASH);
    signal(agent.host(), Signal::KILL);
    terminal.exit_code();
    let (mut terminal, _) = world.shell(BASH);
    signal(agent.host(), Signal::KILL);
    terminal.exit_code();
    assert!(agent.sessions().is_empty() && world.files("sock").is_empty());
    agent.call("read", json!({})).error("no_session");
}

#[test]
fn of_many_that_start_with_one_name_one_wins_and_the_nameless_are_numbered() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    let start = |name: &[&str]| Terminal::start(&world, &[&[PAIRTTY, "wrap"], name, &["cat"]].concat());
    let mut terminals: Vec<Terminal> = (0..6).map(|_| start(&["-n", "s"])).collect();
    terminals.iter().for_each(|terminal| terminal.shows("pairtty: "));
    terminals.retain_mut(|terminal| !(terminal.text().contains("name_taken") && terminal.exit_code() == Some(125)));
    assert_eq!(terminals.len(), 1);
    terminals.extend((0..2).map(|_| start(&[])).inspect(|terminal| terminal.shows("sharing")));
    assert_eq!(
        agent.sessions().iter().map(|session| session["name"].clone()).collect::<Vec<_>>(),
        ["cat", "cat-2", "s"]
    );
    assert!(agent.call("read", json!({"session": "ca"})).error("no_session").ends_with("cat, cat-2, s"));
}

#[test]
fn a_stopped_host_is_unreachable_and_listing_goes_on() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let host = agent.host();
    let other = Terminal::start(&world, &[PAIRTTY, "wrap", "-n", "t", "cat"]);
    other.shows("sharing");
    signal(host, Signal::STOP);
    stopped(host);
    let refused = agent.begin("send", json!({"text": "echo typed"}));
    let sessions = agent.sessions();
    assert_eq!((&sessions[0]["state"], &sessions[1]["name"]), (&json!("unreachable"), &json!("t")));
    agent.finish(refused).error("unreachable");
    signal(host, Signal::CONT);
    assert_eq!(agent.command("echo back").lines(), ["echo back", "back", "$ "]);
}

#[test]
fn a_deep_home_folder_works() {
    let world = World::new();
    let home = world.path(&"deep/".repeat(40)).display().to_string();
    let _terminal = world.wrap(&["--home", &home, "sh", "-c", "echo here; cat"]);
    assert_eq!(world.agent(&["--home", &home]).read_until("here").text(), "here");
    assert!(std::path::Path::new(&home).join("sock/s.sock").exists());
}

#[test]
fn a_server_with_only_home_set_finds_the_session_with_cottys_fields() {
    let world = World::new();
    let mut command = world.command(&[PAIRTTY, "mcp"]);
    command.env_clear().env("HOME", world.path("").components().as_path());
    let mut agent = Agent::start(command);
    let empty = agent.call("list_sessions", json!({})).whole;
    assert!(empty.contains(".pairtty/sock") && empty.contains("pairtty wrap"), "{empty}");

    let script = r"printf '\e]0;a title\a'; echo $$; cat";
    let terminal = world.script(script);
    terminal.shows("\n");
    let pid = agent.read_until(r"\d").text().to_owned();
    agent.sees("question");
    let mut session = agent.sessions().remove(0);
    assert!(
        session["started_at"].take().as_str().unwrap().parse::<jiff::Timestamp>().is_ok()
            && session["id"].take().is_string()
    );
    let expected = json!({
        "name": "s", "id": null, "command": ["bash", "-c", script], "pid": pid.parse::<u32>().unwrap(), "started_at": null,
        "agent_input": true, "mode": "guard", "kind": "pty", "state": "question", "attached": true, "title": "a title", "last_line": pid,
    });
    assert_eq!(session, expected);
}

#[test]
fn a_server_is_not_offered_the_session_that_it_runs_in() {
    let world = World::new();
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let call = |id, tool, arguments| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments, "_meta": meta}});
    world.write(
        "calls",
        format!("{}\n{}\n", call(1, "list_sessions", json!({})), call(2, "send", json!({"session": "s", "text": "x"}))),
    );
    let terminal = world.script(r#"{ cat calls; sleep 99; } | env -i HOME="$HOME" "$(command -v pairtty)" mcp"#);
    terminal.shows(r#"{\"sessions\":[]"#);
    terminal.shows("no_session: s is the session that you are running in");
}

#[test]
fn everything_is_the_owners_alone_whatever_the_umask() {
    let world = World::new();
    let terminal = Terminal::start(&world, &["sh", "-c", "umask 0; pairtty wrap -n old true; pairtty wrap -n s cat"]);
    terminal.shows("sharing s");
    let files = ["sock", "lock", "log", "ended"].map(|folder| format!("{folder}/{}", world.files(folder)[0]));
    for path in files.iter().map(String::as_str).chain(["", "sock", "lock", "log", "ended"]) {
        assert_eq!(world.path(".pairtty").join(path).metadata().unwrap().permissions().mode() & 0o077, 0, "{path}");
    }
}

#[test]
fn a_host_that_has_yet_to_listen_is_not_called_unreachable() {
    let world = World::new();
    let (_terminal, mut agent) = (world.wrap(BASH), world.agent(&[]));
    let (socket, aside) = (world.path(".pairtty/sock/s.sock"), world.path("aside"));
    std::fs::rename(&socket, &aside).unwrap();
    drop(std::os::unix::net::UnixListener::bind(&socket).unwrap());
    let listing = agent.begin("list_sessions", json!({}));
    agent.ping();
    std::fs::rename(&aside, &socket).unwrap();
    let listing = agent.finish(listing).json();
    assert!(listing["sessions"][0]["pid"].is_u64(), "{listing}");
}
