//! Attaches a page's terminal to a session.
//!
//! Output is taken from the host only as fast as the page says that it has drawn it, and at a bounded rate. So in a
//! flood the page falls behind, and the host repaints it as it does any slow terminal.

use std::io::{self, Write};
use std::net::Shutdown;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Path, State};
use axum::response::Response;
use serde_json::json;
use tokio::sync::mpsc;

use super::Site;
use crate::model::{Code, Error, Result};
use crate::sys::socket::LocalStream;
use crate::wire::frames::{self, Frame, ToHost, ToTerminal};

/// Output that the page may have yet to draw.
const UNDRAWN_BYTES: usize = 128 << 10;

/// Drawing a flood would take the processor from the program that prints it. So output goes in lumps, each of which
/// the browser draws only a few times. What follows the person's own act, attaching included, may be larger.
const LUMP_BYTES: usize = 48 << 10;
const ASKED_BYTES: usize = 320 << 10;
const LUMP: Duration = Duration::from_millis(500);

/// The longest paste, and the frames that one is cut into.
const PASTE_BYTES: usize = 16 << 20;
const KEYS_BYTES: usize = 16 << 10;

/// A terminal's line, with a thread for each direction. Dropping it detaches.
struct Attached {
    line: LocalStream,
    outgoing: std::sync::mpsc::Sender<Vec<u8>>,
    incoming: mpsc::Receiver<Frame<ToTerminal>>,
}

impl Attached {
    fn new(line: LocalStream) -> io::Result<Self> {
        let (mut reading, writing) = (io::BufReader::new(line.try_clone()?), line.try_clone()?);
        let ((outgoing, to_write), (received, incoming)) = (std::sync::mpsc::channel::<Vec<u8>>(), mpsc::channel(1));
        let attached = Self { line, outgoing, incoming };
        let read = move || while frames::read(&mut reading).is_ok_and(|frame| received.blocking_send(frame).is_ok()) {};
        std::thread::Builder::new().spawn(read)?;
        std::thread::Builder::new().spawn(move || to_write.iter().try_for_each(|out| (&writing).write_all(&out)))?;
        Ok(attached)
    }

    fn pass_on(&self, message: &Message) -> io::Result<()> {
        let mut out = Vec::new();
        match message {
            Message::Binary(keys) => {
                keys.chunks(KEYS_BYTES).try_for_each(|keys| frames::write_bytes(&mut out, keys))?
            }
            Message::Text(text) => match serde_json::from_str(text)? {
                ToHost::Attach(size) => frames::write_message(&mut out, &ToHost::Attach(size.clamped()))?,
                ToHost::Resize(size) => frames::write_message(&mut out, &ToHost::Resize(size.clamped()))?,
                _ => {}
            },
            _ => {}
        }
        // If the host has gone, its last frames are still to be read.
        let _ = self.outgoing.send(out);
        Ok(())
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        let _ = self.line.shutdown(Shutdown::Both);
    }
}

async fn attach(site: &Site, id: &str) -> Result<Attached> {
    let line = site.open(id).await?.attach(site.read_only).await?;
    Attached::new(line).map_err(|error| Error::failed("attach", error))
}

/// Returns when either side has gone.
async fn bridge(mut host: Attached, socket: &mut WebSocket) -> Option<()> {
    let (mut undrawn, mut allowed, mut renewal) = (0usize, ASKED_BYTES, Instant::now());
    loop {
        tokio::select! {
            message = socket.recv() => match message?.ok()? {
                Message::Text(text) if text.parse::<usize>().is_ok() => undrawn = undrawn.saturating_sub(text.parse().ok()?),
                message => {
                    (allowed, renewal) = (ASKED_BYTES, Instant::now() + LUMP);
                    host.pass_on(&message).ok()?;
                }
            },
            () = tokio::time::sleep_until(renewal.into()), if allowed == 0 => allowed = LUMP_BYTES,
            frame = host.incoming.recv(), if allowed > 0 && undrawn < UNDRAWN_BYTES => match frame? {
                Frame::Bytes(bytes) => {
                    if renewal <= Instant::now() {
                        (allowed, renewal) = (LUMP_BYTES, Instant::now() + LUMP);
                    }
                    (undrawn, allowed) = (undrawn + bytes.len(), allowed.saturating_sub(bytes.len()));
                    socket.send(Message::binary(bytes)).await.ok()?;
                }
                Frame::Message(last @ (ToTerminal::Detached | ToTerminal::Ended(_))) => {
                    return socket.send(Message::text(json!(last).to_string())).await.ok();
                }
                Frame::Message(_) => {}
            },
        }
    }
}

pub async fn connect(State(site): State<Arc<Site>>, Path(id): Path<String>, upgrade: WebSocketUpgrade) -> Response {
    upgrade.max_message_size(PASTE_BYTES).on_upgrade(async move |mut socket| {
        match attach(&site, &id).await {
            Ok(host) => _ = bridge(host, &mut socket).await,
            // The page tries again.
            Err(error) if error.code == Code::Unreachable => {}
            Err(error) => _ = socket.send(Message::text(json!({"refused": error.message}).to_string())).await,
        }
        // Closing with the page's last words unread would reset the connection, and lose ours.
        let _ = socket.send(Message::Close(None)).await;
        let _ =
            tokio::time::timeout(LUMP, async { while socket.recv().await.is_some_and(|more| more.is_ok()) {} }).await;
    })
}
