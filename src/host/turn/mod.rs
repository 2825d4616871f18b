//! An agent's turn at the keyboard: waiting for it, and writing during it. Every route by which an
//! agent types takes one. Dropping it types nothing more but what tidies up a line that was cut short.

mod prompt;
mod recipient;

use std::time::{Duration, Instant};

use tokio::sync::MutexGuard;
use tokio::time::{sleep_until, timeout_at};

use self::prompt::Tested;
use self::recipient::Target;
use super::keeping;
use super::pacing::Check;
use super::place;
use super::polling::Watch;
use super::record::Contents;
use super::session::Session;
use super::situation::Situation;
use crate::model::{Code, Error, Mode, Result, Who};
use crate::term::{PASTE_END, PASTE_START};

/// How long an agent waits for the person to finish their line, and for anything else to be ready.
const PERSON_WAIT: Duration = Duration::from_secs(5);
const READY_WAIT: Duration = Duration::from_secs(1);

/// Where no editor can be asked, what the person's last key does and what a prompt finds typed ahead get this long to show.
const SETTLE: Duration = Duration::from_millis(80);

/// While it waits, how often it looks at what gives no signal: the clock, the tty and the processes.
const LOOK: Duration = Duration::from_millis(25);

/// How long an echo may take; much less if the person is waiting.
const ECHO_WAIT: Duration = Duration::from_secs(1);
const ECHO_HURRY: Duration = Duration::from_millis(150);

/// A program that takes nothing for this long is not reading.
const NOT_READING: Duration = Duration::from_secs(2);

/// However short its time, a call gets this long to finish input that it has begun.
const FINISHING: Duration = Duration::from_secs(1);

const MUTE: &str = "the prompt doesn't echo what is typed, so echo is off or its editor is in a command mode; try \
                    send_key ctrl-c, or ask the person. Its last lines:";

const OCCUPIED: &str = "there is text after the prompt; send_key ctrl-c drops it. Its last lines:";

/// What a caller needs of the situation.
pub trait Purpose {
    type Choice;

    /// What to do in `situation`, or why not yet.
    fn choose(&self, situation: &Situation) -> Result<Self::Choice>;

    /// The tightest mode in which it may go on. What only sees a run through needs no approval of its own.
    fn consent(&self, _: &Situation) -> Result<Mode> {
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

    /// Whether it goes ahead though someone has an unfinished line.
    fn overrides(&self, _: &Situation) -> bool {
        false
    }
}

pub struct Turn<'a> {
    pub session: &'a Session,
    /// The time of the last Enter that an agent pressed.
    pub last_enter: MutexGuard<'a, Option<Instant>>,
    pub deadline: Instant,
    pub granted: Mode,
    pub target: Target,
    /// For the echoes, once it has the keyboard.
    watch: Option<Watch<'a>>,
}

pub fn not_read() -> Error {
    Error::new(Code::NotReady, "the prompt stopped taking input, so the line was cancelled and did not run; read")
}

fn refusal(holder: &Who, situation: &Situation) -> Error {
    match holder {
        Who::Person if situation.scene.caret.full_screen => {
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
    let typing = situation.since_person.is_some_and(|since| since < SETTLE);
    let drawing = at_prompt && situation.quiet < SETTLE && waited < 3 * SETTLE;
    // What was typed ahead shows just after a prompt. With a mark, that is tested for.
    let may_show =
        situation.unseen && !situation.polled && drawing && situation.line.is_none() && situation.quiet < SETTLE / 4;
    !may_show && (situation.stirred != Some(Who::Person) || !(typing || drawing))
}

impl<'a> Turn<'a> {
    /// Waits until `who` may type for `purpose`, and holds the person's keys from then on.
    pub async fn take<P: Purpose>(
        session: &'a Session,
        who: &Who,
        purpose: &P,
        deadline: Instant,
    ) -> Result<(Self, Situation, P::Choice)> {
        let (start, mut changes, mut may_cure) = (Instant::now(), session.record.changes(), true);
        let (mut ready_by, mut has_waited) = (start + READY_WAIT, false);
        loop {
            let busy = |_| Error::new(Code::Busy, "another agent's input is still being typed; try again");
            let last_enter = timeout_at(deadline.into(), session.turn.lock()).await.map_err(busy)?;
            let mut turn =
                Self { session, last_enter, deadline, granted: Mode::Allow, target: Target::default(), watch: None };
            // The call itself has only just looked.
            if std::mem::replace(&mut has_waited, true) {
                keeping::catch_up(session).await?;
                place::forget_ended_shells(session);
            }
            // busybox asks at each prompt. An answer that came after our Enter would be the command's input.
            // Each answer is owed only briefly, but a program may keep asking.
            let patience = deadline.min(Instant::now() + READY_WAIT);
            while session.presence.owes_report() && Instant::now() < patience {
                sleep_until((Instant::now() + LOOK / 25).into()).await;
            }
            session.feed.caught_up().await;
            changes.mark_unchanged();
            session.keyboard.with_gate(|gate| gate.admit())?;
            session.link.trouble().map_or(Ok(()), Err)?;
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
            let settled = overrides || asks || has_settled(&situation, start.elapsed());
            let choice = choice.and_then(|choice| {
                turn.granted = if settled { purpose.consent(&situation)? } else { Mode::Allow };
                Ok(choice)
            });
            let mut refused = match choice {
                Ok(choice) if settled && session.keyboard.hold(situation.presses) => {
                    (turn.watch, turn.target) = (Some(Watch::new(session)), Target::of(session, &situation));
                    // A copy doesn't show the space with which a prompt is tested.
                    if situation.polled || !purpose.tests_prompt(&situation, &choice) {
                        return Ok((turn, situation, choice));
                    }
                    match turn.test_prompt(&situation, !purpose.submits(), &mut may_cure).await? {
                        _ if turn.has_target_ended() => return Err(turn.give_up().await),
                        Tested::Answers => return Ok((turn, situation, choice)),
                        Tested::Changed if situation.stirred == Some(Who::Person) => refusal(&Who::Person, &situation),
                        Tested::Changed => {
                            ready_by = (Instant::now() + READY_WAIT).min(start + PERSON_WAIT);
                            Error::new(Code::NotReady, "the prompt keeps changing; wait with read. Its last lines:")
                        }
                        Tested::Occupied if situation.unseen || situation.stirred == Some(Who::Person) => {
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
                    ready_by = now + READY_WAIT;
                    start + PERSON_WAIT
                }
                Code::NotReady | Code::Busy => ready_by,
                _ => now,
            };
            if now >= limit.min(deadline.max(start + 4 * SETTLE)) {
                if refused.code == Code::NotReady {
                    refused.message += &format!("\n{}", session.last_lines());
                }
                return Err(refused);
            }
            // In a flood there is always a change, and no reason to look at each.
            sleep_until((now + if situation.polled { LOOK.max((now - start) / 4) } else { LOOK / 25 }).into()).await;
            let _ = timeout_at((now + LOOK).into(), changes.changed()).await;
        }
    }

    /// Waits until the screen or the marks are as `wanted`, for as long as an echo may take.
    pub async fn wait_for_echo(&self, wanted: impl Fn(&Contents) -> bool) -> bool {
        self.wait_up_to(ECHO_WAIT, wanted).await
    }

    async fn wait_up_to(&self, patience: Duration, wanted: impl Fn(&Contents) -> bool) -> bool {
        let (start, mut changes) = (Instant::now(), self.session.record.changes());
        loop {
            changes.mark_unchanged();
            if wanted(&self.session.record.lock()) {
                return true;
            }
            let patience = if self.session.keyboard.person_waits() { ECHO_HURRY } else { patience };
            if start.elapsed() >= patience {
                return false;
            }
            let _ = timeout_at((Instant::now() + LOOK).into(), changes.changed()).await;
        }
    }

    /// Writes `bytes` until all are written, the gate refuses, or the program takes no more in time,
    /// and adds what it took to `taken`. `tidy` is written if the turn ends midway, and `then` if it
    /// ends after this.
    pub async fn write(&mut self, bytes: &[u8], tidy: &[u8], then: &[u8], taken: &mut usize) -> Result<()> {
        let (keyboard, deadline) = (&self.session.keyboard, self.deadline.max(Instant::now() + FINISHING));
        // A paste that stays open would swallow the person's keys.
        let paste_end = memchr::memmem::rfind(bytes, PASTE_END.as_bytes());
        let pause = self.session.link.serial().map(|line| line.settings().char_delay + line.settings().line_delay);
        let pause = pause.unwrap_or_default();
        let (mut done, mut progress) = (0, Instant::now());
        self.session.record.lock().activity.last_input = progress;
        while done < bytes.len() {
            let give_up = deadline.min(progress + NOT_READING + 4 * pause);
            if Instant::now() >= give_up {
                return Ok(());
            }
            let is_line_end = |byte: &u8| b"\r\n".contains(byte);
            if self.target.reads_lines && done > 0 && is_line_end(&bytes[done - 1]) {
                if !self.wants_line().await? {
                    return Ok(());
                }
            } else if is_line_end(&bytes[done]) {
                if let Some(back) = self.see_read().await? {
                    *taken = taken.saturating_sub(back);
                    return Ok(());
                } else if done > 0 && self.awaits_echo() && self.target.here.stay.is_some() && paste_end.is_none() {
                    self.see_answered().await?;
                }
            } else if self.has_gone_astray() {
                return Err(self.give_up().await);
            }
            let piece = self.target.piece(&bytes[done..]);
            let unfinished = |more: usize| {
                let closing = paste_end.and_then(|end| PASTE_END.as_bytes().get((done + more).saturating_sub(end)..));
                if done + more == bytes.len() { then.into() } else { [closing.unwrap_or_default(), tidy].concat() }
            };
            match keyboard.write_for_agent(&*self.session.link, self.granted, piece, unfinished)? {
                0 => drop(timeout_at(give_up.into(), keyboard.writable.notified()).await),
                more => {
                    self.target.wrote(self.session, &piece[..more]);
                    (done, progress, *taken) = (done + more, Instant::now(), *taken + more);
                    if done < bytes.len() {
                        // Other calls get their turn, and a cancellation is noticed.
                        tokio::task::yield_now().await;
                    }
                }
            }
        }
        Ok(())
    }

    /// Writes all of `bytes`, to a prompt. `then` is written if the turn ends after this.
    pub async fn write_all(&mut self, bytes: &[u8], then: &[u8]) -> Result<()> {
        let mut taken = 0;
        self.session.feed.typed(bytes, None);
        self.write_checked(&String::from_utf8_lossy(bytes), Check::Always, [b"\x03", then], &mut taken).await?;
        match taken == bytes.len() {
            true => Ok(()),
            false => Err(not_read()),
        }
    }

    /// Writes a line and its Enter, to a prompt.
    pub async fn write_line(&mut self, line: &str, pastes: bool, then: &[u8]) -> Result<()> {
        let text = if pastes && !line.is_empty() { format!("{PASTE_START}{line}{PASTE_END}") } else { line.into() };
        if !self.awaits_echo() || line.trim().is_empty() {
            return self.write_all(format!("{text}\r").as_bytes(), then).await;
        }
        let prompt = self.session.record.lock().emulator.caret();
        self.write_all(text.as_bytes(), b"\x03").await?;
        self.see_read().await?.map_or(Ok(()), |_| Err(not_read()))?;
        self.see_echoed(&prompt, line).await?;
        self.write_all(b"\r", then).await
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.session.keyboard.release(self.session);
    }
}
