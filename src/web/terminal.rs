//! Attaches a page's terminal to a session.
//!
//! Output is taken from the host only as fast as the page says that it has drawn it, and at a bounded rate. So in a
//! flood the page falls behind, and the host repaints it as it does any slow terminal.

use std::io::BufReader;
use std::net::Shutdown;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::line::{Line, tell};
use super::visit::Visit;
use crate::model::{Code, Error, Result, Size};
use crate::sys::socket::LocalStream;
use crate::wire::frames::{Frame, ToHost, ToTerminal};

/// Output that the page may have yet to draw.
const UNDRAWN_BYTES: usize = 128 << 10;

/// Drawing a flood would take the processor from the program that prints it. So output goes in lumps, each of which
/// the browser draws only a few times. What follows the person's own act, attaching included, may be larger.
const LUMP_BYTES: usize = 48 << 10;
const ASKED_BYTES: usize = 320 << 10;
const LUMP: Duration = Duration::from_millis(500);

/// The frames that a paste is cut into, and how many keys or pastes may wait for a host.
const KEYS_BYTES: usize = 16 << 10;
const WAITING: usize = 1024;

#[derive(Deserialize)]
pub struct Join {
    session: String,
    size: Size,
    /// It is said back first, so that the page can tell what still comes from its last session.
    turn: u64,
}

/// A page's terminal, which is in one session at a time. Dropping it detaches.
#[derive(Default)]
pub struct Terminal {
    input: Option<Sender<Frame<ToHost>>>,
    /// How many bytes the page has drawn in this session.
    drawn: watch::Sender<usize>,
    task: Option<JoinHandle<Option<()>>>,
}

impl Terminal {
    pub fn join(&mut self, visit: Arc<Visit>, Join { session, size, turn }: Join, page: Sender<Frame<Value>>) {
        let ((input, typed), last) = (channel(WAITING), self.task.take());
        (self.input, self.drawn) = (Some(input), watch::Sender::default());
        self.send(Frame::Message(ToHost::Attach(size.clamped())));
        let drawn = self.drawn.subscribe();
        self.task = Some(tokio::spawn(async move {
            if let Some(last) = last {
                let _ = last.await;
            }
            tell(&page, json!({"turn": turn})).await?;
            let parting = match Attached::to(&visit, &session).await {
                Ok(host) => bridge(host, typed, drawn, &page).await.map(|last| json!(last)),
                Err(error) if error.code == Code::Unreachable => None,
                Err(error) if matches!(error.code, Code::Ended | Code::NoSession) => {
                    Some(json!({"ended": {"exit_code": null}}))
                }
                Err(error) => Some(json!({"refused": error.message})),
            };
            tell(&page, json!({"terminal": parting.unwrap_or_else(|| "lost".into())})).await
        }));
    }

    pub fn leave(&mut self) {
        self.input = None;
    }

    /// It never waits, so that a host that takes no keys holds up no button. The page then hears that it is lost.
    pub fn send(&mut self, frame: Frame<ToHost>) {
        self.input.take_if(|input| input.try_send(frame).is_err());
    }

    pub fn drawn(&self, bytes: usize) {
        self.drawn.send_modify(|drawn| *drawn = drawn.saturating_add(bytes));
    }
}

/// A terminal's line to its host.
struct Attached {
    stream: LocalStream,
    line: Line<ToTerminal, ToHost>,
}

impl Attached {
    async fn to(visit: &Visit, id: &str) -> Result<Self> {
        let stream = visit.open(id).await?.attach(visit.read_only).await?;
        let open = || Line::over_pipes(BufReader::new(stream.try_clone()?), stream.try_clone()?);
        Ok(Self { line: open().map_err(|error| Error::failed("attach", error))?, stream })
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}

/// Returns when either side has gone, with the host's last word if it had one.
async fn bridge(
    mut host: Attached,
    mut typed: Receiver<Frame<ToHost>>,
    mut drawn: watch::Receiver<usize>,
    page: &Sender<Frame<Value>>,
) -> Option<ToTerminal> {
    tell(page, json!({"terminal": "joined"})).await?;
    let (Line { incoming, outgoing }, (act, mut acted)) = (&mut host.line, watch::channel(()));
    // If the host has gone, its last frames are still to be read.
    let input = async {
        loop {
            let frame = typed.recv().await?;
            act.send_replace(());
            let Frame::Bytes(keys) = frame else {
                let _ = outgoing.send(frame).await;
                continue;
            };
            for keys in keys.chunks(KEYS_BYTES) {
                let _ = outgoing.send(Frame::Bytes(keys.into())).await;
            }
            if !outgoing.is_closed() {
                tell(page, json!({"terminal": "typed"})).await?;
            }
        }
    };
    let output = async {
        let (mut sent, mut allowed, mut renewal) = (0usize, ASKED_BYTES, Instant::now());
        loop {
            let has_room = allowed > 0 && sent.saturating_sub(*drawn.borrow_and_update()) < UNDRAWN_BYTES;
            tokio::select! {
                Ok(()) = drawn.changed() => {}
                _ = acted.changed() => (allowed, renewal) = (ASKED_BYTES, Instant::now() + LUMP),
                () = tokio::time::sleep_until(renewal.into()), if allowed == 0 => allowed = LUMP_BYTES,
                frame = incoming.recv(), if has_room => match frame? {
                    Frame::Bytes(bytes) => {
                        if renewal <= Instant::now() {
                            (allowed, renewal) = (LUMP_BYTES, Instant::now() + LUMP);
                        }
                        (sent, allowed) = (sent + bytes.len(), allowed.saturating_sub(bytes.len()));
                        page.send(Frame::Bytes(bytes)).await.ok()?;
                    }
                    Frame::Message(last @ (ToTerminal::Detached | ToTerminal::Ended(_))) => return Some(last),
                    Frame::Message(_) => {}
                },
            }
        }
    };
    tokio::select! {
        last = input => last,
        last = output => last,
    }
}
