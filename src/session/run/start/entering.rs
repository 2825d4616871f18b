//! Records a run and gets its line to the terminal: through the shell's editor, or as keys with an Enter.

use std::time::Duration;

use tokio::time::Instant;

use super::Starter;
use crate::model::{Caret, Facts, LineNo, Result, Started, Whereabouts, Who, timers};
use crate::session::input::typing::{check_intact, put_on_prompt, taken};
use crate::session::owner::Session;
use crate::session::run::edit::Offered;
use crate::session::state::runs::{RunState, Way};
use crate::session::state::screen::SessionState;
use crate::session::turn::held::not_read;
use crate::session::turn::write::{keys_for, submit_line};
use crate::shell::dialect::powershell;
use crate::shell::{Kind, Plan, Shell, Tracker, submit, text};

/// How long PowerShell's hook may take over each byte of a line.
const READ_TIME: Duration = Duration::from_millis(2);

impl Starter<'_> {
    /// Records the run and hands its line to the editor. The editor's answer comes with the command's output.
    pub(super) async fn submit(&mut self, shell: &Shell, plan: Plan, way: Way, here: Whereabouts) -> Result<Started> {
        let (session, line) = (self.turn.session, plan.lines.concat());
        check_intact(session, &keys_for(&line, true), true)?;
        // Only the lines at the prompt are counted, to tell where the output starts.
        let plan =
            if submit::is_shown_ahead(shell.kind, &line) { Plan { lines: vec![String::new()], ..plan } } else { plan };
        let (id, caret, here) = self.record(&plan, way, here, Tracker::submit);
        let unfinished = Unfinished { session, id: Some(id) };
        self.authorization.typing(&self.situation);
        submit_line(&mut self.turn, shell, id, &line).await?;
        Ok(self.typed(unfinished, here, &caret))
    }

    /// Records the run and types `plan`.
    pub(super) async fn type_lines(
        &mut self,
        plan: Plan,
        way: Way,
        here: Whereabouts,
        must_start: bool,
    ) -> Result<Started> {
        let (session, pastes, hooked) =
            (self.turn.session, self.situation.evidence.pastes, matches!(way, Way::Hooked { .. }));
        if self.authorization.edits {
            put_on_prompt(&mut self.turn, &self.situation, &self.run.command).await?;
            let interrupts = session.state().shells.interrupts;
            self.offered = Some(Offered { way, here, prompt: self.situation.evidence.caret.clone(), interrupts });
            return Err(taken());
        }
        check_intact(session, &plan.lines.iter().map(|line| keys_for(line, pastes)).collect::<String>(), pastes)?;
        let begin = |tracker: &mut Tracker, who, command: &str, caret: &Caret| match hooked {
            true => tracker.begin(who, command, caret, must_start),
            false => tracker.begin_unmarked(who, command, caret),
        };
        // PowerShell's hook reads all but the first line by itself, and its editor must get none of them.
        let kind = match &way {
            Way::Markers { kind, .. } => Some(*kind),
            _ => self.situation.shell.as_ref().filter(|_| hooked).map(|shell| shell.kind),
        };
        let is_read_by_hook = kind == Some(Kind::Other(&powershell::DIALECT));
        let (id, caret, here) = self.record(&plan, way, here, begin);
        let unfinished = Unfinished { session, id: Some(id) };
        self.authorization.typing(&self.situation);
        let is_sh = hooked && self.situation.shell.as_ref().is_some_and(|shell| shell.kind == Kind::Sh);
        if is_sh && plan.lines.len() > 1 && self.turn.is_beyond_connection() {
            self.turn.write_continued(&plan.lines).await?;
            return Ok(self.typed(unfinished, here, &caret));
        }
        for (index, line) in plan.lines.iter().enumerate() {
            let mark = |state: &SessionState| match state.shells.tracker.shell().filter(|_| hooked) {
                Some(shell) => (shell.continuations, Caret::default()),
                None => (0, state.emulator.caret()),
            };
            let (before, last) = (mark(&session.state()), index + 1 == plan.lines.len());
            // The kernel may print within the echo, which then takes more lines.
            if last && self.turn.paced().is_some() {
                self.turn.write_all(line.as_bytes(), b"\x03").await?;
                session.catch_up();
                let line = session.state().emulator.caret().line;
                start_below(session, id, line);
                self.turn.write_all(b"\r", b"").await?;
            } else if last {
                self.turn.write_line(line, pastes, b"").await?;
            } else {
                self.turn.write_all(keys_for(line, pastes).as_bytes(), b"\x03").await?;
            }
            // Without its prompt the next line would be typed ahead, which a line editor may mangle.
            if !last {
                let prompted = |state: &SessionState| {
                    let now = mark(state);
                    let is_prompt = match is_read_by_hook {
                        true => now.1.line > before.1.line && now.1.before.trim_end() == ">>",
                        false => text::ends_like_a_prompt(&now.1.before) || now.1.before.ends_with("> "),
                    };
                    now != before && (hooked || is_prompt)
                };
                if !is_read_by_hook {
                    self.turn.wait_for_echo(prompted).await;
                } else if !self.turn.wait_up_to(timers::SHELL_ANSWER + READ_TIME * line.len() as u32, prompted).await {
                    self.turn.check_target().await?;
                    return Err(not_read());
                }
            }
        }
        Ok(self.typed(unfinished, here, &caret))
    }

    /// Records a run that is about to be typed, and gives its id, the cursor and its place.
    pub(super) fn record(
        &self,
        plan: &Plan,
        way: Way,
        here: Whereabouts,
        begin: impl FnOnce(&mut Tracker, Who, &str, &Caret) -> u64,
    ) -> (u64, Caret, Whereabouts) {
        let SessionState { shells, emulator, .. } = &mut *self.turn.session.state();
        let (caret, command) = (emulator.caret(), &self.run.command);
        let id = begin(&mut shells.tracker, self.who.clone(), command, &caret);
        let is_counted = !matches!(way, Way::Prompt { echo: Some(_), .. });
        if let Some(command) = shells.tracker.command_mut(id).filter(|_| is_counted) {
            command.from += plan.lines.iter().map(|line| line.matches('\n').count() as u64 + 1).sum::<u64>() - 1;
        }
        shells.key_history.enter(&self.who, text::leaves(command));
        // Its own line may be the one that leaves.
        let Whereabouts { entered, keys, .. } = shells.key_history.counts();
        // A connection that has ended since the turn began is still the one that the line is for.
        let Whereabouts { connection, hops, broke, .. } = self.turn.target.here.clone();
        let here = Whereabouts { entered, keys, connection, hops, broke, command: id, running: true, ..here };
        shells.add_run(RunState {
            id,
            reader: self.run.reader.clone(),
            way,
            facts: Facts { subshell: plan.subshell, ..Facts::default() },
            granted: self.turn.granted,
            lines: Default::default(),
            attended: false,
            script: Default::default(),
            output: None,
            outcome: None,
            typed_at: here.clone(),
            here: here.clone(),
        });
        (id, caret, here)
    }

    pub(super) fn typed(&mut self, mut run: Unfinished<'_>, here: Whereabouts, caret: &Caret) -> Started {
        run.id = None;
        self.authorization.typed(true);
        self.turn.session.state().shells.last_enter = Some(Instant::now());
        Started::Typed {
            id: here.command,
            here,
            line: (!caret.full_screen).then_some(caret.line),
            person_ran: 0,
            result: None,
        }
    }
}

/// Has the output of the command `id` start no sooner than after `line`.
pub(super) fn start_below(session: &Session, id: u64, line: LineNo) {
    if let Some(command) = session.state().shells.tracker.command_mut(id) {
        command.from = command.from.max(line + 1);
    }
}

/// Forgets a run whose typing was refused or cancelled. Its turn cancels the line.
pub(super) struct Unfinished<'a> {
    pub session: &'a Session,
    pub id: Option<u64>,
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            let shells = &mut self.session.state().shells;
            shells.runs.retain(|run| run.id != id);
            shells.tracker.withdraw(id);
        }
    }
}
