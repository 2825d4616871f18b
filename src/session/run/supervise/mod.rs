//! Sees one run to its end: cancels a line that was left open, and turns off options that would end
//! the person's login. Where no mark gives the end, `prompt`, `markers` or `pane` finds it, and `script` types the further lines.

mod markers;
mod pane;
mod prompt;
mod script;

use std::rc::Rc;

use tokio::time::{Instant, timeout};

use crate::model::{LineNo, Outcome, Place, Recipient, Result, Whereabouts, Who, timers};
use crate::session::observe::input_wanted::InputWatcher;
use crate::session::observe::place::whereabouts_now;
use crate::session::observe::situation::{PromptLine, Situation};
use crate::session::observe::{commands, place};
use crate::session::owner::Session;
use crate::session::state::runs::{RunState, Way, drop_lines};
use crate::session::state::screen::SessionState;
use crate::session::state::shell::{exit_entry, output_until};
use crate::session::turn::held::Turn;
use crate::session::turn::take::{FollowUp, Purpose};
use crate::session::turn::write::submit_line;
use crate::shell::{Command, Delivery, Phase, Shell};

/// The options that end a shell at its next mistake.
const FATAL_OPTIONS: [char; 2] = ['e', 'u'];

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

struct Supervisor {
    session: Rc<Session>,
    id: u64,
    who: Who,
    /// Where the last line was typed.
    typed_at: LineNo,
    /// The same, once its output has been searched for an error.
    checked: Option<LineNo>,
    /// What has been done about an unfinished statement.
    blank_sent: bool,
    cancelled: bool,
}

pub async fn supervise(session: Rc<Session>, id: u64) {
    let Some((run, command)) = current(&session, id) else { return };
    let (mut changes, mut watcher) = (session.milestones(), InputWatcher::new(&session));
    let typed_at = command.from.back(1);
    let who = Who::Agent(run.reader.clone());
    let mut supervisor = Supervisor {
        session: Rc::clone(&session),
        id,
        who,
        typed_at,
        checked: None,
        blank_sent: false,
        cancelled: false,
    };
    loop {
        changes.mark_unchanged();
        if let Way::Pane(pane) = &run.way {
            supervisor.take_ending(pane);
        }
        let Some((run, command)) = current(&session, id) else { return };
        match &run.way {
            way if command.outcome.is_some() => {
                if let Way::Prompt { echo: Some(echo), .. } = way {
                    supervisor.skip_echo(echo, &command).await;
                }
                if let Way::Prompt { shell: true, .. } = way {
                    supervisor.follow_own_marks(&command).await;
                }
                return supervisor.settle(way, command).await;
            }
            Way::Hooked { quoted: false, .. } if command.incomplete && !supervisor.cancelled => {
                supervisor.cancel().await
            }
            Way::Hooked { .. } if session.state().shells.tracker.needs_asking() => supervisor.ask(&command).await,
            Way::Hooked { .. } if session.link.noisy || command.until.is_some() => {
                let _ = timeout(timers::SETTLED, changes.changed()).await;
                supervisor.allow_for_lost_mark();
            }
            Way::Hooked { .. } => changes.changed().await,
            way => {
                let look = tokio::select! {
                    biased;
                    () = changes.changed() => continue,
                    look = watcher.next(&session) => look,
                };
                match way {
                    Way::Prompt { learned, shell, echo } => {
                        if let Some(echo) = echo {
                            supervisor.skip_echo(echo, &command).await;
                        }
                        supervisor.watch_prompt(learned, *shell, &command, &look).await;
                    }
                    Way::Markers { nonce, kind, before } => {
                        supervisor.watch_markers(*nonce, *kind, before, &command, &look).await;
                    }
                    Way::Pane(pane) => supervisor.watch_pane(pane, &look).await,
                    Way::Hooked { .. } => {}
                }
            }
        }
    }
}

/// The run and its command, while both are remembered.
pub fn current(session: &Session, id: u64) -> Option<(RunState, Command)> {
    let shells = &mut session.state().shells;
    Some((shells.run(id)?.clone(), shells.tracker.command(id)?.clone()))
}

/// Whether the shell or program that a command was typed to `then` has ended unasked, and not in an orderly way.
fn has_died(then: &Whereabouts, command: &Command, now: &Whereabouts) -> bool {
    let Some(Outcome::Left(code)) = command.outcome else { return false };
    now.leaves == then.leaves && (then.recipient == Recipient::Shell || code > 1)
}

/// Where the command after `command` will run. What the person has entered since is left out, and so is a change.
fn next_place(run: &RunState, command: &Command, now: Whereabouts) -> Whereabouts {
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
        None if matches!(run.way, Way::Markers { .. }) && matches!(run.typed_at.place, Place::Prompt(_)) => here,
        None if matches!(run.way, Way::Markers { .. } | Way::Pane(_)) && now.recipient != Recipient::Shell => {
            Whereabouts { text: String::new(), ..here }
        }
        None if (now.entered == here.entered || now.keys == here.keys) && now.recipient != Recipient::Unknown => {
            Whereabouts { text: now.text, ..here }
        }
        None => here,
    }
}

impl Supervisor {
    fn change<T>(&self, act: impl FnOnce(&mut SessionState) -> T) -> T {
        let done = act(&mut self.session.state());
        self.session.announce();
        done
    }

    /// Types `keys` in a situation that is `wanted`, and says whether it could.
    async fn follow_up(&self, keys: &str, wanted: impl Fn(&Situation) -> bool, first: impl FnOnce(&Situation)) -> bool {
        let taken = Turn::take(&self.session, &self.who, &FollowUp(wanted), Instant::now() + timers::FOLLOW_UP).await;
        let Ok((mut turn, situation, ())) = taken else { return false };
        first(&situation);
        turn.write_all(keys.as_bytes(), b"").await.is_ok()
    }

    /// Waits until `wanted` holds, and says whether it came to.
    async fn until(&self, wanted: impl Fn(&SessionState) -> bool) -> bool {
        let mut changes = self.session.milestones();
        let waited = changes.wait_for(|| wanted(&self.session.state()));
        timeout(timers::FOLLOW_UP, waited).await.is_ok()
    }

    /// Takes a prompt that has stood after a command's end to have lost its own mark. On a serial line a message may have
    /// moved the cursor off it, but that may as well be a slow prompt.
    fn allow_for_lost_mark(&self) {
        let situation = Situation::of(&self.session);
        let may_be_lost = self.session.link.noisy || situation.sees_prompt();
        let Situation { shell, quiet, evidence, .. } = situation;
        if may_be_lost
            && shell.is_some_and(|shell| matches!(shell.phase, Phase::Ending(_)))
            && quiet >= timers::SETTLED * if evidence.caret.is_blank() { 10 } else { 1 }
        {
            self.change(|state| state.shells.tracker.assume_ready(&state.emulator.caret()));
        }
    }

    /// Asks the editor how the command has ended, which a turn does before all else. It needs the person to have no
    /// unfinished line, and whatever they enter settles the matter too.
    async fn ask(&self, command: &Command) {
        let mut changes = self.session.milestones();
        let is_unasked = |state: &SessionState| state.shells.tracker.needs_asking();
        let is_settled = || !is_unasked(&self.session.state());
        let may_be_lost = command.interrupted && !command.started;
        // Ctrl-C is mostly followed by a prompt, and the tty would echo a question that came before that.
        if may_be_lost && timeout(timers::ECHO, changes.wait_for(is_settled)).await.is_ok() {
            return;
        }
        drop(Turn::take(&self.session, &self.who, &Ask, Instant::now() + timers::FOLLOW_UP).await);
        if is_unasked(&self.session.state()) {
            self.change(|state| state.shells.tracker.give_up_code());
            let _ = timeout(timers::SETTLED, changes.wait_for(is_settled)).await;
        }
    }

    /// Ends the output before the cursor's line.
    fn cut_output(&self) {
        self.change(|state| {
            let (until, live) = (state.emulator.caret().line, state.emulator.live());
            if let Some(run) = state.shells.run(self.id) {
                run.output.get_or_insert(output_until(live, until, 0));
            }
        });
    }

    /// Presses Ctrl-C at a hooked shell that wants more.
    async fn cancel(&mut self) {
        self.cancelled = true;
        // Sooner after its last output, Ctrl-C may only interrupt its prompt.
        let wants_more = |situation: &Situation| {
            situation.quiet >= timers::DRAWN && situation.shell.as_ref().is_some_and(|shell| shell.phase == Phase::More)
        };
        self.follow_up("\x03", wants_more, |_| self.cut_output()).await;
    }

    /// Tidies up after the command, and lets the calls that follow it return.
    async fn settle(&mut self, way: &Way, command: Command) {
        let after = self.session.state().shells.tracker.shell().cloned();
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
                if let Some(run) = self.session.state().shells.run(self.id) {
                    (run.facts.turned_on, run.facts.turned_off) = (turned_on, turned_off);
                }
            }
        }
        if let Who::Agent(reader) = &self.who {
            let text = commands::text_of(&self.session, &command).await;
            let outcome = command
                .outcome
                .as_ref()
                .filter(|outcome| way.is_in_transcript() || !matches!(outcome, Outcome::Left(_)));
            exit_entry(reader, outcome, || text).into_iter().for_each(|entry| self.session.audit(entry));
        }
        let (now, is_noisy) = (whereabouts_now(&self.session), self.session.link.noisy);
        let now_stay = now.stay;
        self.change(|state| {
            let (live, prompt) = (state.emulator.live(), state.emulator.caret().before);
            let Some(run) = state.shells.run(self.id) else { return };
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
            run.facts.detached = matches!(way, Way::Pane(_))
                && run.typed_at.stay != now_stay
                && !matches!(command.outcome, Some(Outcome::Exit(_)));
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
            |state: &SessionState| state.shells.tracker.command(id).is_none_or(|command| command.outcome.is_some());
        let ended = self.until(ended).await;
        self.change(|state| state.shells.tracker.discard(id));
        ended
    }

    async fn turn_off(&self, options: &str) -> bool {
        let line = format!(" set +{options}");
        let at_prompt =
            |situation: &Situation| situation.hooked().is_some() && situation.line != Some(PromptLine::Occupied);
        let taken =
            Turn::take(&self.session, &self.who, &FollowUp(at_prompt), Instant::now() + timers::FOLLOW_UP).await;
        let Ok((mut turn, situation, ())) = taken else { return false };
        let (who, caret) = (self.who.clone(), &situation.evidence.caret);
        let (id, typed) = if let Some(shell) = situation.editor() {
            let id = self.session.state().shells.tracker.submit(who, &line, caret);
            (id, submit_line(&mut turn, shell, id, &line).await)
        } else {
            let id = self.session.state().shells.tracker.begin(who, &line, caret, false);
            (id, turn.write_all(format!("{line}\r").as_bytes(), b"").await)
        };
        drop(turn);
        let is_off = |shell: &Shell| !shell.options.contains(|option| options.contains(option));
        typed.is_ok() && self.forget(id).await && self.session.state().shells.tracker.shell().is_some_and(is_off)
    }
}
