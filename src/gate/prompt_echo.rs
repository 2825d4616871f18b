//! Says whether the screen shows a line at a prompt as it was typed. A device may take a key for help, drop a word that it
//! doesn't know or lose a character, and what is left is another command.

use super::echoed::before_log;
use crate::term::mask_in;

/// So much of a line's end must show where its start has left the screen.
const END_BYTES: usize = 8;

/// What IOS and Junos put in place of the start of a line that is wider than the screen.
const CUT_SIGNS: [&str; 2] = ["$", "..."];

/// A line that is being typed.
pub struct TypedLine<'a> {
    pub prompt: &'a str,
    pub text: &'a str,
    /// Whether the program may complete a word at the blank after it, as Junos does.
    pub completes: bool,
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// What is left of `text` without `shown` at its end, and whether a mask may stand for some of that. `is_masked` says the
/// same of `text`.
fn without_end<'a>((mut text, mut is_masked): (&'a str, bool), shown: &str) -> Option<(&'a str, bool)> {
    let pieces: Vec<&str> = match mask_in(shown) {
        Some(mask) => shown.split(mask).collect(),
        None => vec![shown],
    };
    for (count, piece) in pieces.iter().rev().enumerate() {
        is_masked |= count > 0;
        if mask_in(piece).is_some() {
            (text, is_masked) = without_end((text, is_masked), piece)?;
        } else if let piece = squeezed(piece)
            && !piece.is_empty()
        {
            text = if is_masked { &text[..text.rfind(&piece)?] } else { text.strip_suffix(&piece)? };
            is_masked = false;
        }
    }
    Some((text, is_masked))
}

impl TypedLine<'_> {
    /// Whether `shown` has the same words. If it `is_cut`, it has only the last ones, and the first of those in part.
    fn has_words(&self, shown: &str, is_cut: bool) -> bool {
        if mask_in(shown).is_some() {
            let text = squeezed(self.text);
            return without_end((&text, false), shown)
                .is_some_and(|(rest, is_masked)| rest.is_empty() || is_masked || is_cut);
        }
        let (typed, words) = (Vec::from_iter(self.text.split_whitespace()), Vec::from_iter(shown.split_whitespace()));
        let is_same = |(from_end, (typed, word)): (usize, (&&str, &&str))| {
            let is_keyword = |rest: &str| rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
            let is_completed = |rest: &str| rest.starts_with(|c: char| !c.is_ascii_digit()) && is_keyword(rest);
            typed == word
                || (is_cut && from_end + 1 == words.len() && (typed.ends_with(word) || self.completes))
                || (self.completes && from_end > 0 && word.strip_prefix(typed).is_some_and(is_completed))
                || **word == "*".repeat(typed.chars().count())
        };
        let has_enough =
            if is_cut { words.len() <= typed.len() && shown.len() >= END_BYTES } else { words.len() == typed.len() };
        has_enough && typed.iter().rev().zip(words.iter().rev()).enumerate().all(is_same)
    }

    /// Whether the cursor's `line` shows it by itself.
    fn is_on(&self, line: &str) -> bool {
        let is_cut = |rest: &str, sign: &str| rest.strip_prefix(sign).is_some_and(|end| self.has_words(end, true));
        match line.strip_prefix(self.prompt.trim_end()).map(str::trim_start) {
            Some(rest) => self.has_words(rest, false) || CUT_SIGNS.iter().any(|sign| is_cut(rest, sign)),
            // readline moves the prompt out too.
            None => is_cut(line, "<"),
        }
    }

    /// Whether `rows` show it, broken by the editor itself or by a device's log lines. Blanks at such a break can't be told.
    fn is_across(&self, rows: &[&str]) -> bool {
        let text = squeezed(self.text);
        let (mut left, start) = ((&text[..], false), rows[0].strip_prefix(self.prompt.trim_end()));
        let has_logs = before_log(self.text).is_none();
        for (at, row) in rows.iter().enumerate().rev() {
            let row = start.filter(|_| at == 0).unwrap_or(row);
            let row = before_log(row).filter(|_| has_logs).unwrap_or(row).trim();
            // A REPL puts signs such as `...:` before each further row, and Python ends one that it breaks with a backslash.
            let (lead, rest) = row.split_once(' ').unwrap_or((row, ""));
            let pieces = [row].into_iter().chain((!lead.contains(char::is_alphanumeric)).then_some(rest));
            let mut pieces = pieces.flat_map(|piece| [Some(piece), piece.strip_suffix('\\')]).flatten();
            match pieces.find_map(|piece| without_end(left, piece)) {
                Some(rest) => left = rest,
                None => return false,
            }
        }
        left.0.is_empty() || left.1 || (start.is_none() && text.len() - left.0.len() >= END_BYTES)
    }

    /// Whether `rows`, from the prompt's as far as the screen has it up to the cursor, show the whole line and no more.
    pub fn is_shown(&self, rows: &[&str]) -> bool {
        let is_broken = rows.len() > 1 || rows.first().is_some_and(|row| before_log(row).is_some());
        rows.last().is_some_and(|line| self.is_on(line)) || (is_broken && self.is_across(rows))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The screens on which `text` is judged otherwise than as `is_shown`.
    fn misjudged<'a>(prompt: &str, text: &str, screens: &[&'a str], is_shown: bool) -> Vec<&'a str> {
        let typed = TypedLine { prompt, text, completes: prompt.contains('@') };
        screens
            .iter()
            .copied()
            .filter(|screen| typed.is_shown(&Vec::from_iter(screen.split('\n'))) != is_shown)
            .collect()
    }

    #[track_caller]
    fn check(prompt: &str, text: &str, shown: &[&str], not_shown: &[&str]) {
        assert_eq!((misjudged(prompt, text, shown, true), misjudged(prompt, text, not_shown, false)), (vec![], vec![]));
    }

    #[test]
    fn a_line_may_be_cut_broken_or_drawn_again_but_not_changed() {
        let shown = [
            "r1#no ip route 10.0.0.0/8 null0",
            "r1#$oute 10.0.0.0/8 null0",
            "<oute 10.0.0.0/8 null0",
            "r1#no ip ro%SYS-5-CONFIG_I: x\nute 10.0.0.0/8 null0",
            "r1#no ip\n%SYS-5-CONFIG_I: x\nr1#no ip route 10.0.0.0/8 null0",
            "r1#no ip route 10.0.\n0.0/8 null0",
        ];
        let changed = [
            "r1#",
            "r1#no ip route 10.0.0.0/8",
            "r1#no ip route 10.0.0.0/8null0",
            "r1#no ip route 1.0.0.0/8 null0",
            "r1#xno ip route 10.0.0.0/8 null0",
            "r1#$oute 10.0.0.0/8 null",
            "r1#\nConnection closed\nme@pc:~$ no ip route 10.0.0.0/8 null0",
        ];
        check("r1#", "no ip route 10.0.0.0/8 null0", &shown, &changed);
        check("r1#", "description a?b", &["r1#description a?b"], &["r1#description a?\n  LINE\nr1#description ab"]);
    }

    #[test]
    fn junos_completes_a_keyword_and_drops_the_blank_after_a_wrong_one() {
        let changed = ["me@mx> show interfaces ge-0/0/10 ter", "me@mx> sh\nsyntax error.\nme@mx> shint ge-0/0/1 ter"];
        check("me@mx> ", "sh int ge-0/0/1 ter", &["me@mx> show interfaces ge-0/0/1 ter"], &changed);
        check("r1#", "sh int", &[], &["r1#show int"]);
    }

    #[test]
    fn a_secret_shows_as_a_mask_or_as_stars() {
        let shown = ["r1#user a secret ******* role x", "r1#user a secret [masked: password] role x"];
        let changed = ["r1#user a secret ****** role x", "r1#user secret [masked: password] role y"];
        check("r1#", "user a secret hunter2 role x", &shown, &changed);
    }

    #[test]
    fn a_block_has_the_repls_own_leads_and_may_have_lost_its_top() {
        let shown = [">>> if a:\n...     print(12\\\n345)\n... b", "...     print(12345)\n... b"];
        check(
            ">>> ",
            "if a:\n    print(12345)\nb",
            &shown,
            &[">>> if a:\n...     print(12345)", ">>> if a:\n... b", "...\n... b"],
        );
    }
}
