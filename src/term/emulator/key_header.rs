//! Sees the words that come with a private key go by, even if they come in two reads.

use crate::term::mask::KeyBlock;
use crate::term::scan::Token;

const WORDS: &[u8] = KeyBlock::TELLTALE.as_bytes();

#[derive(Debug, Default)]
pub struct KeyHeader {
    /// How many of their bytes the text so far ends with.
    matched: usize,
    /// Whether this piece of output has them, or ends in their start. Few do, and the others need no closer look.
    is_near: bool,
}

impl KeyHeader {
    /// Tells of the output whose tokens follow, and whether the scanner `holds` earlier bytes that may turn out to be text.
    pub fn expect(&mut self, output: &[u8], holds: bool) {
        let starts = (1..WORDS.len()).any(|length| output.ends_with(&WORDS[..length]));
        let is_begun = self.matched > 0 || (self.is_near && holds);
        self.is_near = is_begun || starts || memchr::memmem::find(output, WORDS).is_some();
    }

    /// Whether they end in `token`.
    pub fn ends_in(&mut self, token: Token<'_>) -> bool {
        let (Token::Text(text), true) = (token, self.is_near) else {
            self.matched = 0;
            return false;
        };
        let mut found = false;
        for &byte in text {
            // Their first letter comes only once in them.
            self.matched = if byte == WORDS[self.matched] { self.matched + 1 } else { usize::from(byte == WORDS[0]) };
            found |= self.matched == WORDS.len();
            self.matched %= WORDS.len();
        }
        found
    }
}
