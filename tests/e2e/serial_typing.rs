//! Typing and running on a serial line, which loses characters and has the kernel printing on it.

use serde_json::json;

use crate::harness::{Agent, BASH, Board, World, holds, until};

const ASH: &[&str] = &["busybox", "sh"];
const MESSAGE: &str = "[   12.345678] usb 1-1: new high-speed USB device\r\n";

fn booted(world: &World, shell: &[&str]) -> (Board, Agent) {
    let board = Board::plug(world);
    let mut agent = world.serial(&["tty"]);
    board.boot(world, shell);
    agent.read_until(r"\$ $");
    (board, agent)
}

#[test]
fn a_device_with_a_small_fifo_gets_everything() {
    for shell in [ASH, BASH] {
        let world = World::new();
        let (board, mut agent) = booted(&world, shell);
        board.wiring().small_fifo = true;
        let word: String = (0..50).map(|number| format!("{number:04}")).collect();
        agent.call("send", json!({"text": format!("echo {word} >sent"), "wait_for": r"^\$ $"})).expect("matched");
        world.file_has("sent", format!("{word}\n"));
        // The hook is typed eight bytes at a time, which a loaded machine makes slow.
        let run = json!({"command": format!("echo {word}\n(exit 3)"), "timeout_ms": crate::harness::FLOOD_MS});
        assert_eq!(agent.call("run", run).expect("exit 3").text(), word);
    }
}

#[test]
fn enter_is_withheld_when_a_character_is_lost() {
    let world = World::new();
    world.configure("mode = 'allow'");
    let (board, mut agent) = booted(&world, ASH);
    world.write("data/7/file", "");
    agent.run("true").expect("exit 0");
    for (tool, argument) in [("send", "text"), ("run", "command")] {
        board.wiring().loses = Some(b'7');
        let reply = agent.call(tool, json!({argument: "rm -r data/7"}));
        assert!(reply.error("not_ready").contains("Enter was withheld"), "{reply:?}");
        assert_eq!(agent.output("find data -type f", "exit 0"), "data/7/file");
    }
    // A shell whose echo is late can't be told from one that has none.
    agent.run("stty -echo").expect("exit 0");
    assert!(agent.call("send", json!({"text": "rm -r data/7"})).error("not_ready").contains("Enter was withheld"));
}

#[test]
fn a_device_that_echoes_nothing_is_typed_to_with_a_note_but_not_run() {
    let world = World::new();
    let board = Board::plug(&world);
    let mut agent = world.serial(&["tty"]);
    agent.call("send", json!({"text": "set the lamp to green"})).expect("ok").notes("echoed none of it");
    board.print("\r\n=> ");
    agent.read_until("^=> ");
    agent.run("version").error("not_ready");
    board.has_received("set the lamp to green\r \x7f");
}

#[test]
fn the_persons_ctrl_c_cuts_a_slow_input_short() {
    let world = World::new();
    let board = Board::plug(&world);
    let mut agent = world.serial(&["tty", "--char-delay", "50ms", "--no-echo-check"]);
    let terminal = world.attach(&[]);
    let interrupt = |count| {
        terminal.press("\x03");
        until("ctrl-c", || {
            holds(board.received().iter().filter(|&&byte| byte == 3).count() == count, board.received())
        });
    };
    let sending = agent.begin("send", json!({"text": "a".repeat(1000)}));
    until("the start", || holds(!board.received().is_empty(), ()));
    interrupt(1);
    assert!(agent.finish(sending).error("person_typing").contains("only the first"));
    terminal.press("b".repeat(1000));
    until("their paste", || holds(board.received().ends_with(b"b"), ()));
    interrupt(2);
    assert!(board.received().len() < 1000 && !board.received().contains(&b'\r'));
}

#[test]
fn a_run_ends_wherever_the_kernel_prints() {
    for shell in [ASH, BASH] {
        let world = World::new();
        let (board, mut agent) = booted(&world, shell);
        agent.run("true").expect("exit 0");
        let mut run = |after: &str, message: &str| {
            board.wiring().cuts_in = Some((after.into(), message.into()));
            let reply = agent.run("echo out; (exit 7)");
            assert!(
                board.wiring().cuts_in.is_none() && !reply.is_error && reply.lines().contains(&"out"),
                "{after:?}: {reply:?}"
            );
            assert!(agent.run("echo next").whole.starts_with("next\n[exit 0"), "{after:?}: {reply:?} {}", world.log());
            reply
        };
        // In the echo, between the mark and the prompt, after the prompt, and within each mark.
        let last = if shell == BASH { ";P" } else { ";B" };
        for after in ["ech", "$ ", &format!("{last}\x07"), ";D;", last] {
            let reply = run(after, MESSAGE).expect("exit 7");
            assert!(reply.lines().iter().all(|line| *line == "out" || MESSAGE.starts_with(line)), "{reply:?}");
        }
        // Without a time in front, a message can't be told from the mark.
        run(";D;", "Oops: no time\r\n").expect("prompt").notes("exit code is unknown");
        run(last, "Oops: no time\r\n").expect("exit 7");
        let messages = agent.call("read", json!({"grep": "usb 1-1: new high-speed USB device|Oops: no time"}));
        assert_eq!(messages.lines().len(), 7, "{messages:?}");
    }
}

#[test]
fn after_a_reset_the_shell_is_no_longer_taken_to_be_there() {
    let world = World::new();
    let (board, mut agent) = booted(&world, ASH);
    agent.run("true").expect("exit 0");
    board.print(MESSAGE);
    agent.read_until("usb");
    agent.run("true").expect("exit 0");
    board.print("\r\nU-Boot 2023.01\r\nDRAM: 128 MiB\r\nFlash: 64 MiB\r\nStarting kernel ...\r\n");
    agent.read_until("Starting");
    let before = board.received();
    agent.run("true").error("not_ready");
    assert_eq!(board.received(), before);
}
