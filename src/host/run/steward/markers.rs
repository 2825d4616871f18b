//! A run that ends at its last visible marker, or at a prompt if that is lost.

use super::{Steward, current};
use crate::host::lookout::Look;
use crate::host::run::Visible;
use crate::model::{LineNo, Outcome, Place, Who};
use crate::shell::{Kind, Nonce, Sight, Sighting, markers, text};
use crate::term::Live;

impl Steward {
    /// Acts on one look. `before` is what the screen had when the command was typed.
    pub(super) fn watch_markers(&self, nonce: Nonce, kind: Kind, before: &[String], look: &Look) {
        let (situation, lines) = (&look.situation, self.session.record.lock().emulator.lines_above());
        let (between, caret) = (markers::between(&lines, nonce), &situation.scene.caret);
        let sighting =
            situation.within_multiplexer(true).filter(|sighting| situation.quiet >= sighting.quiet && lines != before);
        let outcome = match (&between.end, sighting) {
            (Some((code, _)), _) => Outcome::Exit(*code),
            // Ctrl-C skips the rest of the line, and so the last marker.
            (None, Some(Sighting { sight: Sight::Prompt(_), .. }))
                if current(&self.session, self.id).is_some_and(|(_, command)| command.interrupted)
                    || (situation.unseen && between.output.last().is_some_and(|line| line.ends_with("^C"))) =>
            {
                Outcome::Prompt(caret.before.clone())
            }
            (None, Some(sighting @ Sighting { sight: Sight::Prompt(_), .. })) => {
                Outcome::Needs(situation.need(sighting))
            }
            _ => return,
        };
        self.change(|contents| {
            let activity = &mut contents.activity;
            // Ctrl-C may have been the person's, and so may what came before it.
            if situation.unseen && matches!(outcome, Outcome::Prompt(_)) {
                activity.moves.enter(&Who::Person, false);
            }
            activity.tracker.finish(self.id, outcome, LineNo::FIRST);
            let Some(run) = activity.runs.iter_mut().find(|run| run.id == self.id) else { return };
            run.facts.scrolled_off = !between.whole;
            run.output = Some(Live { lines: between.output, ..Live::default() });
            match (between.end, &mut run.here.place) {
                (Some((_, folder)), Place::Shell(login)) => {
                    login.folder = folder;
                    activity.memory.visible =
                        Some(Visible { kind, login: login.clone(), entered: run.here.entered, screen: lines });
                }
                (_, place) => *place = Place::Prompt(text::without_counters(&caret.before)),
            }
        });
    }
}
