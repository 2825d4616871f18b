//! The emulator and the transcript's latest lines, under one lock that is held only briefly.

use std::io::ErrorKind;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::activity::Activity;
use super::feed::Feed;
use super::patience;
use crate::config::SessionSettings;
use crate::model::{End, LineNo, Screen};
use crate::store::{LogView, Recent, Snapshot};
use crate::term::{Chunk, Emulator, Live};

/// The log's last lines are brought up to date this long after they change.
const LOG_LAG: Duration = Duration::from_millis(250);

/// Committed lines are written sooner once there are so many bytes of them.
const LOG_BATCH: usize = 256 << 10;

/// With the log so far behind, drawing waits for it.
const LOG_BEHIND: usize = 2 << 20;

/// How much an ended session keeps of the lines that came after its log had stopped.
const REMAINS_BYTES: usize = 64 << 10;

/// What the lock guards.
pub struct Contents {
    pub emulator: Emulator,
    pub activity: Activity,
    /// When output was last drawn, and how many bytes of it have been.
    pub last_output: Instant,
    pub drawn: u64,
    pub end: Option<End>,
    recent: Recent,
    pins: Vec<Weak<AtomicU64>>,
    log: Option<LogView>,
    /// None when no log is being written.
    backlog: Option<Backlog>,
}

/// What the log lacks.
#[derive(Default)]
struct Backlog {
    /// When the transcript first changed since the log last showed all of it.
    since: Option<Instant>,
    bytes: usize,
    /// Whether drawing has given up waiting for the write that is under way.
    stuck: bool,
    /// Whether the file has a limit, so that lines aren't worth keeping for it.
    is_hopeless: bool,
    closing: bool,
}

/// One turn's work for the scribe.
pub struct ToLog {
    pub chunks: Vec<Arc<Chunk>>,
    pub live: Option<Live>,
    pub last: bool,
    pub bytes: usize,
}

/// Asks that the lines from a certain one on stay in memory, for as long as it lives.
pub struct Pin(Arc<AtomicU64>);

impl Pin {
    pub fn set(&self, line: LineNo) {
        self.0.store(line.0, Ordering::Relaxed);
    }
}

/// A session's screen and transcript.
pub struct Record {
    contents: Mutex<Contents>,
    /// Wakes the scribe, and the drawing that waits for it.
    log_changed: Condvar,
    /// How long drawing waits, which is less than the pump will wait for drawing. After that the log gets a hole, and
    /// the person notices nothing.
    log_patience: Duration,
    changed: watch::Sender<()>,
    reached: watch::Sender<()>,
}

impl Record {
    pub fn new(emulator: Emulator, settings: &SessionSettings, log: Option<LogView>, activity: Activity) -> Self {
        let contents = Contents {
            emulator,
            activity,
            last_output: Instant::now(),
            drawn: 0,
            end: None,
            recent: Recent::new(settings.buffer_size),
            pins: Vec::new(),
            backlog: log.as_ref().map(|_| Backlog::default()),
            log,
        };
        Self {
            contents: Mutex::new(contents),
            log_changed: Condvar::new(),
            log_patience: settings.log_wait * 4 / 5,
            changed: watch::Sender::new(()),
            reached: watch::Sender::new(()),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock()
    }

    /// Signals each change of the screen or the transcript, and the end.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Signals only what bears on a command's end: a prompt's mark, an announced change, and the end.
    pub fn milestones(&self) -> watch::Receiver<()> {
        self.reached.subscribe()
    }

    /// Signals a change that was made through [`Self::lock`].
    pub fn announce(&self) {
        self.reached.send_replace(());
        self.changed.send_replace(());
    }

    /// Lets `draw` change the screen, and passes on the lines that this commits.
    pub fn update(&self, draw: impl FnOnce(&mut Contents)) {
        let mut contents = self.lock();
        draw(&mut contents);
        let committed = contents.emulator.take_committed();
        let bytes = committed.as_ref().map_or(0, |chunk| chunk.text.len());
        if let Some(chunk) = committed {
            contents.recent.push(chunk);
            contents.trim();
        }
        let mut is_news = false;
        if let Some(backlog) = &mut contents.backlog {
            is_news = backlog.since.is_none() || (backlog.bytes..=backlog.bytes + bytes).contains(&LOG_BATCH);
            backlog.since.get_or_insert_with(Instant::now);
            backlog.bytes += bytes;
        }
        let behind =
            |contents: &mut Contents| contents.backlog.as_ref().is_some_and(|log| log.bytes > LOG_BEHIND && !log.stuck);
        let gave_up = patience::wait_while(&self.log_changed, &mut contents, self.log_patience, behind);
        if let Some(backlog) = &mut contents.backlog {
            backlog.stuck |= gave_up;
        }
        let prompted = std::mem::take(&mut contents.activity.prompted);
        drop(contents);
        if is_news {
            self.log_changed.notify_all();
        }
        if prompted {
            self.reached.send_replace(());
        }
        self.changed.send_replace(());
    }

    /// The transcript as it is now, with the lines from `from` on, as far as memory has them.
    pub fn snapshot(&self, from: Option<LineNo>) -> Snapshot {
        let contents = self.lock();
        let recent = from.map_or(Vec::new(), |from| contents.recent.from(from));
        Snapshot { end: contents.end, ..Snapshot::of(&contents.emulator, contents.log.clone(), recent) }
    }

    /// As [`Self::snapshot`], but ending with `live`, which is from earlier, and without the screen.
    pub fn snapshot_until(&self, from: LineNo, live: Live) -> Snapshot {
        let contents = self.lock();
        let screen = Screen::blank(contents.emulator.size());
        Snapshot {
            end: contents.end,
            screen,
            log: contents.log.clone(),
            recent: contents.recent.from(from),
            live,
            withheld: 0,
            undecoded: contents.emulator.undecoded(),
        }
    }

    /// What is stored of the session once it has ended. Without a log, that is only its screen.
    pub fn remains(&self) -> Snapshot {
        let unlogged = self.lock().log.as_ref().map(LogView::end);
        let mut snapshot = self.snapshot(unlogged);
        let end = snapshot.live.offset;
        snapshot.recent.retain(|chunk| chunk.offset + (chunk.text.len() + REMAINS_BYTES) as u64 > end);
        snapshot
    }

    pub fn pin(&self, line: LineNo) -> Pin {
        let pin = Arc::new(AtomicU64::new(line.0));
        let mut contents = self.lock();
        contents.pins.retain(|pin| pin.strong_count() > 0);
        contents.pins.push(Arc::downgrade(&pin));
        Pin(pin)
    }

    /// Waits until there is something to write to the log, which has the lines before `from`.
    pub fn to_log(&self, from: LineNo) -> Option<ToLog> {
        let mut contents = self.lock();
        loop {
            let backlog = contents.backlog.as_mut()?;
            let left = backlog.since.map(|since| LOG_LAG.saturating_sub(since.elapsed()));
            let due = backlog.closing || left == Some(Duration::ZERO);
            if due || backlog.bytes >= LOG_BATCH {
                backlog.since = backlog.since.filter(|_| !due);
                let (bytes, last) = (backlog.bytes, backlog.closing);
                return Some(ToLog {
                    chunks: contents.recent.from(from),
                    live: due.then(|| contents.emulator.live()),
                    last,
                    bytes,
                });
            }
            match left {
 Some(left) => _ = self.log_changed.wait_for(&mut contents, left),
 None => self.log_changed.wait(&mut contents),
 }
        }
    }

    /// Notes that `work` is done, or that it has met a `failure` and must be tried again.
    pub fn logged(&self, work: ToLog, view: LogView, failure: Option<ErrorKind>) {
        let (mut contents, has_failed) = (self.lock(), failure.is_some());
        let is_hopeless = failure == Some(ErrorKind::FileTooLarge);
        contents.log = Some(view);
        let backlog = contents.backlog.take().filter(|_| !work.last);
        contents.backlog =
            backlog.map(|backlog| Backlog { bytes: backlog.bytes - work.bytes, stuck: false, is_hopeless, ..backlog });
        contents
            .backlog
            .iter_mut()
            .filter(|_| has_failed)
            .for_each(|backlog| _ = backlog.since.get_or_insert_with(Instant::now));
        contents.trim();
        self.log_changed.notify_all();
    }

    /// Has the scribe write everything, and finish.
    pub fn close(&self) {
        if let Some(backlog) = &mut self.lock().backlog {
            backlog.closing = true;
        }
        self.log_changed.notify_all();
    }

    pub fn end(&self, end: End) {
        self.lock().end = Some(end);
        self.announce();
    }
}

impl Contents {
    /// When the output last paused. None while `feed` has some that has yet to be drawn.
    pub fn quiet_since(&self, feed: &Feed) -> Option<Instant> {
        (!feed.is_ahead_of(self.drawn)).then_some(self.last_output)
    }

    /// The last committed lines that memory has, none before `from`, and the number of the first.
    pub fn history(&self, from: Option<LineNo>, lines: usize, bytes: usize) -> (LineNo, String) {
        let end = self.emulator.bookmark().line;
        let wanted = from.map_or(lines, |from| lines.min(end.since(from) as usize));
        let chunks = self.recent.from(end.back(wanted as u64));
        let (mut kept, mut size) = (Vec::new(), 0);
        for line in chunks.iter().rev().flat_map(|chunk| chunk.text.split_inclusive('\n').rev()).take(wanted) {
            size += line.len();
            if size > bytes {
                break;
            }
            kept.push(line);
        }
        (end.back(kept.len() as u64), kept.into_iter().rev().collect())
    }

    fn trim(&mut self) {
        let pinned = self.pins.iter().filter_map(Weak::upgrade).map(|pin| LineNo(pin.load(Ordering::Relaxed)));
        let unlogged = self
            .log
            .as_ref()
            .filter(|_| self.backlog.as_ref().is_some_and(|backlog| !backlog.is_hopeless))
            .map(LogView::end);
        self.recent.trim(pinned.chain(unlogged).min());
    }
}
