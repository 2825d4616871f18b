//! The file of patterns that `term_send` obeys. One that can't be understood is an error, never "no list".

use std::path::Path;

use serde::Deserialize;

use crate::config;
use crate::term::script;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Allow,
    Deny,
}

#[derive(Deserialize)]
struct File {
    mode: Kind,
    patterns: Vec<String>,
}

pub struct Allowlist {
    kind: Kind,
    patterns: Vec<(String, fancy_regex::Regex)>,
}

impl Allowlist {
    pub fn read(path: &Path) -> Result<Self, String> {
        let bytes =
            std::fs::read(path).map_err(|error| format!("it can't be read ({error}); fix that, or unset it"))?;
        let File { mode, patterns } = serde_json::from_str(&config::decode(&bytes))
            .map_err(|error| format!(r#"{error}; write it like {{"mode": "deny", "patterns": ["^rm\\b"]}}"#))?;
        let compile = |text: String| match script("it", &text) {
            // JSON takes `\b` for a backspace, and the pattern would never match.
            _ if text.contains('\x08') => {
                Err(format!("the pattern {text:?} has a backspace; write each backslash twice"))
            }
            _ if text.contains(char::REPLACEMENT_CHARACTER) => {
                Err(format!("the pattern {text:?} is not UTF-8; save the file in that encoding"))
            }
            Ok(regex) => Ok((text, regex)),
            Err(error) => Err(format!("the pattern {text:?} can't be used: {}", error.message)),
        };
        Ok(Self { kind: mode, patterns: patterns.into_iter().map(compile).collect::<Result<_, _>>()? })
    }

    /// Why `text` may not follow what is `unentered` on the line, if it may not. Each line is tried too, since each runs.
    pub fn refusal(&self, unentered: &str, text: &str) -> Option<String> {
        let joined = format!("{unentered}{text}");
        let lines = |text| str::split(text, ['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
        match self.kind {
            Kind::Allow => {
                let fits = |text: &str| self.patterns.iter().any(|(_, regex)| regex.is_match(text).unwrap_or(false));
                let is_listed = lines(&joined).all(fits) && (!text.trim().is_empty() || fits(joined.trim()));
                (!is_listed).then(|| "the person's allow-list has no pattern for this; ask them to run it".into())
            }
            Kind::Deny => {
                let texts: Vec<&str> = [text.trim(), joined.trim()].into_iter().chain(lines(&joined)).collect();
                let forbids = |(_, regex): &&(_, fancy_regex::Regex)| {
                    texts.iter().any(|text| regex.is_match(text).unwrap_or(true))
                };
                self.patterns.iter().find(forbids).map(|(pattern, _)| {
                    format!("the person's list forbids this, by the pattern {pattern:?}; ask them to run it")
                })
            }
        }
    }
}
