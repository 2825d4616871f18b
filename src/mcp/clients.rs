//! How long each MCP client lets a call last.

use std::time::Duration;

use crate::model::timers::{CLIENT_MARGIN, UNKNOWN_CLIENT_WAIT};

/// The name that a client gives, the oldest version for which this is known, and its limit in seconds, if it has one.
/// Progress doesn't move these limits.
const LIMITS: [(&str, [u64; 2], Option<u64>); 3] = [
    ("claude-code", [2, 1], None),
    // Older versions give up as early as after a minute.
    ("codex-mcp-client", [0, 177], Some(300)),
    ("gemini-cli-mcp-client", [0, 0], Some(600)),
];

/// The longest wait whose result still reaches the client of this `name` and `version`.
pub fn longest_wait(name: &str, version: &str) -> Duration {
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    let version = [(); 2].map(|()| numbers.next().unwrap_or(0));
    match LIMITS.iter().find(|(known, since, _)| *known == name && version >= *since) {
        Some((.., Some(seconds))) => Duration::from_secs(*seconds) - CLIENT_MARGIN,
        Some((.., None)) => Duration::MAX,
        None => UNKNOWN_CLIENT_WAIT,
    }
}
