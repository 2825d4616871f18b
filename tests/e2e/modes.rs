//! Switching modes, and `private`.

use serde_json::json;

use crate::harness::{BASH, PAIRTTY, Terminal, World};

#[test]
fn each_key_goes_back_to_the_mode_before() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    for (keys, mode) in [
        ("c", "ask"),
        ("a", "deny"),
        ("a", "ask"),
        ("p", "private"),
        ("p", "ask"),
        ("c", "guard"),
        ("a", "deny"),
        ("c", "ask"),
    ] {
        let shown = terminal.text().matches(&format!("pairtty s: {mode}, ")).count();
        terminal.press(format!("\x1d{keys}"));
        agent.is_in(mode);
        terminal.shows_times(&format!("pairtty s: {mode}, "), shown + 1);
    }
}

#[test]
fn the_mode_command_only_tightens_and_stops_input_that_is_under_way() {
    let world = World::new();
    let (terminal, mut agent) = (world.script("stty raw -echo; echo ready; head -c1 >got; sleep 99"), world.agent(&[]));
    let other = Terminal::start(&world, &[PAIRTTY, "wrap", "-n", "t", "cat"]);
    [(&terminal, "ready"), (&other, "sharing")].iter().for_each(|(terminal, text)| terminal.shows(text));
    let call = agent.begin("send", json!({"text": "x".repeat(500_000)}));
    world.file_has("got", "x");
    assert_eq!(world.cli(&["mode", "s", "ask"]), (0, "s: ask\n".into(), String::new()));
    assert!(agent.finish(call).error("denied").contains("of 500001 bytes were typed"));
    terminal.shows("pairtty s: ask");

    assert_eq!(world.cli(&["mode", "*", "deny"]).1, "s: deny\nt: deny\n");
    for (words, code) in [(["s", "ask"], 125), (["s", "allow"], 125), (["x*", "deny"], 125), (["s", "off"], 2)] {
        assert_eq!(world.cli(&[&["mode"][..], &words].concat()).0, code);
    }
    agent.is_in("deny");
    world.agent(&["--mode", "deny"]).call("spawn", json!({})).error("denied");
}

#[test]
fn nothing_of_a_private_stretch_reaches_an_agent_or_a_file_then_or_afterwards() {
    for shell in [BASH, &["zsh", "-f"]] {
        let world = World::new();
        let (mut terminal, mut agent) = world.shell(shell);
        agent.output("echo before", "exit 0");
        let waiting = agent.begin("read", json!({"wait_for": "hush"}));
        agent.is_waiting(waiting);
        terminal.press("\x1dpprintf '\\e]2;hush\\a'; seq 100 | sed s/^/hush/; printf '\\e[7mhush\\e[m%s\\n' $?\r");
        agent.finish(waiting).error("private");
        terminal.shows("hush\x1b[m0");
        for tool in ["read", "screen", "status", "run"] {
            agent.call(tool, json!({})).error("private");
        }
        agent.call("send_key", json!({"key": "ctrl-c"})).error("private");
        let mut seen = agent.call("list_sessions", json!({})).whole + &world.cli(&["log", "s"]).1;

        terminal.press("echo hush >/dev/null; ");
        terminal.shows(">/dev/null");
        terminal.press("\x1dp");
        agent.is_in("guard");
        agent.call("run", json!({"command": "true", "timeout_ms": 500})).error("person_typing");
        terminal.press("echo after$?\r");
        seen += &agent.read_until("after0").whole;
        terminal.resize(50, 10);
        assert_eq!(agent.output("echo mine", "exit 0"), "mine");
        for (tool, arguments) in [
            ("screen", json!({})),
            ("status", json!({})),
            ("list_sessions", json!({})),
            ("read", json!({"from_line": 1})),
        ] {
            seen += &agent.call(tool, arguments).whole;
        }
        terminal.press("exit\r");
        terminal.exit_code();
        let all = seen + &world.stored();
        assert!(!all.contains("hush"), "{all}");
        let log = world.log();
        assert!(
            log.matches("[pairtty: private").count() == 1 && log.contains("\nbefore\n") && log.lines().count() < 14,
            "{log}"
        );
    }
}

#[test]
fn a_run_says_when_some_of_its_output_may_have_been_private() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    agent.run("read line; echo got $line").needs("question");
    terminal.press("\x1dphush\r");
    terminal.shows("got hush");
    terminal.press("\x1dp");
    agent.is_in("guard");
    let result = agent.go_on().expect("exit 0").notes("private meanwhile");
    assert!(!result.whole.contains("hush"), "{result:?}");
}

#[test]
fn a_session_can_start_and_end_in_private() {
    let world = World::new();
    let mut terminal = world.wrap(&["--mode", "private", "sh", "-c", r"seq 7000 7100; printf '\033[?1049h7200'"]);
    assert_eq!(terminal.exit_code(), Some(0));
    assert_eq!(world.agent(&[]).call("screen", json!({})).expect("ended 0").text(), "");
    assert_eq!(world.log(), "[pairtty: private; what was printed here was not kept]\n");
}
