//! Stops agents in this session, for the person's key here or anywhere else. `modes` ends a stop.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::modes;
use super::shared::Host;
use crate::model::{Code, Error, Mode, Result, Stroke};
use crate::session::{Session, catch_up, runs_for_an_agent, wait_for_start};

/// What the audit calls a change of mode that comes from elsewhere.
const BY: &str = "stop";

fn set(host: &Host, by: &str, is_stopped: bool) -> Result<Mode> {
    match host.keyboard.with_gate(|gate| (gate.stopped, gate.mode())) {
        (was_stopped, mode) if was_stopped == is_stopped => Ok(mode),
        _ => modes::switch(host, by, |gate| {
            gate.stopped = is_stopped;
            Ok(())
        }),
    }
}

/// The person's key.
pub fn press(host: &Host) {
    let _ = set(host, modes::PERSON, true);
    modes::spread_stop(host, true);
}

/// Turns agent input off if the home folder has a stop, which this session may have been too new or too slow to hear of.
pub fn follow_home(host: &Host) -> Result<()> {
    // In a pane, the person may have just ended it.
    let is_stopped = || host.home.as_ref().is_some_and(|home| home.is_stopped());
    if is_stopped() && modes::follow_mode(host).is_ok() && is_stopped() {
        set(host, BY, true)?;
    }
    Ok(())
}

/// Says whether a command was interrupted.
pub async fn stop(host: &Arc<Host>, session: &Session) -> Result<bool> {
    let switched = host.with_link(|host| set(host, BY, true)).await;
    let interrupted = interrupt(host, session).await;
    switched.map(|_| interrupted)
}

/// Takes back all that agents have under way, and says whether a command was among that.
pub async fn interrupt(host: &Arc<Host>, session: &Session) -> bool {
    let why = Error::stopped();
    session.triggers.withdraw(&why);
    host.open_request.withdraw_own(why.clone());
    // Another machine's request would stay open there, unless it is declined.
    while let Some((id, _)) = host.open_request.for_page() {
        host.open_request.withdraw(id, Error::new(Code::Declined, &why.message));
    }
    // A transfer ends its far side by itself.
    let is_transferring = host.jobs.going().is_some_and(|job| job.is_entered.load(Ordering::Acquire));
    host.jobs.stop_all(&why);
    if is_transferring || host.keyboard.with_gate(|gate| gate.inner.is_some()) {
        return is_transferring;
    }
    let _ = catch_up(session).await;
    wait_for_start(session).await;
    let is_running = runs_for_an_agent(session);
    if is_running {
        host.with_link(|host| host.keyboard.write_for_person(b"\x03", vec![Stroke::Interrupt])).await;
    }
    is_running
}

/// Gives the session its own mode again, once the person has ended the stop.
pub fn resume(host: &Host) -> Result<Mode> {
    if host.home.as_ref().is_some_and(|home| home.is_stopped()) {
        return Err(Error::new(Code::Denied, "only the person's keys can end a stop"));
    }
    set(host, BY, false)
}
