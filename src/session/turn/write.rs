//! Writes an agent's bytes during its turn.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::held::{Turn, not_read};
use super::serial_echo::Check;
use crate::model::{Code, Error, Result, timers};
use crate::session::state::screen::SessionState;
use crate::shell::submit::PromptId;
use crate::shell::{Nonce, Shell, submit};
use crate::term::{PASTE_END, PASTE_START};

/// A line and its Enter, as they are written.
pub fn keys_for(line: &str, pastes: bool) -> String {
    if pastes && !line.is_empty() { format!("{PASTE_START}{line}{PASTE_END}\r") } else { format!("{line}\r") }
}

/// How many continuation prompts the innermost shell has shown.
fn continuations(state: &SessionState) -> u64 {
    state.shells.tracker.shell().map_or(0, |shell| shell.continuations)
}

impl Turn<'_> {
    /// Writes `bytes` until all are written, the gate refuses, or the program takes no more in time,
    /// and adds what it took to `taken`. `cleanup` is written if the turn ends midway, and `then` if it
    /// ends after this.
    pub async fn write(&mut self, bytes: &[u8], cleanup: &[u8], then: &[u8], taken: &mut usize) -> Result<()> {
        let (keyboard, deadline) = (&self.session.keyboard, self.deadline.max(Instant::now() + timers::READY));
        // A paste that stays open would swallow the person's keys.
        let paste_end = memchr::memmem::rfind(bytes, PASTE_END.as_bytes());
        let pause = self.session.link.pace.map_or(Duration::ZERO, |pace| pace.char_delay + pace.line_delay);
        let (mut done, mut progress) = (0, Instant::now());
        self.session.state().shells.last_input = progress;
        while done < bytes.len() {
            let give_up = deadline.min(progress + self.reading_time() + 4 * pause);
            if Instant::now() >= deadline {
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
            let (total, cleanup, then) = (bytes.len(), cleanup.to_vec(), then.to_vec());
            let unfinished = move |more: usize| {
                let closing = paste_end.and_then(|end| PASTE_END.as_bytes().get((done + more).saturating_sub(end)..));
                if done + more == total { then } else { [closing.unwrap_or_default(), &cleanup].concat() }
            };
            match keyboard.write(self.granted, piece, Box::new(unfinished)).await? {
                // It must have refused a write, since the time may have passed in a stall of the host's own.
                0 if Instant::now() >= give_up => return Ok(()),
                0 => drop(timeout_at(give_up, keyboard.writable()).await),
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
        self.session.keyboard.announce(bytes, None);
        self.write_checked(&String::from_utf8_lossy(bytes), Check::Always, [b"\x03", then], &mut taken).await?;
        match taken == bytes.len() {
            true => Ok(()),
            false => Err(self.cut_short()),
        }
    }

    /// Why a line has been written only in part.
    pub(super) fn cut_short(&self) -> Error {
        let message = "the time was up before the line had been typed, so it was cancelled and did not run; give a \
                       longer timeout_ms";
        if Instant::now() < self.deadline { not_read() } else { Error::new(Code::NotReady, message) }
    }

    /// Writes a line and its Enter, to a prompt.
    pub async fn write_line(&mut self, line: &str, pastes: bool, then: &[u8]) -> Result<()> {
        let text = if pastes && !line.is_empty() { format!("{PASTE_START}{line}{PASTE_END}") } else { line.into() };
        if !self.awaits_echo() || line.trim().is_empty() {
            return self.write_all(format!("{text}\r").as_bytes(), then).await;
        }
        let prompt = self.session.state().emulator.caret();
        self.write_all(text.as_bytes(), b"\x03").await?;
        self.see_read().await?.map_or(Ok(()), |_| Err(not_read()))?;
        self.see_echoed(&prompt, line).await?;
        self.write_all(b"\r", then).await
    }

    /// Writes the `lines` of one command to a hooked sh beyond ssh, without waiting for its prompts. Only the last Enter
    /// runs anything, and that waits until the shell has asked for each line.
    pub async fn write_continued(&mut self, lines: &[String]) -> Result<()> {
        let prompt = self.session.state().emulator.caret();
        let before = continuations(&self.session.state());
        for (index, line) in lines.iter().enumerate() {
            // An Enter waits until ssh has read the line before it.
            self.write_all(format!("{}{line}", if index == 0 { "" } else { "\r" }).as_bytes(), b"\x03").await?;
        }
        self.see_read().await?.map_or(Ok(()), |_| Err(not_read()))?;
        let (mut count, mut progress) = (before, Instant::now());
        while count + 1 < before + lines.len() as u64 {
            self.wait_for_echo(|state| continuations(state) != count || self.has_target_ended()).await;
            self.check_target().await?;
            self.session.keyboard.check_hold()?;
            let now = continuations(&self.session.state());
            if std::mem::replace(&mut count, now) != now {
                progress = Instant::now();
            } else if count == before && progress.elapsed() >= timers::ECHO {
                // A command has set PS2, which then has no mark.
                break;
            } else if progress.elapsed() >= timers::SHELL_ANSWER {
                return Err(not_read());
            }
        }
        self.see_echoed(&prompt, lines.last().map_or("", String::as_str)).await?;
        self.write_all(b"\r", b"").await
    }
}

/// Hands `line` to the editor of `shell`, as that of the command `id`.
pub async fn submit_line(turn: &mut Turn<'_>, shell: &Shell, id: u64, line: &str) -> Result<()> {
    let nonce = Nonce { token: turn.session.token, serial: shell.serial.unwrap_or_default() };
    turn.spare_row();
    let prompt_id = PromptId { nonce, prompt: shell.prompts, folder: shell.folder_to_check() };
    let keys = submit::keys(shell.kind, prompt_id, id, line, turn.session.encoding);
    turn.write_all(keys.as_bytes(), b"").await?;
    match turn.see_read().await {
        // If ssh has read the line before it ended, the run's result says that it may have run.
        Err(error) if turn.target.has_missed => Err(error),
        Ok(Some(1..)) => Err(not_read()),
        _ => Ok(()),
    }
}
