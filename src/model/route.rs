//! The way to where a session is, and what a session beside it follows.

use serde::{Deserialize, Serialize};

use super::{Mode, Name};

/// One connection on the way.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hop {
    /// What stands before the program, such as `sudo -u ops`.
    pub lead: Vec<String>,
    /// The program and its arguments, without the command for the far side.
    pub words: Vec<String>,
    pub is_ssh: bool,
    pub uses_sudo: bool,
    /// The command for the far side.
    pub rest: Vec<String>,
    /// Where it was started, if that is known.
    pub folder: Option<String>,
}

/// The local process that makes the first hop.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Connection {
    pub pid: u32,
    pub ppid: u32,
    /// Whether it has the tty in raw mode, as it does for as long as its login lasts.
    pub is_raw: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Route {
    /// None for a session on this machine.
    pub connection: Option<Connection>,
    pub hops: Vec<Hop>,
    /// Absolute, or from `~` or `~USER`.
    pub folder: Option<String>,
    /// The name that the machine must turn out to have.
    pub host: Option<String>,
    /// The program, such as sudo, by which the session has become another user there.
    pub switched_by: Option<String>,
}

/// What a session says to the one that it is beside.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Companion {
    pub name: Name,
    pub connection: Option<Connection>,
    pub announcement: Option<Announcement>,
    /// Has the answer wait until the mode is another.
    pub known: Option<Mode>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Announcement {
    Opened { reader: String },
    WantsPassword,
}

/// The answer to that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lead {
    pub mode: Mode,
    /// The sessions whose rules hold, with the one that is beside no other last.
    pub rules: Vec<Name>,
    pub agent_passwords: bool,
    /// The names of the other machine that it is on, and whether the person has chosen its mode there.
    pub machine: Option<Vec<String>>,
    pub is_persons: bool,
}
