//! Frames in both directions, over a WebSocket or a pair of pipes.

use std::io::{self, Read, Write};

use axum::extract::ws::{Message, WebSocket};
use futures_util::{SinkExt, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use crate::wire::frames::{self, Frame};

/// The longest paste, and so the longest frame from a page.
pub const PASTE_BYTES: usize = 16 << 20;

/// Frames that may wait to be written.
const QUEUED: usize = 16;

/// One end of a line. `incoming` ends when the other has gone.
pub struct Line<In = Value, Out = Value> {
    pub incoming: Receiver<Frame<In>>,
    pub outgoing: Sender<Frame<Out>>,
}

impl<In: DeserializeOwned + Send + 'static, Out: Serialize + Send + 'static> Line<In, Out> {
    /// It has a thread for each direction.
    pub fn over_pipes(mut from: impl Read + Send + 'static, mut to: impl Write + Send + 'static) -> io::Result<Self> {
        let ((received, incoming), (outgoing, mut to_write)) = (channel(1), channel(QUEUED));
        let read = move || while frames::read(&mut from).is_ok_and(|frame| received.blocking_send(frame).is_ok()) {};
        let write = move || {
            std::iter::from_fn(|| to_write.blocking_recv()).try_for_each(|frame| {
                match frame {
                    Frame::Bytes(bytes) => frames::write_bytes(&mut to, &bytes)?,
                    Frame::Message(message) => frames::write_message(&mut to, &message)?,
                }
                to.flush()
            })
        };
        std::thread::Builder::new().spawn(read)?;
        std::thread::Builder::new().spawn(write)?;
        Ok(Self { incoming, outgoing })
    }
}

impl Line {
    pub fn over_socket(socket: WebSocket) -> Self {
        let ((received, incoming), (outgoing, mut to_write)) = (channel(1), channel::<Frame<Value>>(QUEUED));
        let (mut to, mut from) = socket.split();
        // It reads on after our end has gone, since closing with words unread would lose our last ones.
        tokio::spawn(async move {
            while let Some(Ok(message)) = from.next().await {
                let frame = match message {
                    Message::Binary(bytes) => Frame::Bytes(bytes.into()),
                    Message::Text(text) => Frame::Message(serde_json::from_str(&text).unwrap_or_default()),
                    _ => continue,
                };
                let _ = received.send(frame).await;
            }
        });
        tokio::spawn(async move {
            while let Some(frame) = to_write.recv().await {
                let message = match frame {
                    Frame::Bytes(bytes) => Message::binary(bytes),
                    Frame::Message(message) => Message::text(message.to_string()),
                };
                to.send(message).await?;
            }
            to.send(Message::Close(None)).await
        });
        Self { incoming, outgoing }
    }
}

/// Sends one message. None if the other end has gone.
pub async fn tell(to: &Sender<Frame<Value>>, message: Value) -> Option<()> {
    to.send(Frame::Message(message)).await.ok()
}
