//! What a host's threads share.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::external::notice_queue::NoticeQueue;
use super::flag::Flag;
use super::input::keyboard::Keyboard;
use super::lead::Leader;
use super::open_request::OpenRequest;
use super::output::capture::Capture;
use super::output::hook_filter::HookFilter;
use super::output::orders::{Order, Orders};
use super::output::queue::EventQueue;
use super::rules::LiveRules;
use super::sinks::audit::Audit;
use super::sinks::recorder::{CastEvent, Recorder};
use super::standby::Standby;
use super::talk::conversation::Conversation;
use super::talk::open_runs::OpenRuns;
use super::terminals::presence::{Attachment, Presence};
use super::transfer::job::Jobs;
use super::transfer::tap::Tap;
use super::worker::Worker;
use crate::config::SessionSettings;
use crate::gate::Gate;
use crate::link::{Capabilities, ExternalTerminal, Link, ViewerState};
use crate::model::{CurrentName, Encoding, End, Key, LineAct, Mode, Name, Result, Size};
use crate::session::{Event, Later, Owner};
use crate::shell::Token;
use crate::store::Home;
use crate::term::{MaskRules, Modes};
use crate::tmux::Server;
use crate::wire::start::{Origin, Start};

/// One session's host.
pub struct Host {
    pub name: CurrentName,
    pub id: String,
    /// As listings show them.
    pub command: Vec<String>,
    pub started_at: String,
    pub owner: Owner,
    /// The process from which all in the session descend.
    pub root: u32,
    pub prefix: Key,
    pub token: Token,
    pub masks: MaskRules,
    pub encoding: Option<Encoding>,
    /// The tmux pane that `wrap` runs in.
    pub around: Option<(Server, u32)>,

    pub link: Arc<dyn Link>,
    pub capabilities: Capabilities,
    /// For a link that blocks.
    worker: Option<Worker>,
    pub keyboard: Keyboard,
    pub events: Arc<EventQueue>,
    pub orders: Orders,
    pub hook_filter: Arc<HookFilter>,
    pub capture: Capture,
    pub tap: Tap,
    pub jobs: Jobs,
    /// What the program has switched on, as of the last output that was passed on.
    pub modes: Mutex<Modes>,
    /// How often the output has entered the alternate screen.
    pub stays: AtomicU64,
    size: Mutex<Size>,

    pub presence: Presence,
    pub open_request: OpenRequest,
    pub conversation: Conversation,
    pub open_runs: OpenRuns,
    /// Where the person's other sessions are. The simulator has none.
    pub home: Option<Home>,
    pub rules: LiveRules,
    /// How many of the person's `notify-command` are running.
    pub notifiers: AtomicUsize,
    pub external_notices: NoticeQueue,
    /// Takes what the person's keys do to a serial line.
    pub line_acts: OnceLock<mpsc::SyncSender<LineAct>>,
    /// Whether the mode is `private` or another session is shown here, and what is held while the mode is being switched.
    pub private: Flag,
    pub switching: Mutex<()>,
    /// Notified after each change of the gate.
    pub switched: Notify,
    /// The session that this one is beside.
    pub leader: Option<Leader>,
    /// Tells the other sessions of each stop and its end, in their order.
    pub stop_teller: OnceLock<Result<Worker>>,
    /// An outer session that shows this one to its own agents.
    pub seen_in: Mutex<Option<Name>>,
    pub audit: Audit,
    pub recorder: OnceLock<Recorder>,
    pub standby: Standby,

    /// Whether its program waits for approval to start, and the signal that it has stopped for that.
    pub held: AtomicBool,
    pub stopped: Notify,
    /// Whether it goes on without `wrap`'s terminal.
    kept: AtomicBool,
    pub hung_up: Notify,
    /// Held while its processes are being ended, so that the host stays for that.
    pub closing: tokio::sync::Mutex<()>,
    pub end: OnceLock<End>,
    /// Whether it has ended, is stored, and has given up its name.
    pub gone: Flag,
}

/// What has been made for a host before it starts.
pub struct Parts {
    pub name: Name,
    pub id: String,
    pub link: Arc<dyn Link>,
    pub token: Token,
    pub root: u32,
    pub masks: MaskRules,
    pub home: Option<Home>,
    pub rules: LiveRules,
    pub held: bool,
    /// Whether its shell starts with the hook.
    pub is_hooked: bool,
    pub leader: Option<Leader>,
}

/// The attachment of `wrap`'s terminal, if there is one.
pub fn own_attachment(origin: &Origin) -> Option<Attachment> {
    let Origin::Wrap { tty, screen, .. } = origin else { return None };
    Some(Attachment { id: Attachment::OWN, keys: tty.is_some(), screen: *screen, read_only: false, follows: false })
}

impl Host {
    /// The host, and the receiving end of its orders to the pump.
    pub fn new(start: &Start, parts: Parts) -> Result<(Arc<Self>, mpsc::Receiver<Order>)> {
        let Parts { name, id, link, token, root, masks, home, rules, held, is_hooked, leader } = parts;
        let SessionSettings { mode, encoding, prefix, log_wait, .. } = start.settings;
        let capabilities = link.capabilities();
        let (orders, received) = Orders::new(Arc::clone(&link));
        let events = EventQueue::new(capabilities.output_wait(log_wait)).timed(capabilities.noisy);
        let (events, private) = (Arc::new(events), Flag::default());
        let hook_filter = Arc::new(HookFilter::new(Arc::clone(&link), orders.clone(), is_hooked));
        private.set(mode == Mode::Private);
        let host = Self {
            name: CurrentName::new(name),
            id,
            command: masks.words_of_command(&start.program.shown),
            started_at: Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            owner: match start.origin {
                Origin::Wrap { .. } | Origin::Share { .. } | Origin::Detached => Owner::Person,
                Origin::Serve(_) => Owner::Served,
                Origin::Spawn { .. } => Owner::Agent,
            },
            root,
            prefix,
            token,
            encoding,
            around: matches!(start.origin, Origin::Wrap { .. }).then(Server::own_pane).flatten(),
            capabilities,
            worker: capabilities.blocks.then(|| Worker::start("link")).transpose()?,
            keyboard: Keyboard::new(Arc::clone(&link), Arc::clone(&events), Arc::clone(&hook_filter), mode, encoding),
            link,
            events,
            hook_filter,
            capture: Capture::default(),
            tap: Tap::default(),
            jobs: Jobs::default(),
            modes: Mutex::default(),
            stays: AtomicU64::new(0),
            size: start.size.into(),
            presence: Presence::new(own_attachment(&start.origin)),
            open_request: OpenRequest::new(orders.clone()),
            conversation: Conversation::default(),
            open_runs: OpenRuns::default(),
            home,
            rules,
            notifiers: AtomicUsize::new(0),
            orders,
            external_notices: NoticeQueue::default(),
            line_acts: OnceLock::new(),
            private,
            switching: Mutex::default(),
            switched: Notify::new(),
            leader,
            stop_teller: OnceLock::new(),
            seen_in: Mutex::default(),
            audit: Audit::default(),
            masks,
            recorder: OnceLock::new(),
            standby: Standby::new(matches!(start.origin, Origin::Wrap { standby: true, .. })),
            held: held.into(),
            stopped: Notify::new(),
            kept: matches!(start.origin, Origin::Wrap { keep: true, .. }).into(),
            hung_up: Notify::new(),
            closing: tokio::sync::Mutex::default(),
            end: OnceLock::new(),
            gone: Flag::default(),
        };
        host.leader.iter().for_each(|leader| host.keyboard.with_gate(|gate| gate.floor = leader.first.mode));
        Ok((Arc::new(host), received))
    }

    /// Does `work` at once, or after all earlier such work on another thread if the link blocks. That is the only way for
    /// the core's thread to write or to ask there. It is done whether or not its result is awaited.
    pub fn with_link<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Later<'static, T> {
        let Some(worker) = &self.worker else { return Box::pin(std::future::ready(work(self))) };
        let host = Arc::clone(self);
        Box::pin(worker.run(move || work(&host)))
    }

    /// What is known of those who see the terminal through the program that keeps it.
    pub fn viewer_state(&self) -> ViewerState {
        self.link.external().map(ExternalTerminal::viewer_state).unwrap_or_default()
    }

    /// Whether the person is at a terminal from which they can answer a request.
    pub fn is_attended(&self) -> bool {
        self.presence.is_attended() || self.viewer_state().attended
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
        self.events.push(Event::Resize(size));
        self.recorder.get().iter().for_each(|recorder| recorder.add(CastEvent::Resize(size)));
        *self.size.lock() = size;
        self.link.resize(size);
    }

    pub fn modes(&self) -> Modes {
        self.modes.lock().clone()
    }

    /// Hangs up on the program, as when its terminal closes (SIGHUP).
    pub fn hang_up(&self) {
        self.keyboard.with_gate(Gate::end);
        self.link.hang_up();
        self.orders.send(Order::HangUp);
        self.hung_up.notify_one();
    }
}
