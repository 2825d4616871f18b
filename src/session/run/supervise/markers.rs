//! A run that ends at its last visible marker, or at a prompt if that is lost.

use super::Supervisor;
use super::current;
use crate::model::{Login, Outcome, Place, Resume, Who, timers};
use crate::session::observe::input_wanted::Look;
use crate::session::observe::place;
use crate::session::state::runs::{RunState, Visible};
use crate::session::state::shell::output_until;
use crate::shell::markers::Between;
use crate::shell::{Class, Classification, Command, Kind, Nonce, markers, text};
use crate::store;
use crate::store::Snapshot;

/// How far beyond the command's own size the first marker is looked for.
const START_BYTES: usize = 2 << 20;

impl Supervisor {
    /// Starts the output after the first marker, if that has come.
    async fn find_start(&self, nonce: Nonce, command: &Command) {
        let line = command.typed_at.0;
        let read = move |snapshot: &Snapshot| {
            store::page(snapshot, Resume { line, byte: 0 }, snapshot.live.end(), START_BYTES)
        };
        let Some(excerpt) = self.session.read_from(line, read).await else { return };
        let at = excerpt.text.lines().position(|text| markers::is_start(text, nonce));
        if let Some((at, lines)) = at.zip(excerpt.lines) {
            let start = |command: &mut Command| (command.from, command.started) = (lines.first + at as u64 + 1, true);
            self.change(|state| state.shells.tracker.command_mut(self.id).map(start));
        }
    }

    /// Acts on one look. `before` is what the screen had when the command was typed.
    pub(super) async fn watch_markers(
        &self,
        nonce: Nonce,
        kind: Kind,
        before: &[String],
        command: &Command,
        look: &Look,
    ) {
        if !command.started {
            self.find_start(nonce, command).await;
        }
        let (lines, live) = {
            let emulator = &self.session.state().emulator;
            (emulator.lines_above(), emulator.live())
        };
        let (situation, caret) = (&look.situation, &look.situation.evidence.caret);
        let above = &live.lines[..live.lines.len().min(live.cursor_line.since(live.first) as usize)];
        let Between { output, whole, end, first } = markers::between(above, nonce);
        let classified = situation
            .within_multiplexer(true)
            .filter(|classified| situation.quiet >= classified.quiet && lines != before);
        // Ctrl-C may have come during the wait for this look.
        let Some((RunState { typed_at, .. }, Command { interrupted, .. })) = current(&self.session, self.id) else {
            return;
        };
        let is_lost = || typed_at.has_lost_connection(&place::of(&self.session, situation));
        // On Windows only the prompt that follows the last marker tells the folder.
        let is_windows = matches!(typed_at.place, Place::Prompt(_));
        let is_drawn = look.sure.is_some() && !caret.is_blank();
        if is_windows && end.is_some() && !is_drawn && situation.quiet < timers::SUSPECTED && !command.person_typed {
            return;
        }
        let outcome = match (&end, classified) {
            (Some((code, _)), _) => Outcome::Exit(*code),
            // Ctrl-C skips the rest of the line, and so the last marker.
            (None, Some(Classification { class: Class::Prompt(_), .. }))
                if interrupted || (situation.keys_unseen && output.last().is_some_and(|line| line.ends_with("^C"))) =>
            {
                Outcome::Prompt(caret.before.clone())
            }
            (None, Some(Classification { class: Class::Prompt(_), .. })) if is_lost() => {
                Outcome::Prompt(caret.before.clone())
            }
            (None, Some(classified @ Classification { class: Class::Prompt(_), .. })) => {
                Outcome::Needs(situation.need(classified))
            }
            _ => return,
        };
        if is_windows && !(end.is_some() && command.person_typed) {
            self.stay_at(&caret.before);
        }
        let is_at_same_shell = matches!(outcome, Outcome::Prompt(_));
        let until = live.first + (first + output.len()) as u64;
        self.change(|state| {
            let shells = &mut state.shells;
            // Ctrl-C may have been the person's, and so may what came before it.
            if situation.keys_unseen && matches!(outcome, Outcome::Prompt(_)) && !interrupted {
                shells.key_history.enter(&Who::Person, false);
            }
            shells.tracker.finish(self.id, outcome, until);
            let whole = whole || shells.tracker.command(self.id).is_some_and(|command| command.started);
            let Some(run) = shells.runs.iter_mut().find(|run| run.id == self.id) else { return };
            run.facts.scrolled_off = !whole;
            // The last marker may follow output on its line.
            let mut live = output_until(live, until, 0);
            live.lines.last_mut().zip(output.last()).into_iter().for_each(|(line, last)| line.clone_from(last));
            run.output = Some(live);
            // The agent's Ctrl-C accounts for no later move.
            if interrupted {
                run.here.keys = shells.key_history.counts().keys;
            }
            match (end, &mut run.here.place) {
                (Some((_, folder)), Place::Shell(login)) => {
                    login.folder = folder;
                    shells.memory.visible =
                        Some(Visible { kind, login: login.clone(), entered: run.here.entered, screen: lines });
                }
                (Some(_), _) => {
                    let (login, entered) = (Login::default(), run.here.entered);
                    shells.memory.visible = Some(Visible { kind, login, entered, screen: lines });
                }
                // The next run asks the shell where it is.
                (None, Place::Shell(_)) if is_at_same_shell => {}
                (_, place) => *place = Place::Prompt(text::without_counters(&caret.before)),
            }
        });
    }
}
