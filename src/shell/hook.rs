//! The lines that hook a shell: a probe, whose answer says which shell it is, and then its hook.
//! The hooks are in `hooks/`, and are shrunk to one line each here.

use super::{Kind, Nonce};

/// Typed after the hook of a shell that prints `\[` and `\]` as they are.
pub const NO_BRACKETS: &str = " __pti= __ptv=";

/// Prints the mark for a command's start, in the shells that don't by themselves.
pub(super) const START: &str = "__ptc";

/// Where a prompt's text shows that the shell needs [`NO_BRACKETS`].
pub const PRINTED_BRACKET: &str = "\\[";

/// A POSIX shell answers, and waits in `read` for the hook, which keeps that out of its history. fish
/// reads `\'` as a quote within quotes, so to it the rest is one word. The space keeps this line out
/// of some histories too.
pub fn probe(nonce: Nonce) -> String {
    format!(r#" echo {nonce}\x41 '\' "b${{BASH_VERSION-}}" "z${{ZSH_VERSION-}}"&&read -r __pth&&eval "$__pth";: '\'"#)
}

/// The shell that has answered the probe, once its answer is whole in `output`.
pub fn answer(output: &str, nonce: Nonce) -> Option<Kind> {
    let nonce = nonce.to_string();
    output.match_indices(&nonce).find_map(|(at, _)| {
        let (line, _) = output[at + nonce.len()..].split_once('\n')?;
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["A", "'", ..] => Some(Kind::Fish),
            ["x41", _, _, zsh] if zsh.len() > 1 => Some(Kind::Zsh),
            // PS0 came with 4.4.
            ["x41", _, bash, "z"] => Some(if version(bash) >= Some((4, 4)) { Kind::Bash } else { Kind::Sh }),
            _ => None,
        }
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
        Kind::Sh => include_str!("hooks/hook.sh"),
    }
}

/// The hook, on one line. Its leading space keeps it out of fish's history.
pub fn hook(kind: Kind, nonce: Nonce) -> String {
    format!(" {}", shrink(source(kind)).replace("@NONCE@", &nonce.to_string()))
}

/// Drops comments, joins lines, and shortens each `__pairtty_name` to `__ptn`.
fn shrink(source: &str) -> String {
    let mut line = String::new();
    for next in source.replace("\\\n", "").lines().map(str::trim) {
        if !next.is_empty() && !next.starts_with('#') {
            let open = line.is_empty() || [";;", "||"].iter().any(|end| line.ends_with(end));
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
    fn each_hook_fits_the_shortest_line_that_a_tty_takes() {
        for kind in [Kind::Bash, Kind::Zsh, Kind::Fish, Kind::Sh] {
            assert!(hook(kind, NONCE).len() <= 1022, "{kind:?}: {}", hook(kind, NONCE).len());
        }
    }

    #[test]
    fn no_two_names_of_a_hook_are_shortened_to_the_same() {
        for source in [Kind::Bash, Kind::Zsh, Kind::Fish, Kind::Sh].map(source) {
            let names =
                source.split("__pairtty_").skip(1).filter_map(|rest| rest.split(|c: char| !c.is_alphabetic()).next());
            let names: Vec<&str> = names.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
            assert!(names.windows(2).all(|pair| pair[0][..1] != pair[1][..1]), "{names:?}");
        }
    }

    #[test]
    fn only_a_whole_answer_names_the_shell() {
        let after = |answer_text: &str| answer(&format!("{}\r\n{answer_text}", probe(NONCE)), NONCE);
        assert_eq!(after(""), None);
        assert_eq!(after("abc12399x41 \\ b5.2.15(1)-release z"), None);
        assert_eq!(after("abc12399x41 \\ b5.2.15(1)-release z\r\n"), Some(Kind::Bash));
        assert_eq!(after("abc12399x41 \\ b3.2.57(1)-release z\r\n"), Some(Kind::Sh));
        assert_eq!(after("abc12399x41 \\ b z5.9\r\n"), Some(Kind::Zsh));
        assert_eq!(after("abc12399A ' \"b${BASH_VERSION-}\"\r\n"), Some(Kind::Fish));
    }
}
