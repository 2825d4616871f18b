//! A person's keys and an agent's runs arrive in random order, and no line that runs is a mix of the two.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::harness::{Agent, BASH, SSH, Sshd, Terminal, World, holds, until};

#[derive(Clone, Debug)]
enum Step {
    /// The person presses so many more keys.
    Keys(usize),
    /// The person erases their line, and starts it again.
    Erase,
    /// The agent starts a run, which may be slow, once its last one has come back.
    Run(bool),
    /// The host is asked something, which takes about as long as an echo.
    Breath,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => (1..30usize).prop_map(Step::Keys),
        1 => Just(Step::Erase),
        3 => any::<bool>().prop_map(Step::Run),
        3 => Just(Step::Breath),
    ]
}

/// A line that adds `name` to a file. Any mix of two adds something else, or nothing.
fn line(name: &str) -> String {
    format!("echo {name} >>ran")
}

struct Both<'a> {
    world: &'a World,
    terminal: Terminal,
    agent: Agent,
    /// The names of the lines that were entered, and the keys typed of the person's next.
    entered: Vec<String>,
    people: usize,
    typed: usize,
    call: Option<(String, u64)>,
}

impl Both<'_> {
    fn keys(&mut self, count: usize) {
        let name = format!("P{}", self.people);
        let keys = line(&name) + "\r";
        let end = keys.len().min(count.saturating_add(self.typed));
        self.terminal.press(&keys[self.typed..end]);
        self.typed = end % keys.len();
        if self.typed == 0 {
            self.entered.push(name);
            self.people += 1;
        }
    }

    fn finish_call(&mut self) {
        if let Some((name, _)) = self.call.take().filter(|&(_, id)| !self.agent.finish(id).is_error) {
            self.entered.push(name);
        }
    }

    fn run(&mut self, name: String, slow: bool) {
        self.finish_call();
        let command = format!("{}{}", if slow { "sleep 0.05; " } else { "" }, line(&name));
        self.call = Some((name, self.agent.begin("run", json!({"command": command, "timeout_ms": 300}))));
    }

    /// Waits until each line that was entered has run, once and whole, and nothing else has.
    fn all_has_run(&mut self) {
        self.finish_call();
        self.entered.sort();
        until("each line, once and whole", || {
            let ran = std::fs::read_to_string(self.world.path("ran")).unwrap_or_default();
            let mut ran: Vec<&str> = ran.lines().collect();
            ran.sort_unstable();
            holds(ran == self.entered, (ran, &self.entered, self.terminal.text()))
        });
    }

    /// A tty can't erase what it took in another mode, so the shell must be back at its prompt.
    fn erase(&mut self) {
        self.all_has_run();
        until("the prompt", || {
            let status = self.agent.status();
            holds(status["commands"].as_array().unwrap().iter().all(|command| command["running"] == false), status)
        });
        self.terminal.press("\x7f".repeat(std::mem::take(&mut self.typed)));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(7770),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_line_that_runs_is_a_mix(
        shell in prop::sample::select(vec![BASH, &["zsh", "-f"], &["dash"], &["busybox", "ash"], SSH]),
        steps in prop::collection::vec(step(), 30..50),
    ) {
        let world = World::new();
        let _sshd = Sshd::start(&world);
        let (terminal, mut agent) = world.shell(shell);
        agent.run(&line("A")).expect("exit 0");
        let mut both = Both { world: &world, terminal, agent, entered: vec!["A".into()], people: 0, typed: 0, call: None };
        for (index, step) in steps.into_iter().enumerate() {
            match step {
                Step::Keys(count) => both.keys(count),
                Step::Erase => both.erase(),
                Step::Run(slow) => both.run(format!("A{index}"), slow),
                Step::Breath => drop(both.agent.sessions()),
            }
        }
        both.keys(usize::MAX);
        both.all_has_run();
        prop_assert!(!both.terminal.text().contains("not found"), "{}", both.terminal.text());
    }
}
