//! What the person must have typed, judged by the screen, where their keys don't pass through the host.

use std::time::Duration;

use tokio::time::Instant;

use super::shell::ShellState;
use crate::model::{Caret, Stroke, Waiting, Who, timers};
use crate::session::observe::situation::{PromptLine, Situation};
use crate::shell::{Class, Kind, Phase, Shell, text};
use crate::term::Emulator;

/// How bash and zsh start the highlight of what was pasted. The second is that of `TERM=screen`.
const PASTED: [&[u8]; 2] = [b"\x1b[7m", b"\x1b[3m"];

/// What a line editor prints when it is done with a line.
const LINE_DONE: &[u8] = b"\x1b[?2004l";

/// No key's echo is longer.
const ECHO_BYTES: usize = 4 << 10;

/// The screen before some output.
pub struct Before {
    caret: Caret,
    drafted: bool,
    /// Whether its line is one that the host has entered.
    is_ours: bool,
}

impl ShellState {
    /// Looks at the screen before output that follows so much `quiet`. `line_mode` asks whether the local tty is in that.
    pub fn before_output(
        &mut self,
        emulator: &mut Emulator,
        bytes: &[u8],
        quiet: Duration,
        now: Duration,
        line_mode: impl Fn() -> bool,
    ) -> Option<Before> {
        let screen_drafts =
            self.screen_drafts.as_mut().filter(|_| quiet >= timers::OUTPUT_PAUSE || bytes.len() < ECHO_BYTES)?;
        let (caret, shell) = (emulator.caret(), self.tracker.shell());
        if quiet >= timers::OUTPUT_PAUSE {
            screen_drafts.cursor_rested(&caret, emulator.pastes());
        }
        let at_marked = shell.filter(|shell| shell.phase == Phase::Prompt);
        let edits = at_marked.map_or_else(
            || screen_drafts.is_at_prompt(&caret) && !line_mode(),
            |shell| shell.edits && shell.kind == Kind::Sh,
        );
        // Only busybox breaks a long line by itself, and it knows no paste.
        emulator.may_be_typed(edits && !emulator.pastes() && !screen_drafts.is_echo(&caret, now));
        // A hooked shell's marks tell of its commands.
        let is_theirs = screen_drafts.shows_draft(&caret, false)
            && !screen_drafts.is_echo(&caret, now)
            && self.drafts.author(&caret, false).is_none();
        // Between two looks, a whole line can be typed and entered.
        let may_be_theirs =
            self.looks.is_some() && !screen_drafts.is_echo(&caret, now) && self.drafts.author(&caret, true).is_none();
        let drafted = at_marked.is_none()
            && quiet >= timers::OUTPUT_PAUSE
            && (is_theirs || (may_be_theirs && screen_drafts.is_at_prompt(&caret) && self.tracker.current().is_none()));
        if quiet >= timers::SETTLED && at_marked.is_some_and(|shell| shell.edits) {
            self.tracker.confirm_idle();
        }
        Some(Before { is_ours: screen_drafts.is_echo(&caret, now), caret, drafted })
    }

    pub fn after_output(&mut self, emulator: &Emulator, bytes: &[u8], before: Before, job: impl Fn() -> Option<u32>) {
        let (Some(screen_drafts), caret) = (&mut self.screen_drafts, emulator.caret()) else { return };
        let pasted = PASTED.iter().any(|start| memchr::memmem::find(bytes, start).is_some());
        screen_drafts.drawn(&caret, &job);
        if caret != before.caret {
            self.drafts.forget_if_erased(&caret);
        }
        if caret.line == before.caret.line && bytes.contains(&b'\r') && !pasted {
            screen_drafts.redrawn(&before.caret, &caret);
        } else if before.drafted && caret.line > before.caret.line {
            self.key_history.enter(&Who::Person, false);
        }
        match self.tracker.shell().filter(|shell| shell.phase == Phase::Prompt && shell.prompt_ends_there) {
            Some(shell) if caret.line == shell.prompt.line => {
                screen_drafts.occupied =
                    (caret.before != shell.prompt.before || !caret.ends_line()) && job() == self.prompt_job;
            }
            Some(_) => screen_drafts.occupied |= pasted,
            None if !emulator.pastes() || memchr::memmem::find(bytes, LINE_DONE).is_some() => {
                screen_drafts.occupied = false
            }
            None if screen_drafts.is_at_prompt(&caret) => screen_drafts.occupied = false,
            // The echo of an agent's line may come in one read with a new zsh's first output, which is highlighted too.
            None if caret.line > before.caret.line && !before.is_ours => {
                screen_drafts.occupied |= screen_drafts.shows_draft(&before.caret, true)
                    || (pasted && screen_drafts.is_at_prompt(&before.caret));
            }
            None => {}
        }
    }

    pub fn host_typed(&mut self, emulator: &Emulator, bytes: &[u8], now: Duration) {
        self.tracker.keep_prompt();
        self.screen_drafts.iter_mut().for_each(|screen_drafts| screen_drafts.typed(bytes, &emulator.caret(), now));
    }

    /// sh marks no command's start, so the cursor's leaving a line with text after the prompt stands for Enter.
    pub(super) fn infer_enter(&mut self, emulator: &Emulator) {
        let at_prompt =
            |shell: &&Shell| shell.kind == Kind::Sh && shell.serial.is_some() && shell.phase == Phase::Prompt;
        let Some(shell) = self
            .tracker
            .shell()
            .filter(at_prompt)
            .filter(|_| self.screen_drafts.is_some() && self.tracker.ahead().is_none())
        else {
            return;
        };
        let (prompt, caret) = (&shell.prompt, emulator.caret());
        if caret.line > prompt.line || caret.full_screen {
            let live = emulator.live();
            let line = prompt.line.0.checked_sub(live.first.0).and_then(|at| live.lines.get(at as usize));
            if line.is_some_and(|line| line.trim_end().len() > prompt.before.trim_end().len() && !line.ends_with("^C"))
            {
                let last_id = self.tracker.last_id();
                self.tracker.press(&Who::Person, &Stroke::Enter, &caret);
                self.infer_command(last_id);
            }
        }
    }

    /// Counts a command that has begun since `last_id`, and is no agent's, as a line of the person's.
    pub(super) fn infer_command(&mut self, last_id: u64) {
        let is_theirs = self
            .tracker
            .commands()
            .next_back()
            .is_some_and(|command| command.id > last_id && command.by == Who::Person);
        if is_theirs && self.screen_drafts.is_some() {
            self.key_history.enter(&Who::Person, false);
            self.drafts.confirm_idle();
        }
    }

    /// Whose the unfinished line is that the screen shows, if it shows one. `typing` says that the person has just
    /// pressed a key.
    pub fn drafter(&self, situation: &Situation, emulator: &Emulator, job: Option<u32>, typing: bool) -> Option<Who> {
        let (screen_drafts, evidence, now) =
            (self.screen_drafts.as_ref()?, &situation.evidence, self.time(Instant::now()));
        let caret = &evidence.caret;
        if caret.full_screen || (caret.in_place && !situation.sees_prompt()) {
            return typing.then_some(Who::Person);
        }
        let is_marked =
            |shell: &Shell| job == self.prompt_job && shell.phase == Phase::Prompt && shell.prompt_ends_there;
        let shows = match (situation.shell.as_ref().is_some_and(is_marked), situation.line) {
            (true, Some(PromptLine::Empty)) => false,
            (true, Some(PromptLine::Displaced)) => screen_drafts.occupied,
            (true, _) => true,
            // fish indents a command's further lines.
            (false, Some(PromptLine::Displaced)) if !caret.before.is_empty() => true,
            _ if evidence.is_busy() || screen_drafts.is_echo(caret, now) => false,
            _ if situation.class() == Some(Class::Continuation) => {
                screen_drafts.continues_theirs(caret, &emulator.lines_above())
            }
            _ => {
                let is_local = !evidence.is_far();
                let edits =
                    is_local && !evidence.line_mode() && Kind::interactive(&evidence.foreground.words).is_some();
                let reading = evidence.pastes || edits || (is_local && evidence.foreground.waiting == Waiting::Reading);
                screen_drafts.occupied || screen_drafts.shows_draft(caret, reading) || (edits && !could_be_empty(caret))
            }
        };
        let answers_agent = situation.last_event < self.last_input + timers::ECHO;
        shows.then(|| self.drafts.author(caret, answers_agent).cloned().unwrap_or(Who::Person))
    }
}

/// Whether a shell's line could be a prompt or a question, of whatever shape, with nothing typed.
fn could_be_empty(caret: &Caret) -> bool {
    let line = caret.before.as_str();
    let looks = [text::ends_like_a_prompt, text::is_question, text::ends_like_a_question];
    caret.ends_line() && (line.is_empty() || line.ends_with(' ') || looks.iter().any(|looks| looks(line)))
}
