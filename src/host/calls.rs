//! Answers the calls on one connection.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::session::Session;
use super::{run, status, typing, waiting};
use crate::model::{Error, Excerpt, LineNo, Result, Who};
use crate::store;
use crate::sys::socket::Stream;
use crate::wire::rpc::{Channel, Hello, PROTOCOL, Request};

/// Serves `stream` until the client closes it, which drops the call that is under way.
pub async fn serve(session: Arc<Session>, stream: Stream) -> io::Result<()> {
    let mut channel = Channel::new(stream);
    channel.greet(Hello { protocol: PROTOCOL, id: session.id.clone(), pid: std::process::id() }).await?;
    loop {
        let (id, request) = channel.next_call().await?;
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
        Request::Screen => {
            value(Excerpt { state: Some(session.state()), ..session.record.snapshot(None).screen_excerpt() })
        }
        Request::Read(read) => {
            // Taken before the text, so that all that came before them is in it.
            let (report, state) = (waiting::own_end(session, read.own.as_ref()), Some(session.state()));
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
