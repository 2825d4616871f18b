//! elvish. Its `eval` keeps no variables, so a script is pasted as it is.

use super::syntax::{Quote, Syntax, as_given, double_quoted, is_pasteable, is_typeable, quoted};
use super::{Dialect, Drawing};
use crate::shell::text::looks;
use crate::shell::{Editor, Plan};

pub const DIALECT: Dialect = Dialect {
    names: &["elvish"],
    language: None,
    valued_options: &["-rc", "-db", "-sock", "-log"],
    batch_options: &["-c", "-daemon", "-lsp"],
    has_prompt: |_| false,
    shares_prompt,
    objects: |output| output.contains("should be variable name"),
    recovery: "",
    probe: " try { e:stty -echo;echo @NONCE@-(put elvish);eval (read-line) } finally { e:stty echo }",
    hook: include_str!("hook.elv"),
    drawing: Drawing::PlacedAfterMark,
    plan,
};

looks! {
    /// A folder, as in nushell.
    shares_prompt:
    r"^(~|~?/[^<>|]*[^<>| -])> $"
}

const SYNTAX: Syntax =
    Syntax { quotes: &[Quote("#", "\n", None), Quote("'", "'", None), Quote("\"", "\"", Some('\\'))], escape: None };

fn plan(command: &str, editor: Editor) -> Plan {
    let is_whole = |bare: String| !bare.trim_end().ends_with(['|', '^', '>', '<', '&', '$']) || bare.ends_with(" &");
    let arrives = is_typeable(command) || (editor.pastes && is_pasteable(command));
    let ends = SYNTAX.endangers(command, &["exit", "exec"], &["eval"]);
    if arrives && !ends && SYNTAX.bare(command).is_some_and(is_whole) {
        return Plan { quoted: command.contains('\n'), ..as_given(command) };
    }
    quoted(format!("e:elvish -c {}", double_quoted(command, |code| format!(r"\U{code:08x}"))), true)
}
