//! The lines that are typed at prompts without marks: whose the last one was, and which have led from one login to the next.

use crate::model::{Caret, LineNo, Stroke, Who};
use crate::session::event::Keys;
use crate::shell::{Phase, Tracker, is_password, route, text};

/// How many logins deep it follows.
const LOGINS: usize = 16;

/// A line that was begun at a prompt.
#[derive(Clone, Debug)]
pub struct PromptLine {
    pub line: LineNo,
    pub prompt: String,
    /// The hooked shell's command within which that prompt was.
    pub within: Option<u64>,
}

#[derive(Debug, Default)]
pub struct PromptLines {
    /// Who began the last one, and the command that was open then.
    last: Option<(Who, Option<u64>)>,
    /// Whether that line is yet to be entered. What is typed of it may end as a prompt does.
    is_open: bool,
    /// Beyond ssh or its like: the last line of each login that hasn't been left, from the outermost in.
    pub far: Vec<PromptLine>,
}

impl PromptLines {
    /// Follows keys that are about to be written, with the cursor at `caret`.
    pub fn keys(&mut self, keys: &Keys, caret: &Caret, tracker: &Tracker) {
        let ends_line = |stroke: &Stroke| matches!(stroke, Stroke::Enter | Stroke::Interrupt | Stroke::EndOfInput);
        let is_relayed = keys.tty.is_some_and(|tty| !tty.signals);
        if !is_relayed {
            self.far.clear();
        }
        let is_marked = tracker.shell().is_some_and(|shell| shell.serial.is_some() && shell.phase == Phase::Prompt);
        let prompt = &caret.before;
        let begins = !self.is_open
            && !keys.strokes.iter().all(ends_line)
            && !caret.full_screen
            && (is_marked || (text::ends_like_a_prompt(prompt) && !is_password(prompt) && !text::is_question(prompt)));
        if begins {
            self.last = (!is_marked).then(|| (keys.by.clone(), tracker.current().map(|command| command.id)));
        }
        if begins && is_relayed && !is_marked {
            let same = self.far.iter().position(|earlier| route::is_same_login(&earlier.prompt, prompt));
            self.far.truncate(same.unwrap_or(LOGINS - 1));
            let within = tracker.enclosing().map(|command| command.id);
            self.far.push(PromptLine { line: caret.line, prompt: prompt.clone(), within });
        }
        self.is_open = (self.is_open || begins) && !keys.strokes.last().is_some_and(ends_line);
    }

    /// Who began the last line, if that was while `command` was the open one.
    pub fn typist_within(&self, command: Option<u64>) -> Option<&Who> {
        self.last.as_ref().filter(|(_, within)| *within == command).map(|(who, _)| who)
    }
}
