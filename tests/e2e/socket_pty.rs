//! socket-pty's dialect, and `serve`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Agent, BASH, PAIRTTY, World, exit_of, signal};

struct At(Agent, String);

impl At {
    fn new(world: &World, address: &str) -> Self {
        Self(world.agent(&["--dialect", "socket-pty"]), address.into())
    }

    fn call(&mut self, tool: &str, mut arguments: Value) -> crate::harness::Reply {
        arguments["address"] = self.1.clone().into();
        self.0.call(tool, arguments)
    }

    fn json(&mut self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).json()
    }

    #[track_caller]
    fn types(&mut self, action: &str, then: &str) -> String {
        assert_eq!(self.json("write", json!({"action": action})), json!({"success": true, "bytes": action.len()}));
        let waited = self.json("wait", json!({"match": then}));
        assert_eq!(waited["matched"], true, "{waited}");
        waited["screen"].as_str().unwrap().into()
    }
}

#[test]
fn its_seven_tools_work_through_one_server_and_the_next() {
    let world = World::new();
    let mut first = world.agent(&["--dialect", "socket-pty"]);
    assert_eq!(first.tools(), ["spawn", "read", "write", "wait", "resize", "status", "kill"]);
    let address = first.call("spawn", json!({"command": "PS1='$ ' bash --norc", "cols": 40, "rows": 10})).whole;
    assert!(address.starts_with(&format!("unix:{}", world.path(".pairtty/sock/bash-").display())), "{address}");
    first.child.kill().unwrap();

    let mut at = At::new(&world, &address);
    assert_eq!(at.json("wait", json!({"match": r"\$ $"})), json!({"matched": true, "screen": "$"}));
    at.types("seq 4", "seq 4");
    assert_eq!(at.types("\n", r"^\$ $"), "$ seq 4\n1\n2\n3\n4\n$");
    for (arguments, text) in [
        (json!({"top": 2}), "$ seq 4\n1"),
        (json!({"bottom": 2}), "4\n$"),
        (json!({"start": 2, "end": 3}), "1\n2"),
        (json!({"start": 6, "end": 99}), "$"),
        (json!({"start": 50, "end": 99}), ""),
    ] {
        assert_eq!(at.call("read", arguments).whole, text);
    }
    for arguments in [json!({"top": 1, "bottom": 1}), json!({"start": 1}), json!({"start": 3, "end": 2})] {
        at.call("read", arguments).error("bad_argument");
    }

    at.json("write", json!({"action": format!("({}; echo [done]) &\r", World::GATE)}));
    assert_eq!(at.json("wait", json!({"match": r"\[done\]", "timeout": 300}))["matched"], false);
    world.open_gate();
    assert_eq!(at.json("wait", json!({"match": r"\[done\]"}))["matched"], true);
    assert_eq!(at.json("resize", json!({"cols": 50, "rows": 12})), json!({"success": true}));
    at.types("clear\rsh -c 'stty size; sleep 99'\r", "12 50");
    at.types("\x03", r"\$ $");
    assert_eq!(at.json("wait", json!({}))["matched"], true);

    let status = at.json("status", json!({}));
    assert_eq!(status, json!({"running": true, "exitCode": null, "pid": status["pid"].as_u64().unwrap()}));
    assert_eq!(at.json("kill", json!({})), json!({"success": true}));
    assert_eq!(at.json("status", json!({})), json!({"running": false, "exitCode": 129, "pid": status["pid"]}));
    assert_ne!(at.0.call("spawn", json!({"command": "bash --norc"})).whole, address);
    let refused = at.call("write", json!({"action": "x"}));
    assert!(refused.is_error && refused.json()["success"] == false);
    assert!(at.call("read", json!({})).whole.contains("12 50"));
}

#[test]
fn the_gate_holds_and_the_persons_session_is_not_killed() {
    let world = World::new();
    let (terminal, _) = world.shell(BASH);
    let mut at = At::new(&world, &format!("unix:{}", world.path(".pairtty/sock/s.sock").display()));
    at.types("echo $((6*7))\r", "42");
    assert!(at.json("kill", json!({}))["error"].as_str().unwrap().starts_with("denied: "));
    terminal.press("\x1da");
    terminal.shows("agent input is off");
    assert!(at.json("write", json!({"action": "x"}))["error"].as_str().unwrap().starts_with("denied: "));
    for (address, code) in
        [("s", "bad_argument"), ("tcp:example.invalid:1", "bad_argument"), ("unix:missing", "no_session")]
    {
        at.0.call("read", json!({"address": address})).error(code);
    }
}

fn serve(world: &World, address: &str) -> (Child, String) {
    let mut command = world.command(&[&[PAIRTTY, "serve", "--address", address], BASH].concat());
    let (mut server, mut address) = (command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
    BufReader::new(server.stdout.take().unwrap()).read_line(&mut address).unwrap();
    (server, address.trim().into())
}

#[test]
fn serve_runs_a_session_at_a_path_and_takes_no_other_file() {
    let world = World::new();
    let (mut server, address) = serve(&world, "unix:my.sock");
    let mut at = At::new(&world, &address);
    at.types("echo $((6*7))\r", "^42");
    world.write("file", "mine");
    for taken in ["unix:my.sock", "unix:file"] {
        assert!(world.cli(&["serve", "--address", taken, "cat"]).2.starts_with("pairtty: name_taken: "));
    }
    world.file_has("file", "mine");
    at.json("write", json!({"action": "exit 3\r"}));
    assert_eq!(exit_of(&mut server).code(), Some(3));
    assert!(at.json("status", json!({}))["exitCode"] == 3 && !world.path("my.sock").exists());

    let (mut server, _) = serve(&world, "unix:my.sock");
    at.types("echo $((6*8))\r", "^48");
    signal(server.id(), Signal::TERM);
    assert_eq!(exit_of(&mut server).code(), Some(129));
    at.0.child.kill().unwrap();
    world.is_left_empty();
}

#[test]
fn a_port_asks_for_the_token_and_keeps_its_connection() {
    let world = World::new();
    let (mut server, address) = serve(&world, "tcp:127.0.0.1:0");
    let port: u16 = address.strip_prefix("tcp:127.0.0.1:").unwrap().parse().unwrap();
    let mut at = At::new(&world, &address);
    let sockets = |at: &At| {
        let files = std::fs::read_dir(format!("/proc/{}/fd", at.0.child.id())).unwrap().flatten();
        files.filter_map(|fd| std::fs::read_link(fd.path()).ok()).collect::<Vec<_>>()
    };
    let before = sockets(&at).len();
    at.types("echo $((6*7))\r", "^42");
    let kept = sockets(&at);
    at.types("echo $((6*8))\r", "^48");
    assert!(sockets(&at) == kept && kept.len() == before + 1);

    let talk = |calls: &[Value]| {
        let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        let mut lines = BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok);
        assert_eq!(lines.next().unwrap(), r#"{"jsonrpc":"2.0","method":"challenge","params":{"protocol":2}}"#);
        let answer = |call: &Value| stream.write_all(format!("{call}\n").as_bytes()).ok().and_then(|()| lines.next());
        calls.iter().map_while(answer).collect::<Vec<_>>()
    };
    let token = |token: &Value| json!({"id": 1, "method": "authenticate", "params": {"token": token}});
    let info = json!({"id": 2, "method": "info"});
    for first in [info.clone(), token(&json!("")), token(&json!("0".repeat(32)))] {
        assert!(matches!(&talk(&[first, info.clone()])[..], [refusal] if refusal.contains("\"denied\"")));
    }
    let file = std::fs::read(world.path(&format!(".pairtty/address/tcp-{port}.json"))).unwrap();
    let right = token(&serde_json::from_slice::<Value>(&file).unwrap()["token"]);
    let answers = talk(&[right, info, json!({"id": 3, "method": "attach", "params": {}})]);
    assert!(answers[1].contains("\"name\":\"bash\"") && answers[2].contains("\"denied\""), "{answers:?}");
    let stranger = World::new();
    At::new(&stranger, &address).call("read", json!({})).error("no_session");

    assert_eq!(at.json("kill", json!({})), json!({"success": true}));
    assert_eq!(exit_of(&mut server).code(), Some(129));
    assert_eq!(at.json("status", json!({}))["running"], false);
    assert_eq!(world.cli(&["serve", "--address", "tcp:0.0.0.0:0", "cat"]).0, 2);
}
