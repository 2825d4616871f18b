//! Answers `status`: the session's processes, its folder and its latest commands.

use super::calls::{aside, deadline};
use super::place;
use super::record::Contents;
use super::session::Session;
use super::situation::Situation;
use crate::model::{CommandInfo, LineNo, Outcome, Result, Resume, Span, Status, Timed, Who};
use crate::shell::{Command, Delivery, Sight};
use crate::store::{self, Snapshot};
use crate::term::Masker;

/// How many commands and processes are shown, and how much of each one's text.
const COMMANDS: usize = 10;
const PROCESSES: usize = 40;
const COMMAND_BYTES: usize = 500;
const PROCESS_BYTES: usize = 160;

/// How long reading the commands' lines from the log may take.
const READ_MS: u64 = 1000;

/// What was typed, read from the lines between the prompt and the output.
pub fn typed(command: &Command, snapshot: &Snapshot) -> Option<String> {
    let (line, byte) = command.typed_at;
    let excerpt = store::page(snapshot, Resume { line, byte }, command.from.max(line + 1), COMMAND_BYTES);
    excerpt
        .missing
        .is_none()
        .then(|| format!("{}{}", excerpt.text.trim(), if excerpt.next.is_some() { "…" } else { "" }))
}

fn describe(command: &Command, snapshot: &Snapshot, masker: &Masker) -> Option<CommandInfo> {
    let text = command.text.as_deref().map(|text| masker.command(text)).or_else(|| typed(command, snapshot));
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

pub fn untracked(session: &Session, situation: &Situation) -> Option<String> {
    let unmarked = matches!(situation.sight(), Some(Sight::Prompt(_))) && situation.line.is_none();
    let reason = match session.hooks {
        _ if situation.shell.is_some() && !unmarked => return None,
        _ if situation.polled => "no marks can be seen in this window, so the person's commands aren't tracked",
        true => "this prompt has no marks, so the person's commands aren't tracked; if it is a shell, run hooks it",
        false => "the session was started with --no-hook, so the person's commands aren't tracked",
    };
    Some(reason.into())
}

/// The latest commands, oldest first, each with how long it took.
pub async fn timeline(session: &Session, count: usize) -> Result<Vec<Timed>> {
    let snapshot = session.record.snapshot(Some(LineNo::FIRST));
    let latest: Vec<Command> = {
        let Contents { activity, last_output, .. } = &mut *session.record.lock();
        activity.tracker.stamp(None, activity.time(*last_output));
        let is_shown = |command: &&Command| !command.private && !matches!(command.delivery, Delivery::Refused(_));
        activity.tracker.commands().rev().filter(is_shown).take(2 * count).cloned().collect()
    };
    let masker = session.masker.clone();
    let timed = move |command: &Command| {
        let took = command.ended.zip(command.began).map(|(ended, began)| ended.saturating_sub(began));
        let duration_ms = took.map(|took| took.as_millis() as u64);
        describe(command, &snapshot, &masker).map(|command| Timed { command, duration_ms })
    };
    let describe_all = move |_: &dyn Fn() -> bool| latest.iter().filter_map(timed).take(count).collect::<Vec<_>>();
    let mut commands = aside(deadline(READ_MS), describe_all).await?;
    commands.reverse();
    Ok(commands)
}

/// The few of them that `status` has.
pub async fn commands(session: &Session) -> Result<Vec<CommandInfo>> {
    Ok(timeline(session, COMMANDS).await?.into_iter().map(|timed| timed.command).collect())
}

pub async fn status(session: &Session) -> Result<Status> {
    let (commands, situation) = (commands(session).await?, Situation::of(session));
    let (end, size) = (session.record.lock().end, session.size().clamped());
    let mut status = Status {
        info: session.info(),
        end,
        size,
        cwd: None,
        processes: Vec::new(),
        left_out: 0,
        relay: None,
        commands,
        untracked: untracked(session, &situation),
        window_lines: session.link.polled().map(|polled| polled.lines()),
        here: Some(place::of(session, &situation)),
    };
    if end.is_none() {
        status.relay = session.link.relay().or(session.link.foreground().relay()).map(String::from);
        let marked = situation.hooked().map(|shell| shell.login.folder.clone());
        status.cwd = marked.or_else(|| session.link.folder().filter(|_| status.relay.is_none()));
        status.processes = session.link.processes();
        status.processes.sort_by_key(|process| !process.foreground);
        status.left_out = status.processes.len().saturating_sub(PROCESSES);
        status.processes.truncate(PROCESSES);
        for command in status.processes.iter_mut().map(|process| &mut process.command) {
            *command = session.masker.command(command);
            if command.len() > PROCESS_BYTES {
                command.replace_range(command.floor_char_boundary(PROCESS_BYTES).., "…");
            }
        }
    }
    Ok(status)
}
