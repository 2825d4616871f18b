//! The queue of events from the two fast paths to the core.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use super::timed_wait;
use crate::model::{LineNo, Stroke, Who, timers};
use crate::session::{Arrival, Event, FLOOD_BYTES, Keys, SessionState};
use crate::term::{SLICE_BYTES, join_strokes};

/// Output that may wait to be drawn.
const QUEUE_BYTES: usize = 512 << 10;

/// Other events that may wait. Only a terminal that has run amok could send more.
const QUEUE_EVENTS: usize = 1024;

/// With so many events waiting, keys wake the core though no output has.
const LAZY_EVENTS: usize = 64;

/// How long output may wait for more while more is expected, which saves a wake-up for each read.
const BATCH_DELAY: Duration = Duration::from_millis(2);

/// What the core's task is doing, and so what wakes it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Idle {
    #[default]
    Awake,
    /// It wakes by itself soon. Plain output waits for that.
    Batching,
    Asleep,
}

/// When the core is to let the pump see its state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum When {
    /// Once it has drawn all the output so far.
    Drawn,
    Now,
}

pub type Inspection = Box<dyn FnOnce(&mut SessionState) + Send>;

#[derive(Default)]
struct Queue {
    events: VecDeque<Arrival>,
    bytes: usize,
    /// A gap that is still growing: output is dropped until the emulator has caught up.
    gap: Option<Arrival>,
    inspection: Option<(When, Inspection)>,
    /// The line at the top of the screen, when the core last said.
    top_line: LineNo,
    rest: Idle,
    /// Whether the pump waits for room.
    awaited: bool,
    closed: bool,
}

fn arrived(event: Event) -> Arrival {
    let now = Instant::now();
    Arrival { event, first: now, last: now }
}

impl Queue {
    fn is_empty(&self) -> bool {
        self.events.is_empty() && self.gap.is_none()
    }

    /// Keys are never dropped, since an agent gets no turn until each press has been followed. In a full queue they join
    /// the last ones. That is earlier than their place in the output, which makes them look typed ahead.
    fn add_keys(&mut self, keys: Keys) {
        let waiting = self.events.len();
        let searched = if waiting < QUEUE_EVENTS { 0 } else { waiting };
        let mut latest = self.events.iter_mut().rev().take(searched);
        let last =
            latest.find_map(|arrival| if let Event::Keys(last) = &mut arrival.event { Some(last) } else { None });
        // Keys of another party keep their own event for as long as the bound allows.
        match last.filter(|last| last.by == keys.by || waiting >= 2 * QUEUE_EVENTS) {
            Some(last) => {
                let by = if last.by == Who::Person { Who::Person } else { keys.by };
                let strokes = join_strokes(std::mem::take(&mut last.strokes), keys.strokes);
                **last = Keys { by, strokes, ..keys };
            }
            None => self.events.push_back(arrived(Event::Keys(keys.into()))),
        }
    }

    /// Output joins that before it, unless the pause between them says something and there is room to keep that.
    fn add_output(&mut self, bytes: &[u8]) {
        let (now, is_crowded) = (Instant::now(), self.events.len() >= LAZY_EVENTS);
        self.bytes += bytes.len();
        match self.events.back_mut() {
            Some(Arrival { event: Event::Output(earlier), last, .. })
                if earlier.len() + bytes.len() <= SLICE_BYTES && (is_crowded || now < *last + timers::OUTPUT_PAUSE) =>
            {
                earlier.extend(bytes);
                *last = now;
            }
            _ => self.events.extend(bytes.chunks(SLICE_BYTES).map(|slice| arrived(Event::Output(slice.into())))),
        }
    }
}

/// The queue.
#[derive(Default)]
pub struct EventQueue {
    /// How long a full queue may hold the pump up before output is left out of the transcript.
    pub max_wait: Duration,
    queue: Mutex<Queue>,
    filled: Notify,
    drained: Condvar,
    /// The bytes of output that it has been given.
    given: AtomicU64,
}

impl EventQueue {
    pub fn new(max_wait: Duration) -> Self {
        Self { max_wait, ..Self::default() }
    }

    /// Queues output, waiting for room for up to `max_wait`. `marks` are those that end in it, and
    /// `full_screen` is the state after it.
    pub fn output(&self, bytes: &[u8], marks: &[u8], full_screen: bool) {
        self.given.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        let full = |queue: &mut Queue| {
            let full = queue.gap.is_none() && queue.bytes >= QUEUE_BYTES;
            queue.awaited |= full;
            full
        };
        let mut queue = self.queue.lock();
        let gave_up = timed_wait::wait_while(&self.drained, &mut queue, self.max_wait, full);
        if gave_up || queue.gap.is_some() {
            let (before, mut kept) = match queue.gap.take().map(|gap| gap.event) {
                Some(Event::Gap { bytes, marks, .. }) => (bytes, marks),
                _ => (0, Vec::new()),
            };
            kept.extend(marks.iter().take(SLICE_BYTES.saturating_sub(kept.len())));
            queue.gap = Some(arrived(Event::Gap { bytes: before + bytes.len() as u64, marks: kept, full_screen }));
        } else {
            queue.add_output(bytes);
        }
        let may_wait = marks.is_empty() && queue.bytes < QUEUE_BYTES / 2;
        self.wake(queue, if may_wait { Idle::Asleep } else { Idle::Batching });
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
            is_due = interrupts || queue.events.len() >= LAZY_EVENTS || bytes.len() >= FLOOD_BYTES;
        }
        let room = queue.events.len() < QUEUE_EVENTS && queue.bytes + bytes.len() < QUEUE_BYTES / 2;
        if room && bytes.len() <= SLICE_BYTES {
            queue.bytes += bytes.len();
            match queue.events.back_mut() {
                Some(Arrival { event: Event::Typed(last), .. }) => last.extend(bytes),
                _ => queue.events.push_back(arrived(Event::Typed(bytes.into()))),
            }
        }
        if is_due {
            self.wake(queue, Idle::Batching);
        }
    }

    /// Queues any other event.
    pub fn push(&self, event: Event) {
        let mut queue = self.queue.lock();
        if matches!((&event, queue.events.back().map(|last| &last.event)), (Event::Resize(_), Some(Event::Resize(_)))) {
            queue.events.pop_back();
        }
        // Output that was left out must fall on its own side of a private stretch's edge.
        if let Some(gap) = queue.gap.take_if(|_| matches!(event, Event::Private(_))) {
            queue.events.push_back(gap);
        }
        if queue.events.len() < QUEUE_EVENTS || matches!(event, Event::Resize(_) | Event::Private(_)) {
            queue.events.push_back(arrived(event));
        }
        self.wake(queue, Idle::Batching);
    }

    /// Wakes the core if it rests at least as deeply as `rest`. The lock goes first, or it would wake only to
    /// wait for that.
    fn wake(&self, mut queue: MutexGuard<'_, Queue>, rest: Idle) {
        if queue.rest >= rest {
            queue.rest = Idle::Awake;
            drop(queue);
            self.filled.notify_one();
        }
    }

    /// Lets the core finish once it has drawn everything.
    pub fn close(&self) {
        let mut queue = self.queue.lock();
        queue.closed = true;
        self.wake(queue, Idle::Batching);
    }

    /// Turns the output that still waits into gaps, for a session that can't wait for it to be drawn. Its marks go
    /// too, since a later one could be taken for the end of an earlier command.
    pub fn cut_short(&self) {
        let mut queue = self.queue.lock();
        let (waiting, growing) = (std::mem::take(&mut queue.events), queue.gap.take());
        queue.bytes = 0;
        for arrival in waiting.into_iter().chain(growing) {
            let Some(more) = arrival.event.output_bytes() else {
                if matches!(arrival.event, Event::Private(_) | Event::Note(_)) {
                    queue.events.push_back(arrival);
                }
                continue;
            };
            match queue.events.back_mut() {
                Some(Arrival { event: Event::Gap { bytes, .. }, .. }) => *bytes += more,
                _ => queue.events.push_back(arrived(Event::Gap { bytes: more, marks: Vec::new(), full_screen: false })),
            }
        }
    }

    /// Has the core run `look` on its state. None if that takes longer than `max_wait`. Only the pump may ask, so no
    /// output comes meanwhile.
    pub fn inspect<T: Send + 'static>(
        &self,
        when: When,
        max_wait: Duration,
        look: impl FnOnce(&mut SessionState) -> T + Send + 'static,
    ) -> Option<T> {
        let (done, result) = mpsc::sync_channel(1);
        let mut queue = self.queue.lock();
        queue.inspection = Some((when, Box::new(move |state| drop(done.send(look(state))))));
        self.wake(queue, Idle::Batching);
        result.recv_timeout(max_wait).inspect_err(|_| self.queue.lock().inspection = None).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.queue.lock().is_empty()
    }

    /// The line at the top of the screen, or an earlier one if the core is behind.
    pub fn top_line(&self) -> LineNo {
        self.queue.lock().top_line
    }

    /// The core's side: the next event, if one is waiting.
    pub fn next(&self) -> Option<Arrival> {
        let mut queue = self.queue.lock();
        let arrival = queue.events.pop_front().or_else(|| queue.gap.take())?;
        if let Event::Output(bytes) | Event::Typed(bytes) = &arrival.event {
            queue.bytes -= bytes.len();
        }
        if std::mem::take(&mut queue.awaited) {
            self.drained.notify_all();
        }
        Some(arrival)
    }

    /// The core's side, between two events: notes its `top_line`, and takes an inspection that is due.
    pub fn take_inspection(&self, top_line: LineNo) -> Option<Inspection> {
        let mut queue = self.queue.lock();
        let is_drawn = queue.is_empty();
        queue.top_line = top_line;
        queue.inspection.take_if(|(when, _)| is_drawn || *when == When::Now).map(|(_, inspection)| inspection)
    }

    /// The core's side: waits until there is something to do. False once the queue is closed and empty.
    pub async fn ready(&self, mut expects_more: bool) -> bool {
        loop {
            let rest = if std::mem::take(&mut expects_more) { Idle::Batching } else { Idle::Asleep };
            {
                let mut queue = self.queue.lock();
                let has_work = !queue.is_empty() || queue.inspection.is_some();
                queue.rest = if has_work { Idle::Awake } else { rest };
                if has_work || queue.closed {
                    return has_work;
                }
            }
            match rest {
                Idle::Batching => _ = timeout(BATCH_DELAY, self.filled.notified()).await,
                _ => self.filled.notified().await,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_nobody_follows_are_all_counted_in_bounded_memory() {
        for parties in [1, 2] {
            let events = EventQueue::new(Duration::from_millis(1));
            for presses in 1..=10_000 {
                let by = if presses % parties == 0 { Who::Person } else { Who::Agent("a".into()) };
                let strokes = vec![if presses == 5000 { Stroke::Enter } else { Stroke::Text(b"x".into()) }];
                events.typed(b"x", Some(Keys { by, strokes, tty: None, presses }));
            }
            events.close();
            let events: Vec<Event> = std::iter::from_fn(|| events.next()).map(|arrival| arrival.event).collect();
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
        let events = EventQueue::new(Duration::from_millis(1));
        for count in 1..=1000 {
            events.output(&[b'x'; SLICE_BYTES], if count == 999 { b"mark" } else { b"" }, true);
        }
        events.close();
        let events: Vec<Event> = std::iter::from_fn(|| events.next()).map(|arrival| arrival.event).collect();
        assert_eq!(events.len(), QUEUE_BYTES / SLICE_BYTES + 1);
        let bytes = (1000 * SLICE_BYTES - QUEUE_BYTES) as u64;
        assert_eq!(events.last(), Some(&Event::Gap { bytes, marks: b"mark".into(), full_screen: true }));
    }

    #[test]
    fn it_is_ahead_until_all_output_is_drawn_be_it_as_a_gap() {
        let (events, mut drawn) = (EventQueue::new(Duration::from_millis(1)), 0);
        events.typed(b"key", None);
        assert!(!events.is_ahead_of(drawn));
        (0..20).for_each(|_| events.output(&[b'x'; SLICE_BYTES], b"", false));
        events.close();
        while let Some(Arrival { event, .. }) = events.next() {
            assert!(events.is_ahead_of(drawn));
            drawn += event.output_bytes().unwrap_or(0);
        }
        assert!(!events.is_ahead_of(drawn));
    }

    #[test]
    fn output_that_is_cut_short_becomes_a_gap_on_each_side_of_a_private_edge() {
        let events = EventQueue::new(Duration::from_millis(1));
        events.output(b"one", b"", false);
        events.typed(b"key", None);
        events.output(b"two", b"", false);
        events.push(Event::Private(true));
        (0..100).for_each(|_| events.output(&[b'x'; SLICE_BYTES], b"mark", false));
        events.close();
        events.cut_short();
        let gap = |bytes| Event::Gap { bytes, marks: Vec::new(), full_screen: false };
        let events: Vec<Event> = std::iter::from_fn(|| events.next()).map(|arrival| arrival.event).collect();
        assert_eq!(events, [gap(6), Event::Private(true), gap(100 * SLICE_BYTES as u64)]);
    }
}
