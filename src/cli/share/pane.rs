//! The tmux pane that is to be shared.

use super::Found;
use crate::model::{Error, Name, Process, Result};
use crate::sys::pane::Tty;
use crate::sys::process;
use crate::tmux::{Pane, Server};
use crate::wire::start::Open;

pub fn find(server: &Server, target: Option<&str>) -> Result<Found> {
    let outside = || Error::bad_argument("this is not a tmux pane; give one, like tmux:%3, or use pairtty wrap");
    let around = Server::around().filter(|(socket, _)| Server::find(Some(socket)).socket() == server.socket());
    let target = match target.map(|target| (target, target.strip_prefix("tmux:"))) {
        Some((target, None | Some(""))) => {
            return Err(Error::bad_argument(format!(
                "{target:?} is not a target; write it like tmux:%3, tmux:work:2.0 or putty:4242"
            )));
        }
        None if around.is_none() => return Err(outside()),
        target => target.and_then(|(_, target)| target),
    };
    let (panes, lineage) = (server.panes()?, process::lineage(std::process::id()));
    let own = panes.iter().find(|pane| lineage.contains(&pane.pid));
    let bound = || {
        panes.iter().find(|pane| {
            pane.active && pane.window_active && around.as_ref().is_some_and(|(_, id)| *id == pane.session_id)
        })
    };
    let pane = match target.map(|target| server.resolve(target)).transpose()? {
        Some(id) => panes.iter().find(|pane| pane.id == id),
        None => own.or_else(bound),
    };
    let (pane, bound) =
        (pane.ok_or_else(outside)?, own.is_none() && around.is_some() && !crate::sys::tty::output_is_terminal());
    let processes = Tty::open(pane.tty.as_ref(), pane.pid).map(|tty| tty.processes()).unwrap_or_default();
    let terminal = Open::Pane { server: server.clone(), id: pane.id };
    let is_on_standby =
        processes.iter().any(|process| process.foreground && process.command.contains(" wrap --standby"));
    Ok(Found { terminal, place: pane.place.clone(), name: name_for(pane, &processes), bound, is_on_standby })
}

/// From what is in the foreground, or from the pane's shell if that is this command.
fn name_for(pane: &Pane, processes: &[Process]) -> Name {
    let is_inside = processes.iter().any(|process| process.pid == std::process::id());
    let mut running =
        processes.iter().filter(|process| if is_inside { process.pid == pane.pid } else { process.foreground });
    // tmux gives a pane's command to a shell.
    let process = running.clone().find(|process| process.command.split(' ').nth(1) != Some("-c")).or(running.next());
    Name::for_command(
        &process
            .map_or(pane.command.as_str(), |process| &process.command)
            .split(' ')
            .map(String::from)
            .collect::<Vec<_>>(),
    )
}
