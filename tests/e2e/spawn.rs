//! Sessions that an agent starts, and their ends.

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use crate::harness::{Agent, PAIRTTY, World, exit_of, holds, parent, until};

#[test]
fn a_session_outlives_the_server_its_group_and_its_tree() {
    let world = World::new();
    let mut command = world.command(&["sh", "-c", "trap '' INT HUP; exec pairtty mcp 7>&1"]);
    command.process_group(0).env("SHELL", "/bin/bash");
    let mut first = Agent::start(command);
    let spawned = first.call("spawn", json!({"name": "s", "wait_for": "[$#] $"})).expect("matched");
    assert!(!spawned.notes("session s").notes("pairtty attach s").has_note("old"));
    first.output("kept=42", "exit 0");
    let host = first.host();
    assert_ne!(parent(host), first.child.id());
    let held = |fd: std::fs::DirEntry| std::fs::read_link(fd.path()).ok();
    let pipe = std::fs::read_link(format!("/proc/{}/fd/1", first.child.id())).unwrap();
    assert!(
        !std::fs::read_dir(format!("/proc/{host}/fd")).unwrap().flatten().filter_map(held).any(|file| file == pipe)
    );
    kill_process_group(Pid::from_child(&first.child), Signal::KILL).unwrap();
    exit_of(&mut first.child);

    let mut next = world.agent(&[]);
    assert_eq!(next.output("echo $kept; shopt -q login_shell", "exit 0"), "42");
    next.leave_running("echo started; sleep 99");
    next.press("ctrl-c");
    next.go_on().expect("exit 130");
    assert_eq!((&next.sessions()[0]["spawned"], &next.sessions()[0]["attached"]), (&json!(true), &json!(false)));
}

#[test]
fn it_gets_a_terminals_environment_from_a_server_that_has_only_home() {
    let world = World::new();
    world.write(".profile", "export FROM=profile\n");
    world.write("deep/file", "");
    let mut command = world.command(&[PAIRTTY, "mcp"]);
    command.env_clear().env("HOME", world.path("").components().as_path()).env("TMUX", "other").env("LC_ALL", "C");
    let mut agent = Agent::start(command);
    let report =
        "echo $FROM $TERM $(locale charmap) $PAGER $GIT_PAGER $PAIRTTY_SESSION ${TMUX-none}; stty size; ls; cat";
    let reply =
        agent.call("spawn", json!({"command": report, "cwd": "~/deep", "wait_for": "^file$"})).notes("session echo");
    assert_eq!(reply.lines(), ["profile xterm-256color UTF-8 cat cat echo none", "40 120", "file"]);
    let sized = agent.call("spawn", json!({"command": "stty size; pwd", "cols": 50, "rows": "7", "wait_for": "never"}));
    assert_eq!(sized.expect("ended 0").lines(), ["7 50", world.path("").canonicalize().unwrap().to_str().unwrap()]);
}

#[test]
fn what_cannot_start_is_an_error_and_no_session() {
    let world = World::new();
    world.write("plain", "");
    let mut agent = world.agent(&[]);
    for (arguments, code, cause) in [
        (json!({"command": "no-such-program --x"}), "cannot_start", "command not found"),
        (json!({"command": "A=1 ./missing"}), "cannot_start", "no such file"),
        (json!({"command": "~/missing"}), "cannot_start", "no such file"),
        (json!({"command": "./plain"}), "cannot_start", "not an executable"),
        (json!({"cwd": "missing"}), "bad_argument", "missing"),
        (json!({"cwd": "plain"}), "bad_argument", "plain"),
        (json!({"name": "../x"}), "bad_argument", "not a session name"),
        (json!({"cols": 1}), "bad_argument", "cols"),
        (json!({"rows": 501}), "too_large", "rows"),
        (json!({"command": "x".repeat(200_000)}), "too_large", "script"),
        (json!({"wait_for": "a\nb"}), "bad_argument", "wait_for"),
    ] {
        assert!(agent.call("spawn", arguments).error(code).contains(cause), "{cause}");
    }
    assert_eq!(["sock", "log", "ended"].map(|folder| world.files(folder).len()), [0; 3]);
    agent.call("spawn", json!({"name": "s", "command": "cat"})).expect("ok");
    agent.call("spawn", json!({"name": "s", "command": "cat"})).error("name_taken");
}

#[test]
fn the_servers_path_and_env_win_over_the_profile() {
    for shell in ["/bin/bash", "/bin/zsh", "/usr/bin/fish", "/bin/dash"] {
        let world = World::new();
        world.spare_fish_the_manuals();
        world.stand_in("uname", "echo the servers");
        for profile in [".profile", ".zprofile", ".config/fish/config.fish"] {
            world.write(profile, "export PATH=/usr/bin:/bin A=profile\n");
        }
        let mut command = world.command(&[PAIRTTY, "mcp"]);
        command.env("SHELL", shell);
        let (mut agent, line) = (Agent::start(command), "uname; printenv A B");
        let expected = "the servers\nit's $A\n\"b=\"";
        let env = "\u{feff}export A=it's $A\r\n\r\n# B\r\nB=\"b=\"\r\n";
        let reply = agent.call("spawn", json!({"command": line, "env": env, "wait_for": "never"}));
        assert_eq!(reply.expect("ended 0").text(), expected, "{shell}");
        if shell != "/bin/dash" {
            let env = json!({"A": "it's $A", "B": "\"b=\""});
            agent.call("spawn", json!({"name": "s", "env": env, "wait_for": "[$#%>] $"})).expect("matched");
            assert_eq!(agent.output(line, "exit 0"), expected, "{shell}");
        }
    }
    let world = World::new();
    let words = ["spawn", "--env", "A=1", "--env", "B=2", "--wait-for", "never", "echo $A$B"];
    assert_eq!(world.cli(&words).1, "12\n");
    let mut agent = world.agent(&["--mode", "review"]);
    for env in ["A", "1=a", "A B=c", "PAIRTTY_SPAWNED=", "A=\0"] {
        agent.call("spawn", json!({"command": "true", "env": env})).error("bad_argument");
    }
    agent.call("spawn", json!({"command": "ls", "env": "LD_PRELOAD=./theirs.so"})).needs("approval");
}

#[test]
fn programs_are_found_by_the_profiles_path_and_by_the_servers() {
    for shell in ["/bin/bash", "/bin/zsh", "/usr/bin/fish", "/bin/dash", "/bin/cat"] {
        let world = World::new();
        world.write("bin/mine", "#!/bin/sh\necho mine\n");
        assert!(world.command(&["chmod", "+x", "bin/mine"]).status().unwrap().success());
        for profile in [".profile", ".zprofile"] {
            world.write(profile, "PATH=$HOME/bin:/usr/bin:/bin\n");
        }
        world.write(".config/fish/config.fish", "set PATH $HOME/bin /usr/bin /bin\n");
        let mut command = world.command(&[PAIRTTY, "mcp"]);
        command.env("SHELL", shell);
        let mut agent = Agent::start(command);
        let reply = agent.call("spawn", json!({"command": "mine; pairtty --version", "wait_for": "never"}));
        assert!(reply.expect("ended 0").text().starts_with("mine\npairtty "), "{shell}");
        agent.call("spawn", json!({"command": "theirs"})).error("cannot_start");
        let mut words =
            world.command(&[PAIRTTY, "spawn", "--wait-for", "never", "--", "printf", "%s|", r"a\\b'", r"c\"]);
        assert_eq!(words.env("SHELL", shell).output().unwrap().stdout, b"a\\\\b'|c\\|\n", "{shell}");
    }
}

#[test]
fn a_host_that_ends_takes_connections_for_as_long_as_its_socket_is_there() {
    // A client takes a socket that refuses for a host that is stuck, and so wouldn't look for the output in the log.
    let world = World::new();
    let (mut agent, socket) = (world.agent(&[]), world.path(".pairtty/sock/s.sock"));
    for _ in 0..20 {
        agent.call("spawn", json!({"name": "s", "command": World::GATE})).expect("ok");
        world.open_gate();
        while UnixStream::connect(&socket).and_then(|mut host| host.read_exact(&mut [0])).is_ok() {}
        assert!(!socket.exists());
        world.is_at_rest();
    }
}

#[test]
fn the_first_wait_ends_at_a_crash_or_a_question_and_a_twin_is_named() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    let crash = agent.call("spawn", json!({"name": "s", "command": "seq 70; exit 3", "wait_for": "ready"}));
    assert_eq!(crash.expect("ended 3").lines().len(), 70);
    let status = agent.status();
    assert_eq!((&status["running"], &status["exit_code"]), (&json!(false), &json!(3)));
    assert_eq!(agent.call("screen", json!({})).expect("ended 3").lines().last(), Some(&"70"));

    agent.spawn("exec python3 -c 'import select; print(1); select.select([0], [], [])'", "1");
    agent.sees("running");

    let asks = json!({"command": "printf 'Go on? '; head -n1", "wait_for": "ready"});
    assert!(!agent.call("spawn", asks.clone()).needs("question").notes("session printf").has_note("same"));
    agent.call("spawn", asks).notes("session printf-2").notes("the same command is running in this folder as printf");
}

#[test]
fn no_more_are_spawned_than_the_setting_allows_however_many_servers_try() {
    let world = World::new();
    world.configure("max-spawned = 3\n");
    let _persons = world.wrap(&["cat"]);
    let mut agents = [world.agent(&[]), world.agent(&[])];
    let calls: Vec<_> = (0..8).map(|n| (n % 2, agents[n % 2].begin("spawn", json!({"command": "cat"})))).collect();
    let (refused, started): (Vec<_>, Vec<_>) =
        calls.into_iter().map(|(at, id)| agents[at].finish(id)).partition(|reply| reply.is_error);
    assert_eq!(started.len(), 3);
    assert!(refused.iter().all(|reply| reply.error("too_large").contains("max-spawned")));

    let agent = &mut agents[0];
    let victim = agent.sessions().remove(0);
    crate::harness::signal(parent(victim["pid"].as_u64().unwrap() as u32), Signal::KILL);
    until("a free place", || holds(!agent.call("spawn", json!({"command": "cat"})).is_error, ()));
}

#[test]
fn close_hangs_up_then_kills_and_leaves_no_process() {
    let world = World::new();
    world.write("polite", "trap 'echo hung up >got; exit' HUP; echo >up; while :; do sleep 0.01; done");
    let script = "(setsid sh polite &); until [ -e up ]; do sleep 0.01; done; trap '' HUP TERM; \
                  (setsid sleep 99 &); sleep 98 & echo ready; sleep 97";
    let (code, ..) = world.cli(&["spawn", "-n", "s", "--wait-for", "ready", script]);
    assert_eq!(code, 0);
    let killed = "[ok; ended 137; 4 processes had to be killed, and may have lost unsaved data]\n";
    assert_eq!(world.cli(&["close", "s", "--timeout-ms", "2000"]), (0, String::new(), killed.into()));
    assert_eq!((world.processes(), world.files("sock"), world.files("lock")), Default::default());
    world.file_has("got", "hung up\n");

    let mut agent = world.agent(&[]);
    assert_eq!(agent.call("read", json!({})).expect("ended 137").lines()[0], "ready");
    agent.call("close", json!({})).expect("ok").notes("ended by itself");
    agent
        .call(
            "spawn",
            json!({"name": "s", "command": "trap '' HUP; setsid sh -c 'sleep 99; :' &", "wait_for": "never"}),
        )
        .expect("ended 0");
    agent.call("close", json!({})).expect("ok");
    until("no process but the server", || holds(world.processes() == [agent.child.id()], world.processes()));
    agent.spawn("bash --norc", r"[$#] $");
    agent.call("close", json!({})).expect("ok").notes("ended 129");
}

#[test]
fn ctrl_z_does_not_strand_a_program_that_has_no_shell_around_it() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    agent.spawn("echo ready; exec cat", "ready");
    agent.press("ctrl-z");
    agent.send_until("still here", "^still here");
}
