//! The one error type: a stable code, and a sentence that says what to do next.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Whereabouts;

/// A result whose error can be shown to an agent or a person as it is.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something was refused or failed. Scripts match on these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    NoSession,
    NameTaken,
    Ended,
    Unreachable,
    Denied,
    Private,
    Declined,
    NoAnswer,
    Policy,
    /// The person has yet to answer. A tool reports it as `needs_input`.
    Approval,
    PersonTyping,
    PasswordPrompt,
    NotReady,
    Busy,
    Changed,
    TooLarge,
    BadArgument,
    Unsupported,
    /// The command of a new session could not be started.
    CannotStart,
    /// A fault of the system or of pairtty.
    Failed,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What happened, and what to do next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// For `changed`: the terminal as the message describes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub here: Option<Box<Whereabouts>>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), here: None }
    }

    pub fn bad_argument(message: impl Into<String>) -> Self {
        Self::new(Code::BadArgument, message)
    }

    /// The refusal while the person has stopped all agents.
    pub fn stopped() -> Self {
        let message = "the person has stopped all agents, in every session; stop, and ask them what they want. You can \
                       still read";
        Self::new(Code::Denied, message)
    }

    /// Its sentence, and the lines of the terminal that may follow that.
    pub fn parts(&self) -> (&str, &str) {
        self.message.split_once('\n').unwrap_or((&self.message, ""))
    }

    /// A fault of the system met while trying to `act`, as in "open the log".
    pub fn failed(act: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(Code::Failed, format!("cannot {act}: {cause}"))
    }
}
