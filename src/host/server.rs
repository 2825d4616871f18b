//! Takes calls for as long as a session lives, and stores what is left of it.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{sleep, timeout};

use super::listeners::Listeners;
use super::shared::Host;
use super::sharing::Unshared;
use super::sinks::recorder::CastEvent;
use super::storage::Writers;
use super::talk::{calls as talk, news};
use super::{calls, modes, retention, status};
use crate::link::ExternalTerminal;
use crate::model::{Code, End, Error, Message, timers};
use crate::session::{Owner, Session, commands};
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
const UNAUTHENTICATED: usize = 32;

/// A session that has started.
pub struct HostServer {
    pub host: Arc<Host>,
    pub session: Rc<Session>,
    pub home: Home,
    /// On its first name, and on the one by which its terminal is offered, or has been shared after a standby.
    pub claims: (Claim, Option<Claim>),
    pub listeners: Listeners,
    pub pumped: oneshot::Receiver<End>,
    pub drawn: JoinHandle<()>,
    pub writers: Writers,
    /// There for a terminal on standby.
    pub unshared: Option<Unshared>,
    pub pruned: Option<oneshot::Receiver<()>>,
    pub watched: Option<JoinHandle<()>>,
    /// For a host that nobody asked for by name: how long it stays without a client.
    pub leave_after: Option<Duration>,
}

impl HostServer {
    pub async fn run(self) -> End {
        let Self {
            host,
            session,
            home,
            mut claims,
            mut listeners,
            pumped,
            mut drawn,
            writers,
            mut unshared,
            mut pruned,
            watched,
            leave_after,
        } = self;
        let writers = Cell::new(writers);
        let flush = FLUSH.max(host.events.max_wait);
        let (mut calls, unauthenticated) = (JoinSet::new(), Arc::new(Semaphore::new(UNAUTHENTICATED)));
        let running = async {
            let stuck = async {
                host.hung_up.notified().await;
                sleep(STUCK).await;
            };
            let end = tokio::select! {
                Ok(end) = pumped => end,
                () = stuck => End { exit_code: None },
            };
            host.keyboard.with_gate(|gate| gate.end());
            host.open_request.withdraw_own(Error::new(Code::Ended, "the session ended before the person answered"));
            host.external_notices.close();
            host.with_link(|host| (host.keyboard.close(), host.link.external().map(ExternalTerminal::leave))).await;
            host.events.close();
            if timeout(flush, &mut drawn).await.is_err() {
                host.events.cut_short();
                let _ = timeout(flush, drawn).await;
            }
            session.record_end(end);
            session.close_log();
            host.recorder.get().iter().for_each(|recorder| recorder.add(CastEvent::End));
            let Writers { logged, recorded } = writers.take();
            if let Some(logged) = logged {
                let _ = timeout(flush, logged).await;
            }
            if let Some(recorded) = recorded {
                let _ = timeout(flush, recorded).await;
            }
            host.end.get_or_init(|| end);
            session.end(end);
            if host.standby.is_on() {
                return end;
            }
            // A transfer has its draft to remove, and its caller to answer.
            while let Some(job) = host.jobs.going()
                && timeout(timers::TRANSFER_STOP, job.finished()).await.is_ok()
            {}
            // With the disk full there is no record, and agents are told that the session is gone.
            let latest = commands(&session).await.unwrap_or_default();
            let left = if host.owner == Owner::Agent { host.link.processes() } else { Vec::new() };
            let left = left.iter().filter_map(|process| Identity::of(process.pid)).collect();
            talk::send_written(&host, &session).await;
            let messages = host.conversation.messages(Message::is_persons);
            let ended = Ended::new(status::info(&host, &session), latest, left, session.remains());
            let _ = ended.with_messages(messages).save(&home);
            drop(host.closing.lock().await);
            end
        };
        tokio::pin!(running);
        let mut max_wait = FIRST_CALL;
        let end = loop {
            tokio::select! {
                end = &mut running => break end,
                Some(_) = calls.join_next() => max_wait = Duration::ZERO,
                () = sleep(leave_after.unwrap_or_default().max(max_wait)), if leave_after.is_some() && calls.is_empty() => {
                    let is_as_found = host.with_link(modes::follow_mode).await.is_ok() && host.link.external().is_some_and(ExternalTerminal::has_first_mode);
                    if is_as_found && !host.presence.is_shown() && host.open_request.own().is_none() && host.jobs.going().is_none() {
                        host.hang_up();
                    }
                }
                () = host.standby.asked() => {
                    // Once the keyboard has ended, the writers are about to be closed.
                    let is_open = host.keyboard.with_gate(|gate| !gate.has_ended());
                    match unshared.as_ref().filter(|_| is_open).map(|it| it.share(&home, &host, &session, &mut listeners)) {
                        Some(Ok((claim, started))) => {
                            (unshared, claims.1) = (None, Some(claim));
                            writers.set(started);
                            pruned = retention::prune(&host, &home);
                        }
                        Some(Err(error)) => host.orders.notice(format!("pairtty: not shared: {}", error.message)),
                        None => {}
                    }
                    host.standby.note_tried(unshared.is_none());
                }
                accepted = listeners.accept() => match accepted {
                    Ok((stream, None)) => drop(calls.spawn_local(calls::serve(Arc::clone(&host), Rc::clone(&session), stream, None))),
                    Ok((stream, Some(token))) => {
                        if let Ok(place) = Arc::clone(&unauthenticated).try_acquire_owned() {
                            calls.spawn_local(calls::serve(Arc::clone(&host), Rc::clone(&session), stream, Some((token, place))));
                        }
                    }
                    Err(_) => sleep(ACCEPT_PAUSE).await,
                },
            }
        };
        // A socket that is there and refuses would make clients take this host for stuck, not for ended.
        [&claims.0].into_iter().chain(&claims.1).for_each(Claim::remove_traces);
        drop((listeners, claims));
        host.gone.set(true);
        let _ = timeout(LINGER, async { while calls.join_next().await.is_some() {} }).await;
        calls.shutdown().await;
        session.write_audit(true);
        let _ = timeout(flush, host.audit.close(Entry { exit_code: end.exit_code, ..Entry::now("end") })).await;
        news::publish_end(&host, end, watched).await;
        if let Some(pruned) = pruned {
            let _ = timeout(flush, pruned).await;
        }
        end
    }
}
