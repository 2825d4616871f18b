//! The link to a tmux pane. tmux keeps the pty, and one control client carries all that is asked of it.
//!
//! `output` gets what the pane prints, through the `inbox`, after a `picture` of what it had. `input` types, `state`
//! follows the pane and its mode, and `people` shows things to those who are attached.

mod inbox;
mod input;
mod output;
mod people;
mod picture;
mod state;

use parking_lot::{Condvar, Mutex, MutexGuard};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::{Capabilities, Change, Event, ExternalTerminal, HeldMode, Link, Popup, ViewerState, unread_after_a_moment};
use crate::model::{Code, Discipline, Encoding, Error, Foreground, Mode, Name, Process, Result, Size};
use crate::sys::pane::{Fifo, Tty};
use crate::tmux::{self, Control, Listing, Pane, Server, Viewer, Words, words};
use inbox::Inbox;
use picture::Picture;
use state::PaneState;

/// How long a request waits for a control client that is being replaced.
const RECONNECTING: Duration = Duration::from_secs(1);

/// tmux takes any amount of input, and the person's keys would wait behind it. So an agent's is held back while
/// the program has this much unread, and that is looked at so often.
const UNREAD_BYTES: usize = 2 << 10;
const UNREAD_PAUSE: Duration = Duration::from_millis(1);

/// The rows above the screen in which a secret that reaches onto it may start.
const CONTEXT_ROWS: u32 = 200;

pub struct Tmux {
    server: Server,
    id: u32,
    /// The same, as tmux writes it.
    pane: String,
    pid: u32,
    tty: Tty,
    /// Where named pipes are made, and how many have been.
    folder: PathBuf,
    /// That of its output, which tmux's pictures must be given too.
    encoding: Option<Encoding>,
    fifos: AtomicU64,
    inbox: Arc<Inbox>,
    reading: Mutex<output::Reading>,
    state: Mutex<PaneState>,
    /// Signalled when the control client is back, and at the end.
    changed: Condvar,
}

/// Links to the pane `id` as the session `name`, in no looser a mode than `mode`. Gives the size and the mode too.
pub fn open(
    server: &Server,
    id: u32,
    name: &Name,
    mode: Mode,
    folder: PathBuf,
    encoding: Option<Encoding>,
) -> Result<(impl Link + use<>, Size, Mode)> {
    let pane = format!("%{id}");
    let facts = server.run(
        &[words(&["display-message", "-p", "-t", &pane, "#{pane_id} #{pane_pid} #{session_id} #{pane_tty}"])],
        false,
    )?;
    let facts: Vec<&str> = facts.trim_end().splitn(4, ' ').collect();
    let (pid, session, tty) = match facts[..] {
        [found, pid, session, tty] if found == pane => (pid.parse().unwrap_or(0), session, tty),
        _ => return Err(Error::new(Code::NoSession, format!("tmux has no pane {pane} with a program in it"))),
    };
    let unusable =
        |error| Error::new(Code::Ended, format!("the pane {pane} has no terminal that can be used: {error}"));
    let tty = Tty::open(Path::new(tty), pid).map_err(unusable)?;
    let link = Tmux {
        server: server.clone(),
        id,
        pane,
        pid,
        tty,
        folder,
        encoding,
        fifos: AtomicU64::new(0),
        inbox: Arc::default(),
        reading: Mutex::default(),
        state: Mutex::new(PaneState::new(mode)),
        changed: Condvar::new(),
    };
    let begun = link.connect(session).and_then(|()| link.begin(name)).and_then(|mode| Ok((link.start_output()?, mode)));
    let (size, mode) = begun.inspect_err(|_| link.leave())?;
    Ok((link, size, mode))
}

impl Tmux {
    fn state(&self) -> MutexGuard<'_, PaneState> {
        self.state.lock()
    }

    fn control(&self) -> Result<Arc<Control>> {
        let mut state = self.state();
        self.changed.wait_while_for(&mut state, |state| state.control.is_none() && state.end.is_none(), RECONNECTING);
        state.control.clone().ok_or_else(|| match state.end {
            Some(_) => Error::new(Code::Ended, "the pane has gone; read still gives its output"),
            None => {
                Error::new(Code::Unreachable, "the connection to tmux has ended, and is being made again; try again")
            }
        })
    }

    fn ask(&self, commands: &[Words]) -> Result<Vec<Vec<u8>>> {
        self.control()?.ask(&tmux::line(commands))
    }

    /// The command that sets one of the pane's options, or with None unsets it.
    fn option(&self, name: &str, value: Option<&str>) -> Words {
        words(
            &[&["set-option", if value.is_some() { "-p" } else { "-pu" }, "-t", &self.pane, name], value.as_slice()]
                .concat(),
        )
    }

    fn fifo(&self) -> io::Result<(Fifo, String)> {
        let name = format!("{}-{}-{}.pipe", std::process::id(), self.id, self.fifos.fetch_add(1, Ordering::Relaxed));
        let path = self.folder.join(name);
        let text = path.to_str().ok_or(io::ErrorKind::InvalidFilename)?.to_owned();
        Fifo::create(path).map(|fifo| (fifo, text))
    }
}

impl Link for Tmux {
    fn kind(&self) -> &'static str {
        "tmux"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::EXTERNAL
    }

    fn pid(&self) -> u32 {
        self.pid
    }

    fn external(&self) -> Option<&dyn ExternalTerminal> {
        Some(self)
    }

    fn read(&self, buffer: &mut [u8], timeout: Option<Duration>) -> Option<usize> {
        Some(self.read_output(buffer, timeout))
    }

    fn events(&self) -> Vec<Event> {
        std::mem::take(&mut self.reading.lock().events)
    }

    fn wake(&self) {
        self.inbox.change(|contents| contents.woken = true);
    }

    fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.type_in(bytes).map_err(io::Error::other)
    }

    fn room(&self) -> usize {
        if self.tty.unread() < UNREAD_BYTES { usize::MAX } else { 0 }
    }

    fn unread(&self) -> usize {
        // tmux writes to the tty only after it has answered the command that typed.
        let _ = self.ask(&[words(&["display-message", "-p", ""])]);
        unread_after_a_moment(|| self.tty.unread())
    }

    fn discard_input(&self) -> bool {
        self.tty.discard_input()
    }

    fn wait_writable(&self) -> bool {
        std::thread::sleep(UNREAD_PAUSE);
        self.state().end.is_none()
    }

    fn wait(&self) -> Change {
        let mut state = self.state();
        self.changed.wait_while(&mut state, |state| state.end.is_none());
        Change::Ended(state.end.and_then(|end| end.exit_code))
    }

    fn hang_up(&self) {
        self.end(None);
    }

    fn resume(&self) {}

    fn resize(&self, _: Size) {}

    fn discipline(&self) -> Option<Discipline> {
        self.tty.discipline()
    }

    fn job(&self) -> Option<u32> {
        self.tty.job()
    }

    fn has_job(&self, job: u32) -> bool {
        self.tty.has_job(job)
    }

    fn foreground(&self) -> Foreground {
        self.tty.foreground()
    }

    fn folder(&self) -> Option<String> {
        self.tty.folder()
    }

    fn processes(&self) -> Vec<Process> {
        self.tty.processes()
    }
}

impl ExternalTerminal for Tmux {
    fn look(&self) -> Result<Option<HeldMode>> {
        let start = Instant::now();
        loop {
            match self.refresh(true) {
                Ok(()) => return Ok(Some(self.state().kept.clone())),
                Err(_) if self.state().end.is_some() || self.tty.wait_closed(Some(Duration::ZERO)) => return Ok(None),
                // The person may have just detached our client.
                Err(_) if start.elapsed() < RECONNECTING => std::thread::sleep(RECONNECTING / 100),
                Err(error) => return Err(error),
            }
        }
    }

    fn is_read(&self) -> bool {
        let settled = {
            let state = self.state();
            state.end.is_some() || state.private == state.is_hidden()
        };
        let contents = self.inbox.lock();
        settled && contents.is_empty() && !contents.busy && !contents.stale
    }

    fn viewer_state(&self) -> ViewerState {
        self.state().viewer_state
    }

    fn leave(&self) {
        self.leave_alternate_screen(b"");
        self.end(None);
        self.give_up();
    }

    fn accept(&self, kept: HeldMode) {
        self.state().accepted = kept;
    }

    fn set_mode(&self, mode: Mode) -> Result<()> {
        self.ask(&[self.option(tmux::MODE, Some(&mode.to_string()))])?;
        self.accept(HeldMode { mode, value: mode.to_string() });
        self.refresh(false)
    }

    fn hide(&self, hidden: bool) {
        {
            let state = &mut *self.state();
            (state.nested, state.stretches, state.private) =
                (hidden, state.stretches + u64::from(hidden), state.private || hidden);
        }
        if hidden {
            let _ = self.ask(&[self.option(tmux::HIDDEN, Some("1"))]);
        }
        self.wake();
    }

    fn has_first_mode(&self) -> bool {
        !self.state().mode_changed
    }

    fn screen(&self) -> Option<(Size, Vec<u8>)> {
        let picture = Picture::of(&self.ask(&Picture::commands(&self.pane, CONTEXT_ROWS)).ok()?)?;
        // Asked afterwards, so that it covers the moment of the picture.
        self.refresh(false).ok()?;
        let state = self.state();
        (!picture.hidden && state.stretches == 0 && state.main_cursor.is_none())
            .then_some((picture.size, picture.paint))
    }

    fn enter_alternate_screen(&self) -> bool {
        self.use_alternate_screen()
    }

    fn expect_long_lines(&self) {
        self.stop_wrapping();
    }

    fn leave_alternate_screen(&self, bytes: &[u8]) {
        self.leave_alternate_screen(bytes);
    }

    fn print(&self, bytes: &[u8]) {
        let _ = self.tty.print(bytes);
    }

    fn viewers(&self) -> Vec<Viewer> {
        self.refresh(true).map(|()| self.state().viewers.clone()).unwrap_or_default()
    }

    fn tell(&self, viewer: &Viewer, text: &str) {
        let _ = match viewer.is_oldest {
            true => self.server.show(viewer, text),
            false => self.ask(&[viewer.message(text)]).map(drop),
        };
    }

    fn alert(&self, viewer: &Viewer, bytes: &str) {
        // They may have cut into what tmux was drawing.
        if crate::sys::pane::print_to(viewer.tty.as_ref(), bytes.as_bytes()).is_ok() {
            let _ = self.ask(&[words(&["refresh-client", "-t", &viewer.tty])]);
        }
    }

    fn popup(&self, viewer: &Viewer, size: Size) -> Option<Box<dyn Popup>> {
        Some(Box::new(self.open_popup(viewer, size)?))
    }

    fn pass_on(&self, viewer: &Viewer, keys: &[u8]) {
        self.give_keys(viewer, keys);
    }

    fn panes(&self) -> Result<Vec<Pane>> {
        let listing = Listing::default();
        listing.read(&String::from_utf8_lossy(&self.ask(&listing.commands())?.join(&b'\n')))
    }

    fn destroy(&self) -> Result<()> {
        let killed = {
            let _alone = self.server.alone();
            self.ask(&[words(&["kill-window", "-t", &self.pane])])
        };
        // With its session's last window, the client goes too, and may not get its answer.
        killed.map(drop).or_else(|error| self.tty.wait_closed(Some(RECONNECTING)).then_some(()).ok_or(error))
    }
}
