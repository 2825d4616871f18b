//! A copy of the output as it arrives, before anything is withheld from it, in which an echo is sought.

use parking_lot::Mutex;
use tokio::sync::Notify;

/// How much is kept.
const BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Capture {
    bytes: Mutex<Option<Vec<u8>>>,
    pub changed: Notify,
}

impl Capture {
    /// Starts a new copy, or ends it.
    pub fn set(&self, captures: bool) {
        *self.bytes.lock() = captures.then(Vec::new);
    }

    pub fn add(&self, more: &[u8]) {
        if let Some(bytes) = &mut *self.bytes.lock() {
            bytes.extend(&more[..more.len().min(BYTES - bytes.len())]);
            self.changed.notify_one();
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.bytes.lock().clone().unwrap_or_default()
    }
}
