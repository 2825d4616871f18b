//! A secret's place in a line, and the mask that stands for it.

use std::ops::Range;

use crate::model::MASK_OPENING;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Password,
    Secret,
    Token,
    Community,
    PrivateKey,
    Custom,
}

const MASKS: [&str; 6] = [
    "[masked: password]",
    "[masked: secret]",
    "[masked: token]",
    "[masked: community]",
    "[masked: private key]",
    "[masked: custom]",
];

impl Kind {
    pub fn mask(self) -> &'static str {
        MASKS[self as usize]
    }
}

/// Some bytes of a line, and what they are.
pub type Secret = (Range<usize>, Kind);

/// The mask in `text`, if it has one.
pub fn mask_in(text: &str) -> Option<&'static str> {
    text.contains(MASK_OPENING).then(|| MASKS.into_iter().find(|mask| text.contains(mask)))?
}

/// Puts the `secrets` of `line` in order, joins those that overlap, and drops those that are masks already.
pub fn tidy(line: &str, secrets: &mut Vec<Secret>) {
    secrets.retain(|(secret, _)| !secret.is_empty() && !line[secret.start..].starts_with(MASK_OPENING));
    secrets.sort_by_key(|(secret, _)| secret.start);
    secrets.dedup_by(|(later, _), (earlier, _)| {
        let overlaps = later.start < earlier.end;
        earlier.end = earlier.end.max(if overlaps { later.end } else { 0 });
        overlaps
    });
}

/// The `part` of `line` without its `secrets`, and with a mask for each that starts there.
pub fn replace(line: &str, secrets: &[Secret], part: Range<usize>) -> String {
    let (mut out, mut at) = (String::new(), part.start);
    let first = secrets.partition_point(|(secret, _)| secret.end <= part.start);
    for (secret, kind) in secrets[first..].iter().take_while(|(secret, _)| secret.start < part.end) {
        if secret.start >= at {
            out.extend([&line[at..secret.start], kind.mask()]);
        }
        at = secret.end.min(part.end);
    }
    out + &line[at..part.end]
}
