//! A serial port: its settings, its signals, and its coming and going.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::termios::{ControlModes, InputModes};
use serde_json::json;

use crate::harness::{Agent, Board, PAIRTTY, ROOT, Terminal, World, exit_of, holds, until};

fn signal(agent: &mut Agent, name: &str) -> crate::harness::Reply {
    agent.call("signal", json!({"signal": name}))
}

#[test]
fn a_profile_and_flags_set_the_port_up_and_the_person_quits() {
    let world = World::new();
    let board = Board::plug(&world);
    world.configure(
        "[serial.s]\ndevice = 'tty'\nbaud = 9600\nstop_bits = 2\nflow = 'hardware'\nreceive-newline = 'lf'\n",
    );
    let mut terminal =
        Terminal::start(&world, &[PAIRTTY, "serial", "s", "-b", "57600", "--send-newline=crlf", "--local-echo"]);
    terminal.shows("sharing s (mode guard); ctrl-] ? for help, ctrl-] q quits");
    let (settings, mut agent) = (board.settings(), world.agent(&[]));
    assert_eq!(settings.output_speed(), 57600);
    assert!(settings.control_modes.contains(ControlModes::CSTOPB | ControlModes::CRTSCTS));
    assert!(!settings.input_modes.contains(InputModes::IXON));
    let session = &agent.sessions()[0];
    assert_eq!((&session["kind"], &session["command"][1]), (&json!("serial"), &json!("57600 8N2")));

    until("raw mode", || holds(terminal.is_raw(), ()));
    terminal.press("AT\r");
    board.has_received("AT\r\n");
    board.print("OK\nready\n");
    terminal.shows("AT\r\nOK\r\nready\r\n");
    assert_eq!(agent.read_until("ready").lines(), ["AT", "OK", "ready"]);
    agent.call("send", json!({"text": "AT+GMR=something"})).expect("ok");
    board.has_received("AT\r\nAT+GMR=something\r\n");
    agent.call("close", json!({})).error("denied");

    terminal.press("\x1dq");
    assert_eq!(terminal.exit_code(), Some(0));
    assert!(terminal.is_restored());
    drop(agent);
    world.is_left_empty();
}

#[test]
fn a_port_that_is_missing_busy_forbidden_or_misdescribed_says_what_to_do() {
    let world = World::new();
    let fails = |words: &[&str], parts: &[&str]| {
        let (code, _, error) = world.cli(&[&["serial", "--detach"], words].concat());
        assert!(code != 0 && parts.iter().all(|part| error.contains(part)), "{error}");
    };
    fails(&["tty"], &["unreachable: ", "--list"]);
    fails(&["/dev/null"], &["isn't a serial port"]);
    fails(&["ssh://a:1"], &["bad_argument: ", "rfc2217://HOST:PORT"]);
    fails(&["tty", "--parity", "mark"], &["--parity: ", "none, even, odd"]);
    let _board = Board::plug(&world);
    let mut picocom = Terminal::start(&world, &["picocom", "tty"]);
    picocom.shows("Terminal ready");
    fails(&["tty"], &["busy: ", &format!(" {} (picocom)", picocom.child.id())]);
    picocom.press("\x01\x11");
    picocom.exit_code();
    assert!(world.files("log").is_empty() && world.files("sock").is_empty());

    let (code, listed, _) = world.cli(&["serial", "--list", "--json"]);
    assert!(code == 0 && listed.starts_with(r#"{"ports":["#) && listed.ends_with("\"profiles\":[]}\n"), "{listed}");
    world.configure("[serial.a]\nbaud = 9600\n");
    fails(&["tty"], &["[serial.a] needs"]);
    world.configure("[serial.a]\ndevice = 'tty'\nspeed = 1\n");
    fails(&["tty"], &["line 3: speed", "baud"]);

    // Nothing is forbidden to root, which becomes another user for this.
    let other = World::new();
    let (locked, program) = (other.write("locked", ""), other.path("pairtty"));
    assert!(other.command(&["cp", PAIRTTY, "pairtty"]).status().unwrap().success());
    std::fs::set_permissions(&locked, PermissionsExt::from_mode(0o000)).unwrap();
    let mut command = other.command(&[program.to_str().unwrap(), "serial", "--detach", "locked"]);
    if rustix::process::geteuid().is_root() {
        std::os::unix::fs::chown(other.path(""), Some(65534), None).unwrap();
        assert!(other.command(&["chgrp", "dialout", "locked"]).status().unwrap().success());
        command.uid(65534).gid(65534);
    }
    let error = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(error.contains("denied: you may not open") && error.contains("usermod -aG "), "{error}");
}

#[test]
fn the_port_is_opened_once_and_its_signals_follow_the_flags_the_keys_and_the_gate() {
    let world = World::new();
    let (_board, source) = (Board::plug(&world), format!("{ROOT}/tests/e2e/pins.c"));
    let built =
        world.command(&["cc", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-o", "pins.so", &source]).status();
    assert!(built.unwrap().success());
    let preload = format!("LD_PRELOAD={}", world.path("pins.so").display());
    let terminal =
        Terminal::start(&world, &["env", &preload, PAIRTTY, "serial", "-n", "s", "tty", "--dtr=off", "--rts=on"]);
    until("the session", || holds(terminal.is_raw(), terminal.text()));
    let (mut agent, mut noted) = (world.agent(&[]), String::new());
    let mut has = |more: &str| {
        noted += more;
        world.file_has("pins", &noted);
    };
    has("open;DTR off;RTS on;");
    signal(&mut agent, "dtr_pulse").expect("ok").notes("DTR was on for 100 ms");
    has("DTR on;DTR off;");
    signal(&mut agent, "BREAK").expect("ok");
    signal(&mut agent, "RTS_OFF").expect("ok").notes("RTS is off");
    has("break on;break off;RTS off;");
    assert!(signal(&mut agent, "TERM").error("bad_argument").contains("DTR_PULSE"));
    for (key, more) in [
        ('t', "DTR on;"),
        ('T', "DTR off;DTR on;"),
        ('r', "RTS on;"),
        ('R', "RTS off;RTS on;"),
        ('b', "break on;break off;"),
    ] {
        terminal.press(format!("\x1d{key}"));
        has(more);
    }

    terminal.press("\x1dc");
    agent.is_in("ask");
    let asking = agent.begin("signal", json!({"signal": "DTR_OFF"}));
    terminal.answer(&world, "DTR_OFF to the serial line", 'y');
    agent.finish(asking).expect("ok");
    terminal.press("\x1da");
    agent.is_in("deny");
    ["BREAK", "RELEASE"].into_iter().for_each(|name| _ = signal(&mut agent, name).error("denied"));
    has("DTR off;");
}

#[test]
fn a_terminal_that_gets_the_number_of_a_closed_pty_is_left_alone() {
    for port in ["/dev/pts/0", "tty"] {
        let world = World::new();
        // It has ptys of its own, so that the next one is sure to get the number.
        let script =
            format!("mount -t devpts -o ptmxmode=666 none /dev/pts && exec python3 {ROOT}/tests/e2e/heir.py {port}");
        let mut heir = world.with_own_mounts(&script).stdin(Stdio::piped()).spawn().unwrap();
        let mut agent = world.agent(&[]);
        until("the refusal", || {
            let reply = agent.call("send_key", json!({"key": "x"}));
            holds(reply.is_error && reply.whole.contains("another terminal has that number now"), reply)
        });
        signal(&mut agent, "TAKE").error("busy");
        drop(heir.stdin.take());
        assert!(exit_of(&mut heir).success());
    }
}

#[test]
fn the_session_outlives_the_device_and_marks_the_gap() {
    let world = World::new();
    let board = Board::plug(&world);
    let mut agent = world.serial(&["tty"]);
    let id = agent.sessions()[0]["id"].clone();
    assert!(signal(&mut agent, "DTR_PULSE").error("unsupported").contains("has no DTR"));
    board.print("before");
    agent.read_until("before");
    drop(board);
    agent.sees("unreachable");
    let refused = agent.call("send", json!({"text": "lost"}));
    assert!(refused.error("unreachable").ends_with("wait with read"), "{refused:?}");
    let terminal = world.attach(&[]);
    terminal.press("lost too");
    terminal.shows("not connected");

    let waiting = agent.begin("read", json!({"wait_for": "^after"}));
    let board = Board::plug(&world);
    terminal.shows("is back");
    board.print("after\r\n");
    let (reply, tty) = (agent.finish(waiting).expect("matched"), world.path("tty").display().to_string());
    let said = ["has gone, and is waited for", "is back; what it sent meanwhile is lost"]
        .map(|said| format!("[pairtty: {tty} {said}]"));
    assert_eq!(reply.lines(), [&said[0], &said[1], "after"]);
    agent.call("send_key", json!({"key": "x"})).expect("ok");
    board.has_received("x");
    assert_eq!(agent.sessions()[0]["id"], id);

    assert_eq!(world.cli(&["serial", "--stop", "s"]).0, 0);
    drop((agent, terminal));
    world.is_left_empty();
}

#[test]
fn the_port_is_released_for_a_flashing_tool_and_taken_again() {
    let world = World::new();
    let board = Board::plug(&world);
    let (mut agent, terminal) = (world.serial(&["tty"]), world.attach(&[]));
    let flash =
        || world.command(&["flock", "-n", "tty", "sh", "-c", "printf firmware >tty"]).status().unwrap().success();
    assert!(!flash());
    signal(&mut agent, "RELEASE").expect("ok");
    assert!(flash());
    assert!(agent.call("send_key", json!({"key": "a"})).error("unreachable").contains("TAKE"));
    let mut tool = Terminal::start(&world, &["flock", "tty", "sh", "-c", "echo holding; read a"]);
    tool.shows("holding");
    assert!(signal(&mut agent, "TAKE").error("busy").contains("(flock)"));
    tool.press("\r");
    tool.exit_code();
    signal(&mut agent, "TAKE").expect("ok");
    agent.press("b");
    board.has_received("firmwareb");

    terminal.press("\x1do");
    terminal.shows_times("is released]", 2);
    signal(&mut agent, "RELEASE").expect("ok");
    signal(&mut agent, "TAKE").error("denied");
    terminal.press("\x1do");
    terminal.shows_times("is taken again;", 2);
    board.print("up\r\n");
    agent.read_until("^up");
}
