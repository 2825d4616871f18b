//! ZMODEM's headers and subpackets, with the names of its specification.

use std::time::Duration;

use crate::host::modem::port::{CAN, Port};
use crate::host::modem::xmodem::CRC16;
use crate::model::{Result, timers};

const ZPAD: u8 = b'*';
const ZDLE: u8 = CAN;
const ZBIN: u8 = b'A';
const ZHEX: u8 = b'B';
const ZBIN32: u8 = b'C';

pub const ZRINIT: u8 = 1;
pub const ZACK: u8 = 3;
pub const ZFILE: u8 = 4;
pub const ZSKIP: u8 = 5;
pub const ZABORT: u8 = 7;
pub const ZFIN: u8 = 8;
pub const ZRPOS: u8 = 9;
pub const ZDATA: u8 = 10;
pub const ZEOF: u8 = 11;
pub const ZFERR: u8 = 12;

/// The ends of a subpacket: the frame ends, goes on, goes on and wants ZACK, or ends and wants that.
pub const ZCRCE: u8 = b'h';
pub const ZCRCG: u8 = b'i';
pub const ZCRCQ: u8 = b'j';
pub const ZCRCW: u8 = b'k';
const ZRUB0: u8 = b'l';
const ZRUB1: u8 = b'm';

/// The most that is on its way at a time, and so what a far side that has gone is left with.
pub const FRAME_BYTES: usize = 8 << 10;

/// The longest subpacket that lrzsz makes.
const SUBPACKET_BYTES: usize = 8 << 10;

static CRC32: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);

#[derive(Clone, Copy)]
pub struct Header {
    pub kind: u8,
    /// A position, or flags.
    pub value: u32,
    /// Whether its subpackets have a CRC of 32 bits.
    is_wide: bool,
}

fn crc(bytes: &[u8], is_wide: bool) -> Vec<u8> {
    if is_wide { CRC32.checksum(bytes).to_le_bytes().into() } else { CRC16.checksum(bytes).to_be_bytes().into() }
}

/// It escapes more than it must: no Enter or other key is left for a prompt that gets this in the receiver's place.
fn escaped(bytes: &[u8]) -> Vec<u8> {
    let escape = |&byte: &u8| match byte {
        0x01..=0x1f | 0x8a | 0x8d | 0x90 | 0x91 | 0x93 => [Some(ZDLE), Some(byte ^ 0x40)],
        _ => [None, Some(byte)],
    };
    bytes.iter().flat_map(escape).flatten().collect()
}

/// It is never in hex, since that form ends with Enter. sz uses one ZPAD up to see that the receiver speaks ZMODEM.
pub fn header(kind: u8, value: u32) -> Vec<u8> {
    let bytes = [&[kind][..], &value.to_le_bytes()].concat();
    [vec![ZPAD, ZPAD, ZDLE, ZBIN32], escaped(&bytes), escaped(&crc(&bytes, true))].concat()
}

pub fn subpacket(data: &[u8], end: u8) -> Vec<u8> {
    [escaped(data), vec![ZDLE, end], escaped(&crc(&[data, &[end]].concat(), true))].concat()
}

enum Item {
    Byte(u8),
    End(u8),
    Damaged,
}

fn read_item(port: &mut Port<'_>) -> Result<Item> {
    let mut is_escaped = false;
    loop {
        return Ok(match (is_escaped, port.byte(timers::MODEM_BYTE)?) {
            // XON and XOFF are the line's own.
            (_, Some(0x11 | 0x13 | 0x91 | 0x93)) => continue,
            (false, Some(ZDLE)) => {
                is_escaped = true;
                continue;
            }
            (false, Some(byte)) => Item::Byte(byte),
            (true, Some(end @ ZCRCE..=ZCRCW)) => Item::End(end),
            (true, Some(ZRUB0)) => Item::Byte(0x7f),
            (true, Some(ZRUB1)) => Item::Byte(0xff),
            (true, Some(byte)) if byte & 0x60 == 0x40 => Item::Byte(byte ^ 0x40),
            _ => Item::Damaged,
        });
    }
}

/// Fewer than `count` if they are damaged.
fn read_bytes(port: &mut Port<'_>, count: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() < count
        && let Item::Byte(byte) = read_item(port)?
    {
        bytes.push(byte);
    }
    Ok(bytes)
}

/// The next whole header. None after a silence of `max_wait`, or of a moment if a header was damaged.
pub fn read_header(port: &mut Port<'_>, mut max_wait: Duration) -> Result<Option<Header>> {
    let mut last = [0; 2];
    while let Some(byte) = port.byte(max_wait)? {
        let bytes = match (std::mem::take(&mut last), byte) {
            ([ZPAD, ZDLE], ZBIN) => read_bytes(port, 7)?,
            ([ZPAD, ZDLE], ZBIN32) => read_bytes(port, 9)?,
            ([ZPAD, ZDLE], ZHEX) => {
                let value = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
                read_bytes(port, 14)?.chunks(2).map_while(value).collect()
            }
            ([_, before], _) => {
                last = [before, byte];
                continue;
            }
        };
        let is_wide = byte == ZBIN32;
        match bytes.split_first_chunk() {
            Some((head @ &[kind, a, b, c, d], sum)) if crc(head, is_wide) == sum => {
                return Ok(Some(Header { kind, value: u32::from_le_bytes([a, b, c, d]), is_wide }));
            }
            _ => max_wait = port.pause(),
        }
    }
    Ok(None)
}

/// The data and the end of the next subpacket after `header`, unless it is damaged.
pub fn read_subpacket(port: &mut Port<'_>, header: Header) -> Result<Option<(Vec<u8>, u8)>> {
    let mut data = Vec::new();
    while data.len() <= SUBPACKET_BYTES {
        match read_item(port)? {
            Item::Byte(byte) => data.push(byte),
            Item::End(end) => {
                let sum = crc(&[&data[..], &[end]].concat(), header.is_wide);
                return Ok((read_bytes(port, sum.len())? == sum).then_some((data, end)));
            }
            Item::Damaged => break,
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_is_sent_has_a_key_but_nul_and_the_escape() {
        let all: Vec<u8> = (0..=u8::MAX).collect();
        let sent = all.iter().flat_map(|&byte| [header(byte, byte.into()), subpacket(&[byte], ZCRCW)].concat());
        assert_eq!(sent.filter(|&byte| byte < b' ' && byte != 0 && byte != ZDLE).count(), 0);
    }
}
