//! Keeps a turn's input from reaching the shell behind the program that it is for.
//!
//! A tty keeps what its program hasn't read for the next reader. So a line's Enter is written only once the program has
//! read the line, and beyond ssh only once the line has been echoed at the same prompt.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::held::Turn;
use super::target::{TAIL_CHARS, Target};
use crate::model::{Caret, Discipline, Error, Result, Waiting, timers};
use crate::session::observe::place::whereabouts_now;
use crate::session::observe::{external, place};
use crate::session::state::screen::SessionState;
use crate::shell::{Kind, text};

/// How often it looks whether the program has read.
const POLL: Duration = Duration::from_millis(1);

pub const INTERRUPT: &[u8] = b"\x03";
pub const ERASE_LINE: &[u8] = crate::profile::ERASE_LINE.as_bytes();

impl Turn<'_> {
    pub fn has_target_ended(&self) -> bool {
        let (link, Target { here, may_end, .. }) = (&self.session.tty, &self.target);
        // A script's ssh is in the script's own job.
        let is_disconnected = || here.connection.is_some() && !link.foreground().is_connection();
        *may_end && (here.job.is_some_and(|job| !link.has_job(job)) || is_disconnected())
    }

    /// Whether more text would go to another machine, or is seen to be going to a prompt.
    pub(super) fn has_gone_astray(&self) -> bool {
        let is_echoed = || {
            let tail = self.target.tail(TAIL_CHARS);
            !tail.is_empty() && self.session.state().emulator.caret().before.contains(&tail)
        };
        self.has_target_ended() && (self.target.is_far || is_echoed())
    }

    /// Whether the shell's command goes on, perhaps with another program.
    fn is_command_running(&self) -> bool {
        let (here, tracker) = (&self.target.here, &self.session.state().shells.tracker);
        let command = here.within.and_then(|id| tracker.command(id));
        command.is_some_and(|command| command.outcome.is_none())
    }

    /// Fails if what the turn is for has ended, here or on another machine.
    pub async fn check_target(&mut self) -> Result<()> {
        self.session.catch_up();
        let (session, then) = (self.session, &self.target.here);
        let has_ended = self.has_target_ended()
            || (then.stay.is_some() && then.stay != session.output.stay())
            || (self.target.is_far
                && (place::gone(session, then).is_some() || then.has_lost_connection(&whereabouts_now(session))));
        if has_ended { Err(self.give_up().await) } else { Ok(()) }
    }

    /// Takes the text that has had no Enter back from the tty, or off the prompt of the shell that has read it.
    pub async fn give_up(&mut self) -> Error {
        let (session, tail) = (self.session, self.target.tail(TAIL_CHARS));
        session.keyboard.set_cleanup(b"");
        let was_withheld = session.output.withheld().is_some();
        session.output.reveal(0, &[]);
        let back = self.take_back().await;
        self.target.has_missed = back > 0;
        let shows = |state: &SessionState| {
            let caret = state.emulator.caret();
            !caret.full_screen && caret.before.contains(&tail) && !text::ends_like_a_prompt(&caret.before)
        };
        let is_here = self.has_target_ended();
        // An editor reads byte by byte, and so may have the start of what is taken back.
        let is_settled = back >= self.target.pending.len().max(1) || (is_here && self.target.is_read);
        if !is_settled && !tail.is_empty() {
            // A pane's output may be slower to come than the wait is long.
            let _ = external::catch_up(session).await;
            self.target.has_missed = back > 0 || self.wait_up_to(timers::PAUSED, shows).await;
            // Nothing can be seen or typed in private, so the text is erased as the keyboard is given back.
            if session.state().emulator.is_private() && self.target.is_far && !is_here {
                session.keyboard.set_cleanup(ERASE_LINE);
                self.target.has_missed = true;
                return place::refusal(session, "the program that it was for has ended", &whereabouts_now(session));
            }
            self.clear_prompt(is_here, was_withheld).await;
        }
        if is_here && !is_settled {
            self.erase_spaces().await;
        }
        if is_here && self.target.is_far {
            // The refusal names the prompt that is up, and what has followed the end may not have been read yet.
            let has_moved_on = |state: &SessionState| {
                let caret = state.emulator.caret();
                caret.line > self.target.here.line && !caret.full_screen && !caret.is_blank()
            };
            self.wait_up_to(timers::PAUSED, has_moved_on).await;
        }
        let why = match self.target.here.connection {
            Some(_) if self.target.here.has_lost_connection(&whereabouts_now(session)) => "the connection has ended",
            _ => "the program that it was for has ended",
        };
        place::refusal(session, why, &whereabouts_now(session))
    }

    /// Clears the line of the shell that may have read the text. If that `is_here`, this doesn't rest on the screen, which
    /// may be late, have no echo, or have lost it with what `was_withheld`.
    async fn clear_prompt(&self, is_here: bool, was_withheld: bool) {
        let (session, Target { is_far, has_missed, .. }) = (self.session, &self.target);
        let is_line_mode = session.tty.discipline().is_some_and(Discipline::is_line_mode);
        let is_at_prompt = text::ends_like_a_prompt(&session.state().emulator.caret().before);
        // dash keeps a part of a line without showing it, and only Ctrl-C makes it drop that. It also brings back a prompt.
        let may_be_kept = was_withheld || (*is_far && is_line_mode) || ((*is_far || is_line_mode) && is_at_prompt);
        let has_shell = is_here && Kind::interactive(&session.tty.foreground().words).is_some();
        if has_shell && !self.is_command_running() && (*has_missed || may_be_kept) {
            // bash loses a Ctrl-C that comes while it is handling another key.
            if self.clears(INTERRUPT).await && !was_withheld {
                return;
            }
        }
        if *has_missed || (has_shell && *is_far) {
            self.clears(ERASE_LINE).await;
        }
    }

    /// Presses `key`, and says whether an empty prompt has followed.
    async fn clears(&self, key: &[u8]) -> bool {
        let drawn = self.session.state().drawn;
        let _ = self.session.keyboard.write(self.granted, key, Box::new(|_| Vec::new())).await;
        let is_clear =
            |state: &SessionState| state.drawn > drawn && text::ends_like_a_prompt(&state.emulator.caret().before);
        self.wait_up_to(timers::PAUSED, is_clear).await
    }

    /// Erases the spaces that were to test a prompt, if the shell behind it shows them instead.
    async fn erase_spaces(&self) {
        // The keys that were to erase them may have been taken back, or dropped as the tty changed its mode.
        let (session, pending) = (self.session, &self.target.pending);
        if !pending.starts_with(b" ") || pending.iter().any(|byte| !b" \x7f".contains(byte)) {
            return;
        }
        let most = pending.iter().filter(|&&byte| byte == b' ').count();
        let shown = |state: &SessionState| {
            let caret = state.emulator.caret();
            let count = (caret.before.len() - caret.before.trim_end().len()).saturating_sub(1);
            let prompt = &caret.before[..caret.before.floor_char_boundary(caret.before.len() - count)];
            let is_ours = caret.line > self.target.here.line && count <= most && text::ends_like_a_prompt(prompt);
            if is_ours { count } else { 0 }
        };
        self.see_shell_idle().await;
        if self.wait_up_to(timers::PAUSED, |state| shown(state) > 0).await {
            let erases = vec![0x7f; shown(&session.state())];
            let _ = session.keyboard.write(self.granted, &erases, Box::new(|_| Vec::new())).await;
        }
    }

    /// Waits until a local shell has the terminal, has read all that was in it, and has nothing more to do.
    async fn see_shell_idle(&self) {
        let (session, start) = (self.session, Instant::now());
        while start.elapsed() < timers::READING && !session.keyboard.person_waits() {
            let (is_read, foreground) = (session.tty.unread().await == 0, session.tty.foreground());
            if is_read && Kind::interactive(&foreground.words).is_some() && foreground.waiting != Waiting::Busy {
                return;
            }
            sleep(POLL).await;
        }
    }

    /// Empties the tty, if all in it is ours, and says how many bytes that were.
    async fn take_back(&self) -> usize {
        let unread = self.session.tty.unread().await;
        let is_ours = self.target.was_clear && self.session.keyboard.check_hold().is_ok();
        if is_ours && unread > 0 && self.session.tty.discard_input() { unread } else { 0 }
    }

    /// Waits until the program has read all that was written. If it doesn't, that is taken back, and this gives its size.
    pub async fn see_read(&mut self) -> Result<Option<usize>> {
        let (session, start, reading_time) = (self.session, Instant::now(), self.reading_time());
        while self.target.is_raw {
            // In line mode, a line without its Enter doesn't count as unread.
            let (unread, is_line_mode) =
                (session.tty.unread().await, session.tty.discipline().is_some_and(Discipline::is_line_mode));
            let is_reading =
                is_line_mode && !self.target.is_far && session.tty.foreground().waiting == Waiting::Reading;
            // Looked at last, since a shell reads only once the program has ended.
            if self.has_target_ended() {
                return Err(self.give_up().await);
            }
            let max_wait = if session.keyboard.person_waits() { timers::ECHO_HURRIED } else { reading_time };
            if unread == 0 && (!is_line_mode || is_reading) {
                self.target.is_read = !is_line_mode;
                break;
            } else if start.elapsed() >= max_wait && is_line_mode {
                // A REPL is running an earlier line, and the rest is typed ahead.
                self.target.is_raw = false;
            } else if start.elapsed() >= max_wait {
                let back = self.take_back().await;
                if back >= self.target.pending.len() {
                    session.keyboard.set_cleanup(b"");
                }
                return Ok(Some(back));
            }
            sleep(POLL).await;
        }
        Ok(None)
    }

    /// Waits until a command that reads whole lines has taken the last and wants another. False if it doesn't in time.
    pub(super) async fn wants_line(&mut self) -> Result<bool> {
        let (session, start) = (self.session, Instant::now());
        loop {
            let (is_taken, foreground) = (session.tty.unread().await == 0, session.tty.foreground());
            // A job that has ended keeps the terminal until its shell has noticed.
            let mut wants = is_taken && foreground.waiting != Waiting::Busy && !foreground.names.is_empty();
            // It may be the shell's own `read`, or its prompt.
            if Kind::interactive(&foreground.words).is_some() {
                wants &= !self.has_target_ended() && session.tty.discipline().is_some_and(Discipline::is_line_mode);
                external::catch_up(session).await?;
            }
            session.catch_up();
            if !self.is_command_running() && (self.target.here.within.is_some() || self.has_target_ended()) {
                return Err(self.give_up().await);
            } else if wants
                || start.elapsed()
                    >= if session.keyboard.person_waits() { timers::ECHO_HURRIED } else { timers::READING }
            {
                return Ok(wants);
            }
            sleep(POLL).await;
        }
    }

    /// Beyond ssh: waits for a full-screen program's answer to what was written, and sees that it is still there.
    pub async fn see_answered(&mut self) -> Result<()> {
        // A program that is about to end may still draw, and may pause, but shows no more of what is typed.
        let tail = self.target.tail(TAIL_CHARS / 2);
        let shows = |state: &SessionState| !self.target.has_entered || state.emulator.caret().before.contains(&tail);
        if self.wait_for_echo(|state| state.drawn > self.target.drawn && shows(state)).await {
            self.wait_up_to(timers::ECHO / 4, |state| state.last_output.elapsed() >= timers::DRAWN).await;
        }
        self.check_target().await
    }

    /// Beyond ssh: waits for the echo of `text`, and sees that it follows the `prompt` at which it was typed.
    pub async fn see_echoed(&mut self, prompt: &Caret, text: &str) -> Result<()> {
        let tail = self.target.tail(TAIL_CHARS);
        let is_echoed = |state: &SessionState| {
            let caret = state.emulator.caret();
            // A mask may stand for the end of it, and an editor may add to it.
            state.drawn > self.target.drawn
                && (caret.before.contains(&tail) || (caret != *prompt && state.last_output.elapsed() >= timers::DRAWN))
        };
        self.wait_up_to(timers::ECHO, |state| is_echoed(state) || self.has_target_ended()).await;
        self.check_target().await?;
        let caret = self.session.state().emulator.caret();
        let is_another = |lead: &str| {
            caret.line != prompt.line && text::is_shell_prompt(lead) && place::known_by(lead) != self.target.here.text
        };
        if caret.before.strip_suffix(text).is_some_and(is_another) { Err(self.give_up().await) } else { Ok(()) }
    }

    /// Whether each echo takes a round trip over a network, whose ends take any amount of input.
    pub fn is_beyond_connection(&self) -> bool {
        self.awaits_echo() && self.target.here.connection.is_some()
    }

    /// Whether an echo is waited for. A serial line has a check of its own, and a window's text is only copied.
    pub fn awaits_echo(&self) -> bool {
        self.target.is_far && self.session.link.pace.is_none() && self.session.link.streams
    }
}
