//! The parts of `config.toml` that no flag or variable can change: `[policy]`, its tables for some sessions, `[mask]`,
//! `[profile.NAME]` and `notify-command`.

use std::collections::BTreeMap;
use std::sync::Arc;

use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::model::{Error, Name, Result};
use crate::profile::{Profile, check_pattern};

pub const POLICY: &str = "policy";
pub const MASK: &str = "mask";
pub const PROFILE: &str = "profile";
pub const NOTIFY: &str = "notify-command";
pub const KEEP: &str = "keep";

/// The rules for one session.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub deny: Vec<Regex>,
    pub ask: Vec<Regex>,
    pub allow: Vec<Regex>,
}

impl Policy {
    /// Whether any rule can stop an input.
    pub fn restricts(&self) -> bool {
        !(self.deny.is_empty() && self.ask.is_empty())
    }
}

/// All that the file has of them.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// By the sessions' name pattern.
    policies: BTreeMap<glob::Pattern, Policy>,
    pub masks: Vec<Regex>,
    pub profiles: Vec<Arc<Profile>>,
    /// The shell line that calls the person.
    pub notify: Option<String>,
    /// How long what sessions leave is kept. No flag or variable sets it, since an agent could give those.
    pub keep: Option<std::time::Duration>,
}

/// Gives the file and line of a byte.
pub(super) type Place<'a> = &'a dyn Fn(usize) -> String;

fn refuse<T>(place: Place<'_>, at: &Spanned<T>, problem: impl std::fmt::Display) -> Error {
    Error::bad_argument(format!("{}: {problem}", place(at.span().start)))
}

pub(super) fn table<'a>(value: &'a Spanned<DeValue<'a>>, name: &str, place: Place<'_>) -> Result<&'a DeTable<'a>> {
    value
        .get_ref()
        .as_table()
        .ok_or_else(|| refuse(place, value, format_args!("{name} must be a table, like [{name}]")))
}

fn patterns(value: &Spanned<DeValue<'_>>, name: &str, place: Place<'_>) -> Result<Vec<Regex>> {
    let not_a_list = |at: &Spanned<DeValue<'_>>| {
        refuse(place, at, format_args!(r"{name} must be a list of patterns, like ['^rm\b']"))
    };
    let compile = |item: &Spanned<DeValue<'_>>| {
        let text = item.get_ref().as_str().ok_or_else(|| not_a_list(item))?;
        let build = |()| RegexBuilder::new(text).multi_line(true).build().map_err(|error| error.to_string());
        check_pattern(text).and_then(build).map_err(|problem| refuse(place, item, format_args!("{name}: {problem}")))
    };
    value.get_ref().as_array().ok_or_else(|| not_a_list(value))?.iter().map(compile).collect()
}

impl Rules {
    /// Adds `[policy]`, or with `glob` one of the tables within it.
    pub(super) fn add_policy(
        &mut self,
        value: &Spanned<DeValue<'_>>,
        glob: Option<&str>,
        place: Place<'_>,
    ) -> Result<()> {
        let unfit =
            |error| refuse(place, value, format_args!("this is not a pattern for names, like \"prod-*\": {error}"));
        let pattern = glob::Pattern::new(glob.unwrap_or("*")).map_err(unfit)?;
        for (key, value) in table(value, POLICY, place)? {
            let (name, policy) = (key.get_ref().as_ref(), self.policies.entry(pattern.clone()).or_default());
            match name {
                "deny" => policy.deny.extend(patterns(value, name, place)?),
                "ask" => policy.ask.extend(patterns(value, name, place)?),
                "allow" => policy.allow.extend(patterns(value, name, place)?),
                _ if glob.is_none() && value.get_ref().is_table() => self.add_policy(value, Some(name), place)?,
                _ => {
                    let problem = format!(
                        "{name:?} is not part of a policy, which takes deny, ask and allow; settings go above [policy], and \
                         rules for some sessions under [policy.\"prod-*\"]"
                    );
                    return Err(refuse(place, key, problem));
                }
            }
        }
        Ok(())
    }

    pub(super) fn add_masks(&mut self, value: &Spanned<DeValue<'_>>, place: Place<'_>) -> Result<()> {
        for (key, value) in table(value, MASK, place)? {
            match key.get_ref().as_ref() {
                "patterns" => self.masks.extend(patterns(value, "patterns", place)?),
                name => {
                    return Err(refuse(
                        place,
                        key,
                        format_args!("{name:?} is not part of [mask], which takes patterns"),
                    ));
                }
            }
        }
        Ok(())
    }

    pub(super) fn add_profiles(&mut self, value: &Spanned<DeValue<'_>>, place: Place<'_>) -> Result<()> {
        for (name, value) in table(value, &format!("{PROFILE}.NAME"), place)? {
            let (keys, title) = (
                table(value, &format!("{PROFILE}.NAME"), place)?,
                format!("[{PROFILE}.{}]", name.get_ref().escape_debug()),
            );
            let profile = Profile::deserialize(ValueDeserializer::from(value.clone())).map_err(|error| {
                let at = place(error.span().unwrap_or_else(|| name.span()).start);
                Error::bad_argument(format!("{at}: {title}: {}", error.message().trim_end()))
            })?;
            if let Err((key, problem)) = profile.check() {
                let given = keys.keys().find(|given| given.get_ref().replace('_', "-") == key);
                return Err(refuse(place, given.unwrap_or(name), format_args!("{title}: {key} {problem}")));
            }
            self.profiles.push(Arc::new(Profile { name: name.get_ref().to_string(), ..profile }));
        }
        Ok(())
    }

    pub(super) fn set_notify(&mut self, value: &Spanned<DeValue<'_>>, place: Place<'_>) -> Result<()> {
        let words =
            || value.get_ref().as_array()?.iter().map(|word| word.get_ref().as_str()).collect::<Option<Vec<_>>>();
        let line = value.get_ref().as_str().map(String::from).or_else(|| shlex::try_join(words()?).ok());
        let problem = match line {
            None => "must be a command in quotes, or a list of its words",
            Some(line) if line.contains(char::REPLACEMENT_CHARACTER) => "is not UTF-8; save the file in that encoding",
            Some(line) => {
                self.notify = Some(line).filter(|line| !line.trim().is_empty());
                return Ok(());
            }
        };
        Err(refuse(place, value, format_args!("{NOTIFY} {problem}")))
    }

    /// The rules for all sessions.
    pub fn general_policy(&self) -> Policy {
        self.policies
            .iter()
            .find(|(glob, _)| glob.as_str() == "*")
            .map(|(_, policy)| policy.clone())
            .unwrap_or_default()
    }

    /// The rules of every table whose pattern `name` fits.
    pub fn policy(&self, name: &Name) -> Policy {
        let fitting = || self.policies.iter().filter(|(glob, _)| glob.matches(name.as_str())).map(|(_, policy)| policy);
        let all = |list: fn(&Policy) -> &Vec<Regex>| fitting().flat_map(list).cloned().collect();
        Policy { deny: all(|policy| &policy.deny), ask: all(|policy| &policy.ask), allow: all(|policy| &policy.allow) }
    }
}
