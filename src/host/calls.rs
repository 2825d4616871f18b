//! Answers the calls on one connection.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::session::Session;
use super::{control, joining, run, status, typing, waiting};
use crate::model::{Error, Excerpt, LineNo, Result, Select, Who};
use crate::store;
use crate::sys::socket::Stream;
use crate::wire::rpc::{Channel, Hello, PROTOCOL, Request};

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
    let hello = Hello { protocol: PROTOCOL, id: session.id.clone(), pid, name: Some(session.name.clone()), root };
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
        has_run = matches!(request, Request::Run(_));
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
        tokio::select! {
            biased;
            () = channel.closed() => return Ok(()),
            outcome = answer(&session, request) => channel.answer(id, outcome).await?,
        }
    }
}

async fn answer(session: &Arc<Session>, request: Request) -> Result<Box<RawValue>> {
    session.feed.caught_up().await;
    match request {
        Request::Info => value(session.info()),
        Request::Status => value(status::status(session).await?),
        Request::Input { input, timeout_ms, reader } => {
            value(typing::type_in(session, Who::Agent(reader), &input, deadline(timeout_ms)).await?)
        }
        Request::Run(request) => value(run::start(session, request).await?),
        Request::Follow(request) => value(run::follow(session, request).await?),
        Request::Wait(wait) => value(waiting::wait(session, wait).await?),
        Request::Resize { cols, rows } => value(control::resize(session, cols, rows).await?),
        Request::Signal { signal, pid } => value(control::signal(session, &signal, pid)?),
        Request::Close => value(control::close(session).await?),
        Request::Attach { .. } => Err(Error::failed("attach", "the connection is in use")),
        Request::Screen => {
            value(Excerpt { state: Some(session.state()), ..session.record.snapshot(None).screen_excerpt() })
        }
        Request::Read(read) => {
            // Taken before the text, so that all that came before them is in it.
            let report = waiting::own_end(session, read.own.as_ref());
            let state = (!matches!(read.select, Select::Range { .. })).then(|| session.state());
            let snapshot = session.record.snapshot(Some(LineNo::FIRST));
            let excerpt = aside(deadline(read.timeout_ms), move |give_up| store::excerpt(&snapshot, &read, give_up));
            value(Excerpt { report, state, ..excerpt.await?? })
        }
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
