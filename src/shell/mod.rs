//! Everything that understands shells and prompts. It is pure: no OS, runtime or clock.
//!
//! `hook` has the lines that make a shell print marks, and `startup` gets them into a shell that we
//! start; `login` gives a spawned command to one. `osc_marks` reads the marks, `filter` takes them out of the output, and
//! `tracker` follows shells and commands by them. `split` finds the commands in a line, `quote` decides how to type it,
//! and `submit` hands it to a hooked shell's editor. Without marks, `text` says what a line looks
//! like, `classify` what the program is waiting for, `repl` whose a prompt is and when it is back, and `markers` what a
//! command printed between two visible lines. `dialect` has the shells with a language of their own, and
//! `cmd` the markers for cmd.exe. `files` has the helper that reads and writes files. `route` leads a second terminal to where a first one is,
//! and `init` has the start-up lines for standby.

mod classify;
pub mod cmd;
pub mod dialect;
pub mod files;
mod filter;
pub mod hook;
pub mod init;
pub mod login;
pub mod markers;
pub mod menu;
pub mod multiplexer;
mod osc_marks;
mod osc_repair;
mod password_prompts;
mod quote;
pub mod repl;
pub mod route;
mod split;
pub mod startup;
pub mod submit;
pub mod text;
mod tracker;
mod unhooked;

pub use classify::{Class, Classification, Evidence, Program};
pub use dialect::Dialect;
pub use filter::Filter;
pub use osc_marks::{Mark, Nonce, Signal, Token};
pub use osc_repair::MarkRepair;
pub use password_prompts::is_password;
pub use quote::{Editor, Plan, plan};
pub use split::split;
pub use tracker::{Command, Delivery, INTERRUPTED, Phase, Shell, Tracker};
pub use unhooked::{Sighting, Unhooked, without_right_prompt};

/// The shells that differ in how they are hooked and quoted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bash,
    Zsh,
    Fish,
    /// dash, busybox ash, mksh, ksh93 and any other POSIX shell.
    Sh,
    Other(&'static Dialect),
}

impl Kind {
    pub const NAMES: [(&str, Self); 9] = [
        ("bash", Self::Bash),
        ("zsh", Self::Zsh),
        ("fish", Self::Fish),
        ("sh", Self::Sh),
        ("dash", Self::Sh),
        ("ash", Self::Sh),
        ("mksh", Self::Sh),
        ("ksh", Self::Sh),
        ("ksh93", Self::Sh),
    ];

    /// The POSIX shell or fish that is called as `program`, which may be a path, or have a login shell's dash.
    pub fn named(program: &str) -> Option<Self> {
        let name = program.rsplit('/').next()?.trim_start_matches('-');
        Self::NAMES.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind)
    }

    /// The shell that `words` start, if it will read commands from its terminal.
    pub fn interactive(words: &[String]) -> Option<Self> {
        if let Some(dialect) = Dialect::interactive(words) {
            return Some(Self::Other(dialect));
        }
        let words = if words.first()?.ends_with("busybox") { &words[1..] } else { words };
        let (kind, mut rest) = (Self::named(words.first()?)?, words[1..].iter());
        while let Some(word) = rest.next() {
            match word.as_str() {
                "--rcfile" | "--init-file" | "--init-command" | "-o" | "+o" | "-O" => drop(rest.next()),
                "-C" if kind == Self::Fish => drop(rest.next()),
                "--command" => return None,
                _ if word.starts_with("--") || (word.starts_with(['-', '+']) && !word.contains('c')) => {}
                _ => return None,
            }
        }
        Some(kind)
    }

    pub fn dialect(self) -> Option<&'static Dialect> {
        if let Self::Other(dialect) = self { Some(dialect) } else { None }
    }

    /// Whether its prompt's last mark comes after the prompt's text.
    pub fn marks_prompt_end(self) -> bool {
        self != Self::Fish && self.dialect().is_none_or(|dialect| dialect.drawing != dialect::Drawing::PlacedAfterMark)
    }
}
