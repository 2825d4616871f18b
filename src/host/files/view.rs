//! A file as an agent sees it: as text, with masks in place of its secrets. An edit is made to that view, so no secret is
//! ever compared with what an agent has sent.

use std::fmt::Write;
use std::ops::Range;
use std::time::Duration;

use similar::TextDiff;

use super::near;
use crate::host::transfer::secrets::Secret;
use crate::model::{Code, Error, Result};
use crate::term::mask_in;

/// After this long a diff is finished roughly. It is still true.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// `bytes` as text, with `\xE9` for each byte that isn't UTF-8.
pub fn escaped(bytes: &[u8]) -> String {
    bytes.utf8_chunks().fold(String::with_capacity(bytes.len()), |mut text, chunk| {
        text += chunk.valid();
        chunk.invalid().iter().for_each(|byte| _ = write!(text, r"\x{byte:02X}"));
        text
    })
}

/// The reverse.
pub fn unescaped(text: &str) -> Vec<u8> {
    let mut pieces = text.split(r"\x");
    let first = pieces.next().unwrap_or_default().as_bytes().to_vec();
    pieces.fold(first, |mut bytes, piece| {
        let digits =
            piece.get(..2).filter(|digits| digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'A'..=b'F')));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()).filter(|byte| !byte.is_ascii()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(br"\x".iter().chain(piece.as_bytes())),
        }
        bytes
    })
}

/// A unified diff without its header, with so many lines of `context`.
pub fn diff(old: &str, new: &str, context: usize) -> String {
    // It would take a lone return for a line's end, and the person would see the rest as a line of the diff's own.
    let [old, new] = [old, new].map(|text| text.replace('\r', "<^M>"));
    TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new).unified_diff().context_radius(context).to_string()
}

pub struct View {
    text: String,
    pub masked: String,
    /// Each secret, and where its mask is.
    secrets: Vec<(Secret, Range<usize>)>,
}

/// A view after an edit.
pub struct Edited {
    pub text: String,
    pub masked: String,
    /// The line on which the change starts.
    pub line: usize,
    /// Where each secret that is kept was, and where it is.
    pub kept: Vec<(Range<usize>, Range<usize>)>,
    pub removed: usize,
}

/// What stands before `at` on its line.
fn lead(text: &str, at: usize) -> &str {
    text[..at].rsplit('\n').next().unwrap_or_default()
}

/// The masks in `text`, which starts at `offset`.
fn masks(text: &str, offset: usize) -> Vec<Range<usize>> {
    let mask_at = |(at, _)| {
        let end = at + text[at..].bytes().take(32).position(|byte| byte == b']')? + 1;
        mask_in(&text[at..end]).filter(|mask| mask.len() == end - at).map(|_| offset + at..offset + end)
    };
    text.match_indices('[').filter_map(mask_at).collect()
}

impl View {
    pub fn new(text: String, secrets: Vec<Secret>) -> Self {
        let (mut masked, mut placed, mut at) = (String::with_capacity(text.len()), Vec::new(), 0);
        for (secret, mask) in secrets {
            masked += &text[at..secret.start];
            at = secret.end;
            placed.push(((secret, mask), masked.len()..masked.len() + mask.len()));
            masked += mask;
        }
        masked += &text[at..];
        Self { text, masked, secrets: placed }
    }

    /// Whether every line ends with CRLF.
    pub fn has_crlf(&self) -> bool {
        let count = self.text.matches("\r\n").count();
        count > 0 && count == self.text.matches('\n').count()
    }

    /// The one place of `old`.
    pub fn find(&self, old: &str) -> Result<Range<usize>> {
        let cuts_mask = |at: usize| {
            let next = self.secrets.partition_point(|(_, mask)| mask.end <= at);
            self.secrets.get(next).is_some_and(|(_, mask)| mask.start < at)
        };
        // Two places may overlap.
        let next = |from: usize| Some(from + self.masked.get(from..)?.find(old)?);
        let places = std::iter::successors(next(0), |&at| next(self.masked.ceil_char_boundary(at + 1)));
        let places = places.filter(|&at| !cuts_mask(at) && !cuts_mask(at + old.len()));
        match places.take(near::PLACES + 1).collect::<Vec<_>>()[..] {
            [at] => Ok(at..at + old.len()),
            [] => Err(near::not_found(&self.masked, old)),
            ref places => Err(near::several(&self.masked, places)),
        }
    }

    /// The view with `new` in place of `part`. A mask in `new` stands for the secret in `part` that had the same text before
    /// it on its line, or for the only one.
    pub fn replace(&self, part: Range<usize>, new: &str) -> Result<Edited> {
        let masked = [&self.masked[..part.start], new, &self.masked[part.end..]].concat();
        let (within, given) =
            (self.secrets.iter().filter(|(_, mask)| part.contains(&mask.start)), masks(new, part.start));
        let within: Vec<_> = within.collect();
        let key = |text, mask: &Range<usize>| (lead(text, mask.start), &text[mask.clone()]);
        let (mut old_by_key, mut new_by_key) =
            (std::collections::HashMap::<_, Vec<_>>::new(), std::collections::HashMap::<_, Vec<_>>::new());
        let is_only = within.len() == 1 && given.len() == 1;
        let key = |text, mask| Some(key(text, mask)).map(|(lead, mask)| (if is_only { "" } else { lead }, mask));
        within
            .iter()
            .for_each(|(secret, mask)| old_by_key.entry(key(&self.masked, mask)).or_default().push(secret.0.clone()));
        given.iter().for_each(|mask| new_by_key.entry(key(&masked, mask)).or_default().push(mask.clone()));
        let mut placed = Vec::new();
        for (key, masks) in new_by_key {
            let secrets = old_by_key.remove(&key).filter(|secrets| secrets.len() == masks.len()).ok_or_else(unclear)?;
            placed.extend(secrets.into_iter().zip(masks));
        }
        for ((secret, _), mask) in self.secrets.iter().filter(|(_, mask)| !part.contains(&mask.start)) {
            let start = if mask.start < part.start { mask.start } else { mask.start + new.len() - part.len() };
            placed.push((secret.clone(), start..start + mask.len()));
        }
        placed.sort_by_key(|(_, mask)| mask.start);
        let (mut text, mut kept, mut at) = (String::with_capacity(masked.len()), Vec::new(), 0);
        for (secret, mask) in placed {
            text += &masked[at..mask.start];
            kept.push((secret.clone(), text.len()..text.len() + secret.len()));
            text += &self.text[secret];
            at = mask.end;
        }
        text += &masked[at..];
        let line = self.masked[..part.start].matches('\n').count() + 1;
        Ok(Edited { text, masked, line, kept, removed: within.len() - given.len() })
    }
}

fn unclear() -> Error {
    let message = "the new text has a mask, and it isn't clear which secret that stands for; keep each mask after the same \
                   text on its line, or change only the parts between the masks";
    Error::new(Code::Policy, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MASK: &str = "[masked: password]";

    fn view() -> View {
        View::new("a=one\nb=two\nc=3\n".into(), vec![(2..5, MASK), (8..11, MASK)])
    }

    fn edited(old: &str, new: &str) -> Result<String> {
        let (view, [old, new]) = (view(), [old, new].map(|text| text.replace('*', MASK)));
        view.replace(view.find(&old)?, &new).map(|edited| edited.text)
    }

    #[test]
    fn each_mask_gets_its_own_secret_back() {
        assert_eq!(edited("c=3", "c=4").unwrap(), "a=one\nb=two\nc=4\n");
        assert_eq!(edited("a=*\nb=*", "b=*\nx\na=*").unwrap(), "b=two\nx\na=one\nc=3\n");
        assert_eq!(edited("a=*\nb=*", "b=*").unwrap(), "b=two\nc=3\n");
        assert_eq!(edited("b=*", "long=*").unwrap(), "a=one\nlong=two\nc=3\n");
        for new in ["x=*\ny=*", "a=*\na=*"] {
            assert_eq!(edited("a=*\nb=*", new).unwrap_err().code, Code::Policy);
        }
        assert_eq!(edited("c=3", "c=*").unwrap_err().code, Code::Policy);
    }

    #[test]
    fn a_right_guess_of_a_secret_fails_as_a_wrong_one_does() {
        assert_eq!(edited("a=one", "x").unwrap_err(), edited("a=onx", "x").unwrap_err());
        assert!(edited("a=[masked", "x").is_err());
    }

    #[test]
    fn places_that_overlap_are_several() {
        assert!(View::new("aaa".into(), Vec::new()).find("aa").is_err());
    }

    #[test]
    fn bytes_that_are_not_utf8_come_back_from_their_escapes() {
        let bytes = b"caf\xe9 \\x41 \\xe9 \xc3\xa9 \\x";
        assert_eq!(escaped(bytes), r"caf\xE9 \x41 \xe9 é \x");
        assert_eq!(unescaped(&escaped(bytes)), bytes);
    }
}
