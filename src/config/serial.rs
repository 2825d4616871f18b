//! A serial line's settings: a flag, else its profile in `config.toml`, else the default.

use std::collections::HashMap;
use std::time::Duration;

use super::table::{Setting, setting};
use super::values::{self, Given};
use crate::model::{Device, Error, Flow, Newline, Parity, Result, Serial};

/// The table of the profiles, and the key that only they have.
pub(super) const SERIAL: &str = "serial";
pub(super) const DEVICE: &str = "device";

/// The flags of `pairtty serial`, which are the keys of a profile too.
pub const LINE_SETTINGS: &[Setting] = &[
    setting("baud", "RATE", "115200", "Bits a second"),
    setting("data-bits", "N", "8", "5, 6, 7 or 8"),
    setting("parity", "KIND", "none", "none, even or odd"),
    setting("stop-bits", "N", "1", "1 or 2"),
    setting("flow", "KIND", "none", "Flow control: none, hardware (RTS/CTS) or software (XON/XOFF)"),
    setting("send-newline", "END", "cr", "What Enter sends: cr, lf or crlf"),
    setting("receive-newline", "END", "crlf", "What the device ends its lines with: crlf, lf or cr"),
    Setting { value: None, ..setting("local-echo", "", "false", "Show what is typed, for a device that doesn't") },
    setting("dtr", "STATE", "", "DTR's first state: on or off"),
    setting("rts", "STATE", "", "RTS's first state: on or off"),
    setting("char-delay", "DURATION", "0", "A pause after each character that is sent"),
    setting("line-delay", "DURATION", "0", "A pause after each line that is sent"),
    Setting {
        value: None,
        ..setting("no-echo-check", "", "false", "Send an agent's text without waiting for its echo")
    },
];

fn one_of<T: Copy>(choices: &[(&str, T)]) -> impl Fn(&str) -> Result<T, String> {
    move |text| {
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, choice)| *choice);
        found.ok_or_else(|| format!("one of {}", choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")))
    }
}

fn delay(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(1);
    let is_zero = matches!(text, "0" | "0ms" | "0s");
    let delay = if is_zero { Ok(Duration::ZERO) } else { values::duration(text) };
    delay
        .ok()
        .filter(|&delay| delay <= LONGEST)
        .ok_or_else(|| "a pause of up to 1s; write one like 0, 2ms or 100ms".into())
}

/// Checks the values of the profile or the device `target`.
pub(super) fn read(target: &str, mut given: HashMap<&'static str, Given>) -> Result<Serial> {
    for Setting { name, default, .. } in LINE_SETTINGS {
        given.entry(name).or_insert_with(|| Given { text: default.into(), source: format!("the default --{name}") });
    }
    let lacking = || {
        Error::bad_argument(format!("config.toml's [{SERIAL}.{target}] needs a line like {DEVICE} = \"/dev/ttyUSB0\""))
    };
    let device = given.get(DEVICE).ok_or_else(lacking)?.parse(Device::parse)?;
    let ends = [("cr", Newline::Cr), ("lf", Newline::Lf), ("crlf", Newline::Crlf)];
    let state =
        |text: &str| (!text.is_empty()).then(|| values::switch(text).map_err(|_| "on or off".to_owned())).transpose();
    let baud =
        |text: &str| text.parse().ok().filter(|&baud| baud > 0).ok_or_else(|| "a rate like 9600 or 115200".into());
    let (software, hardware) = (Flow::Software, Flow::Hardware);
    let flows = [
        ("none", Flow::None),
        ("hardware", hardware),
        ("software", software),
        ("rtscts", hardware),
        ("xonxoff", software),
    ];
    let local_echo = given["local-echo"].parse(values::switch)?;
    Ok(Serial {
        device,
        baud: given["baud"].parse(baud)?,
        data_bits: given["data-bits"].parse(one_of(&[("5", 5), ("6", 6), ("7", 7), ("8", 8)]))?,
        parity: given["parity"].parse(one_of(&[
            ("none", Parity::None),
            ("even", Parity::Even),
            ("odd", Parity::Odd),
        ]))?,
        stop_bits: given["stop-bits"].parse(one_of(&[("1", 1), ("2", 2)]))?,
        flow: given["flow"].parse(one_of(&flows))?,
        send_newline: given["send-newline"].parse(one_of(&ends))?,
        receive_newline: given["receive-newline"].parse(one_of(&ends))?,
        local_echo,
        dtr: given["dtr"].parse(state)?,
        rts: given["rts"].parse(state)?,
        char_delay: given["char-delay"].parse(delay)?,
        line_delay: given["line-delay"].parse(delay)?,
        echo_check: !given["no-echo-check"].parse(values::switch)? && !local_echo,
    })
}
