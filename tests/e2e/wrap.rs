//! `wrap` as the person meets it.

use std::io::Write;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{BASH, PAIRTTY, Terminal, Tmux, World, exit_of, holds, parent, signal, stopped, until};

const MODES_ON: &str = r"printf '\e[?1049h\e[?1003h\e[?25l\e[>1uon'";
const MODES_OFF: &str = "\x1b[?25h\x1b[?1003l\x1b[<1u\x1b[?1049l";

#[test]
fn output_passes_byte_for_byte() {
    let world = World::new();
    let mut bytes: Vec<u8> = (0..400_000u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    bytes.extend(format!("\x1b]52;c;{}\x07\x1b[6n\x1bc", "A".repeat(100_000)).bytes());
    world.write("bytes", &bytes);
    let mut terminal = world.script("stty raw -echo; cat bytes");
    assert_eq!(terminal.exit_code(), Some(0));
    assert!(terminal.bytes() == bytes);
}

#[test]
fn input_passes_byte_for_byte_also_while_the_program_is_not_reading() {
    let world = World::new();
    let bytes: Vec<u8> = (0..=255).filter(|&byte| byte != 0x1d).cycle().take(300_000).collect();
    let terminal = world.script(&format!("stty raw -echo; echo ready; {}; head -c 300000 >got", World::GATE));
    terminal.shows("ready");
    terminal.press(&bytes);
    world.open_gate();
    world.file_has("got", bytes);
}

#[test]
fn it_first_prints_one_line_with_the_name_the_mode_and_the_help_key() {
    let world = World::new();
    let mut terminal = Terminal::start(&world, &[PAIRTTY, "wrap", "echo", "-n", "--quiet", "--home"]);
    assert_eq!(terminal.exit_code(), Some(0));
    assert_eq!(terminal.text(), "pairtty: sharing echo (mode guard); ctrl-] ? for help\r\n--quiet --home");
}

#[test]
fn it_exits_with_the_commands_status() {
    let world = World::new();
    for (words, status) in
        [(&["sh", "-c", "exit 7"][..], 7), (&["sh", "-c", "kill -TERM $$"], 143), (&["no-such-program"], 127)]
    {
        let mut terminal = world.wrap(words);
        assert_eq!(terminal.exit_code(), Some(status));
        assert!(terminal.is_restored());
        assert_eq!(terminal.text().contains("cannot start \"no-such-program\""), status == 127);
    }
    assert_eq!(world.files("log").len(), 2, "a log for each session that started, though within one second");
    world.is_left_empty();
}

#[test]
fn the_command_gets_what_it_would_get_without_wrap() {
    let world = World::new();
    world.write(
        "report",
        "echo $X; pwd; umask; ulimit -n; stty -g; stty size; ls /proc/self/fd; cat <&5; grep Sig[IB] /proc/self/status",
    );
    let report = |wrap: &str| {
        let script =
            format!("umask 027; ulimit -n 321; stty erase ^H -ixon; trap '' USR1; X=1 {wrap} sh report 5<report");
        let mut terminal = Terminal::start(&world, &["sh", "-c", &script]);
        assert_eq!(terminal.exit_code(), Some(0));
        terminal.text()
    };
    assert_eq!(report("pairtty wrap --quiet"), report(""));
}

#[test]
fn the_command_is_told_its_sessions_name_and_defaults_to_the_users_shell() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(&[]);
    assert_eq!(agent.command("echo $0 $PAIRTTY_SESSION $COTTY_SESSION").lines()[1], "/bin/sh s s");
}

#[test]
fn the_size_follows_the_window() {
    let world = World::new();
    // bash would drop a signal that comes while the trap for the last one is running.
    let terminal = world.wrap(&["dash", "-c", "trap 'stty size' WINCH; stty size; while :; do sleep 0.01; done"]);
    terminal.shows("24 80");
    terminal.resize(132, 50);
    terminal.shows("50 132");
    assert!(world.agent(&[]).call("screen", json!({})).has_note("132x50"));
    terminal.resize(1, 1);
    terminal.shows("1 1");
}

#[test]
fn the_terminal_is_restored_on_every_way_out() {
    for (way, status) in [(Signal::TERM, 143), (Signal::HUP, 129), (Signal::INT, 130), (Signal::QUIT, 131)] {
        let world = World::new();
        let mut terminal = world.script(&format!("{MODES_ON}; sleep 99"));
        terminal.shows("on");
        signal(terminal.child.id(), way);
        assert_eq!(terminal.exit_code(), Some(status));
        assert!(terminal.is_restored() && terminal.text().ends_with(MODES_OFF), "{:?}", terminal.text());
        world.is_left_empty();
    }
    let world = World::new();
    let mut terminal = world.script(&format!("{MODES_ON}; kill -KILL $$"));
    assert_eq!(terminal.exit_code(), Some(137));
    assert!(terminal.is_restored() && terminal.text().ends_with(MODES_OFF));
}

#[test]
fn a_killed_host_leaves_a_restored_terminal_and_a_message() {
    let world = World::new();
    let mut terminal = world.script(&format!("{MODES_ON}; sleep 99"));
    terminal.shows("on");
    signal(world.agent(&[]).host(), Signal::KILL);
    assert_eq!(terminal.exit_code(), Some(125));
    assert!(
        terminal.is_restored() && terminal.text().contains(&format!("on\x18\x1b\\{MODES_OFF}pairtty: ")),
        "{:?}",
        terminal.text()
    );
}

#[test]
fn a_killed_wrap_is_a_hang_up_and_the_host_turns_the_modes_off() {
    let world = World::new();
    let mut terminal = world.script(&format!("{MODES_ON}; sleep 99"));
    terminal.shows("on");
    terminal.child.kill().unwrap();
    terminal.shows(MODES_OFF);
    world.is_left_empty();
}

#[test]
fn a_stopped_command_gives_the_terminal_back_and_fg_resumes_it() {
    let world = World::new();
    let tmux = Tmux::start(&world, "tmux");
    let mut agent = world.agent(&[]);
    tmux.enter("pairtty wrap -n s cat");
    tmux.shows("sharing");
    tmux.enter("one");
    tmux.shows("one\none");
    tmux.press(&["C-z"]);
    tmux.shows("Stopped");
    tmux.enter("echo the shell has $((2+2)) keys");
    tmux.shows("has 4 keys");
    assert!(agent.call("send", json!({"text": "late"})).error("not_ready").contains("suspended"));
    assert_eq!(agent.sessions()[0]["state"], "suspended");

    tmux.enter("bg; wait; fg");
    until("the resumption", || holds(agent.sessions()[0]["attached"] == true, tmux.screen()));
    tmux.enter("two");
    tmux.shows("two\ntwo");
    tmux.press(&["C-z"]);
    until("the second stop", || holds(tmux.screen().matches("Stopped").count() == 3, tmux.screen()));
    tmux.enter("kill %1");
    until("the end", || holds(world.files("sock").is_empty(), tmux.screen()));
    assert!(!world.log().contains("keys"));
}

#[test]
fn a_suspended_wrap_turns_the_modes_off_and_on_again() {
    let world = World::new();
    let terminal = Terminal::start(&world, BASH);
    world.write("program", format!("{MODES_ON}; read line; echo got $line"));
    terminal.press("pairtty wrap -n s bash program\r");
    terminal.shows("\x1b[>1uon");
    let wrap = parent(world.agent(&[]).host());
    signal(wrap, Signal::TSTP);
    stopped(wrap);
    terminal.shows(MODES_OFF);
    terminal.press("fg\r");
    terminal.shows_times("\x1b[?1003h", 2);
    terminal.press("x\r");
    terminal.shows("got x");
}

fn piped(world: &World, words: &[&str], input: &str) -> (Option<i32>, String) {
    let mut command = world.command(&[&[PAIRTTY, "wrap"], words].concat());
    let output = std::fs::File::create(world.path("out")).unwrap();
    let mut child = command.stdin(Stdio::piped()).stdout(output).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    (exit_of(&mut child).code(), std::fs::read_to_string(world.path("out")).unwrap())
}

#[test]
fn piped_input_is_data_and_its_end_reaches_the_command() {
    let world = World::new();
    assert_eq!(piped(&world, &["sh", "-c", "cat >got; cat; exit 3"], "a\n\x1da").0, Some(3));
    world.file_has("got", "a\n\x1da");
    let (status, output) = piped(&world, BASH, "echo $((6*7)); (exit 4)\n");
    assert!(status == Some(4) && output.contains("42\r\n"), "{status:?} {output:?}");
    assert_eq!(piped(&world, &["printf", r"\033[?25la\n"], ""), (Some(0), "\x1b[?25la\r\n".into()));
}

#[test]
fn a_closed_pipe_on_stdout_ends_the_session() {
    let world = World::new();
    let output = world.command(&["sh", "-c", "pairtty wrap yes | head -n1"]).output().unwrap();
    assert_eq!(output.stdout, b"y\r\n");
    world.is_left_empty();
}

#[test]
fn exactly_one_party_answers_queries() {
    let ask = r"stty raw -echo; printf 'ab\e[c\e[6n'; IFS= read -r -d R got; echo seen; IFS= read -r -d . more; printf %s $got$more >got";
    let world = World::new();
    let mut command = world.command(&[PAIRTTY, "wrap", "-n", "s", "bash", "-c", ask]);
    let mut headless = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    until("the session", || holds(!world.files("sock").is_empty(), ()));
    let mut agent = world.agent(&[]);
    agent.read_until("seen");
    assert_eq!(agent.sessions()[0]["attached"], false);
    agent.call("send_key", json!({"key": "."}));
    assert!(exit_of(&mut headless).success());
    world.file_has("got", "\x1b[?6c\x1b[1;3");

    let terminal = world.script(ask);
    terminal.shows("\x1b[6n");
    agent.read_until("ab");
    terminal.press("\x1b[?62c\x1b[9;3R.");
    world.file_has("got", "\x1b[?62c\x1b[9;3");
}
