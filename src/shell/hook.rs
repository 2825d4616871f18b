//! The lines that hook a shell: a probe, whose answer says which shell it is, and then its hook.
//! The hooks are in `hooks/`, and are shrunk here.

use super::{Kind, Nonce};

/// Prints the mark for a command's start, in the shells that don't by themselves.
pub(super) const START: &str = "__ptc";

/// Where a prompt's text shows that the shell needs [`no_brackets`].
pub const PRINTED_BRACKET: &str = "\\[";

/// The longest line that every tty takes.
const LINE_BYTES: usize = 1000;

/// What a POSIX shell has been given in `read`, if the hook takes several lines. It joins them up to an empty one.
const JOIN: &str = r#"__pth=;while read -r __ptx&&[ -n "$__ptx" ];do __pth=$__pth$__ptx;done;eval "$__pth""#;

/// A POSIX shell answers, and waits in `read` for the hook, which keeps that out of its history. Its standard output is
/// closed meanwhile, which silences a DEBUG trap and makes bash-preexec pass over the line. fish reads `\'` as a quote
/// within quotes, and so ends its `if` early. The space keeps this line out of some histories too.
pub fn probe(nonce: Nonce) -> String {
    let ask = format!(r#"echo {nonce}\x41 '\' "b${{BASH_VERSION-}}" "z${{ZSH_VERSION-}}" $? ';end #' >&3"#);
    format!(r#" if {ask};then read -r __pth&&eval "$__pth"&&:;fi 3>&1 >&-"#)
}

/// The shell that has answered the probe and its `$?` from before that, once its answer is whole in `output`.
pub fn answer(output: &str, nonce: Nonce) -> Option<(Kind, u8)> {
    let nonce = nonce.to_string();
    output.match_indices(&nonce).find_map(|(at, _)| {
        let (line, _) = output[at + nonce.len()..].split_once('\n')?;
        let (kind, status) = match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["A", "'", ..] => (Kind::Fish, ""),
            ["x41", "\\", _, zsh, status, ..] if zsh.len() > 1 => (Kind::Zsh, status),
            // PS0 came with 4.4.
            ["x41", "\\", bash, "z", status, ..] if version(bash) >= Some((4, 4)) => (Kind::Bash, status),
            ["x41", "\\", _, "z", status, ..] => (Kind::Sh, status),
            _ => return None,
        };
        Some((kind, status.parse().unwrap_or(0)))
    })
}

fn version(word: &str) -> Option<(u32, u32)> {
    let mut parts = word.strip_prefix('b')?.split('.').map(str::parse);
    Some((parts.next()?.ok()?, parts.next()?.ok()?))
}

fn source(kind: Kind) -> &'static str {
    match kind {
        Kind::Bash => include_str!("hooks/hook.bash"),
        Kind::Zsh => include_str!("hooks/hook.zsh"),
        Kind::Fish => include_str!("hooks/hook.fish"),
        Kind::Sh | Kind::Other(_) => include_str!("hooks/hook.sh"),
    }
}

/// The hook, on one line. In bash and zsh it only defines what [`install`] calls.
pub fn definitions(kind: Kind, nonce: Nonce) -> String {
    filled_in(source(kind), nonce)
}

pub(super) fn filled_in(source: &str, nonce: Nonce) -> String {
    shrink(source).replace("@NONCE@", &nonce.to_string())
}

/// `source` without its parts from `# keys {` to `# }`, which give the editor our keys.
fn without_keys(source: &str) -> String {
    source.split("# keys {").map(|part| part.split_once("# }").map_or(part, |(_, rest)| rest)).collect()
}

/// The command that puts the hook in place, and leaves `$?` as it was. It does nothing if that isn't defined.
pub fn install(kind: Kind) -> &'static str {
    match kind {
        Kind::Bash => r#"{ ${__ptm+__ptj} ${__ptm+"$(trap -p DEBUG)"}&&(:);} 3>&2 1</dev/null 2<&1"#,
        Kind::Zsh => "__ptj 3>&2",
        Kind::Fish | Kind::Sh | Kind::Other(_) => ":",
    }
}

/// The lines that are typed after the probe, to a shell whose `$?` was `status`. A serial line is slow, and has no use
/// for the `keys`.
pub fn lines(kind: Kind, nonce: Nonce, status: u8, keys: bool) -> Vec<String> {
    if let Kind::Other(dialect) = kind {
        return vec![dialect.hook(nonce)];
    }
    let source = if keys { source(kind).into() } else { without_keys(source(kind)) };
    let definitions = filled_in(&source, nonce);
    if kind == Kind::Fish {
        let mut lines = vec![String::new()];
        for function in definitions.replace(";function ", ";\nfunction ").lines() {
            match lines.last_mut().filter(|line| line.len() + function.len() <= LINE_BYTES) {
                Some(line) => line.push_str(function),
                None => lines.push(function.into()),
            }
        }
        // Only this is typed at its prompt. The leading space keeps it out of its history.
        lines.insert(0, format!(" command head -n {}|source", lines.len()));
        return lines;
    }
    let hook = format!("{definitions};{}{}", install(kind), restore(status));
    if hook.len() <= LINE_BYTES {
        return vec![hook];
    }
    // `read` takes blanks off a line's ends, and a restricted zsh may not change `IFS`.
    let (mut lines, mut rest) = (vec![JOIN.to_owned()], hook.as_str());
    while rest.len() > LINE_BYTES {
        let is_in_word = |pair: &[u8]| pair.iter().all(u8::is_ascii_alphanumeric);
        let cut = rest.as_bytes()[..=LINE_BYTES].windows(2).rposition(is_in_word).map_or(LINE_BYTES, |at| at + 1);
        lines.push(rest[..cut].into());
        rest = &rest[cut..];
    }
    lines.extend([rest.into(), String::new()]);
    lines
}

/// What is typed after the hook of a shell that prints `\[` and `\]` as they are.
pub fn no_brackets(status: u8) -> String {
    format!(" __pti= __ptv={}", restore(status))
}

/// What follows a command in order to put `$?` back.
fn restore(status: u8) -> String {
    if status == 0 { String::new() } else { format!(";(exit {status})") }
}

/// Takes bash's echo of the hook off the end of a command's output. It comes once, after `set -v`.
pub fn cut_echo(lines: &mut Vec<String>) {
    let Some(last) = lines.last_mut().filter(|last| last.contains("${__ptm+__ptd}") && last.ends_with("2<&1")) else {
        return;
    };
    last.truncate(last.find("{ ${__ptm+").or_else(|| last.find("{ (${__ptm+")).unwrap_or(last.len()));
    lines.pop_if(|last| last.is_empty());
}

/// Drops comments, joins lines, and shortens each `__pairtty_name` to `__ptn`.
pub(super) fn shrink(source: &str) -> String {
    let mut line = String::new();
    for next in source.replace("\\\n", "").lines().map(str::trim) {
        if !next.is_empty() && !next.starts_with('#') {
            let open = line.is_empty() || [";;", "||", "&&"].iter().any(|end| line.ends_with(end));
            let spaced = ["{", " in"].iter().any(|end| line.ends_with(end));
            line.extend([
                if spaced {
                    " "
                } else if open {
                    ""
                } else {
                    ";"
                },
                next,
            ]);
        }
    }
    let mut parts = line.split("__pairtty_");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |short, part| {
        short + "__pt" + &part[..1] + part.trim_start_matches(|c: char| c.is_ascii_lowercase())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::Token;

    const NONCE: Nonce = Nonce { token: Token(0xabc123), serial: 99 };

    #[test]
    fn each_line_of_a_hook_fits_any_tty_and_starts_with_no_escape_of_sshs() {
        for kind in [Kind::Bash, Kind::Zsh, Kind::Fish, Kind::Sh] {
            for line in [0, 99].into_iter().flat_map(|serial| lines(kind, Nonce { serial, ..NONCE }, 130, true)) {
                assert!(line.len() <= 1022 && line.is_ascii() && !line.starts_with('~'), "{kind:?}: {line}");
            }
        }
    }

    #[test]
    fn a_hook_without_keys_binds_none_and_still_reports() {
        for kind in [Kind::Bash, Kind::Zsh, Kind::Fish] {
            let [with, without] = [true, false].map(|keys| lines(kind, NONCE, 0, keys).concat());
            assert!(with.contains("8~") && !without.contains("8~") && without.contains("__ptd"), "{without}");
        }
    }

    #[test]
    fn no_two_names_of_a_hook_are_shortened_to_the_same() {
        for source in [Kind::Bash, Kind::Zsh, Kind::Fish, Kind::Sh].map(source) {
            let names =
                source.split("__pairtty_").skip(1).filter_map(|rest| rest.split(|c: char| !c.is_alphabetic()).next());
            let names: Vec<&str> = names.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
            assert!(names.windows(2).all(|pair| pair[0][..1] != pair[1][..1]), "{names:?}");
            // A prompt that is inherited from sh prints marks wherever `__ptt` is set.
            assert_eq!(source.contains("__pairtty_t"), [Kind::Sh, Kind::Fish].map(super::source).contains(&source));
        }
    }

    #[test]
    fn only_a_whole_answer_names_the_shell() {
        let after = |answer_text: &str| answer(&format!("{}\r\n{answer_text}", probe(NONCE)), NONCE);
        assert_eq!(after(""), None);
        // What `set -x` prints.
        assert_eq!(after("+ echo abc12399x41 '\\' 'b5.2.15(1)-release' z 0 ';end #'\r\n"), None);
        assert_eq!(after("abc12399x41 \\ b5.2.15(1)-release z 7 ;end #"), None);
        assert_eq!(after("abc12399x41 \\ b5.2.15(1)-release z 7 ;end #\r\n"), Some((Kind::Bash, 7)));
        assert_eq!(after("abc12399x41 \\ b3.2.57(1)-release z 0 ;end #\r\n"), Some((Kind::Sh, 0)));
        assert_eq!(after("abc12399x41 \\ b z5.9 130 ;end #\r\n"), Some((Kind::Zsh, 130)));
        assert_eq!(after("abc12399A ' \"b${BASH_VERSION-}\"\r\n"), Some((Kind::Fish, 0)));
    }
}
