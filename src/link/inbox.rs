//! Output and events that another thread has found, in their order, until the pump reads them.

use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::io::Read;
use std::time::Duration;

use super::Event;

enum Item {
    Event(Event),
    Output(VecDeque<u8>),
}

#[derive(Default)]
struct Contents {
    items: VecDeque<Item>,
    bytes: usize,
    /// Those that the last read has passed.
    events: Vec<Event>,
    woken: bool,
    closed: bool,
}

#[derive(Default)]
pub struct Inbox {
    contents: Mutex<Contents>,
    filled: Condvar,
}

impl Inbox {
    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock()
    }

    fn change(&self, act: impl FnOnce(&mut Contents)) {
        act(&mut self.lock());
        self.filled.notify_one();
    }

    pub fn push(&self, output: &[u8]) {
        self.change(|contents| {
            contents.bytes += output.len();
            match contents.items.back_mut() {
                Some(Item::Output(last)) => last.extend(output),
                _ => contents.items.extend((!output.is_empty()).then(|| Item::Output(output.to_vec().into()))),
            }
        });
    }

    pub fn push_event(&self, event: Event) {
        self.change(|contents| contents.items.push_back(Item::Event(event)));
    }

    /// How many bytes are yet to be read.
    pub fn waiting(&self) -> usize {
        self.lock().bytes
    }

    pub fn wake(&self) {
        self.change(|contents| contents.woken = true);
    }

    /// Says that no more will come.
    pub fn close(&self) {
        self.change(|contents| contents.closed = true);
    }

    /// As [`super::Link::read`].
    pub fn read(&self, buffer: &mut [u8], timeout: Option<Duration>) -> Option<usize> {
        let is_idle = |contents: &mut Contents| contents.items.is_empty() && !contents.woken && !contents.closed;
        let mut contents = self.lock();
        self.filled.wait_while_for(&mut contents, is_idle, timeout.unwrap_or(Duration::MAX));
        contents.woken = false;
        while let Some(item) = contents.items.pop_front() {
            match item {
                Item::Event(event) => contents.events.push(event),
                Item::Output(mut bytes) => {
                    let count = bytes.read(buffer).ok()?;
                    contents.bytes -= count;
                    if !bytes.is_empty() {
                        contents.items.push_front(Item::Output(bytes));
                    }
                    return Some(count);
                }
            }
        }
        (!contents.closed).then_some(0)
    }

    /// As [`super::Link::events`].
    pub fn events(&self) -> Vec<Event> {
        std::mem::take(&mut self.lock().events)
    }
}
