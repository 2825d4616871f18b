//! Judges the lines of routers, switches, firewalls and U-Boot.

use super::findings::Judge;

/// Words that only take a command into another mode.
const LEADERS: [&str; 4] = ["do", "run", "admin", "sudo"];

/// Splits `line` at each `separator` that isn't between double quotes.
fn split(line: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    line.split(move |c| {
        is_quoted ^= c == '"';
        c == separator && !is_quoted
    })
}

impl Judge {
    pub(super) fn device(&mut self, text: &str) {
        for command in text.lines().flat_map(|line| split(line, ';')).flat_map(|command| command.split("&&")) {
            let mut stages = split(command.trim(), '|');
            let first = stages.next().unwrap_or_default();
            // RouterOS writes its menus as a path, with either slashes or spaces.
            let is_path = first.starts_with('/');
            let words: Vec<&str> = first
                .split(|c: char| c.is_whitespace() || (is_path && c == '/'))
                .filter(|word| !word.is_empty())
                .collect();
            let leads = words.len() > 1 && LEADERS.contains(&words[0].to_lowercase().as_str());
            match words.last() {
                _ if first.starts_with(['!', '#']) => {}
                Some(last) if last.ends_with('?') => {}
                _ if is_path => self.statement("routeros:", &words),
                _ => self.statement("device:", &words[usize::from(leads)..]),
            }
            // Any other stage filters, or goes on with a regular expression.
            for stage in stages {
                self.look_up("device-filter:", &stage.split_whitespace().collect::<Vec<_>>(), false);
            }
            if let Some((_, file)) = first.split_once(" >") {
                self.look_up("device-filter:", &["redirect", file], false);
            }
        }
    }
}
