//! Starts a session: its name, its sockets, its log, its program and its threads.

use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::audience::{News, Outlet};
use super::doors::Doors;
use super::life::Life;
use super::pump::{self, Order};
use super::session::{Session, own_seat};
use super::{feed, scribe, terminal, thread};
use crate::link::{self, Change, Link};
use crate::model::{Code, End, Error, Result};
use crate::shell::startup::{self, Startup};
use crate::shell::{Nonce, Token};
use crate::store::{Claim, Ended, Home, Log, Spawned};
use crate::sys::pty::Setup;
use crate::sys::signals::{self, Signal};
use crate::sys::socket::Line;
use crate::sys::tty::Output;
use crate::wire::start::{Begun, Origin, Program, Start};

fn claim(home: &Home, Start { name, numbered, .. }: &Start) -> Result<Claim> {
    if *numbered {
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

/// All that can be refused comes before the command starts.
pub fn launch(mut start: Start, line: &Line, output: Option<Output>, is_process: bool) -> Result<(Life, Begun)> {
    let home = Home::open(Path::new(&start.home))?;
    let claim = claim(&home, &start)?;
    let name = claim.name().clone();
    let token = Token(RandomState::new().hash_one(std::process::id()) as u32);
    let id = format!("{:x}-{:x}", jiff::Timestamp::now().as_millisecond(), RandomState::new().hash_one(&name) as u16);
    let doors = Doors::open(&home, &name, &id, &start.origin)?;
    let twins = match start.origin {
        Origin::Spawn { most } => {
            let folder = start.program.folder.as_deref().unwrap_or_default().to_string_lossy().into();
            claim.count_as_spawned(&Spawned { command: start.program.shown.clone(), folder }, most)?
        }
        _ => Vec::new(),
    };
    let copy = || line.try_clone().map_err(|error| Error::failed("start the host", error));
    let (incoming, outgoing) = (copy()?, copy()?);
    let log = start.settings.log_max.map(|max| Log::create(&home, &name, max)).transpose()?;
    let is_hooked = start.settings.hook && hook(&home, &mut start.program, token);
    let settings = if let Origin::Wrap { tty, .. } = &start.origin { tty.as_ref() } else { None };
    let afresh = !matches!(start.origin, Origin::Wrap { .. });
    let link = match link::spawn(&name, &start.program, Setup { size: start.size, settings, leads: is_process, afresh })
    {
        Ok(link) => link,
        Err(error) => {
            log.into_iter().for_each(Log::discard);
            return Err(error);
        }
    };
    Ended::forget(&home, &name);

    let root = if is_process { std::process::id() } else { link.pid() };
    let (session, orders) =
        Session::new(name.clone(), id, &start, Box::new(link), log.as_ref().map(Log::view), token, root);
    if is_hooked {
        session.arm_filter();
    }
    let session = Arc::new(session);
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
        session.order(Order::Terminal(seat, News::Joined(Outlet::new(outgoing, output)), None));
        with_session("terminal", Box::new(move |session| terminal::listen(session, seat, incoming)))?;
    } else if let Origin::Serve(_) = start.origin {
        with_session("tether", Box::new(|session| follow_server(session, incoming)))?;
    }
    with_session("program", Box::new(follow_program))?;
    with_session("keyboard", Box::new(|session| session.keyboard.attend(session)))?;
    let drawn = with_session("feed", Box::new(feed::draw))?;
    let logged = log.map(|log| with_session("scribe", Box::new(|session| scribe::write(session, log)))).transpose()?;
    let pumping = Arc::clone(&session);
    let pumped = thread("pump", move || pump::run(&pumping, orders))?;
    let begun = Begun { name, address: doors.address(), twins };
    Ok((Life { session, home, claim, doors, pumped, drawn, logged }, begun))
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
