//! `run`: types a command, and finds its output and its end.
//!
//! `choice` picks the way for the prompt that is up, `hooking` puts the hook in, and `start` types the command, which
//! `edit` may leave to the person. From then on the run belongs to the session: a task will `supervise` it to its end
//! whether or not a call is waiting, and any number of calls can `follow` it.

pub mod choice;
pub mod edit;
pub mod follow;
pub mod hooking;
pub mod start;
pub mod supervise;
