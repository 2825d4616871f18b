//! A wait matches output, and only output that is new.

use serde_json::json;

use crate::harness::{BASH, World};

#[test]
fn a_wait_matches_the_output_and_not_the_echo_in_every_shell() {
    let shells = [BASH, &["zsh", "-f"], &["busybox", "ash"], &["dash"], &["mksh"], &["fish", "--no-config"]];
    std::thread::scope(|scope| {
        for shell in shells {
            scope.spawn(move || {
                let world = World::new();
                world.write("gate", World::GATE);
                let (_terminal, mut agent) = world.shell(shell);
                for command in ["sh gate; echo done".into(), format!("sh gate; echo done; true {}", "long ".repeat(40))]
                {
                    let call = agent.begin("send", json!({"text": command, "wait_for": "done"}));
                    agent.is_waiting(call);
                    world.open_gate();
                    let reply = agent.finish(call).expect("matched");
                    assert!(reply.lines().contains(&"done"), "{shell:?}: {reply:?}");
                    agent.call("screen", json!({"idle_ms": 100}));
                }
            });
        }
    });
}

#[test]
fn what_is_typed_ahead_is_echoed_twice_and_matches_neither_time() {
    let world = World::new();
    world.write("gate", World::GATE);
    let (_terminal, mut agent) = world.shell(BASH);
    agent.send_until("echo busy; sh gate", "busy");
    let call = agent.begin("send", json!({"text": "sh gate; echo done", "wait_for": "done"}));
    agent.is_waiting(call);
    world.open_gate();
    world.agent(&[]).read_until(r"\$ sh gate; echo done");
    agent.is_waiting(call);
    world.open_gate();
    assert!(agent.finish(call).expect("matched").lines().contains(&"done"));
}

#[test]
fn output_between_send_and_read_is_matched_and_older_output_is_not() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.call("send", json!({"text": "echo $((6*7))"})).expect("ok");
    terminal.shows("42");
    assert!(!agent.read_until("42").has_note("old"));

    terminal.press("echo $((7*7))\r");
    terminal.shows("49\r\n");
    let after = agent.call("send", json!({"text": "true", "wait_for": "49"})).expect("exit 0");
    assert!(after.lines().contains(&"49"));

    terminal.press("echo $((8*8))\r");
    terminal.shows("64\r\n");
    world.agent(&[]).read_until("^64");
    assert!(agent.read_until("^64").has_note("old"));
    agent.call("read", json!({"wait_for": "^64", "timeout_ms": 100})).expect("timeout");
}

#[test]
fn a_read_between_the_send_and_the_wait_does_not_make_the_echo_count() {
    let world = World::new();
    let script = format!(
        "stty raw -echo; printf '$ '; line=$(head -c 9); {}; printf '%s\\r\\n' \"$line\"; sleep 99",
        World::GATE
    );
    let (terminal, mut agent) = world.shell(&["bash", "-c", &script]);
    agent.call("send", json!({"text": "echo done"}));
    agent.call("read", json!({}));
    world.open_gate();
    terminal.shows("echo done");
    agent.call("read", json!({"wait_for": "done", "timeout_ms": 200})).expect("timeout");
}

#[test]
fn quiet_is_idle_and_never_finished() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let idle =
        agent.call("send", json!({"text": "sleep 99; echo ok", "idle_ms": 500, "wait_for": "ok"})).expect("idle");
    assert_eq!(idle.lines(), ["sleep 99; echo ok"]);
    agent.call("read", json!({"idle_ms": 5000, "timeout_ms": 50})).expect("timeout");
}

#[test]
fn a_timeout_alone_makes_only_read_wait_and_is_cut_to_the_ceiling() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(&["sh", "-c", "printf '$ '; cat >/dev/null"]);
    agent.call("send", json!({"text": "x", "timeout_ms": 50_000})).expect("ok");
    agent.call("screen", json!({"timeout_ms": 50_000})).expect("ok");
    let call = agent.begin("read", json!({"timeout_ms": 50_000}));
    agent.is_waiting(call);
    terminal.press("y");
    assert_eq!(agent.finish(call).expect("matched").lines(), ["x", "y"]);
    let cut =
        world.agent(&["--max-timeout", "50ms"]).call("read", json!({"wait_for": "never(", "timeout_ms": 999_999}));
    assert!(cut.status() == "timeout" && cut.has_note("cut to 50") && cut.has_note("plain text"), "{cut:?}");
}

#[test]
fn a_match_in_the_middle_of_a_flood_larger_than_the_buffer_is_found() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(&[&["--buffer-size", "4K"], BASH].concat());
    let flood = "seq 400000; echo NEED''LE; seq 400000; echo EN''D";
    agent.send_until(flood, "NEEDLE");
    terminal.shows("END");
    agent.call("send", json!({"text": flood}));
    terminal.shows_times("END", 2);
    assert!(agent.read_until("NEEDLE").has_note("was \"NEEDLE\""));
}

#[test]
fn with_a_wait_grep_filters_the_new_text() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    agent.command("echo 15");
    agent.call("send", json!({"text": "seq 20"}));
    let found = agent.call("read", json!({"wait_for": r"\$ $", "grep": "5$"})).expect("matched");
    assert_eq!(found.lines(), ["8: 5", "18: 15"]);
    assert!(agent.call("read", json!({})).has_note("nothing new"));
}

#[test]
fn on_a_full_screen_a_wait_after_a_key_needs_a_change() {
    let world = World::new();
    world.write("text", (1..=99).map(|n| format!("row {n}\n")).collect::<String>());
    let (_terminal, mut agent) = (world.wrap(&["less", "text"]), world.agent(&[]));
    agent.call("screen", json!({"wait_for": "row 23"})).expect("matched");
    agent.call("send_key", json!({"key": "down", "wait_for": "row 10", "timeout_ms": 300})).expect("timeout");
    let down = agent.call("send_key", json!({"key": "Down", "wait_for": "row 25"})).expect("matched");
    assert!(down.lines().contains(&"23: row 25") && down.has_note("moved up by"), "{down:?}");
    assert!(agent.call("screen", json!({"wait_for": "row 10"})).expect("matched").has_note("old"));
}

#[test]
fn calls_run_side_by_side_and_a_cancelled_one_moves_nothing() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    let cancelled = agent.begin("send", json!({"text": "echo $((6*7)); sleep 99", "wait_for": "never"}));
    terminal.shows("42");
    agent.is_waiting(cancelled);
    agent.cancel(cancelled);
    assert_eq!(agent.call("read", json!({})).lines(), ["echo $((6*7)); sleep 99", "42"]);

    let waiting = agent.begin("read", json!({"wait_for": "never"}));
    agent.is_waiting(waiting);
    agent.press("C-c");
    agent.finish(waiting).expect("exit 130");
    assert!(!agent.unclaimed.iter().any(|message| message["id"] == cancelled));
}
