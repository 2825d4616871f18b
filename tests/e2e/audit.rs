//! The record of what agents did.

use serde_json::{Value, json};

use crate::harness::{BASH, World, holds, until};

/// The audit as it is shown, without its times.
fn shown(world: &World) -> Vec<String> {
    let (code, text, _) = world.cli(&["log", "--audit", "s"]);
    assert_eq!(code, 0);
    text.lines().map(|line| line.get(20..).unwrap_or(line).split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn it_has_each_input_its_sender_the_decision_codes_and_modes_and_none_of_the_persons_keys() {
    let world = World::new();
    world.configure("[policy]\ndeny = ['^rm']\n");
    let (mut terminal, mut agent) = world.shell(BASH);
    assert!(world.cli(&["log", "--audit", "s"]).2.contains("No agent has acted"));
    agent.output("(exit 3)", "exit 3");
    agent.run("rm x").error("policy");
    world.cli(&["send", "s", "false", "--wait-for", "never", "--reader", "ci"]);
    terminal.press("echo mine$?\r\x1dc");
    terminal.shows("mine1");
    let call = agent.begin("run", json!({"command": "echo \x1b"}));
    terminal.answer(&world, "asks to run", 'n');
    agent.finish(call).error("declined");
    world.cli(&["mode", "s", "deny"]);
    agent.call("send_key", json!({"key": "C-d"})).error("denied");
    terminal.press("exit 4\r");
    terminal.exit_code();

    // The last entry is written after the session has gone.
    let lines = until("the end's entry", || {
        let lines = shown(&world);
        holds(lines.last().is_some_and(|line| line.starts_with("ended")), &lines).map(|()| lines)
    });
    let expected = [
        "test allowed run (exit 3)",
        "test exit 3 (exit 3)",
        "test policy run rm x (the rule deny = '^rm' forbids",
        "reader ci allowed send false<Enter>",
        "reader ci exit 1 false",
        "person mode ask",
        "test asked run echo <Esc>",
        "test declined run echo <Esc> (the person said no",
        "pairtty mode mode deny",
        "test denied keys ctrl-d",
        "ended 4",
    ];
    assert!(
        lines.len() == expected.len() && lines.iter().zip(expected).all(|(line, start)| line.starts_with(start)),
        "{lines:#?}"
    );
    let name = world.files("log").into_iter().find(|name| name.ends_with(".audit.jsonl")).unwrap();
    let file = std::fs::read_to_string(world.path(".pairtty/log").join(name)).unwrap();
    assert!(
        file.lines().all(|line| serde_json::from_str::<Value>(line).unwrap()["format"] == 1) && !file.contains("mine")
    );
}

#[test]
fn one_that_the_first_format_stored_is_still_shown_also_when_its_end_is_cut() {
    let world = World::new();
    world.configure("");
    world.cli(&["ls"]);
    world.write(".pairtty/log/s-20261225-080000.log", "");
    world.write(
        ".pairtty/log/s-20261225-080000.audit.jsonl",
        format!("{}{{\"form", include_str!("../stored/audit-1.jsonl")),
    );
    let expected = ["cli approved run df -h", "cli exit 0 df -h", "person mode deny", "ended 0"];
    assert_eq!(shown(&world)[..4], expected);
    assert!(world.cli(&["log", "--audit", "s"]).1.ends_with("[pairtty: line 5 is damaged]\n"));
}
