//! Decides whether an agent's input may be written. It is pure: the host asks and writes under one
//! lock. `rules` rules on a command line, by the person's rules and the judge, and `agent_line` on one that is typed in pieces;
//! `viewer` judges keys for a pager or a full-screen program; `request` is what the person is shown to approve. `line_limits` says
//! whether the bytes would arrive as they were sent, `echoed` and `prompt_echo` whether they have, `drafts` whether someone has an unfinished
//! line (`screen_drafts`, where the person's keys can't be seen), and `place` whether the terminal is still where a reader left
//! it. `prefix` picks the person's commands out of their keys, and `help` explains those. `conversation` lays out messages.

mod agent_line;
mod conversation;
mod drafts;
mod echoed;
mod help;
mod line_limits;
mod place;
mod prefix;
mod prompt_echo;
mod request;
mod rules;
mod screen_drafts;
pub mod viewer;

pub use agent_line::{AgentLine, Listener, Typing};
pub use conversation::{conversation_page, editor_row, receipt, talk_notice};
pub use drafts::{Drafts, EmptyPrompt};
pub use echoed::{Echoed, echoed};
pub use help::{brief_help, help};
pub use line_limits::Receiver;
pub use place::{Change, Gone, KeyHistory};
pub use prefix::{Answer, Command, Prefix};
pub use prompt_echo::TypedLine;
pub use request::Request;
pub use rules::Ruling;
pub use screen_drafts::ScreenDrafts;

use crate::model::{Code, Error, Mode, Name, Result};

/// One session's gate.
#[derive(Clone, Debug)]
pub struct Gate {
    /// The tightest of these that is on gives the mode, so turning it off goes back to the mode before.
    guards: bool,
    reviews: bool,
    asks: bool,
    denies: bool,
    private: bool,
    /// Whether the person has stopped all agents. It counts as `deny`, and leaves the session's own mode beneath.
    pub stopped: bool,
    /// The mode of the session that this one is beside, which it is never looser than.
    pub floor: Mode,
    suspended: bool,
    ended: bool,
    line: line_limits::LineLength,
    pub inner: Option<Inner>,
}

/// A session that is shown in this one's terminal, by the process `pid`.
#[derive(Clone, Debug)]
pub struct Inner {
    pub pid: u32,
    pub name: Option<Name>,
    /// Whether it reads the person's keys, and so the prefix is its own.
    pub has_keys: bool,
}

impl Gate {
    pub fn new(mode: Mode) -> Self {
        let (asks, denies, private) = (mode == Mode::Ask, mode == Mode::Deny, mode == Mode::Private);
        Self {
            guards: mode != Mode::Allow,
            reviews: mode == Mode::Review,
            asks,
            denies,
            private,
            stopped: false,
            floor: Mode::Allow,
            suspended: false,
            ended: false,
            line: line_limits::LineLength::default(),
            inner: None,
        }
    }

    pub fn mode(&self) -> Mode {
        if self.private { Mode::Private } else { self.mode_beneath().max(self.floor) }
    }

    /// The mode, apart from `private`.
    pub fn mode_beneath(&self) -> Mode {
        if self.stopped { Mode::Deny } else { self.own_mode().max(self.floor.min(Mode::Deny)) }
    }

    fn own_mode(&self) -> Mode {
        let levels = [
            (self.denies, Mode::Deny),
            (self.asks, Mode::Ask),
            (self.reviews, Mode::Review),
            (self.guards, Mode::Guard),
        ];
        levels.into_iter().find(|(is_on, _)| *is_on).map_or(Mode::Allow, |(_, mode)| mode)
    }

    /// The person's key for `mode`. Only its own key ends `private`, and that of `guard` never leads to `allow`. Any
    /// but that of `private` ends a stop.
    pub fn toggle(&mut self, mode: Mode) {
        let is_on = match mode {
            Mode::Private => self.private,
            Mode::Deny => self.denies || self.stopped,
            _ => self.mode_beneath() == mode,
        };
        self.stopped &= mode == Mode::Private;
        self.switch(mode, is_on);
    }

    /// Turns `mode` off if it `is_on`, and otherwise on.
    fn switch(&mut self, mode: Mode, is_on: bool) {
        match mode {
            Mode::Private => self.private = !is_on,
            Mode::Deny => self.denies = !is_on,
            Mode::Ask => (self.denies, self.asks) = (false, !is_on),
            Mode::Review => (self.denies, self.asks, self.reviews) = (false, false, !is_on),
            Mode::Guard | Mode::Allow => {
                (self.denies, self.asks, self.reviews, self.guards) =
                    (false, false, false, is_on || mode == Mode::Guard);
            }
        }
    }

    /// Switches to `mode`, unless that would loosen it.
    pub fn tighten(&mut self, mode: Mode) -> Result<()> {
        let now = self.mode();
        if mode < now {
            let message = format!("its mode is {now}, and only the person's keys in its terminal can loosen that");
            return Err(Error::new(Code::Denied, message));
        }
        if mode > self.own_mode() {
            self.switch(mode, false);
        }
        Ok(())
    }

    pub fn take_mode(&mut self, other: &Self) {
        (self.guards, self.reviews, self.asks) = (other.guards, other.reviews, other.asks);
        (self.denies, self.private, self.stopped) = (other.denies, other.private, other.stopped);
    }

    /// Follows a mode that is kept elsewhere.
    pub fn set(&mut self, mode: Mode) {
        self.private = mode == Mode::Private;
        if !self.private && self.mode_beneath() != mode {
            self.toggle(mode);
        }
    }

    /// Whether agents may see nothing.
    pub fn is_hidden(&self) -> bool {
        self.mode() == Mode::Private || self.inner.is_some()
    }

    /// The refusal for whatever an agent does then.
    pub fn hidden(&self) -> Error {
        let message = match self.inner.as_ref().filter(|_| self.mode() != Mode::Private).map(|inner| &inner.name) {
            Some(Some(name)) => format!("this terminal is showing the session {name}; use that one"),
            Some(None) => {
                "this terminal is showing another session, which list_sessions has unless it is on standby".into()
            }
            None => "the person has made this session private; wait until they say that it no longer is".into(),
        };
        Error::new(Code::Private, message)
    }

    pub fn suspended(&self) -> bool {
        self.suspended
    }

    pub fn set_suspended(&mut self, suspended: bool) {
        self.suspended = suspended;
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    pub fn end(&mut self) {
        self.ended = true;
    }

    /// Whether an agent may act at all, and in what mode.
    pub fn admit(&self) -> Result<Mode> {
        self.admit_up_to(Mode::Ask).map(|()| self.mode())
    }

    /// Whether input that was judged fit for the mode `granted` may be written. It is asked before every write.
    pub fn admit_up_to(&self, granted: Mode) -> Result<()> {
        if self.ended {
            Err(Error::new(Code::Ended, "the session has ended; read still gives its output"))
        } else if self.is_hidden() {
            Err(self.hidden())
        } else if self.stopped {
            Err(Error::stopped())
        } else if self.mode() == Mode::Deny {
            Err(Error::new(
                Code::Denied,
                "the person has turned agent input off; you can still read, and ask them to turn it on",
            ))
        } else if self.mode() > granted {
            Err(Error::new(
                Code::Denied,
                format!("the person has just switched to mode {}; read, and send what is left", self.mode()),
            ))
        } else if self.suspended {
            // The input would wait in the pty, and run when nobody expects it.
            Err(Error::new(Code::NotReady, "the person has suspended this session; ask them to resume it with fg"))
        } else {
            Ok(())
        }
    }

    /// Whether all of `text` would reach `receiver` as it is.
    pub fn check_intact(&self, text: &str, receiver: &Receiver<'_>) -> Result<()> {
        self.line.check(text.as_bytes(), receiver)
    }

    /// Follows what was written, by anyone.
    pub fn wrote(&mut self, bytes: &[u8]) {
        self.line.advance(bytes);
    }
}
