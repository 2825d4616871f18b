//! The table that `pairtty ls` prints.

use std::io::Write;

use jiff::Timestamp;
use serde_json::{Value, json};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::client::Client;
use crate::model::{Result, visible};
use crate::sys::tty;

const HEAD: [&str; 8] = ["NAME", "STATE", "MODE", "BY", "ATTACHED", "AGE", "COMMAND", "LAST LINE"];
const HEAD_OF_ALL: [&str; 7] = ["NAME", "ID", "STATE", "BY", "AGE", "COMMAND", "LAST LINE"];

/// The most cells that a command takes.
const COMMAND_CELLS: usize = 20;

fn age(started_at: &str) -> Option<String> {
    let seconds = Timestamp::now().duration_since(started_at.parse().ok()?).as_secs().max(0);
    let (size, unit) =
        [(86400, 'd'), (3600, 'h'), (60, 'm')].into_iter().find(|(size, _)| seconds >= *size).unwrap_or((1, 's'));
    Some(format!("{}{unit}", seconds / size))
}

/// `text` in at most so many `cells`.
fn cut(text: &str, cells: usize) -> String {
    if text.width() <= cells {
        return text.into();
    }
    let widths = text.chars().scan(0, |sum, c| {
        *sum += c.width().unwrap_or(0);
        Some((c, *sum))
    });
    widths.take_while(|&(_, sum)| sum < cells).map(|(c, _)| c).chain(['…']).collect()
}

fn row(session: &Value) -> [String; 8] {
    let text = |field: &str| visible(session[field].as_str().unwrap_or_default());
    let words = session["command"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let either = |holds: bool, yes: &str, no: &str| {
        if session["id"].is_null() {
            ""
        } else if holds {
            yes
        } else {
            no
        }
        .into()
    };
    [
        text("name"),
        text("state"),
        text("mode"),
        either(session["spawned"] == true, "agent", "you"),
        either(session["attached"] == true, "yes", "no"),
        age(&text("started_at")).unwrap_or_default(),
        cut(&visible(&words.collect::<Vec<_>>().join(" ")), COMMAND_CELLS),
        visible(session["last_line"].as_str().unwrap_or_default().replace('\t', " ").trim()),
    ]
}

/// The row of a session in the table of all, where an ended one has its exit code in its state.
fn row_among_all(session: &Value) -> [String; 7] {
    let [name, state, _, by, _, age, command, last_line] = row(session);
    let state = session["exit_code"].as_i64().map_or(state, |code| format!("ended {code}"));
    [name, visible(session["id"].as_str().unwrap_or_default()), state, by, age, command, last_line]
}

/// Adds the sessions that have ended to `listing`, the latest first.
pub async fn with_ended(mut listing: Value, client: &Client) -> Result<Value> {
    let (past, notes) = client.past_sessions("", usize::MAX).await?;
    if let Some(fields) = listing.as_object_mut().filter(|_| !past.is_empty()) {
        fields.shift_remove("note");
    }
    if !notes.is_empty() {
        listing["ended_note"] = notes.join("\n").into();
    }
    let ended = past.into_iter().map(|session| {
        let mut session = json!(session);
        session["state"] = "ended".into();
        session
    });
    if let Some(sessions) = listing["sessions"].as_array_mut() {
        sessions.extend(ended);
    }
    Ok(listing)
}

pub fn show(listing: &Value, is_of_all: bool) -> Result<()> {
    let sessions = listing["sessions"].as_array().map_or(&[][..], Vec::as_slice);
    let notes = listing.as_object().into_iter().flatten().filter(|(name, _)| name.ends_with("_note"));
    notes
        .filter_map(|(_, note)| note.as_str())
        .flat_map(str::lines)
        .for_each(|note| _ = writeln!(std::io::stderr(), "{}", visible(note)));
    if sessions.is_empty() {
        let _ = writeln!(std::io::stderr(), "{}", listing["note"].as_str().unwrap_or_default());
        return Ok(());
    }
    let room = tty::size().filter(|_| tty::output_is_terminal()).map_or(usize::MAX, |size| size.cols.into());
    super::print(&match is_of_all {
        true => table(HEAD_OF_ALL, sessions.iter().map(row_among_all).collect(), room),
        false => table(HEAD, sessions.iter().map(row).collect(), room),
    })
}

/// Columns that line up, in at most `room` cells.
pub fn table<const N: usize>(head: [&str; N], mut rows: Vec<[String; N]>, room: usize) -> String {
    rows.insert(0, head.map(String::from));
    let widths: [usize; N] = std::array::from_fn(|at| rows.iter().map(|row| row[at].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width() + 2)));
        cut(cells.collect::<String>().trim_end(), room) + "\n"
    };
    rows.iter().map(line).collect()
}
