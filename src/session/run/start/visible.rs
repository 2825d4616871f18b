//! Runs a command between visible markers, in a shell whose marks don't arrive.

use super::Starter;
use crate::model::{Code, Error, Login, Place, Result, Started};
use crate::session::observe::place;
use crate::session::observe::place::{Sent, whereabouts_at};
use crate::session::observe::situation::Situation;
use crate::session::state::runs::Way;
use crate::session::state::screen::SessionState;
use crate::shell::{Kind, markers};

impl Starter<'_> {
    pub(super) async fn with_markers(&mut self) -> Result<Started> {
        let session = self.turn.session;
        self.check_may_probe()?;
        let (kind, login) = self.visible_probe().await?;
        // A hook that was given up on has only been slow.
        let now = Situation::of(session);
        if now.hooked().is_some() {
            self.situation = now;
            return self.hooked().await;
        }
        let here = whereabouts_at(session, Place::Shell(login));
        // Only the probe has told the folder.
        if let Some(believed) =
            self.run.ties.believed.as_ref().filter(|believed| matches!(believed.place, Place::Shell(_)))
        {
            place::check(session, &self.who, Sent::Command, believed, &here)?;
        }
        let (nonce, before) = {
            let mut state = session.state();
            (state.shells.nonce(), state.emulator.lines_above())
        };
        // The plan's lines are made to be typed.
        self.situation.evidence.pastes = false;
        let plan = markers::plan(&self.authorization.line(self.run, kind, None), kind, nonce, session.encoding);
        self.type_lines(plan, Way::Markers { nonce, kind, before }, here, false).await
    }

    async fn visible_probe(&mut self) -> Result<(Kind, Login)> {
        let session = self.turn.session;
        if let Some(known) = session.state().unchanged_shell().filter(|known| known.login.folder.starts_with('/')) {
            return Ok((known.kind, known.login.clone()));
        }
        let nonce = session.state().shells.nonce();
        let answer = |state: &SessionState| {
            markers::answer(&state.emulator.lines_above(), nonce).filter(|_| !state.emulator.caret().is_blank())
        };
        self.turn.write_all(format!("{}\r", markers::probe(nonce)).as_bytes(), b"").await?;
        for _ in 0..3 {
            if self.turn.wait_for_echo(|state| answer(state).is_some()).await {
                break;
            }
        }
        self.turn.check_target().await?;
        let silent =
            || Error::new(Code::NotReady, "a line was typed to ask which shell this is, and none answered; use screen");
        answer(&session.state()).ok_or_else(silent)
    }
}
