//! What a host's threads share.

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Instant;

use jiff::Timestamp;
use tokio::sync::Notify;

use super::activity::Activity;
use super::curtain::Curtain;
use super::feed::Feed;
use super::keyboard::Keyboard;
use super::lock;
use super::pump::Order;
use super::record::Record;
use super::situation::Situation;
use crate::gate::Gate;
use crate::link::Link;
use crate::model::{Info, Key, Mode, Name, State};
use crate::shell::Token;
use crate::store::LogView;
use crate::term::Modes;
use crate::wire::frames::Start;

/// How much of the last line a listing shows.
const LAST_LINE_BYTES: usize = 200;

/// How many lines an error shows of the terminal.
const LAST_LINES: usize = 8;

/// One session.
pub struct Session {
    pub name: Name,
    pub id: String,
    command: Vec<String>,
    started_at: String,
    pub prefix: Key,
    /// Whether the input is a person's keys, and not a file or a pipe.
    pub has_keys: bool,
    /// Whether the output goes to a terminal.
    pub has_screen: bool,
    /// Whether its shells may be probed and hooked.
    pub hooks: bool,
    pub token: Token,
    /// Whether the output may have marks of ours in it.
    pub marked: AtomicBool,
    pub curtain: Curtain,
    pub link: Box<dyn Link>,
    pub keyboard: Keyboard,
    pub feed: Feed,
    pub record: Record,
    /// What the program has switched on, as of the last output that was passed on.
    pub modes: Mutex<Modes>,
    /// Held by the agent that is typing. It holds the time of the last Enter that one pressed.
    pub turn: tokio::sync::Mutex<Option<Instant>>,
    /// The window's height.
    pub rows: AtomicU16,
    pub hung_up: Notify,
    orders: mpsc::Sender<Order>,
}

/// A command as text.
pub fn words(command: &[OsString]) -> Vec<String> {
    command.iter().map(|word| word.to_string_lossy().into()).collect()
}

impl Session {
    /// The session, and the receiving end of its orders to the pump.
    pub fn new(
        name: Name,
        start: &Start,
        link: Box<dyn Link>,
        log: Option<&LogView>,
        token: Token,
    ) -> (Self, mpsc::Receiver<Order>) {
        let (orders, received) = mpsc::channel();
        let now = Timestamp::now();
        let session = Self {
            name,
            id: format!("{:x}-{:x}", now.as_millisecond(), std::process::id()),
            command: words(&start.command),
            started_at: now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            prefix: start.settings.prefix,
            has_keys: start.tty.is_some(),
            has_screen: start.screen,
            hooks: start.settings.hook,
            token,
            marked: AtomicBool::new(false),
            curtain: Curtain::default(),
            link,
            keyboard: Keyboard::new(Gate::new(start.settings.mode)),
            feed: Feed::default(),
            record: Record::new(start.size, start.settings.buffer_size, log.cloned(), Activity::new(token)),
            modes: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
            rows: start.size.rows.into(),
            hung_up: Notify::new(),
            orders,
        };
        (session, received)
    }

    /// Whether a person's terminal is there, and so answers the program's queries.
    pub fn attached(&self) -> bool {
        self.has_keys && self.has_screen
    }

    pub fn modes(&self) -> Modes {
        lock(&self.modes).clone()
    }

    pub fn order(&self, order: Order) {
        // The pump has gone only when the session is ending.
        let _ = self.orders.send(order);
        self.link.wake();
    }

    /// Has the pump take our marks out of the output from now on.
    pub fn arm_filter(&self) {
        self.marked.store(true, Ordering::Release);
    }

    /// Lifts the curtain if it is drawn, with `shown` in place of the first `dropped` bytes behind it.
    pub fn lift_curtain(&self, dropped: usize, shown: &[u8]) {
        if self.curtain.lift(dropped, shown) {
            self.order(Order::Lift);
        }
    }

    pub fn state(&self) -> State {
        if self.record.lock().end.is_some() {
            State::Ended
        } else if self.keyboard.with_gate(|gate| gate.suspended()) {
            State::Suspended
        } else {
            Situation::of(self).state()
        }
    }

    /// The last lines that aren't empty, oldest first, each cut to its end.
    fn ends(&self, count: usize) -> Vec<String> {
        let snapshot = self.record.snapshot(None);
        let lines = snapshot.full_screen().map_or(&snapshot.live.lines, |screen| &screen.rows);
        let end = |line: &str| {
            let cut = line.ceil_char_boundary(line.len().saturating_sub(LAST_LINE_BYTES));
            format!("{}{}", if cut > 0 { "…" } else { "" }, &line[cut..])
        };
        let lines = lines.iter().rev().map(|line| line.trim_end()).filter(|line| !line.is_empty());
        let mut ends: Vec<String> = lines.take(count).map(end).collect();
        ends.reverse();
        ends
    }

    /// What an error shows of the terminal.
    pub fn last_lines(&self) -> String {
        self.ends(LAST_LINES).join("\n")
    }

    /// Acts on the loss of the terminal.
    pub fn hang_up(&self) {
        self.keyboard.with_gate(Gate::end);
        self.link.hang_up();
        self.order(Order::HangUp);
        self.hung_up.notify_one();
    }

    pub fn info(&self) -> Info {
        let (mode, state) = (self.keyboard.with_gate(|gate| gate.mode()), self.state());
        let title = self.record.lock().emulator.title().to_owned();
        Info {
            name: self.name.clone(),
            id: self.id.clone(),
            command: self.command.clone(),
            pid: self.link.pid(),
            started_at: self.started_at.clone(),
            agent_input: mode == Mode::Allow,
            mode,
            kind: self.link.kind().into(),
            state,
            attached: self.attached() && !matches!(state, State::Ended | State::Suspended),
            title,
            last_line: self.ends(1).concat(),
        }
    }
}
