//! Finds the words that secrets come with. All output passes through here.

use std::collections::HashMap;
use std::ops::Range;

use aho_corasick::Anchored;
use aho_corasick::automaton::{Automaton, StateID};
use aho_corasick::nfa::contiguous::NFA;
use parking_lot::Mutex;

/// Each step of the automaton waits for the one before, so four stretches of this many bytes are walked side by side.
const STRETCH: usize = 512;

/// The most kinds of byte that the words may tell apart.
const CLASSES: usize = 64;

/// Stands for a step that hasn't been taken yet, or that ends a word.
const UNKNOWN: u16 = u16::MAX;

/// Words, each with the rule that it belongs to.
pub struct Words<R> {
    /// It has only small letters, which halves its size.
    automaton: NFA,
    start: StateID,
    steps: Mutex<Steps>,
    rules: Vec<R>,
}

/// The automaton's steps that have been taken, as a table: a lazy DFA. A whole one would cost each host a megabyte, and
/// output reaches few of its states. It has at most a row for each letter of the words, and the first is the start.
struct Steps {
    classes: [u8; 256],
    rows: Vec<[u16; CLASSES]>,
    states: Vec<StateID>,
    row_of: HashMap<StateID, u16>,
}

impl Steps {
    fn new(words: &[&str], start: StateID) -> Option<Self> {
        let (mut classes, mut count) = ([0; 256], 1);
        for byte in words.iter().flat_map(|word| word.bytes()) {
            let cases = [byte.to_ascii_lowercase(), byte.to_ascii_uppercase()].map(usize::from);
            if classes[cases[0]] == 0 {
                (classes[cases[0]], classes[cases[1]], count) = (count, count, count + 1);
            }
        }
        let letters: usize = words.iter().map(|word| word.len()).sum();
        let steps = Self { classes, rows: vec![[UNKNOWN; CLASSES]], states: vec![start], row_of: [(start, 0)].into() };
        (usize::from(count) <= CLASSES && letters < usize::from(UNKNOWN)).then_some(steps)
    }

    #[inline(always)]
    fn known(&self, row: u16, byte: u8) -> u16 {
        self.rows[usize::from(row)][usize::from(self.classes[usize::from(byte)]) % CLASSES]
    }

    /// The row that follows, or else the length of the word that `byte` ends.
    #[inline(always)]
    fn take(&mut self, automaton: &NFA, row: u16, byte: u8) -> Result<u16, usize> {
        match self.known(row, byte) {
            UNKNOWN => self.learn(automaton, row.into(), byte),
            next => Ok(next),
        }
    }

    #[cold]
    fn learn(&mut self, automaton: &NFA, row: usize, byte: u8) -> Result<u16, usize> {
        let state = automaton.next_state(Anchored::No, self.states[row], byte.to_ascii_lowercase());
        if automaton.is_match(state) {
            return Err(automaton.pattern_len(automaton.match_pattern(state, 0)));
        }
        let next = *self.row_of.entry(state).or_insert_with(|| {
            self.rows.push([UNKNOWN; CLASSES]);
            self.states.push(state);
            self.states.len() as u16 - 1
        });
        self.rows[row][usize::from(self.classes[usize::from(byte)])] = next;
        Ok(next)
    }

    /// Fails if a word is in `block`, which is four stretches and the length of a word.
    fn check_clear(&mut self, automaton: &NFA, block: &[u8]) -> Result<(), usize> {
        let steps = block.len() - 3 * STRETCH;
        let [a, b, c, d] = [0, 1, 2, 3].map(|at| &block[at * STRETCH..][..steps]);
        let mut rows = [0; 4];
        for at in 0..steps {
            rows = [
                self.take(automaton, rows[0], a[at])?,
                self.take(automaton, rows[1], b[at])?,
                self.take(automaton, rows[2], c[at])?,
                self.take(automaton, rows[3], d[at])?,
            ];
        }
        Ok(())
    }
}

impl<R: Copy> Words<R> {
    /// Each rule's words are separated by `|`.
    pub fn of(rules: impl IntoIterator<Item = (&'static str, R)>) -> Option<Self> {
        let words = rules.into_iter().flat_map(|(words, rule)| words.split('|').map(move |word| (word, rule)));
        let (words, rules): (Vec<&str>, Vec<R>) = words.unzip();
        let small = words.iter().map(|word| word.to_ascii_lowercase());
        let automaton = NFA::builder().prefilter(false).build(small).ok()?;
        let start = automaton.start_state(Anchored::No).ok()?;
        Some(Self { steps: Steps::new(&words, start)?.into(), automaton, start, rules })
    }

    /// Each word in `line`, in the order of their ends.
    pub fn all_in(&self, line: &str) -> impl Iterator<Item = (Range<usize>, R)> {
        let automaton = &self.automaton;
        let states = line.bytes().scan(self.start, |state, byte| {
            *state = automaton.next_state(Anchored::No, *state, byte.to_ascii_lowercase());
            Some(*state)
        });
        states.zip(1..).filter(|&(state, _)| automaton.is_match(state)).flat_map(move |(state, end)| {
            let words = (0..automaton.match_len(state)).map(move |at| automaton.match_pattern(state, at));
            words.map(move |word| (end - automaton.pattern_len(word)..end, self.rules[word]))
        })
    }

    /// Where a word starts, on the first line of `text` that has one.
    pub fn find(&self, text: &str) -> Option<usize> {
        let (text, automaton, steps) = (text.as_bytes(), &self.automaton, &mut *self.steps.lock());
        let (block, mut clear, mut row) = (4 * STRETCH + automaton.max_pattern_len(), 0, 0);
        while text.get(clear..clear + block).is_some_and(|block| steps.check_clear(automaton, block).is_ok()) {
            clear += 4 * STRETCH;
        }
        for (at, &byte) in text.iter().enumerate().skip(clear) {
            match steps.take(automaton, row, byte) {
                Ok(next) => row = next,
                Err(length) => return Some(at + 1 - length),
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use aho_corasick::AhoCorasick;
    use proptest::prelude::*;

    use super::super::rules::{Rule, all};
    use super::*;

    proptest! {
        #![proptest_config(crate::term::testing::config(300))]

        #[test]
        fn walking_stretches_side_by_side_finds_what_one_walk_does(
            word in prop::sample::select(all().flat_map(|(words, _)| words.split('|')).collect::<Vec<_>>()),
            (stretches, back, after) in (0..10usize, 0..20usize, 0..6 * STRETCH),
            noise in "[a-zA-Z_ =é-]{0,200}",
        ) {
            static WORDS: LazyLock<Words<Rule>> = LazyLock::new(|| Words::of(all()).unwrap());
            let before = "0".repeat((stretches * STRETCH).saturating_sub(back));
            let text = format!("{noise}{}{}{}", &before[noise.len().min(before.len())..], word.to_uppercase(), "0".repeat(after));
            prop_assert!(WORDS.find(&text).is_some());
            prop_assert_eq!(WORDS.find(&text), WORDS.all_in(&text).next().map(|(word, _)| word.start));
            static PLAIN: LazyLock<AhoCorasick> = LazyLock::new(|| {
                let words = all().flat_map(|(words, _)| words.split('|'));
                AhoCorasick::builder().ascii_case_insensitive(true).build(words).unwrap()
            });
            let mut plain: Vec<_> = PLAIN.find_overlapping_iter(&text).map(|word| word.range()).collect();
            let mut ours: Vec<_> = WORDS.all_in(&text).map(|(word, _)| word).collect();
            plain.dedup();
            ours.dedup();
            prop_assert_eq!(ours, plain);
        }
    }
}
