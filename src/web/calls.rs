//! What a page asks for, and what its buttons do.

use serde::Deserialize;
use serde_json::{Value, json};

use super::visit::Visit;
use super::{past, recording, timeline};
use crate::client::offload;
use crate::model::{Code, Error, LineNo, Mode, Read, Result, Resume, Select, Verdict};

/// The most text that a page of lines has, and how long reading it may take.
const PAGE_BYTES: usize = 256 << 10;
const READ_MS: u64 = 5000;

/// A `session` is an id.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    Answer {
        session: String,
        verdict: Verdict,
    },
    Mode {
        session: String,
        mode: Mode,
    },
    Say {
        session: String,
        text: String,
    },
    /// Stops all agents, or ends that. It gives the sessions that didn't answer.
    Stop {
        stopped: bool,
    },
    /// Without `from`, the last lines.
    Lines {
        session: String,
        from: Option<Resume>,
        count: u32,
    },
    Recording {
        session: String,
        start: u64,
    },
    Find {
        like: String,
        count: usize,
    },
    Timeline(timeline::Wanted),
}

impl Ask {
    /// Whether it changes anything.
    pub fn is_act(&self) -> bool {
        !matches!(self, Self::Lines { .. } | Self::Recording { .. } | Self::Find { .. } | Self::Timeline(_))
    }
}

async fn lines(visit: &Visit, id: &str, from: Option<Resume>, count: u64) -> Result<Value> {
    let mut session = visit.open(id).await?;
    let mut read = async |select| {
        let excerpt = session.read(Read { timeout_ms: READ_MS, ..Read::of(select, PAGE_BYTES) }).await;
        excerpt.map_err(|error| match error.code {
            Code::Private => Error::new(Code::Private, "the transcript is closed while the session is private"),
            _ => error,
        })
    };
    let total = read(Select::Tail(1)).await?.total;
    let from = from.unwrap_or(Resume { line: LineNo(total.saturating_sub(count) + 1), byte: 0 });
    let last = total.min(from.line.0.saturating_add(count).saturating_sub(1));
    if last < from.line.0 {
        return Ok(json!({"text": "", "first": from.line, "last": last, "total": total, "next": null}));
    }
    let excerpt = read(Select::Range { from, to: Some(LineNo(last)) }).await?;
    let missing = excerpt.missing.map(|lines| format!("[lines {lines} are no longer kept]\n"));
    let next = excerpt.next.or((last < total).then(|| Resume { line: LineNo(last + 1), byte: 0 }));
    let last = excerpt.lines.filter(|_| excerpt.next.is_some()).map_or(last, |lines| lines.last.0);
    let text = missing.unwrap_or_default() + &excerpt.text;
    Ok(json!({"text": text, "first": from.line, "last": last, "total": total, "next": next}))
}

pub async fn answer(visit: &Visit, ask: Ask) -> Result<Value> {
    if visit.read_only && ask.is_act() {
        return Err(Error::new(Code::Denied, "this page can only watch; start pairtty web without --read-only"));
    }
    let client = &visit.client;
    Ok(match ask {
        Ask::Answer { session, verdict } => json!(visit.open(&session).await?.answer(verdict).await?),
        Ask::Mode { session, mode } => json!(visit.open(&session).await?.set_mode(mode).await?),
        Ask::Lines { session, from, count } => lines(visit, &session, from, count.into()).await?,
        Ask::Say { session, text } => json!(visit.open(&session).await?.say(text).await?),
        Ask::Stop { stopped: true } => json!(client.stop_agents().await?.missed),
        Ask::Stop { stopped: false } => json!(client.resume_agents().await?.missed),
        Ask::Recording { session, start } => {
            let (path, failed) =
                (client.recording(&session).await?, |error| Error::failed("read the recording", error));
            json!(offload(move || recording::piece(&path, start).map_err(failed)).await?)
        }
        Ask::Find { like, count } => past::find(client, &like, count).await?,
        Ask::Timeline(wanted) => timeline::page(visit, wanted).await?,
    })
}
