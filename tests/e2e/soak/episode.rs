//! One session's life: random steps, and then one of four ends.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use proptest::prelude::Rng;
use proptest::test_runner::TestRng;
use regex::Regex;
use rustix::process::Signal;
use serde_json::json;

use super::Ground;
use super::verdict::{self, Fate};
use crate::harness::{Agent, PAIRTTY, ROOT, Reply, Terminal, exit_of, holds, parent, signal, until};

const STEPS: usize = 40;

/// An agent, and the input that it is waiting to hear of.
struct Caller {
    agent: Agent,
    pending: Option<(u64, u64)>,
}

struct Episode<'a> {
    ground: &'a Ground,
    name: String,
    dice: TestRng,
    terminal: Terminal,
    host: u32,
    wrap: u32,
    callers: [Caller; 2],
    /// Each input's length, and what its sender was told.
    inputs: BTreeMap<u64, (usize, Fate)>,
    /// How often its host has been stopped. Each time, `wrap` may tell the person.
    host_stops: usize,
}

fn fate(reply: &Reply) -> Fate {
    let says = |words: &[&str]| words.iter().any(|words| reply.whole.contains(words));
    match reply.is_error {
        _ if says(&["only the first", "unknown", "may have been", "may or may not"]) => Fate::Doubtful,
        false => Fate::Typed,
        true => Fate::Refused,
    }
}

impl Episode<'_> {
    fn roll(&mut self, sides: u32) -> u32 {
        self.dice.next_u32() % sides
    }

    /// A text that no other has, and that shows whether it is whole. A `!` sets off a flood.
    fn input(&mut self, longest: u32, fate: Fate) -> (u64, String) {
        let (id, length) = (self.ground.last_id.fetch_add(1, Ordering::Relaxed), self.roll(longest) as usize);
        self.inputs.insert(id, (length, fate));
        (id, format!("({id}:{}){}", "x".repeat(length), if self.roll(6) == 0 { "!" } else { "" }))
    }

    fn person_types(&mut self) {
        let (_, text) = self.input(40, Fate::Typed);
        self.terminal.press(text + "\r");
    }

    fn hear(&mut self, who: usize) {
        if let Some((id, call)) = self.callers[who].pending.take() {
            let fate = fate(&self.callers[who].agent.finish(call));
            self.inputs.entry(id).and_modify(|input| input.1 = fate);
        }
    }

    /// Until it has had its answer, nothing is known of the input.
    fn agent_types(&mut self, who: usize) {
        if self.callers[who].pending.is_none() {
            let longest = if self.roll(4) == 0 { 30_000 } else { 40 };
            let (id, text) = self.input(longest, Fate::Doubtful);
            let call =
                self.callers[who].agent.begin("send", json!({"session": self.name, "text": text, "timeout_ms": 500}));
            self.callers[who].pending = Some((id, call));
        }
    }

    /// Whatever an agent is given of any session must be lines that were printed, in their order.
    fn agent_reads(&mut self, who: usize) {
        let arguments = match self.roll(4) {
            0 => json!({"session": self.name, "grep": "00$"}),
            1 => json!({"session": self.name, "from_line": 1 + self.roll(2000)}),
            2 => json!({"session": "s*", "tail_lines": 3}),
            _ => json!({"session": self.name}),
        };
        let is_one = arguments["session"] == self.name.as_str();
        let reply = self.callers[who].agent.call("read", arguments);
        if is_one && !reply.is_error {
            verdict::read_is_in_order(&reply.whole);
        }
        self.ground.count("reads", 1);
    }

    /// Stops a process while the others go on.
    fn while_stopped(&mut self, what: &str, pid: u32, who: usize) {
        signal(pid, Signal::STOP);
        self.person_types();
        self.agent_types(who);
        // A listing takes its time over a host that is stopped, and must still come.
        self.callers[who].agent.sessions();
        signal(pid, Signal::CONT);
        self.ground.count(&format!("{what} stopped"), 1);
    }

    fn step(&mut self) {
        let (who, ground) = (self.roll(2) as usize, self.ground);
        match self.roll(40) {
            0..8 => self.person_types(),
            8..18 => {
                self.hear(who);
                self.agent_types(who);
            }
            18..27 => self.agent_reads(who),
            27..30 => {
                let (cols, rows) = (20 + self.roll(180), 3 + self.roll(60));
                self.terminal.resize(cols as u16, rows as u16);
                ground.count("resizes", 1);
            }
            30..32 => {
                self.agent_types(who);
                let fresh = Caller { agent: ground.world.agent(&[]), pending: None };
                let mut killed = std::mem::replace(&mut self.callers[who], fresh).agent.child;
                killed.kill().and_then(|()| killed.wait()).unwrap();
                ground.count("servers killed", 1);
            }
            32 => self.while_stopped("servers", self.callers[1 - who].agent.child.id(), who),
            33 => {
                self.host_stops += 1;
                self.while_stopped("hosts", self.host, who);
            }
            34 => self.while_stopped("wraps", self.wrap, who),
            35..37 => {
                let _stalled = self.terminal.stall();
                self.callers[who].agent.call("read", json!({"session": self.name, "idle_ms": 30, "timeout_ms": 100}));
                ground.count("terminals stalled", 1);
            }
            37 => {
                let other = Terminal::start(&ground.world, &[PAIRTTY, "attach", "--read-only", &self.name]);
                other.shows("line ");
                signal(other.child.id(), Signal::KILL);
                exit_of(&mut other.close());
                ground.count("second terminals killed", 1);
            }
            _ => {
                let fills = self.roll(4) == 0;
                let mut turns = ground.disk_turns.lock().unwrap();
                if fills == turns.is_multiple_of(2) {
                    *turns += 1;
                    if fills {
                        ground.disk.fill()
                    } else {
                        ground.disk.make_room()
                    }
                    ground.count("disks filled", fills.into());
                }
            }
        }
    }
}

pub fn live(ground: &Ground, name: String, dice: TestRng, ending: u64) {
    let (world, program) = (&ground.world, format!("{ROOT}/tests/e2e/counter.py"));
    let first_turns = *ground.disk_turns.lock().unwrap();
    // The shell stays, as the person's would, and unlike bash it doesn't mend the tty.
    let script = format!("pairtty wrap -n {name} python3 {program} {name}.got; echo status $?; read line");
    let terminal = Terminal::start(world, &["dash", "-c", &script]);
    terminal.shows("line 1\r\n");
    let mut callers = [(); 2].map(|()| Caller { agent: world.agent(&[]), pending: None });
    let status = until("its status", || {
        let reply = callers[0].agent.call("status", json!({"session": name}));
        if reply.is_error { Err(reply.whole) } else { Ok(reply.json()) }
    });
    let host = parent(status["pid"].as_u64().unwrap() as u32);
    let wrap = parent(host);
    let mut episode =
        Episode { ground, name, dice, terminal, host, wrap, callers, inputs: BTreeMap::new(), host_stops: 0 };
    (0..STEPS).for_each(|_| episode.step());
    (0..2).for_each(|who| episode.hear(who));

    // So that all input so far has arrived, whatever comes next.
    let (id, text) = episode.input(1, Fate::Typed);
    episode.terminal.press(text + "\r");
    let got = || std::fs::read_to_string(world.path(&format!("{}.got", episode.name))).unwrap();
    until("the last input", || holds(got().contains(&format!("({id}:)")), ()));
    let how = ["ended by themselves", "hosts killed", "wraps killed", "terminals closed"][ending as usize % 4];
    let terminal = episode.terminal;
    match how {
        "ended by themselves" => terminal.press("QUIT\r"),
        "hosts killed" => signal(host, Signal::KILL),
        "wraps killed" => signal(wrap, Signal::KILL),
        _ => {}
    }
    if how != "terminals closed" {
        terminal.shows("status ");
        until("a restored terminal", || holds(terminal.is_restored(), how));
    }
    // The shell's words may fall within the last output of a host that has yet to notice.
    let shown = Regex::new("(Killed|status 137)\r?\n").unwrap().replace_all(&terminal.text(), "").into_owned();
    let warning = Regex::new("\x18\r\npairtty: the host of [^ ]+ is stopped or stuck.*\n").unwrap();
    assert!(warning.find_iter(&shown).count() <= episode.host_stops, "a host that ran was said to be stuck");
    let shown = warning.replace_all(&shown, "");
    exit_of(&mut terminal.close());
    until("the host's end", || holds(!world.processes().contains(&host), how));
    assert!(how != "hosts killed" || shown.contains("was killed"));
    // Any client may be the one that tidies up and ends the log, even one that another lane has just stopped or killed.
    let is_locked = || world.files("lock").iter().any(|file| file.starts_with(&format!("{}.", episode.name)));
    until("its lock's end", || {
        is_locked().then(|| episode.callers[0].agent.sessions());
        holds(!is_locked(), how)
    });
    ground.count(how, 1);

    let was_full = first_turns % 2 == 1 || *ground.disk_turns.lock().unwrap() > first_turns;
    let last = verdict::shown_once_and_in_order(&shown, how == "ended by themselves");
    ground.count("lines shown", last);
    verdict::logged_or_stated(ground, &episode.name, last, was_full);
    verdict::typed_once_and_whole(ground, &got(), &episode.inputs);
    for Caller { mut agent, .. } in episode.callers {
        drop(agent.child.stdin.take());
        assert!(exit_of(&mut agent.child).success());
    }
}
