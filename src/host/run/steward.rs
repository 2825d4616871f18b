//! Sees one run to its end: finds that end where no mark does, types the further lines at a REPL,
//! cancels a line that was left open, and turns off options that would end the person's login.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::start::{keys_for, whereabouts};
use super::{Record, Visible, Way};
use crate::host::activity::output_until;
use crate::host::record::Contents;
use crate::host::session::Session;
use crate::host::situation::{Line, Look, Lookout, Situation};
use crate::host::turn::{Purpose, Turn};
use crate::model::{Code, Error, LineNo, Outcome, Place, Read, Result, Resume, Select, Span, Whereabouts, Who};
use crate::shell::repl::{self, Learned};
use crate::shell::{Command, Kind, Nonce, Phase, Program, Sight, Sighting, markers, text};
use crate::store;
use crate::term::Live;

/// How long its own typing may wait for a turn, and then for its effect.
const PATIENCE: Duration = Duration::from_secs(6);

/// A prompt that only its text vouches for must have stood this long.
const PROMPT_QUIET: Duration = Duration::from_millis(45);

/// A shell reads keys this long after its last output. Sooner, Ctrl-C may only interrupt its prompt.
const READS_KEYS: Duration = Duration::from_millis(30);

/// What the prompts within an echo may add to its size.
const ECHO_SLACK: usize = 4 << 10;

/// The options that end a shell at its next mistake.
const FATAL_OPTIONS: [char; 2] = ['e', 'u'];

/// Typing that belongs to a run. It goes ahead in any situation that the function accepts.
pub struct Errand<F>(pub F);

impl<F: Fn(&Situation) -> bool> Purpose for Errand<F> {
    type Choice = ();

    fn choose(&self, situation: &Situation) -> Result<()> {
        self.0(situation).then_some(()).ok_or_else(|| Error::new(Code::NotReady, "the terminal has moved on"))
    }

    fn tests_prompt(&self, situation: &Situation, (): &()) -> bool {
        situation.hooked().is_some() && situation.stirred.is_some()
    }
}

struct Steward {
    session: Arc<Session>,
    id: u64,
    who: Who,
    /// The line on which the last line was typed, and that line.
    typed_at: LineNo,
    /// What has been done about an unfinished statement.
    blank_sent: bool,
    cancelled: bool,
}

pub async fn see_to(session: Arc<Session>, id: u64) {
    let Some((run, command)) = current(&session, id) else { return };
    let (mut changes, mut lookout) = (session.record.changes(), Lookout::new(&session));
    let typed_at = command.from.back(1);
    let who = Who::Agent(run.reader);
    let mut steward = Steward { session: Arc::clone(&session), id, who, typed_at, blank_sent: false, cancelled: false };
    loop {
        changes.mark_unchanged();
        let Some((_, command)) = current(&session, id) else { return };
        match &run.way {
            way if command.outcome.is_some() => {
                if let Way::Prompt { echo: Some(echo), .. } = way {
                    steward.skip_echo(echo, &command);
                }
                return steward.settle(way, command).await;
            }
            Way::Hooked { quoted: false, .. } if command.incomplete && !steward.cancelled => steward.cancel().await,
            Way::Hooked { .. } => drop(changes.changed().await),
            way => tokio::select! {
                _ = changes.changed() => {}
                look = lookout.next(&session) => match way {
                    Way::Prompt { learned, shell, echo } => {
                        echo.iter().for_each(|echo| steward.skip_echo(echo, &command));
                        steward.watch_prompt(learned, *shell, &command, &look).await;
                    }
                    Way::Markers { nonce, kind, before } => steward.watch_markers(*nonce, *kind, before, &look),
                    Way::Hooked { .. } => {}
                },
            },
        }
    }
}

/// The run and its command, while both are remembered.
pub fn current(session: &Session, id: u64) -> Option<(Record, Command)> {
    let activity = &mut session.record.lock().activity;
    Some((activity.run(id)?.clone(), activity.tracker.command(id)?.clone()))
}

/// Gives up the lines that are yet to be typed, and notes which they are.
pub fn drop_lines(run: &mut Record) {
    if let Some(((first, text), (last, _))) = run.lines.front().zip(run.lines.back()) {
        run.facts.unsent = Some((Span { first: LineNo(*first), last: LineNo(*last) }, text.clone()));
    }
    run.lines.clear();
}

impl Steward {
    fn change<T>(&self, act: impl FnOnce(&mut Contents) -> T) -> T {
        let done = act(&mut self.session.record.lock());
        self.session.record.announce();
        done
    }

    /// Types `keys` in a situation that is `wanted`, and says whether it could.
    async fn errand(&self, keys: &str, wanted: impl Fn(&Situation) -> bool, first: impl FnOnce(&Situation)) -> bool {
        let taken = Turn::take(&self.session, &self.who, &Errand(wanted), Instant::now() + PATIENCE).await;
        let Ok((mut turn, situation, ())) = taken else { return false };
        first(&situation);
        turn.write_all(keys.as_bytes(), b"").await.is_ok()
    }

    /// Waits until `wanted` holds, and says whether it came to.
    async fn until(&self, wanted: impl Fn(&Contents) -> bool) -> bool {
        let mut changes = self.session.record.changes();
        let waited = changes.wait_for(|()| wanted(&self.session.record.lock()));
        tokio::time::timeout(PATIENCE, waited).await.is_ok()
    }

    /// Ends the output before the cursor's line.
    fn cut_output(&self) {
        self.change(|contents| {
            let (until, live) = (contents.emulator.caret().line, contents.emulator.live());
            if let Some(run) = contents.activity.run(self.id) {
                run.output.get_or_insert(output_until(live, until, 0));
            }
        });
    }

    /// Presses Ctrl-C at a hooked shell that wants more.
    async fn cancel(&mut self) {
        self.cancelled = true;
        let wants_more = |situation: &Situation| {
            situation.quiet >= READS_KEYS && situation.shell.as_ref().is_some_and(|shell| shell.phase == Phase::More)
        };
        self.errand("\x03", wants_more, |_| self.cut_output()).await;
    }

    /// Tidies up after the command, and lets the calls that follow it return.
    async fn settle(&mut self, way: &Way, command: Command) {
        let after = self.session.record.lock().activity.tracker.shell().cloned();
        if let (Way::Hooked { options, .. }, Some(after)) = (way, after) {
            let left_open = after.command.filter(|_| after.phase == Phase::More && !command.person_typed);
            if let Some(id) = left_open {
                self.cancel().await;
                self.forget(id).await;
            }
            let is_new = |option: &char| after.options.contains(*option) && !options.contains(*option);
            let turned_on: String = FATAL_OPTIONS.iter().filter(|option| is_new(option)).collect();
            if !turned_on.is_empty() && matches!(command.outcome, Some(Outcome::Exit(_))) {
                let turned_off = self.turn_off(&turned_on).await;
                self.change(|contents| {
                    let facts = contents.activity.run(self.id).map(|run| &mut run.facts);
                    facts
                        .into_iter()
                        .for_each(|facts| (facts.turned_on, facts.turned_off) = (turned_on.clone(), turned_off));
                });
            }
        }
        let job = self.session.link.job();
        self.change(|contents| {
            let (live, prompt) = (contents.emulator.live(), contents.emulator.caret().before);
            let Some(run) = contents.activity.run(self.id) else { return };
            if let Some(shell) = command
                .left_in
                .filter(|_| matches!(way, Way::Hooked { .. }) || matches!(command.outcome, Some(Outcome::Left(_))))
            {
                run.here =
                    Whereabouts { place: Place::Shell(shell.login), within: shell.within, job, ..run.here.clone() };
            }
            let until = if way.is_in_transcript() { command.until.unwrap_or(live.cursor_line) } else { LineNo::FIRST };
            run.output.get_or_insert_with(|| output_until(live, until, 0));
            // What has ended is the tmux around the command, whose code says nothing of it.
            let lost = !way.is_in_transcript() && matches!(command.outcome, Some(Outcome::Left(_)));
            run.facts.scrolled_off |= lost;
            (run.outcome, run.here.running) =
                (if lost { Some(Outcome::Prompt(prompt)) } else { command.outcome }, false);
            drop_lines(run);
        });
    }

    /// Waits for the end of a command of our own, and leaves it out of the list.
    async fn forget(&self, id: u64) -> bool {
        let ended =
            |contents: &Contents| contents.activity.tracker.command(id).is_none_or(|command| command.outcome.is_some());
        let ended = self.until(ended).await;
        self.change(|contents| contents.activity.tracker.discard(id));
        ended
    }

    async fn turn_off(&self, options: &str) -> bool {
        let (line, mut id) = (format!("set +{options}"), 0);
        let at_prompt = |situation: &Situation| situation.hooked().is_some() && situation.line != Some(Line::Occupied);
        let begin = |situation: &Situation| {
            id = self.session.record.lock().activity.tracker.begin(
                self.who.clone(),
                &line,
                &situation.scene.caret,
                false,
            );
        };
        self.errand(&format!(" {line}\r"), at_prompt, begin).await && self.forget(id).await
    }

    /// Moves the start of the output past the lines that are the echo of `typed`.
    fn skip_echo(&self, typed: &str, command: &Command) {
        let (line, byte) = command.typed_at;
        let select = Select::Range { from: Resume { line, byte }, to: None };
        let read = Read {
            select,
            filter: None,
            whole_bytes: 2 * typed.len() + ECHO_SLACK,
            cut_bytes: 0,
            timeout_ms: 0,
            own: None,
        };
        let Ok(excerpt) = store::excerpt(&self.session.record.snapshot(Some(line)), &read, &|| false) else { return };
        let from = line + repl::echo_lines(typed, &excerpt.text) as u64;
        if let Some(command) = self.session.record.lock().activity.tracker.command_mut(self.id) {
            command.from = command.from.max(from);
        }
    }

    /// Ends the run at a prompt that starts at the byte `at` of line `line`.
    fn finish_at(&self, line: LineNo, at: usize, outcome: Outcome, prompt: &str) {
        let here = whereabouts(&self.session, Place::Prompt(text::without_counters(prompt)));
        self.change(|contents| {
            let until = line + u64::from(at > 0);
            let mut output = output_until(contents.emulator.live(), until, 0);
            output
                .lines
                .last_mut()
                .filter(|_| at > 0)
                .into_iter()
                .for_each(|last| last.truncate(last.floor_char_boundary(at)));
            contents.activity.tracker.finish(self.id, outcome, until);
            if let Some(run) = contents.activity.run(self.id) {
                run.output.get_or_insert(output);
                run.here = Whereabouts { entered: run.here.entered, ..here };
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
        let (scene, caret) = (&situation.scene, &situation.scene.caret);
        let waits = scene.pastes || (!scene.is_far() && (!scene.line_mode() || situation.sighting.is_some()));
        if scene.is_busy() || caret.full_screen || (!waits && situation.quiet < PROMPT_QUIET) {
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

    async fn watch_prompt(&mut self, learned: &Learned, shell: bool, command: &Command, look: &Look) {
        let (situation, live) = (&look.situation, self.session.record.lock().emulator.live());
        let caret = &situation.scene.caret;
        let found = self.find_prompt(learned, command, &live, situation);
        let sure = look.sure.filter(|_| caret.line > self.typed_at && !caret.full_screen);
        let continues = situation.sight() == Some(Sight::Continuation) && caret.line > self.typed_at;
        let complained =
            (live.first.0..).zip(&live.lines).any(|(line, text)| line > self.typed_at.0 && text::is_device_error(text));
        let has_lines = self.session.record.lock().activity.run(self.id).is_some_and(|run| !run.lines.is_empty());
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
                self.errand("\x03", |now| now.scene.caret.line == caret.line, |_| {}).await;
            }
            // A shell's prompt changes with its folder.
            (None, Some(Sighting { sight: Sight::Prompt(Program::Shell), .. })) if shell => {
                self.finish_at(caret.line, 0, Outcome::Prompt(caret.before.clone()), &caret.before);
            }
            (None, Some(sighting @ Sighting { sight: Sight::Prompt(_) | Sight::Continuation, .. })) => {
                let prompt = if continues { learned.text() } else { &caret.before };
                self.finish_at(caret.line + 1, 0, Outcome::Needs(situation.need(sighting)), prompt);
            }
            _ => {}
        }
    }

    async fn type_next(&mut self, situation: &Situation) {
        let id = self.id;
        let attended = |contents: &Contents| {
            contents.activity.runs.iter().any(|run| run.id == id && (run.attended || run.lines.is_empty()))
        };
        let next = match self.until(attended).await {
            true => self.session.record.lock().activity.run(id).and_then(|run| run.lines.front().cloned()),
            false => None,
        };
        let typed = match &next {
            Some((_, line)) => self.type_line(line, situation).await,
            None => false,
        };
        self.change(|contents| {
            contents.activity.run(id).map(|run| if typed { drop(run.lines.pop_front()) } else { drop_lines(run) })
        });
        if !typed {
            // The prompt is still there, and must be looked at again.
            self.change(|contents| contents.activity.last_input = Instant::now());
        }
    }

    /// Types one more line at the prompt of `situation`.
    async fn type_line(&mut self, line: &str, situation: &Situation) -> bool {
        let at = situation.scene.caret.line;
        let keys = keys_for(line, situation.scene.pastes);
        let same = |now: &Situation| now.presses == situation.presses && now.scene.caret.line >= at;
        let typed = self.errand(&keys, same, |_| {}).await;
        if typed {
            self.typed_at = at;
            // Until there is output, the echoes of the lines are left out.
            let skip = |command: &mut Command| command.from += u64::from(command.from == at);
            self.change(|contents| contents.activity.tracker.command_mut(self.id).map(skip));
        }
        typed
    }

    fn watch_markers(&self, nonce: Nonce, kind: Kind, before: &[String], look: &Look) {
        let (situation, lines) = (&look.situation, self.session.record.lock().emulator.lines_above());
        let (between, caret) = (markers::between(&lines, nonce), &situation.scene.caret);
        let sighting =
            situation.within_multiplexer(true).filter(|sighting| situation.quiet >= sighting.quiet && lines != before);
        let outcome = match (&between.end, sighting) {
            (Some((code, _)), _) => Outcome::Exit(*code),
            // Ctrl-C skips the rest of the line, and so the last marker.
            (None, Some(Sighting { sight: Sight::Prompt(_), .. }))
                if current(&self.session, self.id).is_some_and(|(_, command)| command.interrupted) =>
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
