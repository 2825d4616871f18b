//! Cuts a command into the lines that are typed at a prompt, one after another.

use std::collections::VecDeque;

/// The words with which a line goes on with the block above it.
const CLAUSES: [&str; 4] = ["else", "elif", "except", "finally"];

/// Lines, each with its number in the command.
pub type Lines = VecDeque<(u64, String)>;

/// What is open in Python's source at the end of a line.
#[derive(Default)]
struct Open {
    quote: Option<&'static str>,
    brackets: usize,
    is_escaped: bool,
}

impl Open {
    fn follow(&mut self, line: &str) {
        let mut rest = line;
        while let Some(c) = rest.chars().next() {
            let opening = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| rest.starts_with(quote));
            let mut length = c.len_utf8();
            self.is_escaped = rest == "\\";
            match (self.quote, opening, c) {
                (_, _, '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
                (Some(quote), ..) if rest.starts_with(quote) => (self.quote, length) = (None, quote.len()),
                (Some(_), ..) => {}
                (_, Some(quote), _) => (self.quote, length) = (opening, quote.len()),
                (.., '#') => break,
                (.., '(' | '[' | '{') => self.brackets += 1,
                (.., ')' | ']' | '}') => self.brackets = self.brackets.saturating_sub(1),
                _ => {}
            }
            rest = &rest[length..];
        }
    }
}

/// The lines of `command`, from the first that has text.
pub fn plain(command: &str) -> Lines {
    (1..).zip(command.split('\n').map(String::from)).skip_while(|(_, line)| line.trim().is_empty()).collect()
}

/// The same for Python, whose prompt ends a block at an empty line and at nothing else. So one stands before each statement
/// that isn't indented, and none within a block.
pub fn indented(command: &str) -> Lines {
    let (mut lines, mut open, mut is_decorated) = (Lines::new(), Open::default(), false);
    for (number, line) in plain(command) {
        if open.quote.is_none() && open.brackets == 0 && !open.is_escaped {
            let word = line.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
            if line.trim().is_empty() {
                continue;
            } else if !(lines.is_empty()
                || is_decorated
                || line.starts_with([' ', '\t', '#'])
                || CLAUSES.contains(&word))
            {
                lines.push_back((number, String::new()));
            }
            is_decorated = line.starts_with('@');
        }
        open.follow(&line);
        lines.push_back((number, line));
    }
    lines
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_empty_line_ends_each_block_and_none_is_cut_short_or_changed() {
        let typed = |command| super::indented(command).into_iter().map(|(_, line)| line).collect::<Vec<_>>().join("|");
        assert_eq!(typed("@a\ndef f():\n  x\n\n  y\nf()"), "@a|def f():|  x|  y||f()");
        assert_eq!(typed("if a:\n  b\n# c\nelse:\n  d\nelsewhere"), "if a:|  b|# c|else:|  d||elsewhere");
        assert_eq!(
            typed("s = '''a\n\nb \\''' ('''\nf(')', # (\n1) + \\\n2\nc"),
            "s = '''a||b \\''' ('''||f(')', # (|1) + \\|2||c"
        );
    }
}
