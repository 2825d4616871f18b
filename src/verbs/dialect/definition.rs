//! What a dialect is, and what all of them share.

use std::time::Duration;

use serde_json::Value;

use crate::model::{Code, Error, Result};
use crate::verbs::agent::Agent;
use crate::verbs::verb::Verb;

/// One set of tools.
pub struct Dialect {
    pub name: &'static str,
    pub instructions: &'static str,
    pub verbs: &'static [Verb],
    /// How long a silent host is waited for, if not as usual.
    pub max_wait: Option<Duration>,
    /// Gives the agent what else these tools need.
    pub prepare: fn(Agent) -> Result<Agent>,
    /// The JSON for an error that no tool has put into shape, such as a bad argument. None if errors are text.
    pub failure: Option<fn(Error) -> Value>,
}

/// A dialect has no status for a request that is still up. `waiter` is its tool that waits.
pub fn explained(error: Error, waiter: &str) -> Error {
    match error.code {
        Code::Approval => Error::new(
            error.code,
            format!("{}; it is done once they approve, so call {waiter} and don't repeat it", error.message),
        ),
        _ => error,
    }
}
