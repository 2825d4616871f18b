//! A run in a pane of a multiplexer. It ends at its shell's report or last marker, and its output then goes into the
//! transcript.

use std::rc::Rc;

use tokio::time::timeout;

use super::{Supervisor, current};
use crate::model::{LineNo, Outcome, Place, Who, timers};
use crate::session::observe::input_wanted::Look;
use crate::session::observe::place;
use crate::session::observe::situation::Situation;
use crate::session::state::runs::{PaneRun, Way};
use crate::session::state::screen::SessionState;
use crate::session::state::shell::output_until;
use crate::shell::multiplexer::screen::{self, Shown};
use crate::shell::multiplexer::{Ending, script};
use crate::shell::{Class, Command, Delivery, INTERRUPTED, Program, text};
use crate::term::Live;

/// The line that stands for the start of an output that its pane no longer had.
const GAP: &str = "[pairtty: the start of this output had left the pane, and was not recorded]";

/// How many of an output's last lines may be the shell's notice of a stopped job.
const NOTICE_LINES: usize = 3;

impl Supervisor {
    /// Ends the run if its report has come.
    pub(super) fn take_ending(&self, pane: &PaneRun) {
        let (ending, shown) = {
            let state = &mut *self.session.state();
            let Some(at) = state.panes.endings.iter().position(|(serial, _)| *serial == pane.nonce.serial) else {
                return;
            };
            (state.panes.endings.remove(at).1, state.shown_of(pane).unwrap_or_default())
        };
        let Ending { code, folder, output, is_whole } = ending;
        // The report may be ahead of what tmux has drawn.
        let shown =
            output.map_or(Shown { is_whole: false, ..shown }, |output| Shown { output, is_whole, ..Shown::default() });
        self.end_in_pane(pane, Outcome::Exit(code), Some(folder), shown);
    }

    /// Acts on one look.
    pub(super) async fn watch_pane(&mut self, pane: &PaneRun, Look { situation, .. }: &Look) {
        // The report comes before the prompt, and this look may have drawn both.
        let is_open = |_: &_| !self.session.state().panes.has_ending(pane.nonce.serial);
        let Some((run, command)) = current(&self.session, self.id).filter(is_open) else { return };
        let (shown, caret) = (self.session.state().shown_of(pane), &situation.evidence.caret);
        if let Some(Shown { end: Some((code, folder)), .. }) = &shown {
            return self.end_in_pane(pane, Outcome::Exit(*code), folder.clone(), shown.unwrap_or_default());
        }
        let prompt = situation
            .within_multiplexer(true)
            .filter(|classified| matches!(classified.class, Class::Prompt(_)) && situation.quiet >= classified.quiet);
        let now = place::of(&self.session, situation);
        if prompt.is_some() && (run.typed_at.has_lost_connection(&now) || run.typed_at.stay != now.stay) {
            return self.end_in_pane(pane, Outcome::Prompt(caret.before.clone()), None, Shown::default());
        }
        let Some(mut shown) = shown else { return };
        // A theme's prompt is known only by its having been there before.
        let is_own = caret.before == pane.prompt && !caret.is_blank() && situation.quiet >= timers::SETTLED;
        if !shown.has_begun {
            // The script was dropped, or else Ctrl-C has taken its first output out of the tty.
            if is_own || prompt.is_some() {
                let doubt = |command: &mut Command| command.delivery = Delivery::Unconfirmed;
                self.change(|state| state.shells.tracker.command_mut(self.id).map(doubt));
                self.end_in_pane(pane, Outcome::Prompt(caret.before.clone()), None, Shown { is_whole: true, ..shown });
            }
            return;
        }
        let is_shell = is_own || prompt.is_some_and(|prompt| prompt.class == Class::Prompt(Program::Shell));
        let shows_interrupt =
            shown.output.iter().rev().take(NOTICE_LINES).chain([&caret.before]).any(|line| line.contains("^C"));
        let is_interrupted = command.interrupted || (situation.keys_unseen && shows_interrupt);
        // Some errors end the script too. A shell that has started another with the same prompt says nothing.
        let has_failed = is_own && shown.is_whole && !shown.output.is_empty();
        if (is_interrupted && (is_own || prompt.is_some())) || has_failed {
            // What follows a prompt is another command's, and the code would be that one's too.
            let is_prompt = |line: &String| !pane.prompt.trim().is_empty() && line.starts_with(pane.prompt.trim_end());
            let later = shown.output.iter().position(is_prompt);
            let has_code = is_shell && later.is_none() && !command.person_typed && (shows_interrupt || !is_interrupted);
            if !(has_code && self.ask_for_end(pane, situation).await) {
                let own = if shown.is_whole || !command.person_typed { later } else { Some(0) };
                shown.output.truncate(own.unwrap_or(usize::MAX));
                self.end_in_pane(pane, Outcome::Prompt(caret.before.clone()), None, shown);
            }
        // Its own shell would have reported first, so its prompt is likely in another window, which a click has brought up.
        } else if let Some(prompt) = prompt.filter(|_| shown.is_whole || !is_own) {
            self.end_in_pane(pane, Outcome::Needs(situation.need(prompt)), None, shown);
        }
    }

    /// Types the line that reports, once, to a shell that has skipped the rest of its script. Says whether that has.
    async fn ask_for_end(&mut self, pane: &PaneRun, situation: &Situation) -> bool {
        let (caret, above) = (&situation.evidence.caret, self.session.state().emulator.lines_above());
        let width = self.session.state().emulator.pane().width;
        let line = script::late_ending(pane.kind, width.saturating_sub(caret.room), width) + "\r";
        let session = Rc::clone(&self.session);
        let has_ended = || {
            let state = session.state();
            state.panes.has_ending(pane.nonce.serial) || state.shown_of(pane).is_some_and(|shown| shown.end.is_some())
        };
        let is_same = |now: &Situation| {
            (&now.evidence.caret, now.counts.keys) == (caret, situation.counts.keys)
                && session.state().emulator.lines_above() == above
        };
        !std::mem::replace(&mut self.cancelled, true)
            && self.follow_up(&line, is_same, |_| ()).await
            && timeout(timers::SHELL_ANSWER, self.session.changes().wait_for(has_ended)).await.is_ok()
    }

    fn end_in_pane(&self, pane: &PaneRun, outcome: Outcome, folder: Option<String>, shown: Shown) {
        let Some((_, command)) = current(&self.session, self.id) else { return };
        let is_latest = self.session.state().shells.tracker.last_id() == self.id;
        let scrolled = is_latest.then(|| self.session.state().emulator.take_scrolled()).flatten();
        let from_start = scrolled.filter(|_| shown.has_begun).map(|lines| screen::read(&lines, pane.nonce, None));
        let Shown { mut output, is_whole, .. } =
            from_start.filter(|all| all.is_whole && !shown.is_whole).unwrap_or(shown);
        if let Outcome::Needs(need) = &outcome {
            output.push(need.text.clone());
        }
        let is_stopped = output.iter().rev().take(NOTICE_LINES).any(|line| text::tells_of_stop(line, false));
        let outcome = match outcome {
            Outcome::Exit(code) if is_stopped && (command.suspend_pressed || code > INTERRUPTED) => Outcome::Suspended,
            // ksh93 adds 256 to a signal's number, and other shells 128.
            Outcome::Exit(code) if code > 256 => Outcome::Exit(code - 128),
            outcome => outcome,
        };
        self.change(|state| {
            // Another run's lines may have come between.
            if state.emulator.commit_from_pane([]).is_some_and(|next| next != command.from) {
                state.commit_command(
                    self.id,
                    &pane.prompt,
                    script::readable(command.text.as_deref().unwrap_or_default()),
                );
            }
            let from = state.emulator.commit_from_pane((!is_whole).then_some(GAP));
            let until = state.emulator.commit_from_pane(output.iter().map(String::as_str));
            let SessionState { shells, emulator, .. } = state;
            // Ctrl-C may have been the person's, and so may what came before it.
            if shells.screen_drafts.is_some() && matches!(outcome, Outcome::Prompt(_)) && !command.interrupted {
                shells.key_history.enter(&Who::Person, false);
            }
            let is_new_prompt = matches!(outcome, Outcome::Needs(_));
            shells.tracker.finish(self.id, outcome, until.unwrap_or(LineNo::FIRST));
            if let Some((command, from)) = shells.tracker.command_mut(self.id).zip(from) {
                (command.from, command.started, command.full_screen) = (from, true, false);
            }
            let keys = shells.key_history.counts().keys;
            let Some(run) = shells.run(self.id) else { return };
            run.way = Way::Pane(PaneRun { is_recorded: until.is_some(), ..pane.clone() });
            run.facts.scrolled_off = !is_whole;
            run.output = Some(match until {
                Some(until) => output_until(emulator.live(), until, 0),
                // The multiplexer has left the screen just now, and the transcript goes on with other lines.
                None => {
                    let text = output.iter().map(|line| format!("{line}\n")).collect::<String>();
                    Live {
                        lines: self.session.masker.text(&text).lines().map(String::from).collect(),
                        ..Live::default()
                    }
                }
            });
            // The agent's Ctrl-C accounts for no later move.
            if command.interrupted {
                run.here.keys = keys;
            }
            match (folder, &mut run.here.place) {
                (Some(folder), Place::Shell(login)) => login.folder = folder,
                (None, place) if is_new_prompt => {
                    *place = Place::Prompt(text::without_counters(&emulator.caret().before))
                }
                // The next run asks the shell where it is.
                _ => {}
            }
        });
        self.session.commit();
    }
}
