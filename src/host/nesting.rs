//! A session whose terminal shows another session. The person's keys after the prefix are then the inner one's, and this
//! one takes no agent's input and keeps none of the output.

use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use serde_json::value::to_raw_value;
use tokio::task::spawn_local;

use super::modes;
use super::shared::Host;
use crate::gate::Inner;
use crate::model::{Code, Error, Process, Result, timers};
use crate::session::Session;
use crate::wire::rpc::Channel;

/// The commands of ours that show a session in their terminal.
const CONSOLES: [&str; 3] = ["wrap", "attach", "serial"];

/// How often one that was there before the host is looked for.
const LOOK: Duration = Duration::from_millis(100);

fn set(host: &Host, inner: Option<Inner>) {
    host.link.external().into_iter().for_each(|external| external.hide(inner.is_some()));
    host.keyboard.switch_gate(|gate| gate.inner = inner);
    modes::follow_gate(host);
}

/// Ends the nesting of the process `pid`, unless another has taken its place.
async fn leave(host: &Arc<Host>, session: &Session, pid: u32) {
    let leave = move |host: &Host| {
        if host.keyboard.with_gate(|gate| gate.inner.as_ref().is_some_and(|inner| inner.pid == pid)) {
            set(host, None);
            let _ = modes::follow_mode(host);
        }
    };
    host.with_link(leave).await;
    // The prompt that follows is this session's again.
    let start = Instant::now();
    while session.state().emulator.is_private() && !host.private.is_set() && start.elapsed() < timers::PRIVATE_END {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

fn foreground(host: &Host) -> impl Iterator<Item = Process> {
    host.link.processes().into_iter().filter(|process| process.foreground)
}

/// Answers the call `id` for `inner`, and stays nested until the caller closes its side.
pub async fn serve(
    host: &Arc<Host>,
    session: &Session,
    mut channel: Channel,
    id: Value,
    inner: Inner,
) -> io::Result<()> {
    let pid = inner.pid;
    if !foreground(host).any(|process| process.pid == pid) {
        let message = format!("only a program that has the terminal of {} can show a session in it", host.name);
        return channel.answer(id, Err(Error::new(Code::Denied, message))).await;
    }
    host.with_link(|host| set(host, Some(inner))).await;
    let done: Result<_> = to_raw_value(&true).map_err(|error| Error::failed("answer", error));
    let answered = channel.answer(id, done).await;
    if answered.is_ok() {
        channel.closed().await;
    }
    leave(host, session, pid).await;
    answered
}

/// Nests a terminal that already showed a session when it was shared. It must be called before any output is read.
pub fn look_for_inner(host: &Arc<Host>, session: &Rc<Session>) {
    let is_console = |process: &Process| {
        let ours = process.names.iter().any(|name| name == "pairtty");
        ours && process.command.split(' ').skip(1).any(|word| CONSOLES.contains(&word))
    };
    let Some(pid) = foreground(host).find(is_console).map(|process| process.pid) else { return };
    set(host, Some(Inner { pid, name: None, has_keys: true }));
    let (host, session, job) = (Arc::clone(host), Rc::clone(session), host.link.job());
    spawn_local(async move {
        while host.link.job() == job && crate::sys::process::is_running(pid) {
            tokio::time::sleep(LOOK).await;
        }
        leave(&host, &session, pid).await;
    });
}
