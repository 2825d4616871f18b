//! What an agent can do. `table` lists the verbs, and every way in is made from it. `dispatch` checks a call's `args`
//! and starts it, in one session or through `fleet` in many. A `call` keeps its read positions in the `agent`'s `memory`,
//! and `wording` turns what it finds into a `reply` and its `note`s. The person's `messages` come with that.

mod agent;
mod args;
mod belief;
mod beside;
mod call;
mod control;
mod dialect;
mod dispatch;
mod files;
mod fleet;
mod history;
mod listing;
mod memory;
mod messages;
mod moment;
mod note;
mod param;
mod program;
mod progress;
mod read;
mod redraw;
mod reply;
mod run;
mod spawn;
mod styles;
mod table;
mod talk;
mod typing;
mod verb;
mod waits;
mod wording;

pub use agent::Agent;
pub use dialect::{DIALECTS, Dialect};
pub use dispatch::spawn_for;
pub use files::undo_edit;
pub use history::{earlier_note, entry_text, facts, match_text};
pub use memory::Reader;
pub use messages::Answer;
pub use param::{Kind, Param};
pub use program::{expanded, folder, headless_variables};
pub use progress::Progress;
pub use reply::{Received, Reply, Status, status_line};
pub use table::VERBS;
pub use verb::Verb;

#[cfg(test)]
pub mod reference;
