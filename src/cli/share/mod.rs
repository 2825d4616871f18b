//! `pairtty share`. `pane` finds a tmux pane, and `window` a PuTTY window.

mod pane;
mod window;

use clap::{Arg, ArgMatches, Command};

use super::{new_name, print, switch, text};
use crate::client::{self, Client, Launcher, Session, Target};
use crate::config::Settings;
use crate::console;
use crate::model::{Code, Error, Mode, Name, Result, visible};
use crate::store::Home;
use crate::sys::tty;
use crate::tmux::Server;
use crate::wire::start::Open;

pub const NAME: &str = "share";

pub fn command() -> Command {
    Command::new(NAME).about("Share a tmux pane or a PuTTY window that is already open, as it is").args([
        new_name(),
        switch("stop", "End the sharing, and leave the terminal alone").conflicts_with_all(["name", "hook"]),
        switch("hook", "Hook a pane's shell now and not at the first run, so that your commands get exit codes"),
        switch("message", "Open a line for a message to the agents of a shared pane; for a key binding")
            .conflicts_with_all(["name", "hook", "stop"]),
        switch("quiet", "Print nothing").short('q'),
        Arg::new("target").value_name("TARGET").help(
            "tmux: and any target of tmux's, like tmux:%3 or tmux:work:2; putty:PID; with --stop also a name \
             [default: this pane]",
        ),
    ])
}

/// A terminal that the person has picked.
struct Found {
    terminal: Open,
    /// What they know it as, and the name for it if they give none.
    place: String,
    name: Name,
    /// Whether a key binding has started this process.
    bound: bool,
    /// Whether `wrap --standby` has it, which would leave agents nothing to see.
    is_on_standby: bool,
}

async fn live(client: &Client, name: &Name) -> Result<Option<Session>> {
    match client.home().is_alive(name) {
        true => client.open(&Target::Name(name.clone())).await.map(Some),
        false => Ok(None),
    }
}

async fn stop(client: &Client, name: &Name) -> Result<String> {
    let unshared = || Error::new(Code::NoSession, format!("{name} is not shared; pairtty ls lists what is"));
    let mut session = live(client, name).await?.ok_or_else(unshared)?;
    session.release().await.map(|()| format!("{} is no longer shared", session.name()))
}

/// Gives the session's name and mode.
async fn start(client: &Client, found: &Found, matches: &ArgMatches, settings: &Settings) -> Result<(Name, Mode)> {
    let given = text(matches, "name").map(str::parse::<Name>).transpose()?;
    let mut session = match live(client, &found.terminal.offered_as().0).await? {
        Some(session) if !session.name().is_offered() => session,
        unnamed => {
            let mut first = settings.session.clone();
            if let Some(mut unnamed) = unnamed {
                first.mode = first.mode.max(unnamed.mode().await?);
                unnamed.release().await?;
            }
            let name = given.clone().map_or_else(|| (found.name.clone(), true), |name| (name, false));
            let (hook, home) = (matches.get_flag("hook"), settings.home.clone().into());
            let start = client::start_for(found.terminal.clone(), Some(name), hook, home, first);
            client.open(&Target::Name(Launcher::Itself.start(&start, None)?.1.name)).await?
        }
    };
    let name = session.name().clone();
    if given.is_some_and(|given| given != name) {
        let message = format!("it is shared as {name} already; end that first, with pairtty share --stop {name}");
        return Err(Error::new(Code::NameTaken, message));
    }
    match session.mode().await? {
        mode if mode < settings.session.mode => Ok((name, session.tighten(settings.session.mode).await?)),
        mode => Ok((name, mode)),
    }
}

pub fn run(matches: &ArgMatches, settings: &Settings) -> Result<()> {
    let (server, target) = (Server::find(settings.tmux_socket.as_deref()), text(matches, "target"));
    let client = Client::for_person(Home::open(&settings.home)?.with_server(server.key()));
    let say = |said: String, bound| match bound {
        _ if matches.get_flag("quiet") => Ok(()),
        // tmux would put what is printed over the pane, until a key is pressed.
        true => server.tell(&format!("pairtty: {said}")),
        false => print(&format!("pairtty: {said}\n")),
    };
    let find = || match target.and_then(|target| target.strip_prefix("putty:")) {
        Some(pid) => window::find(pid, &settings.putty_programs),
        None => pane::find(&server, target),
    };
    if matches.get_flag("stop") {
        let named = target.and_then(|target| target.parse().ok()).map(|name| Ok((name, false)));
        let (name, bound) =
            named.unwrap_or_else(|| find().map(|found| (found.terminal.offered_as().0, found.bound)))?;
        return say(client::block_on(stop(&client, &name))?, bound);
    }
    super::check_is_person(NAME)?;
    let found = find()?;
    if found.is_on_standby {
        let message =
            format!("that pane runs pairtty's standby; press {} p in it to share it", settings.session.prefix);
        return Err(Error::new(Code::Unsupported, message));
    }
    if matches.get_flag("message") {
        let compose = async {
            let unshared = || Error::new(Code::NoSession, "this pane is not shared; run pairtty share first");
            live(&client, &found.terminal.offered_as().0).await?.ok_or_else(unshared)?.compose().await
        };
        return client::block_on(compose)
            .or_else(|error| if found.bound { say(error.message, true) } else { Err(error) });
    }
    let is_window = matches!(found.terminal, Open::Window { .. });
    if is_window && matches.get_flag("hook") {
        return Err(Error::bad_argument("a hook's marks can't be seen in PuTTY; leave --hook out"));
    }
    let (name, mode) = client::block_on(start(&client, &found, matches, settings))?;
    let stop = if is_window { format!("--stop {name}") } else { "--stop".into() };
    say(
        format!("sharing {} as {name}, mode {mode}; pairtty share {stop} ends that", visible(&found.place)),
        found.bound,
    )?;
    // PuTTY has no way to show a request or to take the prefix, so this console does.
    if is_window && tty::Settings::of_input().is_some() && tty::output_is_terminal() {
        say(format!("this console shows requests, and takes {} ? for help", settings.session.prefix), false)?;
        // A client's connections don't outlive the runtime that made them.
        console::attach(&Client::for_person(client.home().clone()), &name, false, settings.session.prefix)?;
    }
    Ok(())
}
