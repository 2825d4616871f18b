//! `pairtty mask`.

use std::io::{BufRead, BufReader, ErrorKind, Write};

use clap::Command;

use crate::config::{self, Settings};
use crate::model::limits::LINE_BYTES;
use crate::model::{Error, Result};
use crate::term::{AROUND_BYTES, Context, MaskRules};

pub const NAME: &str = "mask";

pub fn command() -> Command {
    Command::new(NAME).about("Copy standard input to standard output with its secrets masked, as a session would")
}

pub fn run(settings: &Settings) -> Result<()> {
    let masker = MaskRules::of(settings.session.mask, config::rules(&settings.home)?.masks).masker();
    let (mut input, mut output) = (BufReader::with_capacity(64 << 10, std::io::stdin()), std::io::stdout().lock());
    let (mut context, mut pending) = (Context::default(), Vec::new());
    loop {
        let read = input.fill_buf().map_err(|error| Error::failed("read standard input", error))?;
        let (size, last_line) = (read.len(), memchr::memrchr(b'\n', read));
        pending.extend(read);
        input.consume(size);
        let mut rest = pending.split_off(match last_line {
            Some(end) => pending.len() - size + end + 1,
            None if size == 0 || pending.len() > LINE_BYTES + 2 * AROUND_BYTES => pending.len(),
            None => continue,
        });
        // A line too long to keep is cut as a transcript's is. Its last character may not be whole yet.
        let is_cut = last_line.is_none() && size > 0;
        if is_cut {
            rest = pending.split_off(pending.iter().rposition(|byte| byte & 0xc0 != 0x80).unwrap_or(pending.len()));
        }
        let text = String::from_utf8_lossy(&pending);
        let end = if is_cut { masker.cut(&text, LINE_BYTES) } else { text.len() };
        match output.write_all(masker.lines(&text[..end], &mut context).as_bytes()).and_then(|()| output.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => return Err(Error::failed("print", error)),
            written if written.is_err() || size == 0 => return Ok(()),
            _ => pending = [text[end..].as_bytes(), &rest].concat(),
        }
    }
}
