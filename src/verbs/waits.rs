//! What a call waits for.

use super::args::Args;
use crate::model::{Result, Until};
use crate::term::Pattern;

pub struct Waits {
    pub until: Option<Until>,
    pub idle_ms: Option<u64>,
    /// Whether `wait_for` is not valid as a regular expression.
    pub plain: bool,
    /// Whether the reader's own command ends the wait, and whether the session's program counts as that.
    pub own: bool,
    pub program: bool,
}

impl Waits {
    pub fn of(args: &Args) -> Result<Self> {
        Self::new(args.text("wait_for"), args.count("idle_ms"))
    }

    pub fn new(pattern: Option<&str>, idle_ms: Option<u64>) -> Result<Self> {
        let plain = pattern.map(Pattern::new).transpose()?.is_some_and(|pattern| !pattern.is_regex());
        Ok(Self {
            until: pattern.map(|pattern| Until::Pattern(pattern.into())),
            idle_ms,
            plain,
            own: true,
            program: false,
        })
    }

    pub fn any(&self) -> bool {
        self.until.is_some() || self.idle_ms.is_some()
    }
}
