//! Finds the commands that are entered at a prompt without marks, and types nothing to do so.
//!
//! A command's text is read from the screen and never from the keys, so what isn't echoed is never listed. The keys only
//! confirm that a line was entered, and say by whom. Where they can't be seen, the prompt must be plainly one.

use std::collections::VecDeque;
use std::time::Duration;

use unicode_width::UnicodeWidthStr;

use super::{is_password, text};
use crate::model::{Caret, LineNo, MASK_OPENING, Span, Stroke, Who, timers};
use crate::profile::PROMPT_BYTES;

/// How many entered lines may wait for their echo, and how much of a line's keys and of a command's text is kept.
const ENTERED: usize = 1024;
const TEXT_BYTES: usize = 16 << 10;
const KEY_BYTES: usize = 4 << 10;

/// How many of the lines that pass at once are searched for an echo.
const SEARCHED: u64 = 256;

/// One command.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub id: u64,
    pub by: Who,
    pub prompt: String,
    pub text: String,
    /// Its first line and that of its output. In a multiplexer it has neither.
    pub lines: Option<(LineNo, LineNo)>,
    pub began: Duration,
    /// The line of the next prompt, and when that came.
    pub ended: Option<(LineNo, Duration)>,
    /// Whether it has turned out not to have been entered.
    pub is_withdrawn: bool,
}

/// The keys of one line.
#[derive(Debug, Default)]
struct Typed {
    text: Vec<u8>,
    /// Whether a key has done what only the screen can tell.
    is_edited: bool,
}

impl Typed {
    fn exact(&self) -> Option<&str> {
        str::from_utf8(&self.text).ok().filter(|_| !self.is_edited).map(str::trim)
    }

    fn has_lines(&self) -> bool {
        memchr::memchr2(b'\r', b'\n', &self.text).is_some()
    }
}

#[derive(Debug)]
struct Entered {
    by: Who,
    typed: Typed,
    /// The first line of its keys, or nothing if only the screen can tell. Each line of output is compared with it.
    first_line: String,
    at: Duration,
}

impl Entered {
    fn new(by: Who, typed: Typed, at: Duration) -> Self {
        let first_line = typed.exact().and_then(|keys| keys.split(['\r', '\n']).next()).unwrap_or_default().into();
        Self { by, typed, first_line, at }
    }
}

#[derive(Clone, Debug)]
struct Prompt {
    line: LineNo,
    text: String,
    at: Duration,
    is_plain: bool,
}

#[derive(Debug, Default)]
pub struct Unhooked {
    sees_keys: bool,
    draft: Option<Typed>,
    entered: VecDeque<Entered>,
    /// The last prompt that was seen empty. It follows its text to other lines.
    prompt: Option<Prompt>,
    /// The first line that hasn't been looked at.
    next: LineNo,
    /// The last command, until it is sure to have ended, and the lines of a paste that are yet to be echoed.
    open: Option<Sighting>,
    pasted: VecDeque<String>,
    /// In a multiplexer: the prompt at which a line is being typed, and that line once it has been entered.
    pane_prompt: Option<String>,
    pane_line: Option<(String, Entered)>,
    count: u64,
    /// Each command that has begun or changed.
    pub news: Vec<Sighting>,
}

/// Whether `line` could be a prompt for commands. One that asks for a secret isn't, however it ends.
fn could_be_prompt(line: &str) -> bool {
    let asks = || is_password(&format!("{}:", line.trim_end().trim_end_matches(['>', ' '])));
    let is_of_repl = || line.ends_with([' ', ')']) && (text::is_repl_prompt(line) || line.starts_with("..."));
    let names_place = line.contains(['@', '/', '#', '$']);
    line.len() <= PROMPT_BYTES && (text::ends_like_a_prompt(line) || is_of_repl()) && (names_place || !asks())
}

/// `line` without the prompt that a theme has drawn at the right edge of a row of so many `columns`.
pub fn without_right_prompt(line: &str, columns: usize) -> &str {
    let line = line.trim_end();
    if line.len() > 4 * columns || !(columns.saturating_sub(1)..=columns).contains(&line.width()) {
        return line;
    }
    let (mut widest, mut start) = (0..0, 0);
    for (at, _) in line.match_indices(|c| c != ' ') {
        widest = if at.saturating_sub(start) >= widest.len().max(2) { start..at } else { widest };
        start = line.ceil_char_boundary(at + 1);
    }
    if widest.start == 0 { line } else { &line[..widest.start] }
}

impl Unhooked {
    pub fn new(sees_keys: bool) -> Self {
        Self { sees_keys, ..Self::default() }
    }

    /// Follows a key. `is_shown` is false where it is sure not to be echoed, or to be part of a command that marks tell of.
    pub fn press(&mut self, by: &Who, stroke: &Stroke, is_shown: bool, now: Duration) {
        let stood = self.prompt.as_ref().filter(|prompt| prompt.line == self.next && now > prompt.at + timers::ECHO);
        if let Some(prompt) = stood {
            self.entered.retain(|entered| entered.at > prompt.at);
        }
        let draft = self.draft.get_or_insert_default();
        match stroke {
            Stroke::Text(text) if draft.text.len() + text.len() <= KEY_BYTES => draft.text.extend(text),
            Stroke::Erase => while draft.text.pop().is_some_and(|byte| byte & 0xc0 == 0x80) {},
            Stroke::Interrupt => (self.draft, self.entered) = Default::default(),
            Stroke::Enter => {
                let entered = Entered::new(by.clone(), self.draft.take().unwrap_or_default(), now);
                self.entered.drain(..usize::from(self.entered.len() == ENTERED));
                self.entered.extend(is_shown.then_some(entered));
            }
            _ => draft.is_edited = true,
        }
    }

    /// Forgets the prompt and the keys, since no key has brought the cursor to `line`, as at the edge of a private stretch.
    pub fn forget(&mut self, line: LineNo) {
        (self.draft, self.entered, self.prompt, self.pane_prompt, self.pane_line) = Default::default();
        self.next = line;
    }

    /// The lines that must be given to [`Self::line`], now that the cursor is on the line `cursor`.
    pub fn passed(&mut self, cursor: LineNo) -> Option<Span> {
        // The lines of a paste are shown before they are entered.
        if self.draft.as_ref().is_some_and(Typed::has_lines) && self.prompt.is_some() {
            return None;
        }
        let first = std::mem::replace(&mut self.next, cursor);
        let is_on_prompt = self.prompt.as_ref().is_some_and(|prompt| prompt.line == first);
        let awaits = |entered: &Entered| !entered.first_line.is_empty();
        let most =
            if self.entered.iter().any(awaits) || !self.pasted.is_empty() { SEARCHED } else { is_on_prompt.into() };
        Span::between(first, cursor.min(first + most))
    }

    /// Looks at a line that the cursor has left. `is_anothers` says that marks or a run tell of it, and `is_ours` that the host
    /// may have typed it.
    pub fn line(
        &mut self,
        line: LineNo,
        shown: &str,
        is_anothers: bool,
        is_ours: bool,
        mask: &dyn Fn(&str) -> String,
        now: Duration,
    ) {
        if self.pasted.pop_front().is_some_and(|next| shown.trim_end().ends_with(mask(next.trim()).as_str())) {
            return self.go_on(line, shown, now);
        }
        self.pasted.clear();
        let Some((prompt, entered)) = self.entry(line, shown, is_ours, mask, now) else { return };
        let typed = shown.get(prompt.len()..).unwrap_or_default();
        let follows = |open: &&Sighting| open.lines.is_some_and(|(_, from)| from == line) && open.prompt != prompt;
        if !is_anothers && self.open.as_ref().filter(follows).is_some() && text::is_continuation(&prompt) {
            return self.go_on(line, typed, entered.at);
        }
        self.end(line, now);
        // What stands after the prompt is output if the keys weren't echoed, or a star for each.
        let first_key = entered.typed.exact().map(|keys| keys.chars().next());
        let is_echo = first_key.is_none_or(|key| key == typed.trim().chars().next()) && !typed.ends_with("^C");
        if is_echo && !is_anothers && !typed.trim_matches([' ', '*', '•', '●']).is_empty() {
            let keys = String::from_utf8_lossy(&entered.typed.text);
            self.pasted = keys.trim().split(['\r', '\n']).skip(1).map(String::from).collect();
            self.open = Some(self.add(entered, prompt, typed, Some((line, line + 1))));
        }
    }

    /// If `line` is one that was entered at a prompt: that prompt, and its keys.
    fn entry(
        &mut self,
        line: LineNo,
        shown: &str,
        is_ours: bool,
        mask: &dyn Fn(&str) -> String,
        now: Duration,
    ) -> Option<(String, Entered)> {
        let seen =
            self.prompt.clone().filter(|prompt| prompt.line == line && shown.starts_with(prompt.text.trim_end()));
        // On a slow link, the prompt and the echo of what was typed ahead come together.
        let has_mask = shown.contains(MASK_OPENING);
        let before_echo = |entered: &Entered| {
            let keys = Some(&entered.first_line).filter(|keys| !keys.is_empty())?;
            let before = shown.strip_suffix(keys).or_else(|| has_mask.then(|| shown.strip_suffix(&mask(keys)))?)?;
            could_be_prompt(before).then(|| before.to_owned())
        };
        let echoed = self.entered.iter().enumerate().find_map(|(at, entered)| Some((at, before_echo(entered)?)));
        let (at, prompt) = match (echoed, seen) {
            (Some((at, _)), Some(seen)) => (at, seen.text),
            (Some(echoed), None) => echoed,
            (None, Some(seen)) => {
                match self.entered.iter().position(|entered| entered.at >= seen.at || entered.typed.is_edited) {
                    Some(at) => (at, seen.text),
                    None if !self.sees_keys && seen.is_plain && !is_ours => {
                        let typed = Typed { is_edited: true, ..Typed::default() };
                        return Some((seen.text, Entered::new(Who::Person, typed, now)));
                    }
                    None => return None,
                }
            }
            (None, None) => return None,
        };
        let entered = self.entered.drain(..=at).next_back()?;
        // A line that was typed ahead starts with its prompt.
        let prompted = self.prompt.as_ref().filter(|prompt| prompt.line == line).map_or(now, |prompt| prompt.at);
        Some((prompt, Entered { at: entered.at.max(prompted), ..entered }))
    }

    fn add(&mut self, entered: Entered, prompt: String, text: &str, lines: Option<(LineNo, LineNo)>) -> Sighting {
        self.count += 1;
        let (Entered { by, at: began, .. }, text) =
            (entered, text[..text.floor_char_boundary(TEXT_BYTES)].trim().into());
        let sighting = Sighting { id: self.count, by, prompt, text, lines, began, ended: None, is_withdrawn: false };
        self.news.push(sighting.clone());
        sighting
    }

    /// Adds a further line to the open command.
    fn go_on(&mut self, line: LineNo, text: &str, now: Duration) {
        let Some(open) = &mut self.open else { return };
        if open.text.len() + text.len() < TEXT_BYTES && !text.trim().is_empty() {
            open.text.extend(["\n", text]);
        }
        (open.lines, open.began, open.ended) = (open.lines.map(|(first, _)| (first, line + 1)), now, None);
        self.news.push(open.clone());
    }

    /// Ends the open command at `line`, unless a prompt has already.
    pub fn end(&mut self, line: LineNo, now: Duration) {
        let unended = self.open.take().filter(|open| open.ended.is_none());
        self.news.extend(unended.map(|open| Sighting { ended: Some((line, now)), ..open }));
    }

    /// Looks for a prompt on the cursor's line, which has been as it is since `at`. `edits` says that a line editor is up.
    pub fn look(&mut self, caret: &Caret, edits: bool, at: Duration) {
        let (line, shown) = (caret.line, caret.before.as_str());
        let last = self.prompt.as_ref().filter(|last| shown.starts_with(&last.text));
        let is_same_line = self.prompt.as_ref().is_some_and(|last| last.line == line);
        if caret.is_blank() || line != self.next || (is_same_line && last.is_some_and(|last| last.text == shown)) {
            return;
        }
        let is_typed_on = match self.sees_keys {
            true => (self.draft.is_some() || !self.entered.is_empty()) && (last.is_some() || is_same_line),
            false => is_same_line && (last.is_some() || !text::ends_like_a_prompt(shown)),
        };
        let is_themed =
            || edits && shown.ends_with(' ') && !text::ends_like_a_question(shown) && !text::is_question(shown);
        let is_empty = last.is_some_and(|last| last.text == shown);
        if is_empty
            || (!is_typed_on && caret.ends_line() && (could_be_prompt(shown) || (is_themed() && !is_password(shown))))
        {
            let is_plain = !self.sees_keys
                && (edits
                    || text::is_shell_prompt(shown)
                    || text::is_repl_prompt(shown)
                    || text::is_continuation(shown));
            self.prompt = Some(Prompt { line, text: shown.into(), at, is_plain });
        } else if let Some(last) = last.filter(|_| !is_same_line) {
            self.prompt = Some(Prompt { line, at: if self.open.is_some() { at } else { last.at }, ..last.clone() });
        } else {
            return;
        }
        let Some(open) = self.open.as_mut().filter(|open| open.lines.is_some_and(|(_, from)| from <= line)) else {
            return;
        };
        // A list of completions is followed by the same line again.
        open.is_withdrawn =
            !self.sees_keys && shown.strip_prefix(&open.prompt).is_some_and(|rest| rest.trim() == open.text);
        open.ended = Some((line, at));
        self.news.push(open.clone());
        self.open.take_if(|open| shown.starts_with(&open.prompt));
    }

    /// Follows a key in a full-screen program, before [`Self::press`]. `shows_shell` asks whether that is a multiplexer at
    /// a shell's prompt, and `is_echoed` says that output has followed the key before.
    pub fn press_in_pane(
        &mut self,
        by: &Who,
        stroke: &Stroke,
        caret: &Caret,
        shows_shell: impl Fn() -> bool,
        is_echoed: bool,
        now: Duration,
    ) {
        if *stroke == Stroke::Enter {
            let typed = self.draft.take().unwrap_or_default();
            let Some(prompt) = self.pane_prompt.take() else { return };
            let entered = Entered::new(by.clone(), typed, now);
            let after = if caret.ends_line() { "" } else { &caret.after };
            let shown = caret.before.strip_prefix(&prompt).map(|before| format!("{before}{after}"));
            match shown.filter(|shown| entered.typed.is_edited && is_echoed && !shown.trim().is_empty()) {
                Some(shown) => drop(self.add(entered, prompt, &shown, None)),
                None => self.pane_line = Some((prompt, entered)),
            }
        } else if self.pane_prompt.as_ref().is_none_or(|prompt| !caret.before.starts_with(prompt)) {
            // The keys so far were another program's, or the multiplexer's own.
            self.pane_prompt = shows_shell().then(|| caret.before.clone());
            self.draft = None;
        }
    }

    /// Looks in the `lines` of the cursor's pane for the echo of the line that was entered there.
    pub fn look_in_pane(&mut self, lines: impl FnOnce() -> Vec<String>, mask: &dyn Fn(&str) -> String, now: Duration) {
        self.pane_line.take_if(|(_, entered)| now > entered.at + timers::KEY_EFFECT);
        let Some((prompt, entered)) = &self.pane_line else { return };
        // After a key to the multiplexer, only the end of the keys is the line's.
        let keys = mask(String::from_utf8_lossy(&entered.typed.text).trim());
        let is_echo = |shown: &&str| {
            !shown.is_empty() && (*shown == keys || (entered.typed.is_edited && keys.get(1..) == Some(shown)))
        };
        let lines = lines();
        if let Some(shown) = lines.iter().filter_map(|line| Some(line.strip_prefix(prompt)?.trim())).find(is_echo)
            && let Some((prompt, entered)) = self.pane_line.take()
        {
            self.add(entered, prompt, shown, None);
        }
    }
}
