//! Whose result it is: over a slow link, beside a person and beside other agents.
//!
//! `OWNERSHIP_RUNS` and `OWNERSHIP_SEED` make the random test longer, or another.

use std::collections::BTreeMap;
use std::thread::{scope, sleep};
use std::time::Duration;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;

use crate::harness::{Agent, BASH, Relay, Reply, SSH, Sshd, Terminal, World, holds, setting, until};

const SHELLS: [&str; 4] = ["bash", "zsh", "fish", "dash"];

/// `sh say WHO N CODE SECONDS` notes that it has run, prints `WHO-N`, and ends with `CODE` after that time.
const SAY: &str = "echo $1-$2 >>ran; echo $1-$2; sleep $4; exit $3";

/// What each shell runs before and after a command takes as long as the file `slow` says.
const FILES: [(&str, &str); 3] = [
    (".bashrc", "PS1='far$ ' PS0='$(sh slow)' PROMPT_COMMAND='sh slow'"),
    (".zshrc", "PS1='far$ '; bindkey -e; preexec() { sh slow }; precmd() { sh slow }"),
    (
        ".config/fish/config.fish",
        "set fish_greeting; function fish_prompt; echo 'far$ '; end; function slow -e fish_preexec; sh slow; end",
    ),
];

/// A hooked shell beyond a slow link.
struct Far {
    terminal: Terminal,
    agent: Agent,
    relay: Relay,
    _sshd: Sshd,
}

impl Far {
    fn start(world: &World, shell: &str, delay_ms: u64) -> Self {
        FILES.iter().chain(&[("say", SAY), ("slow", "")]).for_each(|(name, text)| drop(world.write(name, text)));
        world.spare_fish_the_manuals();
        let login = format!("env PS1='far$ ' {shell}");
        let (_sshd, relay) = Sshd::behind_relay(world, &login, Duration::from_millis(delay_ms));
        let (terminal, mut agent) = world.shell(SSH);
        agent.call("run", json!({"command": "true", "as": "shell"})).expect("exit 0");
        Self { terminal, agent, relay, _sshd }
    }
}

fn has_run(world: &World, line: &str) -> usize {
    std::fs::read_to_string(world.path("ran")).unwrap_or_default().lines().filter(|ran| *ran == line).count()
}

#[test]
fn a_run_that_the_person_interrupts_during_a_stall_does_not_get_their_result() {
    for shell in SHELLS {
        let world = World::new();
        let mut far = Far::start(&world, shell, 20);
        let stall = far.relay.stall();
        let call = far.agent.begin("run", json!({"command": "sh say agent 1 7 99", "timeout_ms": 8000}));
        far.agent.is_waiting(call);
        far.terminal.press("\x03");
        far.terminal.press("sh say person 1 0 0\r");
        drop(stall);
        let reply = far.agent.finish(call);
        assert!(
            reply.is_error || !(reply.status() == "exit 0" || reply.text().contains("person-1")),
            "{shell}: {reply:?}"
        );
    }
}

#[test]
fn a_run_just_after_the_persons_enter_gets_its_own_result_or_does_not_run() {
    for shell in SHELLS {
        let world = World::new();
        let mut far = Far::start(&world, shell, 75);
        world.write("slow", "sleep 0.6");
        let before = far.relay.round_trips();
        far.terminal.press("sh say person 1 0 0\r");
        until("the keys to be on their way", || holds(far.relay.round_trips() > before, ()));
        let reply = far.agent.run("sh say agent 1 7 0");
        assert!(reply.is_error || (reply.status(), reply.text()) == ("exit 7", "agent-1"), "{shell}: {reply:?}");
        until("a later run", || holds(!far.agent.run("true").is_error, ()));
        assert_eq!([has_run(&world, "person-1"), has_run(&world, "agent-1")], [1, usize::from(!reply.is_error)]);
    }
}

#[test]
fn a_run_takes_one_round_trip_and_two_after_the_persons_keys() {
    for shell in ["bash", "zsh", "fish"] {
        let world = World::new();
        let mut far = Far::start(&world, shell, 150);
        let trips = |far: &mut Far| {
            far.agent.call("screen", json!({"idle_ms": 700}));
            let before = far.relay.round_trips();
            assert_eq!(far.agent.run("echo hi").text(), "hi", "{shell}");
            far.relay.round_trips() - before
        };
        assert_eq!(trips(&mut far), 1, "{shell}");
        far.terminal.press("sh say person 1 0 0\r");
        far.terminal.shows("person-1");
        assert!(trips(&mut far) <= 2, "{shell}");
    }
}

#[test]
fn a_bare_run_gives_the_agents_own_result_after_many_of_anothers() {
    let world = World::new();
    let ((_terminal, mut first), mut second) = (world.shell(BASH), world.agent(&[]));
    first.leave_running(&format!("echo started; {}; echo own; sh -c 'exit 7'", World::GATE));
    world.open_gate();
    (0..40).for_each(|number| assert_eq!(second.output(&format!("echo {number}"), "exit 0"), number.to_string()));
    assert_eq!(first.go_on().expect("exit 7").text(), "own");
    // An agent that has made no run is told that the result is another's.
    world.agent(&[]).go_on().notes("echo 39");
}

fn roll(dice: &mut TestRng, sides: u64) -> u64 {
    dice.next_u64() % sides
}

/// The person's keys during one run, and the link's stalls.
fn disturb(terminal: &Terminal, relay: &Relay, number: u64, dice: &mut TestRng) {
    let pause = |dice: &mut TestRng, most| sleep(Duration::from_millis(roll(dice, most)));
    let _stall = (roll(dice, 4) == 0).then(|| relay.stall());
    for step in 0..roll(dice, 4) {
        pause(dice, 150);
        let line = format!("sh say person {number}.{step} {} 0.{}", roll(dice, 3), roll(dice, 2));
        match roll(dice, 6) {
            0 | 1 => terminal.press("\x03"),
            2 => terminal.press("\r"),
            3 => terminal.press(format!("{line}\r")),
            4 => terminal.press(format!("\x03{line}\r")),
            _ => {
                terminal.press(&line);
                pause(dice, 200);
                terminal.press(if roll(dice, 2) == 0 { "\r" } else { "\x15" });
            }
        }
    }
    pause(dice, 300);
}

/// Panics unless `reply` is true of the run that prints `own` and ends with `code`. Gives what kind of reply it is.
fn judge(reply: &Reply, own: &str, code: u64) -> &'static str {
    // No editor here rewrites a line, so it would be the person's that was kept from running.
    assert!(!reply.whole.contains("editor changed it"), "{own}: {}", reply.whole);
    if reply.is_error {
        return "refused";
    }
    let is_output = |line: &str| line.contains("person-") || line.contains("agent-");
    assert!(reply.lines().iter().all(|line| !is_output(line) || line.ends_with(own)), "{own}: {}", reply.whole);
    match reply.status().strip_prefix("exit ").map(|code| code.parse::<u64>().unwrap()) {
        Some(found) if found == code && (reply.text().contains(own) || reply.has_note("ctrl-c")) => "own code",
        Some(130) => "interrupted",
        Some(_) => panic!("{own}, which ends with {code}: {}", reply.whole),
        None => "no code",
    }
}

fn runs_beside_a_person(shell: &str) {
    let (world, seed) = (World::new(), setting("OWNERSHIP_SEED").unwrap_or(7770));
    let Far { terminal, mut agent, relay, _sshd } = Far::start(&world, shell, 40);
    let dice = &mut TestRng::from_seed(RngAlgorithm::ChaCha, &[seed, 0, 0, 0].map(u64::to_le_bytes).concat());
    let mut kinds = BTreeMap::<&str, Vec<String>>::new();
    for number in 0..setting("OWNERSHIP_RUNS").unwrap_or(20) {
        world.write("slow", ["", "", "sleep 0.1", "sleep 0.3"][roll(dice, 4) as usize]);
        let (own, code) = (format!("agent-{number}"), 10 + number % 100);
        let command = format!("sh say agent {number} {code} 0.{}", roll(dice, 3));
        let late = Duration::from_millis(roll(dice, 200));
        let reply = scope(|threads| {
            threads.spawn(|| disturb(&terminal, &relay, number, dice));
            sleep(late);
            agent.call("run", json!({"command": command, "timeout_ms": 8000}))
        });
        let kind = judge(&reply, &own, code);
        if kind != "own code" {
            eprintln!("{own}: {shell} {:?}", reply.whole);
        }
        kinds.entry(kind).or_default().push(own);
    }
    world.write("slow", "");
    until("a last run", || {
        let reply = agent.call("run", json!({"command": "sh say agent last 5 0", "timeout_ms": 8000}));
        let screen = agent.call("screen", json!({})).whole;
        holds(judge(&reply, "agent-last", 5) == "own code", (reply, screen)).inspect_err(|_| terminal.press("\x03"))
    });
    for (kind, run) in kinds.iter().flat_map(|(kind, runs)| runs.iter().map(move |run| (*kind, run))) {
        let times = has_run(&world, run);
        assert!(times <= 1 && (kind != "refused" || times == 0) && (kind != "own code" || times == 1), "{run}: {kind}");
    }
    let counts: BTreeMap<_, _> = kinds.iter().map(|(kind, runs)| (kind, runs.len())).collect();
    eprintln!("{shell}, seed {seed}: {counts:?}");
    assert!(kinds.contains_key("own code"), "{counts:?}");
}

#[test]
fn random_keys_cost_no_wrong_result_in_bash() {
    runs_beside_a_person("bash");
}

#[test]
fn random_keys_cost_no_wrong_result_in_zsh() {
    runs_beside_a_person("zsh");
}

#[test]
fn random_keys_cost_no_wrong_result_in_fish() {
    runs_beside_a_person("fish");
}

#[test]
fn random_keys_cost_no_wrong_result_in_dash() {
    runs_beside_a_person("dash");
}
