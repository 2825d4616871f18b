//! A session beside another: it has that one's mode, tells the person there of itself, and ends with it.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::output::orders::Order;
use super::shared::Host;
use super::terminals::notice::Notice;
use super::{control, modes};
use crate::model::limits::GRACE_MS;
use crate::model::{Announcement, Code, Companion, Connection, Error, Lead, Name, Result, Route, Who};
use crate::session::{Event, Owner, Session, machine, until_after_output};
use crate::store::Entry;
use crate::sys::process;

/// The pause before a session that didn't answer is asked again.
const RETRY: Duration = Duration::from_secs(1);

/// How an agent would get to where this session is, and that masked.
pub async fn route(host: &Host, session: &Session) -> Result<(Route, String)> {
    host.keyboard.with_gate(|gate| gate.admit())?;
    let route = Box::pin(crate::session::route(session, &process::arguments)).await?;
    let shown = session.masker.command(&crate::shell::route::shown(&route));
    Ok((route, shown))
}

/// An ssh that shares its connection stays for the others when its own login has ended, but gives the tty back.
fn has_ended(host: &Host, Connection { pid, is_raw, .. }: Connection) -> bool {
    let is_in_front = || host.link.processes().iter().any(|process| process.pid == pid && process.foreground);
    !process::is_running(pid) || (is_raw && host.link.discipline().is_some_and(|tty| tty.signals) && is_in_front())
}

fn announce(host: &Host, name: &Name, announcement: Announcement) {
    match announcement {
        Announcement::Opened { reader } => {
            let agent = Who::Agent(reader.clone()).label();
            host.orders.notice(format!("pairtty {}: {agent} has opened {name} beside this terminal", host.name));
            let (kind, text) = (Some("spawn".into()), Some(format!("{name}, beside this session")));
            host.audit.record(Entry {
                by: Some(reader),
                kind,
                text,
                decision: Some("allowed".into()),
                ..Entry::now("input")
            });
        }
        Announcement::WantsPassword => {
            let text = format!("pairtty: {name} needs your password; in another window, pairtty attach {name}");
            host.orders.send(Order::Notice(Notice::call(text)));
        }
    }
}

/// Answers a session that is beside this one.
pub async fn lead(host: &Arc<Host>, session: &Session, companion: Companion) -> Result<Lead> {
    let Companion { name, connection, announcement, known } = companion;
    let ended =
        |what| Error::new(Code::Ended, format!("the {what} {}, which this one is beside, has ended", host.name));
    announcement.into_iter().for_each(|announcement| announce(host, &name, announcement));
    host.with_link(modes::follow_mode).await?;
    follow(host, session).await?;
    if connection.is_some_and(|connection| !process::is_running(connection.pid)) {
        return Err(ended("connection of session"));
    }
    let mode = loop {
        let (switched, mode) = (host.switched.notified(), host.keyboard.with_gate(|gate| gate.mode()));
        if known != Some(mode) {
            break mode;
        }
        let is_lost = || connection.is_some_and(|connection| has_ended(host, connection));
        tokio::select! {
            () = switched => {}
            () = host.gone.wait() => return Err(ended("session")),
            () = until_after_output(session, is_lost), if connection.is_some() => return Err(ended("connection of session")),
        }
    };
    let further = host.leader.as_ref().map(|leader| &leader.first);
    Ok(Lead {
        mode,
        rules: [host.name.clone()].into_iter().chain(further.iter().flat_map(|lead| lead.rules.clone())).collect(),
        agent_passwords: session.agent_passwords,
        machine: machine(session),
        is_persons: further.map_or(host.owner != Owner::Agent, |lead| lead.is_persons),
    })
}

/// Gives this session the mode that the one which it is beside has now.
pub async fn follow(host: &Host, session: &Session) -> Result<()> {
    let Some(leader) = &host.leader else { return Ok(()) };
    let _asking = leader.asking.lock().await;
    let mode = leader.ask(None, None).await?;
    if host.keyboard.with_gate(|gate| gate.floor) != mode {
        // It had that session's old mode among the others', and is found again before each act.
        session.bounds.persons_mode.set(None);
        modes::switch(host, "beside", |gate| {
            gate.floor = mode;
            Ok(())
        })?;
    }
    Ok(())
}

/// Follows that session for as long as it lasts, and then closes this one.
pub async fn accompany(host: Arc<Host>, session: Rc<Session>) {
    let Some(leader) = &host.leader else { return };
    let why = loop {
        let known = host.keyboard.with_gate(|gate| gate.floor);
        let followed = async {
            leader.ask(None, Some(known)).await?;
            follow(&host, &session).await
        };
        match followed.await {
            Ok(()) => {}
            Err(error) if error.code == Code::Ended => break error.message,
            Err(_) => tokio::time::sleep(RETRY).await,
        }
    };
    host.events.push(Event::Note(why));
    host.keyboard.with_gate(|gate| gate.end());
    control::end_processes(Arc::clone(&host), Duration::from_millis(GRACE_MS)).await;
}
