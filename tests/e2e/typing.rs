//! What arrives is what was sent.

use serde_json::json;

use crate::harness::{Agent, BASH, Terminal, World};

/// A program that sets `modes` and records its raw input in the file `got`.
fn recorder(world: &World, modes: &str) -> (Terminal, Agent) {
    let terminal = world.script(&format!("stty raw -echo; printf '{modes}ready'; cat >got"));
    // A pane's host learns the modes a moment after tmux has shown them.
    let mut agent = world.agent(&[]);
    agent.read_until("ready");
    (terminal, agent)
}

#[test]
fn enter_is_one_cr_and_nothing_is_bracketed_unasked() {
    let world = World::new();
    let (_terminal, mut agent) = recorder(&world, "");
    assert_eq!(agent.call("send", json!({"text": "reload\n"})).whole, "[ok]");
    agent.call("send", json!({"text": "a\n\tb 漢", "enter": "false"}));
    agent.call("send", json!({"text": ""}));
    agent.call("send_key", json!({"keys": ["down", "ctrl-c", "F5"]}));
    world.file_has("got", "reload\ra\r\tb 漢\r\x1b[B\x03\x1b[15~");
}

#[test]
fn a_program_that_asked_gets_a_paste_that_the_text_cannot_end() {
    let world = World::new();
    let (_terminal, mut agent) = recorder(&world, r"\e[?2004h\e[?1h");
    agent.call("send", json!({"text": "a\x1b[201~\nreboot"})).error("bad_argument");
    agent.call("send", json!({"text": "a\n\tb"}));
    agent.call("send_key", json!({"key": "down"}));
    world.file_has("got", "\x1b[200~a\n\tb\x1b[201~\r\x1bOB");
}

#[test]
fn a_full_screen_program_gets_enter_in_a_later_read() {
    let world = World::new();
    world.configure("mode = 'allow'");
    let (_terminal, mut agent) = recorder(&world, r"\e[?1049h");
    // The two writes are counted at the sender, since a busy reader could get both at once.
    let start = std::time::Instant::now();
    agent.call("send", json!({"text": "hello"})).expect("ok");
    assert!(start.elapsed().as_millis() >= 120);
    world.file_has("got", "hello\r");
}

#[test]
fn bash_takes_a_makefile_intact() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    agent.command("cat >Makefile <<'E'\nall:\n\tcc -o x x.c\nE\n");
    world.file_has("Makefile", "all:\n\tcc -o x x.c\n");
    assert_eq!(agent.command("cat Makefile").lines()[1..3], ["all:", "\tcc -o x x.c"]);
}

#[test]
fn a_line_that_would_be_cut_is_refused_with_nothing_sent() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    assert_eq!(agent.command(&format!("echo {} | wc -c", "x".repeat(5000))).lines()[1], "5001");
    agent.send_until("echo ready; head -n1 | wc -c", "ready");
    agent.call("send", json!({"text": "x".repeat(5000)})).error("too_large");
    assert_eq!(agent.command(&"x".repeat(4095)).lines()[1], "4096");

    agent.command("busybox ash");
    agent.call("send", json!({"text": format!("echo {}", "x".repeat(1100))})).error("too_large");
    assert_eq!(agent.command(&format!("echo {} | wc -c", "x".repeat(1009))).lines()[1], "1010");
    agent.call("send", json!({"text": "x\n".repeat(600_000)})).error("too_large");
}

#[test]
fn two_hundred_kb_go_through_cat() {
    let world = World::new();
    let (_terminal, mut agent) = (world.script("tee got"), world.agent(&[]));
    let text: String = (0..4000).map(|n| format!("{n:049}\n")).collect();
    agent.call("send", json!({"text": text})).expect("ok");
    world.file_has("got", text);
}

#[test]
fn a_program_that_is_not_reading_gives_the_count_and_its_paste_is_closed() {
    let world = World::new();
    let terminal = world.script(&format!(r"stty raw -echo; printf '\e[?2004hready'; {}; cat >got", World::GATE));
    terminal.shows("ready");
    let text = "x\t".repeat(100_000);
    let reply = world.agent(&[]).call("send", json!({"text": text})).expect("timeout");
    let taken: usize = reply.whole.split(' ').find_map(|word| word.parse().ok()).unwrap();
    terminal.press("person");
    world.open_gate();
    world.file_has("got", format!("\x1b[200~{}\x1b[201~person", &text[..taken - 6]));
}

#[test]
fn a_cancelled_input_types_nothing_more() {
    let world = World::new();
    let terminal = world.script(&format!("stty raw -echo; echo ready; head -c1 >first; {}; cat >got", World::GATE));
    terminal.shows("ready");
    let mut agent = world.agent(&[]);
    let call = agent.begin("send", json!({"text": "x".repeat(900_000)}));
    world.file_has("first", "x");
    agent.cancel(call);
    agent.call("screen", json!({}));
    world.open_gate();
    agent.call("send", json!({"text": "."})).expect("ok");
    let got = crate::harness::until("the end", || {
        let got = std::fs::read_to_string(world.path("got")).unwrap_or_default();
        crate::harness::holds(got.ends_with(".\r"), got.len()).map(|()| got)
    });
    assert!(got.len() < 900_000 && got.matches('\r').count() == 1);
}

#[test]
fn calls_sent_at_once_are_typed_in_order_and_agents_are_not_mixed() {
    let world = World::new();
    // With text before the cursor it would be a question, which only one agent may answer.
    let _terminal = world.script(r"stty raw -echo; printf 'ready\r\n'; cat >got");
    let mut agent = world.agent(&[]);
    agent.read_until("ready");
    let calls: Vec<u64> = (0..200).map(|n| agent.begin("send", json!({"text": n}))).collect();
    calls.into_iter().for_each(|call| drop(agent.finish(call).expect("ok")));
    let numbers: String = (0..200).map(|n| format!("{n}\r")).collect();
    world.file_has("got", &numbers);

    let mut other = world.agent(&[]);
    let text = format!("<{}>", "x".repeat(30_000));
    let calls = [agent.begin("send", json!({"text": text})), other.begin("send", json!({"text": text}))];
    agent.finish(calls[0]).expect("ok");
    other.finish(calls[1]).expect("ok");
    world.file_has("got", format!("{numbers}{text}\r{text}\r"));
}
