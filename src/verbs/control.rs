//! `resize`, `signal` and `close`.

use super::agent::Agent;
use super::args::Args;
use super::call::Call;
use super::note::{Note, quote};
use super::reply::{Reply, Status};
use crate::model::{Closed, End, Error, Result, Signalled};

fn done(note: String, mut rest: Vec<Note>) -> Result<Reply> {
    rest.insert(0, note.into());
    Ok(Reply::text(String::new(), Status::Ok, rest))
}

/// The sides that `args` give, of which there must be one.
pub fn sides(args: &Args) -> Result<(Option<u64>, Option<u64>)> {
    match (args.count("cols"), args.count("rows")) {
        (None, None) => Err(Error::bad_argument("give cols, rows or both")),
        sides => Ok(sides),
    }
}

pub async fn resize(agent: &Agent, args: Args) -> Result<Reply> {
    let (cols, rows) = sides(&args)?;
    let mut call = agent.begin(&args).await?;
    done(call.session.resize(cols, rows, call.caller()).await?.to_string(), call.notes)
}

pub async fn signal(agent: &Agent, args: Args) -> Result<Reply> {
    let pid = args.count("pid").map(|pid| u32::try_from(pid).unwrap_or(u32::MAX));
    let mut call = agent.begin(&args).await?;
    let (name, caller) = (args.text("signal").unwrap_or_default(), call.caller());
    let Signalled { signal, processes, effect } =
        call.act(async |session| session.signal(name, pid, caller).await).await?;
    let first = processes.first().map_or_else(String::new, |first| format!("{} {}", first.pid, quote(&first.command)));
    let others = if processes.len() > 1 { format!(" and {} more", processes.len() - 1) } else { String::new() };
    done(effect.unwrap_or_else(|| format!("{signal} sent to {first}{others}")), call.notes)
}

/// Closes the session. None if it had ended by itself. The processes are those that had to be killed.
pub async fn end(call: &mut Call<'_>, grace_ms: Option<u64>) -> Result<(Option<End>, Vec<u32>)> {
    let caller = call.caller();
    call.unlock_memory();
    Ok(match call.act(async |session| session.close(grace_ms, caller).await).await? {
        (Some(Closed { end, killed }), _) => (Some(end), killed),
        (None, killed) => (None, killed),
    })
}

pub async fn close(agent: &Agent, args: Args) -> Result<Reply> {
    let mut call = agent.begin(&args).await?;
    let grace_ms = args.count("timeout_ms").map(|ms| call.lifetime_ms(ms));
    let (mut end, killed) = end(&mut call, grace_ms).await?;
    if !killed.is_empty() {
        let what =
            if let [pid] = killed[..] { format!("process {pid}") } else { format!("{} processes", killed.len()) };
        call.notes.insert(0, format!("{what} had to be killed, and may have lost unsaved data").into());
    }
    if end.is_none() {
        call.notes.insert(0, "it had ended by itself".into());
        end = call.session.status().await?.end;
    }
    done(end.map_or("ended".into(), |end| Status::Ended(end).to_string()), call.notes)
}
