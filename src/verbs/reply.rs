//! The shape of a result: the terminal's text, then one line `[STATUS; note; note]`.

use std::fmt;

use serde::Serialize;

use super::note::Note;
use crate::model::{Code, End, Error, Message, Name, Result};

/// Why a call returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok,
    Matched,
    Idle,
    Timeout,
    Exit(i32),
    Prompt,
    /// A prompt is back, but the command may not have run to its end.
    CutOff,
    Running,
    NeedsInput,
    SyntaxError,
    Suspended,
    Ended(End),
    /// The person has written.
    Message,
    /// Of several sessions, not all went well.
    Partial {
        refused: bool,
        unfinished: bool,
    },
}

impl Status {
    /// Its first word.
    pub fn word(self) -> String {
        self.to_string().split([' ', ';']).next().unwrap_or_default().into()
    }

    /// The code of the command, or of the session's own program.
    pub fn exit_code(self) -> Option<i32> {
        match self {
            Self::Exit(code) => Some(code),
            Self::Ended(end) => end.exit_code,
            _ => None,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ok => f.write_str("ok"),
            Self::Matched => f.write_str("matched"),
            Self::Idle => f.write_str("idle"),
            Self::Timeout => f.write_str("timeout"),
            Self::Exit(code) => write!(f, "exit {code}"),
            Self::Prompt | Self::CutOff => f.write_str("prompt"),
            Self::Running => f.write_str("running"),
            Self::NeedsInput => f.write_str("needs_input"),
            Self::SyntaxError => f.write_str("syntax_error"),
            Self::Partial { .. } => f.write_str("partial"),
            Self::Message => f.write_str("message"),
            Self::Suspended => f.write_str("suspended"),
            Self::Ended(End { exit_code: Some(code) }) => write!(f, "ended {code}"),
            Self::Ended(End { exit_code: None }) => f.write_str("ended; its program's status is unknown"),
        }
    }
}

/// A message of the person's, as an agent gets it.
#[derive(Debug, Serialize)]
pub struct Received {
    pub session: Name,
    #[serde(flatten)]
    pub message: Message,
}

impl Received {
    pub fn all(session: &Name, messages: Vec<Message>) -> Vec<Self> {
        messages.into_iter().map(|message| Self { session: session.clone(), message }).collect()
    }
}

/// A verb's result.
#[derive(Debug)]
pub enum Reply {
    Json(serde_json::Value),
    /// A dialect's: text without a status, and an error in its own shape.
    Plain(String),
    Failure(serde_json::Value),
    /// What a `talk` has waited for.
    Messages(Vec<Received>, Vec<Note>),
    /// Each line of `text` ends with a newline.
    Text {
        text: String,
        status: Status,
        notes: Vec<Note>,
        /// The session that the call has started.
        session: Option<Name>,
        /// Of several sessions, each result with those that had it.
        groups: Vec<serde_json::Value>,
        /// A picture of the screen.
        png: Option<Vec<u8>>,
    },
}

impl Reply {
    /// The result for a request that the person has yet to answer. Any other error stays one.
    pub fn for_approval(error: Error) -> Result<Self> {
        if error.code != Code::Approval {
            return Err(error);
        }
        let next = "don't repeat it: call read with a wait, or run without command";
        Ok(Self::text(String::new(), Status::NeedsInput, vec!["approval".into(), error.message.into(), next.into()]))
    }

    pub fn png(&self) -> Option<&[u8]> {
        if let Self::Text { png, .. } = self { png.as_deref() } else { None }
    }

    pub fn text(text: String, status: Status, notes: Vec<Note>) -> Self {
        Self::Text { text, status, notes, session: None, groups: Vec::new(), png: None }
    }
}

/// A result's last line.
pub fn status_line(status: Status, notes: &[Note]) -> String {
    notes.iter().fold(format!("[{status}"), |line, note| format!("{line}; {note}")) + "]"
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Json(value) | Self::Failure(value) => value.fmt(f),
            Self::Messages(_, notes) => f.write_str(&status_line(Status::Message, notes)),
            Self::Plain(text) => f.write_str(text),
            Self::Text { text, status, notes, .. } => write!(f, "{text}{}", status_line(*status, notes)),
        }
    }
}
