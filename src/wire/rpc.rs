//! JSON-RPC 2.0, one message a line. The host speaks first, with [`Hello`]. A connection carries
//! one call at a time, and closing it cancels that call.

use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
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

#[derive(Serialize)]
struct Envelope<T> {
    jsonrpc: &'static str,
    #[serde(flatten)]
    message: T,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
enum Greeting {
    Hello(Hello),
}

#[derive(Serialize, Deserialize)]
struct Call<R> {
    #[serde(default)]
    id: Value,
    #[serde(flatten)]
    request: R,
}

#[derive(Serialize, Deserialize)]
struct Reply<T> {
    id: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
}

#[derive(Serialize, Deserialize)]
struct Failure {
    code: i32,
    message: String,
    data: Error,
}

/// One end of a connection.
pub struct Channel(BufReader<Stream>);

impl Channel {
    pub fn new(stream: Stream) -> Self {
        Self(BufReader::new(stream))
    }

    async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Envelope { jsonrpc: "2.0", message })?;
        line.push(b'\n');
        self.0.get_mut().write_all(&line).await
    }

    async fn receive(&mut self) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        (&mut self.0).take(MESSAGE_BYTES).read_until(b'\n', &mut line).await?;
        if line.last() != Some(&b'\n') {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the connection ended"));
        }
        Ok(line)
    }

    /// The client's side: the host's first message.
    pub async fn greeting(&mut self) -> io::Result<Hello> {
        let Greeting::Hello(hello) = serde_json::from_slice(&self.receive().await?)?;
        Ok(hello)
    }

    /// The client's side: one call. The outer error is the connection's, the inner the host's.
    pub async fn call<T: DeserializeOwned>(&mut self, request: &Request) -> io::Result<Result<T>> {
        self.send(&Call { id: 1.into(), request }).await?;
        match serde_json::from_slice(&self.receive().await?)? {
            Reply { error: Some(failure), .. } => Ok(Err(failure.data)),
            Reply { result: Some(result), .. } => Ok(Ok(result)),
            _ => Err(io::Error::new(io::ErrorKind::InvalidData, "the answer has no result")),
        }
    }

    /// The host's side: its first message.
    pub async fn greet(&mut self, hello: Hello) -> io::Result<()> {
        self.send(&Greeting::Hello(hello)).await
    }

    /// The host's side: the next call that it understands, with its id. It answers the others.
    pub async fn next_call(&mut self) -> io::Result<(Value, Request)> {
        loop {
            let line = self.receive().await?;
            match serde_json::from_slice(&line) {
                Ok(Call { id, request }) => return Ok((id, request)),
                Err(error) => {
                    let message = format!(
                        "this session's host (pairtty {}) doesn't understand the call ({error}); start the session again",
                        env!("CARGO_PKG_VERSION")
                    );
                    let id = serde_json::from_slice::<Value>(&line).unwrap_or_default()["id"].clone();
                    self.fail(id, INVALID_REQUEST, Error::new(Code::Unsupported, message)).await?;
                }
            }
        }
    }

    /// The host's side: the outcome of the call `id`.
    pub async fn answer(&mut self, id: Value, outcome: Result<Box<RawValue>>) -> io::Result<()> {
        match outcome {
            Ok(result) => self.send(&Reply { id, result: Some(result), error: None }).await,
            Err(error) => self.fail(id, REFUSED, error).await,
        }
    }

    async fn fail(&mut self, id: Value, code: i32, error: Error) -> io::Result<()> {
        let failure = Failure { code, message: error.message.clone(), data: error };
        self.send(&Reply::<()> { id, result: None, error: Some(failure) }).await
    }

    /// Returns when the other end has gone; never, if it sends more first.
    pub async fn closed(&mut self) {
        if self.0.fill_buf().await.is_ok_and(|more| !more.is_empty()) {
            std::future::pending().await
        }
    }
}
