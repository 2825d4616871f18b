//! What a page is told of the sessions that are stored.

use std::time::{Duration, Instant, SystemTime};

use serde::Serialize;
use serde_json::{Value, json};

use crate::client::Client;
use crate::model::{Code, Name, PastSession, Result};
use crate::store::{Stored, utc};

/// How many ended sessions the news has, and how many a search may give.
const LATEST: usize = 12;
const FOUND: usize = 2000;

/// How often they are listed though no session has come or gone, since some may have been pruned.
const LISTED: Duration = Duration::from_secs(30);

/// How often, at most, the output of a session has the page ask for its timeline.
const STAMPED: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize)]
struct Past {
    id: String,
    name: Name,
    command: Vec<String>,
    /// When it ended, or else when it started.
    time: String,
    exit_code: Option<i32>,
    is_recorded: bool,
}

impl From<PastSession> for Past {
    fn from(PastSession { name, id, command, ended_at, exit_code, recorded, .. }: PastSession) -> Self {
        Self { id, name, command, time: ended_at, exit_code, is_recorded: recorded }
    }
}

/// The last `count` that have ended and whose name or id has the text `like`, and whether there are more.
async fn ended(client: &Client, like: &str, count: usize) -> Result<(Vec<Past>, bool)> {
    let (found, _) = client.past_sessions(like, count + 1).await?;
    let has_more = found.len() > count;
    Ok((found.into_iter().take(count).map(Past::from).collect(), has_more))
}

pub async fn find(client: &Client, like: &str, count: usize) -> Result<Value> {
    ended(client, like, count.min(FOUND)).await.map(|(sessions, more)| json!({"sessions": sessions, "more": more}))
}

async fn by_id(client: &Client, id: &str) -> Result<Option<(Past, Stored)>> {
    if id.is_empty() {
        return Ok(None);
    }
    let stored = client.stored_session(id).await?;
    let past = match stored.is_live {
        true => Some(Past {
            id: id.into(),
            name: stored.name.clone(),
            command: Vec::new(),
            time: utc(stored.started_ms()),
            exit_code: None,
            is_recorded: stored.has_recording,
        }),
        false => ended(client, &stored.id, 1).await?.0.pop().map(|past| Past { id: id.into(), ..past }),
    };
    Ok(past.map(|past| (past, stored)))
}

/// Lists the home folder only when there is cause, since it may have many thousand sessions.
#[derive(Default)]
pub struct Recent {
    latest: (Vec<Past>, bool),
    chosen: Option<(Past, Stored)>,
    /// What there was at the last listing, and when that was. Without a time, it is to be repeated.
    seen: (String, String, Option<SystemTime>),
    listed: Option<Instant>,
    /// When the files of the chosen one were last written, and when that was asked.
    written: Option<(i64, Instant)>,
}

impl Recent {
    /// `live` changes whenever a session comes, goes or changes its mode, and `commands` with those of the `chosen` one.
    pub async fn look(&mut self, client: &Client, chosen: &str, live: String, commands: u64) -> Value {
        // A session may have come and gone between two looks.
        let sockets = client.home().sockets().metadata().and_then(|folder| folder.modified()).ok();
        let now = (chosen.to_owned(), live, sockets);
        if now != self.seen || self.listed.is_none_or(|time| time.elapsed() > LISTED) {
            self.latest = ended(client, "", LATEST).await.unwrap_or_default();
            let found = by_id(client, chosen).await;
            let is_answered = !found.as_ref().is_err_and(|error| error.code == Code::Unreachable);
            self.chosen = found.unwrap_or_default();
            // A folder's time is coarse, so only a second listing is sure to come after all that it stands for.
            (self.listed, self.written) = ((now == self.seen && is_answered).then(Instant::now), None);
            self.seen = now;
        }
        self.written.take_if(|(_, asked)| asked.elapsed() > STAMPED);
        let written = || self.chosen.as_ref().map_or(0, |(_, stored)| stored.last_ms(client.home()));
        let (written, _) = *self.written.get_or_insert_with(|| (written(), Instant::now()));
        let ((latest, more), past) = (&self.latest, self.chosen.as_ref().map(|(past, _)| past));
        let stamp = format!("{written} {commands}");
        json!({"latest": latest, "more": more, "asked": chosen, "chosen": past, "stamp": stamp})
    }
}
