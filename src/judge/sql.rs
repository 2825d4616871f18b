//! Judges SQL by its keywords and the functions that it calls, and the commands of its clients.
//!
//! It has no grammar. Each server has its own for administration, where the danger is, and a line may be half a statement.

use super::findings::{Effect, Judge};
use super::prompt::Language;

/// Statements that may have others within them, and the words that begin those.
const HOLDERS: [&str; 14] = [
    "with", "select", "if", "else", "begin", "do", "declare", "set", "use", "print", "prepare", "analyze", "merge",
    "while",
];
const INNER: [&str; 10] =
    ["delete", "update", "insert", "drop", "truncate", "alter", "merge", "exec", "execute", "create"];

/// The statements that do whatever their functions do.
const QUERIES: [&str; 9] = ["select", "with", "values", "table", "analyze", "set", "insert", "update", "perform"];

/// One word, in lower case, or `'` for a string. A function's name ends with `(`.
struct Token {
    text: String,
    /// How many parentheses are open.
    depth: i32,
}

enum Piece<'a> {
    Statement(&'a str, Vec<Token>),
    /// A line for the client itself.
    Client(&'a str),
    /// The text between dollar quotes, or in a comment that MySQL runs.
    Body(&'a str),
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || "_$@".contains(c)
}

/// What follows the string that `rest` is within.
fn after_string(rest: &str, quote: char, escapes: bool) -> &str {
    let mut chars = rest.chars();
    while let Some(c) = chars.next().filter(|&c| c != quote) {
        if c == '\\' && escapes {
            chars.next();
        }
    }
    chars.as_str()
}

/// `is_mysql` says that a backslash escapes within strings, and that `#` starts a comment.
fn pieces(text: &str, is_mysql: bool) -> Vec<Piece<'_>> {
    let (mut pieces, mut tokens, mut rest, mut start, mut depth) = (Vec::new(), Vec::new(), text, 0, 0);
    while let Some(c) = rest.chars().next() {
        let (at, after) = (text.len() - rest.len(), &rest[c.len_utf8()..]);
        let line = || rest.split_once('\n').unwrap_or((rest, ""));
        let tag =
            || Some(&rest[..2 + after.find(|c: char| !c.is_alphabetic()).filter(|&at| after[at..].starts_with('$'))?]);
        let is_shell = |word: &str| rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let is_client =
            c == '\\' || (tokens.is_empty() && (".!:".contains(c) || is_shell("system ") || is_shell("host ")));
        if tokens.is_empty() {
            start = at;
        }
        if c == ';' || is_client {
            pieces.push(Piece::Statement(&text[start..at], std::mem::take(&mut tokens)));
            depth = 0;
        }
        rest = if is_client {
            // MySQL's `\G` ends a statement, and psql takes several commands on a line.
            let takes_line = c != '\\' || after.starts_with('!') || after.starts_with("copy");
            let end = after.find(|c| c == '\n' || (!takes_line && "\\;".contains(c))).map_or(rest.len(), |at| at + 1);
            let end = if after.starts_with('G') && !takes_line { 2 } else { end };
            pieces.push(Piece::Client(&rest[..end]));
            &rest[end..]
        } else if rest.starts_with("--") && (!is_mysql || after[1..].starts_with([' ', '\t', '\n']))
            || (c == '#' && is_mysql)
        {
            line().1
        } else if let Some(comment) = rest.strip_prefix("/*") {
            let (comment, rest) = comment.split_once("*/").unwrap_or((comment, ""));
            pieces.extend(comment.strip_prefix('!').map(|body| Piece::Body(body.trim_start_matches(char::is_numeric))));
            rest
        } else if let Some(tag) = Some(c).filter(|&c| c == '$').and_then(|_| tag()) {
            let (body, rest) = rest[tag.len()..].split_once(tag).unwrap_or((&rest[tag.len()..], ""));
            pieces.extend(tokens.first().filter(|first: &&Token| first.text == "do").map(|_| Piece::Body(body)));
            rest
        } else if "'\"`".contains(c) {
            let rest = after_string(after, c, is_mysql);
            tokens.push(Token { text: if c != '\'' && rest.starts_with('(') { "'(" } else { "'" }.into(), depth });
            rest
        } else if is_name(c) {
            let (word, rest) = rest.split_at(rest.find(|c| !is_name(c)).unwrap_or(rest.len()));
            let calls = rest.trim_start().starts_with('(') && !tokens.is_empty();
            tokens.push(Token { text: word.to_lowercase() + if calls { "(" } else { "" }, depth });
            rest
        } else {
            depth += i32::from(c == '(') - i32::from(c == ')');
            tokens.extend((c == '=').then(|| Token { text: "=".into(), depth }));
            after
        };
    }
    pieces.push(Piece::Statement(&text[start..], tokens));
    pieces
}

/// The words of one statement. A `where` is left out if it is a subquery's, or holds for every row, and so is the
/// `drop` of `drop default`.
fn words(tokens: &[Token]) -> Vec<&str> {
    let limits = |at: usize| {
        let condition: Vec<&str> = tokens[at + 1..].iter().take(4).map(|token| token.text.as_str()).collect();
        let always =
            matches!(condition[..], ["true" | "1"]) || matches!(condition[..], [one, "=", other] if one == other);
        tokens[at].depth == tokens[0].depth && !always
    };
    let loses_nothing =
        |at: usize| tokens.get(at + 1).is_some_and(|next| ["default", "not"].contains(&next.text.as_str()));
    let kept = tokens.iter().enumerate().filter(|(at, token)| match token.text.as_str() {
        "where" | "where(" => limits(*at),
        "drop" => *at == 0 || !loses_nothing(*at),
        _ => true,
    });
    kept.map(|(_, token)| if token.text == "where(" { "where" } else { token.text.as_str() }).collect()
}

impl Judge {
    pub(super) fn sql(&mut self, text: &str) {
        let read =
            |judge: &mut Self, is_mysql| pieces(text, is_mysql).into_iter().for_each(|piece| judge.sql_piece(piece));
        let mut found = self.apart(|judge| read(judge, false));
        let runs_strings =
            |word: &str| ["exec", "execute", "gexec", "prepare"].iter().any(|known| word.eq_ignore_ascii_case(known));
        if text.split(|c| !is_name(c)).any(runs_strings) {
            text.split('\'')
                .skip(1)
                .step_by(2)
                .for_each(|string| _ = self.if_it_destroys(|judge| judge.text(string, Language::Sql)));
        }
        // Which server it is isn't known.
        if text.contains(['\\', '#']) || text.contains("--") {
            let other = self.apart(|judge| read(judge, true));
            if other.effect() > found.effect() && other.effect() != Effect::Unknown {
                found = other;
            }
        }
        self.judgement.add(found);
    }

    fn sql_piece(&mut self, piece: Piece<'_>) {
        match piece {
            Piece::Client(line) => {
                let (name, rest) =
                    line.split_at(if line.starts_with("\\!") { 2 } else { usize::from(line.starts_with('!')) });
                let words = Some(name).filter(|name| !name.is_empty()).into_iter().chain(rest.split_whitespace());
                self.statement("sql-client:", &words.collect::<Vec<_>>());
                if line.contains('`') {
                    self.unclear("has the client run a command");
                }
            }
            Piece::Body(body) => {
                self.find(Effect::Unknown, "runs a block of code", "");
                self.if_it_destroys(|judge| judge.within(body.len(), |judge| judge.sql(body)));
            }
            Piece::Statement(_, tokens) if tokens.is_empty() => {}
            Piece::Statement(text, tokens) => {
                self.note_statement(&text.split_whitespace().collect::<Vec<_>>().join(" "));
                self.sql_statement(&tokens);
            }
        }
    }

    fn sql_statement(&mut self, tokens: &[Token]) {
        let is = |token: &Token, words: &[&str]| words.contains(&token.text.as_str());
        // With `analyze`, the statement is run.
        let analyzes =
            is(&tokens[0], &["explain"]) && tokens.iter().take(8).any(|token| is(token, &["analyze", "analyse"]));
        let holds = analyzes || is(&tokens[0], &HOLDERS);
        let continues = |before: &Token, token: &Token| {
            !holds
                || !is(token, &INNER)
                || is(before, &["for", "key", "on"])
                || is(before, &["do"]) && is(token, &["update"])
        };
        for part in tokens.chunk_by(continues) {
            let words = words(part);
            if !self.look_up("sql:", &words, false) {
                self.find(Effect::Unknown, "is a statement that pairtty doesn't know", &part[0].text);
            }
        }
        if analyzes || is(&tokens[0], &QUERIES) {
            let is_table = |before: &Token| is(before, &["into", "as", "with", "recursive"]);
            let calls = tokens.windows(2).filter(|pair| pair[1].text.ends_with('(') && !is_table(&pair[0]));
            let names: std::collections::BTreeSet<&str> =
                calls.map(|pair| pair[1].text.trim_end_matches('(')).collect();
            for name in names {
                if !self.look_up("sql-function:", &[name], false) {
                    self.find(Effect::Unknown, "calls a function that pairtty doesn't know", name);
                }
            }
        }
    }
}
