//! Shows [`Unhooked`](crate::shell::Unhooked) the keys, the prompts and the lines from which it finds commands.

use tokio::time::Instant;

use super::panes::shows_shell;
use super::screen::SessionState;
use crate::model::{Caret, LineNo, Stroke};
use crate::session::event::{Event, FLOOD_BYTES, Keys};
use crate::shell::{Command, Phase, without_right_prompt};
use crate::term::Masker;

impl SessionState {
    /// Follows `event`, which has left the cursor on that line, and had arrived `at` that time.
    pub(super) fn follow_unhooked(&mut self, event: &Event, cursor: LineNo, at: Instant, masker: &Masker) {
        match event {
            Event::Keys(keys) if !self.emulator.is_private() => self.follow_keys(keys, at, masker),
            Event::Private(_) | Event::Gap { .. } | Event::Note(_) | Event::Repainted => {
                self.shells.unhooked.forget(cursor);
                self.look_for_prompt();
            }
            Event::Output(bytes) => {
                self.follow_lines(cursor, at, masker);
                // The last of a flood is looked at before the next key, or when it is logged.
                if bytes.len() < FLOOD_BYTES && !bytes.ends_with(b"\n") {
                    self.look_for_prompt();
                }
            }
            _ => {}
        }
    }

    /// Whether marks or a run tell of the command on `line`.
    fn is_tracked(&self, line: LineNo) -> bool {
        let tracker = &self.shells.tracker;
        let is_its = |command: &Command| !command.full_screen && (command.typed_at.0..command.from).contains(&line);
        tracker.shell().is_some_and(|shell| shell.prompt.line == line || shell.phase == Phase::More)
            || tracker.commands().any(is_its)
    }

    fn follow_keys(&mut self, keys: &Keys, at: Instant, masker: &Masker) {
        self.look_for_prompt();
        let (now, is_echoed) = (self.shells.time(at), self.record.last_key.replace(at) < Some(self.last_output));
        let is_hidden = keys.tty.is_some_and(|tty| tty.is_line_mode() && !tty.echo);
        let is_shown = !is_hidden && !self.emulator.full_screen();
        let Self { emulator, shells, .. } = self;
        for stroke in &keys.strokes {
            if emulator.full_screen() {
                let (caret, is_echoed) = (emulator.caret(), is_echoed && keys.strokes.len() == 1);
                shells.unhooked.press_in_pane(&keys.by, stroke, &caret, || shows_shell(emulator), is_echoed, now);
            }
            shells.unhooked.press(&keys.by, stroke, is_shown, now);
        }
        if keys.strokes.contains(&Stroke::Enter) {
            self.look_in_pane(at, masker);
        }
    }

    fn look_in_pane(&mut self, at: Instant, masker: &Masker) {
        let (Self { emulator, shells, .. }, mask) = (self, |text: &str| masker.command(text));
        let lines = || {
            let Caret { before, after, .. } = emulator.caret();
            let (all, columns) = (emulator.lines_above().into_iter().chain([before + &after]), emulator.pane().width);
            all.map(|line| without_right_prompt(&line, columns).into()).collect()
        };
        let now = shells.time(at);
        emulator.full_screen().then(|| shells.unhooked.look_in_pane(lines, &mask, now));
    }

    fn follow_lines(&mut self, cursor: LineNo, at: Instant, masker: &Masker) {
        self.look_in_pane(at, masker);
        let (now, Some(passed)) = (self.shells.time(at), self.shells.unhooked.passed(cursor)) else { return };
        for (line, shown) in (passed.first.0..).map(LineNo).zip(self.lines_of(passed)) {
            let (is_tracked, shells) = (self.is_tracked(line), &mut self.shells);
            let is_ours = shells.is_hooking
                || self.record.is_of_the_past
                || shells
                    .screen_drafts
                    .as_ref()
                    .is_some_and(|drafts| drafts.is_echo(&Caret { line, ..Caret::default() }, now));
            shells.unhooked.line(line, &shown, is_tracked, is_ours, &|text| masker.command(text), now);
        }
    }

    pub(super) fn look_for_prompt(&mut self) {
        let Self { emulator, shells, last_output, .. } = self;
        let (cursor, at) = (emulator.cursor_line(), shells.time(*last_output));
        match shells.tracker.shell() {
            _ if emulator.full_screen() || emulator.is_private() => {}
            Some(shell) if shell.prompt.line == cursor => shells.unhooked.end(cursor, at),
            Some(shell) if matches!(shell.phase, Phase::Ending(_) | Phase::More) => {}
            _ => shells.unhooked.look(&emulator.caret(), emulator.pastes(), at),
        }
    }
}
