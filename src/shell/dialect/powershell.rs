//! PowerShell, with PSReadLine. Nothing here needs more than Windows PowerShell 5.1.

use super::syntax::{Quote, Syntax, as_given, calls, has_word, is_typeable, quoted};
use super::{Dialect, Drawing};
use crate::shell::hook::filled_in;
use crate::shell::text::looks;
use crate::shell::{Editor, Nonce, Plan};

pub const DIALECT: Dialect = Dialect {
    names: &["pwsh", "powershell", "pwsh-preview"],
    language: Some("powershell"),
    // What follows `-NoExit` is mostly `-Command` and its text.
    valued_options: &["-ExecutionPolicy", "-ep", "-WorkingDirectory", "-wd", "-SettingsFile", "-NoExit"],
    batch_options: &["-Command", "-c", "-File", "-f", "-EncodedCommand", "-e", "-ec"],
    has_prompt,
    shares_prompt: |_| false,
    // It takes that probe for the start of a statement.
    objects: |output| output.trim_end().strip_suffix(">>").is_some_and(|line| line.trim_end().ends_with(">&-")),
    recovery: "\x03",
    // PSReadLine keeps a line that sets a "token" out of its history file. In a constrained language it has no answer.
    // What a key binding adds to close its quotes and brackets ends up in the comment.
    probe: " &{$token='';[Console]::WriteLine('@NONCE@-'+'pwsh');\
            while(($k=[Console]::ReadKey(1).KeyChar)-gt13){$token+=$k};if($token){iex $token}} #",
    hook: concat!(include_str!("marks.ps1"), include_str!("hook.ps1")),
    drawing: Drawing::Placed,
    plan,
};

looks! {
    /// With a drive's letter it is on Windows, whose console doesn't keep marks in order with the text.
    has_prompt:
    r"^(\(\S+\) )?PS /[^<>|]*> $"
}

const SYNTAX: Syntax = Syntax {
    quotes: &[
        Quote("@'\n", "\n'@", None),
        Quote("@\"\n", "\n\"@", None),
        Quote("<#", "#>", None),
        Quote("#", "\n", None),
        Quote("'", "'", None),
        Quote("\"", "\"", Some('`')),
    ],
    escape: Some('`'),
};

/// PSReadLine draws the whole line again for each key, so the hook reads a longer one by itself.
const EDITED_BYTES: usize = 400;

/// The words that begin a statement which may be unfinished though its brackets match.
const KEYWORDS: &str = "if elseif else for foreach while do switch try trap function filter class enum param data using \
                        begin process end";

/// Whether PSReadLine would take Enter as the end of `command`.
fn is_whole(command: &str) -> bool {
    let Some(bare) = SYNTAX.bare(command) else { return false };
    let last = bare.rsplit([';', '|', '=']).next().unwrap_or_default().trim();
    let ends_with_operator = !last.starts_with(char::is_alphabetic)
        && last.rsplit(' ').next().is_some_and(|word| word.starts_with('-') || word.ends_with(['*', '/', '.']));
    last.ends_with(|c: char| c.is_alphanumeric() || "_)]}*/.~\\".contains(c))
        && !ends_with_operator
        && !calls(&bare, &KEYWORDS.split_whitespace().collect::<Vec<_>>())
}

/// `text` as one string of printable ASCII.
fn string(text: &str) -> String {
    let escaped = text.encode_utf16().map(|unit| match u8::try_from(unit).map(char::from) {
        Ok(c @ ('"' | '$' | '`')) => format!("`{c}"),
        Ok('\n') => "`n".into(),
        Ok('\t') => "`t".into(),
        Ok(c @ ' '..='~') => c.into(),
        _ => format!("$([char]{unit})"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// The command as one line of printable ASCII.
fn line(command: &str, hooked: bool) -> Plan {
    const ENDERS: &[&str] = &["exit", "exec"];
    let in_string = command.split("$(").skip(1).any(|rest| has_word(rest.split(')').next().unwrap_or(rest), ENDERS));
    match in_string || SYNTAX.endangers(command, ENDERS, &["iex", "Invoke-Expression"]) {
        true if hooked => quoted(format!("__ptx {}", string(command)), true),
        // A child has none of the session's variables, and must not take them as empty.
        true => {
            quoted(format!("&(gps -Id $PID).Path -nop -c {}", string(&format!("Set-StrictMode -v 2\n{command}"))), true)
        }
        false if is_typeable(command) && is_whole(command) => as_given(command),
        // The hook knows this form, and has the shell run the text itself: `iex` would hide whether that failed.
        false => quoted(format!("iex {} #", string(command)), false),
    }
}

/// The line of `plan` as the hook reads it by itself, once `first` has been entered.
fn past_editor(first: String, plan: Plan) -> Plan {
    let line = plan.lines.concat();
    let pieces: Vec<_> = line.as_bytes().chunks(2 * EDITED_BYTES).map(String::from_utf8_lossy).collect();
    let sign = |at: usize| if at + 1 < pieces.len() { '+' } else { '=' };
    let lines: Vec<_> = pieces.iter().enumerate().map(|(at, piece)| format!("#{}{piece}", sign(at))).collect();
    Plan { lines: vec![first, lines.join("\r"), String::new()], quoted: true, ..plan }
}

fn plan(command: &str, editor: Editor) -> Plan {
    let plan = line(command, editor.hooked);
    let is_long = plan.lines.iter().any(|line| line.len() > EDITED_BYTES);
    if editor.hooked && is_long { past_editor("__pti".into(), plan) } else { plan }
}

/// How to enter `command` at a hooked prompt that had these `options`, if a key binding could change what is typed there.
pub fn plan_past_bindings(command: &str, options: &str) -> Option<Plan> {
    options.contains('k').then(|| past_editor("__pti".into(), line(command, true)))
}

/// The hook that prints visible markers in place of marks. It is the line that the probe waits for.
pub fn visible_hook(nonce: Nonce) -> String {
    filled_in(concat!(include_str!("markers.ps1"), include_str!("hook.ps1")), nonce)
}

/// Whether [`visible_hook`] has gone in, if one of `lines` says.
pub fn has_taken_hook(lines: &[String], nonce: Nonce) -> Option<bool> {
    let says = |word: &str| lines.iter().any(|line| line.ends_with(&format!("[{nonce} {word}]")));
    (says("hooked") || says("declined")).then(|| says("hooked"))
}

/// How to enter `command` so that [`visible_hook`] prints markers with `nonce` around its output.
pub fn plan_with_markers(command: &str, nonce: Nonce) -> Plan {
    past_editor(format!("__pti {nonce}"), line(command, true))
}
