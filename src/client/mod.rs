//! Finds sessions and calls their hosts. An ended session answers the same calls from its files.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::model::limits::NAME_CHARS;
use crate::model::{
    Code, Error, Excerpt, Follow, Followed, Info, Input, Name, Read, Result, Run, Started, State, Status, Typed, Wait,
    Waited,
};
use crate::store::{self, Ended, Home, Search};
use crate::sys;
use crate::wire::rpc::{Channel, Hello, Request};

/// How long a host may take over what should be immediate, before it counts as not answering.
const PATIENCE: Duration = Duration::from_secs(2);

/// A host finishes hooking a shell however short the call's time is, and may take this long over it.
const HOOKING: Duration = Duration::from_secs(15);

/// How many sessions are asked at once when listing.
const LISTED_AT_ONCE: usize = 64;

/// The sessions of one home folder, as seen from this process.
#[derive(Clone, Debug)]
pub struct Client {
    home: Home,
    /// The session that this process runs in is never offered: an agent would type to itself. It is
    /// known by its variable, or, where the environment was stripped, by its host being an ancestor.
    own_name: Option<String>,
    ancestors: Arc<[u32]>,
}

/// One entry of a listing.
pub enum Listed {
    Live(Box<Info>),
    /// Its host is alive, but doesn't answer.
    Unreachable(Name),
}

/// One session, for the length of one verb.
pub struct Session {
    home: Home,
    name: Name,
    id: String,
    source: Source,
}

enum Source {
    Host(Option<Channel>),
    Files(Arc<Ended>),
}

fn unreachable(name: &Name, cause: impl std::fmt::Display) -> Error {
    let message =
        format!("session {name} doesn't answer ({cause}); try again, or ask the person to look at its terminal");
    Error::new(Code::Unreachable, message)
}

async fn greet(home: &Home, name: &Name) -> io::Result<(Channel, Hello)> {
    let mut channel = Channel::new(sys::socket::connect(&home.socket(name))?);
    channel.greeting().await.map(|hello| (channel, hello))
}

impl Client {
    pub fn new(home: Home) -> Self {
        Self { home, own_name: std::env::var("PAIRTTY_SESSION").ok(), ancestors: sys::process::ancestors().into() }
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// Every live session, by name.
    pub async fn list(&self) -> Vec<Listed> {
        let mut listed = Vec::new();
        for names in self.home.names().chunks(LISTED_AT_ONCE) {
            let mut asks = JoinSet::new();
            for name in names {
                let (client, name) = (self.clone(), name.clone());
                asks.spawn(async move { (name.clone(), client.describe(name).await) });
            }
            let mut answers = asks.join_all().await;
            answers.sort_by(|a, b| a.0.cmp(&b.0));
            listed.extend(answers.into_iter().filter_map(|(_, entry)| entry));
        }
        listed
    }

    async fn describe(&self, name: Name) -> Option<Listed> {
        let info = match self.connect(&name).await.transpose()? {
            Ok(mut session) => session.call::<Info>(&Request::Info, Duration::ZERO).await.transpose()?,
            Err(error) => Err(error),
        };
        match info {
            Ok(info) => (info.state != State::Ended).then(|| Listed::Live(Box::new(info))),
            Err(error) => (error.code == Code::Unreachable).then_some(Listed::Unreachable(name)),
        }
    }

    /// The session called `name`, live or ended.
    pub async fn open(&self, name: &Name) -> Result<Session> {
        if let Some(session) = self.connect(name).await? {
            return Ok(session);
        }
        let Some(ended) = Ended::load(&self.home, name)? else { return Err(self.no_session(name.as_str())) };
        let id = ended.info.id.clone();
        Ok(Session { home: self.home.clone(), name: name.clone(), id, source: Source::Files(Arc::new(ended)) })
    }

    /// The error for a name that no session has.
    pub fn no_session(&self, name: &str) -> Error {
        let offered = |name: &Name| self.own_name.as_deref() != Some(name.as_str()) && self.home.is_alive(name);
        let names: Vec<String> = self.home.names().into_iter().filter(offered).map(|name| name.to_string()).collect();
        let name: String = name.chars().take(2 * NAME_CHARS).collect();
        let others = match names.is_empty() {
            true => "there are none; the person starts one with `pairtty wrap`".into(),
            false => format!("there are: {}", names.join(", ")),
        };
        Error::new(Code::NoSession, format!("no session is named {name:?}; {others}"))
    }

    /// Connects to the host of `name`, if there is one.
    async fn connect(&self, name: &Name) -> Result<Option<Session>> {
        match timeout(PATIENCE, greet(&self.home, name)).await.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())) {
            Ok((_, hello))
                if self.ancestors.contains(&hello.pid) || self.own_name.as_deref() == Some(name.as_str()) =>
            {
                let message =
                    format!("{name} is the session that you are running in, so it isn't offered; use another");
                Err(Error::new(Code::NoSession, message))
            }
            Ok((channel, hello)) => Ok(Some(Session {
                home: self.home.clone(),
                name: name.clone(),
                id: hello.id,
                source: Source::Host(Some(channel)),
            })),
            Err(error) if self.home.socket(name).exists() && self.home.is_alive(name) => Err(unreachable(name, error)),
            Err(_) => Ok(None),
        }
    }
}

impl Session {
    /// Tells this session from others that had or will have its name.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Calls the host, which may take `time` over it. None if the session has ended, and its files
    /// must answer instead.
    async fn call<T: DeserializeOwned>(&mut self, request: &Request, time: Duration) -> Result<Option<T>> {
        let Source::Host(slot) = &mut self.source else { return Ok(None) };
        // The call takes the connection with it, so that dropping the call closes it, and cancels.
        let call = async {
            let mut channel = match slot.take() {
                Some(channel) => channel,
                None => match greet(&self.home, &self.name).await? {
                    (channel, hello) if hello.id == self.id => channel,
                    _ => return Err(io::Error::other("it ended, and a new session has its name")),
                },
            };
            let outcome = channel.call(request).await?;
            *slot = Some(channel);
            Ok(outcome)
        };
        let cause = match timeout(time + PATIENCE, call).await {
            Ok(Ok(outcome)) => return outcome.map(Some),
            Ok(Err(error)) => error,
            Err(_) => io::ErrorKind::TimedOut.into(),
        };
        let ended = Ended::load(&self.home, &self.name)?.filter(|ended| ended.info.id == self.id);
        self.source = Source::Files(Arc::new(ended.ok_or_else(|| unreachable(&self.name, cause))?));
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

    pub async fn input(&mut self, reader: &str, input: Input, time: Duration) -> Result<Typed> {
        self.call_to_type(&Request::Input { input, timeout_ms: time.as_millis() as u64, reader: reader.into() }, time)
            .await
    }

    pub async fn run(&mut self, run: Run) -> Result<Started> {
        let time = Duration::from_millis(run.timeout_ms) + HOOKING;
        self.call_to_type(&Request::Run(run), time).await
    }

    pub async fn follow(&mut self, follow: Follow) -> Result<Followed> {
        let time = Duration::from_millis(follow.timeout_ms);
        let ended = self.call(&Request::Follow(follow), time).await?;
        ended.ok_or_else(|| {
            Error::new(Code::Ended, format!("session {} has ended; read gives its output and status", self.name))
        })
    }

    pub async fn status(&mut self) -> Result<Status> {
        if let Some(status) = self.call(&Request::Status, Duration::ZERO).await? {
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
            })
        })
        .await
    }

    async fn call_to_type<T: DeserializeOwned>(&mut self, request: &Request, time: Duration) -> Result<T> {
        const UNKNOWN: &str = "whether the input was typed is unknown, so read before you send it again";
        let live = matches!(self.source, Source::Host(_));
        match self.call(request, time).await {
            Ok(Some(typed)) => Ok(typed),
            Ok(None) => {
                let next = if live { UNKNOWN } else { "read still gives its output and status" };
                Err(Error::new(Code::Ended, format!("session {} has ended; {next}", self.name)))
            }
            Err(error) if error.code == Code::Unreachable => {
                Err(Error::new(error.code, format!("{}; {UNKNOWN}", error.message)))
            }
            Err(error) => Err(error),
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
        if let Some(excerpt) = self.call(&Request::Screen, Duration::ZERO).await? {
            return Ok(excerpt);
        }
        self.in_files(|ended| Ok(ended.snapshot.screen_excerpt())).await
    }
}
