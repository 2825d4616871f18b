//! What differs from one MCP client to the next: how long it waits, and what it is shown meanwhile.

use serde_json::json;

use crate::harness::{Agent, BASH, PAIRTTY, World};

#[test]
fn a_wait_is_cut_to_what_its_client_allows_unless_the_person_has_set_a_limit() {
    let world = World::new();
    let (_terminal, _) = world.shell(BASH);
    let cut = |name, version, flags: &[&str]| {
        let mut agent = Agent::start_as(world.command(&[&[PAIRTTY, "mcp"], flags].concat()), name, version);
        let reply = agent.call("run", json!({"command": "true", "timeout_ms": 3_600_000})).expect("exit 0");
        reply.all_notes().iter().find_map(|note| note.strip_prefix("the wait was cut to ")).map(String::from)
    };
    for (name, version, flags, wanted) in [
        ("cursor-vscode", "1.0.0", &[][..], "55000 ms, before your client gives up"),
        ("codex-mcp-client", "0.177.4", &[], "295000 ms, before your client gives up"),
        ("codex-mcp-client", "0.46.0", &[], "55000 ms, before your client gives up"),
        ("gemini-cli-mcp-client", "0.72.0", &[], "595000 ms, before your client gives up"),
        ("claude-code", "2.1.358", &[], "600000 ms"),
        ("cursor-vscode", "1.0.0", &["--max-timeout", "10m"], "600000 ms"),
    ] {
        assert_eq!(cut(name, version, flags).as_deref(), Some(wanted), "{name} {version}");
    }
    world.configure("max-timeout = '2h'");
    assert_eq!(cut("cursor-vscode", "1.0.0", &[]), None);
}

#[test]
fn a_fleet_and_a_dialect_say_that_their_wait_was_cut_and_what_outlives_its_call_is_not() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    agent.call("spawn", json!({"name": "a,b", "command": "cat"})).expect("ok");
    let armed = agent.call("send", json!({"session": "a", "text": "x", "after": "never", "timeout_ms": 90_000}));
    assert_eq!(armed.whole, "[ok; armed]");
    let armed = agent.call("send", json!({"session": "b", "text": "x", "after": "never", "timeout_ms": 9_000_000}));
    assert_eq!(armed.whole, "[ok; armed; timeout_ms was cut to 600000]");

    let wait = json!({"session": "a,b", "wait_for": "never", "timeout_ms": 90_000});
    world.agent(&["--max-timeout", "50ms"]).call("read", wait).expect("partial").notes("the wait was cut to 50 ms");
    let address = format!("unix:{}", world.path(".pairtty/sock/a.sock").display());
    let mut dialect = world.agent(&["--max-timeout", "50ms", "--dialect", "socket-pty"]);
    let waited = dialect.call("wait", json!({"address": address, "match": "never", "timeout": 90_000})).json();
    assert_eq!((&waited["matched"], &waited["note"]), (&json!(false), &json!("the wait was cut to 50 ms")));
    assert!(!agent.call("close", json!({"session": "a,b", "timeout_ms": 90_000})).expect("ok").whole.contains("cut"));
}

#[test]
fn progress_has_the_last_line_masked_and_takes_nothing_from_the_result() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(BASH);
    let shows = |agent: &mut Agent, call: u64, wanted: &str| {
        let has = |message: &serde_json::Value| {
            message["params"]["message"].as_str().is_some_and(|text| text.starts_with(wanted))
        };
        agent.message(|message| message["id"] == call || (message["params"]["progressToken"] == call && has(message)))
    };
    let secret = "pairtty_mcp_0123456789abcdef0123456789abcdef";
    world.write("steps", format!("step 1\nstep 2 with {secret}\n"));
    let call = agent.begin("run", json!({"command": format!("cat steps; {}", World::GATE), "timeout_ms": 55_000}));
    let progress = shows(&mut agent, call, "step 2 with ");
    assert!(
        progress["method"] == "notifications/progress" && !progress.to_string().contains("0123456789"),
        "{progress}"
    );
    world.open_gate();
    assert_eq!(agent.finish(call).expect("exit 0").lines()[0], "step 1");

    agent.call("spawn", json!({"name": "t", "command": "cat"})).expect("ok");
    let call = agent.begin("read", json!({"session": "s,t,none", "wait_for": "never", "timeout_ms": 55_000}));
    assert_eq!(shows(&mut agent, call, "1 of 3 sessions are done")["method"], "notifications/progress");
}

#[test]
fn a_bad_call_in_a_dialect_is_answered_in_that_dialects_json() {
    let world = World::new();
    let mut command = world.command(&[PAIRTTY, "mcp", "--dialect", "ddx"]);
    command.env("DDX_TERM_SOCKET", world.path("ddx.sock"));
    let mut ddx = Agent::start(command);
    for (tool, arguments, named) in [
        ("term_send", json!({}), "text is required"),
        ("term_read", json!({"lines": "many"}), "lines must be"),
        ("term_nope", json!({}), "no tool is named"),
    ] {
        let id = ddx.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let reply = ddx.finish(id);
        let error = reply.json();
        assert!(reply.is_error && error["message"].as_str().unwrap().contains(named), "{reply:?}");
        assert_eq!((&error["code"], &error["retriable"]), (&json!("COMMAND_DENIED"), &json!(false)));
    }
    assert_eq!(world.agent(&["--dialect", "putty"]).call("putty_send_command", json!({})).json()["success"], false);
}
