//! `run` where there is only a prompt: interpreters and debuggers.

use serde_json::json;

use crate::harness::{Agent, BASH, ROOT, SSH, Sshd, Terminal, World, conda};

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
    assert!(agent.output("def g():\n    x = 1\n\n    return x\nprint(g())", "prompt").ends_with('1'));
    assert_eq!(agent.output(&format!("len('{}')", "wide ".repeat(40)), "prompt"), "200");
    agent.run("(1,").expect("syntax_error");
    agent.run("input('Sure? ')").needs("question");
    agent.call("send", json!({"text": "y"}));
    assert!(agent.go_on().expect("prompt").text().ends_with("'y'"));
    agent.enter("breakpoint()");
    assert_eq!(agent.run("p f()").expect("prompt").notes("(Pdb)").text(), "3");
    agent.run("p nothing\nc").expect("prompt").notes("error of line 1");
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
fn node_beyond_ssh_is_known_by_its_banner_and_completes_nothing() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (_terminal, mut agent) = world.shell(SSH);
    let node = String::from_utf8(world.command(&["sh", "-c", "command -v node"]).output().unwrap().stdout).unwrap();
    world.write("start", format!("exec {node}"));
    agent.enter("sh start");
    agent.run("const dangerous = 1\ndangerou\nprocess.exit()").expect("prompt").notes("error of line 2");
}

#[test]
fn ipython() {
    let world = World::new();
    let (_terminal, mut agent) = within_bash(&world, &format!("{ROOT}/target/python/bin/ipython --no-banner"));
    assert_eq!(agent.output("for n in (1, 2):\n    print(n)\n\n    last = n", "prompt").trim(), "1\n2");
    assert_eq!(agent.output(&format!("len('{}')", "wide ".repeat(40)), "prompt").trim(), "Out[2]: 200");
    assert!(agent.output("1 / 0\nlast = 3", "prompt").contains("ZeroDivisionError"));
    assert_eq!(agent.output("print(last)", "prompt").trim(), "2");
}

#[test]
fn gdb() {
    let world = World::new();
    let (_terminal, mut agent) = within_bash(&world, "gdb -q -nx");
    assert_eq!(agent.output("p 6 * 7\n\ndefine twice\np 2 * $arg0\nend\ntwice 2", "prompt").matches("= 4").count(), 2);
    agent.run("p nothing\nquit").expect("prompt").notes("error of line 1");
    let paged = agent.run("help data").expect("prompt");
    assert!(paged.lines().len() > 60 && !paged.has_note("isn't whole"), "{paged:?}");
}

#[test]
fn a_prompt_that_cannot_be_told_is_asked_about_and_never_probed() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let (terminal, mut agent) = world.shell(SSH);
    terminal.press("exec env PS1='box# ' dash\r");
    agent.read_until("^box# $");
    agent.run("false").error("not_ready");
    assert!(!world.log().contains("__pt"));
    agent.call("run", json!({"command": "false", "as": "shell"})).expect("exit 1");
}
