//! Takes what a terminal of the session's would show to its recording, through a thread that a slow disk may hold up.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use crate::host::output::orders::Orders;
use crate::model::Size;
use crate::store::Cast;
use crate::term::{CANCEL, Masker, RecordingMasker};

/// Output that may wait for the disk, and what each piece of it costs besides.
const WAITING_BYTES: usize = 8 << 20;
const PIECE_BYTES: usize = 64;

/// With so much output waiting, the lines before it are searched without being drawn.
const FLOOD_BYTES: usize = 64 << 10;

/// How many events are written at once.
const BATCH: usize = 64;

/// How long, and for how many events, output is held back for its line to end. It is lost if the host is killed meanwhile.
const HELD: Duration = Duration::from_secs(10);
const HELD_EVENTS: usize = 4096;

/// Nobody reads a screen that stands for less than this.
const FRAME: Duration = Duration::from_millis(10);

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

fn add(cast: &mut Cast, time: Duration, event: &CastEvent) {
    match event {
        CastEvent::Output(bytes) => cast.output(time, bytes),
        CastEvent::Resize(size) => cast.resize(time, *size),
        CastEvent::Marker(label) => cast.marker(time, label),
        CastEvent::End => {}
    }
}

/// The events that wait for their output to be masked.
struct Held {
    masking: RecordingMasker,
    /// Each with its time and the place in the output at which it ends. None is output.
    events: VecDeque<(Duration, usize, Option<CastEvent>)>,
    /// The time of the first output that hasn't been searched.
    unsearched: Option<Duration>,
}

impl Held {
    fn add(&mut self, time: Duration, event: CastEvent, flood: bool) {
        // Each screen that a viewer could read is searched, however late the disk has made us.
        if self.unsearched.is_some_and(|since| time > since + FRAME) || matches!(event, CastEvent::Resize(_)) {
            self.search(false);
        }
        match &event {
            CastEvent::Output(bytes) => {
                self.masking.feed(bytes, flood);
                self.unsearched.get_or_insert(time);
            }
            CastEvent::Resize(size) => self.masking.resize(*size),
            CastEvent::Marker(_) | CastEvent::End => {}
        }
        let other = Some(event).filter(|event| !matches!(event, CastEvent::Output(_)));
        self.events.push_back((time, self.masking.end(), other));
    }

    fn search(&mut self, all: bool) {
        if self.unsearched.take().is_some() || all {
            self.masking.search(all);
        }
    }

    /// When the oldest is written, though its line hasn't ended.
    fn due(&self) -> Option<Duration> {
        self.events.front().map(|&(time, ..)| time + HELD)
    }

    /// Gives `cast` what is ready, or `all`.
    fn write(&mut self, cast: &mut Cast, all: bool) {
        self.search(all || self.events.len() > HELD_EVENTS);
        let ready = self.masking.ready();
        let whole = self.events.iter().take_while(|&&(_, end, _)| end <= ready).count();
        // The next may be ready in part.
        let texts = self.masking.take(self.events.iter().take(whole + 1).map(|&(_, end, _)| end.min(ready)));
        for (at, (text, (time, _, other))) in texts.into_iter().zip(&self.events).enumerate() {
            cast.output(*time, text.as_bytes());
            other.iter().filter(|_| at < whole).for_each(|event| add(cast, *time, event));
        }
        self.events.drain(..whole);
    }
}

/// Writes `cast_queue` until the session ends or the recording must stop. It is a thread's whole job.
pub fn write(
    recorder: &Recorder,
    orders: &Orders,
    cast_queue: CastQueue,
    mut cast: Cast,
    size: Size,
    masker: Option<Masker>,
) {
    let (mut now, mut ended) = (Duration::ZERO, false);
    let mut held = masker.map(|masker| Held {
        masking: RecordingMasker::new(masker, size),
        events: VecDeque::new(),
        unsearched: None,
    });
    cast.begin(size, recorder.start.elapsed());
    loop {
        if let Err(cause) = cast.flush() {
            return orders.notice(format!("pairtty: the recording has stopped: {cause}"));
        } else if ended {
            return;
        }
        let due = held.as_ref().and_then(Held::due);
        let first =
            cast_queue.recv_timeout(due.map_or(Duration::MAX, |due| due.saturating_sub(recorder.start.elapsed())));
        let is_due = first.is_err();
        for (time, event) in first.into_iter().chain(cast_queue.try_iter().take(BATCH)) {
            // Several threads add to it.
            now = now.max(time);
            ended |= matches!(event, CastEvent::End);
            if let CastEvent::Output(bytes) = &event {
                recorder.waiting.fetch_sub(bytes.len() + PIECE_BYTES, Ordering::AcqRel);
            }
            match &mut held {
                Some(held) => held.add(now, event, recorder.waiting.load(Ordering::Acquire) > FLOOD_BYTES),
                None => add(&mut cast, now, &event),
            }
        }
        if let Some(held) = &mut held {
            held.write(&mut cast, ended || is_due || due.is_some_and(|due| due <= now));
        }
    }
}
