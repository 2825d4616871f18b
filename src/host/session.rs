//! What a host's threads share.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{OnceLock, mpsc};
use parking_lot::Mutex;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::{Notify, watch};

use super::activity::Activity;
use super::arming::Armory;
use super::audience::{Presence, Seat};
use super::audit::Audit;
use super::curtain::Curtain;
use super::desk::Desk;
use super::feed::{Event, Feed};
use super::herald::Herald;
use super::keyboard::Keyboard;
use super::pacing::Ear;
use super::polling::Looks;
use super::pump::Order;
use super::record::Record;
use super::recorder::{Happening, Recorder};
use super::situation::Situation;
use crate::config::Policy;
use crate::gate::Gate;
use crate::link::{Company, Keeper, Link};
use crate::model::{Encoding, Info, Key, LineAct, Mode, Name, Size, State};
use crate::shell::{Kind, Token};
use crate::store::{AuditFile, Home, Log};
use crate::term::{Emulator, Masker, Modes};
use crate::tmux::Server;
use crate::wire::start::{Origin, Start};

/// How much of the last line a listing shows.
const LAST_LINE_BYTES: usize = 200;

/// How many lines an error shows of the terminal.
const LAST_LINES: usize = 8;

/// Whose a session is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Person,
    /// The person started it, for agents to use and to end.
    Served,
    Agent,
}

/// One session.
pub struct Session {
    pub name: Name,
    pub id: String,
    command: Vec<String>,
    started_at: String,
    pub prefix: Key,
    pub owner: Owner,
    /// The process from which all in the session descend.
    pub root: u32,
    /// The tmux pane that `wrap` runs in.
    pub around: Option<(Server, u32)>,
    /// An outer session that shows this one to its own agents.
    pub seen_in: Mutex<Option<Name>>,
    pub presence: Presence,
    /// Whether it goes on without `wrap`'s terminal.
    kept: AtomicBool,
    /// Whether its shells may be probed and hooked.
    pub hooks: bool,
    pub token: Token,
    pub policy: Policy,
    pub masker: Masker,
    pub agent_passwords: bool,
    pub ask_timeout: Duration,
    pub desk: Desk,
    pub audit: Audit,
    /// Whether the mode is `private` or another session is shown here, and what is held while the mode is being switched.
    pub private: watch::Sender<bool>,
    pub switching: Mutex<()>,
    /// Whether its program waits for approval to start, and the signal that it has stopped for that.
    pub held: AtomicBool,
    pub stopped: Notify,
    /// Whether the output may have marks of ours in it.
    pub marked: AtomicBool,
    pub curtain: Curtain,
    pub herald: Herald,
    pub ear: Ear,
    pub armory: Armory,
    /// Takes what the person's keys do to a serial line.
    pub line_acts: OnceLock<mpsc::SyncSender<LineAct>>,
    pub encoding: Option<Encoding>,
    pub link: Box<dyn Link>,
    pub keyboard: Keyboard,
    pub feed: Feed,
    pub record: Record,
    pub recorder: Option<Recorder>,
    /// What the program has switched on, as of the last output that was passed on.
    pub modes: Mutex<Modes>,
    /// How often the output has entered the alternate screen.
    pub stays: AtomicU64,
    /// Held by the agent that is typing. It holds the time of the last Enter that one pressed.
    pub turn: tokio::sync::Mutex<Option<Instant>>,
    size: Mutex<Size>,
    pub hung_up: Notify,
    /// Held while its processes are being ended, so that the host stays for that.
    pub closing: tokio::sync::Mutex<()>,
    /// Whether it has ended, is stored, and has given up its name.
    pub gone: watch::Sender<bool>,
    orders: mpsc::Sender<Order>,
}

/// What has been made for a session before it starts.
pub struct Parts<'a> {
    pub name: Name,
    pub id: String,
    pub link: Box<dyn Link>,
    pub home: &'a Home,
    pub log: Option<&'a Log>,
    pub recorder: Option<Recorder>,
    pub token: Token,
    pub root: u32,
    pub policy: Policy,
    pub masker: Masker,
    pub held: bool,
}

/// The seat of `wrap`'s terminal, if there is one.
pub fn own_seat(origin: &Origin) -> Option<Seat> {
    let Origin::Wrap { tty, screen, .. } = origin else { return None };
    Some(Seat { id: Seat::OWN, keys: tty.is_some(), screen: *screen, read_only: false, follows: false })
}

impl Session {
    /// The session, and the receiving end of its orders to the pump.
    pub fn new(
        start: &Start,
        Parts { name, id, link, home, log, recorder, token, root, policy, masker, held }: Parts<'_>,
    ) -> (Self, mpsc::Receiver<Order>) {
        let settings = &start.settings;
        let audit = log.zip(settings.log_max).map(|(log, max)| AuditFile::new(home, &log.path(), max));
        let (mut emulator, mut activity) =
            (Emulator::new(start.size).masking(masker.clone()), Activity::new(token, link.keeper().is_none()));
        let private = settings.mode == Mode::Private;
        activity.set_private(private, &mut emulator);
        activity.tracker.noisy = link.serial().is_some();
        // A window that is polled has its own setting for that.
        let encoding = settings.encoding.filter(|_| link.polled().is_none());
        activity.looks = link.polled().map(|_| Looks::new());
        let (orders, received) = mpsc::channel();
        let now = Timestamp::now();
        let session = Self {
            name,
            id,
            command: start.program.shown.iter().map(|word| masker.command(word)).collect(),
            started_at: now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            prefix: start.settings.prefix,
            owner: match start.origin {
                Origin::Wrap { .. } | Origin::Share { .. } | Origin::Detached => Owner::Person,
                Origin::Serve(_) => Owner::Served,
                Origin::Spawn { .. } => Owner::Agent,
            },
            root,
            around: Server::own_pane().filter(|_| matches!(start.origin, Origin::Wrap { .. })),
            seen_in: Mutex::default(),
            presence: Presence::new(own_seat(&start.origin)),
            kept: matches!(start.origin, Origin::Wrap { keep: true, .. }).into(),
            hooks: start.settings.hook,
            token,
            policy,
            agent_passwords: settings.agent_passwords || matches!(start.origin, Origin::Spawn { .. }),
            ask_timeout: settings.ask_timeout,
            desk: Desk::default(),
            audit: Audit::new(audit, masker.clone()),
            masker,
            private: watch::Sender::new(private),
            switching: Mutex::default(),
            held: held.into(),
            stopped: Notify::new(),
            marked: AtomicBool::new(false),
            curtain: Curtain::default(),
            herald: Herald::default(),
            ear: Ear::default(),
            armory: Armory::default(),
            line_acts: OnceLock::new(),
            encoding,
            link,
            keyboard: Keyboard::new(Gate::new(start.settings.mode), encoding),
            feed: Feed::new(settings.log_wait),
            record: Record::new(emulator, settings, log.map(|log| log.view()), activity),
            recorder,
            modes: Mutex::default(),
            stays: AtomicU64::new(0),
            turn: tokio::sync::Mutex::default(),
            size: start.size.into(),
            hung_up: Notify::new(),
            closing: tokio::sync::Mutex::default(),
            gone: watch::Sender::new(false),
            orders,
        };
        (session, received)
    }

    /// What is known of those who see the terminal through the program that keeps it.
    pub fn company(&self) -> Company {
        self.link.keeper().map(Keeper::company).unwrap_or_default()
    }

    pub fn outlives_wrap(&self) -> bool {
        self.kept.load(Ordering::Acquire)
    }

    pub fn keep(&self) {
        self.kept.store(true, Ordering::Release);
    }

    pub fn size(&self) -> Size {
        *self.size.lock()
    }

    /// Only the pump may, once it has seen to the terminals.
    pub fn resize(&self, size: Size) {
        // The emulator must have the new size before the program redraws for it.
        self.feed.push(Event::Resize(size));
        self.recorder.iter().for_each(|recorder| recorder.add(Happening::Resize(size)));
        *self.size.lock() = size;
        self.link.resize(size);
    }

    pub fn modes(&self) -> Modes {
        self.modes.lock().clone()
    }

    /// The number of the stay on the alternate screen, if the output that has been passed on ends there.
    pub fn stay(&self) -> Option<u64> {
        self.modes.lock().full_screen().then(|| self.stays.load(Ordering::Relaxed))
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
        if let Some(keeper) = self.link.keeper() {
            keeper.come_back(&self.curtain.in_place(dropped, shown));
        } else if self.curtain.lift(dropped, shown) {
            self.order(Order::Lift);
        }
    }

    /// Moves the cursor to a new row, ahead of whatever the program prints next.
    pub fn break_row(&self) {
        match self.link.keeper() {
            Some(keeper) => keeper.print(b"\r\n"),
            None if self.curtain.draw(false) => self.lift_curtain(0, b"\r\n"),
            None => {}
        }
    }

    /// Whether the terminal may have moved on since it was last looked at.
    fn is_stale(&self) -> bool {
        self.record.lock().activity.looks.as_ref().is_some_and(Looks::is_stale)
    }

    pub fn state(&self) -> State {
        if self.record.lock().end.is_some() {
            State::Ended
        } else if *self.private.borrow() {
            State::Unknown
        } else if self.link.trouble().is_some() {
            State::Unreachable
        } else if self.is_stale() {
            State::Unknown
        } else if self.keyboard.with_gate(|gate| gate.suspended()) {
            State::Suspended
        } else {
            let situation = Situation::of(self);
            // A spawned line is the session's one command, unless it has led to a shell.
            let is_command =
                || !situation.scene.is_far() && Kind::interactive(&situation.scene.foreground.words).is_none();
            match situation.state() {
                State::Unknown if self.owner == Owner::Agent && situation.shell.is_none() && is_command() => {
                    State::Running
                }
                // It may as well be a command of theirs that has printed nothing.
                State::PersonTyping if self.link.polled().is_some() => State::Unknown,
                state => state,
            }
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
        let (title, is_private) = (self.record.lock().emulator.title(), *self.private.borrow());
        let title = self.link.polled().map_or(title, |polled| self.masker.command(&polled.title()));
        let inner = self.keyboard.with_gate(|gate| gate.inner.clone());
        Info {
            name: self.name.clone(),
            id: self.id.clone(),
            command: self.command.clone(),
            pid: self.link.pid(),
            started_at: self.started_at.clone(),
            agent_input: mode <= Mode::Ask && inner.is_none(),
            mode,
            kind: self.link.kind().into(),
            state,
            attached: (self.presence.is_shown() || self.company().shown) && state != State::Ended,
            title: if is_private { String::new() } else { title },
            last_line: if is_private || self.is_stale() { String::new() } else { self.ends(1).concat() },
            spawned: self.owner == Owner::Agent,
            place: None,
            inner: inner.and_then(|inner| inner.name),
        }
    }
}
