//! The library, through its examples and from this test program.

use std::path::Path;

use pairtty::{Pairtty, Status};
use serde_json::json;

use crate::harness::{Agent, BASH, PAIRTTY, Terminal, World, holds, until};

/// `cargo test` builds the examples beside the program.
fn example(name: &str) -> String {
    Path::new(PAIRTTY).with_file_name("examples").join(name).display().to_string()
}

#[test]
fn a_program_starts_finds_and_drives_a_session_with_no_pairtty_installed() {
    let world = World::new();
    let output = world.command(&[&example("drive")]).env("PATH", "/usr/bin:/bin").output().unwrap();
    let expected = "sh is in state prompt\ncd /; pwd gave \"/\" and 0\nls no-such-file 2>/dev/null gave \"\" and 2\n";
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{output:?}");
    world.is_left_empty();
}

#[test]
fn a_program_wraps_a_command_and_goes_on_afterwards() {
    let world = World::new();
    let mut terminal = Terminal::start(&world, &[&[example("share").as_str()], BASH].concat());
    terminal.shows("$ ");
    assert_eq!(world.cli(&["run", "shared", "echo $((6*7))"]).1, "42\n");
    terminal.press("pairtty attach shared; exit 4\r");
    assert_eq!(terminal.exit_code(), Some(0));
    let text = terminal.text();
    assert!(
        terminal.is_restored() && text.contains("denied") && text.ends_with("It ended with status 4.\r\n"),
        "{text}"
    );
    world.is_left_empty();
}

#[test]
fn a_program_serves_mcp_and_says_that_its_sessions_end_with_it() {
    let world = World::new();
    let mut agent = Agent::start(world.command(&[&example("server")]));
    agent
        .call("spawn", json!({"name": "lab1", "command": "echo up; cat", "wait_for": "up"}))
        .notes("ends when this program does");
    assert_eq!(world.cli(&["read", "lab1"]).1, "up\n");
    drop(agent.child.stdin.take());
    until("the end of its session", || holds(world.processes().is_empty() && world.cli(&["ls"]).1.is_empty(), ()));
}

#[test]
fn with_a_host_program_a_session_outlives_the_handle_and_errors_have_codes() {
    let world = World::new();
    let builder = Pairtty::builder().home(world.path(".pairtty"));
    world.write(
        "host",
        format!(
            "#!/bin/sh\nexec env -i HOME={} SHELL=/bin/sh {PAIRTTY} \"$@\"\n",
            world.path("").components().as_path().display()
        ),
    );
    assert!(world.command(&["chmod", "+x", "host"]).status().unwrap().success());
    let pairtty = builder.clone().host_program(world.path("host")).build().unwrap();
    pairtty.spawn("echo up; cat").name("s").start().unwrap();
    drop(pairtty);

    let pairtty = builder.clone().build().unwrap();
    let session = pairtty.session("s").unwrap();
    assert_eq!(session.read().wait_for("up").call().unwrap().status, Status::Matched);
    assert_ne!(crate::harness::parent(session.status().unwrap().pid.unwrap()), std::process::id());
    assert!(session.screen().with("image", true).call().unwrap().png.unwrap().starts_with(b"\x89PNG"));
    assert_eq!(session.click("up").call().unwrap_err().code(), "unsupported");
    let code = |error: pairtty::Error| error.code();
    assert_eq!(session.close().wait_for("x").call().map_err(code).unwrap_err(), "bad_argument");
    assert_eq!(pairtty.session("t").map_err(code).unwrap_err(), "no_session");
    assert_eq!(builder.clone().setting("nope", "1").build().map_err(code).unwrap_err(), "bad_argument");
    let stranger = builder.host_program("true").build().unwrap();
    assert!(stranger.spawn("cat").start().unwrap_err().message().contains("check that it is pairtty"));
    session.close().call().unwrap();
    assert_eq!(session.status().unwrap().exit_code, Some(129));
    let failed = pairtty.history().with("failed", true).call().unwrap().text;
    assert!(failed.contains("[exit 129;") && failed.ends_with("echo up; cat"), "{failed}");
}
