//! Says whether input reads, changes, destroys or can't be told, and why. It is pure, and knows nothing of the machine:
//! no alias, no script's contents, and not whether a file exists.
//!
//! Each language has a file that finds the commands in its text. `table` looks a command up in `tables`, where all
//! knowledge of programs is, and `call` follows the rows that lead into another command or language.

mod arguments;
mod call;
mod code;
mod device;
mod findings;
mod pattern;
mod powershell;
mod prompt;
mod shell;
mod sql;
mod table;

use findings::Judge;
pub use findings::{Effect, Finding, Form, Judgement};
pub use prompt::Language;

/// Judges `text` as input at a prompt of `language`.
pub fn judge(text: &str, language: Language) -> Judgement {
    judge_with(Judge::new(text, false), text, language)
}

/// The same, with all that may be a command in it, for a person's rules.
pub fn judge_with_commands(text: &str, language: Language) -> Judgement {
    judge_with(Judge::new(text, true), text, language)
}

fn judge_with(mut judge: Judge, text: &str, language: Language) -> Judgement {
    judge.text(text, language);
    // The prompt may be a shell's after all, and some devices have one behind theirs.
    let is_shells = [Language::Shell, Language::PowerShell, Language::Unknown].contains(&language);
    if !is_shells && judge.judgement.effect() == Effect::Unknown {
        judge.if_it_destroys(|judge| judge.text(text, Language::Shell));
    }
    judge.judgement
}

#[cfg(test)]
mod tests;
