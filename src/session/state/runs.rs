//! What is kept of each run, and what runs have learned of the prompts.

use std::collections::VecDeque;
use std::sync::Arc;

use super::panes::View;
use crate::model::{Facts, LineNo, Login, Mode, Outcome, Span, Whereabouts};
use crate::profile::{Profiles, name};
use crate::shell::repl::Learned;
use crate::shell::repl::lines::Lines;
use crate::shell::{Kind, Nonce, text};
use crate::term::Live;

/// How many prompts' ways are remembered.
const PROMPTS: usize = 16;

/// No more lines of a statement are kept than fill so much.
const STATEMENT_BYTES: usize = 4 << 10;

/// How a run's end is known.
#[derive(Clone, Debug)]
pub enum Way {
    /// By the marks of a shell that had these options.
    Hooked { quoted: bool, options: String },
    /// By visible lines, on a screen that had `before` above the cursor.
    Markers { nonce: Nonce, kind: Kind, before: Vec<String> },
    /// By the report or the marker of a shell in a multiplexer.
    Pane(PaneRun),
    /// By the prompt, which is a `shell`'s if hooks are forbidden. `echo` is the command, where the
    /// program breaks that into lines of its own.
    Prompt { learned: Learned, shell: bool, echo: Option<Arc<str>> },
}

impl Way {
    /// Whether the output is read from the transcript, and not off the screen.
    pub fn is_in_transcript(&self) -> bool {
        !matches!(self, Self::Pane(PaneRun { is_recorded: false, .. }))
    }
}

/// One run in a pane.
#[derive(Clone, Debug)]
pub struct PaneRun {
    pub nonce: Nonce,
    pub kind: Kind,
    /// Its prompt's last row, and the lines that the pane shows in place of a first marker.
    pub prompt: String,
    pub shown: Option<Vec<String>>,
    /// The view in which it was typed.
    pub view: View,
    /// Whether its output has gone into the transcript.
    pub is_recorded: bool,
}

/// One run.
#[derive(Clone, Debug)]
pub struct RunState {
    /// Its command's id.
    pub id: u64,
    pub reader: String,
    pub way: Way,
    pub facts: Facts,
    /// The tightest mode in which its further lines may be typed.
    pub granted: Mode,
    /// The lines that are yet to be typed, each with its number. They are typed only while the call that
    /// gave them is waiting.
    pub lines: Lines,
    pub attended: bool,
    pub script: Script,
    /// The screen's part of the output, as it was when that ended.
    pub output: Option<Live>,
    /// Set by the supervisor once there is nothing left to do.
    pub outcome: Option<Outcome>,
    /// Where it ran, and once it has ended, where the next will.
    pub typed_at: Whereabouts,
    pub here: Whereabouts,
}

impl RunState {
    /// Notes that the next line, which has this `number`, has been typed. Its call may have given it up meanwhile.
    pub fn take_line(&mut self, number: u64) {
        if self.lines.pop_front().is_none() {
            self.lines = std::mem::take(&mut self.script.dropped);
            self.lines.drain(..usize::from(self.lines.front().is_some_and(|(next, _)| *next == number)));
            self.facts.unsent = None;
            drop_lines(self);
        }
    }
}

/// What has been entered of a run at a prompt.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub is_several: bool,
    /// The last line that was entered, and its number.
    pub line: String,
    pub number: u64,
    /// The start of the statement that is being entered, and the number of its first line.
    pub statement: String,
    pub statement_from: u64,
    /// Whether a statement has begun a transaction, and none has ended that.
    pub has_begun: bool,
    /// The line that has asked for help and is yet to be erased, with its number.
    pub asks_help: Option<(u64, String)>,
    /// The lines that have been given up.
    pub dropped: Lines,
}

impl Script {
    pub fn add(&mut self, number: u64, line: &str) {
        if self.statement.is_empty() {
            self.statement_from = number;
        }
        (self.number, self.line) = (number, line.into());
        if self.statement.len() < STATEMENT_BYTES {
            self.statement.extend([line, "\n"]);
        }
    }

    /// Follows the statement, now that its prompt is back. If it hasn't `succeeded`, any part of it may not have run.
    pub fn end_statement(&mut self, profiles: &Profiles, succeeded: bool) {
        for part in std::mem::take(&mut self.statement).split(';') {
            let part = part.lines().filter(|line| !line.trim_start().starts_with("--")).collect::<Vec<_>>().join(" ");
            self.has_begun &= !(succeeded && profiles.any(|profile| profile.end.matches(&part)));
            self.has_begun |= profiles.any(|profile| profile.begin.matches(&part));
        }
    }
}

/// What a prompt without marks has turned out to be.
#[derive(Clone, Debug)]
pub enum Known {
    Shell,
    /// A shell whose marks don't get through.
    Unhookable,
    /// Not a shell. The agent may have given a pattern for its prompts.
    Other(Option<regex::Regex>),
}

/// What runs have learned about this session.
#[derive(Debug, Default)]
pub struct Memory {
    prompts: VecDeque<(String, Known)>,
    pub visible: Option<Visible>,
    /// What the lines above a prompt have told of its profiles, by its line, its text and the number that have it.
    pub searched: Option<((LineNo, String, usize), Option<Profiles>)>,
}

/// The shell in which a run with visible markers has ended. It needs no new probe while the count of
/// entered lines and the screen stay as they were then.
#[derive(Debug)]
pub struct Visible {
    pub kind: Kind,
    pub login: Login,
    pub entered: u64,
    pub screen: Vec<String>,
}

impl Memory {
    pub fn of(&self, prompt: &str) -> Option<&Known> {
        let key = text::without_counters(prompt);
        // What is no shell is none in its other modes either.
        let is_mode = |(known, way): &&(String, Known)| {
            let Known::Other(pattern) = way else { return false };
            let fits = pattern.is_some() && Learned::new(known, pattern.clone()).find(prompt, false).is_some();
            let is_shells = text::is_shell_prompt(prompt);
            (fits && !is_shells) || (name::is_other_mode(known, prompt) && (!is_shells || text::is_shell_prompt(known)))
        };
        let same = self.prompts.iter().find(|(known, _)| *known == key);
        same.or_else(|| self.prompts.iter().find(is_mode)).map(|(_, known)| known)
    }

    pub fn learn(&mut self, prompt: &str, known: Known) {
        let key = text::without_counters(prompt);
        self.prompts.retain(|(other, _)| *other != key);
        self.prompts.truncate(PROMPTS - 1);
        self.prompts.push_front((key, known));
    }
}

/// Gives up the lines that are yet to be typed, and notes which they are.
pub fn drop_lines(run: &mut RunState) {
    let mut lines = run.lines.iter().filter(|(_, line)| !line.trim().is_empty());
    if let Some((first, text)) = lines.next() {
        let last = lines.next_back().map_or(first, |(last, _)| last);
        run.facts.unsent = Some((Span { first: LineNo(*first), last: LineNo(*last) }, text.clone()));
    }
    if !run.lines.is_empty() {
        run.script.dropped = std::mem::take(&mut run.lines);
    }
}
