//! Text from elsewhere, made fit to be shown to the person or to name a file.

use subtle::ConstantTimeEq;

/// How each text that stands for a secret begins.
pub const MASK_OPENING: &str = "[masked: ";

/// Whether a character shows as nothing, as a plain space, or changes the order of others. The ranges are
/// Unicode's format characters, other default ignorable ones, and spaces.
fn is_unseen(c: char) -> bool {
    c.is_control()
        || (c.is_whitespace() && c != ' ')
        || matches!(u32::from(c),
            0xad | 0x34f | 0x600..=0x605 | 0x61c | 0x6dd | 0x70f | 0x890 | 0x891 | 0x8e2 | 0x115f | 0x1160 | 0x17b4
            | 0x17b5 | 0x180b..=0x180f | 0x200b..=0x200f | 0x202a..=0x202e | 0x2060..=0x206f | 0x2800 | 0x3164
            | 0xe000..=0xf8ff | 0xfe00..=0xfe0f | 0xfeff | 0xffa0 | 0xfff0..=0xfffc | 0x110bd | 0x110cd
            | 0x13430..=0x1343f | 0x1bca0..=0x1bca3 | 0x1d173..=0x1d17a | 0xe0000..)
}

/// `text` on one line, with every character that would not be seen spelt out.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => shown.push_str("<Enter>"),
            '\t' => shown.push_str("<Tab>"),
            '\x1b' => shown.push_str("<Esc>"),
            '\0'..' ' => shown.extend(['<', '^', char::from(c as u8 + b'@'), '>']),
            _ if is_unseen(c) => shown.push_str(&format!("<U+{:04X}>", u32::from(c))),
            _ => shown.push(c),
        }
    }
    shown
}

/// The first `bytes` of `text`, and an ellipsis if it has more.
pub fn shortened(text: &str, bytes: usize) -> String {
    format!("{}{}", &text[..text.floor_char_boundary(bytes)], if text.len() > bytes { "…" } else { "" })
}

/// FNV-1a, for file names that must be the same in every release.
pub fn stable_hash(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Whether `given` is `secret`. Every byte is compared, so that the time taken says nothing.
pub fn is_secret(secret: &str, given: &str) -> bool {
    secret.as_bytes().ct_eq(given.as_bytes()).into()
}
