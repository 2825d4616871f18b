//! `read_file`. Lines are masked before they are searched, and no more of the file is fetched than the result takes.

use regex::Regex;

use super::download::Download;
use super::helper::with_helper;
use super::view::{View, escaped};
use crate::host::transfer::line::{Halt, Line};
use crate::host::transfer::local::check_size;
use crate::host::transfer::secrets;
use crate::model::limits::{COPY_BYTES, EDIT_BYTES};
use crate::model::{Code, Error, FileCall, FileDone, NO_LAST_NEWLINE, Page, Result, size_in_words};
use crate::term::{Context, regex};

/// Refuses bytes that are no text.
pub fn check_text(bytes: &[u8], size: u64) -> Result<()> {
    let is_control = |byte: &&u8| **byte < b' ' && !b"\x07\x08\t\n\x0b\x0c\r\x1b".contains(byte);
    let start = &bytes[..bytes.len().min(8 << 10)];
    let is_noise = str::from_utf8(start).is_err() && start.iter().filter(is_control).count() * 32 > start.len();
    if memchr::memchr(0, bytes).is_none() && !is_noise {
        return Ok(());
    }
    let kind = if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") { "UTF-16" } else { "binary" };
    Err(Error::new(Code::Unsupported, format!("the file is {kind} ({}); get it with copy_file", size_in_words(size))))
}

/// Gathers the lines that are wanted.
struct Pager<'a> {
    page: &'a Page,
    grep: Option<Regex>,
    text: String,
    /// How many lines have been seen, and the first and last in the text.
    count: u64,
    shown: Option<(u64, u64)>,
    /// The first line that is wanted and had no room, and whether the last one is cut.
    next: Option<u64>,
    is_cut: bool,
}

impl Pager<'_> {
    fn is_full(&self) -> bool {
        self.next.is_some() || self.page.to_line.is_some_and(|last| self.count >= last)
    }

    fn add(&mut self, line: &str) {
        let is_wanted = !self.is_full() && self.count + 1 >= self.page.from_line;
        self.count += 1;
        let bare = || line.trim_end_matches(['\r', '\n']);
        if !is_wanted || self.grep.as_ref().is_some_and(|grep| !grep.is_match(bare())) {
            return;
        }
        let line = if self.grep.is_some() { &format!("{}:{}\n", self.count, bare()) } else { line };
        let room = self.page.max_bytes.saturating_sub(self.text.len());
        if line.len() > room && self.shown.is_some() {
            self.next = Some(self.count);
            return;
        }
        self.text += &line[..line.floor_char_boundary(room)];
        self.shown = Some((self.shown.map_or(self.count, |(first, _)| first), self.count));
        if line.len() > room {
            (self.is_cut, self.next) = (true, Some(self.count + 1));
        }
    }

    /// `is_whole` says that all of a file of `size` has been seen.
    fn notes(&self, is_whole: bool, size: u64) -> Vec<String> {
        let count = self.count;
        let of = if is_whole { format!("of {count}") } else { format!("of a file of {}", size_in_words(size)) };
        let lines = match self.shown {
            _ if count == 0 => "the file is empty".into(),
            None if self.grep.is_some() => "no line matches".into(),
            None => format!("the file has only {count} lines"),
            Some(_) if self.grep.is_some() => format!("matching lines {of}"),
            Some((first, last)) => format!("lines {first}-{last} {of}"),
        };
        let next = self.next.filter(|&next| !is_whole || next <= count);
        let said = [
            (true, lines),
            (self.is_cut, "the line is longer than max_bytes, and is cut".into()),
            (next.is_some(), format!("go on with from_line {}", next.unwrap_or_default())),
            (self.text.contains("\r\n"), "CRLF line ends".into()),
            (!self.is_cut && !self.text.is_empty() && !self.text.ends_with('\n'), NO_LAST_NEWLINE.into()),
        ];
        said.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note).collect()
    }
}

pub fn read(line: &mut Line, call: &FileCall, page: &Page) -> Result<FileDone, Halt> {
    with_helper(line, |helper| {
        let grep = page.grep.as_deref().map(|pattern| regex("grep", pattern)).transpose()?;
        let mut download = Download::begin(helper, &call.path, false)?;
        let size = download.found.size;
        download.found.check('r').and_then(|()| check_size(size, COPY_BYTES, "use run, with tail or grep"))?;
        let mut pager = Pager { page, grep, text: String::new(), count: 0, shown: None, next: None, is_cut: false };
        let (mut open, mut context, mut has_escapes) = (Vec::new(), Context::default(), false);
        while !pager.is_full()
            && let Some(bytes) = download.next(helper)?
        {
            check_text(&bytes, size)?;
            open.extend(bytes);
            let end = if download.is_whole { open.len() } else { memchr::memrchr(b'\n', &open).map_or(0, |at| at + 1) };
            let (text, before) = (escaped(&open[..end]), pager.text.len());
            let secrets = secrets::find(helper.line, &text, &mut context)?;
            let is_escaped = text.len() > end;
            View::new(text, secrets).masked.split_inclusive('\n').for_each(|line| pager.add(line));
            has_escapes |= is_escaped && pager.text[before..].contains(r"\x");
            open.drain(..end);
            if open.len() as u64 > EDIT_BYTES {
                let message =
                    format!("a line has more than {}; get the file with copy_file", size_in_words(EDIT_BYTES));
                return Err(Error::new(Code::TooLarge, message).into());
            }
        }
        let stamp = download.finish(helper)?.map(|sum| download.found.stamp(&sum));
        let mut notes = pager.notes(download.is_whole, size);
        notes.extend(has_escapes.then(|| r"not UTF-8: \xNN stands for a byte, in edit_file too".into()));
        Ok(FileDone { text: pager.text, notes, stamp })
    })
}
