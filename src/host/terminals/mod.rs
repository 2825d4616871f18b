//! The terminals that show a session. They belong to the pump's thread, the only one that writes to any of them.
//!
//! `list` says who gets what, who sets the size and who answers queries. A `terminal` is kept the same as the session
//! through its `writer`, up to the `point` that the output has come to. `notices` puts a `notice` up, and `presence` tells
//! the other threads who is there. `talk` shows the conversation.

pub mod list;
pub mod notice;
pub mod notices;
pub mod point;
pub mod presence;
mod talk;
pub mod terminal;
pub mod writer;
