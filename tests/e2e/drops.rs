//! A connection that drops: nothing that was meant for its far end runs on this one.
//!
//! `DROPS` and `DROPS_SEED` make the random test longer, or another.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::Duration;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rustix::fs::{Mode, OFlags, open};
use rustix::io::ioctl_fionread;
use rustix::process::Signal;
use serde_json::json;

use crate::harness::{
    Agent, BASH, Relay, Reply, SSH, Sshd, Terminal, Tmux, World, holds, setting, signal, stopped, until,
};

/// `sh mark N` notes that it has run, and where.
const MARK: &str = "echo $1-${SSH_TTY:+far} >>~/ran";

/// The first is hooked from its start, and the second never.
const LAPTOPS: [&[&str]; 2] = [BASH, &["dash"]];

/// A person's shell, from which they log in to `far$ `.
struct Laptop<'a> {
    world: &'a World,
    terminal: Terminal,
    agent: Agent,
    relay: Relay,
    _sshd: Sshd,
}

impl<'a> Laptop<'a> {
    fn start(world: &'a World, words: &[&str], far: &str) -> Self {
        [("mark", MARK), ("ran", ""), (".zshrc", "")].iter().for_each(|(name, text)| drop(world.write(name, text)));
        let (_sshd, relay) = Sshd::behind_relay(world, &format!("env PS1='far$ ' {far}"), Duration::from_millis(10));
        let (terminal, agent) = world.shell(words);
        Self { world, terminal, agent, relay, _sshd }
    }

    /// Gives ssh's process.
    fn log_in(&mut self) -> u32 {
        self.terminal.press(SSH.join(" ") + "\r");
        self.is_at("far$");
        self.agent.call("read", json!({}));
        self.world.process("ssh")
    }

    /// Waits without looking.
    #[track_caller]
    fn is_at(&mut self, prompt: &str) {
        until(prompt, || {
            let session = self.agent.sessions().remove(0);
            let line = session["last_line"].as_str().unwrap();
            holds(
                session["state"] == "prompt" && line.ends_with(prompt) && line.ends_with("far$") == (prompt == "far$"),
                &session,
            )
        });
    }

    fn drop_link(&mut self) {
        self.relay.cut();
        self.is_at("$");
    }

    fn ran(&self) -> String {
        std::fs::read_to_string(self.world.path("ran")).unwrap()
    }
}

fn with_each_laptop(test: impl Fn(&mut Laptop<'_>, u32)) {
    for shell in LAPTOPS {
        let world = World::new();
        let mut laptop = Laptop::start(&world, shell, "bash --norc");
        let ssh = laptop.log_in();
        test(&mut laptop, ssh);
    }
}

#[test]
fn every_input_is_refused_until_one_is_repeated() {
    with_each_laptop(|laptop, _| {
        laptop.agent.run("true").expect("exit 0");
        laptop.drop_link();
        assert!(laptop.agent.run("sh mark 1").error("changed").contains("the connection has ended"));
        laptop.agent.run("sh mark 2").error("changed");
        laptop.agent.call("send", json!({"text": "sh mark 3"})).error("changed");
        laptop.agent.call("send", json!({"text": "sh mark 4", "after": "x"})).error("changed");
        laptop.agent.call("send_key", json!({"key": "up enter"})).error("changed");
        laptop.agent.call("read", json!({"grep": "far"}));
        laptop.agent.run("sh mark 5").error("changed");
        laptop.agent.run("sh mark 1").expect("exit 0");
        laptop.agent.run("sh mark 6").expect("exit 0");
        assert_eq!(laptop.ran(), "1-\n6-\n");
    });
}

#[test]
fn a_look_ends_the_refusals_only_if_it_is_made_after_one() {
    for look in ["read", "screen", "status"] {
        with_each_laptop(|laptop, _| {
            laptop.drop_link();
            laptop.agent.call(look, json!({}));
            laptop.agent.call("send", json!({"text": "sh mark 1"})).error("changed");
            laptop.agent.call(look, json!({}));
            laptop.agent.run("sh mark 2").expect("exit 0");
            assert_eq!(laptop.ran(), "2-\n");
        });
    }
}

#[test]
fn calls_that_were_made_before_the_refusal_was_answered_lift_nothing() {
    with_each_laptop(|laptop, _| {
        laptop.drop_link();
        let (host, run) = (laptop.agent.host(), json!({"command": "sh mark 1"}));
        signal(host, Signal::STOP);
        stopped(host);
        let calls = [("run", &run), ("run", &run), ("read", &json!({})), ("run", &run)];
        let calls = calls.map(|(tool, arguments)| (tool, laptop.agent.begin(tool, arguments.clone())));
        laptop.agent.ping();
        signal(host, Signal::CONT);
        calls.into_iter().for_each(|(tool, call)| assert_eq!(laptop.agent.finish(call).is_error, tool == "run"));
        laptop.agent.run("sh mark 2").error("changed");
        assert_eq!(laptop.ran(), "");
    });
}

#[test]
fn a_drop_that_a_run_has_reported_is_still_a_change() {
    with_each_laptop(|laptop, _| {
        laptop.agent.leave_running("echo started; sleep 99");
        laptop.relay.cut();
        let reply = laptop.agent.go_on().notes("the connection ended after the command had started");
        assert!(["exit 255", "prompt"].contains(&reply.status()), "{reply:?}");
        laptop.agent.run("sh mark 1").error("changed");
        laptop.agent.run("sh mark 1").expect("exit 0");
    });
}

#[test]
fn a_line_that_ssh_has_not_read_when_it_dies_reaches_no_shell() {
    for (tool, argument, is_hooked) in [("run", "command", false), ("run", "command", true), ("send", "text", true)] {
        for shell in LAPTOPS {
            let world = World::new();
            let mut laptop = Laptop::start(&world, shell, "bash --norc");
            // A shell would take the terminal back from a job of its own that stops.
            laptop.terminal.press(format!("sh -c '{}; stty sane'\r", SSH.join(" ")));
            laptop.is_at("far$");
            laptop.agent.call("read", json!({}));
            is_hooked.then(|| laptop.agent.run("true").expect("exit 0"));
            let ssh = world.process("ssh");
            signal(ssh, Signal::STOP);
            stopped(ssh);
            let call = laptop.agent.begin(tool, json!({argument: "sh mark 1\nsh mark 2"}));
            laptop.agent.is_waiting(call);
            signal(ssh, Signal::KILL);
            let reply = laptop.agent.finish(call);
            assert!(
                reply.is_error || reply.has_note("may or may not") || reply.has_note("only the first"),
                "{reply:?}"
            );
            // Until `stty` has run, the tty takes no return for Enter.
            laptop.is_at("$");
            laptop.terminal.press("\rsh mark person\r");
            laptop.world.file_has("ran", "person-\n");
        }
    }
}

#[test]
fn the_space_that_was_to_test_the_far_prompt_is_not_left_on_this_one() {
    let world = World::new();
    let mut laptop = Laptop::start(&world, BASH, "bash --norc");
    laptop.terminal.press(format!("sh -c '{}; stty sane; echo >back'\r", SSH.join(" ")));
    laptop.is_at("far$");
    laptop.agent.call("read", json!({}));
    let (ssh, host) = (world.process("ssh"), laptop.agent.host());
    signal(ssh, Signal::STOP);
    stopped(ssh);
    let call = laptop.agent.begin("run", json!({"command": "sh mark 1"}));
    laptop.agent.is_waiting(call);
    // The host learns of the end only once bash has the terminal.
    signal(host, Signal::STOP);
    stopped(host);
    signal(ssh, Signal::KILL);
    world.file_has("back", "\n");
    signal(host, Signal::CONT);
    assert!(laptop.agent.finish(call).is_error);
    laptop.is_at("$");
    laptop.terminal.press("sh mark person\r");
    until("the person's line", || holds(world.log().contains("$ sh mark person"), world.log()));
}

/// Kills ssh with `text` unread, and lets the host go on once the local shell, which has run `setup`, has read.
fn leaves_nothing_on_this_prompt(shell: &[&str], setup: &str, text: &str, has_read: impl Fn(&World)) {
    let world = World::new();
    let mut laptop = Laptop::start(&world, shell, "bash --norc");
    laptop.terminal.press(format!("sh -c '{}; stty sane'; {setup}\r", SSH.join(" ")));
    laptop.is_at("far$");
    laptop.agent.call("read", json!({}));
    laptop.agent.run("true").expect("exit 0");
    let (ssh, host) = (world.process("ssh"), laptop.agent.host());
    signal(ssh, Signal::STOP);
    stopped(ssh);
    let tty = open(format!("/proc/{ssh}/fd/0"), OFlags::RDONLY | OFlags::NOCTTY, Mode::empty()).unwrap();
    let call = laptop.agent.begin("send", json!({"text": text}));
    until("the text", || holds(ioctl_fionread(&tty).unwrap() > 0, ""));
    signal(host, Signal::STOP);
    stopped(host);
    signal(ssh, Signal::KILL);
    has_read(&world);
    signal(host, Signal::CONT);
    laptop.agent.finish(call);
    world.write("go", "");
    world.is_at_rest();
    laptop.terminal.press("\rsh mark person\r");
    world.file_has("ran", "person-\n");
}

#[test]
fn text_that_this_shell_has_read_is_erased_though_the_screen_never_showed_it() {
    // In a pane the prompt is tested first, so a stopped ssh gets no text.
    for shell in LAPTOPS.into_iter().filter(|_| !crate::OVER_TMUX) {
        leaves_nothing_on_this_prompt(shell, "PS1='here '; stty -echo; echo >back", "sh mark 1", |world| {
            world.file_has("back", "\n");
            world.is_at_rest();
        });
    }
}

#[test]
fn text_of_which_this_shell_has_read_a_part_is_erased() {
    if !crate::OVER_TMUX {
        let pause = r#"bind -x '"@": echo >paused; until [ -e go ]; do :; done'"#;
        leaves_nothing_on_this_prompt(BASH, pause, "sh mark 1 @ rest", |world| world.file_has("paused", "\n"));
    }
}

#[test]
fn a_drop_between_two_commands_of_a_script_is_a_change() {
    with_each_laptop(|laptop, _| {
        let world = laptop.world;
        world.cli(&["status", "s"]);
        assert_eq!(world.cli(&["run", "s", "sh mark 1"]).0, 0);
        laptop.drop_link();
        for words in [["run", "s", "sh mark 2"], ["send", "s", "sh mark 3"], ["key", "s", "enter"]] {
            let (code, _, error) = world.cli(&words);
            assert!(code == 125 && error.starts_with("pairtty: changed"), "{error}");
        }
        assert_eq!(world.cli(&["run", "s", "sh mark 2"]).0, 0);
        assert_eq!(laptop.ran(), "1-far\n2-\n");
    });
}

#[test]
fn a_drop_under_a_far_tmux_is_no_success() {
    with_each_laptop(|laptop, _| {
        let (world, _tmux) = (laptop.world, Tmux::at(laptop.world, "inner"));
        let start = format!("tmux -S {} -f /dev/null new 'bash --norc'", world.path("inner").display());
        laptop.agent.run(&start).needs("full-screen");
        laptop.agent.call("screen", json!({"wait_for": "[$#] $"})).expect("matched");
        world.cli(&["status", "s"]);
        let (code, _, status) = scope(|threads| {
            let run = threads.spawn(|| world.cli(&["run", "s", "sh mark 1; sleep 99"]));
            world.file_has("ran", "1-far\n");
            laptop.relay.cut();
            run.join().unwrap()
        });
        assert!(status.contains("the connection ended"), "{status}");
        assert_eq!(code, if status.starts_with("[prompt") { 125 } else { 255 });
    });
}

#[test]
fn the_end_of_a_second_hop_is_a_change_whether_or_not_the_first_has_a_hook() {
    for is_hooked in [false, true] {
        with_each_laptop(|laptop, _| {
            is_hooked.then(|| laptop.agent.run("true").expect("exit 0"));
            laptop.agent.send_until(&format!("{}; echo back$?", SSH.join(" ")), r"^far\$ $");
            laptop.agent.send_until("sh mark 1", r"^far\$ $");
            laptop.relay.cut_last();
            laptop.terminal.shows("back255");
            laptop.is_at("far$");
            laptop.agent.call("send", json!({"text": "sh mark 2"})).error("changed");
        });
    }
}

#[test]
fn a_dialects_input_is_refused_too() {
    let world = World::new();
    let mut laptop = Laptop::start(&world, BASH, "bash --norc");
    laptop.log_in();
    let address = format!("unix:{}", world.path(".pairtty/sock/s.sock").display());
    let mut dialect = world.agent(&["--dialect", "socket-pty"]);
    assert!(dialect.call("read", json!({"address": address})).whole.contains("far$"));
    laptop.drop_link();
    let write = json!({"address": address, "action": "sh mark 1\n"});
    assert!(dialect.call("write", write.clone()).whole.contains("the connection has ended"));
    assert!(!dialect.call("write", write).is_error);
    world.file_has("ran", "1-\n");
}

/// What a result says of its command.
fn claim(reply: &Reply, is_run: bool) -> &'static str {
    match reply.is_error {
        true if reply.whole.contains("nothing was entered") || reply.whole.contains("did not run") => "didn't run",
        false if reply.status() == "exit 0" => "ran",
        false if reply.has_note("after the command had started") => "had started",
        false if reply.has_note("may or may not have run") => "may have run",
        false if !is_run && reply.status() == "ok" => "was typed",
        _ => panic!("it doesn't say what became of the command: {reply:?}"),
    }
}

/// Drops the link at random moments of one kind of call, which takes up to `span_ms`.
fn drop_at_random(kind: &str, span_ms: u64) {
    let (count, seed) = (setting("DROPS").unwrap_or(8), setting("DROPS_SEED").unwrap_or(19));
    let mut dice = TestRng::from_seed(RngAlgorithm::XorShift, &[(seed + span_ms).to_le_bytes(), [19; 8]].concat());
    let (mut claims, mode) = (BTreeMap::<_, u64>::new(), if kind == "approval" { "ask" } else { "allow" });
    let pairs = [(0, "bash --norc"), (1, "zsh"), (0, "dash"), (1, "bash --norc")];
    for (index, (local, far)) in (0..).zip(pairs) {
        let world = World::new();
        let mut laptop = Laptop::start(&world, &[&["--mode", mode], LAPTOPS[local]].concat(), far);
        let mut all = Vec::new();
        for number in (index..count).step_by(pairs.len()) {
            let ssh = laptop.log_in();
            if kind == "later run" {
                laptop.agent.run("true").expect("exit 0");
            }
            let (pause, kills) =
                (Duration::from_micros(dice.next_u64() % (1000 * span_ms)), dice.next_u64().is_multiple_of(2));
            let (tool, argument) = if kind == "send" { ("send", "text") } else { ("run", "command") };
            let (Laptop { agent, terminal, relay, .. }, is_over) = (&mut laptop, AtomicBool::new(false));
            let reply = scope(|threads| {
                threads.spawn(|| {
                    sleep(pause);
                    if kills { signal(ssh, Signal::TERM) } else { relay.cut() }
                });
                threads.spawn(|| {
                    while mode == "ask" && !is_over.load(Ordering::Acquire) {
                        terminal.press("\x1dy");
                        sleep(Duration::from_millis(20));
                    }
                });
                let reply = agent.call(tool, json!({argument: format!("sh mark {number}")}));
                is_over.store(true, Ordering::Release);
                reply
            });
            all.push((number, claim(&reply, tool == "run"), reply));
            until("ssh's end", || holds(!world.processes().contains(&ssh), ssh));
            laptop.agent.run("sh mark blind").error("changed");
            // The person's Enter finds nothing left on their prompt.
            laptop.terminal.press(format!("\recho back''{number}.\r"));
            laptop.terminal.shows(&format!("back{number}."));
            laptop.is_at("$");
        }
        let ran = laptop.ran();
        assert!(ran.lines().all(|line| line.ends_with("-far") && !line.starts_with("blind")), "{ran}");
        for (number, claim, reply) in all {
            let has_run = ran.lines().any(|line| line == format!("{number}-far"));
            assert_ne!(claim, if has_run { "didn't run" } else { "ran" }, "{number}: {reply:?}");
            *claims.entry(claim).or_default() += 1;
        }
    }
    println!("{kind}: {claims:?}");
}

#[test]
fn at_random_moments_of_a_first_run() {
    drop_at_random("first run", 300);
}

#[test]
fn no_line_of_a_long_command_for_a_far_sh_runs_here_when_ssh_dies_among_them() {
    for shell in LAPTOPS {
        let world = World::new();
        let mut laptop = Laptop::start(&world, shell, "dash");
        let ssh = laptop.log_in();
        laptop.agent.run("true").expect("exit 0");
        let lines: Vec<String> = (0..20_000).map(|number| MARK.replace("$1", &number.to_string())).collect();
        let call = laptop.agent.begin("run", json!({"command": lines.join("\n")}));
        laptop.terminal.shows("echo 9-");
        signal(ssh, Signal::TERM);
        let said = claim(&laptop.agent.finish(call), true);
        until("ssh's end", || holds(!world.processes().contains(&ssh), ssh));
        laptop.terminal.press("\rsh mark person\r");
        until("the person's line", || holds(laptop.ran().contains("person-"), ()));
        let is_allowed = |line: &str| line == "person-" || (line.ends_with("-far") && said != "didn't run");
        assert!(laptop.ran().lines().all(is_allowed), "{said}: {:.300}", laptop.ran());
    }
}

#[test]
fn at_random_moments_of_a_later_run() {
    drop_at_random("later run", 40);
}

#[test]
fn at_random_moments_of_an_approval() {
    if !crate::OVER_TMUX {
        drop_at_random("approval", 1000);
    }
}

#[test]
fn at_random_moments_of_a_send() {
    drop_at_random("send", 200);
}
