//! Decides whether an input would go elsewhere than its sender believes, and not by the sender's own doing.

use std::collections::VecDeque;
use std::time::Duration;

use crate::model::{Place, Recipient, Whereabouts, Who, timers};

/// How many parties are remembered. Only the latest few can matter: one other is enough.
const PARTIES: usize = 8;

/// The code of a command that Ctrl-C has ended. The others from 128 on mean that it was killed.
const INTERRUPTED: i32 = 130;
const KILLED: i32 = 128;

/// What one party last did.
#[derive(Debug)]
struct Party {
    who: Who,
    /// The numbers of its last line and of its last keys.
    line: u64,
    keys: u64,
    /// When it pressed those, unless they were a run's.
    at: Option<Duration>,
}

/// Who has pressed keys and entered lines, and in what order.
#[derive(Debug, Default)]
pub struct KeyHistory {
    entered: u64,
    keys: u64,
    leaves: u64,
    has_person_entered: bool,
    /// The latest first.
    parties: VecDeque<Party>,
}

/// The end of the program or shell that a reader was typing to, with its code and its time where those are known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gone {
    pub code: Option<i32>,
    pub at: Option<Duration>,
}

/// What is no longer as a reader believes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Connection,
    Place,
    Question,
    Program,
}

impl KeyHistory {
    /// How many lines have been entered.
    pub fn count(&self) -> u64 {
        self.entered
    }

    /// Whereabouts that have only the counts so far.
    pub fn counts(&self) -> Whereabouts {
        Whereabouts { entered: self.entered, keys: self.keys, leaves: self.leaves, ..Whereabouts::default() }
    }

    /// Follows any keys.
    pub fn press(&mut self, by: &Who, at: Option<Duration>) {
        self.keys += 1;
        let line = self.party(by).map_or(0, |party| party.line);
        self.parties.retain(|party| party.who != *by);
        self.parties.truncate(PARTIES - 1);
        self.parties.push_front(Party { who: by.clone(), line, keys: self.keys, at });
    }

    /// Follows a line, or Ctrl-D. `leaving` says that it asks to leave a shell or a REPL.
    pub fn enter(&mut self, by: &Who, leaving: bool) {
        self.press(by, None);
        self.entered += 1;
        self.has_person_entered |= *by == Who::Person;
        self.leaves += u64::from(leaving);
        self.parties[0].line = self.entered;
    }

    pub fn is_last_line_an_agents(&self) -> bool {
        self.parties.iter().any(|party| party.line == self.entered && party.line > 0 && party.who != Who::Person)
    }

    pub fn has_person_entered(&self) -> bool {
        self.has_person_entered
    }

    fn party(&self, who: &Who) -> Option<&Party> {
        self.parties.iter().find(|party| party.who == *who)
    }

    fn others<'a>(&'a self, reader: &'a Who) -> impl Iterator<Item = &'a Party> {
        self.parties.iter().filter(move |party| party.who != *reader)
    }

    fn has_acted(&self, reader: &Who, then: &Whereabouts) -> bool {
        then.running || self.party(reader).is_some_and(|party| party.keys > then.keys)
    }

    fn others_entered(&self, reader: &Who, then: &Whereabouts) -> bool {
        self.others(reader).any(|party| party.line > then.entered)
    }

    fn others_pressed(&self, reader: &Who, then: &Whereabouts) -> bool {
        self.others(reader).any(|party| party.keys > then.keys)
    }

    /// Whether another pane or window of a multiplexer may have come up, and not by the reader's own keys.
    fn has_switched(&self, reader: &Who, then: &Whereabouts, now: &Whereabouts) -> bool {
        let has_pressed = self.party(reader).is_some_and(|party| party.keys > then.keys);
        then.view.zip(now.view).is_some_and(|(then, now)| then != now)
            && (self.others_pressed(reader, then) || !has_pressed)
    }

    /// Whether `gone` is what the reader's last keys may have been meant to bring about.
    fn has_ended_it(&self, reader: &Who, then: &Whereabouts, gone: Gone) -> bool {
        let is_soon = self
            .party(reader)
            .and_then(|party| party.at)
            .is_some_and(|pressed| gone.at.is_none_or(|ended| ended.saturating_sub(pressed) <= timers::KEY_EFFECT));
        let is_orderly = gone.code.is_none_or(|code| match then.recipient {
            // A picker gives 1 if nothing fits, and psql 2 if it has lost its server.
            Recipient::Repl => [0, 1, INTERRUPTED].contains(&code),
            _ => code < KILLED || code == INTERRUPTED,
        });
        self.leaves > then.leaves || (is_soon && is_orderly && then.recipient != Recipient::Shell)
    }

    /// What would surprise a reader that last saw `then`, if its command were typed `now`.
    pub fn for_command(
        &self,
        reader: &Who,
        then: &Whereabouts,
        now: &Whereabouts,
        gone: Option<Gone>,
    ) -> Option<Change> {
        if then.has_lost_connection(now) {
            return Some(Change::Connection);
        } else if then.tty.is_none() && self.has_switched(reader, then, now) {
            // A shell that has named its tty is asked for that again.
            return Some(Change::Place);
        }
        let by_others = self.others_entered(reader, then);
        let has_moved = if then.is_at_prompt() {
            // Two machines can have one prompt.
            let is_same = then.has_same_place(now) && (gone.is_none() || matches!(then.place, Place::Shell(_)));
            let is_unasked = gone.is_some_and(|gone| !self.has_ended_it(reader, then, gone));
            !is_same && (by_others || !self.has_acted(reader, then) || is_unasked)
        } else {
            by_others && matches!(then.place, Place::Shell(_)) && !then.has_same_place(now)
        };
        has_moved.then_some(Change::Place)
    }

    /// The same for text or keys, which may be a command or an answer.
    pub fn for_keys(&self, reader: &Who, then: &Whereabouts, now: &Whereabouts, gone: Option<Gone>) -> Option<Change> {
        if then.has_lost_connection(now) {
            return Some(Change::Connection);
        } else if self.has_switched(reader, then, now) {
            return Some(Change::Place);
        } else if now.is_at_prompt() && (then.is_at_prompt() || then.recipient == Recipient::Unknown) {
            return self.for_command(reader, then, now, gone);
        }
        let (has_acted, others_pressed) = (self.has_acted(reader, then), self.others_pressed(reader, then));
        let is_same_program = gone.is_none()
            && !now.is_at_prompt()
            && (then.job, then.within, then.stay) == (now.job, now.within, now.stay);
        let is_own_doing =
            |by_others: bool| has_acted && !by_others && gone.is_none_or(|gone| self.has_ended_it(reader, then, gone));
        let (is_expected, change) = match then.recipient {
            Recipient::Question => {
                // A countdown or the start of an answer may be part of its line, but no further question.
                let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
                let is_answer = |rest: &str| !rest.trim_end().ends_with(['?', ':', ']', ')']);
                let is_same_text = now.text.strip_prefix(&then.text).is_some_and(is_answer)
                    || (!others_pressed && letters(&now.text) == letters(&then.text));
                let is_same = is_same_program
                    && (now.line, now.row) == (then.line, then.row)
                    && is_same_text
                    && !self.others_entered(reader, then);
                (is_same || is_own_doing(others_pressed), Change::Question)
            }
            // Someone else may have answered the question that the reader is waiting for.
            Recipient::Program | Recipient::Unknown if now.recipient == Recipient::Question && others_pressed => {
                (false, Change::Question)
            }
            Recipient::Program => (is_same_program || is_own_doing(others_pressed), Change::Program),
            Recipient::Unknown => (is_same_program || !self.others_entered(reader, then), Change::Program),
            Recipient::Shell | Recipient::Repl => {
                let by_others = self.others_entered(reader, then);
                // Output has taken the cursor off a prompt without marks, or text stands after it.
                let is_displaced = is_same_program
                    && self.entered == then.entered
                    && (now.recipient != Recipient::Question || now.text.starts_with(&then.text));
                (is_displaced || is_own_doing(by_others), Change::Program)
            }
        };
        (!is_expected).then_some(change)
    }
}

#[cfg(test)]
mod tests;
