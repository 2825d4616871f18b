//! What the tests of terminals and of reading share.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Emulator;

/// A seeded run of `cases` cases. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override both.
pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(7770), failure_persistence: None, ..ProptestConfig::default() }
}

/// Pieces of output, each a run of text or one whole sequence.
pub fn output() -> impl Strategy<Value = Vec<String>> {
    let piece = prop_oneof![
        6 => "[a-z ]{1,25}",
        4 => Just("\r\n".to_owned()),
        3 => "[\r\n\t\x08\x0e\x0f漢─\u{301}]",
        4 => "\x1b\\[[0-9]?[ABCDEFGJKLMPSTX@bd]",
        1 => "\x1b\\[[0-6];[0-9][Hr]",
        1 => "\x1b\\[(0|1|7|31|44|92|38;5;200|48;2;1;2;3)m",
        1 => "\x1b\\[(\\?1049|\\?47|\\?6|\\?7|\\?2026|4)[hl]",
        1 => "\x1b([78DEMc]|\\([0B]|\\[6n|\\]0;title\x07|Pq#0\x1b\\\\)",
    ];
    prop::collection::vec(piece, 0..40)
}

/// The lines committed since the last call, and then the live ones, without trailing blanks.
pub fn transcript(emulator: &mut Emulator) -> Vec<String> {
    let committed = emulator.take_committed().unwrap_or_default().text;
    let live = emulator.live().lines;
    committed.lines().chain(live.iter().map(|line| line.trim_end_matches(' '))).map(String::from).collect()
}
