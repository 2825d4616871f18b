//! What is known of a session as a whole.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::limits::{MAX_COLS, MAX_ROWS, MIN_SIDE};
use super::{Code, CommandInfo, Error, Name, Process, Result};

/// The size of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
    /// In pixels, for programs that draw images; 0 if unknown.
    #[serde(default)]
    pub width: u16,
    #[serde(default)]
    pub height: u16,
}

impl Size {
    /// The size that programs assume when there is no window to ask.
    pub const FALLBACK: Self = Self::new(80, 24);

    /// The size of a session that has no window.
    pub const SPAWNED: Self = Self::new(120, 40);

    pub const fn new(cols: u16, rows: u16) -> Self {
        Self { cols, rows, width: 0, height: 0 }
    }

    /// This size with the sides that are given, if those are within the limits.
    pub fn with(self, cols: Option<u64>, rows: Option<u64>) -> Result<Self> {
        let side = |name: &str, given: Option<u64>, old: u16, most: u16| match given {
            None => Ok(old),
            Some(side) if (MIN_SIDE.into()..=most.into()).contains(&side) => Ok(side as u16),
            Some(side) => Err(Error::new(
                if side > most.into() { Code::TooLarge } else { Code::BadArgument },
                format!("{name} is {side}; give from {MIN_SIDE} to {most}"),
            )),
        };
        Ok(Self::new(side("cols", cols, self.cols, MAX_COLS)?, side("rows", rows, self.rows, MAX_ROWS)?))
    }

    /// The nearest size that the emulator can have.
    pub fn clamped(self) -> Self {
        Self::new(self.cols.clamp(MIN_SIDE, MAX_COLS), self.rows.clamp(MIN_SIDE, MAX_ROWS))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.cols, self.rows)
    }
}

/// What the person lets agents do, from the loosest to the tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Read and type.
    Allow,
    /// Read, and type all but what destroys, which the person approves.
    Guard,
    /// Read, and type what only looks. The person approves the rest.
    Review,
    /// Read, and type what the person approves.
    Ask,
    /// Read only.
    Deny,
    /// Nothing.
    Private,
}

impl Mode {
    pub const ALL: [Self; 6] = [Self::Allow, Self::Guard, Self::Review, Self::Ask, Self::Deny, Self::Private];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mode| name.eq_ignore_ascii_case(&mode.to_string()))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What the session's program is doing, as far as can be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Prompt,
    /// The person has an unfinished line.
    PersonTyping,
    Running,
    Password,
    Question,
    Pager,
    #[serde(rename = "full-screen")]
    FullScreen,
    /// The person has stopped the session's own program.
    Suspended,
    /// Its device or its connection has gone, and may come back.
    Unreachable,
    Ended,
    Unknown,
}

/// How a session ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct End {
    /// The program's status, 128+N for a signal. None if it outlived the hang-up, or wasn't ours to see.
    pub exit_code: Option<i32>,
}

/// One session, as `list_sessions` shows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Info {
    pub name: Name,
    /// Tells this session from an earlier or later one of the same name.
    pub id: String,
    pub command: Vec<String>,
    pub pid: u32,
    /// RFC 3339, in UTC.
    pub started_at: String,
    pub agent_input: bool,
    pub mode: Mode,
    /// The kind of link.
    pub kind: String,
    pub state: State,
    pub attached: bool,
    pub title: String,
    pub last_line: String,
    /// Whether an agent started it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spawned: bool,
    /// Where the person knows a pane to be, in a listing that offers the panes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// The session that its terminal is showing, and that agents use in its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inner: Option<Name>,
    /// Only in the answer to `info`, and not while it is private.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extent: Option<super::Extent>,
}

impl Info {
    /// Of a terminal that is offered and has no host yet.
    pub fn unhosted(name: Name, kind: &str, pid: u32, mode: Mode) -> Self {
        Self {
            name,
            id: String::new(),
            command: Vec::new(),
            pid,
            started_at: String::new(),
            agent_input: mode <= Mode::Ask,
            mode,
            kind: kind.into(),
            state: State::Unknown,
            attached: false,
            title: String::new(),
            last_line: String::new(),
            spawned: false,
            place: None,
            inner: None,
            extent: None,
        }
    }
}

/// What `status` adds to a session's [`Info`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub info: Info,
    pub end: Option<End>,
    pub size: Size,
    pub cwd: Option<String>,
    pub processes: Vec<Process>,
    /// How many more there are.
    pub left_out: usize,
    /// The program beyond which processes can't be seen.
    pub relay: Option<String>,
    /// The latest, oldest first.
    pub commands: Vec<CommandInfo>,
    /// Why commands that are typed now would not be among them.
    pub untracked: Option<String>,
    /// The profiles of the prompt that is up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// How many lines a window has whose text is copied. `size` is then not the window's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_lines: Option<u64>,
    /// What an input would go to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub here: Option<super::Whereabouts>,
}

/// How a session has ended that was closed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closed {
    #[serde(flatten)]
    pub end: End,
    /// The processes that didn't end when they were asked to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub killed: Vec<u32>,
}

/// Text that stands out from its screen, such as a menu's chosen entry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Highlight {
    /// Counted from 1.
    pub row: u16,
    pub text: String,
}

/// A screen as text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Screen {
    pub size: Size,
    /// Every row, without its trailing blanks.
    pub rows: Vec<String>,
    /// Counted from 1.
    pub cursor_row: u16,
    pub cursor_col: u16,
    pub cursor_hidden: bool,
    pub highlights: Vec<Highlight>,
    pub full_screen: bool,
    /// Whether `rows` are just a window's last lines, and its size and cursor are unknown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sketch: bool,
}

impl Screen {
    pub fn blank(size: Size) -> Self {
        Self {
            size,
            rows: Vec::new(),
            cursor_row: 1,
            cursor_col: 1,
            cursor_hidden: false,
            highlights: Vec::new(),
            full_screen: false,
            sketch: false,
        }
    }
}
