//! `pairtty share`.

use clap::{Arg, ArgMatches, Command};

use super::{new_name, print, switch, text};
use crate::client::{self, Client, Launcher, Target};
use crate::config::Settings;
use crate::model::{Code, Error, Name, Result, visible};
use crate::store::Home;
use crate::sys::pane::Tty;
use crate::sys::process;
use crate::tmux::{Pane, Server};
use crate::wire::start::{Open, SPAWNED};

pub const NAME: &str = "share";

pub fn command() -> Command {
    Command::new(NAME).about("Share a tmux pane that is already open, as it is").args([
        new_name(),
        switch("stop", "End the sharing, and leave the pane alone").conflicts_with_all(["name", "hook"]),
        switch("hook", "Hook its shell now and not at the first run, so that your commands are tracked"),
        switch("quiet", "Print nothing").short('q'),
        Arg::new("target").value_name("TARGET").help(
            "tmux: and any target of tmux's, like tmux:%3 or tmux:work:2; with --stop also a name [default: this pane]",
        ),
    ])
}

/// The pane that `target` means, and whether this process was started by a key binding.
fn find(server: &Server, target: Option<&str>) -> Result<(Pane, bool)> {
    let outside = || Error::bad_argument("this is not a tmux pane; give one, like tmux:%3, or use pairtty wrap");
    let around = Server::around().filter(|(socket, _)| Server::find(Some(socket)).socket() == server.socket());
    let target = match target.map(|target| (target, target.strip_prefix("tmux:"))) {
        Some((target, None | Some(""))) => {
            return Err(Error::bad_argument(format!(
                "{target:?} is not a target; write it like tmux:%3 or tmux:work:2.0"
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
    Ok((pane.ok_or_else(outside)?.clone(), own.is_none() && around.is_some() && !crate::sys::tty::output_is_terminal()))
}

/// From what is in the foreground, or from the pane's shell if that is this command.
fn name_for(pane: &Pane) -> Name {
    let processes = Tty::open(pane.tty.as_ref(), pane.pid).map(|tty| tty.processes()).unwrap_or_default();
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

pub fn run(matches: &ArgMatches, settings: Settings) -> Result<()> {
    let (server, target) = (Server::find(settings.tmux_socket.as_deref()), text(matches, "target"));
    let client = Client::for_person(Home::open(&settings.home)?.with_server(server.key()));
    let live = async |name: &Name| match client.home().is_alive(name) {
        true => client.open(&Target::Name(name.clone())).await.map(Some),
        false => Ok(None),
    };
    let stops = matches.get_flag("stop");
    if !stops && process::lineage(std::process::id()).iter().any(|&pid| process::has_variable(pid, SPAWNED)) {
        let message = "you can't share a pane from within a session that an agent spawned; use a terminal of your own";
        return Err(Error::new(Code::Denied, message));
    }
    let named: Option<Name> = target.filter(|_| stops).and_then(|target| target.parse().ok());
    let found = named.is_none().then(|| find(&server, target)).transpose()?;
    let said = client::block_on(async {
        let Some((pane, _)) = found.as_ref().filter(|_| !stops) else {
            let name = named
                .or(found.as_ref().map(|(pane, _)| Name::of_pane(pane.id)))
                .ok_or_else(|| client.no_session(""))?;
            let unshared = || Error::new(Code::NoSession, format!("{name} is not shared; pairtty ls lists what is"));
            let mut session = live(&name).await?.ok_or_else(unshared)?;
            return session.release().await.map(|()| format!("{} is no longer shared", session.name()));
        };
        let (given, offered) = (text(matches, "name").map(str::parse::<Name>).transpose()?, Name::of_pane(pane.id));
        let mut session = match live(&offered).await? {
            Some(session) if !session.name().is_offered() => session,
            unnamed => {
                if let Some(mut unnamed) = unnamed {
                    unnamed.release().await?;
                }
                let name = given.clone().map_or_else(|| (name_for(pane), true), |name| (name, false));
                let (terminal, home) =
                    (Open::Pane { server: server.clone(), id: pane.id }, settings.home.clone().into());
                let start =
                    client::start_for(terminal, Some(name), matches.get_flag("hook"), home, settings.session.clone());
                client.open(&Target::Name(Launcher::Itself.start(&start, None)?.1.name)).await?
            }
        };
        if given.is_some_and(|given| given != *session.name()) {
            let message = format!(
                "that pane is shared as {0} already; end that first, with pairtty share --stop {0}",
                session.name()
            );
            return Err(Error::new(Code::NameTaken, message));
        }
        let mode = match session.mode().await? {
            mode if mode < settings.session.mode => session.tighten(settings.session.mode).await?,
            mode => mode,
        };
        Ok(format!(
            "sharing {} as {}, mode {mode}; pairtty share --stop ends that",
            visible(&pane.place),
            session.name()
        ))
    })?;
    match found {
        _ if matches.get_flag("quiet") => Ok(()),
        // tmux would put what is printed over the pane, until a key is pressed.
        Some((_, true)) => server.tell(&format!("pairtty: {said}")),
        _ => print(&format!("pairtty: {said}\n")),
    }
}
