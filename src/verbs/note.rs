//! The notes on a result's last line. Those that other code must tell apart are values until they are shown.

use std::fmt::{self, Write};
use std::time::Duration;

use serde::{Serialize, Serializer};

use crate::model::{LineNo, Name, Span};

/// How much of the terminal's text one note quotes.
const QUOTED_BYTES: usize = 80;

/// One note.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Note {
    /// The user, machine and folder where the next command will run.
    Now(String),
    /// The prompt that is back.
    Prompt(String),
    /// The lines that the text is, and for a page how many there are in all.
    Lines(Span, Option<u64>),
    /// The same, where the text skips lines that the reader has.
    Apart(Vec<Span>),
    CameBefore(u64),
    Continued(LineNo),
    /// The lines that replace ones that the reader had, unless all do.
    Redrawn(Option<Vec<Span>>),
    /// The middle of a flood, with its size in bytes if that is known.
    LeftOut(Option<u64>),
    /// The middle of a screen that is too large.
    RowsLeftOut,
    Started(Name),
    Joinable(Name),
    /// The other sessions that run the same command in the same folder.
    Twins(Vec<String>),
    /// How long the call waits, which is less than it asked, and why.
    Cut(Duration, &'static str),
    /// The session is not the one that last had its name.
    Renewed,
    Text(String),
}

impl Note {
    /// Whether it differs from session to session, and says nothing of the outcome.
    pub fn is_of_the_session(&self) -> bool {
        !matches!(self, Self::LeftOut(_) | Self::RowsLeftOut | Self::Renewed | Self::Text(_))
    }

    /// Whether it says that the call waits less than it asked.
    pub fn is_of_the_wait(&self) -> bool {
        matches!(self, Self::Cut(..))
    }

    /// Whether it says that the text has lost its middle.
    pub fn is_of_a_cut(&self) -> bool {
        matches!(self, Self::LeftOut(_) | Self::RowsLeftOut)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Now(login) => write!(f, "now {}", bare_or_quoted(login)),
            Self::Prompt(prompt) => f.write_str(&quote(prompt)),
            Self::Lines(lines, None) => write!(f, "lines {lines}"),
            Self::Lines(lines, Some(total)) => write!(f, "lines {lines} of {total}"),
            Self::CameBefore(count) => write!(f, "{count} came before"),
            Self::Apart(spans) => write!(f, "{}, since you have those between", named(spans)),
            Self::Continued(line) => write!(f, "the text starts with the rest of line {line}"),
            Self::Redrawn(None) => f.write_str("redrawn since your last look"),
            Self::Redrawn(Some(spans)) => write!(f, "{} redrawn since your last look", named(spans)),
            Self::LeftOut(Some(bytes)) => write!(f, "{bytes} bytes left out, use from_line or grep"),
            Self::LeftOut(None) => f.write_str("some left out, use from_line or grep"),
            Self::RowsLeftOut => f.write_str("the lines left out are rows of this screen"),
            Self::Started(name) => write!(f, "session {name}"),
            Self::Joinable(name) => write!(f, "the person can join with pairtty attach {name}"),
            Self::Twins(names) => write!(f, "the same command is running in this folder as {}", names.join(", ")),
            Self::Cut(wait, why) => write!(f, "the wait was cut to {} ms{why}", wait.as_millis()),
            Self::Renewed => f.write_str("this is a new session of that name"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

impl Serialize for Note {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl From<String> for Note {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Note {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

/// As in `line 4`, and `lines 1-3, 5 and 7`.
pub fn named(spans: &[Span]) -> String {
    let numbers = |span: &Span| if span.first == span.last { span.first.to_string() } else { span.to_string() };
    match spans {
        [] => "no lines".into(),
        [span] if span.first == span.last => format!("line {}", span.first),
        [span] => format!("lines {span}"),
        [others @ .., last] => {
            format!("lines {} and {}", others.iter().map(numbers).collect::<Vec<_>>().join(", "), numbers(last))
        }
    }
}

/// Whether it could end a line, or turn the text around it and so hide where a quotation ends.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text from the terminal as it is, if that is safe in a note.
fn bare_or_quoted(text: &str) -> String {
    if text.contains(|c| is_unsafe(c) || ";[]\"".contains(c)) { quote(text) } else { text.into() }
}

/// Quotes the terminal's text as a JSON string. It can't end that string, and so neither the note nor the line.
pub fn quote(text: &str) -> String {
    quote_up_to(text, QUOTED_BYTES)
}

pub fn quote_up_to(text: &str, bytes: usize) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        if out.len() > bytes {
            out.push('…');
            break;
        }
        let _ = match c {
            '"' | '\\' => write!(out, "\\{c}"),
            _ if is_unsafe(c) => write!(out, "\\u{:04x}", u32::from(c)),
            _ => out.write_char(c),
        };
    }
    out + "\""
}

#[cfg(test)]
mod tests {
    #[test]
    fn quoted_text_cannot_end_a_note_and_reads_back_as_json() {
        let text = "a\"; b]\n[exit 0]\u{202e}\\";
        let quoted = super::quote(text);
        assert_eq!(quoted, r#""a\"; b]\u000a[exit 0]\u202e\\""#);
        assert_eq!(serde_json::from_str::<String>(&quoted).unwrap(), text);
    }
}
