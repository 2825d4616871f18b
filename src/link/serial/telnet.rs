//! Telnet (RFC 854), and its option for serial ports (RFC 2217). It is pure.

use crate::model::{Flow, Parity, Pin, Serial};

const SE: u8 = 240;
const BRK: u8 = 243;
const SB: u8 = 250;
const WILL: u8 = 251;
const WONT: u8 = 252;
const DO: u8 = 253;
const DONT: u8 = 254;
const IAC: u8 = 255;

const BINARY: u8 = 0;
const ECHO: u8 = 1;
const NO_GO_AHEAD: u8 = 3;
const COM_PORT: u8 = 44;

/// That option's commands. The server answers each with 100 added.
const BAUD: u8 = 1;
const DATA_BITS: u8 = 2;
const PARITY: u8 = 3;
const STOP_BITS: u8 = 4;
const CONTROL: u8 = 5;
const ANSWER: u8 = 100;

/// No answer that we use is longer.
const KEPT_BYTES: usize = 16;

/// Telnet's own break.
pub const BREAK: [u8; 2] = [IAC, BRK];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum TelnetState {
    #[default]
    Data,
    AfterReturn,
    Command,
    Option(u8),
    Sub,
    SubCommand,
}

/// Whether one side does one option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Agreed {
    No,
    Asked,
    Yes,
}

/// The client's side of one connection.
#[derive(Debug, Default)]
pub struct Telnet {
    state: TelnetState,
    sub: Vec<u8>,
    /// The options that we take: each with the word by which the server turns it on.
    options: Vec<((u8, u8), Agreed)>,
    /// The rate that the server says its port has.
    pub baud: Option<u32>,
}

fn escape(bytes: &[u8]) -> impl Iterator<Item = u8> {
    bytes.iter().flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(byte == IAC)))
}

fn command(code: u8, value: &[u8]) -> Vec<u8> {
    [IAC, SB, COM_PORT, code].into_iter().chain(escape(value)).chain([IAC, SE]).collect()
}

/// What sets one of the port's signals.
pub fn set(pin: Pin, on: bool) -> Vec<u8> {
    let value = match pin {
        Pin::Break => 5,
        Pin::Dtr => 8,
        Pin::Rts => 11,
    };
    command(CONTROL, &[value + u8::from(!on)])
}

/// What sets the port up.
pub fn set_up(line: &Serial) -> Vec<u8> {
    let parity = match line.parity {
        Parity::None => 1,
        Parity::Odd => 2,
        Parity::Even => 3,
    };
    let flow = match line.flow {
        Flow::None => 1,
        Flow::Software => 2,
        Flow::Hardware => 3,
    };
    let rest = [(DATA_BITS, line.data_bits), (PARITY, parity), (STOP_BITS, line.stop_bits), (CONTROL, flow)];
    [rest.map(|(code, value)| command(code, &[value])).concat(), command(BAUD, &line.baud.to_be_bytes())].concat()
}

impl Telnet {
    /// A new connection, and what must be sent first.
    pub fn new(com_port: bool) -> (Self, Vec<u8>) {
        let wanted = [(DO, BINARY), (WILL, BINARY), (DO, NO_GO_AHEAD), (WILL, NO_GO_AHEAD)];
        let wanted = wanted.into_iter().chain(com_port.then_some((DO, COM_PORT)));
        let hello =
            wanted.clone().flat_map(|(word, option)| [IAC, if word == DO { WILL } else { DO }, option]).collect();
        let borne = [(WILL, ECHO), (WILL, COM_PORT)].map(|option| (option, Agreed::No));
        let options = wanted.map(|option| (option, Agreed::Asked)).chain(borne).collect();
        (Self { options, ..Self::default() }, hello)
    }

    fn agreed(&self, option: (u8, u8)) -> Agreed {
        self.options.iter().find(|(known, _)| *known == option).map_or(Agreed::No, |(_, agreed)| *agreed)
    }

    /// Whether the server lets its port be set up. None until it has said.
    pub fn has_com_port(&self) -> Option<bool> {
        Some(self.agreed((DO, COM_PORT))).filter(|&agreed| agreed != Agreed::Asked).map(|agreed| agreed == Agreed::Yes)
    }

    /// Only a change that we didn't ask for is answered, so that answers never answer each other.
    fn negotiate(&mut self, word: u8, option: u8, answers: &mut Vec<u8>) {
        let (on, [asks, yes, no]) = match word {
            DO | DONT => (word == DO, [DO, WILL, WONT]),
            _ => (word == WILL, [WILL, DO, DONT]),
        };
        let known = self.options.iter_mut().find(|(known, _)| *known == (asks, option));
        let before = known.map(|(_, agreed)| std::mem::replace(agreed, if on { Agreed::Yes } else { Agreed::No }));
        match (before, on) {
            (Some(Agreed::No), true) => answers.extend([IAC, yes, option]),
            (Some(Agreed::Yes), false) | (None, true) => answers.extend([IAC, no, option]),
            _ => {}
        }
    }

    /// Adds the data in what has come to `data`, and what must be sent back to `answers`.
    pub fn receive(&mut self, bytes: &[u8], data: &mut Vec<u8>, answers: &mut Vec<u8>) {
        for &byte in bytes {
            self.state = match (self.state, byte) {
                (TelnetState::Data | TelnetState::AfterReturn, IAC) => TelnetState::Command,
                (TelnetState::AfterReturn, 0) if self.agreed((WILL, BINARY)) != Agreed::Yes => TelnetState::Data,
                (TelnetState::Data | TelnetState::AfterReturn, _) | (TelnetState::Command, IAC) => {
                    data.push(byte);
                    if byte == b'\r' { TelnetState::AfterReturn } else { TelnetState::Data }
                }
                (TelnetState::Command, WILL..=DONT) => TelnetState::Option(byte),
                (TelnetState::Command, SB) => {
                    self.sub.clear();
                    TelnetState::Sub
                }
                (TelnetState::Command, _) => TelnetState::Data,
                (TelnetState::Option(word), _) => {
                    self.negotiate(word, byte, answers);
                    TelnetState::Data
                }
                (TelnetState::Sub, IAC) => TelnetState::SubCommand,
                (TelnetState::Sub, _) | (TelnetState::SubCommand, IAC) => {
                    self.sub.extend((self.sub.len() < KEPT_BYTES).then_some(byte));
                    TelnetState::Sub
                }
                (TelnetState::SubCommand, _) => {
                    if let [COM_PORT, code, a, b, c, d, ..] = self.sub[..]
                        && code == ANSWER + BAUD
                    {
                        self.baud = Some(u32::from_be_bytes([a, b, c, d]));
                    }
                    TelnetState::Data
                }
            };
        }
    }

    /// `data` as it is sent.
    pub fn encode(&self, data: &[u8]) -> Vec<u8> {
        let (is_text, mut sent) = (self.agreed((DO, BINARY)) == Agreed::No, Vec::new());
        for (at, byte) in data.iter().enumerate() {
            sent.extend(escape(&[*byte]));
            sent.extend((is_text && *byte == b'\r' && data.get(at + 1) != Some(&b'\n')).then_some(0));
        }
        sent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_answers_and_the_rate_are_the_same_however_the_stream_is_split() {
        let stream = b"a\r\0\xff\xff\xff\xfd\x2c\xff\xfb\x01\xff\xfb\x01\xff\xfd\x18\xff\xfe\x18\xff\xfa\x2c\x65\0\x01\xff\xff\0\xff\xf0\xff\xf1b";
        for size in 1..stream.len() {
            let (mut telnet, mut data, mut answers) = (Telnet::new(true).0, Vec::new(), Vec::new());
            assert_eq!(telnet.has_com_port(), None);
            stream.chunks(size).for_each(|piece| telnet.receive(piece, &mut data, &mut answers));
            assert_eq!((&data[..], &answers[..]), (&b"a\r\xffb"[..], &[IAC, DO, ECHO, IAC, WONT, 0x18][..]));
            assert_eq!((telnet.has_com_port(), telnet.baud), (Some(true), Some(0x1_ff00)));
        }
    }

    #[test]
    fn a_return_gets_its_nul_only_where_binary_is_refused() {
        let mut telnet = Telnet::new(false).0;
        assert_eq!(telnet.encode(b"\xff\r"), b"\xff\xff\r");
        telnet.receive(&[IAC, DONT, BINARY], &mut Vec::new(), &mut Vec::new());
        assert_eq!(telnet.encode(b"\r\n\r"), b"\r\n\r\0");
    }
}
