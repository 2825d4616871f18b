//! The start-up lines by which a shell starts again on standby.
//!
//! They replace the shell only with the line that a working pairtty has just printed for it. So one that is missing or broken
//! leaves the shell as it is, even where the lines have been copied into the file.

use super::Kind;
use super::login::word;

const POSIX: &str = r#"case $- in *i*)
    if [ -z "${PAIRTTY_STANDBY-}${PAIRTTY_SESSION-}" ] && [ -t 0 ] && [ -t 1 ] && ! jobs %% >/dev/null 2>&1; then
        __pairtty_line=$(command pairtty init @SHELL@ --pid $$ 2>/dev/null) || __pairtty_line=
        case $__pairtty_line in "exec "*) eval "$__pairtty_line" ;; esac
        unset __pairtty_line
    fi
esac
"#;

const FISH: &str = r#"if status is-interactive; and test -z "$PAIRTTY_STANDBY$PAIRTTY_SESSION"; and test -t 1; and not jobs -q; and command -q pairtty
    set -l line (command pairtty init fish --pid $fish_pid 2>/dev/null)
    and string match -q 'exec *' -- "$line"
    and eval $line
end
"#;

/// One line, since backquotes would join several. tcsh writes a dash over its own name, so it says whether it is a login shell.
const TCSH: &str = "if ($?prompt && -t 1 && -X pairtty) eval \"`pairtty init tcsh --pid $$ --login $?loginsh`\"\n";

pub fn shells() -> impl Iterator<Item = &'static str> {
    Kind::NAMES.iter().map(|(name, _)| *name).chain(["tcsh"])
}

/// The lines for one of [`shells`].
pub fn lines(shell: &str) -> String {
    match shell {
        "fish" => FISH.into(),
        "tcsh" => TCSH.into(),
        _ => POSIX.replace("@SHELL@", shell),
    }
}

/// The words that start a shell as `words` have. None if that has something to run in place of a prompt.
pub fn same_shell(words: &[String]) -> Option<Vec<String>> {
    let kind = Kind::interactive(words)?;
    let (program, flags) = words.split_first()?;
    // kitty and Ghostty start bash in POSIX mode to load their integration, which has ended that mode by now.
    let flags = flags.iter().filter(|flag| kind != Kind::Bash || *flag != "--posix").cloned();
    let login = program.strip_prefix('-');
    Some([login.unwrap_or(program).into()].into_iter().chain(flags).chain(login.map(|_| "-l".into())).collect())
}

/// The line by which `shell` becomes `words` on standby, if those can be written in one.
pub fn exec_line(shell: &str, pairtty: &str, words: &[String]) -> Option<String> {
    let words: Vec<String> = words.iter().map(|each| word(each)).collect();
    // In `pairtty init fish | source`, the input is that pipe.
    let input = if shell == "fish" { " <&1" } else { "" };
    let line = format!("exec {} wrap --standby -- {}{input}", word(pairtty), words.join(" "));
    (!line.contains(|c: char| c.is_control() || (c == '!' && shell == "tcsh"))).then(|| line + "\n")
}
