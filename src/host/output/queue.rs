//! The queue of events from the two fast paths to the core.

use std::collections::VecDeque;
use std::mem::take;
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

/// More output that may wait once the pump has stopped waiting for the core, which on a busy machine may only have
/// lacked the processor for a moment.
const RESERVE_BYTES: usize = 16 << 20;

/// A core that takes so many of the pump's waits to reach that output, or this long, is slow and not just late.
const RESERVE_WAITS: u32 = 20;
const RESERVE_AGE: Duration = Duration::from_secs(2);

/// How many of a flood's buffers are kept to be filled again. musl would map and unmap each, in the pump's time.
const SPARE_BUFFERS: usize = 4;

/// Other events that may wait. Only a terminal that has run amok could send more.
const QUEUE_EVENTS: usize = 1024;

/// With so many events waiting, keys wake the core though no output has.
const LAZY_EVENTS: usize = 64;

/// How long output may wait for more while more is expected, which saves a wake-up for each read.
const BATCH_DELAY: Duration = Duration::from_millis(2);

/// Output that comes within this time of other output has the same time, even on a serial line.
const SAME_TIME: Duration = Duration::from_micros(500);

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

struct Queued {
    arrival: Arrival,
    /// For output in the reserve, the gap that takes its place if the core can't catch up.
    gap: Option<Event>,
}

impl From<Arrival> for Queued {
    fn from(arrival: Arrival) -> Self {
        Self { arrival, gap: None }
    }
}

#[derive(Default)]
struct Queue {
    events: VecDeque<Queued>,
    bytes: usize,
    /// Empty buffers, until the output pauses.
    spare: Vec<Vec<u8>>,
    /// How much of the reserve the pump may use without waiting. It shrinks as the core catches up.
    reserved: usize,
    /// Whether the core has taken nothing since the pump stopped waiting for it.
    stalled: bool,
    /// A gap that is still growing: output is dropped until the emulator has caught up.
    gap: Option<Arrival>,
    inspection: Option<(When, Inspection)>,
    /// The line at the top of the screen, when the core last said.
    top_line: LineNo,
    rest: Idle,
    /// Whether the pump waits for room.
    awaited: bool,
    /// Whether each line must keep its own time, so that output joins only that of the same millisecond.
    is_timed: bool,
    closed: bool,
}

fn arrived(event: Event) -> Arrival {
    let now = Instant::now();
    Arrival { event, first: now, last: now }
}

/// Adds `more` to `gap`, and says whether both are gaps.
fn widen(gap: &mut Event, more: &Event) -> bool {
    let (Event::Gap { bytes, marks, full_screen }, Event::Gap { bytes: further, marks: later, full_screen: last }) =
        (gap, more)
    else {
        return false;
    };
    marks.extend(later.iter().take(SLICE_BYTES.saturating_sub(marks.len())));
    (*bytes, *full_screen) = (*bytes + further, *last);
    true
}

impl Queue {
    fn is_empty(&self) -> bool {
        self.events.is_empty() && self.gap.is_none()
    }

    fn add(&mut self, event: Event) {
        self.events.push_back(arrived(event).into());
    }

    fn last(&mut self) -> Option<&mut Event> {
        self.events.back_mut().map(|queued| &mut queued.arrival.event)
    }

    /// Keys are never dropped, since an agent gets no turn until each press has been followed. In a full queue they join
    /// the last ones. That is earlier than their place in the output, which makes them look typed ahead.
    fn add_keys(&mut self, keys: Keys) {
        let waiting = self.events.len();
        let searched = if waiting < QUEUE_EVENTS { 0 } else { waiting };
        let mut latest = self.events.iter_mut().rev().take(searched);
        let last =
            latest.find_map(|queued| if let Event::Keys(last) = &mut queued.arrival.event { Some(last) } else { None });
        // Keys of another party keep their own event for as long as the bound allows.
        match last.filter(|last| last.by == keys.by || waiting >= 2 * QUEUE_EVENTS) {
            Some(last) => {
                let by = if last.by == Who::Person { Who::Person } else { keys.by };
                let strokes = join_strokes(take(&mut last.strokes), keys.strokes);
                **last = Keys { by, strokes, ..keys };
            }
            None => self.add(Event::Keys(keys.into())),
        }
    }

    /// Output joins that before it, unless the pause between them says something and there is room to keep that. It is
    /// in the `reserve` if its marks and the screen after it are given.
    fn add_output(&mut self, bytes: &[u8], reserve: Option<(&[u8], bool)>) {
        let gap = |bytes: &[u8], has_marks: bool| {
            let (marks, full_screen) = reserve?;
            let marks = if has_marks { marks.into() } else { Vec::new() };
            Some(Event::Gap { bytes: bytes.len() as u64, marks, full_screen })
        };
        let (now, is_crowded) =
            (Instant::now(), self.events.len() >= if self.is_timed { QUEUE_EVENTS / 2 } else { LAZY_EVENTS });
        self.bytes += bytes.len();
        match self.events.back_mut() {
            Some(Queued { arrival: Arrival { event: Event::Output(earlier), first, last }, gap: its_gap })
                if earlier.len() + bytes.len() <= SLICE_BYTES
                    && its_gap.is_some() == reserve.is_some()
                    && (is_crowded
                        || now < if self.is_timed { *first + SAME_TIME } else { *last + timers::OUTPUT_PAUSE }) =>
            {
                earlier.extend(bytes);
                *last = now;
                its_gap.iter_mut().zip(gap(bytes, true)).for_each(|(its_gap, gap)| _ = widen(its_gap, &gap));
            }
            _ => {
                for (at, slice) in bytes.chunks(SLICE_BYTES).enumerate() {
                    let gap = gap(slice, (at + 1) * SLICE_BYTES >= bytes.len());
                    let mut buffer = self.spare.pop().unwrap_or_default();
                    buffer.extend(slice);
                    self.events.push_back(Queued { arrival: arrived(Event::Output(buffer)), gap });
                }
            }
        }
    }

    /// Leaves out the output in the reserve, and what follows it until the core has caught up.
    fn give_up_reserve(&mut self) {
        for Queued { mut arrival, gap } in take(&mut self.events) {
            if let Some(gap) = gap {
                self.bytes -= arrival.event.output_bytes().unwrap_or(0) as usize;
                arrival.event = gap;
            }
            if !self.last().is_some_and(|last| widen(last, &arrival.event)) {
                self.events.push_back(arrival.into());
            }
        }
        if self.gap.is_none() && matches!(self.last(), Some(Event::Gap { .. })) {
            self.gap = self.events.pop_back().map(|queued| queued.arrival);
        }
        self.reserved = 0;
    }

    fn add_gap(&mut self, more: Event) {
        match &mut self.gap {
            Some(gap) => {
                widen(&mut gap.event, &more);
                gap.last = Instant::now();
            }
            None => self.gap = Some(arrived(more)),
        }
    }
}

/// The queue.
#[derive(Default)]
pub struct EventQueue {
    /// How long a full queue may hold the pump up.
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

    /// The same, but keeping each line's time to the millisecond if it `is_timed`, as is worth it on a serial line.
    pub fn timed(mut self, is_timed: bool) -> Self {
        self.queue.get_mut().is_timed = is_timed;
        self
    }

    /// Queues output, waiting for room for up to `max_wait`, and then using the reserve. `marks` are those that end in
    /// it, and `full_screen` is the state after it.
    pub fn output(&self, bytes: &[u8], marks: &[u8], full_screen: bool) {
        self.given.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        let full = |queue: &mut Queue| {
            let full = queue.gap.is_none() && !queue.stalled && queue.bytes >= QUEUE_BYTES + queue.reserved;
            queue.awaited |= full;
            full
        };
        let mut queue = self.queue.lock();
        if timed_wait::wait_while(&self.drained, &mut queue, self.max_wait, full) {
            queue.stalled = true;
        }
        let gap = || Event::Gap { bytes: bytes.len() as u64, marks: marks.into(), full_screen };
        if queue.gap.is_some() {
            queue.add_gap(gap());
        } else if queue.bytes >= QUEUE_BYTES + RESERVE_BYTES {
            queue.give_up_reserve();
            queue.add_gap(gap());
        } else {
            let is_reserve = queue.bytes >= QUEUE_BYTES;
            queue.add_output(bytes, is_reserve.then_some((marks, full_screen)));
            if queue.stalled {
                queue.reserved = queue.bytes.saturating_sub(QUEUE_BYTES);
            }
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
            match queue.last() {
                Some(Event::Typed(last)) => last.extend(bytes),
                _ => queue.add(Event::Typed(bytes.into())),
            }
        }
        if is_due {
            self.wake(queue, Idle::Batching);
        }
    }

    /// Queues any other event.
    pub fn push(&self, event: Event) {
        let mut queue = self.queue.lock();
        if matches!((&event, queue.last()), (Event::Resize(_), Some(Event::Resize(_)))) {
            queue.events.pop_back();
        }
        // Output that was left out must fall on its own side of a private stretch's edge.
        if let Some(gap) = queue.gap.take_if(|_| matches!(event, Event::Private(_))) {
            queue.events.push_back(gap.into());
        }
        if queue.events.len() < QUEUE_EVENTS || matches!(event, Event::Resize(_) | Event::Private(_)) {
            queue.add(event);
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
        let (waiting, growing) = (take(&mut queue.events), queue.gap.take());
        queue.bytes = 0;
        for arrival in waiting.into_iter().map(|queued| queued.arrival).chain(growing) {
            let Some(more) = arrival.event.output_bytes() else {
                if matches!(arrival.event, Event::Private(_) | Event::Note(_)) {
                    queue.events.push_back(arrival.into());
                }
                continue;
            };
            match queue.last() {
                Some(Event::Gap { bytes, .. }) => *bytes += more,
                _ => queue.add(Event::Gap { bytes: more, marks: Vec::new(), full_screen: false }),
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
        let max_age = self.max_wait.saturating_mul(RESERVE_WAITS).min(RESERVE_AGE).max(self.max_wait);
        if queue.events.front().is_some_and(|next| next.gap.is_some() && next.arrival.last.elapsed() > max_age) {
            queue.give_up_reserve();
        }
        let arrival = queue.events.pop_front().map(|queued| queued.arrival).or_else(|| queue.gap.take())?;
        if let Event::Output(bytes) | Event::Typed(bytes) = &arrival.event {
            queue.bytes -= bytes.len();
            // The person gets output at half the core's pace meanwhile, and so is never stopped for all of it.
            queue.reserved = queue.reserved.saturating_sub(bytes.len() / 2).min(queue.bytes);
        }
        queue.stalled = false;
        if take(&mut queue.awaited) {
            self.drained.notify_all();
        }
        Some(arrival)
    }

    /// The core's side: gives back the buffer of output that it has drawn.
    pub fn recycle(&self, mut buffer: Vec<u8>) {
        let mut queue = self.queue.lock();
        if queue.spare.len() < SPARE_BUFFERS {
            buffer.clear();
            queue.spare.push(buffer);
        }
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
        let mut has_waited = false;
        loop {
            let rest = {
                let mut queue = self.queue.lock();
                let has_work = !queue.is_empty() || queue.inspection.is_some();
                if has_work || queue.closed {
                    queue.rest = Idle::Awake;
                    return has_work;
                }
                if std::mem::replace(&mut has_waited, true) {
                    queue.spare.clear();
                }
                let is_flowing = take(&mut expects_more) || !queue.spare.is_empty();
                queue.rest = if is_flowing { Idle::Batching } else { Idle::Asleep };
                queue.rest
            };
            match rest {
                Idle::Batching => _ = timeout(BATCH_DELAY, self.filled.notified()).await,
                _ => self.filled.notified().await,
            }
        }
    }
}

#[cfg(test)]
mod tests;
