//! What a session knows. `drawing` applies each event to the `screen` and to the `shell`s, with `inference` where the
//! person's keys can't be seen. `runs` has what is kept of each run, `panes` what is known of a multiplexer, and
//! `logging` what the log lacks. `prompt_lines` follows the lines that are typed at prompts without marks.

pub mod copies;
pub mod drawing;
pub mod history;
mod inference;
pub mod logging;
mod pane_runs;
pub mod panes;
pub mod prompt_lines;
pub mod record;
pub mod runs;
pub mod screen;
pub mod shell;
mod unhooked;
