//! JSON-RPC 2.0, one message a line. The host speaks first, with [`Hello`]. A connection carries
//! one call at a time, and closing it cancels that call.

use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::model::{Code, Error, Follow, Input, Read, Result, Run, Wait};
use crate::sys::socket::Stream;

/// The version that [`Hello`] states. It rises when the protocol grows.
pub const PROTOCOL: u32 = 1;

/// Longest message: the largest text, with every byte escaped in six.
const MESSAGE_BYTES: u64 = 16 << 20;

const INVALID_REQUEST: i32 = -32600;
const REFUSED: i32 = -32000;

/// The host's first message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    pub protocol: u32,
    /// The session's id.
    pub id: String,
    /// The host's process id.
    pub pid: u32,
}

/// A call, with the type of its result.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub enum Request {
    /// Gives `Info`.
    Info,
    /// Gives `Typed`.
    Input {
        input: Input,
        timeout_ms: u64,
        #[serde(default)]
        reader: String,
    },
    /// Gives `Waited`.
    Wait(Wait),
    /// Gives `Excerpt`.
    Read(Read),
    /// Gives `Excerpt`, with only its `screen`, `state` and `end`.
    Screen,
    /// Gives `Status`.
    Status,
    /// Gives `Started`.
    Run(Run),
    /// Gives `Followed`.
    Follow(Follow),
}

/// One end of a connection.
pub struct Channel(BufReader<Stream>);

impl Channel {
    pub fn new(stream: Stream) -> Self {
        Self(BufReader::new(stream))
    }

    async fn send(&mut self, mut message: Value) -> io::Result<()> {
        message["jsonrpc"] = "2.0".into();
        let mut line = serde_json::to_vec(&message)?;
        line.push(b'\n');
        self.0.get_mut().write_all(&line).await
    }

    /// The next message; null if it isn't JSON.
    async fn receive(&mut self) -> io::Result<Value> {
        let mut line = Vec::new();
        (&mut self.0).take(MESSAGE_BYTES).read_until(b'\n', &mut line).await?;
        if line.last() != Some(&b'\n') {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the connection ended"));
        }
        Ok(serde_json::from_slice(&line).ok().filter(Value::is_object).unwrap_or_default())
    }

    /// The client's side: the host's first message.
    pub async fn greeting(&mut self) -> io::Result<Hello> {
        Ok(serde_json::from_value(self.receive().await?["params"].take())?)
    }

    /// The client's side: one call. The outer error is the connection's, the inner the host's.
    pub async fn call<T: DeserializeOwned>(&mut self, request: &Request) -> io::Result<Result<T>> {
        let mut message = serde_json::to_value(request)?;
        message["id"] = 1.into();
        self.send(message).await?;
        let mut reply = self.receive().await?;
        Ok(match reply.get_mut("error") {
            Some(error) => Err(serde_json::from_value(error["data"].take())?),
            None => Ok(serde_json::from_value(reply["result"].take())?),
        })
    }

    /// The host's side: its first message.
    pub async fn greet(&mut self, hello: &Hello) -> io::Result<()> {
        self.send(json!({"method": "hello", "params": hello})).await
    }

    /// The host's side: the next call that it understands, with its id. It answers the others.
    pub async fn next_call(&mut self) -> io::Result<(Value, Request)> {
        loop {
            let message = self.receive().await?;
            let id = message["id"].clone();
            match serde_json::from_value(message) {
                Ok(request) => return Ok((id, request)),
                Err(error) => {
                    let message = format!(
                        "this session's host (pairtty {}) doesn't understand the call ({error}); start the session again",
                        env!("CARGO_PKG_VERSION")
                    );
                    self.fail(id, INVALID_REQUEST, Error::new(Code::Unsupported, message)).await?;
                }
            }
        }
    }

    /// The host's side: the outcome of the call `id`.
    pub async fn answer(&mut self, id: Value, outcome: Result<Value>) -> io::Result<()> {
        match outcome {
            Ok(result) => self.send(json!({"id": id, "result": result})).await,
            Err(error) => self.fail(id, REFUSED, error).await,
        }
    }

    async fn fail(&mut self, id: Value, code: i32, error: Error) -> io::Result<()> {
        self.send(json!({"id": id, "error": {"code": code, "message": error.message, "data": error}})).await
    }

    /// Returns when the other end has gone; never, if it sends more first.
    pub async fn closed(&mut self) {
        if self.0.fill_buf().await.is_ok_and(|more| !more.is_empty()) {
            std::future::pending().await
        }
    }
}
