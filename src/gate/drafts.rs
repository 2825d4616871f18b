//! Knows whether someone has an unfinished line, from their keys and from what the screen made of them.
//!
//! Neither is enough alone. Keys can't tell what an arrow or Tab did, or that a pager ate a `q`; the
//! screen doesn't show keys on their way, a password, or what was typed ahead and has scrolled off.
//! Where the two leave doubt the line counts as unfinished, and Enter or Ctrl-C settles it.

use std::time::Duration;

use memchr::memmem;

use crate::model::{Caret, Discipline, LineNo, Stroke, Who, timers};
use crate::shell::text;
use crate::term::mask_in;

/// How much of the end of a line is remembered, until it is entered.
const TAIL_BYTES: usize = 256;

/// An empty prompt that is known to be one.
#[derive(Clone, Copy, Debug)]
pub struct EmptyPrompt {
    /// Whether a mark says where it ends.
    pub marked: bool,
    /// Whether it would show text that was typed ahead.
    pub edits: bool,
}

#[derive(Debug)]
struct Draft {
    by: Who,
    /// The line before the first key.
    anchor: Caret,
    /// The end of the text, and how many characters there are.
    tail: Vec<u8>,
    len: usize,
    /// Whether those are all there is to it: no key has done what only the screen can tell.
    exact: bool,
    /// Whether the program or the tty keeps it, even if the cursor leaves the line.
    kept: bool,
    /// Whether a pager or a full-screen program took the keys. They then count only if they show up.
    consumed: bool,
}

/// The last line that was entered.
#[derive(Debug)]
struct Entered {
    by: Who,
    line: LineNo,
    /// Whether `> ` is the program's own prompt, and not one for the rest of a command.
    at_arrow: bool,
}

/// Whose turn it is.
#[derive(Debug, Default)]
pub struct Drafts {
    draft: Option<Draft>,
    entered: Option<Entered>,
    last_key: Duration,
    /// When the person last pressed a key.
    pub person_at: Option<Duration>,
    /// Who has pressed keys since a prompt was last seen to answer: the person, if they are among them.
    pub pressed_by: Option<Who>,
}

impl Draft {
    fn is_erased(&self) -> bool {
        self.exact && self.len == 0
    }

    /// What stands before the end of this text, if `line` ends with some of it.
    fn ends<'a>(&self, line: &'a str) -> Option<&'a str> {
        let ends = (0..self.tail.len()).map(|at| &self.tail[at..]).find(|end| line.as_bytes().ends_with(end))?;
        line.get(..line.len() - ends.len()).filter(|_| !ends.trim_ascii().is_empty())
    }

    fn at_anchor(&self, caret: &Caret) -> bool {
        caret.before == self.anchor.before && (caret.ends_line() || caret.after == self.anchor.after)
    }

    fn add(&mut self, text: &[u8]) {
        self.len += text.iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
        self.tail.extend(&text[text.len().saturating_sub(TAIL_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
    }

    fn erase(&mut self) {
        self.len = self.len.saturating_sub(1);
        while self.tail.pop().is_some_and(|byte| byte & 0xc0 == 0x80) {}
    }
}

impl Drafts {
    /// Follows a key, just before it is written to a tty with the flags `tty`. `at_prompt` says that
    /// a line editor is known to have the keyboard.
    pub fn press(
        &mut self,
        by: &Who,
        stroke: &Stroke,
        caret: &Caret,
        tty: Option<Discipline>,
        at_prompt: bool,
        now: Duration,
    ) {
        let line_mode = tty.is_some_and(Discipline::is_line_mode);
        self.last_key = now;
        if *by == Who::Person {
            self.person_at = Some(now);
        }
        if self.pressed_by != Some(Who::Person) {
            self.pressed_by = Some(by.clone());
        }
        let gone = |draft: &mut Draft| {
            let moved = draft.anchor.line != caret.line || draft.anchor.full_screen != caret.full_screen;
            draft.is_erased() || (moved && !draft.kept && !caret.full_screen && draft.ends(&caret.before).is_none())
        };
        self.draft.take_if(gone);
        match stroke {
            Stroke::Enter => {
                let prompt = self.draft.take().map_or_else(|| caret.before.clone(), |draft| draft.anchor.before);
                let at_arrow = prompt == "> " && self.continued(&Caret { before: prompt, ..caret.clone() }).is_none();
                self.entered = (!caret.full_screen).then(|| Entered { by: by.clone(), line: caret.line, at_arrow });
                return;
            }
            Stroke::Interrupt => return (self.draft, self.entered) = (None, None),
            Stroke::Suspend if line_mode => return self.draft = None,
            Stroke::Suspend | Stroke::EndOfInput if self.draft.is_none() => return,
            _ => {}
        }
        let ahead = self.entered.as_ref().is_some_and(|entered| entered.line == caret.line);
        let draft = self.draft.get_or_insert_with(|| Draft {
            by: by.clone(),
            anchor: caret.clone(),
            tail: Vec::new(),
            len: 0,
            exact: true,
            kept: false,
            consumed: caret.full_screen || (!line_mode && (caret.in_place || text::is_pager(&caret.before))),
        });
        if *by == Who::Person {
            draft.by = Who::Person;
        }
        match stroke {
            Stroke::Text(text) => {
                // Beyond a relay, a program that shows nothing has most likely left the tty in line mode.
                let relayed = tty.is_none_or(|tty| !tty.signals) && caret.is_blank();
                draft.kept |= !draft.consumed && (line_mode || ahead || (draft.exact && (at_prompt || relayed)));
                draft.add(text);
            }
            Stroke::Erase => draft.erase(),
            Stroke::EraseWord => {
                let word = draft.tail.trim_ascii_end().iter().rposition(|&byte| byte == b' ').map_or(0, |at| at + 1);
                while draft.tail.len() > word {
                    draft.erase();
                }
                draft.exact &= draft.len == 0 || !draft.tail.is_empty();
            }
            Stroke::EraseAll => (draft.tail, draft.len, draft.exact) = (Vec::new(), 0, draft.exact || line_mode),
            // In line mode the tty keeps such a key's bytes like any others.
            _ if line_mode && !draft.consumed => (draft.len, draft.kept, draft.exact) = (draft.len + 1, true, false),
            _ => draft.exact = false,
        }
    }

    /// Looks at the cursor after output, to see whether the keys were echoed.
    pub fn observe(&mut self, caret: impl FnOnce() -> Caret) {
        if let Some(draft) = self.draft.as_mut().filter(|draft| !draft.kept && !draft.consumed) {
            let caret = caret();
            let grown =
                caret.before.len() > draft.anchor.before.len() && caret.before.starts_with(&draft.anchor.before);
            // A countdown's line grows after the key that stops it. The person's keys may show as anything, like stars.
            let is_echo = || {
                let (typed, shown) = (draft.tail.trim_ascii(), &caret.before.as_bytes()[draft.anchor.before.len()..]);
                draft.by == Who::Person || !draft.exact || (!typed.is_empty() && memmem::find(shown, typed).is_some())
            };
            draft.kept = caret.line == draft.anchor.line && !caret.full_screen && grown && is_echo();
        }
    }

    /// Follows the cursor's line into a private stretch.
    pub fn follow_hiding(&mut self, from: &Caret, to: &Caret) {
        self.draft.iter_mut().for_each(|draft| draft.anchor.follow_hiding(from, to));
    }

    /// Whether the keys so far leave no text on the line.
    pub fn is_empty(&self) -> bool {
        self.draft.as_ref().is_none_or(Draft::is_erased)
    }

    /// Who has typed the text that stands before the cursor, if its end is that of the last keys.
    pub fn shown_by(&self, caret: &Caret) -> Option<&Who> {
        self.draft.as_ref().filter(|draft| draft.ends(&caret.before).is_some()).map(|draft| &draft.by)
    }

    /// Learns that the prompt has been seen to answer, with nothing on its line.
    pub fn confirm_idle(&mut self) {
        (self.draft, self.entered, self.pressed_by) = (None, None, None);
    }

    /// Whose keys account for all that the cursor's line shows after its prompt, if anyone's do. `undisturbed` says
    /// that the screen has changed only in answer to them.
    pub fn author(&self, caret: &Caret, undisturbed: bool) -> Option<&Who> {
        let explains = |draft: &&Draft| match caret.before.strip_prefix(&draft.anchor.before) {
            _ if draft.consumed => false,
            _ if !draft.exact => undisturbed,
            Some(shown) if caret.line == draft.anchor.line => {
                shown.chars().count() <= draft.len || mask_in(shown).is_some()
            }
            _ => {
                // After its help, a device draws the line again without the `?`.
                let tails = [&draft.tail[..], draft.tail.strip_suffix(b"?").unwrap_or_default()];
                let prompt = tails
                    .iter()
                    .filter(|tail| !tail.is_empty())
                    .find_map(|tail| caret.before.as_bytes().strip_suffix(*tail));
                (undisturbed && draft.tail.contains(&b'\n'))
                    || prompt.and_then(|prompt| str::from_utf8(prompt).ok()).is_some_and(text::ends_like_a_prompt)
            }
        };
        self.draft.as_ref().filter(explains).map(|draft| &draft.by)
    }

    /// Learns that the cursor has come to `caret`, perhaps by keys that weren't seen.
    pub fn forget_if_erased(&mut self, caret: &Caret) {
        let is_over =
            |draft: &mut Draft| if caret.line == draft.anchor.line { draft.exact } else { !draft.anchor.is_blank() };
        self.draft.take_if(|draft| draft.at_anchor(caret) && is_over(draft));
    }

    /// Who entered the start of a command whose rest the prompt at `caret` asks for.
    fn continued(&self, caret: &Caret) -> Option<&Who> {
        let entered = self.entered.as_ref().filter(|entered| entered.line + 1 == caret.line && !caret.full_screen)?;
        (!(entered.at_arrow && caret.before == "> ") && text::is_continuation(&caret.before)).then_some(&entered.by)
    }

    /// Who has an unfinished line, if anyone. `editing` says that a line editor is up.
    pub fn holder(&self, caret: &Caret, prompt: Option<EmptyPrompt>, editing: bool, now: Duration) -> Option<&Who> {
        if (caret.full_screen || (caret.in_place && prompt.is_none()))
            && self.person_at.is_some_and(|at| now < at + timers::ECHO)
        {
            return Some(&Who::Person);
        }
        let unfinished = |draft: &&Draft| {
            if caret.full_screen {
                // A shell in a tmux.
                return draft.ends(&caret.before).is_some_and(text::is_shell_prompt);
            }
            let shows = draft.ends(&caret.before).is_some() && !prompt.is_some_and(|prompt| prompt.marked);
            let same_line = caret.line == draft.anchor.line && !draft.anchor.full_screen;
            let grown = caret.before.starts_with(&draft.anchor.before) && !draft.anchor.is_blank();
            match (draft.consumed, same_line, draft.at_anchor(caret)) {
                (true, ..) => shows,
                // The keys are on their way, or hidden as a password is.
                (_, true, true) if draft.exact => draft.len > 0,
                (_, true, true) => {
                    now < self.last_key + timers::ECHO || (draft.kept && draft.len > 0 && prompt.is_none() && !grown)
                }
                _ if prompt.is_some_and(|prompt| prompt.marked && prompt.edits) => false,
                (_, true, false) if grown || prompt.is_none() => true,
                (_, false, false) if grown && draft.kept => true,
                // An arrow that was typed ahead may have fetched a line from the history.
                _ if shows || (editing && !draft.exact && prompt.is_none() && !draft.at_anchor(caret)) => true,
                _ if !draft.kept || draft.is_erased() => false,
                (_, _, at_anchor) => !prompt.map_or(at_anchor && grown, |prompt| prompt.edits),
            }
        };
        self.draft.as_ref().filter(unfinished).map(|draft| &draft.by).or_else(|| self.continued(caret))
    }
}

#[cfg(test)]
mod tests;
