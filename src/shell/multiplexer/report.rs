//! What a shell in a pane writes to the tty of its tmux client: `ESC ] 7771 ; NONCE ; KIND ; FIELDS BEL`. That goes round
//! tmux, and so may land within one of tmux's own sequences.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;

use crate::shell::{Filter, Nonce, Token};

/// What follows the escape.
pub(super) const OPENING: &str = "]7771;";

/// More than a script sends.
const TEXT_BYTES: usize = 3 << 20;

/// The colour of the blank that marks the start or the `end` of a run's output in its pane. Nobody can see it.
pub(super) fn anchor(nonce: Nonce, end: bool) -> String {
    let [_, red, green, blue] = nonce.token.0.wrapping_add(2 * nonce.serial + u32::from(end)).to_be_bytes();
    format!("38;2;{red};{green};{blue}")
}

/// A client of a tmux server, and the pane that it shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Client {
    pub pid: u32,
    pub tty: String,
    pub pane: u32,
}

/// How a command has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub code: i32,
    pub folder: String,
    /// Its lines, if they have come. Their start may have gone from the pane's history.
    pub output: Option<Vec<String>>,
    pub is_whole: bool,
}

/// One report, with the serial of its nonce.
#[derive(Debug, PartialEq, Eq)]
pub enum Report {
    Hello(u32, Client),
    End(u32, Ending),
}

/// Takes a session's reports out of a stream.
#[derive(Debug)]
pub struct ReportReader {
    token: Token,
    filter: Filter,
    /// The pieces of text that have come in a row, and their serial.
    text: String,
    pieces: (u32, usize),
}

/// The lines of a pane's `capture` after the anchor of their start, and whether that is there.
fn lines_of(capture: &str, nonce: Nonce) -> (Vec<String>, bool) {
    static UNSEEN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;:]*m|\x1b\][^\x07\x1b]*(\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f]").ok());
    let after_start = capture.split_once(&format!("{}m", anchor(nonce, false))).map(|(_, rest)| rest);
    // The first line is the command's, or else one whose start may be missing.
    let output = after_start.unwrap_or(capture).split_once('\n').map_or("", |(_, output)| output);
    let plain = |line: &str| UNSEEN.iter().map(|unseen| unseen.replace_all(line, "").trim_end().to_owned()).collect();
    let mut lines: Vec<String> = output.lines().map(plain).collect();
    // The rows from the cursor's on are no output, unless they have text.
    let last = format!("{}m", anchor(nonce, true));
    let above_cursor = output.lines().position(|line| line.contains(&last)).unwrap_or(0);
    lines.truncate(lines.iter().rposition(|line| !line.is_empty()).map_or(0, |at| at + 1).max(above_cursor));
    (lines, after_start.is_some())
}

impl ReportReader {
    pub fn new(token: Token) -> Self {
        Self {
            token,
            filter: Filter::opening_with(format!("\x1b{OPENING}{token}")),
            text: String::new(),
            pieces: (0, 0),
        }
    }

    /// What is left of `bytes`, and the reports that end in them. None if they can be passed on as they are.
    pub fn feed(&mut self, bytes: &[u8]) -> Option<(Vec<u8>, Vec<Report>)> {
        (!self.filter.ignores(bytes)).then_some(())?;
        let (mut rest, mut strings) = (Vec::with_capacity(bytes.len()), Vec::new());
        self.filter.feed(bytes, &mut rest, &mut strings);
        Some((rest, String::from_utf8_lossy(&strings).split('\x07').filter_map(|string| self.read(string)).collect()))
    }

    /// What is held back, at the end of the stream.
    pub fn finish(&mut self) -> Vec<u8> {
        self.filter.finish()
    }

    fn read(&mut self, string: &str) -> Option<Report> {
        let (serial, rest) = string.strip_prefix(&format!("\x1b{OPENING}{}", self.token))?.split_once(';')?;
        let serial = serial.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        match rest.splitn(5, ';').collect::<Vec<_>>()[..] {
            // The path goes into a script.
            ["H", pid, tty, pane] if tty.chars().all(|c| c.is_ascii_alphanumeric() || c == '/') => {
                let (pid, pane) = (pid.parse().ok()?, pane.strip_prefix('%')?.parse().ok()?);
                Some(Report::Hello(serial, Client { pid, tty: tty.into(), pane }))
            }
            ["T", number, piece] => {
                let number: usize = number.parse().ok()?;
                if number == 1 {
                    (self.text, self.pieces) = (String::new(), (serial, 0));
                }
                if self.pieces == (serial, number.checked_sub(1)?) && self.text.len() < TEXT_BYTES {
                    self.text += piece;
                    self.pieces.1 = number;
                }
                None
            }
            ["E", pieces, code, has_dropped_rows, folder] => {
                let has_all = std::mem::take(&mut self.pieces) == (serial, pieces.parse().ok()?);
                let capture = STANDARD.decode(std::mem::take(&mut self.text)).ok().filter(|_| has_all);
                let nonce = Nonce { token: self.token, serial };
                let lines = capture.map(|capture| lines_of(&String::from_utf8_lossy(&capture), nonce));
                // A start that is missing though the history is as it was has been drawn over, and older lines remain.
                let (output, is_whole) = lines.filter(|(_, is_whole)| *is_whole || has_dropped_rows != "0").unzip();
                let (code, folder) = (code.parse().ok()?, folder.into());
                Some(Report::End(serial, Ending { code, folder, output, is_whole: is_whole == Some(true) }))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONCE: Nonce = Nonce { token: Token(0xabc123), serial: 7 };

    /// The strings of a report, in pieces of 8 characters.
    fn strings(capture: &str, has_dropped_rows: u8) -> Vec<String> {
        let text = STANDARD.encode(capture);
        let pieces = (1..).zip(text.as_bytes().chunks(8));
        let mut all: Vec<_> = pieces.map(|(at, piece)| format!("T;{at};{}", piece.escape_ascii())).collect();
        all.push(format!("E;{};3;{has_dropped_rows};/a;b", all.len()));
        all.iter().map(|fields| format!("\x1b]7771;{NONCE};{fields}\x07")).collect()
    }

    fn ending(strings: &[String]) -> Ending {
        let (_, mut reports) = ReportReader::new(NONCE.token).feed(strings.concat().as_bytes()).unwrap();
        let Some(Report::End(7, ending)) = reports.pop() else { panic!("{reports:?}") };
        ending
    }

    fn capture() -> String {
        format!("$ x\x1b[{}m \n\x1b[31mé \x1b[39m\n\n\x1b[{}m \n\n", anchor(NONCE, false), anchor(NONCE, true))
    }

    #[test]
    fn a_report_leaves_tmuxs_own_bytes_whole_wherever_it_lands_in_them() {
        let (own, strings) = ("\x1b[1;31mé\x1b]0;title\x07\x1b\x1b[m".as_bytes(), strings(&capture(), 0));
        for (at, size) in (0..own.len()).flat_map(|at| [1, 7, 999].map(|size| (at, size))) {
            let stream = [&own[..at], strings.concat().as_bytes(), &own[at..]].concat();
            let (mut reader, mut passed, mut reports) = (ReportReader::new(NONCE.token), Vec::new(), Vec::new());
            for piece in stream.chunks(size) {
                let (rest, more) = reader.feed(piece).unwrap_or_else(|| (piece.into(), Vec::new()));
                passed.extend(rest);
                reports.extend(more);
            }
            let output = Some(vec!["é".into(), String::new()]);
            assert_eq!(reports, [Report::End(7, Ending { code: 3, folder: "/a;b".into(), output, is_whole: true })]);
            assert_eq!(passed, own);
        }
    }

    #[test]
    fn lines_count_only_if_all_have_come_and_are_the_commands_own() {
        let mut lacking = strings(&capture(), 0);
        lacking.remove(1);
        assert_eq!((ending(&lacking).code, ending(&lacking).output), (3, None));
        assert_eq!(ending(&strings("older\nlines\n", 0)).output, None);
        let cut = ending(&strings("98\n99\n100\n", 1));
        assert_eq!((cut.output, cut.is_whole), (Some(vec!["99".into(), "100".into()]), false));
    }
}
