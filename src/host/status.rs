//! Answers `info` and `status`: what the session is doing, its processes, its folder and its latest commands.

use super::shared::Host;
use crate::model::{Info, Mode, Result, State, Status, shortened};
use crate::session::{
    Owner, Session, commands, last_line, mode_now, profile_names, reported_state, shell_folder, untracked,
    whereabouts_now,
};

/// How many processes are shown, and how much of each one's text.
const PROCESSES: usize = 40;
const PROCESS_BYTES: usize = 160;

pub fn info(host: &Host, session: &Session) -> Info {
    let (gate, state, is_private) =
        (host.keyboard.with_gate(|gate| gate.clone()), reported_state(session), host.private.is_set());
    let mode = mode_now(session, gate.mode());
    let title = session.state().emulator.title();
    let title = host.link.polled().map_or(title, |polled| session.masker.command(&polled.title()));
    Info {
        name: host.name.clone(),
        id: host.id.clone(),
        command: host.command.clone(),
        pid: host.link.pid(),
        started_at: host.started_at.clone(),
        agent_input: mode <= Mode::Ask && gate.inner.is_none(),
        mode,
        kind: host.link.kind().into(),
        state,
        attached: (host.presence.is_shown() || host.viewer_state().shown) && state != State::Ended,
        title: if is_private { String::new() } else { title },
        last_line: if is_private { String::new() } else { last_line(session) },
        spawned: host.owner == Owner::Agent,
        place: None,
        inner: gate.inner.and_then(|inner| inner.name),
        extent: None,
    }
}

pub async fn status(host: &Host, session: &Session) -> Result<Status> {
    let latest = commands(session).await?;
    let (end, size) = (session.state().end, host.size().clamped());
    let mut status = Status {
        info: info(host, session),
        end,
        size,
        cwd: None,
        processes: Vec::new(),
        left_out: 0,
        relay: None,
        commands: latest,
        untracked: untracked(session),
        profile: profile_names(session).filter(|_| end.is_none()),
        window_lines: host.link.polled().map(|polled| polled.lines()),
        here: Some(whereabouts_now(session)),
    };
    if end.is_none() {
        status.relay = host.capabilities.relay.or(host.link.foreground().relay()).map(String::from);
        let marked = shell_folder(session);
        status.cwd = marked.or_else(|| host.link.folder().filter(|_| status.relay.is_none()));
        status.processes = host.link.processes();
        status.processes.sort_by_key(|process| !process.foreground);
        status.left_out = status.processes.len().saturating_sub(PROCESSES);
        status.processes.truncate(PROCESSES);
        for command in status.processes.iter_mut().map(|process| &mut process.command) {
            *command = shortened(&session.masker.command(command), PROCESS_BYTES);
        }
    }
    Ok(status)
}
