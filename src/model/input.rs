//! What an agent asks to type, and what came of it.

use serde::{Deserialize, Serialize};

use super::{Error, Key, LineNo, Position};

/// An agent's input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Text { text: String, enter: bool },
    Keys(Vec<Key>),
}

/// The flags of a local tty that decide what happens to typed bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Discipline {
    /// In line mode, the most bytes that the kernel keeps of one line. None in raw mode.
    pub line_limit: Option<usize>,
    /// Whether the kernel echoes.
    pub echo: bool,
    /// The byte that means end of input.
    pub eof: u8,
}

/// What is needed to tell an input's echo from output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Echo {
    /// The start of each typed line, without white space, which shells redraw as they like.
    pub lines: Vec<String>,
    /// Whether the input ended with Enter.
    pub enter: bool,
    /// Whether the kernel is known to echo it.
    pub certain: bool,
    /// Whether it was typed to a full-screen program; `line` then counts rows.
    pub full_screen: bool,
    /// The line on which the cursor stood.
    pub line: LineNo,
    /// That line up to the cursor: the prompt, as a rule.
    pub before: String,
}

/// The outcome of typing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Typed {
    /// The transcript just before the first byte was written.
    pub at: Position,
    /// None when nothing is echoed.
    pub echo: Option<Echo>,
    /// Bytes that the terminal took, of `total`.
    pub taken: usize,
    pub total: usize,
    /// Why the gate stopped it half-way, if it did.
    pub stopped: Option<Error>,
}
