//! Other tools' names and shapes, over the same calls and the same gate.

pub(super) mod ddx;
mod putty;
mod socket_pty;

use std::time::Duration;

use super::agent::Agent;
use super::table::{INSTRUCTIONS, VERBS, Verb};
use crate::model::{Code, Error, Result};

/// One set of tools.
pub struct Dialect {
    pub name: &'static str,
    pub instructions: &'static str,
    pub verbs: &'static [Verb],
    /// How long a silent host is waited for, if not as usual.
    pub patience: Option<Duration>,
    /// Gives the agent what else these tools need.
    pub prepare: fn(Agent) -> Result<Agent>,
}

/// Our own comes first.
pub const DIALECTS: &[Dialect] = &[
    Dialect { name: "pairtty", instructions: INSTRUCTIONS, verbs: VERBS, patience: None, prepare: Ok },
    socket_pty::DIALECT,
    ddx::DIALECT,
    putty::DIALECT,
];

/// A dialect has no status for a request that is still up. `waiter` is its tool that waits.
fn explained(error: Error, waiter: &str) -> Error {
    match error.code {
        Code::Approval => Error::new(
            error.code,
            format!("{}; it is done once they approve, so call {waiter} and don't repeat it", error.message),
        ),
        _ => error,
    }
}
