//! Loads a file into U-Boot's memory with `loady` or `loadx`, and has its `crc32` check that.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use regex::Regex;
use sha2::{Digest, Sha256};

use super::outgoing::Outgoing;
use super::port::{Cancel, Port};
use super::xmodem::{self, Receiver, SUB};
use crate::host::transfer::line::{Halt, Line};
use crate::link::serial::SerialLine;
use crate::model::{Code, Error, FileCall, FileDone, FileOp, Modem, Result, size_in_words, timers, visible};
use crate::store::Contents;

/// Starts each of the lines that U-Boot prints when a transfer has ended.
const ENDING: &[u8] = b"## ";

/// The most that fills the last block.
const PADDING_BYTES: u64 = 127;

/// How often its output is looked at, outside the transfer.
const LOOK: Duration = Duration::from_millis(10);

/// The line that has U-Boot take `size` bytes for `call`.
pub fn command(call: &FileCall, modem: Modem, size: u64) -> Result<String> {
    let (address, unsupported) = (&call.path, |why: &str| Err(Error::new(Code::Unsupported, why)));
    match modem {
        _ if !matches!(call.op, FileOp::Put { .. }) => unsupported("U-Boot can't send a file; run md to read memory"),
        Modem::Zmodem => unsupported("U-Boot has no zmodem; give protocol: ymodem"),
        _ if call.sudo => Err(Error::bad_argument("U-Boot has no sudo; leave that out")),
        _ if find(r"^((?:0[xX])?[0-9a-fA-F]{1,16}|\$[a-zA-Z_0-9]+|\$\{[a-zA-Z_0-9]+\})$", address).is_none() => {
            Err(Error::bad_argument("at U-Boot's prompt, path is the load address, such as 0x40200000 or $loadaddr"))
        }
        _ if size == 0 => Err(Error::bad_argument("the file is empty, so there is nothing to load")),
        // A load that is stopped leaves filesize as it was, and crc32 must then read no memory, which may not be there.
        Modem::Xmodem => Ok(format!("setenv filesize 0; loadx {address}; crc32 {address} $filesize")),
        Modem::Ymodem => Ok(format!("setenv filesize 0; loady {address}; crc32 {address} $filesize")),
    }
}

/// The first group of `pattern` in `text`.
fn find<'a>(pattern: &str, text: &'a str) -> Option<&'a str> {
    Some(Regex::new(pattern).ok()?.captures(text)?.get(1)?.as_str())
}

fn recent(serial: &SerialLine) -> String {
    String::from_utf8_lossy(&serial.recent()).into()
}

/// Waits until `look` finds something.
fn wait_for<T>(max_wait: Duration, mut look: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    for _ in 0..max_wait.as_millis() / LOOK.as_millis() {
        if let Some(found) = look()? {
            return Ok(found);
        }
        std::thread::sleep(LOOK);
    }
    Err(Error::new(Code::Unreachable, "U-Boot has stopped answering; see screen"))
}

/// The address, once U-Boot asks for the first block.
fn wait_until_ready(line: &Line, serial: &SerialLine) -> Result<String> {
    wait_for(timers::TRANSFER_SILENCE, || {
        if let Some(error) = line.signals.ended.lock().as_ref() {
            line.signals.has_left.store(true, Ordering::Release);
            let (why, output) =
                ("U-Boot didn't start the transfer; see whether help lists that command", error.parts().1);
            return Err(Error::new(Code::Unsupported, format!("{why}\n{output}")));
        }
        line.check_far_side()?;
        let ready = r"## Ready for binary \(.modem\) download to (0x[0-9A-Fa-f]+) [^\n]*\s+C+$";
        Ok(find(ready, &recent(serial)).map(String::from))
    })
}

/// What it says of `size` bytes with the checksum `crc`, as a note.
fn verdict(said: &str, size: u64, mut crc: flate2::Crc) -> Result<String> {
    let said = said.rsplit("## Ready").next().unwrap_or_default();
    let number = |pattern| u64::from_str_radix(find(pattern, said)?, 16).ok();
    let failed = |why: String| Err(Error::new(Code::Failed, why));
    let padding = match number(r"## Total Size *= 0x([0-9a-fA-F]+)") {
        None => return failed(format!("U-Boot doesn't say that it has the file\n{}", visible(said.trim()))),
        Some(total) if total < size => {
            return failed(format!(
                "U-Boot has kept only {total} of {size} bytes; by xmodem it takes some 0x1A for padding, so use ymodem"
            ));
        }
        Some(total) if total > size + PADDING_BYTES => {
            return failed(format!("U-Boot has taken {total} bytes, and the file has {size}"));
        }
        Some(total) if total > size => {
            crc.update(&vec![SUB; (total - size) as usize]);
            format!(", and filesize also counts {} of padding (0x1A) after it", size_in_words(total - size))
        }
        Some(_) => String::new(),
    };
    let crc = crc.sum();
    match number(r"==> ([0-9a-fA-F]{8})") {
        Some(found) if found == u64::from(crc) => Ok(format!("checked by crc32 ({crc:08x}){padding}")),
        Some(found) => {
            failed(format!("its memory has the crc32 {found:08x}, and the file {crc:08x}; is that free RAM?"))
        }
        None => Ok(format!("checked only block by block, since U-Boot gave no crc32{padding}")),
    }
}

/// The line of [`command`] has been entered.
pub fn load(line: &mut Line, local: &Path, modem: Modem) -> Result<FileDone, Halt> {
    let host = Arc::clone(&line.host);
    let serial = super::serial_line(&host, modem)?;
    line.signals.facts.lock().1.local = Some(local.display().to_string());
    let address = wait_until_ready(line, serial)?;
    line.begin()?;
    line.signals.facts.lock().0 = Some(address.clone());
    let (mut sha256, mut crc) = (Sha256::new(), flate2::Crc::new());
    let mut hash = |bytes: &[u8]| {
        sha256.update(bytes);
        crc.update(bytes);
    };
    let file = Outgoing::open(line, local, &mut hash);
    let size = file.as_ref().map_or(0, Outgoing::size);
    let mut port = Port::new(line, serial.raw(), ENDING, size, false);
    let name = (modem == Modem::Ymodem).then_some("file");
    let sent = file.and_then(|mut file| xmodem::send(&mut port, Receiver::UBoot, name, &mut file));
    let ended = port.wait_for_ending(Cancel::after(&sent));
    port.give_back();
    let has_prompt = || line.host.link.trouble().map_or(Ok(line.signals.ended.lock().as_ref().map(drop)), Err);
    let ended = ended.and_then(|()| wait_for(timers::TRANSFER_SILENCE, has_prompt));
    line.signals.has_left.store(ended.is_ok(), Ordering::Release);
    // A Ctrl-C would only stop the boot of a board that has been reset.
    let has_sent = line.signals.is_owed.swap(false, Ordering::AcqRel);
    let checked = sent.and_then(|()| Ok(ended.and_then(|()| verdict(&recent(serial), size, crc))?));
    let checked = checked.map_err(|halt| match halt {
        Halt::Failed(error) if has_sent => {
            let (why, rest) = error.message.split_at(error.message.find('\n').unwrap_or(error.message.len()));
            Error { message: format!("{why}. The memory at {address} may have a part of the file{rest}"), ..error }
                .into()
        }
        halt => halt,
    })?;
    line.signals.facts.lock().1.after = Some(Contents { size, sha256: Some(format!("{:x}", sha256.finalize())) });
    Ok(FileDone { notes: vec![format!("loaded {size} bytes at {address}, {checked}")], ..FileDone::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_u_boot_has_said_of_this_transfer_counts() {
        let earlier = "## Total Size = 0x00000010 = 16 Bytes\ncrc32 for 0 ... f ==> 00000000\n## Ready\n";
        let judge =
            |said: &str| verdict(&format!("{earlier}{said}"), 16, flate2::Crc::new()).map_err(|error| error.message);
        assert!(judge("## Binary (ymodem) download aborted").unwrap_err().contains("doesn't say"));
        assert!(judge("## Total Size = 0x10\n==> 000000ab").unwrap_err().contains("000000ab"));
        assert!(judge("## Total Size = 0x10\nUnknown command 'crc32'").unwrap().contains("only block by block"));
    }
}
