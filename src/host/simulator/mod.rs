//! Runs whole sessions in virtual time, each from one seed.
//!
//! The core, the keyboard, the pump and the event queue are the real ones, put together by `rig`. Behind the `link` are a
//! `tty` and a scripted `shell` with its `editor` and its answers to `probes`, and beyond `ssh` another of each,
//! perhaps within a `tmux`. A `person` and several `agent`s act
//! at random. `world` keeps what has really happened, and `checks` holds the agents' results to that. `recordings` holds
//! the scripted shell to real ones.

mod agent;
mod checks;
mod editor;
mod link;
mod person;
mod probes;
mod recordings;
mod rig;
mod shell;
mod ssh;
mod tmux;
mod tty;
mod world;

use std::collections::BTreeMap;
use std::rc::Rc;

use futures_util::future::{join, join_all};
use tokio::task::spawn_local;
use tokio::time::{Duration, timeout};

use crate::host::output::pump::Pump;
use crate::session::Event;
use crate::shell::Kind;
use agent::Agent;
use person::Person;
use rig::Rig;
use shell::Shell;
use world::World;

const KINDS: [Kind; 3] = [Kind::Bash, Kind::Zsh, Kind::Fish];

/// No session's acts take nearly so long, unless a call is stuck.
const LONGEST: Duration = Duration::from_secs(600);

/// From this seed on, the person logs in to a tmux.
const TMUX_SEEDS: u64 = 1_000_000;

fn play(seed: u64, traced: bool) -> Rc<World> {
    World::run(seed, traced, async |world| {
        world.has_tmux.set(seed >= TMUX_SEEDS);
        session(world).await;
    })
}

async fn session(world: &Rc<World>) {
    let rig = Rig::start(world, true);
    let kind = world.pick(&KINDS);
    world.trace("world", || format!("{kind:?}, {:?}", world.delays));
    spawn_local(Shell::local(world, kind).run());
    let person = Person::new(&rig);
    if world.chance(50) || world.has_tmux.get() {
        person.connect().await;
    }
    let mut agents: Vec<Agent> =
        (b'a'..).take(world.pick(&[1, 2, 3])).map(|name| Agent::new(&rig, name.into())).collect();
    let acts = async {
        join(person.act(), join_all(agents.iter_mut().map(Agent::act))).await;
        person.leave_empty_prompt().await;
        for agent in &mut agents {
            agent.finish().await;
        }
        person.renew_far_prompt().await;
        agents[0].run_undisturbed().await;
    };
    if timeout(LONGEST, acts).await.is_err() {
        world.fail("a call never returned".into());
    }
    checks::all(world);
}

/// Seeds that have found a race which the first thousand don't.
const RARE: [u64; 11] = [11355, 15962, 35512, 51146, 57779, 85163, 85998, 95488, 1_000_273, 1_000_368, 1_000_500];

/// Fails with the bad seeds, and the trace of the first. Otherwise it gives how often each thing has happened.
fn simulate(seeds: impl IntoIterator<Item = u64>) -> BTreeMap<&'static str, u64> {
    let (mut counts, mut faults) = (BTreeMap::new(), Vec::new());
    for seed in seeds {
        let world = play(seed, false);
        faults.extend(world.fault().map(|fault| (seed, fault)));
        world.counts.take().into_iter().for_each(|what| *counts.entry(what).or_default() += 1);
    }
    if let Some(&(first, _)) = faults.first() {
        let list: String = faults.iter().map(|(seed, fault)| format!("seed {seed}: {fault}\n")).collect();
        let trace = play(first, true).story();
        panic!("{trace}\n{list}PAIRTTY_SEEDS={first}..{} runs the first again", first + 1);
    }
    counts
}

#[test]
fn simulated_sessions_keep_every_promise() {
    let Ok(seeds) = std::env::var("PAIRTTY_SEEDS") else {
        let counts = simulate((0..1000).chain(RARE).chain(TMUX_SEEDS..TMUX_SEEDS + 200));
        let wanted =
            ["own code", "interrupted", "no code", "refused", "send", "ran far", "dropped", "private", "ran in a pane"];
        return assert!(wanted.iter().all(|what| counts.contains_key(what)), "{counts:?}");
    };
    let ends = seeds.split_once("..").and_then(|(from, to)| from.parse().ok().zip(to.parse().ok()));
    let (from, to) = ends.expect("PAIRTTY_SEEDS must be like 0..100000");
    println!("{:#?}", simulate(from..to));
}

#[test]
fn a_seed_always_gives_the_same_session() {
    let stories: Vec<String> = (0..20).map(|seed| play(seed, true).story()).collect();
    for (seed, story) in (0..).zip(&stories) {
        assert_eq!(&play(seed, true).story(), story);
    }
    assert_ne!(stories[0], stories[1]);
}

#[test]
fn the_core_gets_a_panes_report_before_the_output_that_was_read_with_it() {
    World::run(0, false, async |world| {
        let Rig { host, .. } = Rig::start(world, true);
        host.hook_filter.expect_reports();
        world.link.tty.print(format!("\x1b]7771;{}1;H;7;/dev/pts/1;%0\x07the answer", rig::TOKEN));
        *world.link.piece.lock() = usize::MAX;
        Pump::new(&host, false).pass(None);
        let events: Vec<Event> = std::iter::from_fn(|| host.events.next()).map(|arrival| arrival.event).collect();
        assert!(matches!(events[..], [Event::Report(_), Event::Output(_)]));
    });
}
