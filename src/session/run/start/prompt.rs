//! Starts a run at a prompt that is no shell's. The supervisor types its further lines.

use super::Starter;
use super::entering::{Unfinished, start_below};
use crate::model::{Code, Error, Result, Started, Whereabouts, visible};
use crate::session::input::typing::check_intact;
use crate::session::state::runs::{Script, Way};
use crate::session::turn::prompt_line::{Entry, PromptLine};
use crate::session::turn::write::keys_for;
use crate::shell::repl::{Learned, lines};
use crate::shell::{Plan, Tracker};

/// How much of a line an error quotes.
const QUOTED_BYTES: usize = 80;

impl Starter<'_> {
    pub(super) async fn at_prompt(
        &mut self,
        prompt: &str,
        pattern: Option<regex::Regex>,
        here: Whereabouts,
    ) -> Result<Started> {
        let (session, command, evidence) = (self.turn.session, &self.run.command, &self.situation.evidence);
        let typeable =
            |c: char| !c.is_control() || c == '\n' || (c == '\t' && (evidence.pastes || evidence.line_mode()));
        if let Some(control) = command.chars().find(|&c| !typeable(c)) {
            let code = u32::from(control);
            return Err(Error::bad_argument(format!(
                "command has the control character U+{code:04X}, which this prompt would take as a key; use spaces for a tab, or send_key"
            )));
        }
        let (profiles, pastes) = (self.situation.identify(session, prompt).0.or_other(), evidence.pastes);
        let is_indented = profiles.any(|profile| profile.indented);
        let learned = Learned::new(prompt, pattern).with(profiles, pastes);
        // Such an editor indents typed lines by itself, so several are pasted as one.
        let is_whole = is_indented && pastes;
        let mut rest = match is_indented {
            _ if is_whole => [(1, command.clone())].into(),
            true => lines::indented(command),
            false => lines::plain(command),
        };
        let all: String = rest.iter().map(|(_, line)| keys_for(line, pastes)).collect();
        let (number, first) = rest.pop_front().unwrap_or_default();
        let plan = Plan { lines: vec![first.clone()], quoted: false, subshell: false };
        let echo = is_whole.then(|| command.as_str().into());
        let way = Way::Prompt { learned: learned.clone(), shell: false, echo };
        if self.authorization.edits {
            return self.type_lines(plan, way, here, false).await;
        }
        check_intact(session, &all, pastes)?;

        let mut script = Script { is_several: !rest.is_empty(), ..self.script_so_far() };
        let (id, caret, here) = self.record(&plan, way, here, Tracker::begin_unmarked);
        let unfinished = Unfinished { session, id: Some(id) };
        self.authorization.typing(&self.situation);
        let line = PromptLine { learned: &learned, text: &first, is_text: false };
        match self.turn.enter_at_prompt(&line, &self.situation).await? {
            Entry::Entered(at) => {
                script.add(number, &first);
                start_below(session, id, at);
            }
            Entry::AsksHelp(_) => script.asks_help = Some((number, first)),
            Entry::HasHelpKey => {
                let message = "nothing was typed, since ? may be this prompt's help key; for help end the line with it, \
                               and for text put it between double quotes";
                return Err(Error::bad_argument(message));
            }
            Entry::Withheld { is_erased } => return Err(self.withheld(&first, is_erased)),
        }
        if let Some(run) = session.state().shells.run(id) {
            (run.lines, run.script) = (rest, script);
        }
        Ok(self.typed(unfinished, here, &caret))
    }

    /// What the last run has left open, if nothing has been entered since.
    fn script_so_far(&self) -> Script {
        let shells = &self.turn.session.state().shells;
        let last = shells.runs.front().filter(|run| run.here.entered == shells.key_history.count());
        let carried = |script: &Script| Script {
            has_begun: script.has_begun,
            statement: script.statement.clone(),
            ..Script::default()
        };
        last.map(|run| carried(&run.script)).unwrap_or_default()
    }

    fn withheld(&self, line: &str, is_erased: bool) -> Error {
        let session = self.turn.session;
        let fate = if is_erased { "has been erased" } else { "may still be on the prompt" };
        if session.keyboard.person_waits() {
            return Error::new(
                Code::PersonTyping,
                format!("the person began to type, so the line was not entered, and {fate}"),
            );
        }
        let line = visible(&line[..line.floor_char_boundary(QUOTED_BYTES)]);
        let message = format!(
            "the prompt didn't show {line:?} as it was typed, so it was not entered, and {fate}. If it never echoes, use \
             send. Its last lines:\n{}",
            session.last_lines()
        );
        Error::new(Code::NotReady, message)
    }
}
