//! Lets a terminal attach as the person's.

use std::io;
use std::sync::Arc;

use super::audience::{News, Outlet, Seat};
use super::pump::Order;
use super::session::Session;
use super::terminal;
use crate::model::{Code, Error, Result};
use crate::sys::process;
use crate::wire::rpc::Channel;
use crate::wire::start::SPAWNED;

/// Refuses a process that an agent could be typing to. `act` is what it wants to do.
pub fn check_is_person(session: &Session, peer: Option<u32>, act: &str) -> Result<()> {
    let lineage = peer.map(process::lineage).unwrap_or_default();
    let place = if lineage.is_empty() {
        "through a port, or from where its process can't be seen"
    } else if lineage.contains(&session.root) {
        "from within that session"
    } else if lineage.iter().any(|&pid| process::has_variable(pid, SPAWNED)) {
        "from within a session that an agent spawned"
    } else {
        return Ok(());
    };
    Err(Error::new(Code::Denied, format!("you can't {act} {} {place}; use a terminal of your own", session.name)))
}

/// A seat for the terminal at the other end of `channel`, if it may have one.
pub fn admit(session: &Session, channel: &Channel, read_only: bool) -> Result<Seat> {
    check_is_person(session, channel.peer(), "attach to")?;
    if session.record.lock().end.is_some() {
        return Err(Error::new(
            Code::Ended,
            format!("session {} has ended; `pairtty log` has its output", session.name),
        ));
    }
    session.presence.seat(read_only, session.link.keeper().is_some())
}

/// Gives the terminal its place in the audience, and a thread that listens to it.
pub fn join(session: &Arc<Session>, channel: Channel, seat: Seat) -> io::Result<()> {
    let (line, listener) = (channel.into_line()?, Arc::clone(session));
    session.link.polled().inspect(|polled| polled.look_soon());
    session.order(Order::Terminal(seat, News::Joined(Outlet::new(line.try_clone()?, None)), None));
    std::thread::Builder::new().name("terminal".into()).spawn(move || terminal::listen(&listener, seat, line)).map(drop)
}
