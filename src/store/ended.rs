//! `ended/NAME.json`: what a session leaves, so that it can be read until its name is used again.

use std::fs;
use std::io::{self, ErrorKind};

use serde::{Deserialize, Serialize};

use super::{Home, Snapshot};
use crate::model::{CommandInfo, Error, Info, Message, Name, Result};
use crate::sys;
use crate::sys::process::Identity;

/// The version of this file's format. Fields may be added without raising it.
const FORMAT: u32 = 1;

/// An ended session.
#[derive(Debug, Serialize, Deserialize)]
pub struct Ended {
    format: u32,
    pub info: Info,
    #[serde(default)]
    pub commands: Vec<CommandInfo>,
    /// The processes that a spawned session's program has left running.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<Identity>,
    /// The person's messages, which agents may have yet to get.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message>,
    /// Its status, last screen and log, and the lines that the log lacks.
    #[serde(flatten)]
    pub snapshot: Snapshot,
}

impl Ended {
    pub fn new(info: Info, commands: Vec<CommandInfo>, left: Vec<Identity>, snapshot: Snapshot) -> Self {
        Self { format: FORMAT, info, commands, left, messages: Vec::new(), snapshot }
    }

    pub fn with_messages(self, messages: Vec<Message>) -> Self {
        Self { messages, ..self }
    }

    /// Writes the file, whole or not at all.
    pub fn save(&self, home: &Home) -> io::Result<()> {
        sys::fs::replace_private(&home.ended(&self.info.name), &serde_json::to_vec(self)?)
    }

    pub fn load(home: &Home, name: &Name) -> Result<Option<Self>> {
        let path = home.ended(name);
        let loaded = fs::read(&path).and_then(|bytes| {
            super::format::check_format(&bytes, FORMAT)?;
            Ok(serde_json::from_slice::<Self>(&bytes)?)
        });
        match loaded {
            Ok(mut ended) => {
                if let Some(log) = &mut ended.snapshot.log {
                    log.move_to(&home.logs());
                }
                Ok(Some(ended))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::failed(
                format_args!("read {}", path.display()),
                format_args!("{error}; the session's log, if it had one, is in {}", home.logs().display()),
            )),
        }
    }

    /// Forgets the last session that had `name`. Its log stays.
    pub fn forget(home: &Home, name: &Name) {
        let _ = fs::remove_file(home.ended(name));
    }
}
