//! The conversation as the person is shown it. An agent's words always follow a label that they can't imitate.

use unicode_width::UnicodeWidthStr;

use super::request::{bar, painted, rows};
use crate::model::limits::{MESSAGE_CHARS, STANDBY_LINES};
use crate::model::{Key, Message, Size, visible};
use crate::term::LineEditor;

/// The most rows that a notice is sure to get.
const NOTICE_ROWS: usize = 3;

/// The editor drops its reminder of the keys before it has fewer cells than this.
const LEAST_CELLS: usize = 30;

/// `text` in rows of fewer than `columns` cells, broken at spaces where it can be.
fn wrapped(text: &str, columns: usize) -> Vec<String> {
    let mut all = Vec::<String>::new();
    for line in text.lines().map(|line| visible(&line.replace('\t', "    "))) {
        let first = all.len();
        for word in line.split_inclusive(' ') {
            match all[first..].last_mut().filter(|row| row.width() + word.trim_end().width() < columns) {
                Some(row) => row.push_str(word),
                None => all.extend(rows(word, columns)),
            }
        }
        all.resize(all.len().max(first + 1), String::new());
    }
    all.iter().map(|row| row.trim_end().into()).collect()
}

fn speaker(message: &Message) -> String {
    format!("agent {} says:", visible(message.agent.as_deref().unwrap_or_default()))
}

/// Whether one of the person's messages has reached an agent.
pub fn receipt(message: &Message) -> String {
    match &message.read_by[..] {
        [] if message.is_streamed => "passed on by pairtty events".into(),
        [] => "no agent has had it yet".into(),
        [one] => format!("{one} has had it"),
        several => format!("{} have had it", several.join(", ")),
    }
}

/// The rows of the notice for agents' `messages`, and whether it has all of them.
pub fn talk_notice(messages: &[Message], columns: u16, prefix: Key) -> (Vec<String>, bool) {
    // A notice has a space at each end, and leaves the last column alone.
    let room = usize::from(columns).saturating_sub(4).max(2);
    let rows_of = |message: &Message| {
        let mut rows = wrapped(&format!("{} {}", speaker(message), message.text), room);
        rows.iter_mut().skip(1).for_each(|row| row.insert_str(0, "> "));
        rows
    };
    let mut all: Vec<String> = messages.iter().flat_map(rows_of).take(NOTICE_ROWS + 1).collect();
    if all.len() > NOTICE_ROWS {
        let latest = messages.last().into_iter().flat_map(rows_of).take(NOTICE_ROWS - 1);
        return (latest.chain([format!("there is more: {prefix} m, then Tab, shows all")]).collect(), false);
    }
    let keys = format!("  [{prefix} m answers]");
    all.last_mut().into_iter().filter(|row| row.width() + keys.len() <= room).for_each(|row| row.push_str(&keys));
    (all, true)
}

/// The bytes that paint each row of one `page` of `messages`, and the number of their last page.
pub fn conversation_page(messages: &[Message], page: usize, size: Size) -> (Vec<String>, usize) {
    let columns = usize::from(size.clamped().cols);
    let mut all = Vec::new();
    for message in messages {
        let label = if message.is_persons() { format!("you ({}):", receipt(message)) } else { speaker(message) };
        all.push(bar(&format!(" {label} "), columns));
        all.extend(wrapped(&message.text, columns.saturating_sub(2).max(2)).iter().map(|row| format!("  {row}")));
    }
    let pages = std::cell::Cell::new(1);
    let top = |page, count| {
        pages.set(count);
        bar(&format!(" pairtty messages, page {page} of {count} "), columns)
    };
    let bottom = |is_last| bar(if is_last { " b back, q close " } else { " space more, b back, q close " }, columns);
    (painted(all, page, size, top, bottom).0, pages.get() - 1)
}

/// The notice's row for a message that is being written. On standby, sending it `shares` the terminal.
pub fn editor_row(editor: &LineEditor, columns: u16, shares: bool) -> String {
    let room = usize::from(columns).saturating_sub(3);
    let (label, short) = match shares {
        true => (format!("share the last {STANDBY_LINES} lines and say: "), "share: "),
        false => ("message to agents: ".into(), ": "),
    };
    let label = if room >= label.len() + LEAST_CELLS / 2 { &label } else { short };
    let keys = match editor.is_full {
        true => format!("  [cut at {MESSAGE_CHARS} characters]"),
        false if room < label.len() + 2 * LEAST_CELLS => String::new(),
        false => "  [Enter sends, Esc drops]".into(),
    };
    format!("{label}{}{keys}", editor.shown(room.saturating_sub(label.len() + keys.len())))
}
