//! One call for many sessions: `names` says which, each gets the call by itself, and `folding` makes one result.

mod folding;
mod names;

use std::collections::HashSet;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, timeout_at};

pub use self::names::expand;
use super::agent::{Agent, Deadline};
use super::args::Args;
use super::progress::{self, Activity};
use super::reply::{Reply, Status};
use super::verb::Verb;
use super::waits::Waits;
use super::wording::Sizes;
use crate::client::{self, Client};
use crate::model::{Code, Error, Fleet, Result, timers};

/// The verbs that take several sessions. `spawn` takes several names.
const FOR_MANY: [&str; 5] = ["run", "read", "send", "send_key", "close"];

/// How many sessions are worked on at a time.
const AT_ONCE: usize = 128;

/// How many of them a request names.
const NAMED: usize = 64;

/// A session whose machine is still being connected to when the time is up gets this much longer.
const GRACE: Duration = Duration::from_secs(20);

/// The time that is left for making one result.
const FOLDING: Duration = Duration::from_secs(1);

/// The argument that names several sessions, if one does.
pub fn many(verb: &Verb, args: &Args) -> Result<Option<&'static str>> {
    let argument = if verb.name == "spawn" { "name" } else { "session" };
    match args.text(argument).filter(|text| names::is_list(text)) {
        Some(_) if verb.name == "history" => Ok(None),
        Some(_) if verb.name == "spawn" || FOR_MANY.contains(&verb.name) => Ok(Some(argument)),
        Some(_) => {
            Err(Error::bad_argument(format!("{} takes one session; {} take several", verb.name, FOR_MANY.join(", "))))
        }
        None => Ok(None),
    }
}

/// The live sessions that fit `glob`, and each machine that couldn't be asked.
async fn matching(client: &Client, glob: &str) -> Result<Vec<(String, Option<Error>)>> {
    let pattern = client::pattern(glob)?;
    let found = match glob.split_once('/') {
        Some((hosts, _)) => client.remote_names(&client::pattern(hosts)?).await,
        None => vec![(String::new(), Ok(client.live_names().await))],
    };
    let mut matching = Vec::new();
    for (host, names) in found {
        match names {
            Ok(names) => matching
                .extend(names.into_iter().filter(|name| client::fits(&pattern, name)).map(|name| (name.into(), None))),
            Err(error) => matching.push((format!("{host}/*"), Some(error))),
        }
    }
    let none = || Error::new(Code::NoSession, "no live session fits this; list_sessions has them all");
    Ok(if matching.is_empty() { vec![(glob.into(), Some(none()))] } else { matching })
}

/// Each session of `list` once, with the error if it is none that can be called.
async fn resolve(client: &Client, list: &str, is_new: bool) -> Result<Vec<(String, Option<Error>)>> {
    let mut sessions = Vec::new();
    for item in names::expand(list)? {
        // It is put in a block's first line.
        if !item.bytes().all(|byte| byte.is_ascii_graphic()) || (is_new && names::is_glob(&item)) {
            return Err(Error::bad_argument(format!(
                "{item:?} is not a session's name; write a list like db,web{{1..20}}"
            )));
        }
        match names::is_glob(&item) {
            true => sessions.extend(matching(client, &item).await?),
            false => sessions.push((item, None)),
        }
    }
    let mut seen = HashSet::new();
    sessions.retain(|(name, _)| seen.insert(name.clone()));
    match &sessions[..] {
        [] => Err(Error::bad_argument("the list has no name in it")),
        [(glob, Some(error))] if error.code == Code::NoSession => Err(client.no_session(glob)),
        _ if sessions.len() > names::MOST => Err(names::too_many()),
        _ => Ok(sessions),
    }
}

pub async fn fan_out(verb: &Verb, agent: &Agent, args: Args, argument: &str) -> Result<Reply> {
    let Deadline(deadline, cut, _) = agent.deadline(&args);
    // What the others have answered must reach a client that is about to give up.
    let overdue = (deadline + GRACE).min(Instant::now() + timers::last_answer(agent.longest_wait()) - FOLDING);
    let first = args.flag("first") == Some(true);
    if first && !Waits::of(&args)?.any() && args.count("timeout_ms").is_none() {
        return Err(Error::bad_argument("first ends a wait; add wait_for, or leave first out"));
    }
    // Each session may be the one, so all must be waited for at once.
    let at_once = if first { names::MOST } else { AT_ONCE };
    let sessions = resolve(&agent.client, args.text(argument).unwrap_or_default(), verb.name == "spawn").await?;
    let named = sessions.iter().take(NAMED).map(|(name, _)| name.clone()).collect();
    let command = args.text("command").filter(|_| verb.name == "spawn").map(String::from);
    let fleet = Fleet { id: crate::sys::random(), count: sessions.len(), sessions: named, command };
    let (total, args) = (sessions.len(), &args.in_fleet(Some(fleet).filter(|fleet| fleet.count > 1)));
    let call = async |(index, (name, error)): (usize, (String, Option<Error>))| {
        let outcome = async {
            error.map_or(Ok(()), Err)?;
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() && index >= at_once {
                return Err(Error::new(
                    Code::Busy,
                    "the time ran out before its turn, so nothing was done here; call again",
                ));
            }
            let mut own = args.with(argument, name.as_str());
            // Given alone, a timeout makes `read` wait. For these it is also the time of something that outlives the call.
            let outlives = args.count("timeout_ms").is_some() && (verb.name == "close" || args.text("after").is_some());
            if !outlives && (args.count("timeout_ms").is_some() || verb.name != "read" || Waits::of(args)?.any()) {
                own = own.with("timeout_ms", (left.as_millis() as u64).max(1));
            }
            if let Some(command) = args.text("command").filter(|_| verb.name == "spawn") {
                own =
                    own.with("command", Fleet::filled(command, &name.rsplit('/').next().unwrap_or_default().parse()?));
            }
            let late =
                |_| Error::new(Code::Unreachable, "it didn't answer in time, and what was done is unknown; read it");
            timeout_at(overdue, (verb.run)(agent, own)).await.map_err(late)?.or_else(Reply::for_approval)
        };
        let outcome = outcome.await;
        (name, outcome)
    };
    let mut calls = Vec::new();
    for session in sessions.into_iter().enumerate() {
        calls.push(call(session));
    }
    let sizes = Sizes::new(agent.settings.reader.read_max, args.count("max_bytes"));
    let (mut calls, mut results) = (stream::iter(calls).buffer_unordered(at_once), Vec::new());
    loop {
        progress::note(Activity::Fleet { done: results.len(), total });
        agent.progress.iter().for_each(|report| report(results.len(), total));
        let Some(result) = calls.next().await else { break };
        let is_sought =
            |status| status == Status::Matched || (status == Status::Idle && args.text("wait_for").is_none());
        match result {
            (_, Ok(Reply::Text { status, .. })) if first && is_sought(status) => {
                results.push(result);
                agent.progress.iter().for_each(|report| report(total, total));
                return Ok(folding::first(results, total, status, sizes));
            }
            _ => results.push(result),
        }
    }
    // What is wrong with the call is wrong for each.
    let is_bad = |(_, outcome): &(String, Result<Reply>)| {
        outcome.as_ref().err().filter(|error| error.code == Code::BadArgument).cloned()
    };
    match results
        .first()
        .and_then(is_bad)
        .filter(|first| results.iter().all(|result| is_bad(result).as_ref() == Some(first)))
    {
        Some(error) => Err(error),
        None => {
            let mut reply = folding::reply(results, sizes);
            if let Reply::Text { status: Status::Partial { unfinished: true, .. }, notes, .. } = &mut reply {
                notes.extend(cut);
            }
            Ok(reply)
        }
    }
}
