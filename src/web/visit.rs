//! Serves one page's line: the news of this machine's sessions, one terminal at a time, and calls.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::calls::{self, Ask};
use super::line::{Line, tell};
use super::live;
use super::terminal::{Join, Terminal};
use crate::client::{Client, Session, Target};
use crate::model::{Code, Error, Name, Result, Size, is_id};
use crate::store::Home;
use crate::wire::frames::{Frame, ToHost};

/// Calls that may be under way.
const CALLS: usize = 64;

/// How long a call waits for a host. It holds up nothing else.
const MAX_WAIT: Duration = Duration::from_secs(10);

pub struct Visit {
    pub client: Client,
    pub read_only: bool,
    /// Where the sessions that were last listed are, by their ids.
    pub places: Mutex<HashMap<String, (Name, Home)>>,
}

/// What a page says. Its bytes are keys.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum FromPage {
    /// The id of the session that it has open, if any.
    Choose(String),
    Join(Join),
    Leave,
    Resize(Size),
    /// It has drawn so many more bytes.
    Drawn(usize),
    Call {
        id: u64,
        ask: Ask,
    },
}

impl Visit {
    /// The session `id`, live or ended, and never a later one of its name.
    pub async fn open(&self, id: &str) -> Result<Session> {
        let place = self.places.lock().get(id).cloned();
        if let Some((name, home)) = place {
            match Client::for_person(home).with_max_wait(MAX_WAIT).open(&Target::Name(name)).await {
                Ok(session) if session.id() == id => return Ok(session),
                Err(error) if error.code == Code::Unreachable => return Err(error),
                _ => {}
            }
        }
        let id = Some(id).filter(|id| is_id(id)).ok_or_else(|| Error::bad_argument("that is no session's id"))?;
        self.client.open(&Target::Name(Name::of_session(id)?)).await
    }
}

/// Returns when the page has gone, or has said what no page does.
pub async fn serve(home: Home, read_only: bool, Line { mut incoming, outgoing }: Line) -> Option<()> {
    let visit = Arc::new(Visit {
        client: Client::for_person(home).with_max_wait(MAX_WAIT),
        read_only,
        places: Mutex::default(),
    });
    let (choice, chosen) = watch::channel(String::new());
    let (mut tasks, mut terminal) = (JoinSet::new(), Terminal::default());
    tasks.spawn(live::follow(Arc::clone(&visit), chosen, outgoing.clone()));
    loop {
        let frame = tokio::select! {
            frame = incoming.recv(), if tasks.len() <= CALLS => frame?,
            Some(_) = tasks.join_next() => continue,
            () = outgoing.closed() => return None,
        };
        let message = match frame {
            Frame::Message(message) => serde_json::from_value(message).ok()?,
            Frame::Bytes(keys) => {
                terminal.send(Frame::Bytes(keys));
                continue;
            }
        };
        match message {
            FromPage::Choose(id) => drop(choice.send_replace(id)),
            FromPage::Join(join) => terminal.join(Arc::clone(&visit), join, outgoing.clone()),
            FromPage::Leave => terminal.leave(),
            FromPage::Resize(size) => terminal.send(Frame::Message(ToHost::Resize(size.clamped()))),
            FromPage::Drawn(bytes) => terminal.drawn(bytes),
            FromPage::Call { id, ask } => {
                let (visit, page, choice) = (Arc::clone(&visit), outgoing.clone(), choice.clone());
                tasks.spawn(async move {
                    let is_act = ask.is_act();
                    let answer = match calls::answer(&visit, ask).await {
                        Ok(result) => json!({"id": id, "result": result}),
                        Err(error) => json!({"id": id, "error": error}),
                    };
                    // What it has changed is shown at once.
                    choice.send_if_modified(|_| is_act);
                    tell(&page, json!({"answer": answer})).await
                });
            }
        }
    }
}
