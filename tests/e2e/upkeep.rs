//! `prune` and `doctor`, and what a killed host or a full disk leaves of a log.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Agent, BASH, Disk, PAIRTTY, World, holds, signal, stopped, until};

fn age(world: &World, days: &str, files: &str) {
    let script = format!("cd .pairtty && touch -h -d '{days} days ago' {files}");
    assert!(world.command(&["sh", "-c", &script]).status().unwrap().success());
}

fn sorted(mut files: Vec<String>) -> Vec<String> {
    files.sort();
    files
}

#[test]
fn prune_removes_only_old_files_of_sessions_that_have_ended() {
    let world = World::new();
    assert_eq!(world.cli(&["wrap", "-n", "gone", "--record", "echo", "hi"]).0, 0);
    let (_terminal, _agent) = world.shell(BASH);
    let live = world.files("log").into_iter().find(|file| file.starts_with("s-")).unwrap();
    // The second is named as if the clock had since been put back.
    let old = ["s-20200101-000000.log", "s-20990101-000000.log", "s-20200101-000000.audit.jsonl"];
    let kept = ["notes.log", "s-20200102-000000.log.bak", "t-20200101-000000.log", "t-20200101-000000.audit.jsonl"];
    old.iter().chain(&kept).for_each(|file| drop(world.write(&format!(".pairtty/log/{file}"), "text\n")));
    std::os::unix::fs::symlink(world.write("precious", ""), world.path(".pairtty/log/u-20200101-000000.log")).unwrap();
    age(&world, "40", "log/* ended/* history/* times/* ../precious");
    age(&world, "29", "log/t-*.jsonl");
    let all = sorted(world.files("log"));

    for (words, code, said) in [
        (&["prune"][..], 2, "--older-than"),
        (&["prune", "--older-than", "30"], 2, "like 30d"),
        (&["prune", "--older-than", "-1d"], 2, "like 30d"),
        (&["prune", "--older-than", ""], 2, "like 30d"),
        (&["prune", "--older-than", "9999w"], 0, "Removed 0 files"),
        (&["prune", "--older-than", "30d", "--dry-run"], 0, "Would remove 9 files"),
    ] {
        let (found, text, error) = world.cli(words);
        assert!(found == code && (text.clone() + &error).contains(said), "{words:?}: {text}{error}");
        assert_eq!(sorted(world.files("log")), all);
    }
    let (code, text, _) = world.cli(&["prune", "--older-than", "30d"]);
    assert!(code == 0 && text.contains("Removed 9 files") && text.contains("/ended/gone.json\n"), "{text}");
    let left = kept.into_iter().chain([live.as_str(), "u-20200101-000000.log"]).map(String::from).collect();
    assert_eq!((sorted(world.files("log")), world.files("ended")), (sorted(left), Vec::new()));

    // A host of an earlier release leaves no note of its log.
    std::fs::remove_file(world.path(".pairtty/lock/s.writing")).unwrap();
    assert!(world.cli(&["prune", "--older-than", "30d"]).1.starts_with("Removed 0 files"));
}

#[test]
fn an_agents_session_cannot_prune() {
    let world = World::new();
    let spawn = json!({"command": "pairtty prune --older-than 1ms", "wait_for": "never"});
    assert!(world.agent(&[]).call("spawn", spawn).expect("ended 125").text().contains("denied"));
}

#[test]
fn the_log_of_a_killed_host_says_so_and_its_wrap_leaves_no_socket() {
    let world = World::new();
    let (mut terminal, mut agent) = world.shell(BASH);
    agent.output("echo before", "exit 0");
    until("the log", || holds(world.log().contains("\nbefore\n"), world.log()));
    signal(agent.host(), Signal::KILL);
    assert_eq!(terminal.exit_code(), Some(125));
    assert!(
        world
            .log()
            .ends_with("\n[pairtty: the log stops here: its host was killed, and the last lines may be missing]\n")
    );
    assert_eq!([world.files("sock"), world.files("lock")].concat(), [""; 0]);
}

#[test]
fn the_log_of_a_killed_host_says_so_though_the_disk_was_full_at_its_start() {
    let world = World::new();
    let disk = Disk::mount(&world, 1);
    disk.fill();
    let mut terminal = world.script(&format!("{}; echo kept; cat", World::GATE));
    let host = world.agent(&[]).host();
    disk.make_room();
    world.open_gate();
    until("the log", || holds(world.log() == "kept\n", world.log()));
    signal(host, Signal::KILL);
    assert_eq!(terminal.exit_code(), Some(125));
    assert!(world.log().starts_with("kept\n[pairtty: the log stops here: its host was killed"), "{}", world.log());
}

#[test]
fn a_log_on_a_full_disk_gives_up_its_last_lines_to_say_so() {
    let world = World::new();
    let disk = Disk::mount(&world, 1);
    // These fill a block to its last byte.
    let terminal = world.script(&format!("seq -f %015g 256; clear; {}; seq 5000; cat", World::GATE));
    until("a whole block", || holds(world.log().len() == 4096, world.log().len()));
    disk.fill();
    world.open_gate();
    terminal.shows("the log has stopped");
    let log = world.log();
    assert!(
        (3900..=4096).contains(&log.len()) && log.lines().last().unwrap().contains("stops here: No space"),
        "{log}"
    );
    let mut agent = world.agent(&[]);
    agent.read_until("^5000$");
    let page = agent.call("read", json!({"from_line": 250, "to_line": 257}));
    assert_eq!(page.lines(), (250..=256).map(|n| format!("{n:015}")).chain(["1".into()]).collect::<Vec<_>>());
    let (code, text, _) = world.cli(&["doctor"]);
    assert!(code == 1 && text.contains("BROKEN home") && text.contains("No space"), "{text}");
}

#[test]
fn doctor_goes_through_the_server_leaves_nothing_and_prints_registrations_that_work() {
    let world = World::new();
    let home = world.path("it's a home");
    let mut command = world.command(&[PAIRTTY, "doctor", "--home", home.to_str().unwrap()]);
    // Nothing that the user has set for their own sessions bears on the trip.
    let output = command.env("PAIRTTY_MODE", "deny").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success() && !text.contains("note ") && text.contains("ok     server    it has 16 tools"),
        "{text}"
    );
    let entries = std::fs::read_dir(&home).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(sorted(entries.collect()), ["ended", "lock", "log", "sock"]);
    world.is_left_empty();

    let line = |client: &str| text.lines().find_map(|line| line.strip_prefix(client)).expect(client);
    for client in ["Claude Code", "Codex"] {
        let server = format!("exec {}", line(client).split_once(" -- ").unwrap().1);
        let listing = Agent::start(world.command(&["/bin/sh", "-c", &server])).call("list_sessions", json!({}));
        assert!(listing.whole.contains("it's a home/sock"), "{listing:?}");
    }
    let others: serde_json::Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
    assert_eq!(others["mcpServers"]["pairtty"], json!({"command": PAIRTTY, "args": ["mcp", "--home", home]}));
}

#[test]
fn doctor_notes_what_is_missing_or_stale_and_fails_for_what_is_broken() {
    let world = World::new();
    let doctor = |path: &str| {
        let output = world.command(&[PAIRTTY, "doctor"]).env("PATH", path).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    let mut agent = world.agent(&[]);
    agent.spawn("echo ready; cat", "^ready");
    let host = agent.host();
    signal(host, Signal::STOP);
    stopped(host);
    let (code, text) = doctor("/usr/bin:/bin");
    assert!(code == 1 && text.contains("BROKEN sessions  the host of s doesn't answer"), "{text}");

    signal(host, Signal::KILL);
    until("its end", || {
        holds(std::os::unix::net::UnixStream::connect(world.path(".pairtty/sock/s.sock")).is_err(), ())
    });
    until("its lock", || {
        holds(std::fs::File::open(world.path(".pairtty/lock/s.lock")).unwrap().try_lock().is_ok(), ())
    });
    let (code, text) = doctor("/nowhere");
    let notes = ["note   sessions  stale", "note   tmux", "note   ssh"];
    assert!(code == 0 && notes.iter().all(|note| text.contains(note)) && world.files("sock").is_empty(), "{text}");

    world.configure("timeout = 'soon'\n");
    let (code, text) = doctor("/usr/bin:/bin");
    assert!(code == 1 && text.contains("BROKEN settings") && text.contains("line 1"), "{text}");
}
