//! What a terminal's input would go to. A reader keeps what it last saw, and sends that with each input.

use serde::{Deserialize, Serialize};

use super::{LineNo, Login};

/// What a command is typed to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Shell(Login),
    /// A program that is known only by its prompt, with any counter in it taken out. Empty if no prompt is up.
    Prompt(String),
}

impl Default for Place {
    fn default() -> Self {
        Self::Prompt(String::new())
    }
}

/// What would read a key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recipient {
    /// A shell at its prompt.
    #[default]
    Shell,
    /// A REPL or a device at its prompt.
    Repl,
    /// A question or a password prompt.
    Question,
    /// An editor, a pager, or a command that reads its terminal or has paused.
    Program,
    /// Output is flowing, and nothing is seen to wait for input.
    Unknown,
}

/// A terminal at one moment, as far as that decides what becomes of an input.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Whereabouts {
    /// The prompt that is up, or else the shell whose command has the terminal.
    pub place: Place,
    /// The command that leads there, such as an `ssh`, or that has the terminal.
    pub within: Option<u64>,
    /// The local job that has the terminal.
    pub job: Option<u32>,
    /// How many lines had been entered in the session, and its latest command.
    pub entered: u64,
    pub command: u64,
    /// Whether the reader's command was still running, and so could yet move it.
    pub running: bool,
    pub recipient: Recipient,
    /// The cursor's line, its row if a full-screen program is up, and its text up to the cursor without counters.
    pub line: LineNo,
    pub row: Option<LineNo>,
    pub text: String,
    /// The folder of a local shell that has no hook.
    pub folder: Option<String>,
    /// Which stay on the alternate screen this is.
    pub stay: Option<u64>,
    /// In a multiplexer: what changes when another pane or window is brought up, and the tty of a shell that has answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<(usize, usize, u64)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tty: Option<String>,
    /// How many times anyone had pressed keys, and how many lines had asked to leave a shell or a REPL.
    pub keys: u64,
    pub leaves: u64,
    /// The local job, if it leads to another machine, and the commands that are known to.
    pub connection: Option<u32>,
    pub hops: Vec<u64>,
    /// The last line on which a connection is known to have broken.
    pub broke: Option<LineNo>,
    /// Whether an input of this reader's has been refused since, and so its others are too.
    pub refused: bool,
}

impl Whereabouts {
    /// Whether a connection that was open then has ended by `now`, without anyone's having asked to leave it.
    pub fn has_lost_connection(&self, now: &Self) -> bool {
        let is_job_gone = self.connection.is_some() && self.connection != now.connection;
        let gone = self.hops.iter().filter(|hop| !now.hops.contains(hop)).count().max(is_job_gone.into()) as u64;
        let has_broken = now.broke.is_some_and(|line| line >= self.line) && now.broke != self.broke;
        // Between shells without marks, only ssh's last words tell of a further hop.
        let is_unmarked = self.connection.is_some() && matches!(self.place, Place::Prompt(_));
        gone > now.leaves.saturating_sub(self.leaves) || (has_broken && (gone > 0 || is_unmarked))
    }

    pub fn is_at_prompt(&self) -> bool {
        matches!(self.recipient, Recipient::Shell | Recipient::Repl)
    }

    /// Whether a command goes to the same machine, shell and folder `now`, as far as that can be told.
    pub fn has_same_place(&self, now: &Self) -> bool {
        match (&self.place, &now.place) {
            _ if self.folder.as_ref().zip(now.folder.as_ref()).is_some_and(|(then, now)| then != now) => false,
            _ if self.tty.as_ref().zip(now.tty.as_ref()).is_some_and(|(then, now)| then != now) => false,
            (Place::Shell(then), Place::Shell(now)) if (then.pid == 0) == (now.pid == 0) => then == now,
            (Place::Prompt(then), Place::Prompt(now)) if then == now => true,
            // The prompt after a run between visible markers may not have been drawn yet.
            (Place::Shell(then), Place::Prompt(_)) if then.pid == 0 && self.text.is_empty() => true,
            _ => self.text == now.text,
        }
    }
}

/// What an input is tied to. The host refuses it with `changed` if the terminal has moved on from either.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ties {
    /// Where the reader's last run has left it. It counts only for a run.
    pub believed: Option<Whereabouts>,
    /// What the reader last saw or typed to. Without it, that is the terminal as the call finds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<Whereabouts>,
}
