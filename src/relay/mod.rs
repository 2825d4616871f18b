//! `pairtty relay`: this machine's sessions, for a client at the other end of ssh. It is an agent like any other, and
//! remembers nothing, so a new one can take its place.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::{Mutex, mpsc};
use tokio::task::{AbortHandle, JoinSet};

use crate::client::{self, Client, Launcher, Session, Subscription, Target};
use crate::config::Settings;
use crate::model::{Code, Error, Result};
use crate::store::Home;
use crate::verbs::{self, Agent, Reader};
use crate::wire::relay::{self, Answer, Ask, Call, Hello};
use crate::wire::rpc::{Caller, Request};

/// Messages that may wait, in each direction.
const QUEUED: usize = 64;

fn value(result: impl Serialize) -> Result<Box<RawValue>> {
    to_raw_value(&result).map_err(|error| Error::failed("encode the answer", error))
}

/// Whether the person can answer requests from the client's machine. They can if its key could attach as well, which one
/// that sshd holds to a forced command can't.
fn carries_answers() -> bool {
    std::env::var_os("SSH_ORIGINAL_COMMAND").is_none()
}

/// Only what the tools do is passed on, and the person's answers to their requests.
async fn call(mut session: Session, request: Request) -> Result<Box<RawValue>> {
    match request {
        Request::Input { input, timeout_ms, reader, seen, intent } => {
            value(session.input(input, seen, Caller { reader, timeout_ms, intent }).await?)
        }
        Request::Arm(arm) => value(session.arm(arm).await?),
        Request::Wait(wait) => value(session.wait(wait).await?),
        Request::Read(read) => value(session.read(read).await?),
        Request::Screen => value(session.screen().await?),
        Request::StyledScreen => value(session.styled_screen().await?),
        Request::Status => value(session.status().await?),
        Request::Run(run) => value(session.run(run).await?),
        Request::Follow(follow) => value(session.follow(follow).await?),
        Request::File(call) if !call.op.is_copy() => value(session.file(call).await?),
        Request::FollowFile { job, timeout_ms } => value(session.follow_file(job, timeout_ms).await?),
        Request::Resize { cols, rows, caller } => value(session.resize(cols, rows, caller).await?),
        Request::Signal { signal, pid, caller } => value(session.signal(&signal, pid, caller).await?),
        Request::Close { grace_ms, caller } => value(session.close(grace_ms, caller).await?.0),
        Request::Await(caller) => value(session.carry_on(caller).await?),
        Request::Talk(talk) => value(session.talk(talk).await?),
        Request::Listen(listen) => value(session.listen(listen).await?),
        Request::Interrupt => value(session.interrupt().await?),
        Request::Unseen if carries_answers() => value(session.unseen().await?),
        Request::Decide(decision) if carries_answers() => value(session.decide(decision).await?),
        _ => Err(Error::new(Code::Unsupported, "a relay doesn't pass that call on")),
    }
}

async fn answer(
    agent: &Agent,
    news: &Mutex<Option<Subscription>>,
    ask: Value,
    latest_message: &Arc<AtomicU64>,
) -> Result<Box<RawValue>> {
    let unknown = |error| {
        let version = env!("CARGO_PKG_VERSION");
        Error::new(Code::Unsupported, format!("pairtty {version} doesn't know that call ({error}); upgrade it"))
    };
    let client = agent.client();
    match serde_json::from_value(ask).map_err(unknown)? {
        Ask::Ping | Ask::Cancel => value(()),
        Ask::List => value(client.list().await),
        Ask::Names => value(client.live_names().await),
        Ask::History(query) => value(client.history(&query).await?),
        Ask::Past { like, most } => value(client.past_sessions(&like, most).await?.0),
        Ask::Open(name) => {
            client.open(&Target::Name(name)).await.and_then(|session| value((session.name(), session.id())))
        }
        Ask::Call { name, id, mut request, sent_us } => {
            // The two machines' clocks may differ.
            if let Some(made_us) = request.intent_mut().and_then(|intent| intent.made_us.as_mut()) {
                *made_us = jiff::Timestamp::now().as_microsecond().saturating_sub(sent_us.saturating_sub(*made_us));
            }
            match client.open(&Target::Name(name)).await? {
                mut session if session.id() == id => {
                    session.note_messages_in(latest_message);
                    call(session, *request).await
                }
                _ => Err(Error::new(Code::Ended, "the session has ended, and a new one has its name; read that one")),
            }
        }
        Ask::News => match &mut *news.lock().await {
            Some(subscription) => value(subscription.next().await?),
            none => value(none.insert(client.subscribe()?).next().await?),
        },
        Ask::Spawn { arguments, reader, mode, intent } => {
            value(verbs::spawn_for(agent, arguments, &reader, mode, intent).await?)
        }
    }
}

/// Serves on stdin and stdout, until stdin ends.
pub fn serve(mut settings: Settings) -> Result<()> {
    // Only the machines that the client's own user has named can be reached.
    settings.remote.hosts.clear();
    let client = Client::new(Home::open(&settings.home)?);
    let agent = Arc::new(Agent::new(client, Launcher::Itself, settings.no_looser_than_file()?, Reader::Process));
    let ((received, mut incoming), (outgoing, mut to_write)) =
        (mpsc::channel(QUEUED), mpsc::channel::<Vec<u8>>(QUEUED));
    let read = move || {
        while relay::read_line(&mut io::stdin().lock()).is_ok_and(|line| received.blocking_send(line).is_ok()) {}
    };
    let write = move || {
        // The login's start-up files may have left a line open.
        let hello = [
            b"\n".to_vec(),
            relay::line(&Hello { pairtty_relay: crate::wire::REVISION, version: env!("CARGO_PKG_VERSION").into() }),
        ];
        hello
            .into_iter()
            .chain(std::iter::from_fn(|| to_write.blocking_recv()))
            .try_for_each(|line| io::stdout().write_all(&line))
    };
    let threads = std::thread::Builder::new().spawn(read).and_then(|_| std::thread::Builder::new().spawn(write));
    threads.map_err(|error| Error::failed("start the relay", error))?;
    client::block_on(async {
        let (mut calls, mut handles) = (JoinSet::new(), HashMap::<u64, AbortHandle>::new());
        let news = Arc::new(Mutex::new(None));
        loop {
            let line = tokio::select! {
                Some(done) = calls.join_next() => {
                    done.into_iter().for_each(|id| drop(handles.remove(&id)));
                    continue;
                }
                line = incoming.recv() => line,
            };
            let Some(line) = line else { return Ok(()) };
            let by_hand = |_| Error::bad_argument("a relay is started by pairtty itself; use --remote HOST");
            let Call::<Value> { id, ask } = serde_json::from_slice(&line).map_err(by_hand)?;
            if ask == "cancel" {
                handles.remove(&id).iter().for_each(AbortHandle::abort);
                continue;
            }
            let (agent, news, outgoing) = (Arc::clone(&agent), Arc::clone(&news), outgoing.clone());
            let handle = calls.spawn(async move {
                let latest = Arc::default();
                let outcome = answer(&agent, &news, ask, &latest).await;
                let latest_message = latest.load(Ordering::Relaxed);
                let _ = outgoing.send(relay::line(&Answer { id, outcome, latest_message })).await;
                id
            });
            handles.insert(id, handle);
        }
    })
}
