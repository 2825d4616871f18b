//! A request for approval, as the person is shown it.

use serde::{Deserialize, Serialize};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::limits::REASON_CHARS;
use crate::model::{Fleet, Intent, Key, Name, Size, visible};

/// One request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    /// Tells it from others wherever it is shown. Those of one call to a fleet have the same.
    pub key: u64,
    pub who: String,
    /// Completes "asks to".
    pub verb: String,
    /// Exactly what would be typed, with a newline for each Enter.
    pub text: String,
    /// Whether that is a file's name instead, and after that line a unified diff.
    #[serde(default)]
    pub is_diff: bool,
    /// Whether it can be put on the prompt to be edited, and whether it is for a password prompt.
    pub editable: bool,
    pub is_secret: bool,
    /// Its session, if it is shown in another.
    pub session: Option<String>,
    /// Where it would be typed, and why it is asked about. Either is empty if it isn't known.
    pub place: String,
    pub reason: String,
    /// What commands like it are, if those can be allowed.
    pub alike: Option<String>,
    pub intent: Intent,
}

/// `text` in rows of fewer than `columns` cells.
pub(super) fn rows(text: &str, columns: usize) -> Vec<String> {
    let (mut rows, mut row, mut width) = (Vec::new(), String::new(), 0);
    for c in text.chars() {
        let more = c.width().unwrap_or(0);
        if width + more >= columns && width > 0 {
            rows.push(std::mem::take(&mut row));
            width = 0;
        }
        row.push(c);
        width += more;
    }
    rows.push(row);
    rows
}

/// The rows of a file's name and its diff. All rows of a line have that line's colour.
fn diff_rows(text: &str, columns: usize) -> Vec<String> {
    let painted = |(at, line): (usize, &str)| {
        let colour = match line.chars().next() {
            _ if at == 0 => "1",
            Some('+') => "32",
            Some('-') => "31",
            Some('@') => "36",
            _ => "",
        };
        rows(&visible(line), columns).into_iter().map(move |row| format!("\x1b[{colour}m{row}\x1b[m"))
    };
    text.split_terminator('\n').enumerate().flat_map(painted).collect()
}

pub(super) fn bar(text: &str, columns: usize) -> String {
    format!("\x1b[7m{}\x1b[m", rows(text, columns)[0])
}

/// The bytes that paint each row of one `page` of `all`, and whether that is the last. `top` is given its number and their count.
pub(super) fn painted(
    all: Vec<String>,
    page: usize,
    size: Size,
    top: impl Fn(usize, usize) -> String,
    bottom: impl Fn(bool) -> String,
) -> (Vec<String>, bool) {
    let height = usize::from(size.clamped().rows);
    let room = height.saturating_sub(2).max(1);
    let count = all.len().div_ceil(room).max(1);
    let (page, is_last) = (page.min(count - 1), page + 1 >= count);
    let mut shown = vec![top(page + 1, count)];
    shown.truncate(height - 1 - room);
    shown.extend(all.into_iter().skip(page * room).chain(std::iter::repeat(String::new())).take(room));
    shown.push(bottom(is_last));
    (shown.iter().zip(1..).map(|(row, at)| format!("\x1b[{at}H\x1b[m\x1b[2K{row}")).collect(), is_last)
}

impl Request {
    /// The request as the session `name` posts it: with `key`, or else just as the other sessions of its fleet do.
    pub fn keyed(self, name: &Name, key: u64) -> Self {
        let Some(fleet) = &self.intent.fleet else { return Self { key, ..self } };
        let command = fleet.command.clone().filter(|command| Fleet::filled(command, name) == self.text);
        Self { key: fleet.id, editable: false, text: command.unwrap_or(self.text), ..self }
    }

    /// Whether one answer holds for both.
    pub fn is_same(&self, other: &Self) -> bool {
        (self.key, &self.verb, &self.text) == (other.key, &other.verb, &other.text)
    }

    /// The same request, to be shown in another session than `session`.
    pub fn elsewhere(&self, session: &str) -> Self {
        Self { session: Some(session.into()), editable: false, ..self.clone() }
    }

    /// What a desktop notification says of it, in the session `here`.
    pub fn alert(&self, here: &str) -> String {
        format!("pairtty {}: {} asks for your approval", self.session.as_deref().unwrap_or(here), self.who)
    }

    /// Its sessions, if it isn't shown in its own alone, and its place.
    pub fn shown_place(&self) -> String {
        match (&self.intent.fleet, &self.session) {
            (Some(fleet), _) => {
                let more = if fleet.count > fleet.sessions.len() { ", …" } else { "" };
                format!("{} sessions: {}{more}", fleet.count, fleet.sessions.join(", "))
            }
            (None, Some(session)) if self.place.is_empty() => format!("session {session}"),
            (None, Some(session)) => format!("session {session}, {}", self.place),
            (None, None) => self.place.clone(),
        }
    }

    /// What the person is told besides its text, each with its label.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let why = self
            .intent
            .why
            .as_ref()
            .map(|why| format!("\"{}\"", why.trim().chars().take(REASON_CHARS).collect::<String>()));
        let facts = [
            ("where", self.shown_place()),
            ("asked since", self.reason.clone()),
            ("the agent says", why.unwrap_or_default()),
        ];
        facts.into_iter().filter(|(_, fact)| !fact.is_empty()).map(|(label, fact)| (label, visible(&fact))).collect()
    }

    /// The rows of the notice for a terminal so many `columns` wide, and whether the first shows all of its text.
    pub fn notice(&self, columns: u16, prefix: Key) -> (Vec<String>, bool) {
        // A notice has a space at each end, and leaves the last column alone.
        let (who, verb, room) = (visible(&self.who), visible(&self.verb), usize::from(columns).saturating_sub(3));
        // The first row may be the only one, and must not pass for a request of this session's alone.
        let scope = match (&self.intent.fleet, &self.session) {
            (Some(fleet), _) => format!(" in {} sessions", fleet.count),
            (None, Some(session)) => format!(" in {}", visible(session)),
            (None, None) => String::new(),
        };
        let text = visible(&self.text);
        let whole = format!("{who} asks to {verb}{scope}: {text}  [{prefix} y/n]");
        // Terminals differ over the width of what isn't ASCII, and none is wider than two cells.
        let fits = whole.chars().map(|c| if c.is_ascii() { 1 } else { 2 }).sum::<usize>() <= room;
        let start = format!("{who} asks to {verb}{scope} [{prefix} y shows all]: ");
        let first =
            if fits { whole } else { format!("{start}{}…", rows(&text, room.saturating_sub(start.width()))[0]) };
        let facts = self.facts().into_iter().map(|(label, fact)| format!("{label}: {fact}"));
        ([first].into_iter().chain(facts).collect(), fits)
    }

    /// The bytes that paint each row of the view's `page`, and whether that is the last. `reason` is what the person has typed
    /// of theirs, if they are declining.
    pub fn page(&self, page: usize, size: Size, reason: Option<&str>) -> (Vec<String>, bool) {
        let columns = usize::from(size.clamped().cols);
        let mut all: Vec<String> = match self.is_diff {
            true => diff_rows(&self.text, columns),
            false => self.text.split_inclusive('\n').flat_map(|line| rows(&visible(line), columns)).collect(),
        };
        let alike =
            self.alike.iter().map(|alike| ("l allows", format!("{}, for the rest of the session", visible(alike))));
        // In reverse video, which its text can't imitate.
        let facts = self
            .facts()
            .into_iter()
            .chain(alike)
            .flat_map(|(label, fact)| rows(&format!(" {label}: {fact} "), columns));
        all.extend(facts.map(|row| bar(&row, columns)));
        let (who, verb) = (visible(&self.who), visible(&self.verb));
        let top = |page, count| bar(&format!(" {who} asks to {verb}, page {page} of {count}: "), columns);
        let bottom = |is_last| {
            let (alike, edit) =
                (if self.alike.is_some() { ", l alike" } else { "" }, if self.editable { ", e edit" } else { "" });
            let keys = if is_last { format!("y approve, Y always{alike}{edit}") } else { "space more".into() };
            let Some(reason) = reason else {
                return bar(&format!(" {keys}, n decline, w why not, b back, q close "), columns);
            };
            let line = format!(" Enter declines, with the reason: {}", visible(reason));
            bar(rows(&line, columns).last().map_or("", String::as_str), columns)
        };
        painted(all, page, size, top, bottom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::term::Emulator;

    #[test]
    fn every_character_is_shown_on_some_page_and_none_acts_on_the_terminal() {
        let text = format!("a\u{202e}b\u{200b}\x1b[2J\x03\u{9b}\t{}\nend", "漢x".repeat(30));
        let request = Request { who: "w".into(), verb: "type".into(), text, ..Request::default() };
        assert!(!request.notice(80, "ctrl-]".parse().unwrap()).1);
        let (size, mut seen) = (Size::new(20, 5), String::new());
        for page in 0.. {
            let (mut terminal, (rows, is_last)) = (Emulator::new(size), request.page(page, size, None));
            terminal.feed(rows.concat().as_bytes());
            seen += &terminal.screen().rows[1..4].concat();
            if is_last {
                break;
            }
        }
        assert_eq!(seen, format!("a<U+202E>b<U+200B><Esc>[2J<^C><U+009B><Tab>{}<Enter>end", "漢x".repeat(30)));
    }
}
