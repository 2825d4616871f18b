//! Finds secrets in a file as the session's masking does, which knows those that the terminal has shown.

use std::ops::Range;

use super::line::{Halt, Line};
use crate::model::Result;
use crate::session::FileAct;
use crate::term::{AROUND_BYTES, Context};

/// So much text is given to the core at a time, unless one line is longer.
const PIECE_BYTES: usize = 128 << 10;

/// Amid binary data, shorter stretches of text are chance.
const TEXT_BYTES: usize = 16;

/// Some bytes of a text, and the mask that stands for them.
pub type Secret = (Range<usize>, &'static str);

/// The secrets in whole lines, which follow those that have made the `context`.
pub fn find(line: &Line, text: &str, context: &mut Context) -> Result<Vec<Secret>> {
    let (mut all, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let least = (start + PIECE_BYTES).min(text.len());
        let end = memchr::memchr(b'\n', &text.as_bytes()[least..]).map_or(text.len(), |at| least + at + 1);
        let (piece, before) = (text[start..end].to_owned(), std::mem::take(context));
        let (found, after) = line.in_core(move |session| {
            let search = || {
                let mut context = before.clone();
                (session.masker.in_lines(&piece, &mut context), context)
            };
            // A value that is named further down may stand by itself further up.
            Some(search()).filter(|(found, _)| found.is_empty()).unwrap_or_else(search)
        })?;
        all.extend(found.into_iter().map(|(secret, kind)| (start + secret.start..start + secret.end, kind.mask())));
        (*context, start) = (after, end);
    }
    Ok(all)
}

/// The text in `bytes`, be that UTF-8, the Latin letters of UTF-16, or strings amid binary data.
fn text_in(bytes: &[u8]) -> String {
    if memchr::memchr(0, bytes).is_none() {
        return String::from_utf8_lossy(bytes).into();
    }
    let may_be_text = |byte: &u8| matches!(byte, 0 | b' '..=b'~' | b'\t' | b'\n' | b'\r');
    let (mut text, mut rest) = (String::new(), bytes);
    while let Some(window) = rest.get(..TEXT_BYTES) {
        // Looking from its end skips most of what is no text.
        if let Some(at) = window.iter().rposition(|byte| !may_be_text(byte)) {
            rest = &rest[at + 1..];
            continue;
        }
        let (stretch, after) = rest.split_at(rest.iter().position(|byte| !may_be_text(byte)).unwrap_or(rest.len()));
        // One NUL stands between two letters of UTF-16, or else between two strings.
        for (at, word) in stretch.split(|&byte| byte == 0).enumerate() {
            if at > 0 && word.len() != 1 && !text.ends_with('\n') {
                text.push('\n');
            }
            text.extend(word.iter().map(|&byte| char::from(byte)));
        }
        text.push('\n');
        rest = after;
    }
    text
}

/// Looks through a file that is being copied, and has the person asked before a secret is moved.
pub struct Screening {
    /// False where it would go ahead in any case.
    is_needed: bool,
    /// The end of what has passed, since a secret may lie across two blocks.
    tail: Vec<u8>,
}

fn with_secret(act: &FileAct) -> FileAct {
    FileAct { has_secret: true, subject: format!("{}, with a secret in it", act.subject), ..act.clone() }
}

impl Screening {
    pub fn new(line: &mut Line) -> Result<Self> {
        Ok(Self { is_needed: !line.may(&with_secret(&line.act))?, tail: Vec::new() })
    }

    /// Call it before the file's next `bytes` are passed on.
    pub fn check(&mut self, line: &mut Line, bytes: &[u8]) -> Result<(), Halt> {
        for piece in bytes.chunks(PIECE_BYTES).take_while(|_| self.is_needed) {
            self.tail.extend(piece);
            if !find(line, &text_in(&self.tail), &mut Context::default())?.is_empty() {
                return line.require(with_secret(&line.act));
            }
            let from = self.tail.len().saturating_sub(AROUND_BYTES);
            self.tail.drain(..memchr::memchr(b'\n', &self.tail[from..]).map_or(from, |at| from + at + 1));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_found_amid_binary_data_and_in_utf16() {
        let wide: Vec<u8> = "password=secret".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let bytes = [b"\x01ab\xffname\0token=0123456789\0\0\xfe", &wide[..], b"\x02cd"].concat();
        assert_eq!(
            text_in(&bytes).split_whitespace().collect::<Vec<_>>(),
            ["name", "token=0123456789", "password=secret"]
        );
    }
}
