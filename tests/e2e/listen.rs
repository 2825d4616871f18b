//! `mcp --listen`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::harness::{BASH, DEADLINE, PAIRTTY, ROOT, World};

pub struct Listening {
    child: Child,
    pub address: String,
    token_file: String,
    pub token: String,
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn first_line(output: impl Read) -> String {
    BufReader::new(output).lines().next().unwrap().unwrap()
}

impl Listening {
    pub fn start(world: &World, address: &str, flags: &[&str]) -> Self {
        let mut command = world.command(&[&[PAIRTTY, "mcp", "--listen", address], flags].concat());
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let advice = first_line(child.stderr.as_mut().unwrap());
        let token_file = advice.split_once("which is in ").expect(&advice).1.to_owned();
        let (address, token) =
            (first_line(child.stdout.as_mut().unwrap()), std::fs::read_to_string(&token_file).unwrap());
        Self { child, address, token_file, token: token.trim_start_matches('\u{feff}').trim().into() }
    }

    fn authority(&self) -> &str {
        self.address.strip_prefix("http://").and_then(|rest| rest.strip_suffix("/mcp")).unwrap()
    }

    /// The whole response. In HTTP/1.0 its body is not in chunks.
    fn post(&self, path: &str, headers: &str, body: &Value) -> String {
        let (mut stream, body) = (TcpStream::connect(self.authority()).unwrap(), body.to_string());
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        let types = "Accept: application/json, text/event-stream\r\nContent-Type: application/json";
        let request =
            format!("POST {path} HTTP/1.0\r\n{headers}{types}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes()).unwrap();
        std::io::read_to_string(stream).unwrap()
    }

    fn headers(&self) -> String {
        format!("Host: localhost\r\nAuthorization: Bearer {}\r\n", self.token)
    }

    /// A client that has made the handshake.
    fn with_session(&self) -> Client<'_> {
        let response = self.post("/mcp", &self.headers(), &hello());
        let session = response.lines().find(|line| line.starts_with("mcp-session-id: ")).expect(&response);
        let headers = format!("{}{session}\r\n", self.headers());
        self.post("/mcp", &headers, &json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        Client { server: self, path: "/mcp", headers, meta: json!({}) }
    }

    /// A client of the revision that has no sessions.
    fn stateless(&self, name: &str, path: &'static str) -> Client<'_> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": name, "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        Client { server: self, path, headers: self.headers() + "MCP-Protocol-Version: 2026-07-28\r\n", meta }
    }
}

fn hello() -> Value {
    let hello =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
}

struct Client<'a> {
    server: &'a Listening,
    path: &'static str,
    headers: String,
    meta: Value,
}

impl Client<'_> {
    fn post(&self, tool: &str, arguments: Value) -> String {
        let params = json!({"name": tool, "arguments": arguments, "_meta": self.meta});
        let headers = format!("{}Mcp-Method: tools/call\r\nMcp-Name: {tool}\r\n", self.headers);
        self.server.post(
            self.path,
            &headers,
            &json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}),
        )
    }

    /// The result's text, or the error's message.
    fn call(&self, tool: &str, arguments: Value) -> String {
        let response = self.post(tool, arguments);
        let mut lines = response.lines().map(|line| line.trim_start_matches("data: "));
        let answer: Value = lines.find_map(|line| serde_json::from_str(line).ok()).expect(&response);
        answer["result"]["content"][0]["text"].as_str().or(answer["error"]["message"].as_str()).unwrap().into()
    }
}

#[test]
fn only_a_request_with_the_token_for_loopback_and_from_no_foreign_page_is_served() {
    let world = World::new();
    let (server, other) = (Listening::start(&world, "127.0.0.1:0", &[]), Listening::start(&world, "localhost:0", &[]));
    let (token, others) = (&server.token, &other.token);
    for (path, headers, status) in [
        ("/mcp", "Host: localhost".to_owned(), "401"),
        ("/mcp", "Host: localhost\r\nAuthorization: Bearer ".into(), "401"),
        ("/mcp", format!("Host: localhost\r\nAuthorization: Bearer {others}"), "401"),
        ("/mcp", format!("Host: localhost\r\nAuthorization: Basic {token}"), "401"),
        ("/mcp", format!("Host: pages.example\r\nAuthorization: Bearer {token}"), "403"),
        ("/mcp", format!("Host: localhost.example\r\nAuthorization: Bearer {token}"), "403"),
        ("/mcp", format!("Host: localhost\r\nOrigin: http://pages.example\r\nAuthorization: Bearer {token}"), "403"),
        ("/mcp", format!("Host: localhost\r\nOrigin: null\r\nAuthorization: Bearer {token}"), "403"),
        ("/", format!("Host: localhost\r\nAuthorization: Bearer {token}"), "404"),
        ("/mcp", format!("Host: 127.0.0.1:9\r\nOrigin: http://localhost:6274\r\nauthorization: bearer {token}"), "200"),
    ] {
        let response = server.post(path, &format!("{headers}\r\n"), &hello());
        assert_eq!(response.split(' ').nth(1), Some(status), "{headers}\n{response}");
    }
    assert_eq!(std::fs::metadata(&server.token_file).unwrap().permissions().mode() & 0o777, 0o600);
    for address in ["0.0.0.0:8765", "[::]:8765", "8765", "unix:"] {
        let (code, _, error) = world.cli(&["mcp", "--listen", address]);
        assert!(code == 2 && error.contains("127.0.0.1:PORT or unix:PATH"), "{error}");
    }
    let (code, _, error) = world.cli(&["mcp", "--listen", server.authority()]);
    assert!(code == 125 && error.contains("another address"), "{error}");
}

#[test]
fn a_token_outlasts_its_server_and_one_that_is_no_secret_is_refused() {
    let world = World::new();
    let start = || Listening::start(&world, "unix:mcp.sock", &[]);
    let (file, token) = Some(start()).map(|first| (first.token_file.clone(), first.token.clone())).unwrap();
    assert_eq!(start().token, token);
    let stored = std::fs::read_to_string(format!("{ROOT}/tests/stored/token-1")).unwrap();
    std::fs::write(&file, format!("\u{feff}{}\r\n", stored.trim())).unwrap();
    let server = start();
    let mut socket = std::os::unix::net::UnixStream::connect(world.path("mcp.sock")).unwrap();
    write!(socket, "GET / HTTP/1.0\r\nAuthorization: Bearer {}\r\n\r\n", stored.trim()).unwrap();
    assert!(first_line(socket).contains(" 404 "));
    drop(server);
    for text in ["", "\n", "short"] {
        std::fs::write(&file, text).unwrap();
        let (code, _, error) = world.cli(&["mcp", "--listen", "unix:mcp.sock"]);
        assert!(code == 2 && error.contains("remove it to get a new one"), "{error}");
    }
    let kept = world.write("notes", "mine");
    assert_eq!(world.cli(&["mcp", "--listen", "unix:notes"]).0, 125);
    assert_eq!(std::fs::read_to_string(kept).unwrap(), "mine");
}

#[test]
fn each_client_is_a_reader_of_its_own_and_is_offered_no_more_than_on_stdio() {
    let world = World::new();
    let (_terminal, mut owner) = world.shell(BASH);
    owner.call("spawn", json!({"name": "hidden", "command": "cat"})).expect("ok");
    let server = Listening::start(&world, "127.0.0.1:0", &["--only", "s", "--no-spawn"]);
    let clients = [
        server.with_session(),
        server.with_session(),
        server.stateless("one", "/mcp"),
        server.stateless("two", "/mcp"),
        server.stateless("two", "/mcp?reader=b"),
    ];
    let read = |client: &Client<'_>| client.call("read", json!({"session": "s"}));
    for word in ["first", "second"] {
        owner.output(&format!("echo {word}"), "exit 0");
        for client in &clients {
            let (news, later) = (read(client), read(client));
            assert!(news.contains(word) && news.contains("first") == (word == "first"), "{news}");
            assert!(!later.contains(word), "{later}");
        }
    }
    assert!(clients[2].call("run", json!({"session": "s", "command": "echo hi"})).starts_with("hi\n[exit 0"));
    assert!(clients[0].call("read", json!({"session": "hidden"})).starts_with("no_session"));
    assert!(clients[0].call("spawn", json!({})).starts_with("no tool is named"));
    let looking = Listening::start(&world, "127.0.0.1:0", &["--read-only"]);
    assert!(looking.with_session().call("send", json!({"session": "s", "text": "x"})).starts_with("no tool is named"));

    // Sessions that were never ended make room, but not one that is in use.
    for _ in 0..255 {
        server.post("/mcp", &server.headers(), &hello());
    }
    assert!(clients[1].post("list_sessions", json!({})).starts_with("HTTP/1.0 404"));
    assert!(!read(&clients[0]).contains("second"));
}
