//! Commands: the requests to run and to follow one, and what comes of it.

use serde::{Deserialize, Serialize};

use super::{Excerpt, Found, LineNo, Position, Span, Ties, Whereabouts};

/// How `run` is told to treat the prompt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Treat {
    #[default]
    Auto,
    Shell,
    Prompt,
}

/// A shell's process, and where it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Login {
    pub user: String,
    pub host: String,
    /// On its own machine; 0 if unknown.
    pub pid: u32,
    pub folder: String,
}

impl std::fmt::Display for Login {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}@{}:{}", self.user, self.host, self.folder)
    }
}

/// A request to type a command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub reader: String,
    pub command: String,
    #[serde(default)]
    pub treat: Treat,
    /// A regular expression for the prompt.
    pub prompt: Option<String>,
    #[serde(flatten)]
    pub ties: Ties,
    #[serde(flatten)]
    pub intent: super::Intent,
    pub timeout_ms: u64,
    pub result: Option<ResultWanted>,
}

/// Asks that the answer to [`Run`] hold the result too, if the command ends within `timeout_ms`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ResultWanted {
    pub whole_bytes: usize,
    pub cut_bytes: usize,
    pub cut_lines: Option<u64>,
    pub timeout_ms: u64,
}

/// The answer to [`Run`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Started {
    Typed {
        id: u64,
        here: Whereabouts,
        /// The line of the prompt, unless that is in a full-screen program.
        line: Option<LineNo>,
        /// How many commands the person has run since the reader's last.
        person_ran: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Box<Followed>>,
    },
    /// Nothing was typed, since the place is not the one believed.
    Moved {
        here: Whereabouts,
        last_lines: String,
        /// The refusal's own words, which come before those lines.
        why: Option<String>,
    },
}

/// What a program is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Want {
    Password,
    Question,
    Menu,
    Pager,
    FullScreen,
    NewPrompt,
}

/// One occasion on which a program waits for input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Need {
    pub want: Want,
    /// The cursor's line, and its text up to the cursor.
    pub line: LineNo,
    pub text: String,
    /// Whether it is judged by that text alone.
    pub by_text: bool,
    /// Whether a new prompt is one for the rest of a statement.
    pub continues: bool,
    /// Whether agents may type passwords in this session.
    #[serde(default)]
    pub agent_passwords: bool,
}

impl Need {
    /// Whether `self` is news to a reader that was `told` of another. A pager, an editor or a REPL
    /// stays the same one however many keys it gets.
    pub fn is_news(&self, told: Option<&Self>) -> bool {
        let asks = matches!(self.want, Want::Password | Want::Question | Want::Menu);
        told.is_none_or(|told| told.want != self.want || (asks && (told.line, &told.text) != (self.line, &self.text)))
    }
}

/// How a command ended, or why it can't go on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The shell reported this code.
    Exit(i32),
    /// The program that it was typed to has gone, and the shell outside reported this code for that.
    Left(i32),
    /// This prompt is back, and no code is known.
    Prompt(String),
    SyntaxError,
    Suspended,
    Needs(Need),
}

/// Why a run at a prompt went no further than the line with this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    /// Its output has an error, or couldn't all be searched for one.
    Error(u64),
    Unread(u64),
    /// It has asked for help, or would have, or its echo differed. It was not entered.
    Help(u64),
    HelpKey(u64),
    Echo(u64),
}

/// What a run has left open at a prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Open {
    Configuration,
    Transaction,
    FailedTransaction,
    /// A transaction that no prompt shows, by the statements that were entered.
    Begun,
}

/// What else the agent should know of a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    /// It ran in a subshell, to spare the login.
    pub subshell: bool,
    /// The shell options that it turned on, of `e` and `u`, and whether they are off again.
    pub turned_on: String,
    pub turned_off: bool,
    pub person_typed: bool,
    pub person_interrupted: bool,
    /// That was by stopping all agents, who still are.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    /// A pager or a full-screen program showed some of the output.
    pub paged: bool,
    /// The output was read off a screen that no longer had its start.
    pub scrolled_off: bool,
    /// Its pane is not known to be on the screen.
    pub out_of_sight: bool,
    /// Its multiplexer has left the screen.
    pub detached: bool,
    /// The session was private for some of the time in which it printed.
    pub private: bool,
    /// Other output cut into the mark that had its exit code.
    pub code_lost: bool,
    /// The shell's word that it had taken the line never came, so it may or may not have run.
    pub unconfirmed: bool,
    /// The connection ended before the command did. `started` says that the shell had reported its start.
    pub cut_off: bool,
    pub started: bool,
    /// What the person ran, having taken the command to edit. Empty if its line is no longer kept.
    pub edited: Option<String>,
    /// The lines of the command, counted from 1, that were never typed, and the first of them.
    pub unsent: Option<(Span, String)>,
    pub halt: Option<Halt>,
    pub open: Option<Open>,
    /// The first line of the unfinished statement that was cancelled, if others had run before it.
    pub cancelled_from: Option<u64>,
    /// A line that was not entered could not be erased.
    #[serde(default)]
    pub text_left: bool,
    /// The program has announced that it reads text, with no prompt.
    #[serde(default)]
    pub reads_text: bool,
    /// A later run was typed before this one's end had been seen.
    #[serde(default)]
    pub given_up: bool,
}

/// A request to wait for a run, and to read its output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Follow {
    pub reader: String,
    /// None for the reader's last run, or for the session's if the reader has had none.
    pub id: Option<u64>,
    /// The reader's last run, as far as it knows.
    pub last: Option<u64>,
    /// A run, and what the reader has had of its output.
    pub had: Option<(u64, Position)>,
    pub told: Option<Need>,
    pub wait_for: Option<String>,
    pub whole_bytes: usize,
    pub cut_bytes: usize,
    pub cut_lines: Option<u64>,
    pub timeout_ms: u64,
}

/// The answer to [`Follow`]. With no outcome, no match and no end, its time ran out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Followed {
    pub id: u64,
    pub command: String,
    /// Whether this reader started it.
    pub own: bool,
    pub outcome: Option<Outcome>,
    pub finished: bool,
    pub found: Option<Found>,
    pub excerpt: Excerpt,
    /// Whether the excerpt's lines are the transcript's, and not a screen's.
    pub numbered: bool,
    /// Lines in which `wait_for` could not be sought.
    pub unsearched: Option<Span>,
    pub facts: Facts,
    /// Where the next command would run, once that is known.
    pub here: Option<Whereabouts>,
}

/// Which of a reader's own commands bear on a wait or a read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Own {
    pub reader: String,
    /// It has been told how this one ended, and all before it.
    #[serde(default)]
    pub ended: u64,
    pub told: Option<Need>,
    /// Whether the session's own program counts as its command, as it does while it spawns it.
    #[serde(default)]
    pub program: bool,
}

/// What became of a reader's own command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub id: u64,
    pub outcome: Outcome,
}

/// One command, as `status` shows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandInfo {
    /// None if its line is no longer kept.
    pub command: Option<String>,
    /// `person` or `agent`.
    pub by: String,
    pub exit_code: Option<i32>,
    pub running: bool,
    /// Its output, if it has any in the transcript.
    pub from_line: Option<LineNo>,
    pub to_line: Option<LineNo>,
}
