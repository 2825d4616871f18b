//! Takes the echo of a file's encoded bytes out of the output. The helper echoes nothing, so there is one only if its
//! connection has ended and another shell is reading.

use std::sync::Arc;

/// No other output has so long a word in common with what was sent. Once an echo has been seen, shorter words count, and
/// one of the greatest length is no longer looked up.
const TELLING: usize = 16;
const SUSPECT: usize = 5;
const LONGEST: usize = 32;

const ESC: u8 = 0x1b;

fn is_encoded(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=\\".contains(&byte)
}

#[derive(Default)]
pub struct EchoFilter {
    /// What has been sent and not yet answered.
    sent: Option<Arc<[u8]>>,
    /// The start of a word that may be its echo, and once that is long enough, whether it is.
    word: Vec<u8>,
    verdict: Option<bool>,
    /// The start of an escape sequence.
    escape: Vec<u8>,
    /// How many words have been taken out.
    pub echoes: u64,
}

impl EchoFilter {
    /// Looks for the echo of `sent` from now on, or for none.
    pub fn expect(&mut self, sent: Option<Arc<[u8]>>) {
        (self.sent, self.echoes) = (sent, 0);
    }

    pub fn is_idle(&self) -> bool {
        self.sent.is_none() && self.word.is_empty() && self.escape.is_empty()
    }

    /// What is to be shown of `bytes`, and of what was held back before.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut shown = Vec::with_capacity(bytes.len());
        if self.sent.as_ref().is_none_or(|sent| sent.is_empty()) {
            self.verdict = None;
            return [&std::mem::take(&mut self.word), &std::mem::take(&mut self.escape), bytes].concat();
        }
        for &byte in bytes {
            match (is_encoded(byte), self.verdict) {
                _ if !self.escape.is_empty() => self.follow_escape(byte, &mut shown),
                (true, Some(true)) => {}
                (true, Some(false)) => shown.push(byte),
                (true, None) => {
                    self.word.push(byte);
                    self.verdict = (self.word.len() == LONGEST).then(|| self.judge(&mut shown));
                }
                (false, _) => {
                    self.judge(&mut shown);
                    self.verdict = None;
                    if byte == ESC { self.escape.push(byte) } else { shown.push(byte) }
                }
            }
        }
        shown
    }

    /// An editor goes back up over the rows that it has echoed. Those aren't there, so it would draw over others.
    fn follow_escape(&mut self, byte: u8, shown: &mut Vec<u8>) {
        self.escape.push(byte);
        let is_csi = self.escape[1] == b'[';
        if is_csi && (self.escape.len() == 2 || (b' '..b'@').contains(&byte)) && self.escape.len() < LONGEST {
            return;
        }
        let goes_up = if is_csi { b"AFH".contains(&byte) } else { byte == b'M' };
        shown.extend(self.escape.drain(..).filter(|_| !(goes_up && self.echoes > 0)));
    }

    /// Whether the word is an echo. If not, it is added to `shown`.
    fn judge(&mut self, shown: &mut Vec<u8>) -> bool {
        let (word, has_echoed) = (&self.word, self.echoes > 0);
        let was_sent = || self.sent.as_ref().is_some_and(|sent| memchr::memmem::find(sent, word).is_some());
        let is_echo = (has_echoed && word.len() == LONGEST)
            || (word.len() >= if has_echoed { SUSPECT } else { TELLING } && was_sent());
        shown.extend(self.word.drain(..).filter(|_| !is_echo));
        self.echoes += u64::from(is_echo);
        is_echo
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_echo_of_what_was_sent_is_taken_out() {
        let sent = "q83vEjRWeJCrze8SNFZ4kKvN7xI0VniQq83vEjRWeJCrze8SNFZ4kA+/0123456789abcdefghij";
        let other = "\x1b[Ajob: /usr/share/doc/averylongnamethatisnoechoofanything done\r\n$ ";
        let stream = format!("{other}{} \r\x1b[2A\x1b[K{}^C\r\nclosed", &sent[3..60], &sent[60..70]);
        for size in [1, 7, 999] {
            let mut filter = EchoFilter::default();
            filter.expect(Some(sent.as_bytes().into()));
            let mut shown: Vec<u8> = stream.as_bytes().chunks(size).flat_map(|piece| filter.feed(piece)).collect();
            assert_eq!(filter.echoes, 2);
            filter.expect(None);
            shown.extend(filter.feed(b""));
            assert_eq!(String::from_utf8(shown).unwrap(), format!("{other} \r\x1b[K^C\r\nclosed"));
        }
    }
}
