//! The table that `pairtty ls` prints.

use std::io::Write;

use jiff::Timestamp;
use serde_json::Value;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::{Result, visible};
use crate::sys::tty;

const HEAD: [&str; 8] = ["NAME", "STATE", "MODE", "BY", "ATTACHED", "AGE", "COMMAND", "LAST LINE"];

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

pub fn show(listing: &Value) -> Result<()> {
    let rows: Vec<[String; 8]> = listing["sessions"].as_array().into_iter().flatten().map(row).collect();
    let notes = listing.as_object().into_iter().flatten().filter(|(name, _)| name.ends_with("_note"));
    notes
        .filter_map(|(_, note)| note.as_str())
        .flat_map(str::lines)
        .for_each(|note| _ = writeln!(std::io::stderr(), "{}", visible(note)));
    if rows.is_empty() {
        let _ = writeln!(std::io::stderr(), "{}", listing["note"].as_str().unwrap_or_default());
        return Ok(());
    }
    let room = tty::size().filter(|_| tty::output_is_terminal()).map_or(usize::MAX, |size| size.cols.into());
    super::print(&table(HEAD, rows, room))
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
