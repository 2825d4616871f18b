//! One terminal, shared by a person and an AI agent.
//!
//! The library starts, finds and drives the same sessions as the `pairtty` program, and needs no such
//! program to be installed. Its calls block, and can be made from any thread.
//!
//! ```
//! # fn main() -> Result<(), pairtty::Error> {
//! # if cfg!(windows) { return Ok(()); }
//! # let home = tempfile::tempdir().unwrap();
//! # let pairtty = pairtty::Pairtty::builder().home(home.path().join("home")).build()?;
//! # /*
//! let pairtty = pairtty::Pairtty::new()?;
//! # */
//! let session = pairtty.spawn("sh").start()?;
//! session.read().wait_for("[$#] $").call()?;
//! let reply = session.run("echo $((6 * 7))").call()?;
//! assert_eq!((reply.text.as_str(), reply.exit_code), ("42", Some(0)));
//! session.close().call()?;
//! # Ok(())
//! # }
//! ```
//!
//! A [`Pairtty`] counts as one agent: what it types passes the same gate as any other's. It can also
//! [wrap](Pairtty::wrap) a command in the program's own terminal, and [serve MCP](Pairtty::mcp).

#![warn(missing_docs)]
#![deny(unsafe_code)]

mod cli;
mod client;
mod config;
mod console;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
mod gate;
mod host;
mod judge;
mod library;
mod link;
mod mcp;
mod model;
mod profile;
mod relay;
mod session;
mod shell;
mod store;
#[allow(unsafe_code, missing_docs)]
mod sys;
mod term;
mod tmux;
mod verbs;
mod web;
mod wire;

pub use library::{Builder, Call, Error, Mcp, Pairtty, Reply, Session, SessionInfo, Spawn, Status, Wrap};
/// For the tests that drive real PuTTY. It is no part of the library.
#[doc(hidden)]
pub use sys::putty as __putty;

/// Runs the `pairtty` program with this process's arguments.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
