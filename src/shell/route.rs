//! How a second terminal gets to where a first one is.

use std::sync::LazyLock;

use regex::Regex;

use super::text;

/// What a prompt such as `ops@web1:/etc$ ` says.
#[derive(Debug, PartialEq, Eq)]
pub struct Prompt<'a> {
    pub user: &'a str,
    pub host: &'a str,
    /// Absolute, or from `~`.
    pub folder: Option<&'a str>,
}

impl<'a> Prompt<'a> {
    pub fn of(prompt: &'a str) -> Option<Self> {
        static PARTS: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"([\w.-]+)@([\w.-]+)(?:[: ]([~/].*?)\]? ?[$#%>] ?$)?").ok());
        let parts = PARTS.as_ref()?.captures(prompt)?;
        let part = |number| parts.get(number).map(|part| part.as_str());
        Some(Self { user: part(1)?, host: part(2)?, folder: part(3) })
    }
}

/// Whether two prompts name the same user and machine, or else are the same.
pub fn is_same_login(one: &str, other: &str) -> bool {
    match (Prompt::of(one), Prompt::of(other)) {
        (Some(one), Some(other)) => (one.user, one.host) == (other.user, other.host),
        _ => text::without_counters(one) == text::without_counters(other),
    }
}
