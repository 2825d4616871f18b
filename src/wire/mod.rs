//! The socket protocol: `rpc` for agents' calls, and `frames` for an attached terminal.
//! `docs/protocol.md` describes both. `start` is how a host is told what to run.
//!
//! Hosts outlive upgrades, so all of it only grows: add a field with a default, or a new method.

pub mod frames;
pub mod relay;
pub mod rpc;
pub mod start;
