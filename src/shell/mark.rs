//! The marks that a hooked shell prints, `ESC ] 7770 ; NONCE ; KIND ; FIELDS BEL`, and the filter
//! that takes them out of what the person gets.

use std::fmt;

use crate::model::Login;
use crate::model::limits::SEQUENCE_BYTES;

use super::Kind;

const OPENING: &str = "\x1b]7770;";
const BEL: u8 = 0x07;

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
    /// `B`: the prompt has been drawn. bash adds the code, which is right there whatever ran before our `D`.
    Ready(Option<i32>),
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
    /// OSC 133's `A`: a prompt is about to be drawn.
    PromptStart,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Done {
    /// Counts the shell's prompts, since a redraw repeats a mark.
    pub count: u64,
    pub code: Option<i32>,
    /// `$-`.
    pub options: String,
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
            "B" => Signal::Ready(rest.parse().ok()),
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
    Some(Signal::Hello(Kind::named(kind)?, login))
}

fn done(fields: &str) -> Option<Done> {
    let [count, code, options, grown, length, folder] = fields.splitn(6, ';').collect::<Vec<_>>()[..] else {
        return None;
    };
    // sh can only cut a folder's name short at a character that would end the mark.
    let cut = length.parse().is_ok_and(|length: usize| length != folder.len() && length != folder.chars().count());
    Some(Done {
        count: count.parse().ok()?,
        code: Some(code.parse().ok()?),
        options: options.into(),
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
        "B" => Some(Signal::Ready(None)),
        "C" => Some(Signal::Start(fields.find_map(|field| field.strip_prefix("cmdline_url=")).map(unescape))),
        "D" => Some(Signal::Done(Done { code: fields.next().and_then(|code| code.parse().ok()), ..Done::default() })),
        _ => None,
    }
}

fn unescape(url: &str) -> String {
    let mut parts = url.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend([&[byte], rest.as_bytes()].concat()),
            None => bytes.extend([b"%", part.as_bytes()].concat()),
        }
    }
    String::from_utf8_lossy(&bytes).into()
}

/// Takes one session's marks out of a stream, however it is split. All that it ever holds back is
/// the start of an escape sequence, which a terminal could not have shown yet.
#[derive(Debug)]
pub struct Filter {
    opening: Vec<u8>,
    /// What may become a mark, or is one that hasn't ended yet.
    held: Vec<u8>,
}

impl Filter {
    pub fn new(token: Token) -> Self {
        Self { opening: format!("{OPENING}{token}").into(), held: Vec::new() }
    }

    /// Whether `bytes` can be passed on as they are.
    pub fn ignores(&self, bytes: &[u8]) -> bool {
        self.held.is_empty() && !bytes.ends_with(b"\x1b") && memchr::memmem::find(bytes, b"\x1b]").is_none()
    }

    /// Adds the whole marks in `bytes` to `marks`, and all else to `shown`.
    pub fn feed(&mut self, mut bytes: &[u8], shown: &mut Vec<u8>, marks: &mut Vec<u8>) {
        while let Some(&byte) = bytes.first() {
            let expected = self.opening.get(self.held.len());
            let used = match expected {
                Some(&expected) if byte == expected => {
                    self.held.push(byte);
                    1
                }
                Some(_) if self.held.is_empty() => {
                    let text = memchr::memchr(0x1b, bytes).unwrap_or(bytes.len());
                    shown.extend(&bytes[..text]);
                    text
                }
                Some(_) => {
                    shown.append(&mut self.held);
                    0
                }
                None if byte == BEL => {
                    marks.append(&mut self.held);
                    marks.push(BEL);
                    1
                }
                // Other output has cut into the mark, and must not be swallowed with it.
                None if byte < b' ' || self.held.len() > 2 * SEQUENCE_BYTES => {
                    self.held.clear();
                    0
                }
                None => {
                    self.held.push(byte);
                    1
                }
            };
            bytes = &bytes[used..];
        }
    }

    /// What is held back, at the end of the stream.
    pub fn finish(&mut self) -> Vec<u8> {
        Some(std::mem::take(&mut self.held)).filter(|held| held.len() < self.opening.len()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: Token = Token(0xabc123);

    #[test]
    fn only_this_sessions_marks_are_taken_out_however_the_stream_is_split() {
        let (ours, others) = ("\x1b]7770;abc1231;B\x07", "\x1b\x1b]7770;abc9991;B\x07\x1b[1m");
        let stream = format!("a{ours}{others}{ours}\x1b]7770;abc1231;D;\r\nkernel\x1b]77");
        for size in 1..stream.len() {
            let (mut filter, mut shown, mut marks) = (Filter::new(TOKEN), Vec::new(), Vec::new());
            for piece in stream.as_bytes().chunks(size) {
                match filter.ignores(piece) {
                    true => shown.extend(piece),
                    false => filter.feed(piece, &mut shown, &mut marks),
                }
            }
            shown.extend(filter.finish());
            assert_eq!(String::from_utf8(shown).unwrap(), format!("a{others}\r\nkernel\x1b]77"));
            assert_eq!(marks, ours.repeat(2).as_bytes());
        }
    }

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
