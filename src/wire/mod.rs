//! The socket protocol: `rpc` for agents' calls, and `frames` for an attached terminal.
//!
//! Hosts outlive upgrades, so both only grow: add a field with a default, or a new method.

pub mod frames;
pub mod rpc;
