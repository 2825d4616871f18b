//! `run` where there is only a prompt: REPLs, a debugger and a device.

use std::process::Stdio;

use serde_json::json;

use crate::harness::{Agent, BASH, ROOT, SSH, Sshd, Terminal, World, conda, holds, until};

/// Shares bash, and starts `program` in it.
fn within_bash(world: &World, program: &str) -> (Terminal, Agent) {
    let (terminal, mut agent) = world.shell(BASH);
    agent.enter(program);
    (terminal, agent)
}

fn python(program: &str) {
    let world = World::new();
    let (_terminal, mut agent) = within_bash(&world, program);
    assert_eq!(agent.run("1 + 1").whole, "2\n[prompt; \">>> \"]");
    assert_eq!(agent.output("def f():\n    x = 3\n    return x", "prompt"), "");
    assert_eq!(agent.output("print(f(), end='')", "prompt"), "3");
    let slow = "import time; print('>>> ', end='', flush=True); time.sleep(0.4); print('real')";
    assert_eq!(agent.output(slow, "prompt"), ">>> real");
    agent.run("(1,").expect("syntax_error");
    agent.run("input('Sure? ')").needs("question");
    agent.call("send", json!({"text": "y"}));
    assert!(agent.go_on().expect("prompt").text().ends_with("'y'"));
    agent.enter("breakpoint()");
    assert_eq!(agent.run("p f()").expect("prompt").notes("(Pdb)").text(), "3");
    agent.enter("c");
    agent.run("exit(3)").expect("exit 3");
    agent.run("false").expect("exit 1");
}

#[test]
fn python_with_readline() {
    python("PYTHON_BASIC_REPL=1 python3");
}

#[test]
fn python_with_its_own_editor() {
    conda("python3.13").into_iter().for_each(|program| python(&program));
}

#[test]
fn node() {
    let world = World::new();
    let (_terminal, mut agent) = within_bash(&world, "node");
    assert_eq!(agent.output("function f() {\n  return 3\n}", "prompt"), "undefined");
    agent.run("f(").expect("syntax_error");
    assert_eq!(agent.output("f()", "prompt"), "3");
}

#[test]
fn sqlite3_as_the_sessions_own_program() {
    let world = World::new();
    let (_terminal, mut agent) = world.shell(&["sqlite3"]);
    assert_eq!(agent.output("select\n1;", "prompt"), "1");
    agent.run("select 2").needs("new prompt").notes("the rest");
    assert_eq!(agent.run("+ 3;").expect("prompt").notes("sqlite> ").text(), "5");
}

#[test]
fn gdb() {
    let world = World::new();
    let (_terminal, mut agent) = within_bash(&world, "gdb -q -nx");
    assert_eq!(agent.output("p 6 * 7", "prompt"), "$1 = 42");
    agent.run("help all").needs("pager");
    agent.call("send", json!({"text": "q"}));
    agent.go_on().expect("prompt").notes("isn't whole");
}

#[test]
fn psql() {
    let (Some(initdb), Some(postgres), Some(psql)) = (conda("initdb"), conda("postgres"), conda("psql")) else {
        return;
    };
    let world = World::new();
    // PostgreSQL refuses to be root.
    let user: &[&str] = if rustix::process::geteuid().is_root() { &["unshare", "--map-user=1000"] } else { &[] };
    let made = world.command(&[user, &[&initdb, "-D", "db", "-U", "me", "--no-sync"]].concat()).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    let here = world.path("").display().to_string();
    let mut server = world.command(&[user, &[&postgres, "-D", "db", "-k", &here, "-h", "", "-F"]].concat());
    let mut server = server.stderr(Stdio::null()).spawn().unwrap();
    let client = [psql.as_str(), "-h", &here, "-U", "me", "-At", "postgres"];
    until("the server", || {
        let output = world.command(&client).stdin(Stdio::null()).output().unwrap();
        holds(output.status.success(), output)
    });

    let (_terminal, mut agent) = within_bash(&world, &client.join(" "));
    assert_eq!(agent.output("select\n6 * 7;", "prompt"), "42");
    assert_eq!(agent.run("begin;").expect("prompt").notes("postgres=*# ").text(), "BEGIN");
    agent.run("select 'open").expect("syntax_error");
    agent.run("\\c template1").expect("prompt").notes("template1=# ");
    agent.run("\\q").expect("exit 0");
    crate::harness::signal(server.id(), rustix::process::Signal::INT);
    assert!(server.wait().unwrap().success());
}

fn router(name: &str) -> String {
    format!("{ROOT}/target/python/bin/python {ROOT}/tests/e2e/router.py '{name}'")
}

#[test]
fn a_device_locally_beyond_ssh_and_as_the_sessions_own_program() {
    for shell in [Some(BASH), Some(SSH), None] {
        let world = World::new();
        world.configure("mode = 'allow'");
        let _sshd = Sshd::start(&world);
        let (_terminal, mut agent) = match shell {
            Some(shell) => world.shell(shell),
            None => (world.wrap(&["sh", "-c", &format!("exec {}", router("sw1"))]), world.agent(&[])),
        };
        match shell {
            Some(_) => agent.enter(&router("sw1")),
            None => drop(agent.read_until("^sw1>")),
        }
        agent.run("enable").expect("prompt").notes("sw1#");
        let lines: Vec<String> = (1..=60).map(|number| format!("line {number}")).collect();
        assert_eq!(agent.run("show").expect("prompt").lines(), lines);
        assert_eq!(agent.run("configure\ninterface Gi1\nshutdown").expect("prompt").notes("(config-if)#").text(), "");
        let stopped = agent.run("end\nmistake\nconfigure\nend").expect("prompt").notes("lines 3-4 of the command");
        assert!(stopped.text().ends_with("% Invalid input detected"), "{stopped:?}");
        agent.run("reload\nshow").needs("question").notes("line 2 of the command");
        agent.press("enter");
        agent.go_on().expect("prompt");
        world.file_has("received", "enable\nshow\nconfigure\ninterface Gi1\nshutdown\nend\nmistake\nreload\n");
    }
}

#[test]
fn a_prompt_that_cannot_be_told_is_asked_about_once_and_never_probed() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (terminal, mut agent) = world.shell(SSH);
    terminal.press(router("me@mx1") + "\r");
    agent.read_until("^me@mx1>");
    assert!(agent.run("").error("bad_argument").contains("no run"));
    assert!(agent.run("enable").error("not_ready").contains("as: prompt"));
    agent.call("run", json!({"command": "enable", "prompt": "^other>"})).error("not_ready");
    agent.call("run", json!({"command": "enable", "prompt": r"^me@mx1\S*[#>]"})).expect("prompt");
    agent.run("configure").expect("prompt");
    agent.run("exit").needs("new prompt");
    world.file_has("received", "enable\nconfigure\nexit\n");

    terminal.press("exec env PS1='box# ' dash\r");
    agent.read_until("^box# $");
    agent.run("false").error("not_ready");
    agent.call("run", json!({"command": "false", "as": "shell"})).error("changed");
    agent.call("run", json!({"command": "false", "as": "shell"})).expect("exit 1");
}
