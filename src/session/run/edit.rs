//! A command that the person has taken to edit. Whatever they then run at that prompt becomes the run.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::model::{Caret, Code, Error, Facts, Mode, Result, Started, Whereabouts, Who};
use crate::session::input::typing::taken;
use crate::session::observe::situation::Situation;
use crate::session::owner::Session;
use crate::session::state::runs::{RunState, Way};
use crate::session::state::screen::SessionState;
use crate::shell::{Command, Kind, Phase};
use crate::term::Emulator;

/// Who holds the line can change with time alone, which gives no signal.
const LOOK: Duration = Duration::from_millis(200);

/// A command that is on the person's prompt.
pub struct Offered {
    pub way: Way,
    pub here: Whereabouts,
    pub prompt: Caret,
    /// How many times the person had pressed Ctrl-C.
    pub interrupts: u64,
}

impl Offered {
    /// Where the person's keys are not seen: whether the screen shows that the line was run or was given up.
    fn seen_to_run(&self, emulator: &Emulator) -> Option<bool> {
        let (caret, live) = (emulator.caret(), emulator.live());
        let is_back = caret.line > self.prompt.line && caret.before == self.prompt.before;
        let line = |after: u64| {
            let at = (self.prompt.line.0 + after).checked_sub(live.first.0)?;
            live.lines.get(at as usize).map(|line| line.trim_end())
        };
        let is_cancelled = line(0).is_some_and(|line| line.ends_with("^C") || line == self.prompt.before.trim_end())
            || line(1) == Some("KeyboardInterrupt");
        (is_back || caret.line > self.prompt.line + 1).then_some(!is_cancelled)
    }

    /// The command that the person has entered there, once it is sure to run.
    fn entered(&self, session: &Session) -> Option<u64> {
        let SessionState { shells, emulator, .. } = &mut *session.state();
        let tracker = &mut shells.tracker;
        if let Way::Prompt { .. } = self.way {
            let is_entered = match shells.screen_drafts {
                Some(_) => self.seen_to_run(emulator) == Some(true),
                None => shells.key_history.count() > self.here.entered,
            };
            let id = is_entered.then(|| tracker.begin_unmarked(Who::Person, "", &self.prompt))?;
            tracker.command_mut(id)?.text = None;
            return Some(id);
        }
        // sh has no mark for a command's start.
        let is_entered = tracker.shell().is_some_and(|shell| shell.kind == Kind::Sh && shell.phase == Phase::Entered);
        let runs = |command: &&Command| command.started || command.outcome.is_some() || is_entered;
        tracker.commands().find(|command| command.id > self.here.command).filter(runs).map(|command| command.id)
    }

    /// Waits for the person to run it or to drop it.
    pub async fn adopt(self, session: &Session, reader: &str) -> Result<Started> {
        let (deadline, mut changes) = (Instant::now() + session.ask_timeout, session.changes());
        let id = loop {
            session.catch_up();
            changes.mark_unchanged();
            // A line that is only erased may be typed anew.
            let is_left = {
                let SessionState { shells, emulator, .. } = &*session.state();
                match shells.screen_drafts {
                    Some(_) => self.seen_to_run(emulator).is_some() && emulator.caret().before == self.prompt.before,
                    None => shells.interrupts > self.interrupts || shells.key_history.count() > self.here.entered,
                }
            };
            let is_dropped = is_left && Situation::of(session).holder != Some(Who::Person);
            if !self.way.is_in_transcript() || session.output.is_hidden() || Instant::now() > deadline {
                return Err(taken());
            } else if let Some(id) = self.entered(session) {
                break id;
            } else if is_dropped {
                return Err(Error::new(Code::Declined, "the person took it to edit, and then dropped it; nothing ran"));
            }
            let _ = tokio::time::timeout(LOOK, changes.changed()).await;
        };
        let shells = &mut session.state().shells;
        let here = Whereabouts { entered: shells.key_history.count(), command: id, running: true, ..self.here };
        shells.add_run(RunState {
            id,
            reader: reader.into(),
            // As for a quoted command, an unfinished line is not ours to cancel.
            way: if let Way::Hooked { options, .. } = self.way {
                Way::Hooked { quoted: true, options }
            } else {
                self.way
            },
            facts: Facts { edited: Some(String::new()), ..Facts::default() },
            granted: Mode::Ask,
            lines: VecDeque::new(),
            attended: false,
            script: Default::default(),
            output: None,
            outcome: None,
            typed_at: here.clone(),
            here: here.clone(),
        });
        Ok(Started::Typed { id, here, line: Some(self.prompt.line), person_ran: 0, result: None })
    }
}
