//! An MCP client of a few lines, which lets a test overlap and cancel calls.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use super::DEADLINE;

pub struct Agent {
    pub child: Child,
    incoming: Receiver<Value>,
    /// What has arrived and not been asked for yet.
    pub unclaimed: Vec<Value>,
    last_id: u64,
}

/// A tool's result.
#[derive(Debug)]
pub struct Reply {
    pub whole: String,
    pub is_error: bool,
}

impl Reply {
    fn parts(&self) -> (&str, Vec<&str>) {
        assert!(!self.is_error, "{}", self.whole);
        let (text, last) = self.whole.rsplit_once('\n').unwrap_or(("", &self.whole));
        let last = last.strip_prefix('[').and_then(|last| last.strip_suffix(']')).expect(&self.whole);
        let (mut is_quoted, mut is_escaped) = (false, false);
        let ends_note = |c: char| {
            is_quoted ^= c == '"' && !is_escaped;
            is_escaped = is_quoted && c == '\\' && !is_escaped;
            c == ';' && !is_quoted
        };
        (text, last.split(ends_note).map(str::trim_start).collect())
    }

    pub fn all_notes(&self) -> Vec<&str> {
        self.parts().1.split_off(1)
    }

    pub fn text(&self) -> &str {
        self.parts().0
    }

    pub fn lines(&self) -> Vec<&str> {
        self.text().lines().collect()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.whole).expect(&self.whole)
    }

    pub fn status(&self) -> &str {
        self.parts().1[0]
    }

    #[track_caller]
    pub fn expect(self, status: &str) -> Self {
        assert_eq!(self.status(), status, "{}", self.whole);
        self
    }

    /// Asserts that input is needed, and of what kind.
    #[track_caller]
    pub fn needs(self, kind: &str) -> Self {
        assert_eq!(self.parts().1.get(..2), Some(&["needs_input", kind][..]), "{}", self.whole);
        self
    }

    #[track_caller]
    pub fn notes(self, part: &str) -> Self {
        assert!(self.has_note(part), "no {part:?} in {}", self.whole);
        self
    }

    pub fn has_note(&self, part: &str) -> bool {
        self.all_notes().iter().any(|note| note.contains(part))
    }

    /// The message of an error that must have `code`.
    #[track_caller]
    pub fn error(&self, code: &str) -> &str {
        let message = self.whole.strip_prefix(&format!("{code}: ")).filter(|_| self.is_error);
        message.unwrap_or_else(|| panic!("not {code}: {}", self.whole))
    }
}

impl Agent {
    pub fn start(mut command: Command) -> Self {
        // This client never gives up, so it has no use for the short wait of one that pairtty doesn't know.
        if !command.get_envs().any(|(name, _)| name == "PAIRTTY_MAX_TIMEOUT") {
            command.env("PAIRTTY_MAX_TIMEOUT", "10m");
        }
        Self::start_as(command, "test", "1")
    }

    /// Starts a client that gives this `name` and `version`.
    pub fn start_as(mut command: Command, name: &str, version: &str) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (sender, incoming) = channel();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        std::thread::spawn(move || {
            lines.map(|line| serde_json::from_str(&line).unwrap()).try_for_each(|line| sender.send(line))
        });
        let mut agent = Self { child, incoming, unclaimed: Vec::new(), last_id: 0 };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": name, "version": version}});
        let id = agent.request("initialize", hello);
        agent.response(id);
        agent.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        agent
    }

    pub fn write(&mut self, message: impl std::fmt::Display) {
        let written = self.child.stdin.as_ref().unwrap().write_all(format!("{message}\n").as_bytes());
        assert!(written.is_ok(), "{written:?}, and the server has ended with {:?}", self.child.try_wait());
    }

    pub fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    /// Waits for the first message that is `wanted`.
    #[track_caller]
    pub fn message(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.unclaimed.iter().position(&wanted) {
                return self.unclaimed.remove(at);
            }
            self.unclaimed.push(self.incoming.recv_timeout(DEADLINE).expect("the server's answer"));
        }
    }

    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.message(|message| message["id"] == id)
    }

    /// Starts a call, to the session `s` unless it names another. It asks for progress.
    pub fn begin(&mut self, tool: &str, mut arguments: Value) -> u64 {
        if !["list_sessions", "spawn"].contains(&tool)
            && !tool.starts_with("putty_")
            && arguments.get("session").or(arguments.get("address")).is_none()
        {
            arguments["session"] = "s".into();
        }
        self.request(
            "tools/call",
            json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": self.last_id + 1}}),
        )
    }

    /// Waits for the call's next progress. That shows that it hasn't returned, but not how far it has got.
    #[track_caller]
    pub fn is_waiting(&mut self, id: u64) {
        let next = self.message(|message| message["params"]["progressToken"] == id || message["id"] == id);
        assert_eq!(next["method"], "notifications/progress", "{next}");
    }

    /// Waits until the call has reached `session` and done any typing. A reader's next call is held until then.
    #[track_caller]
    pub fn only_waits(&mut self, id: u64, session: Option<&str>) {
        self.is_waiting(id);
        self.call("status", session.map_or_else(|| json!({}), |session| json!({"session": session}))).json();
    }

    /// Returns when the server has read the cancellation, which could otherwise lose a race with the call's end.
    pub fn cancel(&mut self, id: u64) {
        self.write(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
        self.ping();
    }

    /// Returns when the server has read all that was written to it.
    pub fn ping(&mut self) {
        let ping = self.request("ping", json!({}));
        self.response(ping);
    }

    #[track_caller]
    pub fn finish(&mut self, id: u64) -> Reply {
        let result = self.response(id)["result"].take();
        assert_eq!((result["content"].as_array().map(Vec::len), result.get("structuredContent")), (Some(1), None));
        Reply { whole: result["content"][0]["text"].as_str().unwrap().into(), is_error: result["isError"] == true }
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        let id = self.begin(tool, arguments);
        self.finish(id)
    }

    /// Spawns `command` as the session `s`, and waits for `pattern`.
    #[track_caller]
    pub fn spawn(&mut self, command: &str, pattern: &str) -> Reply {
        self.call("spawn", json!({"name": "s", "command": command, "wait_for": pattern})).expect("matched")
    }

    /// The names of the tools that it is offered.
    pub fn tools(&mut self) -> Vec<String> {
        let id = self.request("tools/list", json!({}));
        self.response(id)["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().into())
            .collect()
    }

    pub fn sessions(&mut self) -> Vec<Value> {
        let listing: Value = serde_json::from_str(&self.call("list_sessions", json!({})).whole).unwrap();
        listing["sessions"].as_array().unwrap().clone()
    }

    /// The process id of the only session's host.
    pub fn host(&mut self) -> u32 {
        super::parent(self.sessions()[0]["pid"].as_u64().unwrap() as u32)
    }

    #[track_caller]
    pub fn read_until(&mut self, pattern: &str) -> Reply {
        self.call("read", json!({"wait_for": pattern})).expect("matched")
    }

    #[track_caller]
    pub fn send_until(&mut self, text: &str, pattern: &str) -> Reply {
        self.call("send", json!({"text": text, "wait_for": pattern})).expect("matched")
    }

    #[track_caller]
    pub fn run(&mut self, command: &str) -> Reply {
        self.call("run", json!({"command": command}))
    }

    /// Runs a command that must end with `status`, and returns its output.
    #[track_caller]
    pub fn output(&mut self, command: &str, status: &str) -> String {
        self.run(command).expect(status).text().into()
    }

    /// Goes on waiting for the last run.
    #[track_caller]
    pub fn go_on(&mut self) -> Reply {
        self.call("run", json!({}))
    }

    /// Runs a command that leads to a prompt without marks.
    #[track_caller]
    pub fn enter(&mut self, command: &str) {
        self.run(command).needs("new prompt");
    }

    /// Starts a command that prints `started`, and leaves it running.
    #[track_caller]
    pub fn leave_running(&mut self, command: &str) {
        self.call("run", json!({"command": command, "wait_for": "^started"})).expect("matched");
    }

    #[track_caller]
    pub fn press(&mut self, keys: &str) {
        self.call("send_key", json!({"key": keys})).expect("ok");
    }

    pub fn status(&mut self) -> Value {
        serde_json::from_str(&self.call("status", json!({})).whole).unwrap()
    }

    /// Waits until the only session is in `state`.
    #[track_caller]
    pub fn sees(&mut self, state: &str) {
        super::until(state, || {
            let sessions = self.sessions();
            super::holds(sessions.first().is_some_and(|session| session["state"] == state), sessions)
        });
    }

    /// Waits until the first session has `mode`.
    #[track_caller]
    pub fn is_in(&mut self, mode: &str) {
        super::until(mode, || super::holds(self.sessions()[0]["mode"] == mode, ()));
    }

    /// Types a command at a shell, and waits for the next prompt.
    #[track_caller]
    pub fn command(&mut self, text: &str) -> Reply {
        self.send_until(text, r"[$#] $")
    }
}
