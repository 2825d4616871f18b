//! Requests to wait and to read, and their answers.

use serde::{Deserialize, Serialize};

use super::{
    Armed, Echo, End, Given, Highlight, LineNo, Menu, Own, Position, Report, Screen, Span, State, Styled, Whereabouts,
};

/// The text that ends a wait.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    /// A line that has this, as a regular expression or as plain text.
    Pattern(String),
    /// A line that this regular expression matches, which may look ahead and behind as in JavaScript.
    Script(String),
    AnyText,
}

/// The text that a wait covers, besides all that is still to come.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// What has followed an input, typed at this position.
    AfterInput(Position),
    /// What a reader at this position hasn't read.
    Unread(Position),
    /// The last lines.
    Tail(u64),
    Screen,
}

/// A request to wait.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wait {
    pub scope: Scope,
    /// The reader's latest inputs, whose echoes don't count.
    #[serde(default)]
    pub echoes: Vec<Echo>,
    pub until: Option<Until>,
    pub idle_ms: Option<u64>,
    pub timeout_ms: u64,
    pub own: Option<Own>,
}

/// The line that ended a wait.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    /// None for a row of a full-screen program.
    pub line: Option<LineNo>,
    /// The line from a little before the match.
    pub text: String,
    /// Whether it was there before the wait began.
    pub old: bool,
}

/// Why a wait returned. With no match, no report, no idleness and no end, its time ran out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Waited {
    pub found: Option<Found>,
    /// The reader's own command has ended or needs input.
    pub report: Option<Report>,
    pub idle: bool,
    /// Whether output went on while it was idle, but changed no text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redrawing: bool,
    pub end: Option<End>,
    /// Lines that could not be searched.
    pub unsearched: Option<Span>,
}

/// Which lines a read wants.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Select {
    /// What has changed since this position; the screen, while a full-screen program is up.
    Since(Position),
    /// A reader's first read: as `Since`, from the last `tail` lines or from `include` if earlier, and without
    /// those that runs have `given`.
    First {
        tail: u64,
        include: Option<LineNo>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        given: Vec<Given>,
    },
    /// The last lines.
    Tail(u64),
    /// A page, forward from a byte of a line.
    Range { from: Resume, to: Option<LineNo> },
}

/// Where a page starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resume {
    pub line: LineNo,
    #[serde(default)]
    pub byte: usize,
}

/// Keeps only the lines that match a regular expression, and their neighbours.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Filter {
    pub pattern: String,
    #[serde(default)]
    pub context: u64,
}

/// A request to read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Read {
    pub select: Select,
    pub filter: Option<Filter>,
    /// Text up to this size comes whole.
    pub whole_bytes: usize,
    /// Larger text is cut to this size.
    pub cut_bytes: usize,
    /// And to so many of its last lines, and two fifths as many of its first.
    pub cut_lines: Option<u64>,
    /// How long a search may take.
    pub timeout_ms: u64,
    pub own: Option<Own>,
    /// Whether each line has its time before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub times: bool,
}

impl Read {
    /// A plain read of up to `bytes`.
    pub fn of(select: Select, bytes: usize) -> Self {
        Self {
            select,
            filter: None,
            whole_bytes: bytes,
            cut_bytes: bytes,
            cut_lines: None,
            timeout_ms: 0,
            own: None,
            times: false,
        }
    }
}

/// The middle of a flood.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    /// The lines that are not shown whole.
    pub lines: Span,
    pub bytes: Option<u64>,
}

/// The answer to a read: its text, and all that the reader must know to place it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Excerpt {
    pub text: String,
    /// The lines that the text covers.
    pub lines: Option<Span>,
    /// How many lines the transcript has.
    pub total: u64,
    /// Whether the cursor has left the last of them.
    pub last_is_whole: bool,
    /// The text's first line is only the part that the reader hasn't had.
    pub continued: bool,
    /// Lines that the reader had, and that the text replaces.
    pub rewritten: Option<Span>,
    /// Lines within `lines` that the reader has, and that the text skips.
    pub unchanged: Vec<Span>,
    /// Lines that the reader had, and that are no longer there.
    pub erased: Option<Span>,
    pub left_out: Option<LeftOut>,
    /// Lines that neither memory nor the log holds.
    pub missing: Option<Span>,
    /// How many of the output's last bytes are within an escape sequence that is still open, and so in no line.
    pub withheld: usize,
    /// Whether the text or the screen has U+FFFD in place of bytes that aren't UTF-8.
    pub undecoded: bool,
    /// Whether the audit can't be written.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unaudited: bool,
    /// Where to go on, if a page or a search stopped early.
    pub next: Option<Resume>,
    /// How many lines a search found.
    pub matches: Option<u64>,
    /// How many of the lines that it searched stand for output that was not recorded.
    pub gaps: u64,
    /// The reader's position once it has this.
    pub position: Option<Position>,
    /// Given instead of text while a full-screen program is up.
    pub screen: Option<Screen>,
    /// How each row of that screen looks, if that was asked for and is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub styles: Option<Vec<Vec<Styled>>>,
    /// The menu that is up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub menu: Option<Menu>,
    /// What a program highlights that draws on the main screen as on a full one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub highlights: Vec<Highlight>,
    pub state: Option<State>,
    /// What an input would go to, if the text or the screen shows that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub here: Option<Whereabouts>,
    /// The reader's own command had ended before this text was taken.
    pub report: Option<Report>,
    /// The reader's armed inputs that have been typed or given up since it last read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub armed: Vec<Armed>,
    pub end: Option<End>,
}
