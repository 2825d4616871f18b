//! Judges one command by the rows of its program, and follows those that lead into other commands.

use super::arguments::Arguments;
use super::findings::{Effect, Form, Judge};
use super::pattern::{Fit, fit, is_option};
use super::prompt::Language;
use super::shell::{Context, Stdin, Word, Writing};
use super::table::{Program, Says};

/// Where the programs are that the tables mean. `./ls` may be anything.
const SYSTEM_FOLDERS: [&str; 4] = ["/bin", "/sbin", "/usr/", "/opt/homebrew/"];

/// One command, and what the tables have for it.
struct Call<'a> {
    name: &'a str,
    program: Program,
    words: &'a [Word],
    context: &'a Context<'a>,
}

fn joined<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    words.into_iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// The words that an action's `source` names.
fn select(source: &str, words: &[Word], arguments: &Arguments<'_>) -> Vec<Word> {
    let operands = || arguments.operands.iter().map(|(_, word)| (*word).clone());
    let place = |number: &str| number.parse::<usize>().ok();
    if source.starts_with('-') {
        let is_named = |name: &str| source.split('|').any(|known| is_option(known, name, true));
        // The value of an option that has been cut short is among the operands.
        let named = arguments.options.iter().filter(|(name, _)| is_named(name));
        named.map(|(_, value)| value.clone().unwrap_or_else(Word::opaque)).collect()
    } else if source.ends_with('=') {
        operands().filter_map(|word| word.text.strip_prefix(source).map(Word::new)).collect()
    } else if let Some(from) = source.strip_suffix("..").and_then(place) {
        arguments.operands.get(from).map_or(Vec::new(), |(at, _)| words[*at..].into())
    } else {
        match source {
            "all" => words.into(),
            "each" => operands().collect(),
            "last" => operands().next_back().into_iter().collect(),
            number => place(number).and_then(|at| operands().nth(at)).into_iter().collect(),
        }
    }
}

impl Judge {
    /// Judges a command of a shell's, from its program's name on.
    pub(super) fn call(&mut self, words: &[Word], context: &Context<'_>) {
        let Some((first, rest)) = words.split_first() else { return };
        self.within(words.iter().map(|word| word.text.len() + 1).sum(), |judge| {
            // zsh takes `=rm` for that program's path.
            let (folder, name) = first.text.trim_start_matches('=').rsplit_once('/').unzip();
            let name = name.unwrap_or(first.text.trim_start_matches('='));
            if folder.is_some_and(|folder| folder.ends_with("/init.d")) {
                return judge.call(&[&[Word::new("service"), Word::new(name)], rest].concat(), context);
            }
            let program = Program::named(name).filter(|_| !name.ends_with(':') || name == ":");
            let general = Program::named("any:").filter(|_| program.is_none());
            let Some(known) = program.or(general) else { return };
            let arguments = Arguments::of(known, rest);
            judge.note_form(&first.text, name, rest, &arguments);
            if first.recalls || (["fc", "r"].contains(&name) && !arguments.options.iter().any(|(name, _)| name == "-l"))
            {
                judge.if_it_destroys(|judge| judge.text(name.strip_prefix('!').unwrap_or_default(), Language::Shell));
                judge.judgement.recalls = true;
                return judge.unclear("runs a line from the history");
            } else if first.hides_name(name) {
                return judge.unclear("names its program by a variable or a pattern");
            }
            let is_help = matches!(rest, [only] if ["--help", "--version"].contains(&only.text.as_str()));
            let call = Call { name, program: known, words: rest, context };
            if program.is_none() {
                judge.unknown_program(&call, &arguments, words);
            } else if !is_help {
                judge.known_program(&call, arguments);
            }
            let is_own = folder.is_some_and(|folder| !SYSTEM_FOLDERS.iter().any(|system| folder.starts_with(system)));
            if is_own && program.is_some() {
                judge.find(Effect::Unknown, "runs a program that pairtty doesn't know", &first.text);
            }
        });
    }

    fn note_form(&mut self, path: &str, name: &str, rest: &[Word], arguments: &Arguments<'_>) {
        if !self.notes_commands {
            return;
        }
        let with = |name: &str, rest: &str| format!("{name} {rest}").trim_end().to_owned();
        let mut places = arguments.operands.iter().map(|(at, _)| *at).peekable();
        let options = rest.iter().enumerate().filter(|(at, _)| places.next_if_eq(at).is_none());
        let (all, operands) = (joined(rest), joined(arguments.operands.iter().map(|(_, word)| *word)));
        self.judgement.commands.push(Form {
            written: with(path, &all),
            bare: with(name, &all),
            operands: with(name, &operands),
            options: joined(options.map(|(_, word)| word)),
        });
    }

    /// It may have a telling subcommand, or be meant for a prompt that has been taken for a shell's.
    fn unknown_program(&mut self, call: &Call<'_>, arguments: &Arguments<'_>, words: &[Word]) {
        let text = joined(words);
        let in_language = |judge: &mut Self, language| judge.if_it_destroys(|judge| judge.text(&text, language));
        let is_capital = call.name.starts_with(|c: char| c.is_ascii_uppercase());
        let destroys = in_language(self, Language::Sql)
            || (is_capital || call.name.starts_with("flush")) && in_language(self, Language::Redis)
            || call.name.starts_with("db.") && in_language(self, Language::Code)
            || is_capital && call.name.contains('-') && self.if_it_destroys(|judge| _ = judge.cmdlet(words));
        if !destroys && !self.apply(call, arguments) {
            let subcommand = arguments.operands.first().filter(|(_, word)| word.is_name()).map(|(_, word)| *word);
            self.find(
                Effect::Unknown,
                "runs a program that pairtty doesn't know",
                &joined(words[..1].iter().chain(subcommand)),
            );
        }
    }

    fn known_program(&mut self, call: &Call<'_>, mut arguments: Arguments<'_>) {
        if self.apply(call, &arguments) {
            return;
        }
        let subcommand = arguments.operands.first().filter(|(_, word)| word.is_name());
        let kind = subcommand.map_or(call.name.into(), |(_, word)| format!("{} {}", call.name, word.text));
        let general = Program::named("any:").map(|program| Call { program, ..*call });
        let mut destroys =
            general.is_some_and(|general| self.if_it_destroys(|judge| _ = judge.apply(&general, &arguments)));
        // An option that the table lacks may have a value, which has then been taken for the subcommand.
        if let Some(at) = arguments.may_be_value.filter(|_| !destroys) {
            arguments.operands.remove(at);
            destroys = self.if_it_destroys(|judge| _ = judge.apply(call, &arguments));
        }
        if !destroys {
            self.find(Effect::Unknown, "uses a program in a way that pairtty doesn't know", &kind);
        }
    }

    /// Judges the `words` of a prompt that has a `section` in the tables, and says whether that knows them.
    pub(super) fn look_up(&mut self, section: &str, words: &[&str], has_options: bool) -> bool {
        let Some(program) = Program::named(section) else { return false };
        let lower: Vec<Word> = words.iter().map(|word| Word::new(&word.to_lowercase())).collect();
        let arguments = if has_options { Arguments::of(program, &lower) } else { Arguments::plain(&lower) };
        // What leads into another language keeps its case.
        let words: Vec<Word> = words.iter().map(|word| Word::new(word)).collect();
        let context = Context { line: "", stdin: &Stdin::Terminal };
        self.apply(&Call { name: "", program, words: &words, context: &context }, &arguments)
    }

    /// Judges a statement of a prompt that has a `section` in the tables.
    pub(super) fn statement(&mut self, section: &str, words: &[&str]) {
        let Some(first) = words.first() else { return };
        self.note_statement(&words.join(" "));
        if !self.look_up(section, words, false) {
            self.find(Effect::Unknown, "is a command that pairtty doesn't know", &first.to_lowercase());
        }
    }

    /// These languages have no case, so a rule may have either.
    pub(super) fn note_statement(&mut self, text: &str) {
        if !self.notes_commands {
            return;
        }
        let (written, bare, operands) = (text.into(), text.to_lowercase(), text.to_uppercase());
        self.judgement.commands.push(Form { written, bare, operands, options: String::new() });
    }

    /// Goes through the rows until one gives an effect, and says whether any has fitted.
    fn apply(&mut self, call: &Call<'_>, arguments: &Arguments<'_>) -> bool {
        let (mut has_acted, mut may_do_more) = (false, false);
        for row in call.program.rows() {
            let only_reads = matches!(row.says, Says::Effect(Effect::Reads));
            let named = match fit(row.pattern, arguments, call.context.line, !only_reads) {
                Fit::Yes(named) => named,
                fit => {
                    may_do_more |= fit == Fit::Maybe && !only_reads;
                    continue;
                }
            };
            match row.says {
                Says::Action("like", section) => {
                    self.delegate(call, section, row.pattern, &named, arguments);
                    return true;
                }
                Says::Action(action, source) => {
                    may_do_more |= arguments.may_hide_option && source.starts_with('-');
                    has_acted |= self.act(action, source, call, arguments);
                }
                Says::Effect(Effect::Reads) => {
                    has_acted = true;
                    break;
                }
                Says::Effect(effect) => {
                    // Only its whole text says what such a command does.
                    let kind = if effect == Effect::Unknown { String::new() } else { format!("{}{named}", call.name) };
                    self.find(effect, row.reason, kind.trim_start());
                    return true;
                }
            }
        }
        if has_acted && may_do_more {
            self.find(Effect::Unknown, "has a variable that may hold an option", "");
        }
        has_acted
    }

    /// Has another `section` judge what follows the operands that `pattern` names.
    fn delegate(&mut self, call: &Call<'_>, section: &str, pattern: &str, named: &str, arguments: &Arguments<'_>) {
        let count =
            pattern.split(' ').filter(|term| !term.is_empty() && !term.starts_with(['-', '+', '!', '*'])).count();
        let start = match count.checked_sub(1) {
            Some(last) => arguments.operands.get(last).map(|(at, _)| at + 1),
            None => arguments.operands.first().map(|(at, _)| *at),
        };
        let (words, name) = (&call.words[start.unwrap_or(call.words.len())..], format!("{}{named}", call.name));
        let Some(program) = Program::named(section) else { return };
        self.within(words.len(), |judge| {
            let arguments = Arguments::of(program, words);
            judge.note_form(&name, &name, words, &arguments);
            judge.known_program(&Call { name: &name, program, words, ..*call }, arguments);
        });
    }

    /// Does what an action says with the words of its `source`, and says whether there are any.
    fn act(&mut self, action: &str, source: &str, call: &Call<'_>, arguments: &Arguments<'_>) -> bool {
        let language = match action {
            "code" => Some(Language::Code),
            name => Language::NAMED.into_iter().find(|(known, _)| *known == name).map(|(_, language)| language),
        };
        if let (Some(language), "stdin") = (language, source) {
            match call.context.stdin {
                Stdin::Terminal => {}
                Stdin::Text(text) => self.text(text, language),
                Stdin::Unseen => self.unclear("runs commands from a pipe or a file"),
            }
            return true;
        }
        let mut words = select(source, call.words, arguments);
        let Some(first) = words.first() else { return false };
        let texts = if source.ends_with("..") {
            vec![joined(&words)]
        } else {
            words.iter().map(|word| word.text.clone()).collect()
        };
        match (action, language) {
            (_, Some(Language::Shell)) => {
                texts.iter().for_each(|text| self.within(text.len(), |judge| judge.shell(text, call.context.stdin)));
            }
            (_, Some(language)) => texts.iter().for_each(|text| self.text(text, language)),
            ("machine", _) => {
                let host =
                    first.text.trim_start_matches("ssh://").rsplit('@').next().unwrap_or_default().to_lowercase();
                self.judgement.machines.push(host.clone());
                self.machine = Some(host);
                return false;
            }
            ("elevates", _) => self.is_elevated = true,
            ("runs", _) => self.with_assignments(&words, call.context),
            ("feeds", _) => {
                words.push(Word::opaque());
                self.call(&words, &Context { stdin: &Stdin::Unseen, ..*call.context });
            }
            ("defines", _) => {
                texts.iter().for_each(|text| self.defined(text.split_once('=').map_or(text, |(_, line)| line)))
            }
            ("find", _) => self.find_command(&words, call.context),
            ("sed", _) => words.iter().for_each(|script| self.sed(script)),
            ("awk", _) => words.iter().for_each(|program| self.awk(program)),
            ("writes", _) => words.iter().for_each(|file| self.write(file, Writing::Replaces)),
            ("outputs", _) => {
                words.iter().filter(|file| file.text != "-").for_each(|file| self.write(file, Writing::Replaces));
            }
            ("appends", _) => words.iter().for_each(|file| self.write(file, Writing::Appends)),
            _ => return false,
        }
        action != "elevates"
    }
}
