//! What a hooked shell's editor answers: to a line that was submitted, and to the keys that ask what it holds.

use super::{Command, Delivery, INTERRUPTED, Phase, Shell, Tracker};
use crate::model::{Caret, LineNo, Outcome, Place, Who};
use crate::shell::Kind;
use crate::shell::submit::{Buffer, Question, Refusal};

/// The last question, and its answer once that has come.
#[derive(Debug, Default)]
pub(super) struct Questions {
    last: Question,
    answer: Option<Buffer>,
    /// The line that Ctrl-C may have taken out of the tty before this question, which nothing has interrupted since.
    pub follows: Option<u64>,
}

impl Shell {
    /// The folder that a submitted line insists on.
    pub fn folder_to_check(&self) -> &str {
        if self.misread_folder.as_ref() == Some(&self.login.folder) { "" } else { &self.login.folder }
    }
}

impl Tracker {
    /// Records a command that is about to be submitted to the innermost shell. No mark is its own until the editor has
    /// accepted it.
    pub fn submit(&mut self, by: Who, text: &str, caret: &Caret) -> u64 {
        let id = self.begin(by, text, caret, true);
        self.command_mut(id).into_iter().for_each(|command| command.delivery = Delivery::Sent);
        id
    }

    /// The question that is about to be asked.
    pub fn ask(&mut self) -> Question {
        self.keep_prompt();
        self.questions = Questions { last: Question(!self.questions.last.0), answer: None, follows: self.maybe_lost() };
        self.questions.last
    }

    pub fn answer(&self) -> Option<Buffer> {
        self.questions.answer
    }

    /// A line that was interrupted before it was seen to start, and that no new prompt is sure to follow.
    fn maybe_lost(&self) -> Option<u64> {
        let is_fish = self.shell().is_some_and(|shell| shell.kind == Kind::Fish);
        let is_unstarted = |command: &&Command| (is_fish || command.delivery != Delivery::Typed) && !command.started;
        self.current().filter(is_unstarted).filter(|command| command.interrupted).map(|command| command.id)
    }

    /// Whether the innermost shell's editor must be asked before its state is known: for a run's code, for a line that may
    /// be lost, or because it has shown a prompt without having reported its command's end.
    pub fn needs_asking(&self) -> bool {
        let may_be_lost = self.maybe_lost().is_some_and(|id| self.questions.follows != Some(id));
        self.shell().is_some_and(|shell| {
            shell.submits
                && (self.uncoded.is_some()
                    || may_be_lost
                    || (shell.phase == Phase::Running && shell.readline.is_unasked()))
        })
    }

    pub(super) fn line_answered(&mut self, id: Option<u64>, verdict: Result<(), Refusal>, caret: &Caret) {
        let Some(shell) = self.shells.last_mut() else { return };
        let Some(own) = shell.command.filter(|own| id.is_none_or(|id| id == *own)) else { return };
        // bash has cleared the row, and draws its prompt there afresh.
        let prompt = (shell.kind == Kind::Bash).then(|| shell.readline.move_to(&mut shell.prompt, caret));
        let verdict = verdict.map_err(|refusal| self.allow_for_misreading(own, refusal));
        let Some(command) = self.command_mut(own).filter(|command| !command.started) else { return };
        match verdict {
            Ok(()) => {
                if command.delivery == Delivery::Sent {
                    (command.delivery, command.must_start) = (Delivery::Accepted, false);
                }
                if let Some(bytes) = prompt {
                    command.from = caret.line + command.from.since(command.typed_at.0);
                    (command.typed_at, command.is_placed) = ((caret.line, bytes), true);
                }
            }
            Err(refusal) => {
                (command.delivery, command.until) = (Delivery::Refused(refusal), Some(command.from));
                self.set_phase(Phase::Prompt);
                self.finish(own, Outcome::SyntaxError, LineNo::FIRST);
            }
        }
    }

    /// `Moved` becomes `Misread` if the shell is still in the folder for which the command `id` was sent.
    fn allow_for_misreading(&mut self, id: u64, refusal: Refusal) -> Refusal {
        let sent = self.command(id).filter(|command| refusal == Refusal::Moved && !command.started);
        let meant = sent.map(|command| command.place.clone());
        match self.shells.last_mut() {
            Some(shell) if matches!(&meant, Some(Place::Shell(login)) if *login == shell.login) => {
                shell.misread_folder = Some(shell.login.folder.clone());
                Refusal::Misread
            }
            _ => refusal,
        }
    }

    pub(super) fn answered(&mut self, question: Question, buffer: Buffer, status: Option<i32>, caret: &Caret) {
        if question == self.questions.last {
            self.questions.answer = Some(buffer);
            if let Some(id) = self.maybe_lost().filter(|&id| self.questions.follows == Some(id)) {
                self.set_phase(Phase::Prompt);
                self.end_unknown(id, caret);
            }
        }
        let interrupted = self.current().is_some_and(|command| command.interrupted) || status == Some(INTERRUPTED);
        let Some(shell) = self.shells.last_mut().filter(|shell| shell.kind == Kind::Bash) else { return };
        match shell.phase {
            // The hook is in place, so either Ctrl-C has cut it short, or this is the prompt of `read -e`.
            Phase::Running if interrupted && shell.readline.unmarked().is_some() => self.end_at_unmarked_prompt(),
            Phase::Running => shell.readline.set_asked(),
            // Only at the first prompt after a command is `$?` still that command's.
            Phase::Ending(None) if shell.readline.unmarked_count() == 1 => shell.phase = Phase::Ending(status),
            Phase::Prompt if buffer == Buffer::Text => _ = shell.readline.move_to(&mut shell.prompt, caret),
            Phase::Prompt => shell.readline.learn_afresh(),
            _ => {}
        }
        if let Some((id, status)) = self.uncoded.zip(status) {
            self.finish(id, Outcome::Exit(status), caret.line);
        }
    }

    /// The hook has put itself back, and is about to answer.
    pub(super) fn restored(&mut self, options: String, folder: String) {
        let Some(shell) = self.shells.last_mut() else { return };
        (shell.options, shell.login.folder, shell.is_moved, shell.has_stopped) = (options, folder, false, None);
        if shell.phase == Phase::Running {
            self.end_at_unmarked_prompt();
        }
    }

    fn end_at_unmarked_prompt(&mut self) {
        let Some(start) = self.shell().and_then(|shell| shell.readline.unmarked_start()) else { return };
        self.end_output(self.shells.len() - 1, &start, 0);
        self.set_phase(Phase::Ending(None));
    }

    /// Lets the shell go on from a run whose code was not reported, since something ran before the hook.
    pub(super) fn await_code(&mut self, id: u64) {
        self.shells.last_mut().into_iter().for_each(|shell| shell.command = None);
        self.uncoded = Some(id);
    }

    /// Ends such a run without a code, since `$?` may no longer be its own.
    pub fn give_up_code(&mut self) {
        if let Some((id, prompt)) = self.uncoded.zip(self.shell().map(|shell| shell.prompt.clone())) {
            self.finish(id, Outcome::Prompt(prompt.before), prompt.line);
        }
    }
}
