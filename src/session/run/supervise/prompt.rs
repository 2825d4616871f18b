//! A run that ends when its prompt is back. Its further lines are typed one at each prompt.

use tokio::time::{Instant, sleep};

use super::Supervisor;
use crate::model::{LineNo, Mode, Outcome, Place, Resume, Whereabouts, timers};
use crate::session::observe::input_wanted::Look;
use crate::session::observe::place;
use crate::session::observe::place::whereabouts_at;
use crate::session::observe::situation::Situation;
use crate::session::state::runs::drop_lines;
use crate::session::state::screen::SessionState;
use crate::session::state::shell::output_until;
use crate::session::turn::held::Turn;
use crate::session::turn::take::FollowUp;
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
        let at_cursor = learned.find(&caret.before, waits).map(|at| (caret.line, at, caret.before[at..].to_owned()));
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
        let caret = &situation.evidence.caret;
        let found = self.find_prompt(learned, command, &live, situation);
        let sure = look.sure.filter(|_| caret.line > self.typed_at && !caret.full_screen);
        let continues = situation.class() == Some(Class::Continuation) && caret.line > self.typed_at;
        let complained =
            (live.first.0..).zip(&live.lines).any(|(line, text)| line > self.typed_at.0 && text::is_device_error(text));
        let has_lines = self.session.state().shells.run(self.id).is_some_and(|run| !run.lines.is_empty());
        let typed_at = self.session.state().shells.run(self.id).map(|run| run.typed_at.clone());
        let is_lost = || typed_at.is_some_and(|then| then.has_lost_connection(&place::of(&self.session, situation)));
        if (found.is_some() || (sure.is_some() && situation.sees_prompt())) && is_lost() {
            return self.finish_at(caret.line, 0, Outcome::Prompt(caret.before.clone()), &caret.before);
        }
        match (found, sure) {
            (Some(_), _) if has_lines && !complained => self.type_next(situation).await,
            (Some((line, at, prompt)), _) => {
                let outcome = if self.cancelled { Outcome::SyntaxError } else { Outcome::Prompt(prompt.clone()) };
                self.finish_at(line, at, outcome, &prompt);
            }
            (None, _) if continues && has_lines => self.type_next(situation).await,
            (None, Some(_)) if continues && !self.blank_sent && repl::ends_blocks_by_blank(learned.text()) => {
                self.blank_sent = true;
                self.type_line("", situation).await;
            }
            (None, Some(_)) if continues && !self.cancelled && (shell || repl::cancels(learned.text())) => {
                self.cancelled = true;
                self.cut_output();
                self.follow_up("\x03", |now| now.evidence.caret.line == caret.line, |_| {}).await;
            }
            // A shell's prompt changes with its folder.
            (None, Some(Classification { class: Class::Prompt(Program::Shell), .. })) if shell => {
                self.finish_at(caret.line, 0, Outcome::Prompt(caret.before.clone()), &caret.before);
            }
            (None, Some(classified @ Classification { class: Class::Prompt(_) | Class::Continuation, .. })) => {
                let prompt = if continues { learned.text() } else { &caret.before };
                self.finish_at(caret.line + 1, 0, Outcome::Needs(situation.need(classified)), prompt);
            }
            _ => {}
        }
    }

    async fn type_next(&mut self, situation: &Situation) {
        let id = self.id;
        let attended = |state: &SessionState| {
            state.shells.runs.iter().any(|run| run.id == id && (run.attended || run.lines.is_empty()))
        };
        let next = match self.until(attended).await {
            true => self.session.state().shells.run(id).and_then(|run| run.lines.front().cloned()),
            false => None,
        };
        let typed = match &next {
            Some((_, line)) => {
                let granted = self.session.state().shells.run(id).map_or(Mode::Allow, |run| run.granted);
                self.session.keyboard.gate().admit_up_to(granted).is_ok() && self.type_line(line, situation).await
            }
            None => false,
        };
        self.change(|state| {
            state.shells.run(id).map(|run| if typed { drop(run.lines.pop_front()) } else { drop_lines(run) })
        });
        if !typed {
            // The prompt is still there, and must be looked at again.
            self.change(|state| state.shells.last_input = Instant::now());
        }
    }

    /// Types one more line at the prompt of `situation`.
    async fn type_line(&mut self, line: &str, situation: &Situation) -> bool {
        let at = situation.evidence.caret.line;
        let same = |now: &Situation| {
            (now.presses, now.job, now.enclosing) == (situation.presses, situation.job, situation.enclosing)
                && now.evidence.caret.line >= at
                && now.prompt == situation.prompt
        };
        let typed =
            match Turn::take(&self.session, &self.who, &FollowUp(same), Instant::now() + timers::FOLLOW_UP).await {
                Ok((mut turn, ..)) => turn.write_line(line, situation.evidence.pastes, b"").await.is_ok(),
                Err(_) => false,
            };
        if typed {
            self.typed_at = at;
            // Until there is output, the echoes of the lines are left out.
            let skip = |command: &mut Command| command.from += u64::from(command.from == at);
            self.change(|state| state.shells.tracker.command_mut(self.id).map(skip));
        }
        typed
    }
}
