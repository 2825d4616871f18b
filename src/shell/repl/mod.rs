//! Knows a prompt again, in a program that has no marks and no exit codes. `identify` finds its profiles, and `lines` cuts a
//! command for it.

mod identify;
pub mod lines;

use regex::Regex;

use super::{Dialect, text};
use crate::model::Open;
use crate::profile::{Profiles, name};
pub use identify::{Candidates, leading_prompt};

/// A shorter prompt at the end of a line of output could be chance.
const TELLING: usize = 4;

/// The prompt at which a command was typed.
#[derive(Clone, Debug)]
pub struct Learned {
    prompt: String,
    /// The agent's own pattern for it.
    pattern: Option<Regex>,
    /// There are none for a shell.
    pub profiles: Profiles,
    /// Whether its program asks for bracketed paste.
    pub pastes: bool,
}

/// What stays of a prompt when its folder or its counter changes.
fn stem(prompt: &str) -> String {
    match prompt {
        _ if text::is_cmd_prompt(prompt) => "C:>".into(),
        _ if text::is_windows_prompt(prompt) => "PS>".into(),
        _ if Dialect::is_prompt(prompt) => "~>".into(),
        _ => text::without_counters(prompt.trim_end()),
    }
}

impl Learned {
    pub fn new(prompt: &str, pattern: Option<Regex>) -> Self {
        Self { prompt: prompt.into(), pattern, profiles: Profiles::default(), pastes: false }
    }

    pub fn with(self, profiles: Profiles, pastes: bool) -> Self {
        Self { profiles, pastes, ..self }
    }

    /// Takes `prompt`, which has been found, as what it now is.
    pub fn follow(&mut self, prompt: &str) {
        prompt.clone_into(&mut self.prompt);
    }

    pub fn text(&self) -> &str {
        &self.prompt
    }

    pub fn pattern(&self) -> Option<&Regex> {
        self.pattern.as_ref()
    }

    /// Whether `line` is this prompt in another mode, as `sw1(config)#` is of `sw1>`.
    pub fn has_mode(&self, line: &str) -> bool {
        let is_shells = text::is_shell_prompt(line) && !text::is_shell_prompt(&self.prompt);
        // VyOS has a shell's prompt outside its configuration mode.
        let is_same = self.profiles.are_same(&self.prompt, line);
        (is_same && self.profiles.any(|profile| profile.device))
            || (!is_shells && (is_same || name::is_other_mode(&self.prompt, line)))
    }

    /// Whether `line` is this device's prompt after the `entered` line has given it a new name.
    pub fn is_renamed(&self, line: &str, entered: &str) -> bool {
        let is_configuring = |prompt| self.profiles.open_at(prompt) == Some(Open::Configuration);
        is_configuring(&self.prompt)
            && is_configuring(line)
            && entered.split_whitespace().skip(1).any(|word| name::is_same(word.trim_matches('"'), line))
    }

    /// Whether `line` is its program's prompt for the rest of a statement.
    pub fn continues(&self, line: &str) -> bool {
        self.profiles.any(|profile| profile.continuation.matches(line))
    }

    /// Where the prompt starts in `line`, which ends at the cursor. Output without a last newline
    /// stands before it. `waiting` says that the program is known to be waiting for input.
    pub fn find(&self, line: &str, waiting: bool) -> Option<usize> {
        let is_rest = line != self.prompt && (text::is_continuation(line) || self.continues(line));
        if let Some(pattern) = &self.pattern {
            // A pattern such as `# $` names only the prompt's end.
            let whole = pattern.find(&self.prompt).is_some_and(|found| found.start() == 0);
            let found = pattern.find_iter(line).last().filter(|found| line[found.end()..].trim().is_empty());
            let mode = (!is_rest && self.has_mode(line)).then_some(0);
            return found.map(|found| if whole { found.start() } else { 0 }).or(mode);
        }
        let trailing = line.strip_suffix(&self.prompt).filter(|_| waiting || self.prompt.len() >= TELLING);
        let same = !line.trim().is_empty() && (stem(line) == stem(&self.prompt) || self.has_mode(line));
        same.then_some(0).or(trailing.map(str::len)).filter(|_| !is_rest)
    }
}

/// The index of the last of `lines` that isn't a log line, and its text up to any log line.
pub fn before_logs(lines: &[String]) -> Option<(usize, &str)> {
    let (index, line) = lines.iter().enumerate().rfind(|(_, line)| !line.is_empty() && !text::is_log(line))?;
    let log = line.match_indices(['*', '%', '[']).map(|(at, _)| at).find(|&at| text::is_log(&line[at..]));
    (log.is_some() || lines[index + 1..].iter().any(|line| !line.is_empty()))
        .then(|| (index, &line[..log.unwrap_or(line.len())]))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_is_known_in_its_other_modes_and_not_on_another_device() {
        let find = |prompt, line| {
            let profiles = Candidates::of(prompt, &[]).by_text(&Default::default()).unwrap_or_default();
            Learned::new(prompt, None).with(profiles, false).find(line, false)
        };
        for (prompt, line) in [
            ("sw1>", "sw1(config-if)#"),
            ("a=# ", "b=*> "),
            ("In [9]: ", "In [10]: "),
            ("> ", "> "),
            ("<edge1>", "[edge1-bgp]"),
            ("MariaDB [(none)]> ", "MariaDB [shop]> "),
            ("redis /a.sock> ", "redis /a.sock[2](TX)> "),
            ("fw1 $ ", "fw1 (policy) $ "),
            (r"C:\>", r"D:\a>"),
        ] {
            assert_eq!(find(prompt, line), Some(0), "{line}");
        }
        for (prompt, line) in [
            ("sw1#", "sw2#"),
            ("<edge1>", "[OK]"),
            ("me@mx1> ", "me@mx1:~ % "),
            ("(gdb) ", ">"),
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
