//! Finds secrets in text, and puts `[masked: KIND]` in their place. Lines keep their number.
//!
//! One pass looks for the `words` that a secret comes with. Only a line that has one is given to the
//! patterns for that word, each of which is compiled when it is first needed. `shapes` has the patterns,
//! `assignments` judges `NAME=value`, and `keys` follows a private key over its lines.

mod assignments;
mod keys;
mod shapes;
mod words;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;

pub use keys::KeyBlock;
use shapes::{Rule, SHAPES};
use words::Words;

const OPENING: &str = "[masked: ";

const PASSWORD: &str = "password";
const SECRET: &str = "secret";
const TOKEN: &str = "token";
const COMMUNITY: &str = "community";
const PRIVATE_KEY: &str = "private key";
const CUSTOM: &str = "custom";

/// Some bytes of a line, and what they are.
type Secret = (Range<usize>, &'static str);

/// The mask in `text`, if it has one.
pub fn mask_in(text: &str) -> Option<String> {
    let masks = [PASSWORD, SECRET, TOKEN, COMMUNITY, PRIVATE_KEY, CUSTOM].map(|kind| format!("{OPENING}{kind}]"));
    text.contains(OPENING).then(|| masks.into_iter().find(|mask| text.contains(mask)))?
}

static ALL_WORDS: LazyLock<Option<Words>> = LazyLock::new(|| Words::of(&SHAPES));
static OUR_WORDS: LazyLock<Option<Words>> = LazyLock::new(|| Words::of(&SHAPES[..1]));

/// What to mask. The default is nothing.
#[derive(Clone, Debug, Default)]
pub struct Masker {
    words: Option<&'static LazyLock<Option<Words>>>,
    /// The user's patterns. Of one that has a group, only that is masked.
    custom: Arc<[Regex]>,
}

impl Masker {
    pub fn new(custom: Vec<Regex>) -> Self {
        Self { words: Some(&ALL_WORDS), custom: custom.into() }
    }

    /// For `no-mask`: only what would let an agent act as the person.
    pub fn least() -> Self {
        Self { words: Some(&OUR_WORDS), custom: [].into() }
    }

    fn words(&self) -> Option<&'static Words> {
        self.words?.as_ref()
    }

    /// Masks any text by itself.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.lines(text, &mut KeyBlock::default())
    }

    /// Masks a command line. Unlike a line of `env`'s, it goes on after an assignment that starts it.
    pub fn command(&self, text: &str) -> String {
        let masked = self.text(&format!(" {}", text.replace('\n', "\n "))).replace("\n ", "\n");
        masked.strip_prefix(' ').unwrap_or(&masked).into()
    }

    /// Masks whole lines, which follow those that have brought `block` to its state.
    pub fn lines<'a>(&self, text: &'a str, block: &mut KeyBlock) -> Cow<'a, str> {
        let (mut out, mut copied, mut at) = (String::new(), 0, 0);
        // Where each kind of search found its next candidate, so that none is repeated.
        let mut next = vec![None; 1 + self.custom.len()];
        while let Some(words) = self.words().filter(|_| at < text.len()) {
            for (index, found) in next.iter_mut().enumerate().filter(|(_, found)| found.is_none_or(|found| found < at))
            {
                let start = match index.checked_sub(1) {
                    None => words.find(&text[at..]).map(|start| at + start),
                    Some(custom) => self.custom[custom].find_at(text, at).map(|found| found.start()),
                };
                *found = Some(start.unwrap_or(usize::MAX));
            }
            let found = if block.is_open() { at } else { next.iter().flatten().copied().min().unwrap_or(usize::MAX) };
            if found >= text.len() {
                break;
            }
            let start = text[at..found].rfind('\n').map_or(at, |newline| at + newline + 1);
            let end = text[found..].find('\n').map_or(text.len(), |newline| found + newline);
            let secrets = self.find(&text[start..end], false, block);
            if !secrets.is_empty() {
                out.extend([&text[copied..start], &replace(&text[start..end], &secrets, 0..end - start)]);
                copied = end;
            }
            at = end + 1;
        }
        if copied == 0 { text.into() } else { (out + &text[copied..]).into() }
    }

    /// Masks one line, and moves `cursor`, a byte of it, along. An `open` line may be cut short, so the start
    /// of a secret counts too.
    pub fn line(&self, line: &mut String, open: bool, block: &mut KeyBlock, cursor: Option<&mut usize>) {
        let secrets = self.find(line, open, block);
        if !secrets.is_empty() {
            if let Some(cursor) = cursor {
                let within = line.floor_char_boundary(*cursor);
                *cursor = replace(line, &secrets, 0..within).len() + cursor.saturating_sub(line.len());
            }
            *line = replace(line, &secrets, 0..line.len());
        }
    }

    /// Masks `text` as the rest of a line that begins with `lead`.
    pub fn after(&self, lead: &str, text: &str) -> String {
        let mut pieces = [text.to_owned()];
        self.pieces(lead, &mut pieces, false, &mut KeyBlock::default());
        pieces.concat()
    }

    /// Masks the `pieces` of one line, which follow `lead`. A mask stands where its secret began.
    pub fn pieces(&self, lead: &str, pieces: &mut [String], open: bool, block: &mut KeyBlock) {
        let line = format!("{lead}{}", pieces.concat());
        let (secrets, mut at) = (self.find(&line, open, block), lead.len());
        for (index, piece) in pieces.iter_mut().enumerate().filter(|_| !secrets.is_empty()) {
            let part = at..at + piece.len();
            at = part.end;
            let cut =
                secrets.iter().find(|(secret, _)| index == 0 && secret.start < part.start && secret.end > part.start);
            *piece =
                cut.map_or_else(String::new, |(_, kind)| format!("{OPENING}{kind}]")) + &replace(&line, &secrets, part);
        }
    }

    /// The secrets in one line, in order and apart.
    fn find(&self, line: &str, open: bool, block: &mut KeyBlock) -> Vec<Secret> {
        let mut secrets = Vec::new();
        let Some(words) = self.words() else { return secrets };
        let line = line.trim_end_matches(' ');
        secrets.extend(block.follow(line).map(|body| (body, PRIVATE_KEY)));
        let named = words.shapes_in(line);
        for shape in SHAPES.iter().enumerate().filter(|(at, _)| named >> at & 1 == 1).map(|(_, shape)| shape) {
            match shape.rule {
                Rule::Pattern { .. } => shape.find(line, open, &mut secrets),
                Rule::Assignment => assignments::find(line, open, &mut secrets),
                Rule::Key => secrets.extend(block.begin(line).map(|body| (body, PRIVATE_KEY))),
            }
        }
        for found in self.custom.iter().flat_map(|pattern| pattern.captures_iter(line)) {
            secrets.extend(found.get(1).or(found.get(0)).map(|secret| (secret.range(), CUSTOM)));
        }
        secrets.retain(|(secret, _)| !secret.is_empty() && !line[secret.start..].starts_with(OPENING));
        secrets.sort_by_key(|(secret, _)| secret.start);
        secrets.dedup_by(|(later, _), (earlier, _)| {
            let overlaps = later.start < earlier.end;
            earlier.end = earlier.end.max(if overlaps { later.end } else { 0 });
            overlaps
        });
        secrets
    }
}

/// The `part` of `line` without its `secrets`, and with a mask for each that starts there.
fn replace(line: &str, secrets: &[Secret], part: Range<usize>) -> String {
    let (mut out, mut at) = (String::new(), part.start);
    for (secret, kind) in secrets.iter().filter(|(secret, _)| secret.start < part.end && secret.end > part.start) {
        if secret.start >= at {
            out.extend([&line[at..secret.start], OPENING, kind, "]"]);
        }
        at = secret.end.min(part.end);
    }
    out + &line[at..part.end]
}

#[cfg(test)]
mod tests;
