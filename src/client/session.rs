//! One session's calls. An ended session answers the same calls from its files.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};

use super::connection::{Connection, Endpoint};
use super::remote::Machine;
use super::stop::passing_on_stop;
use super::{Client, unreachable};
use crate::model::limits::GRACE_MS;
use crate::model::{
    Arm, Closed, Code, Companion, Done, End, Error, Excerpt, FileAnswer, FileCall, Follow, Followed, Inbox, Info,
    Input, Lead, Listen, Mode, Name, Overview, Read, Result, Route, Run, Signalled, Size, Standing, Started, Status,
    Talk, Talked, Typed, Verdict, Wait, Waited, Whereabouts,
};
use crate::store::{self, Ended, Search};
use crate::sys::process::Identity;
use crate::sys::socket::LocalStream;
use crate::tmux::Pane;
use crate::wire::relay::Ask;
use crate::wire::rpc::{Caller, Decision, Hello, Request};
use crate::{gate, sys, wire};

/// A host finishes hooking a shell however short the call's time is, and may take this long over it.
const HOOKING: Duration = Duration::from_secs(15);

/// Nor does it stop in the middle of a line that it is typing to a serial line.
const PACING: Duration = Duration::from_secs(9);

/// How long a host may take to end its processes and store its session, and then to leave.
const CLOSING: Duration = Duration::from_secs(10);
const LEAVING: Duration = Duration::from_secs(1);

/// How long a host may take to write its log.
const FLUSHING: Duration = Duration::from_secs(10);

/// For a stop, a host may have to ask tmux, or copy a window's text.
const STOPPING: Duration = Duration::from_secs(5);

/// For a call that lasts as long as its caller waits.
const UNBOUNDED: Duration = Duration::from_secs(365 * 24 * 3600);

/// An act on another machine that takes this long may be waiting for the person.
const MAY_BE_ASKED: Duration = Duration::from_millis(200);

/// One session, for the length of one verb.
pub struct Session {
    client: Client,
    name: Name,
    id: String,
    source: Source,
    /// The id of the person's latest message, as of the host's last answer.
    latest_message: Arc<AtomicU64>,
}

enum Source {
    Host {
        endpoint: Endpoint,
        pid: u32,
        revision: Option<u64>,
        connection: Option<Box<Connection>>,
    },
    Files(Arc<Ended>),
    /// `lost` says that the last call may or may not have been carried out.
    Remote {
        machine: Arc<Machine>,
        lost: bool,
    },
}

/// Ends the daemons and background jobs that have outlived a spawned session's program. Returns those that it has killed.
async fn end_what_is_left(ended: &Ended, grace: Duration) -> Result<Vec<u32>> {
    let mut known = ended.left.clone();
    let mut look = || {
        // Those that were seen once are followed even when their parent has gone.
        known = known.iter().flat_map(Identity::family).collect();
        known.sort_by_key(Identity::pid);
        known.dedup();
        known.iter().map(Identity::pid).collect::<Vec<_>>()
    };
    let ((killed, left), code) = match ended.info.mode {
        Mode::Allow | Mode::Guard => (sys::process::end_all(look, grace).await, Code::Failed),
        _ => ((Vec::new(), look()), Code::Denied),
    };
    let message =
        format!("the session has ended, but has left the processes {left:?}, which you can't end; tell the person");
    if left.is_empty() { Ok(killed) } else { Err(Error::new(code, message)) }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Source::Host { endpoint, connection, .. } = &mut self.source {
            connection.take().into_iter().for_each(|connection| self.client.pool.keep(endpoint, *connection));
        }
    }
}

impl Session {
    fn new(client: &Client, name: Name, id: String, source: Source) -> Self {
        Self { client: client.clone(), name, id, source, latest_message: Arc::default() }
    }

    pub(super) fn live(client: &Client, name: Name, endpoint: Endpoint, connection: Connection) -> Self {
        let Hello { id, pid, revision, .. } = connection.hello.clone();
        Self::new(client, name, id, Source::Host { endpoint, pid, revision, connection: Some(connection.into()) })
    }

    pub(super) fn ended(client: &Client, ended: Ended) -> Self {
        let Info { name, id, .. } = ended.info.clone();
        Self::new(client, name, id, Source::Files(Arc::new(ended)))
    }

    pub(super) fn remote(client: &Client, name: Name, id: String, machine: Arc<Machine>) -> Self {
        Self::new(client, name, id, Source::Remote { machine, lost: false })
    }

    /// The same, where results call it `name`.
    pub(super) fn going_by(mut self, name: &Name) -> Self {
        self.name = name.clone();
        self
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Its host's process, if that is on this machine.
    pub fn host(&self) -> Option<u32> {
        if let Source::Host { pid, .. } = self.source { Some(pid) } else { None }
    }

    /// Tells this session from others that had or will have its name.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Has each call store the id of the person's latest message in `latest`.
    pub fn note_messages_in(&mut self, latest: &Arc<AtomicU64>) {
        self.latest_message = Arc::clone(latest);
    }

    fn note_stored_messages(&self) {
        if let Source::Files(ended) = &self.source {
            self.latest_message.store(ended.messages.last().map_or(0, |message| message.id), Ordering::Relaxed);
        }
    }

    /// Calls the host, which may take `time` over it. None if the session has ended, and its files
    /// must answer instead.
    async fn call<T: DeserializeOwned>(&mut self, request: &Request, time: Duration) -> Result<Option<T>> {
        if let (Source::Remote { machine, lost }, Some((_, name))) = (&mut self.source, self.name.remote()) {
            let start = Instant::now();
            let ask = || {
                let mut request = request.clone();
                if let Request::Wait(Wait { timeout_ms, .. })
                | Request::Follow(Follow { timeout_ms, .. })
                | Request::Listen(Listen { timeout_ms, .. }) = &mut request
                {
                    *timeout_ms = timeout_ms.saturating_sub(start.elapsed().as_millis() as u64);
                }
                Ask::call(&name, &self.id, request)
            };
            let (home, call) = (&self.client.home, |request| Ask::call(&name, &self.id, request));
            return match request {
                Request::Read(_) | Request::Screen | Request::Status | Request::Info | Request::Listen(_) => {
                    machine.call(ask, &self.latest_message).await
                }
                Request::Wait(_) | Request::Follow(_) => {
                    passing_on_stop(home, machine, &call(Request::Interrupt), machine.call(ask, &self.latest_message))
                        .await
                }
                _ if request.is_act() && home.is_stopped() => Err(Error::stopped()),
                _ => {
                    let (ask, interrupt) = (ask(), call(Request::Interrupt));
                    // Its host can't reach the person's terminals on this machine.
                    let bring_request = async {
                        sleep(MAY_BE_ASKED).await;
                        let request: gate::Request = machine.ask(|| call(Request::Unseen)).await?;
                        let decision =
                            self.client.show_to_person(&request.elsewhere(self.name.as_str()), None, &|| {}).await;
                        machine.ask::<bool>(|| call(Request::Decide(decision.clone()))).await
                    };
                    let mut outcome = std::pin::pin!(passing_on_stop(
                        home,
                        machine,
                        &interrupt,
                        machine.call_once(&ask, &self.latest_message)
                    ));
                    let outcome = tokio::select! {
                        outcome = &mut outcome => outcome,
                        _ = bring_request => outcome.await,
                    };
                    outcome.inspect_err(|_| *lost = true)?
                }
            };
        }
        self.note_stored_messages();
        let Source::Host { endpoint, revision, connection: slot, .. } = &mut self.source else { return Ok(None) };
        // An upgrade never takes a terminal from the person, nor the means to guard it or to end it.
        if !matches!(
            request,
            Request::Info | Request::Attach { .. } | Request::Tighten { .. } | Request::Close { .. } | Request::Release
        ) {
            let cure = "it goes on, but must be started again before this one can use it";
            wire::check_revision(*revision, format_args!("session {}", self.name), cure)?;
        }
        // The call takes the connection with it, so that dropping the call closes it, and cancels.
        let call = async {
            let mut connection = match slot.take() {
                Some(connection) => connection,
                None => match endpoint.connect().await? {
                    connection if connection.hello.id == self.id => connection.into(),
                    _ => return Err(io::Error::other("it ended, and a new session has its name")),
                },
            };
            let outcome = connection.channel.call(request).await?;
            self.latest_message.store(connection.channel.latest_message, Ordering::Relaxed);
            *slot = Some(connection);
            Ok(outcome)
        };
        let cause = match timeout(time + self.client.max_wait, call).await {
            Ok(Ok(outcome)) => return outcome.map(Some),
            Ok(Err(error)) => error,
            Err(_) => io::ErrorKind::TimedOut.into(),
        };
        let ended = Ended::load(&self.client.home, &self.name)?.filter(|ended| ended.info.id == self.id);
        self.source = Source::Files(Arc::new(ended.ok_or_else(|| unreachable(&self.name, cause))?));
        self.note_stored_messages();
        Ok(None)
    }

    /// Answers from an ended session's files, off the runtime's thread.
    async fn in_files<T: Send + 'static>(
        &self,
        answer: impl FnOnce(&Ended) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Source::Files(ended) = &self.source else { return Err(unreachable(&self.name, "it left no record")) };
        let ended = Arc::clone(ended);
        tokio::task::spawn_blocking(move || answer(&ended))
            .await
            .map_err(|error| Error::failed("read the log", error))?
    }

    /// None if it has ended. The connection isn't kept, since a listing makes one to every host.
    pub(super) async fn describe(mut self) -> Result<Option<Info>> {
        let info = self.call(&Request::Info, Duration::ZERO).await;
        self.disconnect();
        info
    }

    pub(super) fn disconnect(&mut self) {
        if let Source::Host { connection, .. } = &mut self.source {
            *connection = None;
        }
    }

    pub async fn talk(&mut self, talk: Talk) -> Result<Talked> {
        self.call_while_live(&Request::Talk(talk), Duration::ZERO).await
    }

    pub async fn listen(&mut self, listen: Listen) -> Result<Inbox> {
        let time = Duration::from_millis(listen.timeout_ms);
        if let Some(inbox) = self.call(&Request::Listen(listen.clone()), time).await? {
            return Ok(inbox);
        }
        self.in_files(move |ended| Ok(Inbox { end: ended.snapshot.end, ..listen.select(ended.messages.iter()) })).await
    }

    /// Sends a message of the person's. False if it waits for the end of `private`.
    pub async fn say(&mut self, text: String) -> Result<bool> {
        self.call_while_live(&Request::Say { text }, Duration::ZERO).await
    }

    /// Opens the person's editor for a message over a tmux pane.
    pub async fn compose(&mut self) -> Result<()> {
        self.call_while_live::<bool>(&Request::Compose, Duration::ZERO).await.map(drop)
    }

    /// Has its host store all that it has, and says whether it is still live. It is refused while the session is private.
    pub(super) async fn flush(mut self) -> Result<bool> {
        let flushed = self.call::<bool>(&Request::Flush, FLUSHING).await;
        // A history makes a connection to every host.
        if let Source::Host { connection, .. } = &mut self.source {
            *connection = None;
        }
        Ok(flushed?.is_some())
    }

    pub async fn input(&mut self, input: Input, seen: Option<Whereabouts>, caller: Caller) -> Result<Typed> {
        let Caller { reader, timeout_ms, intent } = caller;
        let time = Duration::from_millis(timeout_ms) + PACING;
        self.call_to_type(&Request::Input { input, timeout_ms, reader, seen, intent }, time).await
    }

    pub async fn arm(&mut self, arm: Arm) -> Result<Done> {
        let time = Duration::from_millis(arm.approval_ms.unwrap_or(arm.timeout_ms));
        self.call_to_type(&Request::Arm(arm), time).await
    }

    pub async fn run(&mut self, run: Run) -> Result<Started> {
        let for_result = run.result.map_or(0, |result| result.timeout_ms);
        let time = Duration::from_millis(run.timeout_ms + for_result) + HOOKING;
        self.call_to_type(&Request::Run(run), time).await
    }

    pub async fn follow(&mut self, follow: Follow) -> Result<Followed> {
        let time = Duration::from_millis(follow.timeout_ms);
        self.call_while_live(&Request::Follow(follow), time).await
    }

    pub async fn file(&mut self, call: FileCall) -> Result<FileAnswer> {
        let time = Duration::from_millis(call.timeout_ms) + HOOKING;
        self.call_to_type(&Request::File(call), time).await
    }

    pub async fn follow_file(&mut self, job: u64, timeout_ms: u64) -> Result<FileAnswer> {
        let answer =
            self.call_while_live(&Request::FollowFile { job, timeout_ms }, Duration::from_millis(timeout_ms)).await;
        answer.map_err(|error| match error.code {
            Code::Ended => {
                Error::new(error.code, "the session has ended; pairtty log --audit says what became of the file")
            }
            _ => error,
        })
    }

    /// Adds what is `unknown` to the error of a call that got no answer.
    fn if_lost(&self, error: Error, unknown: &str) -> Error {
        match self.source {
            Source::Remote { lost: true, .. } => Error::new(error.code, format!("{}; {unknown}", error.message)),
            _ => error,
        }
    }

    async fn call_while_live<T: DeserializeOwned>(&mut self, request: &Request, time: Duration) -> Result<T> {
        let outcome =
            self.call(request, time).await.map_err(|error| self.if_lost(error, "whether it was done is unknown"));
        outcome?.ok_or_else(|| {
            Error::new(Code::Ended, format!("session {} has ended; read gives its output and status", self.name))
        })
    }

    pub async fn resize(&mut self, cols: Option<u64>, rows: Option<u64>, caller: Caller) -> Result<Size> {
        self.call_while_live(&Request::Resize { cols, rows, caller }, Duration::ZERO).await
    }

    pub async fn signal(&mut self, signal: &str, pid: Option<u32>, caller: Caller) -> Result<Signalled> {
        let time = Duration::from_millis(caller.timeout_ms) + CLOSING;
        self.call_while_live(&Request::Signal { signal: signal.into(), pid, caller }, time).await
    }

    pub async fn info(&mut self) -> Result<Info> {
        self.call_while_live(&Request::Info, Duration::ZERO).await
    }

    pub async fn mode(&mut self) -> Result<Mode> {
        self.info().await.map(|info| info.mode)
    }

    pub async fn tighten(&mut self, mode: Mode) -> Result<Mode> {
        self.call_while_live(&Request::Tighten { mode }, Duration::ZERO).await
    }

    /// The way to where it is, and that as it may be shown.
    pub async fn route(&mut self) -> Result<(Route, String)> {
        self.call_while_live(&Request::Route, Duration::ZERO).await
    }

    pub async fn accompany(&mut self, companion: Companion) -> Result<Lead> {
        let time = if companion.known.is_some() { UNBOUNDED } else { Duration::ZERO };
        self.call_while_live(&Request::Accompany(companion), time).await
    }

    /// Says whether a command was interrupted.
    pub async fn stop(&mut self) -> Result<bool> {
        self.call_while_live(&Request::Stop, STOPPING).await
    }

    pub async fn interrupt(&mut self) -> Result<bool> {
        self.call_while_live(&Request::Interrupt, STOPPING).await
    }

    pub async fn resume(&mut self) -> Result<Mode> {
        self.call_while_live(&Request::Resume, STOPPING).await
    }

    pub async fn overview(&mut self, commands: bool, answers: bool) -> Result<Overview> {
        self.call_while_live(&Request::Overview { commands, answers }, Duration::ZERO).await
    }

    pub async fn answer(&mut self, verdict: Verdict) -> Result<()> {
        self.call_while_live::<bool>(&Request::Answer(verdict), Duration::ZERO).await.map(drop)
    }

    pub async fn set_mode(&mut self, mode: Mode) -> Result<Mode> {
        self.call_while_live(&Request::SetMode { mode }, Duration::ZERO).await
    }

    pub async fn standing(&mut self, machine: &[String]) -> Result<Standing> {
        self.call_while_live(&Request::Standing { machine: machine.into() }, Duration::ZERO).await
    }

    /// Shows another session's request here, until it is answered or the call is dropped.
    pub async fn show(&mut self, request: gate::Request) -> Result<Decision> {
        self.call_while_live(&Request::Show(request), UNBOUNDED).await
    }

    pub async fn unseen(&mut self) -> Result<gate::Request> {
        self.call_while_live(&Request::Unseen, UNBOUNDED).await
    }

    pub async fn decide(&mut self, decision: Decision) -> Result<bool> {
        self.call_while_live(&Request::Decide(decision), Duration::ZERO).await
    }

    /// Ends the sharing of a terminal that another program keeps.
    pub async fn release(&mut self) -> Result<()> {
        self.call::<End>(&Request::Release, CLOSING).await.map(drop)
    }

    /// Kills a pane's window.
    pub async fn destroy(&mut self, caller: Caller) -> Result<()> {
        let time = Duration::from_millis(caller.timeout_ms) + CLOSING;
        self.call::<End>(&Request::Destroy(caller), time).await.map(drop)
    }

    /// Empties a window's scrollback.
    pub async fn clear(&mut self, caller: Caller) -> Result<()> {
        let time = Duration::from_millis(caller.timeout_ms);
        self.call_while_live::<Done>(&Request::Clear(caller), time).await.map(drop)
    }

    pub(super) async fn panes(&mut self) -> Result<Vec<Pane>> {
        self.call_while_live(&Request::Panes, Duration::ZERO).await
    }

    /// Goes on waiting for the person's answer to the caller's request, if it has one.
    pub async fn carry_on(&mut self, caller: Caller) -> Result<Done> {
        let time = Duration::from_millis(caller.timeout_ms);
        let done = self.call(&Request::Await(caller), time).await;
        let done = done.map_err(|error| self.if_lost(error, "whether your input was typed is unknown, so read"))?;
        Ok(done.unwrap_or(Done::Nothing))
    }

    /// Ends the session, and waits for its host to leave. None if it had ended by itself. What it had then left
    /// running is ended too, and with it come those of these processes that had to be killed.
    pub async fn close(&mut self, grace_ms: Option<u64>, caller: Caller) -> Result<(Option<Closed>, Vec<u32>)> {
        let grace = Duration::from_millis(grace_ms.unwrap_or(GRACE_MS));
        let time = Duration::from_millis(caller.timeout_ms) + grace + CLOSING;
        let end = self.call(&Request::Close { grace_ms, caller }, time).await;
        let end = end.map_err(|error| self.if_lost(error, "whether it was closed is unknown, so look with status"))?;
        if let Source::Host { pid, connection, .. } = &mut self.source {
            let (start, is_process) = (Instant::now(), connection.take().is_some_and(|open| open.hello.root.is_none()));
            while is_process && sys::process::is_running(*pid) && start.elapsed() < LEAVING {
                sleep(Duration::from_millis(1)).await;
            }
        }
        let Source::Files(ended) = &self.source else { return Ok((end, Vec::new())) };
        Ok((end, end_what_is_left(ended, grace).await?))
    }

    /// Makes the connection a terminal's line.
    pub async fn attach(&mut self, read_only: bool) -> Result<LocalStream> {
        self.call::<Size>(&Request::Attach { read_only }, Duration::ZERO).await?;
        self.take_line()
    }

    /// Has the session stand back for `inner`, which is shown in its terminal, until the line is closed.
    pub async fn nest(&mut self, inner: &Name, has_keys: bool) -> Result<LocalStream> {
        self.call::<bool>(&Request::Nest { name: inner.clone(), has_keys }, Duration::ZERO).await?;
        self.take_line()
    }

    fn take_line(&mut self) -> Result<LocalStream> {
        let ended = format!("session {0} has ended; `pairtty log {0}` prints its output", self.name);
        let Source::Host { connection, .. } = &mut self.source else { return Err(Error::new(Code::Ended, ended)) };
        let line =
            connection.take().ok_or(io::ErrorKind::NotConnected.into()).and_then(|open| open.channel.into_line());
        line.map_err(|error| Error::failed("attach", error))
    }

    pub async fn status(&mut self) -> Result<Status> {
        if let Some(mut status) = self.call::<Status>(&Request::Status, Duration::ZERO).await? {
            // One that has ended on another machine, and was asked for by its id, has a name of its own.
            let by_id = self.name.remote().filter(|_| self.name.as_id().is_some());
            status.info.name = by_id.map_or_else(|| self.name.clone(), |(host, _)| status.info.name.at(host));
            return Ok(status);
        }
        self.in_files(|Ended { info, commands, snapshot, .. }| {
            Ok(Status {
                info: info.clone(),
                end: snapshot.end,
                size: snapshot.screen.size,
                cwd: None,
                processes: Vec::new(),
                left_out: 0,
                relay: None,
                commands: commands.clone(),
                untracked: None,
                profile: None,
                window_lines: None,
                here: None,
            })
        })
        .await
    }

    async fn call_to_type<T: DeserializeOwned>(&mut self, request: &Request, time: Duration) -> Result<T> {
        const UNKNOWN: &str = "whether the input was typed is unknown, so read before you send it again";
        let live = matches!(self.source, Source::Host { .. });
        match self.call(request, time).await {
            Ok(Some(typed)) => Ok(typed),
            Ok(None) => {
                let next = if live { UNKNOWN } else { "read still gives its output and status" };
                Err(Error::new(Code::Ended, format!("session {} has ended; {next}", self.name)))
            }
            // A host that has answered knows what became of it.
            Err(error) if matches!(self.source, Source::Host { connection: None, .. }) => {
                Err(Error::new(error.code, format!("{}; {UNKNOWN}", error.message)))
            }
            Err(error) => Err(self.if_lost(error, UNKNOWN)),
        }
    }

    pub async fn wait(&mut self, wait: Wait) -> Result<Waited> {
        let time = Duration::from_millis(wait.timeout_ms);
        if let Some(waited) = self.call(&Request::Wait(wait.clone()), time).await? {
            return Ok(waited);
        }
        let deadline = Instant::now() + time;
        self.in_files(move |Ended { snapshot, .. }| {
            let mut search = Search::new(wait, &snapshot.live)?;
            let found = search.as_mut().and_then(|search| search.scan(snapshot, &|| Instant::now() > deadline));
            Ok(Waited {
                redrawing: false,
                found,
                report: None,
                idle: false,
                end: snapshot.end,
                unsearched: search.and_then(|search| search.unsearched),
            })
        })
        .await
    }

    pub async fn read(&mut self, read: Read) -> Result<Excerpt> {
        let time = Duration::from_millis(read.timeout_ms);
        if let Some(excerpt) = self.call(&Request::Read(read.clone()), time).await? {
            return Ok(excerpt);
        }
        let deadline = Instant::now() + time;
        self.in_files(move |ended| store::excerpt(&ended.snapshot, &read, &|| Instant::now() > deadline)).await
    }

    pub async fn screen(&mut self) -> Result<Excerpt> {
        self.screen_by(&Request::Screen).await
    }

    pub async fn styled_screen(&mut self) -> Result<Excerpt> {
        self.screen_by(&Request::StyledScreen).await
    }

    async fn screen_by(&mut self, request: &Request) -> Result<Excerpt> {
        if let Some(excerpt) = self.call(request, Duration::ZERO).await? {
            return Ok(excerpt);
        }
        self.in_files(|ended| Ok(ended.snapshot.screen_excerpt())).await
    }
}
