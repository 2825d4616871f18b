//! Why an act hasn't gone ahead: it is refused, or the person must be asked.

use crate::gate::{Answer, Request};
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
    pub trust: Trust,
}

/// What each answer approves from then on.
#[derive(Default)]
pub struct Trust {
    /// For `Y`. None if the same text could mean something else.
    pub text: Option<String>,
    /// For `l`.
    pub alike: Vec<String>,
    /// For any approval: the full-screen program.
    pub program: Option<String>,
}

impl Trust {
    pub fn given_by(&self, answer: Answer) -> impl Iterator<Item = &String> {
        let text = self.text.iter().filter(move |_| answer == Answer::Always);
        text.chain(self.alike.iter().filter(move |_| answer == Answer::Alike)).chain(&self.program)
    }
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
