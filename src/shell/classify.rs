//! Says what a program without marks is waiting for, from all that can be seen of it.

use std::time::Duration;

use super::password_prompts::is_password;
use super::split::split;
use super::{Dialect, Kind, text};
use crate::model::{Caret, Discipline, Foreground, Waiting, timers};
use crate::profile::best_fit;

const PAGERS: &str = "less more most pager";
const REPLS: &str = "node nodejs deno python python3 lua irb sqlite3 psql mysql gdb lldb R ghci";
const MULTIPLEXERS: &str = "tmux screen";

/// What a prompt belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Shell,
    /// A REPL or a device.
    Other,
    Unknown,
}

/// What a program is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Prompt(Program),
    /// The rest of a command.
    Continuation,
    Password,
    Question,
    Pager,
    /// A device's `--More--`, which a space pages through.
    More,
    FullScreen,
}

/// A class, and how far it can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Classification {
    pub class: Class,
    /// How long the terminal must have been quiet for it to count.
    pub quiet: Duration,
    pub by_text: bool,
}

impl Class {
    /// The tty's flags, the processes or the program's modes bear it out.
    fn shown(self) -> Option<Classification> {
        Some(Classification { class: self, quiet: timers::LINE_STANDS, by_text: false })
    }

    /// The text leaves little doubt.
    fn read(self) -> Option<Classification> {
        Some(Classification { class: self, quiet: timers::SETTLED, by_text: true })
    }

    /// The text could as well be output that has paused.
    fn suspected(self) -> Option<Classification> {
        Some(Classification { class: self, quiet: timers::SUSPECTED, by_text: true })
    }
}

/// All that can be seen of a terminal.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub caret: Caret,
    /// Whether bracketed paste is on.
    pub pastes: bool,
    /// Whether it may be, having been turned on before the session began.
    pub may_paste: bool,
    pub tty: Option<Discipline>,
    pub foreground: Foreground,
    /// Whether a hooked shell is running a command, and the line that started it, if that is known.
    pub running: bool,
    pub launched_by: Option<String>,
    /// Whether the cursor's line is known to be a prompt and no shell's, by a profile or an agent's word.
    pub is_no_shell: bool,
}

impl Evidence {
    pub fn line_mode(&self) -> bool {
        self.tty.is_some_and(Discipline::is_line_mode)
    }

    /// Whether the program is beyond a relay, where neither its tty nor its process can be seen.
    pub fn is_far(&self) -> bool {
        self.tty.is_none() || (!self.line_mode() && self.foreground.relay().is_some())
    }

    /// Whether a local program is certainly not waiting for input.
    pub fn is_busy(&self) -> bool {
        !self.is_far() && self.foreground.waiting == Waiting::Busy
    }

    /// The programs that the last command named: `docker exec -it x sh` starts a shell.
    fn launched(&self, wanted: impl Fn(&[String]) -> bool) -> bool {
        let parts = split(self.launched_by.as_deref().unwrap_or_default(), Kind::Sh);
        parts.commands.last().is_some_and(|command| (0..command.words.len()).any(|at| wanted(&command.words[at..])))
    }

    pub(super) fn launched_a_shell(&self) -> bool {
        self.launched(|words| {
            let login = |flag: &String| ["-i", "-s"].contains(&flag.as_str());
            let elevates = (words[0] == "su" && !words.contains(&"-c".into()))
                || (words[0] == "sudo" && words.last().is_some_and(login));
            elevates || Kind::interactive(words).is_some()
        })
    }

    /// The shell with a language of its own that has the terminal, if its process says so. Beyond ssh its prompt or the
    /// command that led there may suggest one.
    pub fn dialect(&self) -> Option<&'static Dialect> {
        let launched = || {
            let is_launched = |dialect: &&Dialect| self.launched(|words| Dialect::interactive(words) == Some(dialect));
            super::dialect::ALL.into_iter().find(is_launched)
        };
        match self.may_be_far() {
            true if self.local_shell().is_none() => Dialect::at(&self.caret.before).or_else(launched),
            _ => self.local_shell()?.dialect(),
        }
    }

    /// The shell on this machine that has the terminal. PowerShell runs its programs within its own job.
    pub fn local_shell(&self) -> Option<Kind> {
        let is_alone = |dialect: &Dialect| self.foreground.names.iter().all(|name| dialect.is_run_by(name));
        Kind::interactive(&self.foreground.words).filter(|kind| !self.is_far() && kind.dialect().is_none_or(is_alone))
    }

    /// A local program that has turned even Ctrl-C off may be a relay that we don't know by name.
    fn may_be_far(&self) -> bool {
        self.is_far() || self.tty.is_some_and(|tty| !tty.signals)
    }

    fn launched_one_of(&self, names: &str) -> bool {
        self.launched(|words| names.split(' ').any(|name| name == words[0]))
    }

    /// Whether one of some programs, separated by spaces, is known to have the terminal.
    pub(super) fn has_one_of(&self, names: &str) -> bool {
        self.foreground.any_of(names).is_some() || (self.is_far() && self.launched_one_of(names))
    }

    /// Whether tmux or screen is known to be what fills the screen.
    pub fn is_multiplexer(&self) -> bool {
        self.has_one_of(MULTIPLEXERS)
    }

    pub fn classify(&self) -> Option<Classification> {
        let line = self.caret.before.as_str();
        let local_pager = !self.line_mode() && self.foreground.any_of(PAGERS).is_some();
        if self.caret.full_screen {
            // vim's command line is a `:` too.
            let pager = local_pager || (self.is_far() && text::is_pager(line) && line != ":");
            let class = if pager { Class::Pager } else { Class::FullScreen };
            return class.read().map(|classified| Classification { by_text: false, ..classified });
        }
        if local_pager && !self.caret.is_blank() && (text::is_pager(line) || !self.is_busy()) {
            return Class::Pager.shown();
        }
        if self.is_busy() {
            return None;
        }
        let reading = !self.is_far() && self.foreground.waiting == Waiting::Reading;
        if text::is_more(line) {
            return Class::More.shown().map(|classified| Classification { by_text: !reading, ..classified });
        }
        let local_shell = self.local_shell();
        let prompt = if self.caret.ends_line() { self.prompt(local_shell) } else { None };
        let hidden = self.tty.is_some_and(|tty| self.line_mode() && !tty.echo);
        match prompt {
            Some(class) if reading || self.pastes || local_shell.is_some() => class.shown(),
            Some(class) => class.read(),
            None if hidden && (reading || !self.caret.is_blank()) => Class::Password.shown(),
            None if !self.line_mode() && is_password(line) => Class::Password.read(),
            None if (!self.line_mode() && text::is_pager(line)) || text::is_gdb_pager(line) => Class::Pager.read(),
            None if self.caret.in_place && !self.line_mode() => {
                Class::FullScreen.read().map(|seen| Classification { by_text: false, ..seen })
            }
            None if reading && self.caret.is_blank() => {
                Class::Question.read().map(|seen| Classification { by_text: false, ..seen })
            }
            None if reading => Class::Question.shown(),
            None if text::is_question(line) => Class::Question.read(),
            None if text::ends_like_a_question(line) => Class::Question.suspected(),
            // Only a line editor asks for bracketed paste.
            None if self.pastes && !self.caret.is_blank() && self.caret.ends_line() => {
                Class::Prompt(Program::Unknown).read()
            }
            None if !self.line_mode() && text::offers_a_default(line) => Class::Question.suspected(),
            None if text::ends_like_a_prompt(line) && !line.trim_end().contains(' ') => {
                Class::Prompt(Program::Unknown).suspected()
            }
            None => None,
        }
    }

    /// Whose prompt the line is, if it is one for sure.
    fn prompt(&self, local_shell: Option<Kind>) -> Option<Class> {
        let line = self.caret.before.as_str();
        let ends_well = text::ends_like_a_prompt(line);
        let is_repl = self.has_one_of(REPLS);
        let is_dialect = local_shell.and_then(Kind::dialect).is_some();
        let local_shell = local_shell.filter(|_| !(is_dialect && text::is_windows_prompt(line)));
        if text::is_continuation(line) && !((is_repl || is_dialect || self.is_no_shell) && line == "> ") {
            return Some(Class::Continuation);
        }
        // On macOS a shell can't be seen to be waiting for a REPL that its start-up file runs.
        if let Some(kind) = local_shell.filter(|_| !(is_repl && (line == "> " || text::is_repl_prompt(line)))) {
            // The other shells edit their lines in raw mode, so in line mode this is `read` asking.
            let edits = !self.line_mode() || kind == Kind::Sh || text::is_shell_prompt(line);
            let asks = text::is_question(line) || text::ends_like_a_question(line) || self.caret.is_blank();
            let editing = self.pastes || (self.may_paste && !self.line_mode() && line.ends_with(' '));
            return ((ends_well && edits) || (editing && !asks)).then_some(Class::Prompt(Program::Shell));
        }
        if self.is_no_shell
            || text::is_repl_prompt(line)
            || text::is_windows_prompt(line)
            || (is_repl && ends_well && !text::is_shell_prompt(line))
        {
            return Some(Class::Prompt(Program::Other));
        }
        let may_be_far = self.may_be_far();
        let plainly = text::is_shell_prompt(line)
            || Dialect::at(line).is_some()
            || (self.pastes && Dialect::is_prompt(line))
            // A FortiGate's `fw1 (policy) $ ` is also a shell's with its folder and branch.
            || (line.ends_with("$ ") && (self.pastes || (!self.running && best_fit(line).is_none())));
        if may_be_far && (plainly || (ends_well && self.launched_a_shell())) {
            return Some(Class::Prompt(Program::Shell));
        }
        let waits = self.foreground.waiting == Waiting::Reading || !self.line_mode();
        (ends_well && !may_be_far && waits).then_some(Class::Prompt(Program::Other))
    }
}

#[cfg(test)]
mod tests;
