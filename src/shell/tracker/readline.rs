//! Finds where bash's prompt ends, and which prompt it is.
//!
//! The hook leaves `PS1` and `PS2` as they are, since they may be exported or be a theme's. readline marks only the start
//! of a prompt's last line, so the rest is told from the text that follows and from the keys that were pressed.

use super::{Phase, Shell, Tracker};
use crate::model::{Caret, LineNo};
use crate::shell::osc_marks::Done;
use crate::shell::{Kind, text};

/// How many characters at a prompt's end are taken to stay when the rest of it changes.
const ENDING: usize = 2;

/// Which prompt a mark may have begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Begun {
    /// The first after a command. `shown` says that some of it has been taken for the whole, which may yet grow.
    Fresh { shown: bool },
    /// The same again on another line, or one for the rest of a command.
    Again,
    /// One within a command, or after a command whose end wasn't reported.
    Unmarked,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Prompts {
    /// The text of the last prompt, and that of the one before a mark whose text is still awaited.
    text: String,
    before: String,
    /// The cursor before the latest mode string, if the person has those shown.
    pub mode_string: Option<Caret>,
    /// The cursor at the latest mark.
    latest: Option<Caret>,
    /// The cursor at the mark whose text is awaited.
    awaited: Option<(Caret, Begun)>,
    /// The first prompt during the running command, from its start to its end, and how many there have been.
    unmarked: Option<(Caret, Caret)>,
    count: (usize, Option<LineNo>),
    asked: bool,
    /// Whether the editor has said that nothing follows the next prompt, and the awaited one.
    next_is_bare: bool,
    is_bare: bool,
}

impl Prompts {
    pub fn unmarked(&self) -> Option<&Caret> {
        self.unmarked.as_ref().map(|(_, end)| end)
    }

    pub fn unmarked_start(&self) -> Option<Caret> {
        self.unmarked.as_ref().map(|(start, _)| start.clone())
    }

    pub fn unmarked_count(&self) -> usize {
        self.count.0
    }

    pub fn is_unasked(&self) -> bool {
        self.unmarked.is_some() && !self.asked
    }

    pub fn set_asked(&mut self) {
        (self.asked, self.count.1) = (true, None);
    }

    pub fn forget_unmarked(&mut self) {
        (self.unmarked, self.count, self.asked) = (None, (0, None), false);
    }

    /// Follows the prompt to the line of `caret`, where it is about to be drawn. Gives its length in bytes.
    pub fn move_to(&mut self, prompt: &mut Caret, caret: &Caret) -> usize {
        (prompt.line, prompt.before) = (caret.line, format!("{}{}", caret.before, self.text));
        self.awaited = None;
        prompt.before.len()
    }

    /// Learns that the next prompt is drawn with nothing after it.
    pub fn learn_afresh(&mut self) {
        (self.awaited, self.next_is_bare) = (None, true);
    }

    /// The prompt with which `shown` starts. `may_have_keys` says that something typed may follow it.
    fn within<'a>(&self, shown: &'a str, may_have_keys: bool) -> Option<&'a str> {
        let ending = &self.before[self.before.char_indices().nth_back(ENDING - 1).map_or(0, |(at, _)| at)..];
        // The last may have been read when only a part of it had come.
        let was_whole = text::ends_like_a_prompt(&self.before) || !text::ends_like_a_prompt(shown);
        if may_have_keys && was_whole && !self.before.is_empty() && shown.starts_with(&self.before) {
            shown.get(..self.before.len())
        } else if !may_have_keys || (!ending.is_empty() && shown.ends_with(ending)) {
            Some(shown)
        } else {
            let ends = if was_whole { [ending, "$ ", "# "] } else { ["$ ", "# ", ending] };
            let ends = ends.into_iter().filter(|end| !end.is_empty());
            ends.filter_map(|end| shown.find(end).map(|at| &shown[..at + end.len()])).next()
        }
    }
}

impl Shell {
    /// Whether it can't be told yet which prompt is up.
    pub fn is_drawing(&self) -> bool {
        self.readline.awaited.as_ref().is_some_and(|(_, begun)| *begun == Begun::Again)
    }

    /// Whether bash has yet to draw its prompt again after an answer.
    pub fn owes_prompt(&self) -> bool {
        let is_unread =
            self.readline.awaited.as_ref().is_some_and(|(_, begun)| *begun == Begun::Fresh { shown: false });
        self.readline.next_is_bare || (self.readline.is_bare && is_unread)
    }

    /// Whether the cursor's row has more than the prompt, and would lose that when bash clears it to answer.
    pub fn shares_row(&self, caret: &Caret) -> bool {
        let Prompts { mode_string, unmarked, text, .. } = &self.readline;
        let start = mode_string.as_ref().or(unmarked.as_ref().map(|(start, _)| start));
        let is_alone = start.map_or(caret.before == *text, |start| start.before.is_empty());
        self.kind == Kind::Bash && !caret.is_blank() && !is_alone
    }
}

impl Tracker {
    pub(super) fn last_line(&mut self, serial: Option<u32>, caret: &Caret) {
        let Some(at) = self.shells.iter().position(|shell| shell.serial == serial) else { return };
        self.leave_within(at);
        self.shells[at].readline.latest = Some(caret.clone());
        if !std::mem::take(&mut self.had_done) {
            self.end_without_mark(caret);
        }
        self.set_submits(true);
        let shell = &mut self.shells[at];
        shell.readline.is_bare = std::mem::take(&mut shell.readline.next_is_bare);
        let begun = match shell.phase {
            Phase::Ending(_) => Begun::Fresh { shown: false },
            Phase::Running => Begun::Unmarked,
            Phase::Prompt if shell.readline.is_bare => Begun::Fresh { shown: false },
            // A private stretch has hidden it as blanks.
            Phase::Prompt if shell.readline.text.trim().is_empty() && caret.line <= shell.prompt.line => {
                shell.readline.text.clear();
                Begun::Fresh { shown: false }
            }
            Phase::More if shell.readline.count.1 == Some(caret.line) => return,
            _ if caret.line <= shell.prompt.line => {
                shell.readline.move_to(&mut shell.prompt, caret);
                return;
            }
            _ => Begun::Again,
        };
        if let Begun::Fresh { .. } = begun {
            // The prompt is still the last one's, for a command that ends without a code.
            let expected = Caret { before: format!("{}{}", caret.before, shell.readline.text), ..caret.clone() };
            shell.readline.forget_unmarked();
            self.ready(&expected);
            self.shells[at].prompt_ends_there = false;
        }
        let readline = &mut self.shells[at].readline;
        (readline.before, readline.awaited) = (readline.text.clone(), Some((caret.clone(), begun)));
    }

    /// Follows a `D` that is part of `PS1`. In a prompt of one line, readline's mark has come before it.
    pub(super) fn done_in_prompt(&mut self, serial: Option<u32>, done: Done, caret: &Caret) {
        let shell = self.shells.iter().find(|shell| shell.serial == serial && shell.prompts < done.count);
        let start = shell.and_then(|shell| shell.readline.latest.clone()).filter(|start| start.line == caret.line);
        self.done(serial, done, start.as_ref().unwrap_or(caret));
        start.into_iter().for_each(|start| self.last_line(serial, &start));
    }

    /// The line whose text is awaited, for [`Self::read_prompt`].
    pub fn awaited_line(&self) -> Option<LineNo> {
        self.shell()?.readline.awaited.as_ref().map(|(start, _)| start.line)
    }

    /// Takes the prompt to be as it has been seen so far, since keys are about to follow it.
    pub fn keep_prompt(&mut self) {
        if let Some(shell) = self.shells.last_mut() {
            shell.readline.awaited.take_if(|(_, begun)| *begun == Begun::Fresh { shown: true });
            (shell.readline.next_is_bare, shell.readline.is_bare) = (false, false);
        }
    }

    /// Reads the awaited `line`, up to the cursor if that is on it.
    pub fn read_prompt(&mut self, line: &str, caret: &Caret) {
        let is_entered = self.ahead.is_some() || self.sees_no_keys;
        let Some(shell) = self.shells.last_mut() else { return };
        let may_have_keys = (is_entered || self.typed_ahead) && !shell.readline.is_bare;
        let Some((start, begun)) = shell.readline.awaited.clone() else { return };
        let (shown, has_left) = (line.get(start.before.len()..).unwrap_or_default(), caret.line != start.line);
        let last = &shell.readline.before;
        if !has_left
            && shown.len() < last.len().max(1)
            && last.starts_with(shown)
            && (shown.is_empty() || may_have_keys || shell.readline.is_bare)
        {
            return;
        }
        shell.readline.awaited = None;
        let ending_at =
            |text: &str| Caret { line: start.line, before: format!("{}{text}", start.before), ..caret.clone() };
        match begun {
            Begun::Fresh { shown: true } if has_left => {}
            // A kernel's message or a job's output has come between the mark and the prompt.
            Begun::Fresh { .. } if has_left && !is_entered && shell.phase == Phase::Prompt => {
                let start = Caret { before: String::new(), ..caret.clone() };
                (shell.prompt.line, shell.readline.awaited) = (caret.line, Some((start, begun)));
                self.read_prompt(&caret.before, caret);
            }
            Begun::Fresh { .. } => {
                let found = shell.readline.within(shown, may_have_keys);
                let text = found.or(Some(shown).filter(|_| self.sees_no_keys && !has_left));
                (shell.prompt, shell.prompt_ends_there) = (ending_at(text.unwrap_or_default()), text.is_some());
                let may_grow = !may_have_keys
                    && !self.sees_no_keys
                    && !has_left
                    && text == Some(shown)
                    && shown != shell.readline.before;
                shell.readline.awaited = may_grow.then(|| (start.clone(), Begun::Fresh { shown: true }));
                shell.readline.text = text.unwrap_or_default().into();
                // A line that was entered before its prompt had been read.
                let (own, typed_at) = (shell.command, (start.line, shell.prompt.before.len()));
                if let Some(command) = own.and_then(|id| self.command_mut(id)).filter(|command| !command.started) {
                    command.typed_at = typed_at;
                }
                self.typed_ahead = false;
            }
            Begun::Again => {
                let is_same = !shell.readline.text.is_empty() && shown.starts_with(&shell.readline.text);
                let could_continue = is_entered || shell.phase != Phase::Prompt;
                if could_continue && !is_same {
                    shell.readline.count.1 = Some(start.line);
                    self.more(start.line + 1, caret);
                } else {
                    shell.readline.move_to(&mut shell.prompt, &start);
                }
            }
            Begun::Unmarked if shown.trim().is_empty() || shell.readline.count.1 == Some(start.line) => {}
            Begun::Unmarked => {
                let end = ending_at(shell.readline.within(shown, has_left).unwrap_or_default());
                // The redraw that follows an answer is no new prompt.
                let readline = &mut shell.readline;
                let is_redrawn = readline.asked && readline.count.1.is_none();
                readline.count = (readline.count.0 + usize::from(!is_redrawn), Some(start.line));
                readline.asked &= is_redrawn;
                readline.unmarked.get_or_insert((start.clone(), end));
            }
        }
    }
}
