//! Follows a private key over its lines: PEM, OpenSSH, PGP, PuTTY and OpenVPN.

use std::ops::Range;

/// A run of base64 this long is no word.
const FULL: usize = 20;

/// Whether the lines so far have begun a key that hasn't ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeyBlock {
    open: bool,
    /// Whether only full lines count, and no line ends it: its start was seen, but isn't among these lines.
    unanchored: bool,
    /// How many bytes stood before the key's last line, like a line number; None after a short one.
    margin: Option<usize>,
}

fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '=')
}

impl KeyBlock {
    /// For a screen that may show any part of a key.
    pub fn unanchored() -> Self {
        Self { unanchored: true, ..Self::default() }
    }

    /// The words of the lines that [`Self::begin`] must see.
    pub const WORDS: &str = "private key|private-lines: |static key v1";

    /// What a full-screen program prints if it shows a key.
    pub const TELLTALE: &str = "PRIVATE KEY";

    pub fn is_open(&self) -> bool {
        self.open
    }

    /// Looks for a key's start in `line`, and returns the part of the key that is on that line.
    pub fn begin(&mut self, line: &str) -> Option<Range<usize>> {
        let header = line.find("-----BEGIN ").and_then(|at| {
            let (label, _) = line[at + 5..].split_once("-----")?;
            (label.contains(Self::TELLTALE) || label.contains("OpenVPN Static key")).then_some(at + label.len() + 10)
        });
        let start = header.or(line.starts_with("Private-Lines: ").then_some(line.len()))?;
        // In JSON or in a variable, it is all on one line.
        let rest = line[start..].split("-----END").next().unwrap_or_default();
        let body = rest.trim_end_matches(|c: char| !is_base64(c));
        let is_here = body.split(|c| !is_base64(c)).any(|run| run.len() >= FULL);
        (self.open, self.margin) = (start + rest.len() == line.len() && !is_here, Some(0));
        is_here.then_some(start..start + body.len())
    }

    /// Follows the next line, and returns the part of it that belongs to a key.
    pub fn follow(&mut self, line: &str) -> Option<Range<usize>> {
        if !self.open && !self.unanchored {
            return None;
        }
        let (text, has_end) = line.split_once("-----END").map_or((line, false), |(text, _)| (text, true));
        let text = text
            .trim_end_matches([' ', '"', '\'', ',', ';', '\\', '$', '>'])
            .trim_end_matches("\\n")
            .trim_end_matches("^M");
        let is_header = ["Proc-Type: ", "DEK-Info: ", "Version: ", "Comment: "].iter().any(|name| line.contains(name));
        if is_header || line.trim().is_empty() {
            return None;
        }
        // A pager may put its own marks and numbers within the line. A long path has no capitals, as a rule.
        let least = if self.open { FULL } else { 2 * FULL };
        let is_hex = |run: &str| self.open && run.bytes().all(|byte| byte.is_ascii_hexdigit());
        let mut runs = text.split(|c| !is_base64(c));
        let full = runs
            .find(|run| run.len() >= least && (run.contains(char::is_uppercase) || is_hex(run)))
            .and_then(|run| text.find(run));
        let last = text.trim_end_matches(is_base64).len();
        let lines_up = self.margin.is_some_and(|margin| text[..last].trim().is_empty() || last == margin);
        let is_checksum = text.len() - last == 5 && text[last..].starts_with('=');
        let start = full.or(Some(last).filter(|_| self.open && last < text.len() && (lines_up || is_checksum)));
        (self.margin, self.open) = (full, start.is_some() && !has_end);
        start.map(|start| start..text.len())
    }
}
