//! Bytes on their way from or to a handle. Windows can't say whether a pipe is ready, so a thread does the
//! blocking, and its queue can be asked, waited for and woken.

use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::thread;

/// The most that waits in a queue.
const BYTES: usize = 32 << 10;

#[derive(Default)]
struct QueueState {
    bytes: VecDeque<u8>,
    /// Whether no more can be added.
    closed: bool,
    woken: bool,
    task: Option<Waker>,
}

impl QueueState {
    fn room(&self) -> usize {
        BYTES - self.bytes.len()
    }
}

#[derive(Default)]
pub struct Queue {
    state: Mutex<QueueState>,
    changed: Condvar,
}

impl Queue {
    /// Starts the thread that fills it from `read`, until that gives nothing or the queue is closed.
    pub fn fill_from(self: &Arc<Self>, mut read: impl FnMut(&mut [u8]) -> io::Result<usize> + Send + 'static) {
        self.work("reader", move |queue| {
            let mut buffer = vec![0; BYTES];
            while let count @ 1.. = read(&mut buffer)? {
                let mut rest = &buffer[..count];
                while !rest.is_empty() {
                    queue.wait_for_room(None);
                    rest = &rest[queue.put(rest)?..];
                }
            }
            Ok(())
        });
    }

    /// Starts the thread that empties it into `write`, until that fails or the queue is closed and empty.
    pub fn empty_into(self: &Arc<Self>, mut write: impl FnMut(&[u8]) -> io::Result<usize> + Send + 'static) {
        self.work("writer", move |queue| {
            loop {
                let front =
                    queue.wait(None, |state| !state.bytes.is_empty() || state.closed).bytes.as_slices().0.to_vec();
                if front.is_empty() {
                    return Ok(());
                }
                // They leave the queue only now, so that an empty one has been delivered.
                let written = write(&front);
                queue.change(|state| drop(state.bytes.drain(..*written.as_ref().unwrap_or(&state.bytes.len()))));
                written?;
            }
        });
    }

    fn work(self: &Arc<Self>, name: &str, work: impl FnOnce(&Self) -> io::Result<()> + Send + 'static) {
        let queue = Arc::clone(self);
        let work = move || {
            let _ = work(&queue);
            queue.close();
        };
        if thread(name, work).is_err() {
            self.close();
        }
    }

    fn change<T>(&self, act: impl FnOnce(&mut QueueState) -> T) -> T {
        let mut state = self.state.lock();
        let (done, task) = (act(&mut state), state.task.take());
        drop(state);
        self.changed.notify_all();
        task.into_iter().for_each(Waker::wake);
        done
    }

    fn wait(&self, timeout: Option<Duration>, until: impl Fn(&QueueState) -> bool) -> MutexGuard<'_, QueueState> {
        let (mut state, timeout) = (self.state.lock(), timeout.unwrap_or(Duration::MAX));
        self.changed.wait_while_for(&mut state, |state| !until(state), timeout);
        state
    }

    fn poll(&self, context: &Context<'_>, until: impl Fn(&QueueState) -> bool) -> Poll<()> {
        let mut state = self.state.lock();
        if until(&state) {
            return Poll::Ready(());
        }
        state.task = Some(context.waker().clone());
        Poll::Pending
    }

    /// Adds as much as fits, which may be nothing.
    pub fn put(&self, bytes: &[u8]) -> io::Result<usize> {
        self.change(|state| {
            let fits = if state.closed { Err(io::ErrorKind::BrokenPipe)? } else { bytes.len().min(state.room()) };
            state.bytes.extend(&bytes[..fits]);
            Ok(fits)
        })
    }

    /// Takes bytes. 0 means that [`Self::wake`] was called or `timeout` passed, and None that there will be no more.
    pub fn take(&self, buffer: &mut [u8], timeout: Option<Duration>) -> Option<usize> {
        drop(self.wait(timeout, |state| !state.bytes.is_empty() || state.closed || state.woken));
        self.change(|state| match state.bytes.read(buffer).ok()? {
            0 if state.closed => None,
            count => {
                state.woken &= count > 0;
                Some(count)
            }
        })
    }

    pub fn wake(&self) {
        self.change(|state| state.woken = true);
    }

    pub fn close(&self) {
        self.change(|state| state.closed = true);
    }

    /// False if it is closed, or `timeout` passed first.
    pub fn wait_for_room(&self, timeout: Option<Duration>) -> bool {
        let has_room = |state: &QueueState| state.room() >= BYTES / 2;
        let state = self.wait(timeout, |state| has_room(state) || state.closed);
        has_room(&state) && !state.closed
    }

    pub fn wait_until_empty(&self, timeout: Duration) {
        drop(self.wait(Some(timeout), |state| state.bytes.is_empty()));
    }

    /// False if `timeout` passed first.
    pub fn wait_until_closed(&self, timeout: Duration) -> bool {
        self.wait(Some(timeout), |state| state.closed).closed
    }

    /// Whether it is open, and empty.
    pub fn is_idle(&self) -> bool {
        let state = self.state.lock();
        state.bytes.is_empty() && !state.closed
    }

    pub fn poll_bytes(&self, context: &Context<'_>) -> Poll<()> {
        self.poll(context, |state| !state.bytes.is_empty() || state.closed)
    }

    pub fn poll_room(&self, context: &Context<'_>) -> Poll<()> {
        self.poll(context, |state| state.room() > 0 || state.closed)
    }
}
