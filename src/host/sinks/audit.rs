//! Writes the audit file, on a thread that starts with its first entry, so that the disk holds nobody up.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tokio::sync::watch;

use crate::host::worker::thread;
use crate::store::{AuditFile, Entry};

/// Entries that may wait for the disk. Those beyond are counted as lost.
const QUEUED: usize = 256;

/// How often a file that can't be written is tried again, besides with each entry.
const RETRY: Duration = Duration::from_secs(1);

/// How long a call waits to learn whether its entry has been written.
const WRITTEN: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Audit {
    /// Until the thread has it. None without a log.
    file: Mutex<Option<AuditFile>>,
    shared: OnceLock<Arc<Writer>>,
}

struct Writer {
    queue: Mutex<Queue>,
    queued: Condvar,
    progress: watch::Sender<Progress>,
}

#[derive(Default)]
struct Queue {
    entries: VecDeque<Entry>,
    /// How many entries there have been, and how many since the last in the queue found no room.
    count: u64,
    lost: u64,
    is_closed: bool,
}

/// How many entries have been tried, and why the last try failed.
#[derive(Clone, Default)]
struct Progress {
    tried: u64,
    failure: Option<String>,
}

impl Queue {
    /// Says what has been lost, once there is room for that.
    fn state_gap(&mut self) {
        if self.lost > 0 && self.entries.len() < QUEUED {
            let note = format!("{} entries were lost, since the file couldn't be written in time", self.lost);
            self.entries.push_back(Entry::lost(note));
            self.lost = 0;
        }
    }
}

impl Audit {
    /// Until this is called, entries are dropped.
    pub fn open(&self, file: AuditFile) {
        let (queue, queued, progress) = Default::default();
        *self.file.lock() = Some(file);
        let _ = self.shared.set(Arc::new(Writer { queue, queued, progress }));
    }

    pub fn record(&self, entry: Entry) {
        let Some(shared) = self.shared.get() else { return };
        if let Some(file) = self.file.lock().take() {
            let writer = Arc::clone(shared);
            if let Err(error) = thread("audit", move || writer.write(file)) {
                shared.progress.send_replace(Progress { tried: u64::MAX, failure: Some(error.message) });
            }
        }
        let mut queue = shared.queue.lock();
        queue.count += 1;
        if queue.entries.len() < QUEUED {
            queue.entries.push_back(entry)
        } else {
            queue.lost += 1
        }
        shared.queued.notify_one();
    }

    /// Why entries aren't reaching the file, once those so far have been tried.
    pub async fn failure(&self) -> Option<String> {
        let shared = self.shared.get()?;
        let _ = tokio::time::timeout(WRITTEN, shared.tried()).await;
        let is_losing = shared.queue.lock().lost > 0;
        shared.progress.borrow().failure.clone().or(is_losing.then(|| "the disk is too slow".into()))
    }

    /// Adds `last` if there is a file, and waits until all has been tried.
    pub async fn close(&self, last: Entry) {
        let Some(shared) = self.shared.get().filter(|_| self.file.lock().is_none()) else { return };
        self.record(last);
        shared.tried().await;
        shared.queue.lock().is_closed = true;
        shared.queued.notify_one();
    }
}

impl Writer {
    async fn tried(&self) {
        let count = self.queue.lock().count;
        let _ = self.progress.subscribe().wait_for(|progress| progress.tried >= count).await;
    }

    /// A thread's whole job.
    fn write(&self, mut file: AuditFile) {
        loop {
            let (first, count) = {
                let queue = self.queue.lock();
                (queue.entries.front().cloned(), queue.count)
            };
            let failure = match first.map(|entry| file.append(&entry)) {
                Some(Ok(())) => {
                    let mut queue = self.queue.lock();
                    queue.entries.pop_front();
                    queue.state_gap();
                    continue;
                }
                Some(Err(error)) => Some(error.to_string()),
                None => None,
            };
            let max_wait = if failure.is_some() { RETRY } else { Duration::MAX };
            self.progress.send_replace(Progress { tried: count, failure });
            let is_idle = |queue: &mut Queue| queue.count == count && !queue.is_closed;
            let mut queue = self.queue.lock();
            self.queued.wait_while_for(&mut queue, is_idle, max_wait);
            if queue.is_closed {
                return;
            }
        }
    }
}
