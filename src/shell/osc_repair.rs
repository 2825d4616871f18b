//! On a serial line the kernel prints whenever it likes, even in the middle of a mark. This moves its message in front.

use super::text;
use crate::model::limits::SEQUENCE_BYTES;

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;

/// Holds an OSC string back until it has ended. No terminal could have shown it yet.
#[derive(Debug, Default)]
pub struct MarkRepair {
    held: Vec<u8>,
    after_escape: bool,
}

impl MarkRepair {
    /// What can be passed on, now that `bytes` have come.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<u8> {
        if self.held.is_empty() && !self.after_escape && memchr::memchr(ESC, bytes).is_none() {
            return bytes.into();
        }
        let mut out = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            match (std::mem::take(&mut self.after_escape), byte) {
                (true, b']') => self.held.extend([ESC, byte]),
                (true, _) => {
                    out.push(ESC);
                    self.after_escape = byte == ESC;
                    out.extend((byte != ESC).then_some(byte));
                }
                (false, ESC) => {
                    out.append(&mut self.held);
                    self.after_escape = true;
                }
                (false, _) if self.held.is_empty() => out.push(byte),
                (false, b'\n') => {
                    self.held.push(byte);
                    let is_log = |&at: &usize| {
                        text::is_log(&String::from_utf8_lossy(&self.held[at..self.held.len().min(at + 40)]))
                    };
                    match memchr::memchr_iter(b'[', &self.held).find(is_log) {
                        Some(at) => out.extend(self.held.drain(at..)),
                        // It is noise, or a message that can't be told from the mark. Either is shown.
                        None => out.extend(self.held.drain(..).skip(2)),
                    }
                }
                (false, _) => {
                    self.held.push(byte);
                    if byte == BEL || self.held.len() > SEQUENCE_BYTES {
                        out.append(&mut self.held);
                    }
                }
            }
        }
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repaired(stream: &str) -> String {
        let (mut whole, mut split) = (MarkRepair::default(), MarkRepair::default());
        let out = whole.feed(stream.as_bytes());
        assert_eq!(stream.bytes().flat_map(|byte| split.feed(&[byte])).collect::<Vec<_>>(), out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_kernels_message_leaves_a_mark_whole_and_other_text_is_not_swallowed() {
        let (mark, message) = ("\x1b]7770;abc;D;1;0;/a[1]\x07", "[   12.500000] usb 1-1: new [x]\r\n");
        for at in 2..mark.len() {
            assert_eq!(repaired(&format!("a{}{message}{}b", &mark[..at], &mark[at..])), format!("a{message}{mark}b"));
        }
        assert_eq!(repaired("\x1b]77Oops\r\nmore"), "77Oops\r\nmore");
        let plain = "\x1b\x1b[1m\x1b]0;title\x1b\\\r\n";
        assert_eq!(repaired(plain), plain);
    }
}
