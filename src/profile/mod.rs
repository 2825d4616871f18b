//! What is known of the programs that have a prompt and are no shell: network devices, boot loaders, REPLs and debuggers.
//!
//! A [`Profile`] is data. Those in `devices.toml` and `repls.toml` are written as a person writes one in `config.toml`.
//! [`Profiles`] are all that a prompt may belong to, and `name` says whether two prompts are one machine's.

pub mod name;
mod patterns;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use crate::model::Open;
pub use patterns::{Patterns, check as check_pattern};

/// No prompt is longer.
pub const PROMPT_BYTES: usize = 300;

/// How every built-in prompt ends, but for a blank.
const PROMPT_ENDS: [char; 6] = ['>', '#', '$', ']', ')', ':'];

pub const BACKSPACE: &str = "\x08";

/// What drops half a line at a tty, in a line editor and in most boot loaders.
pub const ERASE_LINE: &str = "\x15";

/// One family of devices, or one REPL. docs/prompts.md describes each key.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Profile {
    #[serde(skip)]
    pub name: String,
    /// Whether it is a device, whose prompts begin with its name and whose line is erased with Backspace.
    pub device: bool,
    /// Its prompts: those that are no shell's, those that are a shell's only if that is set up so, and those that could
    /// be anyone's.
    pub prompt: Patterns<true>,
    #[serde(alias = "likely_prompt")]
    pub likely_prompt: Patterns<true>,
    #[serde(alias = "possible_prompt")]
    pub possible_prompt: Patterns<true>,
    /// What else tells that a prompt is its own.
    pub programs: Vec<String>,
    pub banner: Patterns<false>,
    /// Its prompts for the rest of a statement, and those at which something is open.
    pub continuation: Patterns<true>,
    pub configuration: Patterns<true>,
    pub transaction: Patterns<true>,
    #[serde(alias = "failed_transaction")]
    pub failed_transaction: Patterns<true>,
    /// The statements that begin and end a transaction, where no prompt shows one.
    pub begin: Patterns<false>,
    pub end: Patterns<false>,
    /// Lines of output: its errors, what only looks like one, and what announces that it will read text with no prompt.
    pub error: Patterns<false>,
    pub notice: Patterns<false>,
    #[serde(alias = "reads_text")]
    pub reads_text: Patterns<false>,
    pub pager: Patterns<false>,
    #[serde(alias = "page_key")]
    pub page_key: Option<String>,
    /// Whether `?` shows help at once, and the key after which it is text.
    pub help: bool,
    #[serde(alias = "quote_key")]
    pub quote_key: Option<String>,
    /// What drops an unfinished statement.
    #[serde(alias = "cancel_key")]
    pub cancel_key: Option<String>,
    #[serde(alias = "enter_key")]
    pub enter_key: Option<String>,
    /// Whether blocks are indented and end at an empty line, as in Python.
    pub indented: bool,
    /// By key, lines that its patterns must match.
    pub examples: BTreeMap<String, Vec<String>>,
}

impl Profile {
    /// Each key's patterns, as a test of a line.
    fn tests(&self) -> Vec<(&'static str, &dyn patterns::Test)> {
        vec![
            ("prompt", &self.prompt),
            ("likely-prompt", &self.likely_prompt),
            ("possible-prompt", &self.possible_prompt),
            ("banner", &self.banner),
            ("continuation", &self.continuation),
            ("configuration", &self.configuration),
            ("transaction", &self.transaction),
            ("failed-transaction", &self.failed_transaction),
            ("begin", &self.begin),
            ("end", &self.end),
            ("error", &self.error),
            ("notice", &self.notice),
            ("reads-text", &self.reads_text),
            ("pager", &self.pager),
        ]
    }

    /// Compiles a person's profile, or says which key is wrong and how.
    pub fn check(&self) -> Result<(), (&str, String)> {
        let tests = self.tests();
        tests.iter().try_for_each(|(key, test)| test.compile().map_err(|problem| (*key, problem)))?;
        let prompts = [&self.prompt, &self.likely_prompt, &self.possible_prompt];
        if prompts.iter().all(|patterns| patterns.is_empty()) {
            return Err(("prompt", r"is missing; give a pattern for the whole prompt, like 'edge\d+> '".into()));
        } else if prompts.iter().any(|patterns| patterns.matches("")) {
            return Err(("prompt", "matches an empty line, which is no prompt".into()));
        }
        for (key, lines) in &self.examples {
            let test = tests.iter().find(|(known, _)| *known == key.replace('_', "-"));
            let (_, test) = test.ok_or_else(|| ("examples", format!("has {key:?}, which is no key with patterns")))?;
            if let Some(line) = lines.iter().find(|line| !test.accepts(line)) {
                return Err(("examples", format!("has {line:?}, which no pattern of {key} matches")));
            }
        }
        Ok(())
    }

    /// Whether `line` is any of its prompts but one for the rest of a statement.
    fn has_prompt(&self, line: &str) -> bool {
        [&self.prompt, &self.likely_prompt, &self.possible_prompt].iter().any(|patterns| patterns.matches(line))
    }
}

/// How much a prompt's text alone says, from the least up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Possible,
    Likely,
    Sure,
}

/// The built-in profiles. All their prompts are one set of patterns, since most sessions need no more of them.
struct BuiltIn {
    prompts: Patterns<true>,
    owners: Vec<(Arc<Profile>, Fit)>,
    /// For a prompt that no profile has.
    other: Arc<Profile>,
}

fn read(table: &str) -> impl Iterator<Item = Arc<Profile>> {
    let profiles: BTreeMap<String, Profile> = toml::from_str(table).unwrap_or_default();
    profiles.into_iter().map(|(name, profile)| Arc::new(Profile { name, examples: BTreeMap::new(), ..profile }))
}

const TABLES: [&str; 2] = [include_str!("devices.toml"), include_str!("repls.toml")];
const OTHER: &str = "other";

static BUILT_IN: LazyLock<BuiltIn> = LazyLock::new(|| {
    let (mut sources, mut owners, mut other) = (Vec::new(), Vec::new(), Arc::default());
    for profile in TABLES.into_iter().flat_map(read) {
        let Profile { prompt, likely_prompt, possible_prompt, .. } = &*profile;
        for (patterns, fit) in [(prompt, Fit::Sure), (likely_prompt, Fit::Likely), (possible_prompt, Fit::Possible)] {
            sources.extend_from_slice(patterns.sources());
            owners.resize(sources.len(), (Arc::clone(&profile), fit));
        }
        if profile.name == OTHER {
            other = profile;
        }
    }
    BuiltIn { prompts: sources.into(), owners, other }
});

/// The built-in profiles that have `line` as a prompt.
pub fn fitting(line: &str) -> Vec<(&'static Arc<Profile>, Fit)> {
    if line.len() > PROMPT_BYTES || !line.trim_end().ends_with(PROMPT_ENDS) {
        return Vec::new();
    }
    let BuiltIn { prompts, owners, .. } = &*BUILT_IN;
    prompts.matching(line).map(|at| (&owners[at].0, owners[at].1)).collect()
}

/// How well `line` fits the built-in profile that it fits best.
pub fn best_fit(line: &str) -> Option<Fit> {
    fitting(line).into_iter().map(|(_, fit)| fit).max()
}

/// The profiles that a prompt may belong to. Junos and PAN-OS have the same prompt, and so an error of either counts.
#[derive(Clone, Debug, Default)]
pub struct Profiles(Vec<Arc<Profile>>);

impl<'a> FromIterator<&'a Arc<Profile>> for Profiles {
    fn from_iter<I: IntoIterator<Item = &'a Arc<Profile>>>(profiles: I) -> Self {
        let mut all: Vec<_> = profiles.into_iter().cloned().collect();
        all.dedup_by(|one, other| Arc::ptr_eq(one, other));
        Self(all)
    }
}

impl Profiles {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// These, or if there are none, what most prompts have in common.
    pub fn or_other(self) -> Self {
        if self.is_empty() { Self(vec![Arc::clone(&BUILT_IN.other)]) } else { self }
    }

    /// Whether they are a known program's.
    pub fn are_known(&self) -> bool {
        self.any(|profile| profile.name != OTHER)
    }

    pub fn names(&self) -> String {
        self.0.iter().map(|profile| profile.name.as_str()).collect::<Vec<_>>().join(" or ")
    }

    pub fn any(&self, has: impl Fn(&Profile) -> bool) -> bool {
        self.0.iter().any(|profile| has(profile))
    }

    /// A key, if they all have the same for it.
    pub fn key<'a>(&'a self, of: impl Fn(&'a Profile) -> &'a Option<String>) -> Option<&'a str> {
        let first = of(self.0.first()?).as_deref()?;
        self.0.iter().all(|profile| of(profile).as_deref() == Some(first)).then_some(first)
    }

    pub fn is_error(&self, line: &str) -> bool {
        self.any(|profile| profile.error.matches(line) && !profile.notice.matches(line))
    }

    /// What answers `line`, if that is their pager's.
    pub fn page_key(&self, line: &str) -> Option<&str> {
        let profile = self.0.iter().find(|profile| profile.pager.matches(line))?;
        Some(profile.page_key.as_deref().unwrap_or(" "))
    }

    /// The keys that erase a line of so many `characters`. Ctrl-U is a hotkey on some devices, and Ctrl-C logs out of others.
    pub fn erasing(&self, characters: usize) -> String {
        if self.any(|profile| profile.device) { BACKSPACE.repeat(characters) } else { ERASE_LINE.into() }
    }

    /// What `prompt` shows to be open.
    pub fn open_at(&self, prompt: &str) -> Option<Open> {
        let shown = [
            (Open::FailedTransaction, self.any(|profile| profile.failed_transaction.matches(prompt))),
            (Open::Transaction, self.any(|profile| profile.transaction.matches(prompt))),
            (Open::Configuration, self.any(|profile| profile.configuration.matches(prompt))),
        ];
        shown.into_iter().find_map(|(open, is_shown)| is_shown.then_some(open))
    }

    /// Whether `line` is the prompt `known` in this or another mode.
    pub fn are_same(&self, known: &str, line: &str) -> bool {
        self.any(|profile| match profile.device {
            true => profile.has_prompt(line) && name::is_same(known, line),
            // Its usual prompt doesn't turn into one that a person has set.
            false => profile.prompt.matches(line) || (profile.has_prompt(line) && !profile.prompt.matches(known)),
        })
    }
}
