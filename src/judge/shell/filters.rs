//! Judges the programs of sed and awk, which mostly print, but can write files and run commands.

use super::{Word, Writing};
use crate::judge::findings::{Effect, Judge};
use crate::judge::prompt::Language;

/// What follows the first `delimiter` in `text` that has no backslash. In a `regex`, brackets hide it too.
fn after(text: &str, delimiter: char, regex: bool) -> Option<&str> {
    let mut chars = text.chars();
    loop {
        match chars.next()? {
            c if c == delimiter => return Some(chars.as_str()),
            '\\' => drop(chars.next()),
            '[' if regex => {
                let rest = chars.as_str();
                let mut rest = rest.strip_prefix('^').unwrap_or(rest);
                rest = rest.strip_prefix(']').unwrap_or(rest);
                while !rest.starts_with(']') {
                    rest = match rest.strip_prefix("[:") {
                        Some(class) => class.split_once(":]")?.1,
                        None => &rest[rest.chars().next()?.len_utf8()..],
                    };
                }
                chars = rest[1..].chars();
            }
            _ => {}
        }
    }
}

fn line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// The files that a script of sed's writes. None if it runs commands, or can't be followed.
fn sed_outputs(mut script: &str) -> Option<Vec<&str>> {
    let mut files = Vec::new();
    loop {
        let mut chars = script.chars();
        let Some(command) = chars.next() else { return Some(files) };
        script = chars.as_str();
        script = match command {
            '/' => after(script, '/', true)?,
            '\\' => chars.next().and_then(|delimiter| after(chars.as_str(), delimiter, true))?,
            's' | 'y' => {
                let delimiter = chars.next()?;
                let rest = after(after(chars.as_str(), delimiter, command == 's')?, delimiter, false)?;
                // What is left of its flags, `w` and `e`, are commands too.
                rest.trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImM ".contains(c))
            }
            'w' | 'W' => {
                files.push(line(script).0.trim());
                line(script).1
            }
            'a' | 'i' | 'c' => after(script, '\n', false).unwrap_or_default(),
            'r' | 'R' | '#' => line(script).1,
            ':' | 'b' | 't' | 'T' => script.trim_start().trim_start_matches(|c: char| c.is_alphanumeric() || c == '_'),
            _ if command.is_ascii_digit()
                || command.is_whitespace()
                || "$,~+!;{}=dDgGhHIlMnNpPqQxzF".contains(command) =>
            {
                script
            }
            _ => return None,
        };
    }
}

/// An awk program without its strings and regular expressions, and those strings.
fn awk_parts(mut program: &str) -> Option<(String, Vec<&str>)> {
    let (mut code, mut strings) = (String::new(), Vec::new());
    while let Some(c) = program.chars().next() {
        program = &program[c.len_utf8()..];
        let before = code.trim_end();
        let divides =
            before.ends_with(|c: char| c.is_alphanumeric() || "_)]\".+-".contains(c)) && !before.ends_with("print");
        if c == '"' || (c == '/' && !divides) {
            let rest = after(program, c, c == '/')?;
            strings.extend((c == '"').then(|| &program[..program.len() - rest.len() - 1]));
            program = rest;
            code.push('"');
        } else if c == '#' {
            program = &program[line(program).0.len()..];
        } else if c == '\\' {
            program = program.strip_prefix('\n')?;
        } else if c != ' ' || !code.ends_with(' ') {
            code.push(if c == '\t' { ' ' } else { c });
        }
    }
    Some((code, strings))
}

/// Whether awk's `code` has a `>` that is part of a `print`, and not a comparison.
fn awk_redirects(code: &str) -> bool {
    let code = code.replace(",\n", ",").replace(", \n", ",").replace("&&\n", "&&");
    code.split([';', '\n', '{', '}']).filter_map(|statement| statement.split_once("print")).any(|(_, printed)| {
        let mut depth = 0;
        printed.chars().any(|c| {
            depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
            c == '>' && depth <= 0
        })
    })
}

impl Judge {
    pub(in crate::judge) fn sed(&mut self, script: &Word) {
        match sed_outputs(&script.text).filter(|_| !script.is_opaque) {
            Some(files) => files.into_iter().for_each(|file| self.write(&Word::new(file), Writing::Replaces)),
            None => self.find(Effect::Unknown, "has a sed script that may run commands", ""),
        }
    }

    pub(in crate::judge) fn awk(&mut self, program: &Word) {
        let Some((code, strings)) = awk_parts(&program.text).filter(|_| !program.is_opaque) else {
            return self.find(Effect::Unknown, "has an awk program that pairtty can't follow", "");
        };
        if code.contains("system") || code.replace("||", "").contains(['|', '@']) {
            self.find(Effect::Unknown, "has an awk program that runs commands", "");
            strings.into_iter().for_each(|text| _ = self.if_it_destroys(|judge| judge.text(text, Language::Shell)));
        } else if awk_redirects(&code) {
            self.find(Effect::Changes, "writes a file from awk", "");
        }
    }
}
