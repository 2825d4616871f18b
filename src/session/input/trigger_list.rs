//! The inputs that wait for a pattern, and the outcomes that are yet to be collected.

use std::cell::RefCell;
use std::collections::VecDeque;

use tokio::task::AbortHandle;

use crate::model::{Armed, Error, Who};

pub struct Trigger {
    pub who: Who,
    pub after: String,
    pub task: AbortHandle,
    pub outcome: Option<Armed>,
}

#[derive(Default)]
pub struct Triggers(pub(super) RefCell<VecDeque<Trigger>>);

impl Triggers {
    /// Withdraws every input that is still waiting.
    pub fn withdraw(&self, why: &Error) {
        for entry in self.0.borrow_mut().iter_mut().filter(|entry| entry.outcome.is_none()) {
            entry.task.abort();
            entry.outcome = Some(Armed { after: entry.after.clone(), matched: false, refused: Some(why.clone()) });
        }
    }

    /// What has become of the inputs of `reader`'s party since it last asked.
    pub fn collect(&self, reader: &str) -> Vec<Armed> {
        let (who, mut outcomes) = (Who::Agent(reader.into()), Vec::new());
        self.0.borrow_mut().retain_mut(|entry| {
            let outcome = entry.outcome.take_if(|_| entry.who.is_with(&who));
            outcome.map(|outcome| outcomes.push(outcome)).is_none()
        });
        outcomes
    }
}
