//! The threads, sockets and files around a session's core.
//!
//! ```text
//!  the person ──► input ──► link ──► output ──► terminals
//!                   │  ▲               │
//!                   └──┼─── events ────┤
//!                      │               ▼
//!  server ──► calls ──►└── ports ◄── session ──► sinks
//! ```
//!
//! `input` and `output` have threads of their own, so that no call is ever in the person's way. The core and the calls
//! share one more, which leaves whatever blocks to a `worker`. `shared` is what all these threads have in common, `launch`
//! starts them, and `server` takes calls until the end. A `transfer` takes the link for a while, and `files` moves files that way.
//! `talk` has the messages between the person and the agents.

mod attach;
mod beside;
mod bounds;
mod calls;
mod control;
mod external;
mod files;
mod flag;
mod forwarding;
mod input;
mod launch;
mod lead;
mod listeners;
mod modem;
mod modes;
mod nesting;
mod notifier;
mod open_request;
mod output;
mod overview;
mod ports;
mod retention;
mod rules;
mod server;
mod shared;
mod sharing;
#[cfg(test)]
mod simulator;
mod sinks;
mod spawned;
mod standby;
mod status;
mod stop;
mod storage;
mod talk;
mod terminals;
mod transfer;
mod worker;

use std::io;

use tokio::task::LocalSet;

use crate::model::{Error, Result};
use crate::sys::process::Inherited;
use crate::sys::socket::LocalStream;
use crate::sys::tty::Output;
use crate::wire::frames;
use crate::wire::frames::{Frame, ToTerminal};
use crate::wire::start::{Origin, Start};
use crate::{sys, wire};

/// Searches and reads that can run at once.
const WORKERS: usize = 16;

/// Is the host of the session that the process which started this one describes.
pub fn run() -> Result<()> {
    let inherited = Inherited::take();
    let by_hand = |_| Error::bad_argument("a host is started by pairtty itself; use `pairtty wrap`");
    let (line, output) = sys::process::take_from_starter().map_err(by_hand)?;
    serve(line, Some(output), Some(inherited)).map_err(by_hand)
}

/// The same, on a thread of a program that goes on with other things.
pub fn on_thread(line: LocalStream, output: Option<Output>) {
    let _ = serve(line, output, None);
}

/// `inherited` is there if the whole process is the host.
fn serve(line: LocalStream, output: Option<Output>, mut inherited: Option<Inherited>) -> io::Result<()> {
    let Frame::Message::<serde_json::Value>(start) = frames::read(&line)? else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let cure = "install the release that the calling program was built with";
    let start = wire::check_revision(start["revision"].as_u64(), "the installed program", cure).and_then(|()| {
        serde_json::from_value::<Start>(start).map_err(|error| Error::failed("read the session's settings", error))
    });
    let is_process = inherited.is_some();
    inherited.take_if(|_| {
        start
            .as_ref()
            .is_ok_and(|start| matches!(start.origin, Origin::Spawn { .. } | Origin::Share { .. } | Origin::Detached))
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(WORKERS).build()?;
    LocalSet::new().block_on(&runtime, async {
        let is_served = start.as_ref().is_ok_and(|start| matches!(start.origin, Origin::Serve(_)));
        let launched = async { Box::pin(launch::launch(start?, &line, output, is_process)).await }.await;
        drop(inherited);
        if is_process {
            sys::process::leave_folder();
        }
        // If the terminal has gone already, its thread finds that out and hangs up.
        let _ = frames::write_message(&line, &launched.as_ref().map(|(_, begun)| begun));
        if let Ok((server, _)) = launched {
            let end = Box::pin(server.run()).await;
            let _ = is_served.then(|| frames::write_message(&line, &ToTerminal::Ended(end)));
        }
    });
    // Only now does whoever started us learn that we have gone.
    let _ = line.shutdown(std::net::Shutdown::Both);
    runtime.shutdown_background();
    Ok(())
}
