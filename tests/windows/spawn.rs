//! Sessions without a window, on ConPTY.

use serde_json::json;

use crate::harness::{Agent, Job, PROMPT, World, holds, is_running, kill, parent, until};

/// A program that prints an address, and goes on until it is stopped.
const ENDLESS: &str = "pairtty --home other serve --address tcp:127.0.0.1:0 cmd";

fn pids(agent: &mut Agent) -> Vec<u32> {
    agent.status()["processes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|process| process["pid"].as_u64().unwrap() as u32)
        .collect()
}

#[test]
fn a_line_goes_to_cmd_as_it_is_and_its_output_and_status_outlive_it() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    let line = r#"echo "a  b"\ & echo %PAIRTTY_SESSION% é& exit 300"#;
    let reply = agent.call("spawn", json!({"name": "s", "command": line, "wait_for": "never"})).expect("ended 300");
    assert_eq!(reply.lines(), [r#""a  b"\"#, "s é"]);
    assert_eq!(agent.status()["exit_code"], 300);
    until("no session", || {
        holds(world.files("sock").is_empty() && world.files("lock").is_empty(), world.files("lock"))
    });
    assert!(world.cli(&["log", "s"]).1.contains("s é"));
}

#[test]
fn what_cmd_could_not_run_is_refused() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    let mut spawn = |command: &str| agent.call("spawn", json!({"command": command}));
    assert!(spawn("echo a\necho b").error("unsupported").contains("first line"));
    assert!(spawn("no-such-program -x").error("cannot_start").contains("no-such-program"));
    spawn(&format!("echo {}", "x".repeat(9000))).error("too_large");
    let file = world.write("file", "");
    agent.call("spawn", json!({"cwd": file})).error("bad_argument");
    assert_eq!(agent.sessions().len(), 0);
}

#[test]
fn run_at_cmd_gives_a_code_also_in_another_folder_and_never_probes() {
    let world = World::new();
    world.write("my files/note.txt", "noted\r\n");
    let mut agent = world.cmd();
    agent.sees("prompt");
    assert_eq!(agent.output("echo one& echo two", "exit 0"), "one\ntwo");
    agent.run("cd my files").expect("exit 0").notes("my files>");
    assert_eq!(agent.call("run", json!({"command": "type note.txt", "as": "shell"})).expect("exit 0").text(), "noted");
    assert!(agent.status()["cwd"].as_str().unwrap().ends_with(r"\my files"));
    let all = agent.call("read", json!({"from_line": 1})).whole;
    assert_eq!(all.lines().filter(|line| line.contains('>')).count(), 4, "{all}");
    agent.run("exit 7").expect("ended 7");
}

#[test]
fn a_code_at_cmd_is_never_an_earlier_commands_and_a_line_that_cannot_have_markers_has_none() {
    let world = World::new();
    world.write("fails.bat", "@echo failing\r\n@exit /b 5\r\n");
    let mut agent = world.cmd();
    agent.run("cmd /c exit 3").expect("exit 3");
    assert_eq!(agent.output("echo fine", "exit 0"), "fine");
    agent.run("no-such-program").expect("exit 9009");
    assert_eq!(agent.output(r".\fails.bat", "exit 5"), "failing");
    assert_eq!(agent.output("if exist nothing echo there", "prompt"), "");
    agent.run("set word=a b").expect("exit 0");
    assert_eq!(agent.output("echo [%word%]", "exit 0"), "[a b]");
    let told = agent.call("run", json!({"command": "echo plain", "as": "prompt"})).expect("prompt");
    assert_eq!(told.text(), "plain");
}

#[test]
#[ignore = "Wine has no PowerShell"]
fn run_at_powershell_gives_a_code() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    agent.spawn("powershell -NoLogo -NoProfile", r"^PS .*> $");
    assert_eq!(agent.output("6 * 7", "exit 0"), "42");
    agent.run("cmd /c exit 3").expect("exit 3");
    agent.run("Get-Item nothing").expect("exit 1");
    agent.run(r"cd \").expect("exit 0");
    assert_eq!(agent.status()["cwd"], json!(null));
}

#[test]
fn a_long_output_comes_whole() {
    let world = World::new();
    let lines: Vec<String> = (1..=300).map(|number| format!("line {number}")).collect();
    world.write("long.txt", lines.join("\r\n") + "\r\n");
    assert_eq!(world.cmd().run("type long.txt").expect("exit 0").lines(), lines);
}

#[test]
fn status_lists_the_processes_kill_ends_one_and_close_all() {
    let world = World::new();
    let mut agent = world.cmd();
    agent.send_until(ENDLESS, "^tcp:");
    let (status, before) = (agent.status(), pids(&mut agent));
    let server = &status["processes"][1];
    assert!(server["command"].as_str().unwrap().contains("--home other serve") && server["ppid"] == status["pid"]);

    assert!(
        agent.call("signal", json!({"signal": "TERM", "pid": server["pid"]})).error("unsupported").contains("ctrl-c")
    );
    agent.call("signal", json!({"signal": "KILL", "pid": std::process::id()})).error("denied");
    agent.call("signal", json!({"signal": "KILL"})).error("not_ready");
    agent.call("signal", json!({"signal": "KILL", "pid": server["pid"]})).expect("ok");
    agent.read_until(PROMPT);
    assert!(!is_running(before[1]));

    agent.send_until(ENDLESS, "^tcp:");
    let (all, host) = (pids(&mut agent), agent.host());
    assert!(!agent.call("close", json!({})).is_error);
    assert!(all.len() >= 2 && !all.into_iter().any(is_running));
    until("the host's end", || holds(!is_running(host), host));
}

#[test]
fn ctrl_c_interrupts_a_program() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    agent.spawn(ENDLESS, "^tcp:");
    let server = pids(&mut agent)[1];
    agent.press("ctrl-c");
    until("its end", || holds(!is_running(server), server));
}

#[test]
fn a_host_that_cannot_leave_its_clients_job_says_so() {
    let world = World::new();
    world.agent(&[]).call("spawn", json!({"command": "cmd"})).notes("session cmd").notes("job object");
}

/// On Windows, cargo has the tests in a job that nothing can leave.
#[test]
fn under_wine_a_host_outlives_its_client_and_that_ones_job() {
    struct Host(u32);
    impl Drop for Host {
        fn drop(&mut self) {
            kill(self.0);
        }
    }
    let (world, job) = (World::new(), Job::new(true));
    let mut first = Agent::start(world.command(&["mcp"]));
    job.add(&first.child);
    let reply = first.spawn("cmd", PROMPT);
    let host = Host(first.host());
    assert!(!reply.has_note("job object") && parent(host.0) != first.child.id());
    drop(job);
    let mut second = world.agent(&[]);
    assert_eq!(second.output("echo still here", "exit 0"), "still here");
    assert!(!second.call("close", json!({})).is_error);
}

#[test]
fn the_commands_keep_their_place_and_hold_none_of_the_callers_pipes() {
    let world = World::new();
    assert_eq!(world.cli(&["spawn", "-n", "s", "--wait-for", PROMPT]).0, 0);
    let (code, text, _) = world.cli(&["run", "s", "echo hello"]);
    assert_eq!((code, text.as_str()), (0, "hello\n"));
    assert!(world.cli(&["read", "--reader", "me", "s"]).1.contains("hello"));
    assert!(!world.cli(&["read", "--reader", "me", "s"]).1.contains("hello"));
    assert_eq!(world.cli(&["close", "s"]).0, 0);
}

#[test]
fn the_library_hosts_a_session_on_a_thread() {
    let world = World::new();
    let pairtty = pairtty::Pairtty::builder().home(world.path("home")).build().unwrap();
    let session = pairtty.spawn("cmd").cwd(world.path("")).start().unwrap();
    session.read().wait_for(PROMPT).call().unwrap();
    assert_eq!(session.run("echo in-%PAIRTTY_SESSION%").call().unwrap().text, "in-cmd");
    session.close().call().unwrap();
    assert_eq!(pairtty.sessions().unwrap().len(), 0);
}

#[test]
fn the_socket_pty_dialect_runs_cmd_by_its_bare_name() {
    let world = World::new();
    let mut agent = world.agent(&["--dialect", "socket-pty"]);
    let address = agent.call("spawn", json!({"command": "cmd"})).whole;
    let mut call = |tool, mut arguments: serde_json::Value| {
        arguments["address"] = address.as_str().into();
        agent.call(tool, arguments).json()
    };
    assert_eq!(call("wait", json!({"match": ">"}))["matched"], true);
    assert_eq!(call("write", json!({"action": "set /a 6*7\r"}))["success"], true);
    assert_eq!(call("wait", json!({"match": "42"}))["matched"], true);
    assert_eq!(call("kill", json!({}))["success"], true);
    assert_eq!(call("status", json!({}))["running"], false);
}
