//! `list_sessions` and `status`.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::agent::Agent;
use super::args::Args;
use super::memory::{Memory, Reader};
use super::reply::Reply;
use crate::client::{Listed, Target};
use crate::model::{Extent, Info, Result, Status};
use crate::store::ReaderFile;

/// How long a listing waits for a call that is typing, to learn what its reader has had.
const MEMORY_WAIT: Duration = Duration::from_secs(1);

/// A session, and how much of it the reader has yet to get.
async fn entry(agent: &Agent, mut info: Info) -> Value {
    let (extent, mut entry) = (info.extent.take(), json!(info));
    let Some(Extent { line, messages }) = extent else { return entry };
    let unread = |memory: Option<&Memory>| {
        let new = Memory::of(&info.id);
        let memory = memory.filter(|memory| memory.session == info.id).unwrap_or(&new);
        let lines = memory.read_until().filter(|_| agent.keeps_position()).map_or(0, |until| line.since(until));
        (messages.iter().filter(|message| memory.messages.wants(message)).count() as u64, lines)
    };
    let stored = |reader| unread(ReaderFile::peek(agent.client.home(), reader, &info.name).as_ref());
    let shared = agent.sessions.lock().get(&Target::Name(info.name.clone())).cloned();
    let (messages, lines) = match (&agent.kind, shared) {
        (Reader::Command, _) => stored(None),
        (Reader::Named(name), _) => stored(Some(name)),
        (Reader::Process, None) => unread(None),
        (Reader::Process, Some(shared)) => {
            timeout(MEMORY_WAIT, shared.memory.lock()).await.map_or((0, 0), |memory| unread(Some(&memory)))
        }
    };
    let counts = [("unread_messages", messages), ("unread_lines", lines)];
    counts.into_iter().filter(|(_, count)| *count > 0).for_each(|(name, count)| entry[name] = count.into());
    entry
}

/// What a listing needs for the note on its rest.
const REST_BYTES: usize = 160;

/// Leaves the first `skip` sessions out of `listing`, and as many of the last as it takes to fit in `room` bytes.
fn page(listing: &mut Value, skip: usize, room: usize) {
    let mut sessions = listing["sessions"].as_array_mut().map(std::mem::take).unwrap_or_default();
    let (total, mut used) = (sessions.len(), listing.to_string().len());
    sessions.drain(..skip.min(total));
    let size = |session: &Value| session.to_string().len() + 1;
    if used + sessions.iter().map(size).sum::<usize>() > room {
        used += REST_BYTES;
        let fits = |session: &&Value| {
            used += size(session);
            used <= room
        };
        let fitting = sessions.iter().take_while(fits).count();
        sessions.truncate(fitting.max(1));
        if fitting == 0 {
            sessions.iter_mut().for_each(|only| *only = json!({"name": only["name"], "state": only["state"]}));
        }
    }
    let next = skip.min(total) + sessions.len();
    if next < total {
        listing["rest_note"] =
            format!("{} more of {total} sessions didn't fit; call again with skip {next}", total - next).into();
    } else if sessions.is_empty() && total > 0 {
        listing["note"] = format!("There are only {total} sessions; leave skip out.").into();
    }
    listing["sessions"] = sessions.into();
}

pub async fn list_sessions(agent: &Agent, args: Args) -> Result<Reply> {
    let (listed, missing) = agent.client.list().await;
    let mut sessions = Vec::new();
    for listed in listed {
        sessions.push(match listed {
            Listed::Live(info) => entry(agent, *info).await,
            Listed::Unreachable(name) => json!({"name": name, "state": "unreachable"}),
        });
    }
    let mut listing = json!({"sessions": sessions});
    if sessions.is_empty() {
        let home = agent.client.home();
        let named = agent.client.patterns().map_or_else(String::new, |patterns| format!(" named {patterns}"));
        let other = if agent.client.names().is_empty() { "" } else { ", other than the one you are running in" };
        listing["note"] = format!(
            "No sessions{named} in {}{other}. The person starts one in a terminal of their own, with `pairtty wrap` for a \
             shell or, for example, `pairtty wrap -n web1 ssh web1`. In a tmux pane, `pairtty share` shares it as it is.",
            home.sockets().display()
        )
        .into();
    }
    for (kind, error) in missing {
        let lead = match kind.as_str() {
            "tmux" => "No panes are listed",
            "putty" => "No windows are listed",
            _ => "A machine is left out",
        };
        let note = &mut listing[format!("{kind}_note")];
        *note =
            format!("{}{lead}: {error}", note.as_str().map_or(String::new(), |earlier| format!("{earlier}\n"))).into();
    }
    let reader = &agent.settings.reader;
    page(
        &mut listing,
        args.count("skip").unwrap_or(0) as usize,
        if reader.lists_all { usize::MAX } else { reader.read_max },
    );
    Ok(Reply::Json(listing))
}

pub async fn status(agent: &Agent, args: Args) -> Result<Reply> {
    let mut call = agent.begin(&args).await?;
    call.unlock_memory();
    let Status { info, end, size, cwd, processes, left_out, relay, commands, untracked, profile, window_lines, here } =
        call.session.status().await?;
    call.saw(here).await?;
    let (mut status, size) = (json!(info), window_lines.is_none().then_some(size));
    let (listed, untracked) = match untracked {
        Some(reason) if commands.is_empty() => (json!(reason), None),
        untracked => (json!(commands), untracked),
    };
    let fields = [
        ("running", Some(json!(end.is_none()))),
        ("exit_code", Some(json!(end.and_then(|end| end.exit_code)))),
        ("cols", Some(json!(size.map(|size| size.cols)))),
        ("rows", Some(json!(size.map(|size| size.rows)))),
        ("cwd", Some(json!(cwd))),
        ("processes", Some(json!(processes))),
        ("processes_left_out", (left_out > 0).then(|| json!(left_out))),
        ("processes_note", relay.map(|relay| json!(format!("local only: those beyond {relay} can't be seen")))),
        ("profile", profile.map(Value::from)),
        ("commands", Some(listed)),
        ("commands_note", untracked.map(Value::from)),
    ];
    fields.into_iter().filter_map(|(name, value)| Some((name, value?))).for_each(|(name, value)| status[name] = value);
    Ok(Reply::Json(status))
}
