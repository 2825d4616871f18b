//! The verbs as commands, `ls`, `log` and completions.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::harness::{BASH, PAIRTTY, Terminal, Tmux, World, exit_of, holds, signal, until};

fn code_and_text((code, text, _): (i32, String, String)) -> (i32, String) {
    (code, text)
}

#[test]
fn text_goes_to_stdout_the_status_to_stderr_and_the_code_says_how_it_went() {
    let world = World::new();
    let (_terminal, _) = world.shell(BASH);
    let (code, text, status) = world.cli(&["run", "s", "echo a; echo b; (exit 7)"]);
    assert!((code, text.as_str()) == (7, "a\nb\n") && status.starts_with("[exit 7; now "), "{status}");
    assert_eq!(code_and_text(world.cli(&["run", "s", "--", "echo", "-n", "a  b", "$x'"])), (0, "a  b $x'\n".into()));
    for (words, code) in [
        (&["run", "s", "echo started; sleep 99", "--wait-for", "started"][..], 0),
        (&["run", "s", "--timeout-ms", "50"], 124),
        (&["run", "s", "true"], 125),
        (&["read", "s", "--wait-for", "-never", "--timeout", "50ms"], 124),
        (&["signal", "s", "INT"], 0),
        (&["run", "s"], 130),
        (&["run", "s", "echo 'open"], 125),
        (&["send", "s", "false", "--wait-for", "never"], 125),
        (&["send", "s", "echo hal", "--no-enter"], 0),
        (&["key", "s", "f", "enter", "--wait-for", "^half"], 0),
        (&["read", "nope"], 125),
        (&["resize", "s", "90", "30"], 125),
        (&["spawn", "no-such-program"], 125),
        (&["read", "s", "--idle-ms", "soon"], 2),
        (&["read", "s", "--nope"], 2),
        (&["key", "s", "ctrl-nope"], 2),
        (&["send", "s"], 2),
        (&["read", "s", "--reader", "../x"], 2),
    ] {
        let outcome = world.cli(words);
        assert_eq!(outcome.0, code, "{words:?}: {outcome:?}");
    }
    assert_eq!(world.cli(&["run", "s", "exit 9"]).0, 9);
    assert_eq!(code_and_text(world.cli(&["read", "s", "--tail-lines", "1"])), (0, "exit\n".into()));
}

#[test]
fn json_is_one_object_also_for_an_error() {
    let world = World::new();
    let json = |words: &[&str]| serde_json::from_str::<Value>(&world.cli(&[words, &["--json"]].concat()).1).unwrap();
    let spawned = json(&["spawn", "--wait-for", "[$#] $", "--cols", "70"]);
    assert_eq!(
        [&spawned["session"], &spawned["status"], &spawned["exit_code"]],
        [&json!("sh"), &json!("matched"), &json!(null)]
    );
    let ran = json(&["run", "sh", "echo hi; false"]);
    assert_eq!([&ran["text"], &ran["status"], &ran["exit_code"]], [&json!("hi"), &json!("exit"), &json!(1)]);
    assert_eq!(json(&["resize", "sh", "--rows", "9"])["notes"], json!(["70x9"]));
    assert_eq!((&json(&["status", "sh"])["rows"], &json(&["ls"])["sessions"][0]["name"]), (&json!(9), &json!("sh")));
    let error = json(&["screen", "nope"]);
    assert_eq!([&error["status"], &error["code"]], ["error", "no_session"]);
}

#[test]
fn a_named_reader_keeps_its_place_its_input_and_its_run() {
    let world = World::new();
    let (terminal, _) = world.shell(BASH);
    let as_reader = |name: &str, words: &[&str]| world.cli(&[words, &["--reader", name]].concat());
    assert_eq!(as_reader("a", &["read", "s"]).1, "$ \n");
    as_reader("a", &["send", "s", &format!("{}; echo done", World::GATE)]);
    assert_eq!(as_reader("a", &["read", "s", "--wait-for", "done", "--timeout-ms", "200"]).0, 124);
    let mut waiter = world.command(&[PAIRTTY, "read", "s", "--reader", "a", "--wait-for", "done"]);
    let waiter = waiter.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    assert_eq!(as_reader("a", &["status", "s"]).0, 0);
    world.open_gate();
    assert!(waiter.wait_with_output().unwrap().stdout.starts_with(b"done\n"));
    assert!(!as_reader("a", &["read", "s"]).1.contains("done"));
    assert!(as_reader("b", &["read", "s"]).1.contains("\ndone\n") && world.cli(&["read", "s"]).1.contains("\ndone\n"));

    assert_eq!(as_reader("a", &["run", "s", "true"]).0, 0);
    terminal.press("cd /; echo moved$?\r");
    terminal.shows("moved0");
    assert!(as_reader("a", &["run", "s", "pwd"]).2.starts_with("pairtty: changed: "));
    assert_eq!(as_reader("a", &["run", "s", "pwd"]).1, "/\n");
}

#[test]
fn ls_is_a_table_that_fits_the_window_and_keeps_text_text() {
    let world = World::new();
    assert!(matches!(world.cli(&["ls"]), (0, table, note) if table.is_empty() && note.contains("pairtty wrap")));
    let (_terminal, mut agent) = world.shell(BASH);
    let command = format!("echo 漢{}; sleep 99 #\x1b[31m", "x".repeat(90));
    agent.call("spawn", json!({"name": "long-name", "command": format!("#\x1b]0;x\x07\n{command}"), "wait_for": "漢"}));
    let mut terminal = Terminal::start(&world, &[PAIRTTY, "ls"]);
    assert_eq!(terminal.exit_code(), Some(0));
    let table = regex::Regex::new(r"\d+s ").unwrap().replace_all(&terminal.text(), "0s ").into_owned();
    assert_eq!(
        table.lines().collect::<Vec<_>>(),
        [
            "NAME       STATE    MODE   BY     ATTACHED  AGE  COMMAND               LAST LINE",
            "long-name  running  allow  agent  no        0s   #<Esc>]0;x<^G><Ente…  漢xxxxxx…",
            "s          prompt   guard  you    yes       0s   bash --norc --nopro…  $",
        ]
    );
}

#[test]
fn log_prints_the_whole_transcript_and_follows_it_to_the_end() {
    let world = World::new();
    let script = format!(
        r"seq 500000; printf 'a 0\nb 0\nopen'; {0}; printf '\n\033[3Aa 1\n\n\n'; {0}; printf last",
        World::GATE
    );
    world.cli(&["spawn", "-n", "s", "--wait-for", "open", &script]);
    let start = (1..=500_000).map(|n| format!("{n}\n")).collect::<String>() + "a 0\nb 0\n";
    assert!(world.cli(&["log", "s"]) == (0, format!("{start}open\n"), String::new()));
    let mut follower = world.command(&[PAIRTTY, "log", "s", "-f"]);
    let mut follower = follower.stdout(std::fs::File::create(world.path("out")).unwrap()).spawn().unwrap();
    world.file_has("out", &start);
    world.open_gate();
    let has = |line: &str| std::fs::read_to_string(world.path("out")).unwrap()[start.len()..].contains(line);
    until("the redrawn line", || holds(has("a 1\n") && has("open\n"), ()));
    world.open_gate();
    assert!(exit_of(&mut follower).success() && has("last\n") && !has("b 0"));
    assert!(world.cli(&["log", "s"]).1 == world.log());
    assert_eq!(world.command(&["sh", "-c", "pairtty log s | head -n1"]).output().unwrap().stderr, b"");
}

#[test]
fn the_log_of_a_killed_host_is_still_printed() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    agent.spawn("echo kept; cat", "kept");
    until("the log", || holds(world.log() == "kept\n", ()));
    signal(agent.host(), rustix::process::Signal::KILL);
    until("the end", || holds(agent.sessions().is_empty(), ()));
    let killed = "[pairtty: the log stops here: its host was killed, and the last lines may be missing]";
    assert_eq!(code_and_text(world.cli(&["log", "s"])), (0, format!("kept\n{killed}\n")));
    assert_eq!(world.cli(&["log", "other"]).0, 125);
}

#[test]
fn shells_complete_commands_flags_and_session_names() {
    let world = World::new();
    world.cli(&["spawn", "-n", "webserver", "cat"]);
    for (shell, setup) in [
        ("bash --norc", "source <(pairtty completions bash)"),
        ("zsh -f", "autoload compinit; compinit -u; source <(pairtty completions zsh)"),
        ("fish --no-config", "pairtty completions fish | source"),
    ] {
        let tmux = Tmux::start(&world, &shell[..3]);
        tmux.enter(&format!("exec {shell}"));
        tmux.enter(&format!("{setup}; echo set''up"));
        tmux.shows("setup");
        for (keys, line) in
            [("pairtty att", "attach"), ("--read-o", "attach --read-only"), ("we", "--read-only webserver")]
        {
            tmux.press(&["-l", "--", keys]);
            tmux.press(&["Tab"]);
            tmux.shows(line);
        }
    }
}

#[test]
fn without_windows_there_is_no_putty_and_each_call_says_why() {
    let world = World::new();
    let mut agent = world.agent(&["--dialect", "putty"]);
    assert_eq!(agent.call("putty_list_windows", json!({})).json(), json!({"success": true, "windows": [], "count": 0}));
    for (tool, arguments) in
        [("read_window", json!({})), ("send_command", json!({"command": "a"})), ("clear_window", json!({}))]
    {
        let reply = agent.call(&format!("putty_{tool}"), arguments);
        assert!(
            reply.is_error && reply.json()["success"] == false && reply.whole.contains("only on Windows"),
            "{reply:?}"
        );
    }
    assert!(world.agent(&["--putty"]).call("list_sessions", json!({})).json()["putty_note"].is_string());
}

#[test]
fn a_commands_help_has_an_example_and_leaves_most_settings_to_the_programs() {
    let world = World::new();
    for words in [["run", "--help"], ["run", "-h"], ["help", "run"]] {
        let (code, help, _) = world.cli(&words);
        assert!(code == 0 && help.contains("\n  pairtty run web1 ") && !help.contains("--log-max"), "{help}");
    }
    assert!(world.cli(&["--help"]).1.contains("--log-max"));
}
