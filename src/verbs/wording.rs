//! Puts what a wait and a read found into words.

use super::note::{Note, named, quote, quote_up_to};
use super::reply::{Reply, Status};
use super::waits::Waits;
use crate::model::limits::FLOOD_BYTES;
use crate::model::{
    Armed, Excerpt, Found, Highlight, LineNo, Menu, MenuKind, Need, Outcome, Read, Report, Screen, Select, Span, State,
    Until, Waited, Want,
};
use crate::store::left_out_line;

/// What the status line may need of a result whose text was cut.
const STATUS_BYTES: usize = 512;

/// How much a note gives of why armed input was refused.
const REFUSAL_BYTES: usize = 200;

pub const PLAIN_PATTERN: &str = "wait_for is not a valid regex, so it was sought as plain text";

const UNDECODED: &str =
    "\u{fffd} replaces bytes that aren't UTF-8: if they are text, start the session with --encoding";

/// How much text a result may hold.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// Text up to this size comes whole.
    pub whole: usize,
    /// Larger text is cut to this size.
    pub cut: usize,
    /// How many of a flood's last lines are enough, if not all that fit.
    pub lines: Option<u64>,
}

impl Sizes {
    pub fn new(read_max: usize, max_bytes: Option<u64>) -> Self {
        let asked = max_bytes.map(|bytes| bytes.min(read_max as u64) as usize);
        let result = asked.unwrap_or(FLOOD_BYTES.min(read_max));
        Self { whole: asked.unwrap_or(read_max), cut: result.saturating_sub(STATUS_BYTES).max(result / 2), lines: None }
    }
}

/// A screen, as far as it differs from what the reader has.
pub struct Redraw {
    pub text: String,
    pub notes: Vec<Note>,
}

/// The result of a call that made `read` (None for the screen), perhaps after a wait.
pub fn reply(
    read: Option<&Read>,
    mut excerpt: Excerpt,
    redraw: Option<Redraw>,
    wait: Option<(&Waits, &Waited)>,
    sizes: Sizes,
    rest: Vec<Note>,
) -> Reply {
    let ended = excerpt.end.or(wait.and_then(|(_, waited)| waited.end)).map(Status::Ended);
    let mut notes = Vec::new();
    let report = report(wait.map(|(_, waited)| waited), &excerpt);
    let own = report.map(|report| outcome(&report.outcome, "read with a wait", &mut notes));
    let status = match (wait, ended.or(own.filter(|_| wait.is_some()))) {
        (Some((_, Waited { found: Some(_), .. })), _) => Status::Matched,
        (_, Some(status)) => status,
        (Some((_, Waited { idle: true, .. })), _) => Status::Idle,
        (Some(_), _) => Status::Timeout,
        (None, _) => Status::Ok,
    };
    notes.splice(
        ..0,
        [own, ended].into_iter().flatten().filter(|&other| other != status).map(|other| other.to_string().into()),
    );
    let (flaws, armed) = (flaw_notes(&excerpt), Vec::from_iter(excerpt.armed.iter().map(armed_note)));
    let full_screen = excerpt.screen.as_ref().is_some_and(|screen| screen.full_screen);
    let looks_back = read.is_some_and(|read| matches!(read.select, Select::Range { .. }));
    let at_menu = excerpt.menu.as_ref().is_some_and(|menu| matches!(menu.kind, MenuKind::List | MenuKind::Dialog));
    let state = match excerpt.state {
        Some(State::PersonTyping) => state_note(State::PersonTyping),
        _ if at_menu => Some("at a menu"),
        state => state.and_then(state_note),
    };
    let state = state.filter(|_| own.is_none() && !full_screen && !looks_back);
    let selection = selection_notes(&mut excerpt);
    let text = match (redraw, &excerpt.screen) {
        (Some(redraw), _) => {
            notes.extend(redraw.notes);
            redraw.text
        }
        (None, Some(screen)) => {
            if screen.full_screen && status != Status::NeedsInput {
                notes.push(if read.is_some() { "full-screen, so this is the screen" } else { "full-screen" }.into());
            }
            self::screen(screen, sizes, &mut notes)
        }
        (None, None) => {
            read.into_iter().for_each(|read| line_notes(read, &excerpt, &mut notes));
            excerpt.text
        }
    };
    if let Some((waits, waited)) = wait {
        wait_notes(waits, waited, &text, &mut notes);
    }
    notes.extend(flaws.into_iter().chain(state.map(Note::from)).chain(selection).chain(armed).chain(rest));
    Reply::text(text, status, notes)
}

/// What a result says of the reader's own command: its end, or else what a wait found that it needs.
pub fn report<'a>(waited: Option<&'a Waited>, excerpt: &'a Excerpt) -> Option<&'a Report> {
    let unmatched = |report: &&Report| {
        !matches!(report.outcome, Outcome::Needs(_)) || waited.is_some_and(|waited| waited.found.is_none())
    };
    excerpt.report.as_ref().or(waited.and_then(|waited| waited.report.as_ref()).filter(unmatched))
}

pub const UNAUDITED: &str = "the audit file can't be written, so your inputs may go unrecorded, tell the person";

/// Says where the text, of lines or of a screen, is not what the program printed, and whether the audit is failing.
pub fn flaw_notes(excerpt: &Excerpt) -> Vec<Note> {
    let Excerpt { withheld, undecoded, unaudited, .. } = *excerpt;
    let withheld =
        (withheld > 0).then(|| format!("an unfinished escape sequence hides the last {withheld} bytes").into());
    withheld.into_iter().chain(undecoded.then(|| UNDECODED.into())).chain(unaudited.then(|| UNAUDITED.into())).collect()
}

/// Says what is selected. A menu's item is known, so the screen's highlights, which only hint at it, are taken out.
pub fn selection_notes(excerpt: &mut Excerpt) -> Vec<Note> {
    let Some(Menu { item, button, .. }) = &excerpt.menu else {
        return excerpt.highlights.iter().filter(|_| excerpt.screen.is_none()).map(highlight_note).collect();
    };
    excerpt.screen.iter_mut().for_each(|screen| screen.highlights.clear());
    let note = |name: &str, text: &Option<String>| Some(format!("{name} {}", quote(text.as_ref()?)).into());
    [note("selected", item), note("selected button", button)].into_iter().flatten().collect()
}

pub fn highlight_note(highlight: &Highlight) -> Note {
    format!("highlighted row {} {}", highlight.row, quote(&highlight.text)).into()
}

pub fn cursor_note(screen: &Screen) -> Note {
    let hidden = if screen.cursor_hidden { " (hidden)" } else { "" };
    format!("cursor row {} col {}{hidden}", screen.cursor_row, screen.cursor_col).into()
}

pub fn armed_note(Armed { after, matched, refused }: &Armed) -> Note {
    let outcome = match refused {
        Some(error) => format!("failed, {}: {}", error.code, quote_up_to(&error.message, REFUSAL_BYTES)),
        None if *matched => "was typed".into(),
        None => "has expired, and was not typed".into(),
    };
    format!("your input after {} {outcome}", quote(after)).into()
}

pub fn state_note(state: State) -> Option<&'static str> {
    Some(match state {
        State::Prompt => "at a prompt",
        State::PersonTyping => "the person is typing",
        State::Running => "running",
        State::Password => "at a password prompt",
        State::Question => "at a question",
        State::Pager => "in a pager",
        State::Suspended => "suspended by the person",
        State::Unreachable => "not connected",
        State::FullScreen | State::Ended | State::Unknown => return None,
    })
}

/// The status for `outcome`, with its notes. `waiter` is the call that goes on waiting.
pub fn outcome(outcome: &Outcome, waiter: &str, notes: &mut Vec<Note>) -> Status {
    let (status, note) = match outcome {
        Outcome::Exit(code) => return Status::Exit(*code),
        Outcome::Left(code) => {
            (Status::Exit(*code), "that shell or program has ended, and this code is for all of it".into())
        }
        Outcome::Prompt(prompt) => (Status::Prompt, Note::Prompt(prompt.clone())),
        Outcome::SyntaxError => (Status::SyntaxError, "it was incomplete or refused, and was cancelled".into()),
        Outcome::Suspended => (Status::Suspended, "run fg or bg to continue it".into()),
        Outcome::Needs(Need { want, by_text, continues, agent_passwords, .. }) => {
            let (name, next) = match want {
                Want::Password if *agent_passwords => {
                    ("password", format!("send it or ask the person to type it, then call {waiter}"))
                }
                Want::Password => ("password", format!("ask the person to type it, then call {waiter}")),
                Want::Question => ("question", format!("answer with send, then call {waiter}")),
                Want::Menu => ("menu", format!("choose with send_key, then call {waiter}")),
                Want::Pager => ("pager", format!("send_key space or q, then call {waiter}")),
                Want::FullScreen => ("full-screen", format!("use send_key and screen, then call {waiter}")),
                Want::NewPrompt if *continues => {
                    ("new prompt", "it wants the rest of the statement, so run that".into())
                }
                Want::NewPrompt => ("new prompt", "the next run types there".into()),
            };
            notes.push(name.into());
            notes.extend(by_text.then(|| "judged by its text".into()));
            (Status::NeedsInput, next.into())
        }
    };
    notes.push(note);
    status
}

/// Says what matched, if it was cut out of a flood, filtered out, or drawn over since.
pub fn match_note(found: &Found, text: &str, notes: &mut Vec<Note>) {
    if !text.contains(found.text.trim()) {
        let place = found.line.map_or(String::new(), |line| format!(" in line {line}"));
        notes.push(format!("the match{place} was {}", quote(found.text.trim())).into());
    }
}

fn wait_notes(waits: &Waits, waited: &Waited, text: &str, notes: &mut Vec<Note>) {
    match &waited.found {
        Some(_) if waits.until == Some(Until::AnyText) => {}
        Some(found) => {
            if found.old {
                notes.push("the match is old, from before this call".into());
            }
            match_note(found, text, notes);
        }
        None if waits.plain => notes.push(PLAIN_PATTERN.into()),
        None => {}
    }
    notes.extend((waited.idle && waited.redrawing).then(|| "the program still redraws, but no text changes".into()));
    notes.extend(waited.unsearched.map(unsearched));
}

pub fn unsearched(lines: Span) -> Note {
    format!("lines {lines} could not be searched").into()
}

fn line_notes(read: &Read, excerpt: &Excerpt, notes: &mut Vec<Note>) {
    let Excerpt { total, lines, .. } = *excerpt;
    let paging = matches!(read.select, Select::Range { .. });
    let of_total = if paging { format!(" of {total}") } else { String::new() };
    match (lines, excerpt.matches) {
        (Some(lines), Some(1)) => notes.push(format!("1 match in lines {lines}{of_total}").into()),
        (Some(lines), Some(count)) => notes.push(format!("{count} matches in lines {lines}{of_total}").into()),
        (Some(lines), None) if paging => notes.push(Note::Lines(lines, Some(total))),
        (Some(lines), None) => notes.push(lines_note(lines, excerpt)),
        (None, _) if total == 0 => notes.push("no output".into()),
        (None, _) if paging => notes.push(format!("no such lines, the last is {total}").into()),
        (None, _) if excerpt.menu.is_some() || !excerpt.highlights.is_empty() => notes.push("no text changed".into()),
        (None, _) => notes.push("nothing new".into()),
    }
    notes.extend((excerpt.gaps > 0).then(|| {
        let stretches =
            if excerpt.gaps == 1 { "1 stretch was".into() } else { format!("{} stretches were", excerpt.gaps) };
        format!(r"{stretches} not recorded, grep ^\[pairtty: for where").into()
    }));
    if let Some(Span { first, .. }) = lines {
        let earlier = first.since(LineNo::FIRST);
        if earlier > 0 && matches!(read.select, Select::First { .. } | Select::Tail(_)) {
            notes.push(Note::CameBefore(earlier));
        }
    }
    change_notes(excerpt, notes);
}

/// Those of `lines` that the text of `excerpt` has.
fn given(lines: Span, excerpt: &Excerpt) -> Vec<Span> {
    let (mut spans, mut from) = (Vec::new(), lines.first);
    for skipped in &excerpt.unchanged {
        spans.extend(Span::between(from, skipped.first.min(lines.last + 1)));
        from = from.max(skipped.last + 1);
    }
    spans.into_iter().chain(Span::between(from, lines.last + 1)).collect()
}

/// Says which lines the text is.
pub fn lines_note(lines: Span, excerpt: &Excerpt) -> Note {
    match given(lines, excerpt) {
        spans if spans.len() > 1 => Note::Apart(spans),
        _ => Note::Lines(lines, None),
    }
}

/// Says how the text relates to what the reader has, and what it lacks.
pub fn change_notes(excerpt: &Excerpt, notes: &mut Vec<Note>) {
    notes.extend(excerpt.lines.filter(|_| excerpt.continued).map(|lines| Note::Continued(lines.first)));
    notes.extend(
        excerpt.rewritten.map(|lines| Note::Redrawn((Some(lines) != excerpt.lines).then(|| given(lines, excerpt)))),
    );
    notes.extend(excerpt.erased.map(|lines| format!("{} now erased", named(&[lines])).into()));
    notes.extend(excerpt.left_out.map(|left_out| Note::LeftOut(left_out.bytes)));
    notes.extend(excerpt.missing.map(|lines| format!("{} no longer kept", named(&[lines])).into()));
    notes.extend(excerpt.next.map(|next| match next.byte {
        0 => format!("more with from_line {}", next.line).into(),
        byte => format!("more with from_line {} and from_byte {byte}", next.line).into(),
    }));
}

/// The text of `screen`, with its notes.
pub fn screen(screen: &Screen, sizes: Sizes, notes: &mut Vec<Note>) -> String {
    if screen.sketch {
        notes.push("the window's last lines: its size and cursor can't be seen".into());
        return screen_text(&screen.rows, sizes, notes);
    }
    notes.extend([screen.size.to_string().into(), cursor_note(screen)]);
    notes.extend(screen.highlights.iter().map(highlight_note));
    screen_text(&screen.rows, sizes, notes)
}

/// The rows down to the last that isn't empty. Of too large a screen, its top and its bottom.
pub fn screen_text(rows: &[String], sizes: Sizes, notes: &mut Vec<Note>) -> String {
    let rows = &rows[..rows.iter().rposition(|row| !row.is_empty()).map_or(0, |last| last + 1)];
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
    notes.push(Note::RowsLeftOut);
    let left_out = left_out_line(Span { first: LineNo(top as u64 + 1), last: LineNo(bottom as u64) });
    format!("{}{left_out}\n{}", join(&rows[..top]), join(&rows[bottom..]))
}
