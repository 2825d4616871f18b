//! Runs a command between two visible lines, where marks don't get through: in a PuTTY window, or in a shell whose
//! hook has no place. The output is what stands between them.

use super::quote::{evaluate, lines, quote};
use super::split::split;
use super::{Kind, Nonce, Plan};
use crate::model::{Encoding, Login};

/// Asks which shell it is, and where. Only fish reads `\x41` as `A`.
pub fn probe(nonce: Nonce) -> String {
    format!(r" echo {nonce}\x41; id -un; uname -n; pwd")
}

/// The answer to [`probe`], if the lines before the prompt have it.
pub fn answer(lines: &[String], nonce: Nonce) -> Option<(Kind, Login)> {
    lines.windows(4).find_map(|lines| {
        let kind = match lines[0].strip_prefix(&nonce.to_string())? {
            "A" => Kind::Fish,
            "x41" => Kind::Sh,
            _ => return None,
        };
        let login = Login { user: lines[1].clone(), host: lines[2].clone(), pid: 0, folder: lines[3].clone() };
        login.folder.starts_with('/').then_some((kind, login))
    })
}

/// Each marker is typed in two parts, so that its echo isn't one.
pub fn plan(command: &str, kind: Kind, nonce: Nonce, encoding: Option<Encoding>) -> Plan {
    let (word, subshell) = (quote(command, kind, false, encoding), split(command, kind).endangers(kind));
    let run = evaluate(&word, kind, subshell);
    let code = if kind == Kind::Fish { "$status" } else { "$?" };
    let text = format!(r#" echo '['{nonce}']'; {run}; printf '[%s %s %s]\n' {nonce} {code} "$PWD""#);
    Plan { lines: lines(text, false), quoted: true, subshell }
}

/// What a screen has of one command.
#[derive(Debug, PartialEq, Eq)]
pub struct Between {
    pub output: Vec<String>,
    /// The index of its first line.
    pub first: usize,
    /// Whether the first marker is there.
    pub whole: bool,
    /// The exit code and the folder, if the last marker is there. On Windows the prompt has the folder instead.
    pub end: Option<(i32, String)>,
}

pub fn is_start(line: &str, nonce: Nonce) -> bool {
    line.ends_with(']') && line.ends_with(&format!("[{nonce}]"))
}

pub fn between(lines: &[String], nonce: Nonce) -> Between {
    let (start, last) = (lines.iter().rposition(|line| is_start(line, nonce)), format!("[{nonce} "));
    let mut between =
        Between { output: Vec::new(), first: start.map_or(0, |at| at + 1), whole: start.is_some(), end: None };
    for line in &lines[between.first..] {
        let Some((output, marker)) = line.split_once(&last) else {
            between.output.push(line.clone());
            continue;
        };
        between.output.extend((!output.is_empty()).then(|| output.to_owned()));
        let fields = marker.strip_suffix(']').map(|fields| fields.split_once(' ').unwrap_or((fields, "")));
        between.end = fields.and_then(|(code, folder)| Some((code.parse().ok()?, folder.into())));
        break;
    }
    between
}
