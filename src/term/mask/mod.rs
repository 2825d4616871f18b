//! Finds secrets in text, and puts `[masked: KIND]` in their place. Lines keep their number.
//!
//! One pass looks for the `words` that a secret comes with, and only a line that has one is searched by the `rules`.
//! Those are a name with its value (`assignments`, which asks `names`, `extent` and `values`), the `shapes` of tokens
//! and lines, private `keys` and `kubernetes` Secrets. What they know is in `tables`. What they find goes into the
//! `memory`.

mod assignments;
mod extent;
mod keys;
mod kubernetes;
mod memory;
mod names;
mod randomness;
mod rules;
mod secret;
mod shapes;
mod tables;
mod values;
mod words;

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use unicode_width::UnicodeWidthStr;

pub use keys::KeyBlock;
use memory::Memory;
use randomness::Randomness;
use rules::Begun;
pub use rules::MaskRules;
use secret::{Kind, replace, tidy};
pub use secret::{Secret, mask_in};

/// So much of the text on each side of a fold or a cut is searched as one.
pub const AROUND_BYTES: usize = 4 << 10;

/// A name is no further from its value.
const NAME_BYTES: usize = 256;

/// What the lines so far mean for the next.
#[derive(Clone, Debug, Default)]
pub struct Context {
    begun: Begun,
    /// The terminal's width, at which a pager folds lines. 0 if there is none.
    pub width: usize,
    /// The end of the last line, if that has filled its row.
    folded: String,
}

impl Context {
    /// For a screen that may show any part of a private key.
    pub fn within_key() -> Self {
        let mut context = Self::default();
        context.begun.key = KeyBlock::unanchored();
        context
    }

    fn is_open(&self) -> bool {
        self.begun.is_open() || !self.folded.is_empty()
    }

    fn is_filled_by(&self, line: &str) -> bool {
        self.width > 0 && line.len() >= self.width && line.len() <= 4 * self.width && line.width() == self.width
    }

    /// Where the first line starts that has as many bytes as a row has cells.
    fn first_filling(&self, lines: &[u8]) -> Option<usize> {
        let mut start = 0;
        while let Some(row) = lines.get(start..=start + self.width).filter(|_| self.width > 0) {
            start += 1 + match memchr::memrchr(b'\n', row) {
                Some(end) if end == self.width && !row[..end].contains(&b'\n') => return Some(start),
                Some(end) => end,
                None => self.width + memchr::memchr(b'\n', &lines[start + self.width..])?,
            };
        }
        None
    }
}

/// Masks one session's text. Its copies share one memory.
#[derive(Clone, Default)]
pub struct Masker {
    rules: MaskRules,
    memory: Rc<RefCell<Memory>>,
}

impl MaskRules {
    /// A masker that has seen nothing.
    pub fn masker(&self) -> Masker {
        Masker { rules: self.clone(), memory: Rc::default() }
    }

    /// Masks a command line that is no part of a session's text.
    pub fn command(&self, text: &str) -> String {
        self.masker().command(text)
    }

    /// The same for one that is split already. A flag in one word says what the next is.
    pub fn words_of_command(&self, words: &[String]) -> Vec<String> {
        let masker = self.masker();
        let mut pieces: Vec<String> = words.iter().flat_map(|word| [masker.command(word), " ".into()]).collect();
        masker.pieces(" ", &mut pieces, false, &mut Context::default());
        pieces.into_iter().step_by(2).collect()
    }
}

impl Masker {
    /// Masks any text by itself.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.lines(text, &mut Context::default())
    }

    /// Masks a command line. Unlike a line of `env`'s, it goes on after an assignment that starts it.
    pub fn command(&self, text: &str) -> String {
        let masked = self.text(&format!(" {}", text.replace('\n', "\n "))).replace("\n ", "\n");
        masked.strip_prefix(' ').unwrap_or(&masked).into()
    }

    /// Masks whole lines, which follow those that have made the `context`.
    pub fn lines<'a>(&self, text: &'a str, context: &mut Context) -> Cow<'a, str> {
        let secrets = self.in_lines(text, context);
        if secrets.is_empty() { text.into() } else { replace(text, &secrets, 0..text.len()).into() }
    }

    /// The secrets in whole lines, in order and apart.
    pub fn in_lines(&self, text: &str, context: &mut Context) -> Vec<Secret> {
        let (mut secrets, mut at) = (Vec::new(), 0);
        // Where each kind of search found its next candidate, so that none is repeated.
        let mut next = vec![None; 1 + self.rules.custom.len()];
        while let Some(words) = self.rules.words().filter(|_| at < text.len()) {
            for (index, found) in next.iter_mut().enumerate().filter(|(_, found)| found.is_none_or(|found| found < at))
            {
                let start = match index.checked_sub(1) {
                    None => words.find(&text[at..]).map(|start| at + start),
                    Some(custom) => self.rules.custom[custom].find_at(text, at).map(|found| found.start()),
                };
                *found = Some(start.unwrap_or(text.len()));
            }
            let mut found = if context.is_open() { at } else { next.iter().flatten().copied().min().unwrap_or(at) };
            found = self.first_unworded(text, at, found, context).unwrap_or(found);
            if found >= text.len() {
                break;
            }
            let start = memchr::memrchr(b'\n', &text.as_bytes()[at..found]).map_or(at, |newline| at + newline + 1);
            let end = memchr::memchr(b'\n', &text.as_bytes()[found..]).map_or(text.len(), |newline| found + newline);
            // A return starts a line too.
            at = start;
            for line in text[start..end].trim_end_matches('\r').split('\r') {
                let in_line = self.in_line(line, false, context);
                secrets.extend(in_line.into_iter().map(|(secret, kind)| (at + secret.start..at + secret.end, kind)));
                at += line.len() + 1;
            }
            at = end + 1;
        }
        secrets
    }

    /// The first place from `from` up to `to` whose line must be searched though it has no word. It looks at a stretch at
    /// a time, so that neither search runs far past the other's find.
    fn first_unworded(&self, text: &str, mut from: usize, to: usize, context: &Context) -> Option<usize> {
        let (text, memory) = (text.as_bytes(), self.memory.borrow());
        let mut size = 64;
        while from < to {
            let least = (from + size).min(to);
            let end = memchr::memchr(b'\n', &text[least..to]).map_or(to, |newline| least + newline + 1);
            let filling = context.first_filling(&text[from..end]).map(|start| from + start);
            if let Some(found) = memory.next(&text[..filling.unwrap_or(end)], from).or(filling) {
                return Some(found);
            }
            (from, size) = (end, size * 2);
        }
        None
    }

    /// Masks one line, and moves `cursor`, a byte of it, along. An `open` line may be cut short, so the start
    /// of a secret counts too.
    pub fn line(&self, line: &mut String, open: bool, context: &mut Context, cursor: Option<&mut usize>) {
        let secrets = self.in_line(line, open, context);
        if !secrets.is_empty() {
            if let Some(cursor) = cursor {
                let within = line.floor_char_boundary(*cursor);
                *cursor = replace(line, &secrets, 0..within).len() + cursor.saturating_sub(line.len());
            }
            *line = replace(line, &secrets, 0..line.len());
        }
    }

    /// Masks `text` as the rest of a line that begins with `lead`.
    pub fn after(&self, lead: &str, text: &str) -> String {
        let mut pieces = [text.to_owned()];
        self.pieces(lead, &mut pieces, false, &mut Context::default());
        pieces.concat()
    }

    /// Masks the `pieces` of one line, which follow `lead`. A mask stands where its secret began.
    pub fn pieces(&self, lead: &str, pieces: &mut [String], open: bool, context: &mut Context) {
        let line = format!("{lead}{}", pieces.concat());
        let (secrets, mut at) = (self.in_line(&line, open, context), lead.len());
        for (index, piece) in pieces.iter_mut().enumerate().filter(|_| !secrets.is_empty()) {
            let part = at..at + piece.len();
            at = part.end;
            let is_cut = |(secret, _): &&Secret| secret.start < part.start && secret.end > part.start;
            let cut = (index == 0).then(|| secrets.iter().find(is_cut)).flatten();
            *piece = cut.map_or("", |(_, kind)| kind.mask()).to_owned() + &replace(&line, &secrets, part);
        }
    }

    /// Where to cut `line`, at `most` or a little before, so that no secret is parted from its name or its own start.
    pub fn cut(&self, line: &str, most: usize) -> usize {
        let most = line.floor_char_boundary(most);
        let from = line.floor_char_boundary(most.saturating_sub(AROUND_BYTES));
        let around = &line[from..line.floor_char_boundary(most + AROUND_BYTES)];
        let secrets = self.in_line(around, true, &mut Context::default());
        let before = secrets.partition_point(|(secret, _)| from + secret.end <= most);
        let Some((next, _)) = secrets.get(before) else { return most };
        let earliest = secrets[..before].last().map_or(0, |(secret, _)| secret.end);
        line.floor_char_boundary(from + next.start.saturating_sub(NAME_BYTES).max(earliest)).min(most)
    }

    /// The secrets in one line, in order and apart.
    pub fn in_line(&self, line: &str, open: bool, context: &mut Context) -> Vec<Secret> {
        let (mut secrets, is_full) = (Vec::new(), context.is_filled_by(line));
        if self.rules.words().is_none() {
            return secrets;
        }
        let line = line.trim_end_matches([' ', '\r']);
        self.rules.find(line, open || is_full, &mut context.begun, &mut secrets);
        // A value that is still being written is kept once it is whole.
        for (secret, kind) in secrets.iter().filter(|(secret, _)| !open || secret.end < line.len()) {
            self.remember(&line[secret.clone()], *kind);
        }
        let memory = self.memory.borrow();
        memory.find(line, &mut secrets);
        secrets.extend((open || is_full).then(|| memory.start_at_end(line)).flatten());
        drop(memory);
        let mut folded = std::mem::take(&mut context.folded);
        if !folded.is_empty() {
            self.across_fold(&folded, line, open || is_full, &mut secrets);
        }
        if is_full {
            folded += line;
            context.folded =
                folded.split_off(folded.floor_char_boundary(folded.len().saturating_sub(NAME_BYTES.max(line.len()))));
        }
        tidy(line, &mut secrets);
        secrets
    }

    fn remember(&self, value: &str, kind: Kind) {
        let mut memory = self.memory.borrow_mut();
        if mask_in(value).is_none() {
            memory.add(value, kind);
        }
        // What `base64 -d` will print. Of `user:password`, the second part comes alone too.
        if let Some(text) = kubernetes::decoded(value).filter(|text| !text.trim_end().contains('\n')) {
            memory.add(text.trim_end(), kind);
            text.trim_end().split_once(':').into_iter().for_each(|(_, password)| memory.add(password, kind));
        }
    }

    /// Adds the secret that starts `line`, if that is the rest of the line `before`. Only a pager knows whether it
    /// is, so a word doesn't count.
    fn across_fold(&self, before: &str, line: &str, open: bool, secrets: &mut Vec<Secret>) {
        let joined = format!("{before}{}", &line[..line.floor_char_boundary(AROUND_BYTES)]);
        let (mut by_rules, mut known) = (Vec::new(), Vec::new());
        self.rules.find(&joined, open, &mut Begun::default(), &mut by_rules);
        self.memory.borrow().find(&joined, &mut known);
        let rest = |(secret, kind): &Secret| {
            let end = secret.end.checked_sub(before.len()).filter(|&end| end > 0)?;
            Some((secret.start.saturating_sub(before.len())..end, *kind))
        };
        secrets.extend(known.iter().filter_map(rest));
        for (found, (part, kind)) in by_rules.iter().filter_map(|found| Some((&found.0, rest(found)?))) {
            let text = &line[part.clone()];
            let is_stub = text.len() <= 4 && !line[part.end..].starts_with([':', '=']);
            if text.contains(char::is_alphanumeric) && (is_stub || Randomness::of(text) == Randomness::Random) {
                self.remember(&joined[found.clone()], kind);
                secrets.push((part, kind));
            }
        }
    }
}

#[cfg(test)]
mod tests;
