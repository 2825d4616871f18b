//! ddx-term-mcp's dialect.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::harness::{Agent, PAIRTTY, Reply, Tmux, World, holds, until};

struct Ddx(Agent);

fn command(world: &World, variables: &[(&str, &str)], flags: &[&str]) -> std::process::Command {
    world.write(".tmux.conf", "set -g default-command \"PS1='$ ' exec bash --norc\"");
    let mut command = world.command(&[&[PAIRTTY, "mcp", "--dialect", "ddx"], flags].concat());
    command
        .env("DDX_TERM_SOCKET", world.path("ddx"))
        .envs(variables.iter().map(|(name, value)| (format!("DDX_TERM_{name}"), value)));
    command
}

impl Ddx {
    fn start(world: &World, variables: &[(&str, &str)]) -> Self {
        Self(Agent::start(command(world, variables, &[])))
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        let id = self.0.request("tools/call", json!({"name": format!("term_{tool}"), "arguments": arguments}));
        self.0.finish(id)
    }

    #[track_caller]
    fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let reply = self.call(tool, arguments);
        assert!(!reply.is_error, "{reply:?}");
        reply.json()
    }

    #[track_caller]
    fn fails(&mut self, tool: &str, arguments: Value, code: &str) -> String {
        let (reply, retriable) = (self.call(tool, arguments), code == "TMUX_ERROR");
        let error = reply.json();
        assert!(reply.is_error && error["code"] == code && error["retriable"] == retriable, "{reply:?}");
        error["message"].as_str().unwrap().into()
    }

    #[track_caller]
    fn until(&mut self, pattern: &str) -> Value {
        let waited = self.ok("wait_for", json!({"pattern": pattern}));
        assert_eq!((&waited["matched"], &waited["reason"]), (&json!(true), &json!("pattern")), "{pattern}");
        waited["line"].clone()
    }

    #[track_caller]
    fn enter(&mut self, text: &str, pattern: &str) -> Value {
        assert_eq!(self.ok("send", json!({"text": text, "enter": true})), json!({"ok": true, "terminalId": "t01"}));
        self.until(pattern)
    }

    fn ids(&mut self) -> Vec<String> {
        let terminals = self.ok("list", json!({}))["terminals"].take();
        terminals.as_array().unwrap().iter().map(|terminal| terminal["terminalId"].as_str().unwrap().into()).collect()
    }
}

fn keys(object: &Value) -> String {
    object.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn terminals_are_made_listed_and_destroyed_and_their_ids_last() {
    let world = World::new();
    let (mut ddx, tmux) = (Ddx::start(&world, &[("MAX_TERMINALS", "5")]), Tmux::at(&world, "ddx"));
    assert_eq!(ddx.0.tools().len(), 10);
    assert!(!world.path("ddx").exists());
    let first = ddx.ok("list", json!({}))["terminals"][0].take();
    assert_eq!(keys(&first), "terminalId windowId title panePid fgPid command cwd active");
    assert_eq!((&first["terminalId"], &first["active"]), (&json!("t01"), &json!(true)));

    let folder = world.write("a #{pid};/file", "").parent().unwrap().display().to_string();
    let build = ddx.ok("create", json!({"name": "build", "cwd": folder}));
    assert_eq!(
        (keys(&build).as_str(), &build["cwd"], &build["created"]),
        ("terminalId windowId panePid cwd created", &json!(folder), &json!(true))
    );
    until("its folder", || holds(ddx.ok("list", json!({}))["terminals"][1]["cwd"] == folder, ()));
    let again = ddx.ok("create", json!({"name": "build"}));
    assert_eq!((&again["windowId"], &again["created"]), (&build["windowId"], &json!(false)));
    assert_eq!(ddx.ok("create", json!({}))["terminalId"], "t02");
    assert_eq!(
        tmux.run(&["display", "-p", "#{session_name} #{window_id}"]),
        format!("ddx-shared {}\n", first["windowId"].as_str().unwrap())
    );
    tmux.run(&["new-window", "-d", ";", "new-window", "-d", "-n", "logs", ";", "new-session", "-d", "-s", "private"]);
    assert_eq!(ddx.ids(), ["t01", "build", "t02", "t03", "logs"]);
    ddx.fails("create", json!({}), "MAX_TERMINALS");

    ddx.fails("destroy", json!({"terminalId": "t01"}), "TERMINAL_PROTECTED");
    assert_eq!(ddx.ok("destroy", json!({"terminalId": "t03"})), json!({"ok": true, "terminalId": "t03"}));
    assert!(ddx.fails("read", json!({"terminalId": "t03"}), "TERMINAL_NOT_FOUND").contains("t01, build"));
    for bad in [json!({"name": "a b"}), json!({"cwd": "nowhere"})] {
        ddx.fails("create", bad, "COMMAND_DENIED");
    }
    tmux.run(&[
        "rename-window",
        "-t",
        "ddx-shared:build",
        "other",
        ";",
        "move-window",
        "-s",
        "ddx-shared:0",
        "-t",
        "ddx-shared:9",
    ]);
    let mut later = Ddx::start(&world, &[]);
    assert_eq!(later.ok("create", json!({}))["terminalId"], "t04");
    assert_eq!(later.ids(), ["t04", "build", "t02", "logs", "t01"]);

    tmux.run(&["kill-window", "-t", "ddx-shared:9"]);
    later.until(r"^\$ $");
    tmux.run(&["kill-server"]);
    until("the server's end", || holds(world.files("sock").is_empty(), ()));
    assert_eq!(later.ids(), ["t01"]);
    assert_eq!(Ddx::start(&world, &[("SESSION", "a b"), ("DEFAULT", "main")]).ids(), ["main"]);
}

#[test]
fn reads_go_on_past_any_number_of_lines_and_waits_look_around() {
    let world = World::new();
    let mut ddx = Ddx::start(&world, &[("MAX_READ_LINES", "100")]);
    ddx.until(r"^\$ $");
    ddx.ok("send", json!({"text": "echo one;"}));
    assert_eq!(ddx.until("one;$"), "$ echo one;");
    assert_eq!(ddx.enter(" echo a$((6*7))b", r"(?<=a)\d+(?=b)"), "a42b");
    ddx.until(r"^\$ $");
    let first = ddx.ok("read", json!({}));
    assert_eq!(
        first,
        json!({"terminalId": "t01", "text": "$ echo one; echo a$((6*7))b\none\na42b\n$ ", "fromLine": 1, "toLine": 4, "truncated": false})
    );
    assert_eq!(ddx.ok("read", json!({}))["text"], "");

    ddx.ok("send", json!({"text": format!("{}; echo done", World::GATE), "enter": true}));
    let waited = ddx.ok("wait_for", json!({"pattern": "echo done|^done", "timeoutMs": 200}));
    assert!(
        keys(&waited) == "terminalId matched reason elapsedMs"
            && waited["reason"] == "timeout"
            && waited["elapsedMs"].as_u64() >= Some(200)
    );
    world.open_gate();
    ddx.until("^done");
    assert_eq!(ddx.enter("echo '<a>' [x] | tr a b; seq 100000", r"^\<b\> [[]x"), "<b> [x]");
    ddx.until("^100000");
    ddx.until(r"^\$ $");
    let flood = ddx.ok("read", json!({}));
    assert!(flood["truncated"] == true && flood["text"].as_str().unwrap().starts_with("99902\n"), "{flood}");
    ddx.enter("echo mo''re", "^more");
    ddx.until(r"^\$ $");
    assert_eq!(ddx.ok("read", json!({}))["text"], "echo mo''re\nmore\n$ ");
    assert_eq!(ddx.ok("read", json!({"since": "all", "lines": 2}))["text"], "more\n$ ");

    ddx.enter("clear; echo TOKEN=hunter$((1+1))", "^TOKEN");
    ddx.until(r"^\$ $");
    let snapshot = ddx.ok("snapshot", json!({}));
    assert!(snapshot["grid"] == "TOKEN=[masked: token]\n$" && snapshot["cols"] == 120, "{snapshot}");
    assert_eq!(
        (keys(&snapshot).as_str(), &ddx.ok("read", json!({}))["text"]),
        ("terminalId cols lines grid withAnsi", &json!(""))
    );
    ddx.fails("wait_for", json!({"pattern": "("}), "INVALID_REGEX");
}

#[test]
fn the_foreground_job_is_the_ttys_and_only_the_terminals_processes_are_signalled() {
    let world = World::new();
    let (mut ddx, tmux) = (Ddx::start(&world, &[]), Tmux::at(&world, "ddx"));
    ddx.until(r"^\$ $");
    assert!(ddx.ok("ps", json!({}))["fgPid"].is_null());
    ddx.enter("sleep 98 & sh -c 'echo started; exec sleep 99'; echo code$?", "^started");
    let pid = |ps: &Value, command: &str| {
        ps["processes"].as_array().unwrap().iter().find(|process| process["command"] == command).cloned()
    };
    let ps = until("both", || {
        Some(ddx.ok("ps", json!({})))
            .filter(|ps| pid(ps, "sleep 98").and(pid(ps, "sleep 99")).is_some())
            .ok_or_else(String::new)
    });
    let (behind, front) = (pid(&ps, "sleep 98").unwrap(), pid(&ps, "sleep 99").unwrap());
    assert!(
        ps["fgPid"] == front["pid"] && keys(&front) == "pid ppid stat command" && front["ppid"] == ps["panePid"],
        "{ps}"
    );
    assert_eq!(ddx.ok("list", json!({}))["terminals"][0]["fgPid"], front["pid"]);

    let other = ddx.ok("create", json!({}))["panePid"].take();
    for outside in [other, json!(ddx.0.child.id()), json!(1e12)] {
        ddx.fails("signal", json!({"signal": "WINCH", "pid": outside}), "PID_NOT_IN_TERMINAL");
    }
    ddx.fails("signal", json!({"signal": "WINCH", "pid": ps["panePid"]}), "COMMAND_DENIED");
    assert_eq!(ddx.ok("signal", json!({"signal": "C-d", "pid": front["pid"]}))["targetedPid"], front["pid"]);
    ddx.until("^code143");
    ddx.ok("signal", json!({"signal": "SIGKILL", "pid": behind["pid"]}));
    ddx.enter("sh -c 'echo again; exec sleep 99'", "^again");
    assert_eq!(ddx.ok("signal", json!({"signal": "C-c"})), json!({"ok": true, "terminalId": "t01"}));
    ddx.enter("echo code$?", "^code130");

    tmux.run(&["split-window", "-h", "exec cat"]);
    until("both panes", || {
        let panes = ddx.ok("panes", json!({}))["panes"].take();
        holds(
            panes[1]["command"] == "cat" && panes[0]["id"] == "%0" && keys(&panes[0]) == "id width height command",
            panes,
        )
    });
}

#[test]
fn the_gate_and_the_list_refuse_with_one_code() {
    let world = World::new();
    world.configure("mode = 'allow'\n[policy]\ndeny = ['^mkfs']");
    let list = |text: &str| world.write("list.json", text).display().to_string();
    let deny = list("\u{feff}{\"mode\": \"deny\",\r\n\"patterns\": [\"^rm\\\\b(?! -i)\"]}");
    let (mut ddx, tmux) = (Ddx::start(&world, &[("ALLOWLIST", &deny)]), Tmux::at(&world, "ddx"));
    ddx.until(r"^\$ $");
    for text in ["  rm x ", "true\nrm x", "mkfs"] {
        ddx.fails("send", json!({"text": text, "enter": true}), "COMMAND_DENIED");
    }
    ddx.ok("send", json!({"text": "r"}));
    ddx.fails("send", json!({"text": "m x"}), "COMMAND_DENIED");
    ddx.fails("signal", json!({"signal": "m"}), "COMMAND_DENIED");
    ddx.enter("m -i none", "No such file");

    let mut allowing = Ddx::start(&world, &[("ALLOWLIST", &list(r#"{"mode": "allow", "patterns": ["^echo \\w+$"]}"#))]);
    allowing.enter("echo fine", "^fine");
    for text in ["ls", "echo a\nls", ""] {
        allowing.fails("send", json!({"text": text, "enter": true}), "COMMAND_DENIED");
    }

    ddx.ok("create", json!({"name": "kept"}));
    tmux.run(&["split-window", "-d", "-t", "%1", ";", "set", "-p", "-t", "%2", "@pairtty-mode", "deny"]);
    ddx.fails("destroy", json!({"terminalId": "kept"}), "COMMAND_DENIED");
    tmux.run(&["set", "-p", "-t", "%0", "@pairtty-mode", "private"]);
    for tool in ["read", "snapshot", "ps"] {
        ddx.fails(tool, json!({}), "COMMAND_DENIED");
    }
    assert_eq!((ddx.ids().len(), &ddx.ok("list", json!({}))["terminals"][0]["cwd"]), (2, &json!("")));
    assert!(world.stored().contains("this tmux window"));

    let odd = [
        r#"{"mode": "denny", "patterns": []}"#,
        r#"{"mode": "deny"}"#,
        r#"{"mode": "deny", "patterns": ["("]}"#,
        r#"{"mode": "deny", "patterns": ["rm\b"]}"#,
        "",
    ];
    let refusal = |variable: (&str, &str)| {
        let output = command(&world, &[variable], &[]).output().unwrap();
        assert!(
            output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains(variable.0),
            "{output:?}"
        );
    };
    odd.iter().for_each(|text| refusal(("ALLOWLIST", &list(text))));
    [("ALLOWLIST", "nowhere"), ("MAX_TERMINALS", "many"), ("BROKER_URL", "broker"), ("SESSION", "a:b")]
        .into_iter()
        .for_each(refusal);
}

#[test]
fn a_socket_that_is_another_users_or_cannot_be_made_is_no_session() {
    let world = World::new();
    let foreign = world.write("foreign", "");
    // Only root can give a file away, and to anyone else root's own will do.
    let foreign =
        if std::os::unix::fs::chown(&foreign, Some(65534), None).is_ok() { foreign } else { "/etc/passwd".into() };
    let refused =
        Ddx::start(&world, &[("SOCKET", foreign.to_str().unwrap())]).fails("list", json!({}), "SESSION_NOT_FOUND");
    assert!(refused.contains("another user's"));
    Ddx::start(&world, &[("SOCKET", "nowhere/socket")]).fails("list", json!({}), "SESSION_NOT_FOUND");
}

/// Answers one request as a broker does, with windows that it makes itself.
fn serve_one(listener: &TcpListener, tmux: &Tmux<'_>, terminals: &mut Vec<Value>, heard: &Mutex<Vec<String>>) -> bool {
    let mut stream = BufReader::new(listener.accept().unwrap().0);
    let head: Vec<String> = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(request) = head.first().and_then(|line| line.strip_suffix(" HTTP/1.1")) else { return false };
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
    let mut heard = heard.lock().unwrap();
    heard.push(format!("{request} {body}").trim().into());
    let (status, answer) = match request.split_once(" /api/terminals") {
        Some(("GET", "")) if heard.len().is_multiple_of(2) => (200, json!(terminals)),
        Some(("GET", "")) => (200, json!({"terminals": terminals})),
        Some(("POST", "")) => {
            let (asked, window) =
                (serde_json::from_str::<Value>(&body).unwrap(), tmux.run(&["new-window", "-dPF", "#{window_id}"]));
            terminals.push(json!({"terminalId": asked["name"].as_str().unwrap_or("theirs"), "windowId": window.trim(), "title": ""}));
            (201, terminals.last().unwrap().clone())
        }
        Some(("DELETE", id)) => {
            terminals.retain(|terminal| terminal["terminalId"] != id[1..]);
            (404, Value::Null)
        }
        _ => (500, json!("broken")),
    };
    let answer = answer.to_string();
    write!(
        stream.get_mut(),
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{answer}",
        answer.len()
    )
    .is_ok()
}

#[test]
fn with_a_broker_that_is_the_registry() {
    /// Ends the broker, with an empty request.
    struct Stop(std::net::SocketAddr);

    impl Drop for Stop {
        fn drop(&mut self) {
            let _ = std::net::TcpStream::connect(self.0);
        }
    }

    let world = World::new();
    let (listener, heard, tmux) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())), Tmux::at(&world, "ddx"));
    let address = listener.local_addr().unwrap();
    std::thread::scope(|scope| {
        let _stop = Stop(address);
        scope.spawn(|| {
            let mut terminals = Vec::new();
            while serve_one(&listener, &tmux, &mut terminals, &heard) {}
        });
        let mut ddx = Ddx::start(&world, &[("BROKER_URL", &format!("http://{address}/api/"))]);
        ddx.until(r"^\$ $");
        assert_eq!(ddx.enter("echo in$TMUX_PANE", "^in"), "in%1");
        assert_eq!(ddx.ok("create", json!({"cwd": "/usr"}))["terminalId"], "theirs");
        assert_eq!(ddx.ids(), ["t01", "theirs"]);
        ddx.ok("destroy", json!({"terminalId": "theirs"}));
        assert_eq!((ddx.ids(), tmux.run(&["list-windows"]).lines().count()), (vec!["t01".into()], 2));
        let changes: Vec<String> =
            heard.lock().unwrap().iter().filter(|request| !request.starts_with("GET")).cloned().collect();
        assert_eq!(
            changes,
            [
                r#"POST /api/terminals {"name":"t01"}"#,
                r#"POST /api/terminals {"cwd":"/usr"}"#,
                "DELETE /api/terminals/theirs"
            ]
        );

        let mut broken = Ddx::start(&world, &[("BROKER_URL", &format!("http://{address}"))]);
        assert!(broken.fails("list", json!({}), "TMUX_ERROR").contains("500"));
    });
}
