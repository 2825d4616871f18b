//! The shells that have a language of their own. Each is one file here and its hook beside that, and a row in [`ALL`].
//! `syntax` has what they share for reading a command.

mod elvish;
mod nushell;
pub mod powershell;
mod syntax;
mod tcsh;
mod xonsh;

use std::fmt;

use super::hook::filled_in;
use super::{Editor, Nonce, Plan};

pub const ALL: [&Dialect; 5] =
    [&powershell::DIALECT, &tcsh::DIALECT, &nushell::DIALECT, &elvish::DIALECT, &xonsh::DIALECT];

/// How a shell's editor draws its prompt, which decides how the hook is hidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drawing {
    /// It prints it wherever the cursor is, and the hook marks its end. The old prompt can stand for the new one.
    Printed,
    /// It takes a row of its own and keeps track of where that is, so it must draw in the open. The hook marks its end.
    Placed,
    /// The same, but the hook's last mark comes before the prompt.
    PlacedAfterMark,
}

/// All that pairtty knows of one such shell.
pub struct Dialect {
    /// Its programs. The first is what its hook calls it.
    pub names: &'static [&'static str],
    /// The name of the language in which its commands are judged. With None they are judged in every one.
    pub language: Option<&'static str>,
    /// The options that take a value, and those that give it something to run in place of a prompt.
    valued_options: &'static [&'static str],
    batch_options: &'static [&'static str],
    /// Whether a line is its usual prompt and no other shell's, and whether it is one that others have too.
    has_prompt: fn(&str) -> bool,
    shares_prompt: fn(&str) -> bool,
    /// Whether some output is what it makes of the probe for POSIX shells, and the keys that then bring its prompt back.
    pub objects: fn(&str) -> bool,
    pub recovery: &'static str,
    /// The line that prints `@NONCE@-` and the shell's name, and then waits for a line. Any other shell must refuse it
    /// or find it harmless. The hook is that further line, unless the probe holds it as `@HOOK@`.
    probe: &'static str,
    hook: &'static str,
    pub drawing: Drawing,
    /// How to type a command.
    pub(super) plan: fn(&str, Editor) -> Plan,
}

impl PartialEq for Dialect {
    fn eq(&self, other: &Self) -> bool {
        self.names == other.names
    }
}

impl Eq for Dialect {}

impl fmt::Debug for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.names[0])
    }
}

impl Dialect {
    /// The one that is called as `program`, which may be a path, or have a login shell's dash.
    pub fn named(program: &str) -> Option<&'static Self> {
        let name = program.rsplit('/').next()?.trim_start_matches('-');
        ALL.into_iter().find(|dialect| dialect.names.contains(&name))
    }

    /// The one that `words` start, if it will read commands from its terminal. An interpreter may stand before it.
    pub fn interactive(words: &[String]) -> Option<&'static Self> {
        let is_script = is_interpreter(words.first()?.rsplit('/').next()?);
        let mut words = words.iter().skip(is_script.into());
        let dialect = Self::named(words.next()?)?;
        while let Some(word) = words.next() {
            let is_among = |options: &[&str]| options.iter().any(|option| option.eq_ignore_ascii_case(word));
            if is_among(dialect.valued_options) {
                words.next();
            } else if is_among(dialect.batch_options) || !word.starts_with('-') {
                return None;
            }
        }
        Some(dialect)
    }

    /// Whether a process that is called `name` may be this shell itself.
    pub fn is_run_by(&self, name: &str) -> bool {
        Self::named(name) == Some(self) || is_interpreter(name)
    }

    /// The one whose usual prompt `line` is.
    pub fn at(line: &str) -> Option<&'static Self> {
        ALL.into_iter().find(|dialect| (dialect.has_prompt)(line))
    }

    /// Whether `line` is the usual prompt of any of them.
    pub fn is_prompt(line: &str) -> bool {
        ALL.iter().any(|dialect| (dialect.has_prompt)(line) || (dialect.shares_prompt)(line))
    }

    pub fn probe(&self, nonce: Nonce) -> String {
        self.probe.replace("@NONCE@", &nonce.to_string()).replace("@HOOK@", &filled_in(self.hook, nonce))
    }

    /// Whether `output` has the whole answer to the probe.
    pub fn has_answered(&self, output: &str, nonce: Nonce) -> bool {
        output.split_once(&format!("{nonce}-{}", self.names[0])).is_some_and(|(_, rest)| rest.contains('\n'))
    }

    /// The line that the probe waits for.
    pub fn hook(&self, nonce: Nonce) -> String {
        if self.probe.contains("@HOOK@") { String::new() } else { filled_in(self.hook, nonce) }
    }
}

fn is_interpreter(name: &str) -> bool {
    name.starts_with("python") || name == "Python"
}

#[cfg(test)]
mod tests;
