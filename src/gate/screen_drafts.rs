//! Finds the person's unfinished line from the screen alone, where their keys don't pass through the host.
//!
//! It is the text after a prompt or a question: one that was seen to stand there empty, or one of a known shape.

use std::time::Duration;

use crate::model::{Caret, LineNo, timers};
use crate::profile::PROMPT_BYTES;
use crate::shell::{is_password, text};

/// The lines on which the host has entered something, and when.
#[derive(Debug)]
struct Entered {
    until: LineNo,
    at: Duration,
}

#[derive(Debug, Default)]
pub struct ScreenDrafts {
    /// The last line that stood there waiting, and whether its text says that it was.
    anchor: Option<(Caret, bool)>,
    /// The last line that ended as a prompt does, and the local job that had the terminal then.
    prompted: Option<(LineNo, Option<u32>)>,
    entered: Option<Entered>,
    /// Whether the cursor has left a prompt's line that had a draft on it, which is still there.
    pub occupied: bool,
}

fn is_known_prompt(line: &str) -> bool {
    text::is_shell_prompt(line) || text::is_repl_prompt(line)
}

/// Whether the line starts with a prompt of a known shape, and goes on.
fn follows_known_prompt(caret: &Caret) -> bool {
    let line = caret.before.as_str();
    let ends = line.char_indices().take_while(|(at, _)| *at < PROMPT_BYTES).filter(|(_, c)| "$#%>):".contains(*c));
    // A shell's prompt may start as a device's does.
    let may_be_shells = line.ends_with(' ') && text::ends_like_a_prompt(line);
    let is_prompt = |(at, _): (usize, char)| {
        let (bare, spaced) = (&line[..=at], line.get(..at + 2).filter(|spaced| spaced.ends_with(' ')));
        let end = spaced
            .filter(|spaced| is_known_prompt(spaced))
            .or(Some(bare).filter(|bare| spaced.is_none() && !may_be_shells && text::is_repl_prompt(bare)));
        end.is_some_and(|prompt| prompt.len() < line.len() || !caret.ends_line())
    };
    ends.into_iter().any(is_prompt)
}

fn goes_beyond(caret: &Caret, anchor: &Caret) -> bool {
    let ends_alike = caret.ends_line() || caret.after == anchor.after;
    caret.before.starts_with(&anchor.before) && (caret.before.len() > anchor.before.len() || !ends_alike)
}

impl ScreenDrafts {
    /// Learns that the cursor has stood at `caret` for a moment. `editing` says that a line editor is up.
    pub fn cursor_rested(&mut self, caret: &Caret, editing: bool) {
        let line = caret.before.as_str();
        let plainly = text::ends_like_a_prompt(line) || text::is_question(line) || is_password(line);
        let waits = plainly || (line.ends_with(' ') && (editing || text::ends_like_a_question(line)));
        if waits && !caret.full_screen && !caret.is_blank() && caret.ends_line() && !self.shows_draft(caret, true) {
            self.anchor = Some((caret.clone(), plainly));
        }
    }

    /// Learns that output has left the cursor at `caret`. When ssh drops, the local prompt may follow the far one
    /// on its line.
    pub fn drawn(&mut self, caret: &Caret, job: impl FnOnce() -> Option<u32>) {
        if text::ends_like_a_prompt(&caret.before) && caret.ends_line() {
            let job = job();
            let is_another =
                self.prompted.replace((caret.line, job)).is_some_and(|last| last.0 == caret.line && last.1 != job);
            if is_another || (is_known_prompt(&caret.before) && !self.shows_draft(caret, true)) {
                self.anchor = Some((caret.clone(), true));
            }
        }
    }

    /// Learns that the line was drawn afresh, as a prompt is when a part of it comes late.
    pub fn redrawn(&mut self, from: &Caret, to: &Caret) {
        if let Some((anchor, false)) = &mut self.anchor
            && anchor == from
            && to.before.ends_with(' ')
        {
            anchor.clone_from(to);
        }
    }

    /// Learns that the host is writing `bytes`.
    pub fn typed(&mut self, bytes: &[u8], caret: &Caret, now: Duration) {
        let lines = memchr::memchr2_iter(b'\r', b'\n', bytes).count() as u64;
        if lines > 0 {
            let from =
                self.entered.as_ref().filter(|entered| now < entered.at + timers::ECHO).map(|entered| entered.until);
            self.entered = Some(Entered { until: from.unwrap_or(caret.line).max(caret.line) + lines, at: now });
        }
    }

    /// Learns that all that the host has entered has been read.
    pub fn confirm_idle(&mut self) {
        self.entered = None;
    }

    /// Whether the continuation prompt at `caret` is for a command of the person's. `above` are the lines before it.
    pub fn continues_theirs(&self, caret: &Caret, above: &[String]) -> bool {
        let is_prompt = |line: &String| follows_known_prompt(&Caret { before: line.clone(), ..Caret::default() });
        let first = above.iter().rfind(|line| is_prompt(line) || !line.starts_with(caret.before.trim_end()));
        first.is_some_and(is_prompt) && self.entered.as_ref().is_none_or(|entered| caret.line > entered.until)
    }

    /// Whether the cursor is at a prompt, or in a draft after one.
    pub fn is_at_prompt(&self, caret: &Caret) -> bool {
        let is_learned = self.anchor.as_ref().is_some_and(|(anchor, _)| caret.before.starts_with(&anchor.before));
        is_learned || is_known_prompt(&caret.before) || follows_known_prompt(caret)
    }

    /// Whether the cursor's line may be the echo of one that the host has entered.
    pub fn is_echo(&self, caret: &Caret, now: Duration) -> bool {
        self.entered.as_ref().is_some_and(|entered| caret.line < entered.until && now < entered.at + timers::ECHO)
    }

    /// Whether someone has typed on the cursor's line. `reading` says that the program is known to wait for keys.
    pub fn shows_draft(&self, caret: &Caret, reading: bool) -> bool {
        let is_prompt = |caret: &Caret| text::ends_like_a_prompt(&caret.before) && caret.ends_line();
        if self.anchor.as_ref().is_some_and(|(anchor, _)| anchor == caret) {
            return false;
        }
        let by_anchor = self.anchor.as_ref().is_some_and(|(anchor, plainly)| {
            let (same_line, beyond) = (anchor.line == caret.line, goes_beyond(caret, anchor));
            match (same_line, beyond) {
                // A prompt that was printed in parts.
                (true, true) if !plainly && is_known_prompt(&caret.before) => false,
                (true, true) => *plainly || reading,
                // A search through the history takes the prompt's place.
                (true, false) => {
                    is_prompt(anchor) && !caret.is_blank() && !is_prompt(caret) && caret.before != anchor.before
                }
                (false, true) if *plainly => is_prompt(anchor) && anchor.before != "> ",
                (false, true) => reading && !caret.before.ends_with(' '),
                (false, false) => false,
            }
        });
        !caret.full_screen && (by_anchor || follows_known_prompt(caret))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(line: u64, before: &str) -> Caret {
        Caret { line: LineNo(line), before: before.into(), ..Caret::default() }
    }

    #[test]
    fn text_after_a_prompt_of_a_known_shape_is_a_draft_at_first_sight() {
        let shows = |line| ScreenDrafts::default().shows_draft(&at(1, line), false);
        let drafts = ["me@web1:~$ git sta", "$ echo $ ", ">>> 1 +", "sw1#show", "[root@db ~]# x", "(gdb) bt"];
        let empty = [
            "me@web1:~$ ",
            "me@h:~/C#/x$ ",
            ">>> ",
            "sw1#",
            "sw1(config)# ",
            "➜  ~ ",
            "cost: 5 $ or so",
            "",
            "<me>@h ~ $ ",
        ];
        assert_eq!((drafts.map(shows), empty.map(shows)), ([true; 6], [false; 9]));
    }

    #[test]
    fn a_prompt_of_any_shape_is_learned_and_may_change() {
        let mut unseen = ScreenDrafts::default();
        unseen.cursor_rested(&at(1, "➜  src "), true);
        unseen.redrawn(&at(1, "➜  src "), &at(1, "➜  src git:(main) "));
        assert!(!unseen.shows_draft(&at(1, "➜  src git:(main) "), true));
        unseen.cursor_rested(&at(1, "➜  src git:(main) touch "), true);
        assert!(unseen.shows_draft(&at(1, "➜  src git:(main) touch "), true));
        assert!(unseen.shows_draft(&at(3, "➜  src git:(main) ls"), true));
        assert!(!unseen.shows_draft(&at(3, "➜  src git:(main) ✗ "), true));
    }
}
