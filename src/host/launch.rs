//! Starts a session: its name, its sockets, its log, its program and its threads.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::act::Act;
use super::audience::{News, Outlet};
use super::doors::Doors;
use super::life::Life;
use super::pump::{self, Order};
use super::recorder::Recorder;
use super::session::{Parts, Session, own_seat};
use super::{attempts, consent, drawing, keeping, nesting, recorder, run, scribe, switches, terminal, thread};
use crate::config::{self, Policy};
use crate::gate::{Finding, Request};
use crate::link::{self, Change, Link};
use crate::model::{Code, End, Error, Mode, Name, Result, Who};
use crate::shell::startup::{self, Startup};
use crate::shell::{Nonce, Token};
use crate::store::{Cast, Claim, Ended, Home, Log, Spawned};
use crate::sys::process;
use crate::sys::pty::Setup;
use crate::sys::signals::{self, Signal};
use crate::sys::socket::Line;
use crate::sys::tty::Output;
use crate::term::{Masker, Mirror};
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
    let startup = Startup { nonce: Nonce { token, serial: 0 }, folder: &folder, environment };
    let Some(launch) = startup.launch(&program.words) else { return false };
    program.words = launch.words;
    program.variables.extend(launch.variables.into_iter().map(|(name, value)| (name.into(), Some(value))));
    true
}

/// What the person must be asked before an agent's session starts, if anything.
fn judge(who: &Who, start: &Start, policy: &Policy) -> Result<Option<Request>> {
    let (line, mode) = (start.program.shown.join(" "), start.settings.mode);
    if mode > Mode::Ask {
        let message = format!("the person has new sessions start in mode {mode}, so agents can't spawn any; ask them");
        return Err(Error::new(Code::Denied, message));
    }
    consent::check_unmasked(&line)?;
    let is_free = Finding::of(&line, policy).verdict(mode, policy)?.is_some();
    (!is_free).then(|| consent::request(who, "start", line, false)).transpose()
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
pub fn launch(mut start: Start, line: &Line, output: Option<Output>, is_process: bool) -> Result<(Life, Begun)> {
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
    let doors = Doors::open(&home, &name, &id, &start.origin)?;
    let rules = config::rules(Path::new(&start.home))?;
    let (policy, masker) =
        (rules.policy(&name), if start.settings.mask { Masker::new(rules.masks) } else { Masker::least() });
    let spawner =
        if let Origin::Spawn { reader, .. } = &start.origin { Some(Who::Agent(reader.clone())) } else { None };
    let request = spawner.as_ref().map(|who| judge(who, &start, &policy)).transpose()?.flatten();
    let twins = match start.origin {
        Origin::Spawn { most, .. } => {
            let folder = start.program.folder.as_deref().unwrap_or_default().to_string_lossy().into();
            let command = start.program.shown.iter().map(|word| masker.command(word)).collect();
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
            Error::failed("make the recording", format_args!("{error}; mend that, or start without --record"))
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

    let root = if is_process && link.keeper().is_none() { std::process::id() } else { link.pid() };
    let held = request.is_some();
    let (recorder, tape) = cast.is_some().then(Recorder::new).unzip();
    let parts = Parts {
        name: name.clone(),
        id,
        link,
        home: &home,
        log: log.as_ref(),
        recorder,
        token,
        root,
        policy,
        masker,
        held,
    };
    let (session, orders) = Session::new(&start, parts);
    if is_hooked {
        session.arm_filter();
    }
    let session = Arc::new(session);
    if session.link.keeper().is_some() {
        nesting::look_for_inner(&session);
    }
    session.around.iter().filter(|_| start.settings.mode == Mode::Private).for_each(switches::hide_pane);
    let with_session = |name, work: Box<dyn FnOnce(&Session) + Send>| {
        let session = Arc::clone(&session);
        thread(name, move || work(&session))
    };
    let signalled = Arc::clone(&session);
    let on_signal = move |signal| {
        if matches!(signal, Signal::Quit(_)) {
            signalled.hang_up();
        }
    };
    let signals = is_process.then(|| signals::watch(on_signal)).transpose();
    // For good, since closing the pty at the end hangs up on this process too.
    std::mem::forget(signals.map_err(|error| Error::failed("watch for signals", error))?);
    if let Some(seat) = own_seat(&start.origin) {
        let settings = if let Origin::Wrap { tty, .. } = &start.origin { tty.clone() } else { None };
        session.order(Order::Terminal(seat, News::Joined(Outlet::new(outgoing, output).restoring(settings)), None));
        with_session("terminal", Box::new(move |session| terminal::listen(session, seat, incoming)))?;
    } else if let Origin::Serve(_) = start.origin {
        with_session("tether", Box::new(|session| follow_server(session, incoming)))?;
    }
    with_session("program", Box::new(follow_program))?;
    with_session("keyboard", Box::new(|session| session.keyboard.attend(session)))?;
    if session.link.serial().is_some() {
        let (sender, acts) = std::sync::mpsc::sync_channel(LINE_ACTS);
        let _ = session.line_acts.set(sender);
        with_session("line", Box::new(|session| switches::work_line(session, acts)))?;
    }
    let drawn = with_session("drawing", Box::new(drawing::draw))?;
    let writing = Arc::clone(&session);
    let logged = log.map(|log| thread("scribe", move || scribe::write(&writing, log))).transpose()?;
    let record = |(tape, cast)| {
        let size = start.size;
        with_session("recorder", Box::new(move |session| recorder::write(session, tape, cast, size)))
    };
    let recorded = tape.zip(cast).map(record).transpose()?;
    let pumping = Arc::clone(&session);
    let pumped = thread("pump", move || pump::run(&pumping, orders))?;
    if let Origin::Share { hook, .. } = start.origin {
        let herald = |session: &Session| {
            session.link.keeper().into_iter().for_each(|keeper| session.herald.attend(session, keeper))
        };
        with_session("herald", Box::new(herald))?;
        keeping::take_history(&session);
        hook.then(|| tokio::spawn(run::hook_soon(Arc::clone(&session))));
    }
    match (spawner, request) {
        (Some(who), Some(request)) => attempts::ask_to_start(&session, who, request)?,
        (Some(who), None) => {
            attempts::audit(&session, &who, &Act::Start(start.program.shown.join(" ")), false, "allowed", None)
        }
        (None, _) => {}
    }
    let leave_after = name.is_offered().then_some(start.settings.leave_after);
    let begun = Begun { name, address: doors.address(), twins, held, confined: is_process && process::is_confined() };
    Ok((Life { session, home, claims: (claim, offered), doors, pumped, drawn, logged, recorded, leave_after }, begun))
}

/// Tells the pump when the program stops and ends.
fn follow_program(session: &Session) {
    loop {
        match session.link.wait() {
            Change::Stopped { by_itself } => session.order(Order::Stopped { by_itself }),
            Change::Ended(exit_code) => {
                session.keyboard.with_gate(|gate| gate.end());
                return session.order(Order::End(End { exit_code }));
            }
        }
    }
}

/// Hangs up once `serve` has gone.
fn follow_server(session: &Session, mut line: Line) {
    let _ = line.read_exact(&mut [0]);
    session.hang_up();
}
