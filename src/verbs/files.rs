//! `read_file`, `edit_file` and `copy_file`.

use std::path::{Path, PathBuf};

use serde_json::Map;

use super::agent::Agent;
use super::args::Args;
use super::call::Call;
use super::note::{Note, quote};
use super::reply::{Reply, Status};
use super::typing::within_limit;
use crate::model::{Code, Error, FileAnswer, FileCall, FileDone, FileOp, FileState, Modem, Page, Result};
use crate::term::regex;
use crate::wire::rpc::Caller;

/// How many files a reader remembers having read.
const STAMPS: usize = 256;

/// How much `pairtty cat` prints, unless it is told.
const COMMAND_BYTES: usize = 2 << 20;

/// How often a command that shows its progress asks for that.
const PROGRESS_MS: u64 = 200;

const GO_ON: &str = "call run without command to go on waiting";

pub async fn read_file(agent: &Agent, args: Args) -> Result<Reply> {
    let (from_line, to_line) = (args.count("from_line").unwrap_or(1), args.count("to_line"));
    if to_line.is_some_and(|last| last < from_line) {
        return Err(Error::bad_argument("to_line is before from_line"));
    }
    args.text("grep").map(|pattern| regex("grep", pattern)).transpose()?;
    let mut call = agent.begin(&args).await?;
    let max_bytes = match args.count("max_bytes") {
        None if !agent.keeps_position() => COMMAND_BYTES,
        max_bytes => call.sizes(max_bytes).whole,
    };
    start(call, &args, FileOp::Read(Page { from_line, to_line, grep: args.text("grep").map(String::from), max_bytes }))
        .await
}

pub async fn edit_file(agent: &Agent, args: Args) -> Result<Reply> {
    let text = |name| args.text(name).map(|text| within_limit(name, text)).transpose();
    // Some models give every argument, and "" for those that they don't mean.
    let op = match (text("old")?, text("new")?, text("content")?, args.flag("undo") == Some(true)) {
        (Some(old), Some(new), None | Some(""), false) if old == new => {
            return Err(Error::bad_argument("old and new are the same"));
        }
        (Some(old), Some(new), None | Some(""), false) => FileOp::Replace { old: old.into(), new: new.into() },
        (None, None, Some(content), false) => FileOp::Write { content: content.into() },
        (None, Some(""), Some(content), false) if !content.is_empty() => FileOp::Write { content: content.into() },
        (None, None | Some(""), None | Some(""), true) => FileOp::Undo { number: None },
        _ => return Err(Error::bad_argument("give old and new, or content, or undo, and only one of these")),
    };
    if args.text("path").is_some_and(|path| path.ends_with('/')) {
        return Err(Error::bad_argument("path ends with /, and must name a file"));
    }
    start(agent.begin(&args).await?, &args, op).await
}

/// Undoes the edit with this `number`, whose session, path and sudo are the `arguments`.
pub async fn undo_edit(
    agent: &Agent,
    verb: &super::verb::Verb,
    arguments: Map<String, serde_json::Value>,
    number: u64,
) -> Result<Reply> {
    let args = Args::check(verb.name, verb.params, arguments)?;
    start(agent.begin(&args).await?, &args, FileOp::Undo { number: Some(number) }).await
}

/// `local` as a whole path. A file that is got into a folder has the name that the caller has given it on the far side.
fn local_path(local: &str, name: Option<&str>) -> Result<String> {
    let path = match local.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => PathBuf::from(local),
    };
    let path = std::path::absolute(path).map_err(|error| Error::bad_argument(format!("local is no path: {error}")))?;
    let path = match name.and_then(|name| Path::new(name).file_name()) {
        Some(name) if path.is_dir() || local.ends_with('/') => path.join(name),
        _ => path,
    };
    path.into_os_string()
        .into_string()
        .map_err(|_| Error::bad_argument("this folder's name isn't UTF-8; give a whole path"))
}

pub async fn copy_file(agent: &Agent, args: Args) -> Result<Reply> {
    let (local, overwrite) = (args.text("local").unwrap_or_default(), args.flag("overwrite") == Some(true));
    let op = match args.text("direction").unwrap_or_default().trim().to_ascii_lowercase().as_str() {
        "put" => FileOp::Put { local: local_path(local, None)?, overwrite },
        "get" => FileOp::Get { local: local_path(local, args.text("path"))?, overwrite },
        other => return Err(Error::bad_argument(format!("direction must be put or get, not {}", quote(other)))),
    };
    let call = agent.begin(&args).await?;
    if call.session.name().remote().is_some() {
        let message =
            "that session is hosted on another machine, which can't reach this one's files; use scp to that machine";
        return Err(Error::new(Code::Unsupported, message));
    }
    start(call, &args, op).await
}

/// How long one request may wait.
fn slice_ms(call: &Call<'_>) -> u64 {
    let left = call.time_left().as_micros().div_ceil(1000) as u64;
    if call.agent.progress.is_some() { left.min(PROGRESS_MS) } else { left }
}

fn modem(args: &Args) -> Result<Option<Modem>> {
    let Some(name) = args.text("protocol").map(str::trim).filter(|name| !name.is_empty()) else { return Ok(None) };
    let known = [Modem::Xmodem, Modem::Ymodem, Modem::Zmodem];
    let unknown = || Error::bad_argument(format!("protocol must be xmodem, ymodem or zmodem, not {}", quote(name)));
    known.into_iter().find(|modem| name.eq_ignore_ascii_case(&modem.to_string())).map(Some).ok_or_else(unknown)
}

async fn start(mut call: Call<'_>, args: &Args, op: FileOp) -> Result<Reply> {
    let (path, sudo) = (args.text("path").unwrap_or_default().to_owned(), args.flag("sudo") == Some(true));
    let modem = if op.is_copy() { modem(args)? } else { None };
    let (ties, Caller { reader, intent, .. }) = (call.ties(&(&path, sudo, &op)).await?, call.caller());
    let known = if op.is_copy() || matches!(op, FileOp::Read(_)) {
        Vec::new()
    } else {
        call.memory().await?.belief.files.clone()
    };
    let file = FileCall { reader, path, sudo, op, modem, known, ties, intent, timeout_ms: slice_ms(&call) };
    let answer = call.act(async |session| session.file(file).await).await?;
    follow(call, answer).await
}

/// The job that an earlier call has left, unless a later input waits for approval in its place.
pub async fn left_going(call: &mut Call<'_>) -> Result<Option<u64>> {
    call.memory().await.map(|memory| memory.belief.file_job.filter(|_| !memory.awaiting))
}

/// Goes on waiting for the `job` that an earlier call has left.
pub async fn go_on(mut call: Call<'_>, job: u64) -> Result<Reply> {
    call.unlock_memory();
    let answer = call.session.follow_file(job, slice_ms(&call)).await;
    if answer.as_ref().is_err_and(|error| error.code == Code::BadArgument) {
        call.memory().await?.belief.file_job = None;
    }
    let answer = answer?;
    call.notes.push(format!("of your call to {}", answer.label).into());
    follow(call, answer).await
}

async fn follow(mut call: Call<'_>, mut answer: FileAnswer) -> Result<Reply> {
    while let Some(show) = call.agent.progress {
        let is_going =
            matches!(answer.state, FileState::Running(_) | FileState::Asking(_)) && !call.time_left().is_zero();
        match answer.state {
            FileState::Running(progress) if is_going => show(progress.done as usize, progress.total.max(1) as usize),
            _ => show(0, 0),
        }
        if !is_going {
            break;
        }
        call.memory().await?.belief.file_job = Some(answer.job);
        call.unlock_memory();
        answer = call.session.follow_file(answer.job, slice_ms(&call)).await?;
    }
    let FileAnswer { job, state, here, .. } = answer;
    let belief = &mut call.memory().await?.belief;
    let is_over = state.is_final();
    belief.file_job = (!is_over).then_some(job);
    if let Some(here) = here {
        belief.typed(here.clone());
        belief.ties.believed = Some(here);
    }
    let (mut text, status, notes) = match state {
        FileState::Done(FileDone { text, notes, stamp }) => {
            if let Some(stamp) = stamp {
                belief.files.retain(|known| known.file != stamp.file);
                belief.files.drain(..belief.files.len().saturating_sub(STAMPS - 1));
                belief.files.push(stamp);
            }
            (text, Status::Ok, notes)
        }
        FileState::Failed(error) => {
            if let Some(here) = error.here.clone() {
                call.was_refused(*here).await?;
            }
            return Err(error);
        }
        FileState::Running(progress) => (String::new(), Status::Running, vec![progress.to_string(), GO_ON.into()]),
        FileState::Asking(state) => (String::new(), Status::NeedsInput, vec!["approval".into(), state, GO_ON.into()]),
        FileState::Password { is_agents } => {
            let whose = if is_agents {
                "sudo asks for it, so use send"
            } else {
                "sudo asks for it, and the person has been told"
            };
            (String::new(), Status::NeedsInput, vec!["password".into(), whose.into(), GO_ON.into()])
        }
    };
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    Ok(Reply::text(text, status, notes.into_iter().map(Note::from).chain(call.notes).collect()))
}
