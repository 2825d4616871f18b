//! Makes a session of a terminal on standby: it gets a name, a socket and a log, which starts with its last lines.

use std::rc::Rc;
use std::sync::Arc;

use super::listeners::Listeners;
use super::shared::Host;
use super::stop;
use super::storage::{Files, Writers};
use crate::config::SessionSettings;
use crate::model::{Error, Name, Process, Result, is_connection};
use crate::session::Session;
use crate::store::{Claim, Ended, Home};
use crate::sys::process::arguments;

/// What a terminal on standby will be shared with.
pub struct Unshared {
    pub name: Name,
    /// Whether the person has chosen that name, or it is only its program's.
    pub is_chosen: bool,
    pub settings: SessionSettings,
}

impl Unshared {
    /// A terminal that is on another machine by now is named after that.
    fn name(&self, host: &Host) -> Name {
        let processes = if self.is_chosen { Vec::new() } else { host.link.processes() };
        let connects = |process: &&Process| process.foreground && process.names.iter().any(|name| is_connection(name));
        let words = processes.iter().find(connects).map(|process| arguments(process.pid));
        words.map_or_else(|| self.name.clone(), |words| Name::for_command(&words))
    }

    /// If it fails, the terminal is still on standby.
    pub fn share(
        &self,
        home: &Home,
        host: &Arc<Host>,
        session: &Rc<Session>,
        listeners: &mut Listeners,
    ) -> Result<(Claim, Writers)> {
        let claim = home.claim_like(&self.name(host))?;
        let name = claim.name();
        let (listener, files) = (Listeners::bind(home, name)?, Files::create(home, &claim, &self.settings)?);
        let files = files.map(|files| files.starting_late("the terminal was on standby"));
        host.name.settle(name.clone());
        Ended::forget(home, name);
        session.catch_up();
        let lines = session.state().end_standby(files.as_ref().map(|files| files.log.view()), host.events.max_wait);
        let writers = files.map_or(Ok(Writers::default()), |files| files.write(home, host, session));
        let _ = stop::follow_home(host);
        let (mode, prefix) = (host.keyboard.with_gate(|gate| gate.mode()), host.prefix);
        let plural = if lines == 1 { "" } else { "s" };
        host.orders.notice(format!(
            "pairtty: sharing {name} ({mode}) with its last {lines} line{plural}; {prefix} p hides it"
        ));
        // No call is taken before this returns.
        listeners.make_main(listener);
        let failed = |error: Error| {
            host.orders.notice(format!("pairtty {name}: the log has stopped: {}", error.message));
            Writers::default()
        };
        let writers = writers.unwrap_or_else(failed);
        Ok((claim, writers))
    }
}
