//! Answers the calls on one connection.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::act::Act;
use super::audience::Notice;
use super::pump::Order;
use super::session::Session;
use super::{attempts, control, joining, keeping, nesting, overview, password, place, run, status, switches, waiting};
use crate::gate::Inner;
use crate::model::limits::GRACE_MS;
use crate::model::{Arm, Done, Error, Excerpt, LineAct, LineNo, Result, Run, Select, Started, Ties, Typed, Who};
use crate::store;
use crate::sys::socket::Stream;
use crate::wire::REVISION;
use crate::wire::rpc::{Caller, Channel, Hello, PROTOCOL, Request};

/// How long a connection to a port gets to give the token.
const STRANGER: Duration = Duration::from_secs(5);

/// Serves `stream` until the client closes it, which drops the call that is under way. At a port it must
/// first give a token, and holds one of a few places until it has.
pub async fn serve(
    session: Arc<Session>,
    stream: Stream,
    token: Option<(Arc<str>, OwnedSemaphorePermit)>,
) -> io::Result<()> {
    let (mut channel, mut gone, pid) = (Channel::new(stream), session.gone.subscribe(), std::process::id());
    let root = Some(session.root).filter(|&root| root != pid);
    let hello = Hello { protocol: PROTOCOL, revision: Some(REVISION), id: session.id.clone(), pid, name: session.name.clone(), root };
    match token {
        Some((token, _place)) => {
            if !timeout(STRANGER, channel.challenge(&token, hello)).await?? {
                return Ok(());
            }
        }
        None => channel.greet(hello).await?,
    }
    // A run may end the session before the call that follows it has come.
    let mut has_run = false;
    loop {
        let (id, request) = tokio::select! {
            biased;
            call = channel.next_call() => call?,
            _ = gone.wait_for(|&gone| gone), if !has_run => return Ok(()),
        };
        has_run = matches!(request, Request::Run(_) | Request::Await(_));
        if let Request::Attach { read_only } = request {
            match joining::admit(&session, &channel, read_only) {
                Ok(seat) => {
                    let joined = channel.answer(id, value(session.size())).await;
                    let joined = joined.and_then(|()| joining::join(&session, channel, seat));
                    return joined.inspect_err(|_| session.presence.vacate(seat));
                }
                Err(error) => channel.answer(id, Err(error)).await?,
            }
            continue;
        }
        if let Request::Nest { name, has_keys } = request {
            let inner = Inner { pid: channel.peer().unwrap_or_default(), name: Some(name), has_keys };
            return nesting::serve(&session, channel, id, inner).await;
        }
        if matches!(request, Request::Overview { .. } | Request::Answer(_) | Request::SetMode { .. })
            && let Err(error) = joining::check_is_person(&session, channel.peer(), "watch over")
        {
            channel.answer(id, Err(error)).await?;
            continue;
        }
        tokio::select! {
            biased;
            () = channel.closed() => return Ok(()),
            outcome = answer(&session, request) => channel.answer(id, outcome).await?,
        }
    }
}

async fn answer(session: &Arc<Session>, request: Request) -> Result<Box<RawValue>> {
    match request {
        Request::Release => return value(control::release(session).await?),
        Request::Panes => return value(keeping::panes(session)?),
        Request::Overview { commands, answers } => {
            keeping::follow_mode(session)?;
            return value(overview::overview(session, commands, answers).await?);
        }
        Request::Answer(verdict) => return value(overview::answer(session, verdict)?),
        Request::SetMode { mode } => return value(overview::set_mode(session, mode)?),
        // A listing and a change of mode are no cause to disturb the person's clipboard.
        Request::Info | Request::Tighten { .. } if session.link.polled().is_some() => {}
        _ => keeping::catch_up(session).await?,
    }
    session.feed.caught_up().await;
    place::forget_ended_shells(session);
    let ties = match &request {
        Request::Input { seen, .. } => Ties { believed: None, seen: seen.clone() },
        Request::Run(Run { ties, .. }) | Request::Arm(Arm { ties, .. }) => ties.clone(),
        _ => Ties::default(),
    };
    let (act, Caller { reader, timeout_ms }) = match request {
        Request::Input { input, timeout_ms, reader, .. } => (Act::Input(input), Caller { reader, timeout_ms }),
        Request::Run(run) => (Act::Run(run.clone()), Caller { reader: run.reader, timeout_ms: run.timeout_ms }),
        Request::Resize { cols, rows, caller } => (Act::Resize { cols, rows }, caller),
        Request::Arm(arm) => (Act::Arm(arm.clone()), Caller { reader: arm.reader, timeout_ms: arm.timeout_ms }),
        Request::Signal { pid: Some(_), .. } if session.link.serial().is_some() => {
            return Err(Error::bad_argument("no process beyond a serial line can be signalled; leave pid out"));
        }
        Request::Signal { signal, caller, .. } if session.link.serial().is_some() => {
            (Act::Line(signal.trim().to_ascii_uppercase(), LineAct::named(&signal)?), caller)
        }
        Request::Signal { signal, pid, caller } => (Act::Signal { signal, pid }, caller),
        Request::Close { grace_ms, caller } => {
            (Act::Close(Duration::from_millis(grace_ms.unwrap_or(GRACE_MS))), caller)
        }
        Request::Destroy(caller) => (Act::Destroy, caller),
        Request::Clear(caller) => (Act::Clear, caller),
        Request::Await(Caller { reader, timeout_ms }) => {
            return value(attempts::carry_on(session, &Who::Agent(reader), deadline(timeout_ms)).await?);
        }
        Request::Tighten { mode } => {
            return value(switches::switch(session, "pairtty mode", |gate| gate.tighten(mode))?);
        }
        Request::Info => return value(session.info()),
        request => return unless_private(session, look(session, request)).await?,
    };
    let wanted = if let Act::Run(run) = &act { run.result } else { None };
    let done = attempts::submit(session, Who::Agent(reader.clone()), act, ties, deadline(timeout_ms)).await;
    let unaudited = session.audit.failure().await;
    if let Some(cause) = &unaudited {
        let text = format!("pairtty {}: an agent has acted, and the audit can't be written: {cause}", session.name);
        session.order(Order::Notice(Notice::new(text)));
    }
    match done? {
        Done::Input(typed) => {
            let typed = Typed { unaudited: unaudited.is_some(), ..typed };
            if typed.echo.as_ref().is_none_or(|echo| echo.enter) && !session.agent_passwords {
                tokio::spawn(password::watch(Arc::clone(session)));
            }
            value(typed)
        }
        Done::Run(mut started) => {
            if let (Started::Typed { id, result, .. }, Some(wanted)) = (&mut started, wanted) {
                let prompt = unless_private(session, run::prompt_result(session, reader, *id, wanted)).await;
                *result = prompt.ok().flatten().map(Box::new);
            }
            value(started)
        }
        Done::Resize(size) => value(size),
        Done::Signal(signalled) => value(signalled),
        Done::Close(end) => value(end),
        done => value(done),
    }
}

/// Gives `reading` up as soon as the session is private.
async fn unless_private<T>(session: &Session, reading: impl Future<Output = T>) -> Result<T> {
    let mut private = session.private.subscribe();
    tokio::select! {
        biased;
        true = async { private.wait_for(|&private| private).await.is_ok() } => Err(session.keyboard.with_gate(|gate| gate.hidden())),
        seen = reading => Ok(seen),
    }
}

async fn look(session: &Arc<Session>, request: Request) -> Result<Box<RawValue>> {
    match request {
        Request::Status => value(status::status(session).await?),
        Request::Follow(request) => value(run::follow(session, request).await?),
        Request::Wait(wait) => value(waiting::wait(session, wait).await?),
        Request::Screen => {
            let here = Some(place::now(session));
            let unaudited = session.audit.failure().await.is_some();
            let ours = Excerpt { here, unaudited, ..session.record.snapshot(None).screen_excerpt() };
            value(Excerpt { state: Some(session.state()), screen: keeping::screen(session).or(ours.screen), ..ours })
        }
        Request::Read(read) => {
            // Taken before the text, so that all that came before them is in it.
            let report = waiting::own_end(session, read.own.as_ref());
            let state = (!matches!(read.select, Select::Range { .. })).then(|| session.state());
            let here = (state.is_some() && read.filter.is_none()).then(|| place::now(session));
            let snapshot = session.record.snapshot(Some(LineNo::FIRST));
            let armed = read.own.as_ref().map(|own| session.armory.collect(&own.reader)).unwrap_or_default();
            let is_for_news = matches!(read.select, Select::Since(_)) && session.link.polled().is_some();
            let excerpt = aside(deadline(read.timeout_ms), move |give_up| store::excerpt(&snapshot, &read, give_up));
            let excerpt = excerpt.await??;
            match session.link.trouble().filter(|_| is_for_news && excerpt.lines.is_none() && excerpt.end.is_none()) {
                Some(trouble) => Err(trouble),
                None => {
                    let unaudited = session.audit.failure().await.is_some();
                    value(Excerpt { report, state, here, armed, unaudited, ..excerpt })
                }
            }
        }
        _ => Err(Error::failed("answer", "this call doesn't look")),
    }
}

fn value(result: impl Serialize) -> Result<Box<RawValue>> {
    to_raw_value(&result).map_err(|error| Error::failed("encode the answer", error))
}

/// The moment `ms` from now, or a year from now if that is sooner.
pub fn deadline(ms: u64) -> Instant {
    Instant::now() + Duration::from_millis(ms).min(Duration::from_secs(365 * 24 * 3600))
}

/// Runs `work` off the runtime's thread. It is given a test that says to give up, once `deadline`
/// has passed or the call has been dropped.
pub async fn aside<T: Send + 'static>(
    deadline: Instant,
    work: impl FnOnce(&dyn Fn() -> bool) -> T + Send + 'static,
) -> Result<T> {
    let wanted = Arc::new(());
    let caller = Arc::downgrade(&wanted);
    let done = tokio::task::spawn_blocking(move || work(&|| caller.strong_count() == 0 || Instant::now() > deadline));
    done.await.map_err(|error| Error::failed("read the transcript", error))
}
