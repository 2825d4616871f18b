//! One terminal, shared by a person and an AI agent.
//!
//! `docs/architecture.md` has the map. A module imports only from lower levels, and
//! `tests/architecture.rs` holds it to that.

#![deny(unsafe_code)]

mod cli;
mod client;
mod config;
mod console;
mod gate;
mod host;
mod link;
mod mcp;
mod model;
mod shell;
mod store;
#[allow(unsafe_code)]
mod sys;
mod term;
mod verbs;
mod wire;

/// Runs the `pairtty` program with this process's arguments.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
