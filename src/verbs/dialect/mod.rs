//! Other tools' names and shapes, over the same calls and the same gate.

pub(super) mod ddx;
mod definition;
mod putty;
mod socket_pty;

pub use definition::Dialect;

use super::table::{INSTRUCTIONS, VERBS};

/// Our own comes first.
pub const DIALECTS: &[Dialect] = &[
    Dialect { name: "pairtty", instructions: INSTRUCTIONS, verbs: VERBS, max_wait: None, prepare: Ok, failure: None },
    socket_pty::DIALECT,
    ddx::DIALECT,
    putty::DIALECT,
];

impl Dialect {
    pub fn is_ours(&self) -> bool {
        self.name == DIALECTS[0].name
    }
}
