//! Tells a page of every session, whenever that changes. Hosts are asked only while a page is open.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::Sender;
use tokio::sync::watch;

use super::line::tell;
use super::past::Recent;
use super::timeline::lines_of;
use super::visit::Visit;
use crate::client::{Client, Session, Target};
use crate::model::{Asked, Code, Info, Message, Name, Result, Size, State, stable_hash};
use crate::store::Home;
use crate::wire::frames::Frame;

/// The pause between two looks, and what each session adds to that.
const PAUSE: Duration = Duration::from_millis(300);
const PAUSE_EACH: Duration = Duration::from_millis(2);

/// How long a host that doesn't answer holds up the news of the others.
const MAX_WAIT: Duration = Duration::from_secs(1);

const AT_ONCE: usize = 64;

/// How many of the screen's rows come with a request.
const QUESTION_ROWS: usize = 4;

#[derive(Clone, Serialize)]
struct Entry {
    info: Info,
    size: Size,
    request: Option<Asked>,
    /// What the input of that would answer.
    question: Vec<String>,
    /// All of them for the chosen session, and otherwise the last.
    messages: Vec<Value>,
    /// Why its requests and its mode are out of this page's reach.
    refusal: Option<String>,
    /// A hash of the chosen session's last commands.
    #[serde(skip)]
    commands: u64,
    #[serde(skip)]
    place: (Name, Home),
}

fn shown(Message { id, time, agent, text, read_by, is_streamed, .. }: Message) -> Value {
    let lines = lines_of(&text);
    json!({"id": id, "time": time, "agent": agent, "lines": lines, "read_by": read_by, "is_streamed": is_streamed})
}

/// The last rows with text, up to the cursor.
async fn question(session: &mut Session) -> Option<Vec<String>> {
    let screen = session.screen().await.ok()?.screen?;
    let end = if screen.sketch { screen.rows.len() } else { screen.cursor_row.into() };
    let rows: Vec<_> = screen.rows.iter().take(end).filter(|row| !row.is_empty()).collect();
    Some(rows[rows.len().saturating_sub(QUESTION_ROWS)..].iter().flat_map(|row| lines_of(row)).collect())
}

async fn ask(visit: &Visit, client: &Client, name: &Name, chosen: &str) -> Result<Entry> {
    let mut session = client.open(&Target::Name(name.clone())).await?;
    let bare = |info, size, refusal| Entry {
        info,
        size,
        request: None,
        question: Vec::new(),
        messages: Vec::new(),
        refusal,
        commands: 0,
        place: (name.clone(), client.home().clone()),
    };
    let overview = match session.overview(session.id() == chosen, !visit.read_only).await {
        Err(error) if matches!(error.code, Code::Denied | Code::Unsupported) => {
            return Ok(bare(session.info().await?, Size::FALLBACK, Some(error.message)));
        }
        overview => overview?,
    };
    let is_asked = overview.request.as_ref().is_some_and(|request| request.session.is_none() && !request.is_diff);
    let is_answer = is_asked && overview.info.state != State::Prompt;
    Ok(Entry {
        request: overview.request,
        question: if is_answer { question(&mut session).await.unwrap_or_default() } else { Vec::new() },
        messages: overview.messages.into_iter().map(shown).collect(),
        commands: stable_hash(json!(overview.commands).to_string().as_bytes()),
        ..bare(overview.info, overview.size, None)
    })
}

/// The sessions as they are now. One that doesn't answer stays as it was `before`, and is said to be out of reach. If it
/// has never answered, only its name is given.
async fn look(visit: &Visit, client: &Client, chosen: &str, before: &[Entry]) -> (Vec<Entry>, Vec<Name>) {
    let one = async |(name, client): (Name, Client)| (ask(visit, &client, &name, chosen).await, name);
    let asks: Vec<_> = client.hosted().into_iter().map(one).collect();
    let (mut entries, mut silent, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for (answer, name) in stream::iter(asks).buffered(AT_ONCE).collect::<Vec<_>>().await {
        match (answer, before.iter().find(|entry| entry.place.0 == name)) {
            (Ok(entry), _) => entries.push(entry),
            (Err(error), _) if error.code != Code::Unreachable => {}
            (_, Some(old)) => {
                entries.push(Entry { info: Info { state: State::Unreachable, ..old.info.clone() }, ..old.clone() })
            }
            (_, None) => silent.push(name),
        }
    }
    entries.retain(|Entry { info, .. }| info.state != State::Ended && seen.insert(info.id.clone()));
    (entries, silent)
}

/// The session that is `chosen`, by its id, comes with its messages and with what is stored of it.
pub async fn follow(visit: Arc<Visit>, mut chosen: watch::Receiver<String>, page: Sender<Frame<Value>>) -> Option<()> {
    let client = visit.client.clone().with_max_wait(MAX_WAIT);
    let (mut sessions, mut recent, mut told) = (Vec::new(), Recent::default(), Value::Null);
    loop {
        let id = chosen.borrow_and_update().clone();
        let silent;
        (sessions, silent) = look(&visit, &client, &id, &sessions).await;
        let places = sessions.iter().map(|entry| (entry.info.id.clone(), entry.place.clone()));
        *visit.places.lock() = places.collect::<HashMap<_, _>>();
        let live = sessions.iter().flat_map(|Entry { info, .. }| [info.id.clone(), info.mode.to_string()]).collect();
        let commands = sessions.iter().find(|entry| entry.info.id == id).map_or(0, |entry| entry.commands);
        let (past, is_stopped) = (recent.look(&client, &id, live, commands).await, client.home().is_stopped());
        let news = json!({
            "read_only": visit.read_only, "is_stopped": is_stopped, "sessions": sessions, "silent": silent, "past": past
        });
        if news != told {
            tell(&page, json!({"news": news})).await?;
            told = news;
        }
        if let Ok(changed) = tokio::time::timeout(PAUSE + PAUSE_EACH * sessions.len() as u32, chosen.changed()).await {
            changed.ok()?;
        }
    }
}
