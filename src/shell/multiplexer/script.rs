//! What is typed to a shell in a pane. A first line turns echo off, says who and where the shell is, and reads a script.
//! That erases the first line, shows the command in its place, runs it, and reports its end.

use std::fmt::Write;

use super::Client;
use super::report::{OPENING, anchor};
use crate::model::{Encoding, Login, visible};
use crate::shell::quote::{evaluate, quote};
use crate::shell::{Kind, Nonce, split};

/// The longest line that every tty takes, less one escape.
const LINE_BYTES: usize = 990;

/// So much of a command is shown in the pane, and a longer one is left out of the history.
const SHOWN_CHARS: usize = 1000;

/// So much of an output's end is sent, in strings that one write to a tty takes whole.
const REPORT_BYTES: usize = 2_000_000;
const PIECE_BYTES: usize = 900;

/// The line that ends a script. Each of the others starts with it, which makes it a syntax error in any other shell.
const LEAD: &str = ")";

/// The ways to write the first line, in the order in which they are tried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// For a shell that has run a script, and so has the rest in a variable.
    Short,
    #[default]
    Whole,
    /// For a fish before 3.4.
    OldFish,
}

/// How each first line starts, after its space.
pub const OPENER: &str = "eval ";

/// What tells one history of `pane` from another whose oldest rows have been dropped.
fn oldest_rows(pane: u32) -> String {
    format!("$(tmux capture-pane -t %{pane} -p -S -|head -n 9|cksum)")
}

/// The script for `sh` that answers and reads. It sends its tmux client a string too, which shows whether that leads to us.
fn reader(hides: bool) -> String {
    let mute = if hides { r#"s=$(stty -g);trap "stty $s" 0;trap exit 2;stty -echo;"# } else { "" };
    let ask = r##"[ "$TMUX" ]&&set -- $(tmux display -pt "$TMUX_PANE" "#{pane_tty} #{client_pid} #{client_tty}")"##;
    let greet = format!(r#"[ "$1" = $t -a -c "$3" ]&&printf "\033{OPENING}$0;H;$2;$3;%s\a" $TMUX_PANE >$3"#);
    let greet = if hides { format!("{ask};{greet};") } else { String::new() };
    let answer = r#"echo "$0:$(id -un):$(uname -n):$t:$PWD:$0">&2"#;
    let read = format!(r#"while read -r l&&[ "${{l#{LEAD}}}" ];do printf %b "${{l#{LEAD}}}";done"#);
    format!("t=$(tty);{mute}{greet}{answer};{read}")
}

/// Only fish reads `\x41` as `A`. Without `hides`, echo stays on and nothing is sent past tmux.
pub fn first_line(form: Form, nonce: Nonce, hides: bool) -> String {
    let reader = reader(hides);
    match form {
        Form::Short => format!(r#" {OPENER}"$(sh -c "$__ptread" {nonce}\x41)""#),
        Form::Whole => format!(r#" {OPENER}"$(sh -c '{reader}' {nonce}\x41)""#),
        Form::OldFish => format!(r" {OPENER}(sh -c '{reader}' {nonce}\x41|string collect)"),
    }
}

/// What a shell has answered to the first line.
#[derive(Debug, PartialEq, Eq)]
pub struct Answer {
    pub kind: Kind,
    pub login: Login,
    pub tty: String,
}

/// How the answer of each kind of shell starts.
pub fn answer_openings(nonce: Nonce) -> [(Kind, String); 2] {
    [(Kind::Sh, format!("{nonce}x41:")), (Kind::Fish, format!("{nonce}A:"))]
}

/// The answer with which `text` starts, if it is whole.
pub fn answer(text: &str, nonce: Nonce) -> Option<Answer> {
    answer_openings(nonce).into_iter().find_map(|(kind, opening)| {
        let (fields, _) = text.strip_prefix(&opening)?.split_once(&format!(":{}", opening.trim_end_matches(':')))?;
        let [user, host, tty, folder] = fields.splitn(4, ':').collect::<Vec<_>>()[..] else { return None };
        let login = Login { user: user.into(), host: host.into(), pid: 0, folder: folder.into() };
        Some(Answer { kind, login, tty: tty.into() })
    })
}

/// The lines of `command`, as text that does nothing to a terminal.
pub fn readable(command: &str) -> impl Iterator<Item = String> {
    command.split('\n').map(|line| line.split('\t').map(visible).collect::<Vec<_>>().join("\t"))
}

/// What the pane shows of `command`.
pub fn shown(command: &str) -> String {
    match command.char_indices().nth(SHOWN_CHARS) {
        Some((at, _)) => shown(&command[..at]) + "...",
        None => readable(command).collect::<Vec<_>>().join("\n"),
    }
}

/// A shell that is reading a script.
pub struct Script<'a> {
    pub nonce: Nonce,
    pub kind: Kind,
    /// Where the first line starts: so many rows up, in this column. None if echo is on, and nothing can be erased.
    pub first_line: Option<(usize, usize)>,
    /// It is drawn again if the first line starts its row.
    pub prompt: &'a str,
    /// Our tmux client, if the shell can write to it.
    pub client: Option<&'a Client>,
    pub encoding: Option<Encoding>,
}

impl Script<'_> {
    fn word(&self, text: &str) -> String {
        quote(text, self.kind, true, self.encoding)
    }

    /// What `printf` is given to erase the first line, but for so many columns of its first row.
    fn erase(&self, kept: impl Fn(usize) -> usize) -> String {
        // tmux would move the screen into its history, if that were erased from its first cell on.
        let erase = |up, kept| format!(r"\033[{up}A\033[{}G\033[J\033[{}G\033[K", kept + 2, kept + 1);
        self.first_line.map_or(String::new(), |(up, column)| erase(up, kept(column)))
    }

    /// For `sh`: shows the command `$1`, marks where its output starts, and prints the script `$2` with what that needs.
    fn start(&self) -> String {
        let (erase, nonce) = (self.erase(|column| column), self.nonce);
        match self.client {
            Some(client) => format!(
                r#"printf '{erase}%s\033[{}m \033[m\n' "$1">&2;printf "t='%s';%s" "{}" "$2""#,
                anchor(nonce, false),
                oldest_rows(client.pane)
            ),
            None => format!(r#"printf '{erase}%s\n[%s]\n' "$1" {nonce}>&2;printf %s "$2""#),
        }
    }

    /// For `sh`: reports the code `$0` and exits with it. If it was typed by itself, it erases those `$1` rows.
    fn end(&self) -> String {
        let nonce = self.nonce;
        let erase = r#"[ "$1" ]&&printf '\033[%sA\033[2G\033[J\r\033[K' $1"#;
        let marker = format!(r#"printf '[%s=%s %s]\n' {nonce} $0 "$PWD""#);
        let Some(Client { pid, tty, pane }) = self.client else { return format!("{erase};{marker};exit $0") };
        let (first, last) = (anchor(nonce, false), anchor(nonce, true));
        let lines = [
            erase.into(),
            // The person may have logged out, and the tty be another's by now.
            format!("tmux list-clients -F '#{{client_pid}}' 2>&-|grep -qx {pid}||{{ {marker};exit $0;}}"),
            // tmux has drawn all of the output once it has this.
            format!(r"printf '\0337\033[{last}m \0338'"),
            format!("i=0;until tmux capture-pane -t %{pane} -peJ|grep -q '{last}m'||[ $((i+=1)) = 50 ];do :;done"),
            format!(r#"[ "$t" = "{}" ];t=$?"#, oldest_rows(*pane)),
            format!(
                r#"tmux capture-pane -t %{pane} -peJ -S -|awk '/{first}m/{{n=0}}{{l[n++]=$0}}END{{for(i=0;i<n;i++)print l[i]}}'|
tail -c {REPORT_BYTES}|base64|tr -d '\n'|fold -w {PIECE_BYTES}|{{ i=0;while read -r l||[ "$l" ]
do printf '\033{OPENING}{nonce};T;%s;%s\a' $((i+=1)) $l;done
printf '\033{OPENING}{nonce};E;%s;%s;%s;%s\a' $i $0 $t "$(pwd|tr -d '\0-\37')";}}>{tty}"#
            ),
            // A prompt is known only at the start of a row.
            format!("tmux display -pt %{pane} '#{{cursor_x}}'|grep -qx 0||echo"),
            "exit $0".into(),
        ];
        lines.join(";")
    }

    /// The lines that run `command`, and whether it runs in a subshell. The pane shows `label`, and the history has it only
    /// if that is the command itself.
    pub fn running(&self, command: &str, label: &str) -> (Vec<String>, bool) {
        let subshell = split(command, self.kind).endangers(self.kind);
        let prompt = if self.first_line.is_some_and(|(_, column)| column > 0) { "" } else { self.prompt };
        let shown = format!("{prompt}{}", shown(label));
        let [reader, start, shown, end, word] =
            [&reader(self.first_line.is_some()), &self.start(), &shown, &self.end(), command]
                .map(|text| self.word(text));
        let (start, run) = (format!("sh -c {start} sh {shown} {end}"), evaluate(&word, self.kind, subshell));
        let text = if self.kind == Kind::Fish {
            format!(
                "begin;set -g __ptread {reader};set -g __ptend ({start}|string collect);{run};{};end",
                ending(self.kind)
            )
        } else {
            let nonce = self.nonce;
            let forget =
                format!("case $(history 1) in *{nonce}*)history -d $(history 1|{{ read -r a _;echo $a;}});esac");
            let [bash, zsh] = match command == label && command.chars().count() <= SHOWN_CHARS {
                true => [format!(";history -s -- {word}"), format!("print -sr -- {word}")],
                false => Default::default(),
            };
            let remember = format!("case ${{BASH_VERSION+b}}${{ZSH_VERSION+z}} in b){forget}{bash};;z){zsh};;esac;");
            // Without `command`, an error in `eval` would make sh skip the rest. zsh's `command` runs no builtin.
            let lead = if subshell { "" } else { r#"$([ "${ZSH_VERSION-}" ]||echo command) "# };
            format!("{{ __ptread={reader};__ptend=$({start});{remember}{lead}{run};{};}}", ending(self.kind))
        };
        (self.lines(&text), subshell)
    }

    /// The lines that only erase the first line, with the prompt that the shell then draws again.
    pub fn withdrawing(&self) -> Vec<String> {
        self.lines(&format!("printf '{}'", self.erase(|_| 0)))
    }

    /// `text` as short lines of ASCII, for `printf %b`.
    fn lines(&self, text: &str) -> Vec<String> {
        let bytes = self.encoding.map_or_else(|| text.into(), |encoding| encoding.encode_from(&mut text.into()));
        let (mut lines, mut line) = (Vec::new(), String::from(LEAD));
        for byte in bytes {
            // `read` takes blanks off a line's end.
            let is_last = line.len() >= LINE_BYTES;
            match byte {
                b'\\' => line.push_str(r"\\"),
                b'!'..=b'~' => line.push(byte.into()),
                b' ' if !is_last => line.push(' '),
                _ => _ = write!(line, r"\0{byte:03o}"),
            }
            if is_last {
                lines.push(std::mem::replace(&mut line, LEAD.into()));
            }
        }
        lines.extend((line != LEAD).then_some(line));
        lines.push(LEAD.into());
        lines
    }
}

/// The command that reports the end of the last one.
fn ending(kind: Kind) -> String {
    format!(r#"/bin/sh -c "$__ptend" {}"#, if kind == Kind::Fish { "$status" } else { "$?" })
}

/// The line that reports the end of a command whose script Ctrl-C has cut short. It is typed from `column` of `width`.
pub fn late_ending(kind: Kind, column: usize, width: usize) -> String {
    let line = format!(" {} ", ending(kind));
    let rows = (column + line.len()) / width + 1;
    format!("{line}{rows}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::Token;

    const NONCE: Nonce = Nonce { token: Token(0xabc123), serial: 7 };

    #[test]
    fn every_line_of_a_script_is_short_plain_and_no_command() {
        let script = Script {
            nonce: NONCE,
            kind: Kind::Sh,
            first_line: Some((2, 5)),
            prompt: "$ ",
            client: None,
            encoding: None,
        };
        let command = format!("~.\n\n\x03é {}\\", " ".repeat(5000));
        let (lines, _) = script.running(&command, &command);
        for line in &lines {
            assert!(line.starts_with(')') && !line.ends_with(' ') && line.len() < 1000, "{line}");
            assert!(line.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{line}");
        }
        assert_eq!(lines.iter().position(|line| line == ")"), Some(lines.len() - 1));
    }

    #[test]
    fn only_a_whole_answer_counts_and_a_folder_may_have_colons() {
        assert_eq!(answer("abc1237x41:me:web1:/dev/pts/3:/a:b", NONCE), None);
        let Answer { kind, login, tty } = answer("abc1237A:me:web1:/dev/pts/3:/a: b:abc1237A  ", NONCE).unwrap();
        assert_eq!((kind, login.to_string(), &tty[..]), (Kind::Fish, "me@web1:/a: b".into(), "/dev/pts/3"));
    }
}
