//! Runs a command in a pane of a tmux, screen, zellij or mosh, which no mark gets out of.
//!
//! `script` has what is typed, `report` reads what a pane's shell sends past tmux, and `screen` what the pane shows.

mod report;
pub mod screen;
pub mod script;

pub use report::{Client, Ending, Report, ReportReader};
