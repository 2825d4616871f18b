//! Finds the simple commands in a command line, well enough to see what it would do to the shell
//! itself. It doesn't expand anything.

use std::iter::Peekable;
use std::mem::take;
use std::str::Chars;

use super::Kind;

/// Words that may stand before a command's name.
const LEADERS: &[&str] =
    &["{", "!", "if", "then", "elif", "else", "do", "while", "until", "time", "builtin", "command", "and", "or", "not"];

/// The words that open a block in fish.
const BLOCKS: &[&str] = &["begin", "for", "function", "if", "switch", "while"];

/// How deep `eval` and `trap` are looked into.
const DEPTH: usize = 4;

/// One simple command, with its quotes removed.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Simple {
    pub words: Vec<String>,
    /// Whether it stands in parentheses or backquotes, and so runs in a shell of its own.
    pub nested: bool,
    /// Those of its words that are no part of a redirection.
    operands: Vec<String>,
}

impl Simple {
    /// Its words from the command's name on.
    pub fn call(&self) -> &[String] {
        let assigns =
            |word: &str| word.split_once('=').is_some_and(|(name, _)| !name.is_empty() && !name.contains('-'));
        let name = self.words.iter().position(|word| !LEADERS.contains(&word.as_str()) && !assigns(word));
        &self.words[name.unwrap_or(self.words.len())..]
    }
}

/// A command line, split.
#[derive(Debug, Default)]
pub struct Split {
    pub commands: Vec<Simple>,
    /// Whether it ends inside a quote or a bracket, or with an operator that wants more.
    pub open: bool,
    /// Whether it closes a parenthesis that it never opened.
    pub stray: bool,
}

struct Splitter<'a> {
    chars: Peekable<Chars<'a>>,
    fish: bool,
    split: Split,
    words: Vec<String>,
    word: Option<String>,
    depth: usize,
    in_backquotes: bool,
    /// The words that end this line's here-documents, and whether the next word is one.
    documents: Vec<String>,
    document_next: bool,
    operands: Vec<String>,
    /// Whether the next word is what a redirection names.
    target_next: bool,
}

pub fn split(line: &str, kind: Kind) -> Split {
    let mut splitter = Splitter {
        chars: line.chars().peekable(),
        fish: kind == Kind::Fish,
        split: Split::default(),
        words: Vec::new(),
        word: None,
        depth: 0,
        in_backquotes: false,
        documents: Vec::new(),
        document_next: false,
        operands: Vec::new(),
        target_next: false,
    };
    while let Some(c) = splitter.chars.next() {
        splitter.take(c);
    }
    splitter.end_command();
    splitter.split.open |= splitter.depth > 0 || line.trim_end().ends_with('|') || line.trim_end().ends_with("&&");
    splitter.split
}

impl Splitter<'_> {
    fn take(&mut self, c: char) {
        match c {
            '\\' => match self.chars.next() {
                Some('\n') => {}
                Some(c) => self.word.get_or_insert_default().push(c),
                None => self.split.open = true,
            },
            '\'' | '"' => self.quoted(c),
            '#' if self.word.is_none() => while self.chars.next_if(|&c| c != '\n').is_some() {},
            ' ' | '\t' => self.end_word(),
            '>' => self.redirect(),
            '<' => {
                self.redirect();
                self.document_next = self.chars.next_if_eq(&'<').is_some() && self.chars.next_if_eq(&'<').is_none();
                self.chars.next_if(|&c| c == '-' && self.document_next);
            }
            ';' | '&' | '|' | '(' | ')' | '`' | '\n' => {
                self.end_command();
                match c {
                    '(' => self.depth += 1,
                    ')' if self.depth == 0 => self.split.stray = true,
                    ')' => self.depth -= 1,
                    '`' => self.in_backquotes ^= !self.fish,
                    '\n' => self.skip_documents(),
                    _ => {}
                }
            }
            _ => self.word.get_or_insert_default().push(c),
        }
    }

    fn quoted(&mut self, quote: char) {
        let word = self.word.get_or_insert_default();
        let escapes = quote == '"' || self.fish || word.ends_with('$');
        while let Some(c) = self.chars.next() {
            match c {
                _ if c == quote => return,
                '\\' if escapes => word.extend(self.chars.next()),
                _ => word.push(c),
            }
        }
        self.split.open = true;
    }

    fn redirect(&mut self) {
        let is_descriptor = |word: &String| word.bytes().all(|byte| byte.is_ascii_digit()) || word.starts_with('{');
        self.target_next |= self.word.as_ref().is_some_and(is_descriptor);
        self.end_word();
        self.target_next = true;
    }

    fn end_word(&mut self) {
        if let Some(word) = self.word.take() {
            self.operands.extend((!take(&mut self.target_next)).then(|| word.clone()));
            // In `$((1 << 2))` it is a shift.
            let document = take(&mut self.document_next) && self.depth < 2;
            if document { self.documents.push(word) } else { self.words.push(word) }
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.target_next = false;
        if !self.words.is_empty() {
            let nested = !self.fish && (self.depth > 0 || self.in_backquotes);
            self.split.commands.push(Simple {
                words: take(&mut self.words),
                nested,
                operands: take(&mut self.operands),
            });
        }
    }

    fn skip_documents(&mut self) {
        for end in take(&mut self.documents) {
            while self.chars.peek().is_some() {
                let line: String = self.chars.by_ref().take_while(|&c| c != '\n').collect();
                if line.trim_start_matches('\t') == end {
                    break;
                }
            }
        }
    }
}

impl Split {
    /// Whether it is just `exit`, and so means to end the shell.
    pub fn is_exit(&self) -> bool {
        matches!(&self.commands[..], [only] if !only.nested && only.words.len() <= 2 && exits(&only.words))
    }

    /// Whether it could end the shell without meaning to: now by `exit`, or later by `errexit` or `nounset`.
    pub fn endangers(&self, kind: Kind) -> bool {
        !self.is_exit() && self.endangers_within(kind, DEPTH)
    }

    fn endangers_within(&self, kind: Kind, depth: usize) -> bool {
        self.commands.iter().filter(|command| !command.nested).any(|command| {
            let call = command.call();
            let Some((name, arguments)) = call.split_first() else { return false };
            let strict =
                |word: &String| ["errexit", "nounset"].contains(&word.to_ascii_lowercase().replace('_', "").as_str());
            let inner = |text: &str| depth > 0 && split(text, kind).endangers_within(kind, depth - 1);
            match name.as_str() {
                "set" if kind != Kind::Fish => {
                    let flags = &arguments[..arguments.iter().take_while(|word| *word != "--").count()];
                    flags.iter().any(|flag| flag.starts_with('-') && flag.contains(['e', 'u']))
                        || flags.windows(2).any(|pair| pair[0].starts_with('-') && strict(&pair[1]))
                }
                "setopt" | "shopt" => arguments.iter().any(strict),
                "eval" => inner(&arguments.join(" ")),
                "trap" => arguments.first().is_some_and(|action| inner(action)),
                "exec" => replaces_shell(command.operands.iter().skip_while(|word| *word != "exec").skip(1)),
                _ => exits(call),
            }
        })
    }

    /// Whether fish would wait for more. It has no mark for that.
    pub fn open_in_fish(&self) -> bool {
        let words = || self.commands.iter().flat_map(|command| &command.words);
        let count = |wanted: &[&str]| words().filter(|word| wanted.contains(&word.as_str())).count();
        let brackets = |bracket: char| words().map(|word| word.matches(bracket).count()).sum::<usize>();
        let ends = self.commands.iter().filter(|command| command.words[0] == "end").count();
        self.open || count(BLOCKS) > ends || brackets('{') > brackets('}') || brackets('[') > brackets(']')
    }
}

/// Whether `exec` with these arguments starts anything but another interactive shell, whose end would be the login's.
fn replaces_shell<'a>(arguments: impl Iterator<Item = &'a String>) -> bool {
    let is_lead = |word: &&String| word.starts_with('-') || word.contains('=') || *word == "env";
    let program: Vec<String> = arguments.skip_while(is_lead).cloned().collect();
    let is_own_shell = |word: &String| ["$SHELL", "${SHELL}", "$0"].contains(&word.as_str());
    let is_shell = Kind::interactive(&program).is_some()
        || (program.first().is_some_and(is_own_shell)
            && program[1..].iter().all(|word| ["-l", "-i"].contains(&word.as_str())));
    !program.is_empty() && !is_shell
}

fn exits(call: &[String]) -> bool {
    call.first().is_some_and(|name| name == "exit" || name == "logout")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_could_end_the_login_is_found_wherever_it_stands() {
        for line in [
            "false || exit 3",
            "exec ls",
            "cd /; exec >log make",
            "exec bash -c ls",
            "set -euo pipefail; x",
            "set -o errexit",
            "set -xu",
            "setopt ERR_EXIT",
            "if x; then exit; fi",
            "x || { echo no; exit 1; }",
            "case a in a) exit;; esac",
            "cat <<E\nx\nE\nexit",
            "echo $((1 << 2))\nexit",
            "eval 'x || exit'",
            "trap 'exit 1' ERR",
            "A=1 \\exit; x",
        ] {
            assert!(split(line, Kind::Bash).endangers(Kind::Bash), "{line}");
        }
    }

    #[test]
    fn what_only_mentions_it_is_left_alone() {
        for line in [
            "exit 4",
            "cd /tmp; echo exit",
            "awk '{ x; exit }' f",
            "(exit 3); x=$(exit 1) y=`exit 2`",
            "cat <<-'E' >f\nset -e\nexit\n\tE\ncd /",
            "x # ; exit",
            "set +e; set +o nounset; set -o pipefail; set -- -e",
        ] {
            assert!(!split(line, Kind::Bash).endangers(Kind::Bash), "{line}");
        }
        assert!(!split("set -e NAME", Kind::Fish).endangers(Kind::Fish));
    }

    #[test]
    fn a_line_that_fish_would_continue_is_known() {
        let open = |line| split(line, Kind::Fish).open_in_fish();
        assert!(["echo 'a\\'", "for x in a; echo end", "ls |", "x &&", "echo (x", "x \\", "{ x"].into_iter().all(open));
        assert!(!["echo 'a\\''", "for x in a; x; end", "sleep 1 &", "echo {a,b}"].into_iter().any(open));
    }
}
