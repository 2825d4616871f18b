//! Waking an idle agent: `pairtty events`, and a `read` of whichever session matches first.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use crate::harness::{BASH, DEADLINE, PAIRTTY, World, until};

/// A `pairtty events` that is listening.
pub struct Events {
    child: Child,
    lines: Receiver<String>,
    socket: std::path::PathBuf,
}

impl Events {
    pub fn start(world: &World, words: &[&str]) -> Self {
        let mut child = world.command(&[&[PAIRTTY, "events"], words].concat()).stdout(Stdio::piped()).spawn().unwrap();
        let ((sender, lines), output) = (channel(), BufReader::new(child.stdout.take().unwrap()));
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let socket = until("its socket", || {
            let own = world.files("events").into_iter().find(|file| file.starts_with(&format!("{}-", child.id())));
            let socket = world.path(".pairtty/events").join(own.ok_or_else(String::new)?);
            UnixStream::connect(&socket).map(|_| socket).map_err(|error| error.to_string())
        });
        Self { child, lines, socket }
    }

    #[track_caller]
    pub fn next(&self) -> Value {
        let mut event: Value = serde_json::from_str(&self.lines.recv_timeout(DEADLINE).expect("an event")).unwrap();
        event.as_object_mut().unwrap().remove("time");
        event
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn events_has_messages_the_ends_that_nobody_waited_for_and_matches() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    terminal.press("\x1dmearly\r");
    terminal.shows("no agent has had it yet");
    let (events, of_jobs) = (Events::start(&world, &[]), Events::start(&world, &["job*"]));
    assert_eq!(events.next(), json!({"event": "message", "id": 1, "text": "early", "session": "s"}));
    terminal.shows("passed on by pairtty events");

    // Only the session itself can say what the person has written.
    let forged = json!({"event": "message", "id": 9, "text": "forged", "session": "s", "time": ""});
    writeln!(UnixStream::connect(&events.socket).unwrap(), "{forged}").unwrap();
    agent.run("sleep 0.1").expect("exit 0");
    let command = format!("echo started; {}; (exit 4)", World::GATE);
    agent.leave_running(&command);
    world.open_gate();
    assert_eq!(
        events.next(),
        json!({"event": "exit", "agent": "test", "command": command, "exit_code": 4, "session": "s"})
    );

    let job = format!("echo fine; echo ERROR 1; {}; yes ERROR again | head -n 5000; exit 7", World::GATE);
    agent.call("spawn", json!({"name": "job", "command": job, "watch": "^ERROR"})).expect("ok");
    assert_eq!(of_jobs.next(), json!({"event": "match", "line": 2, "text": "ERROR 1", "count": 1, "session": "job"}));
    world.open_gate();
    let mut count = 0;
    let last = std::iter::repeat_with(|| of_jobs.next()).find(|event| {
        count += event["count"].as_u64().unwrap_or(0);
        event["event"] != "match"
    });
    assert_eq!((last.unwrap(), count), (json!({"event": "ended", "exit_code": 7, "session": "job"}), 5000));
    assert!(agent.call("spawn", json!({"watch": "a\nb"})).error("bad_argument").starts_with("watch has"));
}

#[test]
fn a_flood_of_events_is_counted_and_never_holds_a_message_back() {
    let world = World::new();
    let ((terminal, _agent), events) = (world.shell(BASH), Events::start(&world, &[]));
    let ended = json!({"event": "ended", "exit_code": 0, "session": "web", "time": ""});
    (0..100).for_each(|_| writeln!(UnixStream::connect(&events.socket).unwrap(), "{ended}").unwrap());
    terminal.press("\x1dmhello\r");
    let (mut ends, mut lines, mut has_message) = (0, 0, false);
    while ends < 100 || !has_message {
        match events.next() {
            event if event["event"] == "message" => has_message = true,
            event => (ends, lines) = (ends + event["count"].as_u64().unwrap_or(1), lines + 1),
        }
    }
    assert!(ends == 100 && lines < 50, "{ends} in {lines} lines");
}

#[test]
fn a_read_of_several_returns_at_the_first_match_and_leaves_the_others_unread() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    let command = format!("echo up {{name}}; test {{name}} = web2 && {{ {}; echo FAILED; }}; cat", World::GATE);
    agent.call("spawn", json!({"name": "web{1..3}", "command": command})).expect("ok");
    let waiting =
        agent.begin("read", json!({"session": "web*", "wait_for": "FAILED", "first": true, "timeout_ms": 600_000}));
    world.open_gate();
    let first = agent.finish(waiting).expect("matched").notes("first in web2").notes("2 more left unread");
    assert!(first.text().starts_with("== web2 [matched") && first.text().ends_with("up web2\nFAILED"), "{first:?}");
    assert_eq!(agent.call("read", json!({"session": "web1", "wait_for": "up"})).expect("matched").text(), "up web1");
    agent.call("read", json!({"session": "web*", "first": true})).error("bad_argument");
}
