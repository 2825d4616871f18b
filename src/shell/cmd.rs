//! Puts a command for cmd.exe between visible markers, where that changes nothing and `%errorlevel%` tells how it ended.

use super::{Nonce, Plan};

/// cmd.exe takes 8191 characters, and expands variables within that.
const LINE_BYTES: usize = 1000;

/// Commands that take the rest of the line for themselves, end the shell, clear the first marker, or fail without setting
/// `%errorlevel%`.
const UNMARKABLE: &str = "if for rem goto exit cls del erase rd rmdir";

/// `command` without what is in quotes or after a caret. None if it ends within either.
fn bare(command: &str) -> Option<String> {
    let (mut bare, mut chars) = (String::new(), command.chars());
    while let Some(c) = chars.next() {
        bare.push(match c {
            '"' => chars.find(|&c| c == '"').map(|_| '_')?,
            '^' => chars.next().map(|c| if c.is_alphabetic() { c } else { '_' })?,
            _ => c,
        });
    }
    Some(bare)
}

fn is_markable(command: &str) -> bool {
    let is_plain = |part: &str| {
        let part = part.trim_start_matches([' ', '@', ',', ';', '=']);
        let name = part.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').next().unwrap_or_default();
        !part.is_empty() && !part.starts_with(':') && !UNMARKABLE.split(' ').any(|word| word.eq_ignore_ascii_case(name))
    };
    // A redirection that fails leaves `%errorlevel%` as it was.
    let is_simple = |bare: String| {
        let bare = bare.to_ascii_lowercase().replace("2>&1", "").replace(">nul", "");
        !bare.contains(['(', ')', '<', '>'])
            && bare.replace("&&", "&").replace("||", "|").split(['&', '|']).all(is_plain)
    };
    command.len() <= LINE_BYTES
        && !command.contains(char::is_control)
        && command.matches('%').count().is_multiple_of(2)
        && bare(command).is_some_and(is_simple)
}

/// `(call )` clears the code of an earlier command, which most builtins would leave. `call` expands `%errorlevel%` once the
/// command has run, and the carets keep the markers out of the line's echo.
pub fn plan(command: &str, nonce: Nonce) -> Option<Plan> {
    let line = format!("echo [^{nonce}]&(call )&{command}&call echo [^{nonce} %^errorlevel%]");
    is_markable(command).then(|| Plan { lines: vec![line], quoted: true, subshell: false })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_that_leaves_the_last_marker_alone_and_sets_the_code_gets_markers() {
        for command in ["dir", r#"type "a (1)>.txt" 2>&1 | find "if""#, "a && b || c", "echo %A% ^& >nul", r".\b.bat"] {
            assert!(is_markable(command), "{command}");
        }
        let open = ["echo \"a", "echo a^", "echo 5%", "dir &", "dir |", "(dir", "a\nb", ""];
        let others = ["IF exist a b", "a & @for %i in a do %i", "rem a", ":: a", "exit/b", "del a", "r^d a", "dir >a"];
        for command in open.into_iter().chain(others) {
            assert!(!is_markable(command), "{command}");
        }
    }
}
