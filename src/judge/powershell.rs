//! Finds the commands in a line of PowerShell or cmd. Programs that aren't theirs are judged as in any shell.

use std::str::Chars;

use super::findings::{DEPTH, Effect, Judge, TOO_DEEP};
use super::shell::{Context, Stdin, Word, Writing};

const KEYWORDS: [&str; 12] =
    ["if", "elseif", "else", "for", "while", "do", "until", "try", "catch", "finally", "return", "switch"];

/// The command that is being read.
#[derive(Default)]
struct Reading {
    words: Vec<Word>,
    word: Option<Word>,
    /// What the next word is the file of.
    redirection: Option<Writing>,
}

impl Judge {
    pub(super) fn powershell(&mut self, text: &str) {
        self.powershell_block(&mut text.chars(), None);
    }

    fn powershell_block(&mut self, chars: &mut Chars<'_>, end: Option<char>) {
        let mut reading = Reading::default();
        while let Some(c) = chars.next().filter(|&c| Some(c) != end) {
            let is_first = reading.words.is_empty();
            match c {
                '`' => reading.word.get_or_insert_default().text.extend(chars.next().filter(|&c| c != '\n')),
                '\'' | '"' => self.powershell_string(chars, c, reading.word.get_or_insert_default()),
                '#' if reading.word.is_none() => *chars = chars.as_str().trim_start_matches(|c| c != '\n').chars(),
                '(' | '{' => {
                    let word = reading.word.as_ref().map_or("", |word| &word.text);
                    if let Some((_, method)) = word.rsplit_once(['.', ':']).filter(|_| c == '(')
                        && !self.look_up("method:", &[method], false)
                    {
                        self.find(Effect::Unknown, "calls a method that pairtty doesn't know", method);
                    }
                    self.powershell_nested(chars, if c == '(' { ')' } else { '}' });
                    // A block may be followed at once by the next statement's keyword.
                    let word = reading.word.get_or_insert_default();
                    let is_keyword = is_first
                        && ["foreach"].iter().chain(&KEYWORDS).any(|known| word.text.eq_ignore_ascii_case(known));
                    *word = if is_keyword { Word::default() } else { Word { is_opaque: c == '(', ..Word::new("$_") } };
                    reading.word.take_if(|_| is_keyword);
                }
                '=' if is_first
                    || (reading.words.len() == 1 && reading.word.is_none() && !reading.words[0].is_name()) =>
                {
                    let target = reading.word.take().or(reading.words.pop()).unwrap_or_default().text;
                    if target.starts_with(['$', '[']) && target.contains(['.', ':']) {
                        self.find(Effect::Changes, "sets a property or a variable of the environment", &target);
                    }
                }
                '>' => {
                    reading.word.take_if(|word| word.text.chars().all(|c| c.is_ascii_digit() || c == '*'));
                    self.end_word(&mut reading);
                    let rest = chars.as_str();
                    let (writing, skipped) = match rest.as_bytes() {
                        [b'&', b'1' | b'2', ..] => (None, 2),
                        [b'>', ..] => (Some(Writing::Appends), 1),
                        _ => (Some(Writing::Replaces), 0),
                    };
                    (reading.redirection, *chars) = (writing, rest[skipped..].chars());
                }
                ';' | '|' | '&' | '\n' | '\r' | ')' | '}' => {
                    let is_call = c == '&' && is_first && reading.word.is_none() && !chars.as_str().starts_with('&');
                    self.end_command(&mut reading);
                    if is_call && chars.as_str().trim_start().starts_with(['$', '(', '\'', '"']) {
                        self.unclear("names its program by a variable or a string");
                    }
                }
                _ if c.is_whitespace() => self.end_word(&mut reading),
                _ => {
                    let word = reading.word.get_or_insert_default();
                    word.is_opaque |= word.text.is_empty() && "$@".contains(c);
                    word.text.push(c);
                }
            }
        }
        self.end_command(&mut reading);
    }

    fn powershell_nested(&mut self, chars: &mut Chars<'_>, end: char) {
        if self.depth + 1 >= DEPTH {
            *chars = "".chars();
            return self.unclear(TOO_DEEP);
        }
        self.within(0, |judge| judge.powershell_block(chars, Some(end)));
    }

    fn powershell_string(&mut self, chars: &mut Chars<'_>, quote: char, word: &mut Word) {
        word.is_quoted = true;
        while let Some(c) = chars.next().filter(|&c| c != quote) {
            match c {
                '`' if quote == '"' => word.text.extend(chars.next()),
                '(' if quote == '"' && word.text.ends_with('$') => self.powershell_nested(chars, ')'),
                _ => word.text.push(c),
            }
        }
    }

    fn end_word(&mut self, reading: &mut Reading) {
        let Some(word) = reading.word.take() else { return };
        match reading.redirection.take() {
            Some(writing) => self.write(&word, writing),
            None if reading.words.is_empty() && KEYWORDS.iter().any(|known| word.text.eq_ignore_ascii_case(known)) => {}
            None => reading.words.push(word),
        }
    }

    fn end_command(&mut self, reading: &mut Reading) {
        self.end_word(reading);
        let words = std::mem::take(reading).words;
        // `foreach ($file in COMMAND)`.
        let words = if words.get(1).is_some_and(|word| word.text == "in") && words[0].is_opaque {
            &words[2..]
        } else {
            &words[..]
        };
        let Some(first) = words.first() else { return };
        let is_number = first.text.starts_with(|c: char| c.is_ascii_digit()) && !first.text.contains(['z', 'Z']);
        let is_expression = first.is_quoted || is_number || first.text.starts_with(['$', '[', '@', '-', '!', ',']);
        if !is_expression && !self.cmdlet(words) {
            let mut words = words.to_vec();
            words[0].text = first.text.rsplit('\\').next().unwrap_or_default().to_lowercase();
            if first.text.contains('\\') {
                self.find(Effect::Unknown, "runs a program that pairtty doesn't know", &first.text);
            }
            self.call(&words, &Context { line: "", stdin: &Stdin::Unseen });
        }
    }

    /// Judges a command of PowerShell's, cmd's or Windows' own, and says whether it is one.
    pub(super) fn cmdlet(&mut self, words: &[Word]) -> bool {
        let mut texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        self.note_statement(&texts.join(" "));
        texts[0] = texts[0].trim_end_matches(".exe");
        self.look_up("powershell:", &texts, true)
    }
}
