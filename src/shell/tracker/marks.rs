//! What each mark does to the shells and their commands.

use super::{Command, Delivery, INTERRUPTED, Phase, SHELLS, Shell, TEXT_BYTES, Tracker, long_text, same_process};
use crate::model::{Caret, LineNo, Login, Outcome, shortened};
use crate::shell::osc_marks::Done;
use crate::shell::{Kind, Mark, Signal};

impl Tracker {
    /// Follows a mark, which came with the cursor at `caret`.
    pub fn mark(&mut self, mark: Mark, caret: &Caret) {
        if let Signal::Ready(_, Some(count)) = mark.signal {
            self.allow_for_lost_end(mark.serial, count, caret);
        }
        let on_top = self.shell().is_some_and(|shell| shell.serial == mark.serial);
        match mark.signal {
            Signal::Done(_) => self.had_done = true,
            Signal::Ready(..) if !std::mem::take(&mut self.had_done) && on_top => self.end_without_mark(caret),
            _ => {}
        }
        let phase = self.shell().map(|shell| shell.phase);
        match mark.signal {
            Signal::Hello(kind, login) => self.hello(mark.serial, kind, login, caret),
            Signal::Done(done) if done.is_in_prompt => self.done_in_prompt(mark.serial, done, caret),
            Signal::Done(done) if on_top || mark.serial.is_some() => self.done(mark.serial, done, caret),
            Signal::PromptStart => self.foreign_prompt(caret),
            // zsh prints it before its `D`, so this may be the first sign that an inner shell has gone.
            Signal::OutputEnd => {
                if let Some(at) = self.shells.iter().position(|shell| shell.serial == mark.serial) {
                    self.end_output(at, caret, 0);
                }
            }
            Signal::Ready(..) if !on_top && mark.serial.is_none() => {
                self.announced.iter_mut().for_each(|prompt| prompt.clone_from(caret));
            }
            Signal::Start(text) if !on_top && mark.serial.is_none() => self.foreign_start(text, caret),
            Signal::LastLine => self.last_line(mark.serial, caret),
            Signal::ModeString => {
                let own = self.shells.iter_mut().filter(|shell| shell.serial == mark.serial);
                own.for_each(|shell| shell.readline.mode_string = Some(caret.clone()));
            }
            _ if !on_top => {}
            Signal::Moved(folder) if matches!(phase, Some(Phase::Prompt | Phase::Entered)) => {
                if let Some(shell) = self.shells.last_mut() {
                    shell.login.folder.clone_from(&folder);
                }
            }
            Signal::Ready(has_keys, _) => {
                self.set_submits(has_keys);
                self.ready(caret);
            }
            Signal::Start(text) => self.start(text, caret),
            Signal::More => self.more(caret.line + 1, caret),
            Signal::Refused => self.more(LineNo::FIRST, caret),
            Signal::Answer(question, buffer, status) => self.answered(question, buffer, status, caret),
            Signal::Line(id, verdict) => self.line_answered(id, verdict, caret),
            Signal::Restored(options, folder) => self.restored(options, folder),
            Signal::Moved(_) | Signal::Done(_) => {}
        }
    }

    /// Ctrl-C in a theme's hook can take zsh's `D` out of the tty, and the prompt with the number `count` follows all the same.
    fn allow_for_lost_end(&mut self, serial: Option<u32>, count: u64, caret: &Caret) {
        let Some(shell) = self.shells.iter().find(|shell| shell.serial == serial && shell.prompts < count) else {
            return;
        };
        let done =
            Done { count, options: shell.options.clone(), folder: shell.login.folder.clone(), ..Done::default() };
        self.done(serial, done, &Caret { line: caret.line, ..Caret::default() });
    }

    /// On a serial line a message can cut into an answer, and what is typed is checked by its echo.
    pub(super) fn set_submits(&mut self, has_keys: bool) {
        if let Some(shell) = self.shells.last_mut() {
            shell.submits = has_keys && !self.noisy;
        }
    }

    fn start(&mut self, text: Option<String>, caret: &Caret) {
        let Some(shell) = self.shell().filter(|shell| !matches!(shell.phase, Phase::Ending(_))) else { return };
        let (phase, own) = (shell.phase, shell.command.and_then(|id| self.command(id)));
        // bash marks each command of a paste. Any other start after a start is that of a later line.
        let is_pasted = shell.kind == Kind::Bash
            && shell.readline.unmarked().is_none()
            && own.is_some_and(|command| command.delivery == Delivery::Typed && !command.interrupted);
        if phase == Phase::Running && (shell.serial.is_none() || is_pasted) {
            return;
        }
        let is_anothers = |command: &&Command| phase == Phase::Running || command.is_unanswered();
        if let Some(id) = own.filter(is_anothers).map(|command| command.id) {
            self.end_unknown(id, caret);
        }
        self.give_up_code();
        let text = text.filter(|_| !std::mem::replace(&mut self.private_line, self.private));
        if let Some(command) = self.open_at_prompt(self.ahead.clone()) {
            (command.started, command.incomplete) = (true, false);
            (command.from, command.lead) = (caret.line, caret.before.clone());
            // The time that it took to type its further lines isn't the command's.
            command.began.take_if(|_| command.continued && command.text.is_none());
            if let Some(text) = text.filter(|_| command.text.is_none()) {
                (command.text, command.long_text) = (Some(shortened(&text, TEXT_BYTES)), long_text(&text));
            }
        }
        self.set_phase(Phase::Running);
        self.shells.last_mut().into_iter().for_each(|shell| shell.readline.forget_unmarked());
    }

    /// Ends a command whose own end was never reported. One that wasn't seen to start has no output.
    pub(super) fn end_unknown(&mut self, id: u64, caret: &Caret) {
        let prompt = self.shell().and_then(|shell| shell.readline.unmarked().cloned());
        let Some(command) = self.command_mut(id) else { return };
        if !command.started {
            (command.delivery, command.until) = (Delivery::Unconfirmed, Some(command.from));
        }
        let until = prompt.as_ref().map_or(caret.line.back(1).max(command.from), |prompt| prompt.line);
        let text = self.shell().map(|shell| shell.prompt.before.clone()).unwrap_or_default();
        self.finish(id, Outcome::Prompt(text), until);
        if let Some((shell, prompt)) = self.shells.last_mut().zip(prompt) {
            shell.prompt = prompt;
        }
    }

    /// The shell wants the rest of a command, whose output can't begin before the line `from`.
    pub(super) fn more(&mut self, from: LineNo, caret: &Caret) {
        let Some(phase) = self.shell().map(|shell| shell.phase).filter(|&phase| phase != Phase::Running) else {
            return;
        };
        // After an `eval` that was left open, bash 5.2 goes from `D` straight to this.
        let by = self.current().map(|command| command.by.clone()).or(self.ahead.clone());
        if let Phase::Ending(_) = phase {
            self.ready(caret);
        }
        if let Some(command) = self.open_at_prompt(by) {
            (command.incomplete, command.continued, command.from) = (true, true, command.from.max(from));
        }
        self.set_phase(Phase::More);
        if let Some(shell) = self.shells.last_mut() {
            shell.continuations += 1;
        }
    }

    /// At a prompt's last mark that its first hasn't preceded: ends a command whose code was cut into.
    pub(super) fn end_without_mark(&mut self, caret: &Caret) {
        let has_run = |shell: &Shell| match shell.phase {
            Phase::Running => true,
            Phase::Entered => shell.kind == Kind::Sh && caret.line > shell.prompt.line,
            _ => false,
        };
        if self.noisy && self.shell().is_some_and(|shell| shell.serial.is_some() && has_run(shell)) {
            self.end_output(self.shells.len() - 1, &Caret { line: caret.line, ..Caret::default() }, 0);
            self.set_phase(Phase::Ending(None));
            self.shells.last_mut().into_iter().for_each(|shell| shell.prompts += 1);
        }
    }

    /// Takes the prompt to be drawn, though its last mark hasn't come.
    pub fn assume_ready(&mut self, caret: &Caret) {
        if let Some(Shell { phase: Phase::Ending(_), .. }) = self.shell() {
            self.had_done = false;
            self.ready(caret);
        }
    }

    fn push(&mut self, serial: Option<u32>, kind: Kind, login: Login) {
        if self.shells.len() == SHELLS {
            self.shells.remove(0);
        }
        self.shells.push(Shell {
            serial,
            kind,
            login,
            options: String::new(),
            has_stopped: None,
            submits: false,
            is_moved: false,
            misread_folder: None,
            readline: Default::default(),
            phase: Phase::Ending(None),
            prompt: Caret::default(),
            prompt_ends_there: false,
            edits: true,
            prompts: 0,
            continuations: 0,
            command: None,
            within: self.shell().and_then(|shell| shell.command),
        });
    }

    fn hello(&mut self, serial: Option<u32>, kind: Kind, login: Login, caret: &Caret) {
        if self.shells.iter().chain(&self.left).any(|shell| shell.serial == serial) {
            return;
        }
        // It replaces the same process, after `exec` or a lost hook, and any shell that can't be its parent.
        let same = self.shells.iter().position(|shell| same_process(&shell.login, &login));
        let is_parent = |shell: &Shell| shell.serial.is_some() && shell.command.is_some();
        let kept = same.unwrap_or_else(|| self.shells.iter().rposition(is_parent).map_or(0, |at| at + 1));
        self.leave(kept, &Outcome::Prompt(caret.before.clone()), caret.line);
        self.push(serial, kind, login);
    }

    /// Leaves the shells from the one at `kept` on, and ends what was running in them.
    fn leave(&mut self, kept: usize, outcome: &Outcome, until: LineNo) {
        for shell in self.shells.split_off(kept) {
            if let Some(id) = shell.command {
                self.finish(id, outcome.clone(), until);
            }
            self.remember(shell);
        }
    }

    /// Leaves all the shells, whose job has ended without a mark from the shell behind it.
    pub fn leave_all(&mut self, caret: &Caret) {
        self.leave(0, &Outcome::Prompt(caret.before.clone()), caret.line);
    }

    /// The same for the innermost alone.
    pub fn leave_innermost(&mut self, caret: &Caret) {
        self.leave(self.shells.len().saturating_sub(1), &Outcome::Prompt(caret.before.clone()), caret.line);
    }

    /// From the outermost in.
    pub fn shells(&self) -> &[Shell] {
        &self.shells
    }

    fn remember(&mut self, shell: Shell) {
        self.left.truncate(SHELLS - 1);
        self.left.push_front(Shell { command: None, ..shell });
    }

    fn foreign_prompt(&mut self, caret: &Caret) {
        match self.shell().map(|shell| (shell.serial, shell.phase)) {
            // A shell that we have hooked may print its own marks too.
            Some((Some(_), Phase::Ending(_) | Phase::Prompt | Phase::Entered | Phase::More)) => return,
            Some((None, Phase::Ending(_))) => {}
            Some((None, Phase::Running)) => self.set_phase(Phase::Ending(None)),
            Some((None, _)) => {
                let entered = self.shell().and_then(|shell| shell.command).filter(|&id| Some(id) != self.unmarked);
                if let Some(id) = entered {
                    self.discard(id);
                }
                self.set_phase(Phase::Ending(None));
            }
            Some((Some(_), Phase::Running)) => return (self.announced, self.ahead) = (Some(caret.clone()), None),
            None => self.push(None, Kind::Sh, Login::default()),
        }
        self.ready(caret);
        if let Some(shell) = self.shells.last_mut() {
            shell.prompt_ends_there = false;
        }
    }

    /// Any output can hold OSC 133. It is a shell's if a command starts after someone has pressed Enter at its prompt.
    fn foreign_start(&mut self, text: Option<String>, caret: &Caret) {
        let is_running = self.shell().is_some_and(|shell| shell.phase == Phase::Running);
        if let Some(prompt) = self.announced.take().filter(|_| is_running && self.ahead.is_some()) {
            self.push(None, Kind::Sh, Login::default());
            self.ready(&prompt);
            self.start(text, caret);
            self.ahead = None;
        }
    }

    /// Ends the output of the commands of the shell at `at`, and of all within it.
    pub(super) fn end_output(&mut self, at: usize, caret: &Caret, overrun: usize) {
        let open: Vec<u64> = self.shells[at..].iter().filter_map(|shell| shell.command).chain(self.unmarked).collect();
        let on_line = caret.before.chars().count() > overrun || !caret.after.is_empty();
        for command in self.commands.iter_mut().filter(|command| open.contains(&command.id)) {
            if command.until.is_none() && !command.is_unanswered() && (command.started || !command.must_start) {
                (command.until, command.overrun) = (Some(caret.line + u64::from(on_line)), overrun);
            }
        }
    }

    pub(super) fn done(&mut self, serial: Option<u32>, done: Done, caret: &Caret) {
        let is_news = |shell: &Shell| shell.serial == serial && (serial.is_none() || done.count > shell.prompts);
        if let Some(back) = self.left.iter().position(|shell| serial.is_some() && is_news(shell)) {
            let within = self.shell().and_then(|shell| shell.command);
            self.shells.extend(self.left.remove(back).map(|shell| Shell { within, ..shell }));
        }
        let Some(at) = self.shells.iter().position(is_news) else { return };
        if serial.is_none() && self.shells[at].phase != Phase::Running {
            return;
        }
        if self.shells[at].phase == Phase::Prompt && self.ahead.is_some() && self.shells[at].kind == Kind::Sh {
            self.open_at_prompt(self.ahead.clone());
        }
        self.give_up_code();
        // Ctrl-C in a prompt's hook makes bash start on the prompt again. The first code is the command's.
        if serial.is_some() && at + 1 == self.shells.len() && matches!(self.shells[at].phase, Phase::Ending(Some(_))) {
            self.ready(caret);
        }
        let own = self.shells[at].command.and_then(|id| self.command(id));
        if let Some(id) = own.filter(|command| command.is_unanswered()).map(|command| command.id) {
            self.end_unknown(id, caret);
        }
        self.end_output(at, caret, done.grown);
        // Ctrl-C drops what the tty has yet to pass on. This code is then that of a later prompt.
        let shell = &self.shells[at];
        let is_later =
            serial.is_some() && shell.prompts > 0 && done.count > shell.prompts + 1 && done.code != Some(INTERRUPTED);
        if let Some(id) = shell.command.filter(|_| is_later) {
            self.end_unknown(id, caret);
        }
        self.announced = None;
        let own = self.shells[at].command.and_then(|id| self.command(id));
        let code = done.code.filter(|_| !done.is_late || own.is_none_or(|command| !command.interrupted));
        let shell = &mut self.shells[at];
        // ksh93 adds a signal's number to 256, where the others add it to 128.
        let code =
            code.map(|code| if shell.kind == Kind::Sh && (257..384).contains(&code) { code - 128 } else { code });
        (shell.prompts, shell.phase) = (done.count, Phase::Ending(code));
        (shell.has_stopped, shell.is_moved) = (done.has_stopped, done.is_moved);
        shell.readline.forget_unmarked();
        (shell.options, shell.login.folder) = (done.options, done.folder);
        self.leave_within(at);
    }

    /// What was running within the shell at `at` ends at its prompt, where the code is sure.
    pub(super) fn leave_within(&mut self, at: usize) {
        let inner: Vec<Shell> = self.shells.split_off(at + 1);
        self.orphans.extend(inner.iter().filter_map(|shell| shell.command));
        inner.into_iter().for_each(|shell| self.remember(shell));
    }

    pub(super) fn ready(&mut self, caret: &Caret) {
        let Some(shell) = self.shells.last_mut().filter(|shell| shell.phase != Phase::Running) else { return };
        let Phase::Ending(code) = shell.phase else {
            // A redraw, or OSC 133's `B` after its `A`.
            if shell.phase != Phase::More {
                (shell.prompt, shell.prompt_ends_there) = (caret.clone(), shell.kind.marks_prompt_end());
            }
            return;
        };
        (shell.prompt, shell.prompt_ends_there) = (caret.clone(), shell.kind.marks_prompt_end());
        let (own, kind, hooked) = (shell.command, shell.kind, shell.serial.is_some());
        shell.phase = Phase::Prompt;
        let unknown = || Outcome::Prompt(caret.before.clone());
        for id in std::mem::take(&mut self.orphans).into_iter().chain(self.unmarked.filter(|_| hooked)) {
            self.finish(id, code.map_or_else(unknown, Outcome::Left), caret.line);
        }
        let Some(command) = own.and_then(|id| self.command(id)) else { return };
        let id = command.id;
        match (command.started, command.incomplete) {
            (true, _) if code.is_none() && command.delivery == Delivery::Accepted && !command.interrupted => {
                self.await_code(id);
            }
            (false, _) if command.must_start => self.set_phase(Phase::Entered),
            // sh starts no command with a mark, so its continued line may have run.
            (false, true) if kind != Kind::Sh || command.text.is_some() => {
                self.finish(id, Outcome::SyntaxError, caret.line)
            }
            // For a line that it didn't start, a shell may repeat the code of the one before.
            (false, _) if kind == Kind::Fish || (kind != Kind::Sh && command.text.is_none()) => {
                self.finish(id, unknown(), caret.line)
            }
            (false, _)
                if (kind == Kind::Zsh || (kind.dialect().is_some() && code.is_none())) && !command.interrupted =>
            {
                self.finish(id, Outcome::SyntaxError, caret.line)
            }
            (false, _) if kind != Kind::Sh && command.interrupted && code != Some(INTERRUPTED) => {
                self.finish(id, unknown(), caret.line)
            }
            _ => self.finish(id, code.map_or_else(unknown, Outcome::Exit), caret.line),
        }
    }
}
