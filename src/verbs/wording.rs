//! Puts what a wait and a read found into words.

use super::agent::Waits;
use super::reply::{Reply, Status, quote};
use crate::model::limits::FLOOD_BYTES;
use crate::model::{Excerpt, LineNo, Read, Screen, Select, Span, Until, Waited};
use crate::store::left_out_line;

/// What the status line may need of a result whose text was cut.
const STATUS_BYTES: usize = 512;

/// How much text a result may hold.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// Text up to this size comes whole.
    pub whole: usize,
    /// Larger text is cut to this size.
    pub cut: usize,
}

impl Sizes {
    pub fn new(read_max: usize, max_bytes: Option<u64>) -> Self {
        let asked = max_bytes.map(|bytes| bytes.min(read_max as u64) as usize);
        let result = asked.unwrap_or(FLOOD_BYTES.min(read_max));
        Self { whole: asked.unwrap_or(read_max), cut: result.saturating_sub(STATUS_BYTES).max(result / 2) }
    }
}

/// The result of a call that made `read` (None for the screen), perhaps after a wait.
pub fn reply(
    read: Option<&Read>,
    excerpt: Excerpt,
    wait: Option<(&Waits, &Waited)>,
    sizes: Sizes,
    rest: Vec<String>,
) -> Reply {
    let ended = excerpt.end.or(wait.and_then(|(_, waited)| waited.end)).map(Status::Ended);
    let status = match (wait, ended) {
        (Some((_, Waited { found: Some(_), .. })), _) => Status::Matched,
        (_, Some(ended)) => ended,
        (Some((_, Waited { idle: true, .. })), _) => Status::Idle,
        (Some(_), _) => Status::Timeout,
        (None, _) => Status::Ok,
    };
    let mut notes: Vec<String> = ended.filter(|&ended| ended != status).iter().map(Status::to_string).collect();
    let text = match (&excerpt.screen, read) {
        (Some(screen), _) => {
            if screen.full_screen {
                notes.push(if read.is_some() { "full-screen, so this is the screen" } else { "full-screen" }.into());
            }
            screen_notes(screen, &mut notes);
            screen_text(screen, sizes, &mut notes)
        }
        (None, read) => {
            read.into_iter().for_each(|read| line_notes(read, &excerpt, &mut notes));
            excerpt.text
        }
    };
    if let Some((waits, waited)) = wait {
        wait_notes(waits, waited, &text, &mut notes);
    }
    notes.extend(rest);
    Reply::Text { text, status, notes }
}

fn wait_notes(waits: &Waits, waited: &Waited, text: &str, notes: &mut Vec<String>) {
    match &waited.found {
        Some(_) if waits.until == Some(Until::AnyText) => {}
        Some(found) => {
            if found.old {
                notes.push("the match is old, from before this call".into());
            }
            // It was cut out of a flood, filtered out, or drawn over since.
            if !text.contains(found.text.trim()) {
                let place = found.line.map_or(String::new(), |line| format!(" in line {line}"));
                notes.push(format!("the match{place} was {}", quote(found.text.trim())));
            }
        }
        None if waits.plain => notes.push("wait_for is not a valid regex, so it was sought as plain text".into()),
        None => {}
    }
    notes.extend(waited.unsearched.map(|lines| format!("lines {lines} could not be searched")));
}

fn numbers(span: Span) -> String {
    if span.first == span.last { span.first.to_string() } else { span.to_string() }
}

fn line_notes(read: &Read, excerpt: &Excerpt, notes: &mut Vec<String>) {
    let Excerpt { total, lines, .. } = *excerpt;
    let paging = matches!(read.select, Select::Range { .. });
    let of_total = if paging { format!(" of {total}") } else { String::new() };
    match (lines, excerpt.matches) {
        (Some(lines), Some(1)) => notes.push(format!("1 match in lines {lines}{of_total}")),
        (Some(lines), Some(count)) => notes.push(format!("{count} matches in lines {lines}{of_total}")),
        (Some(lines), None) => notes.push(format!("lines {lines}{of_total}")),
        (None, _) if total == 0 => notes.push("no output".into()),
        (None, _) if paging => notes.push(format!("no such lines, the last is {total}")),
        (None, _) => notes.push("nothing new".into()),
    }
    if let Some(Span { first, .. }) = lines {
        let earlier = first.since(LineNo::FIRST);
        if earlier > 0 && matches!(read.select, Select::First { .. } | Select::Tail(_)) {
            notes.push(format!("{earlier} came before"));
        }
        notes.extend(excerpt.continued.then(|| format!("{first} continued")));
    }
    notes.extend(excerpt.rewritten.map(|lines| format!("{} rewritten", numbers(lines))));
    notes.extend(excerpt.unchanged.iter().map(|&lines| format!("{} unchanged and skipped", numbers(lines))));
    notes.extend(excerpt.erased.map(|lines| format!("{} erased", numbers(lines))));
    if let Some(left_out) = excerpt.left_out {
        let size = left_out.bytes.map_or("some".into(), |bytes| format!("{bytes} bytes"));
        notes.push(format!("{size} left out, use from_line or grep"));
    }
    notes.extend(excerpt.missing.map(|lines| format!("{} no longer kept", numbers(lines))));
    notes.extend(excerpt.next.map(|next| match next.byte {
        0 => format!("more with from_line {}", next.line),
        byte => format!("more with from_line {} and from_byte {byte}", next.line),
    }));
}

fn screen_notes(screen: &Screen, notes: &mut Vec<String>) {
    let hidden = if screen.cursor_hidden { " (hidden)" } else { "" };
    notes.push(format!("{}x{}", screen.size.cols, screen.size.rows));
    notes.push(format!("cursor row {} col {}{hidden}", screen.cursor_row, screen.cursor_col));
    notes.extend(screen.highlights.iter().map(|found| format!("highlighted row {} {}", found.row, quote(&found.text))));
}

/// The rows down to the last that isn't empty. Of too large a screen, its top and its bottom.
fn screen_text(screen: &Screen, sizes: Sizes, notes: &mut Vec<String>) -> String {
    let rows = &screen.rows[..screen.rows.iter().rposition(|row| !row.is_empty()).map_or(0, |last| last + 1)];
    let join = |rows: &[String]| rows.iter().flat_map(|row| [row, "\n"]).collect::<String>();
    let text = join(rows);
    if text.len() <= sizes.whole + 1 {
        return text;
    }
    let fitting = |rows: &mut dyn Iterator<Item = &String>| {
        let sums = rows.scan(0, |sum, row| Some(*sum + row.len() + 1).inspect(|new| *sum = *new));
        sums.take_while(|&sum| sum * 3 <= sizes.cut).count()
    };
    let (top, bottom) = (fitting(&mut rows.iter()), rows.len() - fitting(&mut rows.iter().rev()));
    notes.push("the lines left out are rows of this screen".into());
    let left_out = left_out_line(Span { first: LineNo(top as u64 + 1), last: LineNo(bottom as u64) });
    format!("{}{left_out}\n{}", join(&rows[..top]), join(&rows[bottom..]))
}
