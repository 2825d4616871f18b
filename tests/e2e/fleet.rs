//! One call for many sessions.

use serde_json::{Value, json};

use crate::harness::{Agent, PAIRTTY, Sshd, Terminal, World};

fn spawned(world: &World, names: &str, command: &str) -> Agent {
    let mut agent = world.agent(&[]);
    agent.call("spawn", json!({"name": names, "command": command, "wait_for": r"\$ $"})).expect("ok");
    agent
}

#[test]
fn equal_answers_are_one_block_and_refusals_and_timeouts_are_listed() {
    let world = World::new();
    let _sshd = Sshd::start(&world);
    let mut agent = spawned(&world, "web{1..6}", "ssh -F ssh_config {name}");
    assert_eq!(agent.sessions()[5]["command"], json!(["ssh -F ssh_config web6"]));
    let mut run = |session: &str, command: &str| {
        agent.call("run", json!({"session": session, "command": command, "timeout_ms": 8000}))
    };
    run("web*", "true").expect("ok");
    assert_eq!(run("web*", "echo up").whole, "== web{1..6} (6) [exit 0]\nup\n[ok; 6 sessions; 6 exit 0]");
    run("web2", "code=3").expect("exit 0");
    run("web3", "pause=600").expect("exit 0");
    world.cli(&["mode", "web4", "deny"]);
    let mixed = run("web[1-4],web5,web6,web1,db", "sleep ${pause-0}; echo up; (exit $code)")
        .expect("partial")
        .notes("7 sessions");
    let heads: Vec<&str> =
        mixed.lines().into_iter().filter_map(|line| line.strip_prefix("== ")?.split([';', ']']).next()).collect();
    assert_eq!(heads, ["db [no_session", "web2 [exit 3", "web3 [running", "web4 [denied", "web{1,5,6} (3) [exit 0"]);

    agent.call("send_key", json!({"session": "web3,", "key": "ctrl-c"})).expect("ok");
    agent.call("run", json!({"session": "web3"})).expect("exit 130");
    let sent = agent.call("send", json!({"session": "web{1,2}", "text": "echo se$((1))nt", "wait_for": "^se1nt"}));
    sent.expect("ok").notes("2 matched");
    assert!(agent.call("read", json!({"session": "web{1,2}"})).whole.starts_with("== web{1,2} (2) [ok; nothing new"));
    agent.call("screen", json!({"session": "web*"})).error("bad_argument");
    agent.call("run", json!({"session": "web*", "command": "a", "as": "b"})).error("bad_argument");
    agent.call("run", json!({"session": "x*", "command": "true"})).error("no_session");
    agent.call("spawn", json!({"name": "a*"})).error("bad_argument");
    let closed = agent.call("close", json!({"session": "*"})).expect("partial");
    assert!(closed.text().starts_with("== web4 [denied]") && agent.sessions().len() == 1, "{closed:?}");
}

#[test]
fn all_are_worked_on_at_once_and_floods_share_one_budget() {
    let world = World::new();
    let mut agent = spawned(&world, "s{01..12}", "PS1='$ ' exec bash --norc");
    // Each waits until all have begun.
    let command = "echo >>begun; until [ $(wc -l <begun) = 12 ]; do sleep 0.05; done; seq -f $PAIRTTY_SESSION-%g 5000";
    let floods = agent.call("run", json!({"session": "s*", "command": command})).expect("ok");
    assert!(floods.whole.len() < 8 << 10 && floods.text().matches("-5000").count() == 12, "{floods:?}");
    let alike = agent.call("run", json!({"session": "s*", "command": "seq 50000"})).expect("ok");
    assert!(alike.whole.len() < 8 << 10 && alike.text().starts_with("== s{01..12} (12) [exit 0"), "{alike:?}");
}

#[test]
fn the_command_line_shows_progress_and_tells_failure_from_refusal() {
    let world = World::new();
    let _agent = spawned(&world, "a,b", "PS1='$ ' exec bash --norc");
    let mut terminal = Terminal::start(&world, &[PAIRTTY, "run", "a,b", "true"]);
    assert_eq!(terminal.exit_code(), Some(0));
    terminal.shows("1 of 2 sessions are done");
    let (code, text, status) = world.cli(&["run", "--json", "*", "test $PAIRTTY_SESSION = a"]);
    let groups = &serde_json::from_str::<Value>(&text).unwrap()["groups"];
    assert_eq!(
        (code, status.as_str(), &groups[0]["sessions"], &groups[0]["exit_code"]),
        (1, "", &json!(["b"]), &json!(1))
    );
    assert_eq!(world.cli(&["read", "a,c"]).0, 125);
    assert_eq!(world.cli(&["read", "a,b", "--wait-for", "never", "--timeout-ms", "50"]).0, 124);
}

#[test]
fn sessions_that_are_spawned_alike_are_one_block() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    let mut spawn = |names| agent.call("spawn", json!({"name": names, "command": "cat"})).whole;
    assert_eq!(spawn("a{1..5}"), "== a{1..5} (5) [ok]\n[ok; 5 sessions; 5 ok]");
    let again = spawn("b{1..3}");
    assert!(again.starts_with("== b{1..3} (3) [ok; the same command is running in this folder as a"), "{again}");
    let taken = spawn("a{1..5}");
    assert!(taken.starts_with("== a{1..5} (5) [name_taken]"), "{taken}");
}
