//! Runs a command at the usual prompt of PowerShell or cmd.exe on Windows. ConPTY may drop marks or pass them ahead of the
//! text, so the markers are visible. The prompt names the folder, and stands for the place.

use super::Starter;
use crate::model::{Code, Error, Result, Started, Treat, Whereabouts, timers};
use crate::session::state::runs::{Known, Way};
use crate::session::state::screen::SessionState;
use crate::shell::dialect::powershell;
use crate::shell::{Kind, cmd, text};

const POWERSHELL: Kind = Kind::Other(&powershell::DIALECT);

impl Starter<'_> {
    /// Whether more than the command may be typed at `prompt`. One in brackets is a debugger's or a remote session's.
    pub(super) fn may_mark_windows_shell(&self, prompt: &str) -> bool {
        let session = self.turn.session;
        let is_wanted = match self.run.treat {
            Treat::Auto => session.state().shells.memory.of(prompt).is_none(),
            treat => treat == Treat::Shell,
        };
        is_wanted
            && text::is_windows_prompt(prompt)
            && !prompt.starts_with('[')
            && self.situation.evidence.caret.before.ends_with(prompt)
            && session.hooks
            && session.link.streams
            && !session.link.noisy
            && !self.authorization.edits
    }

    pub(super) async fn at_windows_shell(&mut self, prompt: &str, here: Whereabouts) -> Result<Started> {
        let (session, is_cmd) = (self.turn.session, text::is_cmd_prompt(prompt));
        let is_hooked = !is_cmd && self.hook_visibly(prompt).await?;
        let (nonce, before) = {
            let mut state = session.state();
            (state.shells.nonce(), state.emulator.lines_above())
        };
        let plan = match is_cmd {
            true => cmd::plan(&self.run.command, nonce),
            false => is_hooked.then(|| powershell::plan_with_markers(&self.run.command, nonce)),
        };
        let Some(plan) = plan else { return self.at_prompt(prompt, None, here).await };
        // The plan's lines are made to be typed.
        self.situation.evidence.pastes = false;
        // cmd.exe has no kind of its own, since nothing is remembered of it.
        let kind = if is_cmd { Kind::Sh } else { POWERSHELL };
        self.type_lines(plan, Way::Markers { nonce, kind, before }, here, false).await
    }

    /// Gives PowerShell the hook that prints markers, and says whether it has that. It is known to if nothing has happened since
    /// the last run that ended with one.
    async fn hook_visibly(&mut self, prompt: &str) -> Result<bool> {
        let session = self.turn.session;
        if session.state().unchanged_shell().is_some_and(|known| known.kind == POWERSHELL) {
            return Ok(true);
        }
        let nonce = session.state().shells.nonce();
        let (dialect, line) = (&powershell::DIALECT, self.situation.evidence.caret.line);
        let is_back = |state: &SessionState| {
            let caret = state.emulator.caret();
            caret.line > line && caret.before.trim_end() == prompt.trim_end()
        };
        let has_answered =
            |state: &SessionState| dialect.has_answered(&(state.emulator.lines_above().join("\n") + "\n"), nonce);
        let taken = |state: &SessionState| powershell::has_taken_hook(&state.emulator.lines_above(), nonce);
        // A shell that answers too late gets an empty line in place of the hook.
        self.turn.write_all(format!("{}\r", dialect.probe(nonce)).as_bytes(), b"\r").await?;
        self.turn.wait_up_to(timers::SHELL_ANSWER, |state| has_answered(state) || is_back(state)).await;
        self.turn.check_target().await?;
        if has_answered(&session.state()) {
            self.turn.write_all(format!("{}\r", powershell::visible_hook(nonce)).as_bytes(), b"").await?;
            self.turn.wait_up_to(timers::SHELL_ANSWER, is_back).await;
            self.turn.check_target().await?;
        }
        let mut state = session.state();
        if !is_back(&state) {
            let message = "a line was typed to hook this PowerShell, and its prompt isn't back; read, and try again";
            return Err(Error::new(Code::NotReady, message));
        }
        let is_hooked = taken(&state) == Some(true);
        if !is_hooked {
            state.shells.memory.learn(prompt, Known::Other(None));
        }
        Ok(is_hooked)
    }
}
