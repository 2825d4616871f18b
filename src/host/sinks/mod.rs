//! The files that a session writes. Each has a thread of its own, so a slow or full disk holds nothing else up.

pub mod audit;
pub mod log_writer;
pub mod record;
pub mod recorder;
