//! A session's latest commands, as `status` and the page list them.

use std::time::Duration;

use tokio::time::Instant;

use super::situation::Situation;
use crate::model::{CommandInfo, LineNo, Outcome, Result, Resume, Span, Timed, Who, shortened};
use crate::session::owner::Session;
use crate::session::state::screen::SessionState;
use crate::shell::{Class, Command, Delivery, Sighting};
use crate::store;
use crate::store::Snapshot;

/// How many `status` has, and how much of each one's text.
const COMMANDS: usize = 10;
const COMMAND_BYTES: usize = 500;

/// What was typed, read from the lines between the prompt and the output.
fn typed(command: &Command, snapshot: &Snapshot) -> Option<String> {
    let (line, byte) = command.typed_at;
    let excerpt = store::page(snapshot, Resume { line, byte }, command.from.max(line + 1), COMMAND_BYTES);
    excerpt
        .missing
        .is_none()
        .then(|| format!("{}{}", excerpt.text.trim(), if excerpt.next.is_some() { "…" } else { "" }))
}

/// The text of `command`: as it was given, or else as the transcript has it.
pub async fn text_of(session: &Session, command: &Command) -> Option<String> {
    let command = command.clone();
    match command.text {
        Some(text) => Some(text),
        None => session.read_from(command.typed_at.0, move |snapshot| typed(&command, snapshot)).await.flatten(),
    }
}

fn describe(command: &Command, snapshot: &Snapshot) -> Option<CommandInfo> {
    let text = command.text.clone().or_else(|| typed(command, snapshot));
    let end = command.until.unwrap_or(snapshot.live.end());
    let lines = Span::between(command.from, end).filter(|_| !command.full_screen);
    text.as_ref().is_none_or(|text| !text.is_empty()).then(|| CommandInfo {
        command: text,
        by: if command.by == Who::Person { "person" } else { "agent" }.into(),
        exit_code: if let Some(Outcome::Exit(code) | Outcome::Left(code)) = command.outcome {
            Some(code)
        } else {
            None
        },
        running: command.outcome.is_none() && snapshot.end.is_none(),
        from_line: lines.map(|lines| lines.first),
        to_line: lines.map(|lines| lines.last),
    })
}

/// The same for a command at a prompt without marks.
fn sighted(Sighting { by, text, lines, began, ended, .. }: &Sighting, state: &SessionState) -> Timed {
    let end = ended.map_or_else(|| state.emulator.live().end(), |(until, _)| until);
    let output = lines.and_then(|(_, from)| Span::between(from, end));
    let command = CommandInfo {
        command: Some(shortened(text, COMMAND_BYTES)),
        by: if *by == Who::Person { "person" } else { "agent" }.into(),
        exit_code: None,
        running: ended.is_none() && lines.is_some() && state.end.is_none(),
        from_line: output.map(|lines| lines.first),
        to_line: output.map(|lines| lines.last),
    };
    Timed { command, duration_ms: ended.map(|(_, ended)| ended.saturating_sub(*began).as_millis() as u64) }
}

/// Why the person's commands have no codes, if they have none.
pub fn untracked(session: &Session) -> Option<String> {
    let situation = Situation::of(session);
    let unmarked = matches!(situation.class(), Some(Class::Prompt(_))) && situation.line.is_none();
    let reason = match session.hooks {
        _ if situation.shell.is_some() && !unmarked => return None,
        _ if situation.polled => "no marks can be seen in this window, so the person's commands have no exit codes",
        true => "this prompt has no marks, so the person's commands have no exit codes; if it is a shell, run hooks it",
        false => "the session was started with --no-hook, so the person's commands have no exit codes",
    };
    Some(reason.into())
}

/// The latest commands, oldest first, each with how long it took.
pub async fn timeline(session: &Session, count: usize) -> Result<Vec<Timed>> {
    let snapshot = session.snapshot(Some(LineNo::FIRST));
    let mut latest: Vec<Command> = {
        let SessionState { shells, last_output, .. } = &mut *session.state();
        shells.tracker.stamp(None, shells.time(*last_output));
        let is_shown = |command: &&Command| !command.private && !matches!(command.delivery, Delivery::Refused(_));
        shells.tracker.commands().rev().filter(is_shown).take(2 * count).cloned().collect()
    };
    latest.iter_mut().flat_map(|command| &mut command.text).for_each(|text| *text = session.masker.command(text));
    let timed = move |command: &Command| {
        let took = command.ended.zip(command.began).map(|(ended, began)| ended.saturating_sub(began));
        let duration_ms = took.map(|took| took.as_millis() as u64);
        describe(command, &snapshot).map(|command| Timed { command, duration_ms })
    };
    let dated = move |command: &Command| Some((command.began.unwrap_or(Duration::MAX), timed(command)?));
    let describe_all = move |_: &dyn Fn() -> bool| latest.iter().filter_map(&dated).take(count).collect::<Vec<_>>();
    let mut commands = session.offload(Instant::now(), describe_all).await?;
    commands.reverse();
    let state = session.state();
    commands.extend(state.record.sighted.iter().map(|(sighting, _)| (sighting.began, sighted(sighting, &state))));
    commands.sort_by_key(|(began, _)| *began);
    Ok(commands.drain(commands.len().saturating_sub(count)..).map(|(_, timed)| timed).collect())
}

/// The few of them that `status` has.
pub async fn commands(session: &Session) -> Result<Vec<CommandInfo>> {
    Ok(timeline(session, COMMANDS).await?.into_iter().map(|timed| timed.command).collect())
}
