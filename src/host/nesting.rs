//! A session whose terminal shows another session. The person's keys after the prefix are then the inner one's, and this
//! one takes no agent's input and keeps none of the output.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use serde_json::value::to_raw_value;

use super::session::Session;
use super::{keeping, switches};
use crate::gate::Inner;
use crate::model::{Code, Error, Process, Result};
use crate::wire::rpc::Channel;

/// The commands of ours that show a session in their terminal.
const CONSOLES: [&str; 3] = ["wrap", "attach", "serial"];

/// How often one that was there before the host is looked for.
const LOOK: Duration = Duration::from_millis(100);

/// How long the inner session's last output may take to be drawn.
const LAST_OUTPUT: Duration = Duration::from_secs(2);

fn set(session: &Session, inner: Option<Inner>) {
    session.link.keeper().into_iter().for_each(|keeper| keeper.hide(inner.is_some()));
    session.keyboard.with_gate(|gate| gate.inner = inner);
    switches::follow_gate(session);
}

/// Ends the nesting of the process `pid`, unless another has taken its place.
async fn leave(session: &Session, pid: u32) {
    if session.keyboard.with_gate(|gate| gate.inner.as_ref().is_some_and(|inner| inner.pid == pid)) {
        set(session, None);
        let _ = keeping::follow_mode(session);
    }
    // The prompt that follows is this session's again.
    let start = Instant::now();
    while session.record.lock().emulator.is_private() && !*session.private.borrow() && start.elapsed() < LAST_OUTPUT {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

fn foreground(session: &Session) -> impl Iterator<Item = Process> {
    session.link.processes().into_iter().filter(|process| process.foreground)
}

/// Answers the call `id` for `inner`, and stays nested until the caller closes its side.
pub async fn serve(session: &Session, mut channel: Channel, id: Value, inner: Inner) -> io::Result<()> {
    let pid = inner.pid;
    if !foreground(session).any(|process| process.pid == pid) {
        let message = format!("only a program that has the terminal of {} can show a session in it", session.name);
        return channel.answer(id, Err(Error::new(Code::Denied, message))).await;
    }
    set(session, Some(inner));
    let done: Result<_> = to_raw_value(&true).map_err(|error| Error::failed("answer", error));
    let answered = channel.answer(id, done).await;
    if answered.is_ok() {
        channel.closed().await;
    }
    leave(session, pid).await;
    answered
}

/// Nests a terminal that already showed a session when it was shared. It must be called before any output is read.
pub fn look_for_inner(session: &Arc<Session>) {
    let is_console = |process: &Process| {
        let ours = process.names.iter().any(|name| name == "pairtty");
        ours && process.command.split(' ').skip(1).any(|word| CONSOLES.contains(&word))
    };
    let Some(pid) = foreground(session).find(is_console).map(|process| process.pid) else { return };
    set(session, Some(Inner { pid, name: None, has_keys: true }));
    let (session, job) = (Arc::clone(session), session.link.job());
    tokio::spawn(async move {
        while session.link.job() == job && crate::sys::process::is_running(pid) {
            tokio::time::sleep(LOOK).await;
        }
        leave(&session, pid).await;
    });
}
