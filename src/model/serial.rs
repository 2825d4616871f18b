//! A serial line: where it is, how it is set up, and what can be done to it besides typing.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Error, Result};

/// Where a line is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Device {
    /// Of this machine, by its path or its name.
    Port(String),
    /// At `HOST:PORT`.
    Server(Protocol, String),
}

/// What a console server speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    Tcp,
    Telnet,
    Rfc2217,
}

impl Protocol {
    fn scheme(self) -> &'static str {
        match self {
            Self::Tcp => "tcp",
            Self::Telnet => "telnet",
            Self::Rfc2217 => "rfc2217",
        }
    }
}

impl Device {
    /// The error completes the sentence "… is not".
    pub fn parse(text: &str) -> Result<Self, String> {
        let expected =
            || "a device; write one like /dev/ttyUSB0, COM3, tcp://HOST:PORT or rfc2217://HOST:PORT".to_owned();
        let Some((scheme, address)) = text.split_once("://") else {
            return (!text.is_empty() && !text.contains(char::is_control))
                .then(|| Self::Port(text.into()))
                .ok_or_else(expected);
        };
        let protocols = [Protocol::Tcp, Protocol::Telnet, Protocol::Rfc2217];
        let protocol = protocols.into_iter().find(|protocol| scheme.eq_ignore_ascii_case(protocol.scheme()));
        let address = address.trim_end_matches('/');
        let is_host = |host: &str| !host.is_empty() && host.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'/');
        let is_whole = address
            .rsplit_once(':')
            .is_some_and(|(host, port)| is_host(host) && port.parse().is_ok_and(|port: u16| port > 0));
        protocol.filter(|_| is_whole).map(|protocol| Self::Server(protocol, address.into())).ok_or_else(expected)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port(path) => f.write_str(path),
            Self::Server(protocol, address) => write!(f, "{}://{address}", protocol.scheme()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parity {
    None,
    Odd,
    Even,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flow {
    None,
    Software,
    Hardware,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Newline {
    Cr,
    Lf,
    Crlf,
}

/// One line's settings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Serial {
    pub device: Device,
    pub baud: u32,
    pub data_bits: u8,
    pub parity: Parity,
    pub stop_bits: u8,
    pub flow: Flow,
    /// What Enter sends, and what the device ends its lines with.
    pub send_newline: Newline,
    pub receive_newline: Newline,
    pub local_echo: bool,
    /// Their first states. None leaves one as opening the port has set it.
    pub dtr: Option<bool>,
    pub rts: Option<bool>,
    pub char_delay: Duration,
    pub line_delay: Duration,
    /// Whether an agent's text waits for its echo.
    pub echo_check: bool,
}

impl Serial {
    /// How long one character takes on the line.
    pub fn char_time(&self) -> Duration {
        let bits = 1 + self.data_bits + u8::from(self.parity != Parity::None) + self.stop_bits;
        Duration::from_secs(bits.into()) / self.baud.max(1)
    }

    /// As in `115200 8N1`. None where the server alone sets that.
    pub fn framing(&self) -> Option<String> {
        let parity = match self.parity {
            Parity::None => 'N',
            Parity::Odd => 'O',
            Parity::Even => 'E',
        };
        let is_ours = !matches!(self.device, Device::Server(Protocol::Tcp | Protocol::Telnet, _));
        is_ours.then(|| format!("{} {}{parity}{}", self.baud, self.data_bits, self.stop_bits))
    }
}

/// Something that is on or off, beside the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pin {
    Break,
    Dtr,
    Rts,
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Break => "break",
            Self::Dtr => "DTR",
            Self::Rts => "RTS",
        })
    }
}

/// What the person's keys and an agent's `signal` can do to a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineAct {
    Set(Pin, bool),
    Toggle(Pin),
    /// Toggles it, and a moment later again.
    Pulse(Pin),
    /// Closes the port, so that another program can have it.
    Release,
    Take,
}

impl LineAct {
    const SIGNALS: [(&str, Self); 9] = [
        ("BREAK", Self::Pulse(Pin::Break)),
        ("DTR_ON", Self::Set(Pin::Dtr, true)),
        ("DTR_OFF", Self::Set(Pin::Dtr, false)),
        ("DTR_PULSE", Self::Pulse(Pin::Dtr)),
        ("RTS_ON", Self::Set(Pin::Rts, true)),
        ("RTS_OFF", Self::Set(Pin::Rts, false)),
        ("RTS_PULSE", Self::Pulse(Pin::Rts)),
        ("RELEASE", Self::Release),
        ("TAKE", Self::Take),
    ];

    pub fn named(signal: &str) -> Result<Self> {
        let given = signal.trim().to_ascii_uppercase().replace(['-', ' '], "_");
        Self::SIGNALS.iter().find(|(name, _)| *name == given).map(|(_, act)| *act).ok_or_else(|| {
            let names = Self::SIGNALS.map(|(name, _)| name).join(", ");
            Error::bad_argument(format!(
                "a serial line takes the signals {names}; send_key ctrl-c interrupts a program"
            ))
        })
    }
}
