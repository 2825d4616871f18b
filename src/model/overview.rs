//! What the person's page shows of a session.

use serde::{Deserialize, Serialize};

use super::{CommandInfo, Info, Message, Mode, Size};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Overview {
    pub info: Info,
    pub size: Size,
    pub request: Option<Asked>,
    /// The latest, oldest first, if they were asked for.
    pub commands: Vec<Timed>,
    /// Whether the person's commands would not be among them.
    pub untracked: bool,
    /// The conversation, oldest first. Without the commands, it has only the latest message.
    pub messages: Vec<Message>,
}

/// A request that waits for the person's answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Asked {
    pub id: u64,
    /// The same wherever it is shown, and in all sessions of a fleet.
    pub key: String,
    /// Its session, if that is another machine's.
    pub session: Option<String>,
    pub who: String,
    /// Completes "asks to".
    pub verb: String,
    /// Exactly what would be typed, with what can't be seen spelt out.
    pub lines: Vec<String>,
    /// Whether those are a file's name instead, and then a unified diff.
    pub is_diff: bool,
    /// Where it would be typed, why it is asked about, and the agent's own words, each with its label.
    pub facts: Vec<(String, String)>,
    /// What commands like it are, if those can be allowed.
    pub alike: Option<String>,
}

/// The person's answer to the request `id`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub id: u64,
    pub approved: bool,
    /// Whether commands like it are approved too, for the rest of the session.
    #[serde(default)]
    pub alike: bool,
    /// For the agent, if it is declined.
    #[serde(default)]
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timed {
    #[serde(flatten)]
    pub command: CommandInfo,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
}

/// What one of the person's sessions tells another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Standing {
    /// Whether a request would be seen there.
    pub is_attended: bool,
    /// Its mode, if it is on the machine that was asked about.
    pub mode_there: Option<Mode>,
}
