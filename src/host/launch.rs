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
use super::sinks::recorder::Recorder;
use super::sinks::{log_writer, recorder};
use super::terminals::writer::TerminalWriter;
use super::worker::{Worker, thread};
use super::{modes, nesting, stop};
use crate::gate::Request;
use crate::link;
use crate::link::{Change, Link};
use crate::model::{Code, End, Error, Mode, Name, Result, Who};
use crate::session::{Bounds, Reach, floor, hook_soon, judge_start, named_in, note_start, off_on_that_machine};
use crate::shell::startup::Startup;
use crate::shell::{Nonce, Token, startup};
use crate::store::{AuditFile, Cast, Claim, Ended, Home, Log, Spawned};
use crate::sys::pty::Setup;
use crate::sys::signals::Signal;
use crate::sys::socket::LocalStream;
use crate::sys::tty::Output;
use crate::sys::{process, signals};
use crate::term::{MaskRules, Mirror};
use crate::wire::start::{Begun, Open, Origin, Program, Start};

/// How many of the person's acts on a serial line may wait for the one that is under way.
const LINE_ACTS: usize = 8;

fn claim(home: &Home, name: &Name, numbered: bool) -> Result<Claim> {
    if numbered {
        return home.claim_like(name);
    }
    let taken = || Error::new(Code::NameTaken, format!("a session named {name} is running; choose another name"));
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
    let startup = Startup { nonce: Nonce { token, serial: 0 }, folder: &folder, environment, ignores_env };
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

/// What holds for the session from its start, and what the person must be asked if an agent spawns it.
async fn bound(home: &Home, name: &Name, start: &Start, rules: &LiveRules) -> Result<(Bounds, Option<Request>)> {
    let Origin::Spawn { reader, intent, is_relayed, .. } = &start.origin else { return Ok(Default::default()) };
    if home.is_stopped() {
        return Err(Error::stopped());
    }
    let line = start.program.shown.join(" ");
    let machine = Some(named_in(&line)).filter(|names| *is_relayed || !names.is_empty());
    let (policy, persons_mode) = rules.bounds(name, Some(home), machine.as_deref()).await;
    let mode = machine.as_ref().map_or(start.settings.mode, |_| start.settings.mode.max(floor(persons_mode)));
    if mode > start.settings.mode.max(Mode::Ask) {
        return Err(off_on_that_machine());
    }
    let place = start.program.folder.as_deref().unwrap_or_default().to_string_lossy().into();
    let request = judge_start(&Who::Agent(reader.clone()), line, mode, &policy)?;
    let reach = match machine {
        Some(names) if names.is_empty() => Reach::Relayed,
        Some(names) => Reach::Connects(names),
        None => Reach::Here,
    };
    let bounds = Bounds { policy: policy.into(), persons_mode: persons_mode.into(), reach, ..Bounds::default() };
    Ok((bounds, request.map(|request| Request { place, intent: intent.clone(), ..request })))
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
    let (offered, server) = match &start.origin {
        Origin::Share { terminal, .. } => Some(terminal.offered_as()).unzip(),
        _ => (None, None),
    };
    let home = Home::open(Path::new(&start.home))?.with_server(server.unwrap_or(0));
    // A terminal has one host, under whatever name.
    let offered =
        offered.filter(|offered| *offered != start.name).map(|offered| claim(&home, &offered, false)).transpose()?;
    let claim = claim(&home, &start.name, start.numbered)?;
    let name = claim.name().clone();
    let token = Token(crate::sys::random() as u32);
    let id = format!("{:x}-{:x}", jiff::Timestamp::now().as_millisecond(), crate::sys::random() as u16);
    let listeners = Listeners::open(&home, &name, &id, &start.origin)?;
    let rules = LiveRules::open(start.home.clone().into())?;
    let masks = MaskRules::of(start.settings.mask, rules.masks());
    let (bounds, request) = bound(&home, &name, &start, &rules).await?;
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
    let log = start.settings.log_max.map(|max| Log::create(&home, &name, max)).transpose()?;
    log.iter().for_each(|log| claim.note_log(&log.path()));
    let cast = match log.as_ref().zip(start.settings.log_max).filter(|_| start.settings.record) {
        Some((log, max)) => Some(Cast::create(&log.path(), max).map_err(|error| {
            Error::failed("make the recording", format_args!("{error}; fix that, or start without --record"))
        })?),
        None => None,
    };
    let is_hooked = start.settings.hook && start.program.line.is_none() && hook(&home, &mut start.program, token);
    let link = match connect(&home, &name, &mut start, is_process, request.is_some()) {
        Ok(link) => link,
        Err(error) => {
            log.into_iter().for_each(Log::discard);
            return Err(error);
        }
    };
    Ended::forget(&home, &name);

    let root = if is_process && link.capabilities().owns_terminal { std::process::id() } else { link.pid() };
    let held = request.is_some();
    let (recorder, cast_queue) = cast.is_some().then(Recorder::new).unzip();
    // A window whose text is copied has its own setting for that.
    start.settings.encoding.take_if(|_| !link.capabilities().streams);
    let audit = log.as_ref().zip(start.settings.log_max).map(|(log, max)| AuditFile::new(&home, &log.path(), max));
    let parts = Parts {
        name: name.clone(),
        id,
        link: link.into(),
        audit,
        recorder,
        token,
        root,
        masks,
        home: Some(home.clone()),
        rules,
        held,
        is_hooked,
    };
    let (host, orders) = Host::new(&start, parts)?;
    let offload = |job| drop(tokio::task::spawn_blocking(job));
    let session = open_core(&host, &start.settings, bounds, log.as_ref().map(Log::view), offload);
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
        draw(drawing, drawn_session).await;
    });
    let write =
        |log| Ok(spawn_local(log_writer::write(Rc::clone(&session), host.orders.clone(), Worker::start("log")?, log)));
    let logged = log.map(write).transpose()?;
    let record = |(cast_queue, cast)| {
        let (size, is_masked) = (start.size, start.settings.mask);
        let write = move |host: &Host| {
            if let Some(recorder) = &host.recorder {
                let masker = is_masked.then(|| host.masks.masker());
                recorder::write(recorder, &host.orders, cast_queue, cast, size, masker);
            }
        };
        with_host("recorder", Box::new(write))
    };
    let recorded = cast_queue.zip(cast).map(record).transpose()?;
    let (pumping, private) = (Arc::clone(&host), start.settings.mode == Mode::Private);
    let pumped = thread("pump", move || pump::run(&pumping, orders, private))?;
    if let Origin::Share { hook, .. } = start.origin {
        with_host("notices", Box::new(crate::host::external::notices::attend))?;
        screen::take_history(&host, &session).await;
        hook.then(|| spawn_local(hook_soon(Rc::clone(&session))));
    }
    if let Origin::Spawn { reader, .. } = &start.origin {
        note_start(&session, Who::Agent(reader.clone()), start.program.shown.join(" "), request)?;
    }
    let _ = host.with_link(stop::follow_home).await;
    let leave_after = name.is_offered().then_some(start.settings.leave_after);
    let begun =
        Begun { name, address: listeners.address(), twins, held, confined: is_process && process::is_confined() };
    Ok((
        HostServer {
            host,
            session,
            home,
            claims: (claim, offered),
            listeners,
            pumped,
            drawn,
            logged,
            recorded,
            leave_after,
        },
        begun,
    ))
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
