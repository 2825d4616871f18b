//! What is kept of each run, and what runs have learned of the prompts.

use std::collections::VecDeque;
use std::sync::Arc;

use super::panes::View;
use crate::model::{Facts, LineNo, Login, Mode, Outcome, Span, Whereabouts};
use crate::shell::repl::Learned;
use crate::shell::{Kind, Nonce, text};
use crate::term::Live;

/// How many prompts' ways are remembered.
const PROMPTS: usize = 16;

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
    pub lines: VecDeque<(u64, String)>,
    pub attended: bool,
    /// The screen's part of the output, as it was when that ended.
    pub output: Option<Live>,
    /// Set by the supervisor once there is nothing left to do.
    pub outcome: Option<Outcome>,
    /// Where it ran, and once it has ended, where the next will.
    pub typed_at: Whereabouts,
    pub here: Whereabouts,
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
        let fits = |(known, way): &&(String, Known)| {
            *known == key
                || matches!(way, Known::Other(Some(pattern)) if Learned::new(known, Some(pattern.clone())).find(prompt, false).is_some() && !text::is_shell_prompt(prompt))
        };
        self.prompts.iter().find(fits).map(|(_, known)| known)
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
    if let Some(((first, text), (last, _))) = run.lines.front().zip(run.lines.back()) {
        run.facts.unsent = Some((Span { first: LineNo(*first), last: LineNo(*last) }, text.clone()));
    }
    run.lines.clear();
}
