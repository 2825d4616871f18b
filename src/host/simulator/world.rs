//! What all parts of a simulated session share: its random numbers, its trace, and what has really happened.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::{Arc, Once};

use fastrand::Rng;
use tokio::task::LocalSet;
use tokio::time::{Duration, Instant, sleep};

use super::link::ScriptedLink;
use crate::model::Followed;

thread_local! {
    /// The runtime and the emulator both catch panics, which would hide them.
    static PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// The most milliseconds that each step takes in this session.
#[derive(Clone, Copy, Debug, Default)]
pub struct Delays {
    /// A shell's answer to a key, and a theme's hook before each prompt.
    pub key: u64,
    pub theme: u64,
    /// The pump's next read.
    pub pump: u64,
    /// One way over ssh, and a stall there.
    pub network: u64,
    pub stall: u64,
}

/// A line that a shell has entered.
#[derive(Debug, Default)]
pub struct Entered {
    pub machine: &'static str,
    pub line: String,
    pub output: Vec<String>,
    /// None until it has ended.
    pub code: Option<i32>,
    /// The mark that has reported that code.
    pub end_mark: String,
}

/// A line that an agent has asked for.
#[derive(Debug)]
pub struct Asked {
    pub line: String,
    /// The machine at whose prompt the agent last saw the terminal.
    pub machine: Option<&'static str>,
    /// Whether it was told that nothing was entered.
    pub refused: bool,
    /// What it was told of a run, with the output of all its calls.
    pub result: Option<Followed>,
}

pub struct World {
    random: RefCell<Rng>,
    pub delays: Delays,
    pub link: Arc<ScriptedLink>,
    start: Instant,
    trace: Option<RefCell<Vec<String>>>,
    fault: RefCell<Option<String>>,
    pub counts: RefCell<Vec<&'static str>>,

    pub entered: RefCell<Vec<Entered>>,
    pub asked: RefCell<Vec<Asked>>,
    /// The lines at whose end the person has pressed Enter.
    pub persons_lines: RefCell<Vec<String>>,
    /// All the output that the pump has read.
    pub passed: RefCell<Vec<u8>>,
    /// The line at which the innermost shell waits for a key, and how many pieces are on their way over ssh.
    pub edited: RefCell<Option<String>>,
    pub in_flight: Cell<usize>,
    /// Whether a connection may still drop.
    pub may_drop: Cell<bool>,
    /// Whether a login attaches to a tmux.
    pub has_tmux: Cell<bool>,
}

impl World {
    /// Lets `play` happen in a new world, in virtual time.
    pub fn run(seed: u64, traced: bool, play: impl AsyncFnOnce(&Rc<Self>)) -> Rc<Self> {
        let mut random = Rng::with_seed(seed);
        let mut pick = |among: [u64; 4]| among[random.usize(..4)];
        let delays = Delays {
            key: pick([0, 0, 3, 20]),
            theme: pick([0, 0, 30, 250]),
            pump: pick([0, 0, 3, 40]),
            network: pick([1, 10, 50, 150]),
            stall: pick([0, 0, 400, 2500]),
        };
        Self::run_with(random, delays, traced, true, play)
    }

    pub fn run_with(
        random: Rng,
        delays: Delays,
        traced: bool,
        is_virtual: bool,
        play: impl AsyncFnOnce(&Rc<Self>),
    ) -> Rc<Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                PANIC.set(Some(panic.to_string()));
                report(panic);
            }));
        });
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_time().start_paused(is_virtual).build().unwrap();
        LocalSet::new().block_on(&runtime, async {
            let world = Rc::new(Self {
                random: random.into(),
                delays,
                link: Arc::default(),
                start: Instant::now(),
                trace: traced.then(RefCell::default),
                fault: RefCell::default(),
                counts: RefCell::default(),
                entered: RefCell::default(),
                asked: RefCell::default(),
                persons_lines: RefCell::default(),
                passed: RefCell::default(),
                edited: RefCell::default(),
                in_flight: 0.into(),
                may_drop: true.into(),
                has_tmux: false.into(),
            });
            play(&world).await;
            PANIC.take().into_iter().for_each(|panic| world.fail(panic));
            world
        })
    }

    pub fn number(&self, range: RangeInclusive<u64>) -> u64 {
        self.random.borrow_mut().u64(range)
    }

    pub fn chance(&self, percent: u64) -> bool {
        self.number(1..=100) <= percent
    }

    pub fn pick<T: Copy>(&self, among: &[T]) -> T {
        among[self.number(0..=among.len() as u64 - 1) as usize]
    }

    pub fn up_to(&self, ms: u64) -> Duration {
        Duration::from_millis(self.number(0..=ms))
    }

    /// Waits for up to `ms`. No time at all lets no other task in.
    pub async fn delay(&self, ms: u64) {
        let time = self.up_to(ms);
        if !time.is_zero() {
            sleep(time).await;
        }
    }

    /// How many of `count` bytes come in one piece.
    pub fn piece(&self, count: usize) -> usize {
        if count > 1 && self.chance(15) { self.number(1..=count as u64) as usize } else { count }
    }

    pub fn elapsed_ms(&self) -> u64 {
        self.start.elapsed().as_millis() as u64
    }

    pub fn trace(&self, who: &str, what: impl FnOnce() -> String) {
        if let Some(trace) = &self.trace {
            trace.borrow_mut().push(format!("{:>6} ms  {who:<7} {}", self.elapsed_ms(), what()));
        }
    }

    pub fn trace_bytes(&self, who: &str, verb: &str, bytes: &[u8]) {
        const SHOWN: usize = 240;
        self.trace(who, || match bytes.len().saturating_sub(SHOWN) {
            0 => format!("{verb} {}", bytes.escape_ascii()),
            cut => format!("{verb} {cut} bytes and then {}", bytes[cut..].escape_ascii()),
        });
    }

    pub fn story(&self) -> String {
        self.trace.iter().map(|trace| trace.borrow().join("\n")).collect()
    }

    pub fn count(&self, what: &'static str) {
        self.counts.borrow_mut().push(what);
    }

    pub fn fail(&self, fault: String) {
        self.trace("FAULT", || fault.clone());
        self.fault.borrow_mut().get_or_insert(fault);
    }

    pub fn fault(&self) -> Option<String> {
        self.fault.borrow().clone()
    }
}
