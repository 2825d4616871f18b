//! What the other threads know of the terminals.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use crate::model::{Code, Error, Result, timers};

/// How many terminals can attach to one session.
const MAX_ATTACHED: usize = 32;

/// One terminal's place in a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub id: u64,
    /// Whether its input is a person's keys, and not a file or a pipe.
    pub keys: bool,
    /// Whether its output is a terminal.
    pub screen: bool,
    pub read_only: bool,
    /// Whether the session's size is another program's to set.
    pub follows: bool,
}

impl Attachment {
    /// The id of `wrap`'s terminal.
    pub const OWN: u64 = 1;

    pub fn is_own(self) -> bool {
        self.id == Self::OWN
    }

    pub fn can_size(self) -> bool {
        (self.keys || self.screen) && !self.read_only && !self.follows
    }

    pub fn is_whole(self) -> bool {
        self.keys && self.screen
    }
}

#[derive(Default)]
pub struct Presence {
    attached: AtomicUsize,
    last_id: AtomicU64,
    /// The id of the terminal that sets the size, or 0.
    sizer: AtomicU64,
    answered: AtomicBool,
    /// While the output that asks for the cursor is yet to be queued: the rows that have been reported, and by whom.
    early_reports: Mutex<Option<Vec<(u32, u64)>>>,
    shown: AtomicBool,
    attended: AtomicBool,
    own_left: AtomicBool,
    /// Whether a terminal has ever said where its cursor is, and since when it owes that.
    reports: AtomicBool,
    asked: Mutex<Option<Instant>>,
    /// Whether a notice may be up that the next key takes away.
    pub(super) noticed: AtomicBool,
}

impl Presence {
    pub fn new(own: Option<Attachment>) -> Self {
        let (presence, is_whole) = (Self::default(), own.is_some_and(Attachment::is_whole));
        presence.set(own.filter(|own| own.can_size()), is_whole, is_whole, is_whole);
        presence
    }

    pub(super) fn set(&self, sizer: Option<Attachment>, answered: bool, shown: bool, attended: bool) {
        self.sizer.store(sizer.map_or(0, |attachment| attachment.id), Release);
        self.answered.store(answered, Release);
        self.shown.store(shown, Release);
        self.attended.store(attended, Release);
    }

    /// An attachment for a terminal that attaches, until it is given to [`Self::remove`].
    pub fn attachment(&self, read_only: bool, follows: bool) -> Result<Attachment> {
        let full = |_| Error::new(Code::TooLarge, format!("{MAX_ATTACHED} terminals are attached; detach one first"));
        self.attached
            .fetch_update(Release, Acquire, |count| (count < MAX_ATTACHED).then_some(count + 1))
            .map_err(full)?;
        Ok(Attachment {
            id: Attachment::OWN + 1 + self.last_id.fetch_add(1, Ordering::Relaxed),
            keys: true,
            screen: true,
            read_only,
            follows,
        })
    }

    pub fn remove(&self, attachment: Attachment) {
        match attachment.is_own() {
            true => self.own_left.store(true, Release),
            false => drop(self.attached.fetch_sub(1, Release)),
        }
    }

    /// Whether waiting for `wrap`'s terminal holds up nobody but its own person.
    pub fn waits_for_terminal(&self) -> bool {
        self.attached.load(Acquire) == 0 && !self.own_left.load(Acquire)
    }

    pub fn sizes(&self, attachment: Attachment) -> bool {
        self.sizer.load(Acquire) == attachment.id
    }

    pub fn has_sizer(&self) -> bool {
        self.sizer.load(Acquire) != 0
    }

    /// Whether a terminal answers the program's queries. Otherwise the emulator does.
    pub fn is_answered(&self) -> bool {
        self.answered.load(Acquire)
    }

    /// Notes that the program has asked where the cursor is.
    pub fn cursor_asked(&self) {
        self.early_reports.lock().get_or_insert_default();
        *self.asked.lock() = (self.is_answered() && self.reports.load(Acquire)).then(Instant::now);
    }

    /// Has `queue` take a report, but not ahead of its question. The core would take it for the answer to an earlier one.
    pub fn queue_report(&self, row: u32, terminal: u64, queue: impl FnOnce(u32, u64)) {
        match &mut *self.early_reports.lock() {
            Some(reports) => reports.push((row, terminal)),
            None => queue(row, terminal),
        }
    }

    /// Notes that the question has been queued, and has `queue` take the reports that have waited for that.
    pub fn question_queued(&self, queue: impl Fn(u32, u64)) {
        let mut reports = self.early_reports.lock();
        reports.take().into_iter().flatten().for_each(|(row, terminal)| queue(row, terminal));
    }

    /// Notes that the program has been given the answer.
    pub fn cursor_reported(&self) {
        self.reports.store(true, Release);
        *self.asked.lock() = None;
    }

    pub fn owes_report(&self) -> bool {
        self.asked.lock().is_some_and(|time| time.elapsed() < timers::ECHO / 2)
    }

    pub fn take_noticed(&self) -> bool {
        self.noticed.swap(false, Ordering::AcqRel)
    }

    /// Whether a terminal is there from which a request can be answered.
    pub fn is_attended(&self) -> bool {
        self.attended.load(Acquire)
    }

    /// Whether a person's terminal shows the session.
    pub fn is_shown(&self) -> bool {
        self.shown.load(Acquire)
    }
}
