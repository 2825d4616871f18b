//! xonsh.

use super::syntax::{Quote, Syntax, as_given, double_quoted, has_word, is_typeable, quoted};
use super::{Dialect, Drawing};
use crate::shell::text::looks;
use crate::shell::{Editor, Plan};

pub const DIALECT: Dialect = Dialect {
    names: &["xonsh"],
    language: None,
    valued_options: &["--rc", "--shell-type", "-st", "-D"],
    batch_options: &["-c"],
    has_prompt,
    shares_prompt: |_| false,
    objects: |output| output.contains("xonsh: subprocess mode"),
    recovery: "",
    probe: " (lambda s:(s('stty -echo'),print('@NONCE@-'+'xonsh'),exec((input(),s('stty echo'))[0],{'x':__xonsh__})))\
            (__import__('os').system) and None",
    hook: include_str!("hook.xsh"),
    drawing: Drawing::PlacedAfterMark,
    plan,
};

looks! {
    /// Since 0.14 it ends with `@`. Before that it is like any shell's.
    has_prompt:
    r"^\S+@\S+ [~/].* @#? $"
}

const SYNTAX: Syntax = Syntax {
    quotes: &[
        Quote("#", "\n", None),
        Quote("'''", "'''", Some('\\')),
        Quote("\"\"\"", "\"\"\"", Some('\\')),
        Quote("'", "'", Some('\\')),
        Quote("\"", "\"", Some('\\')),
    ],
    escape: Some('\\'),
};

fn plan(command: &str, _: Editor) -> Plan {
    let string = |text: &str| double_quoted(text, |code| format!(r"\U{code:08x}"));
    if SYNTAX.endangers(command, &["exit", "quit", "exec", "xexec"], &["execx", "evalx"]) {
        return quoted(format!("xonsh -c @({})", string(command)), true);
    }
    // Its editor takes Enter as a new line in whatever doesn't compile, so only plain calls of programs go as they are.
    let is_call = |call: &str| {
        call.trim().starts_with(|c: char| c.is_ascii_alphabetic() || "./~".contains(c))
            && call.chars().all(|c| c.is_ascii_alphanumeric() || " _-./~=,+%*".contains(c))
            && !has_word(call, &["and", "or", "not"])
    };
    let is_whole = |bare: String| !bare.starts_with(' ') && bare.replace("&&", "|").split('|').all(is_call);
    match is_typeable(command) && SYNTAX.bare(command).is_some_and(is_whole) {
        true => as_given(command),
        false => quoted(format!("execx({}, 'single', globals())", string(&format!("{command}\n"))), false),
    }
}
