//! What an agent can do. `table` lists the verbs, and every way in is made from it; `args` checks a
//! call against it; `agent` carries calls out, with the read positions in `memory`; `wording` says the result.
//! `fleet` makes one call for many sessions.

mod agent;
mod args;
mod belief;
mod control;
mod dialect;
mod fleet;
mod listing;
mod look;
mod memory;
mod reply;
mod run;
mod spawn;
mod table;
mod typing;
mod wording;

pub use agent::{Agent, Reader};
pub use dialect::{DIALECTS, Dialect};
pub use reply::{Reply, Status, status_line};
pub use spawn::{folder, headless_variables, spawn_for};
pub use table::{Kind, Param, VERBS, Verb};

#[cfg(test)]
pub mod reference;
