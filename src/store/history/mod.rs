//! What lasts of every session that had a log, whatever has become of its name.
//!
//! `catalog` knows the sessions by their files' names. `commands` is the record of one's commands, `events` its audit
//! and `output` its log, from which `timeline` makes its entries. `query` does that for many sessions.

mod catalog;
mod commands;
mod events;
mod output;
mod query;
mod timeline;

pub use catalog::Stored;
pub use commands::{CommandsFile, Ending, Recorded};
pub use query::history;
