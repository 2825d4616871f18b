//! A history as Markdown. Whatever a terminal, an agent or a file has said goes into a code span or a code block that it
//! can't close, so none of it is ever markup, a link or HTML.

use std::collections::BTreeSet;

use crate::model::{HistoryEntry, visible};
use crate::verbs::{facts, match_text};

/// More backticks than `text` has in a row, and at `least` so many.
fn backticks(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

fn span(text: &str) -> String {
    let text = visible(text);
    let (ticks, pad) = (backticks(&text, 1), if text.contains('`') || text.is_empty() { " " } else { "" });
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A code block within an item of a list.
fn block(language: &str, text: &str) -> String {
    let (fence, shown) =
        (backticks(text, 3), |line: &str| line.split('\t').map(visible).collect::<Vec<_>>().join("\t"));
    let lines: String = text.split_terminator('\n').map(|line| format!("  {}\n", shown(line))).collect();
    format!("\n  {fence}{language}\n{lines}  {fence}\n")
}

/// What happened, as a sentence without its end.
fn sentence(entry: &HistoryEntry) -> String {
    let who = match entry.by.as_deref() {
        Some(HistoryEntry::PERSON) => "The person".into(),
        Some(agent) => span(agent),
        None => "Someone".into(),
    };
    let tool = span(entry.tool.as_deref().unwrap_or_default());
    match (entry.kind.as_str(), entry.decision.as_deref()) {
        (HistoryEntry::COMMAND, _) => {
            format!(
                "{who} ran a command{}",
                entry.place.as_deref().map(|place| format!(" at {}", span(place))).unwrap_or_default()
            )
        }
        (HistoryEntry::OUTPUT, _) => "The terminal showed".into(),
        ("input", Some("allowed")) | ("file", Some("done")) => format!("{who} used {tool}"),
        ("input", Some("asked")) => format!("{who} asked for approval of {tool}"),
        ("input", Some("approved")) => format!("The person **approved** {tool} by {who}"),
        ("input", Some("edited")) => format!("The person took {tool} by {who} to edit it"),
        ("input", Some("declined")) => format!("The person **declined** {tool} by {who}"),
        ("input", Some("cancelled")) => format!("{who} cancelled {tool}"),
        ("input", _) => format!("{who} was **refused** {tool}"),
        ("file", _) => format!("{who} **failed** with {tool}"),
        ("message", _) => format!("{who} wrote to the agents"),
        ("talk", _) => format!("{who} wrote to the person"),
        ("mode", _) if entry.by.as_deref() == Some("stop") => "A stop of all agents, or its end, set the mode".into(),
        ("mode", _) => format!("{who} set the mode"),
        ("end", _) => "The session ended".into(),
        ("lost", _) => "Entries are missing".into(),
        (kind, _) => format!("{who}: {}", span(kind)),
    }
}

fn item(entry: &HistoryEntry) -> String {
    let time = entry.time.get(11..19).unwrap_or_default().replace(|c: char| !c.is_ascii_digit(), ":");
    let said = sentence(entry);
    let mut facts = facts(entry);
    facts.retain(|fact| !said.contains(fact.as_str()) && !["allowed", "done", "edited"].contains(&fact.as_str()));
    let facts = if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) };
    let text = entry.command.as_ref().or(entry.text.as_ref()).filter(|text| !text.is_empty());
    let short = text.filter(|text| !text.contains('\n') && text.len() <= 100);
    let mut item = format!("- **{time}** {} {said}{facts}", span(&entry.session));
    item.extend(short.map(|text| format!(": {}", span(text))));
    item.extend(entry.note.as_deref().map(|note| format!(". Note: {}", span(note))));
    item.push('\n');
    item.extend(text.filter(|_| short.is_none()).map(|text| block("text", text)));
    item.extend(entry.diff.as_deref().filter(|diff| !diff.is_empty()).map(|diff| block("diff", diff)));
    let matches: String = entry.matches.iter().map(|found| match_text(entry, found) + "\n").collect();
    item.extend((!matches.is_empty()).then(|| block("text", &matches)));
    item
}

pub fn timeline(entries: &[HistoryEntry], notes: &[String]) -> String {
    let mut page = String::from("# Timeline\n\n");
    page += if entries.is_empty() {
        "Nothing was found.\n"
    } else {
        "Times are in UTC. Line numbers are those of each session's log.\n"
    };
    for day in entries.chunk_by(|a, b| a.time.get(..10) == b.time.get(..10)) {
        let date = day[0].time.get(..10).unwrap_or_default().replace(|c: char| !c.is_ascii_digit(), "-");
        page += &format!("\n## {date}\n\n");
        page.extend(day.iter().map(item));
    }
    let sessions: BTreeSet<_> = entries.iter().map(|entry| (&entry.session, &entry.id)).collect();
    page += if sessions.is_empty() { "" } else { "\n## Sessions\n\n" };
    page.extend(sessions.iter().map(|(name, id)| format!("- {}, with the id {}\n", span(name), span(id))));
    page += if notes.is_empty() { "" } else { "\n## What is missing\n\n" };
    page.extend(notes.iter().map(|note| format!("- {}\n", span(note))));
    page
}
