//! Other tools' names and shapes, over the same calls and the same gate.

mod socket_pty;

use std::time::Duration;

use super::table::{INSTRUCTIONS, VERBS, Verb};

/// One set of tools.
pub struct Dialect {
    pub name: &'static str,
    pub instructions: &'static str,
    pub verbs: &'static [Verb],
    /// How long a silent host is waited for, if not as usual.
    pub patience: Option<Duration>,
}

/// Our own comes first.
pub const DIALECTS: &[Dialect] =
    &[Dialect { name: "pairtty", instructions: INSTRUCTIONS, verbs: VERBS, patience: None }, socket_pty::DIALECT];
