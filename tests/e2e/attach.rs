//! Attaching, detaching, and several terminals at once.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{BASH, PAIRTTY, Terminal, Tmux, World, exit_of, holds, signal, stopped, until};

#[track_caller]
fn same(one: &Tmux<'_>, other: &Tmux<'_>) {
    until("the same terminal", || {
        let states = [one, other].map(Tmux::visible_state);
        holds(states[0] == states[1], states.each_ref().map(|state| state.lines().collect::<Vec<_>>()))
    });
}

/// One tmux gets the program's own bytes, and the other a repaint. Both then get what the `keys` bring.
fn repaints(command: &str, ready: &str, keys: &[&str], then: &str) {
    let world = World::new();
    world.write(
        "text.c",
        (1..200).map(|n| format!("int x{n} = {n}; /* 漢字 {} */\n", "ab ".repeat(n % 30))).collect::<String>(),
    );
    let (direct, attached) = (Tmux::start(&world, "direct"), Tmux::start(&world, "attached"));
    direct.enter("clear; pairtty wrap --quiet -n s env PS1=in'$ ' bash --norc");
    direct.shows("in$");
    direct.enter(&format!(r"seq 50; printf '\e[1;31mred\e[m\n'; {command}"));
    direct.shows(ready);
    attached.enter("pairtty attach s");
    same(&direct, &attached);
    attached.press(keys);
    direct.shows(then);
    same(&direct, &attached);
    let history = attached.run(&["capture-pane", "-p", "-S", "-"]);
    assert!(history.contains(&(1..=50).map(|n| format!("{n}\n")).collect::<String>()), "{history}");
}

#[test]
fn vim_is_repainted_as_tmux_has_it() {
    let vim = "vim -u NONE -N -n -i NONE +'syntax on' +'set number mouse=a ruler' +vsplit +90 text.c";
    repaints(vim, "x90 ", &["C-e", "C-e", ":qa", "Enter"], "red\n");
}

#[test]
fn less_is_repainted_as_tmux_has_it() {
    repaints("less -N +/x50 text.c", "x51 ", &["Down", "q"], "red\n");
}

#[test]
fn top_is_repainted_as_tmux_has_it() {
    // It draws on the main screen, and so clears the lines before it.
    repaints("seq 30; top -d 999 -p $$", "PID", &["q"], "\nin$");
}

#[test]
fn a_repaint_has_the_modes_and_no_query_bell_or_clipboard_write() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    agent.spawn(
        r"stty -echo; printf 'a\007\033]52;c;eA==\007\033[c\033[6n\033[?2004h\033[>1u\033[?1003hready'; cat",
        "ready",
    );
    let mut terminal = world.attach(&[]);
    ["aready", "\x1b[?2004h", "\x1b[>1u", "\x1b[?1003h"].into_iter().for_each(|part| terminal.shows(part));
    terminal.press("\x1b[93;5ud");
    assert_eq!(terminal.exit_code(), Some(0));
    let text = terminal.text();
    assert!(!["\x07", "]52", "[c", "[6n"].iter().any(|part| text.contains(part)), "{text:?}");
    assert!(
        terminal.is_restored() && text.contains("\x1b[?1003l\x1b[?2004l\x1b[<1u\x1b[23;2t\r\npairtty: detached"),
        "{text:?}"
    );
}

#[test]
fn wrap_can_be_left_and_come_back_to_and_attach_exits_with_the_status() {
    let world = World::new();
    let (mut terminal, mut agent) = world.shell(BASH);
    terminal.press("x=5\r\x1ddecho lost\r");
    assert_eq!(terminal.exit_code(), Some(0));
    assert!(terminal.is_restored() && terminal.text().contains("pairtty attach s"));
    let before = terminal.text();
    assert_eq!(agent.output("echo away $x", "exit 0"), "away 5");
    assert_eq!((terminal.text(), &agent.sessions()[0]["attached"]), (before, &json!(false)));
    drop(terminal);

    exit_of(&mut world.attach(&[]).close());
    let mut again = world.attach(&[]);
    again.shows("away 5");
    again.press("exit $x\r");
    assert_eq!(again.exit_code(), Some(5));
    assert!(again.is_restored() && !world.log().contains("lost"));
    assert!(world.cli(&["attach", "s"]).2.contains("pairtty log s"));
}

#[test]
fn a_kept_session_outlives_its_window_and_a_killed_wrap() {
    let ways: [fn(Terminal); 3] = [
        |terminal| _ = exit_of(&mut terminal.close()),
        |mut terminal| {
            signal(terminal.child.id(), Signal::TERM);
            assert!(terminal.exit_code() == Some(143) && terminal.is_restored());
        },
        |mut terminal| {
            terminal.child.kill().unwrap();
            terminal.shows("\x1b[?2004l");
        },
    ];
    for leave in ways {
        let world = World::new();
        let (terminal, mut agent) = world.shell(&[&["--keep"], BASH].concat());
        leave(terminal);
        until("the detachment", || holds(agent.sessions()[0]["attached"] == false, ()));
        assert_eq!(agent.output(r"read -rsd R -p $'\e[6n'; seq 100000 | tail -n1", "exit 0"), "100000");
    }
}

#[test]
fn the_last_to_type_sets_the_size_and_the_others_still_see_it_all() {
    let world = World::new();
    let (first, second) = (Tmux::start(&world, "first"), Tmux::start(&world, "second"));
    second.run(&["resize-window", "-x", "60", "-y", "15"]);
    first.enter("echo before; pairtty wrap --quiet -n s env PS1='in$ ' bash --norc");
    first.shows("before\nin$");
    first.enter("seq 101 140");
    second.enter("pairtty attach s");
    second.shows("139\n140\nin$");
    let mut agent = world.agent(&[]);
    assert_eq!(agent.output("stty size", "exit 0"), "24 80");
    second.shows("24 80");

    second.enter("stty size; seq 201 260");
    first.shows("260\nin$");
    assert_eq!(agent.call("read", json!({"grep": "^15 60$"})).lines().len(), 1);
    first.enter("stty size; echo again");
    second.shows("24 80\nagain");
    first.shows("24 80\nagain");
    let history = first.run(&["capture-pane", "-p", "-S", "-"]);
    let numbers: Vec<u32> = history.lines().filter_map(|line| line.parse().ok()).collect();
    assert!(numbers.into_iter().eq((101..=140).chain(201..=260)) && history.contains("\nbefore\n"), "{history}");

    first.press(&["C-]", "d"]);
    until("the other's size", || holds(agent.status()["cols"] == 60, ()));
    second.press(&["C-]", "d"]);
    second.shows("detached");
    assert!(second.state().contains(" 1 0 0 0 0 0 1 0-14"), "{}", second.state());
}

#[test]
fn a_read_only_terminal_only_watches() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    agent.spawn("stty raw -echo; echo ready; cat >got", "ready");
    let mut watcher = world.attach(&["--read-only"]);
    watcher.shows("ready");
    watcher.press("x\x03\x1b[?62c\x1da");
    watcher.shows("read-only");
    agent.call("send", json!({"text": "a", "enter": false})).expect("ok");
    world.file_has("got", "a");
    let status = agent.status();
    assert_eq!((&status["cols"], &status["attached"]), (&json!(120), &json!(true)));
    watcher.press("\x1dd");
    assert_eq!(watcher.exit_code(), Some(0));
}

#[test]
fn of_two_terminals_only_the_one_that_sets_the_size_answers() {
    let world = World::new();
    let first = world.script(r"stty raw -echo; echo ready; head -c1 >/dev/null; printf '\e[c'; cat >got");
    first.shows("ready");
    let second = world.attach(&[]);
    second.press("x");
    [&first, &second].iter().for_each(|terminal| terminal.shows("\x1b[c"));
    first.press("\x1b[?1c\x1d?");
    first.shows("pairtty s");
    second.press("\x1b[?2c.");
    world.file_has("got", "\x1b[?2c.");
}

const FLOOD: &str = "read; seq 1000000; echo over; cat";

#[test]
fn a_stopped_attach_holds_nobody_up_and_catches_up() {
    let world = World::new();
    let (person, guest) = (world.script(FLOOD), world.attach(&[]));
    signal(guest.child.id(), Signal::STOP);
    stopped(guest.child.id());
    person.press("\r");
    person.shows("over\r\n");
    assert!(person.text() == (1..=1_000_000).fold("\r\n".to_owned(), |all, n| all + &format!("{n}\r\n")) + "over\r\n");
    signal(guest.child.id(), Signal::CONT);
    guest.shows("this terminal skipped");
    guest.shows("999000\r\n999001");
    person.press("live\r");
    guest.shows("live\r\nlive\r\n");
}

#[test]
fn a_stalled_wrap_holds_up_nobody_who_attaches() {
    let world = World::new();
    let (person, mut agent) = (world.script(FLOOD), world.agent(&[]));
    let stall = person.stall();
    agent.call("send", json!({"text": ""})).expect("ok");
    // The agent may get none of its lines, since the first read can be more than the terminal takes.
    until("the flood", || holds(agent.status().to_string().contains(r#""seq 1000000""#), ()));
    agent.call("read", json!({"idle_ms": 500})).expect("idle");
    let guest = world.attach(&[]);
    guest.shows("over");
    guest.press("live\r");
    guest.shows_times("live", 2);
    drop(stall);
    person.shows("this terminal skipped");
    person.shows_times("live", 2);
}

#[test]
fn nothing_within_the_session_or_within_an_agents_can_attach() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    agent.call("spawn", json!({"name": "own", "wait_for": "[$#] $"})).expect("matched");
    let hidden = format!("(setsid env -i HOME=$HOME sh -c 'sleep 0.1; {PAIRTTY} attach s' 2>&1 &) | cat");
    for (session, place) in [("s", "within that session"), ("own", "an agent spawned")] {
        for command in [format!("{PAIRTTY} attach s"), format!("{PAIRTTY} attach --read-only s"), hidden.clone()] {
            let reply = agent.call("run", json!({"session": session, "command": command}));
            assert!(reply.text().starts_with("pairtty: denied: ") && reply.text().contains(place), "{reply:?}");
        }
    }
    let (code, _, error) = world.cli(&["attach", "s"]);
    assert!(code == 2 && error.contains("needs a terminal"), "{error}");
}

#[test]
fn a_suspended_attach_gives_its_terminal_back_and_is_repainted_after_fg() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    agent.spawn("echo ready; cat", "ready");
    let terminal = Terminal::start(&world, BASH);
    terminal.press("sh -c 'echo $$ >pid; exec pairtty attach s'\r");
    terminal.shows("ready");
    signal(std::fs::read_to_string(world.path("pid")).unwrap().trim().parse().unwrap(), Signal::TSTP);
    terminal.shows("Stopped");
    agent.send_until("meanwhile", "^meanwhile");
    assert!(!terminal.text().contains("meanwhile"));
    terminal.press("fg\r");
    terminal.shows_times("meanwhile", 2);
}

#[test]
fn a_terminal_that_is_behind_at_the_end_is_told_so_and_gets_the_last_lines() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    agent.spawn("echo ready; read x; seq 300000; echo FINAL; exit 6", "ready");
    let mut guest = world.attach(&[]);
    guest.shows("ready");
    signal(guest.child.id(), Signal::STOP);
    stopped(guest.child.id());
    agent.call("send", json!({"text": "", "wait_for": "never"})).expect("ended 6");
    signal(guest.child.id(), Signal::CONT);
    assert_eq!(guest.exit_code(), Some(6));
    assert!(guest.text().contains("this terminal skipped") && guest.text().contains("300000\r\nFINAL"));
}

#[test]
fn a_terminal_of_another_size_gets_the_scrollback_and_is_left_with_the_last_lines() {
    let world = World::new();
    let command = format!("seq 30; {}; echo FAILED; exit 1", World::GATE);
    world.cli(&["spawn", "-n", "s", "--cols", "40", "--rows", "8", "--wait-for", "^30", &command]);
    let tmux = Tmux::start(&world, "tmux");
    tmux.enter("pairtty attach --read-only s");
    tmux.shows("29\n30");
    world.open_gate();
    tmux.shows("status 1\n$");
    let lines = (1..=30).map(|n| format!("{n}\n")).collect::<String>();
    let expected = format!("$ pairtty attach --read-only s\n{lines}FAILED\npairtty: s has ended, with status 1\n$");
    assert_eq!(tmux.run(&["capture-pane", "-p", "-S", "-"]).trim_end(), expected);
}
