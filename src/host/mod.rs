//! One session: its pump, its waits and its terminal.
//!
//! ```text
//!  terminal ──► keyboard ──► link ──► pump ──► the person's terminal
//!                  ▲                    └──► feed ──► record ──► scribe ──► log
//!  calls ──► typing, run ──► turn                       └──► activity, situation ──► waiting, status
//! ```
//!
//! `terminal`, `keyboard`, `pump`, `feed` and `scribe` each have a thread, so that nothing on the
//! agents' side (`calls` and what it calls, on one runtime) is ever in the person's way.

mod activity;
mod calls;
mod curtain;
mod feed;
mod keyboard;
mod lookout;
mod notice;
mod pump;
mod record;
mod run;
mod scribe;
mod session;
mod situation;
mod status;
mod terminal;
mod turn;
mod typing;
mod waiting;

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::link::{self, Change};
use crate::model::{Code, End, Error, Name, Result};
use crate::shell::startup::{self, Launch, Startup};
use crate::shell::{Kind, Nonce, Token};
use crate::store::{Claim, Ended, Home, Log};
use crate::sys;
use crate::sys::signals::Signal;
use crate::sys::socket::{Line, Listener};
use crate::wire::frames::{self, Frame, Start, ToHost, ToTerminal};
use pump::Order;
use session::Session;

/// Searches and reads that can run at once.
const WORKERS: usize = 16;

/// How long the end waits for a pump that is stuck on the terminal, and for the emulator and the disk.
const STUCK: Duration = Duration::from_millis(700);
const FLUSH: Duration = Duration::from_secs(2);

/// How long calls that are under way get to collect the end.
const LINGER: Duration = Duration::from_millis(250);

/// The pause after a failure to accept, such as a lack of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Locks, even after a panic: the person's terminal must go on.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on a thread, whose result can be awaited.
fn thread<T: Send + 'static>(name: &str, work: impl FnOnce() -> T + Send + 'static) -> Result<oneshot::Receiver<T>> {
    let (done, result) = oneshot::channel();
    let spawned = std::thread::Builder::new().name(name.into()).spawn(move || done.send(work()).is_ok());
    spawned.map(|_| result).map_err(|error| Error::failed("start a thread", error))
}

/// Is the host of the session that the process which started this one describes.
pub fn run() -> Result<()> {
    let by_hand = |_| Error::bad_argument("a host is started by pairtty itself; use `pairtty wrap`");
    let inherited = sys::process::Inherited::take();
    let line = sys::process::line_from_starter().map_err(by_hand)?;
    let Frame::Message(ToHost::Start(start)) = frames::read(&line).map_err(by_hand)? else {
        return Err(by_hand(std::io::ErrorKind::InvalidData.into()));
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(WORKERS).build();
    let runtime = runtime.map_err(|error| Error::failed("start the host", error))?;
    runtime.block_on(async {
        let host = Host::start(*start, &line);
        drop(inherited);
        sys::process::leave_folder();
        let started = host.as_ref().map(|host| host.claim.name().clone()).map_err(Error::clone);
        // If the terminal has gone already, its thread finds that out and hangs up.
        let _ = frames::write_message(&line, &ToTerminal::Started(started));
        if let Ok(host) = host {
            host.serve().await;
        }
    });
    runtime.shutdown_background();
    Ok(())
}

struct Host {
    session: Arc<Session>,
    home: Home,
    claim: Claim,
    listener: Listener,
    pumped: oneshot::Receiver<End>,
    drawn: oneshot::Receiver<()>,
    logged: Option<oneshot::Receiver<()>>,
}

fn claim(home: &Home, start: &Start) -> Result<Claim> {
    let Some(name) = &start.name else { return home.claim_like(&Name::for_command(&session::words(&start.command))) };
    let taken =
        || Error::new(Code::NameTaken, format!("a session named {name} is running; choose another name with -n"));
    home.claim(name)?.ok_or_else(taken)
}

/// How to start the command hooked, if it is a shell for which that is possible and allowed.
fn hooked_launch(home: &Home, start: &Start, token: Token) -> Option<Launch> {
    let is_shell = start.settings.hook && Kind::interactive(&session::words(&start.command)).is_some();
    let folder = is_shell.then(|| home.startup_files(&startup::FILES, startup::FILE_TEXT).ok())??;
    let environment = &|name: &str| std::env::var_os(name);
    Startup { nonce: Nonce { token, serial: 0 }, folder: &folder, environment }.launch(&start.command)
}

impl Host {
    /// All that can be refused comes before the command starts.
    fn start(start: Start, line: &Line) -> Result<Self> {
        let home = Home::open(Path::new(&start.home))?;
        let claim = claim(&home, &start)?;
        let name = claim.name();
        let socket = home.socket(name);
        let listener = Listener::bind(&socket)
            .map_err(|error| Error::failed(format_args!("listen on {}", socket.display()), error))?;
        let copy = || line.try_clone().map_err(|error| Error::failed("start the host", error));
        let (incoming, outgoing) = (copy()?, copy()?);
        let log = start.settings.log_max.map(|max| Log::create(&home, name, max)).transpose()?;
        let token = Token(RandomState::new().hash_one(std::process::id()) as u32);
        let hooked = hooked_launch(&home, &start, token);
        let is_hooked = hooked.is_some();
        let launch = hooked.unwrap_or_else(|| Launch { words: start.command.clone(), variables: Vec::new() });
        let link = match link::spawn(name, launch, start.size, start.tty.as_ref()) {
            Ok(link) => link,
            Err(error) => {
                log.into_iter().for_each(Log::discard);
                return Err(error);
            }
        };
        Ended::forget(&home, name);

        let (session, orders) = Session::new(name.clone(), &start, Box::new(link), log.as_ref().map(Log::view), token);
        if is_hooked {
            session.arm_filter();
        }
        let session = Arc::new(session);
        let with_session = |name, work: Box<dyn FnOnce(&Session) + Send>| {
            let session = Arc::clone(&session);
            thread(name, move || work(&session))
        };
        let signalled = Arc::clone(&session);
        let signals = sys::signals::watch(move |signal| {
            if matches!(signal, Signal::Quit(_)) {
                signalled.hang_up();
            }
        });
        signals.map_err(|error| Error::failed("watch for signals", error))?;
        with_session("program", Box::new(follow_program))?;
        with_session("keyboard", Box::new(|session| session.keyboard.attend(session)))?;
        with_session("terminal", Box::new(|session| terminal::listen(session, incoming)))?;
        let drawn = with_session("feed", Box::new(feed::draw))?;
        let logged =
            log.map(|log| with_session("scribe", Box::new(|session| scribe::write(session, log)))).transpose()?;
        let pumping = Arc::clone(&session);
        let pumped = thread("pump", move || pump::run(&pumping, orders, outgoing))?;
        Ok(Self { session, home, claim, listener, pumped, drawn, logged })
    }

    async fn serve(self) {
        let Self { session, home, claim, listener, pumped, drawn, logged } = self;
        let mut calls = JoinSet::new();
        let life = async {
            let stuck = async {
                session.hung_up.notified().await;
                tokio::time::sleep(STUCK).await;
            };
            let end = tokio::select! {
                Ok(end) = pumped => end,
                () = stuck => End { exit_code: None },
            };
            session.keyboard.with_gate(|gate| gate.end());
            session.feed.close();
            let _ = timeout(FLUSH, drawn).await;
            session.record.close();
            if let Some(logged) = logged {
                let _ = timeout(FLUSH, logged).await;
            }
            session.record.end(end);
            // With the disk full there is no record, and agents are told that the session is gone.
            let commands = status::status(&session).await.map(|status| status.commands).unwrap_or_default();
            let _ = Ended::new(session.info(), commands, session.record.remains()).save(&home);
        };
        tokio::pin!(life);
        loop {
            tokio::select! {
                () = &mut life => break,
                Some(_) = calls.join_next() => {}
                stream = listener.accept() => match stream {
                    Ok(stream) => drop(calls.spawn(calls::serve(Arc::clone(&session), stream))),
                    Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
                },
            }
        }
        drop((claim, listener));
        let _ = timeout(LINGER, async { while calls.join_next().await.is_some() {} }).await;
    }
}

/// Tells the pump when the program stops and ends.
fn follow_program(session: &Session) {
    loop {
        match session.link.wait() {
            Change::Stopped => session.order(Order::Release { stopped: true }),
            Change::Ended(exit_code) => {
                session.keyboard.with_gate(|gate| gate.end());
                return session.order(Order::End(End { exit_code }));
            }
        }
    }
}
