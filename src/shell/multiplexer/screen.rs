//! Finds a run's output and its end among the lines that its pane shows.

use super::script::answer_openings;
use crate::shell::Nonce;

/// What a pane shows of one run.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Shown {
    pub output: Vec<String>,
    /// Whether the script has begun, and whether the output's start is there.
    pub has_begun: bool,
    pub is_whole: bool,
    /// The exit code and the folder, if a marker has them. A folder that the pane has broken at a blank is left out.
    pub end: Option<(i32, Option<String>)>,
}

/// Reads `lines`. Where no marker is printed, the output follows the `command`: its lines, the first with its prompt.
pub fn read(lines: &[String], nonce: Nonce, command: Option<&[String]>) -> Shown {
    let is_answer = |line: &String| answer_openings(nonce).iter().any(|(_, opening)| line.contains(opening));
    let has_answer = lines.iter().any(is_answer);
    let start = match command {
        None => lines.iter().rposition(|line| line.ends_with(&format!("[{nonce}]"))).map(|at| at + 1),
        Some(_) if has_answer => None,
        Some(command) => lines.windows(command.len()).rposition(|own| own == command).map(|at| at + command.len()),
    };
    if start.is_none() && has_answer {
        return Shown::default();
    }
    let mut shown = Shown { has_begun: true, is_whole: start.is_some(), ..Shown::default() };
    let marker = format!("[{nonce}=");
    let mut rest = lines[start.unwrap_or(0)..].iter();
    for line in rest.by_ref() {
        let Some((output, fields)) = line.split_once(&marker) else {
            shown.output.push(line.clone());
            continue;
        };
        shown.output.extend((!output.is_empty()).then(|| output.to_owned()));
        let (code, folder) = fields.split_once(' ').unwrap_or((fields, ""));
        shown.end = code.parse().ok().map(|code| (code, folder.strip_suffix(']').map(String::from)));
        break;
    }
    shown
}

/// Whether a pane's top `row` ends with the position that tmux shows in copy mode, as in `[12/340]`.
pub fn is_copy_mode(row: &str) -> bool {
    let position =
        row.strip_suffix(']').and_then(|row| row.rsplit_once('[')).and_then(|(_, rest)| rest.split_once('/'));
    position.is_some_and(|(line, lines)| line.parse::<u32>().is_ok() && lines.parse::<u32>().is_ok())
}

/// Whether `row` is tmux's status line, as it is by default: `[0] 0:bash*`.
pub fn is_status_line(row: &str) -> bool {
    let windows = row.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map(|(_, windows)| windows);
    windows.and_then(|windows| windows.split_once(':')).is_some_and(|(index, _)| index.parse::<u32>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::Token;

    const NONCE: Nonce = Nonce { token: Token(0xabc123), serial: 7 };

    fn read_of(text: &str, command: Option<&str>) -> Shown {
        let lines = |text: &str| text.lines().map(String::from).collect::<Vec<_>>();
        read(&lines(text), NONCE, command.map(lines).as_deref())
    }

    #[test]
    fn an_earlier_run_of_the_same_command_is_not_this_one() {
        assert_eq!(
            read_of("$ ls\nold\n$  eval …\nabc1237x41:me:h:/dev/pts/1:/:abc1237x41", Some("$ ls")),
            Shown::default()
        );
        assert_eq!(read_of("$ ls\nold\n$ ls\ntools", Some("$ ls")).output, ["tools"]);
    }

    #[test]
    fn a_marker_gives_the_code_though_the_pane_has_broken_its_line() {
        let whole = read_of("x\n[abc1237]\na\nb[abc1237=3 /a b]", None);
        assert_eq!(
            (whole.output.concat(), whole.is_whole, whole.end),
            ("ab".into(), true, Some((3, Some("/a b".into()))))
        );
        let broken = read_of("a\n[abc1237=3\n/a b]", None);
        assert_eq!((broken.is_whole, broken.end), (false, Some((3, None))));
    }
}
