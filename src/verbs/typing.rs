//! `send` and `send_key`.

use super::agent::Agent;
use super::args::Args;
use super::call::shortfall;
use super::read::{self, Wanted};
use super::reply::{Reply, Status};
use super::waits::Waits;
use super::wording::UNAUDITED;
use crate::model::limits::INPUT_BYTES;
use crate::model::{Arm, Code, Error, Input, Key, Result};
use crate::wire::rpc::Caller;

pub async fn send(agent: &Agent, args: Args) -> Result<Reply> {
    let text = within_limit("text", args.text("text").unwrap_or_default())?;
    let (enter, paste) = (args.flag("enter").unwrap_or(true), args.flag("paste").unwrap_or(false));
    type_in(agent, &args, Input::Text { text: text.into(), enter, verbatim: false, paste }).await
}

pub async fn send_key(agent: &Agent, args: Args) -> Result<Reply> {
    let keys = match (args.text("key"), args.text("keys")) {
        (Some(key), Some(keys)) if key != keys => return Err(Error::bad_argument("give key or keys, not both")),
        (key, keys) => within_limit("key", key.or(keys).unwrap_or_default())?,
    };
    let keys = Key::parse_list(if keys == " " { "space" } else { keys })?;
    let input = match args.text("click") {
        Some(click) => Input::Click { at: click.parse()?, wheel: keys },
        None if keys.is_empty() => {
            return Err(Error::bad_argument("key is required, like \"ctrl-c\" or \"down down enter\", or else click"));
        }
        None => Input::Keys(keys),
    };
    type_in(agent, &args, input).await
}

pub fn within_limit<'a>(argument: &str, text: &'a str) -> Result<&'a str> {
    if text.len() <= INPUT_BYTES {
        return Ok(text);
    }
    let message = format!("{argument} has {} bytes, and one call may type {INPUT_BYTES}; send it in parts", text.len());
    Err(Error::new(Code::TooLarge, message))
}

async fn arm(agent: &Agent, args: &Args, input: Input, after: &str, waits: &Waits) -> Result<Reply> {
    if waits.any() {
        return Err(Error::bad_argument("after returns at once, so it takes no wait_for or idle_ms; wait with read"));
    }
    let renamed = |error: Error| Error::new(error.code, error.message.replacen("wait_for", "after", 1));
    let is_plain = Waits::new(Some(after), None).map_err(renamed)?.plain;
    let mut call = agent.begin(args).await?;
    let Caller { reader, timeout_ms: approval_ms, intent } = call.caller();
    let asked_ms = args.count("timeout_ms").unwrap_or(agent.settings.reader.timeout.as_millis() as u64);
    let (timeout_ms, ties) = (call.lifetime_ms(asked_ms), call.ties(&(&input, after)).await?);
    let arm = Arm { input, after: after.into(), timeout_ms, approval_ms: Some(approval_ms), reader, ties, intent };
    call.act(async |session| session.arm(arm).await).await?;
    call.notes.insert(0, "armed".into());
    call.notes.extend(is_plain.then(|| "after is not a valid regex, so it is sought as plain text".into()));
    Ok(Reply::text(String::new(), Status::Ok, call.notes))
}

async fn type_in(agent: &Agent, args: &Args, input: Input) -> Result<Reply> {
    let waits = Waits::of(args)?;
    if let Some(after) = args.text("after") {
        return arm(agent, args, input, after, &waits).await;
    }
    let mut call = agent.begin(args).await?;
    let typed = call.type_in(input).await?;
    call.notes.extend(typed.dropped_draft.then(|| "the person had typed ahead, and ctrl-c has dropped that".into()));
    call.notes.extend(typed.unechoed.then(|| "the device echoed none of it, so it may not have arrived whole".into()));
    call.notes
        .extend(typed.outrun.then(|| "Enter wasn't pressed, since the program had ended or gone on without it".into()));
    call.notes.extend((typed.unaudited && !waits.any()).then(|| UNAUDITED.into()));
    let status = match shortfall(&typed)? {
        Some(shortfall) => {
            call.notes.insert(0, shortfall.into());
            Status::Timeout
        }
        None if waits.any() => {
            let typed = |error: Error| Error::new(error.code, format!("the input was typed, but {}", error.message));
            return read::lines(call, &waits, Wanted::default()).await.map_err(typed);
        }
        None => Status::Ok,
    };
    Ok(Reply::text(String::new(), status, call.notes))
}
