//! Knows a prompt again, in a program that has no marks and no exit codes.

use regex::Regex;

use super::{Dialect, text};

/// A shorter prompt at the end of a line of output could be chance.
const TELLING: usize = 4;

/// The prompt at which a command was typed.
#[derive(Clone, Debug)]
pub struct Learned {
    prompt: String,
    /// The agent's own pattern for it.
    pattern: Option<Regex>,
}

/// What stays of a prompt when its mode changes: `sw1` of `sw1(config)#` and of `sw1>`.
fn stem(prompt: &str) -> String {
    // These change with the folder.
    if text::is_windows_prompt(prompt) {
        return if text::is_cmd_prompt(prompt) { "C:>" } else { "PS>" }.into();
    }
    if Dialect::is_prompt(prompt) {
        return "~>".into();
    }
    let bare = text::without_counters(prompt.trim_end());
    let Some(name) = bare.strip_suffix(['#', '>']) else { return bare };
    // psql names its database, and the state of its transaction.
    if name.trim_end_matches(['*', '!']).ends_with('=') {
        return "=".into();
    }
    name.split_once('(').filter(|(host, _)| !host.is_empty()).map_or(name, |(host, _)| host).to_owned() + "#"
}

impl Learned {
    pub fn new(prompt: &str, pattern: Option<Regex>) -> Self {
        Self { prompt: prompt.into(), pattern }
    }

    pub fn text(&self) -> &str {
        &self.prompt
    }

    pub fn pattern(&self) -> Option<&Regex> {
        self.pattern.as_ref()
    }

    /// Where the prompt starts in `line`, which ends at the cursor. Output without a last newline
    /// stands before it. `waiting` says that the program is known to be waiting for input.
    pub fn find(&self, line: &str, waiting: bool) -> Option<usize> {
        if let Some(pattern) = &self.pattern {
            // A pattern such as `# $` names only the prompt's end.
            let whole = pattern.find(&self.prompt).is_some_and(|found| found.start() == 0);
            let found = pattern.find_iter(line).last().filter(|found| line[found.end()..].trim().is_empty());
            return found.map(|found| if whole { found.start() } else { 0 });
        }
        let trailing = line.strip_suffix(&self.prompt).filter(|_| waiting || self.prompt.len() >= TELLING);
        let same = !line.trim().is_empty() && stem(line) == stem(&self.prompt);
        (same && !(line != self.prompt && text::is_continuation(line))).then_some(0).or(trailing.map(str::len))
    }
}

/// The index of the last of `lines` that isn't a log line, and its text up to any log line.
pub fn before_logs(lines: &[String]) -> Option<(usize, &str)> {
    let (index, line) = lines.iter().enumerate().rfind(|(_, line)| !line.is_empty() && !text::is_log(line))?;
    let log = line.match_indices(['*', '%', '[']).map(|(at, _)| at).find(|&at| text::is_log(&line[at..]));
    (log.is_some() || lines[index + 1..].iter().any(|line| !line.is_empty()))
        .then(|| (index, &line[..log.unwrap_or(line.len())]))
}

/// Whether the REPL with this prompt indents typed lines by itself, so that several must be pasted as one.
pub fn indents(prompt: &str, pastes: bool) -> bool {
    pastes && (prompt == ">>> " || prompt.starts_with("In ["))
}

/// How many of the first lines of `shown` are the echo of `typed`. Such a REPL puts `...` before each
/// further line, and Python breaks a long one with a backslash.
pub fn echo_lines(typed: &str, shown: &str) -> usize {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let typed = squeeze(typed);
    let mut rest = typed.as_str();
    let is_echo = |line: &&str| {
        let line = line.trim_start();
        let piece = squeeze(line.strip_prefix("...:").or(line.strip_prefix("...")).unwrap_or(line));
        let after = [piece.as_str(), piece.strip_suffix('\\').unwrap_or(&piece)]
            .into_iter()
            .find_map(|piece| rest.split_once(piece));
        after.filter(|_| !rest.is_empty()).map(|(_, after)| rest = after).is_some()
    };
    shown.lines().take_while(is_echo).count()
}

/// Whether an empty line ends a block at this REPL, as in Python.
pub fn ends_blocks_by_blank(prompt: &str) -> bool {
    prompt == ">>> " || prompt.starts_with("In [")
}

/// Whether Ctrl-C is known to drop an unfinished statement there. sqlite3 keeps it, and quits at the third.
pub fn cancels(prompt: &str) -> bool {
    ends_blocks_by_blank(prompt) || prompt == "> " || stem(prompt) == "="
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_is_known_in_its_other_modes_and_not_on_another_device() {
        let find = |prompt, line| Learned::new(prompt, None).find(line, false);
        for (prompt, line) in [
            ("sw1>", "sw1(config-if)#"),
            ("a=# ", "b=*> "),
            ("In [9]: ", "In [10]: "),
            ("> ", "> "),
            (r"C:\>", r"D:\a>"),
        ] {
            assert_eq!(find(prompt, line), Some(0), "{line}");
        }
        for (prompt, line) in [
            ("sw1#", "sw2#"),
            ("a=# ", "a-# "),
            (">>> ", "(Pdb) "),
            ("> ", "a -> "),
            ("$ ", ""),
            (r"C:\>", r"PS C:\> "),
        ] {
            assert_eq!(find(prompt, line), None, "{line}");
        }
        assert_eq!(find(">>> ", "abc>>> "), Some(3));
    }

    #[test]
    fn an_echo_ends_with_the_command_even_if_the_output_repeats_it() {
        assert_eq!(echo_lines("if a:\n\n  print('abc')", "if a:\n...\n...   print('a\\\nbc')\nabc\n>>> "), 4);
        assert_eq!(echo_lines("1", "1\n1\n>>> "), 1);
    }

    #[test]
    fn a_prompt_is_found_behind_log_lines_only() {
        let lines = |text: &str| text.split('\n').map(String::from).collect::<Vec<_>>();
        assert_eq!(before_logs(&lines("out\nsw1#\n%SYS-5-CONFIG_I: x\n")), Some((1, "sw1#")));
        assert_eq!(before_logs(&lines("=> [  1.5] usb")), Some((0, "=> ")));
        assert_eq!(before_logs(&lines("sw1#\nmore output")), None);
    }
}
