//! Tells a page of every session, whenever that changes. Hosts are asked only while a page is open.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State as Shared;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde_json::json;

use super::Site;
use crate::client::{Client, Target};
use crate::model::{Code, Name, Overview, Result, Size, State};

/// The pause between two looks, and what each session adds to that.
const PAUSE: Duration = Duration::from_millis(300);
const PAUSE_EACH: Duration = Duration::from_millis(2);

/// How long a host that doesn't answer holds up the news of the others.
const MAX_WAIT: Duration = Duration::from_secs(1);

const AT_ONCE: usize = 64;

#[derive(Clone, Serialize)]
struct Entry {
    #[serde(flatten)]
    overview: Overview,
    /// Why its requests and its mode are out of this page's reach.
    refusal: Option<String>,
}

async fn ask(site: &Site, client: &Client, name: &Name, chosen: &str) -> Result<Entry> {
    let mut session = client.open(&Target::Name(name.clone())).await?;
    match session.overview(session.id() == chosen, !site.read_only).await {
        Err(error) if matches!(error.code, Code::Denied | Code::Unsupported) => {
            let (info, size) = (session.info().await?, Size::FALLBACK);
            let overview =
                Overview { info, size, request: None, commands: Vec::new(), untracked: false, messages: Vec::new() };
            Ok(Entry { overview, refusal: Some(error.message) })
        }
        overview => Ok(Entry { overview: overview?, refusal: None }),
    }
}

/// The sessions as they are now. One that doesn't answer stays as it was `before`, and is said to be out of reach.
async fn look(site: &Site, client: &Client, chosen: &str, before: &[Entry]) -> Vec<Entry> {
    let one = async |(name, client): (Name, Client)| {
        let entry = match ask(site, &client, &name, chosen).await {
            Err(error) if error.code == Code::Unreachable => {
                let mut entry = before.iter().find(|entry| entry.overview.info.name == name)?.clone();
                (entry.overview.info.state, entry.overview.request) = (State::Unreachable, None);
                entry
            }
            entry => entry.ok()?,
        };
        site.places().insert(entry.overview.info.id.clone(), (name, client.home().clone()));
        Some(entry)
    };
    let asks: Vec<_> = client.hosted().into_iter().map(one).collect();
    let entries: Vec<_> = stream::iter(asks).buffered(AT_ONCE).collect().await;
    let mut seen = HashSet::new();
    let is_shown =
        |Entry { overview, .. }: &Entry| overview.info.state != State::Ended && seen.insert(overview.info.id.clone());
    let mut entries: Vec<Entry> = entries.into_iter().flatten().filter(is_shown).collect();
    entries.sort_by(|a, b| a.overview.info.name.cmp(&b.overview.info.name));
    // A page keeps its session open after that has ended.
    for gone in before.iter().map(|entry| &entry.overview.info.id).filter(|id| !seen.contains(*id) && *id != chosen) {
        site.places().remove(gone);
    }
    entries
}

/// The page says which session it has open, by its id, and gets that one's commands too.
async fn follow(site: &Site, mut socket: WebSocket) -> Option<()> {
    let client = Client::for_person(site.home.clone()).with_max_wait(MAX_WAIT);
    let (mut chosen, mut sessions, mut told) = (String::new(), Vec::new(), String::new());
    loop {
        sessions = look(site, &client, &chosen, &sessions).await;
        let news = json!({"read_only": site.read_only, "sessions": sessions}).to_string();
        if news != told {
            socket.send(Message::text(&news)).await.ok()?;
            told = news;
        }
        if let Ok(message) = tokio::time::timeout(PAUSE + PAUSE_EACH * sessions.len() as u32, socket.recv()).await
            && let Message::Text(id) = message?.ok()?
        {
            chosen = id.as_str().into();
        }
    }
}

pub async fn connect(Shared(site): Shared<Arc<Site>>, upgrade: WebSocketUpgrade) -> Response {
    upgrade.max_message_size(1 << 10).on_upgrade(async move |socket| _ = follow(&site, socket).await)
}
