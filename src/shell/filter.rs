//! Takes a session's marks out of what the person gets.

use super::Token;
use super::osc_marks::OPENING;
use crate::model::limits::SEQUENCE_BYTES;

const BEL: u8 = 0x07;

/// How a line of the bash hook ends that `set -v` prints. The rest of it and the next line are taken out with it.
const VERBOSE: &[u8] = b";V";

/// Takes one session's marks out of a stream, however it is split. All that it ever holds back is
/// the start of an escape sequence, which a terminal could not have shown yet.
#[derive(Debug)]
pub struct Filter {
    opening: Vec<u8>,
    /// What may become a mark, or is one that hasn't ended yet.
    held: Vec<u8>,
    /// How many line ends are yet to be taken out, and how many bytes at most.
    verbose: (u8, usize),
}

impl Filter {
    pub fn new(token: Token) -> Self {
        Self::opening_with(format!("{OPENING}{token}"))
    }

    /// The same for other strings that end with BEL.
    pub(super) fn opening_with(opening: String) -> Self {
        Self { opening: opening.into(), held: Vec::new(), verbose: (0, 0) }
    }

    /// Whether `bytes` can be passed on as they are.
    pub fn ignores(&self, bytes: &[u8]) -> bool {
        self.held.is_empty()
            && self.verbose.0 == 0
            && !bytes.ends_with(b"\x1b")
            && memchr::memmem::find(bytes, b"\x1b]").is_none()
    }

    /// Adds the whole marks in `bytes` to `marks`, and all else to `shown`.
    pub fn feed(&mut self, mut bytes: &[u8], shown: &mut Vec<u8>, marks: &mut Vec<u8>) {
        while let Some(&byte) = bytes.first() {
            let expected = self.opening.get(self.held.len());
            let used = match expected {
                _ if self.verbose.0 > 0 => {
                    let (lines, room) = self.verbose;
                    self.verbose = if room == 0 { (0, 0) } else { (lines - u8::from(byte == b'\n'), room - 1) };
                    1
                }
                Some(&expected) if byte == expected => {
                    self.held.push(byte);
                    1
                }
                Some(_) if self.held.is_empty() => {
                    let text = memchr::memchr(0x1b, bytes).unwrap_or(bytes.len());
                    shown.extend(&bytes[..text]);
                    text
                }
                Some(_) => {
                    shown.append(&mut self.held);
                    0
                }
                None if byte == BEL => {
                    marks.append(&mut self.held);
                    marks.push(BEL);
                    1
                }
                None if b"\r\n".contains(&byte) && self.held.ends_with(VERBOSE) => {
                    (self.held, self.verbose) = (Vec::new(), (2, SEQUENCE_BYTES));
                    0
                }
                // Other output has cut into the mark, and must not be swallowed with it.
                None if byte < b' ' || self.held.len() > 2 * SEQUENCE_BYTES => {
                    self.held.clear();
                    0
                }
                None => {
                    self.held.push(byte);
                    1
                }
            };
            bytes = &bytes[used..];
        }
    }

    /// What is held back, at the end of the stream.
    pub fn finish(&mut self) -> Vec<u8> {
        Some(std::mem::take(&mut self.held)).filter(|held| held.len() < self.opening.len()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: Token = Token(0xabc123);

    #[test]
    fn only_this_sessions_marks_are_taken_out_however_the_stream_is_split() {
        let (ours, others) = ("\x1b]7770;abc1231;B\x07", "\x1b\x1b]7770;abc9991;B\x07\x1b[1m");
        let verbose = "\x1b]7770;abc1231;V\r\n{ the hook's line;}\r\n";
        let stream = format!("a{verbose}{ours}{others}{ours}\x1b]7770;abc1231;D;\r\nkernel\x1b]77");
        for size in 1..stream.len() {
            let (mut filter, mut shown, mut marks) = (Filter::new(TOKEN), Vec::new(), Vec::new());
            for piece in stream.as_bytes().chunks(size) {
                match filter.ignores(piece) {
                    true => shown.extend(piece),
                    false => filter.feed(piece, &mut shown, &mut marks),
                }
            }
            shown.extend(filter.finish());
            assert_eq!(String::from_utf8(shown).unwrap(), format!("a{others}\r\nkernel\x1b]77"));
            assert_eq!(marks, ours.repeat(2).as_bytes());
        }
    }
}
