//! A session's hold on the person's terminal, and the one teardown that ends it.

use std::io;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::events::Input;
use crate::sys::tty::{self, Raw};

/// How long a terminal that takes no output may delay our exit after a signal.
const HURRY: Duration = Duration::from_millis(150);

/// While this lives, stdin is read and, if it is a terminal, is in raw mode.
pub struct Hold {
    raw: Option<Raw>,
    input: Arc<Input>,
}

impl Hold {
    pub fn take(is_terminal: bool, input: Arc<Input>) -> io::Result<Self> {
        let raw = is_terminal.then(Raw::enter).transpose()?;
        input.set_open(true);
        Ok(Self { raw, input })
    }

    /// Sets raw mode again, if the terminal is ours.
    pub fn renew(&self) {
        if let Some(raw) = self.raw.as_ref().filter(|_| tty::in_foreground()) {
            let _ = raw.renew();
        }
    }

    /// Writes `undo`, which turns off the modes that the program left on, and gives the terminal back.
    pub fn release(self, undo: String, hurry: bool) {
        let (done, written) = mpsc::channel();
        if !undo.is_empty() && std::thread::Builder::new().spawn(move || done.send(tty::write(undo.as_bytes()))).is_ok()
        {
            let _ = written.recv_timeout(if hurry { HURRY } else { Duration::MAX });
        }
    }
}

impl Drop for Hold {
    /// Reading stops first; `raw` then restores the tty's settings as it is dropped.
    fn drop(&mut self) {
        self.input.set_open(false);
    }
}
