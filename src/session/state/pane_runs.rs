//! Follows a run in a pane of a multiplexer: its report, what the screen has of it, and its line in the transcript.

use super::panes::shows_shell;
use super::runs::{PaneRun, Way};
use super::screen::SessionState;
use crate::model::{LineNo, MenuKind};
use crate::shell::multiplexer::Report;
use crate::shell::multiplexer::screen::{self, Shown};

impl SessionState {
    /// Keeps a report that a run waits for. What was printed while the session was private is dropped.
    pub(super) fn take_report(&mut self, report: &Report) {
        match report {
            Report::Hello(serial, client) => self.panes.client = Some((*serial, client.clone())),
            Report::End(serial, ending) => {
                let waits = |way: &Way| matches!(way, Way::Pane(pane) if pane.nonce.serial == *serial);
                let Some(run) = self.shells.runs.iter().find(|run| run.outcome.is_none() && waits(&run.way)) else {
                    return;
                };
                let mut ending = ending.clone();
                ending.output.take_if(|_| run.facts.private || self.emulator.is_private());
                self.panes.endings.retain(|(other, _)| other != serial);
                self.panes.endings.push((*serial, ending));
                self.shells.prompted = true;
            }
        }
    }

    /// What the screen has of `run`, unless it may be showing another pane.
    pub fn shown_of(&self, run: &PaneRun) -> Option<Shown> {
        let shown = screen::read(&self.emulator.lines_above(), run.nonce, run.shown.as_deref());
        let is_its_pane = shown.is_whole || shown.end.is_some() || self.panes.view(&self.emulator) == run.view;
        (is_its_pane && self.emulator.full_screen() && !self.is_in_copy_mode()).then_some(shown)
    }

    /// Whether a box of dialog or whiptail is up in the pane of `run`. Its frame hides the pane's own corner.
    pub fn shows_dialog(&self, run: &PaneRun) -> bool {
        let ((.., now), (.., then)) = (self.panes.view(&self.emulator), run.view);
        now == then && self.emulator.menu().is_some_and(|menu| menu.kind == MenuKind::Dialog)
    }

    /// The active pane's lines down to the cursor's, if this `stay` on the alternate screen is a multiplexer's.
    pub fn lines_of_pane(&self, stay: Option<u64>) -> Option<Vec<String>> {
        let emulator = &self.emulator;
        let has_panes = emulator.full_screen() && (self.panes.has_shell(stay) || shows_shell(emulator));
        (has_panes && emulator.pane().is_clear_below)
            .then(|| [emulator.lines_above(), vec![emulator.caret().before]].concat())
    }

    /// Whether the pane that is in sight has a run going on in it.
    pub fn shows_open_run(&self) -> bool {
        let open = self.shells.runs.front().filter(|run| run.outcome.is_none());
        open.is_some_and(|run| matches!(&run.way, Way::Pane(pane) if self.shown_of(pane).is_some()))
    }

    pub fn is_in_copy_mode(&self) -> bool {
        let pane = self.emulator.pane();
        pane.top_row.chars().count() + 1 >= pane.width && screen::is_copy_mode(&pane.top_row)
    }

    /// Puts the line of the command `id` into the transcript, after its `prompt`.
    pub fn commit_command(&mut self, id: u64, prompt: &str, lines: impl Iterator<Item = String>) -> Option<LineNo> {
        let lines: Vec<String> =
            lines.enumerate().map(|(at, line)| [if at == 0 { prompt } else { "" }, &line].concat()).collect();
        let typed_at = self.emulator.commit_from_pane([])?;
        let from = self.emulator.commit_from_pane(lines.iter().map(String::as_str))?;
        let command = self.shells.tracker.command_mut(id)?;
        (command.typed_at, command.from) = ((typed_at, prompt.len()), from);
        Some(from)
    }
}
