//! Reads one word of a shell's: takes its quotes off, and has the commands in its substitutions found.

use super::syntax::Parser;

/// Variables and substitutions whose value is never an option.
const NEVER_OPTIONS: [&str; 10] =
    ["$HOME", "$PWD", "$USER", "$$", "$(pwd)", "`pwd`", "$(hostname)", "$(whoami)", "$(pgrep ", "$(pidof "];

/// A word without its quotes. Its variables and substitutions stay as they were written.
#[derive(Clone, Debug, Default)]
pub struct Word {
    pub text: String,
    pub is_quoted: bool,
    /// Whether it has a variable or a substitution, and whether it starts with one, so that it may turn into anything.
    pub expands: bool,
    pub is_opaque: bool,
    /// Whether it stands for a line from the history, as `!!` does.
    pub recalls: bool,
}

impl Word {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// For arguments that can't be seen.
    pub fn opaque() -> Self {
        Self { expands: true, is_opaque: true, ..Self::new("$@") }
    }

    /// Whether it looks like a subcommand.
    pub fn is_name(&self) -> bool {
        !self.text.is_empty() && self.text.chars().all(|c| c.is_ascii_lowercase() || "-_:".contains(c))
    }

    /// Whether the program's `name` in it is known only once the shell has expanded that.
    pub fn hides_name(&self, name: &str) -> bool {
        let is_pattern = !self.is_quoted && name.contains(['*', '?', '[']) && self.text.contains('/');
        is_pattern || (self.expands && name.contains(['$', '`', ')'])) || (self.is_opaque && !self.text.contains('/'))
    }

    /// The variable that it starts with.
    pub fn variable(&self) -> Option<&str> {
        let name = self.text.strip_prefix('$')?.trim_start_matches('{');
        let (name, rest) =
            name.split_at(name.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(name.len()));
        (!self.text.starts_with("${") || rest.starts_with('}')).then_some(name)
    }
}

impl Parser<'_> {
    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    pub(super) fn word(&mut self) -> Word {
        let recalls = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphanumeric() || "!-?".contains(c));
        let recalls = self.rest.strip_prefix('!').is_some_and(recalls) || self.rest.starts_with('^');
        let mut word = Word { recalls, ..Word::default() };
        while let Some(c) = self.rest.chars().next().filter(|c| !" \t\n\r;&|()<>".contains(*c)) {
            if self.eat("$'") {
                self.escaped_string(&mut word);
            } else if self.eat("$\"") || self.eat("\"") {
                self.double_quoted(&mut word, Some('"'));
            } else if !self.expansion(&mut word) {
                self.next();
                match c {
                    '\\' => {
                        word.is_quoted = true;
                        word.text.extend(self.next().filter(|&c| c != '\n'));
                    }
                    '\'' => self.single_quoted(&mut word),
                    // A line editor would take it for a key.
                    _ if c.is_control() => self.flaw(),
                    _ => word.text.push(c),
                }
            }
        }
        let is_list = word.text.starts_with(['{', '-']) && word.text.contains('{') && word.text.contains(',');
        word.is_opaque |= is_list && !word.is_quoted && !word.text.contains('=');
        word.is_opaque &= !NEVER_OPTIONS.iter().any(|known| word.text.starts_with(known));
        word
    }

    fn single_quoted(&mut self, word: &mut Word) {
        let Some((text, rest)) = self.rest.split_once('\'') else {
            word.text.push_str(std::mem::take(&mut self.rest));
            return self.flaw();
        };
        (word.is_quoted, self.rest) = (true, rest);
        word.text.push_str(text);
    }

    /// Reads `$'…'`. A character that is given by its number could be any.
    fn escaped_string(&mut self, word: &mut Word) {
        word.is_quoted = true;
        while let Some(c) = self.next() {
            match c {
                '\'' => return,
                '\\' => match self.next() {
                    Some('n') => word.text.push('\n'),
                    Some('t') => word.text.push('\t'),
                    Some(c @ ('\\' | '\'' | '"')) => word.text.push(c),
                    _ => (word.expands, word.is_opaque) = (true, true),
                },
                _ => word.text.push(c),
            }
        }
        self.flaw();
    }

    /// Reads text in which only substitutions count, up to `end`.
    fn double_quoted(&mut self, word: &mut Word, end: Option<char>) {
        word.is_quoted = true;
        loop {
            if self.expansion(word) {
                continue;
            }
            match self.next() {
                next if next == end => return,
                None => return self.flaw(),
                Some('\\') if self.rest.starts_with(['$', '`', '"', '\\', '\n']) => {
                    word.text.extend(self.next().filter(|&c| c != '\n'));
                }
                Some('"') if end == Some('}') => self.nested(|parser| parser.double_quoted(word, Some('"'))),
                // Whether it quotes depends on the shell, and on the quotes around it.
                Some('\'') if end == Some('}') => self.flaw(),
                Some(c) => word.text.push(c),
            }
        }
    }

    pub(super) fn substitutions_in(&mut self, text: &str) {
        self.nested(|outer| Parser::new(text, outer.script, outer.depth).double_quoted(&mut Word::default(), None));
    }

    /// Reads `((…))`, and says whether that is next, and not two groups.
    pub(super) fn arithmetic(&mut self) -> bool {
        let Some(inner) = self.rest.strip_prefix("((") else { return false };
        let mut open = 1;
        let end = inner.bytes().position(|byte| {
            open += i32::from(byte == b'(') - i32::from(byte == b')');
            open == 0
        });
        let Some(end) = end.filter(|&end| inner[end..].starts_with("))")) else { return false };
        self.rest = &inner[end + 2..];
        self.substitutions_in(&inner[..end]);
        true
    }

    /// Reads a variable or a substitution into `word`, and says whether one is next.
    fn expansion(&mut self, word: &mut Word) -> bool {
        let all = self.rest;
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let mut is_number = false;
        if self.eat("`") {
            self.backquoted();
        } else if !all.strip_prefix('$').is_some_and(|rest| rest.starts_with(|c| is_name(c) || "({@*#?$!-".contains(c)))
        {
            return false;
        } else {
            self.next();
            is_number = self.arithmetic();
            if is_number {
            } else if self.eat("(") {
                self.nested(|parser| parser.list(true));
            } else if self.eat("{") {
                let mut inner = Word::default();
                self.nested(|parser| parser.double_quoted(&mut inner, Some('}')));
                // These run their text.
                if inner.text.starts_with([' ', '\t', '\n', '|', '(']) || inner.text.ends_with("@P") {
                    self.flaw();
                }
            } else if self.next().is_some_and(is_name) {
                self.rest = self.rest.trim_start_matches(is_name);
            }
        }
        word.is_opaque |= word.text.is_empty() && !is_number;
        word.expands = true;
        word.text.push_str(&all[..all.len() - self.rest.len()]);
        true
    }

    fn backquoted(&mut self) {
        let mut text = String::new();
        loop {
            match self.next() {
                Some('`') => break,
                Some('\\') if self.rest.starts_with(['`', '\\', '$']) => text.extend(self.next()),
                Some(c) => text.push(c),
                None => break self.flaw(),
            }
        }
        self.nested(|outer| Parser::new(&text, outer.script, outer.depth).list(false));
    }
}
