//! The audit file beside a log: JSON Lines, one for each thing that an agent did and for each change of mode.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::Mode;

/// The version of this file's format. Fields and events may be added without raising it.
const FORMAT: u32 = 1;

/// The audit file that belongs to `log`.
pub fn audit_path(log: &Path) -> PathBuf {
    log.with_extension("audit.jsonl")
}

/// One line. Every field but the first three is left out where it doesn't apply.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub format: u32,
    /// RFC 3339, in UTC.
    pub time: String,
    /// `input`, `exit`, `mode`, `end` or `lost`.
    pub event: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// `run`, `send`, `keys`, `signal`, `resize`, `close` or `spawn`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Masked, and left out at a password prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// `allowed`, `asked`, `approved`, `edited`, or the code of the refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
}

impl Entry {
    /// Whether only a later release knows what it means.
    pub fn is_too_new(&self) -> bool {
        self.format > FORMAT
    }

    /// An entry for `event`, which happens now.
    pub fn now(event: &str) -> Self {
        let time = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.3fZ").to_string();
        Self { format: FORMAT, time, event: event.into(), ..Self::default() }
    }
}
