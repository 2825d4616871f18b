//! Takes what a terminal of the session's would show to its recording, through a thread that a slow disk may hold up.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use crate::host::output::orders::Orders;
use crate::model::Size;
use crate::store::Cast;
use crate::term::CANCEL;

/// Output that may wait for the disk, and what each piece of it costs besides.
const WAITING_BYTES: usize = 8 << 20;
const PIECE_BYTES: usize = 64;

/// How many events are written at once.
const BATCH: usize = 64;

pub enum CastEvent {
    Output(Vec<u8>),
    Resize(Size),
    Marker(String),
    End,
}

pub type CastQueue = Receiver<(Duration, CastEvent)>;

pub struct Recorder {
    start: Instant,
    sender: Sender<(Duration, CastEvent)>,
    waiting: AtomicUsize,
    /// Whether output is being left out, until the disk has caught up.
    skipping: AtomicBool,
}

impl Recorder {
    pub fn new() -> (Self, CastQueue) {
        let (sender, cast_queue) = channel();
        (
            Self { start: Instant::now(), sender, waiting: AtomicUsize::new(0), skipping: AtomicBool::new(false) },
            cast_queue,
        )
    }

    pub fn add(&self, event: CastEvent) {
        let _ = self.sender.send((self.start.elapsed(), event));
    }

    pub fn output(&self, bytes: &[u8]) {
        let (waiting, was_skipping) = (self.waiting.load(Ordering::Acquire), self.skipping.load(Ordering::Acquire));
        let skips = waiting > if was_skipping { 0 } else { WAITING_BYTES };
        self.skipping.store(skips, Ordering::Release);
        if skips && !was_skipping {
            self.add(CastEvent::Marker("output is left out here, since the disk was too slow".into()));
        } else if !skips && !bytes.is_empty() {
            let bytes = [if was_skipping { CANCEL.as_bytes() } else { b"" }, bytes].concat();
            self.waiting.fetch_add(bytes.len() + PIECE_BYTES, Ordering::AcqRel);
            self.add(CastEvent::Output(bytes));
        }
    }
}

/// Writes `cast_queue` until the session ends or the recording must stop. It is a thread's whole job.
pub fn write(recorder: &Recorder, orders: &Orders, cast_queue: CastQueue, mut cast: Cast, size: Size) {
    let (mut now, mut ended) = (Duration::ZERO, false);
    cast.begin(size);
    loop {
        if let Err(cause) = cast.flush() {
            return orders.notice(format!("pairtty: the recording has stopped: {cause}"));
        } else if ended {
            return;
        }
        for (time, event) in cast_queue.recv().into_iter().chain(cast_queue.try_iter().take(BATCH)) {
            // Several threads add to it.
            now = now.max(time);
            match event {
                CastEvent::Output(bytes) => {
                    cast.output(now, &bytes);
                    recorder.waiting.fetch_sub(bytes.len() + PIECE_BYTES, Ordering::AcqRel);
                }
                CastEvent::Resize(size) => cast.resize(now, size),
                CastEvent::Marker(label) => cast.marker(now, &label),
                CastEvent::End => ended = true,
            }
        }
    }
}
