//! Other machines' sessions. Each machine has one `tunnel` through the user's `ssh`, made when it is first needed.

pub mod ssh;
mod tunnel;

use parking_lot::Mutex;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};

use super::{Client, Listed, Session};
use crate::config::{Remote, Settings};
use crate::model::{Code, Error, Intent, Mode, Name, News, Result, Status};
use crate::wire::relay::Ask;
use crate::wire::rpc::Request;
use crate::wire::start::Begun;
use tunnel::{Lost, Tunnel};

/// How long a call to all machines waits for one, and for one that failed the last time.
const AMONG_OTHERS: Duration = Duration::from_secs(4);
const AFTER_FAILURE: Duration = Duration::from_millis(300);

/// The first and the longest pause before a machine is asked for news again.
const NEWS_RETRY: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

/// One try at connecting, which has no outcome while it goes on.
type Attempt = watch::Receiver<Option<Result<Arc<Tunnel>>>>;

pub struct Machine {
    host: String,
    settings: Arc<Remote>,
    /// What its relay is to offer.
    flags: Vec<&'static str>,
    attempt: Mutex<Option<Attempt>>,
    /// Why it was last left out of a call to all, unless it has answered since.
    failure: Mutex<Option<Error>>,
}

impl Machine {
    /// The tunnel that is open, or else a new one.
    async fn tunnel(&self) -> Result<Arc<Tunnel>> {
        let is_good = |attempt: &Attempt| {
            attempt.borrow().as_ref().is_none_or(|tunnel| tunnel.as_ref().is_ok_and(|tunnel| tunnel.is_open()))
        };
        let mut attempt = {
            let mut attempt = self.attempt.lock();
            attempt.take_if(|attempt| !is_good(attempt));
            attempt.get_or_insert_with(|| self.connect()).clone()
        };
        let outcome = attempt.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        outcome.unwrap_or_else(|| {
            *self.attempt.lock() = None;
            Err(Error::failed("run ssh", "no thread could be made"))
        })
    }

    /// It goes on though its caller gives up, so that a later call finds it done.
    fn connect(&self) -> Attempt {
        let (done, attempt) = watch::channel(None);
        let (settings, host, flags) = (Arc::clone(&self.settings), self.host.clone(), self.flags.clone());
        let open = move || done.send(Some(Tunnel::open(&settings, &host, &flags).map(Arc::new))).is_ok();
        let _ = std::thread::Builder::new().name("ssh".into()).spawn(open);
        attempt
    }

    /// Asks once. The outer error is for when it is unknown whether that was carried out.
    pub(super) async fn ask_once<T: DeserializeOwned>(&self, ask: &Ask) -> Result<Result<T>, Error> {
        self.call_once(ask, &AtomicU64::default()).await
    }

    /// The same for a call to a session, whose `latest_message` it notes.
    pub(super) async fn call_once<T: DeserializeOwned>(
        &self,
        ask: &Ask,
        latest_message: &AtomicU64,
    ) -> Result<Result<T>, Error> {
        let host = &self.host;
        let outcome = match self.tunnel().await {
            Ok(tunnel) => tunnel.ask(ask).await,
            Err(error) => return Ok(Err(error)),
        };
        let answer =
            outcome.map_err(|Lost| Error::new(Code::Unreachable, format!("the connection to {host} was lost")))?;
        *self.failure.lock() = None;
        latest_message.store(answer.latest_message, Ordering::Relaxed);
        Ok(match answer.outcome {
            Ok(result) => serde_json::from_str(result.get())
                .map_err(|error| Error::failed(format_args!("understand {host}"), error)),
            Err(error) => Err(Error::new(error.code, format!("on {host}: {}", error.message))),
        })
    }

    /// Asks what changes nothing, and again on a new connection if the first is lost.
    pub(super) async fn ask<T: DeserializeOwned>(&self, ask: impl Fn() -> Ask) -> Result<T> {
        self.call(ask, &AtomicU64::default()).await
    }

    /// The same for a call to a session, whose `latest_message` it notes.
    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        ask: impl Fn() -> Ask,
        latest_message: &AtomicU64,
    ) -> Result<T> {
        if let Ok(outcome) = self.call_once(&ask(), latest_message).await {
            return outcome;
        }
        self.call_once(&ask(), latest_message)
            .await
            .map_err(|lost| Error::new(lost.code, format!("{}; its sessions go on, so try again", lost.message)))?
    }

    /// The same, where others shouldn't wait long for it.
    async fn ask_among_others<T: DeserializeOwned>(&self, ask: fn() -> Ask) -> Result<T> {
        let failure = self.failure.lock().clone();
        let slow = || Error::new(Code::Unreachable, format!("{} hasn't answered yet; try again", self.host));
        let outcome = timeout(if failure.is_some() { AFTER_FAILURE } else { AMONG_OTHERS }, self.ask(ask)).await;
        outcome
            .unwrap_or_else(|_| Err(failure.unwrap_or_else(slow)))
            .inspect_err(|error| *self.failure.lock() = Some(error.clone()))
    }
}

impl Client {
    /// Also reaches the machines that `settings` name.
    pub fn with_machines(self, settings: &Settings) -> Self {
        let offers = [(settings.tmux, "--tmux"), (settings.putty, "--putty")];
        let flags: Vec<_> = offers.into_iter().filter_map(|(on, flag)| on.then_some(flag)).collect();
        let remote = Arc::new(settings.remote.clone());
        let machine = |host: &String| {
            let (settings, flags) = (Arc::clone(&remote), flags.clone());
            Arc::new(Machine {
                host: host.clone(),
                settings,
                flags,
                attempt: Mutex::default(),
                failure: Mutex::default(),
            })
        };
        Self { machines: remote.hosts.iter().map(machine).collect(), ..self }
    }

    fn machine(&self, host: &str) -> Result<&Arc<Machine>> {
        let hosts = || self.machines.iter().map(|machine| machine.host.as_str());
        self.machines.iter().find(|machine| machine.host == host).ok_or_else(|| Remote::unnamed(host, hosts()))
    }

    pub(super) async fn open_remote(&self, host: &str, name: Name) -> Result<Session> {
        let machine = self.machine(host)?;
        let (own_name, id): (Name, String) = machine.ask(|| Ask::Open(name.clone())).await?;
        Ok(Session::remote(self, own_name.at(host), id, Arc::clone(machine)))
    }

    pub(super) async fn open_remote_by_id(&self, host: &str, id: Name) -> Result<Session> {
        let unknown = || self.no_session(id.at(host).as_str());
        let session = self.open_remote(host, id.clone()).await?;
        if self.shows(session.name()) {
            return Ok(session);
        }
        // One that has ended goes by its id, and only its status has the name that it had.
        let ask = || Ask::call(&id, session.id(), Request::Status);
        let Status { info, .. } = self.machine(host)?.ask(ask).await.map_err(|_| unknown())?;
        if self.shows(&info.name.at(host)) { Ok(session) } else { Err(unknown()) }
    }

    /// The machines that fit `hosts`. It is an error if none does.
    pub(super) fn hosts_like(&self, hosts: &str) -> Result<Vec<String>> {
        let (pattern, all) = (super::pattern(hosts)?, || self.machines.iter().map(|machine| machine.host.as_str()));
        let fitting: Vec<String> =
            all().filter(|&host| host == hosts || pattern.matches(host)).map(String::from).collect();
        if fitting.is_empty() { Err(Remote::unnamed(hosts, all())) } else { Ok(fitting) }
    }

    /// Asks `host` what changes nothing and may take some `time`, once it has answered at all.
    pub(super) async fn ask_machine<T: DeserializeOwned>(
        &self,
        host: &str,
        ask: &(dyn Fn() -> Ask + Sync),
        time: Duration,
    ) -> Result<T> {
        let machine = self.machine(host)?;
        machine.ask_among_others::<()>(|| Ask::Ping).await?;
        let slow = |_| Error::new(Code::Unreachable, format!("{host} hasn't answered in time; ask for less"));
        timeout(time + AMONG_OTHERS, machine.ask(ask)).await.map_err(slow)?
    }

    /// Adds every machine's sessions, and returns why those of some are missing.
    pub(super) async fn list_remote(&self, listed: &mut Vec<Listed>) -> Vec<(String, Error)> {
        let (lists, mut missing) =
            (self.machines.iter().map(|machine| machine.ask_among_others(|| Ask::List)), Vec::new());
        for (Machine { host, .. }, list) in self.machines.iter().map(Arc::as_ref).zip(join_all(lists).await) {
            let (entries, lacking): (Vec<Listed>, Vec<(String, Error)>) = match list {
                Ok(list) => list,
                Err(error) => (Vec::new(), vec![("remote".into(), error)]),
            };
            missing.extend(lacking.into_iter().map(|(kind, error)| match kind.as_str() {
                "remote" => (kind, error),
                _ => (kind, Error::new(error.code, format!("on {host}: {}", error.message))),
            }));
            listed.extend(entries.into_iter().filter_map(|mut entry| {
                let name = entry.name_mut();
                *name = name.at(host);
                self.shows(name).then_some(entry)
            }));
        }
        missing
    }

    /// The live sessions of each machine that fits `hosts`, or why they can't be known.
    pub async fn remote_names(&self, hosts: &glob::Pattern) -> Vec<(String, Result<Vec<Name>>)> {
        let names = async |machine: &Arc<Machine>| {
            let names = machine.ask_among_others::<Vec<Name>>(|| Ask::Names).await;
            let shown = |names: Vec<Name>| {
                names.iter().map(|name| name.at(&machine.host)).filter(|name| self.shows(name)).collect()
            };
            (machine.host.clone(), names.map(shown))
        };
        let mut asks = Vec::new();
        for machine in self.machines.iter().filter(|machine| hosts.matches(&machine.host)) {
            asks.push(names(machine));
        }
        join_all(asks).await
    }

    /// Passes on every machine's news. `failed` is told when a machine can't be reached, which is then tried again.
    pub async fn remote_news(&self, news: &mpsc::Sender<News>, failed: impl Fn(&Error)) -> Infallible {
        let follow = async |machine: &Arc<Machine>| {
            let mut pause = NEWS_RETRY.0;
            loop {
                match machine.ask::<News>(|| Ask::News).await {
                    Ok(next) => {
                        pause = NEWS_RETRY.0;
                        let session = next.session.at(&machine.host);
                        if self.shows(&session) {
                            let _ = news.send(News { session, ..next }).await;
                        }
                    }
                    Err(error) => {
                        (pause == NEWS_RETRY.0).then(|| failed(&error));
                        sleep(pause).await;
                        pause = (pause * 2).min(NEWS_RETRY.1);
                    }
                }
            }
        };
        join_all(self.machines.iter().map(follow)).await;
        std::future::pending().await
    }

    /// Has `host` spawn a session, whose name there is in `arguments`.
    pub async fn spawn_remote(
        &self,
        host: &str,
        arguments: Map<String, Value>,
        reader: &str,
        mode: Mode,
        intent: Intent,
    ) -> Result<Begun> {
        let machine = self.machine(host)?;
        if self.home.is_stopped() {
            return Err(Error::stopped());
        }
        // A connection that has died unnoticed is found out before anything is at stake.
        machine.ask::<()>(|| Ask::Ping).await?;
        let unknown = |lost: Error| {
            Error::new(
                lost.code,
                format!("{}, so whether it was started is unknown; look with list_sessions", lost.message),
            )
        };
        let begun: Begun = machine
            .ask_once(&Ask::Spawn { arguments, reader: reader.into(), mode, intent })
            .await
            .map_err(unknown)??;
        Ok(Begun { name: begun.name.at(host), twins: begun.twins.iter().map(|twin| twin.at(host)).collect(), ..begun })
    }
}
