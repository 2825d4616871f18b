use proptest::prelude::*;

use super::*;
use crate::term::Emulator;
use crate::term::testing::config;

/// A mirror, and the emulator that it draws on.
struct Pair(Mirror, Emulator, Vec<String>);

impl Pair {
    fn new() -> Self {
        let looks = Looks { lacks_blank: |line| line == "$", is_prompt: |line| line == "$" };
        Self(Mirror::new(looks), Emulator::new(Mirror::SIZE), Vec::new())
    }

    /// The transcript after `copy`.
    fn after(&mut self, copy: &str) -> String {
        let Update { gap, output } = self.0.update(copy, self.1.is_private());
        gap.into_iter().for_each(|_| self.1.gap("gap", false));
        self.1.feed(output.as_bytes());
        self.2.extend(self.1.take_committed().iter().flat_map(|chunk| chunk.text.lines().map(String::from)));
        [self.2.clone(), self.1.live().lines].concat().join("\n")
    }
}

#[test]
fn a_prompt_gets_its_blank_back_and_an_entered_line_is_left() {
    let mut pair = Pair::new();
    assert_eq!(pair.after("$\n"), "$ ");
    pair.0.typed("sleep 5 \r");
    pair.after("$ sle\n");
    assert_eq!(pair.1.caret().before, "$ sle");
    assert_eq!(pair.after("$ sleep 5\n"), "$ sleep 5");
    assert_eq!(pair.1.caret().before, "");
    assert_eq!(pair.after("$ sleep 5\n$\n"), "$ sleep 5\n$ ");
    // The same text again is somebody's draft.
    pair.after("$ sleep 5\n$ sleep 5\n");
    assert_eq!(pair.1.caret().before, "$ sleep 5");
    assert_eq!(pair.after("$ sleep 5\n$\n"), "$ sleep 5\n$ ");
    assert_eq!(pair.after("$ sleep 5\n$x\n"), "$ sleep 5\n$x");
}

#[test]
fn text_that_has_nothing_in_common_follows_a_marked_gap() {
    let mut pair = Pair::new();
    pair.after("a\n}\nb\n$\n");
    assert_eq!(pair.after("}\nc\n$\n"), "a\n}\nb\n$\n[pairtty: gap]\n}\nc\n$ ");
}

#[test]
fn a_full_screen_program_comes_and_goes_and_control_characters_stay_text() {
    let mut pair = Pair::new();
    pair.after("one\n$ vi\n~\n~\n\x1b[2J\n");
    assert_eq!(pair.after("one\n$ vi\nx\n~\n\x1b[2J\n"), "one\n$ vi\nx\n~\n\u{fffd}[2J");
    assert_eq!(pair.after("one\n$ vi\n$\n"), "one\n$ vi\n$ ");
}

#[test]
fn what_came_in_private_is_never_drawn_again() {
    let mut pair = Pair::new();
    pair.after("top\n1%\n");
    pair.1.set_private(true);
    pair.after("top\n1%\nsecret\n$ draft\n");
    pair.1.set_private(false);
    for copy in ["top\n2%\nsecret\n$ draft\n", "top\n2%\nsecret\n$ draf\n", "other\nsecret\n$ draf\nnew\n"] {
        let shown = pair.after(copy);
        assert!(!shown.contains("secret") && !shown.contains("draf"), "{shown}");
    }
    assert!(pair.after("other\nsecret\n$ draf\nnew\nsecret\n").ends_with("new\nsecret"));
}

proptest! {
    #![proptest_config(config(200))]

    /// Each step adds lines, of which some are alike or long, may draw over the last ones, and may clear the scrollback.
    #[test]
    fn every_line_comes_once_whatever_the_window_has_dropped(
        steps in prop::collection::vec((prop::collection::vec(0..8u8, 1..20), 0..3usize, 0..6u8), 1..25),
        kept in 40..90usize,
    ) {
        let (mut pair, mut all, mut top) = (Pair::new(), vec!["start".to_owned()], 0);
        pair.after("start\n");
        for (step, (kinds, redrawn, clears)) in steps.into_iter().enumerate() {
            all.truncate(all.len().saturating_sub(redrawn).max(1));
            all.extend(kinds.iter().enumerate().map(|(at, kind)| match kind {
                0 => String::new(),
                1 => "same".into(),
                2 => format!("{}{step}.{at}", "漢x".repeat(70 + at)),
                _ => format!("line {step}.{at}"),
            }));
            all.push(format!("end {step}"));
            top = top.max(all.len().saturating_sub(if clears == 0 { 32 } else { kept }));
            prop_assert_eq!(pair.after(&(all[top..].join("\n") + "\n")), all.join("\n"));
        }
    }
}
