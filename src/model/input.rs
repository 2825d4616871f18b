//! What an agent asks to type, and what came of it.

use serde::{Deserialize, Serialize};

use super::{Click, Closed, Error, Key, LineNo, Name, Position, Signalled, Size, Started, Ties, Whereabouts};

/// An agent's input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Text {
        text: String,
        #[serde(default)]
        enter: bool,
        /// Whether it is typed key by key even where it would be pasted.
        #[serde(default)]
        verbatim: bool,
        /// Whether it is pasted even to a full-screen program.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        paste: bool,
    },
    Keys(Vec<Key>),
    /// A click, and then turns of the wheel in the same place.
    Click {
        at: Click,
        #[serde(default)]
        wheel: Vec<Key>,
    },
}

impl Input {
    /// Text that is typed key by key.
    pub fn verbatim(text: &str) -> Self {
        Self::Text { text: text.into(), enter: false, verbatim: true, paste: false }
    }
}

/// What a request for approval says of the call that has led to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Intent {
    /// The agent's own words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fleet: Option<Fleet>,
    /// When the agent made the call, which may then have waited behind others: microseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made_us: Option<i64>,
}

/// One call to several sessions, whose requests have one answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fleet {
    pub id: u64,
    pub count: usize,
    /// The first of their names.
    pub sessions: Vec<String>,
    /// For `spawn`: the command, before each session's name is put in.
    pub command: Option<String>,
}

impl Fleet {
    /// `command`, for the new session `name`. A name has nothing that a shell would read, and `${name}` stays a variable.
    pub fn filled(command: &str, name: &Name) -> String {
        command.split("${name}").map(|part| part.replace("{name}", name.as_str())).collect::<Vec<_>>().join("${name}")
    }
}

/// Input that is to be typed once a later line has `after`, if one does within `timeout_ms`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arm {
    pub input: Input,
    pub after: String,
    pub timeout_ms: u64,
    /// How long the call waits for approval, if less than that.
    pub approval_ms: Option<u64>,
    #[serde(default)]
    pub reader: String,
    #[serde(flatten)]
    pub ties: Ties,
    #[serde(flatten)]
    pub intent: Intent,
}

/// What has become of such input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Armed {
    pub after: String,
    pub matched: bool,
    pub refused: Option<Error>,
}

/// The flags of a local tty that decide what happens to typed bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Discipline {
    /// In line mode, the most bytes that the kernel keeps of one line. None in raw mode.
    pub line_limit: Option<usize>,
    /// Whether the kernel echoes.
    pub echo: bool,
    /// Whether Ctrl-C is a signal. ssh and other relays turn that off.
    pub signals: bool,
    /// The byte that means end of input.
    pub eof: u8,
}

impl Discipline {
    /// Whether the kernel gathers whole lines, so that no line editor is reading.
    pub fn is_line_mode(self) -> bool {
        self.line_limit.is_some()
    }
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
    /// Whether it was waited for in vain. The input may then be a password.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_overdue: bool,
}

/// The outcome of typing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// The reader's commands up to this one say nothing about this input, so their ends end no wait.
    pub earlier: u64,
    /// Whether it interrupted a command while the person had typed ahead, which the tty then drops.
    pub dropped_draft: bool,
    /// Whether a serial line echoed none of it, so that it isn't known to have arrived whole.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unechoed: bool,
    /// Whether the rest was held back, since what had been typed had ended the program or answered its question.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outrun: bool,
    /// Whether the audit can't be written.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unaudited: bool,
    /// What it went to.
    pub here: Option<Whereabouts>,
}

/// What came of an agent's act.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Done {
    Input(Typed),
    Run(Started),
    Resize(Size),
    Signal(Signalled),
    Close(Closed),
    Clear,
    Armed,
    /// The session's program was started.
    Start,
    /// There was no such act to wait for.
    Nothing,
}

/// Who types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Who {
    Person,
    /// A reader, by the name that it goes by.
    Agent(String),
}

impl Who {
    /// What the person knows it as: a reader's name, up to a `/` or a `#`.
    pub fn label(&self) -> String {
        let Self::Agent(reader) = self else { return "the person".into() };
        let label = reader.split(['/', '#']).next().filter(|label| !label.is_empty()).unwrap_or("an agent");
        label.chars().take(40).map(|c| if c.is_ascii_alphanumeric() || " ._-".contains(c) { c } else { '_' }).collect()
    }

    /// What the history calls it. No agent is called `person` there.
    pub fn in_history(&self) -> String {
        match (self, self.label()) {
            (Self::Person, _) => "person".into(),
            (_, label) if label.to_lowercase().contains("person") => format!("agent {label}"),
            (_, label) => label,
        }
    }

    /// Whether a line that one began is the other's to finish. Readers whose names agree up to a `/` are
    /// one party, as the calls of a script are.
    pub fn is_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Agent(one), Self::Agent(other)) => one.split('/').next() == other.split('/').next(),
            _ => self == other,
        }
    }
}

/// What a key, or a run of them, does to a line that is being typed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stroke {
    Text(Vec<u8>),
    Enter,
    Interrupt,
    Suspend,
    EndOfInput,
    Erase,
    EraseWord,
    EraseAll,
    /// Anything whose effect only the screen can tell: an arrow, Tab, Escape.
    Other,
}

/// The part of a multiplexer's screen that has the cursor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pane {
    /// Its first row and column.
    pub corner: (usize, usize),
    pub width: usize,
    /// Whether its rows below the cursor's are empty.
    pub is_clear_below: bool,
    pub top_row: String,
}

/// The line on which the cursor stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Caret {
    /// In a full-screen program, the row on which that line starts.
    pub line: LineNo,
    /// Its text up to the cursor, blanks included, and from there on.
    pub before: String,
    pub after: String,
    /// The cells that are left of the cursor's row.
    pub room: usize,
    pub full_screen: bool,
    /// Whether a program draws on the main screen as on a full one, as top does, and vim on a vt100.
    pub in_place: bool,
}

impl Caret {
    /// Whether nothing follows the cursor but a prompt at the right edge.
    pub fn ends_line(&self) -> bool {
        self.after.is_empty() || self.after.starts_with("   ")
    }

    /// This caret, which was on the line of `from`, now that that has been hidden and become `to`.
    pub fn follow_hiding(&mut self, from: &Self, to: &Self) {
        if self.line == from.line {
            let typed = from.before.chars().count().saturating_sub(self.before.chars().count());
            *self = Self { before: " ".repeat(to.before.len().saturating_sub(typed)), ..to.clone() };
        }
    }

    pub fn is_blank(&self) -> bool {
        self.before.trim().is_empty()
    }
}
