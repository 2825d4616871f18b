//! Talking. The `conversation` has both sides' messages, which `calls` takes from agents and gives to them. The person writes
//! theirs with a `composer`, in an external terminal within a `popup`. `news` tells `pairtty events` of those, and of the ends
//! of `open_runs` and of sessions.

pub mod calls;
pub mod composer;
pub mod conversation;
pub mod news;
pub mod open_runs;
pub mod popup;
