//! Makes sure that a prompt is up, with nothing on its line and nothing on its way to it. A hooked editor is asked. Any
//! other prompt is seen to echo a space.

use tokio::time::{Instant, sleep};

use super::held::Turn;
use crate::gate::ScreenDrafts;
use crate::model::{Discipline, Result, timers};
use crate::session::observe::situation::{PromptLine, Situation};
use crate::session::state::screen::SessionState;
use crate::shell::submit::Buffer;
use crate::shell::{Phase, Shell};

/// The most spaces with which a prompt is tested.
const MOST_SPACES: usize = 8;

/// What came of testing a prompt.
pub(super) enum Tested {
    Answers,
    /// It is no longer as it was, and must be looked at again.
    Changed,
    /// Its editor holds text that the screen and the keys gave no sign of.
    Occupied,
    Mute,
}

/// What will follow the test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Next {
    /// A line that a hooked editor takes in any mode.
    Submission,
    /// An editor in a command mode would take these as commands.
    Letters,
    Probe,
}

/// Whether a shell with marks is at its prompt, and what has been typed there ends with a space.
fn has_space_at_prompt(state: &SessionState) -> bool {
    let (caret, shell) = (state.emulator.caret(), state.shells.tracker.shell());
    shell
        .filter(|shell| shell.phase == Phase::Prompt && shell.prompt.line == caret.line)
        .is_some_and(|shell| caret.before.strip_prefix(&shell.prompt.before).is_some_and(|typed| typed.ends_with(' ')))
}

impl Turn<'_> {
    pub(super) async fn test_prompt(
        &mut self,
        situation: &Situation,
        next: Next,
        may_cure: &mut bool,
    ) -> Result<Tested> {
        let Some(shell) = situation.editor() else { return self.type_space(situation, next, may_cure).await };
        Ok(match self.ask(situation, shell).await? {
            None => Tested::Changed,
            Some(_) if situation.needs_asking => Tested::Changed,
            Some(Buffer::Text) => Tested::Occupied,
            Some(Buffer::CommandMode) if next != Next::Submission => {
                // bash loses a Ctrl-C that comes while it is handling another key.
                sleep(timers::SETTLED).await;
                self.renew_prompt(may_cure).await?
            }
            Some(_) => {
                self.confirm_idle(situation);
                Tested::Answers
            }
        })
    }

    /// Keeps what stands before bash's prompt from being erased when that is drawn again for one of our keys.
    pub fn spare_row(&self) {
        let shares_row = {
            let state = self.session.state();
            state.shells.tracker.shell().is_some_and(|shell| shell.shares_row(&state.emulator.caret()))
        };
        if shares_row {
            self.session.output.break_row();
        }
    }

    /// What the editor holds, if it answers at the same prompt. Every key before the question has then been read.
    async fn ask(&mut self, situation: &Situation, shell: &Shell) -> Result<Option<Buffer>> {
        let session = self.session;
        let question = session.state().shells.tracker.ask();
        self.spare_row();
        self.write_all(question.key().as_bytes(), b"").await?;
        let stands = |state: &SessionState| {
            state.shells.tracker.shell().is_some_and(|now| {
                (now.serial, now.prompts) == (shell.serial, shell.prompts)
                    && (now.phase == shell.phase || situation.needs_asking)
            })
        };
        let is_echoed = |state: &SessionState| state.emulator.caret().before.ends_with(&question.echo());
        let is_over = |state: &SessionState| state.shells.tracker.answer().is_some() || is_echoed(state);
        let max_wait = self.deadline.saturating_duration_since(Instant::now()).min(timers::SHELL_ANSWER);
        self.wait_up_to(max_wait, |state| is_over(state) || !stands(state) || self.has_target_ended()).await;
        if self.has_target_ended() {
            return Ok(None);
        }
        self.wait_for_echo(|state| is_over(state) && !state.shells.tracker.shell().is_some_and(Shell::owes_prompt))
            .await;
        let (answer, stands, is_echoed) = {
            let state = session.state();
            (state.shells.tracker.answer(), stands(&state), is_echoed(&state))
        };
        // A command was entered just ahead of the key, which now waits in the tty as that command's input.
        let is_waiting = !situation.keys_unseen && session.tty.discipline().is_some_and(Discipline::is_line_mode);
        // Beyond ssh the editor may have taken the key by the time that it is erased, and the person's text would go instead.
        let is_last_text = is_echoed && session.state().shells.drafts.is_empty();
        if answer.is_none() && (is_waiting || is_last_text) {
            self.write_all(&vec![0x7f; question.key().len()], b"").await?;
        }
        Ok(answer.filter(|_| stands))
    }

    /// Types a space, sees that it is echoed and that nothing else is, and erases it. That shows the
    /// line to be empty, nothing typed earlier to be on its way, and the editor not to be in a mode
    /// in which letters are commands.
    async fn type_space(&mut self, situation: &Situation, next: Next, may_cure: &mut bool) -> Result<Tested> {
        let (session, before) = (self.session, &situation.evidence.caret);
        // Over a slow link the echo of an earlier test may still come, so this one has a space more than that had.
        let count = 1 + session.state().shells.unanswered_tests % MOST_SPACES;
        session.state().shells.unanswered_tests += 1;
        let (spaces, erases) = (" ".repeat(count), vec![0x7f; count]);
        let shows = |added: usize| {
            let added = &spaces[..added];
            move |state: &SessionState| {
                let caret = state.emulator.caret();
                // On another line it is a later prompt, perhaps in another folder.
                caret.line == before.line
                    && caret.before.strip_suffix(added) == Some(&before.before)
                    && caret.ends_line()
            }
        };
        let moved = |state: &SessionState| {
            let caret = state.emulator.caret();
            caret.line != before.line
                || (caret.before.len() >= before.before.len() + count && caret.before.ends_with(' '))
        };
        self.write_all(spaces.as_bytes(), &erases).await?;
        let moved = self.wait_for_echo(moved).await;
        let (echoed, has_left) = {
            let state = session.state();
            (moved && shows(count)(&state), state.emulator.caret().line != before.line)
        };
        // Between two prompts it is the tty that echoes.
        let echoed = echoed && !situation.has_left_editor(session.tty.discipline());
        // A line was entered just ahead of the space. Until the editor is back, the tty would drop the key that erases it.
        if has_left && situation.shell.as_ref().is_some_and(|shell| shell.edits) {
            self.wait_for_echo(has_space_at_prompt).await;
        }
        // Erasing takes a round trip. A row's last cell can't be stepped back from.
        if echoed && next == Next::Probe && self.is_beyond_connection() && before.room > count + 1 {
            self.target.spaces = count;
        } else {
            self.write_all(&erases, b"").await?;
        }
        if echoed && (self.target.spaces > 0 || self.wait_for_echo(shows(0)).await) {
            session.state().shells.unanswered_tests = 0;
            self.confirm_idle(situation);
            return Ok(Tested::Answers);
        }
        // bash loses a Ctrl-C that comes while it is handling another key.
        if !moved && !session.keyboard.person_waits() {
            sleep(2 * timers::SETTLED).await;
        }
        if moved || session.keyboard.person_waits() {
            return Ok(Tested::Changed);
        } else if (situation.keys_unseen && self.target.is_far) || self.has_target_ended() {
            // The link may have stalled, with a command of the person's on its way.
            return Ok(Tested::Mute);
        }
        self.renew_prompt(may_cure).await
    }

    /// Presses Ctrl-C for a prompt whose editor takes letters as text.
    async fn renew_prompt(&mut self, may_cure: &mut bool) -> Result<Tested> {
        // Ctrl-C could kill what the person has just entered, so the shell must have stayed at its prompt.
        let now = Situation::of(self.session);
        let Some(shell) = now.hooked().filter(|_| now.line == Some(PromptLine::Empty) && std::mem::take(may_cure))
        else {
            return Ok(Tested::Mute);
        };
        self.write_all(b"\x03", b"").await?;
        let renewed = |state: &SessionState| {
            state
                .shells
                .tracker
                .shell()
                .is_some_and(|later| later.prompts > shell.prompts && later.phase == Phase::Prompt)
        };
        if self.wait_for_echo(renewed).await {
            self.confirm_idle(&now);
        }
        Ok(Tested::Changed)
    }

    fn confirm_idle(&self, situation: &Situation) {
        // Once the person has taken the keyboard back, their keys may be on their way.
        if self.session.keyboard.check_hold().is_err() {
            return;
        }
        let shells = &mut self.session.state().shells;
        shells.drafts.confirm_idle();
        shells.screen_drafts.iter_mut().for_each(ScreenDrafts::confirm_idle);
        // Without an editor it is the tty that echoes, whoever is reading.
        if situation.shell.as_ref().is_none_or(|shell| shell.edits) {
            shells.tracker.confirm_idle();
        }
    }
}
