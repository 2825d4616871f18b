//! Starts a session: its name, its sockets, its log, its program and its threads.

use std::io::Read;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use tokio::task::spawn_local;

use super::external::screen;
use super::input::person;
use super::listeners::Listeners;
use super::output::orders::{Order, TerminalEvent};
use super::output::pump;
use super::ports::{draw, open_core};
use super::rules::LiveRules;
use super::server::HostServer;
use super::shared::{Host, Parts, own_attachment};
use super::sharing::Unshared;
use super::spawned::Terms;
use super::storage::{Files, Writers};
use super::talk::{calls as talk, news};
use super::terminals::writer::TerminalWriter;
use super::worker::thread;
use super::{beside, modes, nesting, retention, spawned, stop};
use crate::link;
use crate::link::{Change, Link};
use crate::model::{Code, End, Error, Mode, Name, Result, Who};
use crate::session::{Session, hook_soon, note_start, watch_for_password};
use crate::shell::login::word;
use crate::shell::startup::Startup;
use crate::shell::{Kind, Nonce, Token, startup};
use crate::store::{Claim, Ended, Home, Spawned};
use crate::sys::pty::Setup;
use crate::sys::signals::Signal;
use crate::sys::socket::LocalStream;
use crate::sys::tty::Output;
use crate::sys::{process, signals};
use crate::term::{MaskRules, Mirror, Pattern};
use crate::wire::start::{Begun, Open, Origin, Program, STANDBY, Start};

/// How many of the person's acts on a serial line may wait for the one that is under way.
const LINE_ACTS: usize = 8;

fn claim(home: &Home, name: &Name, numbered: bool) -> Result<Claim> {
    if numbered {
        return home.claim_like(name);
    }
    let taken = || Error::new(Code::NameTaken, format!("session {name} is running already; choose another name"));
    home.claim(name)?.ok_or_else(taken)
}

/// Has `program` start hooked, if it is a shell for which that is possible. Says whether it is.
fn hook(home: &Home, program: &mut Program, token: Token) -> bool {
    let folder = || home.startup_files(&startup::FILES, startup::FILE_TEXT).ok();
    let environment = &|name: &str| match program.variables.iter().rfind(|(variable, _)| variable == name) {
        Some((_, value)) => value.clone(),
        None => std::env::var_os(name),
    };
    let path = environment("PATH").unwrap_or_default();
    let ignores_env = program.words.first().is_some_and(|shell| process::is_bash_without_env(shell, &path));
    let startup = Startup {
        nonce: Nonce { token, serial: 0 },
        folder: &folder,
        environment,
        ignores_env,
        prelude: &program.prelude,
    };
    let Some(launch) = startup.launch(&program.words) else { return false };
    program.words = launch.words;
    program.variables.extend(launch.variables.into_iter().map(|(name, value)| (name.into(), Some(value))));
    true
}

/// Starts the session's program, or links to its terminal, whose size and mode `start` then takes.
fn connect(home: &Home, name: &Name, start: &mut Start, leads: bool, held: bool) -> Result<Box<dyn Link>> {
    if let Some(line) = &start.program.line {
        return Ok(Box::new(link::serial::open(line)?));
    }
    let (settings, afresh) = match &start.origin {
        Origin::Share { terminal: Open::Pane { server, id }, .. } => {
            let link;
            (link, start.size, start.settings.mode) =
                link::tmux::open(server, *id, name, start.settings.mode, home.scratch(), start.settings.encoding)?;
            let own = link.processes().into_iter().find(|process| process.pid == link.pid());
            start.program.shown = own.iter().flat_map(|own| own.command.split(' ')).map(String::from).collect();
            return Ok(Box::new(link));
        }
        Origin::Share { terminal: Open::Window { pid, programs }, .. } => {
            let link = link::putty::open(*pid, programs, start.settings.mode)?;
            (start.size, start.program.shown) = (Mirror::SIZE, vec![link.program().into()]);
            return Ok(Box::new(link));
        }
        Origin::Wrap { tty, .. } => (tty.as_ref(), false),
        _ => (None, true),
    };
    Ok(Box::new(link::spawn(name, &start.program, Setup { size: start.size, settings, leads, afresh, held })?))
}

/// All that can be refused comes before the command starts.
pub async fn launch(
    mut start: Start,
    line: &LocalStream,
    output: Option<Output>,
    is_process: bool,
) -> Result<(HostServer, Begun)> {
    if start.name.remote().is_some() {
        return Err(Error::bad_argument("a session is started on its own machine, under its name there"));
    }
    let watch = if let Origin::Spawn { watch, .. } = &start.origin { watch.as_deref() } else { None };
    let watch = watch.map(Pattern::new).transpose()?;
    let (offered, server) = match &start.origin {
        Origin::Share { terminal, .. } => Some(terminal.offered_as()).unzip(),
        _ => (None, None),
    };
    let home = Home::open(Path::new(&start.home))?.with_server(server.unwrap_or(0));
    // A terminal has one host, under whatever name.
    let offered =
        offered.filter(|offered| *offered != start.name).map(|offered| claim(&home, &offered, false)).transpose()?;
    let unshared = matches!(start.origin, Origin::Wrap { standby: true, .. }).then(|| Unshared {
        name: start.name.clone(),
        is_chosen: !start.numbered,
        settings: start.settings.clone(),
    });
    let (socket_home, claim) = match unshared {
        Some(_) => (home.clone().on_standby(), home.clone().on_standby().claim_like(&"standby".parse()?)?),
        None => (home.clone(), claim(&home, &start.name, start.numbered)?),
    };
    let name = claim.name().clone();
    let token = Token(crate::sys::random() as u32);
    let id = format!("{:x}-{:x}", jiff::Timestamp::now().as_millisecond(), crate::sys::random() as u16);
    let listeners = Listeners::open(&socket_home, &name, &id, &start.origin)?;
    let rules = LiveRules::open(start.home.clone().into())?;
    let redacted = start.settings.redacted.iter().map(|pattern| crate::term::regex("--redact", pattern));
    let masks =
        MaskRules::of(start.settings.mask, rules.masks().into_iter().map(Ok).chain(redacted).collect::<Result<_>>()?);
    let Terms { bounds, request, leader } = spawned::terms(&home, &name, &mut start, &rules).await?;
    let twins = match start.origin {
        Origin::Spawn { most, .. } => {
            let folder = start.program.folder.as_deref().unwrap_or_default().to_string_lossy().into();
            let command = masks.words_of_command(&start.program.shown);
            claim.count_as_spawned(&Spawned { command, folder }, most)?
        }
        _ => Vec::new(),
    };
    let copy = || line.try_clone().map_err(|error| Error::failed("start the host", error));
    let (incoming, outgoing) = (copy()?, copy()?);
    let files = if unshared.is_some() { None } else { Files::create(&home, &claim, &start.settings)? };
    if unshared.is_some() {
        let names = [("PAIRTTY_SESSION", None), ("COTTY_SESSION", None), (STANDBY, Some(name.as_str().into()))];
        start.program.variables.extend(names.map(|(variable, value)| (variable.into(), value)));
    }
    let is_hooked = start.settings.hook && start.program.line.is_none() && hook(&home, &mut start.program, token);
    let link = match connect(&home, &name, &mut start, is_process, request.is_some()) {
        Ok(link) => link,
        Err(error) => {
            files.into_iter().for_each(|files| files.log.discard());
            return Err(error);
        }
    };
    Ended::forget(&socket_home, &name);

    let root = if is_process && link.capabilities().owns_terminal { std::process::id() } else { link.pid() };
    let held = request.is_some();
    // A window whose text is copied has its own setting for that.
    start.settings.encoding.take_if(|_| !link.capabilities().streams);
    let parts = Parts {
        name: name.clone(),
        id,
        link: link.into(),
        token,
        root,
        masks,
        home: Some(home.clone()),
        rules,
        held,
        is_hooked,
        leader,
    };
    let (host, orders) = Host::new(&start, parts)?;
    let offload = |job| drop(tokio::task::spawn_blocking(job));
    let session = open_core(&host, &start.settings, bounds, files.as_ref().map(|files| files.log.view()), offload);
    session.state().is_on_standby = unshared.is_some();
    let writers = files.map_or(Ok(Writers::default()), |files| files.write(&home, &host, &session))?;
    if !host.capabilities.owns_terminal {
        nesting::look_for_inner(&host, &session);
    }
    host.around.iter().filter(|_| start.settings.mode == Mode::Private).for_each(modes::hide_pane);
    let with_host = |name, work: Box<dyn FnOnce(&Host) + Send>| {
        let host = Arc::clone(&host);
        thread(name, move || work(&host))
    };
    let signalled = Arc::clone(&host);
    let on_signal = move |signal| {
        if matches!(signal, Signal::Quit(_)) {
            signalled.hang_up();
        }
    };
    let signals = is_process.then(|| signals::watch(on_signal)).transpose();
    // For good, since closing the pty at the end hangs up on this process too.
    std::mem::forget(signals.map_err(|error| Error::failed("watch for signals", error))?);
    if let Some(attachment) = own_attachment(&start.origin) {
        let settings = if let Origin::Wrap { tty, .. } = &start.origin { tty.clone() } else { None };
        host.orders.send(Order::Terminal(
            attachment,
            TerminalEvent::Joined(TerminalWriter::new(outgoing, output).restoring(settings).into()),
            None,
        ));
        with_host("terminal", Box::new(move |host| person::listen(host, attachment, incoming)))?;
    } else if let Origin::Serve(_) = start.origin {
        with_host("tether", Box::new(|host| follow_server(host, incoming)))?;
    }
    with_host("program", Box::new(follow_program))?;
    with_host("keyboard", Box::new(|host| host.keyboard.attend()))?;
    if host.link.serial().is_some() {
        let (sender, acts) = std::sync::mpsc::sync_channel(LINE_ACTS);
        let _ = host.line_acts.set(sender);
        with_host("line", Box::new(|host| person::run_line_acts(host, acts)))?;
    }
    let (drawing, drawn_session) = (Arc::clone(&host), Rc::clone(&session));
    let drawn = spawn_local(async move {
        // The first use builds its tables, which is better done while the program starts.
        drawn_session.masker.text(" ");
        if is_process {
            process::give_back_memory();
        }
        draw(drawing, drawn_session).await;
    });
    record_program(&start, &host, &session);
    session.draws_the_past(matches!(start.origin, Origin::Share { .. }));
    let pruned = unshared.is_none().then(|| retention::prune(&host, &home)).flatten();
    let (pumping, private) = (Arc::clone(&host), start.settings.mode == Mode::Private);
    let pumped = thread("pump", move || pump::run(&pumping, orders, private))?;
    if let Origin::Share { hook, .. } = start.origin {
        with_host("notices", Box::new(crate::host::external::notices::attend))?;
        screen::take_history(&host, &session).await;
        session.draws_the_past(false);
        hook.then(|| spawn_local(hook_soon(Rc::clone(&session))));
    }
    if let Origin::Spawn { reader, .. } = &start.origin {
        note_start(&session, Who::Agent(reader.clone()), start.program.shown.join(" "), request)?;
        if let Some(leader) = &host.leader {
            if !held {
                leader.announce_start().await;
            }
            spawn_local(beside::accompany(Arc::clone(&host), Rc::clone(&session)));
            spawn_local(watch_for_password(Rc::clone(&session)));
        }
    }
    if unshared.is_none() {
        let _ = host.with_link(stop::follow_home).await;
    }
    spawn_local(talk::attend(Arc::clone(&host), Rc::clone(&session)));
    let watched = watch.map(|pattern| spawn_local(news::watch(Arc::clone(&host), Rc::clone(&session), pattern)));
    let leave_after = name.is_offered().then_some(start.settings.leave_after);
    let begun = Begun {
        name,
        address: listeners.address(),
        twins,
        held,
        confined: is_process && process::is_confined(),
        notes: Vec::new(),
    };
    Ok((
        HostServer {
            host,
            session,
            home,
            claims: (claim, offered),
            listeners,
            pumped,
            drawn,
            writers,
            unshared,
            pruned,
            watched,
            leave_after,
        },
        begun,
    ))
}

/// A program that is no shell is itself a command of the history's, as a build that an agent spawns is.
fn record_program(start: &Start, host: &Host, session: &Session) {
    let text = if let [line] = &host.command[..] {
        line.clone()
    } else {
        Vec::from_iter(host.command.iter().map(|it| word(it))).join(" ")
    };
    let is_shell = Kind::interactive(&text.split_whitespace().map(String::from).collect::<Vec<_>>()).is_some();
    let by = match &start.origin {
        _ if is_shell || text.is_empty() || start.program.line.is_some() => return,
        Origin::Share { .. } => return,
        Origin::Spawn { reader, .. } => Who::Agent(reader.clone()),
        _ => Who::Person,
    };
    let folder = start.program.folder.as_ref().map(Into::into).or_else(|| std::env::current_dir().ok());
    session.record_program(&by, &folder.unwrap_or_default().to_string_lossy(), &text);
}

/// Tells the pump when the program stops and ends.
fn follow_program(host: &Host) {
    loop {
        match host.link.wait() {
            Change::Stopped { by_itself } => host.orders.send(Order::Stopped { by_itself }),
            Change::Ended(exit_code) => {
                host.keyboard.with_gate(|gate| gate.end());
                return host.orders.send(Order::End(End { exit_code }));
            }
        }
    }
}

/// Hangs up once `serve` has gone.
fn follow_server(host: &Host, mut line: LocalStream) {
    let _ = line.read_exact(&mut [0]);
    host.hang_up();
}
