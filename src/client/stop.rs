//! Stops all agents, in every session, and lets them go on.

use std::collections::HashSet;
use std::fmt;
use std::time::Duration;

use futures_util::future::join_all;

use super::remote::Machine;
use super::{Client, Session};
use crate::model::{Code, Error, Mode, Name, Result};
use crate::store::Home;
use crate::wire::relay::Ask;

/// While a call waits on another machine, how often it sees whether the person has stopped agents here.
const LOOK: Duration = Duration::from_millis(100);

/// What has come of telling every session.
#[derive(Debug, Default)]
pub struct Told {
    pub sessions: usize,
    /// How many of them had a command of an agent's interrupted.
    pub interrupted: usize,
    /// Those that didn't answer.
    pub missed: Vec<Name>,
}

impl fmt::Display for Told {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count, what| format!("{count} {what}{}", if count == 1 { "" } else { "s" });
        write!(f, "{}", counted(self.sessions, "session"))?;
        if self.interrupted > 0 {
            write!(f, ", {} interrupted", counted(self.interrupted, "command"))?;
        }
        match &self.missed[..] {
            [] => Ok(()),
            missed => write!(f, "; no answer from {}", missed.iter().map(Name::as_str).collect::<Vec<_>>().join(", ")),
        }
    }
}

impl Client {
    /// Interrupts agents' commands, withdraws their requests and armed input, and turns their input off, also in sessions
    /// that start later. An error says that only the running sessions were stopped.
    pub async fn stop_agents(&self) -> Result<Told> {
        let noted = self.home.set_stopped(true);
        let told = self.tell_of_stop(true).await;
        noted.map_err(|error| Error::failed(format_args!("stop new sessions, though {told} stopped"), error))?;
        Ok(told)
    }

    /// Ends a stop, so that each session has its own mode again. It is for the person's own clients alone.
    pub async fn resume_agents(&self) -> Result<Told> {
        self.home.set_stopped(false).map_err(|error| Error::failed("end the stop", error))?;
        Ok(self.tell_of_stop(false).await)
    }

    /// Tells every session of this machine that a stop has begun or ended, all at once.
    pub async fn tell_of_stop(&self, has_begun: bool) -> Told {
        let tell = async |mut session: Session| {
            let interrupted = match has_begun {
                true => session.stop().await,
                false => session.resume().await.map(|_| false),
            };
            let interrupted = match interrupted {
                // A host of another release can still be tightened.
                Err(error) if error.code == Code::Unsupported && has_begun => {
                    session.tighten(Mode::Deny).await.map(|_| false)
                }
                interrupted => interrupted,
            };
            (session.name().clone(), interrupted)
        };
        // A pane that is shared by name answers to two.
        let ids = parking_lot::Mutex::new(HashSet::new());
        let reach = async |name: Name, client: Self| match client.connect(&name).await {
            Ok(Some(session)) if ids.lock().insert(session.id().to_owned()) => Some(tell(session).await),
            Ok(_) => None,
            Err(error) => Some((name, Err(error))),
        };
        let mut asks = Vec::new();
        for (name, client) in Self::for_person(self.home.clone()).hosted() {
            asks.push(reach(name, client));
        }
        let mut told = Told::default();
        for (name, outcome) in join_all(asks).await.into_iter().flatten() {
            match outcome {
                Ok(interrupted) => {
                    told.sessions += 1;
                    told.interrupted += usize::from(interrupted);
                }
                Err(error) if error.code == Code::Ended => {}
                Err(_) => told.missed.push(name),
            }
        }
        told
    }
}

/// Awaits a `call` to another machine, whose hosts know nothing of a stop here. It asks `interrupt` if one begins meanwhile.
pub(super) async fn passing_on_stop<T>(
    home: &Home,
    machine: &Machine,
    interrupt: &Ask,
    call: impl Future<Output = T>,
) -> T {
    let (mut call, mut was_stopped) = (std::pin::pin!(call), home.is_stopped());
    loop {
        if let Ok(outcome) = tokio::time::timeout(LOOK, &mut call).await {
            return outcome;
        }
        let is_stopped = home.is_stopped();
        if !std::mem::replace(&mut was_stopped, is_stopped) && is_stopped {
            let _ = machine.ask_once::<bool>(interrupt).await;
        }
    }
}
