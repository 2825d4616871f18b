//! A person and two agents on each of several sessions at a time, while things are killed, stopped, resized and filled.
//! `episode` is the life of one session, and `verdict` what must hold after it.
//!
//! `SOAK_SECONDS` makes it go on for that long, and `SOAK_SEED` changes the steps. Their timing isn't repeatable.

mod episode;
mod verdict;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::harness::{Disk, World, holds, setting, until};

const LANES: u64 = 4;

/// So many sessions in each lane meet each way of ending, over all lanes, twice.
const BRIEF: u64 = 2;

/// What all lanes share.
struct Ground {
    disk: Disk,
    world: World,
    /// How many times the disk has been filled or emptied. It is full while that is odd.
    disk_turns: Mutex<u64>,
    last_id: AtomicU64,
    counts: Mutex<BTreeMap<String, u64>>,
}

impl Ground {
    fn count(&self, what: &str, more: u64) {
        *self.counts.lock().unwrap().entry(what.into()).or_default() += more;
    }
}

/// Set if a lane fails, so that the others stop too.
struct OnPanic<'a>(&'a AtomicBool);

impl Drop for OnPanic<'_> {
    fn drop(&mut self) {
        self.0.fetch_or(std::thread::panicking(), Ordering::Relaxed);
    }
}

#[test]
fn no_fault_loses_a_line_in_silence_types_twice_or_leaves_anything_behind() {
    let (world, seed) = (World::new(), setting("SOAK_SEED").unwrap_or(7770));
    let end = setting("SOAK_SECONDS").map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let disk = Disk::mount(&world, 32);
    let ground = Ground { disk, world, disk_turns: Mutex::new(0), last_id: 0.into(), counts: Mutex::default() };
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for lane in 0..LANES {
            let (ground, is_over) = (&ground, &is_over);
            scope.spawn(move || {
                let _ends_all = OnPanic(is_over);
                let goes_on = |round| end.map_or(round < BRIEF, |end| Instant::now() < end);
                for round in (0..).take_while(|&round| goes_on(round) && !is_over.load(Ordering::Relaxed)) {
                    let key = [seed, lane, round, 0].map(u64::to_le_bytes).concat();
                    let dice = TestRng::from_seed(RngAlgorithm::ChaCha, &key);
                    episode::live(ground, format!("s{lane}-{round}"), dice, lane + round);
                }
            });
        }
    });
    let Ground { disk, world, counts, .. } = ground;
    until("no socket and no lock", || {
        let left = [world.files("sock"), world.files("lock")].concat();
        holds(left.is_empty(), left)
    });
    drop(disk);
    world.is_left_empty();
    println!("{:#?}", counts.into_inner().unwrap());
}
