//! Finds the words that secrets come with. All output passes through here.

use std::ops::Range;

use aho_corasick::automaton::Automaton;
use aho_corasick::dfa::DFA;
use aho_corasick::{Anchored, Input};

/// Each step of the automaton waits for the one before, so four stretches of this many bytes are walked side by side.
const STRETCH: usize = 512;

/// Words, each with the rule that it belongs to.
pub struct Words<R> {
    automaton: DFA,
    rules: Vec<R>,
}

impl<R: Copy> Words<R> {
    /// Each rule's words are separated by `|`.
    pub fn of(rules: impl IntoIterator<Item = (&'static str, R)>) -> Option<Self> {
        let words = rules.into_iter().flat_map(|(words, rule)| words.split('|').map(move |word| (word, rule)));
        let (words, rules): (Vec<&str>, Vec<R>) = words.unzip();
        // Without a prefilter, the only special states are those of a match.
        let automaton = DFA::builder().ascii_case_insensitive(true).prefilter(false).build(words).ok()?;
        Some(Self { automaton, rules })
    }

    /// Each word in `line`, in the order of their ends.
    pub fn all_in(&self, line: &str) -> impl Iterator<Item = (Range<usize>, R)> {
        let words = self.automaton.try_find_overlapping_iter(Input::new(line)).into_iter().flatten();
        words.map(|word| (word.range(), self.rules[word.pattern()]))
    }

    /// Where a word starts, on the first line of `text` that has one.
    pub fn find(&self, text: &str) -> Option<usize> {
        let (text, overlap) = (text.as_bytes(), self.automaton.max_pattern_len());
        let mut clear = 0;
        while text.get(clear..clear + 4 * STRETCH + overlap).is_some_and(|block| self.is_clear(block)) {
            clear += 4 * STRETCH;
        }
        self.find_from(text, clear)
    }

    fn find_from(&self, text: &[u8], from: usize) -> Option<usize> {
        Some(self.automaton.try_find(&Input::new(text).range(from..)).ok()??.start())
    }

    /// Whether no word is in `block`, which is four stretches and the length of a word.
    fn is_clear(&self, block: &[u8]) -> bool {
        let (automaton, steps) = (&self.automaton, block.len() - 3 * STRETCH);
        let Ok(start) = automaton.start_state(Anchored::No) else { return false };
        let [a, b, c, d] = [0, 1, 2, 3].map(|at| &block[at * STRETCH..][..steps]);
        let mut states = [start; 4];
        for at in 0..steps {
            states = [
                automaton.next_state(Anchored::No, states[0], a[at]),
                automaton.next_state(Anchored::No, states[1], b[at]),
                automaton.next_state(Anchored::No, states[2], c[at]),
                automaton.next_state(Anchored::No, states[3], d[at]),
            ];
            if automaton.is_special(states[0])
                || automaton.is_special(states[1])
                || automaton.is_special(states[2])
                || automaton.is_special(states[3])
            {
                return false;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::rules::{Rule, all};
    use super::*;

    proptest! {
        #![proptest_config(crate::term::testing::config(300))]

        #[test]
        fn walking_stretches_side_by_side_finds_what_one_walk_does(
            word in prop::sample::select(all().flat_map(|(words, _)| words.split('|')).collect::<Vec<_>>()),
            (stretches, back, after) in (0..10usize, 0..20usize, 0..6 * STRETCH),
        ) {
            static WORDS: std::sync::LazyLock<Words<Rule>> = std::sync::LazyLock::new(|| Words::of(all()).unwrap());
            let before = "0".repeat((stretches * STRETCH).saturating_sub(back));
            let text = format!("{before}{}{}", word.to_uppercase(), "0".repeat(after));
            prop_assert!(WORDS.find(&text).is_some());
            prop_assert_eq!(WORDS.find(&text), WORDS.find_from(text.as_bytes(), 0));
        }
    }
}
