//! The queue from the pump to the thread that draws.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::activity::Keys;
use super::patience;
use crate::model::{Error, Size, Stroke, Who};
use crate::term::{SLICE_BYTES, join_strokes};

/// Output that may wait to be drawn.
const QUEUE_BYTES: usize = 512 << 10;

/// Other events that may wait. Only a terminal that has run amok could send more.
const QUEUE_EVENTS: usize = 1024;

/// With so many events waiting, keys wake the drawing thread though no output has.
const LAZY_EVENTS: usize = 64;

/// How long a call waits for what has been passed on to be drawn.
const CATCH_UP: Duration = Duration::from_millis(100);

/// After a slice of this size, a flood is likely.
pub const FLOOD_BYTES: usize = 1 << 10;

/// How long output may wait for more while more is expected, which saves a wake-up for each read.
const DOZE: Duration = Duration::from_millis(2);

/// Something that the emulator must learn, in its place in the output.
#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    Output(Vec<u8>),
    Typed(Vec<u8>),
    Keys(Box<Keys>),
    Resize(Size),
    /// The row, and the terminal that says so.
    CursorReport(u32, u64),
    /// Others have written to the person's terminal.
    Displaced,
    /// The screen has been painted from its keeper's.
    Repainted,
    Looked(Instant, Option<Error>),
    Private(bool),
    /// A line of our own for the transcript.
    Note(String),
    /// So many bytes of output were left out, which had these marks.
    Gap {
        bytes: u64,
        marks: Vec<u8>,
        full_screen: bool,
    },
}

impl Event {
    /// How many bytes of output it stands for, if it is output.
    pub fn output_bytes(&self) -> Option<u64> {
        match self {
            Self::Output(bytes) => Some(bytes.len() as u64),
            Self::Gap { bytes, .. } => Some(*bytes),
            _ => None,
        }
    }
}

/// What the drawing thread is doing, and so what wakes it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Rest {
    #[default]
    Awake,
    /// It wakes by itself soon. Plain output waits for that.
    Dozing,
    Asleep,
}

#[derive(Default)]
struct Queue {
    events: VecDeque<Event>,
    bytes: usize,
    /// A gap that is still growing: output is dropped until the emulator has caught up.
    gap: Option<Event>,
    /// Counts what was pushed, and what of that has been drawn.
    pushed: u64,
    drawn: u64,
    rest: Rest,
    /// Whether anyone waits for the drawing thread.
    awaited: bool,
    closed: bool,
}

impl Queue {
    /// Keys are never dropped, since an agent gets no turn until each press has been followed. In a full queue they join
    /// the last ones. That is earlier than their place in the output, which makes them look typed ahead.
    fn add_keys(&mut self, keys: Keys) {
        let waiting = self.events.len();
        let searched = if waiting < QUEUE_EVENTS { 0 } else { waiting };
        let last = self
            .events
            .iter_mut()
            .rev()
            .take(searched)
            .find_map(|event| if let Event::Keys(last) = event { Some(last) } else { None });
        // Keys of another party keep their own event for as long as the bound allows.
        match last.filter(|last| last.by == keys.by || waiting >= 2 * QUEUE_EVENTS) {
            Some(last) => {
                let by = if last.by == Who::Person { Who::Person } else { keys.by };
                let strokes = join_strokes(std::mem::take(&mut last.strokes), keys.strokes);
                **last = Keys { by, strokes, ..keys };
            }
            None => self.events.push_back(Event::Keys(keys.into())),
        }
    }
}

/// The queue.
#[derive(Default)]
pub struct Feed {
    /// How long a full queue may hold the pump up before output is left out of the transcript.
    pub patience: Duration,
    queue: Mutex<Queue>,
    filled: Condvar,
    drained: Condvar,
    drawn: watch::Sender<u64>,
    /// The bytes of output that it has been given.
    given: AtomicU64,
}

impl Feed {
    pub fn new(patience: Duration) -> Self {
        Self { patience, ..Self::default() }
    }

    /// Queues output, waiting for room while its patience lasts. `marks` are those that end in it, and
    /// `full_screen` is the state after it.
    pub fn output(&self, bytes: &[u8], marks: &[u8], full_screen: bool) {
        self.given.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        let full = |queue: &mut Queue| {
            let full = queue.gap.is_none() && queue.bytes >= QUEUE_BYTES;
            queue.awaited |= full;
            full
        };
        let mut queue = self.queue.lock();
        let gave_up = patience::wait_while(&self.drained, &mut queue, self.patience, full);
        if gave_up || queue.gap.is_some() {
            let (before, mut kept) = match queue.gap.take() {
                Some(Event::Gap { bytes, marks, .. }) => (bytes, marks),
                _ => (0, Vec::new()),
            };
            kept.extend(marks.iter().take(SLICE_BYTES.saturating_sub(kept.len())));
            queue.gap = Some(Event::Gap { bytes: before + bytes.len() as u64, marks: kept, full_screen });
        } else {
            queue.bytes += bytes.len();
            match queue.events.back_mut() {
                Some(Event::Output(last)) if last.len() + bytes.len() <= SLICE_BYTES => last.extend(bytes),
                _ => queue.events.extend(bytes.chunks(SLICE_BYTES).map(|slice| Event::Output(slice.into()))),
            }
        }
        queue.pushed += 1;
        let may_wait = marks.is_empty() && queue.bytes < QUEUE_BYTES / 2;
        self.wake(queue, if may_wait { Rest::Asleep } else { Rest::Dozing });
    }

    /// Whether there is more output than the `drawn` bytes. The screen is then out of date, and the terminal isn't quiet
    /// however long ago the screen changed.
    pub fn is_ahead_of(&self, drawn: u64) -> bool {
        self.given.load(Ordering::Relaxed) > drawn
    }

    /// Queues input that is about to be written, with its `keys` if it is anyone's own. It is looked at
    /// when output follows or an agent asks, which keeps a wake-up out of the echo's way.
    pub fn typed(&self, bytes: &[u8], keys: Option<Keys>) {
        let mut queue = self.queue.lock();
        let mut is_due = false;
        if let Some(keys) = keys {
            // Ctrl-C can end a run without any output.
            let interrupts = keys.strokes.contains(&Stroke::Interrupt);
            queue.add_keys(keys);
            queue.pushed += 1;
            is_due = interrupts || queue.events.len() >= LAZY_EVENTS || bytes.len() >= FLOOD_BYTES;
        }
        let room = queue.events.len() < QUEUE_EVENTS && queue.bytes + bytes.len() < QUEUE_BYTES / 2;
        if room && bytes.len() <= SLICE_BYTES {
            queue.bytes += bytes.len();
            match queue.events.back_mut() {
                Some(Event::Typed(last)) => last.extend(bytes),
                _ => queue.events.push_back(Event::Typed(bytes.into())),
            }
        }
        if is_due {
            self.wake(queue, Rest::Dozing);
        }
    }

    /// Queues any other event.
    pub fn push(&self, event: Event) {
        let mut queue = self.queue.lock();
        if matches!((&event, queue.events.back()), (Event::Resize(_), Some(Event::Resize(_)))) {
            queue.events.pop_back();
        }
        // Output that was left out must fall on its own side of a private stretch's edge.
        if let Some(gap) = queue.gap.take_if(|_| matches!(event, Event::Private(_))) {
            queue.events.push_back(gap);
        }
        if queue.events.len() < QUEUE_EVENTS || matches!(event, Event::Resize(_) | Event::Private(_)) {
            queue.events.push_back(event);
        }
        queue.pushed += 1;
        self.wake(queue, Rest::Dozing);
    }

    /// Wakes the drawing thread if it rests at least as deeply as `rest`. The lock goes first, or it would wake only to
    /// wait for that.
    fn wake(&self, mut queue: MutexGuard<'_, Queue>, rest: Rest) {
        if queue.rest >= rest {
            queue.rest = Rest::Awake;
            drop(queue);
            self.filled.notify_one();
        }
    }

    /// Lets the drawing thread finish once it has drawn everything.
    pub fn close(&self) {
        let mut queue = self.queue.lock();
        queue.closed = true;
        queue.pushed += 1;
        self.wake(queue, Rest::Dozing);
    }

    /// Turns the output that still waits into gaps, for a session that can't wait for it to be drawn. Its marks go
    /// too, since a later one could be taken for the end of an earlier command.
    pub fn cut_short(&self) {
        let mut queue = self.queue.lock();
        let (waiting, growing) = (std::mem::take(&mut queue.events), queue.gap.take());
        queue.bytes = 0;
        for event in waiting.into_iter().chain(growing) {
            let Some(more) = event.output_bytes() else {
                if matches!(event, Event::Private(_) | Event::Note(_)) {
                    queue.events.push_back(event);
                }
                continue;
            };
            match queue.events.back_mut() {
                Some(Event::Gap { bytes, .. }) => *bytes += more,
                _ => queue.events.push_back(Event::Gap { bytes: more, marks: Vec::new(), full_screen: false }),
            }
        }
    }

    /// Waits until everything is drawn. False if that takes longer than `patience`.
    pub fn wait_drawn(&self, patience: Duration) -> bool {
        let behind = |queue: &mut Queue| {
            let behind = queue.drawn < queue.pushed;
            if behind {
                queue.awaited = true;
                self.filled.notify_one();
            }
            behind
        };
        !self.drained.wait_while_for(&mut self.queue.lock(), behind, patience).timed_out()
    }

    /// Waits until what has been passed on so far is drawn, so that an agent isn't shown less than
    /// the person. In a flood there is no such moment, and it gives up after [`CATCH_UP`].
    pub async fn caught_up(&self) {
        let pushed = {
            let queue = self.queue.lock();
            let pushed = queue.pushed;
            if queue.drawn < pushed {
                self.wake(queue, Rest::Dozing);
            }
            pushed
        };
        let _ = tokio::time::timeout(CATCH_UP, self.drawn.subscribe().wait_for(|&drawn| drawn >= pushed)).await;
    }

    /// The next event, the last one having been drawn. None once the queue is closed and empty.
    pub fn next(&self, mut expects_more: bool) -> Option<Event> {
        let mut queue = self.queue.lock();
        loop {
            let event = queue.events.pop_front().or_else(|| queue.gap.take());
            match &event {
                Some(Event::Output(bytes) | Event::Typed(bytes)) => queue.bytes -= bytes.len(),
                Some(_) => {}
                None => queue.drawn = queue.pushed,
            }
            if std::mem::take(&mut queue.awaited) {
                self.drained.notify_all();
            }
            if event.is_some() || queue.closed {
                return event;
            }
            self.drawn.send_replace(queue.drawn);
            queue.rest = if std::mem::take(&mut expects_more) { Rest::Dozing } else { Rest::Asleep };
            match queue.rest {
 Rest::Dozing => _ = self.filled.wait_for(&mut queue, DOZE),
 _ => self.filled.wait(&mut queue),
 }
            queue.rest = Rest::Awake;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_nobody_follows_are_all_counted_in_bounded_memory() {
        for parties in [1, 2] {
            let feed = Feed::new(Duration::from_millis(1));
            for presses in 1..=10_000 {
                let by = if presses % parties == 0 { Who::Person } else { Who::Agent("a".into()) };
                let strokes = vec![if presses == 5000 { Stroke::Enter } else { Stroke::Text(b"x".into()) }];
                feed.typed(b"x", Some(Keys { by, strokes, tty: None, at: Instant::now(), presses }));
            }
            feed.close();
            let events: Vec<Event> = std::iter::from_fn(|| feed.next(false)).collect();
            assert!(events.len() <= 2 * QUEUE_EVENTS);
            let Some(Event::Keys(last)) = events.iter().rfind(|event| matches!(event, Event::Keys(_))) else {
                panic!()
            };
            assert_eq!((&last.by, last.presses), (&Who::Person, 10_000));
            assert!(last.strokes.len() < 100 && last.strokes.contains(&Stroke::Enter));
        }
    }

    #[test]
    fn output_that_nobody_draws_becomes_one_gap_and_no_more_memory() {
        let feed = Feed::new(Duration::from_millis(1));
        for count in 1..=1000 {
            feed.output(&[b'x'; SLICE_BYTES], if count == 999 { b"mark" } else { b"" }, true);
        }
        feed.close();
        let events: Vec<Event> = std::iter::from_fn(|| feed.next(false)).collect();
        assert_eq!(events.len(), QUEUE_BYTES / SLICE_BYTES + 1);
        let bytes = (1000 * SLICE_BYTES - QUEUE_BYTES) as u64;
        assert_eq!(events.last(), Some(&Event::Gap { bytes, marks: b"mark".into(), full_screen: true }));
    }

    #[test]
    fn it_is_ahead_until_all_output_is_drawn_be_it_as_a_gap() {
        let (feed, mut drawn) = (Feed::new(Duration::from_millis(1)), 0);
        feed.typed(b"key", None);
        assert!(!feed.is_ahead_of(drawn));
        (0..20).for_each(|_| feed.output(&[b'x'; SLICE_BYTES], b"", false));
        feed.close();
        while let Some(event) = feed.next(false) {
            assert!(feed.is_ahead_of(drawn));
            drawn += event.output_bytes().unwrap_or(0);
        }
        assert!(!feed.is_ahead_of(drawn));
    }

    #[test]
    fn output_that_is_cut_short_becomes_a_gap_on_each_side_of_a_private_edge() {
        let feed = Feed::new(Duration::from_millis(1));
        feed.output(b"one", b"", false);
        feed.typed(b"key", None);
        feed.output(b"two", b"", false);
        feed.push(Event::Private(true));
        (0..100).for_each(|_| feed.output(&[b'x'; SLICE_BYTES], b"mark", false));
        feed.close();
        feed.cut_short();
        let gap = |bytes| Event::Gap { bytes, marks: Vec::new(), full_screen: false };
        let events: Vec<Event> = std::iter::from_fn(|| feed.next(false)).collect();
        assert_eq!(events, [gap(6), Event::Private(true), gap(100 * SLICE_BYTES as u64)]);
    }
}
