//! Bad settings are refused before anything starts, and cotty's work.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::{Agent, PAIRTTY, Terminal, World};

#[test]
fn a_bad_setting_is_named_and_nothing_starts() {
    let world = World::new();
    let refused = |variables: &[(&str, &str)], flags: &[&str], named: &str| {
        let words = [&[PAIRTTY, "wrap"], flags, &["touch", "started"]].concat();
        let output = world.command(&words).envs(variables.iter().copied()).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains(named), "{output:?}");
        assert!(!world.path("started").exists());
    };
    refused(&[], &["-n", "../x"], "\"../x\" is not a session name");
    refused(&[], &["-n", "-x"], "\"-x\" is not a session name");
    refused(&[], &["--buffer-size", "lots"], "--buffer-size: \"lots\"");
    refused(&[], &["--prefix", "ctrl-nope"], "--prefix: \"ctrl-nope\"");
    refused(&[], &["--bufer-size", "1K"], "--bufer-size");
    refused(&[("COTTY_TIMEOUT", "5")], &[], "COTTY_TIMEOUT: \"5\"");
    world.write(".pairtty/config.toml", "\nlog_max = \"big\"\n");
    refused(&[], &[], "config.toml, line 2: log_max: \"big\"");
}

#[test]
fn a_home_folder_that_others_can_write_is_refused() {
    let world = World::new();
    std::fs::create_dir(world.path("open")).unwrap();
    std::fs::set_permissions(world.path("open"), std::fs::Permissions::from_mode(0o777)).unwrap();
    for command in ["wrap", "mcp"] {
        let output = world.command(&[PAIRTTY, "--home", "open", command]).output().unwrap();
        assert!(
            output.status.code() == Some(125) && String::from_utf8_lossy(&output.stderr).contains("chmod 700"),
            "{output:?}"
        );
    }
}

#[test]
fn cottys_variables_and_the_file_are_used() {
    let world = World::new();
    let terminal =
        Terminal::start(&world, &["env", "COTTY_HOME=cotty", PAIRTTY, "wrap", "-n", "s", "sh", "-c", "seq 9; cat"]);
    terminal.shows("9");
    world.write("cotty/config.toml", "timeout = \"20ms\"\ntail_lines = 7\n");
    let mut command = world.command(&[PAIRTTY, "mcp"]);
    command.envs([("COTTY_HOME", "~/cotty"), ("COTTY_TAIL_LINES", "2")]);
    world.agent(&["--home", "cotty", "--timeout", "30s"]).read_until("9");
    assert_eq!(Agent::start(command).call("read", json!({"wait_for": "never"})).expect("timeout").lines(), ["8", "9"]);
}

#[test]
fn what_cotty_was_told_to_hide_and_to_deny_stays_so() {
    let world = World::new();
    let script = "echo 'a hunter.2 b pin=(12) c tulip hunterX2'; cat";
    world.write("script", script);
    let variables = ["env", "COTTY_READ_ONLY=true", "COTTY_REDACT=hunter.2\r\n/pin=\\((\\d)+./\n"];
    let wrap = [PAIRTTY, "wrap", "-n", "s", "--redact", "tulip", "sh", "script"];
    let terminal = Terminal::start(&world, &[&variables[..], &wrap].concat());
    terminal.shows("a hunter.2 b pin=(12) c tulip");
    let mut agent = world.agent(&[]);
    let read = agent.read_until("hunterX2");
    assert!(["hunter.2", "pin", "12", "tulip"].iter().all(|secret| !read.text().contains(secret)), "{read:?}");
    agent.call("send", json!({"text": "x"})).error("denied");
    for flags in [["--redact", "/(/", "-r"], ["--redact", "x", "--no-mask"]] {
        assert_eq!(world.cli(&[&["wrap"], &flags[..], &["true"]].concat()).0, 2);
    }
}
