//! The line as a binary protocol has it. Nothing that is sent is rewritten or echoed, and nothing that comes is shown.

use std::time::Duration;

use super::SerialLine;
use crate::model::{Code, Error, Result, Serial};

/// What may wait for the protocol. The rest is dropped, which its checksum then shows.
const WAITING_BYTES: usize = 1 << 20;

/// What has come since the line was taken.
#[derive(Default)]
pub(super) struct Taken {
    bytes: Vec<u8>,
    /// Whether the device has gone since, even if it is back.
    pub is_broken: bool,
}

impl Taken {
    pub fn add(&mut self, bytes: &[u8]) {
        self.bytes.extend(&bytes[..bytes.len().min(WAITING_BYTES - self.bytes.len())]);
    }
}

/// Dropping it gives the line back, without what is unread.
pub struct RawLine<'a>(&'a SerialLine);

impl SerialLine {
    pub fn settings(&self) -> &Serial {
        &self.settings
    }

    /// The last bytes that were shown.
    pub fn recent(&self) -> Vec<u8> {
        self.state.lock().shown.recent.clone()
    }

    /// Only whoever has the keyboard may.
    pub fn raw(&self) -> RawLine<'_> {
        self.state.lock().taken = Some(Taken::default());
        RawLine(self)
    }
}

impl RawLine<'_> {
    /// How long one byte takes.
    pub fn char_time(&self) -> Duration {
        self.0.settings.char_time()
    }

    /// Adds what has come within `max_wait` to `to`.
    pub fn read(&self, to: &mut Vec<u8>, max_wait: Duration) -> Result<()> {
        let is_idle = |taken: &Taken| taken.bytes.is_empty() && !taken.is_broken;
        let mut state = self.0.wait_while(max_wait, |state| state.taken.as_ref().is_some_and(is_idle));
        match &mut state.taken {
            Some(Taken { bytes, is_broken: false }) => {
                to.append(bytes);
                Ok(())
            }
            _ => Err(Error::new(Code::Unreachable, format!("{} went away meanwhile", self.0.settings.device))),
        }
    }

    /// Shows `bytes` after all.
    pub fn show(&self, bytes: &[u8]) {
        self.0.show(&mut self.0.state.lock(), bytes);
    }

    /// Gives the line back, and shows `bytes` and all that has come since the last read.
    pub fn give_back(&self, bytes: &[u8]) {
        let mut state = self.0.state.lock();
        let unread = state.taken.take().unwrap_or_default().bytes;
        self.0.show(&mut state, &[bytes, &unread].concat());
    }

    /// Has `bytes` sent once the device is back, or now if it is.
    pub fn send_when_back(&self, bytes: &[u8]) {
        self.0.change(|state| match state.open {
            Some(_) => state.outbox.extend(bytes),
            None => state.when_back = bytes.into(),
        });
    }
}

impl Drop for RawLine<'_> {
    fn drop(&mut self) {
        self.0.state.lock().taken = None;
    }
}
