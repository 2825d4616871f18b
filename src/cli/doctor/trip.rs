//! Starts `pairtty mcp`, and does with it what an agent would: spawns a shell, runs a command there and closes it.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::store::Home;
use crate::sys::process;

/// How long a call gets, which includes the user's login files, and how long its answer does.
const CALL_MS: u64 = 15_000;
const ANSWER: Duration = Duration::from_secs(40);

const SESSION: &str = "doctor";
const WORD: &str = "there-and-back";

/// A shell that reads no files of the user's and adds nothing to their history.
const PLAIN_SHELL: &str = "env 'PS1=doctor> ' ENV= HISTFILE=/dev/null /bin/sh";

struct Server {
    child: Child,
    lines: Receiver<String>,
}

impl Server {
    fn start(home: &Path) -> Result<Self, String> {
        let mut command = Command::new(process::own_program());
        command.arg("mcp").arg("--home").arg(home).stdin(Stdio::piped()).stdout(Stdio::piped());
        for (name, _) in std::env::vars_os() {
            if name.to_str().is_some_and(|name| name.starts_with("PAIRTTY_") || name.starts_with("COTTY_")) {
                command.env_remove(name);
            }
        }
        let mut child = command.spawn().map_err(|error| format!("`pairtty mcp` could not be started: {error}"))?;
        let ((sender, lines), output) = (mpsc::channel(), child.stdout.take().map(BufReader::new));
        let pass_on = move || output?.lines().try_for_each(|line| sender.send(line.ok()?).ok());
        std::thread::Builder::new().spawn(pass_on).map_err(|error| error.to_string())?;
        Ok(Self { child, lines })
    }

    fn write(&mut self, message: &Value) {
        // If it has gone, no answer comes, and that is reported.
        self.child.stdin.iter_mut().for_each(|input| drop(writeln!(input, "{message}")));
    }

    fn request(&mut self, method: &str, params: &Value) -> Result<Value, String> {
        self.write(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let line = self.lines.recv_timeout(ANSWER).map_err(|_| format!("`pairtty mcp` gave no answer to {method}"))?;
        let result = serde_json::from_str::<Value>(&line).ok().and_then(|answer| answer.get("result").cloned());
        result.ok_or_else(|| format!("`pairtty mcp` answered {method} with {line}"))
    }

    /// Calls `tool`, whose text must be as `wanted`.
    fn call(&mut self, tool: &str, arguments: &Value, wanted: impl Fn(&str) -> bool) -> Result<(), String> {
        let result = self.request("tools/call", &json!({"name": tool, "arguments": arguments}))?;
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        (result["isError"] != true && wanted(text)).then_some(()).ok_or_else(|| format!("its {tool} gave:\n{text}"))
    }

    fn try_out(&mut self) -> Result<String, String> {
        let (start, client) = (Instant::now(), json!({"name": "doctor", "version": env!("CARGO_PKG_VERSION")}));
        self.request(
            "initialize",
            &json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        )?;
        self.write(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        let tools = self.request("tools/list", &json!({}))?["tools"].as_array().map_or(0, Vec::len);
        let (shell, prompt) = match process::is_program(Path::new("/bin/sh")) {
            true => (Some(PLAIN_SHELL), "^doctor> $"),
            false => (None, "> ?$"),
        };
        let spawn = json!({"name": SESSION, "command": shell, "wait_for": prompt, "timeout_ms": CALL_MS});
        let run = json!({"session": SESSION, "command": format!("echo {WORD}"), "timeout_ms": CALL_MS});
        let ran = self.call("spawn", &spawn, |text| text.contains("\n[matched")).and_then(|()| {
            let has_ended = |text: &str| text.contains("\n[exit 0") || text.contains("\n[prompt");
            self.call("run", &run, |text| text.starts_with(WORD) && has_ended(text))
        });
        let closed = self.call("close", &json!({"session": SESSION}), |_| true);
        ran.and(closed)?;
        Ok(format!(
            "it has {tools} tools, and spawned a shell, ran a command and closed it in {} ms",
            start.elapsed().as_millis()
        ))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Says how it went. It has a home folder of its own within `home`: on the same disk, but without the user's rules, and
/// gone afterwards.
pub fn through_server(home: &Home) -> Result<String, String> {
    let own = home.path().join(format!("doctor-{}", std::process::id()));
    let outcome = Server::start(&own).and_then(|mut server| server.try_out());
    let _ = std::fs::remove_dir_all(own);
    outcome
}
