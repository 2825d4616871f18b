//! The real binary, on real ptys, with real shells, tmux, sshd and MCP clients.

mod attach;
mod commands;
mod control;
mod ends;
mod harness;
mod hooks;
mod keys;
mod library;
mod mixing;
mod places;
mod prompts;
mod protocol;
mod reading;
mod run;
mod sdks;
mod settings;
mod shells;
mod socket_pty;
mod spawn;
mod ssh;
mod status;
mod transparency;
mod turns;
mod typing;
mod waits;
mod wrap;
