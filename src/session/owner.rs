//! The owner of a session's state, and of its ports.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};
use tokio::time::Instant;

use super::audit_queue::AuditQueue;
use super::changes::{Changes, Notifier};
use super::input::approvals::Approvals;
use super::input::bounds::Bounds;
use super::input::trigger_list::Triggers;
use super::ports::{HostPort, KeyboardPort, OutputPort, PersonPort, TtyPort};
use super::state::screen::{Pin, SessionState};
use super::state::shell::ShellState;
use crate::config::SessionSettings;
use crate::link::Capabilities;
use crate::model::limits::APPROVAL_BYTES;
use crate::model::{CurrentName, Encoding, End, Error, LineNo, Mode, Result, Screen, Size};
use crate::shell::Token;
use crate::store::{Entry, LogView, Snapshot};
use crate::term::{Emulator, Live, Masker};

/// How much an ended session keeps of the lines that came after its log had stopped.
const REMAINS_BYTES: usize = 64 << 10;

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

/// What a session is told once.
pub struct Setup<'a> {
    pub name: CurrentName,
    pub owner: Owner,
    pub settings: &'a SessionSettings,
    pub link: Capabilities,
    /// The process at the far end.
    pub pid: u32,
    pub size: Size,
    pub token: Token,
    pub bounds: Bounds,
    pub masker: Masker,
    pub log: Option<LogView>,
}

/// One session.
pub struct Session {
    pub name: CurrentName,
    pub(super) owner: Owner,
    pub(super) link: Capabilities,
    pub(super) pid: u32,
    /// Those that a terminal had before it was shared.
    pub(super) first_processes: Vec<u32>,
    /// Whether its shells may be probed and hooked.
    pub(super) hooks: bool,
    pub(super) token: Token,
    pub bounds: Bounds,
    pub masker: Masker,
    pub(super) encoding: Option<Encoding>,
    pub agent_passwords: bool,
    pub(super) ask_timeout: Duration,

    pub(super) tty: Rc<dyn TtyPort>,
    pub(super) keyboard: Rc<dyn KeyboardPort>,
    pub(super) output: Rc<dyn OutputPort>,
    pub(super) person: Rc<dyn PersonPort>,
    pub(super) host: Rc<dyn HostPort>,

    state: RefCell<SessionState>,
    pub(super) changed: Notifier,
    pub(super) reached: Notifier,
    /// Notified when the log has more to write, and when it has written.
    pub(super) log_changed: Notifier,
    /// Its one permit is held by the agent that is typing.
    pub(super) turn: Semaphore,
    pub(super) approvals: Approvals,
    pub triggers: Triggers,
    pub(super) audit_queue: AuditQueue,
}

/// The moment `ms` from now, or a year from now if that is sooner.
pub fn deadline(ms: u64) -> Instant {
    Instant::now() + Duration::from_millis(ms).min(Duration::from_secs(365 * 24 * 3600))
}

impl Session {
    pub fn new(
        setup: Setup<'_>,
        ports: Rc<impl TtyPort + KeyboardPort + OutputPort + PersonPort + HostPort + 'static>,
    ) -> Self {
        let Setup { name, owner, settings, link, pid, size, token, bounds, masker, log } = setup;
        let (mut emulator, mut shells) = (Emulator::new(size).masking(masker.clone()), ShellState::new(token, link));
        shells.set_private(settings.mode == Mode::Private, &mut emulator);
        Self {
            name,
            owner,
            link,
            pid,
            first_processes: if link.owns_terminal {
                Vec::new()
            } else {
                ports.processes().iter().map(|process| process.pid).collect()
            },
            hooks: settings.hook,
            token,
            bounds,
            masker,
            encoding: settings.encoding,
            agent_passwords: settings.agent_passwords,
            ask_timeout: settings.ask_timeout,
            tty: ports.clone(),
            keyboard: ports.clone(),
            output: ports.clone(),
            person: ports.clone(),
            host: ports,
            state: SessionState::new(emulator, shells, settings, link.output_wait(settings.log_wait), log).into(),
            changed: Notifier::default(),
            reached: Notifier::default(),
            log_changed: Notifier::default(),
            turn: Semaphore::new(1),
            approvals: Approvals::default(),
            triggers: Triggers::default(),
            audit_queue: AuditQueue::default(),
        }
    }

    /// It must be given back before an await.
    pub fn state(&self) -> RefMut<'_, SessionState> {
        self.state.borrow_mut()
    }

    /// Each change of the screen or the transcript, and the end.
    pub(super) fn changes(&self) -> Changes<'_> {
        self.changed.subscribe()
    }

    /// Only what bears on a command's end: a prompt's mark, an announced change, and the end.
    pub(super) fn milestones(&self) -> Changes<'_> {
        self.reached.subscribe()
    }

    /// Tells the tasks of a change that no event has made.
    pub(super) fn announce(&self) {
        self.reached.notify();
        self.changed.notify();
        self.log_changed.notify();
    }

    pub fn end(&self, end: End) {
        self.state().end = Some(end);
        self.announce();
    }

    /// The transcript as it is now, with the lines from `from` on, as far as memory has them.
    pub fn snapshot(&self, from: Option<LineNo>) -> Snapshot {
        let state = self.state();
        let recent = from.map_or(Vec::new(), |from| state.recent.from(from));
        Snapshot { end: state.end, ..Snapshot::of(&state.emulator, state.log.clone(), recent) }
    }

    /// As [`Self::snapshot`], but ending with `live`, which is from earlier, and without the screen.
    pub fn snapshot_until(&self, from: LineNo, live: Live) -> Snapshot {
        let state = self.state();
        let screen = Screen::blank(state.emulator.size());
        Snapshot {
            end: state.end,
            screen,
            log: state.log.clone(),
            recent: state.recent.from(from),
            live,
            withheld: 0,
            undecoded: state.emulator.undecoded(),
            times: None,
        }
    }

    /// What is stored of the session once it has ended. Without a log, that is only its screen.
    pub fn remains(&self) -> Snapshot {
        let unlogged = self.state().log.as_ref().map(LogView::end);
        let mut snapshot = self.snapshot(unlogged);
        let end = snapshot.live.offset;
        snapshot.recent.retain(|chunk| chunk.offset + (chunk.text.len() + REMAINS_BYTES) as u64 > end);
        snapshot
    }

    pub fn pin(&self, line: LineNo) -> Pin {
        let pin = Rc::new(Cell::new(line));
        let mut state = self.state();
        state.pins.retain(|pin| pin.strong_count() > 0);
        state.pins.push(Rc::downgrade(&pin));
        Pin(pin)
    }

    /// The last lines that aren't empty, oldest first, each cut to its end.
    pub fn ends(&self, count: usize) -> Vec<String> {
        let snapshot = self.snapshot(None);
        let in_pane = self.state().lines_of_pane(self.output.stay());
        let lines =
            in_pane.as_ref().or(snapshot.full_screen().map(|screen| &screen.rows)).unwrap_or(&snapshot.live.lines);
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

    /// Has another thread do `work`, which is given a test that says to give up: once `deadline` has passed, or the call has
    /// been dropped.
    pub async fn offload<T: Send + 'static>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&dyn Fn() -> bool) -> T + Send + 'static,
    ) -> Result<T> {
        let (done, result) = oneshot::channel();
        self.host.offload(Box::new(move || {
            let value = work(&|| done.is_closed() || Instant::now() > deadline);
            let _ = done.send(value);
        }));
        result.await.map_err(|error| Error::failed("read the transcript", error))
    }

    /// Lets `read` take a little of the transcript from `line` on, on another thread if that needs the disk.
    pub(super) async fn read_from<T: Send + 'static>(
        &self,
        line: LineNo,
        read: impl FnOnce(&Snapshot) -> T + Send + 'static,
    ) -> Option<T> {
        let snapshot = self.snapshot(Some(line));
        match snapshot.recent.first().map_or(snapshot.live.first, |chunk| chunk.first) <= line {
            true => Some(read(&snapshot)),
            false => self.offload(Instant::now(), move |_| read(&snapshot)).await.ok(),
        }
    }

    pub fn audit(&self, entry: Entry) {
        self.audit_queue.add(entry);
        self.write_audit(false);
    }

    /// Masks the audit's entries that wait for nothing, or at the `end` all, and has them written.
    pub fn write_audit(&self, end: bool) {
        while let Some((mut entry, age)) = self.audit_queue.next(end) {
            for text in [&mut entry.text, &mut entry.note].into_iter().flatten() {
                *text = self.masker.command(text);
                if text.len() > APPROVAL_BYTES {
                    let cut = text.floor_char_boundary(APPROVAL_BYTES);
                    text.replace_range(cut.., &format!("[… {} bytes left out]", text.len() - cut));
                }
            }
            self.host.audit(entry, age);
        }
    }
}
