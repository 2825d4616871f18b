//! What one command of a script knows of those before it, without `--reader`.

use crate::harness::{BASH, World, holds, until};

#[test]
fn a_wait_after_a_send_covers_only_what_follows_its_echo() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.output("echo last build passed", "exit 0");
    assert_eq!(world.cli(&["send", "s", &format!("{}; echo this one passed", World::GATE)]).0, 0);
    terminal.shows("this one");
    for _ in 0..2 {
        assert_eq!(world.cli(&["read", "s", "--wait-for", "passed", "--timeout-ms", "100"]).0, 124);
        assert!(world.cli(&["read", "s"]).1.contains("\nlast build passed\n"));
    }
    assert_eq!(world.cli(&["screen", "s", "--wait-for", "passed", "--timeout-ms", "100"]).0, 124);
    assert_eq!(world.cli(&["read", "s", "--wait-for", "^last build", "--from-line", "1"]).0, 0);
    world.open_gate();
    let (code, text, _) = world.cli(&["read", "s", "--wait-for", "passed"]);
    assert!(code == 0 && text.contains("\nthis one passed\n"), "{code}: {text}");
}

#[test]
fn a_wait_after_a_run_covers_only_its_output_and_a_bare_run_gives_the_rest() {
    let world = World::new();
    let (_terminal, _) = world.shell(BASH);
    assert_eq!(world.cli(&["send", "s", "true"]).0, 0);
    assert_eq!(world.cli(&["read", "s", "--wait-for", r"^\$ $"]).0, 0);
    assert_eq!(world.cli(&["run", "s", "echo last build passed"]).0, 0);
    let build = format!("echo started; {}; echo passed; (exit 7)", World::GATE);
    assert_eq!(world.cli(&["run", "s", &build, "--wait-for", "started"]).1, "started\n");
    assert_eq!(world.cli(&["read", "s", "--wait-for", "passed", "--timeout-ms", "100"]).0, 124);
    world.open_gate();
    assert_eq!(world.cli(&["run", "s"]), (7, "passed\n".into(), "[exit 7]\n".into()));
    assert!(world.cli(&["read", "s"]).1.contains("\nlast build passed\n"));
}

#[test]
fn a_run_is_refused_once_when_the_person_has_moved_since_the_last() {
    let world = World::new();
    let (terminal, _) = world.shell(BASH);
    assert_eq!(world.cli(&["run", "s", "true"]).0, 0);
    terminal.press("cd /; echo moved$?\r");
    terminal.shows("moved0");
    assert!(world.cli(&["run", "s", "pwd"]).2.starts_with("pairtty: changed: "));
    assert_eq!(world.cli(&["run", "s", "pwd"]).1, "/\n");
}

#[test]
fn commands_work_where_their_reader_cannot_be_stored() {
    let world = World::new();
    let (_terminal, _) = world.shell(BASH);
    world.write(".pairtty/readers", "no folder");
    assert_eq!(world.cli(&["run", "s", "echo hi"]).1, "hi\n");
    assert_eq!(world.cli(&["read", "s", "--reader", "r"]).0, 125);
}

#[test]
fn prune_removes_what_is_remembered_of_an_ended_session_and_of_no_live_one() {
    let world = World::new();
    assert_eq!(world.cli(&["spawn", "-n", "live", "cat"]).0, 0);
    assert_eq!(world.cli(&["spawn", "-n", "gone", "cat"]).0, 0);
    assert_eq!(world.cli(&["close", "gone"]).0, 0);
    until("the end", || holds(world.files("sock") == ["live.sock"], world.files("sock")));
    world.command(&["sh", "-c", "touch -t 202001010000 .pairtty/readers/*/*"]).status().unwrap();
    assert_eq!(world.cli(&["prune", "--older-than", "30d"]).0, 0);
    let mut left = world.files("readers/+default");
    left.sort();
    assert_eq!(left, ["live.json", "live.lock"]);
}
