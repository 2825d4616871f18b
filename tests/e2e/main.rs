//! The real binary, on real ptys, with real shells, tmux, sshd and MCP clients.

mod ends;
mod harness;
mod hooks;
mod keys;
mod mixing;
mod places;
mod prompts;
mod protocol;
mod reading;
mod run;
mod sdks;
mod settings;
mod shells;
mod ssh;
mod status;
mod transparency;
mod turns;
mod typing;
mod waits;
mod wrap;
