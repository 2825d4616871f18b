//! Takes a transfer's bytes out of the output, before anything else has seen them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::shell::files::echo::EchoFilter;
use crate::shell::files::frames::FrameReader;

/// More than any protocol asks for at once. What comes beyond it is dropped, which its checksum then shows.
const INBOX_BYTES: usize = 32 << 20;

/// What has arrived for one transfer.
#[derive(Default)]
pub struct Inbox {
    bytes: Mutex<Vec<u8>>,
    arrived: Condvar,
}

impl Inbox {
    fn add(&self, parts: &[&[u8]]) {
        let mut bytes = self.bytes.lock();
        if bytes.len() < INBOX_BYTES {
            parts.iter().for_each(|part| bytes.extend(*part));
        }
    }

    /// Moves all that has arrived to `to`, and says whether anything did within `max_wait`.
    pub fn take(&self, to: &mut Vec<u8>, max_wait: Duration) -> bool {
        let mut bytes = self.bytes.lock();
        self.arrived.wait_while_for(&mut bytes, |bytes| bytes.is_empty(), max_wait);
        let has_any = !bytes.is_empty();
        to.append(&mut bytes);
        has_any
    }
}

#[derive(Default)]
struct State {
    /// Each with the name that its frames have.
    inboxes: Vec<(String, Weak<Inbox>)>,
    frames: FrameReader,
    echo: EchoFilter,
    newlines: u64,
}

#[derive(Default)]
pub struct Tap {
    /// Spares the pump the lock. It stays on, since a frame may come long after its transfer was given up.
    is_on: AtomicBool,
    state: Mutex<State>,
}

impl Tap {
    /// The inbox that gets the frames with `name`, one a line, for as long as it is kept.
    pub fn frames_of(&self, name: &str) -> Arc<Inbox> {
        let (inbox, mut state) = (Arc::default(), self.state.lock());
        state.inboxes.retain(|(_, inbox)| inbox.strong_count() > 0);
        state.inboxes.push((format!("{name};"), Arc::downgrade(&inbox)));
        self.is_on.store(true, Ordering::Release);
        inbox
    }

    /// Takes the echo of `sent` out of the output from now on, or none.
    pub fn expect_no_echo_of(&self, sent: Option<Arc<[u8]>>) {
        self.state.lock().echo.expect(sent);
    }

    /// How much of that there has been, and how many lines of other output have ended meanwhile.
    pub fn echoes(&self) -> (u64, u64) {
        let state = self.state.lock();
        (state.echo.echoes, state.newlines)
    }

    /// The pump's side: what to pass on in place of `bytes`, unless that is just `bytes`.
    pub fn divert(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        if !self.is_on.load(Ordering::Acquire) {
            return None;
        }
        let State { inboxes, frames, echo, newlines } = &mut *self.state.lock();
        if frames.ignores(bytes) && echo.is_idle() {
            return None;
        }
        let listening = inboxes.iter().filter_map(|(name, inbox)| Some((name.as_bytes(), inbox.upgrade()?)));
        let (listening, mut rest): (Vec<_>, _) = (listening.collect(), Vec::new());
        frames.feed(bytes, &mut rest, |frame| {
            for (name, inbox) in &listening {
                frame.strip_prefix(*name).inspect(|text| inbox.add(&[text, b"\n"]));
            }
        });
        if listening.is_empty() {
            frames.give_up(&mut rest);
        }
        listening.iter().for_each(|(_, inbox)| _ = inbox.arrived.notify_all());
        *newlines += memchr::memchr_iter(b'\n', &rest).count() as u64;
        Some(echo.feed(&rest))
    }
}
