//! Types one line at a prompt that is no shell's, and presses Enter only once the screen shows that line as it was asked.

use tokio::time::Instant;

use super::held::{Turn, not_read};
use super::serial_echo::Check;
use crate::gate::TypedLine;
use crate::model::{Caret, LineNo, Result, timers};
use crate::profile::{BACKSPACE, ERASE_LINE, Profiles};
use crate::session::observe::situation::Situation;
use crate::session::state::screen::SessionState;
use crate::shell::repl::Learned;
use crate::term::{PASTE_END, PASTE_START, mask_in};

/// Follows a last `?` where that may be a help key. It comes back on the same line only if it isn't.
pub const AFTER_QUESTION: char = '_';

/// What has become of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// Enter was pressed, with the cursor on this line.
    Entered(LineNo),
    /// It ends with the help key, and is to be erased once the help has been shown.
    AsksHelp(LineNo),
    /// It has the help key elsewhere, and nothing was typed.
    HasHelpKey,
    /// Its echo was not what was asked.
    Withheld { is_erased: bool },
}

/// One line, and where it goes.
pub struct PromptLine<'a> {
    pub learned: &'a Learned,
    pub text: &'a str,
    /// Whether the program is reading text, with no prompt and no help key.
    pub is_text: bool,
}

/// The lines from that of `start` up to the cursor, as far as the screen has them.
fn rows_since(state: &SessionState, start: &Caret) -> Vec<String> {
    let (caret, mut live) = (state.emulator.caret(), state.emulator.live());
    live.lines.truncate(caret.line.since(live.first) as usize);
    live.lines.into_iter().skip(start.line.since(live.first) as usize).chain([caret.before]).collect()
}

/// Whether `text` has a `?` that isn't between double quotes.
fn has_bare_question(text: &str) -> bool {
    text.split('"').step_by(2).any(|unquoted| unquoted.contains('?'))
}

impl Turn<'_> {
    pub async fn enter_at_prompt(&mut self, line: &PromptLine<'_>, situation: &Situation) -> Result<Entry> {
        let (session, profiles, text) = (self.session, &line.learned.profiles, line.text);
        let (start, pastes) = (session.state().emulator.caret(), situation.evidence.pastes);
        // A local tty in line mode gives the program the very bytes.
        if text.trim().is_empty() || situation.evidence.line_mode() {
            self.write_keys(&format!("{text}\r"), [ERASE_LINE, ""]).await?;
            return Ok(Entry::Entered(start.line));
        }
        let has_help = profiles.any(|profile| profile.help) && !line.is_text;
        let asked = text.trim_end().strip_suffix('?');
        let head = asked.filter(|_| has_help).unwrap_or(text);
        let tests_question = asked.is_some() && !has_help && (line.is_text || !(pastes || profiles.are_known()));
        let quote = profiles.key(|profile| &profile.quote_key).filter(|_| has_help);
        let is_blind = session.link.pace.is_some_and(|pace| !pace.checks_echo);
        if (has_help && quote.is_none() && !pastes && has_bare_question(head)) || (tests_question && is_blind) {
            return Ok(Entry::HasHelpKey);
        }
        let erase = profiles.erasing(text.chars().count() + 1);
        let keys = match quote {
            _ if pastes => format!("{PASTE_START}{head}{PASTE_END}"),
            Some(quote) => head.replace('?', &format!("{quote}?")),
            None => head.into(),
        };
        self.write_keys(&keys, [&erase, &erase]).await?;
        self.see_read().await?.map_or(Ok(()), |_| Err(not_read()))?;
        if has_help && asked.is_some() {
            self.write_keys("?", [&erase, ""]).await?;
            return Ok(Entry::AsksHelp(start.line));
        }
        if tests_question {
            self.write_keys(&AFTER_QUESTION.to_string(), [&erase, &erase]).await?;
            if self.see_shown(line, &format!("{text}{AFTER_QUESTION}"), &start).await?.is_some() {
                self.write_keys("\x7f", [&erase, &erase]).await?;
            } else if session.state().emulator.caret().line > start.line {
                session.keyboard.set_cleanup(b"");
                return Ok(Entry::AsksHelp(start.line));
            } else {
                return Ok(Entry::Withheld { is_erased: self.erase_line(profiles, &start.before, text).await? });
            }
        }
        // A serial line's echo has been checked piece by piece, up to any control character.
        let is_checked = is_blind || (self.paced().is_some() && !text.contains('?'));
        let at = if is_checked {
            session.catch_up();
            Some(session.state().emulator.caret().line)
        } else {
            self.see_shown(line, text, &start).await?
        };
        let Some(at) = at else {
            return Ok(Entry::Withheld { is_erased: self.erase_line(profiles, &start.before, text).await? });
        };
        let enter = profiles.key(|profile| &profile.enter_key).unwrap_or("\r");
        // Several keys for Enter must come in one read. The line before them is known to have been read.
        self.target.is_raw &= enter.len() == 1;
        self.write_keys(enter, [&erase, ""]).await?;
        Ok(Entry::Entered(at))
    }

    /// Writes all of `keys`. The first of `endings` is written if the turn ends midway, and the second if it ends after this.
    async fn write_keys(&mut self, keys: &str, endings: [&str; 2]) -> Result<()> {
        let (mut taken, is_key) = (0, keys.len() == 1 || keys.starts_with(char::is_control));
        self.session.keyboard.announce(keys.as_bytes(), None);
        let check = if is_key { Check::None } else { Check::Always };
        self.write_checked(keys, check, endings.map(str::as_bytes), &mut taken).await?;
        if taken == keys.len() { Ok(()) } else { Err(self.cut_short()) }
    }

    /// Waits until the screen shows `text` after the prompt at `start`, for as long as an echo may still come. Gives the line
    /// on which it ends, which the cursor may then leave for a moment, as node's does for a preview.
    async fn see_shown(&mut self, line: &PromptLine<'_>, text: &str, start: &Caret) -> Result<Option<LineNo>> {
        let (session, began, learned) = (self.session, Instant::now(), line.learned);
        let completes = learned.profiles.any(|profile| profile.device);
        // The line that ends a text may be followed by the prompt only after a while.
        let prompts = [start.before.as_str(), if line.is_text { learned.text() } else { &start.before }];
        let is_shown = |state: &SessionState| {
            let rows = rows_since(state, start);
            let rows: Vec<&str> = rows.iter().map(String::as_str).collect();
            // A mask hides whether a `?` has come back, and only the absence of help tells that.
            let is_doubtful = text.contains('?')
                && completes
                && rows.iter().any(|row| mask_in(row).is_some())
                && (rows.len() > 1 || state.last_output.elapsed() < timers::PAUSED);
            !is_doubtful && prompts.iter().any(|prompt| TypedLine { prompt, text, completes }.is_shown(&rows))
        };
        loop {
            self.wait_for_echo(|state| is_shown(state) || self.has_target_ended()).await;
            self.check_target().await?;
            let state = session.state();
            let has_answered = completes && state.emulator.caret().line > start.line;
            let max_wait = if has_answered { timers::ECHO } else { timers::SHELL_ANSWER };
            if is_shown(&state) {
                return Ok(Some(state.emulator.caret().line));
            } else if state.last_output.max(began).elapsed() >= max_wait
                || began.elapsed() >= self.deadline.saturating_duration_since(began).max(timers::SHELL_ANSWER)
                || session.keyboard.person_waits()
            {
                return Ok(None);
            }
        }
    }

    /// Erases `text`, or what has been made of it, and says whether the cursor is then right after `prompt`.
    pub async fn erase_line(&mut self, profiles: &Profiles, prompt: &str, text: &str) -> Result<bool> {
        let is_clear = |state: &SessionState| state.emulator.caret().before.trim_end() == prompt.trim_end();
        let shown = self.session.state().emulator.caret().before.chars().count().saturating_sub(prompt.chars().count());
        let count = shown.max(text.chars().count() + 1);
        // A program that doesn't know Ctrl-U has it on its line now.
        for keys in [profiles.erasing(count), BACKSPACE.repeat(count + 1)] {
            self.write_keys(&keys, ["", ""]).await?;
            if self.wait_up_to(timers::READING, is_clear).await {
                return Ok(true);
            } else if self.has_target_ended() || self.session.keyboard.person_waits() {
                break;
            }
        }
        Ok(false)
    }
}
