//! `talk`.

use super::agent::Agent;
use super::args::Args;
use super::reply::{Received, Reply, Status};
use crate::model::{Error, Listen, Result, Talk};

pub async fn talk(agent: &Agent, args: Args) -> Result<Reply> {
    let text = args.text("text").map(|text| text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty());
    let (waits, reader) = (args.flag("wait").unwrap_or(false), agent.reader().to_owned());
    if text.is_none() && !waits {
        return Err(Error::bad_argument("give text to show, wait: true to wait for the person's message, or both"));
    }
    let mut call = agent.begin(&args).await?;
    let mut own_id = 0;
    if let Some(text) = text {
        let talked = call.session.talk(Talk { reader: reader.clone(), text, waits }).await?;
        own_id = talked.id;
        call.notes.extend(match talked.is_shown {
            true => (!waits).then(|| "shown to the person".into()),
            false => {
                Some("nobody is attached, so it waits until someone is; talk in a session that they are in".into())
            }
        });
    }
    if !waits {
        return Ok(Reply::text(String::new(), Status::Ok, call.notes));
    }
    let cursor = call.memory().await?.messages.clone();
    call.unlock_memory();
    let timeout_ms = (call.time_left().as_millis() as u64).max(1);
    let inbox = call.session.listen(Listen { reader: Some(reader), cursor, timeout_ms }).await?;
    call.had_messages(inbox.after).await?;
    let Some(latest) = inbox.messages.last() else {
        call.notes.extend(inbox.end.is_none().then(|| "no message yet; to go on waiting, leave text out".into()));
        return Ok(Reply::text(String::new(), inbox.end.map_or(Status::Timeout, Status::Ended), call.notes));
    };
    call.notes.extend((latest.id < own_id).then(|| "it was written before your text, and is no answer to that".into()));
    Ok(Reply::Messages(Received::all(call.session.name(), inbox.messages), call.notes))
}
