//! What the library's calls give.

use std::fmt;

use serde_json::Value;

use crate::{model, verbs};

/// Why a call was refused or failed. It is shown as `CODE: what happened, and what to do next`.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(super) model::Error);

impl Error {
    /// The stable code, such as `no_session`, `denied` or `not_ready`.
    pub fn code(&self) -> String {
        self.0.code.to_string()
    }

    /// What happened, and what to do next.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

/// Why a call returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Done; nothing was waited for.
    Ok,
    /// The pattern was found.
    Matched,
    /// Output has paused, which never means finished.
    Idle,
    /// A wait's time ran out.
    Timeout,
    /// The shell reported the command's exit code.
    Exit,
    /// The prompt is back, and no exit code is known.
    Prompt,
    /// A run's time ran out, and the command goes on.
    Running,
    /// The command wants input. The first note says what kind.
    NeedsInput,
    /// The command was incomplete, and was cancelled.
    SyntaxError,
    /// The job was stopped.
    Suspended,
    /// The session's own program has ended.
    Ended,
    /// Of several sessions, not all went well. The text says how each did.
    Partial,
    /// The person has written. [`Reply::messages`] has their words.
    Message,
}

/// The result of a call. It is shown as an agent would read it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reply {
    /// The terminal's text, without its last newline.
    pub text: String,
    /// Why the call returned.
    pub status: Status,
    /// The command's with [`Status::Exit`], and the session's with [`Status::Ended`].
    pub exit_code: Option<i32>,
    /// What else there is to know. The wording may change.
    pub notes: Vec<String>,
    /// The picture that `screen` gives with `image`.
    pub png: Option<Vec<u8>>,
    /// What the person has written since the last reply, oldest first.
    pub messages: Vec<String>,
    whole: String,
}

impl Reply {
    pub(super) fn of(answer: verbs::Answer) -> Result<Self, Error> {
        let (whole, reply) = (answer.text(), answer.outcome.map_err(Error)?);
        let png = reply.png().map(Vec::from);
        let messages = answer.messages.into_iter().map(|received| received.message.text).collect();
        let verbs::Reply::Text { mut text, status, notes, .. } = reply else {
            return Ok(Self {
                text: whole.clone(),
                status: Status::Ok,
                exit_code: None,
                notes: Vec::new(),
                png,
                messages,
                whole,
            });
        };
        text.pop();
        let exit_code = status.exit_code();
        let status = match status {
            verbs::Status::Ok => Status::Ok,
            verbs::Status::Matched => Status::Matched,
            verbs::Status::Idle => Status::Idle,
            verbs::Status::Timeout => Status::Timeout,
            verbs::Status::Exit(_) => Status::Exit,
            verbs::Status::Prompt | verbs::Status::CutOff => Status::Prompt,
            verbs::Status::Running => Status::Running,
            verbs::Status::NeedsInput => Status::NeedsInput,
            verbs::Status::SyntaxError => Status::SyntaxError,
            verbs::Status::Suspended => Status::Suspended,
            verbs::Status::Ended(_) => Status::Ended,
            verbs::Status::Partial { .. } => Status::Partial,
            verbs::Status::Message => Status::Message,
        };
        Ok(Self {
            text,
            status,
            exit_code,
            notes: notes.iter().map(ToString::to_string).collect(),
            png,
            messages,
            whole,
        })
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.whole)
    }
}

/// What is known of a session.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SessionInfo {
    /// Its name.
    pub name: String,
    /// What it runs.
    pub command: Vec<String>,
    /// That program's process. None if its host doesn't answer.
    pub pid: Option<u32>,
    /// What it is doing, such as `prompt`, `running`, `full-screen` or `ended`.
    pub state: String,
    /// What the person lets agents do, such as `allow` or `deny`.
    pub mode: String,
    /// Whether a person's terminal shows it.
    pub attached: bool,
    /// Its program's status, once that has ended.
    pub exit_code: Option<i32>,
    json: Value,
}

impl SessionInfo {
    pub(super) fn of(json: Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Self {
            name: text(&json["name"]),
            command: json["command"].as_array().into_iter().flatten().map(text).collect(),
            pid: json["pid"].as_u64().and_then(|pid| pid.try_into().ok()),
            state: text(&json["state"]),
            mode: text(&json["mode"]),
            attached: json["attached"] == true,
            exit_code: json["exit_code"].as_i64().and_then(|code| code.try_into().ok()),
            json,
        }
    }

    /// Every field that the `list_sessions` or `status` tool gives, as a JSON object.
    pub fn to_json(&self) -> String {
        self.json.to_string()
    }
}
