//! The lines that are typed at prompts without marks: whose the last one was, and which have led from one login to the next.

use crate::model::{Caret, LineNo, Login, Stroke, Who};
use crate::session::event::Keys;
use crate::shell::route::{self, Prompt};
use crate::shell::{Phase, Tracker, is_password, text};
use crate::term::Emulator;

/// How many logins deep it follows.
const LOGINS: usize = 16;

/// A prompt, and the line that was begun at it.
#[derive(Clone, Debug, Default)]
pub struct PromptLine {
    pub line: LineNo,
    pub prompt: String,
    /// None until it has been entered.
    pub typed: Option<String>,
    /// There if the prompt is a hooked shell's.
    pub login: Option<Login>,
    /// The hooked shell's command within which the prompt was.
    pub within: Option<u64>,
    /// Whether it may as well be another machine's, which has the same prompt.
    pub is_doubtful: bool,
}

impl PromptLine {
    /// Adds it to the last lines of the `logins` that haven't been left. Its own login's, and all within that, go.
    pub fn add_to(mut self, logins: &mut Vec<Self>) {
        let is_same = |earlier: &Self| earlier.login.is_none() && route::is_same_login(&earlier.prompt, &self.prompt);
        // A hooked shell's own marks say whether it has been left.
        let first = logins.iter().rposition(|earlier| earlier.login.is_some()).unwrap_or(0);
        let same = logins[first..].iter().position(is_same).map_or(LOGINS - 1, |at| first + at);
        let left = logins.split_off(same.min(logins.len()));
        let connects =
            |earlier: &Self| earlier.is_doubtful || earlier.typed.as_deref().and_then(route::typed_hop).is_some();
        let has_left = left.last().and_then(|last| last.typed.as_deref()).is_some_and(text::leaves);
        self.is_doubtful = Prompt::of(&self.prompt).is_none() && !has_left && left.iter().any(connects);
        logins.push(self);
    }
}

#[derive(Debug, Default)]
pub struct PromptLines {
    /// Who began the last one, and the command that was open then.
    last: Option<(Who, Option<u64>)>,
    /// Whether that line is yet to be entered. What is typed of it may end as a prompt does.
    is_open: bool,
    /// Beyond ssh or its like: the last line of each login that hasn't been left, from the outermost in.
    far: Vec<PromptLine>,
}

fn is_current(line: &PromptLine, tracker: &Tracker) -> bool {
    line.within.is_none_or(|id| tracker.command(id).is_some_and(|command| command.outcome.is_none()))
}

impl PromptLines {
    /// Follows keys that are about to be written, with the cursor at `caret`.
    pub fn keys(&mut self, keys: &Keys, caret: &Caret, tracker: &Tracker) {
        let ends_line = |stroke: &Stroke| matches!(stroke, Stroke::Enter | Stroke::Interrupt | Stroke::EndOfInput);
        let is_relayed = keys.tty.is_some_and(|tty| !tty.signals);
        self.far.retain(|line| is_relayed && is_current(line, tracker));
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
            let within = tracker.enclosing().map(|command| command.id);
            PromptLine { line: caret.line, prompt: prompt.clone(), within, ..PromptLine::default() }
                .add_to(&mut self.far);
        }
        self.is_open = (self.is_open || begins) && !keys.strokes.last().is_some_and(ends_line);
    }

    /// Looks at the screen after output, for the echo of the last line.
    pub fn observe(&mut self, emulator: &Emulator) {
        let Some(last) = self.far.last_mut().filter(|last| last.typed.is_none() && !self.is_open) else { return };
        let live = emulator.live();
        if live.cursor_line > last.line || emulator.full_screen() {
            let line = last.line.0.checked_sub(live.first.0).and_then(|at| live.lines.get(at as usize));
            let typed = line.and_then(|line| line.strip_prefix(last.prompt.trim_end()));
            last.typed = Some(typed.filter(|typed| !typed.ends_with("^C")).unwrap_or_default().trim().into());
        }
    }

    /// Who began the last line, if that was while `command` was the open one.
    pub fn typist_within(&self, command: Option<u64>) -> Option<&Who> {
        self.last.as_ref().filter(|(_, within)| *within == command).map(|(who, _)| who)
    }

    pub fn far(&self, tracker: &Tracker) -> Vec<PromptLine> {
        self.far.iter().filter(|line| is_current(line, tracker)).cloned().collect()
    }
}
