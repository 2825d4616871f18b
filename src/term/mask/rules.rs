//! What a session masks, and the search of one line by those rules.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::assignments::{Awaited, Line};
use super::keys::KeyBlock;
use super::kubernetes::{self, Manifest};
use super::secret::{Kind, Secret};
use super::shapes::{Pattern, Token};
use super::tables::{commands, devices, files, names, tokens};
use super::words::Words;

/// How many lines after a name its value may come, in a pair and in a block.
const PAIR_LINES: u8 = 4;
const BLOCK_LINES: u8 = 40;

/// What to do about a word.
#[derive(Clone, Copy)]
pub enum Rule {
    Name,
    Token(&'static Token),
    Pattern(&'static Pattern),
    PrivateKey,
    Manifest,
}

pub fn patterns() -> impl Iterator<Item = &'static Pattern> {
    [&tokens::SHAPES[..], &files::FILES, &commands::COMMANDS, &devices::DEVICES]
        .into_iter()
        .flatten()
        .chain([&tokens::OURS])
}

/// Each rule, with its words.
pub fn all() -> impl Iterator<Item = (&'static str, Rule)> {
    let own = [(names::WORDS, Rule::Name), (KeyBlock::WORDS, Rule::PrivateKey), (kubernetes::WORDS, Rule::Manifest)];
    let tokens = tokens::TOKENS.iter().map(|token| (token.prefixes, Rule::Token(token)));
    own.into_iter().chain(tokens).chain(patterns().map(|pattern| (pattern.words, Rule::Pattern(pattern))))
}

type Search = LazyLock<Option<Words<Rule>>>;

static ALL: Search = LazyLock::new(|| Words::of(all()));
static OURS: Search = LazyLock::new(|| Words::of([(tokens::OURS.words, Rule::Pattern(&tokens::OURS))]));

/// What the lines so far have begun.
#[derive(Clone, Copy, Debug, Default)]
pub struct Begun {
    pub key: KeyBlock,
    manifest: Manifest,
    /// The value that an earlier line has named, and for how many more lines it is awaited.
    awaited: Option<(Awaited, u8)>,
}

impl Begun {
    /// Whether the next line must be searched, whatever words it has.
    pub fn is_open(&self) -> bool {
        self.key.is_open() || self.manifest.is_open() || self.awaited.is_some()
    }
}

/// What to mask. The default is nothing.
#[derive(Clone, Default)]
pub struct MaskRules {
    search: Option<&'static Search>,
    /// The user's patterns. Of one that has a group, only that is masked.
    pub(super) custom: Arc<[Regex]>,
}

impl MaskRules {
    pub fn new(custom: Vec<Regex>) -> Self {
        Self { search: Some(&ALL), custom: custom.into() }
    }

    /// Where the person `masks` nothing, still what would let an agent act as them.
    pub fn of(masks: bool, custom: Vec<Regex>) -> Self {
        if masks { Self::new(custom) } else { Self { search: Some(&OURS), custom: [].into() } }
    }

    pub(super) fn words(&self) -> Option<&'static Words<Rule>> {
        self.search?.as_ref()
    }

    /// Adds the secrets in `line`, which follows those that have `begun` something, and may be `open`.
    pub(super) fn find(&self, line: &str, open: bool, begun: &mut Begun, secrets: &mut Vec<Secret>) {
        let mut named = Line::new(line, open);
        secrets.extend(begun.key.follow(line).map(|body| (body, Kind::PrivateKey)));
        let carried = begun.awaited.take().and_then(|(awaited, lines)| match awaited {
            Awaited::Block(name, indent) => {
                Some(awaited).filter(|_| named.in_block(name, indent, secrets)).zip(lines.checked_sub(1))
            }
            Awaited::Pair(name) => {
                named.paired(0, name, secrets);
                named.awaited.take().zip(lines.checked_sub(1))
            }
        });
        let (mut tried, mut token_end) = (Vec::new(), 0);
        let (mut has_key, mut has_manifest) = (false, begun.manifest.is_open());
        for (word, rule) in self.words().into_iter().flat_map(|words| words.all_in(line)) {
            match rule {
                Rule::Name => named.find(word, secrets),
                Rule::Token(token) if word.start >= token_end => {
                    let found = token.at(line, word, open).inspect(|found| token_end = found.end);
                    secrets.extend(found.map(|found| (found, Kind::Token)));
                }
                Rule::Pattern(pattern) if !tried.contains(&std::ptr::from_ref(pattern)) => {
                    tried.push(pattern);
                    pattern.find(line, secrets);
                }
                Rule::PrivateKey => has_key = true,
                Rule::Manifest => has_manifest = true,
                Rule::Token(_) | Rule::Pattern(_) => {}
            }
        }
        if has_key {
            secrets.extend(begun.key.begin(line).map(|body| (body, Kind::PrivateKey)));
        }
        if has_manifest {
            begun.manifest.follow(line, secrets);
        }
        let lines = |awaited| (awaited, if matches!(awaited, Awaited::Pair(_)) { PAIR_LINES } else { BLOCK_LINES });
        begun.awaited = named.awaited.map(lines).or(carried);
        for found in self.custom.iter().flat_map(|pattern| pattern.captures_iter(line)) {
            secrets.extend(found.get(1).or(found.get(0)).map(|secret| (secret.range(), Kind::Custom)));
        }
    }
}
