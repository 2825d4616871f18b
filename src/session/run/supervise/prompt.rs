//! A run that ends when its prompt is back, in whatever mode.

use tokio::time::{Instant, sleep};

use super::Supervisor;
use crate::model::{LineNo, Mode, Outcome, Place, Resume, Whereabouts, timers};
use crate::session::observe::input_wanted::Look;
use crate::session::observe::place;
use crate::session::observe::place::whereabouts_at;
use crate::session::observe::situation::Situation;
use crate::session::state::runs::{RunState, Way};
use crate::session::state::shell::output_until;
use crate::shell::repl::Learned;
use crate::shell::{Class, Classification, Command, Phase, Program, repl, text};
use crate::store;
use crate::store::Snapshot;
use crate::term::Live;

/// What the prompts within an echo may add to its size.
const ECHO_SLACK: usize = 4 << 10;

impl Supervisor {
    /// Moves the start of the output past the lines that are the echo of `typed`.
    pub(super) async fn skip_echo(&self, typed: &str, command: &Command) {
        let (line, byte) = command.typed_at;
        let bytes = 2 * typed.len() + ECHO_SLACK;
        let read = move |snapshot: &Snapshot| store::page(snapshot, Resume { line, byte }, snapshot.live.end(), bytes);
        let Some(excerpt) = self.session.read_from(line, read).await else { return };
        let from = line + repl::echo_lines(&self.session.masker.text(typed), &excerpt.text) as u64;
        if let Some(command) = self.session.state().shells.tracker.command_mut(self.id) {
            command.from = command.from.max(from);
        }
    }

    /// Has the next run expect the prompt `prompt`, unless someone enters a line before that.
    pub(super) fn stay_at(&self, prompt: &str) {
        let here = whereabouts_at(&self.session, Place::Prompt(text::without_counters(prompt)));
        if let Some(run) = self.session.state().shells.run(self.id) {
            run.here = Whereabouts { entered: run.here.entered, keys: run.here.keys, ..here };
        }
    }

    /// A shell's own OSC 133 ends a run before its prompt is drawn. This waits for that, which tells the next run's place.
    pub(super) async fn follow_own_marks(&self, command: &Command) {
        let start = Instant::now();
        let entered = self.session.state().shells.run(self.id).map(|run| (run.here.entered, run.here.keys));
        while !matches!(command.outcome, Some(Outcome::Left(_))) && start.elapsed() < timers::SHELL_ANSWER {
            let now = Situation::of(&self.session);
            let shell = now.shell.as_ref().filter(|shell| shell.serial.is_none() && shell.phase == Phase::Prompt);
            let is_own = entered.is_some_and(|(lines, keys)| now.counts.entered == lines || now.counts.keys == keys);
            let Some(shell) = shell.filter(|_| is_own && now.holder.is_none()) else { return };
            let is_drawn = shell.prompt_ends_there || now.settled_class().is_some() || now.quiet >= timers::PAUSED;
            if is_drawn && !now.evidence.caret.is_blank() {
                return self.stay_at(&now.prompt);
            }
            sleep(timers::OUTPUT_PAUSE).await;
        }
    }

    /// Ends the run at a prompt that starts at the byte `at` of line `line`.
    fn finish_at(&self, line: LineNo, at: usize, outcome: Outcome, prompt: &str) {
        self.stay_at(prompt);
        self.change(|state| {
            let live = state.emulator.live();
            // cmd.exe prints a line break of its own before its prompt.
            let is_spaced = at == 0
                && matches!(outcome, Outcome::Prompt(_))
                && text::is_cmd_prompt(prompt)
                && line > live.first
                && live.lines.get(line.since(live.first) as usize - 1).is_some_and(String::is_empty);
            let until = line.back(is_spaced.into()) + u64::from(at > 0);
            let mut output = output_until(live, until, 0);
            if let Some(last) = output.lines.last_mut().filter(|_| at > 0) {
                last.truncate(last.floor_char_boundary(at));
            }
            state.shells.tracker.finish(self.id, outcome, until);
            if let Some(run) = state.shells.run(self.id) {
                run.output.get_or_insert(output);
            }
        });
    }

    /// Where the learned prompt has come back: its line, the byte at which it starts, and its text.
    fn find_prompt(
        &self,
        learned: &Learned,
        command: &Command,
        live: &Live,
        situation: &Situation,
    ) -> Option<(LineNo, usize, String)> {
        let (evidence, caret) = (&situation.evidence, &situation.evidence.caret);
        let waits =
            evidence.pastes || (!evidence.is_far() && (!evidence.line_mode() || situation.classified.is_some()));
        if evidence.is_busy() || caret.full_screen || (!waits && situation.quiet < timers::DRAWN) {
            return None;
        }
        let is_renamed = || {
            let shells = &mut self.session.state().shells;
            shells.run(self.id).is_some_and(|run| learned.is_renamed(&caret.before, &run.script.line)).then_some(0)
        };
        let at_cursor = learned.find(&caret.before, waits).or_else(is_renamed);
        let at_cursor = at_cursor.map(|at| (caret.line, at, caret.before[at..].to_owned()));
        let behind_logs = || {
            let (index, text) = repl::before_logs(&live.lines)?;
            let at = learned.find(text, false).or_else(|| learned.find(&format!("{text} "), false))?;
            Some((live.first + index as u64, at, text[at.min(text.len())..].to_owned()))
        };
        // The person has typed at it already.
        let taken = || {
            let mut lines = (live.first.0..).map(LineNo).zip(&live.lines).filter(|_| command.person_typed);
            let (line, _) = lines.find(|(line, text)| *line > self.typed_at && text.starts_with(learned.text()))?;
            Some((line, 0, learned.text().to_owned()))
        };
        taken().or(at_cursor).or_else(behind_logs).filter(|(line, ..)| *line > self.typed_at)
    }

    /// Acts on one look. The prompt is a `shell`'s if hooks are forbidden.
    pub(super) async fn watch_prompt(&mut self, learned: &Learned, shell: bool, command: &Command, look: &Look) {
        let (situation, live) = (&look.situation, self.session.state().emulator.live());
        let (evidence, caret) = (&situation.evidence, &situation.evidence.caret);
        let of_run = |run: &mut RunState| (run.typed_at.clone(), run.script.asks_help.clone(), run.facts.text_left);
        let Some((typed_at, asks_help, text_left)) = self.session.state().shells.run(self.id).map(of_run) else {
            return;
        };
        // vtysh has the very prompt of root's zsh.
        let has_left = !shell
            && learned.profiles.any(|profile| profile.device)
            && (evidence.local_shell().is_some() || (evidence.pastes && !learned.pastes));
        let found = self.find_prompt(learned, command, &live, situation).filter(|_| !has_left);
        let is_below = caret.line > self.typed_at && !caret.full_screen;
        let sure = look.sure.filter(|_| is_below);
        let is_lost = || typed_at.has_lost_connection(&place::of(&self.session, situation));
        if (found.is_some() || (sure.is_some() && situation.sees_prompt())) && is_lost() {
            return self.finish_at(caret.line, 0, Outcome::Prompt(caret.before.clone()), &caret.before);
        } else if text_left {
            return self.finish_at(caret.line, 0, Outcome::Prompt(learned.text().into()), learned.text());
        } else if let Some(asked) = asks_help.filter(|_| caret.before.starts_with(learned.text().trim_end())) {
            return self.clear_help(learned, &asked, situation).await;
        } else if let Some(found) = found {
            return self.at_own_prompt(learned, found, situation).await;
        }
        let is_rest = is_below && learned.continues(&caret.before) && !evidence.is_busy();
        if is_rest || (is_below && situation.class() == Some(Class::Continuation)) {
            let by_profile = Classification { class: Class::Continuation, quiet: timers::SETTLED, by_text: true };
            let sure = sure.filter(|sure| sure.class == Class::Continuation);
            let sure = sure.or((is_rest && situation.quiet >= by_profile.quiet).then_some(by_profile));
            return self.at_continuation(learned, shell, sure, situation).await;
        }
        match sure {
            // A shell's prompt changes with its folder.
            Some(Classification { class: Class::Prompt(Program::Shell), .. }) if shell => {
                self.finish_at(caret.line, 0, Outcome::Prompt(caret.before.clone()), &caret.before);
            }
            Some(classified @ Classification { class: Class::Prompt(_), .. }) => {
                self.finish_at(caret.line + 1, 0, Outcome::Needs(situation.need(classified)), &caret.before);
            }
            _ if self.wants_text(learned, situation) && self.has_lines() => {
                self.type_next(learned, situation, false).await;
            }
            _ => {}
        }
    }

    fn has_lines(&self) -> bool {
        self.session.state().shells.run(self.id).is_some_and(|run| !run.lines.is_empty())
    }

    /// Types the next line or ends the run, now that `prompt` starts at the byte `at` of `line`.
    async fn at_own_prompt(
        &mut self,
        learned: &Learned,
        (line, at, prompt): (LineNo, usize, String),
        situation: &Situation,
    ) {
        let mut learned = learned.clone();
        learned.follow(&prompt);
        self.check_last_line(&learned, true);
        self.change_run(|run| {
            run.facts.reads_text = false;
            if let Way::Prompt { learned: kept, .. } = &mut run.way {
                kept.follow(&prompt);
            }
        });
        if self.has_lines() {
            return self.type_next(&learned, situation, true).await;
        }
        self.note_open(&learned, &prompt);
        let outcome = if self.cancelled { Outcome::SyntaxError } else { Outcome::Prompt(prompt.clone()) };
        self.finish_at(line, at, outcome, &prompt);
    }

    /// Goes on with a statement, or ends or cancels it if there are no more lines and it is `sure` that it wants one.
    async fn at_continuation(
        &mut self,
        learned: &Learned,
        shell: bool,
        sure: Option<Classification>,
        situation: &Situation,
    ) {
        let (caret, profiles) = (&situation.evidence.caret, &learned.profiles);
        self.check_last_line(learned, false);
        if self.has_lines() {
            return self.type_next(learned, situation, false).await;
        }
        // Once it has been cancelled, only the prompt is to come, however slow the link.
        let Some(classified) = sure.filter(|_| !self.cancelled) else { return };
        let is_whole = self.session.state().shells.run(self.id).is_some_and(|run| run.facts.unsent.is_none());
        // The start of a block must not run without its rest.
        if is_whole && profiles.any(|profile| profile.indented) && !std::mem::replace(&mut self.blank_sent, true) {
            self.type_line(learned, "", Mode::Ask, situation).await;
            return;
        }
        if let Some(key) = profiles.key(|profile| &profile.cancel_key).or(shell.then_some("\x03")) {
            self.cancelled =
                self.follow_up(key, |now| now.evidence.caret.line == caret.line, |_| self.cut_output()).await;
        }
        if self.cancelled {
            self.change_run(|run| {
                run.facts.cancelled_from = Some(run.script.statement_from).filter(|&from| from > 1);
                run.script.statement.clear();
            });
        } else {
            self.finish_at(caret.line + 1, 0, Outcome::Needs(situation.need(classified)), learned.text());
        }
    }
}
