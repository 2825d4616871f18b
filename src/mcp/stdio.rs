//! MCP's stdio transport. Unlike rmcp's own, it answers every request that it can't read, so that no
//! client is left waiting, and it tells when stdin has ended.

use std::io::{self, BufRead, Read, Write};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rmcp::RoleServer;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::MESSAGE_BYTES;
use super::tools::tool_result;
use crate::model::{Code, Error};

/// Messages that may wait, in each direction.
const QUEUED: usize = 16;

/// A line to write, and whom to tell when it is written.
type Outgoing = (Vec<u8>, Option<oneshot::Sender<()>>);

/// The transport.
pub struct Stdio {
    incoming: mpsc::Receiver<RxJsonRpcMessage<RoleServer>>,
    outgoing: mpsc::Sender<Outgoing>,
}

/// The transport, and a signal of the end of stdin.
pub fn open() -> io::Result<(Stdio, oneshot::Receiver<()>)> {
    let (received, incoming) = mpsc::channel(QUEUED);
    let (outgoing, mut to_write) = mpsc::channel::<Outgoing>(QUEUED);
    let (end, ended) = oneshot::channel();
    let refusals = outgoing.clone();
    std::thread::Builder::new().name("stdin".into()).spawn(move || {
        while let Ok(Some(line)) = read_line(&mut io::stdin().lock()) {
            let _ = match parse(&line) {
                Ok(message) => received.blocking_send(message).is_ok(),
                Err(Some(refusal)) => refusals.blocking_send((refusal.to_string().into(), None)).is_ok(),
                Err(None) => true,
            };
        }
        end.send(())
    })?;
    std::thread::Builder::new().name("stdout".into()).spawn(move || -> io::Result<()> {
        while let Some((mut line, written)) = to_write.blocking_recv() {
            line.push(b'\n');
            io::stdout().write_all(&line)?;
            written.map(|written| written.send(()));
        }
        Ok(())
    })?;
    Ok((Stdio { incoming, outgoing }, ended))
}

/// The next line. Of one that is too long, the start and the end, where its id is.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    const END_BYTES: usize = 1 << 10;
    let mut line = Vec::new();
    while input.take(MESSAGE_BYTES as u64).read_until(b'\n', &mut line)? > 0 && !line.ends_with(b"\n") {
        if line.len() > MESSAGE_BYTES + END_BYTES {
            line.drain(MESSAGE_BYTES..line.len() - END_BYTES);
        }
    }
    Ok(Some(line).filter(|line| !line.is_empty()))
}

/// The message in `line`, or else the answer to it, if it needs one.
fn parse(line: &[u8]) -> Result<RxJsonRpcMessage<RoleServer>, Option<Value>> {
    static ID: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#""id"\s*:\s*(-?\d{1,20}|"[^"\\]{0,200}")"#).ok());
    static ESCAPE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\\\\|\\u[dD][89a-fA-F][[:xdigit:]]{2}").ok());

    let cause = match (line.len() <= MESSAGE_BYTES).then(|| serde_json::from_slice(line)) {
        Some(Ok(message)) => return Ok(message),
        Some(Err(_)) if line.trim_ascii().is_empty() => return Err(None),
        Some(Err(cause)) => Some(cause),
        None => None,
    };
    let text = String::from_utf8_lossy(line);
    let Some(cause) = cause else {
        let id = ID.as_ref().and_then(|id| serde_json::from_str::<Value>(&id.captures(&text)?[1]).ok());
        let error = Error::new(Code::TooLarge, format!("the request has more than {MESSAGE_BYTES} bytes; send less"));
        return Err(Some(refuse_call(id.unwrap_or_default(), error)));
    };
    // Half a surrogate pair is JSON to JavaScript and Python, but is no text.
    let repair = |found: &Captures<'_>| if found[0].len() == 2 { r"\\" } else { "?" };
    let repaired = ESCAPE.as_ref().map_or(text.as_ref().into(), |escape| escape.replace_all(&text, repair));
    Err(match serde_json::from_str::<Value>(&repaired) {
        Err(_) => Some(refuse(Value::Null, -32700, format!("the message is not JSON: {cause}"))),
        Ok(message) if message.is_object() && message.get("id").zip(message.get("method")).is_none() => None,
        Ok(message) if cause.is_syntax() && message["method"] == "tools/call" => {
            let problem =
                "an argument has half a surrogate pair or invalid UTF-8, which is not text; send whole characters";
            Some(refuse_call(message["id"].clone(), Error::bad_argument(problem)))
        }
        Ok(message) => Some(refuse(message["id"].clone(), -32600, format!("the request is not valid: {cause}"))),
    })
}

fn refuse(id: Value, code: i32, message: String) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

fn refuse_call(id: Value, error: Error) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": tool_result(error.into(), false)})
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, item: TxJsonRpcMessage<RoleServer>) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let outgoing = self.outgoing.clone();
        async move {
            let (written, done) = oneshot::channel();
            outgoing.send((serde_json::to_vec(&item)?, Some(written))).await.map_err(|_| io::ErrorKind::BrokenPipe)?;
            Ok(done.await.map_err(|_| io::ErrorKind::BrokenPipe)?)
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
