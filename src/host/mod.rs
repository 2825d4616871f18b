//! One session: its pump, its waits and its terminals.
//!
//! ```text
//!  terminal ──► keyboard ──► link ──► pump ──► audience ──► the person's terminals
//!                  ▲                    └──► feed ──► drawing ──► record ──► scribe ──► log
//!                  └── turn ◄── typing, run                         └──► activity, situation ──► waiting, status
//!                       ▼             ▲
//!                    consent      attempts ◄── calls
//!                                     └──► desk ◄── switches ◄── terminal
//! ```
//!
//! Each `terminal`, and `keyboard`, `pump`, `drawing` and `scribe`, have a thread, so that nothing on the
//! agents' side (`calls` and what it calls, on one runtime) is ever in the person's way. `launch` starts
//! all that, and `life` sees it to its end.
//!
//! Where another program keeps the terminal, `keeping` follows its mode, `inference` stands in for the person's keys,
//! and `herald` shows them notices and requests, and `polling` has a window looked at. On a serial line, `pacing` waits
//! for echoes. `arming` types an input when later output matches.
//! `overview` serves the person's page, and `recorder` the recording.

mod act;
mod activity;
mod arming;
mod attempts;
mod audience;
mod audit;
mod calls;
mod consent;
mod control;
mod curtain;
mod desk;
mod doors;
mod drawing;
mod eof;
mod feed;
mod herald;
mod inference;
mod joining;
mod keeping;
mod keyboard;
mod launch;
mod life;
mod lookout;
mod nesting;
mod overview;
mod pacing;
mod password;
mod patience;
mod place;
mod polling;
mod pump;
mod record;
mod recorder;
mod run;
mod scribe;
mod session;
mod situation;
mod status;
mod switches;
mod terminal;
mod turn;
mod typing;
mod waiting;

use std::io;

use tokio::sync::oneshot;

use crate::model::{Error, Result};
use crate::{sys, wire};
use crate::sys::process::Inherited;
use crate::sys::socket::Line;
use crate::sys::tty::Output;
use crate::wire::frames::{self, Frame, ToTerminal};
use crate::wire::start::{Origin, Start};

/// Searches and reads that can run at once.
const WORKERS: usize = 16;

/// Runs `work` on a thread, whose result can be awaited.
fn thread<T: Send + 'static>(name: &str, work: impl FnOnce() -> T + Send + 'static) -> Result<oneshot::Receiver<T>> {
    let (done, result) = oneshot::channel();
    let spawned = std::thread::Builder::new().name(name.into()).spawn(move || done.send(work()).is_ok());
    spawned.map(|_| result).map_err(|error| Error::failed("start a thread", error))
}

/// Is the host of the session that the process which started this one describes.
pub fn run() -> Result<()> {
    let inherited = Inherited::take();
    let by_hand = |_| Error::bad_argument("a host is started by pairtty itself; use `pairtty wrap`");
    let (line, output) = sys::process::take_from_starter().map_err(by_hand)?;
    host(line, Some(output), Some(inherited)).map_err(by_hand)
}

/// The same, on a thread of a program that goes on with other things.
pub fn on_thread(line: Line, output: Option<Output>) {
    let _ = host(line, output, None);
}

/// `inherited` is there if the whole process is the host.
fn host(line: Line, output: Option<Output>, mut inherited: Option<Inherited>) -> io::Result<()> {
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
    runtime.block_on(async {
        let is_served = start.as_ref().is_ok_and(|start| matches!(start.origin, Origin::Serve(_)));
        let launched = start.and_then(|start| launch::launch(start, &line, output, is_process));
        drop(inherited);
        if is_process {
            sys::process::leave_folder();
        }
        // If the terminal has gone already, its thread finds that out and hangs up.
        let _ = frames::write_message(&line, &launched.as_ref().map(|(_, begun)| begun));
        if let Ok((life, _)) = launched {
            let end = life.live().await;
            let _ = is_served.then(|| frames::write_message(&line, &ToTerminal::Ended(end)));
        }
    });
    // Only now does whoever started us learn that we have gone.
    let _ = line.shutdown(std::net::Shutdown::Both);
    runtime.shutdown_background();
    Ok(())
}
