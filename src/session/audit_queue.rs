//! The audit's entries that must wait, so that the file has them in their order.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::store::Entry;

/// An entry that isn't settled yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct EntryId(u64);

#[derive(Default)]
pub struct AuditQueue {
    /// The readers whose input is under way, each with the ends of their commands that must follow its entry.
    under_way: RefCell<Vec<(String, Vec<Entry>)>>,
    entries: RefCell<VecDeque<(Entry, Instant, Option<EntryId>)>>,
    unsettled: Cell<u64>,
}

impl AuditQueue {
    pub fn begin_input(&self, reader: &str) {
        self.under_way.borrow_mut().push((reader.into(), Vec::new()));
    }

    pub fn end_input(&self, reader: &str) {
        let at = self.under_way.borrow().iter().position(|(held, _)| held == reader);
        let held = at.map_or(Vec::new(), |at| self.under_way.borrow_mut().remove(at).1);
        held.into_iter().for_each(|entry| self.add(entry));
    }

    pub fn add(&self, entry: Entry) {
        let holds = |(reader, _): &&mut (String, _)| entry.event == "exit" && entry.by.as_ref() == Some(reader);
        match self.under_way.borrow_mut().iter_mut().find(holds) {
            Some((_, held)) => held.push(entry),
            None => self.entries.borrow_mut().push_back((entry, Instant::now(), None)),
        }
    }

    /// Adds an entry that may yet be changed, and holds up those after it until then.
    pub fn add_unsettled(&self, entry: Entry) -> EntryId {
        let id = EntryId(self.unsettled.replace(self.unsettled.get() + 1));
        self.entries.borrow_mut().push_back((entry, Instant::now(), Some(id)));
        id
    }

    pub fn settle(&self, id: EntryId, change: impl FnOnce(&mut Entry)) {
        if let Some((entry, _, unsettled)) = self.entries.borrow_mut().iter_mut().find(|queued| queued.2 == Some(id)) {
            *unsettled = None;
            change(entry);
        }
    }

    /// The next entry that can be written, and how long it has waited. At the `end`, each can.
    pub fn next(&self, end: bool) -> Option<(Entry, Duration)> {
        let mut entries = self.entries.borrow_mut();
        entries.front().filter(|(_, _, unsettled)| end || unsettled.is_none())?;
        entries.pop_front().map(|(entry, since, _)| (entry, since.elapsed()))
    }
}
