//! The home folder, and reading a transcript wherever its lines are.
//!
//! `home` has the folder and `claim` its locks, `log` writes a log, `recent` keeps the latest lines in memory
//! and `ended` what is left of a session; `audit`, `cast`, `served`, `undo` and `reader` are the other files, and `prune` finds
//! the old ones. `times` has each line's time, and `history` the commands of all sessions. A [`Snapshot`] joins log, memory and screen into one run of
//! lines, over which `excerpt`, `grep` and `search` answer reads and waits: the same code for a live
//! session, in its host, and for an ended one, in the client.

mod audit;
mod block;
mod cast;
mod claim;
mod ended;
mod excerpt;
mod format;
mod grep;
mod history;
mod history_names;
mod home;
mod log;
mod prune;
mod reader;
mod recent;
mod search;
mod served;
mod snapshot;
mod stop;
mod times;
mod token;
mod undo;

pub use audit::{AuditFile, Contents, Entry, FileFacts, audit_path, now_in_seconds};
pub use cast::Cast;
pub use claim::{Claim, Spawned};
pub use ended::Ended;
pub use excerpt::{excerpt, left_out_line, page};
pub use history::{CommandsFile, Ending, Recorded, Stored, history};
pub use home::Home;
pub use log::names::parts_of;
pub use log::{Log, LogView};
pub use prune::{keep_only, older_than};
pub use reader::ReaderFile;
pub use recent::Recent;
pub use search::{Search, count_matches};
pub use served::Served;
pub use snapshot::Snapshot;
pub use times::{TimesFile, utc};
pub use token::Token;
pub use undo::{Edit, Edits};

#[cfg(test)]
mod tests;
