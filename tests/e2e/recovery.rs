//! The log and the audit after a full disk, a removal or a truncation, and past their size.

use std::fs;
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Agent, BASH, Disk, World, holds, signal, until};

fn file(world: &World, extension: &str) -> PathBuf {
    let name =
        until(extension, || world.files("log").into_iter().find(|name| name.ends_with(extension)).ok_or(String::new()));
    world.path(".pairtty/log").join(name)
}

fn entries(world: &World) -> Vec<Value> {
    let text = fs::read_to_string(file(world, ".jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
}

/// Prints numbers, each on the line of that number, a stretch each time that the gate is opened.
fn counting(stretches: &[(u32, u32)]) -> String {
    stretches.iter().map(|(first, last)| format!("seq {first} {last}; {}; ", World::GATE)).collect()
}

#[track_caller]
fn log_ends_with(world: &World, last: u32) {
    until("the log", || {
        let log = fs::read_to_string(file(world, ".log")).unwrap_or_default();
        holds(log.ends_with(&format!("\n{last}\n")), &log[log.len().saturating_sub(200)..])
    });
}

/// Asserts that each line that the log or a search has is under its own number.
#[track_caller]
fn has_no_wrong_line(world: &World, agent: &mut Agent) {
    let log = fs::read_to_string(file(world, ".log")).unwrap();
    let is_wrong = |(line, number): &(&str, u32)| line.parse::<u32>().is_ok_and(|line| line != *number);
    assert_eq!(log.lines().zip(1..).find(is_wrong), None);
    gives_no_wrong_line(agent);
}

#[track_caller]
fn gives_no_wrong_line(agent: &mut Agent) {
    let found = agent.call("read", json!({"grep": "000$"}));
    assert!(
        found.lines().iter().all(|line| line.split_once(": ").is_some_and(|(number, text)| number == text)),
        "{found:?}"
    );
}

#[test]
fn a_log_that_is_removed_emptied_or_rewritten_is_made_again_and_never_gives_a_wrong_line() {
    for change in ["rm $0", "rm -r ${0%/*}", ": >$0", "sed -i 1,7d $0", "truncate -s 999 $0", "mv $0 moved; touch $0"] {
        let world = World::new();
        let script = counting(&[(1, 30_000), (30_001, 60_000)]);
        let mut terminal = world.wrap(&["--buffer-size", "4K", "sh", "-c", &script]);
        let mut agent = world.agent(&[]);
        log_ends_with(&world, 30_000);
        assert!(world.command(&["sh", "-c", change]).arg(file(&world, ".log")).status().unwrap().success());
        gives_no_wrong_line(&mut agent);
        world.open_gate();
        log_ends_with(&world, 60_000);
        assert!(world.log().starts_with("[pairtty: lines 1-29977 are missing, since the file was removed"), "{change}");
        // What someone else has put there is theirs.
        let is_kept = world.files("log").iter().any(|name| name.contains(".log.changed-"));
        assert_eq!(is_kept, change.starts_with("sed") || change.starts_with("truncate"), "{change}");
        has_no_wrong_line(&world, &mut agent);
        world.open_gate();
        assert_eq!(terminal.exit_code(), Some(0));
        has_no_wrong_line(&world, &mut agent);
        let page = agent.call("read", json!({"from_line": 1, "to_line": 30_001})).notes("1-29977 no longer kept");
        assert!(page.text().ends_with("30001"), "{page:?}");
    }
}

#[test]
fn the_log_resumes_after_a_full_disk_and_says_what_memory_could_not_hold() {
    for (last, has_gap) in [(20_000, false), (900_000, true)] {
        let world = World::new();
        let disk = Disk::mount(&world, 16);
        let terminal = world.script(&counting(&[(1, 100), (101, last)]));
        let mut agent = world.agent(&[]);
        log_ends_with(&world, 100);
        disk.fill();
        world.open_gate();
        terminal.shows("the log has stopped");
        agent.read_until(&format!("^{last}$"));
        disk.make_room();
        log_ends_with(&world, last);
        assert_eq!(world.log().contains("are missing, since the log couldn't be written: No space"), has_gap);
        assert!(!world.log().contains("stops here"));
        has_no_wrong_line(&world, &mut agent);
    }
}

#[test]
fn past_its_size_the_log_keeps_its_start_and_a_bounded_part_with_the_latest_lines() {
    for is_killed in [false, true] {
        let world = World::new();
        let script = counting(&[(1, 200_000)]);
        let mut terminal = world.wrap(&["--log-max", "100K", "--buffer-size", "4K", "sh", "-c", &script]);
        let mut agent = world.agent(&[]);
        until("the last line", || holds(world.stored().contains("\n200000\n"), world.files("log")));
        let sizes =
            world.files("log").into_iter().map(|name| world.path(".pairtty/log").join(name).metadata().unwrap().len());
        assert!(sizes.sum::<u64>() < 210 << 10 && world.files("log").len() == 3, "{:?}", world.files("log"));
        if is_killed {
            signal(agent.host(), Signal::KILL);
            assert_eq!(terminal.exit_code(), Some(125));
        } else {
            world.open_gate();
            assert_eq!(terminal.exit_code(), Some(0));
            let found = agent.call("read", json!({"grep": "^(5|100000|193000)$"})).notes("no longer kept");
            assert_eq!(found.lines(), ["5: 5", "193000: 193000"]);
        }
        let printed = world.cli(&["log", "s"]).1;
        assert!(printed.starts_with("1\n2\n") && printed.contains("\n193000\n") && printed.contains("\n200000\n"));
        assert_eq!(printed.ends_with("may be missing]\n"), is_killed);
        assert_eq!(world.cli(&["prune", "--older-than", "1ms"]).0, 0);
        assert_eq!(world.files("log"), [""; 0]);
    }
}

#[test]
fn while_the_audit_cannot_be_written_both_are_told_and_then_it_catches_up() {
    let world = World::new();
    let disk = Disk::mount(&world, 2);
    let (terminal, mut agent) = world.shell(BASH);
    assert!(!agent.run("true").has_note("audit"));
    disk.fill();
    agent.run(&format!(": {}", "x".repeat(5000))).expect("exit 0").notes("audit");
    terminal.shows("the audit can't be written");
    agent.call("send_key", json!({"key": "ctrl-a"})).notes("audit");
    agent.call("screen", json!({})).notes("audit");
    assert_eq!(entries(&world).len(), 2);
    (0..300).for_each(|_| agent.press("ctrl-a"));
    disk.make_room();
    until("the audit", || holds(!agent.call("read", json!({})).has_note("audit"), ()));
    agent.run("false").expect("exit 1");
    let entries = entries(&world);
    let gap = entries.iter().find(|entry| entry["event"] == "lost").unwrap()["note"].as_str().unwrap();
    let lost: usize = gap.split(' ').next().unwrap().parse().unwrap();
    // Three runs have two entries each.
    assert_eq!(entries.len() - 1 + lost, 6 + 301);
}

#[test]
fn an_audit_that_is_removed_or_emptied_is_made_again_and_says_so() {
    for change in ["rm $0", ": >$0"] {
        let world = World::new();
        let (_terminal, mut agent) = world.shell(BASH);
        agent.run("true").expect("exit 0");
        assert!(world.command(&["sh", "-c", change]).arg(file(&world, ".jsonl")).status().unwrap().success());
        agent.run("false").expect("exit 1");
        let entries = entries(&world);
        assert_eq!(entries[0]["note"], "the file was removed or changed, and had 2 entries");
        assert_eq!((entries.len(), &entries[1]["text"]), (3, &json!("false")));
    }
}

#[test]
fn past_its_size_the_audit_keeps_its_start_and_its_latest_entries() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(&[&["--log-max", "4K"], BASH].concat());
    (0..80).for_each(|number| assert!(!agent.run(&format!(": {number}.")).has_note("audit")));
    let printed = world.cli(&["log", "--audit", "s"]).1;
    let has = |text| printed.contains(text);
    assert!(has(": 0.") && !has(": 40.") && has("no longer kept") && has(": 79."), "{printed}");
    assert_eq!(world.files("log").iter().filter(|name| name.contains("audit")).count(), 3);
}
