//! Types a run's further lines at a prompt without marks, and stops them at the first error. It also erases a line that has
//! asked for help.

use tokio::time::Instant;

use super::Supervisor;
use crate::gate::TypedLine;
use crate::model::{Code, Error, Halt, Mode, Open, Result, timers};
use crate::session::input::request::Stop;
use crate::session::observe::situation::Situation;
use crate::session::state::runs::{RunState, drop_lines};
use crate::session::state::screen::SessionState;
use crate::session::turn::held::Turn;
use crate::session::turn::prompt_line::{AFTER_QUESTION, Entry, PromptLine};
use crate::session::turn::take::{FollowUp, Purpose};
use crate::shell::repl::Learned;
use crate::shell::{Command, text};

/// So much of a line's output is searched for an error.
const OUTPUT_BYTES: usize = 4 << 20;

/// A turn to erase the line that stands at the cursor of this situation.
struct Erase<'a>(&'a Situation);

impl Purpose for Erase<'_> {
    type Choice = ();

    fn choose(&self, now: &Situation) -> Result<()> {
        let is_same = (&now.evidence.caret, now.job) == (&self.0.evidence.caret, self.0.job);
        is_same.then_some(()).ok_or_else(|| Error::new(Code::Changed, "the terminal has moved on"))
    }

    fn tests_prompt(&self, _: &Situation, (): &()) -> bool {
        false
    }

    /// Where the person's keys can't be seen, any text after a prompt passes for theirs.
    fn overrides(&self, now: &Situation) -> bool {
        now.keys_unseen
    }
}

impl Supervisor {
    pub(super) fn change_run<T>(&self, act: impl FnOnce(&mut RunState) -> T) -> Option<T> {
        self.change(|state| state.shells.run(self.id).map(act))
    }

    /// Whether the last line's output has an error. None if not all of that is known.
    fn has_error(&self, learned: &Learned) -> Option<bool> {
        let (state, from) = (self.session.state(), self.typed_at + 1);
        let ((first, history), live) = (state.history(Some(from), usize::MAX, OUTPUT_BYTES), state.emulator.live());
        let shown = live.lines.iter().skip(from.since(live.first) as usize).map(String::as_str);
        let mut is_whole = first <= from;
        for line in history.lines().chain(shown.collect::<Vec<_>>()) {
            if learned.profiles.is_error(line) && !text::is_log(line) {
                return Some(true);
            }
            is_whole &= !line.starts_with("[pairtty: ");
        }
        is_whole.then_some(false)
    }

    /// Looks at what the last line has printed, now that it wants the next. `is_whole` says that its statement has ended.
    pub(super) fn check_last_line(&mut self, learned: &Learned, is_whole: bool) {
        if self.checked.replace(self.typed_at) == Some(self.typed_at) {
            return;
        }
        let is_needed =
            |run: &mut RunState| !run.lines.is_empty() || learned.profiles.any(|profile| !profile.begin.is_empty());
        if !self.session.state().shells.run(self.id).is_some_and(is_needed) {
            return;
        }
        let has_error = self.has_error(learned);
        self.change_run(|run| {
            let number = run.script.number;
            if is_whole {
                run.script.end_statement(&learned.profiles, has_error == Some(false) && !self.cancelled);
            }
            if has_error != Some(false)
                && run.facts.halt.is_none()
                && run.lines.iter().any(|(_, line)| !line.trim().is_empty())
            {
                run.facts.halt = Some(if has_error.is_some() { Halt::Error(number) } else { Halt::Unread(number) });
                drop_lines(run);
            }
        });
    }

    /// Notes what the run leaves open at `prompt`. The prompt tells that of a single line well enough.
    pub(super) fn note_open(&self, learned: &Learned, prompt: &str) {
        self.change_run(|run| {
            let shown = learned.profiles.open_at(prompt).filter(|_| run.script.is_several);
            run.facts.open = shown.or(run.script.has_begun.then_some(Open::Begun));
        });
    }

    /// Whether the program has announced that it reads text, and waits for a line of that.
    pub(super) fn wants_text(&self, learned: &Learned, situation: &Situation) -> bool {
        let caret = &situation.evidence.caret;
        if caret.line <= self.typed_at || !caret.before.is_empty() || situation.quiet < timers::SETTLED {
            return false;
        }
        let state = &mut *self.session.state();
        let above = state.emulator.lines_above().into_iter().rfind(|line| !line.is_empty()).unwrap_or_default();
        state.shells.run(self.id).is_some_and(|run| {
            run.facts.reads_text |= learned.profiles.any(|profile| profile.reads_text.matches(&above));
            run.facts.reads_text
        })
    }

    /// Types the next line at the prompt of `situation`, which may be the `first` of a statement.
    pub(super) async fn type_next(&mut self, learned: &Learned, situation: &Situation, is_first: bool) {
        let id = self.id;
        let attended = |state: &SessionState| {
            state.shells.runs.iter().any(|run| run.id == id && (run.attended || run.lines.is_empty()))
        };
        let next = |run: &mut RunState| {
            // An empty line repeats the last command in gdb, pdb and U-Boot, and means nothing at the others' prompts.
            let is_idle =
                |(_, line): &(u64, String)| is_first && learned.profiles.are_known() && line.trim().is_empty();
            while run.lines.front().is_some_and(is_idle) {
                run.lines.pop_front();
            }
            run.lines.front().cloned().map(|(number, line)| (number, line, run.granted))
        };
        let next = if self.until(attended).await { self.change_run(next).flatten() } else { None };
        let entry = match &next {
            Some((_, line, granted)) => self.type_line(learned, line, *granted, situation).await,
            None => None,
        };
        self.change_run(|run| {
            let (number, line, _) = next.unwrap_or((0, String::new(), Mode::Allow));
            match entry {
                Some(Entry::Entered(_))
                    if line.is_empty() && run.lines.get(1).is_some_and(|(next, _)| *next == number) => {}
                Some(Entry::Entered(_)) => run.script.add(number, &line),
                Some(Entry::AsksHelp(_)) => run.script.asks_help = Some((number, line)),
                Some(Entry::HasHelpKey) => run.facts.halt = Some(Halt::HelpKey(number)),
                Some(Entry::Withheld { is_erased }) => {
                    (run.facts.halt, run.facts.text_left) = (Some(Halt::Echo(number)), !is_erased);
                }
                None => {}
            }
            match entry {
                Some(Entry::Entered(_) | Entry::AsksHelp(_)) => run.take_line(number),
                _ => drop_lines(run),
            }
        });
        if !matches!(entry, Some(Entry::Entered(_) | Entry::AsksHelp(_))) {
            self.look_again();
        }
    }

    /// Has the prompt, which is still there, looked at again.
    fn look_again(&self) {
        self.change(|state| state.shells.last_input = Instant::now());
    }

    /// Types one more line at the prompt of `situation`, if the mode is no tighter than was `granted`.
    pub(super) async fn type_line(
        &mut self,
        learned: &Learned,
        text: &str,
        granted: Mode,
        situation: &Situation,
    ) -> Option<Entry> {
        self.session.keyboard.gate().admit_up_to(granted).ok()?;
        let at = situation.evidence.caret.line;
        let same = |now: &Situation| {
            (now.presses, now.job, now.enclosing) == (situation.presses, situation.job, situation.enclosing)
                && now.evidence.caret.line >= at
                && now.prompt == situation.prompt
        };
        let is_text = self.session.state().shells.run(self.id)?.facts.reads_text;
        let deadline = Instant::now() + timers::FOLLOW_UP;
        let (mut turn, now, ()) = Turn::take(&self.session, &self.who, &FollowUp(same), deadline).await.ok()?;
        let entry = turn.enter_at_prompt(&PromptLine { learned, text, is_text }, &now).await.ok()?;
        drop(turn);
        if let Entry::Entered(last) | Entry::AsksHelp(last) = entry {
            self.typed_at = last;
            // Until there is output, the echoes of the lines are left out.
            let skip = |command: &mut Command| command.from = if command.from == at { last + 1 } else { command.from };
            self.change(|state| state.shells.tracker.command_mut(self.id).map(skip));
        }
        Some(entry)
    }

    /// Erases the line `number`, which has `asked` for help, once the prompt has it again.
    pub(super) async fn clear_help(
        &mut self,
        learned: &Learned,
        (number, asked): &(u64, String),
        situation: &Situation,
    ) {
        let (caret, prompt) = (&situation.evidence.caret, learned.text());
        let Some(rest) = caret.before.strip_prefix(prompt.trim_end()).map(str::trim) else { return };
        // The line may yet be drawn again, or the help be yet to come.
        let max_wait = match caret.line > self.typed_at {
            true if rest.is_empty() => timers::PAUSED,
            true => timers::DRAWN,
            false => timers::ECHO,
        };
        if situation.quiet < max_wait || (caret.line <= self.typed_at && rest.is_empty()) {
            return;
        }
        let head = asked.trim_end().trim_end_matches('?');
        let forms = [head.into(), format!("{head}{AFTER_QUESTION}"), asked.clone()];
        let is_ours = |text: &String| TypedLine { prompt, text, completes: true }.is_shown(&[&caret.before]);
        // Junos also completes the last word, and IOS draws a long line again from its start.
        let is_ours = forms.iter().any(is_ours) || (situation.holder.is_none() || head.starts_with(rest));
        let mut is_erased = false;
        if is_ours {
            let deadline = Instant::now() + timers::FOLLOW_UP;
            match Turn::take(&self.session, &self.who, &Erase(situation), deadline).await {
                Ok((mut turn, ..)) => is_erased = turn.erase_line(&learned.profiles, prompt, asked).await == Ok(true),
                Err(Stop::Refused(Error { code: Code::Changed, .. })) => return,
                Err(_) => {}
            }
        }
        self.change_run(|run| {
            (run.script.asks_help, run.facts.text_left) = (None, !is_erased);
            run.facts.halt = Some(Halt::Help(*number));
            // A line that was meant to end with a `?` must not go missing from the midst of a script.
            let next = run.lines.iter().find(|(_, line)| !line.trim().is_empty());
            if !(is_erased && next.is_some_and(|(_, line)| line.trim_end().ends_with('?'))) {
                drop_lines(run);
            }
        });
        // The prompt may be on the line at which this was typed, and help has no errors.
        self.typed_at = self.typed_at.min(self.session.state().emulator.caret().line.back(1));
        self.checked = Some(self.typed_at);
        self.look_again();
    }
}
