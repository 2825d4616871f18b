//! A PuTTY window that is open already. Keys are sent to it, and its text is copied when a call asks.

use parking_lot::{Condvar, Mutex};
use std::io;
use std::time::{Duration, Instant};

use super::{Capabilities, Change, Event, ExternalTerminal, HeldMode, Inbox, Link, Polled, ViewerState};
use crate::model::{Code, Error, Mode, Result};
use crate::shell::text;
use crate::sys::putty::{self, Window, WindowState};
use crate::term::{Looks, Mirror, Update};

/// While a call waits, the pause between looks is half the time since its input, within these bounds.
const SHORTEST: Duration = Duration::from_millis(3);
const LONGEST: Duration = Duration::from_secs(1);

/// Text that changes late in a wait is looked at again as if the input had come this long before.
const LATE: Duration = Duration::from_millis(120);

/// A copy holds the window up, so a pause is at least this many times as long as the last one took.
const SPARED: u32 = 2;

/// With no call waiting, the looks that follow input, for its echo.
const AFTER_INPUT: [Duration; 2] = [Duration::from_millis(60), Duration::from_millis(400)];

/// Keys are sent one by one, under the gate's lock, so a write takes few.
const PIECE_BYTES: usize = 64;

#[derive(Default)]
struct Shared {
    ended: bool,
    wanted: bool,
    watchers: usize,
    /// When a call last asked or typed, and when the last input was.
    asked: Option<Instant>,
    input: Option<Instant>,
    /// The start of a character that is being typed.
    partial: Vec<u8>,
    /// Whether the mode is private, and whether the next look may find what came in that mode.
    private: bool,
    hiding: bool,
    /// The title that the window had at the end of that.
    hidden_title: Option<String>,
}

pub struct Putty {
    window: Window,
    first_mode: Mutex<(Mode, bool)>,
    mirror: Mutex<Mirror>,
    shared: Mutex<Shared>,
    inbox: Inbox,
    /// Wakes the thread that looks.
    pressed_by: Condvar,
}

/// Links to the window of process `pid`, in `mode`.
pub fn open(pid: u32, programs: &[String], mode: Mode) -> Result<Putty> {
    let missing = || Error::new(Code::NoSession, format!("process {pid} has no PuTTY window; list the windows again"));
    let window = putty::windows(programs)?.into_iter().find(|window| window.pid == pid).ok_or_else(missing)?;
    let looks = Looks { lacks_blank: text::lacks_blank, is_prompt: text::ends_like_a_prompt };
    let link = Putty {
        window,
        first_mode: Mutex::new((mode, true)),
        mirror: Mirror::new(looks).into(),
        shared: Mutex::default(),
        inbox: Inbox::default(),
        pressed_by: Condvar::new(),
    };
    // An earlier sharing may have left private text in the scrollback.
    if link.window.was_private() {
        link.set_mode(Mode::Private)?;
    }
    link.set_mode(mode).map(|()| link)
}

/// The last look, for the thread that looks.
struct Last {
    at: Instant,
    took: Duration,
    changed: Option<Instant>,
}

impl Shared {
    fn due(&self, last: &Last) -> Option<Instant> {
        let after_input = |input: Instant| AFTER_INPUT.iter().map(|&pause| input + pause).find(|&due| due > last.at);
        match self.asked.filter(|_| self.watchers > 0) {
            _ if self.private => None,
            _ if self.wanted => Some(last.at),
            Some(asked) => {
                let since = |time| last.at.saturating_duration_since(time);
                let calm = last.changed.map_or(Duration::MAX, |changed| since(changed) + LATE).min(since(asked));
                Some(last.at.max(asked) + (calm / 2).clamp(SHORTEST, LONGEST).max(last.took * (1 + SPARED)))
            }
            None => self.input.and_then(after_input),
        }
    }
}

impl Putty {
    /// The name of its program's file.
    pub fn program(&self) -> &str {
        &self.window.exe
    }

    fn change(&self, act: impl FnOnce(&mut Shared)) {
        act(&mut self.shared.lock());
        self.pressed_by.notify_all();
    }

    /// Copies the window's text, and queues what is new. Says whether anything is.
    fn copy(&self, at: Instant) -> bool {
        let copied = self.window.copy_all();
        let mut changed = false;
        self.change(|shared| {
            // One that began in private may not have all that came in private.
            if shared.private || (shared.hiding && shared.wanted) {
                return;
            } else if let Ok(copy) = &copied {
                let Update { gap, output } = self.mirror.lock().update(copy, shared.hiding);
                changed = !output.is_empty();
                gap.into_iter().for_each(|reason| self.inbox.push_event(Event::Gap(reason.into())));
                self.inbox.push(output.as_bytes());
                if std::mem::take(&mut shared.hiding) {
                    self.inbox.push_event(Event::Private(false));
                }
            }
            self.inbox.push_event(Event::Looked(at, copied.err()));
        });
        changed
    }
}

impl Link for Putty {
    fn kind(&self) -> &'static str {
        "putty"
    }

    fn pid(&self) -> u32 {
        self.window.pid
    }

    fn external(&self) -> Option<&dyn ExternalTerminal> {
        Some(self)
    }

    fn polled(&self) -> Option<&dyn Polled> {
        Some(self)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { streams: false, relay: Some("PuTTY"), ..Capabilities::EXTERNAL }
    }

    fn trouble(&self) -> Option<Error> {
        self.window.check_alive().err()
    }

    fn read(&self, buffer: &mut [u8], timeout: Option<Duration>) -> Option<usize> {
        self.inbox.read(buffer, timeout)
    }

    fn events(&self) -> Vec<Event> {
        self.inbox.events()
    }

    fn wake(&self) {
        self.inbox.wake();
    }

    fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        // A key's sequence is sent as one key, so a piece doesn't end within it.
        let cut = if bytes.len() > PIECE_BYTES { memchr::memrchr(0x1b, &bytes[1..PIECE_BYTES]) } else { None };
        let piece = &bytes[..cut.map_or(bytes.len().min(PIECE_BYTES), |at| at + 1)];
        let mut keys = std::mem::take(&mut self.shared.lock().partial);
        keys.extend(piece);
        // Before its echo can be copied.
        self.mirror.lock().typed(&String::from_utf8_lossy(&keys).replace(char::REPLACEMENT_CHARACTER, ""));
        let sent = self.window.send(&keys).map_err(io::Error::other)?;
        let now = Some(Instant::now());
        self.change(|shared| (shared.partial, shared.asked, shared.input) = (keys.split_off(sent), now, now));
        Ok(piece.len())
    }

    /// It is also the thread that looks.
    fn wait(&self) -> Change {
        let mut last = Last { at: Instant::now(), took: Duration::ZERO, changed: None };
        while self.window.state() != WindowState::Closed {
            let mut shared = self.shared.lock();
            match shared.due(&last).map(|due| due.saturating_duration_since(Instant::now())) {
                _ if shared.ended => break,
                Some(Duration::ZERO) => {
                    shared.wanted = false;
                    drop(shared);
                    let at = Instant::now();
                    let changed = self.copy(at).then_some(at).or(last.changed);
                    last = Last { at, took: at.elapsed(), changed };
                }
                pause => _ = self.pressed_by.wait_for(&mut shared, pause.unwrap_or(LONGEST).min(LONGEST)),
            }
        }
        self.hang_up();
        Change::Ended(None)
    }

    fn hang_up(&self) {
        self.change(|shared| shared.ended = true);
        self.inbox.close();
    }
}

impl ExternalTerminal for Putty {
    fn look(&self) -> Result<Option<HeldMode>> {
        Ok(None)
    }

    fn is_read(&self) -> bool {
        true
    }

    fn viewer_state(&self) -> ViewerState {
        ViewerState { shown: true, ..ViewerState::default() }
    }

    fn leave(&self) {
        self.hang_up();
    }

    fn set_mode(&self, mode: Mode) -> Result<()> {
        let (first, is_first) = &mut *self.first_mode.lock();
        *is_first = mode == *first;
        self.change(|shared| match (std::mem::replace(&mut shared.private, mode == Mode::Private), mode) {
            (_, Mode::Private) => {
                self.window.note_private();
                shared.hiding = true;
                self.inbox.push_event(Event::Private(true));
            }
            (true, _) => (shared.wanted, shared.hidden_title) = (true, self.window.current_title()),
            (false, _) => {}
        });
        Ok(())
    }

    fn has_first_mode(&self) -> bool {
        self.first_mode.lock().1
    }
}

impl Polled for Putty {
    fn look_soon(&self) {
        self.change(|shared| (shared.wanted, shared.asked) = (true, Some(Instant::now())));
    }

    fn watch(&self, watches: bool) {
        self.change(|shared| shared.watchers = shared.watchers.saturating_add_signed(if watches { 1 } else { -1 }));
    }

    fn title(&self) -> String {
        let title = self.window.current_title();
        title.clone().filter(|_| title != self.shared.lock().hidden_title).unwrap_or_default()
    }

    fn lines(&self) -> u64 {
        self.mirror.lock().lines() as u64
    }

    fn clear(&self) -> Result<()> {
        self.window.check_alive().and_then(|()| self.window.clear_scrollback())
    }
}
