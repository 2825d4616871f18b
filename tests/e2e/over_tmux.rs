//! The tests of the verbs and of the gate again, with each session of the person's a tmux pane that is shared.

#![cfg(unix)]

mod answers;
mod approvals;
mod arming;
mod audit;
mod control;
mod devices;
#[cfg(target_os = "linux")]
mod drops;
mod encodings;
mod guard;
#[allow(dead_code, unused_imports, reason = "the other tests use the rest")]
mod harness;
mod masks;
mod modes;
mod multiplexers;
mod passwords;
mod places;
mod prompts;
mod reading;
mod rules;
mod run;
mod screens;
mod ssh;
mod status;
mod turns;
mod typing;
mod waits;

const OVER_TMUX: bool = true;
