//! Switches a session's mode, and keeps it the same as an external terminal's. There, all of this blocks.

use super::output::orders::Order;
use super::shared::Host;
use super::terminals::notice::Notice;
use super::worker::{Worker, thread};
use crate::client::{self, Client};
use crate::gate::Gate;
use crate::link::ExternalTerminal;
use crate::model::{Mode, Result};
use crate::session::Owner;
use crate::store::Entry;
use crate::tmux::{HIDDEN, Server, words};

/// What the audit calls them.
pub const PERSON: &str = "person";

/// Lets `change` switch the mode, and has all that is under way follow at once. Returns the new mode.
pub fn switch(host: &Host, by: &str, change: impl FnOnce(&mut Gate) -> Result<()>) -> Result<Mode> {
    let _in_order = host.switching.lock();
    let Some(external) = host.link.external() else { return apply(host, by, change) };
    follow_in_order(host, external)?;
    let mut changed = host.keyboard.with_gate(|gate| gate.clone());
    change(&mut changed)?;
    // The gate first, so that nothing is let through under the external terminal's new mode that was judged under the old.
    let mode = apply(host, by, |gate| {
        gate.take_mode(&changed);
        Ok(())
    })?;
    external.set_mode(mode).map(|()| mode)
}

/// Gives the gate the external terminal's mode, as it is now.
pub fn follow_mode(host: &Host) -> Result<()> {
    let Some(external) = host.link.external() else { return Ok(()) };
    let _in_order = host.switching.lock();
    follow_in_order(host, external)
}

/// The same, for who has the lock on switching.
fn follow_in_order(host: &Host, external: &dyn ExternalTerminal) -> Result<()> {
    let Some(kept) = external.look()? else { return Ok(()) };
    if host.keyboard.with_gate(|gate| gate.mode()) != kept.mode {
        apply(host, PERSON, |gate| {
            gate.set(kept.mode);
            Ok(())
        })?;
    }
    external.accept(kept);
    Ok(())
}

/// The person's key for `mode`.
pub fn toggle(host: &Host, mode: Mode) {
    let _ = switch(host, PERSON, |gate| {
        gate.toggle(mode);
        Ok(())
    });
}

/// The same as [`switch`] for the gate alone, by who has the lock on switching.
fn apply(host: &Host, by: &str, change: impl FnOnce(&mut Gate) -> Result<()>) -> Result<Mode> {
    let (before, was_stopped, gate) = host.keyboard.switch_gate(|gate| {
        let (before, was_stopped) = (gate.mode(), gate.stopped);
        change(gate).map(|()| (before, was_stopped, gate.clone()))
    })?;
    let (mode, Host { name, prefix, .. }) = (gate.mode(), host);
    follow_gate(host);
    if let Some(pane) = host.around.as_ref().filter(|_| mode == Mode::Private && before != mode) {
        hide_pane(pane);
    }
    if mode != before {
        host.audit.record(Entry { mode: Some(mode), by: Some(by.into()), ..Entry::now("mode") });
    }
    let (meaning, key) = match mode {
        Mode::Allow if host.owner == Owner::Agent => ("but guard on other machines".into(), "a turns it off".into()),
        Mode::Allow => ("nothing is asked about".into(), "g guards again".into()),
        Mode::Guard => ("agent input is on".into(), "a turns it off".into()),
        Mode::Review => ("you approve all but looking".into(), "v ends that".into()),
        Mode::Ask => ("you approve each input".into(), "c ends that".into()),
        Mode::Private => match &*host.seen_in.lock() {
            Some(outer) => (format!("but the outer session {outer} has its own mode"), "p sets that".into()),
            None => ("agents see nothing".into(), format!("p goes to {}", gate.mode_beneath())),
        },
        Mode::Deny if gate.stopped => ("all agents are stopped".into(), "a resumes".into()),
        Mode::Deny => ("agent input is off".into(), "a turns it on".into()),
    };
    // The person has their own keys for an external terminal.
    let meaning: String = if host.capabilities.sees_keys { format!("{meaning} ({prefix} {key})") } else { meaning };
    host.orders.notice(format!("pairtty {name}: {mode}, {meaning}"));
    if was_stopped && !gate.stopped && by == PERSON {
        spread_stop(host, false);
    }
    Ok(mode)
}

/// Notes in the home folder that the person's stop has begun or ended here, and has every session told.
pub fn spread_stop(host: &Host, has_begun: bool) {
    let Some(home) = host.home.clone() else { return };
    let (noted, orders) = (home.set_stopped(has_begun), host.orders.clone());
    let resumes = if host.capabilities.sees_keys { format!(" ({} a resumes)", host.prefix) } else { String::new() };
    let tell = move || {
        let told = client::block_on(async { Ok(Client::for_person(home).tell_of_stop(has_begun).await) });
        let is_whole = noted.is_ok() && told.as_ref().is_ok_and(|told| told.missed.is_empty());
        let text = match (told, noted) {
            (Err(error), _) => format!("pairtty: other sessions weren't told: {}", error.message),
            (Ok(told), Err(error)) if has_begun => {
                format!("pairtty: agents stopped in {told}, but not in new ones: {error}")
            }
            (_, Err(error)) => format!("pairtty: the stop can't be ended: {error}"),
            (Ok(told), _) if has_begun => format!("pairtty: agents stopped in {told}{resumes}"),
            (Ok(told), _) => format!("pairtty: agents resumed in {told}"),
        };
        orders.send(Order::Notice(if is_whole { Notice::new(text) } else { Notice::call(text) }));
    };
    match host.stop_teller.get_or_init(|| Worker::start("stop")) {
        Ok(worker) => drop(worker.run(tell)),
        Err(error) => host.orders.notice(format!("pairtty: other sessions weren't told: {}", error.message)),
    }
}

/// Marks the tmux pane that `wrap` runs in as having been private, so that its history isn't read if it is shared later.
pub fn hide_pane((server, id): &(Server, u32)) {
    let (server, command) = (server.clone(), words(&["set-option", "-p", "-t", &format!("%{id}"), HIDDEN, "1"]));
    let _ = thread("hide", move || server.run(&[command], false).is_ok());
}

/// Has what is under way follow a change of the gate.
pub fn follow_gate(host: &Host) {
    let gate = host.keyboard.with_gate(|gate| {
        // Under its lock, so that two changes keep their order.
        if host.private.set(gate.is_hidden()) {
            host.orders.send(Order::Private(gate.is_hidden()));
        }
        gate.clone()
    });
    if let Some(refusal) = gate.admit().err().filter(|_| gate.mode() > Mode::Ask || gate.is_hidden()) {
        host.open_request.withdraw_own(refusal);
    }
    host.conversation.changed.notify_waiters();
    // An agent whose input is waiting for the program learns at once.
    host.keyboard.writable.notify_one();
    host.switched.notify_waiters();
}
