//! XMODEM with a CRC and blocks of 1 KiB, and YMODEM, which puts a block with the file's name and size ahead of that.

use std::time::Duration;

use super::outgoing::Outgoing;
use super::port::{CAN, Port, Sink, given_up};
use crate::host::transfer::line::Halt;
use crate::model::{Result, timers};

const SOH: u8 = 0x01;
const STX: u8 = 0x02;
const EOT: u8 = 0x04;
const ACK: u8 = 0x06;
const NAK: u8 = 0x15;
pub const SUB: u8 = 0x1a;

/// Asks for the first block, with a CRC. U-Boot also has it in place of NAK.
const WANT_CRC: u8 = b'C';

const SHORT_BYTES: usize = 128;
const LONG_BYTES: usize = 1024;

pub(super) static CRC16: crc::Crc<u16> = crc::Crc::<u16>::new(&crc::CRC_16_XMODEM);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Receiver {
    /// Its file is cut to size afterwards. busybox takes any SUBs at the end for padding, so the last byte must be a NUL.
    Program,
    /// It has asked for the first block already, and is ready for the next four seconds before it says so.
    UBoot,
}

fn block(number: u8, data: &[u8], padding: u8) -> Vec<u8> {
    let (start, size) = if data.len() > SHORT_BYTES { (STX, LONG_BYTES) } else { (SOH, SHORT_BYTES) };
    let mut block = [&[start, number, !number], data].concat();
    block.resize(3 + size, padding);
    block.extend(CRC16.checksum(&block[3..]).to_be_bytes());
    block
}

/// Whether the receiver's next word is ACK. Otherwise it asks for a block. A `C` within text is no such word.
fn is_acknowledged(port: &mut Port<'_>) -> Result<bool> {
    let (mut asked, mut is_text, mut last) = (None, false, 0);
    loop {
        let Some(byte) = port.byte(if asked.is_some() { port.pause() } else { timers::MODEM_BYTE })? else {
            if asked.is_some() {
                return Ok(false);
            }
            is_text = false;
            continue;
        };
        match byte {
            ACK => return Ok(true),
            CAN if last == CAN => return Err(given_up()),
            NAK => asked = Some(NAK),
            WANT_CRC if !is_text => asked = Some(WANT_CRC),
            b'\n' => is_text = false,
            _ => (asked, is_text) = (asked.filter(|&asked| asked == NAK), !byte.is_ascii_control()),
        }
        last = byte;
    }
}

fn wait_until_asked(port: &mut Port<'_>) -> Result<()> {
    while is_acknowledged(port)? {}
    Ok(())
}

fn deliver(port: &mut Port<'_>, packet: &[u8]) -> Result<()> {
    loop {
        // An answer to an earlier packet must not count for this one.
        port.skip(Duration::ZERO)?;
        port.write(packet)?;
        if is_acknowledged(port)? {
            return Ok(());
        }
        port.retry()?;
    }
}

/// With a `name` it is YMODEM.
pub fn send(port: &mut Port<'_>, receiver: Receiver, name: Option<&str>, file: &mut Outgoing<'_>) -> Result<(), Halt> {
    let is_program = receiver == Receiver::Program;
    is_program.then(|| wait_until_asked(port)).transpose()?;
    if let Some(name) = name {
        deliver(port, &block(0, format!("{name}\0{}", file.size()).as_bytes(), 0))?;
        is_program.then(|| wait_until_asked(port)).transpose()?;
    }
    let ends_with_nul = is_program && name.is_none();
    for number in (0..=u8::MAX).cycle().skip(1) {
        let size = if file.size() - port.done >= LONG_BYTES as u64 { LONG_BYTES } else { SHORT_BYTES };
        let data = file.next(port.line, size)?;
        if !data.is_empty() || ends_with_nul {
            deliver(port, &block(number, &data, if ends_with_nul { 0 } else { SUB }))?;
        }
        port.advance(data.len());
        if data.len() < size {
            break;
        }
    }
    let mut end = || {
        deliver(port, &[EOT])?;
        name.map_or(Ok(()), |_| wait_until_asked(port).and_then(|()| deliver(port, &block(0, &[], 0))))
    };
    // lrzsz empties its tty as it leaves, and its last ACK may be in there.
    Ok(end().or_else(|error| if port.has_ended() { Ok(()) } else { Err(error) })?)
}

enum Packet {
    Block(u8, Vec<u8>),
    End,
    Damaged,
    None,
}

fn read_packet(port: &mut Port<'_>, max_wait: Duration) -> Result<Packet> {
    let size = match port.byte(max_wait)? {
        None => return Ok(Packet::None),
        Some(SOH) => SHORT_BYTES,
        Some(STX) => LONG_BYTES,
        // Within the rest of a damaged block, more would follow.
        Some(EOT) if port.byte(port.pause())?.is_none() => return Ok(Packet::End),
        Some(_) => return Ok(Packet::Damaged),
    };
    let mut bytes = Vec::with_capacity(size + 4);
    while bytes.len() < size + 4 {
        let Some(byte) = port.byte(timers::MODEM_BYTE)? else { return Ok(Packet::Damaged) };
        bytes.push(byte);
    }
    let is_whole = bytes[0] == !bytes[1] && CRC16.checksum(&bytes[2..]) == 0;
    Ok(if is_whole { Packet::Block(bytes[0], bytes[2..2 + size].into()) } else { Packet::Damaged })
}

/// Says `word`, and gives the data of the block `number`, or None at the end of the file.
fn fetch(port: &mut Port<'_>, word: u8, number: u8) -> Result<Option<Vec<u8>>> {
    let again = if word == ACK { NAK } else { word };
    let (mut word, mut is_repeated) = (Some(word), false);
    loop {
        word.iter().try_for_each(|&word| port.write(&[word]))?;
        let packet = read_packet(port, if is_repeated { timers::MODEM_BYTE } else { timers::MODEM_ANSWER })?;
        let was_repeated = std::mem::take(&mut is_repeated);
        word = match packet {
            Packet::Block(found, data) if found == number => return Ok(Some(data)),
            // The sender may have our ACK by now, and would count a second for its next block.
            Packet::Block(found, _) if found == number.wrapping_sub(1) => {
                is_repeated = true;
                None
            }
            Packet::Block(..) => return Err(given_up()),
            Packet::End => return Ok(None),
            Packet::None => Some(if was_repeated { ACK } else { again }),
            Packet::Damaged => port.skip(port.pause()).map(|()| Some(again))?,
        };
        port.retry()?;
    }
}

pub fn receive(port: &mut Port<'_>, has_header: bool, sink: Sink<'_>) -> Result<(), Halt> {
    if has_header {
        fetch(port, WANT_CRC, 0)?;
        port.write(&[ACK])?;
    }
    let (mut word, mut number) = (WANT_CRC, 1);
    while let Some(data) = fetch(port, word, number)? {
        sink(port.line, &data)?;
        port.advance(data.len());
        (word, number) = (ACK, number.wrapping_add(1));
    }
    let mut end = || {
        port.write(&[ACK])?;
        while has_header && fetch(port, WANT_CRC, 0)?.is_none() {
            port.retry()?;
            port.write(&[ACK])?;
        }
        if has_header { port.write(&[ACK]) } else { Ok(()) }
    };
    Ok(end().or_else(|error| if port.has_ended() { Ok(()) } else { Err(error) })?)
}
