//! Looks back: the history of many sessions, the list of those that have ended, and any session by its id.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use super::{Client, Session, fits, offload, pattern};
use crate::model::{Code, Error, History, HistoryEntry, Name, PastSession, Query, Result, is_id};
use crate::store::{self, Ended, Stored, utc};
use crate::wire::relay::Ask;

/// How many hosts are asked at once.
const AT_ONCE: usize = 64;

/// How much history one machine gives at a time, so that it fits in a message.
const REMOTE_BYTES: usize = 4 << 20;

fn no_id(id: &str) -> Error {
    Error::new(Code::NoSession, format!("no session has the id {id}; history gives those that are kept"))
}

impl Client {
    fn offers(&self, name: &Name) -> bool {
        self.shows(name) && !self.withholds(name)
    }

    async fn stored(&self) -> Result<Vec<Stored>> {
        let client = self.clone();
        offload(move || Ok(Stored::all(&client.home).into_iter().filter(|it| client.offers(&it.name)).collect())).await
    }

    /// Has the hosts of `sessions` store all that they have, and notes which are live. Those that can't be read now, such as
    /// private ones, are taken out, each with the reason.
    async fn ask_hosts(&self, sessions: &mut Vec<Stored>) -> Vec<(Name, Error)> {
        let mut hosts: HashMap<Name, Vec<Self>> = HashMap::new();
        self.hosted().into_iter().for_each(|(name, client)| hosts.entry(name).or_default().push(client));
        let mut asked = Vec::new();
        for session in sessions.iter().filter(|session| session.ended_ms.is_none()) {
            let clients = hosts.remove(&session.name).into_iter().flatten();
            asked.extend(clients.map(|client| (session.name.clone(), client)));
        }
        let asks = asked.into_iter().map(|(name, client)| async move {
            let answer = async {
                let Some(session) = client.connect(&name).await? else { return Ok(None) };
                let id = session.id().to_owned();
                Ok(session.flush().await?.then_some(id))
            };
            let answer: Result<Option<String>> = answer.await;
            (name, answer)
        });
        let asks: Vec<_> = asks.collect();
        let (mut live, mut refused) = (HashSet::new(), HashMap::new());
        for (name, answer) in stream::iter(asks).buffer_unordered(AT_ONCE).collect::<Vec<_>>().await {
            match answer {
                Ok(id) => live.extend(id),
                Err(error) => drop(refused.insert(name, error)),
            }
        }
        sessions.retain(|session| session.ended_ms.is_some() || !refused.contains_key(&session.name));
        for session in sessions.iter_mut().filter(|session| live.contains(&session.id)) {
            session.come_alive();
        }
        refused.into_iter().collect()
    }

    /// What `query` wants of this machine's sessions, whose `items` are names, ids and globs.
    async fn history_here(&self, items: &[&str], query: &Query) -> Result<History> {
        let deadline = Instant::now() + Duration::from_millis(query.timeout_ms);
        let (mut sessions, mut notes) = (self.stored().await?, Vec::new());
        if !query.sessions.is_empty() {
            let mut wanted = HashSet::new();
            for &item in items {
                let (glob, by_id) =
                    (pattern(item)?, is_id(item).then(|| Stored::find(&self.home, &sessions, item)).flatten());
                let named = sessions.iter().filter(|session| fits(&glob, &session.name));
                let ids: Vec<String> = named.chain(&by_id).map(|session| session.id.clone()).collect();
                notes.extend(ids.is_empty().then(|| format!("no session that has a log fits {item:?}")));
                wanted.extend(ids);
            }
            sessions.retain(|session| wanted.contains(&session.id));
        }
        let mut refused = self.ask_hosts(&mut sessions).await;
        refused.retain(|(_, error)| error.code != Code::NoSession);
        refused.sort_by(|a, b| a.0.cmp(&b.0));
        notes.extend(refused.iter().map(|(name, error)| match error.code {
            Code::Private => format!("{name} is left out while it is private"),
            _ => format!("{name} is left out: {}", error.parts().0),
        }));
        let (home, query) = (self.home.clone(), query.clone());
        let mut history =
            offload(move || store::history(&home, sessions, &query, &|| Instant::now() > deadline)).await?;
        history.notes.splice(..0, notes);
        Ok(history)
    }

    /// The entries that `query` wants, of this machine and of the others.
    pub async fn history(&self, query: &Query) -> Result<History> {
        query.grep.as_deref().map(|grep| crate::term::regex("grep", grep)).transpose()?;
        let (far, here): (Vec<&str>, Vec<&str>) =
            query.sessions.iter().map(String::as_str).partition(|item| item.contains('/'));
        let mut asks = Vec::new();
        for (hosts, item) in far.iter().filter_map(|item| item.split_once('/')) {
            asks.extend(self.hosts_like(hosts)?.into_iter().map(|host| (host, Some(item))));
        }
        asks.extend(
            self.hosts_like("*").into_iter().flatten().filter(|_| query.sessions.is_empty()).map(|host| (host, None)),
        );
        let max_bytes = Some(query.max_bytes.map_or(REMOTE_BYTES, |bytes| bytes.min(REMOTE_BYTES)));
        let mut queries = BTreeMap::<String, Query>::new();
        for (host, item) in asks {
            let own = queries.entry(host).or_insert_with(|| Query { sessions: Vec::new(), max_bytes, ..query.clone() });
            own.sessions.extend(item.map(String::from));
        }
        let elsewhere: Vec<_> = queries.into_iter().map(|(host, query)| self.history_on(host, query)).collect();
        let local = async {
            if far.is_empty() || !here.is_empty() {
                self.history_here(&here, query).await
            } else {
                Ok(History::default())
            }
        };
        let (history, elsewhere) = tokio::join!(local, join_all(elsewhere));
        let mut history = history?;
        elsewhere.into_iter().for_each(|other| history.join(other));
        history.keep_latest(query.max_bytes.unwrap_or(usize::MAX), HistoryEntry::least_bytes);
        Ok(history)
    }

    async fn history_on(&self, host: String, query: Query) -> History {
        let time = Duration::from_millis(query.timeout_ms);
        let mut history: History = match self.ask_machine(&host, &|| Ask::History(query.clone()), time).await {
            Ok(history) => history,
            Err(error) => {
                return History { notes: vec![format!("{host} is left out: {}", error.message)], ..History::default() };
            }
        };
        for entry in &mut history.entries {
            (entry.session, entry.id) = (format!("{host}/{}", entry.session), format!("{host}/{}", entry.id));
        }
        history.entries.retain(|entry| Name::of_session(&entry.session).is_ok_and(|name| self.shows(&name)));
        if !self.only.is_empty() && !history.notes.is_empty() {
            // They may name sessions that this client isn't offered.
            history.notes = vec!["some sessions may be left out".into()];
        }
        history.notes.iter_mut().for_each(|note| note.insert_str(0, &format!("on {host}: ")));
        history
    }

    /// The sessions that have ended, here and on the other machines, the latest first, with why any are missing. Of each
    /// machine it gives at `most` so many, among those whose name or id has the text `like`.
    pub async fn past_sessions(&self, like: &str, most: usize) -> Result<(Vec<PastSession>, Vec<String>)> {
        let (client, mut stored, part) = (self.clone(), self.stored().await?, like.to_lowercase());
        let wanted = move |name: &Name, id: &str| name.as_str().to_lowercase().contains(&part) || id.contains(&part);
        stored.retain(|session| wanted(&session.name, &session.id));
        self.ask_hosts(&mut stored).await;
        let mut past = offload(move || Ok(client.describe_past(stored, most, wanted))).await?;
        let (hosts, mut notes) = (self.hosts_like("*").unwrap_or_default(), Vec::new());
        let ask = || Ask::Past { like: like.into(), most };
        let asks: Vec<_> = hosts
            .iter()
            .map(|host| self.ask_machine::<Vec<PastSession>>(host, &ask, Duration::from_secs(30)))
            .collect();
        for (host, answer) in hosts.iter().zip(join_all(asks).await) {
            let at = |it: PastSession| PastSession { name: it.name.at(host), id: format!("{host}/{}", it.id), ..it };
            match answer {
                Ok(sessions) => past.extend(sessions.into_iter().map(at).filter(|session| self.shows(&session.name))),
                Err(error) => notes.push(format!("{host} is left out: {}", error.message)),
            }
        }
        past.sort_by(|a, b| b.ended_at.cmp(&a.ended_at));
        Ok((past, notes))
    }

    /// The latest of `stored` that have ended, and those without a log that are `wanted`.
    fn describe_past(
        &self,
        stored: Vec<Stored>,
        most: usize,
        wanted: impl Fn(&Name, &str) -> bool,
    ) -> Vec<PastSession> {
        let ended = stored.into_iter().filter(|session| !session.is_live);
        let mut ended: Vec<_> = ended.map(|session| (session.last_ms(&self.home), session)).collect();
        ended.sort_by_key(|(last_ms, _)| std::cmp::Reverse(*last_ms));
        // A name's record is that of a session with a log, unless it was written after the last of those had ended.
        let logged: HashMap<&Name, i64> =
            ended.iter().rev().filter_map(|(_, session)| Some((&session.name, session.ended_ms?))).collect();
        let unlogged = Ended::without_logs(&self.home, |name, ended_ms| logged.get(name) < Some(&ended_ms));
        let unlogged =
            unlogged.into_iter().filter(|(it, _)| self.offers(&it.info.name) && wanted(&it.info.name, &it.info.id));
        let mut past: Vec<_> =
            unlogged.map(|(it, ended_ms)| PastSession::of(it.info, it.snapshot.end, utc(ended_ms))).collect();
        past.extend(ended.iter().take(most).map(|(last_ms, session)| {
            let (info, end) = match session.record(&self.home) {
                Ok(Some(record)) => (record.info, record.snapshot.end),
                _ => (session.info(&self.home), None),
            };
            let (started_at, recorded) = (utc(session.started_ms()), session.has_recording);
            PastSession { started_at, recorded, ..PastSession::of(info, end, utc(*last_ms)) }
        }));
        past.sort_by(|a, b| b.ended_at.cmp(&a.ended_at));
        past.truncate(most);
        past
    }

    /// The session of this machine that has `id`, if it may be read now.
    pub async fn stored_session(&self, id: &str) -> Result<Stored> {
        let mut found = Vec::from_iter(Stored::find(&self.home, &self.stored().await?, id));
        let refused = self.ask_hosts(&mut found).await.pop();
        found.pop().ok_or_else(|| refused.map_or_else(|| no_id(id), |(_, error)| error))
    }

    /// The asciicast of that session. It may still be growing.
    pub async fn recording(&self, id: &str) -> Result<PathBuf> {
        let session = self.stored_session(id).await?;
        let none = || Error::new(Code::Unsupported, format!("{} was started without --record", session.name));
        session.has_recording.then(|| session.recording(&self.home)).ok_or_else(none)
    }

    /// The session that has `id`. One that has ended goes by that, since its name may be another's by now.
    pub(super) async fn open_by_id(&self, id: &Name) -> Result<Session> {
        let stored = Stored::find(&self.home, &self.stored().await?, id.as_str());
        let may_be_its = |name: &Name| stored.as_ref().is_none_or(|it| it.ended_ms.is_none() && it.name == *name);
        for (name, client) in self.hosted().into_iter().filter(|(name, _)| may_be_its(name)) {
            match client.connect(&name).await {
                Ok(Some(session)) if session.id() == id.as_str() => return Ok(session),
                // Its log may be that of a host which is private, or doesn't answer.
                Ok(Some(session)) if stored.is_some() => _ = session.flush().await?,
                Err(error) if stored.is_some() => return Err(error),
                _ => {}
            }
        }
        let (home, own) = (self.home.clone(), id.clone());
        let load = move || match stored {
            Some(stored) => stored.ended(&home).map(Some),
            None => Ok(Ended::find(&home, own.as_str())),
        };
        let ended = offload(load).await?.filter(|ended| self.offers(&ended.info.name));
        Ok(Session::ended(self, ended.ok_or_else(|| no_id(id.as_str()))?).going_by(id))
    }
}
