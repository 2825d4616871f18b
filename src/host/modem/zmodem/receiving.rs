//! Receives one file from `sz`. A command that it sends is never run, nor answered.

use super::frames::*;
use crate::host::modem::port::{Port, Sink, given_up};
use crate::host::transfer::line::Halt;
use crate::model::{Result, timers};

/// The size of our buffer, and the flags CANFDX, CANOVIO and CANFC32.
const ABILITIES: u32 = FRAME_BYTES as u32 | 0x23 << 24;

/// Passes on the frame after `start`, and says whether it was whole.
fn read_frame(port: &mut Port<'_>, start: Header, sink: Sink<'_>) -> Result<bool, Halt> {
    while let Some((data, end)) = read_subpacket(port, start)? {
        sink(port.line, &data)?;
        port.advance(data.len());
        if matches!(end, ZCRCQ | ZCRCW) {
            port.write(&header(ZACK, port.done as u32))?;
        }
        if matches!(end, ZCRCE | ZCRCW) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Says that it is ready, until a header of this `kind` comes.
fn wait_for(port: &mut Port<'_>, kind: u8) -> Result<()> {
    loop {
        port.write(&header(ZRINIT, ABILITIES))?;
        match read_header(port, timers::MODEM_ANSWER)? {
            Some(found) if found.kind == kind && (kind != ZFILE || read_subpacket(port, found)?.is_some()) => {
                return Ok(());
            }
            Some(Header { kind: ZFIN, .. }) => return Err(given_up()),
            _ => port.skip(port.pause()).and_then(|()| port.retry())?,
        }
    }
}

pub fn receive(port: &mut Port<'_>, sink: Sink<'_>) -> Result<(), Halt> {
    // sz drops what comes before its own first header.
    read_header(port, timers::MODEM_ANSWER)?;
    wait_for(port, ZFILE)?;
    port.write(&header(ZRPOS, 0))?;
    loop {
        let found = read_header(port, timers::MODEM_ANSWER)?;
        let is_in_order = match found.map(|found| (found, u64::from(found.value) == port.done)) {
            Some((found @ Header { kind: ZDATA, .. }, true)) => read_frame(port, found, sink)?,
            Some((Header { kind: ZEOF, .. }, true)) => break,
            Some((Header { kind: ZFIN | ZABORT | ZFERR | ZSKIP, .. }, _)) => return Err(given_up().into()),
            _ => false,
        };
        if !is_in_order {
            port.retry()?;
            port.skip(port.pause())?;
            port.write(&header(ZRPOS, port.done as u32))?;
        }
    }
    let end = wait_for(port, ZFIN).and_then(|()| port.write(&header(ZFIN, 0)));
    Ok(end.or_else(|error| if port.has_ended() { Ok(()) } else { Err(error) })?)
}
