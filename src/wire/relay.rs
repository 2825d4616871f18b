//! What passes over ssh between a client and `pairtty relay`: JSON, one message a line. The relay speaks first, with
//! [`Hello`]. Any number of calls can be under way, and the end of its input cancels them all.

use std::io::{self, BufRead, Read};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::rpc::Request;
use crate::model::{Intent, Mode, Name, Query, Result};

/// The command that is the relay.
pub const COMMAND: &str = "relay";

const MESSAGE_BYTES: u64 = 32 << 20;

#[derive(Serialize, Deserialize)]
pub struct Hello {
    /// Its revision.
    pub pairtty_relay: u64,
    /// Its release.
    pub version: String,
}

/// A call, with the type of its result.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    /// Gives null.
    Ping,
    /// Drops the call that has the same id. It has no answer.
    Cancel,
    /// Gives what `Client::list` does.
    List,
    /// Gives the names of the live sessions.
    Names,
    /// Gives `History`.
    History(Query),
    /// Gives the sessions that have ended, as `Client::past_sessions` does.
    Past { like: String, most: usize },
    /// Gives the session's own name, and its id.
    Open(Name),
    /// Gives what the session with that id does, be it live or ended. `sent_us` is by the clock of the call's `made_us`.
    Call { name: Name, id: String, request: Box<Request>, sent_us: i64 },
    /// Gives `News`, once there is any.
    News,
    /// Gives `Begun`. The session's mode is no looser than `mode`.
    Spawn { arguments: Map<String, Value>, reader: String, mode: Mode, intent: Intent },
}

impl Ask {
    pub fn call(name: &Name, id: &str, request: Request) -> Self {
        let sent_us = jiff::Timestamp::now().as_microsecond();
        Self::Call { name: name.clone(), id: id.into(), request: request.into(), sent_us }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Call<A> {
    pub id: u64,
    pub ask: A,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub id: u64,
    pub outcome: Result<Box<RawValue>>,
    /// For a call to a session: the id of the person's latest message there.
    pub latest_message: u64,
}

pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).unwrap_or_default();
    line.push(b'\n');
    line
}

/// The next whole line. One that was cut off is never taken for a message.
pub fn read_line(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    input.take(MESSAGE_BYTES).read_until(b'\n', &mut line)?;
    if line.ends_with(b"\n") { Ok(line) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
