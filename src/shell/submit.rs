//! Hands a line to the editor of a hooked bash, zsh or fish, through keys that the hook has bound.
//!
//! No Enter is sent. The hook accepts the line only if it is for the prompt that is up and for the shell's folder, has come
//! whole, and nothing else is typed there. It prints a mark that says which, so the command that follows is known to be
//! this line.

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_encode};

use super::{Kind, Nonce};
use crate::model::Encoding;

/// Stands for a newline, which any other reader would take as Enter.
const NEWLINE: &str = "\x1f";

/// From this size on, bash and zsh read a line in blocks.
const LONG_BYTES: usize = 64 << 10;

/// The prompt for which a line is meant: its shell, how many prompts that has shown, and the folder, which a key binding
/// can change under the same prompt. An empty one stands for any.
#[derive(Clone, Copy, Debug)]
pub struct PromptId<'a> {
    pub nonce: Nonce,
    pub prompt: u64,
    pub folder: &'a str,
}

/// One of two keys that ask the editor what it holds. They take turns, so that a late answer is told from the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Question(pub bool);

impl Question {
    /// F11 or F12 with Ctrl, Alt and Shift. A program that has just been started may get it, and ignores a function key.
    pub fn key(self) -> &'static str {
        if self.0 { "\x1b[24;8~" } else { "\x1b[23;8~" }
    }

    /// How a tty in line mode shows the key.
    pub fn echo(self) -> String {
        self.key().replace('\x1b', "^[")
    }
}

/// What an editor holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffer {
    Empty,
    /// Nothing, but letters are commands, as after Escape in vi mode.
    CommandMode,
    Text,
}

/// Why a line was not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Something else was typed at the prompt.
    Occupied,
    /// Its prompt had gone.
    Late,
    /// The shell was in another folder.
    Moved,
    /// The shell said that, and then named the same folder, so something on the way changes its bytes.
    Misread,
    /// The editor changed it.
    Rewritten,
}

/// Whether the hook prints `line` above the prompt, and gives the editor one short line that stands for it.
pub fn is_shown_ahead(kind: Kind, line: &str) -> bool {
    kind == Kind::Bash && line.len() >= LONG_BYTES
}

/// The keys that submit `line`, which holds no control character but tabs and newlines. `id` comes back in the mark.
pub fn keys(kind: Kind, prompt_id: PromptId, id: u64, line: &str, encoding: Option<Encoding>) -> String {
    let folder = escaped_folder(kind, prompt_id.folder, encoding);
    // The prompt's id comes last, so that a line that was cut short has none. If ssh ends and another shell is left with
    // the line as text, the bracket makes all of it a syntax error.
    let around = |line: String| format!("){id}:{folder};{line};{}.{}", prompt_id.nonce, prompt_id.prompt);
    // No more may be read in blocks than is sure to come, and a character is at least a byte in any encoding.
    let size = || format!(")={}", if encoding.is_some() { line.chars().count() } else { line.len() });
    match kind {
        Kind::Zsh if line.len() >= LONG_BYTES => {
            format!("\x1b[7770~{}\x1b[201~{}\x1b[201~", size(), around(line.replace('\n', NEWLINE)))
        }
        _ if is_shown_ahead(kind, line) => {
            format!("\x1b[7774~{}\x07{}\x07", size(), around(line.replace('\n', NEWLINE)))
        }
        Kind::Fish => format!("\x1b[20;8~{}\x1b[21;8~", around(escaped(line, encoding))),
        Kind::Zsh => format!("\x1b[7770~{}\x1b[201~", around(line.replace('\n', NEWLINE))),
        Kind::Bash | Kind::Sh | Kind::Other(_) => format!("\x1b[7771~{}\x07", around(line.replace('\n', NEWLINE))),
    }
}

fn encoded(text: &str, encoding: Option<Encoding>) -> Vec<u8> {
    encoding.map_or_else(|| text.into(), |encoding| encoding.encode_from(&mut text.into()))
}

/// `line` as printable ASCII, for fish's `string unescape --style=url`.
fn escaped(line: &str, encoding: Option<Encoding>) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
    percent_encode(&encoded(line, encoding), ESCAPED).to_string()
}

/// `folder` with escapes that no locale changes, or nothing if its mark may have lost some of its bytes.
fn escaped_folder(kind: Kind, folder: &str, encoding: Option<Encoding>) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    if folder.contains(['?', char::REPLACEMENT_CHARACTER]) {
        return String::new();
    }
    let escaped = percent_encode(&encoded(folder, encoding), ESCAPED).to_string();
    if kind == Kind::Fish { escaped } else { escaped.replace('%', "\\x") }
}
