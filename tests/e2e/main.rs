//! The real binary, on real ptys, with real shells, tmux, sshd and MCP clients.

#![cfg(unix)]

mod answers;
mod approvals;
mod arming;
mod attach;
mod audit;
#[cfg(target_os = "linux")]
mod backlog;
mod beside;
mod clients;
mod commands;
mod control;
mod databases;
mod ddx;
mod devices;
#[cfg(target_os = "linux")]
mod drops;
mod encodings;
mod ends;
mod events;
mod files;
mod fleet;
mod guard;
mod guard_spawned;
mod harness;
mod history;
mod hooks;
mod judge;
mod keys;
mod library;
#[cfg(target_os = "linux")]
mod limits;
mod listen;
mod masks;
mod menus;
mod mixing;
mod modems;
mod modes;
mod multiplexers;
mod nesting;
mod own_terminal;
mod ownership;
mod pane_gate;
mod pane_link;
mod pane_sharing;
mod passwords;
mod places;
mod platforms;
mod prompts;
mod protocol;
mod reading;
mod recording;
#[cfg(target_os = "linux")]
mod recovery;
mod remote;
mod rules;
mod run;
mod saving;
mod screens;
mod scripts;
mod sdks;
mod serial;
mod serial_servers;
mod serial_typing;
mod settings;
mod setup;
mod setups;
mod shells;
#[cfg(target_os = "linux")]
mod soak;
mod socket_pty;
mod spawn;
mod spawned_gate;
mod ssh;
mod standby;
mod status;
mod stop;
mod stored;
mod strangers;
mod stuck;
mod surroundings;
#[cfg(target_os = "linux")]
mod talking;
mod transparency;
mod turns;
mod typing;
#[cfg(target_os = "linux")]
mod upkeep;
mod waits;
mod web;
mod whole;
mod wrap;

/// Whether a session of the person's is a shared pane, and not under `wrap`.
const OVER_TMUX: bool = false;
