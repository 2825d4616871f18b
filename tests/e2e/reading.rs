//! What the agent reads is what the terminal drew.

use serde_json::json;

use crate::harness::{BASH, FLOOD_MS, World, holds, until};

#[test]
fn a_progress_bar_is_read_once_and_long_lines_stay_whole() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let bar = agent.command(r"for i in $(seq 2000); do printf '\r%d%%' $i; done; echo");
    assert_eq!(bar.lines()[1..], ["2000%", "$ "]);
    let lines = agent.command(r"printf '%0300d\n%080d\n\tnext\n\326\320 \377 ok\n' 0 0");
    assert_eq!(lines.lines()[1..], [&"0".repeat(300), &"0".repeat(80), "\tnext", "�� � ok", "$ "]);
}

#[test]
fn a_reader_gets_what_grew_and_what_was_rewritten() {
    let world = World::new();
    let gate = World::GATE;
    let _terminal = world.script(&format!(
        r"printf 'a 0%%\nb 0%%\nc 0%%\nsum:'; {gate}; printf ' none'; {gate}; printf '\e[3A\ra done\n\nc done\n'; sleep 99"
    ));
    let mut agent = world.agent(&[]);
    assert_eq!(agent.read_until("sum:").lines(), ["a 0%", "b 0%", "c 0%", "sum:"]);
    world.open_gate();
    let grown = agent.read_until("none");
    assert!(grown.text() == " none" && grown.has_note("the rest of line 4"), "{grown:?}");
    world.open_gate();
    let redrawn = agent.read_until("c done");
    assert_eq!(redrawn.lines(), ["a done", "c done"]);
    assert!(redrawn.has_note("lines 1 and 3, since") && redrawn.has_note("redrawn since"), "{redrawn:?}");
    until("the log", || holds(world.log() == "a done\nb 0%\nc done\nsum: none\n", world.log()));
}

#[test]
fn a_command_longer_than_the_window_is_one_line_in_every_shell() {
    let command = format!(": {}", (1..60).map(|n| format!("w{n}")).collect::<Vec<_>>().join(" "));
    for shell in [BASH, &["zsh", "-f"], &["busybox", "ash"]] {
        let world = World::new();
        let (terminal, mut agent) = world.shell(shell);
        agent.command(&command);
        for (count, key) in command.chars().enumerate() {
            terminal.press(key.to_string());
            if count % 7 == 0 && key != ' ' {
                agent.call("screen", json!({}));
            }
        }
        terminal.press("\recho en''d\r");
        agent.read_until("^end");
        let all = agent.call("read", json!({"grep": "w[0-9]"}));
        let typed: Vec<&str> = all.lines().iter().map(|line| line.split_once("$ ").expect(&all.whole).1).collect();
        assert_eq!(typed, [&command, &command], "{shell:?}");
    }
}

#[test]
fn output_without_a_newline_is_not_joined_to_zshs_next_prompt() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(&["zsh", "-f"]);
    let lines = agent.command("printf abc");
    assert!(matches!(lines.lines()[1..], ["abc%" | "abc#", "$ "]), "{lines:?}");
}

#[test]
fn clear_and_vim_lose_nothing_and_add_nothing() {
    let world = World::new();
    world.write("file", "inside vim\n");
    let (_terminal, mut agent) = world.shell(BASH);
    agent.command("echo one; clear");
    let vim = agent.send_until("vim -u NONE -n -i NONE file", "inside vim");
    assert!(vim.lines()[..2] == ["inside vim", "~"] && vim.has_note("full-screen"), "{vim:?}");
    assert_eq!(agent.sessions()[0]["state"], "full-screen");
    agent.command(":q");
    let all = agent.call("read", json!({"from_line": 1}));
    assert_eq!(all.lines(), ["$ echo one; clear", "one", "$ vim -u NONE -n -i NONE file", "$ "]);
}

#[test]
fn the_screen_has_its_size_the_cursor_and_the_highlight() {
    let world = World::new();
    let _terminal = world.script(r"printf '  one  \n\e[7m> t;w]o\e[m\n  three\e[2;3H'; sleep 99");
    let screen = world.agent(&[]).call("screen", json!({"wait_for": "three"})).expect("matched");
    assert_eq!(screen.lines(), ["  one", "> t;w]o", "  three"]);
    for note in ["80x24", "cursor row 2 col 3", r#"highlighted row 2 "> t;w]o""#] {
        assert!(screen.has_note(note), "{screen:?}");
    }
}

#[test]
fn each_reader_has_its_own_position_and_starts_with_the_last_lines() {
    let world = World::new();
    let _terminal = world.script(&format!("seq 200; {}; echo more; sleep 99", World::GATE));
    let (mut one, mut two) = (world.agent(&[]), world.agent(&["--tail-lines", "3"]));
    let first = one.read_until("^200$");
    assert!(
        first.lines().len() == 50 && first.has_note("lines 151-200") && first.has_note("150 came before"),
        "{first:?}"
    );
    assert_eq!(one.call("read", json!({})).notes("nothing new").text(), "");
    assert_eq!(two.call("read", json!({})).lines(), ["198", "199", "200"]);
    world.open_gate();
    assert_eq!(one.read_until("more").text(), "more");
    assert_eq!(two.call("read", json!({})).notes("lines 201-201").text(), "more");
}

#[test]
fn pages_and_searches_reach_the_start_and_leave_the_position_alone() {
    let world = World::new();
    let script = format!("echo 1; {}; seq 2 100000; sleep 99", World::GATE);
    let _terminal = world.wrap(&["--buffer-size", "4K", "sh", "-c", &script]);
    let mut agent = world.agent(&[]);
    agent.read_until("1");
    world.open_gate();
    world.agent(&[]).read_until("^100000$");
    assert_eq!(agent.call("read", json!({"from_line": 7, "to_line": 9})).whole, "7\n8\n9\n[ok; lines 7-9 of 100000]");
    assert!(agent.call("read", json!({"from_line": 50_000, "max_bytes": 60})).has_note("more with from_line 50010"));
    assert!(agent.call("read", json!({"from_line": 100_001})).has_note("the last is 100000"));
    let found = agent.call("read", json!({"grep": "^(3|77777)$", "context": 1}));
    assert_eq!(found.lines(), ["2- 2", "3: 3", "4- 4", "77776- 77776", "77777: 77777", "77778- 77778"]);
    let news = agent.call("read", json!({"max_bytes": 1000}));
    assert!(news.has_note("lines 2-100000") && news.whole.len() <= 1000, "{news:?}");
    assert_eq!(agent.call("read", json!({"tail_lines": 2})).lines(), ["99999", "100000"]);
}

#[test]
fn text_that_fits_comes_whole_and_a_flood_comes_as_its_ends() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    assert_eq!(agent.command("seq 6000").lines().len(), 6002);
    let flood = agent
        .call("send", json!({"text": "seq 5000000", "wait_for": r"\$ $", "timeout_ms": FLOOD_MS}))
        .expect("matched");
    let lines = flood.lines();
    let gap = lines.iter().position(|line| line.contains("left out")).unwrap();
    let number = |line: &str| line.parse::<u64>().unwrap() + 6002;
    assert_eq!(
        lines[gap],
        format!("[… lines {}-{} left out …]", number(lines[gap - 1]) + 1, number(lines[gap + 1]) - 1)
    );
    assert!(lines[1] == "1" && lines.ends_with(&["5000000", "$ "]) && flood.whole.len() < 8192);
    assert_eq!((gap, lines.len()), (20, 20 + 1 + 50));
    let more = agent.call("run", json!({"command": "seq 9000", "max_bytes": 8192}));
    assert!(more.lines().len() > 1000 && more.whole.len() <= 8192, "{more:?}");
    assert_eq!(agent.call("read", json!({"from_line": 2_506_002, "to_line": 2_506_002})).text(), "2500000");
}

#[test]
fn one_line_of_100_mb_gives_its_start_its_end_and_the_size_between() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    // A pane is never held up, so it would leave a host without the processor behind, with a gap.
    let logged = r"until [ $(stat -c %s .pairtty/log/*.log) -gt $((part * 18000000)) ]; do sleep 0.01; done";
    let logged = format!("part=$part timeout 30 sh -c '{logged}'");
    let part = r"head -c 20000000 /dev/zero | tr '\0' x";
    world.write("line", format!("printf START; for part in 0 1 2 3 4; do {logged}; {part}; done; echo END"));
    let command = "sh line";
    let flood =
        agent.call("send", json!({"text": command, "wait_for": "END", "timeout_ms": FLOOD_MS})).expect("matched");
    let lines = flood.lines();
    assert_eq!((lines[0], &lines[1][..7], lines[2]), (command, "STARTxx", "[… lines 2-97 left out …]"));
    assert!(lines[3].ends_with("xEND") && flood.has_note("bytes left out") && flood.whole.len() < 8192);
}

#[test]
fn the_log_is_named_and_kept_as_cottys_is() {
    let world = World::new();
    // tmux may close a pane whose program has ended before it has read the last of a large output.
    let mut terminal = world.script(&format!("seq 3000; {}", if crate::OVER_TMUX { World::GATE } else { "" }));
    terminal.shows("3000");
    world.open_gate();
    assert_eq!(terminal.exit_code(), Some(0));
    assert!(regex::Regex::new(r"^s-\d{8}-\d{6}\.log$").unwrap().is_match(&world.files("log")[0]));
    assert_eq!(world.log(), (1..=3000).map(|n| format!("{n}\n")).collect::<String>());
}

#[test]
fn a_log_that_must_stop_says_so_and_the_session_goes_on() {
    for start in ["pairtty wrap --log-max 1K", "ulimit -f 2; pairtty wrap"] {
        let world = World::new();
        let script = format!("{start} -n s --buffer-size 4K sh -c 'seq 9000; sleep 99'");
        let terminal = crate::harness::Terminal::start(&world, &["sh", "-c", &script]);
        terminal.shows("the log has stopped");
        let mut agent = world.agent(&[]);
        agent.read_until("^9000$");
        assert!(agent.call("read", json!({"grep": "^2000$"})).has_note("no longer kept"));
        assert!(world.log().len() < 1200 && world.log().contains("[pairtty: the log stops here"), "{}", world.log());
    }
}

#[test]
fn without_a_log_only_the_last_screen_is_stored() {
    let world = World::new();
    assert_eq!(world.wrap(&["--no-log", "seq", "1000", "1100"]).exit_code(), Some(0));
    assert_eq!(world.files("log"), [""; 0]);
    let last = world.agent(&[]).call("read", json!({})).expect("ended 0");
    assert!(last.text().ends_with("1100") && last.has_note("52-78 no longer kept"), "{last:?}");
}
