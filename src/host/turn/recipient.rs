//! Keeps a turn's input from reaching the shell behind the program that it is for.
//!
//! A tty keeps what its program hasn't read for the next reader. So a line's Enter is written only once the program has
//! read the line, and beyond ssh only once the line has been echoed at the same prompt.

use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::{ECHO_HURRY, ECHO_WAIT, NOT_READING, Turn};
use crate::host::record::Contents;
use crate::host::session::Session;
use crate::host::situation::Situation;
use crate::host::{keeping, place};
use crate::model::{Caret, Discipline, Error, Recipient, Result, Waiting, Whereabouts};
use crate::shell::{Kind, text};

/// A program that is waiting reads within this time, which is less than a timer can wait.
const READS_AT_ONCE: Duration = Duration::from_micros(300);
const LOOK: Duration = Duration::from_millis(1);

/// How long a shell gets to show text that it has read in another's place.
const SHOWS: Duration = Duration::from_millis(300);

/// A full-screen program has drawn its answer to a key once it has paused this long.
const DRAWN: Duration = Duration::from_millis(30);

/// So many of a line's last characters are sought in its echo.
const TAIL_CHARS: usize = 8;

const INTERRUPT: &[u8] = b"\x03";
const ERASE_LINE: &[u8] = b"\x15";

/// What had the terminal when the turn began.
#[derive(Default)]
pub struct Target {
    pub here: Whereabouts,
    pub is_far: bool,
    /// Whether it is a local job that may end and leave the terminal to a shell, and whether it reads key by key.
    may_end: bool,
    is_raw: bool,
    /// Whether it is a local command that reads whole lines, with a shell behind it.
    pub(super) reads_lines: bool,
    /// Whether the tty held no input then, so that whatever it holds later is the turn's own.
    was_clear: bool,
    /// What has been written since the last Enter, and how much output had been drawn by then.
    pending: Vec<u8>,
    drawn: u64,
    /// Whether the job is known to have read that.
    is_read: bool,
    /// Whether a line has been entered.
    pub has_entered: bool,
    /// Whether its last text is known not to have been read by it.
    pub has_missed: bool,
}

impl Target {
    pub(super) fn of(session: &Session, situation: &Situation) -> Self {
        let here = place::of(session, situation);
        let is_far = here.connection.is_some() || situation.scene.is_far();
        let is_root = here.job == Some(session.link.pid()) && here.connection.is_none();
        let may_end = here.job.is_some() && !is_root && (is_far || here.recipient != Recipient::Shell);
        let is_raw = may_end && (is_far || (!situation.scene.line_mode() && here.recipient != Recipient::Unknown));
        let is_command = matches!(here.recipient, Recipient::Repl | Recipient::Question | Recipient::Program);
        let reads_lines = is_command && !is_far && situation.scene.line_mode() && (may_end || here.within.is_some());
        let was_clear = is_raw && session.link.unread() == 0;
        Self { here, is_far, may_end, is_raw, reads_lines, was_clear, ..Self::default() }
    }

    /// As much of `bytes` as may be written before it is looked at again.
    pub(super) fn piece<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        let line_end = |from: usize| memchr::memchr2(b'\r', b'\n', &bytes[from..]).map_or(bytes.len(), |at| at + 1);
        if self.is_raw {
            // An Enter goes with the text of the line after it.
            &bytes[..line_end(1)]
        } else if self.reads_lines {
            &bytes[..line_end(0)]
        } else {
            bytes
        }
    }

    pub(super) fn wrote(&mut self, session: &Session, bytes: &[u8]) {
        let end = memchr::memrchr2(b'\r', b'\n', bytes);
        if end.is_some() {
            (self.has_entered, self.pending) = (true, Vec::new());
        }
        self.pending.extend(&bytes[end.map_or(0, |at| at + 1)..]);
        self.is_read = false;
        if self.is_far {
            self.drawn = session.record.lock().drawn;
        }
    }

    /// The end of the pending text, as it would show on a prompt.
    fn tail(&self, chars: usize) -> String {
        let text = String::from_utf8_lossy(&self.pending[self.pending.len().saturating_sub(8 * TAIL_CHARS)..])
            .replace(crate::term::PASTE_END, "");
        let last = text.rsplit(char::is_control).find(|part| !part.trim().is_empty()).unwrap_or_default().trim();
        last[last.char_indices().nth_back(chars - 1).map_or(0, |(at, _)| at)..].into()
    }
}

/// Lets the program read, in a wait that began at `start`.
async fn pause(start: Instant) {
    if start.elapsed() < READS_AT_ONCE { std::thread::yield_now() } else { sleep(LOOK).await }
}

impl Turn<'_> {
    pub fn has_target_ended(&self) -> bool {
        let (link, Target { here, may_end, .. }) = (&self.session.link, &self.target);
        // A script's ssh is in the script's own job.
        let is_disconnected = || here.connection.is_some() && !link.foreground().is_connection();
        *may_end && (here.job.is_some_and(|job| !link.has_job(job)) || is_disconnected())
    }

    /// Whether more text would go to another machine, or is seen to be going to a prompt.
    pub(super) fn has_gone_astray(&self) -> bool {
        let is_echoed = || {
            let tail = self.target.tail(TAIL_CHARS);
            !tail.is_empty() && self.session.record.lock().emulator.caret().before.contains(&tail)
        };
        self.has_target_ended() && (self.target.is_far || is_echoed())
    }

    /// Whether the shell's command goes on, perhaps with another program.
    fn is_command_running(&self) -> bool {
        let (here, tracker) = (&self.target.here, &self.session.record.lock().activity.tracker);
        let command = here.within.and_then(|id| tracker.command(id));
        command.is_some_and(|command| command.outcome.is_none())
    }

    /// Fails if what the turn is for has ended, here or on another machine.
    pub async fn check_target(&mut self) -> Result<()> {
        self.session.feed.caught_up().await;
        let (session, then) = (self.session, &self.target.here);
        let has_ended = self.has_target_ended()
            || (then.stay.is_some() && then.stay != session.stay())
            || (self.target.is_far
                && (place::gone(session, then).is_some() || then.has_lost_connection(&place::now(session))));
        if has_ended { Err(self.give_up().await) } else { Ok(()) }
    }

    /// Takes the text that has had no Enter back from the tty, or off the prompt of the shell that has read it.
    pub async fn give_up(&mut self) -> Error {
        let (session, tail) = (self.session, self.target.tail(TAIL_CHARS));
        session.keyboard.set_tidy(b"");
        session.lift_curtain(0, &[]);
        self.target.has_missed = self.take_back() > 0;
        let shows = |contents: &Contents| {
            let caret = contents.emulator.caret();
            !caret.full_screen && caret.before.contains(&tail) && !text::ends_like_a_prompt(&caret.before)
        };
        let is_here = self.has_target_ended();
        let is_settled = self.target.has_missed || (is_here && self.target.is_read);
        if !is_settled && !tail.is_empty() {
            self.target.has_missed = self.wait_up_to(SHOWS, shows).await;
            // dash keeps a part of a line without showing it, and only Ctrl-C makes it drop that.
            let may_be_kept = (self.target.is_far || session.link.discipline().is_some_and(Discipline::is_line_mode))
                && text::ends_like_a_prompt(&session.record.lock().emulator.caret().before);
            let is_idle =
                is_here && !self.is_command_running() && Kind::interactive(&session.link.foreground().words).is_some();
            let interrupts = is_idle && (self.target.has_missed || may_be_kept);
            // bash loses a Ctrl-C that comes while it is handling another key.
            for key in interrupts.then_some(INTERRUPT).into_iter().chain(self.target.has_missed.then_some(ERASE_LINE)) {
                let drawn = session.record.lock().drawn;
                let _ = session.keyboard.write_for_agent(&*session.link, self.granted, key, |_| Vec::new());
                let is_clear = |contents: &Contents| {
                    contents.drawn > drawn && text::ends_like_a_prompt(&contents.emulator.caret().before)
                };
                if self.wait_up_to(SHOWS, is_clear).await {
                    break;
                }
            }
        }
        let why = match self.target.here.connection {
            Some(_) if self.target.here.has_lost_connection(&place::now(session)) => "the connection has ended",
            _ => "the program that it was for has ended",
        };
        place::refusal(session, why, &place::now(session))
    }

    /// Empties the tty, if all in it is ours, and says how many bytes that were.
    fn take_back(&self) -> usize {
        let unread = self.session.link.unread();
        let is_ours = self.target.was_clear && self.session.keyboard.check_hold().is_ok();
        if is_ours && unread > 0 && self.session.link.discard_input() { unread } else { 0 }
    }

    /// Waits until the program has read all that was written. If it doesn't, that is taken back, and this gives its size.
    pub async fn see_read(&mut self) -> Result<Option<usize>> {
        let (session, start) = (self.session, Instant::now());
        while self.target.is_raw {
            // In line mode, a line without its Enter doesn't count as unread.
            let (unread, is_line_mode) =
                (session.link.unread(), session.link.discipline().is_some_and(Discipline::is_line_mode));
            let is_reading =
                is_line_mode && !self.target.is_far && session.link.foreground().waiting == Waiting::Reading;
            // Looked at last, since a shell reads only once the program has ended.
            if self.has_target_ended() {
                return Err(self.give_up().await);
            }
            let patience = if session.keyboard.person_waits() { ECHO_HURRY } else { NOT_READING };
            if unread == 0 && (!is_line_mode || is_reading) {
                self.target.is_read = !is_line_mode;
                break;
            } else if start.elapsed() >= patience && is_line_mode {
                // A REPL is running an earlier line, and the rest is typed ahead.
                self.target.is_raw = false;
            } else if start.elapsed() >= patience {
                let back = self.take_back();
                if back >= self.target.pending.len() {
                    session.keyboard.set_tidy(b"");
                }
                return Ok(Some(back));
            }
            pause(start).await;
        }
        Ok(None)
    }

    /// Waits until a command that reads whole lines has taken the last and wants another. False if it doesn't in time.
    pub(super) async fn wants_line(&mut self) -> Result<bool> {
        let (session, start) = (self.session, Instant::now());
        loop {
            let (is_taken, foreground) = (session.link.unread() == 0, session.link.foreground());
            let mut wants = is_taken && foreground.waiting != Waiting::Busy;
            // It may be the shell's own `read`, or its prompt.
            if Kind::interactive(&foreground.words).is_some() {
                wants &= !self.has_target_ended() && session.link.discipline().is_some_and(Discipline::is_line_mode);
                keeping::catch_up(session).await?;
            }
            session.feed.caught_up().await;
            if !self.is_command_running() && (self.target.here.within.is_some() || self.has_target_ended()) {
                return Err(self.give_up().await);
            } else if wants || start.elapsed() >= if session.keyboard.person_waits() { ECHO_HURRY } else { NOT_READING }
            {
                return Ok(wants);
            }
            pause(start).await;
        }
    }

    /// Beyond ssh: waits for a full-screen program's answer to what was written, and sees that it is still there.
    pub async fn see_answered(&mut self) -> Result<()> {
        // A program that is about to end may still draw, and may pause, but shows no more of what is typed.
        let tail = self.target.tail(TAIL_CHARS / 2);
        let shows = |contents: &Contents| !self.target.has_entered || contents.emulator.caret().before.contains(&tail);
        if self.wait_for_echo(|contents| contents.drawn > self.target.drawn && shows(contents)).await {
            self.wait_up_to(ECHO_WAIT / 4, |contents| contents.last_output.elapsed() >= DRAWN).await;
        }
        self.check_target().await
    }

    /// Beyond ssh: waits for the echo of `text`, and sees that it follows the `prompt` at which it was typed.
    pub async fn see_echoed(&mut self, prompt: &Caret, text: &str) -> Result<()> {
        let tail = self.target.tail(TAIL_CHARS);
        let is_echoed = |contents: &Contents| {
            let caret = contents.emulator.caret();
            // A mask may stand for the end of it, and an editor may add to it.
            contents.drawn > self.target.drawn
                && (caret.before.contains(&tail) || (caret != *prompt && contents.last_output.elapsed() >= DRAWN))
        };
        self.wait_up_to(ECHO_WAIT, |contents| is_echoed(contents) || self.has_target_ended()).await;
        self.check_target().await?;
        let caret = self.session.record.lock().emulator.caret();
        let is_another = |lead: &str| {
            caret.line != prompt.line && text::is_shell_prompt(lead) && place::known_by(lead) != self.target.here.text
        };
        if caret.before.strip_suffix(text).is_some_and(is_another) { Err(self.give_up().await) } else { Ok(()) }
    }

    /// Whether an echo is waited for. A serial line has a check of its own, and a window's text is only copied.
    pub fn awaits_echo(&self) -> bool {
        self.target.is_far && self.session.link.serial().is_none() && self.session.link.polled().is_none()
    }
}
