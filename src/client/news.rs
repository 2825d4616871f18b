//! Carries news from hosts to `pairtty events`. Each listener has a socket in the home folder's `events/`, and a host connects
//! to all of those when it has news. So a listener needs no list of the sessions, and neither side wakes before then.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::time::timeout;

use super::{Client, Target};
use crate::model::{Address, Error, Listen, MessageCursor, Name, News, NewsEvent, Result};
use crate::store::{Home, now_in_seconds};
use crate::sys::socket::{self, Listener};
use crate::wire::relay::line;

/// How long a host waits for a listener to take its news. What it has written by then still arrives.
const TAKING: Duration = Duration::from_millis(250);

/// How long a listener waits for the line of a host that has connected, and how long that may be.
const WRITING: Duration = Duration::from_secs(10);
const NEWS_BYTES: u64 = 16 << 10;

/// Gives `news` to each listener.
pub async fn publish(home: &Home, news: &News) {
    let give = async |path: PathBuf| {
        let mut stream = socket::connect(&Address::Unix(path)).await?;
        stream.write_all(&line(news)).await?;
        // Windows can't tell whose pipe it is once the writer has gone.
        timeout(TAKING, stream.read(&mut [0])).await?
    };
    join_all(home.listeners().into_iter().map(|path| timeout(WRITING, give(path)))).await;
}

/// The news of the sessions that a client is offered on this machine.
pub struct Subscription {
    client: Client,
    listener: Listener,
    path: PathBuf,
    since: String,
    /// For each name that has had messages: its session's id, and the last message that was given.
    given: HashMap<Name, (String, u64)>,
    /// The sessions whose messages are yet to be asked for.
    unasked: VecDeque<Name>,
    ready: VecDeque<News>,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

impl Client {
    /// Listens from now on. It also gives the messages that are waiting, which nobody has had.
    pub fn subscribe(&self) -> Result<Subscription> {
        let failed = |error| Error::failed("listen for events", error);
        let (since, path) = (now_in_seconds(Duration::ZERO), self.home.new_listener().map_err(failed)?);
        let listener = Listener::bind(&Address::Unix(path.clone())).map_err(failed)?;
        let unasked = self.hosted().into_iter().map(|(name, _)| name).collect();
        Ok(Subscription {
            client: self.clone(),
            listener,
            path,
            since,
            given: HashMap::new(),
            unasked,
            ready: VecDeque::new(),
        })
    }
}

impl Subscription {
    pub async fn next(&mut self) -> Result<News> {
        loop {
            if let Some(news) = self.ready.pop_front() {
                return Ok(news);
            } else if let Some(name) = self.unasked.pop_front() {
                // One that is hidden from this client, or doesn't answer, has no news.
                let _ = self.ask(name).await;
                continue;
            }
            let stream = self.listener.accept().await.map_err(|error| Error::failed("listen for events", error))?;
            let mut line = Vec::new();
            let _ = timeout(WRITING, BufReader::new(stream.take(NEWS_BYTES)).read_until(b'\n', &mut line)).await;
            match serde_json::from_slice::<News>(&line) {
                Ok(News { session, .. }) if session.remote().is_some() || !self.offers(&session) => {}
                Ok(News { event: NewsEvent::Message { .. }, session, .. }) => self.unasked.push_back(session),
                Ok(news) => return Ok(news),
                Err(_) => {}
            }
        }
    }

    fn offers(&self, name: &Name) -> bool {
        let client = &self.client;
        client.shows(name) && !client.withholds(name) && client.own_name.as_deref() != Some(name.as_str())
    }

    async fn ask(&mut self, name: Name) -> Result<()> {
        let mut session = self.client.open(&Target::Name(name)).await?;
        let (name, id) = (session.name().clone(), session.id().to_owned());
        let after = self.given.get(&name).filter(|(known, _)| *known == id).map_or(0, |(_, after)| *after);
        let cursor = MessageCursor { after, since: self.since.clone() };
        let inbox = session.listen(Listen { reader: None, cursor, timeout_ms: 0 }).await;
        // A connection that stayed would keep the host of an offered pane from leaving.
        session.disconnect();
        let inbox = inbox?;
        if inbox.after > after {
            self.given.insert(name.clone(), (id, inbox.after));
            self.unasked.push_back(name.clone());
        }
        self.ready.extend(inbox.messages.into_iter().map(|message| News {
            event: NewsEvent::Message { id: message.id, text: message.text, last_command: message.command },
            session: name.clone(),
            time: message.time,
        }));
        Ok(())
    }
}
