//! Finds every simple command in a script of sh, bash, zsh or fish, in one pass. It never gives up: what it can't follow
//! is noted as a flaw, and the commands around that are still found. `words` reads the quotes and substitutions.

use super::words::Word;
use crate::judge::findings::{DEPTH, TOO_DEEP};

const FOREIGN: &str = "has syntax that pairtty can't follow";

/// Words that only stand before a command, and those that end a group of them.
const OPENERS: [&str; 13] =
    ["if", "then", "elif", "else", "do", "while", "until", "!", "{", "and", "or", "not", "begin"];
const CLOSERS: [&str; 5] = ["fi", "done", "}", "esac", "end"];

/// Each redirection, the longest first.
const REDIRECTIONS: [&str; 13] = ["&>>", "<<<", "<<-", "&>", ">>", ">|", ">!", ">&", "<<", "<&", "<>", ">", "<"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writing {
    Appends,
    Replaces,
    /// Nothing takes the place of what was there.
    Empties,
}

/// Where a command's input comes from.
#[derive(Clone, Debug, Default)]
pub enum Source {
    #[default]
    Inherited,
    /// The command at this place, if it is a simple one.
    Pipe(Option<usize>),
    File(Word),
    Text(String),
}

#[derive(Debug, Default)]
pub struct Command {
    /// Its assignments are among them.
    pub words: Vec<Word>,
    pub outputs: Vec<(Word, Writing)>,
    pub source: Source,
    /// Whether it only holds the redirections of a group.
    pub ends_group: bool,
}

#[derive(Debug, Default)]
pub struct Script {
    pub commands: Vec<Command>,
    /// Why some of it may have been misread.
    pub flaw: Option<&'static str>,
    /// What its comments have after their first operator. zsh has no comments at its prompt, unless it is told to.
    pub comments: Vec<String>,
    /// The variables of loops over plain words.
    pub loop_variables: Vec<String>,
    pub defines_function: bool,
    /// Whether a group's input is a pipe or a file, which any command in it may then read.
    pub feeds_group: bool,
}

/// A here-document whose text is yet to come.
struct Document {
    command: usize,
    end: Word,
    strips_tabs: bool,
}

pub struct Parser<'a> {
    pub(super) rest: &'a str,
    pub(super) script: &'a mut Script,
    pub(super) depth: usize,
    documents: Vec<Document>,
}

pub fn parse(text: &str, depth: usize) -> Script {
    let mut script = Script::default();
    Parser::new(text, &mut script, depth).list(false);
    script
}

impl<'a> Parser<'a> {
    pub(super) fn new(rest: &'a str, script: &'a mut Script, depth: usize) -> Self {
        Self { rest, script, depth, documents: Vec::new() }
    }

    pub(super) fn flaw(&mut self) {
        self.script.flaw.get_or_insert(FOREIGN);
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// Lets `read` go one level deeper. Past the limit, the rest of the text is skipped.
    pub(super) fn nested(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth >= DEPTH {
            (self.script.flaw, self.rest) = (Some(TOO_DEEP), "");
            return;
        }
        self.depth += 1;
        read(self);
        self.depth -= 1;
    }

    /// Skips blanks, and a comment behind them.
    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            let comment;
            (comment, self.rest) = self.rest.split_at(self.rest.find(['\n', '\r']).unwrap_or(self.rest.len()));
            let operator = comment.find([';', '&', '|', '`', '>']).into_iter().chain(comment.find("$(")).min();
            self.script.comments.extend(operator.map(|at| comment[at..].into()));
        }
    }

    fn at_word(&self) -> bool {
        self.rest.starts_with(|c: char| !" \t\n\r;&|()<>".contains(c))
    }

    /// Reads commands up to the end, or if `is_enclosed` up to its parenthesis.
    pub(super) fn list(&mut self, is_enclosed: bool) {
        let (mut source, mut last, mut cases, mut wants_pattern) = (Source::Inherited, None, 0_usize, false);
        loop {
            self.skip_blanks();
            if self.rest.is_empty() {
                return if is_enclosed || !self.documents.is_empty() {
                    self.flaw()
                };
            } else if self.eat("\n") || self.eat("\r") {
                self.read_documents();
            } else if std::mem::take(&mut wants_pattern) && !self.rest.starts_with("esac") {
                self.eat("(");
                self.skip_words(")");
            } else if self.eat(")") {
                if is_enclosed {
                    return;
                }
                self.flaw();
            } else if self.eat(";;&") || self.eat(";;") || self.eat(";&") {
                wants_pattern = cases > 0;
            } else if self.eat("||") || self.eat(";") || (!self.rest.starts_with("&>") && self.eat("&")) {
            } else if self.eat("|&") || self.eat("|") {
                source = Source::Pipe(last);
            } else {
                let at = self.script.commands.len();
                let keyword = self.command(std::mem::take(&mut source));
                last = Some(at).filter(|&at| !self.script.commands[at].ends_group);
                wants_pattern = keyword == "case";
                cases = (cases + usize::from(wants_pattern)).saturating_sub(usize::from(keyword == "esac"));
            }
        }
    }

    /// Reads words that are no command, up to `end`. Their substitutions still count.
    fn skip_words(&mut self, end: &str) {
        loop {
            self.skip_blanks();
            if self.at_word() {
                if self.word().text == end {
                    return;
                }
            } else if self.eat(end) {
                return;
            } else if self.rest.is_empty() || self.rest.starts_with(';') {
                return self.flaw();
            } else {
                self.rest = &self.rest[1..];
            }
        }
    }

    /// Reads one command, and returns the keyword that it turns out to be, if any.
    fn command(&mut self, source: Source) -> String {
        let at = self.script.commands.len();
        self.script.commands.push(Command::default());
        let (mut command, mut keyword) = (Command { source, ..Command::default() }, String::new());
        loop {
            self.skip_blanks();
            let is_first = command.words.is_empty();
            if self.rest.starts_with("<(") || self.rest.starts_with(">(") {
                self.script.feeds_group |= self.rest.starts_with('>');
                self.rest = &self.rest[2..];
                self.nested(|parser| parser.list(true));
                command.words.push(Word::new("/dev/fd/63"));
            } else if self.redirection(&mut command, at) {
            } else if is_first && self.rest.starts_with('(') {
                if !self.arithmetic() {
                    self.eat("(");
                    self.nested(|parser| parser.list(true));
                }
                command.ends_group = true;
            } else if self.eat("(") {
                self.skip_blanks();
                if command.words.len() == 1 && !command.words[0].text.contains(['.', '=']) && self.eat(")") {
                    (self.script.defines_function, command.words) = (true, Vec::new());
                } else if command.words.last().is_some_and(|last| last.text.ends_with('=')) {
                    self.skip_words(")");
                } else {
                    // fish's substitution, zsh's qualifiers, or an extended pattern.
                    self.flaw();
                    self.nested(|parser| parser.list(true));
                    command.words.push(Word::opaque());
                }
            } else if self.at_word() {
                let word = self.word();
                if !(is_first && !word.is_quoted && self.keyword(&word.text, &mut command)) {
                    command.words.push(word);
                    continue;
                }
                self.script.feeds_group |= !matches!(command.source, Source::Inherited);
                keyword = word.text;
                if keyword == "case" {
                    break;
                }
            } else {
                break;
            }
        }
        self.script.feeds_group |= command.ends_group && !matches!(command.source, Source::Inherited);
        self.script.commands[at] = command;
        keyword
    }

    /// Reads what belongs to the keyword `word`, and says whether it is one.
    fn keyword(&mut self, word: &str, command: &mut Command) -> bool {
        match word {
            "for" | "select" => self.loop_head(),
            "case" => self.skip_words("in"),
            "[[" => {
                self.skip_words("]]");
                command.ends_group = true;
            }
            "function" => {
                self.skip_blanks();
                self.word();
                self.skip_blanks();
                self.eat("()");
                self.script.defines_function = true;
            }
            _ if CLOSERS.contains(&word) => command.ends_group = true,
            _ => return OPENERS.contains(&word),
        }
        true
    }

    fn loop_head(&mut self) {
        self.skip_blanks();
        if self.arithmetic() {
            return;
        }
        let mut words = Vec::new();
        while self.at_word() && !(words.len() == 1 && self.rest.starts_with("do ")) {
            words.push(self.word());
            self.skip_blanks();
        }
        match &words[..] {
            [name, between, values @ ..] if between.text == "in" => {
                let is_plain =
                    |value: &Word| !value.is_opaque && !value.text.starts_with('-') && !value.text.contains(' ');
                self.script.loop_variables.extend(values.iter().all(is_plain).then(|| name.text.clone()));
            }
            [_] => {}
            _ => self.flaw(),
        }
    }

    /// Reads a redirection of the command at the place `at`, and says whether there is one.
    fn redirection(&mut self, command: &mut Command, at: usize) -> bool {
        let rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let Some(operator) = REDIRECTIONS.into_iter().find(|operator| rest.starts_with(operator)) else { return false };
        self.rest = &rest[operator.len()..];
        self.skip_blanks();
        if self.rest.starts_with("<(") || self.rest.starts_with(">(") {
            self.script.feeds_group |= self.rest.starts_with('>');
            self.rest = &self.rest[2..];
            self.nested(|parser| parser.list(true));
            if operator == "<" {
                command.source = Source::Pipe(None);
            }
            return true;
        } else if !self.at_word() {
            self.flaw();
            return true;
        }
        let word = self.word();
        let is_descriptor = word.text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        match operator {
            "<" => command.source = Source::File(word),
            "<<<" => command.source = Source::Text(word.text),
            "<<" | "<<-" => {
                command.source = Source::Pipe(None);
                self.documents.push(Document { command: at, end: word, strips_tabs: operator == "<<-" });
            }
            "<&" => command.source = Source::Pipe(None),
            ">&" if is_descriptor => {}
            ">>" | "&>>" | "<>" => command.outputs.push((word, Writing::Appends)),
            _ => command.outputs.push((word, Writing::Replaces)),
        }
        true
    }

    fn read_documents(&mut self) {
        for Document { command, end, strips_tabs } in std::mem::take(&mut self.documents) {
            let (all, mut length) = (self.rest, 0);
            loop {
                let line;
                (line, self.rest) = self.rest.split_once(['\n', '\r']).unwrap_or((self.rest, ""));
                if end.text == if strips_tabs { line.trim_start_matches('\t') } else { line } {
                    break;
                }
                length = all.len() - self.rest.len();
                if self.rest.is_empty() {
                    self.flaw();
                    break;
                }
            }
            if !end.is_quoted {
                self.substitutions_in(&all[..length]);
            }
            self.script.commands[command].source = Source::Text(all[..length].into());
        }
    }
}
