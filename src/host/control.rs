//! What an agent can do to a session other than type: resize it, signal its processes, start and close it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::oneshot;

use super::modes;
use super::output::orders::Order;
use super::shared::Host;
use crate::model::{Closed, Code, Done, End, Error, LineAct, Process, Result, Signalled, Size, is_relay};
use crate::session::{Act, Authorize, Event, Owner, Stop};
use crate::sys::process;
use crate::sys::signals::Sendable;

/// Carries out `act`, once `authorize` lets it.
pub async fn perform(host: &Arc<Host>, act: &Act, authorize: Authorize<'_>) -> Result<Done, Stop> {
    match act {
        Act::Resize { cols, rows } => resize(host, authorize, *cols, *rows).await.map(Done::Resize),
        Act::Signal { signal: name, pid } => signal(host, authorize, name, *pid).await.map(Done::Signal),
        Act::Line(signal, act) => run_line_acts(host, authorize, signal, *act).await.map(Done::Signal),
        Act::Close(grace) => close(host, authorize, *grace).await.map(Done::Close),
        Act::Destroy => destroy(host, authorize).await.map(|end| Done::Close(Closed { end, killed: Vec::new() })),
        Act::Clear => clear(host, authorize).await.map(|()| Done::Clear),
        Act::Start(_) => Ok(start(host).await.map(|()| Done::Start)?),
        Act::Input(_) | Act::Arm(_) | Act::Run(_) | Act::File(_) => {
            Err(Error::failed("type", "only the core does").into())
        }
    }
}

async fn resize(host: &Host, authorize: Authorize<'_>, cols: Option<u64>, rows: Option<u64>) -> Result<Size, Stop> {
    let size = host.size().with(cols, rows)?;
    authorize()?;
    let (done, resized) = oneshot::channel();
    if !host.presence.has_sizer() && host.capabilities.owns_terminal {
        host.orders.send(Order::Resize(size, done));
        if resized.await.is_ok() {
            return Ok(size);
        }
        host.keyboard.with_gate(|gate| gate.admit())?;
    }
    let size = if !host.capabilities.streams { String::new() } else { format!(", {}", host.size()) };
    let message = format!("the person's terminal sets the size{size}; ask them to resize their window");
    Err(Error::new(Code::Denied, message).into())
}

/// The processes that a signal would reach: the one with `pid`, or the foreground job.
fn targets(host: &Host, pid: Option<u32>) -> Result<Vec<Process>> {
    let mut processes = host.link.processes();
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
        |process: &&Process| process.pid == host.link.pid() || process.names.iter().any(|name| is_relay(name));
    match processes.iter().find(is_login).filter(|_| host.owner == Owner::Person) {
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

async fn signal(host: &Arc<Host>, authorize: Authorize<'_>, name: &str, pid: Option<u32>) -> Result<Signalled, Stop> {
    if let Some(relay) = host.capabilities.relay {
        return Err(Error::new(
            Code::Unsupported,
            format!("no process beyond {relay} can be signalled; use send_key ctrl-c"),
        )
        .into());
    }
    let signal = Sendable::named(name)?;
    host.with_link(modes::follow_mode).await?;
    host.keyboard.with_gate(|gate| gate.admit())?;
    let job = host.link.job();
    let processes = targets(host, pid)?;
    let granted = authorize()?;
    let moved_on =
        || Error::new(Code::NotReady, "the foreground job has just changed; look with status, and try again");
    let id = pid.or(job.filter(|_| job == host.link.job())).ok_or_else(moved_on)?;
    host.keyboard.with_gate(|gate| {
        gate.admit_up_to(granted)?;
        signal.send(id, pid.is_none()).map_err(|error| Error::failed(format_args!("signal {id}"), error))
    })?;
    Ok(Signalled { signal: signal.name.into(), processes, effect: None })
}

async fn run_line_acts(
    host: &Arc<Host>,
    authorize: Authorize<'_>,
    signal: &str,
    act: LineAct,
) -> Result<Signalled, Stop> {
    let granted = authorize()?;
    host.keyboard.with_gate(|gate| gate.admit_up_to(granted))?;
    let (line, no_line) = (Arc::clone(host), || Error::new(Code::Unsupported, "this session is no serial line"));
    let effect = tokio::task::spawn_blocking(move || line.link.serial().ok_or_else(no_line)?.work(act, false)).await;
    let effect = effect.map_err(|error| Error::failed("work the line", error))??;
    Ok(Signalled { signal: signal.into(), processes: Vec::new(), effect: Some(effect) })
}

async fn close(host: &Arc<Host>, authorize: Authorize<'_>, grace: Duration) -> Result<Closed, Stop> {
    if host.owner == Owner::Person {
        return Err(Error::new(Code::Denied, "this session is the person's, and only they can end it").into());
    }
    // Before its program has started, there is nothing to lose.
    if !host.held.load(Ordering::Acquire) {
        let granted = authorize()?;
        host.keyboard.with_gate(|gate| gate.admit_up_to(granted).map(|()| gate.end()))?;
    }
    // Once begun, it goes on even if the call is cancelled.
    let ended = tokio::spawn(end_processes(Arc::clone(host), grace)).await;
    let (killed, left) = ended.map_err(|error| Error::failed("close the session", error))?;
    host.gone.wait().await;
    match &left[..] {
        [] => Ok(Closed { end: host.end.get().copied().unwrap_or(End { exit_code: None }), killed }),
        _ => Err(Error::new(
            Code::Failed,
            format!("the session is closed, but the processes {left:?} can't be killed; tell the person"),
        )
        .into()),
    }
}

async fn destroy(host: &Arc<Host>, authorize: Authorize<'_>) -> Result<End, Stop> {
    let no_pane = || Error::new(Code::Unsupported, "this session is no tmux pane");
    host.link.external().ok_or_else(no_pane)?;
    let granted = authorize()?;
    let destroy = move |host: &Host| {
        host.keyboard.with_gate(|gate| gate.admit_up_to(granted))?;
        host.link.external().ok_or_else(no_pane)?.destroy()
    };
    host.with_link(destroy).await?;
    Ok(End { exit_code: None })
}

async fn clear(host: &Arc<Host>, authorize: Authorize<'_>) -> Result<(), Stop> {
    let no_window = || Error::new(Code::Unsupported, "this session is no PuTTY window");
    host.link.polled().ok_or_else(no_window)?;
    let granted = authorize()?;
    let clear = move |host: &Host| {
        host.keyboard.with_gate(|gate| gate.admit_up_to(granted))?;
        host.link.polled().ok_or_else(no_window)?.clear()
    };
    Ok(host.with_link(clear).await?)
}

/// Ends the sharing of a terminal that another program keeps, or closes a serial line.
pub async fn release(host: &Host) -> Result<End> {
    if host.link.external().is_some() {
        host.events.push(Event::Note("the sharing was stopped here; the terminal itself goes on".into()));
    } else if host.link.serial().is_none() {
        let message =
            format!("{} is neither shared with pairtty share nor a serial line; it ends with its program", host.name);
        return Err(Error::new(Code::Unsupported, message));
    }
    host.hang_up();
    host.gone.wait().await;
    Ok(End { exit_code: None })
}

/// Lets the program start, which has stopped itself to wait for that.
async fn start(host: &Host) -> Result<()> {
    host.stopped.notified().await;
    host.keyboard.with_gate(|gate| gate.admit())?;
    if let Some(leader) = &host.leader {
        leader.announce_start().await;
    }
    host.held.store(false, Ordering::Release);
    host.link.resume();
    Ok(())
}

/// Returns the processes that had to be killed, and those that can't be.
pub async fn end_processes(host: Arc<Host>, grace: Duration) -> (Vec<u32>, Vec<u32>) {
    let _closing = host.closing.lock().await;
    let (killed, left) =
        process::end_all(|| host.link.processes().iter().map(|process| process.pid).collect(), grace).await;
    if !left.is_empty() {
        host.hang_up();
    }
    (killed, left)
}
