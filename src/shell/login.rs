//! How a spawned session's command is given to the user's login shell.

use std::sync::LazyLock;

use regex::Regex;

use super::Kind;
use super::split::split;

/// Words that every shell knows without a file, or that aren't the program that a line is about.
const BUILT_IN: &str = ". : alias begin case cd command declare eval exec exit export for function if local popd pushd \
                        read set source time trap type ulimit umask unset until wait while";

/// `text` as one word. fish takes a backslash within quotes as an escape, so none is left there.
pub fn word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:,+@".contains(c)) {
        return text.into();
    }
    let quoted = text.chars().map(|c| if matches!(c, '\\' | '\'') { format!(r"'\{c}'") } else { c.into() });
    format!("'{}'", quoted.collect::<String>())
}

/// The commands that set `variables`, in fish too.
pub fn exports(variables: &[(String, String)]) -> String {
    variables.iter().map(|(name, value)| format!("export {name}={}; ", word(value))).collect()
}

/// What a login shell runs after its profile, which may have replaced `PATH` or any of `variables`. The caller's `path` goes first.
pub fn prelude(kind: Kind, path: Option<&str>, variables: &[(String, String)]) -> String {
    let path = path.filter(|path| !path.is_empty()).map(|path| match kind {
        Kind::Fish => format!("set PATH (string split : -- {}) $PATH; ", word(path)),
        _ => format!("PATH={}${{PATH:+:$PATH}}; ", word(path)),
    });
    path.unwrap_or_default() + &exports(variables)
}

/// The line that fails if a login shell doesn't know `program`.
pub fn lookup(program: &str, kind: Kind) -> String {
    let test = if kind == Kind::Fish { "type -q" } else { "command -v" };
    format!("{test} {} || exit {NOT_FOUND}", word(program))
}

/// What [`lookup`] then exits with. A profile that fails gives another status.
pub const NOT_FOUND: i32 = 96;

/// The program that `line` must start first, where that is plain.
pub fn first_program(line: &str) -> Option<&str> {
    static START: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let assignments = r"(?:[A-Za-z_0-9]+=[A-Za-z_0-9./:,-]* +)*";
        let program = r#"((?:~/|[A-Za-z_0-9./])[A-Za-z_0-9./+@-]*|'[^']+'|"[^"$`\\]+")"#;
        Regex::new(&format!(r"^[ \n]*{assignments}(?:exec +)?{program}(?: *$| *[;&|\n]| +[^ (])")).ok()
    });
    let found = START.as_ref()?.captures(line)?;
    let program = found.get(1)?.as_str().trim_matches(['\'', '"']);
    // It may look elsewhere, or allow for a missing program.
    let is_certain = !found[0].contains("PATH=") && !line.contains("||");
    Some(program).filter(|program| is_certain && !is_built_in(program))
}

fn is_built_in(word: &str) -> bool {
    BUILT_IN.split_whitespace().any(|known| known == word)
}

/// The words of the command that a session for `line` is named after.
pub fn main_command(line: &str) -> Vec<String> {
    let parts = split(line, Kind::Sh);
    let calls =
        parts.commands.iter().map(|command| command.call().strip_prefix(&["exec".into()]).unwrap_or(command.call()));
    calls.into_iter().find(|call| call.first().is_some_and(|name| !is_built_in(name))).unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_program_is_named_only_where_the_line_cannot_do_without_it() {
        for (line, program) in [
            ("npm run dev", "npm"),
            (" A=1 exec ./serve;x", "./serve"),
            ("'my tool' -x", "my tool"),
            ("make|tee log", "make"),
        ] {
            assert_eq!(first_program(line), Some(program));
        }
        for line in
            ["cd x && y", "f() { x; }; f", "f () { x; }", "x || y", "$X", "PATH=. x", "2>e x", "~me/x", "(x)", "A=1"]
        {
            assert_eq!(first_program(line), None, "{line}");
        }
        assert_eq!(main_command("cd web && exec ssh -p 2 db"), ["ssh", "-p", "2", "db"]);
    }
}
