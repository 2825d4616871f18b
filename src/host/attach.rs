//! Lets a terminal attach as the person's.

use std::io;
use std::sync::Arc;

use super::input::person;
use super::output::orders::{Order, TerminalEvent};
use super::shared::Host;
use super::terminals::presence::Attachment;
use super::terminals::writer::TerminalWriter;
use crate::model::{Code, Error, Result};
use crate::sys::process;
use crate::wire::rpc::Channel;
use crate::wire::start::SPAWNED;

/// Refuses a process that an agent could be typing to. `act` is what it wants to do.
pub fn check_is_person(host: &Host, peer: Option<u32>, act: &str) -> Result<()> {
    let lineage = peer.map(process::lineage).unwrap_or_default();
    let place = if lineage.is_empty() {
        "through a port, or from where its process can't be seen"
    } else if lineage.contains(&host.root) {
        "from within that session"
    } else if lineage.iter().any(|&pid| process::has_variable(pid, SPAWNED)) {
        "from within a session that an agent spawned"
    } else {
        return Ok(());
    };
    Err(Error::new(Code::Denied, format!("you can't {act} {} {place}; use a terminal of your own", host.name)))
}

/// An attachment for the terminal at the other end of `channel`, if it may have one.
pub fn admit(host: &Host, channel: &Channel, read_only: bool) -> Result<Attachment> {
    check_is_person(host, channel.peer(), "attach to")?;
    if host.end.get().is_some() {
        return Err(Error::new(Code::Ended, format!("session {} has ended; `pairtty log` has its output", host.name)));
    }
    host.presence.attachment(read_only, !host.capabilities.owns_terminal)
}

/// Gives the terminal its place among the others, and a thread that listens to it.
pub fn join(host: &Arc<Host>, channel: Channel, attachment: Attachment) -> io::Result<()> {
    let (line, listener) = (channel.into_line()?, Arc::clone(host));
    host.link.polled().inspect(|polled| polled.look_soon());
    host.orders.send(Order::Terminal(
        attachment,
        TerminalEvent::Joined(TerminalWriter::new(line.try_clone()?, None).into()),
        None,
    ));
    std::thread::Builder::new()
        .name("terminal".into())
        .spawn(move || person::listen(&listener, attachment, line))
        .map(drop)
}
