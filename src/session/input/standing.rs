//! What the host asks about a session's machine, to hold a spawned session to the person's own there.

use super::act::Act;
use super::ruling::{machine_for, mode_for};
use crate::model::Mode;
use crate::session::observe::situation::Situation;
use crate::session::owner::{Owner, Session};

/// The names of the other machine that the terminal is on. None while it is on this one.
pub fn machine(session: &Session) -> Option<Vec<String>> {
    crate::session::observe::machine::of(session, &Situation::of(session))
}

/// The names of the other machine that a spawned session's `act` bears on.
pub fn machine_of_act(session: &Session, act: &Act) -> Option<Vec<String>> {
    (session.owner == Owner::Agent).then(|| machine_for(session, Some(act), &Situation::of(session))).flatten()
}

/// The mode that holds where the terminal is, if the session's own is `mode`.
pub fn mode_now(session: &Session, mode: Mode) -> Mode {
    let is_bound = session.owner == Owner::Agent && session.state().end.is_none();
    if is_bound { mode_for(session, mode, None, &Situation::of(session)) } else { mode }
}
