//! The person's messages in an agent's results. They lead the text, and the last line counts them. A line of the terminal's
//! that begins as they do gets a backslash.

use std::fmt::Write;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::agent::{Agent, Shared};
use super::memory::MemoryGuard;
use super::note::{quote, quote_up_to};
use super::reply::{Received, Reply, Status};
use crate::client::Target;
use crate::model::{CommandInfo, Error, Listen, Result};

/// How a message's line starts.
const LEAD: &str = "[message from the person";

/// How long a result waits for its messages. Otherwise the next has them.
const FETCHING: Duration = Duration::from_secs(10);

/// A call's outcome, and the messages that come with it.
pub struct Answer {
    pub messages: Vec<Received>,
    pub outcome: Result<Reply>,
}

impl From<Error> for Answer {
    fn from(error: Error) -> Self {
        Self { messages: Vec::new(), outcome: Err(error) }
    }
}

async fn fetch(agent: &Agent, target: &Target, shared: &Shared) -> Result<Vec<Received>> {
    let (memory, mut session) = (shared.memory.clone().lock_owned().await, agent.client.open(target).await?);
    let mut memory = MemoryGuard::new(memory, agent.client.home(), &agent.kind, session.name()).await?;
    if memory.session != session.id() {
        return Ok(Vec::new());
    }
    let listen = Listen { reader: Some(agent.reader().into()), cursor: memory.messages.clone(), timeout_ms: 0 };
    let inbox = session.listen(listen).await?;
    memory.messages.after = inbox.after;
    shared.had_message.store(inbox.after, Ordering::Relaxed);
    Ok(Received::all(session.name(), inbox.messages))
}

/// Fetches the messages that hosts have mentioned in their answers. Where there are none, it makes no call.
async fn fetch_all(agent: &Agent, max_wait: Duration) -> Vec<Received> {
    let is_behind =
        |shared: &Shared| shared.latest_message.load(Ordering::Relaxed) > shared.had_message.load(Ordering::Relaxed);
    let behind: Vec<(Target, Shared)> = {
        let sessions = agent.sessions.lock();
        sessions
            .iter()
            .filter(|(_, shared)| is_behind(shared))
            .map(|(target, shared)| (target.clone(), shared.clone()))
            .collect()
    };
    let mut fetches = Vec::new();
    for (target, shared) in &behind {
        // The session's next answer mentions what is left, so one that has gone isn't asked again and again.
        shared.latest_message.store(0, Ordering::Relaxed);
        fetches.push(timeout(max_wait, fetch(agent, target, shared)));
    }
    let mut all: Vec<Received> = join_all(fetches).await.into_iter().flatten().flatten().flatten().collect();
    all.sort_by_cached_key(|received| (received.session.clone(), received.message.id));
    all
}

fn about(CommandInfo { command, by, exit_code, running, from_line, to_line, .. }: &CommandInfo) -> String {
    let (text, by) =
        (command.as_deref().map(|text| format!(" {}", quote(text))), if by == "person" { "them" } else { "an agent" });
    let state = match exit_code {
        Some(code) => format!("exit {code}"),
        None => if *running { "running" } else { "no exit code" }.into(),
    };
    let lines = from_line.zip(*to_line).map(|(from, to)| format!(", lines {from}-{to}"));
    format!("last command{} by {by}, {state}{}", text.unwrap_or_default(), lines.unwrap_or_default())
}

fn line(Received { session, message }: &Received) -> String {
    let mut line = format!("{LEAD} in {session}: {}; id {}", quote_up_to(&message.text, usize::MAX), message.id);
    let minutes = message.time.parse().map_or(0, |time| Timestamp::now().duration_since(time).as_mins());
    let _ = match minutes {
        ..2 => Ok(()),
        2..120 => write!(line, "; written {minutes} minutes ago"),
        _ => write!(line, "; written {} hours ago", minutes / 60),
    };
    line.extend((!message.read_by.is_empty()).then(|| format!("; {} had it before you", message.read_by.join(", "))));
    line.extend(message.is_streamed.then_some("; pairtty events has printed it too"));
    line.extend(message.command.as_ref().map(|command| format!("; {}", about(command))));
    line
}

/// `text` with a backslash before each line that could pass for a message. None if it has no such line.
fn defused(text: &str) -> Option<String> {
    let poses = |line: &str| line.trim_start().get(..LEAD.len()).is_some_and(|start| start.eq_ignore_ascii_case(LEAD));
    let defuse = |line| [if poses(line) { "\\" } else { "" }, line];
    text.lines().any(poses).then(|| text.split_inclusive('\n').flat_map(defuse).collect())
}

impl Answer {
    pub async fn of(agent: &Agent, outcome: Result<Reply>) -> Self {
        Self::within(FETCHING, agent, outcome).await
    }

    /// The same, for a caller that has only this much `time` left.
    pub async fn within(time: Duration, agent: &Agent, mut outcome: Result<Reply>) -> Self {
        if let Ok(Reply::Messages(messages, notes)) = outcome {
            return Self { messages, outcome: Ok(Reply::text(String::new(), Status::Message, notes)) };
        }
        let messages = fetch_all(agent, time.min(FETCHING)).await;
        if let (Ok(Reply::Text { notes, .. }), count @ 1..) = (&mut outcome, messages.len()) {
            notes.push(format!("{count} message{} from the person above", if count == 1 { "" } else { "s" }).into());
        }
        Self { messages, outcome }
    }

    /// The messages as lines. Each session's last has what its screen ended with.
    pub fn lead(&self) -> String {
        let mut lead = String::new();
        for (at, received) in self.messages.iter().enumerate() {
            let is_last = self.messages.get(at + 1).is_none_or(|next| next.session != received.session);
            let last_lines = if is_last { received.message.last_lines.as_str() } else { "" };
            lead.extend([
                line(received).as_str(),
                if last_lines.is_empty() { "]\n" } else { "; the screen then ended with]\n" },
            ]);
            lead.extend(last_lines.lines().flat_map(|line| ["| ", line, "\n"]));
        }
        lead
    }

    /// The messages as JSON, if there are any.
    pub fn json(&self) -> Option<Value> {
        (!self.messages.is_empty()).then(|| json!(self.messages))
    }

    /// All of it, as a model reads it.
    pub fn text(&self) -> String {
        match &self.outcome {
            Ok(Reply::Json(Value::Object(fields))) if !self.messages.is_empty() => {
                let first = self.json().map(|messages| ("messages_from_the_person".into(), messages));
                Value::Object(first.into_iter().chain(fields.clone()).collect()).to_string()
            }
            Ok(reply @ Reply::Text { text, status, notes, .. }) => match defused(text) {
                Some(text) => {
                    let note = "a backslash was put before text that poses as the person's message".into();
                    format!("{}{}", self.lead(), Reply::text(text, *status, [&notes[..], &[note]].concat()))
                }
                None => format!("{}{reply}", self.lead()),
            },
            Ok(reply) => format!("{}{reply}", self.lead()),
            Err(error) => self.lead() + &defused(&error.to_string()).unwrap_or_else(|| error.to_string()),
        }
    }
}
