//! The calls that read, edit and copy a file through a terminal, and what comes of them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Error, Intent, Ties, Whereabouts};

/// The note that says that a result's last newline isn't the file's.
pub const NO_LAST_NEWLINE: &str = "no newline at the end";

/// One call to a file tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileCall {
    pub reader: String,
    /// Where the terminal's shell is.
    pub path: String,
    pub sudo: bool,
    pub op: FileOp,
    /// What carries a copy, unless the shell does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modem: Option<Modem>,
    /// The files as this reader last saw them.
    pub known: Vec<Stamp>,
    pub ties: Ties,
    pub intent: Intent,
    pub timeout_ms: u64,
}

/// What is done with the file. A `local` path is absolute, and on the host's machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileOp {
    Read(Page),
    Replace {
        old: String,
        new: String,
    },
    Write {
        content: String,
    },
    /// Of the session's edit with this number, or else of the file's last.
    Undo {
        number: Option<u64>,
    },
    Put {
        local: String,
        overwrite: bool,
    },
    Get {
        local: String,
        overwrite: bool,
    },
}

impl FileOp {
    /// Whether it names a file on the host's machine.
    pub fn is_copy(&self) -> bool {
        matches!(self, Self::Put { .. } | Self::Get { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Modem {
    Xmodem,
    Ymodem,
    Zmodem,
}

impl fmt::Display for Modem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["xmodem", "ymodem", "zmodem"][*self as usize])
    }
}

/// Which of a file's lines are wanted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page {
    pub from_line: u64,
    pub to_line: Option<u64>,
    pub grep: Option<String>,
    pub max_bytes: usize,
}

/// A file as a reader has seen it: short hashes of its machine and path, and of its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub file: u64,
    pub contents: u64,
}

/// The answer to a [`FileCall`], which goes on as `job` until it is done or has failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileAnswer {
    pub job: u64,
    /// What it is, as in "edit /etc/hosts".
    pub label: String,
    pub state: FileState,
    /// Where the next command will run, once it has typed anything and has ended.
    pub here: Option<Whereabouts>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileState {
    Running(Progress),
    /// The person has yet to approve it, and this is how that stands.
    Asking(String),
    /// sudo wants a password, which agents may or may not type.
    Password {
        is_agents: bool,
    },
    Done(FileDone),
    Failed(Error),
}

impl FileState {
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Done(_) | Self::Failed(_))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileDone {
    /// Masked, and otherwise as the file has it.
    pub text: String,
    pub notes: Vec<String>,
    pub stamp: Option<Stamp>,
}

/// How many bytes of a file have passed. The total is 0 while it isn't known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (100 * self.done).checked_div(self.total) {
            Some(percent) => write!(f, "{}% of {}", percent.min(100), size_in_words(self.total)),
            None => f.write_str("starting"),
        }
    }
}

/// A size, as in `512 bytes` or `19.1 MiB`.
pub fn size_in_words(bytes: u64) -> String {
    match [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|(bits, _)| bytes >> bits > 0) {
        Some((bits, unit)) => format!("{:.1} {unit}", bytes as f64 / f64::from(1 << bits)).replace(".0 ", " "),
        None if bytes == 1 => "1 byte".into(),
        None => format!("{bytes} bytes"),
    }
}
