//! tcsh, which is also the `csh` of macOS and the BSDs.

use super::syntax::{Quote, Syntax, as_given, has_word, is_typeable, quoted};
use super::{Dialect, Drawing};
use crate::shell::text::looks;
use crate::shell::{Editor, Plan};

pub const DIALECT: Dialect = Dialect {
    names: &["tcsh", "csh"],
    language: Some("shell"),
    valued_options: &[],
    batch_options: &["-c", "-fc", "-t"],
    has_prompt,
    shares_prompt: |_| false,
    objects: |output| ["Missing '}'", "Missing }", "Illegal variable name"].iter().any(|text| output.contains(text)),
    recovery: "",
    probe: r#" if ($?tcsh) echo @NONCE@-'tcsh';eval "$<""#,
    hook: include_str!("hook.tcsh"),
    drawing: Drawing::Printed,
    plan,
};

looks! {
    /// Debian's.
    has_prompt:
    r"^[\w.-]+:[~/]\S*> $"
}

const SYNTAX: Syntax =
    Syntax { quotes: &[Quote("'", "'", None), Quote("\"", "\"", None), Quote("`", "`", None)], escape: Some('\\') };

/// The words after which it would read further lines from the terminal.
const KEYWORDS: &[&str] = &["foreach", "while", "then", "else", "switch", "goto", "break", "continue", "breaksw"];

/// Its editor takes time that grows with the square of a line's length.
const LINE_BYTES: usize = 500;

/// `text` as the words for `printf %b`, over as many lines as it takes.
fn words(text: &[u8]) -> String {
    let (mut words, mut line_start) = (String::from("'"), 0);
    for &byte in text {
        if words.len() - line_start >= LINE_BYTES {
            words += "' \\\r'";
            line_start = words.len();
        }
        match byte {
            b'\n' => words += r"\n",
            b'\'' => words += r"'\''",
            b' '..=b'~' if !b"\\!".contains(&byte) => words.push(byte.into()),
            _ => words += &format!(r"\0{byte:03o}"),
        }
    }
    words + "'"
}

fn plan(command: &str, editor: Editor) -> Plan {
    let subshell = SYNTAX.endangers(command, &["exit", "logout", "exec", "login", "bye"], &["eval"]);
    // At a prompt, `#` starts no comment.
    let is_simple = |bare: String| !has_word(&bare, KEYWORDS) && !bare.contains('#') && !bare.contains("<<");
    let is_text =
        is_typeable(command) && !command.contains('!') && !command.starts_with('^') && !command.trim().is_empty();
    if is_text && !subshell && SYNTAX.bare(command).is_some_and(is_simple) {
        return as_given(command);
    }
    // `eval` can't run a loop or a here-document. The file removes itself first.
    let script = format!("\\rm -f $__ptf\n{command}\n").into_bytes();
    let script = editor.encoding.map_or_else(|| script.clone(), |encoding| encoding.encode_from(&mut script.clone()));
    let source = if subshell { "(source $__ptf)" } else { "source $__ptf" };
    quoted(format!("set __ptf=`mktemp`;printf %b {} >>$__ptf&&{source}", words(&script)), subshell)
}
