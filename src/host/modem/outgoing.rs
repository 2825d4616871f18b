//! A file that is sent, of which no secret leaves unasked.

use std::collections::VecDeque;
use std::path::Path;

use crate::host::transfer::line::{Halt, Line};
use crate::host::transfer::local::Source;
use crate::host::transfer::secrets::Screening;

/// So much is read at a time.
const PIECE_BYTES: usize = 32 << 10;

pub struct Outgoing<'a> {
    source: Source,
    screening: Screening,
    ahead: VecDeque<u8>,
    /// It is given each byte once.
    hash: &'a mut dyn FnMut(&[u8]),
}

impl<'a> Outgoing<'a> {
    /// It looks through the whole file first, so that the person isn't asked at the end of an hour's transfer.
    pub fn open(line: &mut Line, path: &Path, hash: &'a mut dyn FnMut(&[u8])) -> Result<Self, Halt> {
        let (mut source, mut screening) = (Source::open(path, line.host.home.as_ref())?, Screening::new(line)?);
        while let bytes = source.next(PIECE_BYTES)?
            && !bytes.is_empty()
        {
            line.check_leave()?;
            screening.check(line, &bytes)?;
        }
        let (source, screening) = (Source::open(path, line.host.home.as_ref())?, Screening::new(line)?);
        Ok(Self { source, screening, ahead: VecDeque::new(), hash })
    }

    pub fn size(&self) -> u64 {
        self.source.size()
    }

    /// The next `count` bytes, or fewer at the end.
    pub(super) fn next(&mut self, line: &mut Line, count: usize) -> Result<Vec<u8>, Halt> {
        while self.ahead.len() < count {
            let bytes = self.source.next(PIECE_BYTES)?;
            if bytes.is_empty() {
                break;
            }
            self.screening.check(line, &bytes)?;
            (self.hash)(&bytes);
            self.ahead.extend(bytes);
        }
        Ok(self.ahead.drain(..count.min(self.ahead.len())).collect())
    }
}
