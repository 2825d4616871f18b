//! Keeps the record up to date with the tracker's commands, and with those at prompts that have no marks.

use tokio::time::Instant;

use super::record::Noted;
use super::screen::SessionState;
use crate::model::limits::APPROVAL_BYTES;
use crate::model::{End, LineNo, Outcome, Place, Span, Who, shortened};
use crate::session::event::Event;
use crate::session::owner::Session;
use crate::shell::{Command, Delivery, Kind, Phase, Sighting, without_right_prompt};
use crate::store::{Ending, Recorded};
use crate::term::Masker;

/// How many commands at prompts without marks are remembered, and how many lines of a command are read.
const SIGHTED: usize = 64;
const TYPED_LINES: u64 = 256;

fn ending(command: &Command) -> Ending {
    match (&command.outcome, &command.by) {
        _ if matches!(command.delivery, Delivery::Refused(_)) => Ending::Withdrawn,
        (None, _) => Ending::Running,
        (_, Who::Agent(reader)) if reader.ends_with("/file") => Ending::File,
        (Some(Outcome::Exit(code) | Outcome::Left(code)), _) => Ending::Exit(*code),
        _ if command.delivery == Delivery::Unconfirmed && !command.started => Ending::Unconfirmed,
        (Some(Outcome::SyntaxError), _) => Ending::SyntaxError,
        (Some(Outcome::Suspended), _) => Ending::Suspended,
        _ => Ending::Unknown,
    }
}

impl SessionState {
    /// The lines of `span` without any prompt at their right, if memory has the first.
    pub(super) fn lines_of(&self, span: Span) -> Vec<String> {
        let (chunks, count) = (self.recent.from(span.first), (span.last + 1).since(span.first) as usize);
        let live = (span.last >= self.emulator.bookmark().line).then(|| self.emulator.live());
        let start = chunks.first().map(|chunk| chunk.first).or(live.as_ref().map(|live| live.first));
        let Some(skipped) = start.and_then(|start| span.first.0.checked_sub(start.0)) else { return Vec::new() };
        let committed = chunks.iter().flat_map(|chunk| chunk.text.split_terminator('\n'));
        let all = committed.chain(live.iter().flat_map(|live| &live.lines).map(String::as_str));
        let columns = self.emulator.size().cols.into();
        all.skip(skipped as usize).take(count).map(|line| without_right_prompt(line, columns).into()).collect()
    }

    /// What the transcript has between the prompt of `command` and its output.
    fn typed(&self, command: &Command) -> String {
        let (line, byte) = command.typed_at;
        let lines = self.lines_of(Span { first: line, last: command.from.back(1).clamp(line, line + TYPED_LINES) });
        let first = lines.first().and_then(|first| first.get(byte..)).unwrap_or_default();
        let further =
            lines.iter().skip(1).map(|line| line.strip_prefix("> ").filter(|_| command.continued).unwrap_or(line));
        [first].into_iter().chain(further).collect::<Vec<_>>().join("\n").trim().into()
    }

    /// Follows `event`, which has been drawn and committed, and had arrived `at` that time.
    pub(super) fn record_event(&mut self, event: &Event, at: Instant, masker: &Masker) {
        let cursor = self.emulator.cursor_line();
        if self.backlog.is_some() {
            self.record.reach(cursor, at);
        }
        self.follow_unhooked(event, cursor, at, masker);
        self.record_commands(masker);
    }

    /// Records each command that has begun or changed.
    pub(super) fn record_commands(&mut self, masker: &Masker) {
        for sighting in std::mem::take(&mut self.shells.unhooked.news) {
            self.record_sighting(sighting);
        }
        let dropped = self.shells.tracker.take_dropped();
        if self.backlog.is_none() {
            return;
        }
        self.shells.tracker.stamp(None, self.shells.time(self.last_output));
        let mut noted = std::mem::take(&mut self.record.noted);
        let mut changed = Vec::new();
        for command in dropped.iter().chain(self.shells.tracker.commands()) {
            let new = || Noted { in_pane: command.full_screen, ..Noted::default() };
            changed.extend(self.change_of(command, noted.entry(command.id).or_insert_with(new), masker));
        }
        for (id, mut dated) in changed {
            let earlier = noted.entry(id).or_default();
            dated.1.number = earlier.recorded.as_ref().map_or_else(|| self.record.next_number(), |(_, it)| it.number);
            earlier.recorded = Some(dated.clone());
            self.record.add(dated);
        }
        dropped.iter().for_each(|command| drop(noted.remove(&command.id)));
        let tracker = &self.shells.tracker;
        if noted.len() > tracker.commands().count() {
            for (_, gone) in noted.extract_if(.., |id, _| tracker.command(*id).is_none()) {
                let withdrawn = |(began, command)| (began, Recorded { ending: Ending::Withdrawn, ..command });
                gone.recorded.map(withdrawn).into_iter().for_each(|dated| self.record.add(dated));
            }
        }
        self.record.noted = noted;
    }

    /// The new record of `command`, with its id, if it differs from what is `noted`.
    fn change_of(&self, command: &Command, noted: &mut Noted, masker: &Masker) -> Option<(u64, (Instant, Recorded))> {
        let is_cut_off = self.record.is_over && command.outcome.is_none();
        let ending = if is_cut_off { Ending::Unknown } else { ending(command) };
        let until = if is_cut_off {
            Some(self.emulator.live().end())
        } else {
            command.until.filter(|_| command.outcome.is_some())
        };
        let run = self.shells.runs.iter().find(|run| run.id == command.id);
        let unsent = run.and_then(|run| run.facts.unsent.as_ref()).map(|(lines, _)| lines.first.0);
        let state = Some((ending, command.from, until, command.full_screen, unsent));
        if noted.state == state || command.private {
            return None;
        }
        // sh marks no start, so its line is whole once the cursor has left it.
        let is_sh =
            || self.shells.tracker.shell().is_some_and(|shell| shell.kind == Kind::Sh && shell.phase == Phase::Entered);
        let has_begun = command.started || command.text.is_some() || command.outcome.is_some();
        if !(has_begun || (is_sh() && self.emulator.cursor_line() >= command.from)) {
            return None;
        }
        let earlier = noted.recorded.as_ref().map(|(_, earlier)| earlier);
        let text = match (command.long_text.as_deref().or(command.text.as_deref()), earlier) {
            (Some(text), _) => {
                let sent =
                    text.split_inclusive('\n').take(unsent.map_or(usize::MAX, |first| first.max(2) as usize - 1));
                shortened(&masker.command(sent.collect::<String>().trim_end()), APPROVAL_BYTES)
            }
            (None, Some(earlier)) if earlier.from == Some(command.from) => earlier.text.clone(),
            (None, _) => shortened(&self.typed(command), APPROVAL_BYTES),
        };
        noted.state = state;
        if earlier.is_none() && (text.is_empty() || ending == Ending::Withdrawn) {
            return None;
        }
        let place = match run
            .map(|run| &run.typed_at.place)
            .filter(|place| **place != Place::default())
            .unwrap_or(&command.place)
        {
            Place::Shell(login) => masker.command(&login.to_string()),
            Place::Prompt(prompt) => prompt.trim().into(),
        };
        let from = Some(command.from).filter(|_| !command.full_screen);
        let took = command.ended.zip(command.began).map(|(ended, began)| ended.saturating_sub(began));
        let recorded = Recorded {
            duration_ms: took.map(|took| took.as_millis() as u64),
            ending,
            line: from.map(|from| if noted.in_pane { from.back(1) } else { command.typed_at.0.min(from) }),
            from,
            until,
            by: command.by.in_history(),
            place,
            text,
            ..Recorded::default()
        };
        Some((command.id, (command.began.map_or_else(Instant::now, |began| self.shells.instant(began)), recorded)))
    }

    fn record_sighting(&mut self, sighting: Sighting) {
        let record = &mut self.record;
        let earlier = record.sighted.iter().position(|(earlier, _)| earlier.id == sighting.id);
        let number =
            earlier.and_then(|at| record.sighted.remove(at)).map_or_else(|| record.next_number(), |(_, number)| number);
        let recorded = Recorded {
            number,
            duration_ms: sighting.ended.map(|(_, ended)| ended.saturating_sub(sighting.began).as_millis() as u64),
            ending: match sighting.ended {
                _ if sighting.is_withdrawn => Ending::Withdrawn,
                None if sighting.lines.is_some() => Ending::Running,
                _ => Ending::Unknown,
            },
            line: sighting.lines.map(|(line, _)| line),
            from: sighting.lines.map(|(_, from)| from),
            until: sighting.ended.map(|(until, _)| until),
            by: sighting.by.in_history(),
            place: sighting.prompt.trim().into(),
            text: sighting.text.clone(),
            ..Recorded::default()
        };
        if self.backlog.is_some() {
            record.add((self.shells.instant(sighting.began), recorded));
        }
        record.sighted.drain(..usize::from(record.sighted.len() == SIGHTED));
        record.sighted.extend((!sighting.is_withdrawn).then_some((sighting, number)));
    }
}

impl Session {
    /// Has the session's own program count as a command, which `by` has started in the folder `place`.
    pub fn record_program(&self, by: &Who, place: &str, text: &str) {
        let (by, place, from) = (by.in_history(), self.masker.command(place), Some(LineNo::FIRST));
        let program = Recorded { by, place, text: shortened(text, APPROVAL_BYTES), from, ..Recorded::default() };
        self.state().record.program = Some(((Instant::now(), program), false));
    }

    /// Records that program once it has been let start.
    pub(super) fn record_start(&self, state: &mut SessionState) {
        if let Some((program, is_recorded @ false)) = state.record.program.as_mut().filter(|_| !self.host.is_held()) {
            *is_recorded = true;
            let program = program.clone();
            state.record.add(program);
        }
    }

    /// Ends all that is still running in the record.
    pub fn record_end(&self, End { exit_code }: End) {
        let state = &mut *self.state();
        let (end, now) = (state.emulator.live().end(), Instant::now());
        state.shells.unhooked.end(end, state.shells.time(now));
        state.record.is_over = true;
        state.record_commands(&self.masker);
        if let Some(((began, program), _)) = state.record.program.take().filter(|_| !self.host.is_held()) {
            let (duration_ms, ending) =
                (Some((now - began).as_millis() as u64), exit_code.map_or(Ending::Unknown, Ending::Exit));
            state.record.add((began, Recorded { duration_ms, ending, until: Some(end), ..program }));
        }
    }

    /// Says whether the output that is drawn from now on is what an external terminal had before it was shared.
    pub fn draws_the_past(&self, is_past: bool) {
        self.state().record.is_of_the_past = is_past;
    }
}
