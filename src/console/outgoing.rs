//! What goes to the host. The person's keys are read even while the host takes none, so that they can still leave.

use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use super::events::spawn;
use crate::sys::socket::{self, LocalStream};
use crate::wire::frames::{self, Frame, ToHost};

/// How much may wait for the host. Beyond it the terminal is no longer read.
const QUEUED_BYTES: usize = 16 << 20;

/// Keys are written without the queue while so few writes, of so few bytes each, are unanswered. The socket holds those.
const DIRECT_WRITES: usize = 24;
const DIRECT_BYTES: usize = 128;

#[derive(Default)]
struct Queue {
    frames: VecDeque<Frame<ToHost>>,
    /// The size of the keys in it and in the write that is under way, and how many frames those are.
    bytes: usize,
    count: usize,
    /// How many times keys have been sent since the last ping, and written directly since the last answer.
    since_ping: usize,
    unanswered: usize,
    is_closed: bool,
}

pub struct Outgoing {
    line: LocalStream,
    queue: Mutex<Queue>,
    changed: Condvar,
}

impl Outgoing {
    pub fn start(line: LocalStream) -> io::Result<Arc<Self>> {
        let outgoing = Arc::new(Self { line, queue: Mutex::default(), changed: Condvar::new() });
        let writer = Arc::clone(&outgoing);
        spawn("outgoing", move || writer.write()).map(|()| outgoing)
    }

    fn wait_while(&self, waits: impl Fn(&Queue) -> bool) -> MutexGuard<'_, Queue> {
        let mut queue = self.queue.lock();
        self.changed.wait_while(&mut queue, |queue| waits(queue) && !queue.is_closed);
        queue
    }

    fn push(&self, queue: &mut Queue, frame: Frame<ToHost>) {
        queue.bytes += if let Frame::Bytes(bytes) = &frame { bytes.len() } else { 0 };
        queue.count += 1;
        queue.frames.push_back(frame);
        self.changed.notify_all();
    }

    pub fn send(&self, frame: Frame<ToHost>) {
        self.push(&mut self.queue.lock(), frame);
    }

    /// Says whether they are the first since the last ping. What isn't `typed` comes from a pipe, and can wait there.
    pub fn send_keys(&self, bytes: &[u8], typed: bool) -> io::Result<bool> {
        let mut queue = self.wait_while(|queue| queue.bytes > if typed { QUEUED_BYTES } else { 0 });
        if queue.is_closed {
            return Err(io::ErrorKind::BrokenPipe.into());
        } else if queue.count == 0 && queue.unanswered < DIRECT_WRITES && bytes.len() <= DIRECT_BYTES {
            queue.unanswered += 1;
            frames::write_bytes(&self.line, bytes)?;
        } else {
            queue.unanswered = DIRECT_WRITES;
            self.push(&mut queue, Frame::Bytes(bytes.into()));
        }
        queue.since_ping += 1;
        Ok(queue.since_ping == 1)
    }

    pub fn ping(&self) {
        let mut queue = self.queue.lock();
        queue.since_ping = 0;
        self.push(&mut queue, Frame::Message(ToHost::Ping));
    }

    pub fn note_pong(&self) {
        let mut queue = self.queue.lock();
        if queue.count == 0 && socket::has_room(&self.line) {
            queue.unanswered = 0;
        }
    }

    pub fn close(&self) {
        self.queue.lock().is_closed = true;
        self.changed.notify_all();
    }

    /// A thread's whole job.
    fn write(&self) {
        loop {
            let Some(frame) = self.wait_while(|queue| queue.frames.is_empty()).frames.pop_front() else { return };
            let (written, size) = match &frame {
                Frame::Bytes(bytes) => (frames::write_bytes(&self.line, bytes), bytes.len()),
                Frame::Message(message) => (frames::write_message(&self.line, message), 0),
            };
            if written.is_err() {
                return self.close();
            }
            let mut queue = self.queue.lock();
            (queue.bytes, queue.count) = (queue.bytes - size, queue.count - 1);
            self.changed.notify_all();
        }
    }
}
