//! The line between a terminal and its host. A frame is a kind byte, a length of four bytes (most
//! significant first), and then either keys, output or one message in JSON.

use std::io::{self, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::{End, Name, Size};

const BYTES: u8 = 0;
const MESSAGE: u8 = 1;

/// Longest frame: a command line as long as the system allows, in JSON.
const FRAME_BYTES: usize = 16 << 20;

/// What a terminal tells its host.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToHost {
    /// The terminal is in raw mode, and the host may write to it.
    Attach(Size),
    Resize(Size),
    /// Asks the host to stop writing, and to answer [`ToTerminal::Released`].
    Release,
    /// This terminal is within that session, whose own agents see it.
    Within(Name),
    /// Asks for [`ToTerminal::Pong`].
    Ping,
    /// The person has pressed Ctrl-Break, which a Windows console gives no code for.
    Break,
    /// The input, which was not a terminal, has ended.
    EndOfInput,
}

/// What a host tells its terminal.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToTerminal {
    /// To `wrap`, which doesn't see the output: the bytes that would now put the terminal at rest, so that
    /// it can restore the terminal even if the host is killed.
    Undo(String),
    /// The host writes no more until the next [`ToHost::Attach`]: it was asked not to, or its
    /// program has stopped.
    Released {
        stopped: bool,
    },
    /// The host is alive.
    Pong,
    /// The session goes on without this terminal.
    Detached,
    Ended(End),
}

/// One frame.
pub enum Frame<M> {
    Bytes(Vec<u8>),
    Message(M),
}

fn write(mut line: impl Write, kind: u8, payload: &[u8]) -> io::Result<()> {
    line.write_all(&[&[kind][..], &(payload.len() as u32).to_be_bytes(), payload].concat())
}

pub fn write_bytes(line: impl Write, bytes: &[u8]) -> io::Result<()> {
    write(line, BYTES, bytes)
}

pub fn write_message(line: impl Write, message: &impl Serialize) -> io::Result<()> {
    write(line, MESSAGE, &serde_json::to_vec(message)?)
}

/// Reads the next frame.
pub fn read<M: DeserializeOwned>(mut line: impl Read) -> io::Result<Frame<M>> {
    let mut head = [0; 5];
    line.read_exact(&mut head)?;
    let [kind, len @ ..] = head;
    let len = u32::from_be_bytes(len) as usize;
    if len > FRAME_BYTES {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "a frame is too long"));
    }
    let mut payload = vec![0; len];
    line.read_exact(&mut payload)?;
    Ok(if kind == BYTES { Frame::Bytes(payload) } else { Frame::Message(serde_json::from_slice(&payload)?) })
}
