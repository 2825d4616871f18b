//! What a reader believes that its input will go to, and which calls have been refused for that.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Stamp, Ties, Whereabouts, stable_hash};

/// How many refused calls can still be repeated.
const REFUSALS: usize = 8;

/// Tells one call from another. It is short, since it is stored and the call's text may be a password.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallId(u32);

impl CallId {
    pub fn of(call: &impl Serialize) -> Self {
        Self(stable_hash(&serde_json::to_vec(call).unwrap_or_default()) as u32 & 0xff_ffff)
    }
}

/// A moment by the system's clock, which the command line's processes share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment(pub i64);

impl Moment {
    pub fn now() -> Self {
        Self(Timestamp::now().as_microsecond())
    }

    /// Whether it came before the call that was `made` then. One that is still ahead is from before the clock was set back.
    fn precedes(self, made: Self) -> bool {
        self < made || self > Self::now()
    }
}

/// The terminal as a result has shown it.
#[derive(Serialize, Deserialize)]
struct Shown {
    here: Whereabouts,
    at: Moment,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Belief {
    #[serde(flatten)]
    pub ties: Ties,
    /// The latest result, until a call is made that can have taken it into account, and whether it ends the refusals.
    shown: Option<(Shown, bool)>,
    refused: Vec<(CallId, Shown)>,
    /// The call that the person has yet to answer.
    pub asked: Option<CallId>,
    /// The files that it has read, the latest last, and its file call whose end it has yet to learn.
    pub files: Vec<Stamp>,
    pub file_job: Option<u64>,
}

impl Belief {
    /// Takes in what the reader had been shown when it `made` a call.
    pub fn begin(&mut self, made: Moment) {
        match self.shown.take_if(|(shown, _)| shown.at.precedes(made)) {
            Some((shown, true)) => self.accept(shown.here),
            Some((shown, false)) => self.ties.seen = Some(shown.here),
            None => {}
        }
    }

    fn accept(&mut self, here: Whereabouts) {
        // A command that is running may yet lead anywhere.
        let believed = here.is_at_prompt().then(|| here.clone());
        (self.ties, self.shown, self.refused) = (Ties { believed, seen: Some(here) }, None, Vec::new());
    }

    /// What the input `call` is tied to. Repeating a call whose refusal had been answered goes ahead where that said.
    pub fn ties(&mut self, call: CallId, made: Moment) -> Ties {
        if let Some(at) = self.refused.iter().position(|(refused, shown)| *refused == call && shown.at.precedes(made)) {
            let (_, shown) = self.refused.swap_remove(at);
            self.accept(shown.here);
        }
        let mut ties = self.ties.clone();
        if let Some((_, last)) = self.refused.last() {
            ties.seen.get_or_insert_with(|| last.here.clone()).refused = true;
        }
        ties
    }

    pub fn was_refused(&mut self, call: CallId, here: Whereabouts) {
        self.refused.retain(|(refused, _)| *refused != call);
        self.refused.drain(..self.refused.len().saturating_sub(REFUSALS - 1));
        self.refused.push((call, Shown { here, at: Moment::now() }));
        self.shown = None;
    }

    /// Notes a look that was `made` then, and has found `here`.
    pub fn looked(&mut self, here: Whereabouts, made: Moment) {
        match self.refused.last() {
            Some((_, refusal)) if refusal.at.precedes(made) => {
                self.shown = Some((Shown { here, at: Moment::now() }, true))
            }
            Some(_) => {}
            // Only a refusal makes sure that a lost connection is noticed.
            None if self.latest().is_some_and(|seen| seen.keys > here.keys || seen.has_lost_connection(&here)) => {}
            None => self.ran(here),
        }
    }

    fn latest(&self) -> Option<&Whereabouts> {
        self.shown.as_ref().map(|(shown, _)| &shown.here).or(self.ties.seen.as_ref())
    }

    /// Notes that a run's result shows the terminal as `here`.
    pub fn ran(&mut self, here: Whereabouts) {
        if self.refused.is_empty() {
            self.shown = Some((Shown { here, at: Moment::now() }, false));
        }
    }

    /// Notes that an input has gone to `here`.
    pub fn typed(&mut self, here: Whereabouts) {
        if self.refused.is_empty() {
            (self.ties.seen, self.shown) = (Some(here), None);
        }
    }
}
