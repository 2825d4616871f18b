//! Follows a session's shells and their commands, by their marks and by who pressed Enter. `marks` has
//! what each mark does, `editor` what the shell's editor answers, and `readline` where bash's prompt ends.

mod editor;
mod marks;
mod readline;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::Duration;

use super::Kind;
use super::submit::Refusal;
use crate::model::{Caret, LineNo, Login, Outcome, Place, Stroke, Who, shortened};

/// How many commands are remembered, and how many shells, nested or left.
const COMMANDS: usize = 64;
const SHELLS: usize = 64;

/// How many of the commands that are no longer remembered may wait to be recorded.
const DROPPED: usize = 4096;

/// How much of a command's text is kept, and how much for the record, which masks that and cuts it shorter.
const TEXT_BYTES: usize = 500;
const LONG_TEXT_BYTES: usize = 20 << 10;

/// The code that a shell has after Ctrl-C.
pub const INTERRUPTED: i32 = 130;

/// What a shell is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Its command has ended with this code, and its prompt is yet to come.
    Ending(Option<i32>),
    Prompt,
    /// Enter was pressed, and no mark has followed. For sh, that is as good as running.
    Entered,
    /// It wants the rest of a command.
    More,
    Running,
}

/// How a command's line got to the shell, and so what ties the shell's marks to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// It was typed, with Enter.
    Typed,
    /// It was submitted to the editor, which has yet to answer.
    Sent,
    Accepted,
    /// The editor says that it won't run.
    Refused(Refusal),
    /// Ctrl-C empties the tty both ways, so what followed may be another line's.
    Unconfirmed,
}

/// One shell that prints marks.
#[derive(Clone, Debug)]
pub struct Shell {
    /// None for one whose marks are its own OSC 133. Its kind and login are then unknown.
    pub serial: Option<u32>,
    pub kind: Kind,
    pub login: Login,
    /// `$-` at its last prompt, and whether it had a stopped job then, if it said.
    pub options: String,
    pub has_stopped: Option<bool>,
    /// Whether its editor answers our keys, and whether its hook waits for that to put itself back.
    pub submits: bool,
    pub is_moved: bool,
    /// A folder that it doesn't know again by the name that its marks have brought.
    misread_folder: Option<String>,
    readline: readline::Prompts,
    pub phase: Phase,
    /// The cursor at the last `B`, and whether that is where the prompt ends.
    pub prompt: Caret,
    pub prompt_ends_there: bool,
    /// Whether it shows what was typed ahead when it gets to it. dash leaves that unseen in the tty.
    pub edits: bool,
    /// How many prompts and continuation prompts it has shown.
    pub prompts: u64,
    pub continuations: u64,
    /// The command that it is reading or running.
    pub command: Option<u64>,
    /// The command that started it.
    pub within: Option<u64>,
}

/// One command.
#[derive(Clone, Debug)]
pub struct Command {
    pub id: u64,
    pub by: Who,
    /// None where it must be read from the transcript: the lines from `typed_at` up to `from`.
    pub text: Option<String>,
    /// More of that text, if it was cut.
    pub long_text: Option<Box<str>>,
    /// What it was typed to, and whether that has shown a prompt for more of it.
    pub place: Place,
    pub continued: bool,
    /// A line, and the bytes of prompt on it.
    pub typed_at: (LineNo, usize),
    /// The first line of its output, and once that has ended, the line after its last.
    pub from: LineNo,
    pub until: Option<LineNo>,
    /// What stands before the output on its first line: the prompt, if echo is off.
    pub lead: String,
    /// Characters at the end of that output which belong to the prompt.
    pub overrun: usize,
    /// Whether a mark has shown its start, and whether it can't have run without one.
    pub started: bool,
    pub must_start: bool,
    pub delivery: Delivery,
    /// Whether `from` holds though no start is marked, as after bash has lost its `PS0`.
    pub is_placed: bool,
    /// Whether Ctrl-C was pressed before there was any sign of its start.
    interrupted_early: bool,
    /// Whether the shell has asked for more of it, or refused it, instead of starting it.
    pub incomplete: bool,
    pub outcome: Option<Outcome>,
    /// The shell in which it left the session, if that is known.
    pub left_in: Option<Box<Shell>>,
    pub person_typed: bool,
    pub person_interrupted: bool,
    pub interrupted: bool,
    pub suspend_pressed: bool,
    /// Whether a pager took keys while it ran.
    pub paged: bool,
    /// Whether it was typed within a full-screen program, so that the transcript has none of it.
    pub full_screen: bool,
    /// Whether it was entered in a private stretch.
    pub private: bool,
    /// When it was entered and when it ended, as [`Tracker::stamp`] was told.
    pub began: Option<Duration>,
    pub ended: Option<Duration>,
}

impl Command {
    /// Whether nothing ties the shell's next marks to it.
    fn is_unanswered(&self) -> bool {
        matches!(self.delivery, Delivery::Sent | Delivery::Unconfirmed)
    }
}

/// The shells, from the outermost in, and the latest commands.
#[derive(Debug, Default)]
pub struct Tracker {
    shells: Vec<Shell>,
    /// Shells that were left and may come back, as a suspended one does.
    left: VecDeque<Shell>,
    commands: VecDeque<Command>,
    dropped: Vec<Command>,
    last_id: u64,
    /// The command that was typed to a program without our marks.
    unmarked: Option<u64>,
    /// Who pressed Enter while no prompt was up, so that the line may still be waiting.
    ahead: Option<Who>,
    /// Whether Ctrl-C or such an Enter has been pressed since a prompt last answered. Prompts can't be matched to lines then.
    out_of_step: bool,
    /// The commands of shells that have just been left. They end at the next prompt.
    orphans: Vec<u64>,
    /// Whether this is a private stretch, and whether the line that is being typed may have begun in one.
    private: bool,
    private_line: bool,
    /// Whether other output may cut into a mark, and whether a `D` has come since the last `B`.
    pub noisy: bool,
    had_done: bool,
    /// Whether the person's keys go by unseen, and whether any were pressed that a new prompt may yet show.
    sees_no_keys: bool,
    typed_ahead: bool,
    questions: editor::Questions,
    /// A run that has ended, and whose code the editor is yet to be asked for.
    uncoded: Option<u64>,
    /// The prompt that OSC 133 has announced within a hooked shell's command. It may be mere output.
    announced: Option<Caret>,
}

impl Tracker {
    pub fn new(sees_keys: bool) -> Self {
        Self { sees_no_keys: !sees_keys, ..Self::default() }
    }

    /// The innermost shell.
    pub fn shell(&self) -> Option<&Shell> {
        self.shells.last()
    }

    /// `caret`, without the sign of a full-screen program that PowerShell's editor gives as it draws a line.
    pub fn as_edited(&self, caret: Caret) -> Caret {
        let edits = |shell: &Shell| shell.kind.dialect().is_some() && shell.phase != Phase::Running;
        Caret { in_place: caret.in_place && !self.shell().is_some_and(edits), ..caret }
    }

    pub fn commands(&self) -> impl DoubleEndedIterator<Item = &Command> {
        self.commands.iter()
    }

    /// Gives the commands that have begun or ended since the last call these times for that.
    pub fn stamp(&mut self, began: Option<Duration>, ended: Duration) {
        for command in self.dropped.iter_mut().chain(&mut self.commands) {
            command.began = command.began.or(began);
            command.ended = command.outcome.as_ref().map(|_| command.ended.unwrap_or(ended));
        }
    }

    /// Its commands, after those that are yet to be taken with [`Self::take_dropped`].
    pub fn with_dropped(&self) -> impl Iterator<Item = &Command> {
        self.dropped.iter().chain(&self.commands)
    }

    /// The commands that have made room for later ones since the last call.
    pub fn take_dropped(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.dropped)
    }

    pub fn latest_by(&self, who: &Who) -> Option<&Command> {
        self.commands().rfind(|command| command.by == *who)
    }

    pub fn command(&self, id: u64) -> Option<&Command> {
        self.commands.iter().rfind(|command| command.id == id)
    }

    pub fn command_mut(&mut self, id: u64) -> Option<&mut Command> {
        self.commands.iter_mut().rfind(|command| command.id == id)
    }

    pub fn last_id(&self) -> u64 {
        self.last_id
    }

    /// The innermost command that hasn't ended.
    pub fn current(&self) -> Option<&Command> {
        self.command(self.unmarked.or_else(|| self.shell()?.command)?)
    }

    /// The command of a hooked shell within which an unhooked program would be running.
    pub fn enclosing(&self) -> Option<&Command> {
        let shell = self.shell()?;
        self.command(if shell.serial.is_some() { shell.command } else { shell.within }?)
    }

    pub fn is_unmarked(&self, id: u64) -> bool {
        self.unmarked == Some(id)
    }

    /// Whether the shell with this login is one of those that are running.
    pub fn has(&self, login: &Login) -> bool {
        self.shells.iter().any(|shell| same_process(&shell.login, login))
    }

    /// Who has entered the last line that may be waiting to be read.
    pub fn ahead(&self) -> Option<&Who> {
        self.ahead.as_ref()
    }

    /// Whether such a line can't be ruled out at a prompt where it is the tty that echoes.
    pub fn may_have_ahead(&self) -> bool {
        self.ahead.is_some() || self.out_of_step
    }

    /// Learns that the prompt has been seen to answer, with nothing waiting.
    pub fn confirm_idle(&mut self) {
        (self.ahead, self.out_of_step) = (None, false);
    }

    /// Follows the start or the end of a private stretch, at which the cursor's line has gone `from` `to`.
    pub fn set_private(&mut self, private: bool, from: &Caret, to: &Caret) {
        (self.private, self.private_line) = (private, true);
        if private {
            // Its Enter was pressed just after the key that began the stretch, which reaches us later.
            let unechoed = |command: &&mut Command| {
                command.text.is_none() && command.outcome.is_none() && from.line < command.from
            };
            self.commands.iter_mut().filter(unechoed).for_each(|command| command.private |= !command.started);
            self.shells.iter_mut().for_each(|shell| shell.prompt.follow_hiding(from, to));
        }
    }

    /// Learns that the screen was painted afresh, which may have put the same prompt on another line.
    pub fn repainted(&mut self, caret: &Caret) {
        if let Some(shell) = self.shells.last_mut().filter(|shell| caret.before.starts_with(&shell.prompt.before)) {
            shell.prompt.line = caret.line;
        }
    }

    /// Learns that the innermost shell has no line editor.
    pub fn lacks_editor(&mut self) {
        if let Some(shell) = self.shells.last_mut() {
            shell.edits = false;
        }
    }

    /// Records a command that is about to be typed to the innermost shell.
    pub fn begin(&mut self, by: Who, text: &str, caret: &Caret, must_start: bool) -> u64 {
        let id = self.open(by, Some(text), caret);
        if let Some(command) = self.commands.back_mut() {
            command.must_start = must_start;
        }
        if let Some(shell) = self.shells.last_mut() {
            (shell.command, shell.phase) = (Some(id), Phase::Entered);
        }
        self.keep_prompt();
        id
    }

    /// Records a command that is about to be typed to a program without our marks.
    pub fn begin_unmarked(&mut self, by: Who, text: &str, caret: &Caret) -> u64 {
        let id = self.open(by, Some(text), caret);
        self.unmarked = Some(id);
        id
    }

    fn open(&mut self, by: Who, text: Option<&str>, caret: &Caret) -> u64 {
        if self.commands.len() == COMMANDS {
            // An `ssh` outlasts any number of the commands within it.
            let oldest = self.commands.iter().position(|command| command.outcome.is_some());
            let oldest = self.commands.remove(oldest.unwrap_or(0));
            self.dropped.extend(oldest.filter(|_| self.dropped.len() < DROPPED));
        }
        self.last_id += 1;
        self.commands.push_back(Command {
            id: self.last_id,
            by,
            text: text.map(|text| shortened(text, TEXT_BYTES)),
            long_text: text.and_then(long_text),
            place: match self.shell().filter(|shell| shell.serial.is_some() && shell.phase != Phase::Running) {
                Some(shell) => Place::Shell(shell.login.clone()),
                None => Place::Prompt(caret.before.clone()),
            },
            continued: false,
            typed_at: (caret.line, caret.before.len()),
            from: caret.line + 1,
            until: None,
            lead: String::new(),
            overrun: 0,
            started: false,
            must_start: false,
            delivery: Delivery::Typed,
            is_placed: false,
            interrupted_early: false,
            incomplete: false,
            outcome: None,
            left_in: None,
            person_typed: false,
            person_interrupted: false,
            interrupted: false,
            suspend_pressed: false,
            paged: false,
            full_screen: caret.full_screen,
            private: self.private,
            began: None,
            ended: None,
        });
        self.last_id
    }

    /// Opens a command at the innermost shell's prompt, unless one is open.
    fn open_at_prompt(&mut self, by: Option<Who>) -> Option<&mut Command> {
        let shell = self.shells.last()?;
        let id = shell.command.or(self.unmarked.filter(|_| shell.serial.is_none()));
        let prompt = shell.prompt.clone();
        let id = id.unwrap_or_else(|| self.open(by.unwrap_or(Who::Person), None, &prompt));
        self.shells.last_mut()?.command = Some(id);
        self.command_mut(id)
    }

    /// Ends a command, whose output ends before the line `until` if it hasn't ended yet.
    pub fn finish(&mut self, id: u64, outcome: Outcome, until: LineNo) {
        self.unmarked.take_if(|unmarked| *unmarked == id);
        self.uncoded.take_if(|uncoded| *uncoded == id);
        self.shells.iter_mut().filter(|shell| shell.command == Some(id)).for_each(|shell| shell.command = None);
        let left_in = self.shell().filter(|shell| shell.serial.is_some() && shell.phase == Phase::Prompt).cloned();
        if let Some(command) = self.command_mut(id).filter(|command| command.outcome.is_none()) {
            command.until.get_or_insert(until);
            (command.outcome, command.left_in) = (Some(outcome), left_in.map(Box::new));
        }
    }

    /// Forgets a command that was never entered.
    pub fn discard(&mut self, id: u64) {
        self.finish(id, Outcome::SyntaxError, LineNo::FIRST);
        self.commands.retain(|command| command.id != id);
    }

    /// Forgets a command that was begun, but whose line was cancelled or never typed.
    pub fn withdraw(&mut self, id: u64) {
        if self.shell().is_some_and(|shell| shell.command == Some(id) && shell.phase == Phase::Entered) {
            self.set_phase(Phase::Prompt);
        }
        self.discard(id);
    }

    /// Follows a key, just before it is written.
    pub fn press(&mut self, by: &Who, stroke: &Stroke, caret: &Caret) {
        let (phase, in_pager) = (self.shell().map(|shell| shell.phase), super::text::is_pager(&caret.before));
        let marks_starts = self.shell().is_some_and(|shell| shell.kind != Kind::Sh);
        self.typed_ahead = !matches!(stroke, Stroke::Enter | Stroke::Interrupt);
        self.keep_prompt();
        self.questions.follows.take_if(|_| *stroke == Stroke::Interrupt);
        if let Some(command) = self.current().map(|command| command.id).and_then(|id| self.command_mut(id)) {
            let by_person = *by == Who::Person;
            command.person_interrupted |= by_person && *stroke == Stroke::Interrupt;
            command.person_typed |= by_person && !matches!(stroke, Stroke::Interrupt | Stroke::Suspend);
            command.interrupted |= *stroke == Stroke::Interrupt;
            let has_begun = command.started || (!marks_starts && caret.line >= command.from);
            command.interrupted_early |= *stroke == Stroke::Interrupt && !has_begun && phase == Some(Phase::Entered);
            if *stroke == Stroke::Enter && command.interrupted_early && !command.started && command.text.is_some() {
                command.delivery = Delivery::Unconfirmed;
            }
            command.paged |= in_pager;
            command.suspend_pressed |= *stroke == Stroke::Suspend;
            // Ctrl-C empties the tty of what was typed ahead.
            command.must_start &= *stroke != Stroke::Interrupt;
        }
        match (stroke, phase) {
            (Stroke::Enter, Some(Phase::Prompt | Phase::More)) => {
                self.open_at_prompt(Some(by.clone()));
                self.set_phase(Phase::Entered);
                self.ahead = None;
            }
            // The program takes it. The next line is then the person's, whose keys would not show that.
            (Stroke::Enter, _) if self.sees_no_keys && caret.full_screen => self.out_of_step = true,
            (Stroke::Enter, _) => (self.ahead, self.out_of_step) = (Some(by.clone()), true),
            (Stroke::Interrupt, _) => self.out_of_step = true,
            _ => {}
        }
    }

    /// Looks at the cursor after output. sh has no mark for the start of a line that was typed ahead.
    pub fn observe(&mut self, caret: impl FnOnce() -> Caret) {
        let waiting = |shell: &&Shell| shell.kind == Kind::Sh && shell.phase == Phase::Prompt && self.ahead.is_some();
        if self.shell().filter(waiting).is_some_and(|shell| shell.serial.is_some() && caret().line > shell.prompt.line)
        {
            self.open_at_prompt(self.ahead.clone());
            self.set_phase(Phase::Entered);
        }
    }

    fn set_phase(&mut self, phase: Phase) {
        if let Some(shell) = self.shells.last_mut() {
            shell.phase = phase;
        }
    }
}

fn same_process(a: &Login, b: &Login) -> bool {
    a.pid != 0 && (a.pid, &a.host, &a.user) == (b.pid, &b.host, &b.user)
}

fn long_text(text: &str) -> Option<Box<str>> {
    (text.len() > TEXT_BYTES).then(|| text[..text.floor_char_boundary(LONG_TEXT_BYTES)].into())
}
