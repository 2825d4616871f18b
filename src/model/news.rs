//! What `pairtty events` prints.

use serde::{Deserialize, Serialize};

use super::{CommandInfo, LineNo, Name};

/// Something that an idle agent should be woken for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct News {
    #[serde(flatten)]
    pub event: NewsEvent,
    pub session: Name,
    /// RFC 3339, in UTC.
    pub time: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum NewsEvent {
    /// From a host, it has no content: the listener asks the session for that, so no other process can supply it.
    Message {
        id: u64,
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        last_command: Option<CommandInfo>,
    },
    /// A run has ended that no call was waiting for.
    Exit { agent: String, command: String, exit_code: Option<i32> },
    /// The session has ended.
    Ended { exit_code: Option<i32> },
    /// `count` lines have matched its `watch`, of which this is the first.
    Match { line: LineNo, text: String, count: u64 },
}
