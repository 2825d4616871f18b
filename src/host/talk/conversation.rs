//! One session's messages, as all its threads share them.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::model::{Code, CommandInfo, Error, Inbox, Listen, Message, Result};
use crate::store::now_in_seconds;

/// How many of each side's messages are kept, and of how many agents a message notes that they have had it.
const KEPT: usize = 50;
const READERS: usize = 8;

/// A page doesn't open by itself so soon after a key.
const TYPING: Duration = Duration::from_secs(2);

/// A message of the person's that has yet to go out.
pub struct Written {
    pub text: String,
    /// Whether it was written in private, and so says nothing of the terminal.
    pub was_private: bool,
}

#[derive(Default)]
struct State {
    messages: VecDeque<Message>,
    last_id: u64,
    outbox: VecDeque<Written>,
    /// The id up to which the person has seen the agents' messages.
    seen: u64,
    last_key: Option<Instant>,
    /// The terminals on which a page has opened by itself, and when.
    pages: HashMap<u64, Instant>,
    /// The viewers of an external terminal that a thread is bringing the agents' messages to.
    viewers: HashSet<String>,
}

#[derive(Default)]
pub struct Conversation {
    state: Mutex<State>,
    /// Notified when the person has written or a message has gone out, and when the mode changes.
    pub changed: Notify,
    /// Held while the person's messages go out, so that the session's end waits for one that is on its way.
    pub sending: tokio::sync::Mutex<()>,
}

impl Conversation {
    /// Queues the person's `text`. Without any, it means "look at that".
    pub fn write(&self, text: &str, was_private: bool) -> Result<()> {
        let mut state = self.state.lock();
        if state.outbox.len() == KEPT {
            return Err(Error::new(Code::TooLarge, format!("{KEPT} messages are waiting for private to end")));
        }
        let text = Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or("look at that").into();
        state.outbox.push_back(Written { text, was_private });
        self.changed.notify_waiters();
        Ok(())
    }

    pub fn next_written(&self) -> Option<Written> {
        self.state.lock().outbox.pop_front()
    }

    /// Adds a message, which is the person's unless it has an `agent`.
    pub fn add(
        &self,
        agent: Option<String>,
        text: String,
        command: Option<CommandInfo>,
        last_lines: String,
    ) -> Message {
        let mut state = self.state.lock();
        state.last_id += 1;
        let (id, time) = (state.last_id, now_in_seconds(Duration::ZERO));
        let message = Message { id, time, agent, text, command, last_lines, read_by: Vec::new(), is_streamed: false };
        let is_of_its_side = |other: &Message| other.is_persons() == message.is_persons();
        if state.messages.iter().filter(|other| is_of_its_side(other)).count() == KEPT {
            state.messages.iter().position(is_of_its_side).map(|oldest| state.messages.remove(oldest));
        }
        state.messages.push_back(message.clone());
        self.changed.notify_waiters();
        message
    }

    /// The messages that are `wanted`, oldest first.
    pub fn messages(&self, wanted: impl Fn(&Message) -> bool) -> Vec<Message> {
        self.state.lock().messages.iter().filter(|message| wanted(message)).cloned().collect()
    }

    /// The id of the person's latest, or 0.
    pub fn latest(&self) -> u64 {
        self.state.lock().messages.iter().rfind(|message| message.is_persons()).map_or(0, |message| message.id)
    }

    /// Gives what `listen` asks for to the agent with this `label`. With it comes the last of those as it is from now on.
    pub fn deliver(&self, listen: &Listen, label: Option<String>) -> (Inbox, Option<Message>) {
        let mut state = self.state.lock();
        let (inbox, mut last) = (listen.select(state.messages.iter()), None);
        for message in state.messages.iter_mut().filter(|kept| inbox.messages.iter().any(|given| given.id == kept.id)) {
            match &label {
                Some(label) if message.read_by.contains(label) || message.read_by.len() == READERS => {}
                Some(label) => message.read_by.push(label.clone()),
                None => message.is_streamed = true,
            }
            last = Some(message.clone());
        }
        (inbox, last)
    }

    /// The agents' messages that the person has yet to see.
    pub fn unseen(&self) -> Vec<Message> {
        let seen = self.state.lock().seen;
        self.messages(|message| !message.is_persons() && message.id > seen)
    }

    /// Notes that they have seen `messages`, and all before those.
    pub fn mark_seen(&self, messages: &[Message]) {
        let mut state = self.state.lock();
        state.seen = messages.last().map_or(0, |message| message.id).max(state.seen);
    }

    /// Notes a page as open on `terminal`, and says so, unless the person is typing.
    pub fn open_page(&self, terminal: u64) -> bool {
        let mut state = self.state.lock();
        let is_free = state.last_key.is_none_or(|time| time.elapsed() > TYPING);
        is_free.then(|| state.pages.insert(terminal, Instant::now())).is_some()
    }

    pub fn close_page(&self, terminal: u64) {
        self.state.lock().pages.remove(&terminal);
    }

    /// Notes a key on `terminal`, which takes over the page that has opened there. Says for how long that has been up.
    pub fn note_key(&self, terminal: u64) -> Option<Duration> {
        let mut state = self.state.lock();
        state.last_key = Some(Instant::now());
        state.pages.remove(&terminal).map(|since| since.elapsed())
    }

    /// Takes the job of showing messages to the viewer at `tty`, unless a thread has it.
    pub fn claim_viewer(&self, tty: &str) -> bool {
        self.state.lock().viewers.insert(tty.into())
    }

    /// Gives that job up, unless there are messages to show and it `can_show` them. Says whether it has.
    pub fn release_viewer(&self, tty: &str, can_show: bool) -> bool {
        let mut state = self.state.lock();
        let has_unseen = state.messages.iter().any(|message| !message.is_persons() && message.id > state.seen);
        !(has_unseen && can_show) && state.viewers.remove(tty)
    }
}
