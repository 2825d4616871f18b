//! What a shell's start-up leaves around it: helper processes, and variables that name its terminal.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::{BASH, PAIRTTY, Terminal, World, holds, until};

/// Puts a `python3` first on `PATH` that never ends, and gives a wait for its start.
fn lasting_python(world: &World) -> impl Fn() {
    let path = world.write("bin/python3", "#!/bin/sh\n: >~/python-started\nsleep 999\n");
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    world.write(".profile", "PATH=~/bin:$PATH\n");
    || until("python3", || holds(world.path("python-started").exists(), ()))
}

#[test]
fn fish_gives_codes_while_python_builds_its_completions() {
    let world = World::new();
    let (has_started, mut agent) = (lasting_python(&world), world.agent(&[]));
    agent.spawn("fish", "[#>] $");
    has_started();
    assert_eq!(agent.output("echo hi; false", "exit 1"), "hi");
}

#[test]
fn a_shell_with_a_helper_in_its_own_job_gives_codes() {
    let world = World::new();
    let (has_started, mut agent) = (lasting_python(&world), world.agent(&[]));
    world.write("rc", "exec 7< <(python3)\nPS1='box> '\n");
    agent.spawn("bash --rcfile rc", "box> $");
    has_started();
    assert_eq!(agent.output("echo hi; false", "exit 1"), "hi");
}

#[test]
fn a_repl_that_a_start_up_file_runs_is_not_taken_for_the_shell() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    world.write("rc", "python3 -q\n");
    agent.spawn("bash --rcfile rc", ">>> $");
    assert_eq!(agent.call("run", json!({"command": "6 * 7"})).expect("prompt").text(), "42");
}

#[test]
fn variables_that_mean_my_terminal_name_the_programs_own() {
    let world = World::new();
    let report = r#"for v in "$GPG_TTY" "$TTY" "$SSH_TTY"; do case $v in "$(tty)") echo own;; "$OUTER") echo outer;; *) echo "$v";; esac; done >report"#;
    world.write("report.sh", report);
    let wrap = format!("{PAIRTTY} wrap -q {} report.sh", BASH.join(" "));
    for (start, expected) in [
        ("GPG_TTY=$OUTER TTY=$OUTER SSH_TTY=$OUTER", "own\nown\nouter\n"),
        ("GPG_TTY=/dev/tty TTY='not a tty'", "/dev/tty\nnot a tty\n\n"),
        // The person's keys then stay with the outer one.
        ("true | GPG_TTY=$OUTER", "outer\n\n\n"),
    ] {
        let mut terminal = Terminal::start(&world, &["sh", "-c", &format!("export OUTER=$(tty); {start} {wrap}")]);
        assert_eq!(terminal.exit_code(), Some(0));
        assert_eq!(std::fs::read_to_string(world.path("report")).unwrap(), expected, "{start}");
    }
}
