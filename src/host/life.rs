//! Takes calls for as long as a session lives, and stores what is left of it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::doors::Doors;
use super::recorder::Happening;
use super::session::{Owner, Session};
use super::{calls, keeping, status};
use crate::link::Keeper;
use crate::model::{Code, End, Error};
use crate::store::{Claim, Ended, Entry, Home};
use crate::sys::process::Identity;

/// How long the end waits for a pump that is stuck on the terminal, and, at least, for the emulator and the disk.
const STUCK: Duration = Duration::from_millis(700);
const FLUSH: Duration = Duration::from_secs(2);

/// How long calls that are under way get to collect the end.
const LINGER: Duration = Duration::from_millis(250);

/// How long a host that leaves when unused waits, at least, for the client that has started it.
const FIRST_CALL: Duration = Duration::from_secs(30);

/// The pause after a failure to accept, such as a lack of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// How many connections to a port may be waiting to give the token.
const STRANGERS: usize = 32;

/// A session that has started.
pub struct Life {
    pub session: Arc<Session>,
    pub home: Home,
    /// On its name, and on the one by which its terminal is offered.
    pub claims: (Claim, Option<Claim>),
    pub doors: Doors,
    pub pumped: oneshot::Receiver<End>,
    pub drawn: oneshot::Receiver<()>,
    pub logged: Option<oneshot::Receiver<()>>,
    pub recorded: Option<oneshot::Receiver<()>>,
    /// For a host that nobody asked for by name: how long it stays without a client.
    pub leave_after: Option<Duration>,
}

impl Life {
    pub async fn live(self) -> End {
        let Self { session, home, claims, doors, pumped, mut drawn, logged, recorded, leave_after } = self;
        let flush = FLUSH.max(session.feed.patience);
        let (mut calls, strangers) = (JoinSet::new(), Arc::new(Semaphore::new(STRANGERS)));
        let life = async {
            let stuck = async {
                session.hung_up.notified().await;
                sleep(STUCK).await;
            };
            let end = tokio::select! {
                Ok(end) = pumped => end,
                () = stuck => End { exit_code: None },
            };
            session.keyboard.with_gate(|gate| gate.end());
            session.keyboard.close();
            session.desk.withdraw(None, Error::new(Code::Ended, "the session ended before the person answered"));
            session.herald.close();
            session.link.keeper().into_iter().for_each(Keeper::leave);
            session.feed.close();
            if timeout(flush, &mut drawn).await.is_err() {
                session.feed.cut_short();
                // The slice that is being drawn holds the lock, and the gap comes after it.
                drop(session.record.lock());
                let _ = timeout(flush, drawn).await;
            }
            session.record.close();
            session.recorder.iter().for_each(|recorder| recorder.add(Happening::End));
            for written in [logged, recorded].into_iter().flatten() {
                let _ = timeout(flush, written).await;
            }
            session.record.end(end);
            // With the disk full there is no record, and agents are told that the session is gone.
            let commands = status::commands(&session).await.unwrap_or_default();
            let left = if session.owner == Owner::Agent { session.link.processes() } else { Vec::new() };
            let left = left.iter().filter_map(|process| Identity::of(process.pid)).collect();
            let _ = Ended::new(session.info(), commands, left, session.record.remains()).save(&home);
            drop(session.closing.lock().await);
            end
        };
        tokio::pin!(life);
        let mut patience = FIRST_CALL;
        let end = loop {
            tokio::select! {
                end = &mut life => break end,
                Some(_) = calls.join_next() => patience = Duration::ZERO,
                () = sleep(leave_after.unwrap_or_default().max(patience)), if leave_after.is_some() && calls.is_empty() => {
                    let is_as_found = keeping::follow_mode(&session).is_ok() && session.link.keeper().is_some_and(Keeper::has_first_mode);
                    if is_as_found && !session.presence.is_shown() && session.desk.open().is_none() {
                        session.hang_up();
                    }
                }
                accepted = doors.accept() => match accepted {
                    Ok((stream, None)) => drop(calls.spawn(calls::serve(Arc::clone(&session), stream, None))),
                    Ok((stream, Some(token))) => {
                        if let Ok(place) = Arc::clone(&strangers).try_acquire_owned() {
                            calls.spawn(calls::serve(Arc::clone(&session), stream, Some((token, place))));
                        }
                    }
                    Err(_) => sleep(ACCEPT_PAUSE).await,
                },
            }
        };
        // A socket that is there and refuses would make clients take this host for stuck, not for ended.
        [&claims.0].into_iter().chain(&claims.1).for_each(Claim::remove_traces);
        drop((doors, claims));
        session.gone.send_replace(true);
        let _ = timeout(LINGER, async { while calls.join_next().await.is_some() {} }).await;
        calls.shutdown().await;
        let _ = timeout(flush, session.audit.close(Entry { exit_code: end.exit_code, ..Entry::now("end") })).await;
        end
    }
}
