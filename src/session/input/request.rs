//! Why an act hasn't gone ahead: it is refused, or the person must be asked.

use crate::gate::Request;
use crate::model::{Code, Error, Login};

/// What the terminal was doing when the person was asked. An approval holds only for that.
#[derive(Clone, Debug, PartialEq)]
pub struct Context {
    pub job: Option<u32>,
    pub login: Option<Login>,
    pub command: Option<u64>,
    pub full_screen: bool,
    /// The prompt or question that was up, where only its text shows it.
    pub prompt: Option<String>,
}

/// What must be put to the person.
pub struct Question {
    pub request: Request,
    pub context: Context,
    /// What `Y` approves from then on. None if the same text could mean something else.
    pub key: Option<String>,
}

pub enum Stop {
    Refused(Error),
    Ask(Box<Question>),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl Stop {
    /// For where nobody can be asked.
    pub fn into_error(self) -> Error {
        match self {
            Self::Refused(error) => error,
            Self::Ask(_) => Error::new(Code::Denied, "it would now need the person's approval; arm it again"),
        }
    }
}
