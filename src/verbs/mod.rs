//! What an agent can do. `table` lists the verbs, and every way in is made from it; `args` checks a
//! call against it; `agent` carries calls out and keeps the read positions; `wording` says the result.

mod agent;
mod args;
mod listing;
mod look;
mod reply;
mod run;
mod table;
mod typing;
mod wording;

pub use agent::Agent;
pub use table::{VERBS, Verb};

#[cfg(test)]
mod reference;
