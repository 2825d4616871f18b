//! `--dialect putty`.

use serde_json::{Value, json};

use crate::harness::{Agent, Clipboard, Desktop, World, holds, until};

#[track_caller]
fn call(agent: &mut Agent, tool: &str, arguments: Value) -> Value {
    let reply = agent.call(&format!("putty_{tool}"), arguments);
    assert_eq!(reply.json()["success"], !reply.is_error, "{}", reply.whole);
    reply.json()
}

#[track_caller]
fn fails(result: &Value, code: &str) {
    assert!(result["error"].as_str().is_some_and(|error| error.starts_with(code)), "{result}");
}

#[test]
fn the_only_window_needs_no_selector_and_is_read_typed_to_and_cleared() {
    let (world, desktop) = (World::new(), Desktop::take());
    let mut agent = world.agent(&["--dialect", "putty"]);
    assert_eq!(agent.tools(), ["putty_list_windows", "putty_read_window", "putty_send_command", "putty_clear_window"]);
    fails(&call(&mut agent, "read_window", json!({})), "no_session");

    let putty = desktop.putty(&world, "sw1 - PuTTY");
    let windows = json!([{"title": "sw1 - PuTTY", "pid": putty.window.pid}]);
    assert_eq!(call(&mut agent, "list_windows", json!({})), json!({"success": true, "windows": windows, "count": 1}));
    let lines: String = (1..=300).map(|number| format!("line {number} é\n")).collect();
    putty.print(&format!("{lines}API_TOKEN=hunter2hunter2\nsw1#").replace('\n', "\r\n"));
    putty.shows("sw1#");
    let read = call(&mut agent, "read_window", json!({}));
    let content = read["content"].as_str().unwrap();
    assert!(content.starts_with(&lines) && content.ends_with("]\nsw1#") && !content.contains("hunter"), "{read}");
    assert_eq!(read["window_title"], "sw1 - PuTTY");

    let sent = call(&mut agent, "send_command", json!({"command": "show 漢"}));
    assert_eq!((&sent["command_sent"], &sent["activated"]), (&json!("show 漢\n"), &json!(putty.window.is_in_front())));
    let sent = call(&mut agent, "send_command", json!({"command": "\u{3}", "append_newline": false}));
    assert_eq!(sent["command_sent"], "\u{3}");
    putty.has_typed("show 漢\r\x03");

    assert!(call(&mut agent, "clear_window", json!({}))["message"].is_string());
    let read = call(&mut agent, "read_window", json!({}));
    assert_eq!(read["content"].as_str().unwrap().lines().count(), 24, "{read}");
}

#[test]
fn a_selector_that_fits_no_window_or_several_types_nowhere() {
    let (world, desktop) = (World::new(), Desktop::take());
    let (first, mut agent) = (desktop.putty(&world, "Web1"), world.agent(&["--dialect", "putty"]));
    fails(&call(&mut agent, "send_command", json!({"command": "a", "host": "db"})), "no_session");
    let second = desktop.open(&world, &Desktop::program("puttytel.exe"), "web10", &[]);
    for (selector, code) in [
        (json!({}), "bad_argument"),
        (json!({"host": "WEB1"}), "bad_argument"),
        (json!({"process_id": 1}), "no_session"),
        (json!({"process_id": first.window.pid, "title_substring": "web10"}), "no_session"),
    ] {
        let mut arguments = selector;
        arguments["command"] = "b".into();
        let result = call(&mut agent, "send_command", arguments);
        fails(&result, code);
        assert_eq!(result["windows"].as_array().unwrap().len(), 2);
    }
    call(&mut agent, "send_command", json!({"command": "one", "process_id": first.window.pid.to_string()}));
    call(&mut agent, "send_command", json!({"command": "two", "title_substring": "B10"}));
    first.has_typed("one\r");
    second.has_typed("two\r");
}

#[test]
fn a_held_clipboard_the_gate_and_a_dead_window_are_failures() {
    let (world, desktop) = (World::new(), Desktop::take());
    world.cli(&["ls"]);
    world.write(".pairtty/config.toml", "[policy]\ndeny = ['^reload']\n");
    let (putty, mut agent) = (desktop.putty(&world, "sw1"), world.agent(&["--dialect", "putty"]));
    putty.print("last words");
    putty.shows("last words");
    fails(&call(&mut agent, "send_command", json!({"command": "reload"})), "policy");

    let held = desktop.clipboard();
    held.set(&[(Clipboard::TEXT, Clipboard::text("my secret"))]);
    let result = call(&mut agent, "read_window", json!({}));
    fails(&result, "busy");
    assert!(!result.to_string().contains("secret"));
    drop(held);

    putty.end_connection();
    fails(&call(&mut agent, "send_command", json!({"command": "a"})), "unreachable");
    let read = call(&mut agent, "read_window", json!({}));
    assert_eq!((&read["success"], &read["content"]), (&json!(false), &json!("last words")));
    assert_eq!(world.cli(&["mode", "putty:*", "deny"]).0, 0);
    fails(&call(&mut agent, "clear_window", json!({})), "denied");
    putty.close();
    until("an empty list", || holds(call(&mut agent, "list_windows", json!({}))["count"] == 0, ()));
    assert_eq!(putty.typed(), "");
}
