//! The real binary, on real ptys, with real shells, tmux, sshd and MCP clients.

mod ends;
mod harness;
mod keys;
mod protocol;
mod reading;
mod sdks;
mod settings;
mod ssh;
mod transparency;
mod typing;
mod waits;
mod wrap;
