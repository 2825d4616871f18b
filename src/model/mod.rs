//! Plain data that every other module shares. It knows no OS, runtime or clock.
//!
//! Types that derive `Serialize` cross the socket or are stored. A field that `docs/api.md` shows or that a stored
//! file has keeps its name. A change to any other raises `wire::REVISION`.

mod address;
mod command;
mod encoding;
mod error;
mod file;
mod history;
mod input;
mod key;
pub mod limits;
mod line;
mod menu;
mod message;
mod name;
mod news;
mod overview;
mod process;
mod reading;
mod route;
mod serial;
mod session;
mod style;
mod text;
pub mod timers;
mod whereabouts;

pub use address::Address;
pub use command::{
    CommandInfo, Facts, Follow, Followed, Halt, Login, Need, Open, Outcome, Own, Report, ResultWanted, Run, Started,
    Treat, Want,
};
pub use encoding::Encoding;
pub use error::{Code, Error, Result};
pub use file::{
    FileAnswer, FileCall, FileDone, FileOp, FileState, Modem, NO_LAST_NEWLINE, Page, Progress, Stamp, size_in_words,
};
pub use history::{Cursor, History, HistoryEntry, MatchedLine, PastSession, Query};
pub use input::{Arm, Armed, Caret, Discipline, Done, Echo, Fleet, Input, Intent, Pane, Stroke, Typed, Who};
pub use key::{Click, Key, KeyCode, Modifiers};
pub use line::{Given, LineNo, Mark, Position, Span};
pub use menu::{Certainty, Menu, MenuKind};
pub use message::{Extent, Inbox, Listen, Message, MessageCursor, Talk, Talked};
pub use name::{CurrentName, Name, SSH_VALUE_OPTIONS, is_id, short_name};
pub use news::{News, NewsEvent};
pub use overview::{Asked, Overview, Standing, Timed, Verdict};
pub use process::{Foreground, Process, Signalled, Waiting, is_connection, is_relay};
pub use reading::{Excerpt, Filter, Found, LeftOut, Read, Resume, Scope, Select, Until, Wait, Waited};
pub use route::{Announcement, Companion, Connection, Hop, Lead, Route};
pub use serial::{Device, Flow, LineAct, Newline, Parity, Pin, Protocol, Serial};
pub use session::{Closed, End, Highlight, Info, Mode, Screen, Size, State, Status};
pub use style::{Attribute, Colour, Style, Styled};
pub use text::{MASK_OPENING, is_secret, shortened, stable_hash, visible};
pub use whereabouts::{Place, Recipient, Ties, Whereabouts};
