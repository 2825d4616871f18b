//! Sees one run to its end: cancels a line that was left open, and turns off options that would end
//! the person's login. Where no mark gives the end, `prompt` or `markers` finds it.

mod markers;
mod prompt;

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::timeout;

use super::start::submit_line;
use super::{Record, Way};
use crate::host::activity::{exit_entry, output_until};
use crate::host::lookout::Lookout;
use crate::host::place;
use crate::host::record::Contents;
use crate::host::session::Session;
use crate::host::situation::{Line, Situation};
use crate::host::status;
use crate::host::turn::{Purpose, Turn};
use crate::model::{Code, Error, LineNo, Outcome, Place, Recipient, Result, Span, Whereabouts, Who};
use crate::shell::{Command, Delivery, Phase, Shell};

/// How long its own typing may wait for a turn, and then for its effect.
const PATIENCE: Duration = Duration::from_secs(6);

/// A shell reads keys this long after its last output. Sooner, Ctrl-C may only interrupt its prompt.
const READS_KEYS: Duration = Duration::from_millis(30);

/// A prompt that has stood this long after a command's end, and without its own mark, has lost that. On a serial line a
/// message may have moved the cursor off it, but so long a wait may as well be for a slow prompt.
const MARK_LOST: Duration = Duration::from_millis(100);

/// Ctrl-C is mostly followed by a prompt, which gets this long. The tty would echo a question that came before it.
const PROMPT_DUE: Duration = Duration::from_secs(1);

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
        situation.needs_asking
            || (situation.hooked().is_some() && situation.stirred.is_some())
            || (situation.unseen && situation.at_shell_prompt())
    }
}

/// A turn that types nothing but the question which its situation needs.
struct Ask;

impl Purpose for Ask {
    type Choice = ();

    fn choose(&self, _: &Situation) -> Result<()> {
        Ok(())
    }

    fn tests_prompt(&self, situation: &Situation, (): &()) -> bool {
        situation.needs_asking
    }
}

struct Steward {
    session: Arc<Session>,
    id: u64,
    who: Who,
    /// Where the last line was typed.
    typed_at: LineNo,
    /// What has been done about an unfinished statement.
    blank_sent: bool,
    cancelled: bool,
}

pub async fn see_to(session: Arc<Session>, id: u64) {
    let Some((run, command)) = current(&session, id) else { return };
    let (mut changes, mut lookout) = (session.record.milestones(), Lookout::new(&session));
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
            Way::Hooked { .. } if session.record.lock().activity.tracker.needs_asking() => steward.ask(&command).await,
            Way::Hooked { .. } if session.link.serial().is_some() || command.until.is_some() => {
                let _ = timeout(MARK_LOST, changes.changed()).await;
                steward.allow_for_lost_mark();
            }
            Way::Hooked { .. } => drop(changes.changed().await),
            way => tokio::select! {
                _ = changes.changed() => {}
                look = lookout.next(&session) => match way {
                    Way::Prompt { learned, shell, echo } => {
                        echo.iter().for_each(|echo| steward.skip_echo(echo, &command));
                        steward.watch_prompt(learned, *shell, &command, &look).await;
                    }
                    Way::Markers { nonce, kind, before, .. } => {
                        steward.watch_markers(*nonce, *kind, before, &command, &look);
                    }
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

/// Whether the shell or program that a command was typed to `then` has ended unasked, and not in an orderly way.
fn has_died(then: &Whereabouts, command: &Command, now: &Whereabouts) -> bool {
    let Some(Outcome::Left(code)) = command.outcome else { return false };
    now.leaves == then.leaves && (then.recipient == Recipient::Shell || code > 1)
}

/// Where the command after `command` will run. What the person has entered since is left out, and so is a change.
fn next_place(run: &Record, command: &Command, now: Whereabouts) -> Whereabouts {
    let Whereabouts { job, line, connection, hops, broke, leaves, stay, .. } = now;
    let here = Whereabouts { line, connection, hops, broke, leaves, stay, ..run.here.clone() };
    let is_marked =
        matches!(command.outcome, Some(Outcome::Left(_) | Outcome::Suspended)) || matches!(run.way, Way::Hooked { .. });
    match command.left_in.as_deref().filter(|_| is_marked) {
        Some(Shell { login, within, prompt, .. }) => Whereabouts {
            place: Place::Shell(login.clone()),
            recipient: Recipient::Shell,
            text: place::known_by(if now.entered == here.entered { &now.text } else { &prompt.before }),
            within: *within,
            job,
            ..here
        },
        None if matches!(run.way, Way::Markers { .. }) && now.recipient != Recipient::Shell => {
            Whereabouts { text: String::new(), ..here }
        }
        None if (now.entered == here.entered || now.keys == here.keys) && now.recipient != Recipient::Unknown => {
            Whereabouts { text: now.text, ..here }
        }
        None => here,
    }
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
        let mut changes = self.session.record.milestones();
        let waited = changes.wait_for(|()| wanted(&self.session.record.lock()));
        timeout(PATIENCE, waited).await.is_ok()
    }

    fn allow_for_lost_mark(&self) {
        let situation = Situation::of(&self.session);
        let may_be_lost = self.session.link.serial().is_some() || situation.sees_prompt();
        let Situation { shell, quiet, scene, .. } = situation;
        if may_be_lost
            && shell.is_some_and(|shell| matches!(shell.phase, Phase::Ending(_)))
            && quiet >= MARK_LOST * if scene.caret.is_blank() { 10 } else { 1 }
        {
            self.change(|contents| contents.activity.tracker.assume_ready(&contents.emulator.caret()));
        }
    }

    /// Asks the editor how the command has ended, which a turn does before all else. It needs the person to have no
    /// unfinished line, and whatever they enter settles the matter too.
    async fn ask(&self, command: &Command) {
        let mut changes = self.session.record.milestones();
        let is_unasked = |contents: &Contents| contents.activity.tracker.needs_asking();
        let is_settled = |(): &()| !is_unasked(&self.session.record.lock());
        let may_be_lost = command.interrupted && !command.started;
        if may_be_lost && timeout(PROMPT_DUE, changes.wait_for(is_settled)).await.is_ok() {
            return;
        }
        drop(Turn::take(&self.session, &self.who, &Ask, Instant::now() + PATIENCE).await);
        if is_unasked(&self.session.record.lock()) {
            self.change(|contents| contents.activity.tracker.give_up_code());
            let _ = timeout(MARK_LOST, changes.wait_for(is_settled)).await;
        }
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
                if let Some(run) = self.session.record.lock().activity.run(self.id) {
                    (run.facts.turned_on, run.facts.turned_off) = (turned_on, turned_off);
                }
            }
        }
        if let Who::Agent(reader) = &self.who {
            let snapshot = || self.session.record.snapshot(Some(command.typed_at.0));
            let text = || command.text.clone().or_else(|| status::typed(&command, &snapshot()));
            let outcome = command
                .outcome
                .as_ref()
                .filter(|outcome| way.is_in_transcript() || !matches!(outcome, Outcome::Left(_)));
            exit_entry(reader, outcome, text).into_iter().for_each(|entry| self.session.audit.record(entry));
        }
        let (now, is_noisy) = (place::now(&self.session), self.session.link.serial().is_some());
        self.change(|contents| {
            let (live, prompt) = (contents.emulator.live(), contents.emulator.caret().before);
            let Some(run) = contents.activity.run(self.id) else { return };
            let has_left = matches!(command.outcome, Some(Outcome::Left(_)));
            let is_lost = run.typed_at.has_lost_connection(&now);
            run.facts.cut_off = is_lost && !matches!(command.outcome, Some(Outcome::Exit(_)));
            run.facts.started = command.started;
            run.here = match is_lost || has_died(&run.typed_at, &command, &now) {
                // The next input is refused, since its sender may not have read this result.
                true => run.typed_at.clone(),
                false => next_place(run, &command, now),
            };
            let until = if way.is_in_transcript() { command.until.unwrap_or(live.cursor_line) } else { LineNo::FIRST };
            run.output.get_or_insert_with(|| output_until(live, until, 0));
            // What has ended is the tmux around the command, whose code says nothing of it.
            let lost = has_left && !way.is_in_transcript();
            run.facts.scrolled_off |= lost;
            let lost = lost && !(is_lost && command.outcome != Some(Outcome::Left(0)));
            run.facts.unconfirmed = command.delivery == Delivery::Unconfirmed;
            run.facts.code_lost = matches!((way, &command.outcome), (Way::Hooked { .. }, Some(Outcome::Prompt(_))))
                && is_noisy
                && !run.facts.unconfirmed;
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
        let line = format!(" set +{options}");
        let at_prompt = |situation: &Situation| situation.hooked().is_some() && situation.line != Some(Line::Occupied);
        let taken = Turn::take(&self.session, &self.who, &Errand(at_prompt), Instant::now() + PATIENCE).await;
        let Ok((mut turn, situation, ())) = taken else { return false };
        let (who, caret) = (self.who.clone(), &situation.scene.caret);
        let (id, typed) = if let Some(shell) = situation.editor() {
            let id = self.session.record.lock().activity.tracker.submit(who, &line, caret);
            (id, submit_line(&mut turn, shell, id, &line).await)
        } else {
            let id = self.session.record.lock().activity.tracker.begin(who, &line, caret, false);
            (id, turn.write_all(format!("{line}\r").as_bytes(), b"").await)
        };
        drop(turn);
        let is_off = |shell: &Shell| !shell.options.contains(|option| options.contains(option));
        typed.is_ok()
            && self.forget(id).await
            && self.session.record.lock().activity.tracker.shell().is_some_and(is_off)
    }
}
