//! Judges a shell's script: each command, what it is given as input, and the files that its redirections write.

mod filters;
mod find;
mod syntax;
mod words;

pub use syntax::Writing;
use syntax::{Command, Script, Source};
pub use words::Word;

use super::findings::{Effect, Judge};
use super::prompt::Language;

/// What a command would read as its input.
pub enum Stdin {
    Terminal,
    Text(String),
    Unseen,
}

/// What surrounds a command.
pub struct Context<'a> {
    pub line: &'a str,
    pub stdin: &'a Stdin,
}

/// The name and the value in `word`, if it is an assignment.
fn assignment(word: &Word) -> Option<(&str, &str)> {
    let (name, value) = word.text.split_once('=')?;
    let name = name.split('[').next()?.trim_end_matches('+');
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_name && name.starts_with(|c: char| !c.is_ascii_digit())).then_some((name, value))
}

/// What `command` prints, if its words say that.
fn printed(command: &Command) -> Option<String> {
    let texts: Vec<&str> = command.words.iter().map(|word| word.text.as_str()).collect();
    match (&texts[..], &command.source) {
        ([] | [":" | "true"] | ["cat", "/dev/null"], _) if !command.ends_group => Some(String::new()),
        (["echo", "-n" | "-e" | "-ne" | "-en", rest @ ..] | ["echo", rest @ ..], _) => {
            Some(rest.join(" ").replace("\\n", "\n"))
        }
        (["printf", rest @ ..], _) => Some(rest.join("\n").replace("\\n", "\n")),
        (["cat"], Source::Text(text)) => Some(text.clone()),
        _ => None,
    }
}

impl Script {
    fn stdin_of(&self, command: &Command) -> Option<Stdin> {
        match &command.source {
            Source::Inherited => self.feeds_group.then_some(Stdin::Unseen),
            Source::Text(text) => Some(Stdin::Text(text.clone())),
            Source::Pipe(Some(at)) => Some(printed(&self.commands[*at]).map_or(Stdin::Unseen, Stdin::Text)),
            Source::File(file) if file.text == "/dev/null" => Some(Stdin::Terminal),
            Source::Pipe(None) | Source::File(_) => Some(Stdin::Unseen),
        }
    }

    /// `command`, and those that feed it.
    fn pipeline<'a>(&'a self, command: &'a Command) -> impl Iterator<Item = &'a Command> {
        let feeding = |command: &&Command| {
            if let Source::Pipe(Some(at)) = command.source { Some(&self.commands[at]) } else { None }
        };
        std::iter::successors(Some(command), feeding).take(PIPELINE)
    }

    /// Whether the pipeline that ends with `command` is given `file`. The shell empties that before it can be read.
    fn is_input(&self, command: &Command, file: &Word) -> bool {
        self.pipeline(command).any(|command| {
            let source = if let Source::File(source) = &command.source { Some(source) } else { None };
            let is_echo = command.words.first().is_some_and(|name| ["echo", "printf"].contains(&name.text.as_str()));
            command.words.iter().skip(1).take(PIPELINE).chain(source).any(|word| word.text == file.text) && !is_echo
        })
    }
}

/// How many commands of a pipeline, and words of each, are looked at for the sake of its last.
const PIPELINE: usize = 16;

/// How much of a script the rows of its commands can look at.
const LINE_BYTES: usize = 1 << 10;

impl Judge {
    pub(super) fn shell(&mut self, text: &str, stdin: &Stdin) {
        let mut script = syntax::parse(text, self.depth);
        let variables: std::collections::HashSet<String> =
            std::mem::take(&mut script.loop_variables).into_iter().collect();
        for word in script.commands.iter_mut().flat_map(|command| &mut command.words).filter(|word| word.is_opaque) {
            word.is_opaque = !word.variable().is_some_and(|name| variables.contains(name));
        }
        let line = &text[..text.floor_char_boundary(LINE_BYTES)];
        for command in &script.commands {
            let (own, was_unclear) = (script.stdin_of(command), std::mem::take(&mut self.judgement.is_unclear));
            self.with_assignments(&command.words, &Context { line, stdin: own.as_ref().unwrap_or(stdin) });
            if self.judgement.is_unclear {
                script.pipeline(command).skip(1).for_each(|feeding| self.generator(feeding));
            }
            self.judgement.is_unclear |= was_unclear;
            let is_silent = !command.outputs.is_empty() && printed(command).is_some_and(|text| text.trim().is_empty());
            for (file, writing) in &command.outputs {
                let empties = *writing == Writing::Replaces && (is_silent || script.is_input(command, file));
                self.write(file, if empties { Writing::Empties } else { *writing });
            }
            // A person's rules hold for what may be a script.
            if let Source::Text(document) = &command.source {
                self.defined(document);
            }
        }
        for comment in &script.comments {
            let found = self.apart(|judge| judge.text(comment, Language::Shell));
            if found.findings.iter().any(|finding| finding.effect != Effect::Unknown) {
                self.find(Effect::Unknown, "has a comment that zsh would run", "");
            }
            self.judgement.commands.extend(found.commands);
        }
        if script.defines_function {
            let is_bomb = text.split_whitespace().collect::<String>().contains("(){:|:&}");
            let (effect, reason) =
                if is_bomb { (Effect::Destroys, "is a fork bomb") } else { (Effect::Changes, "defines a function") };
            self.find(effect, reason, "");
        }
        match script.flaw {
            Some(flaw) if flaw == super::findings::TOO_DEEP => self.unclear(flaw),
            Some(flaw) => self.find(Effect::Unknown, flaw, ""),
            None => {}
        }
    }

    /// Looks for what `command` may print, which is then run.
    fn generator(&mut self, command: &Command) {
        if command.words.first().is_some_and(|name| name.text == "history") {
            self.find(Effect::Destroys, "runs the shell's history again", "");
        }
        for text in command.words.iter().skip(1).take(PIPELINE).flat_map(|word| word.text.split(['"', '/'])) {
            self.if_it_destroys(|judge| judge.text(text, Language::Shell));
        }
    }

    /// Judges the assignments that `words` begin with, and then the command.
    pub(super) fn with_assignments(&mut self, words: &[Word], context: &Context<'_>) {
        let assignments: Vec<_> = words.iter().map_while(assignment).collect();
        for (name, value) in &assignments {
            let has_option = value.split_whitespace().any(|part| part.starts_with('-')) && !value.contains(['(', '`']);
            let is_obeyed =
                self.apart(|judge| _ = judge.look_up("variable:", &[name, value], false)).effect() != Effect::Reads;
            if is_obeyed || has_option {
                self.find(Effect::Changes, "sets a variable that steers other commands", &format!("{name}={value}"));
            }
        }
        self.call(&words[assignments.len()..], context);
    }

    /// Notes the commands in a text that isn't run now.
    pub(super) fn defined(&mut self, text: &str) {
        if !self.notes_commands {
            return;
        }
        let found = self.apart(|judge| judge.text(text, Language::Shell));
        self.judgement.commands.extend(found.commands);
    }

    /// Whether the file exists can't be known, so its name says how much may be lost.
    pub(super) fn write(&mut self, file: &Word, writing: Writing) {
        let how = match writing {
            Writing::Appends => "appends",
            Writing::Replaces => "replaces",
            Writing::Empties => "empties",
        };
        let found = self.apart(|judge| _ = judge.look_up("file:", &[how, &file.text], false));
        if let Some(finding) = found.gravest() {
            self.find(
                finding.effect,
                finding.reason,
                &format!("{} {}", if how == "appends" { ">>" } else { ">" }, file.text),
            );
        }
    }
}
