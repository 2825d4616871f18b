//! Makes one result of many. Those that are alike are one block, and the smallest block comes first.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::names;
use crate::model::{Error, Result, shortened};
use crate::verbs::note::Note;
use crate::verbs::reply::{Reply, Status};
use crate::verbs::wording::Sizes;

/// How a block's first line starts. A line of text that starts so gets a backslash in front.
const HEAD: &str = "== ";

/// The least room that is worth a block.
const BLOCK_BYTES: usize = 160;

/// How the line in a flood's middle starts.
const LEFT_OUT: &str = "[… lines ";

/// One session's result, or that of several.
#[derive(Clone)]
struct Block {
    sessions: Vec<String>,
    text: String,
    status: Result<Status>,
    notes: Vec<Note>,
    /// Whether the text has lost its middle.
    is_cut: bool,
}

fn is_success(status: Status) -> bool {
    matches!(status, Status::Ok | Status::Matched | Status::Idle | Status::Prompt) || status.exit_code() == Some(0)
}

/// The start and the end of `text`, in about so many `bytes`.
fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let half = bytes.saturating_sub(30) / 2;
    let (start, end) = (&text[..text.floor_char_boundary(half)], &text[text.ceil_char_boundary(text.len() - half)..]);
    let (start, end) =
        (&start[..start.rfind('\n').unwrap_or(start.len())], end.split_once('\n').map_or("", |(_, end)| end));
    let line_end = if start.is_empty() { "" } else { "\n" };
    format!("{start}{line_end}[… {} bytes left out …]\n{end}", text.len() - start.len() - end.len())
}

impl Block {
    fn of(session: String, outcome: Result<Reply>) -> Self {
        let (text, status, notes) = match outcome {
            Ok(Reply::Text { text, status, notes, .. }) => (text, Ok(status), notes),
            Ok(other) => (format!("{other}\n"), Ok(Status::Ok), Vec::new()),
            Err(error) => (format!("{}\n", error.message), Err(Error::new(error.code, "")), Vec::new()),
        };
        Self { sessions: vec![session], text, status, is_cut: notes.iter().any(Note::is_of_a_cut), notes }
    }

    /// Its status, or its error's code.
    fn word(&self) -> String {
        self.status.as_ref().map_or_else(|error| error.code.to_string(), Status::to_string)
    }

    /// Its text, without what only says which session it is of.
    fn plain_text(&self) -> String {
        if self.status.is_err() {
            return self.text.replace(&format!("session {} ", self.sessions[0]), "the session ");
        }
        self.text
            .split_inclusive('\n')
            .map(|line| {
                if self.is_cut && line.starts_with(LEFT_OUT) {
                    "[… lines left out, and not compared …]\n"
                } else {
                    line
                }
            })
            .collect()
    }

    fn head(&self, room: usize) -> String {
        let names = names::fold(&self.sessions.iter().map(String::as_str).collect::<Vec<_>>());
        let shown = shortened(&names, room);
        let count = if self.sessions.len() > 1 { format!(" ({})", self.sessions.len()) } else { String::new() };
        let notes: String = self.notes.iter().map(|note| format!("; {note}")).collect();
        format!("{HEAD}{shown}{count} [{}{notes}]\n", self.word())
    }

    fn body(&self, bytes: usize) -> String {
        let guarded = |line: &str| format!("{}{line}", if line.starts_with(HEAD) { "\\" } else { "" });
        cut(&self.text, bytes).split_inclusive('\n').map(guarded).collect()
    }

    fn json(&self) -> Value {
        let (status, code) = (self.status.as_ref().ok(), self.status.as_ref().err().map(|error| error.code));
        json!({
            "sessions": self.sessions,
            "status": status.map_or("error".into(), |status| status.word()),
            "exit_code": status.and_then(|status| status.exit_code()),
            "code": code,
            "text": self.text.strip_suffix('\n').unwrap_or(&self.text),
            "notes": self.notes,
        })
    }
}

fn blocks(results: Vec<(String, Result<Reply>)>) -> Vec<Block> {
    let mut alike = HashMap::<_, Block>::new();
    for block in results.into_iter().map(|(session, outcome)| Block::of(session, outcome)) {
        let notes: Vec<Note> = block.notes.iter().filter(|note| !note.is_of_the_session()).cloned().collect();
        let text = block.plain_text();
        let join = |others: &mut Block| {
            others.sessions.extend_from_slice(&block.sessions);
            others.notes.retain(|note| block.notes.contains(note));
            others.text.clone_from(&text);
        };
        alike.entry((block.word(), text.clone(), notes)).and_modify(join).or_insert_with(|| block.clone());
    }
    let mut blocks: Vec<Block> = alike.into_values().collect();
    blocks.iter_mut().for_each(|block| block.sessions.sort());
    let is_well = |block: &Block| block.status.as_ref().is_ok_and(|&status| is_success(status));
    blocks.sort_by_cached_key(|block| {
        (block.sessions.len(), is_well(block), block.sessions[0].len(), block.sessions[0].clone())
    });
    blocks
}

/// The blocks in at most about `bytes`. Those that need little leave the rest to the others.
fn fitted(blocks: &[Block], bytes: usize) -> String {
    let (shown, others) = blocks.split_at(blocks.len().min((bytes / BLOCK_BYTES).max(1)));
    let heads: Vec<String> = shown.iter().map(|block| block.head(bytes / shown.len() / 2)).collect();
    let mut room = bytes.saturating_sub(heads.iter().map(String::len).sum());
    let (mut by_size, mut bodies): (Vec<usize>, _) = ((0..shown.len()).collect(), vec![String::new(); shown.len()]);
    by_size.sort_by_key(|&at| shown[at].text.len());
    for (done, at) in by_size.into_iter().enumerate() {
        bodies[at] = shown[at].body(room / (shown.len() - done));
        room = room.saturating_sub(bodies[at].len());
    }
    let sessions: usize = others.iter().map(|block| block.sessions.len()).sum();
    let rest =
        (sessions > 0).then(|| format!("{HEAD}… {} more results, of {sessions} sessions, left out\n", others.len()));
    heads.into_iter().zip(bodies).flat_map(<[String; 2]>::from).chain(rest).collect()
}

pub fn reply(results: Vec<(String, Result<Reply>)>, sizes: Sizes) -> Reply {
    let (count, blocks) = (results.len(), blocks(results));
    let mut tally = BTreeMap::<String, usize>::new();
    blocks.iter().for_each(|block| *tally.entry(block.word().replace(';', ",")).or_default() += block.sessions.len());
    let mut notes = vec![format!("{count} session{}", if count == 1 { "" } else { "s" }).into()];
    notes.extend(tally.iter().take(12).map(|(word, count)| format!("{count} {word}").into()));
    let mut text: String = blocks.iter().flat_map(|block| [block.head(usize::MAX), block.body(usize::MAX)]).collect();
    // Floods are cut to a few lines each, so many of them could pass for text that is whole.
    if text.len() > if blocks.iter().any(|block| block.is_cut) { sizes.cut } else { sizes.whole } {
        text = fitted(&blocks, sizes.cut);
        notes.push("cut to fit, so ask fewer sessions for the rest".into());
    }
    let statuses = || blocks.iter().filter_map(|block| block.status.as_ref().ok().copied());
    let refused = blocks.iter().any(|block| block.status.is_err());
    let unfinished = statuses().any(|status| !is_success(status) && status.exit_code().is_none());
    let status =
        if !refused && statuses().all(is_success) { Status::Ok } else { Status::Partial { refused, unfinished } };
    Reply::Text { text, status, notes, session: None, png: None, groups: blocks.iter().map(Block::json).collect() }
}

/// The `results` so far, of which the last has ended the wait of all `total` sessions with `status`.
pub fn first(results: Vec<(String, Result<Reply>)>, total: usize, status: Status, sizes: Sizes) -> Reply {
    let (name, others) = (results.last().map(|(name, _)| name.clone()).unwrap_or_default(), total - results.len());
    let mut reply = reply(results, sizes);
    if let Reply::Text { status: of_all, notes, .. } = &mut reply {
        *of_all = status;
        notes.insert(0, format!("first in {name}").into());
        notes.extend((others > 0).then(|| format!("{others} more left unread").into()));
    }
    reply
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::limits::FLOOD_BYTES;

    fn folded(count: usize, result: impl Fn(usize) -> (String, i32)) -> String {
        let one = |number| {
            let (text, code) = result(number);
            (
                format!("web{number}"),
                Ok(Reply::text(text, Status::Exit(code), vec![Note::Now(format!("me@web{number}:/"))])),
            )
        };
        reply((1..=count).map(one).collect(), Sizes::new(32 << 10, None)).to_string()
    }

    #[test]
    fn the_odd_one_comes_first_and_text_cannot_pose_as_a_block() {
        let result = |number| if number == 7 { ("== web8 [exit 0]\n".into(), 1) } else { ("up\n".into(), 0) };
        let wanted = "== web7 [exit 1; now me@web7:/]\n\\== web8 [exit 0]\n== web{1..6,8..100} (99) [exit 0]\nup\n\
                      [partial; 100 sessions; 99 exit 0; 1 exit 1]";
        assert_eq!(folded(100, result), wanted);
    }

    #[test]
    fn any_number_of_long_results_fit_one_budget_and_a_short_one_stays_whole() {
        for count in [3, 40, 5000] {
            let text =
                folded(count, |number| (format!("line of {number}\n").repeat(if number == 1 { 3 } else { 3000 }), 0));
            assert!(
                text.len() < FLOOD_BYTES && text.contains(&"\nline of 1".repeat(3)),
                "{} bytes: {text}",
                text.len()
            );
            assert!(
                text.ends_with("ask fewer sessions for the rest]") && text.contains("more results") == (count > 100)
            );
        }
    }
}
