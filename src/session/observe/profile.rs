//! Says whose prompt a line is, where no marks do: by the program, by earlier runs and lines, or by its text.

use crate::model::Whereabouts;
use crate::profile::Profiles;
use crate::session::owner::Session;
use crate::session::state::runs::{Known, RunState, Way};
use crate::session::state::screen::SessionState;
use crate::shell::repl::Candidates;
use crate::shell::{Evidence, text};

/// How far back a banner or an earlier prompt is sought.
const LINES: usize = 2000;
const BYTES: usize = 256 << 10;

/// The profiles of an earlier run's prompt, if `line` is that or another of its modes.
fn by_earlier_run(state: &SessionState, evidence: &Evidence, here: &Whereabouts, line: &str) -> Option<Profiles> {
    let of_run = |run: &RunState| {
        let Way::Prompt { learned, .. } = &run.way else { return None };
        let is_there =
            (run.typed_at.job, run.typed_at.within) == (here.job, here.within) && learned.pastes == evidence.pastes;
        // Only a device's prompt names it, and so stays known whatever has been entered since.
        let is_same = learned.profiles.any(|profile| profile.device) || run.here.entered == here.entered;
        (is_there && is_same && learned.profiles.are_same(learned.text(), line)).then(|| learned.profiles.clone())
    };
    state.shells.runs.iter().find_map(of_run)
}

/// The lines are searched once for each prompt.
fn by_earlier_lines(state: &mut SessionState, candidates: &Candidates<'_>, line: &str) -> Option<Profiles> {
    let key = (state.emulator.caret().line, line.to_owned(), candidates.count());
    if let Some((_, found)) = state.shells.memory.searched.as_ref().filter(|(searched, _)| *searched == key) {
        return found.clone();
    }
    let ((_, history), live) = (state.history(None, LINES, BYTES), state.emulator.live());
    let above = live.lines.iter().take(live.cursor_line.since(live.first) as usize).map(String::as_str);
    let found = candidates.by_earlier_lines(history.lines().chain(above.collect::<Vec<_>>()).rev());
    state.shells.memory.searched = Some((key, found.clone()));
    found
}

/// The profiles of the prompt `line`, and whether it is known to be no shell's.
pub(super) fn identify(session: &Session, evidence: &Evidence, here: &Whereabouts, line: &str) -> (Profiles, bool) {
    let (own, state) = (session.bounds.profiles.borrow(), &mut *session.state());
    let is_told = match state.shells.memory.of(line) {
        Some(Known::Shell | Known::Unhookable) => return Default::default(),
        told => told.is_some() && !text::is_continuation(line),
    };
    let candidates = Candidates::of(line, &own);
    let mut find = || {
        (candidates.count() > 0).then_some(())?;
        candidates
            .by_program(evidence)
            .or_else(|| by_earlier_run(state, evidence, here, line))
            .or_else(|| by_earlier_lines(state, &candidates, line))
            .or_else(|| candidates.by_text(evidence))
    };
    find().map_or((Profiles::default(), is_told), |profiles| (profiles, true))
}
