//! The line that agents have typed since it was last known to be empty, so that rules judge all of it.

use super::rules::{Finding, allows};
use crate::config::Policy;
use crate::model::Stroke;
use crate::model::limits::APPROVAL_BYTES;
use crate::shell::{Kind, split};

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

#[derive(Clone, Debug, Default)]
pub struct AgentLine {
    text: String,
    /// Where in `text` each later input began. A program may have taken all before it.
    starts: Vec<usize>,
    from_prompt: bool,
    /// Whether the line has something else in it too.
    unknown: bool,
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

    /// Follows one input, and judges it.
    pub fn follow(&mut self, strokes: &[Stroke], listener: Listener, policy: &Policy) -> Finding {
        match listener {
            Listener::EmptyPrompt => *self = Self { from_prompt: true, ..Self::default() },
            Listener::ConfirmedLine => self.starts.clear(),
            _ if self.text.is_empty() => {}
            _ if self.starts.len() < STARTS => self.starts.push(self.text.len()),
            _ => self.starts[STARTS - 1] = self.text.len(),
        }
        let mut finding = Finding { unlisted: !self.from_prompt, ..Finding::default() };
        // After a `q`, the keys that follow may be the shell's.
        let (mut may_have_left, mut edited_since) = (false, false);
        for stroke in strokes {
            match stroke {
                Stroke::Text(text) => self.text += &String::from_utf8_lossy(text),
                Stroke::Enter => {
                    finding.unclear |= edited_since;
                    self.judge(true, listener, policy, &mut finding);
                    self.enter(listener);
                }
                Stroke::Interrupt => (*self, finding.unlisted) = (Self::default(), true),
                Stroke::Suspend | Stroke::EndOfInput if !self.from_prompt => finding.unlisted = true,
                _ if listener == Listener::Viewer => {
                    self.judge(false, listener, policy, &mut finding);
                    (*self, finding.unlisted) = (Self::default(), true);
                    edited_since |= may_have_left;
                }
                _ => (self.unknown, finding.unclear) = (true, true),
            }
            may_have_left |= !matches!(stroke, Stroke::Other);
        }
        if !self.text.is_empty() {
            self.judge(false, listener, policy, &mut finding);
        }
        if self.text.len() > APPROVAL_BYTES {
            *self = Self { unknown: true, ..Self::default() };
        }
        self.from_prompt &= !self.text.is_empty();
        finding
    }

    /// A shell that wants more takes the next line as part of this one.
    fn enter(&mut self, listener: Listener) {
        let goes_on =
            listener != Listener::Viewer && self.text.len() < APPROVAL_BYTES && split(&self.text, Kind::Sh).open;
        if goes_on {
            self.text.push('\n');
            self.starts.truncate(STARTS - 1);
            self.starts.push(self.text.len());
        } else {
            *self = Self { from_prompt: self.from_prompt, ..Self::default() };
        }
    }

    fn judge(&self, entered: bool, listener: Listener, policy: &Policy, finding: &mut Finding) {
        let mut found = Finding::default();
        [0].iter().chain(&self.starts).for_each(|&start| found.add(&self.text[start..], policy));
        finding.denied = finding.denied.take().or(found.denied);
        finding.unlisted |= !allows(&self.text, policy);
        let is_command = listener != Listener::Viewer;
        finding.asks |= entered && found.asks;
        finding.unclear |= is_command && (self.unknown || (entered && (found.unclear || names_history(&self.text))));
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
    use crate::term::strokes;

    /// What becomes of the last of some inputs, the first of which goes to `first`.
    fn last(inputs: &[&str], first: Listener, mode: Mode) -> &'static str {
        let mut agent_line = AgentLine::default();
        let mut follow = |(at, input): (usize, &&str)| {
            let listener = if at == 0 || first == Listener::Viewer { first } else { Listener::Other };
            agent_line.follow(&strokes(input.as_bytes()), listener, &policy())
        };
        let findings: Vec<Finding> = inputs.iter().enumerate().map(&mut follow).collect();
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
            (&["x\x7frm x\r"], Mode::Allow, "ask"),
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
    fn a_menus_keys_are_free_but_not_those_that_may_reach_the_shell_behind_it() {
        for (input, expected) in [("\x1b[B\x1b[B\r", "free"), (":wq!\r", "free"), ("q\x1b[A\r", "ask")] {
            assert_eq!(last(&[input], Listener::Viewer, Mode::Allow), expected, "{input:?}");
        }
        assert_eq!(last(&["ls\r"], Listener::Viewer, Mode::Ask), "ask");
    }
}
