//! What an agent can do to a session other than type: resize it, signal its processes, start and close it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::oneshot;

use super::calls::{aside, deadline};
use super::consent::Consent;
use super::feed::Event;
use super::pump::Order;
use super::session::{Owner, Session};
use super::situation::Situation;
use super::{keeping, polling};
use crate::model::{Closed, Code, End, Error, LineAct, Process, Result, Signalled, Size, is_relay};
use crate::sys::process;
use crate::sys::signals::Sendable;

pub async fn resize(consent: &Consent<'_>, cols: Option<u64>, rows: Option<u64>) -> Result<Size> {
    let (session, size) = (consent.session, consent.session.size().with(cols, rows)?);
    consent.check(&Situation::of(session))?;
    let (done, resized) = oneshot::channel();
    if !session.presence.has_sizer() && session.link.keeper().is_none() {
        session.order(Order::Resize(size, done));
        if resized.await.is_ok() {
            return Ok(size);
        }
        session.keyboard.with_gate(|gate| gate.admit())?;
    }
    let size = if session.link.polled().is_some() { String::new() } else { format!(", {}", session.size()) };
    let message = format!("the person's terminal sets the size{size}; ask them to resize their window");
    Err(Error::new(Code::Denied, message))
}

/// The processes that a signal would reach: the one with `pid`, or the foreground job.
fn targets(session: &Session, pid: Option<u32>) -> Result<Vec<Process>> {
    let mut processes = session.link.processes();
    processes.retain(|process| pid.map_or(process.foreground, |pid| process.pid == pid));
    if processes.is_empty() {
        return Err(match pid {
            Some(pid) => {
                Error::new(Code::Denied, format!("process {pid} is not in this session; status lists those that are"))
            }
            None => Error::new(Code::NotReady, "no job is in the foreground; give pid, from status"),
        });
    }
    let is_login =
        |process: &&Process| process.pid == session.link.pid() || process.names.iter().any(|name| is_relay(name));
    match processes.iter().find(is_login).filter(|_| session.owner == Owner::Person) {
        Some(Process { pid, names, .. }) => Err(Error::new(
            Code::Denied,
            format!(
                "a signal to process {pid}, {:?}, could end the person's login; press ctrl-c with send_key",
                names.first().map_or("", String::as_str)
            ),
        )),
        None => Ok(processes),
    }
}

pub fn signal(consent: &Consent<'_>, name: &str, pid: Option<u32>) -> Result<Signalled> {
    let session = consent.session;
    if let Some(relay) = session.link.relay() {
        return Err(Error::new(
            Code::Unsupported,
            format!("no process beyond {relay} can be signalled; use send_key ctrl-c"),
        ));
    }
    let signal = Sendable::named(name)?;
    keeping::follow_mode(session)?;
    session.keyboard.with_gate(|gate| gate.admit())?;
    let job = session.link.job();
    let mut processes = targets(session, pid)?;
    let granted = consent.check(&Situation::of(session))?;
    let moved_on =
        || Error::new(Code::NotReady, "the foreground job has just changed; look with status, and try again");
    let id = pid.or(job.filter(|_| job == session.link.job())).ok_or_else(moved_on)?;
    session.keyboard.with_gate(|gate| {
        gate.admit_up_to(granted)?;
        signal.send(id, pid.is_none()).map_err(|error| Error::failed(format_args!("signal {id}"), error))
    })?;
    processes.iter_mut().for_each(|process| process.command = session.masker.command(&process.command));
    Ok(Signalled { signal: signal.name.into(), processes, effect: None })
}

pub async fn work_line(session: &Arc<Session>, consent: &Consent<'_>, signal: &str, act: LineAct) -> Result<Signalled> {
    let granted = consent.check(&Situation::of(session))?;
    session.keyboard.with_gate(|gate| gate.admit_up_to(granted))?;
    let (host, no_line) = (Arc::clone(session), || Error::new(Code::Unsupported, "this session is no serial line"));
    let effect = aside(deadline(0), move |_| host.link.serial().ok_or_else(no_line)?.work(act, false)).await??;
    Ok(Signalled { signal: signal.into(), processes: Vec::new(), effect: Some(effect) })
}

pub async fn close(session: &Arc<Session>, consent: &Consent<'_>, grace: Duration) -> Result<Closed> {
    if session.owner == Owner::Person {
        return Err(Error::new(Code::Denied, "this session is the person's, and only they can end it"));
    }
    // Before its program has started, there is nothing to lose.
    if !session.held.load(Ordering::Acquire) {
        let granted = consent.check(&Situation::of(session))?;
        session.keyboard.with_gate(|gate| gate.admit_up_to(granted).map(|()| gate.end()))?;
    }
    // Once begun, it goes on even if the call is cancelled.
    let ended = tokio::spawn(end_processes(Arc::clone(session), grace)).await;
    let (killed, left) = ended.map_err(|error| Error::failed("close the session", error))?;
    let _ = session.gone.subscribe().wait_for(|&gone| gone).await;
    match &left[..] {
        [] => Ok(Closed { end: session.record.lock().end.unwrap_or(End { exit_code: None }), killed }),
        _ => Err(Error::new(
            Code::Failed,
            format!("the session is closed, but the processes {left:?} can't be killed; tell the person"),
        )),
    }
}

pub async fn destroy(consent: &Consent<'_>) -> Result<End> {
    let session = consent.session;
    let keeper = session.link.keeper().ok_or_else(|| Error::new(Code::Unsupported, "this session is no tmux pane"))?;
    keeping::catch_up(session).await?;
    let granted = consent.check(&Situation::of(session))?;
    session.keyboard.with_gate(|gate| gate.admit_up_to(granted))?;
    keeper.destroy().map(|()| End { exit_code: None })
}

pub async fn clear(consent: &Consent<'_>) -> Result<()> {
    let session = consent.session;
    let polled =
        session.link.polled().ok_or_else(|| Error::new(Code::Unsupported, "this session is no PuTTY window"))?;
    let granted = consent.check(&Situation::of(session))?;
    session.keyboard.with_gate(|gate| gate.admit_up_to(granted))?;
    polled.clear()?;
    // Only what is left can show where later text goes on. The next call looks if this can't.
    let _ = polling::look(session).await;
    Ok(())
}

/// Ends the sharing of a terminal that another program keeps, or closes a serial line.
pub async fn release(session: &Session) -> Result<End> {
    if session.link.keeper().is_some() {
        session.feed.push(Event::Note("the sharing was stopped here; the terminal itself goes on".into()));
    } else if session.link.serial().is_none() {
        let message = format!(
            "{} is neither shared with pairtty share nor a serial line; it ends with its program",
            session.name
        );
        return Err(Error::new(Code::Unsupported, message));
    }
    session.hang_up();
    let _ = session.gone.subscribe().wait_for(|&gone| gone).await;
    Ok(End { exit_code: None })
}

/// Lets the program start, which has stopped itself to wait for that.
pub async fn start(session: &Session) -> Result<()> {
    session.stopped.notified().await;
    session.keyboard.with_gate(|gate| gate.admit())?;
    session.held.store(false, Ordering::Release);
    session.link.resume();
    Ok(())
}

/// Returns the processes that had to be killed, and those that can't be.
async fn end_processes(session: Arc<Session>, grace: Duration) -> (Vec<u32>, Vec<u32>) {
    let _closing = session.closing.lock().await;
    let (killed, left) =
        process::end_all(|| session.link.processes().iter().map(|process| process.pid).collect(), grace).await;
    if !left.is_empty() {
        session.hang_up();
    }
    (killed, left)
}
