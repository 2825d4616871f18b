//! Sends one file to `rz`.

use std::time::Duration;

use super::frames::*;
use crate::host::modem::outgoing::Outgoing;
use crate::host::modem::port::{Port, given_up};
use crate::host::transfer::line::Halt;
use crate::model::Result;

const SUBPACKET_BYTES: usize = 1 << 10;

/// A frame is halved after an error, down to this.
const LEAST_BYTES: usize = 128;

/// ZFILE's flags for a binary file.
const ZCBIN: u32 = 1 << 24;

/// The first header that is `wanted`, or else the last before a pause. A receiver repeats itself while noise lasts.
fn answer(port: &mut Port<'_>, is_wanted: impl Fn(Header) -> bool) -> Result<Header> {
    let mut last = None;
    loop {
        match (read_header(port, if last.is_some() { port.pause() } else { Duration::MAX })?, last) {
            (Some(Header { kind: ZSKIP | ZABORT | ZFERR, .. }), _) => return Err(given_up()),
            (Some(header), _) if is_wanted(header) => return Ok(header),
            (Some(Header { kind: ZACK, .. }), _) | (None, None) => {}
            (Some(header), _) => last = Some(header),
            (None, Some(last)) => return Ok(last),
        }
    }
}

/// Sends `packet` until it is answered with a header of this `kind`.
fn exchange(port: &mut Port<'_>, packet: &[u8], kind: u8) -> Result<()> {
    loop {
        port.write(packet)?;
        if answer(port, |header| header.kind == kind)?.kind == kind {
            port.advance(0);
            return Ok(());
        }
        port.retry()?;
    }
}

/// Sends `data` as one frame, and says how much of it has arrived.
fn send_frame(port: &mut Port<'_>, data: &[u8]) -> Result<usize> {
    let (start, last) = (port.done as u32, (data.len() - 1) / SUBPACKET_BYTES);
    port.skip(Duration::ZERO)?;
    port.write(&header(ZDATA, start))?;
    for (index, piece) in data.chunks(SUBPACKET_BYTES).enumerate() {
        port.write(&subpacket(piece, if index == last { ZCRCW } else { ZCRCG }))?;
    }
    let end = start + data.len() as u32;
    let answer = answer(port, |header| matches!(header.kind, ZACK | ZRPOS) && header.value == end)?;
    Ok(if matches!(answer.kind, ZACK | ZRPOS) { answer.value.saturating_sub(start) as usize } else { 0 })
}

pub fn send(port: &mut Port<'_>, name: &str, file: &mut Outgoing<'_>) -> Result<(), Halt> {
    while answer(port, |header| header.kind == ZRINIT)?.kind != ZRINIT {}
    let about = format!("{name}\0{}\0", file.size());
    exchange(port, &[header(ZFILE, ZCBIN), subpacket(about.as_bytes(), ZCRCW)].concat(), ZRPOS)?;
    let (mut unsent, mut size) = (Vec::new(), FRAME_BYTES);
    loop {
        unsent.extend(file.next(port.line, FRAME_BYTES - unsent.len())?);
        if unsent.is_empty() {
            break;
        }
        let sent = unsent.len().min(size);
        // After a late answer it may have more than this frame.
        let arrived = send_frame(port, &unsent[..sent])?.min(unsent.len());
        size = if arrived < sent { size / 2 } else { size + size / 2 }.clamp(LEAST_BYTES, FRAME_BYTES);
        match unsent.drain(..arrived).len() {
            0 => port.retry()?,
            count => port.advance(count),
        }
    }
    let mut end = || {
        exchange(port, &header(ZEOF, port.done as u32), ZRINIT)?;
        exchange(port, &header(ZFIN, 0), ZFIN)?;
        port.write(b"OO")
    };
    Ok(end().or_else(|error| if port.has_ended() { Ok(()) } else { Err(error) })?)
}
