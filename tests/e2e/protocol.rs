//! The server's tools and arguments, and what it and a host make of broken messages.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};

use crate::harness::{BASH, PAIRTTY, ROOT, Reply, World};

#[test]
fn the_tools_have_flat_schemas_and_say_whether_they_only_look() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    let id = agent.request("tools/list", json!({}));
    let tools = agent.response(id)["result"]["tools"].take();
    let looks = |tool: &Value| (tool["name"].as_str().unwrap().to_owned(), tool["annotations"]["readOnlyHint"] == true);
    let expected = [
        ("list_sessions", true),
        ("read", true),
        ("screen", true),
        ("status", true),
        ("history", true),
        ("talk", true),
        ("run", false),
        ("send", false),
        ("send_key", false),
        ("read_file", false),
        ("edit_file", false),
        ("copy_file", false),
        ("spawn", false),
        ("resize", false),
        ("signal", false),
        ("close", false),
    ];
    assert_eq!(
        tools.as_array().unwrap().iter().map(looks).collect::<Vec<_>>(),
        expected.map(|(name, looks)| (name.into(), looks))
    );
    assert!(tools.to_string().len() < 10 << 10, "{}", tools.to_string().len());
    for word in ["$ref", "anyOf", "\"format\"", "outputSchema", "\"type\":["] {
        assert!(!tools.to_string().contains(word), "{word}");
    }
}

#[test]
fn a_bad_argument_is_named_and_nothing_is_typed() {
    let world = World::new();
    let terminal = world.script("stty raw -echo; echo ready; cat >got");
    terminal.shows("ready");
    let mut agent = world.agent(&[]);
    for (tool, arguments, named) in [
        ("send", json!({"text": "x", "entr": false}), "\"entr\" is not an argument; send takes session, text, enter"),
        ("send", json!({}), "text is required"),
        ("send", json!({"text": "x", "enter": "maybe"}), "enter must be"),
        ("send", json!({"text": "x", "idle_ms": -1}), "idle_ms must be"),
        ("send", json!({"text": "x", "timeout_ms": 1.5}), "timeout_ms must be"),
        ("send", json!({"text": "x", "wait_for": "a\nb"}), "wait_for has a line break"),
        ("send", json!({"text": ["x"]}), "text must be"),
        ("send_key", json!({"key": "x ctrl-nope"}), "\"ctrl-nope\" is not a key"),
        ("send_key", json!({}), "key is required"),
        ("read", json!({"grep": "("}), "grep is not a valid regular expression"),
        ("read", json!({"from_line": 5, "to_line": 2}), "to_line is before"),
        ("read", json!({"from_line": 5, "tail_lines": 2}), "tail_lines"),
    ] {
        assert!(agent.call(tool, arguments).error("bad_argument").contains(named), "{named}");
    }
    agent.call("send", json!({"text": "x", "wait_for": "x".repeat(5000)})).error("too_large");
    agent.call("send", json!({"session": "../sock/s", "text": "x"})).error("no_session");
    let lenient = json!({"text": 5, "enter": "False", "wait_for": "", "idle_ms": 0, "timeout_ms": "5000.0"});
    assert_eq!(agent.call("send", lenient).whole, "[ok]");
    agent.call("read", json!({"tail_lines": 1e30, "from_line": null, "max_bytes": "99999999999"})).expect("ok");
    world.file_has("got", "5");
}

#[test]
fn every_broken_request_gets_an_answer_and_the_server_goes_on() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let call = |id, text: &str| {
        format!(
            r#"{{"jsonrpc":"2.0","method":"tools/call","params":{{"name":"send","arguments":{{"session":"s","text":"{text}"}}}},"id":{id}}}"#
        )
    };
    agent.write(call(901, r"\ud83d"));
    agent.write(call(902, &"x".repeat(17 << 20)));
    agent.write("{not json");
    agent.write(r#"{"jsonrpc":"2.0","id":903,"method":"tools/call","params":{"name":"nope"}}"#);
    let replies: [Reply; 2] = [901, 902].map(|id| agent.finish(id));
    assert!(replies[0].error("bad_argument").contains("surrogate") && replies[1].error("too_large").contains("bytes"));
    assert_eq!(agent.message(|message| message.get("id") == Some(&Value::Null))["error"]["code"], -32700);
    assert!(agent.response(903)["error"]["message"].as_str().unwrap().contains("send_key"));
    assert_eq!(agent.command("echo fine").lines(), ["echo fine", "fine", "$ "]);
}

#[test]
fn a_host_states_its_version_first_and_survives_a_broken_client() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let mut socket = UnixStream::connect(world.path(".pairtty/sock/s.sock")).unwrap();
    let mut lines = BufReader::new(socket.try_clone().unwrap()).lines();
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();
    assert_eq!(next()["params"]["protocol"], 2);
    socket
        .write_all(b"\xff garbage\n{\"id\":2,\"method\":\"newer\"}\n{\"id\":3,\"method\":\"info\",\"params\":{}}\n{\"method\":\"signal\"}\n{\"half")
        .unwrap();
    assert_eq!(
        [next()["error"]["code"].take(), next()["error"]["data"]["code"].take()],
        [json!(-32600), json!("unsupported")]
    );
    assert_eq!(next()["result"]["name"], "s");
    assert_eq!(next()["error"]["data"]["code"], "bad_argument");
    assert_eq!(agent.command("echo fine").lines()[1], "fine");
}

#[test]
fn a_server_can_be_given_fewer_tools_and_fewer_sessions() {
    let world = World::new();
    let (_terminal, mut all) = world.shell(BASH);
    let mut looker = world.agent(&["--read-only"]);
    assert_eq!(looker.tools(), ["list_sessions", "read", "screen", "status", "history", "talk"]);
    let id = looker.begin("send", json!({"text": "x"}));
    assert!(looker.response(id)["error"]["message"].as_str().unwrap().starts_with("no tool is named"));
    let mut expected = all.tools();
    expected.retain(|tool| tool != "spawn" && tool != "copy_file");
    assert_eq!(world.agent(&["--no-spawn"]).tools(), expected);
    assert_eq!(world.agent(&["--read-only", "--dialect", "socket-pty"]).tools(), ["read", "wait", "status"]);

    let mut few = world.agent(&["--only", "web*", "--only", "db[12]"]);
    assert!(few.call("list_sessions", json!({})).whole.contains("No sessions named web* or db[12] in"));
    all.call("spawn", json!({"command": "cat", "name": "db3"})).expect("ok");
    assert!(!few.call("spawn", json!({"command": "cat", "name": "web1"})).expect("ok").whole.contains("db3"));
    few.call("spawn", json!({"command": "cat"})).error("denied");
    assert!(few.call("read", json!({})).error("no_session").ends_with("there are: web1"));
    assert_eq!(few.sessions().len(), 1);
    let address = format!("unix:{}/../sock/s.sock", world.path(".pairtty/log").display());
    world
        .agent(&["--only", "web*", "--dialect", "socket-pty"])
        .call("read", json!({"address": address}))
        .error("no_session");
    assert_eq!(world.cli(&["mcp", "--only", "[a"]).0, 2);
}

#[test]
fn the_client_that_was_written_from_the_protocols_page_works_at_a_socket_and_at_a_port() {
    let world = World::new();
    let mut command = world.command(&[&[PAIRTTY, "serve", "-n", "s", "--address", "tcp:127.0.0.1:0"], BASH].concat());
    let (mut server, mut address) = (command.stdout(std::process::Stdio::piped()).spawn().unwrap(), String::new());
    BufReader::new(server.stdout.take().unwrap()).read_line(&mut address).unwrap();
    world.agent(&[]).read_until(r"\$ $");
    for (target, last) in [("s", "painted"), (address.trim(), "refused: denied")] {
        let output = world
            .command(&[&format!("{ROOT}/target/python/bin/python"), &format!("{ROOT}/examples/client.py"), target])
            .output()
            .unwrap();
        let expected = format!("session s\nhi\nexit 1\nread 42\nrefused: bad_argument\n{last}\n");
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{output:?}");
    }
    server.kill().and_then(|()| server.wait()).unwrap();
}
