//! The secrets that a session has shown, so that they are masked wherever they come again, whole or in part.
//!
//! They stand one after another in one buffer. Every eight bytes of it are indexed by hash chains, as in a compressor,
//! so that adding a value and searching a text each cost only its length.

use std::ops::Range;

use super::randomness::{Randomness, has_sign, is_mostly_words};
use super::secret::{Kind, Secret};
use super::values::LONG;

/// The shortest value that is kept, and the shortest part of one that is found.
const GRAM: usize = 8;

/// The shortest start of a value that is found at the end of a folded line.
const START: usize = 4;

/// A value of only words is kept from this length. A shorter one, like `postgres`, is said for other reasons too.
const PHRASE: usize = 20;

/// Only so much of a value is kept.
const VALUE_BYTES: usize = 4 << 10;

/// When the buffer has this size, the half that was seen longest ago is forgotten.
const BUFFER_BYTES: usize = u16::MAX as usize;

/// How many places with the same hash are compared.
const CHAIN: usize = 8;

#[derive(Debug)]
struct Value {
    bytes: Range<usize>,
    kind: Kind,
    /// Whether a part of it gives it away. Words say other things too, and a private key has parts of its public one.
    has_parts: bool,
}

#[derive(Debug, Default)]
pub struct Memory {
    buffer: Vec<u8>,
    values: Vec<Value>,
    /// For each hash, the latest place that has it, and for each place the one before. Places count from 1.
    latest: Vec<u16>,
    earlier: Vec<u16>,
}

fn hash(gram: [u8; GRAM]) -> usize {
    (u64::from_le_bytes(gram).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize
}

fn common(a: impl Iterator<Item = u8>, b: impl Iterator<Item = u8>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}

/// Whether it has a few different letters or digits, unlike a rule or a bar.
fn is_varied(text: &str) -> bool {
    let letters = text.bytes().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    letters.fold(0u128, |seen, byte| seen | 1 << (byte % 128)).count_ones() >= 4
}

impl Memory {
    /// Keeps `value`, unless it is too short or too ordinary to be known again.
    pub fn add(&mut self, value: &str, kind: Kind) {
        let value = &value[..value.floor_char_boundary(VALUE_BYTES)];
        let is_markup_or_code = value.contains("</") || value.contains("()") || value.contains("\":");
        let has_digit = value.contains(|c: char| c.is_ascii_digit());
        let is_ordinary = Randomness::of(value) == Randomness::Words
            || (!has_digit && (value.len() < LONG || is_mostly_words(value)));
        let is_phrase = value.len() >= PHRASE && !has_sign(value);
        if value.len() < GRAM || (is_ordinary && !is_phrase) || !is_varied(value) || is_markup_or_code {
            return;
        }
        let (has_parts, value) = (kind != Kind::PrivateKey && !is_mostly_words(value), value.as_bytes());
        let is_same = |known: &Value| self.buffer[known.bytes.clone()] == *value;
        let is_recent = |known: &Value| known.bytes.start + BUFFER_BYTES / 4 > self.buffer.len();
        if self.places(value, value.len() - GRAM).any(|(_, known)| is_same(known) && is_recent(known)) {
            return;
        }
        if self.buffer.len() + value.len() > BUFFER_BYTES {
            let old = std::mem::take(self);
            let kept = old.values.iter().filter(|known| known.bytes.start >= BUFFER_BYTES / 2);
            kept.for_each(|known| self.push(&old.buffer[known.bytes.clone()], known.kind, known.has_parts));
        }
        self.push(value, kind, has_parts);
    }

    fn push(&mut self, value: &[u8], kind: Kind, has_parts: bool) {
        let start = self.buffer.len();
        self.latest.resize(1 << 16, 0);
        self.buffer.extend(value);
        self.earlier.resize(self.buffer.len(), 0);
        for (place, gram) in (start..).zip(value.windows(GRAM).filter_map(<[u8]>::first_chunk)) {
            self.earlier[place] = std::mem::replace(&mut self.latest[hash(*gram)], place as u16 + 1);
        }
        self.values.push(Value { bytes: start..self.buffer.len(), kind, has_parts });
    }

    /// The places in the buffer that have the same eight bytes as `text` at `at`, each with its value.
    fn places(&self, text: &[u8], at: usize) -> impl Iterator<Item = (usize, &Value)> {
        let gram: Option<[u8; GRAM]> = text[at..].first_chunk().copied();
        let place = |link: u16| usize::from(link).checked_sub(1);
        let first = gram.and_then(|gram| place(*self.latest.get(hash(gram))?));
        let chain = std::iter::successors(first, move |&at| place(self.earlier[at])).take(CHAIN);
        let same = chain.filter(move |&at| self.buffer[at..].first_chunk() == gram.as_ref());
        same.map(|at| (at, &self.values[self.values.partition_point(|value| value.bytes.end <= at)]))
    }

    /// The first place in `text`, from `from` on, that has eight bytes of a value.
    pub fn next(&self, text: &[u8], from: usize) -> Option<usize> {
        let latest: &[u16; 1 << 16] = self.latest.first_chunk()?;
        let grams = text.get(from..)?.windows(GRAM).filter_map(<[u8]>::first_chunk);
        let mut hashed = (from..).zip(grams).filter(|(_, gram)| latest[hash(**gram)] != 0);
        hashed.find(|&(at, _)| self.places(text, at).next().is_some()).map(|(at, _)| at)
    }

    /// Adds the values that `line` has, and the parts of them that could be nothing else.
    pub fn find(&self, line: &str, secrets: &mut Vec<Secret>) {
        let (text, mut from) = (line.as_bytes(), 0);
        while let Some(at) = self.next(text, from) {
            let extend = |(place, value): (usize, &Value)| {
                let (before, after) = (&self.buffer[value.bytes.start..place], &self.buffer[place..value.bytes.end]);
                let back = common(before.iter().rev().take(256).copied(), text[..at].iter().rev().copied());
                let part = at - back..at + common(after.iter().copied(), text[at..].iter().copied());
                (part.len() == value.bytes.len(), part, (value.kind, value.has_parts))
            };
            let longest = self.places(text, at).map(extend).max_by_key(|(is_whole, part, _)| (part.end, *is_whole));
            let Some((is_whole, part, (kind, has_parts))) = longest else { break };
            from = part.end + 1 - GRAM;
            let part = line.floor_char_boundary(part.start)..line.ceil_char_boundary(part.end);
            let is_telling =
                |found: &str| is_varied(found) && Randomness::of(found) > Randomness::Words && !is_mostly_words(found);
            if is_whole || (has_parts && is_telling(&line[part.clone()])) {
                secrets.push((part, kind));
            }
        }
    }

    /// The start of one of the latest values with which `line` ends, if that is too short for [`Self::find`].
    pub fn start_at_end(&self, line: &str) -> Option<Secret> {
        const LATEST: usize = 64;
        let ends = (START..GRAM).rev().filter_map(|length| line.get(line.len().checked_sub(length)?..));
        ends.into_iter().find_map(|end| {
            let starts = |value: &&Value| self.buffer[value.bytes.clone()].starts_with(end.as_bytes());
            let value = self.values.iter().rev().take(LATEST).find(starts)?;
            (Randomness::of(end) > Randomness::Words).then_some((line.len() - end.len()..line.len(), value.kind))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has(memory: &Memory, value: &str) -> bool {
        let mut secrets = Vec::new();
        memory.find(&format!("a {value} b"), &mut secrets);
        secrets == [(2..2 + value.len(), Kind::Token)]
    }

    #[test]
    fn it_is_bounded_and_keeps_what_is_seen_again() {
        let (mut memory, mut dice) = (Memory::default(), fastrand::Rng::with_seed(1));
        let values: Vec<String> = (0..20_000).map(|_| (0..20).map(|_| dice.alphanumeric()).collect()).collect();
        for (count, value) in values.iter().enumerate() {
            memory.add(value, Kind::Token);
            if count % 500 == 0 {
                memory.add(&values[0], Kind::Token);
            }
        }
        assert!(memory.buffer.len() <= BUFFER_BYTES);
        assert!(has(&memory, &values[0]) && !has(&memory, &values[1]));
        assert!(values[18_500..].iter().all(|value| has(&memory, value)));
    }
}
