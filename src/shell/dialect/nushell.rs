//! nushell. It has no `eval`, so its probe holds its hook, and a script is pasted as it is.

use super::syntax::{Quote, Syntax, as_given, double_quoted, is_pasteable, is_typeable, quoted};
use super::{Dialect, Drawing};
use crate::shell::text::looks;
use crate::shell::{Editor, Plan};

pub const DIALECT: Dialect = Dialect {
    names: &["nu"],
    language: None,
    valued_options: &["--config", "--env-config", "--plugin-config", "--execute", "-e", "--table-mode", "-m"],
    batch_options: &["--commands", "-c", "--lsp", "--mcp"],
    has_prompt: |_| false,
    shares_prompt,
    objects: |output| output.contains("nu::parser::"),
    recovery: "",
    probe: " do --env {print ('@NONCE@-' + nu);input listen -t [key];@HOOK@}",
    hook: include_str!("hook.nu"),
    drawing: Drawing::Placed,
    plan,
};

looks! {
    /// A folder, as in elvish. `/> ` alone is some devices' too.
    shares_prompt:
    r"^(~|~?/[^<>|]*[^<>| -])> $"
}

const SYNTAX: Syntax = Syntax {
    quotes: &[
        Quote("r###'", "'###", None),
        Quote("r##'", "'##", None),
        Quote("r#'", "'#", None),
        Quote("#", "\n", None),
        Quote("'", "'", None),
        Quote("`", "`", None),
        Quote("\"", "\"", Some('\\')),
    ],
    escape: None,
};

fn plan(command: &str, editor: Editor) -> Plan {
    // Its editor puts history in place of `!!`, `!$` and a word that starts with `!`, and waits for more after a pipe.
    let is_whole = |bare: String| {
        let recalls = |word: &str| word.starts_with('!') && !["!", "!=", "!~"].contains(&word);
        !bare.split_whitespace().any(recalls) && !bare.trim_end().ends_with('|')
    };
    let arrives = is_typeable(command) || (editor.pastes && is_pasteable(command));
    if arrives && SYNTAX.bare(command).is_some_and(is_whole) && !SYNTAX.endangers(command, &["exit", "exec"], &[]) {
        return Plan { quoted: command.contains('\n'), ..as_given(command) };
    }
    quoted(format!("^$nu.current-exe -c {}", double_quoted(command, |code| format!(r"\u{{{code:x}}}"))), true)
}
