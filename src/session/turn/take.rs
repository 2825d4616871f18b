//! Waits until an agent may type, and takes the keyboard for it.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::held::{LOOK, Turn};
use super::prompt::{Next, Tested};
use super::target::Target;
use crate::model::{Code, Error, Mode, Result, Who, timers};
use crate::session::input::request::Stop;
use crate::session::observe::external::Watch;
use crate::session::observe::situation::Situation;
use crate::session::observe::{external, place};
use crate::session::owner::Session;

const MUTE: &str = "the prompt doesn't echo what is typed, so echo is off or its editor is in a command mode; try \
                    send_key ctrl-c, or ask the person. Its last lines:";

const OCCUPIED: &str = "there is text after the prompt; send_key ctrl-c drops it. Its last lines:";

/// What a caller needs of the situation.
pub trait Purpose {
    type Choice;

    /// What to do in `situation`, or why not yet.
    fn choose(&self, situation: &Situation) -> Result<Self::Choice>;

    /// The tightest mode in which it may go on. What only sees a run through needs no approval of its own.
    fn authorize(&self, _: &Situation) -> Result<Mode, Stop> {
        Ok(Mode::Ask)
    }

    /// Asked while something else is in its way, since a lost connection is what the agent must know then.
    fn check_connection(&self, _: &Situation) -> Result<()> {
        Ok(())
    }

    /// Whether the prompt must first be seen to answer.
    fn tests_prompt(&self, situation: &Situation, choice: &Self::Choice) -> bool;

    /// Whether it hands a line to a hooked editor, which takes that in any mode, and types none.
    fn submits(&self) -> bool {
        false
    }

    /// Whether it starts by probing the shell, for which the space that has tested the prompt need not be erased.
    fn probes(&self, _: &Self::Choice) -> bool {
        false
    }

    /// Whether it goes ahead though someone has an unfinished line.
    fn overrides(&self, _: &Situation) -> bool {
        false
    }
}

/// Typing that belongs to a run. It goes ahead in any situation that the function accepts.
pub struct FollowUp<F>(pub F);

impl<F: Fn(&Situation) -> bool> Purpose for FollowUp<F> {
    type Choice = ();

    fn choose(&self, situation: &Situation) -> Result<()> {
        self.0(situation).then_some(()).ok_or_else(|| Error::new(Code::NotReady, "the terminal has moved on"))
    }

    fn tests_prompt(&self, situation: &Situation, (): &()) -> bool {
        situation.needs_asking
            || (situation.hooked().is_some() && situation.pressed_by.is_some())
            || (situation.keys_unseen && situation.at_shell_prompt())
    }
}

fn refusal(holder: &Who, situation: &Situation) -> Error {
    match holder {
        Who::Person if situation.evidence.caret.full_screen => {
            let message = "the person is typing in their full-screen program; leave it to them, or ask them first";
            Error::new(Code::PersonTyping, message)
        }
        Who::Person if situation.polled => Error::new(
            Code::PersonTyping,
            "there is text after the prompt: the person's unfinished line, or a command of theirs that has printed \
             nothing yet; wait, or ask them",
        ),
        Who::Person => Error::new(
            Code::PersonTyping,
            "the person has an unfinished line; wait, or ask them to finish it or to press ctrl-c",
        ),
        Who::Agent(_) => Error::new(
            Code::Busy,
            "another agent has an unfinished line; wait and try again, or, if that agent has gone, drop its line with send_key ctrl-c",
        ),
    }
}

/// Whether the screen can be trusted to show what the person's keys have done. After `waited`, output
/// that never pauses is no longer waited out.
fn has_settled(situation: &Situation, waited: Duration) -> bool {
    let at_prompt = situation.line.is_some() || situation.sees_prompt();
    let typing = situation.since_person.is_some_and(|since| since < timers::SETTLED);
    let drawing = at_prompt && situation.quiet < timers::SETTLED && waited < 3 * timers::SETTLED;
    // What was typed ahead shows just after a prompt. With a mark, that is tested for.
    let may_show = situation.keys_unseen
        && !situation.polled
        && drawing
        && situation.line.is_none()
        && situation.quiet < timers::LINE_STANDS;
    !may_show && (situation.pressed_by != Some(Who::Person) || !(typing || drawing))
}

impl<'a> Turn<'a> {
    /// Waits until `who` may type for `purpose`, and holds the person's keys from then on.
    pub async fn take<P: Purpose>(
        session: &'a Session,
        who: &Who,
        purpose: &P,
        deadline: Instant,
    ) -> Result<(Self, Situation, P::Choice), Stop> {
        // Unboxed, it would add its size to each future that awaits it, and its stack frame to theirs.
        Self::wait_until_free(session, who, purpose, deadline).boxed_local().await
    }

    async fn wait_until_free<P: Purpose>(
        session: &'a Session,
        who: &Who,
        purpose: &P,
        deadline: Instant,
    ) -> Result<(Self, Situation, P::Choice), Stop> {
        let (start, mut changes, mut may_cure) = (Instant::now(), session.changes(), true);
        let (mut ready_by, mut has_waited, mut possible_since) = (start + timers::READY, false, None);
        loop {
            let busy = |_| Error::new(Code::Busy, "another agent's input is still being typed; try again");
            let permit = timeout_at(deadline, session.turn.acquire()).await.map_err(busy)?;
            let _permit = permit.map_err(|error| Error::failed("take a turn", error))?;
            let mut turn =
                Self { session, _permit, deadline, granted: Mode::Allow, target: Target::default(), watch: None };
            // The call itself has only just looked.
            if std::mem::replace(&mut has_waited, true) {
                external::catch_up(session).await?;
                place::forget_ended_shells(session);
            }
            // busybox asks at each prompt. An answer that came after our Enter would be the command's input.
            // Each answer is owed only briefly, but a program may keep asking.
            let max_wait = deadline.min(Instant::now() + timers::READY);
            while session.keyboard.owes_report() && Instant::now() < max_wait {
                sleep_until(Instant::now() + LOOK / 25).await;
            }
            session.catch_up();
            changes.mark_unchanged();
            session.keyboard.gate().admit()?;
            session.tty.trouble().map_or(Ok(()), Err)?;
            let situation = Situation::of(session);
            let overrides = purpose.overrides(&situation);
            let choice = match &situation.holder {
                Some(holder) if !holder.is_with(who) && !overrides => Err(refusal(holder, &situation)),
                _ => purpose.choose(&situation),
            };
            if choice.as_ref().is_err_and(|error| matches!(error.code, Code::NotReady | Code::PersonTyping)) {
                purpose.check_connection(&situation)?;
            }
            let asks = situation.editor().is_some()
                && choice.as_ref().is_ok_and(|choice| purpose.tests_prompt(&situation, choice));
            // Time in which something else was in the way says nothing of whether the output ever pauses.
            possible_since = choice.is_ok().then(|| possible_since.unwrap_or_else(Instant::now));
            let waited = possible_since.map_or(Duration::ZERO, |since| since.elapsed());
            let settled = overrides || asks || has_settled(&situation, waited);
            let choice = match (settled && choice.is_ok()).then(|| purpose.authorize(&situation)) {
                Some(Ok(granted)) => {
                    turn.granted = granted;
                    choice
                }
                Some(Err(Stop::Refused(error))) => Err(error),
                Some(Err(ask)) => return Err(ask),
                None => choice,
            };
            let mut refused = match choice {
                Ok(choice) if settled && session.keyboard.hold(situation.presses).await => {
                    (turn.watch, turn.target) = (Some(Watch::new(session)), Target::of(session, &situation).await);
                    // A copy doesn't show the space with which a prompt is tested.
                    if situation.polled || !purpose.tests_prompt(&situation, &choice) {
                        return Ok((turn, situation, choice));
                    }
                    let next = match purpose.submits() {
                        _ if purpose.probes(&choice) => Next::Probe,
                        true => Next::Submission,
                        false => Next::Letters,
                    };
                    match turn.test_prompt(&situation, next, &mut may_cure).await? {
                        _ if turn.has_target_ended() => return Err(turn.give_up().await.into()),
                        _ if session.keyboard.check_hold().is_err() => refusal(&Who::Person, &situation),
                        Tested::Answers => return Ok((turn, situation, choice)),
                        Tested::Changed if situation.pressed_by == Some(Who::Person) => {
                            refusal(&Who::Person, &situation)
                        }
                        Tested::Changed => {
                            ready_by = (Instant::now() + timers::READY).min(start + timers::PERSON_WAIT);
                            Error::new(Code::NotReady, "the prompt keeps changing; wait with read. Its last lines:")
                        }
                        Tested::Occupied if situation.keys_unseen || situation.pressed_by == Some(Who::Person) => {
                            refusal(&Who::Person, &situation)
                        }
                        Tested::Occupied => Error::new(Code::NotReady, OCCUPIED),
                        Tested::Mute => Error::new(Code::NotReady, MUTE),
                    }
                }
                Ok(_) => refusal(&Who::Person, &situation),
                Err(error) => error,
            };
            drop(turn);
            let now = Instant::now();
            let limit = match refused.code {
                Code::PersonTyping => {
                    ready_by = now + timers::READY;
                    start + timers::PERSON_WAIT
                }
                Code::NotReady | Code::Busy => ready_by,
                _ => now,
            };
            if now >= limit.min(deadline.max(start + 4 * timers::SETTLED)) {
                if refused.code == Code::NotReady {
                    refused.message += &format!("\n{}", session.last_lines());
                }
                return Err(refused.into());
            }
            // In a flood there is always a change, and no reason to look at each.
            sleep_until(now + if situation.polled { LOOK.max((now - start) / 4) } else { LOOK / 25 }).await;
            let _ = timeout_at(now + LOOK, changes.changed()).await;
        }
    }
}
