//! The socket protocol: `rpc` for agents' calls, and `frames` for an attached terminal. `docs/protocol.md` describes both.
//! `start` is how a host is told what to run, and `relay` carries calls over ssh.

pub mod frames;
pub mod relay;
pub mod rpc;
pub mod start;

use crate::model::{Code, Error, Result};

/// The revision of all that pairtty's own processes say to each other, documented or not. Both sides must have the same.
pub const REVISION: u64 = 7;

/// Refuses a `peer` of another revision. `cure` says what to do about it.
pub fn check_revision(revision: Option<u64>, peer: impl std::fmt::Display, cure: &str) -> Result<()> {
    if revision == Some(REVISION) {
        return Ok(());
    }
    Err(Error::new(Code::Unsupported, format!("{peer} is of another release than this pairtty; {cure}")))
}
