//! XMODEM, YMODEM and ZMODEM on a serial line, always with one file. No name that the far side sends is ever read.
//!
//! `port` is the line as they have it, and `outgoing` a file that is sent. `xmodem` has YMODEM too. `u_boot` loads a file
//! into that boot loader's memory; at a shell, `files::modem` starts the far side's program.
//!
//! A sender here sends only when the receiver asks, and never because time has passed. The receiver may have gone, and a
//! prompt would take the file for commands.

mod outgoing;
mod port;
pub mod u_boot;
mod xmodem;
mod zmodem;

pub use outgoing::Outgoing;
pub use port::{Cancel, Port, Sink, given_up, is_given_up};
pub use zmodem::FRAME_BYTES;

use super::shared::Host;
use super::transfer::line::Halt;
use super::transfer::local;
use crate::link::serial::SerialLine;
use crate::model::{Code, Error, Flow, Modem, Parity, Result};

/// lrzsz cuts a file off here.
const LARGEST_BYTES: u64 = 2_000_000_000;

/// The session's line, if that can carry `modem`.
pub fn serial_line(host: &Host, modem: Modem) -> Result<&SerialLine> {
    let refused = |why: String| Err(Error::new(Code::Unsupported, format!("{why}. At a shell, leave protocol out")));
    match host.link.serial().map(|serial| (serial, serial.settings())) {
        None => refused(format!(
            "{modem} needs a session of pairtty serial, since picocom, telnet or ssh would take some bytes for their own keys"
        )),
        Some((_, line)) if line.data_bits != 8 || line.parity != Parity::None => {
            refused(format!("{modem} needs a line with 8 data bits and no parity"))
        }
        Some((_, line)) if line.flow == Flow::Software && modem != Modem::Zmodem => {
            refused(format!("{modem} can't pass software flow control, which zmodem can"))
        }
        Some((serial, _)) => Ok(serial),
    }
}

pub fn check_size(size: u64) -> Result<()> {
    local::check_size(size, LARGEST_BYTES, "leave protocol out")
}

/// Sends `file` to lrzsz or busybox under `name`. By XMODEM, from 1 to 128 NULs follow it.
pub fn send(port: &mut Port<'_>, modem: Modem, name: &str, file: &mut Outgoing<'_>) -> Result<(), Halt> {
    match modem {
        Modem::Zmodem => zmodem::send(port, name, file),
        _ => xmodem::send(port, xmodem::Receiver::Program, (modem == Modem::Ymodem).then_some(name), file),
    }
}

/// Receives one file, with any padding.
pub fn receive(port: &mut Port<'_>, modem: Modem, sink: Sink<'_>) -> Result<(), Halt> {
    match modem {
        Modem::Zmodem => zmodem::receive(port, sink),
        _ => xmodem::receive(port, modem == Modem::Ymodem, sink),
    }
}
