//! Whether a terminal is on standby, and the way from the person's key to the thread that shares it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::gate::Command;
use crate::model::Mode;

/// How long the person's next keys wait for a disk on which the log is being made.
const SHARING: Duration = Duration::from_secs(5);

/// The commands that count on standby. The last does only while all agents are stopped.
const COMMANDS: &[Command] =
    &[Command::Toggle(Mode::Private), Command::Message, Command::Stop, Command::Help, Command::Toggle(Mode::Deny)];

pub struct Standby {
    is_on: AtomicBool,
    /// Dropped once the sharing has been tried.
    waiting: Mutex<Option<SyncSender<()>>>,
    asked: Notify,
}

impl Standby {
    pub fn new(is_on: bool) -> Self {
        Self { is_on: is_on.into(), waiting: Mutex::default(), asked: Notify::new() }
    }

    pub fn is_on(&self) -> bool {
        self.is_on.load(Ordering::Acquire)
    }

    /// The only commands that count. There are none once all do.
    pub fn commands(&self, is_stopped: impl FnOnce() -> bool) -> &'static [Command] {
        if self.is_on() { &COMMANDS[..COMMANDS.len() - usize::from(!is_stopped())] } else { &[] }
    }

    /// Has the terminal shared, unless it is. Says whether it is then. It blocks.
    pub fn share(&self) -> bool {
        if self.is_on() {
            let (waiting, tried) = sync_channel(0);
            *self.waiting.lock() = Some(waiting);
            self.asked.notify_one();
            let _ = tried.recv_timeout(SHARING);
        }
        !self.is_on()
    }

    /// Waits until the person asks for that.
    pub async fn asked(&self) {
        self.asked.notified().await;
    }

    pub fn note_tried(&self, is_shared: bool) {
        self.is_on.fetch_and(!is_shared, Ordering::AcqRel);
        self.waiting.lock().take();
    }
}
