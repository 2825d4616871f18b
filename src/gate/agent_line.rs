//! The line that agents have typed since it was last known to be empty, so that rules judge all of it.

use super::rules::{Ruling, allows};
use crate::config::Policy;
use crate::judge::{Effect, Judgement, Language};
use crate::model::Stroke;
use crate::model::limits::APPROVAL_BYTES;
use crate::shell::{Kind, split};
use crate::term::strokes;

/// The keys that bring a line from the history: Up, Page Up, Ctrl-P and Ctrl-R.
const RECALLS: [&str; 5] = ["\x1b[A", "\x1bOA", "\x1b[5~", "\x10", "\x12"];

/// How many of a line's pieces may each be where it really starts.
const STARTS: usize = 16;

/// What has the keyboard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listener {
    /// A prompt, which is known to be empty.
    EmptyPrompt,
    /// A shell's prompt, whose line is seen to be just what was composed.
    ConfirmedLine,
    /// A pager or a full-screen program, which has no history to run.
    Viewer,
    /// Anything else. What it doesn't read may reach a shell.
    Other,
}

/// One input, and the terminal that it goes to.
pub struct Typing<'a> {
    pub keys: &'a str,
    pub listener: Listener,
    pub language: Language,
    /// The cursor's line as it is shown.
    pub shown: &'a str,
}

#[derive(Clone, Debug, Default)]
pub struct AgentLine {
    text: String,
    /// Where in `text` each later input began. A program may have taken all before it.
    starts: Vec<usize>,
    from_prompt: bool,
    /// The prompt at which it began, and what that speaks.
    prompt: Option<(String, Language)>,
    /// Whether the line has something else in it too.
    unknown: bool,
    /// What was shown when a line was last brought from the history.
    recalled_at: Option<String>,
}

impl AgentLine {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_known(&self) -> bool {
        !self.unknown
    }

    pub fn lose_track(&mut self) {
        self.unknown = true;
    }

    /// Follows one input, and rules on it.
    pub fn follow(&mut self, typing: &Typing<'_>, policy: &Policy) -> Ruling {
        let &Typing { keys, listener, language, shown } = typing;
        match listener {
            Listener::EmptyPrompt => {
                *self = Self { from_prompt: true, prompt: Some((shown.into(), language)), ..Self::default() };
            }
            Listener::ConfirmedLine => self.starts.clear(),
            _ if self.text.is_empty() => {}
            _ if self.starts.len() < STARTS => self.starts.push(self.text.len()),
            _ => self.starts[STARTS - 1] = self.text.len(),
        }
        let mut ruling = Ruling { unlisted: !self.from_prompt, ..Ruling::default() };
        let note =
            |ruling: &mut Ruling, effect, reason, kind| ruling.judgement.add(Judgement::of(effect, reason, kind));
        if !self.from_prompt {
            note(&mut ruling, Effect::Unknown, "answers a program that is running", "");
        }
        if RECALLS.iter().any(|key| keys.contains(key)) && self.prompt.is_some() {
            self.recalled_at = Some(shown.into());
        }
        // After a `q`, the keys that follow may be the shell's.
        let (mut may_have_left, mut edited_since, mut has_edited) = (false, false, false);
        for stroke in &strokes(keys.as_bytes()) {
            match stroke {
                Stroke::Text(text) => self.text += &String::from_utf8_lossy(text),
                Stroke::Enter => {
                    ruling.unclear |= edited_since;
                    self.judge(true, typing, policy, &mut ruling);
                    self.enter(listener);
                }
                Stroke::Interrupt => {
                    (*self, ruling.unlisted) = (Self::default(), true);
                    note(&mut ruling, Effect::Changes, "interrupts what is running or half typed", "ctrl-c");
                }
                Stroke::Suspend | Stroke::EndOfInput if !self.from_prompt => ruling.unlisted = true,
                _ if listener == Listener::Viewer => {
                    self.judge(false, typing, policy, &mut ruling);
                    (*self, ruling.unlisted) = (Self::default(), true);
                    edited_since |= may_have_left;
                }
                _ => {
                    self.erase(stroke);
                    (self.unknown, ruling.unclear, has_edited) = (true, true, true);
                }
            }
            may_have_left |= !matches!(stroke, Stroke::Other);
        }
        if has_edited {
            note(&mut ruling, Effect::Unknown, "presses keys whose effect can't be told", "");
        }
        if !self.text.is_empty() {
            self.judge(false, typing, policy, &mut ruling);
        }
        if self.text.len() > APPROVAL_BYTES {
            *self = Self { unknown: true, ..Self::default() };
        }
        self.from_prompt &= !self.text.is_empty();
        self.prompt.take_if(|_| self.text.is_empty() && !self.unknown);
        ruling
    }

    /// Takes off what `stroke` erases, if the cursor is at the line's end.
    fn erase(&mut self, stroke: &Stroke) {
        let kept = match stroke {
            Stroke::Erase => self.text.char_indices().next_back().map_or(0, |(at, _)| at),
            Stroke::EraseWord => self.text.trim_end().trim_end_matches(|c| c != ' ').len(),
            Stroke::EraseAll => self.text.rfind('\n').map_or(0, |at| at + 1),
            _ => return,
        };
        self.text.truncate(kept);
        self.starts.retain(|&start| start <= kept);
    }

    /// Whether a shell would want more, and take the next line as part of this one.
    fn goes_on(&self, listener: Listener) -> bool {
        listener != Listener::Viewer && self.text.len() < APPROVAL_BYTES && split(&self.text, Kind::Sh).open
    }

    fn enter(&mut self, listener: Listener) {
        if self.goes_on(listener) {
            self.text.push('\n');
            self.starts.truncate(STARTS - 1);
            self.starts.push(self.text.len());
        } else {
            *self = Self { from_prompt: self.from_prompt, prompt: self.prompt.take(), ..Self::default() };
        }
    }

    fn judge(&self, entered: bool, typing: &Typing<'_>, policy: &Policy, ruling: &mut Ruling) {
        let language = self.prompt.as_ref().map_or(typing.language, |(_, language)| *language);
        // Without rules, only what is entered matters, and of a command that goes on only its last line.
        let skipped = match entered {
            _ if policy.restricts() => 0,
            true if self.goes_on(typing.listener) => self.starts.len(),
            true => 0,
            false => usize::MAX,
        };
        let mut found = Ruling::default();
        [0].iter()
            .chain(&self.starts)
            .skip(skipped)
            .for_each(|&start| found.add(&self.text[start..], language, policy));
        if entered && self.unknown {
            let shown = self.prompt.as_ref().and_then(|(prompt, _)| typing.shown.strip_prefix(prompt));
            found.add(shown.unwrap_or_default(), language, policy);
            found.judgement.add(Judgement::of(Effect::Unknown, "enters a line that has been edited", ""));
            // The screen has yet to show what the history has brought.
            found.judgement.recalls |= self.recalled_at.as_deref() == Some(typing.shown);
        }
        ruling.denied = ruling.denied.take().or(found.denied);
        ruling.unlisted |= !allows(&self.text, policy);
        let is_command = typing.listener != Listener::Viewer;
        ruling.unclear |= is_command && (self.unknown || (entered && (found.unclear || names_history(&self.text))));
        if entered {
            ruling.asks = ruling.asks.take().or(found.asks);
            ruling.judgement.add(found.judgement);
        }
    }
}

/// Whether a shell would put an earlier command in: `!!`, `!rm`, `^old^new`.
fn names_history(text: &str) -> bool {
    let designates =
        |(at, _): (usize, &str)| text[at + 1..].starts_with(|c: char| !c.is_whitespace() && !"=(\"'".contains(c));
    text.match_indices('!').any(designates) || text.lines().any(|line| line.starts_with('^'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::tests::policy;
    use crate::model::Mode;

    /// What becomes of the last of some inputs, the first of which goes to `first`.
    fn last(inputs: &[&str], first: Listener, mode: Mode) -> &'static str {
        let mut agent_line = AgentLine::default();
        let mut follow = |(at, input): (usize, &&str)| {
            let listener = if at == 0 || first == Listener::Viewer { first } else { Listener::Other };
            agent_line.follow(&Typing { keys: input, listener, language: Language::Shell, shown: "" }, &policy())
        };
        let findings: Vec<Ruling> = inputs.iter().enumerate().map(&mut follow).collect();
        findings[inputs.len() - 1]
            .verdict(mode, &policy())
            .map_or("deny", |free| if free.is_some() { "free" } else { "ask" })
    }

    #[test]
    fn a_line_is_judged_whole_however_it_was_typed() {
        for (inputs, mode, expected) in [
            (&["r", "m", " x\r"][..], Mode::Allow, "deny"),
            (&["q", "rm x\r"], Mode::Allow, "deny"),
            (&["r\\\r", "m x\r"], Mode::Allow, "deny"),
            (&["ls\rrm x\r"], Mode::Allow, "deny"),
            (&["git pu", "sh", "\r"], Mode::Allow, "ask"),
            (&["\x1b[A"], Mode::Allow, "ask"),
            (&["\x1b[A", "\r"], Mode::Allow, "ask"),
            (&["\x1b[A", "\x03", "id\r"], Mode::Allow, "free"),
            (&["r\t"], Mode::Allow, "ask"),
            (&["x\x7frm x\r"], Mode::Allow, "deny"),
            (&["id\x0f"], Mode::Allow, "ask"),
            (&["sudo !!\r"], Mode::Allow, "ask"),
            (&["^ls^id\r"], Mode::Allow, "ask"),
            (&["ls", " -l\r"], Mode::Ask, "free"),
            (&["ls", "; id\r"], Mode::Ask, "ask"),
            (&["ls !$\r"], Mode::Ask, "ask"),
            (&["\r"], Mode::Ask, "ask"),
        ] {
            assert_eq!(last(inputs, Listener::EmptyPrompt, mode), expected, "{inputs:?}");
        }
    }

    #[test]
    fn without_rules_a_line_is_asked_about_when_it_is_entered() {
        let policy = Policy::default();
        for (inputs, tightest) in [
            (&[("rm -r", "$ "), ("f x", "$ rm -r")][..], Mode::Review),
            (&[("rm -r", "$ "), ("f x\r", "$ rm -r")], Mode::Allow),
            (&[("lx\x7f\x7frm x\r", "$ ")], Mode::Allow),
            (&[("echo 'a\rb'\rrm x\r", "$ ")], Mode::Allow),
            (&[("cat /etc/hos\t\r", "$ ")], Mode::Guard),
            (&[("\x1b[A\r", "$ ")], Mode::Allow),
            (&[("\x1b[A", "$ "), ("\r", "$ ")], Mode::Allow),
            (&[("\x1b[A", "$ "), ("\r", "$ rm x")], Mode::Allow),
            (&[("\x1b[A", "$ "), ("\r", "$ ls")], Mode::Guard),
            (&[("ls\r", "$ "), ("y\r", "Go on? ")], Mode::Guard),
        ] {
            let mut line = AgentLine::default();
            let rulings = inputs.iter().enumerate().map(|(at, &(keys, shown))| {
                let listener = if at == 0 { Listener::EmptyPrompt } else { Listener::Other };
                line.follow(&Typing { keys, listener, language: Language::Shell, shown }, &policy)
            });
            let last = rulings.fold(Ruling::default(), |_, ruling| ruling);
            assert_eq!(last.verdict(Mode::Allow, &policy), Ok(Some(tightest)), "{inputs:?}");
        }
    }

    #[test]
    fn a_menus_keys_are_free_but_not_those_that_may_reach_the_shell_behind_it() {
        for (input, expected) in [("\x1b[B\x1b[B\r", "free"), (":wq!\r", "free"), ("q\x1b[A\r", "ask")] {
            assert_eq!(last(&[input], Listener::Viewer, Mode::Allow), expected, "{input:?}");
        }
        assert_eq!(last(&["ls\r"], Listener::Viewer, Mode::Ask), "ask");
    }
}
