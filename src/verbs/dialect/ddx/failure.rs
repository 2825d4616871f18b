//! ddx-term-mcp's errors.

use serde_json::{Value, json};

use crate::model::{Code, Error, Result};
use crate::verbs::dialect::definition::explained;
use crate::verbs::reply::Reply;

pub const SESSION_NOT_FOUND: &str = "SESSION_NOT_FOUND";
pub const TERMINAL_NOT_FOUND: &str = "TERMINAL_NOT_FOUND";
pub const TERMINAL_PROTECTED: &str = "TERMINAL_PROTECTED";
pub const MAX_TERMINALS: &str = "MAX_TERMINALS";
pub const PID_NOT_IN_TERMINAL: &str = "PID_NOT_IN_TERMINAL";
pub const COMMAND_DENIED: &str = "COMMAND_DENIED";
pub const INVALID_REGEX: &str = "INVALID_REGEX";
pub const TMUX_ERROR: &str = "TMUX_ERROR";

/// An error, with one of those codes.
pub struct Failure(pub &'static str, pub String);

pub type Outcome<T> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error.code {
            Code::NoSession | Code::Ended => TERMINAL_NOT_FOUND,
            Code::Unreachable | Code::Failed | Code::Unsupported | Code::CannotStart | Code::NameTaken => TMUX_ERROR,
            _ => COMMAND_DENIED,
        };
        Self(code, explained(error, "term_wait_for").to_string())
    }
}

impl Failure {
    pub fn json(self) -> Value {
        json!({"code": self.0, "message": self.1, "retriable": self.0 == TMUX_ERROR})
    }
}

pub async fn answer(work: impl Future<Output = Outcome<Value>>) -> Result<Reply> {
    Ok(work.await.map_or_else(|failure| Reply::Failure(failure.json()), Reply::Json))
}
