//! `pairtty web`: its server here, and its page in Chromium and Firefox by `web/tests`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::json;

use crate::harness::{BASH, Lab, PAIRTTY, ROOT, World};

struct Web {
    child: Child,
    host: String,
    token: String,
}

impl Web {
    fn start(world: &World) -> Self {
        let mut child = world.command(&[PAIRTTY, "web"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let address = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let parts: Vec<&str> = address.split('/').collect();
        Self { child, host: parts[2].into(), token: parts[3].into() }
    }

    fn get(&self, path: &str, headers: &str) -> String {
        let (mut stream, mut answer) = (TcpStream::connect(&self.host).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

fn passes(world: &World, browser: &str, tests: usize) {
    let script = format!("{ROOT}/web/tests/run.mjs");
    let done = world.command(&["timeout", "900", "node", &script, browser]).output().unwrap();
    let said = String::from_utf8_lossy(&done.stdout) + String::from_utf8_lossy(&done.stderr);
    assert!(done.status.success() && said.contains(&format!(" pass {tests}\n")), "{said}");
}

#[test]
fn the_page_works_in_chromium() {
    passes(&Lab::new(1).desk, "chromium", 13);
}

#[test]
fn the_pages_main_paths_work_in_firefox() {
    passes(&World::new(), "firefox", 3);
}

#[test]
fn every_request_needs_the_token_a_loopback_name_and_no_foreign_origin() {
    let world = World::new();
    let web = Web::start(&world);
    let (Web { host, token, .. }, ours) = (&web, format!("Host: {}\r\n", web.host));
    assert!(host.starts_with("127.0.0.1:"));
    let status = |path: &str, headers: &str| web.get(path, headers)[9..12].to_owned();
    for path in ["", "page.js", "line", "line/lab", "other/thing"] {
        for wrong in ["/", "/pairtty_web_/", &format!("/{token}0/"), &format!("/x/{token}/")] {
            assert_eq!(status(&format!("{wrong}{path}"), &ours), "401", "{wrong}{path}");
        }
        for foreign in [
            "",
            "Host: example.com\r\n",
            "Host: localhost.example.com:80\r\n",
            &format!("{ours}Origin: null\r\n"),
            &format!("{ours}Origin: http://127.0.0.1:1\r\n"),
        ] {
            assert_eq!(status(&format!("/{token}/{path}"), foreign), "403", "{foreign}");
        }
    }
    assert_eq!(status(&format!("/{token}"), &ours), "307");
    let page = web.get(&format!("/{token}/"), "Host: localhost:9000\r\nOrigin: http://localhost:9000\r\n");
    assert!(page.contains("content-security-policy: default-src 'none'; ") && !page.contains("unsafe"), "{page}");
    assert!(page.contains("<title>pairtty"));

    let (code, _, error) = world.cli(&["web", "--port", &host["127.0.0.1:".len()..]]);
    assert!(code == 125 && error.contains("give another --port"), "{error}");
}

#[test]
fn an_agent_can_neither_serve_the_page_nor_read_its_token() {
    for flags in [&[][..], &["--no-mask"]] {
        let world = World::new();
        let (terminal, mut agent) = world.shell(&[flags, BASH].concat());
        terminal.press("pairtty web\r");
        terminal.shows("/pairtty_web_");
        agent.read_until(r"127.0.0.1:\d+/\[masked: token\]/");
        assert!(!agent.call("screen", json!({})).text().contains("_web_"));
        assert!(!world.stored().contains("_web_"));
    }
    let world = World::new();
    let mut agent = world.agent(&[]);
    agent.spawn("pairtty web; echo status $?; cat", "status 125");
    assert!(agent.call("screen", json!({})).text().contains("denied: you can't serve the page"));
}

#[test]
fn a_sessions_own_process_cannot_answer_or_loosen_and_nobody_approves_unseen() {
    let world = World::new();
    let (terminal, mut agent) = world.shell(BASH);
    let script = "import json, os, socket, sys\n\
        line = socket.socket(socket.AF_UNIX); line.connect(os.path.expanduser('~/.pairtty/sock/' + sys.argv[1] + '.sock'))\n\
        file = line.makefile('rw'); file.readline()\n\
        for method, params in ('answer', {'id': 1, 'approved': True}), ('set_mode', {'mode': 'allow'}), ('overview', {}):\n\
        \x20   print(json.dumps({'id': 1, 'method': method, 'params': params}), file=file, flush=True)\n\
        \x20   print(json.loads(file.readline()).get('error', {}).get('data', {}).get('code', 'done'), end=' ')\n";
    world.write("try.py", script);
    assert_eq!(agent.output("python3 try.py s", "exit 0").trim(), "denied denied denied");
    drop(terminal);

    let mut asking = world.agent(&["--mode", "ask"]);
    asking.call("spawn", json!({"name": "t", "command": "cat", "timeout_ms": 1})).needs("approval");
    let outside = world.command(&["python3", "try.py", "t"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&outside.stdout), "not_ready done done ");
}

#[test]
fn without_node_the_build_goes_on_and_takes_a_packaged_page_if_there_is_one() {
    let world = World::new();
    let script = world.path("build");
    let compile = ["--edition=2024", &format!("{ROOT}/build.rs"), "-o", script.to_str().unwrap()];
    assert!(std::process::Command::new("rustc").args(compile).status().unwrap().success());
    for name in ["package.json", "package-lock.json", "build.mjs", "src/main.ts"] {
        world.write(&format!("web/{name}"), "");
    }
    let build = || {
        let done = world.command(&[script.to_str().unwrap()]).env("PATH", "").env("OUT_DIR", "out").output().unwrap();
        assert!(done.status.success());
        String::from_utf8(done.stdout).unwrap()
    };
    assert!(build().contains("PAIRTTY_PAGE_MISSING=npm could not be run"));
    world.file_has("out/page.js", "");
    world.write("web/dist/page.js", "built");
    world.write("web/dist/page.css", "");
    assert!(!build().contains("MISSING"));
    world.file_has("out/page.js", "built");
}
