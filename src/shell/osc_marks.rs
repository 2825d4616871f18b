//! The marks that a hooked shell prints: `ESC ] 7770 ; NONCE ; KIND ; FIELDS BEL`.

use std::fmt;

use crate::model::Login;

use super::submit::{Buffer, Question, Refusal};
use super::{Dialect, Kind};

pub(super) const OPENING: &str = "\x1b]7770;";

/// Tells one session's marks from another's. It guards against accidents, not against a shell that
/// means to lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token(pub u32);

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:06x}", self.0 & 0xff_ffff)
    }
}

/// Tells one hooked shell from the session's others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nonce {
    pub token: Token,
    pub serial: u32,
}

impl Nonce {
    /// How each of its shell's marks starts.
    pub fn opening(self) -> String {
        format!("{OPENING}{self};")
    }
}

impl fmt::Display for Nonce {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.token, self.serial)
    }
}

/// What a mark says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    /// `H`: the hook is in.
    Hello(Kind, Login),
    /// `B`: the prompt has been drawn. It says whether the shell's editor has our keys, and zsh's gives its number.
    Ready(bool, Option<u64>),
    /// `P`: readline is about to draw a prompt's last line. It does so for any prompt, and for each redraw.
    LastLine,
    /// `O`: readline is about to draw the person's own mode string, which stands before that line.
    ModeString,
    /// `M`: the shell wants more of the command.
    More,
    /// `C`: the command starts, with its text if the shell knows it.
    Start(Option<String>),
    /// `E`: its output ends here, and what follows belongs to the prompt.
    OutputEnd,
    /// `D`: it has ended.
    Done(Done),
    /// `W`: a key has changed the folder, without a new prompt.
    Moved(String),
    /// `X`: fish has refused the line.
    Refused,
    /// `A`: the editor's answer to one of the keys that ask, with bash's `$?`.
    Answer(Question, Buffer, Option<i32>),
    /// `L`: whether the editor has accepted the line with this id. zsh may take back its last, and then gives no id.
    Line(Option<u64>, Result<(), Refusal>),
    /// `R`: the hook had been replaced or moved, and is back. It gives `$-` and the folder.
    Restored(String, String),
    /// OSC 133's `A`: a prompt is about to be drawn.
    PromptStart,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Done {
    /// Counts the shell's prompts, since a redraw repeats a mark.
    pub count: u64,
    /// None if something ran before the hook, and may have changed it.
    pub code: Option<i32>,
    /// `$-`.
    pub options: String,
    /// Whether the shell has a stopped job. It says so only for a code that a stop could give.
    pub has_stopped: Option<bool>,
    /// Whether the hook has been moved, and can't put itself back until it is asked.
    pub is_moved: bool,
    /// Whether zsh's hook was passed over, and something that was cut short may have changed the code.
    pub is_late: bool,
    /// Whether it is part of bash's prompt, and so may follow the `P` of that.
    pub is_in_prompt: bool,
    /// How many characters were put in front of `PS1`, and so before this mark.
    pub grown: usize,
    pub folder: String,
}

/// One mark.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    /// The serial of the hooked shell's nonce. None for a shell's own OSC 133.
    pub serial: Option<u32>,
    pub signal: Signal,
}

impl Mark {
    /// Reads the string of an OSC sequence.
    pub fn parse(string: &[u8], token: Token) -> Option<Self> {
        if let Some(rest) = string.strip_prefix(b"133;") {
            return Some(Self { serial: None, signal: foreign(&String::from_utf8_lossy(rest))? });
        }
        let text = String::from_utf8_lossy(string.strip_prefix(&OPENING.as_bytes()[2..])?);
        let (serial, rest) = text.strip_prefix(&token.to_string())?.split_once(';')?;
        let (kind, rest) = rest.split_once(';').unwrap_or((rest, ""));
        let signal = match kind {
            "H" => hello(rest)?,
            "B" => Signal::Ready(rest.starts_with('k'), rest.strip_prefix('k').and_then(|count| count.parse().ok())),
            "P" => Signal::LastLine,
            "O" => Signal::ModeString,
            "A" => answer(rest)?,
            "L" => line(rest)?,
            "R" => rest.split_once(';').map(|(options, folder)| Signal::Restored(options.into(), folder.into()))?,
            "M" => Signal::More,
            "C" => Signal::Start(Some(rest.trim().to_owned()).filter(|text| !text.is_empty())),
            "E" => Signal::OutputEnd,
            "D" => Signal::Done(done(rest)?),
            "W" => Signal::Moved(rest.into()),
            "X" => Signal::Refused,
            _ => return None,
        };
        Some(Self { serial: Some(serial.parse().ok()?), signal })
    }
}

fn hello(fields: &str) -> Option<Signal> {
    let [kind, pid, user, host] = fields.splitn(4, ';').collect::<Vec<_>>()[..] else { return None };
    let login = Login { user: user.into(), host: host.into(), pid: pid.parse().ok()?, folder: String::new() };
    Some(Signal::Hello(Kind::named(kind).or_else(|| Dialect::named(kind).map(Kind::Other))?, login))
}

fn answer(fields: &str) -> Option<Signal> {
    let [key, buffer, status] = fields.split(';').collect::<Vec<_>>()[..] else { return None };
    let buffer = match buffer.chars().next()? {
        'y' => Buffer::Empty,
        'v' => Buffer::CommandMode,
        _ => Buffer::Text,
    };
    Some(Signal::Answer(Question(key == "4"), buffer, status.parse().ok()))
}

fn line(fields: &str) -> Option<Signal> {
    let (id, verdict) = fields.rsplit_once(';')?;
    let verdict = match verdict {
        "y" => Ok(()),
        "n" => Err(Refusal::Occupied),
        "o" => Err(Refusal::Late),
        "m" => Err(Refusal::Moved),
        "r" => Err(Refusal::Rewritten),
        _ => return None,
    };
    Some(Signal::Line(id.trim_start_matches(')').parse().ok(), verdict))
}

fn done(fields: &str) -> Option<Done> {
    let [count, code, options, grown, length, folder] = fields.splitn(6, ';').collect::<Vec<_>>()[..] else {
        return None;
    };
    // sh can only cut a folder's name short at a character that would end the mark.
    let cut = length.parse().is_ok_and(|length: usize| length != folder.len() && length != folder.chars().count());
    Some(Done {
        count: count.parse().ok()?,
        code: if ["", "-1"].contains(&code) { None } else { Some(code.parse().ok()?) },
        options: options.replace(['+', '-', '!', '=', '?'], ""),
        is_late: options.contains('?'),
        is_in_prompt: options.contains('='),
        has_stopped: options.contains(['+', '-']).then(|| options.contains('+')),
        is_moved: options.contains('!'),
        grown: grown.parse().unwrap_or(0),
        folder: if cut { format!("{folder}…") } else { folder.into() },
    })
}

/// FinalTerm's marks, as iTerm2, kitty, WezTerm and fish 4 use them.
fn foreign(text: &str) -> Option<Signal> {
    let mut fields = text.split(';');
    let kind = fields.next()?;
    let secondary = fields.clone().any(|field| field == "k=s" || field == "k=c");
    match kind {
        "A" | "P" if secondary => Some(Signal::More),
        "A" => Some(Signal::PromptStart),
        "B" => Some(Signal::Ready(false, None)),
        "C" => Some(Signal::Start(fields.find_map(|field| field.strip_prefix("cmdline_url=")).map(unescape))),
        "D" => Some(Signal::Done(Done { code: fields.next().and_then(|code| code.parse().ok()), ..Done::default() })),
        _ => None,
    }
}

fn unescape(url: &str) -> String {
    percent_encoding::percent_decode_str(url).decode_utf8_lossy().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: Token = Token(0xabc123);

    #[test]
    fn a_damaged_mark_says_nothing_and_a_cut_folder_says_so() {
        let parse = |text: &str| Mark::parse(text.as_bytes(), TOKEN).map(|mark| mark.signal);
        assert_eq!(parse("7770;abc1231;D;2;[ 1.5] usb0;i;;;/"), None);
        assert_eq!(parse("7770;abc9991;B"), None);
        let folder = |text| if let Some(Signal::Done(done)) = parse(text) { done.folder } else { panic!("{text}") };
        assert_eq!(folder("7770;abc1231;D;2;0;i;0;4;/a;é"), "/a;é");
        assert_eq!(folder("7770;abc1231;D;2;0;i;0;9;/a"), "/a…");
        assert_eq!(parse("133;C;cmdline_url=echo%20%C3%A9%"), Some(Signal::Start(Some("echo é%".into()))));
    }
}
